"""Find deliveries, in the queue and in the log: one, a page, or counts."""

from collections.abc import Collection, Iterator
from contextlib import nullcontext
from typing import Any, NamedTuple, TypeAlias

from sqlalchemy import (
    ColumnElement,
    Connection,
    Select,
    Table,
    case,
    func,
    literal_column,
    null,
    select,
    true,
    union_all,
)

from zajil.core.clock import Micros
from zajil.core.deliveries import Cause, Phase, Status
from zajil.core.roles import Scope
from zajil.db import privacy, private_endpoints
from zajil.db.engines.planning import in_index_order
from zajil.db.paging import Window, windowed, within
from zajil.db.rows import fetch_all, fetch_one
from zajil.db.tables import deliveries, endpoint_health, endpoints, events, payloads, queue
from zajil.db.tables.columns import unindexed
from zajil.db.tables.deliveries import ACKNOWLEDGED, DEAD, DELIVERY_TABLES, SKIPPED
from zajil.engine.log import event_search, places
from zajil.engine.log.filters import EVERY_ACCOUNT, Filter, in_code_class, in_period

_Query: TypeAlias = Select[*tuple[Any, ...]]

# With fewer events of a type than this, their deliveries are found through them, and not by reading the log.
_FEW_EVENTS = 500


class DeliveryRow(NamedTuple):
    id: str
    endpoint_key: int
    event_id: str
    type: str
    test: bool
    attempt_count: int
    cause: Cause | None
    status_code: int | None
    group_json: str | None
    created_at: Micros
    batch_id: str | None
    event_version: int | None
    status: Status
    phase: Phase | None
    """`None` once it has finished."""
    due_at: Micros | None
    ordering_key: str | None
    payload_expired: bool
    # The rest are its endpoint's, as that is now.
    endpoint_id: str
    account_id: str
    url: str
    kind: str
    profile: str
    internal: bool
    all_accounts: bool | None
    position: str
    max_requests_per_second: float | None
    paused_until: Micros | None


class DeliveryCount(NamedTuple):
    endpoint_id: str
    status: Status
    cause: Cause | None
    status_code: int | None
    total: int


def _word(word: str) -> ColumnElement[str]:
    # A bound value would make the copy of an expression in GROUP BY differ from the one that is selected.
    return literal_column(f"'{word}'")


_IS_ENABLED = endpoints.c.disabled_at.is_(None)
_PHASE = case((places.IS_IN_FLIGHT, _word("leased")), else_=places.PHASE)
_STATUS = {
    # `held` is not stored. It is how a pending delivery is shown while its endpoint is disabled.
    queue: case((_IS_ENABLED, _word("pending")), else_=_word("held")),
    deliveries: case(
        (deliveries.c.outcome == literal_column(str(DEAD)), _word("dead")),
        (deliveries.c.outcome == literal_column(str(SKIPPED)), _word("skipped")),
        else_=_word("delivered"),
    ),
}


def _has_payload(table: Table) -> ColumnElement[bool]:
    """An unfinished delivery keeps its payload from expiring."""
    if table is queue:
        return true()
    # As a value and not an EXISTS, which PostgreSQL may answer by hashing every payload's id.
    return select(payloads.c.event_id).where(payloads.c.event_id == table.c.event_id).scalar_subquery().is_not(None)


def _from(table: Table, *columns: Any) -> _Query:
    """A deleted endpoint's deliveries are gone at once, though their rows take a while to remove."""
    is_live = (endpoints.c.key == unindexed(table.c.endpoint_key)) & endpoints.c.deleted_at.is_(None)
    return select(*columns).join_from(table, endpoints, is_live)


def _rows(table: Table, phase: ColumnElement[Any], due_at: ColumnElement[Any], key: ColumnElement[Any]) -> _Query:
    return _from(
        table,
        *table.c["id", "endpoint_key", "event_id", "type", "test", "attempt_count", "cause", "status_code"],
        *table.c["group_json", "created_at", "batch_id", "event_version"],
        *(_STATUS[table].label("status"), phase.label("phase"), due_at.label("due_at"), key.label("ordering_key")),
        (~_has_payload(table)).label("payload_expired"),
        endpoints.c.id.label("endpoint_id"),
        *endpoints.c["account_id", "url", "kind", "profile", "internal", "all_accounts"],
        *endpoints.c["position", "max_requests_per_second"],
        select(endpoint_health.c.paused_until)
        .where(endpoint_health.c.endpoint_id == endpoints.c.id)
        .label("paused_until"),
    )


