"""Lay a JSON Schema out as the tree of fields that a reader wants. A schema that makes no sense gives fewer."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

from zajil.core.documents import to_json
from zajil.manage.event_types.specs.exporting import COMPONENTS

# The tree is filled level by level, so these limits cut only the deepest fields.
_MOST_FIELDS, _DEEPEST = 1000, 8
_MOST_VALUES, _MOST_MERGED = 30, 100
_RULES = (
    *("format", "pattern", "minimum", "exclusiveMinimum", "maximum", "exclusiveMaximum", "multipleOf"),
    *("minLength", "maxLength", "minItems", "maxItems", "default"),
)


@dataclass
class Field:
    name: str | int
    """A number stands for one of the shapes that its parent may have."""
    is_required: bool = False
    types: list[str] = field(default_factory=list)
    description: str = ""
    is_deprecated: bool = False
    values: list[str] = field(default_factory=list)
    rules: list[str] = field(default_factory=list)
    fields: list["Field"] = field(default_factory=list)
    is_cut: bool = False


@dataclass
class _Merged:
    """A schema with what its `$ref` and `allOf` add."""

    keywords: dict[str, Any] = field(default_factory=dict)
    properties: dict[str, list[Any]] = field(default_factory=dict)
    required: list[Any] = field(default_factory=list)
    shapes: list[Any] = field(default_factory=list)
    first: dict[str, Any] | None = None
    """The first part that has fields. A schema that holds itself meets the same one again."""
    takes_null: bool = False

    @property
    def types(self) -> list[str]:
        given = self.keywords.get("type", "object" if self.properties else [])
        names = [name for name in (given if isinstance(given, list) else [given]) if isinstance(name, str)]
        return list(dict.fromkeys([*names, *(["null"] if self.takes_null else [])]))


def fields_of(schema: Any, components: Mapping[str, Any]) -> Field:
    root = Field("")
    waiting: list[tuple[Field, list[Any], frozenset[int], int]] = [(root, [schema], frozenset(), 0)]
    for shown, schemas, around, depth in waiting:
        merged = _merge(schemas, components)
        _describe(shown, merged)
        if isinstance(items := merged.keywords.get("items"), dict) and not merged.properties:
            merged = _merge([items], components)
            listed = f"{merged.types[0]}[]" if len(merged.types) == 1 else "array"
            shown.types = [listed if type == "array" else type for type in shown.types]
            shown.values = shown.values or _values(merged)
        inner = list(_inside(merged))
        is_repeat = merged.first is not None and id(merged.first) in around
        if is_repeat or depth >= _DEEPEST or (depth and len(waiting) + len(inner) > _MOST_FIELDS):
            shown.is_cut = bool(inner)
            continue
        shown.is_cut = len(inner) > _MOST_FIELDS
        shown.fields = [each for each, _ in inner[:_MOST_FIELDS]]
        waiting += [(each, its, around | {id(merged.first)}, depth + 1) for each, its in inner[:_MOST_FIELDS]]
    return root


def _merge(schemas: list[Any], components: Mapping[str, Any]) -> _Merged:
    merged, parts = _Merged(), list(schemas)
    for part in islice(parts, _MOST_MERGED):
        if not isinstance(part, dict):
            continue
        merged.keywords = part | merged.keywords
        merged.required += _listed(part, "required")
        if isinstance(part.get("properties"), dict):
            merged.first = merged.first or part
            for name, member in part["properties"].items():
                merged.properties.setdefault(name, []).append(member)
        shapes = [*_listed(part, "oneOf"), *_listed(part, "anyOf")]
        others = [shape for shape in shapes if not (isinstance(shape, dict) and shape.get("type") == "null")]
        merged.takes_null |= len(others) < len(shapes)
        if len(others) > 1:
            merged.first, merged.shapes = merged.first or part, merged.shapes + others
        referred = components.get(str(part.get("$ref")).removeprefix(COMPONENTS)) if "$ref" in part else None
        parts += [referred, *_listed(part, "allOf"), *(others if len(others) == 1 else ())]
    return merged


def _describe(shown: Field, merged: _Merged) -> None:
    keywords = merged.keywords
    shown.types, shown.values = merged.types, _values(merged)
    shown.description = str(keywords.get("description") or keywords.get("title") or "")
    shown.is_deprecated = keywords.get("deprecated") is True
    shown.rules = [f"{name}: {_written(keywords[name])}" for name in _RULES if name in keywords]


def _values(merged: _Merged) -> list[str]:
    values = [merged.keywords["const"]] if "const" in merged.keywords else _listed(merged.keywords, "enum")
    return [to_json(value) for value in values[:_MOST_VALUES]] + (["…"] if len(values) > _MOST_VALUES else [])


def _inside(merged: _Merged) -> Iterator[tuple[Field, list[Any]]]:
    for name, schemas in merged.properties.items():
        yield Field(name, name in merged.required), schemas
    if isinstance(others := merged.keywords.get("additionalProperties"), dict) and others:
        yield Field("*"), [others]
    for at, item in enumerate(_listed(merged.keywords, "prefixItems")):
        yield Field(f"[{at}]"), [item]
    for number, shape in enumerate(merged.shapes, start=1):
        yield Field(number), [shape]


def _listed(schema: dict[str, Any], keyword: str) -> list[Any]:
    return found if isinstance(found := schema.get(keyword), list) else []


def _written(value: Any) -> str:
    return value if isinstance(value, str) and value else to_json(value)
