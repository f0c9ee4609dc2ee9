"""How the examples of two versions differ, field by field."""

import json
from collections.abc import Iterator
from typing import Any, Literal, NamedTuple

_MOST_SHOWN = 100
_JSON_TYPES = {dict: "object", list: "array", str: "string", float: "number", bool: "boolean"}


class Change(NamedTuple):
    kind: Literal["removed", "added", "retyped"]
    path: str
    types: tuple[str, ...]
    """The JSON type that it had, or has, or both."""


def changes_between(old: str, new: str) -> list[Change]:
    """Both are JSON text. The fields inside one that is removed or added are not listed again."""
    return sorted(_compare(json.loads(old, parse_int=float), json.loads(new, parse_int=float), "data"))[:_MOST_SHOWN]


def _compare(old: Any, new: Any, path: str) -> Iterator[Change]:
    if isinstance(old, dict) and isinstance(new, dict):
        yield from (Change("removed", f"{path}.{name}", _types(old[name])) for name in old.keys() - new.keys())
        yield from (Change("added", f"{path}.{name}", _types(new[name])) for name in new.keys() - old.keys())
        for name in old.keys() & new.keys():
            yield from _compare(old[name], new[name], f"{path}.{name}")
    elif isinstance(old, list) and isinstance(new, list):
        if old and new:
            yield from _compare(old[0], new[0], f"{path}[]")
    # A null says nothing of the type that a field has when it is set.
    elif type(old) is not type(new) and None not in (old, new):
        yield Change("retyped", path, _types(old, new))


def _types(*values: Any) -> tuple[str, ...]:
    return tuple(_JSON_TYPES.get(type(value), "null") for value in values)