_ROWS = {
    queue: _rows(queue, _PHASE, queue.c.due_at, queue.c.ordering_key),
    deliveries: _rows(deliveries, null(), null(), null()),
}


def get(conn: Connection, scope: Scope, id: str) -> DeliveryRow | None:
    allowed = [*within(scope, endpoints.c.account_id), *private_endpoints.visible(conn, scope, endpoints.c.id)]
    if scope.endpoint_id is not None:
        allowed.append(endpoints.c.id == scope.endpoint_id)
    queries = (
        query.where(
            table.c.id == id,
            *allowed,
            *privacy.visible_in_log(conn, scope.sees_private, table.c.type, table.c.event_id),
        )
        for table, query in _ROWS.items()
    )
    return fetch_one(conn, DeliveryRow, union_all(*queries))


def of_event(conn: Connection, event_id: str, endpoint_ids: Collection[str]) -> list[DeliveryRow]:
    theirs = unindexed(endpoints.c.id).in_(endpoint_ids)
    queries = (query.where(table.c.event_id == event_id, theirs) for table, query in _ROWS.items())
    return fetch_all(conn, DeliveryRow, union_all(*queries))


def event_ids_of(conn: Connection, ids: Collection[str]) -> set[str]:
    return set(conn.scalars(union_all(*(select(it.c.event_id).where(it.c.id.in_(ids)) for it in DELIVERY_TABLES))))


def page_of_event(conn: Connection, scope: Scope, event_id: str, window: Window) -> list[DeliveryRow]:
    """Return an event's deliveries in the order of their endpoints. The cursor is a `position`."""
    visible = within(scope, unindexed(endpoints.c.account_id)) + private_endpoints.visible(conn, scope, endpoints.c.id)
    found: list[DeliveryRow] = []
    for table, query in _ROWS.items():
        its = query.where(table.c.event_id == event_id, *visible)
        found += fetch_all(conn, DeliveryRow, windowed(its, unindexed(endpoints.c.position), window))
    return sorted(found, key=lambda row: row.position, reverse=not window.ascending)[: window.limit]


def page(conn: Connection, filter: Filter, window: Window) -> list[DeliveryRow]:
    found: list[DeliveryRow] = []

    def add(query: _Query) -> None:
        found.extend(fetch_all(conn, DeliveryRow, query))
        found.sort(key=lambda row: row.id, reverse=not window.ascending)
        del found[window.limit :]

    scans = list(_index_scans(conn, filter, window))
    with in_index_order(conn) if all(scan.order for scan in scans) else nullcontext():
        for scan in scans:
            query = _ROWS[scan.table].where(*scan.conditions).limit(window.limit)
            order = scan.order or (unindexed(scan.table.c.id),)
            query = query.order_by(*(it if window.ascending else it.desc() for it in order))
            if not (scan.order and scan.table is queue) or filter.account_id == EVERY_ACCOUNT:
                add(query)
                continue
            for head, key in _heads(conn, query, filter, window):
                if len(found) == window.limit and (head > found[-1].id) == window.ascending:
                    break
                add(query.where(queue.c.endpoint_key == key))
    return found


def _heads(conn: Connection, query: _Query, filter: Filter, window: Window) -> list[tuple[str, int]]:
    """Return the first id that each of the account's endpoints has in the queue for this query, with its key."""
    each = endpoints.alias("each_endpoint")
    head = query.with_only_columns(queue.c.id).where(queue.c.endpoint_key == each.c.key).limit(1).correlate(each)
    heads = select(head.scalar_subquery(), each.c.key).where(each.c.account_id == filter.account_id)
    if filter.endpoint_id is not None:
        heads = heads.where(each.c.id == filter.endpoint_id)
    if set(filter.statuses) == {"held"}:
        heads = heads.where(each.c.disabled_at.is_not(None))
    return sorted(((id, key) for id, key in conn.execute(heads) if id), reverse=not window.ascending)


