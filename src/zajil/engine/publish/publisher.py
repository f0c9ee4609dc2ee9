"""Every event is published through here. It commits with its deliveries or, in a large batch, its pending fan-out."""

import asyncio
import re
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Iterator, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, nullcontext, suppress
from dataclasses import replace
from functools import partial
from itertools import chain
from operator import attrgetter
from typing import TYPE_CHECKING

from sqlalchemy import Connection

from zajil.core.clock import Clock
from zajil.core.errors import NotFound, RateLimited, ZajilError
from zajil.core.ids import Ids
from zajil.core.matching import Subscriptions
from zajil.core.profiles import Profiles
from zajil.db.engines.database import Database
from zajil.engine.publish import dead_letters
from zajil.engine.publish.catalogue import SchemaChecker
from zajil.engine.publish.direct_dispatch import LocalWorker
from zajil.engine.publish.downgrader import Downgrader
from zajil.engine.publish.fan_out import FanOut
from zajil.engine.publish.filter_runner import FilterRunner
from zajil.engine.publish.parsing import MixedBatch
from zajil.engine.publish.rates import Rates
from zajil.engine.publish.requests import Outcome, PublishRequest, Receipt
from zajil.engine.publish.routing import MAX_DELIVERIES_PER_REQUEST, Routed, Router, too_many_deliveries, weigh
from zajil.engine.publish.subscription_cache import AccountRoutes, SubscriptionCache
from zajil.engine.publish.versioning import Versioner
from zajil.engine.publish.writer import FEWEST_WORTH_DEFERRING, Outdated, Stored, Writer
from zajil.engine.queue.wakeups import Wakeups
from zajil.infra.batcher import GroupCommit
from zajil.infra.crypto import Vault
from zajil.infra.metrics import Metrics
from zajil.infra.settings import Settings
from zajil.journal import Journal

if TYPE_CHECKING:
    from zajil.infra.tracing.spans import Tracing

WEIGHT_PER_COMMIT = 1_024
"""This is about 90 single events, or 300 in batches. On SQLite every write waits for a commit, so each is short."""


