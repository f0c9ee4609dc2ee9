"""The worker. Each cycle is one transaction that records what has ended and claims what there is room for."""

import asyncio
import time
from collections import deque
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from random import Random

from sqlalchemy import Connection

from zajil.core.clock import MILLISECOND, Clock, Micros
from zajil.core.deliveries import Delivery
from zajil.core.errors import Unavailable
from zajil.db.engines.database import Database
from zajil.engine.deliver.attempting import AttemptRunner
from zajil.engine.deliver.backlogs import Backlogs
from zajil.engine.deliver.capacity import Capacity
from zajil.engine.deliver.claiming import Lease, Reservation, Unfinished
from zajil.engine.deliver.endpoint import Endpoint
from zajil.engine.deliver.endpoint_cache import EndpointCache
from zajil.engine.deliver.gathering import Gatherer
from zajil.engine.deliver.ownership import Ownership
from zajil.engine.deliver.recording import Recorder
from zajil.engine.deliver.scanning import POLL_SECONDS, Scanner
from zajil.engine.log.recent_events import SMALL_BODY, RecentEvents
from zajil.engine.publish.publisher import Publisher
from zajil.engine.queue import leases
from zajil.engine.queue.leases import Result
from zajil.engine.queue.wakeups import Wakeup, Wakeups
from zajil.infra.logs import log
from zajil.infra.starts import Starts

GRACE_SECONDS = 5.0

# This is few enough that opening a connection to each does not hold up the event loop for long.
_ENDPOINTS_PER_CYCLE = 64
_WITHOUT_ROOM_FOR: Micros = 200 * MILLISECOND
_CATCH_UP_SECONDS = 0.03
_NEW_CONNECTION_WEIGHT = 4
# A success that nothing waits for is recorded with those that follow it, since a transaction costs as much as dozens.
_RECORDING_WAITS_SECONDS = 0.04
_MOST_WAITING_TO_BE_RECORDED = 256
# The database ends any transaction that has been left for this long.
_IN_DOUBT_SECONDS = 30


