"""Lease deliveries to pollers, and end their attempts when they are acknowledged or their leases expire.

Deliveries are first leased as a worker leases them, and rendered. Only then do the leases pass to the poller, so a
crash before that uses no attempt.
"""

import asyncio
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple, TypeAlias

from sqlalchemy import Connection

from zajil.core.clock import SECOND, Clock, Micros
from zajil.core.deliveries import Attempt, AttemptCause, Delivery
from zajil.core.profiles import Profiles
from zajil.core.retry import MOST_CRASHES, RetryDecision, decide
from zajil.db.engines.database import Database
from zajil.engine.deliver.attempting import AttemptRunner
from zajil.engine.deliver.content import Later, Skipped
from zajil.engine.deliver.endpoint import Endpoint
from zajil.engine.deliver.queries import load_endpoints
from zajil.engine.deliver.recording import Recorder
from zajil.engine.deliver.render import Content, Unsendable
from zajil.engine.deliver.sender import shown_headers
from zajil.engine.log import events
from zajil.engine.log.recent_events import RecentEvents
from zajil.engine.queue import leases, polls, recoveries
from zajil.engine.queue.leases import Result, Share
from zajil.engine.queue.polls import PollerLease
from zajil.engine.queue.waiting import WaitingRoom
from zajil.infra.crypto import Vault

REPLY_BYTES = 4 * 2**20
"""The most bytes of bodies in one reply. A single larger body goes alone."""
SECONDS_TO_PREPARE = 5

_LEASE_WHILE_PREPARING: Micros = 20 * SECOND
_EXPIRED_AT_ONCE = 500
_RECEIPT = re.compile(r"([A-Za-z0-9_]+)\.([0-4][0-9a-f]{15})")
_ERRORS: Mapping[AttemptCause | None, str] = {
    "rejected": "The poller acknowledged it as failed.",
    "timeout": "The poller's lease ran out before it was acknowledged.",
}

_Ending: TypeAlias = tuple[PollerLease, AttemptCause | None, Micros]


class PolledMessage(NamedTuple):
    delivery_id: str
    receipt: str
    headers: dict[str, str]
    body: str


@dataclass(frozen=True)
class Pollers:
    db: Database
    clock: Clock
    profiles: Profiles
    vault: Vault
    runner: AttemptRunner
    recorder: Recorder
    waiting: WaitingRoom

    def endpoint_with_work(self, conn: Connection, id: str) -> Endpoint | None:
        """Most polls find nothing, so the endpoint is loaded only if it has a delivery that is due."""
        return load_endpoints(conn, polls.with_work(conn, [id], now=self.clock.now()), self.profiles, self.vault).get(
            id
        )

    async def lease(
        self, endpoint: Endpoint, limit: int, duration: Micros, gone: asyncio.Future[None]
    ) -> list[PolledMessage] | None:
        """Return `None` if nothing was due. Once the poller is `gone`, nothing is leased to it."""
        if not (claimed := await self.db.admin_write(endpoint.account_id, self._claim, endpoint, limit)):
            return None
        reply = _Reply(self.runner, endpoint)
        await reply.fill(claimed, gone)
        leased, recorded = await self.db.write(self._commit, reply, duration)
        self.recorder.report(recorded)
        if len(leased) == limit:
            self.waiting.wake([endpoint.id])
        return [message for message in reply.messages if message.delivery_id in leased]

    def acknowledge(
        self,
        conn: Connection,
        id: str,
        *,
        delivered: Iterable[str],
        failed: Iterable[str],
        released: Iterable[str],
        after_commit: Callable[[Callable[[], object]], None],
    ) -> int:
        """Act on these receipts for the endpoint's deliveries, and return how many took effect."""
        now, rejected = self.clock.now(), _read_receipts(failed)
        endings: list[_Ending] = [
            (lease, "rejected" if (lease.delivery.id, lease.delivery.lease_token) in rejected else None, now)
            for lease in polls.unexpired(conn, id, rejected | _read_receipts(delivered), now=now)
        ]
        results = self._finish(conn, endings)
        unhandled = polls.unexpired(conn, id, _read_receipts(released), now=now)
        release_count = leases.hand_back_if_held(conn, [lease.delivery for lease in unhandled])
        after_commit(partial(self.recorder.report, results))
        if release_count or any(result.delivery.ordering_key is not None for result in results):
            after_commit(partial(self.waiting.wake, [id]))
        return len(results) + release_count

    async def expire_leases(self) -> bool:
        """Record a batch of expired leases as failed attempts, and return whether more may be left."""
        if expired := await self.db.read(polls.expired, self.profiles, now=self.clock.now(), limit=_EXPIRED_AT_ONCE):
            endings: list[_Ending] = [(lease, "timeout", lease.ends_at) for lease in expired]
            self.recorder.report(await self.db.write(self._finish, endings))
        return len(expired) == _EXPIRED_AT_ONCE

    def _claim(self, conn: Connection, endpoint: Endpoint, limit: int) -> list[Delivery]:
        share, now = Share(endpoint.account_id, endpoint.id, endpoint.key, limit), self.clock.now()
        found = leases.claim(
            conn, [share], leases.new_token(0), RecentEvents(), now=now, chance=self.runner.chance, for_a_poller=True
        )
        found.sort(key=lambda it: (it.queued_at, it.id))
        taken: list[Delivery] = []
        size = 0
        for delivery in found:
            if (size := size + delivery.size) > REPLY_BYTES and taken:
                break
            taken.append(delivery)
        leases.hand_back_if_held(conn, found[len(taken) :])
        polls.reserve(conn, taken, until=now + _LEASE_WHILE_PREPARING)
        leases.read_large_data(conn, taken)
        return taken

    def _commit(self, conn: Connection, reply: "_Reply", duration: Micros) -> tuple[set[str], list[Result]]:
        recorded = self.recorder.record(conn, [(reply.endpoint, result) for result in reply.ended])
        leases.hand_back_if_held(conn, reply.left_out)
        return polls.hand_out_if_held(conn, reply.opened, reply.token, self.clock.now() + duration), recorded

    def _finish(self, conn: Connection, endings: Sequence[_Ending]) -> list[Result]:
        deliveries = [lease.delivery for lease, _, _ in endings]
        endpoints = load_endpoints(conn, {it.endpoint_id for it in deliveries}, self.profiles, self.vault)
        if self.recorder.tracing is not None:
            events.load_trace_contexts(conn, [it.event for it in deliveries])
        ended, tests = [], []
        for (delivery, attempt, _, is_test), cause, at in endings:
            if attempt is None or (endpoint := endpoints.get(delivery.endpoint_id)) is None:
                continue
            attempt.ended_at = max(attempt.started_at, at)
            attempt.cause, attempt.error = cause, _ERRORS.get(cause)
            if is_test:
                # As over HTTP, a test is not retried, and does not count towards the endpoint's health.
                tests.append(Result(delivery, attempt, RetryDecision("dead" if cause else "delivered", delivery.step)))
                if not cause and endpoint.profile.retry_on_recovery:
                    recoveries.begin_if_failing(conn, endpoint.id, at=at)
            else:
                decision = decide(endpoint.profile, attempt, delivery, chance=self.runner.chance)
                ended.append((endpoint, Result(delivery, attempt, decision)))
        recorded = self.recorder.record(conn, ended) + leases.finish_if_held(conn, tests)
        never_handed_out = [lease.delivery for lease, _, _ in endings if lease.attempt is None]
        leases.abandon_if_held(conn, never_handed_out, now=self.clock.now(), chance=self.runner.chance)
        return recorded


