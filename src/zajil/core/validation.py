"""Say what pydantic found in Zajil's words: the field, the cause and the fix, but never the value."""

from collections.abc import Mapping
from typing import Any

from zajil.core.errors import Invalid
from zajil.core.events import TYPE_PATTERN
from zajil.core.ids import CHOSEN_ID_PATTERN
from zajil.core.matching import SUBSCRIPTION_PATTERN

ONE_LINE_PATTERN = r"^[^\x00-\x1f\x7f\x85\u2028\u2029]*$"
PROSE_PATTERN = r"^[^\x00]*$"
CURSOR_PATTERN = r"^[a-z]+_[0-9A-Z]{26}$"
PATH_PATTERN = r"^data([.\[][^\s\x00]{0,199}[^\s\x00.])?$"
UID_PATTERN = r"^[A-Za-z0-9_.-]{1,256}$"
EMAIL_PATTERN = r"^[A-Za-z0-9!#$%&'*+/^_`{|}~-]+(\.[A-Za-z0-9!#$%&'*+/^_`{|}~-]+)*@[A-Za-z0-9-]+(\.[A-Za-z0-9-]+)*$"

_BY_PATTERN = {
    TYPE_PATTERN: "Use 1 to 200 letters, digits, dots, dashes or underscores, like order.paid.",
    SUBSCRIPTION_PATTERN: "Use a type such as user.banned, or a prefix such as user.*.",
    CHOSEN_ID_PATTERN: "Use up to 64 letters, digits, dots, dashes or underscores, a letter or digit first.",
    PATH_PATTERN: "Write a path that starts with data, like data.customer.id.",
    UID_PATTERN: "Use up to 256 letters, digits, dots, dashes or underscores.",
    ONE_LINE_PATTERN: "Use one line of text, with no control characters.",
    PROSE_PATTERN: "Remove the NUL character.",
    CURSOR_PATTERN: "Use the next_cursor of the page before, unchanged.",
    EMAIL_PATTERN: "Use a bare address, like ops@example.com.",
}
_BY_TYPE = {
    "missing": "This is required.",
    "extra_forbidden": "There is no such field. Check its spelling, or remove it.",
    "model_attributes_type": "Send a JSON object.",
    "model_type": "Use a table of keys and values.",
    "tuple_type": "Use a list in square brackets.",
    "frozen_set_type": "Use a list in square brackets.",
    "bool_parsing": "Use true or false.",
    "path_not_file": "There is no such file. Check the path.",
    "timezone_aware": "Add the time zone, like 2026-03-01T09:30:00Z.",
    "datetime_from_date_parsing": "Use an RFC 3339 time, like 2026-03-01T09:30:00Z. In a query, write + as %2B.",
    "string_unicode": "Use valid Unicode text.",
}


def to_invalid(problem: Mapping[str, Any], *, under: tuple[str | int, ...] = ()) -> Invalid:
    """Turn one entry of `ValidationError.errors()` into an error. `under` is where the model stood."""
    return Invalid(_explain(problem), field=field_path((*under, *problem["loc"])) or None)


def field_path(steps: tuple[str | int, ...]) -> str:
    """Write `("events", 3, "type")` as `events[3].type`."""
    path = "".join(f"[{step}]" if isinstance(step, int) else f".{step[:80]}" for step in steps)
    return path.removeprefix(".")


def _explain(problem: Mapping[str, Any]) -> str:
    if problem["type"] == "string_pattern_mismatch" and problem["ctx"]["pattern"] in _BY_PATTERN:
        return _BY_PATTERN[problem["ctx"]["pattern"]]
    message: str = _BY_TYPE.get(problem["type"], problem["msg"].removeprefix("Value error, "))
    return message.rstrip(".") + "."
