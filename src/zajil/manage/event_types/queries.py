"""The catalogue of event types. Take `access.lock` before changing it."""

import json
from collections.abc import Collection, Iterator
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Connection, and_, case, delete, exists, func, insert, select, tuple_, update

from zajil.core.clock import Micros
from zajil.core.matching import subscribes_to
from zajil.core.roles import Scope
from zajil.core.versions import FIRST_VERSION, CurrentVersions, VersionHistory
from zajil.db.endpoint_settings import WITH_REVISIONS
from zajil.db.paging import Window, windowed
from zajil.db.rows import fetch_all, fetch_one, select_as
from zajil.db.tables import endpoint_revisions, endpoints, event_types
from zajil.db.tables import event_type_versions as versions

_ENDPOINTS_PER_READ = 1_000


class EventTypeRow(NamedTuple):
    """A type, with the schema and the example of its first version."""

    name: str
    position: str
    description: str
    schema_json: str | None
    example_json: str | None
    created_at: Micros
    updated_at: Micros | None
    archived: bool | None
    documents_only: bool | None
    private: bool | None
    tags_from: list[str] | None
    svix_json: str | None
    current_versions: CurrentVersions | None
    newest_version: int
    is_enforced: bool
    """Whether that holds for all of its versions."""

    @property
    def history(self) -> VersionHistory:
        return VersionHistory(self.newest_version, self.current_versions or ())


class VersionRow(NamedTuple):
    name: str
    number: int
    schema_json: str | None
    example_json: str | None
    documents_only: bool | None
    downgrade: str | None
    sunset_date: str | None
    notified_through: str | None
    created_at: Micros


class Summary(NamedTuple):
    name: str
    description: str
    private: bool | None


class Subscriber(NamedTuple):
    account_id: str
    endpoint_id: str
    version: int


_first = versions.alias("first_version")
_IS_ITS_VERSION = versions.c.name == event_types.c.name
_ALL = (
    select_as(EventTypeRow, event_types)
    .add_columns(
        *_first.c["schema_json", "example_json", "documents_only"],
        select(func.max(versions.c.number)).where(_IS_ITS_VERSION).label("newest_version"),
        (~exists().where(_IS_ITS_VERSION, versions.c.documents_only)).label("is_enforced"),
    )
    .join_from(event_types, _first, (_first.c.name == event_types.c.name) & (_first.c.number == FIRST_VERSION))
)
_VERSIONS = select_as(VersionRow, versions)
_IS_IN_USE = event_types.c.archived.is_not(True)


def get(conn: Connection, scope: Scope, name: str) -> EventTypeRow | None:
    return fetch_one(conn, EventTypeRow, _ALL.where(event_types.c.name == name, *_listed(conn, scope)))


def page(conn: Connection, scope: Scope, window: Window) -> list[EventTypeRow]:
    return fetch_all(conn, EventTypeRow, windowed(_ALL.where(*_listed(conn, scope)), event_types.c.position, window))


def page_by_name(conn: Connection, scope: Scope, window: Window, *, with_archived: bool) -> list[EventTypeRow]:
    query = _ALL if with_archived else _ALL.where(_IS_IN_USE)
    return fetch_all(conn, EventTypeRow, windowed(query.where(*_listed(conn, scope)), event_types.c.name, window))


def summaries(conn: Connection, scope: Scope) -> list[Summary]:
    return fetch_all(conn, Summary, select_as(Summary, event_types).where(*_listed(conn, scope)))


def in_use(conn: Connection, scope: Scope) -> list[EventTypeRow]:
    return fetch_all(conn, EventTypeRow, _ALL.where(_IS_IN_USE, *_listed(conn, scope)))


def names(conn: Connection) -> set[str]:
    return set(conn.scalars(select(event_types.c.name)))


def hidden_from(conn: Connection, scope: Scope) -> set[str]:
    """Return the types that are private or flagged, and so are not in this caller's catalogue."""
    if not (listed := _listed(conn, scope)):
        return set()
    return set(conn.scalars(select(event_types.c.name).where(~and_(*listed))))


def in_use_among(conn: Connection, scope: Scope, names: Collection[str]) -> set[str]:
    query = select(event_types.c.name).where(event_types.c.name.in_(names), _IS_IN_USE, *_visible(scope))
    return set(conn.scalars(query))


def save(conn: Connection, name: str, *, position: str, now: Micros, **columns: Any) -> None:
    """`position` is used only if the type is new. It is then given a first version, with no schema."""
    if not change(conn, name, now=now, **columns):
        conn.execute(
            insert(event_types).values(name=name, position=position, created_at=now, updated_at=now, **columns)
        )
        conn.execute(insert(versions).values(name=name, number=FIRST_VERSION, created_at=now))


