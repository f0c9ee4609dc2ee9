"""Make event types of the messages in an OpenAPI or an AsyncAPI document."""

import re
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from zajil.core.documents import Document, to_json
from zajil.core.errors import Invalid
from zajil.manage.event_types.specs import messages
from zajil.manage.event_types.specs.bundling import Bundler
from zajil.manage.event_types.specs.messages import Message
from zajil.manage.event_types.specs.references import Node, ReadFile, References

_ENVELOPE = {"id", "type", "timestamp", "occurred_at", "created_at", "group_id", "account_id", "data"}
_LONGEST_DESCRIPTION, _LONGEST_NAME = 2000, 200
_MOST_TYPES = 5000
# Each type carries its own copy of what they share, so a small document can stand for far more.
_MOST_BYTES = 64 * 2**20


class FoundType(NamedTuple):
    name: str
    description: str
    schema: str | None
    examples: list[str]
    """As JSON, best first. They have not been checked against the schema."""
    operation: Node
    """Where the document describes it, with its extensions."""

    @property
    def feature_flags(self) -> list[str]:
        flags = [*self.operation["x-svix-feature-flags"].items(), self.operation["x-svix-feature-flag"]]
        flags.append(self.operation["x-svix-feature-flags"])
        return list(dict.fromkeys(flag.text for flag in flags if flag.text))


@dataclass
class Found:
    types: list[FoundType] = field(default_factory=list)
    unwrapped: list[str] = field(default_factory=list)
    """The types whose schema is that of their body's `data`."""
    notes: list[str] = field(default_factory=list)
    """What was left out."""


def is_spec(document: Document) -> bool:
    return isinstance(document.value, dict) and not {"openapi", "asyncapi", "swagger"}.isdisjoint(document.value)


def read_spec(document: Document, *, unwrap: bool | None, path: str = "", read_file: ReadFile | None = None) -> Found:
    """Raise `Invalid`, with the place, if it cannot be read. Without `read_file`, a `$ref` cannot name a file.

    A document describes whole bodies, and a type's schema only the `data` in them. `unwrap` says whether to take that
    member. `None` takes it where the rest of the body is what Zajil's envelope adds.
    """
    references, found = References(document, path=path, read_file=read_file), Found()
    root = references.root
    if unwrap is None and isinstance(root["x-enveloped"].value, bool):
        unwrap = root["x-enveloped"].value
    bundler = Bundler(references, is_older_draft=not re.match(r"3\.[1-9]", str(root["openapi"].value)))
    described = _messages(references, found.notes)
    bodies = [_properties(references, message.schema) for message in described]
    room = _MOST_BYTES
    for message, body, name in zip(described, bodies, _names(references, described, bodies), strict=True):
        schemas = [message.schema] if message.schema else []
        examples = [*message.examples, *_examples_in(references, schemas)]
        if ({"type", "data"} <= body.keys() <= _ENVELOPE) if unwrap is None else (unwrap and "data" in body):
            schemas = body["data"]
            examples = [*(example["data"] for example in examples), *_examples_in(references, schemas)]
            found.unwrapped.append(name)
        if message.other_format:
            found.notes.append(f"{name} has no schema, since {message.other_format[:100]} is not JSON Schema or JSON.")
        schema = to_json(bundled) if schemas and (bundled := bundler.bundle(*schemas)) != {} else None
        written = _written(examples)
        if (room := room - len(schema or "") - sum(map(len, written))) < 0:
            message.node.refuse(
                "With their references copied in, the types up to here pass 64 MiB. Split the document."
            )
        found.types.append(FoundType(name, _shortened(message.description), schema, written, message.node))
    return found


