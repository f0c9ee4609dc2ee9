"""Claim due deliveries, and finish them or hand them back. Only the holder of a claim's token can do either.

A token's upper half is its worker's epoch, so a claim lasts for as long as its worker does. The lower half tells that
worker's claims apart.
"""

import random
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Any, NamedTuple

from sqlalchemy import Connection

from zajil.core.clock import Micros
from zajil.core.deliveries import Attempt, Delivery
from zajil.core.ids import id_second, pack_id, unpack_id
from zajil.core.retry import RetryDecision, gap_after_crashes
from zajil.core.versions import SentVersion
from zajil.db.engines.dialect import Bulk, dialect
from zajil.db.tables.deliveries import ACKNOWLEDGED, DEAD, SKIPPED
from zajil.engine.log import attempts, payloads
from zajil.engine.log.recent_events import SMALL_BODY, RecentEvents
from zajil.engine.queue import moves, ordering
from zajil.journal import usage

HELD = {"id": "bytea", "lease_token": "bigint"}
IS_HELD = "queue.id = v.id AND queue.lease_token = v.lease_token"
NO_OPEN_ATTEMPT = "attempt_id = NULL, started_at = NULL, details = NULL"
# A batch's member that is behind its ordering key stays so.
_RELEASED = "phase = CASE phase WHEN 'polled' THEN 'queued' ELSE phase END"


def new_token(epoch: int) -> int:
    return epoch << 32 | random.getrandbits(32)


def epoch_of(delivery: Delivery) -> int:
    return (delivery.lease_token or 0) >> 32


def held(delivery: Delivery) -> tuple[bytes, int | None]:
    """Return the first two values of a row for a statement that takes `HELD`."""
    return pack_id(delivery.id), delivery.lease_token


@lru_cache(maxsize=16)
def packed_batch(batch_id: str | None) -> bytes | None:
    return None if batch_id is None else pack_id(batch_id)


class Share(NamedTuple):
    """How many of an endpoint's deliveries to claim."""

    account_id: str
    endpoint_id: str
    endpoint_key: int
    size: int
    since: Micros = 0
    """None that came due before this is looked at."""


class Result(NamedTuple):
    delivery: Delivery
    attempt: Attempt
    """Blank for a skipped delivery, and then not logged."""
    decision: RetryDecision


def once_for_each_request(results: Iterable[Result]) -> list[Result]:
    """Leave out the results that only repeat how their request ended for another of its deliveries."""
    return list({(it.attempt.request_id or it.attempt.id, it.attempt.cause): it for it in results}.values())


# After the first six, these are `Delivery`'s fields from `queued_at` on.
CLAIMED = """d.id, d.event_id, d.group_json, d.body_size, d.event_version, d.downgraded_size,
    d.queued_at, d.endpoint_key, d.ordering_key, d.run_url, d.run_basic_auth, d.seq, d.due_at, coalesce(d.step, 0),
    d.attempt_count, d.manual, d.fallback_secret, coalesce(d.crashes, 0), d.rendering, d.resume_at, d.lease_token"""
_ENDPOINT_KEY = 7
_DELETED_ACCOUNTS = Bulk(
    {"id": "text"}, "SELECT a.id FROM v CROSS JOIN accounts a WHERE a.id = v.id AND a.deleted_at IS NOT NULL"
)


def claim(
    conn: Connection,
    shares: Sequence[Share],
    token: int,
    events: RecentEvents,
    *,
    now: Micros,
    chance: random.Random,
    for_a_poller: bool = False,
) -> list[Delivery]:
    """Claim up to each endpoint's share of its oldest due deliveries. Data that is not small is left empty.

    Only an endpoint's owner may call this, so a delivery that another epoch has claimed was left by a crash.
    Pollers compete, so their claims lock each row. They also get events that came due together in order, by a sort.
    """
    asked = [(share.endpoint_key, share.size, share.since, now, token) for share in shares]
    rows = dialect(conn).claim_oldest(conn, asked, CLAIMED, for_a_poller=for_a_poller)
    claimed: list[Delivery] = []
    crashed: list[Delivery] = []
    for delivery in to_deliveries(conn, shares, rows, events):
        (claimed if delivery.lease_token is None else crashed).append(delivery)
        delivery.lease_token = token
    return [*_count_crashes(conn, crashed, now, chance, keep=True), *claimed]


