"""`max_events_per_second`, for the whole installation. An account can save up one second's worth.

Where processes share the database, each takes a small part of the allowance from there, and spends it from memory. So
the limit holds however the traffic is spread over them.
"""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from math import ceil
from operator import attrgetter
from typing import NamedTuple

from sqlalchemy import Connection

from zajil.core.clock import SECOND, Clock, Micros
from zajil.core.errors import Overloaded, RateLimited, Unavailable
from zajil.db.engines.database import Database
from zajil.engine.publish import queries
from zajil.infra.batcher import GroupCommit

# A process takes this part of what is left, so that many can each hold some without using it all up.
_PART_TAKEN = 0.1
# It takes at least this part of a second's worth, which bounds how often it asks.
_LEAST_TAKEN = 0.02
_ASKS_PER_COMMIT = 500


class _Ask(NamedTuple):
    account_id: str
    rate: float
    events: int
    """A negative number gives that many back."""


class _Grant(NamedTuple):
    events: int
    full_at: Micros
    """When the account will have its whole allowance again."""


@dataclass
class _Allowance:
    """What one process knows of an account's allowance."""

    rate: float
    held: int = 0
    full_at: Micros = 0
    asking: asyncio.Lock = field(default_factory=asyncio.Lock)


class Rates:
    def __init__(self, db: Database, clock: Clock) -> None:
        self._db, self._clock = db, clock
        self._allowances: dict[str, _Allowance] = {}
        self._asks = GroupCommit[_Ask, _Grant](self._commit, most=_ASKS_PER_COMMIT, owner=attrgetter("account_id"))

    async def spend(self, account_id: str, count: int, rate: float) -> None:
        """A batch may overdraw the allowance, or one larger than the rate could never pass. Later requests wait."""
        allowance = self._allowances.get(account_id)
        if allowance is None or allowance.rate != rate:
            allowance = self._allowances[account_id] = _Allowance(rate)
        if allowance.held < count:
            async with allowance.asking:
                if allowance.held < count and _left(rate, allowance.full_at, self._clock.now()) >= 1:
                    await self._ask(account_id, allowance, count)
        if allowance.held < count:
            wait = (1 - _left(rate, allowance.full_at, self._clock.now())) / rate
            raise RateLimited(
                f"This account may publish {rate:g} events a second. Nothing was stored: wait, then send it again.",
                retry_after_seconds=max(1, ceil(wait)),
            )
        allowance.held -= count

    async def refund(self, account_id: str, count: int) -> None:
        """A large batch that was refused goes back to where every process can spend it."""
        allowance = self._allowances[account_id]
        if allowance.held + count <= _PART_TAKEN * allowance.rate:
            allowance.held += count
            return
        with suppress(Unavailable, Overloaded):
            await self._ask(account_id, allowance, -count)

    async def _ask(self, account_id: str, allowance: _Allowance, count: int) -> None:
        ask = _Ask(account_id, allowance.rate, count)
        if self._db.is_shared:
            grant = await self._asks.submit(ask)
        else:
            grant = _grant(ask, allowance.full_at, self._clock.now(), with_spare=False)
        allowance.held += max(0, grant.events)
        allowance.full_at = grant.full_at

    async def _commit(self, asks: Sequence[_Ask]) -> list[_Grant]:
        return await self._db.write(self._grant_all, asks)

    def _grant_all(self, conn: Connection, asks: Sequence[_Ask]) -> list[_Grant]:
        before = queries.lock_allowances(conn, {ask[:2] for ask in asks}, now=self._clock.now())
        after, grants, now = dict(before), [], self._clock.now()
        for ask in asks:
            grants.append(grant := _grant(ask, after[ask[:2]], now, with_spare=True))
            after[ask[:2]] = grant.full_at
        queries.save_allowances(conn, before, after)
        return grants


def _left(rate: float, full_at: Micros, now: Micros) -> float:
    return max(1.0, rate) - max(0, full_at - now) * rate / SECOND


def _grant(ask: _Ask, full_at: Micros, now: Micros, *, with_spare: bool) -> _Grant:
    events, left = ask.events, _left(ask.rate, full_at, now)
    if events > 0 and left < 1:
        return _Grant(0, full_at)
    if events > 0 and with_spare:
        events = max(events, int(_PART_TAKEN * left), int(_LEAST_TAKEN * ask.rate))
    # Rounded down, so that the last event of a second's worth still fits.
    return _Grant(events, max(full_at, now) + int(events * SECOND // ask.rate))
