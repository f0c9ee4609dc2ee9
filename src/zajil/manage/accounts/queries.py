"""Accounts: one at a time, as a list with those in trouble first, their notices, and the rows left to erase."""

from collections import Counter
from collections.abc import Collection, Iterator
from itertools import chain, islice
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Connection, delete, exists, func, insert, select, union, update

from zajil.core.clock import DAY, Micros
from zajil.core.folding import fold
from zajil.core.roles import Scope
from zajil.db import private_endpoints, tables
from zajil.db.engines import locks
from zajil.db.installation import new_version
from zajil.db.keys import new_key
from zajil.db.paging import Window, delete_some, windowed, within
from zajil.db.rows import fetch_all, fetch_one, select_as
from zajil.db.tables import accounts, endpoint_health, endpoints, notices
from zajil.infra.i18n import Locale
from zajil.manage.accounts.models import Notice

_SEARCHED_AT_ONCE = 500
# A cursor is a position. While it is among the accounts in trouble, it has the second prefix in place of the first.
_POSITION, _TROUBLED = "pos_", "trouble_"

_IS_LIVE = endpoints.c.deleted_at.is_(None)
_IN_OUTAGE = select(endpoint_health.c.endpoint_id).where(endpoint_health.c.outage_since.is_not(None))
_IS_FAILING = endpoints.c.id.in_(_IN_OUTAGE) & endpoints.c.disabled_at.is_(None) & _IS_LIVE
_WAS_DISABLED = endpoints.c.disabled_at.is_not(None) & endpoints.c.disabled_reason.in_(("gone", "failing")) & _IS_LIVE
_IS_UNVERIFIED = endpoints.c.disabled_at.is_not(None) & (endpoints.c.disabled_reason == "unverified") & _IS_LIVE
_TROUBLES = (_IS_FAILING, _WAS_DISABLED, _IS_UNVERIFIED)
_IN_TROUBLE = union(*(select(endpoints.c.account_id).where(it) for it in _TROUBLES))
_LIVE = select(accounts).where(accounts.c.deleted_at.is_(None))

# Found from the schema, so that a table added later is erased too. `erasure` empties the other three first, in order.
_ACCOUNT_TABLES = [
    table
    for table in tables.metadata.tables.values()
    if "account_id" in table.c and table not in (tables.endpoints, tables.events)
]


class AccountRow(NamedTuple):
    id: str
    key: int
    position: str
    version: int
    name: str | None
    uid: str | None
    admin_emails: list[str]
    locale: Locale | None
    metadata: dict[str, str] | None
    max_endpoints: int | None
    max_events_per_second: float | None
    retention_days: float | None
    automation_secret: bytes
    automation_secret_set_at: Micros
    created_at: Micros
    updated_at: Micros | None
    deleted_at: Micros | None


class Trouble(NamedTuple):
    """Counts of endpoints, by account."""

    failing: Counter[str]
    disabled: Counter[str]
    unverified: Counter[str]


class Listed(NamedTuple):
    id: str
    name: str | None
    uid: str | None
    cursor: str


def get(conn: Connection, id: str) -> AccountRow | None:
    return fetch_one(conn, AccountRow, _LIVE.where(accounts.c.id == id))


def get_even_if_deleted(conn: Connection, id: str) -> AccountRow | None:
    return fetch_one(conn, AccountRow, select(accounts).where(accounts.c.id == id))


def get_many(conn: Connection, ids: Collection[str]) -> list[AccountRow]:
    return fetch_all(conn, AccountRow, _LIVE.where(accounts.c.id.in_(ids)))


def with_uid(conn: Connection, uid: str) -> AccountRow | None:
    return fetch_one(conn, AccountRow, _LIVE.where(accounts.c.uid == uid))


def create(conn: Connection, **columns: Any) -> AccountRow:
    creating = insert(accounts).values(key=new_key(conn), version=new_version(), **columns)
    [row] = fetch_all(conn, AccountRow, creating.returning(accounts))
    return row


def change(conn: Connection, id: str, **columns: Any) -> AccountRow | None:
    """Begin any change to an account or to what it holds, and return the account if it exists.

    This waits for publishes under way and holds back new ones, and it outdates every process's cache. So a
    publish sees the account wholly before the change or wholly after it.
    """
    locks.take(conn, "account", [id])
    changing = update(accounts).where(accounts.c.id == id, accounts.c.deleted_at.is_(None))
    return fetch_one(conn, AccountRow, changing.values(version=new_version(), **columns).returning(accounts))


def hold(conn: Connection, id: str) -> bool:
    """Keep the account from being changed or deleted until the commit, and return whether it exists."""
    locks.take(conn, "account", [id], shared=True)
    live = select(accounts.c.id).where(accounts.c.id == id, accounts.c.deleted_at.is_(None))
    return conn.scalar(live) is not None