class Dispatcher:
    def __init__(
        self,
        db: Database,
        clock: Clock,
        chance: Random,
        endpoints: EndpointCache,
        runner: AttemptRunner,
        recorder: Recorder,
        *,
        slots: int,
    ) -> None:
        self._db, self._clock, self._chance, self._runner, self._recorder = db, clock, chance, runner, recorder
        self._capacity = Capacity(slots)
        self._gatherer = Gatherer(RecentEvents(), runner.sender.ids, chance)
        self.ownership = Ownership(db, self)
        self._cycle_is_due = asyncio.Event()
        self._backlogs = Backlogs(clock, self._cycle_is_due.set)
        self._scanner = Scanner(db, clock, chance, endpoints.profiles, self.ownership, self._capacity, self._backlogs)
        self.scan, self.problems = self._scanner.scan, self._scanner.problems
        self.starts = Starts()
        self.endpoints = endpoints
        self._at_their_limit: set[str] = set()
        self._in_flight: set[asyncio.Task[None]] = set()
        self._ended_since_last_cycle: list[tuple[Lease, list[Result]]] = []
        self._recording_timer: asyncio.TimerHandle | None = None
        self._to_record: list[tuple[Endpoint, Result]] = []
        self._to_hand_back: list[Delivery] = []
        self._to_abandon: list[Delivery] = []
        self._in_doubt: deque[tuple[float, list[Delivery]]] = deque()
        self._one_cycle_at_a_time = asyncio.Lock()
        self._claim_ended = asyncio.Event()
        self._stopping = False
        self._publisher: Publisher | None = None
        recorder.metrics.unsupported.set_function(endpoints.count_unreadable)
        recorder.metrics.in_flight.set_function(lambda: len(self._in_flight))

    def listen(self, wakeups: Wakeups, publisher: Publisher) -> None:
        """From now on, get this process's wake-ups, and take its new deliveries by direct dispatch."""
        wakeups.dispatcher, wakeups.is_local = self.wake, self.ownership.may_claim
        publisher.worker, self._publisher = self, publisher

    def wake(self, wakeups: Iterable[Wakeup], since: Micros = 0) -> None:
        self._backlogs.wake((wakeup for wakeup in wakeups if self.ownership.may_claim(wakeup[1])), since)

    def busy_endpoints(self) -> set[str]:
        return {
            # A claim that outlasted its shard would take the next owner's deliveries for those of a crash.
            *self._backlogs.claiming,
            *self._capacity.by_endpoint,
            *(lease.endpoint.id for lease, _ in self._ended_since_last_cycle),
            *(endpoint.id for endpoint, _ in self._to_record),
            *(delivery.endpoint_id for delivery in (*self._to_hand_back, *self._to_abandon)),
        }

    def on_endpoints_gained(self) -> None:
        self._scanner.request()

    def on_evicted(self) -> None:
        for task in self._in_flight:
            # A task that is cancelled before its first step would never release its slot.
            task.get_loop().call_soon(task.cancel)

    def new_reservation(self) -> Reservation:
        return Reservation(
            self.ownership,
            self._backlogs,
            self._capacity,
            self.endpoints,
            self._gatherer,
            self._clock,
            self._start,
            self._doubt,
        )

    def _doubt(self, deliveries: list[Delivery]) -> None:
        """A transaction that seemed to fail may have committed, or may yet, and nothing else would end its claims."""
        self._in_doubt.append((time.monotonic() + _IN_DOUBT_SECONDS, [_without_data(it) for it in deliveries]))

    async def _hand_back_doubtful(self) -> None:
        began, doubtful = time.monotonic(), list(self._in_doubt)
        await self._db.write(leases.hand_back_if_held, [it for _, deliveries in doubtful for it in deliveries])
        for until, _ in doubtful:
            if until < began:
                self._in_doubt.popleft()
        self._scanner.request()

    async def catch_up(self) -> None:
        if self._backlogs.ready or self._backlogs.claiming:
            with suppress(TimeoutError):
                async with asyncio.timeout(_CATCH_UP_SECONDS):
                    await self._claim_ended.wait()

    async def scan_when_due(self) -> float:
        """A step for `Loops`."""
        if self._in_doubt:
            await self._hand_back_doubtful()
        if self._scanner.is_due:
            await self._scanner.scan()
        return POLL_SECONDS

    async def work(self) -> float:
        """Wait for a wake-up or an ended attempt, then run a cycle. A step for `Loops`."""
        await self._cycle_is_due.wait()
        self._cycle_is_due.clear()
        try:
            await self.run_cycle()
        except Exception:
            self._cycle_is_due.set()
            raise
        return 0

    async def run_cycle(self) -> None:
        async with self._one_cycle_at_a_time:
            self._collect_ended()
            limit = 0 if self._stopping else min(_ENDPOINTS_PER_CYCLE, self._capacity.free)
            accounts = self._backlogs.begin_claim(limit, self._capacity.has_room)
            if not (accounts or self._to_record or self._to_hand_back or self._to_abandon):
                return
            try:
                await self._transact(accounts)
            except Unavailable:
                raise
            except Exception:
                await self._record_one_by_one()
                await self._claim_one_by_one(accounts)
                raise
            finally:
                if accounts:
                    self._backlogs.end_claim()
                    self._claim_ended.set()
                    self._claim_ended.clear()
            if len(accounts) == limit > 0:
                self._cycle_is_due.set()

    async def _transact(self, accounts: dict[str, str]) -> None:
        """Record what has ended, and claim from these endpoints, each given with its account."""
        reservation, abandoned = self.new_reservation(), list(self._to_abandon)
        cursors = {id: self._backlogs.claiming[id] for id in accounts}
        try:
            unfinished = await self._db.write(self._record_and_claim, cursors, reservation, abandoned)
            reservation.commit()
        finally:
            reservation.release()
        self._to_record, self._to_hand_back = [], []
        del self._to_abandon[: len(abandoned)]
        if abandoned:
            self._scanner.request()
        self._follow_up(unfinished, accounts)

    def _record_and_claim(
        self, conn: Connection, cursors: Mapping[str, Micros], reservation: Reservation, abandoned: list[Delivery]
    ) -> Unfinished:
        # The transaction runs again after a lost race, so what the last run reserved is released first.
        reservation.release()
        if not self.ownership.is_proven(conn, reservation.epoch):
            return Unfinished()
        self._record(conn, self._to_record)
        leases.hand_back_if_held(conn, self._to_hand_back)
        leases.abandon_if_held(conn, abandoned, now=self._clock.now(), chance=self._chance)
        return reservation.claim(conn, cursors) if cursors else Unfinished()

    def _record(self, conn: Connection, ended: list[tuple[Endpoint, Result]]) -> None:
        """What was claimed before an eviction is now another worker's to send, and its result is dropped."""
        if self.ownership.is_proven(conn, epoch := self.ownership.epoch):
            self._recorder.record(conn, [it for it in ended if leases.epoch_of(it[1].delivery) == epoch])

    async def _record_one_by_one(self) -> None:
        """Keep one result that cannot be recorded from holding up the rest. It counts as a crash."""
        while self._to_record:
            try:
                await self._db.write(self._record, self._to_record[:1])
            except Unavailable:
                raise
            except Exception:
                log.exception("attempt could not be recorded", delivery_id=self._to_record[0][1].delivery.id)
                self._to_abandon.append(self._to_record[0][1].delivery)
            del self._to_record[0]

    async def _claim_one_by_one(self, accounts: dict[str, str]) -> None:
        """Keep one endpoint whose claim fails from holding up the rest, which every scan would group with it."""
        for id, account_id in accounts.items():
            try:
                await self._transact({id: account_id})
            except Unavailable:
                raise
            except Exception as error:
                log.error("deliveries could not be claimed", endpoint_id=id, error=type(error).__name__)

    def _collect_ended(self) -> None:
        if self._recording_timer:
            self._recording_timer.cancel()
        ended, self._ended_since_last_cycle, self._recording_timer = self._ended_since_last_cycle, [], None
        now = self._clock.now()
        for (deliveries, endpoint, _, _, _), results in ended:
            if results:
                endpoint.note_times(waiting=now - results[-1].attempt.ended_at)
            if len(results) < len(deliveries):
                tried = {result.delivery.id for result in results}
                untried = [delivery for delivery in deliveries if delivery.id not in tried]
                self._to_hand_back += untried
                self.wake([(endpoint.account_id, endpoint.id)], min(delivery.due_at for delivery in untried))
            for result in results:
                self._to_record.append((endpoint, result))
                endpoint.kept_its_connection = result.attempt.timings.connect is None
            self._wake_after(endpoint, results)
        self._recorder.report([result for _, results in ended for result in results])

    def _wake_after(self, endpoint: Endpoint, results: list[Result]) -> None:
        """Claim again if the end of this request has freed a slot, a delivery behind it, or one of its own."""
        wakeup = _, id = endpoint.account_id, endpoint.id
        # An endpoint that timed out waits for the next scan, so that it cannot keep its slot from the others.
        timed_out = bool(results) and results[-1].attempt.cause == "timeout"
        for delivery, attempt, decision in results:
            if delivery.ordering_key is not None or (id in self._at_their_limit and not timed_out):
                self.wake([wakeup], attempt.ended_at)
            if decision.due_at is not None and not timed_out:
                self._backlogs.wake_at(wakeup, decision.due_at)
        if not timed_out or id not in self._capacity.by_endpoint:
            self._at_their_limit.discard(id)

    def _follow_up(self, unfinished: Unfinished, accounts: dict[str, str]) -> None:
        for id in accounts:
            self._backlogs.advance(id, unfinished.cursors.get(id))
        for id, moment in unfinished.ask_again_at.items():
            self._backlogs.wake_at((accounts[id], id), moment)
        for id, moment in unfinished.filling_until.items():
            self._backlogs.wait_to_fill((accounts[id], id), moment)
        just_ended = (
            {lease.endpoint.id for lease, _ in self._ended_since_last_cycle} if unfinished.at_their_limit else ()
        )
        for id in unfinished.at_their_limit:
            if id in self._capacity.by_endpoint or id in just_ended:
                self._at_their_limit.add(id)
            else:
                # Other endpoints have the slots or the memory, and no attempt of its own will end to wake it.
                self._backlogs.wake_at((accounts[id], id), self._clock.now() + _WITHOUT_ROOM_FOR)

    def _start(self, lease: Lease) -> None:
        # The task removes itself, since a callback for that would cost a step of the loop.
        self._in_flight.add(asyncio.get_running_loop().create_task(self._run_attempt(lease)))

    async def _run_attempt(self, lease: Lease) -> None:
        results: list[Result] = []
        try:
            if admitted := self.starts.wait(lease.endpoint.account_id, _weight(lease)):
                await admitted
            began = self._clock.now()
            results = await self._runner.run(lease, self.ownership)
            lease.endpoint.note_times(waiting=began - lease.send_at, sending=self._clock.now() - began)
            self._ended_since_last_cycle.append((lease, results))
        except asyncio.CancelledError:
            self._ended_since_last_cycle.append((lease, []))
            raise
        except Exception:
            # Handing it back would send it again without end. It counts as a crash instead, which backs off.
            log.exception("attempt has no outcome", delivery_id=lease.deliveries[0].id)
            self._to_abandon += lease.deliveries
        finally:
            self._in_flight.discard(asyncio.current_task())
            self._capacity.release(lease.endpoint.account_id, lease.endpoint.id, lease.reserved_bytes)
            if self._cycle_is_due.is_set() or not self._can_wait(lease, results):
                self._cycle_is_due.set()
            elif self._recording_timer is None:
                loop = asyncio.get_running_loop()
                self._recording_timer = loop.call_later(_RECORDING_WAITS_SECONDS, self._cycle_is_due.set)

    def _can_wait(self, lease: Lease, results: list[Result]) -> bool:
        """Whether these are successes that hold up no other delivery, and keep no large body in memory."""
        endpoint = lease.endpoint
        # While its endpoint has claimed deliveries that are yet to start, the next would gain nothing from this slot.
        is_supplied = endpoint.id in self._capacity.by_endpoint and self.starts.has_enough_waiting(endpoint.account_id)
        has_more_to_claim = bool(self._backlogs.ready) or endpoint.id in self._backlogs
        if lease.reserved_bytes > SMALL_BODY or (has_more_to_claim and not is_supplied):
            return False
        for delivery, attempt, _ in results:
            if attempt.cause or attempt.answer.gone or delivery.ordering_key is not None:
                return False
        is_whole = len(results) == len(lease.deliveries)
        return is_whole and len(self._ended_since_last_cycle) < _MOST_WAITING_TO_BE_RECORDED

    async def stop(self, *, grace_seconds: float = GRACE_SECONDS) -> None:
        """Take no more work, let attempts finish for a while, and hand back those that have not."""
        self._stopping = True
        if self._publisher:
            self._publisher.worker = None
        async with self._one_cycle_at_a_time:
            self._backlogs.stop()
        if self._in_flight:
            _, unfinished = await asyncio.wait(self._in_flight, timeout=grace_seconds)
            for task in unfinished:
                task.cancel()
            await asyncio.gather(*unfinished, return_exceptions=True)
        try:
            await self.run_cycle()
            await self.ownership.leave()
        except Unavailable as error:
            log.error("last attempts not recorded; they will be made again", error=error.detail)


def _without_data(delivery: Delivery) -> Delivery:
    return replace(delivery, event=replace(delivery.event, data=b""))


def _weight(lease: Lease) -> int:
    """Opening a connection costs several times as much as a request, and large requests cost by their size."""
    return (1 if lease.endpoint.kept_its_connection else _NEW_CONNECTION_WEIGHT) + lease.reserved_bytes // SMALL_BODY
