"""Pollers' leases. They outlive Zajil's processes, so they end by time: the row is `polled` until its `due_at`.

While a reply is being prepared, the lease is Zajil's own and has a token of epoch 0. If that runs out it is Zajil's
fault, and uses no attempt. A poller's token is negative, and its lease running out is a failed attempt.
"""

import secrets
from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

from sqlalchemy import Connection, Select, select, text

from zajil.core.clock import Micros
from zajil.core.deliveries import Attempt, Delivery
from zajil.core.events import Event
from zajil.core.ids import pack_id, unpack_id
from zajil.db.engines.dialect import Bulk
from zajil.db.tables import endpoints, queue
from zajil.db.tables.columns import unindexed
from zajil.engine.log import attempts
from zajil.engine.queue.leases import HELD, IS_HELD, held
from zajil.engine.queue.pings import COUNTED_TYPE


class PollerLease(NamedTuple):
    """A delivery that is `polled`, without its event's content."""

    delivery: Delivery
    attempt: Attempt | None
    """What was handed out. `None` while the reply is being prepared."""
    ends_at: Micros
    is_test: bool


def new_token() -> int:
    return -1 - secrets.randbits(62)


_RESERVE = Bulk(
    HELD | {"ends_at": "bigint"}, f"UPDATE queue SET phase = 'polled', due_at = v.ends_at FROM v WHERE {IS_HELD}"
)
_HAND_OUT_IF_HELD = Bulk(
    HELD
    | dict.fromkeys(("pollers_token", "ends_at", "started_at"), "bigint")
    | dict.fromkeys(("attempt_id", "details"), "bytea"),
    f"""UPDATE queue SET lease_token = v.pollers_token, due_at = v.ends_at, crashes = NULL,
        started_at = v.started_at, attempt_id = v.attempt_id, details = v.details
    FROM v WHERE {IS_HELD} RETURNING queue.id""",
)


def reserve(conn: Connection, claimed: Sequence[Delivery], *, until: Micros) -> None:
    """Call this in the transaction that claimed them."""
    _RESERVE.run(conn, [(*held(delivery), until) for delivery in claimed])


def hand_out_if_held(
    conn: Connection, made: Sequence[tuple[Delivery, Attempt]], token: int, ends_at: Micros
) -> set[str]:
    """Pass leases on to a poller, with their attempts as they begin. Return the ids of those that were still held."""
    packer = attempts.Packer()
    rows = [(*held(of), token, ends_at, it.started_at, pack_id(it.id), packer.pack(of, it)) for of, it in made]
    handed = {unpack_id("dlv", id) for (id,) in _HAND_OUT_IF_HELD.run(conn, rows)}
    packer.save_templates(conn, {delivery.endpoint_key for delivery, _ in made if delivery.id in handed})
    return handed


_PROGRESS = ("endpoint_key", "ordering_key", "seq", "attempt_count", "resume_at", "lease_token")
_LEASES = select(
    *queue.c[("event_id", "queued_at", "due_at", "test", "step", "crashes", "manual", *_PROGRESS)],
    *queue.c["attempt_id", "started_at", "details"],
    COUNTED_TYPE.label("type"),
    queue.c.id.label("delivery_id"),
    endpoints.c.account_id,
    endpoints.c.id.label("endpoint_id"),
).join_from(queue, endpoints, endpoints.c.key == unindexed(queue.c.endpoint_key))


def unexpired(
    conn: Connection, endpoint_id: str, leases: Collection[tuple[str, int]], *, now: Micros
) -> list[PollerLease]:
    """Of these ids and tokens, return the endpoint's whose leases have not run out."""
    if not leases:
        return []
    found = _leases(conn, _LEASES.where(queue.c.id.in_({id for id, _ in leases}), queue.c.lease_token < 0))
    current = (it for it in found if (it.delivery.id, it.delivery.lease_token) in leases and now < it.ends_at)
    return [it for it in current if it.delivery.endpoint_id == endpoint_id]


