"""The data plane: it takes events in, queues their deliveries, sends them and logs what happened.

This is its public module: `manage` and `web` use only the names that are imported here.
"""

from zajil.engine.deliver import queries as endpoint_queries
from zajil.engine.deliver.content import Contents, Skipped
from zajil.engine.deliver.endpoint import Endpoint
from zajil.engine.deliver.loading import imagined_endpoint, poll_url, profile_of
from zajil.engine.deliver.polling import SECONDS_TO_PREPARE, Pollers
from zajil.engine.deliver.queries import load_endpoints, replace_current
from zajil.engine.deliver.redaction import KEPT_BYTES, Redactor, spelt_by_code
from zajil.engine.deliver.render import Unsendable, render
from zajil.engine.deliver.sender import Sender, explain, shown_headers
from zajil.engine.deliver.transforming import LazyTransformer
from zajil.engine.deliver.unknown import first_unknown
from zajil.engine.intake import queries as outbox
from zajil.engine.intake.arrival import Arrival
from zajil.engine.intake.drain import storable
from zajil.engine.intake.inbound.queries import opened as opened_credentials
from zajil.engine.intake.inbound.queries import with_credentials
from zajil.engine.intake.plugins import PluginInbox
from zajil.engine.intake.refused import erase_refused_copies, open_refused
from zajil.engine.intake.rejects.queries import RejectFilter, RejectRow, RejectStore
from zajil.engine.intake.rejects.retrying import RejectRetrier
from zajil.engine.intake.request_log import RequestLog
from zajil.engine.intake.webhooks import SourceInbox
from zajil.engine.log import (
    attempt_search,
    attempts,
    deliveries,
    event_keys,
    event_search,
    events,
    originals,
    overview,
    payloads,
    refused_requests,
    source_requests,
    types_in_use,
    usage,
    usage_reports,
)
from zajil.engine.log.attempt_search import AttemptRow
from zajil.engine.log.deliveries import DeliveryRow
from zajil.engine.log.events import EventWithData, StoredEvent, groups_of, tags_of
from zajil.engine.log.filters import EVERY_ACCOUNT, AttemptFilter, EventFilter, Filter
from zajil.engine.log.refused_requests import RefusedRow
from zajil.engine.log.source_requests import Outcome
from zajil.engine.log.usage_reports import UsageRow
from zajil.engine.publish import addressing, dead_letters, parsing
from zajil.engine.publish import queries as subscriptions
from zajil.engine.publish.catalogue import SchemaChecker, not_in_catalogue
from zajil.engine.publish.downgrader import Downgrader
from zajil.engine.publish.filter_runner import FilterRunner
from zajil.engine.publish.misses import Miss, miss_before_filter
from zajil.engine.publish.models import MAX_GROUPS, MAX_TAGS, Published, PublishedBatch
from zajil.engine.publish.parsing import parse_field, read_event
from zajil.engine.publish.publisher import Publisher
from zajil.engine.publish.requests import NewEvent, PublishRequest, Receipt
from zajil.engine.publish.versioning import Versioner
from zajil.engine.queue import (
    adding,
    backlog,
    delays,
    delivery_changes,
    expunging,
    ordering,
    pings,
    recoveries,
    removal,
    renderings,
)
from zajil.engine.queue import versions as delivery_versions
from zajil.engine.queue.backlog import Backlog
from zajil.engine.queue.delays import Reason as DelayReason
from zajil.engine.queue.delays import ReceiversReason
from zajil.engine.queue.expunging import Cursor
from zajil.engine.queue.wakeups import Wakeup, Wakeups
