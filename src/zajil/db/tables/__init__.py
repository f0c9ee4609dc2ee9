"""The schema. Columns are plain: times are microseconds, ids are text or 16 bytes, bodies are bytes.

There are no foreign keys. They would cost a look-up for every row on the hot path, and a cascade would
turn a deletion into one unbounded transaction; erasure and retention remove rows in small batches instead.
"""

from zajil.db.tables.clock import clock
from zajil.db.tables.columns import metadata
from zajil.db.tables.consumers import consumer_offsets, rejects
from zajil.db.tables.deliveries import attempts, deliveries, queue, renderings, request_templates
from zajil.db.tables.events import event_keys, event_labels, events, originals, payloads
from zajil.db.tables.inbound import assignments, refused_requests
from zajil.db.tables.management import (
    accounts,
    api_keys,
    audit,
    endpoint_credentials,
    endpoint_health,
    endpoint_revisions,
    endpoints,
    event_type_versions,
    event_types,
    installation,
    issued_keys,
    kept_replies,
    notices,
    secrets,
    sessions,
    source_credentials,
    sources,
)
from zajil.db.tables.ownership import shards, workers
from zajil.db.tables.processes import processes
from zajil.db.tables.traffic import (
    outbox,
    outbox_rejected,
    owed_deliveries,
    owed_events,
    seen,
    source_requests,
)
from zajil.db.tables.usage import rate_allowances, usage, usage_cursor, usage_entries

__all__ = [
    "accounts",
    "api_keys",
    "assignments",
    "attempts",
    "audit",
    "clock",
    "consumer_offsets",
    "deliveries",
    "endpoint_credentials",
    "endpoint_health",
    "endpoint_revisions",
    "endpoints",
    "event_keys",
    "event_labels",
    "event_type_versions",
    "event_types",
    "events",
    "installation",
    "issued_keys",
    "kept_replies",
    "metadata",
    "notices",
    "originals",
    "outbox",
    "outbox_rejected",
    "owed_deliveries",
    "owed_events",
    "payloads",
    "processes",
    "queue",
    "rate_allowances",
    "refused_requests",
    "rejects",
    "renderings",
    "request_templates",
    "secrets",
    "seen",
    "sessions",
    "shards",
    "source_credentials",
    "source_requests",
    "sources",
    "usage",
    "usage_cursor",
    "usage_entries",
    "workers",
]
