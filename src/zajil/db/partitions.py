"""PostgreSQL's partitions, which let retention drop a period's rows at once.

A large table is split by a column, `kept`, that no other code sees. `<table>_kept` holds the rows that must be deleted
one by one. `<table>_recent` is split again by ranges of ids, which are ranges of time, and `<table>_default` takes
whatever no range does. Nothing depends on a range existing, so each change here may give way and be tried later.
"""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

from sqlalchemy import (
    Column,
    ColumnElement,
    Connection,
    Table,
    TableClause,
    column,
    literal,
    select,
    text,
    update,
)
from sqlalchemy import table as table_named
from sqlalchemy.exc import DBAPIError

from zajil.core.clock import MILLISECOND, Micros
from zajil.core.ids import first_id_at, pack_id
from zajil.db import tables

TABLES = (tables.deliveries, tables.payloads, tables.events)

_LOCK_TIMEOUT_MS = 50
_NO_LOCK = "55P03"
_RANGES = text(
    """SELECT relname FROM pg_inherits JOIN pg_class ON oid = inhrelid
    WHERE inhparent = to_regclass(:parent) AND relname ~ '_[0-9]+$'"""
)
# The start of another role's transaction is hidden, so that one counts as long.
_HELD_FOR_LONG = text(
    """SELECT 1 FROM pg_locks l LEFT JOIN pg_stat_activity a USING (pid)
    WHERE l.relation IN (SELECT to_regclass(name) FROM unnest(CAST(:names AS text[])) name)
    AND l.database = (SELECT oid FROM pg_database WHERE datname = current_database())
    AND l.pid IS DISTINCT FROM pg_backend_pid()
    AND (a.xact_start < clock_timestamp() - interval '1 second') IS NOT FALSE LIMIT 1"""
)


class Busy(Exception):
    """Another transaction is using the table. Raising this rolls back the change."""


class Partition(NamedTuple):
    """The rows of `table` whose ids were made from `start` until just before `end`. Both are whole milliseconds."""

    table: Table
    start: Micros
    end: Micros

    @property
    def name(self) -> str:
        return f"{self.table.name}_{self.start // MILLISECOND}_{self.end // MILLISECOND}"

    @property
    def ids(self) -> ColumnElement[str]:
        return _ids_in(self.name, self.table)


def id_column(table: Table) -> Column[Any]:
    return next(iter(table.primary_key))


def of(conn: Connection, table: Table) -> list[Partition]:
    """Return the table's ranges, oldest first."""
    names = conn.scalars(_RANGES, {"parent": f"{table.name}_recent"})
    bounds = sorted(tuple(int(part) * MILLISECOND for part in name.split("_")[-2:]) for name in names)
    return [Partition(table, start, end) for start, end in bounds]


def strays(conn: Connection, table: Table, *, before: Micros, limit: int) -> list[str]:
    """Return ids from the default partition. It is kept empty, since adding a range reads it under a lock."""
    ids = _ids_in(f"{table.name}_default", table)
    return list(conn.scalars(select(ids).where(ids < literal(_first_id(before))).order_by(ids).limit(limit)))


def keep(conn: Connection, table: Table, ids: Collection[str]) -> None:
    """Move rows out of the ranges."""
    whole = _clause(table.name, table)
    conn.execute(update(whole).where(whole.c[0].in_(ids), ~whole.c.kept).values(kept=True))


def add(conn: Connection, partition: Partition) -> None:
    name, default = partition.table.name, f"{partition.table.name}_default"
    key, start, end = id_column(partition.table).name, _bound(partition.start), _bound(partition.end)
    with _giving_way(conn, default):
        options = conn.exec_driver_sql(f"SELECT reloptions FROM pg_class WHERE oid = '{default}'::regclass").scalar()
        with_options = f"WITH ({', '.join(options)})" if options else ""
        conn.exec_driver_sql(f"CREATE TABLE {partition.name} (LIKE {default} INCLUDING ALL) {with_options}")
        conn.exec_driver_sql(f"LOCK TABLE {default}")
        conn.exec_driver_sql(f"UPDATE {name} SET kept = true WHERE NOT kept AND {key} >= {start} AND {key} < {end}")
        # Unlike CREATE TABLE ... PARTITION OF, this lets inserts into the other ranges go on.
        conn.exec_driver_sql(
            f"ALTER TABLE {name}_recent ATTACH PARTITION {partition.name} FOR VALUES FROM ({start}) TO ({end})"
        )


def freeze(conn: Connection, partition: Partition) -> None:
    """Keep other transactions from writing to this range, and to no other, until the commit."""
    with _giving_way(conn):
        conn.exec_driver_sql(f"LOCK TABLE {partition.name} IN SHARE MODE")


def drop(conn: Connection, partition: Partition) -> None:
    name = partition.table.name
    with _giving_way(conn, f"{name}_recent", f"{name}_default", partition.name):
        conn.exec_driver_sql(f"DROP TABLE {partition.name}")


@contextmanager
def inserting_as_kept(conn: Connection) -> Iterator[None]:
    """For filling a database that no server uses yet, and that therefore has no ranges."""
    for table in TABLES:
        conn.exec_driver_sql(f"ALTER TABLE {table.name} ALTER kept SET DEFAULT true")
    yield
    for table in TABLES:
        conn.exec_driver_sql(f"ALTER TABLE {table.name} ALTER kept SET DEFAULT false")


@contextmanager
def _giving_way(conn: Connection, *needed: str) -> Iterator[None]:
    """Publishing queues behind whoever waits for a table's lock. So never wait for a dump, and briefly for others."""
    if needed and conn.scalar(_HELD_FOR_LONG, {"names": list(needed)}):
        raise Busy
    conn.exec_driver_sql(f"SET LOCAL lock_timeout = {_LOCK_TIMEOUT_MS}")
    try:
        yield
    except DBAPIError as error:
        if getattr(error.orig, "sqlstate", None) == _NO_LOCK:
            raise Busy from None
        raise
    conn.exec_driver_sql("SET LOCAL lock_timeout TO DEFAULT")


def _clause(name: str, like: Table) -> TableClause:
    key = id_column(like)
    return table_named(name, column(key.name, key.type), column("kept"))


def _ids_in(name: str, like: Table) -> ColumnElement[str]:
    return _clause(name, like).c[0]


def _first_id(moment: Micros) -> bytes:
    return pack_id(first_id_at("", moment))


def _bound(moment: Micros) -> str:
    return f"decode('{_first_id(moment).hex()}', 'hex')"