def _messages(references: References, notes: list[str]) -> list[Message]:
    root = references.root
    if str(root["openapi"].value).startswith("3") or root["x-webhooks"].value:
        described = list(messages.in_openapi(references))
        wanted = "webhooks. Describe each under webhooks, or under x-webhooks in OpenAPI 3.0"
    elif str(root["asyncapi"].value).startswith(("2", "3")):
        described, others = messages.in_asyncapi(references)
        wanted = "messages. Describe each in a channel"
        if others:
            notes.append(f"Left out the messages that the application does not send: {others:,}.")
    else:
        root.refuse("Only OpenAPI 3, and AsyncAPI 2 and 3, are read. Check its openapi or asyncapi line.")
    if not described:
        root.refuse(f"This document has no {wanted}.")
    if len(described) > _MOST_TYPES:
        root.refuse(f"This document has over {_MOST_TYPES:,} types. Split it.")
    # Only the catalogue's own export has these, and it does not hold the downgrades that they need.
    first = [message for message in described if message.node["x-event-version"].value in (None, 1)]
    if later := len(described) - len(first):
        notes.append(f"Left out the versions after the first: {later:,}. zajil export and zajil apply copy those.")
    return first


def _properties(references: References, schema: Node | None) -> dict[str, list[Node]]:
    """Return what each member of the body must fit. It is empty for a body that has several shapes."""
    found: dict[str, list[Node]] = defaultdict(list)
    parts, seen = [schema] if schema else [], set()
    for part in parts:
        if part.key in seen:
            continue
        seen.add(part.key)
        if part["oneOf"].value or part["anyOf"].value:
            return {}
        for name, member in part["properties"].members().items():
            found[name].append(member)
        parts += [*part["allOf"].items(), *references.chain(part)[1:2]]
    return dict(found)


def _names(references: References, described: list[Message], bodies: list[dict[str, list[Node]]]) -> list[str]:
    """Each takes the best of its names that no other would."""
    choices = []
    for message, body in zip(described, bodies, strict=True):
        types = [references.follow(type) for type in body.get("type", ())] if "data" in body else []
        fixed = [
            type["const"].text or (type["enum"][0].text if len(type["enum"].items()) == 1 else "") for type in types
        ]
        choices.append([name for name in dict.fromkeys(map(_as_a_type, [*fixed, *message.names])) if name])
    while True:
        counts = Counter(names[0] for names in choices if names)
        if not (movable := [names for names in choices if len(names) > 1 and counts[names[0]] > 1]):
            break
        for names in movable:
            del names[0]
    for message, names in zip(described, choices, strict=True):
        if not names or counts[names[0]] > 1:
            message.node.refuse("This needs a name of its own, in Latin letters, digits, dots, dashes or underscores.")
    return [names[0] for names in choices]


def _as_a_type(name: str) -> str:
    """`/orders/{id}/paid` becomes `orders.id.paid`. A name in another script gives nothing."""
    if not name.isascii():
        return ""
    if not re.fullmatch(r"[\w.-]+", name):
        name = re.sub(r"[^\w.-]+", "_", re.sub(r"[/:]+", ".", re.sub("[{}]", "", name))).strip("._")
    return name if len(name) <= _LONGEST_NAME else ""


def _examples_in(references: References, schemas: list[Node]) -> list[Node]:
    parts = (part for schema in schemas for part in references.chain(schema))
    return [example for part in parts for example in (*part["examples"].items(), part["example"])]


def _written(examples: list[Node]) -> list[str]:
    written = []
    for example in examples:
        try:
            written += [] if example.value is None else [to_json(example.value)]
        except Invalid:
            written.append(to_json(_as_text(example.value)))
    return list(dict.fromkeys(written))


def _as_text(value: Any) -> Any:
    """YAML leaves it open whether `0123` is text. An example takes it so, and its schema then has the last word."""
    if isinstance(value, dict):
        return {name: _as_text(member) for name, member in value.items()}
    return list(map(_as_text, value)) if isinstance(value, list) else str(value) if isinstance(value, str) else value


def _shortened(description: str) -> str:
    return description if len(description) <= _LONGEST_DESCRIPTION else description[: _LONGEST_DESCRIPTION - 1] + "…"
