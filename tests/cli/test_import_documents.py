"""`zajil event-types import` on OpenAPI and AsyncAPI."""

import json
import socket
from pathlib import Path

import pytest

from zajil.client import ZajilError

OPENAPI = """\
openapi: 3.0.3
x-webhooks:
  PaidHook:
    post:
      summary: An order was paid.
      requestBody: {$ref: "#/components/requestBodies/Paid"}
  /orders/{id}/noted:
    put:
      requestBody:
        content:
          application/json:
            schema: {properties: {type: {type: string}, data: {type: integer}, live: {type: boolean}}}
            example: {live: 7}
  order.faxed: {post: {requestBody: {content: {application/xml: {schema: {type: object}}}}}}
  order.secret: {post: {x-internal: true}}
  order.beta: {post: {x-svix-feature-flag: beta}}
components:
  requestBodies:
    Paid:
      content:
        application/json; charset=utf-8:
          schema:
            allOf:
              - properties: {id: {type: string}, type: {enum: [order.paid]}}
              - properties: {data: {$ref: "parts/my%20order.yaml"}}
          examples:
            stale: {value: {data: {total: free}}}
            good: {value: {type: order.paid, data: {total: 10.50, zip: 01234}}}
  schemas:
    Money: {type: number, minimum: 0, exclusiveMinimum: true}
    Unused: {$ref: "https://example.com/never-read.json"}
"""
ORDER = """\
type: object
required: [total]
properties:
  total: {$ref: "../api.yaml#/components/schemas/Money", maximum: 1}
  zip: {type: string, example: 01234}
  parent: {$ref: "#", nullable: true}
  lines: {items: [{$ref: "#/definitions/Money"}], additionalItems: false}
  $ref: {const: {$ref: "#/data/only"}}
definitions:
  Money: {type: string}
"""


def fits(server, account, type, data):
    try:
        return bool(server.client.publish(account, type, data))
    except ZajilError as error:
        assert error.code == "schema_mismatch"
        return False


def test_openapi_in_several_files_gives_schemas_that_mean_what_the_document_did(run, server, account):
    Path("parts").mkdir()
    Path("api.yaml").write_text(OPENAPI)
    Path("parts/my order.yaml").write_text(ORDER)
    result = run("event-types", "import", "api.yaml", "--json")
    assert json.loads(result.stdout)["imported"] == ["order.paid", "orders.id.noted", "order.faxed"]
    for said in ("--whole-body", "application/xml", "order.secret, order.beta", "the example at api.yaml, line 8"):
        assert said in result.stderr
    paid = server.client.get_event_type("order.paid")
    assert (paid.description, repr(paid.example)) == ("An order was paid.", "{'total': 10.50, 'zip': '01234'}")
    assert set(paid.json_schema["$defs"]) == {"Money", "Money2", "my_order"}

    good = [{"total": 2, "parent": None, "lines": ["a"]}, {"total": 1, "$ref": {"$ref": "#/data/only"}}]
    bad = [{"total": 0}, {"total": 1, "parent": {}}, {"total": 1, "lines": [1]}, {"total": 1, "lines": ["a", "b"]}]
    assert [fits(server, account, "order.paid", data) for data in good + bad] == [True] * 2 + [False] * 4
    # Its `live` is no part of an envelope, so the whole body is its data.
    assert not fits(server, account, "orders.id.noted", {"data": "text"})

    Path("whole.yaml").write_text(OPENAPI.replace("order.paid", "order.whole"))
    run("event-types", "import", "whole.yaml", "--whole-body")
    assert [fits(server, account, "order.whole", {"data": {"total": total}}) for total in (1, 0)] == [True, False]


ASYNCAPI = {
    "2": """\
asyncapi: 2.6.0
channels:
  user/{id}/left: {subscribe: {summary: A user left., message: {payload: {$ref: "#/components/schemas/User"}}}}
  changes:
    subscribe: {message: {oneOf: [{$ref: "#/components/messages/Joined"}, {$ref: "#/components/messages/Packed"}]}}
    publish: {message: {name: command}}
  again: {subscribe: {message: {$ref: "#/components/messages/Joined"}}}
components:
  messages:
    Joined:
      traits: [{name: user.joined}]
      payload: {$ref: "#/components/schemas/User"}
      examples: [{payload: {id: 1}}]
    Packed: {schemaFormat: application/vnd.apache.avro, payload: {$ref: absent.avsc}}
  schemas:
    User: {required: [id]}
""",
    "3": """\
asyncapi: 3.0.0
channels:
  users:
    messages:
      user.id.left: {summary: A user left., payload: {required: [id]}}
      joined:
        name: user.joined
        payload: {schemaFormat: application/schema+json;version=draft-07, schema: {required: [id]}}
        examples: [{payload: {id: 1}}]
      command: {}
  answers: {messages: {Packed: {payload: {schemaFormat: application/vnd.apache.avro, schema: {$ref: absent.avsc}}}}}
operations:
  tell:
    action: send
    messages: [{$ref: "#/channels/users/messages/user.id.left"}, {$ref: "#/channels/users/messages/joined"}]
  listen: {action: receive, channel: {$ref: "#/channels/users"}, reply: {channel: {$ref: "#/channels/answers"}}}
""",
}


