"""Deliveries that wait for their event's `deliver_at`. Until then they are in no ordering group."""

import math
import time
from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Connection, Select, Table, bindparam, literal_column, select, text

from zajil.core.clock import SECOND, Clock, Micros
from zajil.core.deliveries import Cause
from zajil.core.events import key_among_accounts
from zajil.core.ids import pack_id
from zajil.db.engines.database import Database
from zajil.db.engines.dialect import Bulk
from zajil.db.tables import endpoints, events, queue
from zajil.db.tables.columns import unindexed
from zajil.engine.log.places import PHASE
from zajil.engine.queue import ordering
from zajil.engine.queue.ordering import OrderingGroup
from zajil.engine.queue.wakeups import Wakeups

RELEASED_AT_ONCE = 500
# Longer than a transaction takes to commit.
_OVERLAP = 30 * SECOND
# A look from the start rests for this multiple of its own time.
_REST = 50

_DUE = (
    select(queue.c.id).where(text("phase = 'scheduled'"), queue.c.due_at <= bindparam("now")).limit(bindparam("most"))
)
_EARLIEST = _DUE.add_columns(queue.c.due_at).where(queue.c.due_at >= bindparam("since")).order_by(queue.c.due_at)
_DUE_IN_ACCOUNT = _DUE.where(queue.c.account_key == bindparam("account_key")).order_by(queue.c.due_at, queue.c.id)
_FIRST_ACCOUNT = "SELECT account_key FROM queue WHERE phase = 'scheduled' {} ORDER BY account_key LIMIT 1"
# It hops through the index from one account to the next, so its cost does not depend on any backlog.
_ACCOUNTS_DUE = text(
    f"""WITH RECURSIVE a(key) AS (
        SELECT ({_FIRST_ACCOUNT.format("")})
        UNION ALL SELECT ({_FIRST_ACCOUNT.format("AND account_key > a.key")}) FROM a WHERE a.key IS NOT NULL)
    SELECT key FROM (
        SELECT key, (SELECT min(due_at) FROM queue WHERE phase = 'scheduled' AND account_key = a.key) AS at FROM a
    ) earliest WHERE at <= :now ORDER BY at LIMIT :most"""
)
_RELEASE = Bulk(
    {"id": "bytea", "ordering_key": "text", "phase": "text", "seq": "bigint", "at": "bigint"},
    """UPDATE queue SET phase = v.phase, ordering_key = v.ordering_key, seq = v.seq, due_at = v.at, queued_at = v.at
    FROM v WHERE queue.id = v.id""",
)


class Changed(NamedTuple):
    """A delivery that was retried, replayed or given up."""

    id: str
    account_id: str
    endpoint_id: str
    event_id: str
    type: str
    cause: Cause | None
    status_code: int | None


class Queueable(NamedTuple):
    delivery: Changed
    due_at: Micros
    endpoint_key: int
    attempt_count: int
    ordered: bool
    ordering_key: str | None
    deliver_at: Micros | None
    event_account_id: str
    all_accounts: bool | None


def its_endpoint(table: Table) -> ColumnElement[bool]:
    return endpoints.c.key == unindexed(table.c.endpoint_key)


def changed_in(table: Table) -> Select[*tuple[Any, ...]]:
    """Select the fields of `Changed`, from the queue or from the log."""
    owners = endpoints.c.account_id, endpoints.c.id.label("endpoint_id")
    changed = select(table.c.id, *owners, *table.c["event_id", "type", "cause", "status_code"])
    return changed.join_from(table, endpoints, its_endpoint(table))


class Released(NamedTuple):
    deliveries: list[Changed]
    due_since: Micros


class Scheduler:
    """The job that queues scheduled deliveries, and wakes their endpoints' owners.

    An old snapshot keeps the index entry of each one that was released, so most passes look only from where the last
    began. A look from the start finds any that was committed too late for that, and then rests.
    """

    def __init__(self, db: Database, clock: Clock, wakeups: Wakeups) -> None:
        self._db, self._clock, self._wakeups = db, clock, wakeups
        self._reached: Micros = 0
        self._resting_until = 0.0

    async def run_pass(self) -> bool:
        began, now = time.monotonic(), self._clock.wall()
        is_resting = began < self._resting_until
        since = min(self._reached, now) - _OVERLAP if is_resting else 0
        deliveries, self._reached = await self._db.write(release_due, now=now, since=since)
        if not is_resting:
            self._resting_until = began + _REST * (time.monotonic() - began)
        self._wakeups.wake({(it.account_id, it.endpoint_id) for it in deliveries}, self._reached)
        return len(deliveries) >= RELEASED_AT_ONCE


