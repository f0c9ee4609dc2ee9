"""Record finished attempts and all that follows from them: the endpoint's health, notices, metrics and logs."""

import logging
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache, partial
from typing import TYPE_CHECKING

from sqlalchemy import Connection

from zajil.core import health, outages
from zajil.core.clock import Clock, Micros
from zajil.core.deliveries import Attempt, Delivery
from zajil.core.events import OWN_PREFIX
from zajil.core.health import DisabledReason, Health
from zajil.core.retry import RetryDecision
from zajil.core.roles import ZAJIL
from zajil.engine.deliver import queries
from zajil.engine.deliver.endpoint import CURRENT_AGAIN, Endpoint
from zajil.engine.deliver.outages import OutageChange, save_and_announce
from zajil.engine.queue import health as stored_health
from zajil.engine.queue import leases
from zajil.engine.queue.health import Locked
from zajil.engine.queue.leases import Result
from zajil.infra.logs import log
from zajil.infra.metrics import Metrics
from zajil.journal import Journal, notices
from zajil.journal.system_events import DeadLetter

if TYPE_CHECKING:
    from zajil.infra.tracing.spans import Tracing


@dataclass(frozen=True)
class Recorder:
    journal: Journal
    clock: Clock
    metrics: Metrics
    tracing: "Tracing | None"

    def record(self, conn: Connection, ended: Sequence[tuple[Endpoint, Result]]) -> list[Result]:
        """Store the results whose leases are still held, and return those."""
        results = [result for _, result in ended]
        all_succeeded_at: dict[str, Micros | None] = {it.delivery.endpoint_id: it.attempt.ended_at for it in results}
        # A success that asks for no more requests changes the endpoint's health, as a failure does.
        all_succeeded_at |= {endpoint.id: None for endpoint, it in ended if it.attempt.cause or it.attempt.answer.gone}

        # Endpoints are locked before deliveries, in the order that `engine.queue` lays down.
        locked = stored_health.lock_unless_steady(conn, all_succeeded_at)
        outdated = {
            it.attempt.id
            for endpoint, it in ended
            if endpoint.id in locked and endpoint.revision < locked[endpoint.id].since_revision
        }
        results = _with_fall_backs(conn, ended)
        if outdated:
            results = [_excused(it) if it.attempt.id in outdated else it for it in results]
        held = leases.finish_if_held(conn, results)
        if locked:
            endpoints = {endpoint.id: endpoint for endpoint, it in ended if it.attempt.id not in outdated}
            healths = {id: it.health for id, it in locked.items() if id in endpoints}
            attempted: dict[str, list[Result]] = defaultdict(list)
            for result in leases.once_for_each_request(held):
                if result.decision.status != "skipped" and result.attempt.id not in outdated:
                    attempted[result.delivery.endpoint_id].append(result)
            # The admins of an endpoint that has just been disabled need no notice of its outage as well.
            changes = [
                _outage_after(endpoints[id], locked[id], attempted[id])
                for id in sorted(healths.keys() - self._update_health(conn, endpoints, healths, attempted))
                if all_succeeded_at[id] is None or locked[id].outage.is_changed_by_a_success
            ]
            save_and_announce(conn, self.journal, changes)
        self.journal.deliveries_died(conn, [_dead_letter(it) for it in held if it.decision.status == "dead"])
        return held

    def report(self, results: Sequence[Result]) -> None:
        """Count, log and trace attempts. A transaction may run twice, so this is called outside it."""
        if not results:
            return
        metrics = self.metrics
        if self.tracing is not None:
            for delivery, attempt, decision in results:
                self.tracing.attempted(delivery, attempt, decision.status)
        results = [result for result in results if result.decision.status != "skipped"]
        for cause, count in Counter(result.attempt.cause for result in results).items():
            metrics.attempts[cause].inc(count)
        metrics.attempt_seconds.observe([it.ended_at - it.started_at for _, it, _ in results])
        metrics.first_attempt_seconds.observe(
            [max(0, it.started_at - delivery.queued_at) for delivery, it, _ in results if it.number == 1]
        )
        metrics.latency_seconds.observe(
            [it.ended_at - delivery.queued_at for delivery, it, _ in results if not it.cause]
        )
        logs_successes = log.is_enabled_for(logging.DEBUG)
        for delivery, attempt, decision in results:
            cause, status_code = attempt.cause, attempt.status_code
            if cause is None:
                if logs_successes:
                    log.debug("delivered", **_ids(delivery, attempt))
            elif decision.status == "dead":
                metrics.died.inc()
                log.warning("dead letter", **_ids(delivery, attempt), cause=cause, status_code=status_code)
            else:
                log.info("attempt failed", **_ids(delivery, attempt), cause=cause, status_code=status_code)

    def _update_health(
        self,
        conn: Connection,
        endpoints: Mapping[str, Endpoint],
        healths: Mapping[str, Health],
        attempted: Mapping[str, Sequence[Result]],
    ) -> set[str]:
        """Return the ids of the endpoints that these results disable."""
        outcomes = {}
        for id, before in healths.items():
            endpoint, attempts = endpoints[id], [result.attempt for result in attempted[id]]
            timed = before._replace(waits_for_worker=endpoint.waits_for_worker)
            outcomes[id] = health.after(timed, attempts, endpoint.profile, max_concurrency=endpoint.max_concurrency)
        stored_health.save(conn, {id: state for id, (state, _) in outcomes.items() if state != healths[id]})

        disabled = set()
        for id, (state, disabling) in outcomes.items():
            if disabling and stored_health.disable_if_enabled(conn, id, disabling[0], now=self.clock.now()):
                disabled.add(id)
                reason, attempt = disabling
                last = next(result for result in attempted[id] if result.attempt is attempt)
                self._announce_disabling(conn, endpoints[id], reason, last, state)
        return disabled

    def _announce_disabling(
        self, conn: Connection, endpoint: Endpoint, reason: DisabledReason, last: Result, state: Health
    ) -> None:
        self.journal.audit(conn, ZAJIL, "endpoint.disabled", endpoint.account_id, endpoint.id, reason=reason)
        since = state.failing_since or last.attempt.started_at
        facts = notices.about_failures(endpoint.id, endpoint.url, count=state.failure_count, since=since)
        facts |= notices.about_cause(last.attempt.cause, last.attempt.status_code)
        self.journal.notify(conn, endpoint.account_id, f"endpoint.{reason}", facts)
        if not last.delivery.event.type.startswith(OWN_PREFIX):
            self.journal.endpoint_disabled(conn, endpoint.account_id, endpoint.id, reason)


