"""Keep the time from going back across restarts, and the same in all processes that share a database."""

from typing import NamedTuple

from sqlalchemy import Connection, text

from zajil.core.clock import MILLISECOND, MINUTE, SECOND, Clock, Micros
from zajil.db import tables
from zajil.db.engines.database import Database
from zajil.db.rows import fetch_one, select_as
from zajil.infra.logs import log

_SAVED_EVERY: Micros = 10 * SECOND
# How far a process can have got past what it last saved.
_UNSAVED_AT_MOST: Micros = 15 * SECOND
_AGREED_WITHIN: Micros = 50 * MILLISECOND
LEAD_WORTH_A_WARNING: Micros = MINUTE

_SAVE = text(
    """INSERT INTO clock (id, reached, wall) VALUES (1, :reached, :wall)
    ON CONFLICT (id) DO UPDATE SET reached = :reached, wall = :wall WHERE clock.reached <= :reached"""
)


class Saved(NamedTuple):
    reached: Micros
    wall: Micros

    def time_at(self, wall: Micros) -> Micros:
        """What the clock that was saved reads by now, unless the wall clock has stepped back again."""
        return max(wall, self.reached + max(0, wall - self.wall) // 2)

    def is_outdated(self, now: Micros, wall: Micros) -> bool:
        return not -_AGREED_WITHIN <= wall - self.wall <= _SAVED_EVERY or now - self.time_at(wall) > _AGREED_WITHIN


def last_saved(conn: Connection) -> Saved | None:
    return fetch_one(conn, Saved, select_as(Saved, tables.clock))


class Timekeeper:
    def __init__(self, db: Database, clock: Clock) -> None:
        self._db, self._clock = db, clock
        self._has_warned = False

    async def resume(self) -> None:
        """Call this before anything reads the clock. It writes nothing, so it works on a full disk."""
        saved = await self._follow()
        if saved and (step := saved.wall - self._clock.wall()) > 0:
            self._clock.catch_up(saved.reached + min(step, _UNSAVED_AT_MOST))

    async def keep(self) -> None:
        """Call this every few seconds."""
        clock, saved = self._clock, await self._follow()
        if saved is None or saved.is_outdated(clock.now(), clock.wall()):
            await self._db.write(lambda conn: conn.execute(_SAVE, {"reached": clock.now(), "wall": clock.wall()}))
        is_ahead = (lead := clock.lead()) > LEAD_WORTH_A_WARNING
        if is_ahead and not self._has_warned:
            log.warning(
                "the clock stepped back, so waits take twice as long until it has caught up",
                behind_seconds=lead // SECOND,
                hint="If it was far ahead and is now right, stop Zajil and run zajil reset-clock.",
            )
        self._has_warned = is_ahead

    async def _follow(self) -> Saved | None:
        await self._db.align(self._clock)
        if saved := await self._db.read(last_saved):
            self._clock.catch_up(saved.time_at(self._clock.wall()))
        return saved
