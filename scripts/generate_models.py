"""Write the Python client's models from the server's OpenAPI document. `make models` runs this.

General generators write enums and required fields, which would tie a client to one version of the server.
"""

import json
import tempfile
import textwrap
from collections.abc import Iterator
from graphlib import TopologicalSorter
from typing import Any

import httpx

from tests.support.process import ZajilProcess
from tests.support.programs import ROOT

Schema = dict[str, Any]

TARGET = ROOT / "packages/zajil-client/src/zajil/client/models.py"

CLASS_OF_SCHEMA = {
    "AttemptTimings": "Timings",
    "AttemptView": "Attempt",
    "CatalogueEntry": "EventType",
    "DeliverySummary": "Delivery",
    "EventSummary": "Event",
    "OAuth2Summary": "OAuth2",
    "PingResult": "Ping",
    "PolledDelivery": "Polled",
    "TlsSummary": "Tls",
}
# The document repeats inherited fields, and does not say where they came from.
_PARENTS = {
    "CreatedEndpoint": "Endpoint",
    "CreatedKey": "ApiKey",
    "DeliveryDetail": "DeliverySummary",
    "EventDetail": "EventSummary",
    "EventSummary": "Published",
    "PingResult": "AttemptView",
    "RejectDetail": "Reject",
    "RefusedRequestDetail": "RefusedRequest",
}
_MIXINS = {"EventDetail": "WithData", "PolledDelivery": "Failable"}
_GIVEN_BY_A_MIXIN = {"EventDetail.data"}
# Pydantic's models have a method of this name.
_RENAMED_FIELDS = {"schema": "json_schema"}
_KEPT_OUT_OF_REPR = {"secret", "key", "PortalLink.url", "SignInLink.url"}
# What a field means when an earlier server leaves it out. Any other is then empty, or `None`.
_DEFAULTS = {
    "AccountHealth.disabled_endpoints": "0",
    "AccountHealth.failing_endpoints": "0",
    "AttemptView.method": '"POST"',
    "CatalogueEntry.archived": "False",
    "CatalogueEntry.current_version": "1",
    "CatalogueEntry.enforced": "True",
    "CatalogueEntry.newest_version": "1",
    "CatalogueEntry.private": "False",
    "Endpoint.awaiting_verification": "False",
    "Endpoint.kind": '"http"',
    "EventSummary.version": "1",
    "LivePortalLink.session_seconds": "None",
    "Source.has_credentials": "True",
    "Source.options": "None",
    "Source.shared": "False",
}
_SCALARS = {"string": "str", "integer": "int", "number": "float", "boolean": "bool", "null": "None"}
_RELEASED = [json.loads(file.read_text())["components"]["schemas"] for file in ROOT.glob("tests/release/openapi*.json")]

_HEAD = '''"""What the API answers. Generated from its OpenAPI document by `make models`: do not edit.

A later server may add fields, statuses and causes. So unknown fields are kept, and no text is held to a list.
A field that an earlier server does not send has a default.
"""

from datetime import date, datetime
from typing import Any

from pydantic import Field

from zajil.client.base import Failable, Model, WithData
'''


def render(document: Schema) -> str:
    schemas = document["components"]["schemas"]
    replies = [operation["responses"] for path in document["paths"].values() for operation in path.values()]
    needs: dict[str, list[str]] = {}
    found = list(_references(replies))
    while found:
        if (name := found.pop()) not in needs:
            needs[name] = sorted({*_references(schemas[name]), *filter(None, [_PARENTS.get(name)])})
            found += needs[name]
    nested = {name for names in needs.values() for name in names}
    in_order = TopologicalSorter(dict(sorted(needs.items()))).static_order()
    models = [name for name in in_order if name in nested or not _is_unwrapped(name, schemas[name])]
    return "\n\n".join([_HEAD, *(_class(name, schemas) for name in models)])


def _references(node: Any) -> Iterator[str]:
    if isinstance(node, dict):
        if "$ref" in node:
            yield node["$ref"].rpartition("/")[2]
        node = list(node.values())
    for inner in node if isinstance(node, list) else ():
        yield from _references(inner)


def _is_unwrapped(name: str, schema: Schema) -> bool:
    """The client gives a page as its items, a problem as an exception, and a reply of one value as that value."""
    return "next_cursor" in schema["properties"] or name == "Problem" or len(schema["properties"]) == 1


def _class(name: str, schemas: Schema) -> str:
    schema, parent = schemas[name], _PARENTS.get(name)
    bases = ", ".join(filter(None, [_MIXINS.get(name), CLASS_OF_SCHEMA.get(parent, parent)])) or "Model"
    lines = [f"class {CLASS_OF_SCHEMA.get(name, name)}({bases}):"]
    if docstring := _docstring(schema):
        lines += [*docstring, ""]
    inherited = schemas[parent]["properties"] if parent else {}
    for field, described in schema["properties"].items():
        if field not in inherited and f"{name}.{field}" not in _GIVEN_BY_A_MIXIN:
            lines += [f"    {_field(name, field, schema)}", *_docstring(described)]
    if len(lines) == 1:
        lines.append("    pass")
    return "\n".join(lines).rstrip() + "\n"


def _field(owner: str, name: str, schema: Schema) -> str:
    kind, options = _type(schema["properties"][name]), {}
    is_later = any(name not in release[owner]["properties"] for release in _RELEASED if owner in release)
    if default := _DEFAULTS.get(f"{owner}.{name}"):
        options["default"] = default
    elif kind.endswith(" | None"):
        options["default"] = "None"
    elif is_later or name not in schema.get("required", ()):
        if kind.startswith(("list[", "dict[")) or "$ref" in schema["properties"][name]:
            options["default_factory"] = kind.partition("[")[0]
        else:
            options["default"] = "None"
    if options.get("default") == "None" and not kind.endswith(" | None"):
        kind += " | None"
    if name in _RENAMED_FIELDS:
        options["alias"] = f'"{name}"'
    if _KEPT_OUT_OF_REPR & {name, f"{owner}.{name}"}:
        options["repr"] = "False"

    declared = f"{_RENAMED_FIELDS.get(name, name)}: {kind}"
    if options.keys() == {"default"}:
        return f"{declared} = {options['default']}"
    return f"{declared} = Field({', '.join(map('='.join, options.items()))})" if options else declared


def _type(schema: Schema) -> str:
    match schema:
        case {"$ref": reference}:
            name = reference.rpartition("/")[2]
            return CLASS_OF_SCHEMA.get(name, name)
        case {"anyOf": choices}:
            return " | ".join(dict.fromkeys(map(_type, choices)))
        case {"type": "array"}:
            return f"list[{_type(schema['items'])}]"
        case {"type": "object", "additionalProperties": dict(values)}:
            return f"dict[str, {_type(values)}]"
        case {"type": "object"}:
            return "dict[str, Any]"
        case {"format": "date-time"}:
            return "datetime"
        case {"format": "date"}:
            return "date"
        case {"type": name}:
            return _SCALARS[name]
    return "Any"


def _docstring(schema: Schema) -> list[str]:
    text = " ".join(schema.get("description", "").replace("\\", "\\\\").replace('"', "'").split())
    indented = textwrap.wrap(f'"""{text}"""', 120, initial_indent="    ", subsequent_indent="    ")
    return indented if text else []


def served_document() -> Schema:
    with tempfile.TemporaryDirectory() as directory, ZajilProcess(directory) as server:
        return httpx.get(f"{server.url}/openapi.json", trust_env=False).json()


if __name__ == "__main__":
    TARGET.write_text(render(served_document()))