def count(conn: Connection, filter: Filter, *, most: int | None = None) -> int:
    """`most` bounds the work, and so the count, for each status."""
    found = (_from(it.table, it.table.c.id).where(*it.conditions).limit(most) for it in _index_scans(conn, filter))
    return sum(conn.execute(select(func.count()).select_from(it.subquery())).scalar_one() for it in found)


def count_up_to(conn: Connection, filter: Filter, most: int) -> int:
    total = 0
    for scan in _index_scans(conn, filter):
        some = _from(scan.table, literal_column("1")).where(*scan.conditions).limit(most - total)
        total += conn.execute(select(func.count()).select_from(some.subquery())).scalar_one()
    return total


def summary(conn: Connection, filter: Filter) -> list[DeliveryCount]:
    """Failed tests are left out, since they are not dead letters."""
    found: list[DeliveryCount] = []
    for table, conditions, *_ in _index_scans(conn, filter):
        groups = endpoints.c.id, _STATUS[table].label("shown_status"), table.c.cause, table.c.status_code
        query = _from(table, *groups, func.count()).where(*conditions).group_by(*groups)
        if table is deliveries:
            query = query.where(~(deliveries.c.test & (unindexed(deliveries.c.outcome) == DEAD)))
        found += map(DeliveryCount._make, conn.execute(query))
    return found


class _IndexScan(NamedTuple):
    """Conditions that read one range of one index."""

    table: Table
    conditions: list[ColumnElement[bool]]
    order: tuple[ColumnElement[Any], ...] = ()
    """The columns by which that index gives its rows in order of id, if it does. The queue's does so by endpoint."""


def _index_scans(conn: Connection, filter: Filter, window: Window | None = None) -> Iterator[_IndexScan]:
    event_ids = [filter.event_id] if filter.event_id is not None else _few_events(conn, filter)
    for table in DELIVERY_TABLES:
        statuses = _statuses(table, filter)
        if not statuses:
            continue
        conditions = [*_conditions(conn, table, filter), *in_period(table, table.c.id, "dlv", filter, window)]
        if event_ids is not None:
            conditions += [table.c.event_id.in_(event_ids), _STATUS[table].in_(statuses)]
            if filter.endpoint_id is not None:
                conditions.append(unindexed(endpoints.c.id) == filter.endpoint_id)
            yield _IndexScan(table, conditions)
        elif filter.account_id == EVERY_ACCOUNT:
            yield _across_accounts(table, conditions, statuses, filter)
        elif table is queue:
            conditions += [queue.c.account_key == places.account_key(filter.account_id), _STATUS[queue].in_(statuses)]
            if filter.endpoint_id is not None:
                conditions.append(queue.c.endpoint_key == places.endpoint_key(filter.endpoint_id))
            yield _IndexScan(queue, conditions, (queue.c.id,))
        else:
            owner = deliveries.c.account_key == places.account_key(filter.account_id)
            if filter.endpoint_id is not None:
                owner = deliveries.c.endpoint_key == places.endpoint_key(filter.endpoint_id)
            for outcome in _outcomes(conn, owner, statuses, filter):
                its = [*conditions, owner, *_with_outcome(outcome, filter)]
                yield _IndexScan(deliveries, its, (deliveries.c.id_second, deliveries.c.id))


def _across_accounts(
    table: Table, conditions: list[ColumnElement[bool]], statuses: list[Status], filter: Filter
) -> _IndexScan:
    """An index for this would slow every delivery. Dead letters have one, and the rest are read in order of id."""
    if table is deliveries and (statuses == ["dead"] or filter.cause):
        is_dead = deliveries.c.outcome == literal_column(str(DEAD))
        return _IndexScan(
            table, [*conditions, is_dead, deliveries.c.finished_at >= (filter.since or 0), _STATUS[table].in_(statuses)]
        )
    return _IndexScan(table, [*conditions, _STATUS[table].in_(statuses)], (table.c.id,))


def _with_outcome(outcome: int, filter: Filter) -> list[ColumnElement[bool]]:
    its = deliveries.c
    if outcome != DEAD or filter.endpoint_id is not None or not (filter.cause or filter.status_code):
        return [its.outcome == outcome]
    # Every dead letter has a cause, and those that have one are indexed by it and by their status code.
    failure = its.status_code == filter.status_code if filter.status_code else its.cause == filter.cause
    return [unindexed(its.outcome) == DEAD, its.cause.is_not(None), failure]