def release_due(conn: Connection, *, now: Micros, since: Micros = 0) -> Released:
    """Queue some whose time has come. If they are too many for one pass, accounts share it."""
    if not (due := conn.execute(_EARLIEST, {"now": now, "since": since, "most": RELEASED_AT_ONCE}).all()):
        return Released([], now)
    ids = _shared_among_accounts(conn, now) if len(due) == RELEASED_AT_ONCE else [row.id for row in due]
    return Released(release_if_scheduled(conn, ids, now=now), due[0].due_at)


def _shared_among_accounts(conn: Connection, now: Micros) -> list[str]:
    """Each account gives its earliest, so its deliveries keep their order. A share that one leaves goes to the rest."""
    wanting = conn.scalars(_ACCOUNTS_DUE, {"now": now, "most": RELEASED_AT_ONCE}).all()
    taken: dict[int, Sequence[str]] = {}
    share = 0
    while wanting and (room := RELEASED_AT_ONCE - sum(map(len, taken.values()))) > 0:
        share += math.ceil(room / len(wanting))
        for key in wanting:
            taken[key] = conn.scalars(_DUE_IN_ACCOUNT, {"account_key": key, "now": now, "most": share}).all()
        wanting = [key for key in wanting if len(taken[key]) == share]
    return [id for own in taken.values() for id in own]


def release_if_scheduled(conn: Connection, ids: Collection[str], *, now: Micros) -> list[Changed]:
    rows = lock_to_queue(conn, queue, ids, PHASE == "scheduled")
    _RELEASE.run(
        conn,
        [
            (pack_id(row.delivery.id), *place, min(row.due_at, now))
            for row, place in zip(rows, places(conn, rows), strict=True)
        ],
    )
    return [row.delivery for row in rows]


def lock_to_queue(
    conn: Connection, table: Table, ids: Collection[str], *conditions: ColumnElement[bool]
) -> list[Queueable]:
    """Lock deliveries that are about to be queued, with the ordering groups that they will join.

    Lock them before places are given out: a place that nobody takes could leave a group without a head.
    """
    # Replayed deliveries have no time of their own, and go in order of id.
    due_at = queue.c.due_at if table is queue else literal_column("0")
    choosing = (
        changed_in(table)
        .add_columns(due_at, table.c.endpoint_key, table.c.attempt_count, endpoints.c.ordered)
        .add_columns(*events.c["ordering_key", "deliver_at"], events.c.account_id.label("event_account_id"))
        .add_columns(endpoints.c.all_accounts)
        .join(events, events.c.id == unindexed(table.c.event_id))
        .where(table.c.id.in_(ids), *conditions)
        .order_by(table.c.id)
    )
    width = len(Changed._fields)
    found = (Queueable(Changed._make(row[:width]), *row[width:]) for row in conn.execute(choosing))
    chosen = {row.delivery.id: row for row in sorted(found, key=lambda row: row.due_at)}
    ordering.lock(conn, {row.delivery.account_id for row in chosen.values() if row.ordered})
    locked = set(conn.scalars(choosing.with_for_update(of=table, key_share=True)))
    return [row for id, row in chosen.items() if id in locked]


def places(conn: Connection, rows: Sequence[Queueable]) -> list[tuple[str | None, str, int | None]]:
    """Return the ordering key, phase and `seq` of each of these locked deliveries, at the end of its group."""
    joining = list(map(_group, rows))
    return [
        (group.ordering_key if group else None, *place)
        for group, place in zip(joining, ordering.join(conn, joining), strict=True)
    ]


def _group(row: Queueable) -> OrderingGroup | None:
    key = key_among_accounts(row.event_account_id, row.ordering_key) if row.all_accounts else row.ordering_key
    return OrderingGroup(row.endpoint_key, key or "") if row.ordered else None