@pytest.mark.parametrize("version", ASYNCAPI)
def test_asyncapi_gives_the_messages_that_the_application_sends(run, server, version):
    result = run("event-types", "import", "-", "--json", input=ASYNCAPI[version])
    assert json.loads(result.stdout)["imported"] == ["user.id.left", "user.joined", "Packed"]
    assert "does not send: 1" in result.stderr and "Packed has no schema" in result.stderr
    left, joined = map(server.client.get_event_type, ("user.id.left", "user.joined"))
    assert (left.description, joined.example) == ("A user left.", {"id": 1})
    assert left.json_schema == joined.json_schema == {"required": ["id"]}


def referring_to(ref, **schemas):
    body = {"content": {"application/json": {"schema": {"$ref": ref}}}}
    webhooks = {"unsaved": {"post": {"summary": "Fine"}}, "referring": {"post": {"requestBody": body}}}
    return json.dumps({"openapi": "3.1.0", "webhooks": webhooks, "components": {"schemas": schemas}}, indent=1)


def test_a_reference_is_never_fetched_and_never_leaves_the_folder(run, server, tmp_path):
    Path("api").mkdir()
    Path("outside.json").write_text('{"type": "string"}')
    Path("api/link.json").symlink_to("../outside.json")
    Path("api/onward.json").write_text('{"$ref": "../outside.json"}')
    Path("api/broken.yaml").write_text("a: [")
    Path("api/anything.json").write_text("true")
    with socket.create_server(("127.0.0.1", 0)) as listening:
        listening.setblocking(False)
        for ref, expected in {
            f"http://127.0.0.1:{listening.getsockname()[1]}/a.json": "is a URL",
            (tmp_path / "outside.json").as_uri(): "is a URL",
            "../outside.json": "leads out",
            "..%5Coutside.json": "leads out",
            str(tmp_path / "outside.json"): "leads out",
            "link.json": "is a link that leads out",
            "onward.json": "onward.json, line 1: The $ref '../outside.json' leads out",
            "absent.json": "There is no file",
            "nul%00.json": "cannot be followed",
            "broken.yaml": "not valid YAML",
            "anything.json#name": "leads to nothing",
            "#/components/schemas/Absent": "line 15: The $ref '#/components/schemas/Absent' leads to nothing",
            "#/components/schemas/Loop": "never ends",
        }.items():
            Path("api/api.json").write_text(referring_to(ref, Loop={"$ref": "#/components/schemas/Loop"}))
            assert expected in run.error("event-types", "import", "api/api.json")
        with pytest.raises(BlockingIOError):
            listening.accept()
    assert "came alone" in run.error("event-types", "import", "-", input=referring_to("outside.json"))
    assert "has no webhooks" in run.error("event-types", "import", "-", input="openapi: 3.1.0\npaths: {}")
    assert "no event type" in run.error("event-types", "show", "unsaved")

    # An `$id` is a name within the document, although it looks like a URL.
    own = {"$id": "https://example.com/a", "items": {"$ref": "#name"}, "$defs": {"N": {"$anchor": "name", "const": 1}}}
    run("event-types", "import", "-", input=referring_to("https://example.com/a", A=own))
    expected = {"items": {"$ref": "#/$defs/N"}, "$defs": {"N": {"const": 1}}}
    assert server.client.get_event_type("referring").json_schema == expected


def test_types_that_outgrow_one_request_are_all_checked_and_then_all_saved(run, server):
    body = {"content": {"application/json": {"schema": {"$ref": "#/components/schemas/Long"}}}}
    webhooks = {f"long.{number}": {"post": {"requestBody": body}} for number in range(7)}
    schemas = {"Long": {"type": "object", "description": "x" * 800_000}}
    text = json.dumps({"openapi": "3.1.0", "webhooks": webhooks, "components": {"schemas": schemas}})
    server.client.save_event_type("long.6", "", schema={"type": "string"})
    assert "--allow-breaking" in run.error("event-types", "import", "-", input=text)
    assert "no event type" in run.error("event-types", "show", "long.0")
    run("event-types", "import", "-", "--allow-breaking", input=text)
    assert [server.client.get_event_type(name).json_schema["type"] for name in webhooks] == ["object"] * 7
