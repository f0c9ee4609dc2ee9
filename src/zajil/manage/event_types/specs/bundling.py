"""Copy a schema out of its document as JSON Schema 2020-12, with all that it refers to under `$defs`."""

import posixpath
import re
from collections.abc import Callable, Container, Iterable, Iterator
from itertools import count
from typing import Any

from zajil.core.documents import Steps, to_json
from zajil.core.errors import Invalid
from zajil.manage.event_types.specs.references import Node, References

DEFS = "#/$defs/"

_HOLD_SCHEMAS = (
    *("items", "prefixItems", "additionalItems", "unevaluatedItems", "contains", "contentSchema"),
    *("additionalProperties", "unevaluatedProperties", "propertyNames"),
    *("allOf", "anyOf", "oneOf", "not", "if", "then", "else"),
)
_HOLD_NAMED_SCHEMAS = ("properties", "patternProperties", "dependentSchemas")
# These describe the schema's old place. A discriminator changes no verdict, and names schemas by their old paths.
_DROPPED = ("$schema", "$id", "id", "$anchor", "$dynamicAnchor", "$defs", "definitions", "components", "discriminator")
_NOTES = ("title", "description", "deprecated", "readOnly", "writeOnly", "default", "example", "examples")


class Bundler:
    def __init__(self, references: References, *, is_older_draft: bool) -> None:
        """Before 2019, and so in OpenAPI 3.0 and AsyncAPI, no rule that stands beside a `$ref` counts."""
        self._references = references
        self._is_older_draft = is_older_draft
        self._names: dict[tuple[str, Steps], str] = {}
        self._targets: dict[str, Node] = {}
        self._copies: dict[str, Any] = {}
        self._uses: dict[str, list[str]] = {}

    def bundle(self, *nodes: Node) -> Any:
        """Return one schema that asks for all of these."""
        targets = list(map(self._behind, nodes))
        for target in targets:
            if not isinstance(target.value, dict | bool):
                target.refuse('A schema is an object, like {"type": "object"}.')
        copies = list(map(self._copy, targets))
        schema = copies[0] if len(copies) == 1 else {"allOf": copies}
        defs = {name: self.definition(name) for name in self.needed_by(schema)}
        return schema | {"$defs": defs} if defs else schema

    def needed_by(self, copy: Any) -> list[str]:
        """Return the names of the definitions that a copied schema leads to, directly or not."""
        needed = list(dict.fromkeys(_names_used(copy)))
        seen = set(needed)
        for name in needed:
            if name not in self._uses:
                self._uses[name] = list(dict.fromkeys(_names_used(self.definition(name))))
            needed += [used for used in self._uses[name] if used not in seen]
            seen.update(self._uses[name])
        return needed

    def definition(self, name: str) -> Any:
        if name not in self._copies:
            self._copies[name] = self._copy(self._targets[name])
        return self._copies[name]

    def _behind(self, node: Node) -> Node:
        """Pass those `$ref`s that add no rule, so that the fields stand at the top of the result."""
        return next(each for each in self._references.chain(node) if not _only_refers(each.value))

    def _copy(self, node: Node) -> Any:
        if isinstance(node.value, list):
            return [self._copy(item) for item in node.items()]
        if not isinstance(node.value, dict):
            return node.value
        refers, copy = isinstance(node["$ref"].value, str), dict[str, Any]()
        for keyword, member in node.members().items():
            if keyword in ("$dynamicRef", "$recursiveRef"):
                member.refuse(f"{keyword} cannot be moved out of its document. Write $ref.")
            if keyword == "$ref" and refers:
                copy[keyword] = DEFS + self._name_of(self._references.target(node))
            elif keyword in _DROPPED or (refers and self._is_older_draft and keyword not in (*_NOTES, "nullable")):
                continue
            elif keyword in _HOLD_SCHEMAS:
                copy[keyword] = self._copy(member)
            elif keyword in (*_HOLD_NAMED_SCHEMAS, "dependencies") and isinstance(member.value, dict):
                copy[keyword] = {name: self._copy(each) for name, each in member.members().items()}
            elif not (keyword in _NOTES or keyword.startswith("x-")) or _stands_alone(member.value):
                copy[keyword] = member.value
        return _modernised(copy)

    def _name_of(self, target: Node) -> str:
        if target.key not in self._names:
            last = target.steps[-1] if target.steps else posixpath.basename(target.path).rpartition(".")[0]
            name = unused_name(re.sub(r"[^\w.-]+", "_", str(last), flags=re.ASCII) or "Root", self._targets)
            self._names[target.key], self._targets[name] = name, target
        return self._names[target.key]


def unused_name(wanted: str, taken: Container[str]) -> str:
    numbered = (f"{wanted}{number}" if number > 1 else wanted for number in count(1))
    return next(name for name in numbered if name not in taken)


def rewritten(schema: Any, change: Callable[[dict[str, Any]], dict[str, Any]]) -> Any:
    """Return a copy of a bundled schema, with `change` applied to each part from the inside out."""
    if isinstance(schema, list):
        return [rewritten(item, change) for item in schema]
    if not isinstance(schema, dict):
        return schema
    copy = dict(schema)
    for keyword, value in schema.items():
        if keyword in _HOLD_SCHEMAS:
            copy[keyword] = rewritten(value, change)
        elif keyword in _HOLD_NAMED_SCHEMAS and isinstance(value, dict):
            copy[keyword] = {name: rewritten(member, change) for name, member in value.items()}
    return change(copy)


def _names_used(schema: Any) -> Iterator[str]:
    inner: Iterable[Any] = schema if isinstance(schema, list) else ()
    if isinstance(schema, dict):
        if isinstance(ref := schema.get("$ref"), str):
            yield ref.removeprefix(DEFS)
        named = (schema[keyword] for keyword in _HOLD_NAMED_SCHEMAS if isinstance(schema.get(keyword), dict))
        inner = [
            *(schema[keyword] for keyword in _HOLD_SCHEMAS if keyword in schema),
            *([*it.values()] for it in named),
        ]
    for each in inner:
        yield from _names_used(each)


def _only_refers(value: Any) -> bool:
    is_ref = isinstance(value, dict) and isinstance(value.get("$ref"), str)
    return is_ref and all(keyword in ("$ref", *_NOTES, *_DROPPED) for keyword in value)


def _stands_alone(note: Any) -> bool:
    """A note is no reason to refuse a schema, so one with a reference or an unclear number is left out."""
    try:
        return '"$ref":' not in to_json(note)
    except Invalid:
        return False


def _modernised(schema: dict[str, Any]) -> dict[str, Any]:
    """Each of these older forms is a mistake in 2020-12, so it has only one meaning."""
    for exclusive, bound in (("exclusiveMinimum", "minimum"), ("exclusiveMaximum", "maximum")):
        if isinstance(schema.get(exclusive), bool) and schema.pop(exclusive) and bound in schema:
            schema[exclusive] = schema.pop(bound)
    rest = schema.pop("additionalItems", None)
    if isinstance(schema.get("items"), list):
        schema["prefixItems"] = schema.pop("items")
        schema |= {} if rest is None else {"items": rest}
    if isinstance(schema.get("dependencies"), dict):
        for name, needs in schema.pop("dependencies").items():
            keyword = "dependentRequired" if isinstance(needs, list) else "dependentSchemas"
            if isinstance(others := schema.get(keyword, {}), dict):
                schema[keyword] = others | {name: needs}
    if not isinstance(schema.get("examples", []), list):
        del schema["examples"]
    return schema
