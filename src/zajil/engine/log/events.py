"""Events: store, find, lock and remove them."""

import json
from collections.abc import Collection, Sequence
from dataclasses import dataclass, fields, replace
from itertools import accumulate
from typing import Any, NamedTuple, Protocol, TypeVar

from sqlalchemy import ColumnElement, Connection, Row, Select, Table, and_, delete, exists, select, update

from zajil.core.clock import Micros
from zajil.core.events import Event
from zajil.core.filters import Subject
from zajil.core.ids import pack_id
from zajil.core.matching import Group
from zajil.core.roles import Scope
from zajil.core.versions import FIRST_VERSION
from zajil.db import privacy, private_endpoints
from zajil.db.engines.dialect import Bulk
from zajil.db.paging import within
from zajil.db.rows import fetch_all, fetch_one
from zajil.db.tables import accounts, event_labels, events, owed_deliveries
from zajil.db.tables.deliveries import DELIVERY_TABLES
from zajil.engine.log import event_keys, payloads
from zajil.infra.compression import compress

BYTES_AT_ONCE = 4 * 2**20
"""Reading data takes memory and erasing it overwrites, so a batch is bounded in bytes as well as in rows."""


@dataclass(frozen=True)
class StoredEvent:
    """An event as lists read it, without its data."""

    id: str
    account_id: str
    type: str
    group_json: str | None
    ordering_key: str | None
    occurred_at: Micros
    created_at: Micros
    idempotency_key: str | None
    delivery_count: int
    size: int
    targeted: bool | None
    """Whether its recipients were named. Format 0001 did not record that."""
    sender_id: str | None
    source_id: str | None
    groups_json: str | None
    tags_json: str | None
    deliver_at: Micros | None
    original_id: str | None
    uid: str | None
    expunged: bool | None
    version: int | None
    """The one that it was published in. `None` is the first."""
    payload_expired: bool


@dataclass(frozen=True)
class EventWithData(StoredEvent):
    data: bytes
    """`null` once it has expired."""


class _HasSize(Protocol):
    @property
    def size(self) -> int: ...


_SizedT = TypeVar("_SizedT", bound=_HasSize)


class EventRow(NamedTuple):
    """What every event is inserted with."""

    id: bytes
    account_id: str
    type: str
    group_json: str | None
    ordering_key: str | None
    occurred_at: Micros
    created_at: Micros
    idempotency_key: str | None
    delivery_count: int
    size: int


class Details(NamedTuple):
    """Columns that few events use. An event that uses none is inserted by a shorter statement."""

    targeted: bool
    """Whether its recipients were named. Format 0001 did not record that, and its rows hold null."""
    sender_id: str | None
    source_id: str | None
    groups_json: str | None
    """Only where there are several."""
    tags_json: str | None
    deliver_at: Micros | None
    original_id: str | None
    uid: str | None
    trace_context: str | None
    version: int | None


def _insert_with(targeted: str) -> Bulk:
    plain = Bulk.insert(events, *EventRow._fields)
    sql = f"INSERT INTO events ({', '.join(EventRow._fields)}, targeted) SELECT *, {targeted} FROM v"
    return Bulk(plain.columns, sql)


INSERT = _insert_with("false")
_INSERT_TARGETED = _insert_with("true")
INSERT_WITH_DETAILS = Bulk.insert(events, *Details._fields, *EventRow._fields)
INSERT_LABELS = Bulk.insert(event_labels, "account_id", "label", "event_id")
_REMOVE_LABELS = Bulk(
    INSERT_LABELS.columns, "DELETE FROM event_labels WHERE (account_id, label, event_id) IN (SELECT * FROM v)"
)
_TRACE_CONTEXTS = Bulk({"id": "bytea"}, "SELECT e.id, e.trace_context FROM v CROSS JOIN events e WHERE e.id = v.id")
_NAMES = events.c["id", "account_id", "group_json", "groups_json", "tags_json", "idempotency_key", "uid"]
_IS_UNNEEDED = and_(
    *(~exists().where(table.c.event_id == events.c.id) for table in DELIVERY_TABLES),
    ~exists().where(owed_deliveries.c.account_id == events.c.account_id, owed_deliveries.c.event_id == events.c.id),
)

WITHOUT_DATA = select(
    *(events.c[it.name] for it in fields(StoredEvent) if it.name in events.c),
    (~payloads.IS_STORED).label("payload_expired"),
)


def insert(
    conn: Connection,
    account_id: str,
    event: Event,
    *,
    delivery_count: int,
    is_own_test: bool = False,
    tags: Sequence[str] = (),
) -> None:
    """For an event that was not routed, such as a test. It is never backfilled."""
    id, at, size = pack_id(event.id), event.occurred_at, len(event.data)
    _INSERT_TARGETED.run(conn, [EventRow(id, account_id, event.type, None, None, at, at, None, delivery_count, size)])
    payloads.INSERT.run(conn, [(id, compress(event.data))])
    if event.version not in (None, FIRST_VERSION):
        conn.execute(update(events).where(events.c.id == event.id).values(version=event.version))
    if is_own_test:
        conn.execute(update(events).where(events.c.id == event.id).values(own_test=True))
    if tags:
        conn.execute(update(events).where(events.c.id == event.id).values(tags_json=json.dumps(tags)))
        INSERT_LABELS.run(conn, [(account_id, label, id) for label in labels((), tags)])


def tag_label(tag: str) -> str:
    return f"t:{tag}"


def group_label(group: Group) -> str:
    return f"g:{group}"


def labels(groups: Sequence[Group], tags: Sequence[str]) -> set[str]:
    """Return what an event is found by in `event_labels`. Its first group has an index on `events` instead."""
    return {*map(tag_label, tags), *map(group_label, groups[1:])}


