"""Which processes use a PostgreSQL database, with which code and keys. SQLite has one at most, and lists none."""

from collections.abc import Sequence
from typing import NamedTuple

from sqlalchemy import BigInteger, Connection, delete, insert, literal_column, update

from zajil.core.clock import SECOND
from zajil.db.rows import fetch_all, select_as
from zajil.db.tables import processes

GONE_AFTER_SECONDS = 30

_NOW = literal_column("CAST(extract(epoch FROM clock_timestamp()) * 1000000 AS bigint)", BigInteger)
_IS_RUNNING = processes.c.seen_at > _NOW - GONE_AFTER_SECONDS * SECOND
_NAMED_AT_MOST = 3


class Process(NamedTuple):
    id: str
    host: str
    pid: int
    role: str
    version: str
    schema_revision: str
    writes_under: str
    holds: list[str]


def running(conn: Connection) -> list[Process]:
    if conn.dialect.name != "postgresql":
        return []
    found = fetch_all(conn, Process, select_as(Process, processes).where(_IS_RUNNING))
    return sorted(found, key=lambda it: (it.host, it.pid))


def add(conn: Connection, process: Process) -> None:
    conn.execute(delete(processes).where(~_IS_RUNNING | (processes.c.id == process.id)))
    conn.execute(insert(processes).values(**process._asdict(), seen_at=_NOW))


def beat_if_running(conn: Connection, id: str) -> bool:
    beating = update(processes).where(processes.c.id == id, _IS_RUNNING).values(seen_at=_NOW)
    return bool(conn.execute(beating).rowcount)


def remove(conn: Connection, id: str) -> None:
    conn.execute(delete(processes).where(processes.c.id == id))


def named(some: Sequence[Process]) -> str:
    """Return a sentence that tells the operator where to find them."""
    names = [f"pid {it.pid} on {it.host} ({it.role})" for it in some[:_NAMED_AT_MOST]]
    more = f" and {len(some) - len(names)} more" if len(some) > len(names) else ""
    return f"That is {', '.join(names)}{more}; one that was killed counts for {GONE_AFTER_SECONDS} s."
