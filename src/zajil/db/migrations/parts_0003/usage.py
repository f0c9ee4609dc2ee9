"""Count what each account uses."""

import sqlalchemy as sa
from alembic import op

_KEY = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")
_COUNTS = ("events", "deliveries", "attempts", "delivered", "dead", "bytes")


def upgrade() -> None:
    op.create_table(
        "usage_entries",
        sa.Column("id", sa.BigInteger().with_variant(sa.Integer, "sqlite"), sa.Identity(), primary_key=True),
        sa.Column("counts", sa.LargeBinary, nullable=False),
    )
    op.create_table(
        "usage_cursor",
        sa.Column("id", sa.Integer, primary_key=True, autoincrement=False),
        sa.Column("entry_id", sa.BigInteger, nullable=False),
    )
    op.create_table(
        "usage",
        sa.Column("account", _KEY, primary_key=True),
        sa.Column("minute", sa.Integer, primary_key=True, autoincrement=False),
        sa.Column("account_key", sa.Integer, primary_key=True, autoincrement=False),
        sa.Column("type", _KEY, primary_key=True),
        sa.Column("private", sa.Boolean, primary_key=True),
        *(sa.Column(name, sa.BigInteger, nullable=False) for name in _COUNTS),
        sqlite_with_rowid=False,
    )
    for name, span in (("usage_minutes", 15), ("usage_quarters", 60)):
        where = sa.text(f"minute % {span} <> 0")
        op.create_index(name, "usage", ["minute"], sqlite_where=where, postgresql_where=where)
