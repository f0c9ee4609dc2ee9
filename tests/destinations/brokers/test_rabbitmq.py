"""The `rabbitmq` kind, against a real broker."""

import asyncio

import pytest

from tests.destinations.brokers.kit import LOGIN, Listener, failures, message, send_one, sender, target
from tests.support.brokers import PASSWORD, POWERLESS
from tests.support.rabbitmq import MAX_MESSAGE_BYTES, RabbitServer
from tests.support.receiver import eventually
from tests.support.relay import Relay
from zajil.destinations.brokers import pool


def to(rabbitmq, exchange, login=LOGIN, **settings):
    return target("rabbitmq", {"url": rabbitmq.url, "exchange": exchange} | settings, login)


async def test_a_message_is_persistent_and_routed_by_its_type_with_its_headers(rabbitmq):
    queue = await rabbitmq.new_queue()
    sent = message('{"a": "زاجل"}'.encode(), headers={"webhook-id": "evt_1"})
    assert (await send_one("rabbitmq", to(rabbitmq, queue), sent)).cause is None

    [got] = await rabbitmq.take(queue)
    properties = got.header.properties
    assert (got.body, got.routing_key, properties.headers["webhook-id"]) == (sent.body, "order.paid", "evt_1")
    assert (properties.delivery_mode, properties.content_type) == (2, "application/json")
    assert (properties.message_id, properties.message_type) == (sent.id, "order.paid")


@pytest.mark.parametrize("exchange", ["", "amq.default"])
async def test_the_default_exchange_sends_to_the_queue_that_the_key_names(rabbitmq, exchange):
    queue = await rabbitmq.new_queue()
    assert (await send_one("rabbitmq", to(rabbitmq, exchange, routing_key=queue))).cause is None
    assert len(await rabbitmq.take(queue)) == 1


async def test_only_the_messages_that_cannot_be_routed_fail_and_the_rest_keep_their_order(rabbitmq):
    queue = await rabbitmq.new_queue(binding="order.*")
    sent = [message(bytes([n]) * 20_000, type="order.paid" if n % 2 else "user.created") for n in range(100)]
    async with sender("rabbitmq") as destination:
        outcomes = await destination.send(to(rabbitmq, queue), sent)
    assert [each.cause for each in outcomes] == ["no_such_destination", None] * 50
    assert "routes the key user.created to no queue" in outcomes[0].error
    assert [each.body for each in await rabbitmq.take(queue)] == [each.body for each in sent[1::2]]


async def test_only_the_message_over_the_limit_is_refused_and_the_limit_is_named(rabbitmq):
    queue = await rabbitmq.new_queue()
    sent = [message(b"before"), message(b"x" * (MAX_MESSAGE_BYTES + 1)), message(b"after")]
    async with sender("rabbitmq") as destination:
        outcomes = await destination.send(to(rabbitmq, queue), sent)
    assert [each.cause for each in outcomes] == [None, "body_too_large", None]
    assert f"max_message_size of {MAX_MESSAGE_BYTES:,}" in outcomes[1].error
    assert {each.body for each in await rabbitmq.take(queue)} == {b"before", b"after"}


async def test_a_type_too_long_for_a_routing_key_is_refused_alone(rabbitmq):
    async with sender("rabbitmq") as destination:
        outcomes = await destination.send(
            to(rabbitmq, await rabbitmq.new_queue()), [message(type="a" * 256), message()]
        )
    assert [each.cause for each in outcomes] == ["invalid_message", None]


async def test_a_full_queue_throttles(rabbitmq):
    queue = await rabbitmq.new_queue(arguments={"x-max-length": 1, "x-overflow": "reject-publish"})
    async with sender("rabbitmq") as destination:
        outcomes = await destination.send(to(rabbitmq, queue), [message(), message()])
    assert [each.cause for each in outcomes] == [None, "throttled"]


