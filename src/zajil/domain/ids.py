"""Ids: a prefix and a ULID, so that sorting by id is sorting by time."""

from ulid import ULID, ULIDGenerator

from zajil.domain.clock import MILLISECOND, Clock, Micros

CHOSEN_ID_PATTERN = r"^[A-Za-z0-9][A-Za-z0-9_.-]{0,63}$"

_LAST_MILLISECOND = 2**48 - 1


class Ids:
    def __init__(self, clock: Clock) -> None:
        self._generator = ULIDGenerator(clock=lambda: clock.now() // MILLISECOND)

    def new(self, prefix: str) -> str:
        return f"{prefix}_{self._generator.generate()}"


def first_id_at(prefix: str, moment: Micros) -> str:
    """Return the lowest id that could have been made at this moment."""
    milliseconds = min(max(moment // MILLISECOND, 0), _LAST_MILLISECOND)
    return f"{prefix}_{ULID.from_int(milliseconds << 80)}"
