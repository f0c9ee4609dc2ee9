"""Locks that last until the commit. They are PostgreSQL's advisory locks, which queue fairly and write nothing.

On SQLite every write runs alone, so there is nothing to take.
"""

from collections.abc import Collection
from functools import lru_cache
from hashlib import blake2b

from sqlalchemy import Connection

from zajil.db.engines.dialect import Bulk

LOCK_SPACE = 0x5A414A4C
"""The first of the two numbers that name a worker's lock, or the migration's. It keeps them from an application's."""

BEGINNING = f"SELECT pg_advisory_xact_lock_shared({LOCK_SPACE}, -2);"
"""Every transaction sends this with its BEGIN, so that `hold_up_transactions` can wait for them all."""

_KEY = {"key": "bigint"}
_EXCLUSIVE = Bulk(_KEY, "SELECT count(pg_advisory_xact_lock(key)) FROM v")
_SHARED = Bulk(_KEY, "SELECT count(pg_advisory_xact_lock_shared(key)) FROM v")
_IF_FREE = Bulk(_KEY, "SELECT pg_try_advisory_xact_lock(key) FROM v")

_EPOCH = {"epoch": "int"}
_END_TRANSACTIONS = Bulk(
    _EPOCH,
    f"""SELECT pg_terminate_backend(pid, 500) FROM (
        SELECT l.pid FROM v CROSS JOIN pg_locks l JOIN pg_stat_activity a USING (pid)
        WHERE l.locktype = 'advisory' AND l.classid = {LOCK_SPACE} AND l.objid = v.epoch::oid AND l.objsubid = 2
        AND l.mode = 'ShareLock' AND a.datname = current_database() AND a.usename = current_user OFFSET 0) holders""",
)
_SHUT_OUT = Bulk(_EPOCH, f"SELECT pg_try_advisory_xact_lock({LOCK_SPACE}, epoch) FROM v")


def take(conn: Connection, kind: str, names: Collection[str], *, shared: bool = False) -> None:
    """Wait for each name's lock. Ask for all of one kind at once, so that every transaction takes them in one order."""
    if _has_rivals(conn):
        (_SHARED if shared else _EXCLUSIVE).run(conn, sorted({(_key(kind, name),) for name in names}))


def take_if_free(conn: Connection, kind: str) -> bool:
    return not _has_rivals(conn) or bool(_IF_FREE.run(conn, [(_key(kind, ""),)])[0][0])


@lru_cache(maxsize=1024)
def _key(kind: str, name: str) -> int:
    return int.from_bytes(blake2b(f"zajil\n{kind}\n{name}".encode(), digest_size=8).digest(), signed=True)


def hold_up_transactions(conn: Connection) -> None:
    """Wait for Zajil's open transactions, and keep any more from beginning until the commit.

    They take tables in many orders. Under load, whoever locked two tables without this would deadlock at every try.
    """
    conn.exec_driver_sql(f"SELECT pg_advisory_xact_lock({LOCK_SPACE}, -2)")


def beginning_as(epoch: int) -> str:
    """Return the SQL that a worker sends with each BEGIN. Its last statement finds a row if the worker owns any shard.

    They are two statements, since the second must look from after the lock was granted.
    """
    return f""";SELECT pg_advisory_xact_lock_shared({LOCK_SPACE}, {epoch:d});
        SELECT FROM shards WHERE epoch = {epoch:d} LIMIT 1"""


def began_as_owner(conn: Connection, epoch: int) -> bool:
    """Whether the worker owned shards when this transaction began. Nobody can take them from it before the commit."""
    return not _has_rivals(conn) or conn.info.get("owner") == epoch


def shut_out(conn: Connection, epoch: int) -> bool:
    """End a worker's open transactions, and keep it from beginning another until the commit. Return if that worked."""
    _END_TRANSACTIONS.run(conn, [(epoch,)])
    return bool(_SHUT_OUT.run(conn, [(epoch,)])[0][0])


def _has_rivals(conn: Connection) -> bool:
    return conn.dialect.name == "postgresql"