def to_deliveries(
    conn: Connection, shares: Sequence[Share], rows: Sequence[Sequence[Any]], events: RecentEvents
) -> list[Delivery]:
    """Each row has the columns in `CLAIMED`. One whose event has just been erased is left out."""
    event_ids = {packed: unpack_id("evt", packed) for packed in {row[1] for row in rows}}
    sized = events.get(conn, event_ids.values())
    wanted = {(event_ids[row[1]], SentVersion(row[4], row[5])) for row in rows if row[4]}
    versioned = events.in_versions(conn, sized, wanted) if wanted else {}
    by_key = {share.endpoint_key: share for share in shares}
    found = []
    for row in rows:
        if (known := sized.get(event_ids[row[1]])) is None:
            continue
        if row[4]:
            known = versioned[known.event.id, SentVersion(row[4], row[5])]
        share, (event, size) = by_key[row[_ENDPOINT_KEY]], known
        if row[2] is not None:
            event = replace(event, group_json=row[2])
        size = size if row[3] is None else row[3]
        found.append(Delivery(unpack_id("dlv", row[0]), share.account_id, share.endpoint_id, event, size, *row[6:]))
    if foreign := [it for it in found if it.event.account_id != it.account_id]:
        deleted = {id for (id,) in _DELETED_ACCOUNTS.run(conn, list({(it.event.account_id,) for it in foreign}))}
        for delivery in foreign:
            delivery.is_of_deleted_account = delivery.event.account_id in deleted
    return found


def abandon_if_held(conn: Connection, deliveries: Iterable[Delivery], *, now: Micros, chance: random.Random) -> None:
    """Give up claims whose attempts have no result that can be recorded. Each counts as a crash, and so backs off."""
    _count_crashes(conn, deliveries, now, chance, keep=False)


_COUNT_CRASH_IF_HELD = Bulk(
    HELD | dict.fromkeys(("crashes", "due_at", "kept_token"), "bigint"),
    f"""UPDATE queue SET {_RELEASED}, crashes = v.crashes, due_at = v.due_at, lease_token = v.kept_token
    FROM v WHERE {IS_HELD}""",
)


def _count_crashes(
    conn: Connection, deliveries: Iterable[Delivery], now: Micros, chance: random.Random, *, keep: bool
) -> list[Delivery]:
    """With `keep`, those that need not wait stay claimed, and are returned."""
    kept, rows = [], []
    for it in deliveries:
        gap = gap_after_crashes(it.crashes + 1, chance)
        is_kept = keep and not gap
        rows.append((*held(it), it.crashes + 1, now + gap if gap else it.due_at, it.lease_token if is_kept else None))
        if is_kept:
            kept.append(replace(it, crashes=it.crashes + 1))
    _COUNT_CRASH_IF_HELD.run(conn, rows)
    return kept


def read_large_data(conn: Connection, claimed: Sequence[Delivery]) -> None:
    """Fill in what `claim` left empty, in the same transaction.

    One that has a rendering sends that, and has been given room for that alone.
    """
    large = [delivery.event for delivery in claimed if delivery.size > SMALL_BODY and not delivery.rendering]
    if not (unread := [event for event in large if not event.data]):
        return
    data = payloads.read(conn, {event.id for event in unread if not event.downgraded_size})
    downgrades = payloads.read_in_versions(conn, {(it.id, it.version) for it in unread if it.downgraded_size})
    for it in unread:
        it.data = downgrades.get((it.id, it.version), b"") if it.downgraded_size else data.get(it.id, b"")


_HAND_BACK_IF_HELD = Bulk(
    HELD | {"due_at": "bigint", "batch_id": "bytea"},
    f"""UPDATE queue SET {_RELEASED}, lease_token = NULL, due_at = v.due_at, batch_id = v.batch_id, {NO_OPEN_ATTEMPT}
    FROM v WHERE {IS_HELD} RETURNING queue.id""",
)


def hand_back_if_held(conn: Connection, deliveries: Collection[Delivery]) -> int:
    """Give up claims without using an attempt, and return how many were still held."""
    rows = [(*held(it), it.due_at, packed_batch(it.batch_id)) for it in deliveries]
    return len(_HAND_BACK_IF_HELD.run(conn, rows))


