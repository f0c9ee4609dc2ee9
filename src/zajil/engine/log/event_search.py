"""Find an account's events by type, group, tag, source and time."""

import re
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Connection, Select, Table, exists, func, select

from zajil.core.events import group_to_json
from zajil.core.inbound_types import alias_in, is_normalised
from zajil.db import privacy, private_endpoints
from zajil.db.paging import Window, windowed
from zajil.db.rows import fetch_all
from zajil.db.tables import event_labels, events
from zajil.db.tables.columns import unindexed
from zajil.engine.log import payloads
from zajil.engine.log.events import WITHOUT_DATA, StoredEvent, group_label, tag_label
from zajil.engine.log.filters import EventFilter, in_period

_INTEGER = re.compile(r"0|-?[1-9][0-9]*")


class _IndexScan(NamedTuple):
    """A query that reads one range of one index, in order of `id`."""

    query: Select[*tuple[Any, ...]]
    id: ColumnElement[str]


def page(conn: Connection, filter: EventFilter, window: Window) -> list[StoredEvent]:
    found: dict[str, StoredEvent] = {}
    visible = privacy.visible_in_log(conn, filter.sees_private, events.c.type, events.c.id)
    visible += private_endpoints.visible_events(conn, filter.scope)
    for query, id in _index_scans(filter):
        bounded = query.where(*in_period(events, id, "evt", filter, window), *visible)
        rows = fetch_all(conn, StoredEvent, windowed(bounded, id, window._replace(cursor=None)))
        found |= {row.id: row for row in rows}
    return [found[id] for id in sorted(found, reverse=not window.ascending)[: window.limit]]


def aliases(conn: Connection, rows: Sequence[StoredEvent]) -> dict[str, str | None]:
    """Return the aliases of those that have one, by id. Format 0001 recorded no source, so there the data tells."""
    if not (ids := [row.id for row in rows if is_normalised(row.type) and (row.source_id or row.targeted is None)]):
        return {}
    return {id: alias_in(data) for id, data in payloads.each(conn, ids)}


def count_tagged(conn: Connection, account_id: str, tag: str) -> int:
    tagged = event_labels.c.account_id == account_id, event_labels.c.label == tag_label(tag)
    return conn.execute(select(func.count()).select_from(event_labels).where(*tagged)).scalar_one()


def _index_scans(filter: EventFilter) -> Iterator[_IndexScan]:
    """The narrowest kind of condition chooses the index. `|| ''` keeps the others from choosing theirs."""
    query = WITHOUT_DATA
    own = events.c.account_id == filter.account_id
    if filter.tag is None and filter.group_id is None and filter.source_id is None:
        typed = [query.where(own, events.c.type == type) for type in set(filter.types)]
        yield from (_IndexScan(scan, events.c.id) for scan in typed or [query.where(own)])
        return
    if filter.types:
        query = query.where(events.c.type.concat("").in_(filter.types))
    if filter.source_id is not None:
        if filter.tag is None and filter.group_id is None:
            yield _IndexScan(query.where(own, events.c.source_id == filter.source_id), events.c.id)
            return
        query = query.where(events.c.source_id.concat("") == filter.source_id)
    if filter.tag is not None:
        query = query.where(*_labelled(filter.account_id, events.c.id, group_id=filter.group_id))
        yield _by_label(query, filter.account_id, tag_label(filter.tag))
    elif filter.group_id is not None:
        yield _by_label(query, filter.account_id, group_label(filter.group_id))
        for spelling in _spellings(filter.group_id):
            yield _IndexScan(query.where(own, events.c.group_json == spelling), events.c.id)


def _by_label(query: Select[*tuple[Any, ...]], account_id: str, label: str) -> _IndexScan:
    joined = query.select_from(event_labels.join(events, events.c.id == unindexed(event_labels.c.event_id)))
    return _IndexScan(
        joined.where(event_labels.c.account_id == account_id, event_labels.c.label == label), event_labels.c.event_id
    )


def of_matching_event(conn: Connection, table: Table, filter: EventFilter) -> list[ColumnElement[bool]]:
    """Return the conditions that a row's event is visible, and has the filter's type, group and tag."""
    account_id: str | ColumnElement[str] = filter.account_id
    if (filter.group_id or filter.tag) and private_endpoints.any_for_all_accounts(conn, filter.account_id):
        its = events.alias()
        account_id = select(its.c.account_id).where(its.c.id == table.c.event_id).correlate(table).scalar_subquery()
    return [
        *privacy.visible_in_log(conn, filter.sees_private, table.c.type, table.c.event_id),
        *([table.c.type.in_(filter.types)] if filter.types else []),
        *_labelled(account_id, table.c.event_id, group_id=filter.group_id, tag=filter.tag),
    ]


def _labelled(
    account_id: str | ColumnElement[str],
    event_id: ColumnElement[str],
    *,
    group_id: str | None = None,
    tag: str | None = None,
) -> list[ColumnElement[bool]]:
    """Return the conditions that the event with this id is in the group and has the tag."""

    def has(label: str) -> ColumnElement[bool]:
        own = event_labels.alias()
        return exists().where(own.c.account_id == account_id, own.c.label == label, own.c.event_id == event_id)

    conditions = [] if tag is None else [has(tag_label(tag))]
    if group_id is not None:
        event = events.alias()
        is_first = exists().where(event.c.id == event_id, event.c.group_json.concat("").in_(_spellings(group_id)))
        conditions.append(is_first | has(group_label(group_id)))
    return conditions


def _spellings(group: str) -> list[str | None]:
    """7 and "7" are one group."""
    return [group_to_json(group), group] if _INTEGER.fullmatch(group) else [group_to_json(group)]
