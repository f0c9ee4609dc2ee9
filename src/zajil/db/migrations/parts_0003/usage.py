"""Count what each account uses, beginning with the history that is still stored."""

import time

import sqlalchemy as sa
from alembic import op

_KEY = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")
_COUNTS = ("events", "deliveries", "attempts", "delivered", "dead", "bytes")
_MINUTE = 60_000_000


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
    op.create_table(
        "rate_allowances",
        sa.Column("account_id", _KEY, primary_key=True),
        sa.Column("rate", sa.Double, primary_key=True),
        sa.Column("expires_at", sa.BigInteger, primary_key=True, autoincrement=False),
    )
    op.create_index("rate_allowances_expiring", "rate_allowances", ["expires_at"])
    to_merge = {"usage_minutes": "minute % 15 <> 0", "usage_quarters": "minute % 15 = 0 AND minute % 60 <> 0"}
    for name, condition in to_merge.items():
        where = sa.text(condition)
        op.create_index(name, "usage", ["minute"], sqlite_where=where, postgresql_where=where)
    _count_the_history()


def _count_the_history() -> None:
    conn = op.get_bind()
    private = ", ".join(map(str, _private_endpoint_keys(conn))) or "-1"
    is_private_test = f"""EXISTS (
        SELECT 1 FROM deliveries d WHERE d.event_id = events.id AND d.test AND d.endpoint_key IN ({private}))"""
    of_events = f"""SELECT account_id AS account, created_at AS at, type,
        {"false" if private == "-1" else is_private_test} AS private,
        1 AS events, 0 AS deliveries, 0 AS attempts, 0 AS delivered, 0 AS dead, size AS bytes FROM events"""

    def of(table: str, at: str, counts: str) -> str:
        return f"""SELECT e.account_id, {at}, type, e.key IN ({private}), 0, {counts}, 0
            FROM {table} d JOIN endpoints e ON e.key = d.endpoint_key"""

    # An outcome of 0 is dead, and 1 is skipped. A finished delivery's last attempt is in its own row.
    endings = ", ".join(map(_one_if, ("details IS NOT NULL", "outcome > 1", "outcome = 0")))
    parts = (
        of_events,
        of("queue", "d.created_at", "1, 0, 0, 0"),
        of("deliveries", "d.created_at", "1, 0, 0, 0"),
        of("deliveries", "d.finished_at", f"0, {endings}"),
        of("attempts", "d.ended_at", f"0, 1, {_one_if('cause IS NULL')}, 0"),
    )
    # The last two hours are kept by the minute, and the rest by the quarter of an hour.
    recent = time.time_ns() // 1000 - 120 * _MINUTE
    minute = f"CASE WHEN at < {recent} THEN at / {15 * _MINUTE} * 15 ELSE at / {_MINUTE} END"
    conn.exec_driver_sql(
        f"""INSERT INTO usage
        SELECT account, minute, accounts.key, type, private, {", ".join(_COUNTS)} FROM (
            SELECT account, {minute} AS minute, type, private, {", ".join(f"sum({it}) AS {it}" for it in _COUNTS)}
            FROM ({" UNION ALL ".join(parts)}) history GROUP BY 1, 2, 3, 4
        ) summed JOIN accounts ON accounts.id = account WHERE events + deliveries + attempts + delivered + dead > 0"""
    )


def _one_if(condition: str) -> str:
    return f"CASE WHEN {condition} THEN 1 ELSE 0 END"


def _private_endpoint_keys(conn: sa.Connection) -> list[int]:
    private = set(conn.scalars(sa.text("SELECT name FROM event_types WHERE private")))
    endpoints = sa.table("endpoints", sa.column("key"), sa.column("private_types", sa.JSON))
    granted = conn.execute(sa.select(endpoints).where(endpoints.c.private_types.is_not(None)))
    return [key for key, names in granted if private.intersection(names or ())]