def _few_events(conn: Connection, filter: Filter) -> list[str] | None:
    if (
        not filter.types
        or filter.account_id == EVERY_ACCOUNT
        or private_endpoints.any_for_all_accounts(conn, filter.account_id)
    ):
        return None
    typed = select(events.c.id).where(events.c.account_id == filter.account_id, events.c.type.in_(filter.types))
    ids = list(conn.scalars(typed.limit(_FEW_EVENTS)))
    return ids if len(ids) < _FEW_EVENTS else None


def _statuses(table: Table, filter: Filter) -> list[Status]:
    """Return those that the table can hold and the filter asks for."""
    possible: tuple[Status, ...]
    if table is queue:
        possible = ("pending", "held") if filter.ended_before is None else ()
    else:
        possible = ("dead", "skipped", "delivered") if not filter.phases and filter.due_after is None else ()
    return [status for status in possible if status in (filter.statuses or possible)]


def _outcomes(conn: Connection, owner: ColumnElement[bool], statuses: list[Status], filter: Filter) -> Iterator[int]:
    if "dead" in statuses:
        yield DEAD
    if "skipped" in statuses:
        yield SKIPPED
    # Most deliveries are delivered. None of those has a cause, and their outcome is their status code.
    if "delivered" not in statuses or filter.cause is not None:
        return
    if filter.status_code is not None:
        yield filter.status_code
    elif filter.code_class == 0:
        yield ACKNOWLEDGED
    else:
        lowest = filter.code_class or ACKNOWLEDGED
        yield from places.outcomes(conn, owner, lowest=lowest, highest=(filter.code_class or 900) + 99)


def _conditions(conn: Connection, table: Table, filter: Filter) -> Iterator[ColumnElement[bool]]:
    if filter.account_id != EVERY_ACCOUNT:
        # Asked of the endpoint, PostgreSQL would expect few to pass, and compare every row with each of them.
        yield unindexed(table.c.account_key) == places.account_key(filter.account_id)
    yield from event_search.of_matching_event(conn, table, filter)
    yield from private_endpoints.visible(conn, filter.scope, endpoints.c.id)
    if filter.cause is not None:
        yield unindexed(table.c.cause) == filter.cause
    if filter.status_code is not None:
        yield unindexed(table.c.status_code) == filter.status_code
    yield from in_code_class(unindexed(table.c.status_code), filter.code_class)
    if filter.phases:
        yield _PHASE.in_(filter.phases)
    if filter.due_after is not None:
        yield queue.c.due_at > filter.due_after
    if filter.is_begun is not None:
        is_begun = (table.c.attempt_count > 0) | places.IS_IN_FLIGHT if table is queue else table.c.attempt_count > 0
        yield is_begun if filter.is_begun else ~is_begun
    if filter.ended_before is not None:
        yield deliveries.c.finished_at < filter.ended_before
    if not filter.with_tests:
        yield ~table.c.test
    if not filter.with_cancelled:
        yield unindexed(table.c.cause).is_distinct_from("cancelled")
    if not filter.with_expired:
        yield _has_payload(table)
    if not filter.with_internal:
        yield ~endpoints.c.internal


_TOTALS = f"""
    SELECT
        coalesce(sum(CASE WHEN enabled THEN open END), 0) AS pending,
        coalesce(sum(CASE WHEN NOT enabled THEN open END), 0) AS held,
        coalesce(sum(dead), 0) AS dead
    FROM (
        SELECT
            e.disabled_at IS NULL AS enabled,
            (SELECT count(*) FROM queue d WHERE d.account_key = a.key AND d.endpoint_key = e.key) AS open,
            (SELECT count(*) FROM deliveries d WHERE d.endpoint_key = e.key AND d.outcome = {DEAD}
                AND NOT d.test) AS dead
        FROM endpoints e JOIN accounts a ON a.id = e.account_id WHERE e.deleted_at IS NULL) each_endpoint"""


class Totals(NamedTuple):
    pending: int
    held: int
    dead: int


def totals(conn: Connection) -> Totals:
    """Count across all accounts."""
    return Totals._make(conn.exec_driver_sql(_TOTALS).one())
