"""An OpenAPI or AsyncAPI document is refused with a place, or gives well-named types whose schemas stand alone.

An input is JSON: a list of the document and the file that any `$ref` to a file finds.
"""

import json
import re
from functools import cache
from random import Random

from tests.fuzz.changed_json import change_one_value
from tests.fuzz.exact_json import may_be_too_deep, parse
from zajil.core.documents import Document
from zajil.core.errors import Invalid
from zajil.manage.event_types.specs.bundling import rewritten
from zajil.manage.event_types.specs.importing import read_spec

ADDRESSES = ["#", "#/", "#top", "#/components/schemas/A", "b.json", "b.json#top", "b.json#/0", "../c", "//[", "urn:a"]
WORDS = [*ADDRESSES, "~1", "%2F", *(f'"{name}": {{}}, ' for name in ("$ref", "$id", "allOf", "items", "schemaFormat"))]
REFS = [{"$ref": address} for address in ADDRESSES]
DATA = {"anyOf": [{"$ref": "urn:a"}, {"$ref": "#top"}]}
SCHEMAS = {
    "A": {"allOf": [{"$ref": "#top"}], "properties": {"type": {"const": "a.b"}, "data": DATA}},
    "B": {"$anchor": "top", "minimum": 1, "exclusiveMinimum": True, "not": {"$ref": "b.json#top"}, "examples": [1]},
    "C": {"$id": "urn:a", "items": [{"$ref": "#"}], "additionalItems": False, "dependencies": {"a": ["b"], "c": {}}},
}
A = {"$ref": "#/components/schemas/A"}


@cache
def seeds():
    content = {"application/json": {"schema": A, "examples": {"a": {"value": {"data": 1}}}}}
    message = {"name": "paid", "payload": A, "traits": [{"title": "Paid"}], "examples": [{"payload": {}}]}
    documents = [
        {"openapi": "3.1.0", "webhooks": {"paid": {"post": {"operationId": "a", "requestBody": {"content": content}}}}},
        {"asyncapi": "2.6.0", "channels": {"a/{b}": {"subscribe": {"message": {"oneOf": [message, {"payload": {}}]}}}}},
        {
            "asyncapi": "3.0.0",
            "channels": {"a": {"messages": {"paid": message}}},
            "operations": {"b": {"action": "send", "channel": {"$ref": "#/channels/a"}}},
        },
    ]
    return [json.dumps([it | {"components": {"schemas": SCHEMAS}}, {"$anchor": "top"}]).encode() for it in documents]


def check(data):
    if may_be_too_deep(text := data.decode(errors="replace")):
        return
    try:
        parse(text)
        files = json.loads(text)
    except ValueError:
        files = json.loads(seeds()[len(data) % 3])
    chance = Random(data)
    for _ in range(3):
        if isinstance(files, list) and len(files) == 2 and "Infinity" not in json.dumps(files):
            read(*files)
        files = change_one_value(files, chance, [*REFS, *ADDRESSES])


def read(first, other):
    def read_file(path):
        assert not path.startswith(("/", "../"))
        return Document("b.json", other, {(): 1})

    try:
        found = read_spec(Document("a.json", first, {(): 1}), unwrap=None, path="a.json", read_file=read_file)
    except Invalid as refusal:
        assert re.match(r"[ab]\.json, line 1: ", refusal.detail)
        return
    assert len({type.name for type in found.types}) == len(found.types)
    for type in found.types:
        assert re.fullmatch(r"[\w.-]{1,200}", type.name, re.ASCII)
        for example in type.examples:
            parse(example)
        if isinstance(schema := json.loads(type.schema or "true"), dict):
            assert_stands_alone(schema)


def assert_stands_alone(schema):
    definitions = schema.get("$defs", {})

    def look(part):
        if isinstance(part.get("$ref"), str):
            assert part["$ref"] in [f"#/$defs/{name}" for name in definitions]
        return part

    rewritten([schema, *definitions.values()], look)