def expired(conn: Connection, profiles: Collection[str], *, now: Micros, limit: int) -> list[PollerLease]:
    known = endpoints.c.deleted_at.is_(None), endpoints.c.profile.in_(list(profiles))
    over = _LEASES.where(text("phase = 'polled'"), queue.c.due_at <= now, *known)
    return _leases(conn, over.order_by(queue.c.due_at).limit(limit))


def _leases(conn: Connection, query: Select[*tuple[Any, ...]]) -> list[PollerLease]:
    rows, found = conn.execute(query).all(), []
    for row, details in zip(rows, attempts.unpack_all(conn, rows), strict=True):
        event = Event(row.event_id, row.type, 0, None, b"")
        progress = {name: getattr(row, name) for name in _PROGRESS}
        # Handed back, it goes where it stood before it was polled.
        progress |= {"due_at": row.queued_at, "step": row.step or 0, "crashes": row.crashes or 0}
        delivery = Delivery(
            row.delivery_id, row.account_id, row.endpoint_id, event, 0, row.queued_at, is_manual=row.manual, **progress
        )
        attempt = None
        if details:
            begun = {"number": row.attempt_count + 1, "started_at": row.started_at, "ended_at": row.started_at}
            attempt = Attempt(
                id=row.attempt_id,
                delivery_id=delivery.id,
                status_code=None,
                cause=None,
                is_polled=True,
                **begun,
                **details,
            )
        found.append(PollerLease(delivery, attempt, row.due_at, row.test))
    return found


_IS_OPEN = "e.disabled_at IS NULL AND e.deleted_at IS NULL"
_SOONEST = "SELECT due_at FROM queue WHERE phase = 'queued' AND endpoint_key = e.key ORDER BY due_at LIMIT 1"
_WITH_WORK = Bulk(
    {"id": "text", "now": "bigint"},
    f"SELECT e.id FROM v CROSS JOIN endpoints e WHERE e.id = v.id AND {_IS_OPEN} AND ({_SOONEST}) <= v.now",
)
_UNPOLLED_ENDPOINT = text(
    f"""SELECT (SELECT key FROM accounts WHERE id = e.account_id), e.key FROM endpoints e
    WHERE e.kind = 'polling' AND {_IS_OPEN} AND ({_SOONEST}) <= :moment LIMIT 1"""
)
_NEGLECTED = text(
    f"""SELECT e.id, ({_SOONEST}) FROM endpoints e CROSS JOIN endpoint_health h
    WHERE e.kind = 'polling' AND {_IS_OPEN} AND h.endpoint_id = e.id AND h.outage_since IS NULL
    AND coalesce(h.last_success_at, 0) <= :moment AND coalesce(e.updated_at, 0) <= :moment
    AND ({_SOONEST}) <= :moment LIMIT :most"""
)


def neglected_since(conn: Connection, moment: Micros, *, limit: int) -> dict[str, Micros]:
    """Return when work came due for each polling endpoint that has had some, and no success, ever since `moment`.

    One that was changed since is left out: it may only just have been enabled.
    """
    return {row[0]: row[1] for row in conn.execute(_NEGLECTED, {"moment": moment, "most": limit})}


def with_work(conn: Connection, endpoint_ids: Collection[str], *, now: Micros) -> list[str]:
    """Return those that are enabled and have a delivery that is due."""
    return [id for (id,) in _WITH_WORK.run(conn, [(id, now) for id in endpoint_ids])]


def unpolled_since(conn: Connection, moment: Micros, *, limit: int) -> list[str]:
    """Return some deliveries of one polling endpoint that have been due since `moment`."""
    if (keys := conn.execute(_UNPOLLED_ENDPOINT, {"moment": moment}).first()) is None:
        return []
    its = select(queue.c.id).where(queue.c.account_key == keys[0], queue.c.endpoint_key == keys[1])
    overdue = its.where(unindexed(queue.c.phase).in_(("queued", "blocked")), queue.c.due_at <= moment)
    return list(conn.scalars(overdue.order_by(queue.c.id).limit(limit)))