@dataclass
class _Reply:
    """Sorts claimed deliveries into those for the poller, those that end here, and those that return to the queue."""

    runner: AttemptRunner
    endpoint: Endpoint
    messages: list[PolledMessage] = field(default_factory=list)
    opened: list[tuple[Delivery, Attempt]] = field(default_factory=list)
    ended: list[Result] = field(default_factory=list)
    left_out: list[Delivery] = field(default_factory=list)
    size: int = 0
    token: int = field(default_factory=polls.new_token)

    async def fill(self, claimed: Sequence[Delivery], gone: asyncio.Future[None]) -> None:
        for delivery, content in zip(claimed, await self._contents(claimed), strict=True):
            try:
                if delivery.is_of_deleted_account:
                    raise Skipped
                if isinstance(content, BaseException):
                    raise content
                if gone.done():
                    raise Later
                self._add(delivery, content)
            except Later:
                self.left_out.append(delivery)
            except Exception as error:
                self.ended.append(self.runner.fail(error, self.endpoint, delivery))

    async def _contents(self, claimed: Sequence[Delivery]) -> Sequence[Content | BaseException]:
        if self.endpoint.sends_envelopes and not any(delivery.rendering for delivery in claimed):
            return [None] * len(claimed)
        until = self.runner.clock.now() + SECONDS_TO_PREPARE * SECOND
        preparing = (self.runner.contents.prepare(self.endpoint, delivery, until=until) for delivery in claimed)
        return await asyncio.gather(*preparing, return_exceptions=True)

    def _add(self, delivery: Delivery, content: Content) -> None:
        sender, endpoint = self.runner.sender, self.endpoint
        if delivery.crashes >= MOST_CRASHES:
            self.ended.append(self.runner.give_up(endpoint, delivery))
            return
        attempt = sender.blank_attempt(endpoint, delivery)
        secrets = endpoint.signing(None, now=attempt.started_at).secrets
        message = sender.build_message(attempt, endpoint, delivery, secrets, content)
        try:
            body = message.body.decode()
        except UnicodeDecodeError:
            raise Unsendable("internal", "The body is not UTF-8 text, so a poll cannot carry it.") from None
        self.size += len(message.body)
        if self.size > REPLY_BYTES and self.messages:
            raise Later
        attempt.request_headers = shown_headers(message)
        self.opened.append((delivery, attempt))
        receipt = f"{delivery.id}.{-self.token:016x}"
        self.messages.append(PolledMessage(delivery.id, receipt, {**message.headers, **message.private_headers}, body))


def _read_receipts(receipts: Iterable[str]) -> set[tuple[str, int]]:
    """Return the delivery id and lease token of each. A malformed receipt is ignored, as a stale one is."""
    return {(match[1], -int(match[2], 16)) for match in map(_RECEIPT.fullmatch, receipts) if match}