def change(conn: Connection, name: str, *, now: Micros, **columns: Any) -> bool:
    changing = update(event_types).where(event_types.c.name == name).values(updated_at=now, **columns)
    return conn.execute(changing).rowcount == 1


def remove(conn: Connection, name: str) -> None:
    for table in (event_types, versions):
        conn.execute(delete(table).where(table.c.name == name))


def versions_of(conn: Connection, name: str) -> list[VersionRow]:
    return fetch_all(conn, VersionRow, _VERSIONS.where(versions.c.name == name).order_by(versions.c.number))


def every_version(conn: Connection) -> list[VersionRow]:
    return fetch_all(conn, VersionRow, _VERSIONS.order_by(versions.c.name, versions.c.number))


def save_version(conn: Connection, name: str, number: int, *, now: Micros, **columns: Any) -> None:
    change(conn, name, now=now)
    if not conn.execute(update(versions).where(_is_version(name, number)).values(columns)).rowcount:
        conn.execute(insert(versions).values(name=name, number=number, created_at=now, **columns))


def remove_version(conn: Connection, name: str, number: int) -> None:
    conn.execute(delete(versions).where(_is_version(name, number)))


def next_with_notices_due(conn: Connection) -> VersionRow | None:
    return fetch_one(conn, VersionRow, _VERSIONS.where(versions.c.notified_through.is_not(None)).limit(1))


def mark_notified_if_unchanged(conn: Connection, row: VersionRow, *, through: str | None) -> bool:
    unchanged = versions.c.sunset_date == row.sunset_date, versions.c.notified_through == row.notified_through
    marking = update(versions).where(_is_version(row.name, row.number), *unchanged)
    return conn.execute(marking.values(notified_through=through)).rowcount == 1


def subscribers(conn: Connection, type: EventTypeRow, *, after: str = "") -> Iterator[Subscriber]:
    """Yield the endpoints that subscribe to a type, by account, for the accounts whose ids come `after`."""
    settings = endpoint_revisions.c.settings
    order = endpoints.c["account_id", "position"]
    # Few endpoints have chosen a version, and the others' settings may hold long code.
    if_chosen = case((settings.contains('"event_versions"', autoescape=True), settings), else_="{}").label("settings")
    query = select(*order, *endpoints.c["id", "key", "event_types", "private_types"], if_chosen)
    query = query.select_from(WITH_REVISIONS).where(endpoints.c.deleted_at.is_(None)).order_by(*order)
    is_next = endpoints.c.account_id > after
    while rows := conn.execute(query.where(is_next).limit(_ENDPOINTS_PER_READ)).all():
        for it in rows:
            if subscribes_to(type.name, it.event_types, it.private_types, is_private=bool(type.private)):
                chosen = json.loads(it.settings).get("event_versions", {}).get(type.name)
                yield Subscriber(it.account_id, it.id, type.history.of_endpoint(it.key, chosen))
        is_next = tuple_(*order) > (rows[-1].account_id, rows[-1].position)


def internal_among(conn: Connection, endpoint_ids: Collection[str]) -> set[str]:
    return set(conn.scalars(select(endpoints.c.id).where(endpoints.c.id.in_(endpoint_ids), endpoints.c.internal)))


def _is_version(name: str, number: int) -> ColumnElement[bool]:
    return (versions.c.name == name) & (versions.c.number == number)


def _visible(scope: Scope) -> list[ColumnElement[bool]]:
    return [] if scope.sees_private else [event_types.c.private.is_not(True)]


def _listed(conn: Connection, scope: Scope) -> list[ColumnElement[bool]]:
    """As in Svix, a feature flag hides a type from the catalogue, but not its events, and it can be subscribed to."""
    if scope.sees_private:
        return []
    notes = event_types.c.svix_json
    # This condition only saves parsing the other rows.
    flagged = notes.contains('"feature_flag": "') | notes.contains('"feature_flags": ["')
    rows = conn.execute(select(event_types.c.name, notes).where(flagged))
    hidden = [name for name, text in rows if (flags := _flags_in(text)) and flags.isdisjoint(scope.feature_flags)]
    return [*_visible(scope), event_types.c.name.not_in(hidden)]


def _flags_in(svix_json: str) -> set[str]:
    notes = json.loads(svix_json)
    return {notes.get("feature_flag"), *(notes.get("feature_flags") or ())} - {None}
