"""What a change changed, from what to what, and how much of that each reader is shown.

Values are taken from views, which are what the API answers with, so none is a secret.
"""

import json
from collections.abc import Iterable, Mapping
from typing import Any, TypeAlias

from pydantic import BaseModel
from pydantic_core import to_jsonable_python

from zajil.core.rawjson import Raw
from zajil.core.roles import Actor, Right

Changes: TypeAlias = dict[str, dict[str, Any]]
"""By field: `from` and `to`. Where not everyone may see those, also the right that it `needs`, and a `masked` pair."""

_LONGEST_VALUE = 4096


def between(before: object, after: object, form: type[BaseModel]) -> Changes:
    """Compare two views of one thing in the fields of the form that changes it, and so not in its counts or times.

    A thing that is new has `None` for `before`.
    """
    names = (field.alias or name for name, field in form.model_fields.items())
    pairs = _pairs(before, after, (name for name in names if hasattr(after, name)))
    return {name: _pair(old, new) for name, (old, new) in pairs.items() if old != new}


def among(before: Mapping[str, Any], after: Mapping[str, Any]) -> Changes:
    """For values that are in no view. They must hold no secret."""
    return {name: _pair(old, new) for name, new in after.items() if (old := before.get(name)) != new}


def of(name: str, old: Any, new: Any) -> Changes:
    return {name: _pair(old, new)}


def masked(changes: Changes, before: BaseModel, after: BaseModel, *, unless: Right) -> Changes:
    """Mark the values that differ in these two views, which are what someone without the right is shown."""
    lesser = {name: _pair(*pair) for name, pair in _pairs(before, after, changes).items()}
    return {
        name: pair if pair == lesser[name] else pair | {"needs": unless.name, "masked": lesser[name]}
        for name, pair in changes.items()
    }


def shown_to(reader: Actor | None, changes: Changes | None) -> Changes:
    """With no reader, it is what anyone may see."""
    return {
        name: it["masked"]
        if "needs" in it and not (reader and reader.may(Right[it["needs"]]))
        else {"from": it["from"], "to": it["to"]}
        for name, it in (changes or {}).items()
    }


def _pairs(before: object, after: object, names: Iterable[str]) -> dict[str, tuple[Any, Any]]:
    return {name: (_plain(getattr(before, name, None)), _plain(getattr(after, name))) for name in names}


def _plain(value: Any) -> Any:
    # A filter or a schema is kept as its text, so that its numbers stay exact.
    return value.text if isinstance(value, Raw) else to_jsonable_python(value)


def _pair(old: Any, new: Any) -> dict[str, Any]:
    if isinstance(old, dict) and isinstance(new, dict):
        old, new = _not_in(new, old), _not_in(old, new)
    return {"from": _shortened(old), "to": _shortened(new)}


def _not_in(other: Mapping[str, Any], mapping: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in mapping.items() if name not in other or other[name] != value}


def _shortened(value: Any) -> Any:
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    return value if len(text) <= _LONGEST_VALUE else f"{text[:_LONGEST_VALUE]}…"
