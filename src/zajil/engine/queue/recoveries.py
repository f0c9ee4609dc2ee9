"""Bring a recovered endpoint's waiting deliveries forward, a page at a time.

The endpoint's health row holds the cursor, so the work survives a restart and any process can go on with it.
"""

from collections.abc import Sequence

from sqlalchemy import Connection, bindparam, func, select, update

from zajil.core.clock import MINUTE, Micros
from zajil.core.ids import first_id_at, pack_id
from zajil.core.outages import MOST_EARLY_ATTEMPTS
from zajil.db.engines.dialect import Bulk
from zajil.db.tables import endpoint_health, endpoints, queue
from zajil.engine.log import attempts, places
from zajil.engine.queue.wakeups import Wakeup

LOOKED_AT_ONCE = 250

_ENDPOINT_ID = endpoint_health.c.endpoint_id
_IS_RECOVERING = endpoint_health.c.recovered_at.is_not(None)
_NEXT = select(_ENDPOINT_ID).where(_IS_RECOVERING, bindparam("after") < _ENDPOINT_ID).order_by(_ENDPOINT_ID).limit(1)
_MARK = Bulk(
    {"id": "text", "at": "bigint", "cursor": "text"},
    "UPDATE endpoint_health SET recovered_at = v.at, recovery_cursor = v.cursor FROM v WHERE endpoint_id = v.id",
)
_BRING_FORWARD = Bulk(
    {"id": "bytea", "due_at": "bigint", "resume_at": "bigint"},
    """UPDATE queue SET due_at = v.due_at, resume_at = v.resume_at, early_count = coalesce(early_count, 0) + 1
    FROM v WHERE queue.id = v.id""",
)


def begin(conn: Connection, endpoint_id: str, *, at: Micros) -> None:
    _mark(conn, endpoint_id, at, "")


def begin_if_failing(conn: Connection, endpoint_id: str, *, at: Micros) -> None:
    """A test has passed. The outage itself ends only with a real delivery, which may be unlike the test."""
    its = endpoint_health.c
    has_failed = its.outage_since.is_not(None) | (its.failure_count > 0) | its.own_failure_count.is_not(None)
    failing = update(endpoint_health).where(its.endpoint_id == endpoint_id, has_failed)
    conn.execute(failing.values(recovered_at=at, recovery_cursor=""))


def stop(conn: Connection, endpoint_id: str) -> None:
    _mark(conn, endpoint_id, None, None)


def next_endpoint(conn: Connection, after: str) -> str | None:
    found: str | None = conn.scalar(_NEXT, {"after": after})
    return found


def advance(conn: Connection, endpoint_id: str, *, now: Micros) -> list[Wakeup]:
    """Look at the next page of pending deliveries. It all ends if the endpoint is disabled."""
    locking = (
        select(*endpoints.c["account_id", "disabled_at", "deleted_at"])
        .add_columns(*endpoint_health.c["recovered_at", "recovery_cursor"])
        .join_from(endpoints, endpoint_health, endpoints.c.id == _ENDPOINT_ID)
        .where(endpoints.c.id == endpoint_id, _IS_RECOVERING)
        .with_for_update(key_share=True, of=endpoint_health)
    )
    if (endpoint := conn.execute(locking).first()) is None:
        return []
    is_up = endpoint.disabled_at is None and endpoint.deleted_at is None
    ids = _next_page(conn, endpoint_id, endpoint.recovery_cursor, endpoint.recovered_at) if is_up else []
    if len(ids) == LOOKED_AT_ONCE:
        _mark(conn, endpoint_id, endpoint.recovered_at, ids[-1])
    else:
        stop(conn, endpoint_id)
    moved = ids and _bring_forward(conn, ids, recovered_at=endpoint.recovered_at, now=now)
    return [(endpoint.account_id, endpoint_id)] if moved else []


def _mark(conn: Connection, endpoint_id: str, at: Micros | None, cursor: str | None) -> None:
    _MARK.run(conn, [(endpoint_id, at, cursor)])


def _next_page(conn: Connection, endpoint_id: str, cursor: str, recovered_at: Micros) -> Sequence[str]:
    """Deliveries of every phase count, so that many blocked ones cannot make one transaction long."""
    pending = select(queue.c.id).where(
        *places.of_endpoint(queue, endpoint_id),
        queue.c.id > cursor,
        # An id is made moments after its delivery.
        queue.c.id < first_id_at("dlv", recovered_at + MINUTE),
    )
    return conn.scalars(pending.order_by(queue.c.id).limit(LOOKED_AT_ONCE)).all()


def _bring_forward(conn: Connection, ids: Sequence[str], *, recovered_at: Micros, now: Micros) -> int:
    choosing = select(*queue.c["id", "due_at", "resume_at", "asked_wait"]).where(
        queue.c.id.in_(ids),
        places.PHASE == "queued",
        queue.c.due_at > now,
        # The delay after crashes protects the worker, whatever the receiver's state.
        queue.c.crashes.is_(None),
        func.coalesce(queue.c.early_count, 0) < MOST_EARLY_ATTEMPTS,
    )
    waiting = {row.id: row for row in conn.execute(choosing.with_for_update(key_share=True, skip_locked=True))}
    moves = []
    for last in attempts.last_of_pending(conn, waiting):
        id, started_at, ended_at = last.delivery_id, last.started_at, last.ended_at
        row = waiting[id]
        due_at = max(now, ended_at + (row.asked_wait or 0))
        if started_at <= recovered_at and due_at < row.due_at:
            moves.append((pack_id(id), due_at, max(row.due_at, row.resume_at or 0)))
    _BRING_FORWARD.run(conn, moves)
    return len(moves)
