"""The SQL that makes and reads an outbox table, whether it is in Zajil's PostgreSQL or in another."""

from typing import NamedTuple

from sqlalchemy import MetaData, make_url
from sqlalchemy.schema import CreateTable

from zajil.db import tables

ROWS_PER_PASS = 500
BYTES_PER_PASS = 2 * 2**20

FIELDS = (
    "account_id",
    "type",
    "group_id",
    "ordering_key",
    "idempotency_key",
    "tags",
    "group_ids",
    "deliver_at",
    "version",
)
"""The columns that describe an event, beside `data`."""

# Longer than any valid value, so one that is cut here is still refused, without being read whole.
_FIELD_CHARACTERS = 32_000
_NOW = "CAST(extract(epoch FROM statement_timestamp()) * 1000000 AS bigint)"

OLDEST_AGE = f"SELECT greatest(0, {_NOW} - (SELECT created_at FROM zajil.outbox ORDER BY id LIMIT 1))"
"""In microseconds, by the database's own clock. It is 0 when no row waits."""


class Row(NamedTuple):
    """Text is read as bytes: in a SQL_ASCII database, one row that is not UTF-8 would fail the whole query."""

    id: int
    xmin: str
    """The transaction that wrote it. An id may be given out again, as after a TRUNCATE."""
    size: int
    data: bytes | None
    """`None` if it is too large to be worth reading."""
    account_id: bytes = b""
    type: bytes = b""
    group_id: bytes | None = None
    ordering_key: bytes | None = None
    idempotency_key: bytes | None = None
    tags: bytes | None = None
    group_ids: bytes | None = None
    deliver_at: bytes | None = None
    version: bytes | None = None


def oldest_rows(*, largest: int | None) -> str:
    """Return a query for one pass's rows. With no `largest`, even those that cannot be published are read whole.

    There is no cursor: ids are given out before their commit, so a low one may appear at any time.
    A table from an earlier release has no `version`. That name then finds the null of the query around it.
    """
    data = f"CASE WHEN size <= {largest:d} THEN data END" if largest else "data"
    fields = [f"left({name}, {_FIELD_CHARACTERS})" if largest else name for name in FIELDS]
    return f"""
        SELECT id, written_by, size, {", ".join(f"convert_to({value}, 'SQL_ASCII')" for value in (data, *fields))}
        FROM (
            SELECT oldest.*, sum(size) OVER (ORDER BY id) - size AS bytes_ahead
            FROM (SELECT CAST(NULL AS integer) AS version) if_missing, LATERAL (
                SELECT id, data, {", ".join(f"CAST({name} AS text) AS {name}" for name in FIELDS)},
                    CAST(xmin AS text) AS written_by, octet_length(data) AS size
                FROM zajil.outbox ORDER BY id LIMIT {ROWS_PER_PASS}) oldest) counted
        WHERE bytes_ahead < {BYTES_PER_PASS} ORDER BY id"""


def creating() -> str:
    """Return one statement that makes the table, or completes an older one. It needs no right if there is no work."""
    table = CreateTable(tables.outbox.to_metadata(MetaData(), schema="zajil"))
    return f"""DO $$ BEGIN
        IF to_regclass('zajil.outbox') IS NULL THEN
            CREATE SCHEMA IF NOT EXISTS zajil;
            {table.compile(dialect=make_url("postgresql+asyncpg://").get_dialect()())};
        END IF;
        IF NOT EXISTS (
            SELECT FROM pg_attribute
            WHERE attrelid = to_regclass('zajil.outbox') AND attname = 'created_at' AND atthasdef
        ) THEN
            ALTER TABLE zajil.outbox ADD COLUMN IF NOT EXISTS created_at bigint;
            ALTER TABLE zajil.outbox ALTER created_at SET DEFAULT {_NOW};
        END IF;
        IF NOT EXISTS (
            SELECT FROM pg_attribute WHERE attrelid = to_regclass('zajil.outbox') AND attname = 'version'
        ) THEN
            ALTER TABLE zajil.outbox ADD COLUMN version integer;
        END IF;
    END $$"""