def retention_of(conn: Connection, id: str, *, default: Micros) -> Micros:
    days: float | None = conn.scalar(select(accounts.c.retention_days).where(accounts.c.id == id))
    return default if days is None else round(days * DAY)


def trouble(conn: Connection, scope: Scope, account_ids: Collection[str]) -> Trouble:
    account_id = endpoints.c.account_id
    counting = select(account_id, func.count()).where(account_id.in_(account_ids)).group_by(account_id)
    counting = counting.where(*private_endpoints.visible(conn, scope, endpoints.c.id))
    return Trouble(*(Counter(dict(conn.execute(counting.where(it)).all())) for it in _TROUBLES))


def page(conn: Connection, scope: Scope, window: Window, *, search: str, trouble_first: bool) -> list[Listed]:
    """Newest first, among those in trouble and then among the rest. A search may pass many, so only names are read."""
    wanted, cursor, visible = fold(search), window.cursor, within(scope, accounts.c.id)
    size = _SEARCHED_AT_ONCE if wanted else window.limit
    parts = []
    if trouble_first:
        if cursor is None or cursor.startswith(_TROUBLED):
            start, cursor = cursor and cursor.replace(_TROUBLED, _POSITION), None
            parts.append(_walk(conn, _TROUBLED, Window(size, start), *visible, accounts.c.id.in_(_IN_TROUBLE)))
        visible = [*visible, accounts.c.id.not_in(_IN_TROUBLE)]
    parts.append(_walk(conn, _POSITION, Window(size, cursor), *visible))
    return list(islice((each for each in chain(*parts) if not wanted or _matches(each, wanted)), window.limit))


def page_by_position(
    conn: Connection, scope: Scope, window: Window, *, with_endpoints: bool, with_enabled_endpoints: bool
) -> list[AccountRow]:
    """As in Svix, `with_enabled_endpoints` leaves out only accounts that have endpoints, all of them disabled."""
    query = _LIVE.where(*within(scope, accounts.c.id))
    has_one = exists().where(endpoints.c.account_id == accounts.c.id, endpoints.c.deleted_at.is_(None))
    has_one = has_one.where(*private_endpoints.visible(conn, scope, endpoints.c.id))
    if with_endpoints:
        query = query.where(has_one)
    if with_enabled_endpoints:
        query = query.where(~has_one | has_one.where(endpoints.c.disabled_at.is_(None)))
    return fetch_all(conn, AccountRow, windowed(query, accounts.c.position, window))


def _matches(account: Listed, wanted: str) -> bool:
    return any(wanted in fold(text) for text in (account.name, account.id, account.uid) if text)


def _walk(conn: Connection, prefix: str, window: Window, *conditions: ColumnElement[bool]) -> Iterator[Listed]:
    named = select(*accounts.c["id", "name", "uid", "position"]).where(accounts.c.deleted_at.is_(None), *conditions)
    while True:
        rows = conn.execute(windowed(named, accounts.c.position, window)).all()
        yield from (Listed(row.id, row.name, row.uid, row.position.replace(_POSITION, prefix)) for row in rows)
        if len(rows) < window.limit:
            return
        window = Window(window.limit, rows[-1].position)


def first_deleted(conn: Connection) -> str | None:
    marked = select(accounts.c.id).where(accounts.c.deleted_at.is_not(None)).order_by(accounts.c.deleted_at)
    id: str | None = conn.scalar(marked.limit(1))
    return id


def lock_if_deleted(conn: Connection, id: str) -> bool:
    """Erasing holds this lock, or a slow pass could go on into a new account that took the same id."""
    marked = select(accounts.c.id).where(accounts.c.id == id, accounts.c.deleted_at.is_not(None))
    return conn.scalar(marked.with_for_update()) is not None


def remove_some_contents(conn: Connection, id: str, *, limit: int) -> int:
    """Delete up to `limit` of the account's rows from each table, and return how many that was in all."""
    # A shared source's assignments name other accounts, so they can be found only while the source is still there.
    own_sources = select(tables.sources.c.id).where(tables.sources.c.account_id == id)
    if removed := delete_some(conn, tables.assignments, tables.assignments.c.source_id.in_(own_sources), limit=limit):
        return removed
    return sum(delete_some(conn, table, table.c.account_id == id, limit=limit) for table in _ACCOUNT_TABLES)


def remove(conn: Connection, id: str) -> None:
    conn.execute(delete(accounts).where(accounts.c.id == id))


def page_of_notices(conn: Connection, scope: Scope, window: Window) -> list[Notice]:
    query = select_as(Notice, notices).where(*within(scope, notices.c.account_id))
    if not scope.sees_private:
        about = notices.c.facts["endpoint_id"].as_string()
        query = query.where(notices.c.private.is_not(True), *private_endpoints.visible(conn, scope, about))
    return fetch_all(conn, Notice, windowed(query, notices.c.id, window))
