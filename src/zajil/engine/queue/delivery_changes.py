"""Change deliveries from outside the queue: retry, replay, give up.

Each change checks its precondition under a lock, and returns the deliveries that it changed.
"""

from collections.abc import Collection, Mapping
from typing import NamedTuple

from sqlalchemy import ColumnElement, Connection, case, select, update

from zajil.core.clock import Micros
from zajil.core.deliveries import Cause
from zajil.core.ids import id_second, pack_id
from zajil.core.versions import SentVersion
from zajil.db.engines.dialect import dialect
from zajil.db.rows import fetch_all
from zajil.db.tables import deliveries, endpoints, events, queue
from zajil.db.tables.deliveries import DEAD, SKIPPED
from zajil.engine.log import attempts, payloads, places
from zajil.engine.log import events as event_log
from zajil.engine.log.places import IS_IN_FLIGHT, PHASE
from zajil.engine.queue import endpoint_limits, moves, ordering, pings, schedule, versions
from zajil.engine.queue.schedule import Changed
from zajil.journal import usage

CAN_RETRY = (PHASE == "queued") & ~IS_IN_FLIGHT


def retry_if_waiting(
    conn: Connection, ids: Collection[str], *, now: Micros, is_asked_for: bool = True
) -> list[Changed]:
    """Their endpoints' pauses end too. One that is scheduled is left alone."""
    chosen = queue.c.id.in_(ids), CAN_RETRY
    waiting = fetch_all(conn, Changed, schedule.changed_in(queue).where(*chosen))
    endpoint_limits.end_pauses(conn, {row.endpoint_id for row in waiting})
    # One that is already due keeps its place in the queue.
    due_at = case((queue.c.due_at < now, queue.c.due_at), else_=now)
    retrying = update(queue).where(*chosen).values(due_at=due_at, resume_at=None)
    if is_asked_for:
        retrying = retrying.values(manual=True)
    retried = set(conn.scalars(retrying.returning(queue.c.id)))
    return [row for row in waiting if row.id in retried]


def retry_even_if_scheduled(conn: Connection, ids: Collection[str], *, now: Micros) -> list[Changed]:
    # Endpoints come before ordering in the order of locks.
    named = fetch_all(conn, Changed, schedule.changed_in(queue).where(queue.c.id.in_(ids)))
    endpoint_limits.end_pauses(conn, {row.endpoint_id for row in named})
    released = schedule.release_if_scheduled(conn, ids, now=now)
    return retry_if_waiting(conn, ids, now=now) or released


_PLACE = {"ordering_key": "text", "phase": "text", "seq": "bigint", "due_at": "bigint"}
_GIVEN = _PLACE | {"event_version": "bigint", "downgraded_size": "bigint"}
_REPLAY = moves.to_queue(_GIVEN, {**{name: f"v.{name}" for name in _GIVEN}, "queued_at": "v.due_at", "manual": "true"})


def replay_if_finished(
    conn: Connection, ids: Collection[str], *, now: Micros, lead: Micros = 0, matches: Mapping[str, bool] | None = None
) -> list[Changed]:
    """Start a fresh schedule. On an ordered endpoint, each joins the end of its ordering group.

    One that was cancelled before its event's `deliver_at` goes back to waiting for it. One whose filter failed needs
    a result in `matches`: it is skipped if it does not match, and left alone if it has none. `lead` is `Clock.lead`.

    Each goes in the version that its endpoint is on now. One whose event is not stored in that version is left alone.
    """
    matches, wall = matches or {}, now - lead
    payloads.hold(conn)
    # Whoever erases an event holds this lock, and so never looks for a delivery that is on its way back to the queue.
    event_log.lock(conn, set(conn.scalars(select(deliveries.c.event_id).where(deliveries.c.id.in_(ids)))))
    is_judged = deliveries.c.cause.is_distinct_from("filter_failed") | deliveries.c.id.in_(matches)
    can_replay = ~deliveries.c.test, is_judged, events.c.expunged.is_not(True), payloads.IS_STORED
    sent = versions.for_replay(conn, ids)
    version_of = {id: version for id in ids if (version := sent.get(id, SentVersion(None)))}
    locked = schedule.lock_to_queue(conn, deliveries, version_of, *can_replay)
    if unwanted := [row.delivery.id for row in locked if not matches.get(row.delivery.id, True)]:
        # It keeps its cause, so that every later replay asks the filter too.
        conn.execute(update(deliveries).where(deliveries.c.id.in_(unwanted)).values(outcome=SKIPPED, finished_at=now))
    finished = [row for row in locked if matches.get(row.delivery.id, True)]
    early = {
        row.delivery.id: row.deliver_at for row in finished if not row.attempt_count and (row.deliver_at or 0) > wall
    }
    due = [row for row in finished if row.delivery.id not in early]
    placed = {it.delivery.id: (*place, now) for it, place in zip(due, schedule.places(conn, due), strict=True)}
    placed |= {id: (None, "scheduled", None, at) for id, at in early.items() if at}
    attempts.copy_last(conn, [row.delivery.id for row in finished])
    dialect(conn).move(conn, _REPLAY, [(pack_id(id), *place, *version_of[id]) for id, place in placed.items()])
    return [row.delivery for row in locked]


class FailedFilter(NamedTuple):
    id: str
    account_id: str
    event_id: str
    endpoint_id: str


def whose_filter_failed(conn: Connection, ids: Collection[str]) -> list[FailedFilter]:
    failed = select(*deliveries.c["id", "event_id"], endpoints.c.account_id, endpoints.c.id.label("endpoint_id"))
    failed = failed.join_from(deliveries, endpoints, schedule.its_endpoint(deliveries))
    return fetch_all(conn, FailedFilter, failed.where(deliveries.c.id.in_(ids), deliveries.c.cause == "filter_failed"))


_GIVE_UP = moves.to_log(
    {"cause": "text", "at": "bigint"},
    {
        "outcome": str(DEAD),
        "cause": "v.cause",
        "status_code": "d.status_code",
        "finished_at": "v.at",
        "batch_id": "d.batch_id",
    },
)


def give_up(
    conn: Connection, ids: Collection[str], *conditions: ColumnElement[bool], cause: Cause, now: Micros
) -> list[Changed]:
    """Make dead letters of those that are unfinished and meet the conditions."""
    heads = ordering.lock_leaving(conn, ids)
    choosing = schedule.changed_in(queue).add_columns(queue.c.endpoint_key, pings.COUNTED_TYPE.label("counted_type"))
    dying = {pack_id(row.id): row for row in conn.execute(choosing.where(queue.c.id.in_(ids), *conditions))}
    dialect(conn).move(conn, _GIVE_UP, [(id, id_second(id), cause, now) for id in dying])
    ordering.release_heads(conn, heads)
    entry = usage.Entry()
    for row in dying.values():
        entry.add(usage.DEAD, row.account_id, row.counted_type, row.endpoint_key, at=now)
    entry.insert(conn)
    return [Changed._make(row[:-2])._replace(cause=cause) for row in dying.values()]


def give_up_unless_in_flight(conn: Connection, ids: Collection[str], *, cause: Cause, now: Micros) -> list[Changed]:
    return give_up(conn, ids, ~IS_IN_FLIGHT, cause=cause, now=now)


def held_since_before(conn: Connection, endpoint_id: str, moment: Micros, *, limit: int) -> list[str]:
    held = *places.of_endpoint(queue, endpoint_id), ~IS_IN_FLIGHT, queue.c.queued_at <= moment
    return list(conn.scalars(select(queue.c.id).where(*held).limit(limit)))