def groups_of(event: StoredEvent) -> list[Group]:
    return _groups(event.group_json, event.groups_json)


def _groups(group_json: str | None, groups_json: str | None) -> list[Group]:
    groups: list[Group] = json.loads(groups_json or f"[{group_json or ''}]")
    return groups


def tags_of(event: StoredEvent) -> list[str]:
    tags: list[str] = json.loads(event.tags_json or "[]")
    return tags


def subject_of(event: EventWithData) -> Subject:
    """Return what an endpoint's filter is evaluated against."""
    return Subject(
        type=event.type,
        data=event.data,
        group_ids=groups_of(event),
        tags=tags_of(event),
        source_id=event.source_id,
        account_id=event.account_id,
    )


def to_send(event: StoredEvent, data: bytes = b"") -> Event:
    return Event(event.id, event.type, event.occurred_at, event.group_json, data, account_id=event.account_id)


def named(conn: Connection, scope: Scope, name: str) -> StoredEvent | None:
    """Find an event of the scope's account by its id or, failing that, by its uid."""
    query = _visible(conn, WITHOUT_DATA, scope)
    if by_id := fetch_one(conn, StoredEvent, query.where(events.c.id == name)):
        return by_id
    by_uid = event_keys.find(conn, event_keys.UID, [(scope.account_id or "", name)])
    return fetch_one(conn, StoredEvent, query.where(events.c.id.in_([it.event_id for it in by_uid.values()])))


def get_many(conn: Connection, ids: Collection[str]) -> dict[str, StoredEvent]:
    return {event.id: event for event in fetch_all(conn, StoredEvent, WITHOUT_DATA.where(events.c.id.in_(ids)))}


def with_data(conn: Connection, stored: Sequence[StoredEvent]) -> list[EventWithData]:
    """Read the data of as many of the first events as make one batch."""
    some = that_fit(stored)
    data = payloads.read(conn, [event.id for event in some])
    return [
        EventWithData(**vars(replace(event, payload_expired=event.id not in data)), data=data.get(event.id, b"null"))
        for event in some
    ]


def load_trace_contexts(conn: Connection, read_without: Sequence[Event]) -> None:
    found = {row[0]: row[1] for row in _TRACE_CONTEXTS.run(conn, list({(pack_id(it.id),) for it in read_without}))}
    for event in read_without:
        event.trace_context = found.get(pack_id(event.id))


def get(conn: Connection, scope: Scope, id: str) -> EventWithData | None:
    stored = fetch_one(conn, StoredEvent, _visible(conn, WITHOUT_DATA, scope).where(events.c.id == id))
    return with_data(conn, [stored])[0] if stored else None


def _visible(conn: Connection, query: Select[*tuple[Any, ...]], scope: Scope) -> Select[*tuple[Any, ...]]:
    live = query.join(accounts, (accounts.c.id == events.c.account_id) & accounts.c.deleted_at.is_(None))
    visible = privacy.visible_in_log(conn, scope.sees_private, events.c.type, events.c.id)
    visible += private_endpoints.visible_events(conn, scope)
    return live.where(*within(scope, accounts.c.id), *visible)


def account_of(conn: Connection, id: str) -> str | None:
    account_id: str | None = conn.scalar(select(events.c.account_id).where(events.c.id == id))
    return account_id


def lock(conn: Connection, ids: Collection[str]) -> list[StoredEvent]:
    """Return those that still exist, without their data.

    A backfill adds deliveries only under this lock, so whoever removes an event takes it before looking for them.
    """
    locking = WITHOUT_DATA.where(events.c.id.in_(ids)).order_by(events.c.id).with_for_update()
    return fetch_all(conn, StoredEvent, locking)


def some_of_account(conn: Connection, account_id: str, *, limit: int) -> list[str]:
    return one_deletion(conn, events, events.c.account_id == account_id, limit=limit)


def one_deletion(conn: Connection, table: Table, *conditions: ColumnElement[bool], limit: int) -> list[str]:
    """Return the ids of the rows that one transaction may delete."""
    rows = conn.execute(select(table.c.id, table.c.size).where(*conditions).order_by(table.c.id).limit(limit)).all()
    return [row.id for row in that_fit(rows)]


def that_fit(rows: Sequence[_SizedT]) -> list[_SizedT]:
    """Return the leading rows, up to and including the one that fills a batch."""
    bytes_before = accumulate((row.size for row in rows), initial=0)
    return [row for row, total in zip(rows, bytes_before, strict=False) if total < BYTES_AT_ONCE]


def remove_if_unneeded(conn: Connection, ids: Collection[str]) -> None:
    remove(conn, [row.id for row in lock(conn, ids)], _IS_UNNEEDED)


def remove(conn: Connection, ids: Collection[str], *conditions: ColumnElement[bool]) -> None:
    removing = delete(events).where(events.c.id.in_(ids), *conditions)
    removed = conn.execute(removing.returning(*_NAMES)).all()
    payloads.remove(conn, [row.id for row in removed])
    _remove_names(conn, removed)


def _remove_names(conn: Connection, rows: Sequence[Row[*tuple[Any, ...]]]) -> None:
    """Remove the labels, idempotency keys and uids of events that were read as `_NAMES`."""
    labelled = [
        (row.account_id, label, pack_id(row.id))
        for row in rows
        if row.groups_json or row.tags_json
        for label in labels(_groups(row.group_json, row.groups_json), json.loads(row.tags_json or "[]"))
    ]
    _REMOVE_LABELS.run(conn, labelled)
    event_keys.remove_unless_kept(conn, event_keys.KEY, [(row.account_id, row.idempotency_key) for row in rows])
    event_keys.remove_unless_kept(conn, event_keys.UID, [(row.account_id, row.uid) for row in rows])
