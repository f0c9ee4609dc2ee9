"""How a consumer is declared, and how it reads a message."""

import json
import subprocess
import sys

import pytest

from tests.engine.intake.consumers.kit import declaring
from zajil.core.errors import ConfigError, ZajilError
from zajil.engine.intake.consumers.mapping import MappedFormat
from zajil.engine.intake.consumers.settings import read_consumers
from zajil.engine.intake.drain import LARGEST_DATA
from zajil.engine.intake.message import Message
from zajil.infra.settings import load_settings

FOREIGN = b' {"kind": "order.paid", "meta": {"tenant": 42, "ids": [1e3, "x"]}, "order": { "total": 1.10 }}\n'


def read(body, key=None, headers=(), **mapping):
    format = MappedFormat("orders", read_consumers(declaring(**mapping))["orders"])
    return format.read(Message(body=body, key=key, headers=dict(headers)))


def test_a_foreign_message_is_mapped_and_its_data_is_untouched():
    mapping = {"account_from": "body:meta.tenant", "type_from": "body:kind"}
    whole = read(FOREIGN, **mapping)
    assert (whole.account_id, whole.events[0].type, whole.events[0].data) == ("42", "order.paid", FOREIGN)
    more = {"data_from": "body:order", "id_from": "body:meta.ids.0", "ordering_key_from": "header:line"}
    [event] = read(FOREIGN, b"key", {"Line": "7"}, **mapping, **more).events
    assert (event.data, event.idempotency_key, event.ordering_key) == (b'{ "total": 1.10 }', "orders:1e3", "7")


def test_the_version_is_the_messages_own_or_is_mapped_and_is_otherwise_the_first():
    def version(body, headers=(), **mapping):
        return read(body, headers=headers, account="acme", **mapping).events[0].version

    assert version(b'{"type": "a", "version": 3, "data": 1}', version=2) == 3
    assert version(b'{"version": "of its own"}', type="a", version=2) == 2
    assert [version(FOREIGN, it, type="a", version_from="header:v") for it in ({"V": "4"}, {})] == [4, 1]
    with pytest.raises(ZajilError, match="version"):
        version(FOREIGN, type="a", version_from="body:kind")


def test_a_publish_keeps_its_fields_wherever_its_account_is():
    body = b'{"tenant": "acme", "type": "a.b", "data": [ 1 ], "tags": ["t"], "ordering_key": "own"}'
    request = read(body, b"key", account_from="body:tenant")
    [event] = request.events
    assert (request.account_id, event.data, event.tags, event.ordering_key) == ("acme", b"[ 1 ]", ["t"], "own")
    listed = read(b'[{"type": "a", "data": 1}, {"type": "b", "data": 2}]', b"acme", account_from="key", id_from="key")
    assert [(it.type, it.idempotency_key) for it in listed.events] == [("a", "orders:acme:0"), ("b", "orders:acme:1")]


def test_cloudevents_are_read_singly_in_a_list_and_in_binary_mode():
    attributes = {"specversion": "1.0", "id": "7", "source": "/shop", "type": "a.b", "accountid": "acme"}
    structured = json.dumps(attributes)[:-1].encode() + b', "data": [ 1 ]}'
    binary = read(b"[ 1 ]", headers={f"ce_{name}": value for name, value in attributes.items()})
    for request in (read(structured), read(b"[%b]" % structured), binary):
        [event] = request.events
        assert (request.account_id, event.data, event.idempotency_key) == ("acme", b"[ 1 ]", "/shop 7")


def test_keys_that_are_not_one_short_line_still_tell_groups_apart():
    keys = [b"\x00\x01", b"\x00\x02", b"\xff", b"\xfe", b"k" * 300, b"k" * 301, b"k\n"]
    found = {read(b"1", key, account="acme", type="a").events[0].ordering_key for key in keys}
    assert len(found) == len(keys) and {len(it) for it in found} == {64}


