"""Requests that a source refused, kept so that they can be verified again once the source is mended."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from sqlalchemy import ColumnElement, Connection, delete, func, insert, select, update

from zajil.core.clock import DAY, Micros
from zajil.db.paging import Window, delete_some, windowed
from zajil.db.rows import fetch_all, fetch_one, select_as
from zajil.db.tables import refused_requests, sources

LARGEST = 2**20
MOST_PER_SOURCE = 1_000
BYTES_PER_SOURCE = 16 * 2**20
# This is less than the time for which repeats are dropped, so a request that its provider sent again counts once.
KEPT_FOR: Micros = 7 * DAY


class RefusedRow(NamedTuple):
    id: str
    account_id: str
    source_id: str
    at: Micros
    client_ip: str | None
    code: str
    reason: str
    size: int


def add_what_fits(conn: Connection, refused: Sequence[tuple[RefusedRow, bytes]]) -> list[int]:
    """Take rows with their sealed requests. Return for each the size of the largest that its source now has room for.

    A full source keeps what it has and takes no more, so a flood neither pushes anything out nor goes on writing.
    """
    owners = sorted({(row.account_id, row.source_id) for row, _ in refused})
    room = {owner: _lock_and_measure(conn, *owner) for owner in owners}
    fitting = []
    for row, sealed in refused:
        count, size = room[owner := (row.account_id, row.source_id)]
        if count > 0 and row.size <= size:
            room[owner] = count - 1, size - row.size
            fitting.append({**row._asdict(), "sealed": sealed})
    if fitting:
        conn.execute(insert(refused_requests), fitting)
    return [size if count > 0 else 0 for count, size in (room[row.account_id, row.source_id] for row, _ in refused)]


def _lock_and_measure(conn: Connection, account_id: str, source_id: str) -> tuple[int, int]:
    """Return how many more requests, and bytes, the source may keep. One that was deleted may keep none."""
    source = select(sources.c.id).where(sources.c.id == source_id, sources.c.account_id == account_id)
    if conn.scalar(source.with_for_update()) is None:
        return 0, 0
    used = select(func.count(), func.sum(refused_requests.c.size)).where(*_of(account_id, source_id))
    count, size = conn.execute(used).one()
    return MOST_PER_SOURCE - count, BYTES_PER_SOURCE - (size or 0)


def page(
    conn: Connection, account_id: str, source_id: str, window: Window, ids: Collection[str] | None = None
) -> list[RefusedRow]:
    query = select_as(RefusedRow, refused_requests).where(*_of(account_id, source_id, ids))
    return fetch_all(conn, RefusedRow, windowed(query, refused_requests.c.id, window))


def get(conn: Connection, id: str) -> RefusedRow | None:
    return fetch_one(conn, RefusedRow, select_as(RefusedRow, refused_requests).where(refused_requests.c.id == id))


def sealed(conn: Connection, id: str) -> bytes | None:
    found: bytes | None = conn.scalar(select(refused_requests.c.sealed).where(refused_requests.c.id == id))
    return found


def replace_reason(conn: Connection, id: str, code: str, reason: str) -> None:
    conn.execute(update(refused_requests).where(refused_requests.c.id == id).values(code=code, reason=reason))


def remove(conn: Connection, account_id: str, source_id: str, ids: Collection[str] | None = None) -> int:
    """With no `ids`, remove all of the source's."""
    doomed = delete(refused_requests).where(*_of(account_id, source_id, ids))
    return len(conn.execute(doomed.returning(refused_requests.c.id)).all())


def before(conn: Connection, account_id: str, source_id: str, moment: Micros) -> list[RefusedRow]:
    query = select_as(RefusedRow, refused_requests).where(*_of(account_id, source_id), refused_requests.c.at <= moment)
    return fetch_all(conn, RefusedRow, query)


def remove_some_of_account(conn: Connection, account_id: str, *, limit: int) -> int:
    return delete_some(conn, refused_requests, refused_requests.c.account_id == account_id, limit=limit)


def _of(account_id: str, source_id: str, ids: Collection[str] | None = None) -> list[ColumnElement[bool]]:
    own = [refused_requests.c.account_id == account_id, refused_requests.c.source_id == source_id]
    return own if ids is None else [*own, refused_requests.c.id.in_(ids)]
