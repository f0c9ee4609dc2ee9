"""Compare the keywords that limit a value's size or form."""

import math
from collections.abc import Iterator
from fractions import Fraction
from typing import NamedTuple

from zajil.core.schema_changes.reading import Shape

_SIZES = {"string": "Length", "array": "Items", "object": "Properties"}


class Narrowing(NamedTuple):
    reason: str
    is_certain: bool = True


class _Bound(NamedTuple):
    """Of two bounds on one side, the greater is the tighter."""

    signed: float
    is_exclusive: bool = False
    written: str = "none"


def narrowings(old: Shape, new: Shape, type: str) -> Iterator[Narrowing]:
    for side, sign in (("min", 1), ("max", -1)):
        before, after = (_tightest(shape, type, side, sign) for shape in (old, new))
        if after[:2] > before[:2]:
            yield Narrowing(f"The bound is narrower: {after.written}, and it was {before.written}")
    if type in ("number", "integer"):
        steps = [Fraction(str(step)) for step in old.all_of("multipleOf")] + [Fraction(1)] * (type == "integer")
        for step in new.all_of("multipleOf"):
            if all(known % Fraction(str(step)) for known in steps):
                yield Narrowing(f"It must now be a multiple of {step}")
    if type == "array" and any(new.all_of("uniqueItems")) and not any(old.all_of("uniqueItems")):
        yield Narrowing("Its items must now be unique")
    for keyword in ("pattern", "format") if type == "string" else ():
        if set(new.all_of(keyword)) - set(had := old.all_of(keyword)):
            yield Narrowing(f"Its {keyword} has changed", False) if had else Narrowing(f"It now has a {keyword}")


def _tightest(shape: Shape, type: str, side: str, sign: int) -> _Bound:
    if type in _SIZES:
        keyword = side + _SIZES[type]
        sizes = (_Bound(sign * size, written=f"{keyword} {size}") for size in shape.all_of(keyword))
        return max(sizes, default=_Bound(0 if sign > 0 else -math.inf))
    bounds = [_Bound(-math.inf)]
    inclusive, exclusive = f"{side}imum", f"exclusive{side.title()}imum"
    for part in shape.parts if type in ("number", "integer") else ():
        for keyword in (inclusive, exclusive):
            if (limit := part.get(keyword)) is None or isinstance(limit, bool):
                continue
            # In draft 4, the exclusive keyword is a flag on the inclusive one.
            is_exclusive = keyword == exclusive or part.get(exclusive) is True
            written = f"{exclusive if is_exclusive else inclusive} {limit}"
            if type == "integer":
                least = math.floor(sign * limit) + 1 if is_exclusive else math.ceil(sign * limit)
                bounds.append(_Bound(least, written=written))
            else:
                bounds.append(_Bound(sign * limit, is_exclusive, written))
    return max(bounds)
