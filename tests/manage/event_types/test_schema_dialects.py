"""Schemas as people bring them: from OpenAPI, in earlier drafts, with slips, and with examples."""

import json

import pytest
from sqlalchemy import update

from tests.manage.event_types.test_catalogue import publish, save
from tests.manage.kit import refusal
from zajil.core.errors import Invalid
from zajil.core.roles import ZAJIL
from zajil.db.tables import event_type_versions
from zajil.engine.publish.catalogue import compile_schema

pytestmark = pytest.mark.only_on("sqlite")

DRAFTS = [
    *(f"http://json-schema.org/draft-0{number}/schema#" for number in (4, 6, 7)),
    *(f"https://json-schema.org/draft/{month}/schema" for month in ("2019-09", "2020-12")),
]
NAME = {"$ref": "#/components/schemas/Name"}
COUNTED = {"properties": {"count": {"type": "integer"}}}


@pytest.mark.parametrize("draft", DRAFTS)
@pytest.mark.parametrize(
    "part", [{"type": "string"}, {"type": "string", "enum": ["a"]}, NAME, {"allOf": [NAME]}, {"oneOf": [NAME]}], ids=str
)
def test_nullable_lets_null_in_and_nothing_else(draft, part):
    properties = {"yes": part | {"nullable": True}, "no": part | {"nullable": False}, "nullable": part}
    schema = {"$schema": draft, "properties": properties, "components": {"schemas": {"Name": {"type": "string"}}}}
    fits = compile_schema(json.dumps(schema)).is_valid
    assert [fits({"yes": value}) for value in (None, "a", 1)] == [True, True, False]
    assert not fits({"no": None}) and not fits({"nullable": None})


def test_nullable_disturbs_neither_a_reference_into_its_part_nor_a_constant():
    constant = {"nullable": True, "type": "string"}
    a = {"nullable": True, "allOf": [COUNTED]}
    properties = {"a b": a, "b": {"$ref": "#/properties/a%20b/allOf/0"}, "c": {"const": constant}}
    fits = compile_schema(json.dumps({"properties": properties})).is_valid
    assert fits({"a b": None, "b": {"count": 1}, "c": constant})
    assert not fits({"b": {"count": "x"}})


async def test_a_nullable_schema_is_kept_as_written_and_a_mismatch_keeps_its_path(zajil):
    schema = {"properties": {"line": {"nullable": True, "type": "object", "allOf": [COUNTED]}}}
    assert (await save(zajil, schema=schema)).json()["schema"] == schema
    assert (await publish(zajil, '{"line": null}')).status_code == 202
    assert refusal(await publish(zajil, '{"line": {"count": "x"}}'))[2] == "data.line.count"


@pytest.mark.parametrize("draft", DRAFTS)
def test_a_format_means_the_same_in_every_draft(draft):
    for name, good in (
        ("date-time", "2027-03-01T09:00:00Z"),
        ("date", "2027-03-01"),
        ("email", "a@example.com"),
        ("uuid", "6f1c0a52-3b7e-4d19-9a44-0c5d2e8f7b31"),
    ):
        fits = compile_schema(json.dumps({"$schema": draft, "format": name})).is_valid
        assert (fits(good), fits("soon")) == (True, False), name
    assert compile_schema(json.dumps({"$schema": draft, "format": "int64"})).is_valid("soon")


@pytest.mark.parametrize(
    ("schema", "field", "words"),
    [
        ({"type": "Object"}, "schema.type", "no type 'Object'. Write \"object\""),
        ({"items": {"type": ["null", "int"]}}, "schema.items.type", 'Write "integer"'),
        ({"$schema": DRAFTS[2], "items": {"type": "uuid"}}, "schema.items.type", "Use one of object, array"),
        ({"type": None}, "schema.type", "a name in quotes"),
        ({"items": {"$ref": "user.json#/a"}}, "schema", "'user.json#/a' in schema.items names another document"),
        ({"$id": "https://example.com/a", "$ref": "b.json"}, "schema", "never fetched"),
        ({"properties": {"a": NAME}}, "schema", "in schema.properties.a leads to nothing"),
        ({"properties": {"a": {"required": True}}}, "schema.properties.a.required", "a list of names"),
        ({"properties": {"a": "string"}}, "schema.properties.a", "described by a schema"),
        ({"items": [{}]}, "schema.items", "prefixItems"),
        ({"minimum": 0, "exclusiveMinimum": True}, "schema.exclusiveMinimum", "the bound itself"),
        ({"$schema": "https://example.com/mine"}, "schema", "names no draft"),
    ],
)
def test_a_slip_in_a_schema_is_named(schema, field, words):
    with pytest.raises(Invalid) as refused:
        compile_schema(json.dumps(schema))
    assert (refused.value.field, words in refused.value.reason) == (field, True), refused.value.reason


async def test_an_example_must_fit_its_schema_whichever_of_them_changes(zajil):

    refused = await save(zajil, schema=COUNTED, example={"count": "x"})
    assert refusal(refused) == (422, "schema_mismatch", "example.count")
    assert (await zajil.get("/event-types"))["data"] == []

    saved = (await save(zajil, schema=COUNTED, example={"count": 1})).json()
    for parts in ({"schema": '{"type": "array"}'}, {"example": '{"count": "x"}'}):
        with pytest.raises(Invalid, match="does not fit"):
            await zajil.parts.event_types.check_change(zajil.parts.transactions.caller(ZAJIL), "order.paid", parts)
    assert await zajil.get("/event-types/order.paid") == saved


async def test_a_stored_example_that_does_not_fit_is_not_sent_and_blocks_no_other_change(zajil, receiver):
    endpoint = await zajil.endpoint(receiver.url)
    await save(zajil, schema=COUNTED)
    await zajil.parts.db.write(
        lambda conn: conn.execute(update(event_type_versions).values(example_json='{"count":"x"}'))
    )

    tested = await zajil.http.post(f"/endpoints/{endpoint['id']}/test", json={"type": "order.paid"})
    assert refusal(tested) == (422, "schema_mismatch", "example.count")
    assert receiver.requests == []
    assert (await zajil.patch("/event-types/order.paid", private=True))["example"] == {"count": "x"}
