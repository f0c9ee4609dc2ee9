"""What passes through: events, on their way in and out."""

from sqlalchemy import (
    BigInteger,
    Column,
    Identity,
    Index,
    Integer,
    LargeBinary,
    Table,
    Text,
)

from zajil.db.tables.columns import Id, Key, Time, metadata, required

# Zajil's own events, from the commit of their cause until they are made.
owed_events = Table(
    "owed_events",
    metadata,
    Column("account_id", Key, primary_key=True),
    Column("id", Key, primary_key=True),
    required("type", Text),
    required("data", LargeBinary),
    required("occurred_at", Time),
)

# The endpoints that a wide batch's events go to, from the batch's commit until those deliveries are made.
owed_deliveries = Table(
    "owed_deliveries",
    metadata,
    Column("account_id", Key, primary_key=True),
    Column("event_id", Id("evt"), primary_key=True),
    Column("first_position", Key, primary_key=True),
    # The endpoints' positions, separated by spaces. Unlike an id, one never passes to another endpoint.
    # Where the type has several versions, each is followed by its delivery's: see `engine.queue.fan_out`.
    required("positions", Text),
    sqlite_with_rowid=False,
)

source_requests = Table(
    "source_requests",
    metadata,
    Column("id", Key, primary_key=True),
    required("account_id", Key),
    required("source_id", Key),
    required("at", Time),
    required("method", Text),
    Column("client_ip", Text),
    required("status_code", Integer),
    required("outcome", Key),
    Column("code", Text),
    Column("reason", Text),
    required("event_count", Integer),
    required("repeat_count", Integer),
    Column("event_ids", Text),
    Index("source_requests_by_source", "account_id", "source_id", "outcome", "id"),
)

# What has come in lately, as hashes: providers' ids, and plugins' ids and nonces.
seen = Table(
    "seen",
    metadata,
    Column("account_id", Key, primary_key=True),
    Column("hash", Key, primary_key=True),
    required("expires_at", Time),
    Index("seen_expiring", "expires_at"),
)

outbox = Table(
    "outbox",
    metadata,
    # An identity column, unlike a serial, lets an application insert with no right to the sequence.
    Column("id", BigInteger().with_variant(Integer, "sqlite"), Identity(), primary_key=True),
    required("account_id", Key),
    required("type", Text),
    required("data", Text),
    Column("group_id", Text),
    Column("ordering_key", Text),
    Column("idempotency_key", Text),
    *(Column(name, Text) for name in ("tags", "group_ids", "deliver_at")),
    # PostgreSQL fills it in: see `db.engines.outbox`.
    Column("created_at", Time),
    Column("version", Integer),
)

outbox_rejected = Table(
    "outbox_rejected",
    metadata,
    Column("id", Key, primary_key=True),
    required("account_id", Key),
    required("type", Text),
    required("data", Text),
    Column("group_id", Text),
    Column("ordering_key", Text),
    Column("idempotency_key", Text),
    required("reason", Text),
    required("rejected_at", Time),
    *(Column(name, Text) for name in ("tags", "group_ids", "deliver_at")),
    Column("version", Integer),
)
