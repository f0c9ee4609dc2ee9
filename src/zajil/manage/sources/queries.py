"""Sources, and their credentials: the current set, and earlier ones until their overlap ends."""

from collections.abc import Collection, Mapping
from typing import Any, NamedTuple

from sqlalchemy import Connection, delete, func, insert, select, text, update

from zajil.core.clock import Micros
from zajil.core.roles import Scope
from zajil.db.paging import Window, windowed, within
from zajil.db.rows import fetch_all, fetch_one, select_as
from zajil.db.tables import accounts, assignments, refused_requests, source_credentials, source_requests, sources

_OF_LIVE_ACCOUNTS = sources.join(accounts, (accounts.c.id == sources.c.account_id) & accounts.c.deleted_at.is_(None))
_ITS_CREDENTIALS = source_credentials.c.source_id == sources.c.id
_AGE = func.coalesce(sources.c.position, sources.c.id)
_LIVE = select(
    *sources.c["id", "account_id", "name", "adapter", "options", "allowed_source_ips", "is_default", "created_at"],
    func.coalesce(sources.c.shared, False).label("shared"),
    sources.c.tags_from,
    _AGE.label("age"),
    select(source_credentials.c.number).where(_ITS_CREDENTIALS).exists().label("has_credentials"),
    select(func.max(source_credentials.c.expires_at)).where(_ITS_CREDENTIALS).label("previous_expires_at"),
).select_from(_OF_LIVE_ACCOUNTS)


class SourceRow(NamedTuple):
    id: str
    account_id: str
    name: str | None
    adapter: str
    options: dict[str, Any] | None
    allowed_source_ips: list[str]
    is_default: bool
    created_at: Micros
    shared: bool
    tags_from: list[str] | None
    age: str
    """What lists are sorted by."""
    has_credentials: bool
    previous_expires_at: Micros | None


class AssignmentRow(NamedTuple):
    id: str
    source_id: str
    value: str
    account_id: str
    created_at: Micros


_ASSIGNMENTS = (
    select_as(AssignmentRow, assignments)
    .join_from(assignments, accounts, accounts.c.id == assignments.c.account_id)
    .where(accounts.c.deleted_at.is_(None))
)


def get(conn: Connection, scope: Scope, id: str) -> SourceRow | None:
    return fetch_one(conn, SourceRow, _LIVE.where(sources.c.id == id, *within(scope, sources.c.account_id)))


def is_taken(conn: Connection, id: str) -> bool:
    return conn.scalar(select(sources.c.id).where(sources.c.id == id)) is not None


def ids_among(conn: Connection, scope: Scope, ids: Collection[str]) -> set[str]:
    return set(conn.scalars(select(sources.c.id).where(*within(scope, sources.c.account_id), sources.c.id.in_(ids))))


def page(conn: Connection, scope: Scope, window: Window) -> list[SourceRow]:
    return fetch_all(conn, SourceRow, windowed(_LIVE.where(*within(scope, sources.c.account_id)), _AGE, window))


def current_credentials(conn: Connection, id: str) -> bytes | None:
    current = (source_credentials.c.source_id == id, source_credentials.c.expires_at.is_(None))
    sealed: bytes | None = conn.scalar(select(source_credentials.c.sealed).where(*current))
    return sealed


def replaced_by_current(conn: Connection, id: str) -> bytes | None:
    current = (source_credentials.c.source_id == id, source_credentials.c.expires_at.is_(None))
    replaced: bytes | None = conn.scalar(select(source_credentials.c.replaced).where(*current))
    return replaced


def default_of(conn: Connection, adapter: str) -> str | None:
    """Return the id of the adapter's default source, even if its account is deleted and not yet erased."""
    id: str | None = conn.scalar(select(sources.c.id).where(sources.c.adapter == adapter, text("is_default")))
    return id


def create(conn: Connection, **columns: Any) -> None:
    conn.execute(insert(sources).values(**columns))


def change(conn: Connection, id: str, **columns: Any) -> None:
    conn.execute(update(sources).where(sources.c.id == id).values(**columns))


def replace_options(conn: Connection, id: str, options: Mapping[str, Any], *, before: Mapping[str, Any]) -> None:
    """Earlier credentials keep the options that they had. If the credentials change too, replace them first."""
    earlier = (source_credentials.c.source_id == id, source_credentials.c.expires_at.is_not(None))
    following = update(source_credentials).where(*earlier, source_credentials.c.earlier_options.is_(None))
    conn.execute(following.values(earlier_options=before))
    change(conn, id, options=options)


def remove(conn: Connection, account_id: str, id: str) -> None:
    # The source goes first, since a refused request is kept only under the lock of its row.
    conn.execute(delete(sources).where(sources.c.id == id))
    for table in (source_requests, refused_requests, source_credentials):
        conn.execute(delete(table).where(table.c.account_id == account_id, table.c.source_id == id))
    remove_assignments(conn, id)


def replace_credentials(
    conn: Connection,
    account_id: str,
    id: str,
    sealed: bytes,
    *,
    old_expires_at: Micros | None,
    replaced: bytes | None = None,
) -> None:
    """Add a new current set. Unless the one before it is given an expiry, every earlier set is erased now."""
    own = source_credentials.c.source_id == id
    number = (conn.scalar(select(func.max(source_credentials.c.number)).where(own)) or 0) + 1
    if old_expires_at is None:
        conn.execute(delete(source_credentials).where(own))
    else:
        current = update(source_credentials).where(own, source_credentials.c.expires_at.is_(None))
        conn.execute(current.values(expires_at=old_expires_at))
    new = {"source_id": id, "number": number, "account_id": account_id, "sealed": sealed, "replaced": replaced}
    conn.execute(insert(source_credentials).values(new))


def erase_earlier_credentials(conn: Connection, id: str) -> None:
    earlier = (source_credentials.c.source_id == id, source_credentials.c.expires_at.is_not(None))
    conn.execute(delete(source_credentials).where(*earlier))


def assignment(conn: Connection, id: str) -> AssignmentRow | None:
    return fetch_one(conn, AssignmentRow, _ASSIGNMENTS.where(assignments.c.id == id))


def assignment_of(conn: Connection, source_id: str, value: str) -> AssignmentRow | None:
    query = _ASSIGNMENTS.where(assignments.c.source_id == source_id, assignments.c.value == value)
    return fetch_one(conn, AssignmentRow, query)


def page_of_assignments(conn: Connection, source_id: str, window: Window) -> list[AssignmentRow]:
    query = _ASSIGNMENTS.where(assignments.c.source_id == source_id)
    return fetch_all(conn, AssignmentRow, windowed(query, assignments.c.id, window))


def assign(conn: Connection, row: AssignmentRow) -> None:
    """This replaces what a deleted account still has."""
    unassign(conn, row)
    conn.execute(insert(assignments).values(row._asdict()))


def unassign(conn: Connection, row: AssignmentRow) -> None:
    conn.execute(delete(assignments).where(assignments.c.source_id == row.source_id, assignments.c.value == row.value))


def remove_assignments(conn: Connection, source_id: str) -> None:
    conn.execute(delete(assignments).where(assignments.c.source_id == source_id))
