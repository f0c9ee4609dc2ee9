"""Walk two schemas side by side.

When nothing is found, data that fitted the old schema fits the new one, unless it already used the name of a newly
declared property. Receivers also keep each property, its type, and the promise that it is there.
"""

import json
from collections.abc import Hashable, Iterator
from itertools import islice
from typing import NamedTuple, TypeAlias

from zajil.core.schema_changes.bounds import narrowings
from zajil.core.schema_changes.reading import (
    TYPES,
    CannotTell,
    Reader,
    Schema,
    Shape,
    has_unfollowed_references,
    is_tuple,
    key_of,
)

_MOST_STEPS = 20_000
_MOST_FOUND = 100

# These are compared only for being unchanged.
_LOGIC = ("not", "if", "then", "else")
_OPAQUE = {
    "object": ("patternProperties", "propertyNames", "dependencies", "dependentRequired", "dependentSchemas"),
    "array": ("prefixItems", "additionalItems", "contains", "minContains", "maxContains"),
    "string": ("contentEncoding", "contentMediaType"),
}
_UNEVALUATED = {"object": "unevaluatedProperties", "array": "unevaluatedItems"}

_Seen: TypeAlias = set[Hashable]


class Break(NamedTuple):
    path: str
    """Where in an event it is, like `data.lines[].amount`."""
    reason: str
    is_certain: bool = True
    """False where the change may well be harmless, but that could not be shown."""


def find_breaks(old: Schema | None, new: Schema | None) -> list[Break]:
    """Both must be valid. `None` is no schema, which any data fits."""
    old, new = (True if schema is None else schema for schema in (old, new))
    if key_of(old) == key_of(new):
        return []
    before, after = Reader(old), Reader(new)
    if isinstance(old, dict) and isinstance(new, dict) and before.draft != after.draft:
        return [Break("data", "Its $schema names another draft", False)]
    if has_unfollowed_references(old) or has_unfollowed_references(new):
        return [Break("data", "It has a dynamic $ref, or one beside an inner $id", False)]
    found: dict[Break, None] = {}
    try:
        for each in _Comparison(before, after).schemas([old], [new], "data", set()):
            found[each] = None
            if len(found) == _MOST_FOUND:
                break
    except (RecursionError, _TooLong):
        found[Break("data", "It is too large or too deep to compare", False)] = None
    return list(found)


class _TooLong(Exception):
    pass


