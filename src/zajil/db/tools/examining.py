"""Read what `zajil doctor` needs to know of a database."""

from pathlib import Path
from typing import NamedTuple

from sqlalchemy import Connection

from zajil.core.clock import Micros
from zajil.db.engines.postgres_room import connections_allowed
from zajil.db.engines.sqlite_dialect import driver_of
from zajil.db.engines.sqlite_room import free_bytes, size_of


class OpenTransaction(NamedTuple):
    pid: int
    application: str
    seconds: float


class Server(NamedTuple):
    """A PostgreSQL server."""

    version: str
    syncs: bool
    vacuums: bool
    size: int
    """Of Zajil's tables, in bytes."""
    connections_open: int
    connections_allowed: int
    time: Micros
    oldest_transaction: OpenTransaction | None
    """A role sees only its own, unless it is a member of `pg_read_all_stats`."""


class File(NamedTuple):
    """A SQLite file. Sizes are in bytes."""

    version: str
    size: int
    log_size: int
    free: int


_SERVER = """
    SELECT split_part(current_setting('server_version'), ' ', 1), current_setting('fsync')::bool,
        current_setting('autovacuum')::bool,
        (SELECT coalesce(sum(pg_total_relation_size(oid)), 0)::bigint FROM pg_class
            WHERE relnamespace = to_regnamespace('zajil') AND relkind = 'r'),
        (SELECT count(*) FROM pg_stat_activity WHERE datname IS NOT NULL AND pid <> pg_backend_pid()),
        (extract(epoch FROM clock_timestamp()) * 1000000)::bigint"""
_OLDEST_TRANSACTION = """
    SELECT pid, application_name, extract(epoch FROM clock_timestamp() - xact_start)::float8 FROM pg_stat_activity
    WHERE datname = current_database() AND backend_type = 'client backend' AND pid <> pg_backend_pid()
    AND xact_start IS NOT NULL ORDER BY xact_start LIMIT 1"""


def server(conn: Connection) -> Server:
    oldest, allowed = conn.exec_driver_sql(_OLDEST_TRANSACTION).first(), connections_allowed(conn)
    version, syncs, vacuums, size, connections, time = conn.exec_driver_sql(_SERVER).one()
    return Server(
        version, syncs, vacuums, size, connections, allowed, time, OpenTransaction(*oldest) if oldest else None
    )


def file(conn: Connection, path: Path) -> File:
    version: str = conn.exec_driver_sql("SELECT sqlite_version()").scalar_one()
    return File(version, size_of(path), size_of(Path(f"{path}-wal")), free_bytes(driver_of(conn), path))
