"""Time, as whole microseconds since the Unix epoch."""

import time
from datetime import UTC, datetime, timedelta
from functools import lru_cache, partial
from typing import TypeAlias

Micros: TypeAlias = int

MILLISECOND: Micros = 1_000
SECOND: Micros = 1_000_000
MINUTE: Micros = 60 * SECOND
HOUR: Micros = 60 * MINUTE
DAY: Micros = 24 * HOUR

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MICROSECOND = timedelta(microseconds=1)

# For leases. Linux's usual monotonic clock stops while the machine is suspended, and a lease would then seem to last.
seconds_since_boot = partial(time.clock_gettime, getattr(time, "CLOCK_BOOTTIME", time.CLOCK_MONOTONIC))


class Clock:
    """Zajil's own time, which never goes back.

    It is the wall clock's time until that steps back. Then it runs at half speed until the wall clock has caught up.
    So ids keep rising, nothing stored is later than `now`, and a wait takes twice its length at most.
    """

    offset: Micros | None = None
    """From `monotonic` to a shared database's wall clock. Once it is set, this machine's wall clock is ignored."""

    _reached: tuple[Micros, Micros] = (0, 0)
    """The latest time that is known to have come, and what `monotonic` read then. Threads replace both at once."""

    def local(self) -> Micros:
        return time.time_ns() // 1_000

    def monotonic(self) -> Micros:
        return time.monotonic_ns() // 1_000

    def wall(self) -> Micros:
        """For times that others compare with their own clocks, such as a signature's. It can step back."""
        return self.local() if self.offset is None else self.monotonic() + self.offset

    def now(self) -> Micros:
        reached, at = self._reached
        wall, monotonic = self.wall(), self.monotonic()
        if (slowed := reached + (monotonic - at) // 2) > wall and reached:
            return slowed
        self._reached = wall, monotonic
        return wall

    def lead(self) -> Micros:
        """How far `now` is ahead of the wall clock."""
        return max(0, self.now() - self.wall())

    def catch_up(self, moment: Micros) -> None:
        """Never read earlier than a time that another process, or an earlier run, has reached."""
        if moment > self.now():
            self._reached = moment, self.monotonic()


def to_datetime(moment: Micros) -> datetime:
    return _EPOCH + timedelta(microseconds=moment)


def from_datetime(moment: datetime) -> Micros:
    return (moment - _EPOCH) // _MICROSECOND


@lru_cache(maxsize=64)
def rfc3339(moment: Micros) -> str:
    """Cached, since the events of one commit share their time."""
    return to_datetime(moment).isoformat().replace("+00:00", "Z")