def _outage_after(endpoint: Endpoint, before: Locked, results: Sequence[Result]) -> OutageChange:
    made = ((it.attempt, it.delivery.event.type, it.decision.status == "dead") for it in results)
    return OutageChange(endpoint, before.outage, *outages.after(before.outage, before.health, made, endpoint.profile))


def _with_fall_backs(conn: Connection, ended: Sequence[tuple[Endpoint, Result]]) -> list[Result]:
    """Remember which receivers take an earlier secret, and try the current one again where such a receiver refuses all.

    It was probably updated between the two attempts. The history is stored, so every process decides alike.
    """
    results = [result for _, result in ended]
    fell_back = [(place, *pair) for place, pair in enumerate(ended) if pair[1].attempt.signed_with == "previous"]
    accepted = {(endpoint.id, it.delivery.fallback_secret) for _, endpoint, it in fell_back if it.attempt.succeeded}
    for endpoint_id, number in accepted:
        queries.note_accepted(conn, endpoint_id, number or 0)
    has_accepted = cache(partial(queries.has_accepted_an_earlier_secret, conn))
    for place, endpoint, (delivery, attempt, decision) in fell_back:
        refused_all = attempt.answer.wrong_secret and decision.fallback_secret is None
        if refused_all and has_accepted(endpoint.id):
            again = RetryDecision("pending", delivery.step, attempt.ended_at, CURRENT_AGAIN)
            results[place] = Result(delivery, attempt, again)
    return results


def _excused(result: Result) -> Result:
    """A failure under a URL or credentials that have since changed is retried at once, and uses up no retry."""
    delivery, attempt, decision = result
    if decision.status in ("delivered", "skipped"):
        return result
    return Result(delivery, attempt, RetryDecision("pending", delivery.step, attempt.ended_at))


def _dead_letter(result: Result) -> DeadLetter:
    delivery, attempt, _ = result
    ids = delivery.id, delivery.account_id, delivery.endpoint_id, delivery.event.id
    return DeadLetter(*ids, delivery.event.type, attempt.cause, attempt.status_code)


def _ids(delivery: Delivery, attempt: Attempt) -> dict[str, object]:
    return {
        "delivery_id": delivery.id,
        "event_id": delivery.event.id,
        "endpoint_id": delivery.endpoint_id,
        "attempt": attempt.number,
    }
