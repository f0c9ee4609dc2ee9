"""One worker's lease on its shards: heartbeats, the eviction of silent workers, and rebalancing.

No two clocks are ever compared. A worker trusts its lease for `LEASE_SECONDS` from before it sent a heartbeat, and
the others evict it once they have seen no new one for `EVICT_AFTER_SECONDS`, each by its own monotonic clock.
"""

import asyncio
import secrets
from collections import defaultdict
from collections.abc import Awaitable, Callable, Iterable
from contextlib import suppress
from typing import Protocol

from sqlalchemy import Connection

from zajil.core.clock import seconds_since_boot
from zajil.core.errors import Unavailable
from zajil.db.engines import locks
from zajil.db.engines.database import Database
from zajil.engine.queue import workers
from zajil.engine.queue.workers import SHARDS, Standing, shard_of
from zajil.infra.logs import log

HEARTBEAT_SECONDS = 1.0
LEASE_SECONDS = 5.0
EVICT_AFTER_SECONDS = 6.0
_AWAITING_SHARDS_SECONDS = 0.25


class Owner(Protocol):
    def busy_endpoints(self) -> Iterable[str]:
        """Those with a delivery that is being claimed, is in flight, or is not recorded yet."""

    def on_endpoints_gained(self) -> None:
        """There may be work whose wake-ups went to another worker, or were ignored while a shard drained."""

    def on_evicted(self) -> None: ...


class Ownership:
    def __init__(self, db: Database, owner: Owner) -> None:
        self._db, self._owner = db, owner
        self.elapsed: Callable[[], float] = seconds_since_boot
        self.epoch = 0
        """Zero until this worker has joined."""
        self.shards: frozenset[int] = frozenset()
        self._assigned: frozenset[int] = frozenset()
        self._lease_ends_at = 0.0
        self._last_heard: dict[int, tuple[int, float]] = {}
        # A shard is released once it is idle. Until then it is draining, which stops all claims in it, or it waits for
        # its slow endpoints, which stops only theirs.
        self._draining: set[int] = set()
        self._slow: set[str] = set()
        self._running_jobs: set[str] = set()
        self._has_left = False
        self._one_at_a_time = asyncio.Lock()

    @property
    def is_current(self) -> bool:
        """Whether it is certain that no other worker has taken this one's shards."""
        return self.elapsed() < self._lease_ends_at

    def owns(self, name: str) -> bool:
        return shard_of(name) in self.shards and self.is_current

    async def run_if_owned(self, job: str, run_pass: Callable[[], Awaitable[bool]]) -> bool | None:
        """Return `None` if the job is another worker's. The shard of its name is kept until the pass ends."""
        if not (self.owns(job) and self.may_claim(job)):
            return None
        self._running_jobs.add(job)
        try:
            return await run_pass()
        finally:
            self._running_jobs.remove(job)

    def may_claim(self, endpoint_id: str) -> bool:
        shard = shard_of(endpoint_id)
        return shard in self.shards and shard not in self._draining and endpoint_id not in self._slow

    def is_proven(self, conn: Connection, epoch: int) -> bool:
        """Whether this transaction may write as `epoch`. It costs no round trip."""
        return epoch == self.epoch and locks.began_as_owner(conn, epoch)

    async def confirm(self, epoch: int) -> bool:
        """Return whether what was claimed under `epoch` may be sent now. A lease that has run out is renewed first."""
        if not self.is_current and epoch == self.epoch:
            with suppress(Unavailable):
                await asyncio.shield(self._renew_if_lapsed(epoch))
        return epoch == self.epoch and self.is_current

    async def _renew_if_lapsed(self, epoch: int) -> None:
        async with self._one_at_a_time:
            if not self.is_current and epoch == self.epoch:
                await self._beat()

    async def renew(self) -> float:
        """Join if need be, and send a heartbeat. A step for `Loops`."""
        async with self._one_at_a_time:
            if self._has_left:
                return HEARTBEAT_SECONDS
            if not self.epoch:
                await self._join()
            if self._db.is_shared:
                await self._beat()
        return HEARTBEAT_SECONDS if self.epoch and self._assigned <= self.shards else _AWAITING_SHARDS_SECONDS

    async def leave(self) -> None:
        """Give up every shard at once. Call this only when nothing is in flight."""
        async with self._one_at_a_time:
            epoch, self._has_left = self.epoch, True
            self._forget()
            if epoch:
                await self._db.write(workers.leave, epoch)

    async def _join(self) -> None:
        # Not the injected source of chance: workers that were seeded alike must still differ.
        epoch = 1 + secrets.randbelow(2**31 - 1)
        await self._db.write(workers.join if self._db.is_shared else workers.join_alone, epoch)
        self.epoch = self._db.epoch = epoch
        if not self._db.is_shared:
            self.shards, self._lease_ends_at = frozenset(range(SHARDS)), float("inf")

    async def _beat(self) -> None:
        began = self.elapsed()
        if not self.is_current:
            # The database may have been out of everyone's reach, so the others' silence meanwhile proves nothing.
            self._last_heard.clear()
        silent = {epoch: beats for epoch, (beats, at) in self._last_heard.items() if began - at >= EVICT_AFTER_SECONDS}
        idle = self._drain()
        self.shards -= idle
        standing = await self._db.write(workers.beat, self.epoch, release=idle, evict=silent)
        if standing is None:
            log.warning("worker was evicted for its silence, and will join again")
            self._forget()
            self._owner.on_evicted()
        else:
            self._lease_ends_at = began + LEASE_SECONDS
            self._accept(standing)

    def _accept(self, standing: Standing) -> None:
        now, before = self.elapsed(), self._last_heard
        self._last_heard = {
            epoch: before[epoch] if epoch in before and before[epoch][0] == beats else (beats, now)
            for epoch, beats in standing.others.items()
        }
        if standing.evicted:
            log.warning("silent workers evicted", count=len(standing.evicted))
        gained = standing.owned - self.shards
        self.shards, self._assigned = standing.owned, standing.assigned
        if gained:
            self._owner.on_endpoints_gained()

    def _drain(self) -> set[int]:
        """Take the next step with each shard that falls to another worker, and return those that are idle."""
        surplus = self.shards - self._assigned
        busy: dict[int, set[str]] = defaultdict(set)
        for id in (*self._owner.busy_endpoints(), *self._running_jobs) if surplus else ():
            if (shard := shard_of(id)) in surplus:
                busy[shard].add(id)
        # An endpoint that hangs would otherwise hold up the rest of its shard for a whole deadline.
        slow = {shard: ids if shard in self._draining else ids & self._slow for shard, ids in busy.items()}
        if self._draining or self._slow:
            self._owner.on_endpoints_gained()
        self._slow = set().union(*slow.values())
        self._draining = {shard for shard in busy if not slow[shard]}
        return set(surplus - busy.keys())

    def _forget(self) -> None:
        self.epoch = self._db.epoch = 0
        self.shards = self._assigned = frozenset()
        self._lease_ends_at, self._draining, self._slow = 0.0, set(), set()
