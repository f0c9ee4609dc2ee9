"""A broker's message or a CloudEvent is refused as invalid, or gives events that can be stored, with their data intact.

An input is a message whose first line is its key. Each is read by every consumer here, and as HTTP's binary mode.
"""

import json
import re
from contextlib import suppress
from random import Random

from tests.fuzz import written_requests
from tests.fuzz.changed_json import change_one_value
from tests.fuzz.exact_json import may_be_too_deep, parse
from zajil.core.errors import Invalid
from zajil.core.events import TYPE_PATTERN
from zajil.engine.intake.consumers.mapping import MappedFormat
from zajil.engine.intake.consumers.settings import Mapped
from zajil.engine.intake.message import Message, as_text
from zajil.engine.publish.cloudevents import from_binary_mode
from zajil.engine.publish.parsing import read_event

PLACES = {"type_from": "body:type", "account_from": "body:data.a.0", "id_from": "body:id", "data_from": "body:data"}
AS_PUBLISHED, WHOLE_BODY, BY_PLACES = (
    MappedFormat("orders", Mapped(kind="kafka", **settings))
    for settings in ({}, {"account": "a", "type": "a.b", "ordering_key_from": "body:id"}, PLACES)
)
TIMES = ["0001-01-01T00:00:00+23:59", "9999-12-31T23:59:59-23:59", "2026-12-31T23:59:60Z"]
WORDS = [*TIMES, *'{}[],:"\\', "null", "1e400", r"\ud83d", r"\u0000", "%FF", "%00", "\ufeff", '"data_base64":"MQ==",']


def seeds():
    data = {"a": ["acme", 1.5]}
    own = {"account_id": "acme", "type": "a.b", "data": data, "tags": ["t"], "group_id": 7, "ordering_key": "k"}
    attributes = {"specversion": "1.0", "id": "1", "source": "/s", "type": "a.b", "time": "2026-09-21T14:13:20Z"}
    attributes |= {"accountid": "acme", "partitionkey": "k", "groupid": "7", "eventversion": "2"}
    encoded = {"data_base64": "eyJhIjoxfQ==", "datacontenttype": "application/json"}
    bodies = [own, [own, own], attributes | {"data": data}, attributes | encoded]
    binary = [{f"ce{mark}{name}": value for name, value in attributes.items()} for mark in "-_"]
    messages = [*(({}, body) for body in bodies), *((headers, data) for headers in binary)]
    return [written_requests.write("key", headers, json.dumps(body).encode()) for headers, body in messages]


def check(data):
    key, headers, body = written_requests.read(data)
    if may_be_too_deep(body.decode(errors="replace")):
        return
    fields = [(name.encode("latin-1"), value.encode("latin-1")) for name, value in headers.items()]
    with suppress(Invalid):
        event = read_event(from_binary_mode(fields, body))
        assert_storable(event)
        assert "ce-data_base64" in headers or parse(event.data.decode()) == parse(body.decode("utf-8-sig") or "null")

    bodies = [body]
    with suppress(ValueError):
        bodies.append(json.dumps(change_one_value(json.loads(body), Random(data), TIMES)).encode())
    headers = {as_text(name): as_text(value) for name, value in fields}
    for each in bodies:
        consume(Message(body=each, headers=headers, key=key.encode("latin-1")))


def consume(message):
    for format in (AS_PUBLISHED, WHOLE_BODY, BY_PLACES):
        format.labels(message)
        try:
            events = format.read(message).events
        except Invalid:
            continue
        for event in events:
            assert_storable(event)
        if format is WHOLE_BODY:
            assert parse(events[0].data.decode()) == parse(message.body.decode("utf-8-sig"))
        elif format is BY_PLACES:
            assert parse(events[0].data.decode()) == dict(parse(message.body.decode("utf-8-sig")).pairs)["data"]


def assert_storable(event):
    assert re.fullmatch(TYPE_PATTERN, event.type)
    parse(event.data.decode())
    for text in (event.ordering_key, event.idempotency_key, event.group_id, *event.tags):
        assert b"\0" not in str(text).encode()
        assert len(str(text)) <= 255
