"""An event as filters see it, and the meter on their work.

A step is one test of one value, or a search through 64 characters.
"""

import json
from collections.abc import Callable, Sequence
from copy import copy
from decimal import Decimal
from typing import Any, TypeAlias

FEWEST_STEPS, _STEPS_PER_BYTE, _MOST_STEPS = 50_000, 20, 10_000_000
CHARACTERS_IN_A_STEP = 64
MISSING = object()

_UNREAD = object()
_LONGEST_EXPONENT = 15
# An event's numbers stay as the bytes that were written until a filter looks at one: most are never looked at.
_parse_data = json.JSONDecoder(parse_int=str.encode, parse_float=str.encode).decode


class FilterFailed(Exception):
    """The filter could not finish, so it is not known whether the event matches."""


def number(text: str) -> Decimal:
    digits, _, exponent = text.lower().partition("e")
    if len(exponent.lstrip("+-0")) > _LONGEST_EXPONENT:  # Decimal would refuse it.
        text = f"{digits}e{'-' if exponent[0] == '-' else ''}{10**_LONGEST_EXPONENT}"
    return Decimal(text)


class Subject:
    """Make one for all of an event's filters, so that `data` is parsed once at most."""

    __slots__ = ("_allowed", "_data", "_fields", "_group_ids", "_raw", "indices", "sets", "steps")

    def __init__(
        self,
        *,
        type: str,
        data: bytes,
        group_ids: Sequence[str | int] = (),
        tags: Sequence[str] = (),
        source_id: str | None = None,
        account_id: str | None = None,
    ) -> None:
        groups = [group if isinstance(group, str) else b"%d" % group for group in group_ids]
        self._fields = {
            "type": type,
            "group_id": groups[0] if groups else None,
            "group_ids": groups,
            "tags": list(tags),
            "source_id": source_id,
            "account_id": account_id,
        }
        self._group_ids = group_ids
        self._raw = data
        self._data: Any = _UNREAD
        self.begin(0)

    def with_data(self, data: bytes) -> "Subject":
        """Return the same event in another version."""
        other = copy(self)
        other._raw, other._data = data, _UNREAD
        return other

    def begin(self, steps: int) -> None:
        """Start one filter's work, which may take this many steps."""
        self._allowed = steps
        self.steps = 0
        self.indices: list[int] = []
        """Of the item that is being tested, in each array around it, outermost first."""
        self.sets: dict[int, frozenset[object]] = {}
        """The event's arrays in which the filter has looked a value up, by their `id`."""

    @property
    def allowance(self) -> int:
        """The steps that a filter may take. An ordinary one needs a few for each value, so they grow with `data`."""
        return min(max(FEWEST_STEPS, _STEPS_PER_BYTE * len(self._raw)), _MOST_STEPS)

    def pack(self) -> bytes:
        """For another process. JSON holds no bare NUL."""
        fields = {name: self._fields[name] for name in ("type", "tags", "source_id", "account_id")}
        return json.dumps({**fields, "group_ids": self._group_ids}).encode() + b"\0" + self._raw

    @classmethod
    def unpack(cls, packed: bytes) -> "Subject":
        fields, _, data = packed.partition(b"\0")
        return cls(**json.loads(fields), data=data)

    def read(self, name: str) -> Any:
        if name != "data":
            return self._fields[name]
        if self._data is _UNREAD:
            try:
                self._data = _parse_data(self._raw.decode())
            except (ValueError, RecursionError):
                raise FilterFailed("The event is nested too deeply for a filter to read.") from None
        return self._data

    def spend(self, steps: int) -> None:
        self.steps += steps
        if self.steps > self._allowed:
            raise FilterFailed(f"The filter needs over {self._allowed:,} steps for this event. Make it simpler.")

    def look_at(self, value: Any, steps: int = 1) -> Any:
        if type(value) is not bytes:
            self.spend(steps)
            return value
        self.spend(steps + len(value) // CHARACTERS_IN_A_STEP)
        return number(value.decode())


Test: TypeAlias = Callable[[Any, Subject], bool]
Comparison: TypeAlias = Callable[[Any, Any, Subject], bool]
"""Of a value with an operand."""
