"""Split events into narrow rows, compressed payloads and unique keys, and pack their ids."""

import sqlite3
from typing import Any, cast

import sqlalchemy as sa
import zstandard
from alembic import op

from zajil.db.engines import progress

KEY = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")
ID = sa.LargeBinary

_REQUIRED: dict[str, Any] = {
    "account_id": KEY,
    "type": KEY,
    "occurred_at": sa.BigInteger(),
    "created_at": sa.BigInteger(),
    "delivery_count": sa.Integer(),
    "size": sa.Integer(),
}
_OPTIONAL: dict[str, Any] = {
    "targeted": sa.Boolean(),
    "group_json": sa.Text(),
    "ordering_key": KEY,
    "idempotency_key": KEY,
    "sender_id": KEY,
    "source_id": KEY,
    "groups_json": sa.Text(),
    "tags_json": sa.Text(),
    "deliver_at": sa.BigInteger(),
    "original_id": KEY,
    "uid": KEY,
    "expunged": sa.Boolean(),
    "trace_context": sa.Text(),
}
_SMALLEST_TO_COMPRESS = 256
_ROWS_AT_ONCE, _BYTES_AT_ONCE = 2_000, 8 * 2**20


def upgrade() -> None:
    _move_payloads()
    progress.step(op.get_bind(), "converting events")
    _move_keys()
    columns = ", ".join(_REQUIRED | _OPTIONAL)
    _rebuild(
        "events",
        f"pack_id(id), {columns}",
        sa.Column("id", ID, primary_key=True),
        *(sa.Column(name, kind, nullable=name in _OPTIONAL) for name, kind in (_REQUIRED | _OPTIONAL).items()),
    )
    op.add_column("events", sa.Column("own_test", sa.Boolean))
    _index("events_by_account", "events", "account_id", "id")
    _index("events_by_type", "events", "account_id", "type", "id")
    _index("events_by_group", "events", "account_id", "group_json", "id", where="group_json IS NOT NULL")
    _index("events_by_original", "events", "original_id", where="original_id IS NOT NULL")
    _rebuild(
        "event_labels",
        "account_id, label, pack_id(event_id)",
        sa.Column("account_id", KEY, primary_key=True),
        sa.Column("label", KEY, primary_key=True),
        sa.Column("event_id", ID, primary_key=True),
    )
    _rebuild(
        "owed_deliveries",
        "account_id, pack_id(event_id), first_position, positions",
        sa.Column("account_id", KEY, primary_key=True),
        sa.Column("event_id", ID, primary_key=True),
        sa.Column("first_position", KEY, primary_key=True),
        sa.Column("positions", sa.Text, nullable=False),
    )


def _move_keys() -> None:
    op.create_table(
        "event_keys",
        sa.Column("account_id", KEY, primary_key=True),
        sa.Column("name", KEY, primary_key=True),
        sa.Column("event_id", ID, nullable=False),
        sa.Column("type", sa.Text, nullable=False),
        sa.Column("delivery_count", sa.Integer, nullable=False),
        sa.Column("content_hash", sa.LargeBinary),
        sa.Column("expires_at", sa.BigInteger),
        sqlite_with_rowid=False,
    )
    for source in (
        """'k:' || idempotency_key, pack_id(id), type, delivery_count, content_hash, NULL
        FROM events WHERE idempotency_key IS NOT NULL""",
        "'u:' || uid, pack_id(id), type, delivery_count, NULL, NULL FROM events WHERE uid IS NOT NULL",
        """'k:' || idempotency_key, pack_id(event_id), type, delivery_count, content_hash, expires_at
        FROM erased_keys WHERE true ON CONFLICT DO NOTHING""",
    ):
        op.execute(f"INSERT INTO event_keys SELECT account_id, {source}")
    _index("event_keys_expiring", "event_keys", "expires_at", where="expires_at IS NOT NULL")
    op.drop_table("erased_keys")


def _move_payloads() -> None:
    conn, compressor = op.get_bind(), zstandard.ZstdCompressor(level=1, write_checksum=True)

    def compress(data: bytes) -> bytes:
        progress.advance(conn, 1)
        return data if len(data) < _SMALLEST_TO_COMPRESS else min(data, compressor.compress(data), key=len)

    progress.step(conn, "compressing payloads", rows=conn.scalar(sa.text("SELECT count(*) FROM events")))
    op.create_table(
        "payloads", sa.Column("event_id", ID, primary_key=True), sa.Column("data", sa.LargeBinary, nullable=False)
    )
    if conn.dialect.name == "sqlite":
        cast(sqlite3.Connection, conn.connection.dbapi_connection).create_function("compress", 1, compress)
        op.execute("INSERT INTO payloads SELECT pack_id(id), compress(CAST(data AS BLOB)) FROM events")
        return
    # The data is compressed already, and reading it costs less from the row's own page.
    op.execute("ALTER TABLE payloads ALTER data SET STORAGE EXTERNAL, SET (toast_tuple_target = 8160)")
    reading = sa.text(
        f"""SELECT array_agg(id ORDER BY id), array_agg(data ORDER BY id) FROM (
            SELECT id, data, sum(size) OVER (ORDER BY id) - size AS before
            FROM (SELECT id, size, data FROM events WHERE id > :after ORDER BY id LIMIT {_ROWS_AT_ONCE}) next) counted
        WHERE before < {_BYTES_AT_ONCE}"""
    )
    writing = sa.text(
        """INSERT INTO payloads SELECT pack_id(id), data
        FROM unnest(CAST(:ids AS text[]), CAST(:data AS bytea[])) AS v(id, data)"""
    )
    ids, data = conn.execute(reading, {"after": ""}).one()
    while ids:
        conn.execute(writing, {"ids": ids, "data": list(map(compress, data))})
        ids, data = conn.execute(reading, {"after": ids[-1]}).one()


def _rebuild(table: str, values: str, *columns: sa.Column[Any]) -> None:
    op.create_table("rebuilt", *columns, sqlite_with_rowid=False)
    op.execute(f"INSERT INTO rebuilt SELECT {values} FROM {table}")
    op.drop_table(table)
    op.rename_table("rebuilt", table)
    if op.get_bind().dialect.name == "postgresql":
        op.execute(f"ALTER INDEX rebuilt_pkey RENAME TO {table}_pkey")


def _index(name: str, table: str, *columns: str, where: str | None = None) -> None:
    only = sa.text(where) if where else None
    op.create_index(name, table, list(columns), sqlite_where=only, postgresql_where=only)
