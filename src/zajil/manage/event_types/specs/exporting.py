"""Write event types as an OpenAPI 3.1 document, with a webhook for each version."""

import hashlib
import json
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

from zajil.core.documents import Document, Number, to_json
from zajil.core.errors import Invalid
from zajil.core.profiles import Profile
from zajil.core.versions import FIRST_VERSION, VERSION_HEADER
from zajil.infra.sandbox.json_schema.parts import is_draft
from zajil.manage.event_types.specs.bundling import DEFS, Bundler, rewritten, unused_name
from zajil.manage.event_types.specs.references import References

COMPONENTS = "#/components/schemas/"

_EXAMPLE_TIME = "2026-03-01T09:30:00Z"
_EXAMPLE_IDS = {"event": "evt_01JN8CDK20A5W7Q2M4T6X8Z0BD", "delivery": "dlv_01JN8CDK20A5W7Q2M4T6X8Z0BD"}
_MAY_REFUSE_NULL = {"$ref", "allOf", "anyOf", "oneOf", "not", "const", "if"}


class Described(NamedTuple):
    """One version of a type."""

    name: str
    description: str
    version: int
    has_others: bool
    is_current: bool
    sunset_date: str | None
    schema_json: str | None
    example_json: str | None


def webhook_name(name: str, version: int) -> str:
    """Adding a version renames none, so code that was generated for the first keeps compiling."""
    return name if version == FIRST_VERSION else f"{name}@{version}"


def write_openapi(types: Sequence[Described], profile: Profile, *, title: str) -> dict[str, Any]:
    """The bodies and headers are those of `profile`."""
    components, webhooks = _Components(), {}
    # Types take their names first, so that a new definition in one never renames another.
    names = [components.reserve(_class_name(type)) for type in types]
    data_names = [components.reserve(f"{name}Data") if profile.scheme.enveloped else name for name in names]
    for type, name, data_name in zip(types, names, data_names, strict=True):
        components.add(data_name, type.schema_json)
        if profile.scheme.enveloped:
            components.schemas[name] = _envelope(profile, type.name, data_name)
        webhooks[webhook_name(type.name, type.version)] = {"post": _operation(type, profile, name)}
    described = {"x-enveloped": profile.scheme.enveloped, "paths": {}, "webhooks": webhooks}
    described["components"] = {"schemas": components.schemas}
    version = hashlib.sha256(to_json(described).encode()).hexdigest()[:12]
    return {"openapi": "3.1.0", "info": {"title": title, "version": version}, **described}


def _class_name(type: Described) -> str:
    name = "".join(word[0].upper() + word[1:] for word in re.findall("[A-Za-z0-9]+", type.name))
    return (
        ("" if name[:1].isalpha() else "Event") + name + ("" if type.version == FIRST_VERSION else f"V{type.version}")
    )


def _envelope(profile: Profile, type: str, data_name: str) -> dict[str, Any]:
    properties: dict[str, Any] = {
        "id": {"type": "string", "description": "The same on every retry."},
        "type": {"type": "string", "const": type},
        profile.time_field: {"type": "string", "format": "date-time"},
        **({"group_id": {"type": ["string", "integer"]}} if profile.carries_group else {}),
        "data": {"$ref": COMPONENTS + data_name},
    }
    return {"type": "object", "required": [name for name in properties if name != "group_id"], "properties": properties}


def _operation(type: Described, profile: Profile, body_name: str) -> dict[str, Any]:
    scheme = profile.scheme
    body: dict[str, Any] = {"schema": {"$ref": COMPONENTS + body_name}}
    if type.example_json:
        data = json.loads(type.example_json, parse_float=Number)
        envelope = {"id": _EXAMPLE_IDS[profile.identified_by], "type": type.name, profile.time_field: _EXAMPLE_TIME}
        body["example"] = envelope | {"data": data} if scheme.enveloped else data
    headers = [_header(name) for name in (scheme.id_header, scheme.timestamp_header, scheme.signature_header)]
    return {
        "operationId": body_name,
        "summary": type.name + (f", version {type.version}" if type.has_others else ""),
        "description": type.description,
        **({"deprecated": True, "x-sunset": type.sunset_date} if type.sunset_date else {}),
        **({"x-event-version": type.version, "x-current": type.is_current} if type.has_others else {}),
        "parameters": headers + ([_header(VERSION_HEADER, const=str(type.version))] if type.has_others else []),
        "requestBody": {"required": True, "content": {"application/json": body}},
        "responses": {"2XX": {"description": "The event was received."}},
    }


def _header(name: str, **rules: str) -> dict[str, Any]:
    return {"name": name, "in": "header", "required": True, "schema": {"type": "string", **rules}}


class _Components:
    """Generators name a class for each component, so a definition that several types share is written once."""

    def __init__(self) -> None:
        self.schemas: dict[str, Any] = {}
        self._names: dict[tuple[tuple[str, int], ...], str] = {}
        self._numbers: dict[str, int] = {}

    def reserve(self, wanted: str) -> str:
        self.schemas[name := unused_name(wanted, self.schemas)] = {}
        return name

    def add(self, name: str, schema_json: str | None) -> None:
        stored = json.loads(schema_json or "{}", parse_float=Number)
        references = References(Document(name, stored, {(): 1}))
        bundler = Bundler(references, is_older_draft=is_draft(stored, 4, 6, 7))
        try:
            schema = bundler.bundle(references.root)
        except Invalid:
            # One that came through Svix's API was never checked, and may refer to nothing. Its data is left open.
            return
        defs = schema.pop("$defs", {}) if isinstance(schema, dict) else {}
        numbers = {own: self._numbers.setdefault(to_json(part), len(self._numbers)) for own, part in defs.items()}
        names, new = {}, []
        for own in defs:
            # Two definitions are the same if all that they lead to is.
            identity = tuple((each, numbers[each]) for each in bundler.needed_by({"$ref": DEFS + own}))
            if identity not in self._names:
                self._names[identity] = self.reserve(own)
                new.append(own)
            names[own] = self._names[identity]

        def move(part: dict[str, Any]) -> dict[str, Any]:
            if isinstance(part.get("$ref"), str):
                part["$ref"] = COMPONENTS + names[part["$ref"].removeprefix(DEFS)]
            return _with_null(part) if part.pop("nullable", None) is True else part

        self.schemas |= {name: rewritten(schema, move)} | {names[own]: rewritten(defs[own], move) for own in new}


def _with_null(part: dict[str, Any]) -> dict[str, Any]:
    """OpenAPI 3.1 has no `nullable`. These forms are the ones that generators understand."""
    if not _MAY_REFUSE_NULL.isdisjoint(part):
        notes = {name: part.pop(name) for name in ("title", "description", "deprecated") if name in part}
        return notes | {"anyOf": [part, {"type": "null"}]}
    if isinstance(part.get("type"), str):
        part["type"] = [part["type"]]
    for keyword, null in (("type", "null"), ("enum", None)):
        if isinstance(part.get(keyword), list) and null not in part[keyword]:
            part[keyword] = [*part[keyword], null]
    return part