_OUTCOME = {
    **dict.fromkeys(("outcome", "finished_at", "attempt_count", "status_code", "started_at"), "bigint"),
    "cause": "text",
    "late": "boolean",
    **dict.fromkeys(("attempt_id", "details", "batch_id"), "bytea"),
}
_FINISH_IF_HELD = moves.to_log(
    {"lease_token": "bigint", **_OUTCOME},
    {"manual": "d.manual", **{name: f"v.{name}" for name in _OUTCOME}},
    condition="d.lease_token = v.lease_token",
)
_RETRY_IF_HELD = Bulk(
    HELD
    | {
        "cause": "text",
        **dict.fromkeys(("status_code", "due_at", "step", "fallback_secret", "wait"), "bigint"),
        "batch_id": "bytea",
    },
    f"""UPDATE queue SET {_RELEASED}, cause = v.cause, status_code = v.status_code, due_at = v.due_at,
        step = v.step, batch_id = v.batch_id, fallback_secret = v.fallback_secret, attempt_count = attempt_count + 1,
        asked_wait = v.wait, lease_token = NULL, crashes = NULL, manual = NULL, {NO_OPEN_ATTEMPT}
    FROM v WHERE {IS_HELD} RETURNING queue.id""",
)


def finish_if_held(conn: Connection, results: Sequence[Result]) -> list[Result]:
    """Apply the decisions, log their attempts, and return those that took effect. The rest are no longer held."""
    # A worker that has changed its epoch may hold two results for one delivery. Only the later can be held.
    latest = {result.delivery.id: result for result in results}
    if len(latest) < len(results):
        latest = {result.delivery.id: result for result in sorted(results, key=lambda it: it.attempt.started_at)}
    finished = [result for result in latest.values() if result.decision.due_at is None]
    ordering.lock(conn, {it.delivery.account_id for it in finished if it.delivery.ordering_key is not None})

    packer = attempts.Packer()
    rows = [_finishing(packer, *result) for result in finished]
    if lost := dialect(conn).move(conn, _FINISH_IF_HELD, rows):
        finished = [result for result, row in zip(finished, rows, strict=True) if row[0] not in lost]
    retried = _retry_if_held(conn, packer, [result for result in latest.values() if result.decision.due_at is not None])
    packer.save_templates(conn, {result.delivery.endpoint_key for result in (*finished, *retried)})
    entry = usage.Entry()
    entry.add_attempts((*finished, *retried))
    entry.insert(conn)
    # One that is no longer held releases nothing: its group may have emptied since, and given its place to another.
    if leaving := [it.delivery for it in finished if it.delivery.ordering_key is not None]:
        old_heads = list({(it.endpoint_key, it.ordering_key, it.seq) for it in leaving})
        ordering.release_heads(conn, old_heads, at=max(result.attempt.ended_at for result in results))
    if not (lost or retried) and len(finished) == len(latest):
        return finished
    applied = {result.delivery.id for result in (*finished, *retried)}
    # A member that left in flight may have been erased, and the reply to its batch may echo it.
    if left := {it.attempt.request_id for id, it in latest.items() if it.delivery.batch_id and id not in applied}:
        others = [it for it in latest.values() if it.attempt.request_id in left - {None}]
        attempts.erase_replies(conn, [it.delivery.id for it in others], {it.attempt.started_at for it in others})
    return [result for id, result in latest.items() if id in applied]


def _finishing(
    packer: attempts.Packer, delivery: Delivery, attempt: Attempt, decision: RetryDecision
) -> tuple[object, ...]:
    id = pack_id(delivery.id)
    start = id, (second := id_second(id)), delivery.lease_token
    if decision.status == "skipped":
        return (*start, SKIPPED, attempt.ended_at, delivery.attempt_count, *[None] * 7)
    outcome = DEAD if decision.status == "dead" else attempt.status_code or ACKNOWLEDGED
    return (
        *start,
        outcome,
        attempt.ended_at,
        attempt.number,
        attempt.status_code,
        attempt.started_at,
        attempt.cause,
        attempts.is_late(attempt, second) or None,
        pack_id(attempt.id),
        packer.pack(delivery, attempt),
        packed_batch(delivery.batch_id),
    )


def _retry_if_held(conn: Connection, packer: attempts.Packer, results: Sequence[Result]) -> list[Result]:
    rows = [
        (
            *held(delivery),
            attempt.cause,
            attempt.status_code,
            decision.due_at,
            decision.step,
            decision.fallback_secret,
            _asked_wait(attempt, decision),
            packed_batch(delivery.batch_id),
        )
        for delivery, attempt, decision in results
    ]
    still_held = {id for (id,) in _RETRY_IF_HELD.run(conn, rows)}
    retried = [result for result, row in zip(results, rows, strict=True) if row[0] in still_held]
    attempts.insert(conn, packer, [(delivery, attempt) for delivery, attempt, _ in retried])
    return retried


def _asked_wait(attempt: Attempt, decision: RetryDecision) -> Micros | None:
    """The schedule bounds it, and no profile's cap applies."""
    return round(min(attempt.answer.retry_after, (decision.due_at or 0) - attempt.ended_at)) or None