@pytest.mark.parametrize(
    ("body", "mapping", "reason"),
    [
        (b"", {}, "It is not valid JSON"),
        (b'"caf\xe9"', {}, "It is not UTF-8, at byte 4"),
        pytest.param(b" " * LARGEST_DATA + b"1", {}, "It is 5,242,881 bytes", id="large"),
        (b"7", {}, "An event is an object"),
        (b"[]", {}, "A list holds from 1"),
        (b'[{"account_id": "a"}, {"account_id": "b"}]', {}, "account_id: The events of one message"),
        (b'{"type": "a", "data": 1}', {}, "account_id: The message has no text or number at body:account_id"),
        (b'{"account_id": "a", "type": "a", "data": 1, "colour": 2}', {}, "colour: There is no such field"),
        (b'{"type": null}', {"account": "a", "data_from": "body"}, "type: The message has no text"),
        (b'{"type": "zajil.x"}', {"account": "a", "data_from": "body"}, "type: Types that start with zajil."),
        (b"{}", {"account": "a", "type": "a", "data_from": "body:a.b"}, "data: The message has nothing at body:a.b"),
        (b"{}", {"account": "a", "type": "a", "id_from": "header:id"}, "id: The message has no text"),
    ],
)
def test_a_bad_message_is_refused_with_its_cause(body, mapping, reason):
    with pytest.raises(ZajilError) as refusal:
        read(body, **mapping)
    assert refusal.value.detail.startswith(reason)


def test_secrets_come_from_the_environment_which_only_a_server_needs(tmp_path):
    file = tmp_path / "zajil.toml"
    file.write_text(
        '[consumers.a]\nkind = "rabbitmq"\nurl = "amqp://me:${SECRET}@${HOST}/"\nqueue = "q"\n'
        '[consumers.b]\nkind = "kafka"\nbrokers = "a:1,${HOST}"\ntopic = "t"\nusername = "me"\npassword = "${SECRET}"'
    )
    written = load_settings(environ={}, file=file).consumers
    a, b = read_consumers(written, {"SECRET": "p@ss/word", "HOST": "broker:1"}).values()
    assert a.url == "amqp://me:p%40ss%2Fword@broker:1/"
    assert (b.brokers, b.password, b.uses_tls) == (["a:1", "broker:1"], "p@ss/word", True)
    assert "word" not in repr(a) + repr(b)
    with pytest.raises(ConfigError, match=r"consumers\.a\.url: The environment variable SECRET is not set"):
        read_consumers(written, {})


@pytest.mark.parametrize(
    ("consumers", "complaint"),
    [
        (declaring(kind="nats"), "consumers.orders.kind: Use one of kafka, rabbitmq, sqs, postgres"),
        (declaring(topics="a"), "consumers.orders.topics: There is no such field"),
        (declaring(account_from="tenant"), "consumers.orders.account_from: Use header:NAME"),
        (declaring(type="a", type_from="key"), "Give either type or type_from"),
        (declaring(password="hunter2"), "Give username and password together"),
        (declaring(brokers=["kafka://hunter2"]), "Write a host and a port"),
        ({"outbox": declaring()["orders"]}, "and not outbox"),
        ({"a": {"kind": "rabbitmq", "url": "amqp://me:12/hunter2@host", "queue": "q"}}, "percent-encode"),
        ({"a": {"kind": "sqs", "queue_url": "http://127.0.0.1/1/q", "region": "a"}}, "Give either access_key_id"),
        ({name: {"kind": "postgres", "url": "postgresql://127.0.0.1/a"} for name in "ab"}, "Two consumers"),
        ({it: declaring(brokers=[f"127.0.0.1:{it}"], group="g")["orders"] for it in "12"}, "a group of its own"),
    ],
)
def test_a_mistake_in_a_declaration_is_named(consumers, complaint):
    with pytest.raises(ConfigError) as mistake:
        read_consumers(consumers)
    assert complaint in str(mistake.value) and "hunter2" not in str(mistake.value)


def test_a_server_with_no_consumer_imports_none_of_their_code(tmp_path):
    program = """if True:
        import asyncio, sys
        from zajil.app import open_gateway
        from zajil.infra.settings import Settings
        async def main():
            async with open_gateway(Settings(port=0)):
                names = ("intake.consumers", "aiokafka", "aiormq", "botocore", "remote_outbox")
                assert not [it for it in sys.modules if any(name in it for name in names)]
        asyncio.run(main())"""
    subprocess.run([sys.executable, "-c", program], cwd=tmp_path, check=True)
