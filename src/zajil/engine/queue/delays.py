"""Which endpoints have deliveries that are late, and whether that is Zajil's doing or the receiver's."""

import json
from typing import Literal, NamedTuple, TypeAlias

from sqlalchemy import Connection, text

from zajil.core.clock import SECOND, Micros
from zajil.core.endpoint_settings import Batch
from zajil.core.health import SUCCESS_NOTED_EVERY
from zajil.engine.queue import workers
from zajil.engine.queue.endpoint_limits import HANGING, WINDOW

ReceiversReason: TypeAlias = Literal["rate_limit", "retry_after", "poll", "slow_receiver", "earlier_delivery", "batch"]
Reason: TypeAlias = Literal["zajil", ReceiversReason]

_STILL_ANSWERING: Micros = 4 * SUCCESS_NOTED_EVERY

_IS_CLAIMED = workers.ALIVE.format("d.lease_token >> 32")
_QUEUED = "FROM queue d WHERE d.endpoint_key = e.key AND d.phase = 'queued'"
_FIRST_UNCLAIMED = f"{_QUEUED} AND NOT {_IS_CLAIMED} ORDER BY d.due_at LIMIT 1"
_WAITING = text(
    f"""WITH heads AS MATERIALIZED (
        SELECT e.id, (SELECT d.due_at {_FIRST_UNCLAIMED}) AS due_at,
            -- An ordered delivery's first attempt has also waited for those ahead of it.
            CASE WHEN e.ordered THEN (
                SELECT CASE WHEN d.seq IS NOT NULL AND coalesce(d.step, d.crashes) IS NULL THEN d.queued_at END
                {_FIRST_UNCLAIMED}) END AS released_since,
            CASE WHEN e.ordered THEN (
                SELECT d.queued_at FROM queue d WHERE d.account_key = a.key AND d.endpoint_key = e.key
                AND d.phase = 'blocked' AND NOT {_IS_CLAIMED} ORDER BY d.id LIMIT 1) END AS blocked_since
        FROM endpoints e JOIN accounts a ON a.id = e.account_id WHERE e.deleted_at IS NULL AND e.disabled_at IS NULL)
    SELECT e.id, e.account_id, e.kind, due_at, released_since, blocked_since, h.paused_until,
        CASE WHEN e.max_requests_per_second IS NOT NULL THEN h.next_send_at END AS next_send_at,
        -- Deliveries are claimed oldest first, so those in flight are ahead of the first that is not.
        ({HANGING}) OR {WINDOW} <= (
            SELECT count(*) FROM (
                SELECT DISTINCT coalesce(d.batch_id, d.id) {_QUEUED} AND d.due_at <= heads.due_at AND {_IS_CLAIMED}
            ) requests) AS is_full,
        CASE WHEN h.waits_for_worker THEN h.last_success_at END AS waited_for_worker_at,
        (SELECT settings FROM endpoint_revisions r WHERE r.endpoint_id = e.id AND r.number = e.revision
            AND settings LIKE '%"batch"%') AS settings
    FROM heads CROSS JOIN endpoints e CROSS JOIN endpoint_health h
    WHERE e.id = heads.id AND h.endpoint_id = e.id AND (due_at < :now OR blocked_since < :now)"""
)
_FIRST_TIMERS = text(
    """SELECT (SELECT min(due_at) FROM queue WHERE phase = 'polled'),
    (SELECT min(due_at) FROM queue WHERE phase = 'scheduled')"""
)


class _Waiting(NamedTuple):
    id: str
    account_id: str
    kind: str | None
    due_at: Micros | None
    released_since: Micros | None
    blocked_since: Micros | None
    paused_until: Micros | None
    next_send_at: Micros | None
    is_full: bool
    waited_for_worker_at: Micros | None
    settings: str | None


class Delay(NamedTuple):
    """How long an enabled endpoint's oldest delivery has waited: first for the receiver, and then for Zajil."""

    endpoint_id: str
    account_id: str
    for_receiver: Micros
    receivers_reason: ReceiversReason
    for_zajil: Micros

    @property
    def total(self) -> Micros:
        return self.for_receiver + self.for_zajil

    @property
    def reason(self) -> Reason:
        return "zajil" if self.for_zajil > self.for_receiver else self.receivers_reason


def of_endpoints(conn: Connection, *, now: Micros) -> list[Delay]:
    """The longest comes first. A retry counts only once its time has come."""
    found = (_delay(_Waiting._make(row), now) for row in conn.execute(_WAITING, {"now": now}))
    return sorted(found, key=lambda delay: (-delay.total, delay.endpoint_id))


def of_timers(conn: Connection, *, now: Micros) -> Micros:
    """Return how late the jobs are that end pollers' leases and release scheduled deliveries."""
    return max(0, *(now - (due_at or now) for due_at in conn.execute(_FIRST_TIMERS).one()))


def _delay(it: _Waiting, now: Micros) -> Delay:
    """Zajil's part begins when the last of the receiver's holds ends, so a rate limit does not hide a dead worker."""
    due_at = now if it.due_at is None else it.due_at
    since = min(at for at in (due_at, it.released_since, it.blocked_since) if at is not None)
    # A worker that cannot keep up also leaves the window full. If answers have stopped coming, that is not the cause.
    worker_is_behind = it.waited_for_worker_at is not None and now - it.waited_for_worker_at < _STILL_ANSWERING
    holds: list[tuple[ReceiversReason, Micros | None]] = [
        ("poll", now if it.kind == "polling" else None),
        ("retry_after", it.paused_until),
        ("rate_limit", it.next_send_at),
        ("earlier_delivery", due_at),
        ("slow_receiver", now if it.is_full and not worker_is_behind else None),
        ("batch", due_at + wait if (wait := _batch_wait(it.settings)) else None),
    ]
    # Of those that still hold, the first is named.
    reason, until = max(((reason, min(now, at)) for reason, at in holds if at is not None), key=lambda hold: hold[1])
    return Delay(it.id, it.account_id, until - since, reason, now - until)


def _batch_wait(settings: str | None) -> Micros:
    """Damaged settings must not fail a scrape. Their deliveries are held, which is then Zajil's doing."""
    try:
        return round(Batch.model_validate(json.loads(settings or "{}")["batch"]).max_wait_seconds * SECOND)
    except (ValueError, LookupError, TypeError):
        return 0
