"""Read a valid JSON Schema as the validator does, with `$ref`, `allOf`, `anyOf`, `oneOf` and `nullable` spelled out."""

import re
from collections.abc import Hashable, Iterable, Iterator
from typing import Any, NamedTuple, TypeAlias
from urllib.parse import unquote

Schema: TypeAlias = dict[str, Any] | bool

TYPES = ("object", "array", "string", "number", "integer", "boolean", "null")
"""Here `number` is one that is not an integer, so that no value has two types."""

_MOST_SHAPES = 500
_DRAFTS = {"draft-04": 4, "draft-06": 6, "draft-07": 7, "2019-09": 2019}
_TYPE_OF = {dict: "object", list: "array", str: "string", bool: "boolean", type(None): "null"}
_NOTES = ("title", "description", "default", "example", "examples", "deprecated", "$comment", "$defs", "definitions")
_HOLD_NAMES = ("properties", "patternProperties", "dependentSchemas", "dependencies", "dependentRequired")


class CannotTell(Exception):
    """Its text is the reason."""


class Shape(NamedTuple):
    """One way to fit a schema: a value must pass the own keywords of all these parts."""

    parts: tuple[dict[str, Any], ...] = ()
    is_exclusive: bool = False
    """Whether it comes of a `oneOf`, so that a value which has another shape too may be refused."""

    def all_of(self, keyword: str) -> list[Any]:
        return [part[keyword] for part in self.parts if keyword in part]

    @property
    def required(self) -> list[str]:
        return [name for names in self.all_of("required") for name in names]

    @property
    def declared(self) -> list[str]:
        return [name for properties in self.all_of("properties") for name in properties]

    def member(self, name: str | None) -> list[Schema]:
        """Return the schemas that a property must fit. `None` stands for one that is not declared."""
        found = []
        for part in self.parts:
            if name in part.get("properties", ()):
                found.append(part["properties"][name])
            elif "additionalProperties" in part and "patternProperties" not in part:
                found.append(part["additionalProperties"])
        return found

    @property
    def item(self) -> list[Schema]:
        return [part["items"] for part in self.parts if "items" in part and not is_tuple(part)]


def is_tuple(part: dict[str, Any]) -> bool:
    return "prefixItems" in part or isinstance(part.get("items"), list)


class Reader:
    def __init__(self, root: Schema) -> None:
        self._root = root
        declared = str(root.get("$schema")) if isinstance(root, dict) else ""
        self.draft = next((number for name, number in _DRAFTS.items() if name in declared), 2020)

    def shapes(self, schemas: Iterable[Schema], type: str) -> list[Shape]:
        """Return each way in which a value of this type can fit all of the schemas."""
        found = [Shape()]
        for schema in schemas:
            found = _combined(found, self._shapes_of(schema, type))
        return found

    def choices(self, shape: Shape, type: str) -> dict[Hashable, Any] | None:
        """Return the only values of this type that the shape allows, or `None` if it lists none."""
        lists = shape.all_of("enum") + ([[value] for value in shape.all_of("const")] if self.draft > 4 else [])
        if not lists:
            return None
        first, *others = ({key_of(value): value for value in values if _may_be(value, type)} for values in lists)
        return {key: value for key, value in first.items() if all(key in other for other in others)}

    def meaning(self, schema: Any) -> Hashable:
        """Return what is equal for two schemas that differ only in notes and in the order of their keywords."""
        references: list[str] = []
        meanings = {"": self._without_notes(schema, references)}
        while references:
            if (reference := references.pop()) not in meanings:
                meanings[reference] = self._without_notes(self._target(reference), references)
        return frozenset(meanings.items())

    def _shapes_of(self, schema: Schema, type: str) -> list[Shape]:
        if isinstance(schema, bool):
            return [Shape()] if schema else []
        if type == "null" and schema.get("nullable") is True:
            return [Shape()]
        referred = [self._target(schema["$ref"])] if "$ref" in schema else []
        if referred and self.draft <= 7:
            return self.shapes(referred, type)
        own, named = Shape((schema,)), schema.get("type", TYPES)
        named = [named] if isinstance(named, str) else named
        if not (type in named or (type == "integer" and "number" in named)) or self.choices(own, type) == {}:
            return []
        found = _combined([own], self.shapes([*referred, *schema.get("allOf", ())], type))
        for keyword in filter(schema.__contains__, ("anyOf", "oneOf")):
            branches = [shape for branch in schema[keyword] for shape in self._shapes_of(branch, type)]
            found = _combined(_combined(found, branches), [Shape(is_exclusive=keyword == "oneOf")])
        return found

    def _target(self, reference: str) -> Any:
        if not re.match("#(/|$)", reference):
            raise CannotTell(f"The $ref {reference[:200]} is not a path within the schema")
        target: Any = self._root
        for step in unquote(reference).split("/")[1:]:
            try:
                target = target[int(step) if isinstance(target, list) else step.replace("~1", "/").replace("~0", "~")]
            except (LookupError, TypeError, ValueError):
                raise CannotTell(f"The $ref {reference[:200]} leads nowhere") from None
        return target

    def _without_notes(self, node: Any, references: list[str]) -> Hashable:
        if isinstance(node, list):
            return tuple(self._without_notes(item, references) for item in node)
        if not isinstance(node, dict):
            return key_of(node)
        kept: dict[str, Hashable] = {}
        for keyword, value in node.items():
            if keyword in ("const", "enum"):
                kept[keyword] = key_of(value)
            elif keyword in _HOLD_NAMES and isinstance(value, dict):
                kept[keyword] = frozenset((name, self._without_notes(it, references)) for name, it in value.items())
            elif keyword not in _NOTES and not keyword.startswith("x-"):
                kept[keyword] = self._without_notes(value, references)
        if isinstance(node.get("$ref"), str):
            references.append(node["$ref"])
        return frozenset(kept.items())


def has_unfollowed_references(root: Schema) -> bool:
    """Under an inner `$id`, a `$ref` means something else than it does at the root."""
    inner = [node for node in _objects_in(root) if node is not root]
    names = {name for node in _objects_in(root) for name, value in node.items() if isinstance(value, str)}
    own_id = "id" if Reader(root).draft == 4 else "$id"
    moves_the_base = any(isinstance(node.get(own_id), str) and not node[own_id].startswith("#") for node in inner)
    return bool(names & {"$dynamicRef", "$recursiveRef"}) or (moves_the_base and "$ref" in names)


def key_of(value: Any) -> Hashable:
    """As in JSON Schema, 1 equals 1.0 and does not equal true."""
    if isinstance(value, dict):
        return frozenset((name, key_of(item)) for name, item in value.items())
    return ("array", *map(key_of, value)) if isinstance(value, list) else (isinstance(value, bool), value)


def _may_be(value: Any, named: str) -> bool:
    return _TYPE_OF.get(type(value), "number") == named.replace("integer", "number")


def _objects_in(node: Any) -> Iterator[dict[str, Any]]:
    if isinstance(node, dict):
        yield node
    for child in node.values() if isinstance(node, dict) else node if isinstance(node, list) else ():
        yield from _objects_in(child)


def _combined(some: list[Shape], others: list[Shape]) -> list[Shape]:
    if len(some) * len(others) > _MOST_SHAPES:
        raise CannotTell("It has too many alternatives to compare")
    return [Shape(one.parts + other.parts, one.is_exclusive or other.is_exclusive) for one in some for other in others]
