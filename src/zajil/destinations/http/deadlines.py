"""Deadlines that fall close together share a timer, since few are ever reached and a timer for each is costly."""

import asyncio
from collections.abc import Callable, Hashable
from math import ceil
from time import monotonic
from typing import Generic, TypeVar

Item = TypeVar("Item", bound=Hashable)

_TICKS_PER_SECOND = 100


class Deadlines(Generic[Item]):
    def __init__(self, on_expiry: Callable[[Item], None]) -> None:
        self._on_expiry = on_expiry
        self._by_tick: dict[int, tuple[set[Item], asyncio.TimerHandle]] = {}

    def add(self, item: Item, seconds: float) -> int:
        """Return the tick at which it expires, which `remove` needs."""
        now = monotonic()
        tick = ceil((now + seconds) * _TICKS_PER_SECOND)
        if tick not in self._by_tick:
            timer = asyncio.get_running_loop().call_later(tick / _TICKS_PER_SECOND - now, self._expire, tick)
            self._by_tick[tick] = set(), timer
        self._by_tick[tick][0].add(item)
        return tick

    def remove(self, item: Item, tick: int) -> None:
        if due := self._by_tick.get(tick):
            items, timer = due
            items.discard(item)
            if not items:
                timer.cancel()
                del self._by_tick[tick]

    def _expire(self, tick: int) -> None:
        for item in self._by_tick.pop(tick)[0]:
            self._on_expiry(item)
