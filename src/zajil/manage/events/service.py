"""Find and read events."""

from collections.abc import Mapping, Sequence
from typing import Any, cast

from zajil.core.clock import from_datetime
from zajil.core.rawjson import Raw
from zajil.core.roles import Right
from zajil.core.versions import FIRST_VERSION
from zajil.db import private_endpoints
from zajil.engine import EventFilter, EventWithData, StoredEvent, event_search, events
from zajil.manage import lookups
from zajil.manage.events.models import (
    EventDetail,
    EventPage,
    EventQuery,
    EventSummary,
)
from zajil.manage.transactions import Transaction


def checked_filter(tx: Transaction, account_id: str, query: EventQuery) -> EventFilter:
    scope = tx.actor.require(Right.READ, account_id)
    lookups.account(tx.conn, account_id)
    return EventFilter(
        account_id=account_id,
        types=[query.type] if query.type else [],
        group_id=query.group_id,
        tag=query.tag,
        source_id=query.source_id,
        since=from_datetime(query.since) if query.since else None,
        until=from_datetime(query.until) if query.until else None,
        sees_private=scope.sees_private,
    )


def list_events(tx: Transaction, account_id: str, query: EventQuery) -> EventPage:
    """A query that may have a `filter` goes to `EventSearch.page` instead."""
    assert query.filter is None
    rows = event_search.page(tx.conn, checked_filter(tx, account_id, query), query.window)
    listed = events.with_data(tx.conn, rows[: query.limit]) if query.include else rows[: query.limit]
    shown = views_of(tx, account_id, listed, with_data=bool(query.include))
    return EventPage(data=shown, next_cursor=shown[-1].id if len(rows) > len(shown) else None)


def views_of(tx: Transaction, account_id: str, rows: Sequence[StoredEvent], *, with_data: bool) -> list[EventSummary]:
    """`with_data`, each one is an `EventDetail`, and the rows must hold their data."""
    ids = [row.id for row in rows]
    hidden = private_endpoints.delivery_counts(tx.conn, tx.actor.require(Right.READ, account_id), ids)
    if not with_data:
        return [EventSummary.model_validate(_fields(row, hidden)) for row in rows]
    tx.audit_payloads(ids)
    return [_detail(cast(EventWithData, row), hidden) for row in rows]


def get_event(tx: Transaction, id: str) -> EventDetail:
    scope = tx.actor.require(Right.READ)
    event = lookups.found(events.get(tx.conn, scope, id), "event", id)
    tx.audit_payloads([id])
    return _detail(event, private_endpoints.delivery_counts(tx.conn, scope, [id]))


def _detail(event: EventWithData, hidden: Mapping[str, int]) -> EventDetail:
    return EventDetail.model_validate(_fields(event, hidden) | {"data": Raw(event.data.decode())})


def _fields(event: StoredEvent, hidden: Mapping[str, int]) -> dict[str, Any]:
    """`hidden` counts the deliveries of each event that the caller may not know of."""
    groups = events.groups_of(event)
    return vars(event) | {
        "group_id": groups[0] if groups else None,
        "group_ids": groups,
        "version": event.version or FIRST_VERSION,
        "tags": events.tags_of(event),
        "delivery_count": max(0, event.delivery_count - hidden.get(event.id, 0)),
    }
