"""Events: the narrow rows that lists read, their data, and what they are found by."""

from sqlalchemy import Boolean, Column, Index, Integer, LargeBinary, SmallInteger, Table, Text

from zajil.db.tables.columns import Id, Json, Key, Time, metadata, partial, required, sealed

events = Table(
    "events",
    metadata,
    Column("id", Id("evt"), primary_key=True),
    required("account_id", Key),
    required("type", Key),
    required("occurred_at", Time),
    required("created_at", Time),
    required("delivery_count", Integer),
    # Of its data, before compression.
    required("size", Integer),
    # Whether it went to named endpoints only, as a test does. Null is unknown: format 0001 did not record it.
    Column("targeted", Boolean),
    Column("group_json", Text),
    Column("ordering_key", Key),
    Column("idempotency_key", Key),
    # The plugin endpoint that sent it in.
    Column("sender_id", Key),
    Column("source_id", Key),
    Column("groups_json", Text),
    Column("tags_json", Text),
    Column("deliver_at", Time),
    Column("original_id", Key),
    # Svix's `eventId`, and whether its payload was removed.
    Column("uid", Key),
    Column("expunged", Boolean),
    # The `traceparent` of its publication, and any `tracestate`. Null unless that was traced.
    Column("trace_context", Text),
    # Whether it is a test by a caller who cannot see private types, and so holds nothing private, whatever its type.
    Column("own_test", Boolean),
    # The version of its type that it was published in. Null is the first.
    Column("version", SmallInteger),
    Index("events_by_account", "account_id", "id"),
    Index("events_by_type", "account_id", "type", "id"),
    partial("events_by_group", "account_id", "group_json", "id", where="group_json IS NOT NULL"),
    partial("events_by_source", "account_id", "source_id", "id", where="source_id IS NOT NULL"),
    partial("events_by_original", "original_id", where="original_id IS NOT NULL"),
    sqlite_with_rowid=False,
)

# An event's data, as `zajil.infra.compression` leaves it. An event with no row here has expired data.
payloads = Table(
    "payloads",
    metadata,
    Column("event_id", Id("evt"), primary_key=True),
    required("data", LargeBinary),
    # The same data in the older versions that endpoints needed. In this row, it goes whenever the data does.
    Column("downgrades", LargeBinary),
)

# Finds an event by a tag, or by a group that is not its first.
event_labels = Table(
    "event_labels",
    metadata,
    Column("account_id", Key, primary_key=True),
    Column("label", Key, primary_key=True),
    Column("event_id", Id("evt"), primary_key=True),
    sqlite_with_rowid=False,
)

# Idempotency keys and uids, with what a repeat is answered with. A partitioned `events` could not keep them unique.
event_keys = Table(
    "event_keys",
    metadata,
    Column("account_id", Key, primary_key=True),
    Column("name", Key, primary_key=True),
    required("event_id", Id("evt")),
    required("type", Text),
    required("delivery_count", Integer),
    # Null for a uid.
    Column("content_hash", LargeBinary),
    # Set when its event is erased. Any other row goes with its event.
    Column("expires_at", Time),
    partial("event_keys_expiring", "expires_at", where="expires_at IS NOT NULL"),
    sqlite_with_rowid=False,
)

# Inbound requests as they arrived, for endpoints that pass them through.
originals = Table(
    "originals",
    metadata,
    Column("id", Key, primary_key=True),
    required("account_id", Key),
    required("source_id", Key),
    required("adapter", Text),
    required("method", Text),
    required("headers", Text),
    sealed("sealed", nullable=False),
    required("size", Integer),
    # It is compressed if it is shorter than `size`.
    required("body", LargeBinary),
    # Only for a request of several events, which may take several commits: what a resend of it shares, and the
    # endpoints that have it.
    Column("resend_key", Key),
    Column("forwarded_to", Json),
    Index("originals_by_account", "account_id"),
    partial("originals_by_resend_key", "account_id", "resend_key", where="resend_key IS NOT NULL", unique=True),
)
