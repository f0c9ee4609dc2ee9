"""Consumers' offsets and rejects, and the time and the version of each outbox row.

This part comes last, since applications cannot write to the outbox from its change until the commit.
"""

import sqlalchemy as sa
from alembic import op

_KEY = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")


def upgrade() -> None:
    op.create_table(
        "consumer_offsets",
        sa.Column("stream", _KEY, primary_key=True),
        sa.Column("last_offset", sa.BigInteger, nullable=False),
        sa.Column("latest_timestamp", sa.BigInteger, nullable=False),
    )
    op.create_table(
        "rejects",
        sa.Column("id", _KEY, primary_key=True),
        sa.Column("consumer", _KEY, nullable=False),
        sa.Column("origin", sa.Text, nullable=False),
        sa.Column("account_id", _KEY),
        sa.Column("tags", sa.LargeBinary),
        sa.Column("reason", sa.Text, nullable=False),
        sa.Column("rejected_at", sa.BigInteger, nullable=False),
        sa.Column("key", sa.LargeBinary),
        sa.Column("headers", sa.Text, nullable=False),
        sa.Column("body", sa.LargeBinary, nullable=False),
    )
    op.create_index("rejects_by_account", "rejects", ["account_id", "id"])
    op.create_index("rejects_by_consumer", "rejects", ["consumer", "id"])

    now = sa.text("CAST(extract(epoch FROM statement_timestamp()) * 1000000 AS bigint)")
    default = now if op.get_bind().dialect.name == "postgresql" else None
    op.add_column("outbox", sa.Column("created_at", sa.BigInteger, server_default=default))
    for table in ("outbox", "outbox_rejected"):
        op.add_column(table, sa.Column("version", sa.Integer))
