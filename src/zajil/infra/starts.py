"""Limit how many attempts, or requests, start in one iteration of the event loop, with tenants taking turns.

An event needs about a dozen iterations to get from its request to its send. If one tenant could start hundreds of
attempts in an iteration, each of those dozen would take tens of milliseconds for everyone else.
"""

import asyncio
from collections.abc import Hashable
from time import monotonic

from zajil.infra.fair_queue import FairQueue

WEIGHT_PER_ROUND = 12
# When other work makes the iterations long, this much weight still starts each second. It costs little of that time.
_WEIGHT_PER_SECOND = 400
_MOST_EXTRA = 96
# This many attempts keep the loop busy for about as long as a commit takes.
_ENOUGH_WAITING = 2 * WEIGHT_PER_ROUND


class Starts:
    def __init__(self) -> None:
        self._queue: FairQueue[Hashable, tuple[asyncio.Future[None], int]] = FairQueue()
        self._spent = 0
        self._extra = 0
        self._round_began_at = 0.0

    def wait(self, tenant: Hashable, weight: int) -> asyncio.Future[None] | None:
        """Return what to await before starting, or `None` to start now. An ordinary attempt weighs 1."""
        if self._spent < WEIGHT_PER_ROUND or (self._extra and not self._queue.waiting):
            self._spend(weight)
            return None
        turn: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        self._queue.push(tenant, (turn, weight))
        return turn

    def has_enough_waiting(self, tenant: Hashable) -> bool:
        """Whether giving this tenant more to start would only lengthen its queue."""
        return len(self._queue.queues.get(tenant, ())) > _ENOUGH_WAITING

    def allow_more(self, weight: int) -> None:
        """Raise the limit once. Each accepted event does, so that a flood of publishing cannot starve sending."""
        self._extra = min(_MOST_EXTRA, self._extra + weight)

    def _spend(self, weight: int) -> None:
        if not self._spent:
            self._round_began_at = monotonic()
            asyncio.get_running_loop().call_soon(self._begin_round)
        if self._spent >= WEIGHT_PER_ROUND:
            self._extra -= min(weight, self._extra)
        self._spent += weight

    def _begin_round(self) -> None:
        self._spent = 0
        if self._queue.waiting:
            self.allow_more(int((monotonic() - self._round_began_at) * _WEIGHT_PER_SECOND))
        while self._queue.waiting and (self._spent < WEIGHT_PER_ROUND or self._extra):
            turn, weight = self._queue.pop()
            if not turn.done():
                turn.set_result(None)
                self._spend(weight)
