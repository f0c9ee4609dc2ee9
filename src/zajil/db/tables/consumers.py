"""What consumers keep: how far they have read, and the messages that could not be published."""

from sqlalchemy import BigInteger, Column, Index, LargeBinary, Table, Text

from zajil.db.tables.columns import Key, Time, metadata, required

consumer_offsets = Table(
    "consumer_offsets",
    metadata,
    # A Kafka group, a topic's name and id, and a partition.
    Column("stream", Key, primary_key=True),
    required("last_offset", BigInteger),
    required("latest_timestamp", BigInteger),
)

rejects = Table(
    "rejects",
    metadata,
    Column("id", Key, primary_key=True),
    required("consumer", Key),
    required("origin", Text),
    # The account and the tags are whatever could be read from the message, so that erasure finds it.
    Column("account_id", Key),
    Column("tags", LargeBinary),
    required("reason", Text),
    required("rejected_at", Time),
    Column("key", LargeBinary),
    # A JSON object.
    required("headers", Text),
    required("body", LargeBinary),
    Index("rejects_by_account", "account_id", "id"),
    Index("rejects_by_consumer", "consumer", "id"),
)
