"""Ids: a prefix and a ULID, so that sorting by id is sorting by time."""

import threading
from functools import lru_cache
from random import Random

from ulid import ULID

from zajil.core.clock import MILLISECOND, Clock, Micros

CHOSEN_ID_PATTERN = r"^[A-Za-z0-9][A-Za-z0-9_.-]{0,63}$"

_LAST_MILLISECOND = 2**48 - 1
_DIGITS = "0123456789ABCDEFGHJKMNPQRSTVWXYZ"
_ENDINGS = [first + second for first in _DIGITS for second in _DIGITS]
# Any other character becomes one that `int` refuses, so that each id has one spelling.
_TO_BASE_32 = bytes(b"0123456789abcdefghijklmnopqrstuv!"[_DIGITS.find(chr(code))] for code in range(256))


class Ids:
    """Within one millisecond, ids rise. They name things and are not secrets: one can be guessed from the last."""

    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._chance = Random()
        self._lock = threading.Lock()
        self._millisecond = -1
        self._stem = ""
        self._stem_number = self._count = 0

    def new(self, prefix: str, now: Micros | None = None) -> str:
        """A caller that has just read the clock may pass what it read."""
        # An event takes three ids, and making each from scratch would be a twentieth of its whole cost. So a
        # millisecond's ids share one random ULID, and count in its last two digits.
        with self._lock:
            millisecond = (now or self._clock.now()) // MILLISECOND
            if millisecond > self._millisecond:
                self._millisecond, self._count = millisecond, 0
                self._stem_number = millisecond << 70 | self._chance.getrandbits(69)
            elif self._count == len(_ENDINGS):
                self._count = 0
                self._stem_number += 1
            if not self._count:
                self._stem = _stem(self._stem_number)
            self._count += 1
            return f"{prefix}_{self._stem}{_ENDINGS[self._count - 1]}"


def first_id_at(prefix: str, moment: Micros) -> str:
    """Return the lowest id that could have been made at this moment."""
    milliseconds = min(max(moment // MILLISECOND, 0), _LAST_MILLISECOND)
    return f"{prefix}_{ULID.from_int(milliseconds << 80)}"


def pack_id(id: str) -> bytes:
    """Return the 16 bytes that an id is stored as. They sort as the ids do. Its prefix is not looked at."""
    return int(id[-26:].encode().translate(_TO_BASE_32), 32).to_bytes(16)


def pack_if_id(prefix: str, text: str) -> bytes:
    """Pack text that came from outside. What is not such an id becomes no bytes, which equal no id and sort first."""
    try:
        return pack_id(text) if text[:-26] == f"{prefix}_" else b""
    except (ValueError, OverflowError):
        return b""


def unpack_id(prefix: str, packed: bytes) -> str:
    number = int.from_bytes(packed)
    return f"{prefix}_{_stem(number >> 10)}{_ENDINGS[number & 1023]}"


def id_second(packed: bytes) -> int:
    """Return the time in a packed id, in whole seconds."""
    return int.from_bytes(packed[:6]) // 1000


def made_at(id: str) -> Micros:
    return int.from_bytes(pack_id(id)[:6]) * MILLISECOND


@lru_cache(maxsize=1024)
def _stem(number: int) -> str:
    return "".join([_ENDINGS[number >> shift & 1023] for shift in range(110, -1, -10)])