class Publisher:
    def __init__(
        self,
        *,
        db: Database,
        settings: Settings,
        profiles: Profiles,
        clock: Clock,
        ids: Ids,
        vault: Vault,
        journal: Journal,
        checker: SchemaChecker,
        wakeups: Wakeups,
        metrics: Metrics,
        tracing: "Tracing | None",
    ) -> None:
        self._db, self._wakeups, self._metrics, self._tracing = db, wakeups, metrics, tracing
        self.writer = Writer(clock, ids, vault, journal)
        self.filters = FilterRunner()
        self.downgrader = Downgrader()
        self.subscriptions = SubscriptionCache(db, checker, profiles)
        self.fan_out = FanOut(db, clock, ids, wakeups, self.subscriptions)
        self.worker: LocalWorker | None = None
        """Set if this process also sends deliveries."""
        self.versioner = Versioner(self.downgrader, self.filters, self.subscriptions)
        self._router = Router(settings, profiles, clock, self.filters, self.versioner)
        self._rates = Rates(db, clock)
        self._left_some_to_claim = False
        self._next_large_commit_at = 0.0
        self._large_commits = asyncio.Lock()

        # A batch commits whole, however large. Large ones queue apart and commit one at a time, so that on
        # PostgreSQL nothing waits for them, and on SQLite nothing waits for more than one.
        self._small, self._large = (
            GroupCommit[Routed, Outcome](
                commit,
                most=WEIGHT_PER_COMMIT,
                weigh=attrgetter("weight"),
                owner=attrgetter("request.account_id"),
            )
            for commit in (partial(self._commit, may_lease=True), self._commit_large)
        )

    async def accept(self, request: PublishRequest) -> list[Receipt | None]:
        """Return once the events are on disk, in a commit shared with the requests that arrived meanwhile."""
        if self._tracing is not None and _is_untraced(request):
            return await self._traced(self.accept, request)
        if account := self.subscriptions.cached.get(request.account_id):
            try:
                return await self._accept(request, account, is_fresh=False)
            except (Outdated, RateLimited):
                # The cached rate limit may be out of date too, so both are tried again with a fresh read.
                pass
        return await self._accept(request, await self.subscriptions.fresh(request.account_id), is_fresh=True)

    async def accept_in_parts(self, request: PublishRequest) -> list[Receipt | None]:
        """Store the events in several commits. That is safe only if the sender retries and repeats are dropped."""
        if len(request.events) <= 1:
            return await self.accept(request) if request.events else []
        if self._tracing is not None and _is_untraced(request):
            return await self._traced(self.accept_in_parts, request)
        routed = await self.route_afresh(request)
        if original := routed.request.original:
            original.expect_resend([event.dedupe_key for event in request.events])
        receipts = []
        for part in _parts(list(map(weigh, request.events, routed.routes))):
            receipts += await self._store(routed.part(part))
        return receipts

    async def accept_mixed(self, batch: MixedBatch) -> list[Receipt | None]:
        """Store several accounts' events in one commit of their own. The receipts are in the order of the body."""
        async with AsyncExitStack() as spans, AsyncExitStack() as refunds:
            requests = [self._in_span(request, spans) for request in batch.requests]
            reads = [self.subscriptions.fresh(request.account_id) for request in requests]
            accounts = await asyncio.gather(*reads, return_exceptions=True)
            group, delivery_count = [], 0
            for request, account, positions in zip(requests, accounts, batch.positions, strict=True):
                if isinstance(account, BaseException):
                    raise _placed(account, positions) if isinstance(account, NotFound) else account
                if rate := account.max_events_per_second:
                    try:
                        await self._rates.spend(request.account_id, len(request.events), rate)
                    except RateLimited as refusal:
                        reason, wait = f"{request.account_id}: {refusal}", refusal.retry_after_seconds
                        raise RateLimited(reason, retry_after_seconds=wait) from None
                    refunds.push_async_callback(self._rates.refund, request.account_id, len(request.events))
                group.append(routed := await self.route_afresh(request, account))
                delivery_count += sum(route.delivery_count() for route in routed.routes)
                if delivery_count > MAX_DELIVERIES_PER_REQUEST and len(group) > 1:
                    raise too_many_deliveries()
            receipts = await self._commit_together(group, batch.positions)
            refunds.pop_all()
        return [receipts[position] for position in range(len(receipts))]

    async def route_afresh(self, request: PublishRequest, account: AccountRoutes | None = None) -> Routed:
        """Route a request that the caller will store in its own transaction. Pass `account` if it was just read."""
        account = account or await self.subscriptions.fresh(request.account_id)
        return await self._router.route(request, account, self.subscriptions.catalogue, is_fresh=True)

    async def check_for_new_account(self, request: PublishRequest) -> None:
        """Raise the error that a new account would get for this request, so that none is created for a refusal."""
        with suppress(NotFound):
            # The read is made only to bring the cached catalogue up to date.
            await self.subscriptions.fresh(request.account_id)
        for route in (await self.route_afresh(request, AccountRoutes(0, None, Subscriptions([]), None, 0))).routes:
            if route.refusal:
                raise route.refusal

    def announce(self, stored: Stored) -> None:
        """Count and log what `writer.store` stored, and wake the workers. Call this after the commit."""
        self._metrics.accepted.inc(stored.event_count)
        dead_letters.report(self._metrics, stored.dead)
        if stored.wakeups:
            self._wakeups.wake(stored.wakeups, stored.due_since)

    async def _traced(
        self, accept: Callable[[PublishRequest], Awaitable[list[Receipt | None]]], request: PublishRequest
    ) -> list[Receipt | None]:
        tracing = self._tracing
        assert tracing
        name, events = "receive" if request.source == "inbound" else "publish", request.events
        with tracing.publishing(name, request.caller, request.account_id, len(events)) as span:
            traced = [replace(event, trace_context=span.trace_context) for event in events]
            receipts = await accept(replace(request, events=traced))
            if len(receipts) == 1 and receipts[0]:
                span.stored_as(receipts[0].id, receipts[0].type)
        return receipts

    async def _accept(self, request: PublishRequest, account: AccountRoutes, *, is_fresh: bool) -> list[Receipt | None]:
        if request.account_uid is not None and request.account_uid != account.uid:
            raise NotFound.of("account", request.account_uid) if is_fresh else Outdated("The account has changed.")
        if request.account_version not in (None, account.version):
            raise Outdated("The account has changed.")
        rate = account.max_events_per_second if request.source == "publisher" else None
        if rate:
            await self._rates.spend(request.account_id, len(request.events), rate)
        try:
            routed = await self._router.route(request, account, self.subscriptions.catalogue, is_fresh=is_fresh)
            return await self._store(routed)
        except ZajilError:
            if rate:
                await self._rates.refund(request.account_id, len(request.events))
            raise

    async def _store(self, routed: Routed) -> list[Receipt | None]:
        routed.fans_out_later = is_large = routed.weight > WEIGHT_PER_COMMIT
        outcome = await (self._large if is_large else self._small).submit(routed)
        if isinstance(outcome, ZajilError):
            raise outcome
        if is_large and (ids := [receipt.id for receipt in outcome if receipt]):
            await self.fan_out.finish(routed.request.account_id, max(ids))
        return outcome

    def _in_span(self, request: PublishRequest, spans: AsyncExitStack) -> PublishRequest:
        if self._tracing is None:
            return request
        publishing = self._tracing.publishing("publish", request.caller, request.account_id, len(request.events))
        context = spans.enter_context(publishing).trace_context
        return replace(request, events=[replace(event, trace_context=context) for event in request.events])

    async def _commit_together(self, group: list[Routed], positions: list[list[int]]) -> dict[int, Receipt | None]:
        """Return the receipts by their events' positions. One refusal rolls back the whole transaction."""
        is_large = sum(routed.weight for routed in group) > WEIGHT_PER_COMMIT
        for routed in group:
            routed.fans_out_later = is_large

        def store(conn: Connection) -> tuple[Stored, list[list[Receipt | None]]]:
            stored, receipts = self.writer.store(conn, group), []
            for outcome, its_positions in zip(stored.outcomes, positions, strict=True):
                if isinstance(outcome, ZajilError):
                    raise _placed(outcome, its_positions)
                receipts.append(outcome)
            return stored, receipts

        async with self._turn_for_large_commit() if is_large else nullcontext():
            await self._db.require_room()
            stored, receipts = await self._db.write(store)
        self.announce(stored)
        for routed, its in zip(group, receipts, strict=True):
            if is_large and any(len(route.recipients) >= FEWEST_WORTH_DEFERRING for route in routed.routes):
                await self.fan_out.finish(routed.request.account_id, max(receipt.id for receipt in its if receipt))
        return dict(zip(chain(*positions), chain(*receipts), strict=True))

    @asynccontextmanager
    async def _turn_for_large_commit(self) -> AsyncIterator[None]:
        """Pause after each large commit, so that the writes that waited for it get through before the next."""
        async with self._large_commits:
            await asyncio.sleep(self._next_large_commit_at - time.monotonic())
            began = time.monotonic()
            try:
                yield
            finally:
                self._next_large_commit_at = (ended := time.monotonic()) + (ended - began) / 4

    async def _commit_large(self, group: Sequence[Routed]) -> list[Outcome]:
        async with self._turn_for_large_commit():
            return await self._commit(group, may_lease=False)

    async def _commit(self, group: Sequence[Routed], *, may_lease: bool) -> list[Outcome]:
        await self._db.require_room()
        dispatch = None
        if may_lease and (worker := self.worker):
            if self._left_some_to_claim:
                # Direct dispatch cannot overtake a backlog. Unless the worker may clear it first, each commit
                # finds one and adds to it, and direct dispatch stays off for as long as the load lasts.
                await worker.catch_up()
            dispatch = worker.new_reservation()
            worker.starts.allow_more(len(group))
        try:
            stored = await self._db.write(self.writer.store, group, dispatch)
            if dispatch:
                dispatch.commit()
        finally:
            if dispatch:
                dispatch.release()
        if may_lease:
            self._left_some_to_claim = bool(stored.wakeups)
        self.announce(stored)
        return stored.outcomes


def _placed(refusal: ZajilError, positions: Sequence[int]) -> ZajilError:
    """Make the refusal of one account's events name the event by its position in the whole batch."""
    field = refusal.field or "events[0].account_id"
    field = re.sub(r"(?<=^events\[)\d+", lambda index: str(positions[int(index[0])]), field)
    return type(refusal)(refusal.reason, code=refusal.code, field=field)


def _is_untraced(request: PublishRequest) -> bool:
    return bool(request.events) and request.events[0].trace_context is None


def _parts(weights: Iterable[int]) -> Iterator[slice]:
    """Split a list into slices that each fill at most half of a commit, which leaves room for other accounts."""
    start = total = 0
    for index, weight in enumerate(weights):
        if total and total + weight > WEIGHT_PER_COMMIT // 2:
            yield slice(start, index)
            start, total = index, 0
        total += weight
    yield slice(start, None)
