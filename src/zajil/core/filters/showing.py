"""Show a person what a filter finds in an event."""

import json
from itertools import islice
from typing import Any

from zajil.core.filters.compiling import FIELDS
from zajil.core.filters.paths import Path
from zajil.core.filters.subject import Subject

_MOST_SHOWN = 5
_MOST_CHARACTERS = 200


def values_at(path: str, subject: Subject) -> str | None:
    """Return the first few values at a path such as `data.items.sku`, briefly. It may raise `FilterFailed`."""
    if (first := path.partition(".")[0]) not in FIELDS:
        return None
    found = []

    def keep(value: Any, _: Subject) -> bool:
        found.append(_briefly(value))
        return len(found) == _MOST_SHOWN

    subject.begin(subject.allowance)
    Path(path).any_value({first: subject.read(first)}, keep, subject)
    return ", ".join(found) or None


def _briefly(value: Any, *, is_item: bool = False) -> str:
    match value:
        case bytes():
            return value[:_MOST_CHARACTERS].decode()
        case dict():
            return "{…}"
        case list() if is_item:
            return "[…]"
        case list():
            items = [_briefly(item, is_item=True) for item in islice(value, _MOST_SHOWN)]
            return f"[{', '.join(items)}{', …' if len(value) > _MOST_SHOWN else ''}]"
    text = json.dumps(value[:_MOST_CHARACTERS] if isinstance(value, str) else value, ensure_ascii=False)
    # A string may hold half an emoji, which no page could carry.
    return text.encode(errors="backslashreplace").decode()
