"""Find and read events."""

from collections.abc import Mapping
from typing import Any

from zajil.core.clock import from_datetime
from zajil.core.rawjson import Raw
from zajil.core.roles import Right
from zajil.core.versions import FIRST_VERSION
from zajil.db import private_endpoints
from zajil.engine import EventFilter, EventWithData, StoredEvent, event_search, events
from zajil.manage import lookups
from zajil.manage.events.models import (
    EventDetail,
    EventQuery,
    EventSummary,
)
from zajil.manage.paging import Page
from zajil.manage.transactions import Transaction


def list_events(tx: Transaction, account_id: str, query: EventQuery) -> Page[EventSummary]:
    """With `include`, each one is an `EventDetail`."""
    scope = tx.actor.require(Right.READ, account_id)
    lookups.account(tx.conn, account_id)
    filter = EventFilter(
        account_id=account_id,
        types=[query.type] if query.type else [],
        group_id=query.group_id,
        tag=query.tag,
        source_id=query.source_id,
        since=from_datetime(query.since) if query.since else None,
        until=from_datetime(query.until) if query.until else None,
        sees_private=scope.sees_private,
    )
    rows = event_search.page(tx.conn, filter, query.window)
    hidden = private_endpoints.delivery_counts(tx.conn, scope, [row.id for row in rows])
    shown: list[EventSummary]
    if query.include:
        shown = [_detail(event, hidden) for event in events.with_data(tx.conn, rows[: query.limit])]
        tx.audit_payloads([event.id for event in shown])
    else:
        shown = [EventSummary.model_validate(_fields(event, hidden)) for event in rows[: query.limit]]
    return Page(data=shown, next_cursor=shown[-1].id if len(rows) > len(shown) else None)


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