async def test_each_failure_says_what_to_mend(rabbitmq):
    queue = await rabbitmq.new_queue()
    for there, cause, words in [
        (to(rabbitmq, "absent"), "no_such_destination", "no exchange absent"),
        (to(rabbitmq, queue, LOGIN | {"password": "mistyped"}), "wrong_credentials", "username or password"),
        (to(rabbitmq, queue, None), "wrong_credentials", "has no username"),
        (to(rabbitmq, queue, {"username": POWERLESS, "password": PASSWORD}), "not_permitted", "ACCESS_REFUSED"),
        (to(rabbitmq, queue, url=rabbitmq.url + "absent"), "not_permitted", "virtual host absent"),
        (to(rabbitmq, queue, url=rabbitmq.tls_url), "tls", "was refused"),
        (to(rabbitmq, queue, url=rabbitmq.tls_url.replace("amqps", "amqp")), "connection", "expects TLS"),
        (to(rabbitmq, queue, url=rabbitmq.url.replace("amqp", "amqps")), "tls_handshake", "TLS"),
    ]:
        async with sender("rabbitmq") as destination:
            outcomes = await destination.send(there, [message() for _ in range(30)])
        assert all(each.cause == cause and words in each.error for each in outcomes), outcomes[0]
    assert not await rabbitmq.take(queue)


async def test_tls_trusts_the_endpoints_authority_or_the_operators(rabbitmq):
    queue = await rabbitmq.new_queue()
    own = await send_one("rabbitmq", to(rabbitmq, queue, url=rabbitmq.tls_url, ca=rabbitmq.ca))
    usual = await send_one("rabbitmq", to(rabbitmq, queue, url=rabbitmq.tls_url), ca_file=rabbitmq.ca_file)
    assert not failures([own, usual])


async def test_a_connection_is_reused_by_its_own_endpoint_alone_and_idle_ones_are_bounded(rabbitmq):
    queue = await rabbitmq.new_queue()
    async with Listener(relay_to=rabbitmq.port) as relay, sender("rabbitmq") as destination:
        destination.pool.most_idle = 2
        endpoints = [to(rabbitmq, queue, url=f"amqp://127.0.0.1:{relay.port}") for _ in range(4)]
        for endpoint in endpoints:
            for _ in range(3):
                assert not failures(await destination.send(endpoint, [message()]))
        assert relay.accepted == 4
        await eventually(lambda: relay.open == 2)


async def test_an_idle_connection_is_closed_and_leaves_no_task(rabbitmq, monkeypatch):
    monkeypatch.setattr(pool, "IDLE_SECONDS", 0.01)
    queue = await rabbitmq.new_queue()
    async with Listener(relay_to=rabbitmq.port) as relay, sender("rabbitmq") as destination:
        tasks = asyncio.all_tasks()
        endpoint = to(rabbitmq, queue, url=f"amqp://127.0.0.1:{relay.port}")
        assert not failures(await destination.send(endpoint, [message()]))
        await eventually(lambda: relay.open == 0 and asyncio.all_tasks() <= tasks)


async def test_a_broker_that_stops_answering_ends_at_the_deadline_and_leaves_no_task(rabbitmq):
    queue = await rabbitmq.new_queue()
    async with Relay(rabbitmq.port) as relay, sender("rabbitmq") as destination:
        endpoint = to(rabbitmq, queue, url=f"amqp://127.0.0.1:{relay.port}")
        assert not failures(await destination.send(endpoint, [message()]))
        relay.fall_silent()
        outcomes = await destination.send(endpoint, [message(b"x" * 190_000, seconds=0.5) for _ in range(100)])
        assert {each.cause for each in outcomes} == {"timeout"}
        await eventually(lambda: not any("aiormq" in repr(task) for task in asyncio.all_tasks()))


async def test_a_killed_broker_keeps_what_it_confirmed_and_is_used_again_once_it_is_back():
    with RabbitServer() as rabbitmq:
        queue = await rabbitmq.new_queue()
        endpoint = to(rabbitmq, queue)
        async with sender("rabbitmq") as destination:
            assert not failures(await destination.send(endpoint, [message(b"before")]))
            rabbitmq.kill()
            [outcome] = await destination.send(endpoint, [message(b"during")])
            assert outcome.cause == "connection"
            await asyncio.to_thread(rabbitmq.start)
            assert not failures(await destination.send(endpoint, [message(b"after")]))
        assert [each.body for each in await rabbitmq.take(queue)] == [b"before", b"after"]