class _Comparison:
    def __init__(self, old: Reader, new: Reader) -> None:
        self._old, self._new = old, new
        self._steps = 0

    def schemas(self, old: list[Schema], new: list[Schema], path: str, seen: _Seen) -> Iterator[Break]:
        """Each list is what one value must fit. A pair that is met again, as through a `$ref`, is compared once."""
        pair = tuple(map(id, old)), tuple(map(id, new))
        if pair in seen or all(it is True for it in (*old, *new)):
            return
        if any(isinstance(it, dict) for it in (*old, *new)):
            seen.add(pair)
        try:
            before = {type: shapes for type in TYPES if (shapes := self._old.shapes(old, type))}
            after = {type: shapes for type in TYPES if (shapes := self._new.shapes(new, type))}
            if before and not after:
                yield Break(path, "It is no longer allowed")
            elif before and before.keys() != after.keys():
                yield Break(path, f"Its type has changed from {_named(before)} to {_named(after)}")
            for type in (type for type in before if type in after):
                yield from self._alternatives(old, new, before[type], after[type], type, path, seen)
        except CannotTell as doubt:
            yield Break(path, str(doubt), False)

    def _alternatives(
        self,
        old: list[Schema],
        new: list[Schema],
        before: list[Shape],
        after: list[Shape],
        type: str,
        path: str,
        seen: _Seen,
    ) -> Iterator[Break]:
        is_plain = len(before) == len(after) == 1
        parts = [part for shape in (*before, *after) for part in shape.parts]
        sees_the_rest = any(_UNEVALUATED.get(type) in part for part in parts)
        if (sees_the_rest or not is_plain) and self._old.meaning(old) == self._new.meaning(new):
            return
        if sees_the_rest:
            yield Break(path, f"It has changed beside {_UNEVALUATED[type]}", False)
        if is_plain:
            yield from self._shapes(before[0], after[0], type, path, seen)
            return
        matched: set[int] = set()
        for shape in before:
            rivals = [at for at, other in enumerate(after) if not self._are_apart(shape, other, type)]
            if not rivals:
                yield Break(path, "One of its alternatives is no longer allowed")
            elif len(rivals) == 1:
                yield from self._shapes(shape, after[rivals[0]], type, path, seen)
            else:
                is_exclusive = any(after[at].is_exclusive for at in rivals)
                rivals = [at for at in rivals if not any(self._shapes(shape, after[at], type, path, set(seen)))]
                if is_exclusive or not rivals:
                    raise CannotTell("Its alternatives have changed, and they overlap")
            matched.update(rivals)
        if type in ("object", "array") and len(matched) < len(after):
            yield Break(path, "It has a new alternative, which may lack what receivers read", False)

    def _are_apart(self, old: Shape, new: Shape, type: str) -> bool:
        """Whether no value has both shapes: they list different values, or require a property that does."""
        self._take_a_step()
        one, other = self._old.choices(old, type), self._new.choices(new, type)
        if one is not None and other is not None and one.keys().isdisjoint(other):
            return True
        for name in {*old.required} & {*new.required} if type == "object" else ():
            ours = _listed_values(self._old, old.member(name))
            theirs = ours and _listed_values(self._new, new.member(name))
            if ours and theirs and ours.isdisjoint(theirs):
                return True
        return False

    def _shapes(self, old: Shape, new: Shape, type: str, path: str, seen: _Seen) -> Iterator[Break]:
        self._take_a_step()
        before, after = self._old.choices(old, type), self._new.choices(new, type)
        if after is not None and before is None:
            yield Break(path, "It is now limited to an enum")
        elif after is not None and before is not None and (lost := [before[it] for it in before if it not in after]):
            listed = ", ".join(json.dumps(value, ensure_ascii=False)[:80] for value in islice(lost, 10))
            yield Break(path, f"Its enum no longer has {listed}")
        yield from (Break(path, *narrowing) for narrowing in narrowings(old, new, type))
        ours, theirs = _opaque(self._old, old, type), _opaque(self._new, new, type)
        if changed := sorted({name for names, _ in ours ^ theirs for name in names}):
            yield Break(path, f"Its rules under {', '.join(changed)} have changed", False)
        if type == "object":
            yield from self._properties(old, new, path, seen)
        elif type == "array":
            yield from self.schemas(old.item, new.item, f"{path}[]", seen)

    def _properties(self, old: Shape, new: Shape, path: str, seen: _Seen) -> Iterator[Break]:
        declared, still_declared = set(old.declared), set(new.declared)
        required, still_required = set(old.required), set(new.required)
        for name in dict.fromkeys([*old.declared, *old.required, *new.declared, *new.required]):
            at, before = f"{path}.{name}", old.member(name)
            if name in declared and name not in still_declared:
                yield Break(at, "It is removed")
                continue
            if (name in required) != (name in still_required):
                yield Break(at, "It is no longer required" if name in required else "It is newly required")
            is_new = name not in declared and name not in required and all(it in (True, {}) for it in before)
            if not is_new:
                yield from self.schemas(before, new.member(name), at, seen)
        yield from self.schemas(old.member(None), new.member(None), f"{path}.*", seen)

    def _take_a_step(self) -> None:
        self._steps += 1
        if self._steps > _MOST_STEPS:
            raise _TooLong


def _listed_values(reader: Reader, schemas: list[Schema]) -> set[Hashable] | None:
    """Return every value that fits, if the schemas list them."""
    lists = [reader.choices(shape, type) for type in TYPES for shape in reader.shapes(schemas, type)]
    return None if None in lists else {key for values in lists for key in values or ()}


def _opaque(reader: Reader, shape: Shape, type: str) -> set[tuple[tuple[str, ...], Hashable]]:
    """Return the names and the meaning of each part's keywords that are not looked into."""
    found = set()
    for part in shape.parts:
        kept = {name: part[name] for name in (*_LOGIC, *_OPAQUE.get(type, ())) if name in part}
        if type == "array" and is_tuple(part) and "items" in part:
            kept["items"] = part["items"]
        names = tuple(kept)
        if "patternProperties" in kept and "additionalProperties" in part:
            kept["additionalProperties"] = part["additionalProperties"]
            kept["properties"] = dict.fromkeys(part.get("properties", ()), True)
        if kept:
            found.add((names, reader.meaning(kept)))
    return found


def _named(shapes: dict[str, list[Shape]]) -> str:
    if len(shapes) == len(TYPES):
        return "any"
    return " or ".join(type for type in shapes if not (type == "integer" and "number" in shapes))
