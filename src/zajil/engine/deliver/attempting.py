"""Make a lease's request, and decide what follows for each of its deliveries."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import zip_longest
from random import Random

from zajil.core.batches import halves
from zajil.core.clock import SECOND, Clock
from zajil.core.deliveries import Attempt, Delivery
from zajil.core.renderings import Rendering
from zajil.core.retry import MOST_CRASHES, RetryDecision, decide
from zajil.engine.deliver.claiming import Lease
from zajil.engine.deliver.content import Contents, Later, Skipped
from zajil.engine.deliver.endpoint import Endpoint
from zajil.engine.deliver.ownership import Ownership
from zajil.engine.deliver.pacing import HORIZON
from zajil.engine.deliver.render import Content, batch_body, batch_element
from zajil.engine.deliver.sender import Sender, explain
from zajil.engine.queue.leases import Result

_LONGEST_PREPARATION = 15 * SECOND


@dataclass(frozen=True)
class AttemptRunner:
    contents: Contents
    sender: Sender
    clock: Clock
    chance: Random

    async def run(self, lease: Lease, ownership: Ownership) -> list[Result]:
        """A delivery that has no result is handed back untried. Every exception becomes an attempt's outcome."""
        deliveries, endpoint, _, send_at, epoch = lease
        if not deliveries:
            return []
        clock, ended = self.clock, []
        contents: Sequence[Content] = [None] * len(deliveries)
        if not endpoint.sends_envelopes or any(map(_needs_preparing, deliveries)):
            prepared = await asyncio.gather(*(self._prepare(endpoint, it) for it in deliveries))
            ended = [it for it in prepared if isinstance(it, Result)]
            contents = [it for it in prepared if not isinstance(it, Result | Later)]
            if endpoint.has_batches:
                if any(isinstance(it, Later) for it in prepared):
                    return []
                # A member that is to be retried alone, or that needs a request of its own, must first be parted.
                if len(deliveries) > 1 and (any(it.decision.due_at for it in ended) or _differ(contents)):
                    self._split(deliveries)
                    return []
            deliveries = [
                it for it, made in zip(deliveries, prepared, strict=True) if not isinstance(made, Result | Later)
            ]
            # If it has missed its send time, it would make a burst with the ones that follow it.
            if not deliveries or (endpoint.has_rate_limit and clock.now() > send_at + HORIZON):
                return ended

        attempts: Sequence[Attempt] = ()
        try:
            batch = None
            if endpoint.has_batches:
                elements = [batch_element(endpoint, *member) for member in zip(deliveries, contents, strict=True)]
                batch = batch_body(endpoint, elements)
                if len(batch) > endpoint.max_body_bytes and len(deliveries) > 1:
                    self._split(deliveries)
                    return ended
            if (now := clock.now()) < send_at:
                # A send time is never further off than `HORIZON`, unless the clock has stepped back.
                await asyncio.sleep(min(send_at - now, HORIZON) / SECOND)
                now = clock.now()
            if not await ownership.confirm(epoch):
                return ended
            # Of the deliveries in one request, the one that has got least far decides, so that none loses a retry.
            lead = deliveries[0] if len(deliveries) == 1 else min(deliveries, key=lambda it: it.step)
            secrets, earlier_secret = endpoint.signing(lead.fallback_secret, now=now)
            attempts = await self.sender.attempt(endpoint, deliveries, secrets, contents, batch)
            profile, chance = endpoint.profile, self.chance
            if not batch:
                return ended + [
                    Result(it, made, decide(profile, made, it, earlier_secret=earlier_secret, chance=chance))
                    for it, made in zip(deliveries, attempts, strict=True)
                ]
            if attempts[0].answer.too_large and len(deliveries) > 1:
                self._split(deliveries)
                decision = RetryDecision("pending", lead.step, attempts[0].ended_at)
            else:
                lead = replace(lead, resume_at=max(it.resume_at or 0 for it in deliveries))
                decision = decide(profile, attempts[0], lead, earlier_secret=earlier_secret, chance=chance)
            return ended + [Result(it, made, decision) for it, made in zip(deliveries, attempts, strict=True)]
        except Exception as error:
            return ended + [self.fail(error, endpoint, it, made) for it, made in zip_longest(deliveries, attempts)]

    async def _prepare(self, endpoint: Endpoint, delivery: Delivery) -> Content | Result | Later:
        """Return what the delivery carries, or why it takes no part in this request."""
        if delivery.is_of_deleted_account:
            return self.fail(Skipped(), endpoint, delivery)
        if delivery.crashes >= MOST_CRASHES:
            return self.give_up(endpoint, delivery)
        try:
            content = None
            if delivery.rendering or not endpoint.sends_envelopes:
                content = await self.contents.prepare(endpoint, delivery, until=self.clock.now() + _LONGEST_PREPARATION)
            if endpoint.has_batches:
                batch_element(endpoint, delivery, content)
        except Later as later:
            return later
        except Exception as error:
            return self.fail(error, endpoint, delivery)
        return content

    def _split(self, members: Sequence[Delivery]) -> None:
        """Each half has a new id, so that no receiver takes it for a repeat. Recording or handing back stores them."""
        for half in halves(members):
            batch_id = self.sender.ids.new("bat")
            for member in half:
                member.batch_id = batch_id

    def fail(self, error: Exception, endpoint: Endpoint, delivery: Delivery, made: Attempt | None = None) -> Result:
        """Call this while `error` is being handled, so that its traceback can be logged."""
        attempt = made or self.sender.blank_attempt(endpoint, delivery)
        if isinstance(error, Skipped):
            return Result(delivery, attempt, RetryDecision("skipped", delivery.step))
        explain(attempt, error)
        return Result(delivery, attempt, decide(endpoint.profile, attempt, delivery, chance=self.chance))

    def give_up(self, endpoint: Endpoint, delivery: Delivery) -> Result:
        attempt = self.sender.blank_attempt(endpoint, delivery)
        attempt.cause = "internal"
        attempt.error = f"Zajil stopped or failed during this delivery {MOST_CRASHES} times in a row, so it gave up."
        return Result(delivery, attempt, RetryDecision("dead", delivery.step))


def _needs_preparing(delivery: Delivery) -> bool:
    return bool(delivery.rendering or delivery.crashes or delivery.is_of_deleted_account or not delivery.event.data)


def _differ(contents: Sequence[Content]) -> bool:
    """Whether code has asked for different methods, URLs or headers."""
    asked = [(it.method, it.url, it.headers) for it in contents if isinstance(it, Rendering)]
    return any(it != asked[0] for it in asked)
