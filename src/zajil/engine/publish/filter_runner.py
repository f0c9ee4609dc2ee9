"""Run endpoints' filters, so that one account's costly ones leave most of the event loop's time to the others.

A filter starts on the event loop. One that needs many steps starts again in the sandbox, which accounts share fairly.
"""

import asyncio
import json
from collections.abc import Iterable
from time import monotonic, thread_time

from cachetools import LRUCache

from zajil.core.errors import Invalid, Overloaded
from zajil.core.filters import FEWEST_STEPS, Filter, FilterFailed, Subject
from zajil.core.matching import Subscription
from zajil.infra.sandbox import filters as filter_helper
from zajil.infra.sandbox.pool import HelperPool
from zajil.infra.sandbox.process import Stopped

# Compiled, a filter takes up to a hundred times the room of its text.
_CACHED_CHARACTERS = 512 * 2**10
_SLICE_SECONDS = 0.002
_PAUSE_PER_OVERRUN = 3
_ACCOUNTS_REMEMBERED = 10_000
# Both are far more than the largest event needs, so that a filter is stopped by its step limit and never by these.
_HELPER_MEMORY, _HELPER_SECONDS = 512 * 2**20, 60
_RETRY_SECONDS = 0.25


class FilterRunner:
    """Once an account has used a slice of time, it pauses for one loop iteration plus three times its overrun."""

    def __init__(self) -> None:
        self._compiled: LRUCache[str, tuple[Filter, int]] = LRUCache(_CACHED_CHARACTERS, getsizeof=lambda it: it[1])
        self._spent: dict[str, float] = {}
        self._paused: dict[str, asyncio.Event] = {}
        self._helpers = HelperPool(filter_helper.__name__, memory=_HELPER_MEMORY)

    async def sort(
        self, account_id: str, candidates: Iterable[Subscription], subject: Subject
    ) -> tuple[list[Subscription], frozenset[Subscription]]:
        """Return the subscriptions that get a delivery, and those among them whose filter failed."""
        recipients, failed = [], []
        for it in candidates:
            verdict = it.filter is None or await self.verdict(account_id, it.filter, subject)
            if verdict is not False:
                recipients.append(it)
            if verdict is None:
                failed.append(it)
        return recipients, frozenset(failed)

    async def verdict(self, account_id: str, filter: str, subject: Subject) -> bool | None:
        """Return whether the filter matches, or `None` if it failed or is in a form that only a newer Zajil knows."""
        try:
            return await self.matches(account_id, filter, subject)
        except (FilterFailed, Invalid):
            return None

    async def matches(self, account_id: str, filter: str, subject: Subject) -> bool:
        """Raises `FilterFailed`, and `Unavailable` if no helper can be started."""
        # All of the account's requests wait, or a hundred at once would take a hundred slices in a row.
        while pause := self._paused.get(account_id):
            await pause.wait()
        began, began_at = thread_time(), monotonic()
        try:
            if (compiled := self._compiled.get(filter)) is None:
                compiled = self._compiled[filter] = Filter(filter), len(filter)
            return compiled[0].matches(subject, steps=FEWEST_STEPS)
        except FilterFailed:
            if subject.allowance == FEWEST_STEPS:
                raise
        finally:
            # A costly filter is charged the wall time that it held the loop, which on a busy machine exceeds CPU time.
            computed = thread_time() - began
            self._charge(account_id, computed if computed < _SLICE_SECONDS else monotonic() - began_at)
        return await self._matches_in_sandbox(account_id, filter_helper.request(filter, subject))

    async def close(self) -> None:
        await self._helpers.close()

    async def _matches_in_sandbox(self, account_id: str, request: bytes) -> bool:
        while True:
            try:
                answer: bool | str = json.loads(await self._helpers.run(account_id, request, seconds=_HELPER_SECONDS))
            except Overloaded:
                # Wait instead of refusing, because a provider might never send its request again.
                await asyncio.sleep(_RETRY_SECONDS)
            except Stopped as stop:
                raise FilterFailed(f"The filter ran {stop} on this event. Make it simpler.") from None
            else:
                if isinstance(answer, str):
                    raise FilterFailed(answer)
                return answer

    def _charge(self, account_id: str, seconds: float) -> None:
        spent = self._spent.pop(account_id, 0) + seconds
        if spent >= _SLICE_SECONDS:
            self._paused[account_id] = asyncio.Event()
            pause = _PAUSE_PER_OVERRUN * (spent - _SLICE_SECONDS)
            asyncio.get_running_loop().call_later(pause, lambda: self._paused.pop(account_id).set())
            return
        if len(self._spent) >= _ACCOUNTS_REMEMBERED:
            self._spent.clear()
        self._spent[account_id] = spent
