"""Tell an endpoint's owner that it has new work. Wake-ups may be lost, because the owner's scan finds the work too."""

import asyncio
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import TypeAlias

from zajil.core.clock import Clock, Micros
from zajil.core.errors import Unavailable
from zajil.db.engines.database import Database
from zajil.engine.queue.waiting import WaitingRoom

Wakeup: TypeAlias = tuple[str, str]
"""An account's id and an endpoint's."""

# PostgreSQL takes 8,000 bytes in one notification, and a wake-up is at most 130.
_WAKEUPS_PER_MESSAGE = 60
_MESSAGES_AT_ONCE = 20
# Each message costs its readers a transaction, so under load the wake-ups of several commits share one. The pause
# after a message grows with the wake-ups that it stood for, which keeps it short while there are few.
_PAUSE_SECONDS, _PAUSE_FOR_A_WAKEUP_SECONDS, _LONGEST_PAUSE_SECONDS = 0.005, 0.002, 0.06


class Wakeups:
    def __init__(self, db: Database, clock: Clock) -> None:
        self._db = db
        self._unsent: set[Wakeup] = set()
        self._unsent_since: Micros = 0
        self._unsent_count = 0
        self._sending: asyncio.Task[None] | None = None
        self.dispatcher: Callable[[Iterable[Wakeup], Micros], None] | None = None
        self.is_local: Callable[[str], bool] = lambda endpoint_id: False
        self.waiting = WaitingRoom(db, clock)

    def wake(self, wakeups: Iterable[Wakeup], since: Micros = 0) -> None:
        """Call this after the commit. None of the new work is due before `since`, so the owner looks from there.

        Wake-ups for endpoints that this process does not own go to all the others.
        """
        wakeups = list(wakeups)
        if self.waiting.by_endpoint:
            self.waiting.wake(endpoint_id for _, endpoint_id in wakeups)
        if self.dispatcher:
            self.dispatcher(wakeups, since)
            wakeups = [wakeup for wakeup in wakeups if not self.is_local(wakeup[1])]
        if not wakeups:
            return
        self._unsent_since = min(since, self._unsent_since) if self._unsent else since
        self._unsent.update(wakeups)
        self._unsent_count += len(wakeups)
        if self._sending is None or self._sending.done():
            self._sending = asyncio.create_task(self._send())

    async def _send(self) -> None:
        # Outside the publishing transaction, since NOTIFY serialises the commits that use it.
        with suppress(Unavailable):
            while self._unsent:
                wakeups, self._unsent = list(self._unsent)[: _WAKEUPS_PER_MESSAGE * _MESSAGES_AT_ONCE], set()
                since, count, self._unsent_count = self._unsent_since, self._unsent_count, 0
                for start in range(0, len(wakeups), _WAKEUPS_PER_MESSAGE):
                    pairs = map(" ".join, wakeups[start : start + _WAKEUPS_PER_MESSAGE])
                    await self._db.notify(",".join((str(since), *pairs)))
                await asyncio.sleep(min(_PAUSE_SECONDS + count * _PAUSE_FOR_A_WAKEUP_SECONDS, _LONGEST_PAUSE_SECONDS))

    async def listen(self) -> None:
        await self._db.listen(self._on_message)

    def _on_message(self, message: str) -> None:
        since, *wakeups = message.split(",")
        if self.dispatcher and since.isdecimal():
            pairs = (wakeup.partition(" ") for wakeup in wakeups)
            self.dispatcher(((account_id, endpoint_id) for account_id, _, endpoint_id in pairs), int(since))

    async def close(self) -> None:
        await self.waiting.close()
        if self._sending:
            await self._sending
