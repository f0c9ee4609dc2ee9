"""The `kafka` kind, against a real broker."""

import asyncio
import json

import pytest
import trustme
from aiokafka import AIOKafkaProducer

from tests.destinations.brokers.kit import LOGIN, Listener, failures, message, send_one, sender, target
from tests.support.brokers import PASSWORD, POWERLESS
from tests.support.injected import StubResolver
from tests.support.kafka import ADVERTISED_NAME, KafkaServer
from tests.support.programs import free_port


def plain(kafka, topic, *others):
    return target("kafka", {"brokers": [kafka.address, *others], "topic": topic, "tls": False})


def secure(kafka, address, topic, credentials):
    return target("kafka", {"brokers": [address], "topic": topic, "ca": kafka.ca}, credentials)


async def test_a_record_has_the_body_key_and_headers_and_the_log_says_where_it_is(kafka):
    topic = await kafka.new_topic()
    sent = [message(b"first"), message('{"a": "زاجل"}'.encode(), key="طلب-1", headers={"webhook-id": "evt_1"})]
    async with sender("kafka") as destination:
        outcomes = await destination.send(plain(kafka, topic), sent)

    assert [json.loads(each.body) for each in outcomes] == [{"partition": 0, "offset": n} for n in (0, 1)]
    records = await kafka.read(topic)
    assert [(each.key, each.value) for each in records] == [(None, b"first"), ("طلب-1".encode(), sent[1].body)]
    assert dict(records[1].headers) == {"Content-Type": b"application/json", "webhook-id": b"evt_1"}


async def test_a_key_goes_to_the_partition_that_another_producer_would_choose(kafka):
    topic, keys = await kafka.new_topic(partitions=5), [f"order-{n}" for n in range(20)]
    async with sender("kafka") as destination:
        outcomes = await destination.send(plain(kafka, topic), [message(key=key) for key in keys])
    async with AIOKafkaProducer(bootstrap_servers=kafka.address) as producer:
        expected = [(await producer.send_and_wait(topic, b"", key=key.encode())).partition for key in keys]
    assert [json.loads(each.body)["partition"] for each in outcomes] == expected
    assert len(set(expected)) > 1


async def test_only_the_message_over_the_topics_limit_is_refused_and_the_rest_keep_their_order(kafka):
    topic = await kafka.new_topic(settings={"max.message.bytes": "3000"})
    bodies = [b"%d" % n * (4000 if n == 4 else 1000) for n in range(9)]
    async with sender("kafka") as destination:
        outcomes = await destination.send(plain(kafka, topic), [message(body) for body in bodies])
    assert failures(outcomes) == [("body_too_large", "The message is 4,000 bytes, over the topic's max.message.bytes.")]
    assert outcomes[4].cause
    assert [record.value for record in await kafka.read(topic)] == bodies[:4] + bodies[5:]


async def test_a_send_may_be_larger_than_a_batch_and_a_request(kafka):
    topic = await kafka.new_topic(partitions=12)
    sent = [message(bytes([n]) * 400_000, key=str(n)) for n in range(30)]
    async with sender("kafka") as destination:
        assert not failures(await destination.send(plain(kafka, topic), sent))
    assert sorted(record.value for record in await kafka.read(topic)) == [each.body for each in sent]


async def test_a_compacted_topic_refuses_only_the_message_with_no_key(kafka):
    topic = await kafka.new_topic(settings={"cleanup.policy": "compact"})
    async with sender("kafka") as destination:
        outcomes = await destination.send(plain(kafka, topic), [message(key="a"), message(), message(key="b")])
    assert [each.cause for each in outcomes] == [None, "invalid_message", None]


async def test_every_in_sync_replica_is_asked_to_confirm(kafka, monkeypatch):
    from zajil.destinations.brokers.kafka_connection import KafkaConnection

    topic, requests, ask = await kafka.new_topic(), [], KafkaConnection.ask
    monkeypatch.setattr(KafkaConnection, "ask", lambda self, request: requests.append(request) or ask(self, request))
    assert (await send_one("kafka", plain(kafka, topic))).cause is None
    assert requests[-1].required_acks == -1


async def test_a_missing_topic_is_named(kafka):
    outcome = await send_one("kafka", plain(kafka, "absent"))
    assert outcome.cause == "no_such_destination"
    assert "no topic absent" in outcome.error


async def test_one_live_broker_among_those_listed_is_enough(kafka):
    to = plain(kafka, await kafka.new_topic(), *(f"127.0.0.1:{free_port()}" for _ in range(9)))
    assert (await send_one("kafka", to)).cause is None


@pytest.mark.parametrize("mechanism", [None, "PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"])
async def test_sasl_takes_the_right_password_alone(kafka, mechanism):
    topic, login = await kafka.new_topic(), LOGIN | {"mechanism": mechanism}
    assert (await send_one("kafka", secure(kafka, kafka.sasl_address, topic, login))).error is None
    wrong = await send_one("kafka", secure(kafka, kafka.sasl_address, topic, login | {"password": "mistyped"}))
    assert wrong.cause == "wrong_credentials"
    assert len(await kafka.read(topic)) == 1


async def test_each_mismatch_of_security_says_what_to_check(kafka):
    topic = await kafka.new_topic()
    no_tls = {"topic": topic, "tls": False}
    for to, cause, words in [
        (secure(kafka, kafka.sasl_address, topic, None), "connection", "a password"),
        (secure(kafka, kafka.address, topic, None), "tls_handshake", "TLS"),
        (target("kafka", no_tls | {"brokers": [kafka.sasl_address]}), "connection", "expects TLS"),
        (target("kafka", no_tls | {"brokers": [kafka.address]}, LOGIN), "wrong_credentials", "takes no password"),
        (
            secure(kafka, kafka.sasl_address, topic, {"username": POWERLESS, "password": PASSWORD}),
            "not_permitted",
            "Grant it Write",
        ),
    ]:
        outcome = await send_one("kafka", to)
        assert outcome.cause == cause and words in outcome.error, outcome


async def test_a_client_certificate_signs_in_under_the_endpoints_authority_or_the_operators(kafka):
    topic, pair = await kafka.new_topic(), {"certificate": kafka.client_certificate, "key": kafka.client_key}
    assert (await send_one("kafka", secure(kafka, kafka.mutual_address, topic, pair))).error is None
    usual = target("kafka", {"brokers": [kafka.mutual_address], "topic": topic}, pair)
    assert (await send_one("kafka", usual, ca_file=kafka.ca_file)).error is None
    assert "was refused" in (await send_one("kafka", usual)).error

    without = await send_one("kafka", secure(kafka, kafka.mutual_address, topic, None))
    assert without.cause in ("client_certificate", "connection")
    assert "certificate" in without.error
    assert len(await kafka.read(topic)) == 2


async def test_a_certificate_from_another_authority_or_for_another_name_is_refused(kafka):
    resolver, other = StubResolver(), trustme.CA().cert_pem.bytes().decode()
    resolver.names["other.test"] = ["127.0.0.1"]
    for address, ca in [(kafka.sasl_address, other), (kafka.sasl_address.replace("127.0.0.1", "other.test"), kafka.ca)]:
        to = target("kafka", {"brokers": [address], "topic": "orders", "ca": ca}, LOGIN)
        outcome = await send_one("kafka", to, resolver=resolver)
        assert outcome.cause == "tls" and "was refused" in outcome.error


async def test_an_address_that_a_broker_advertises_passes_the_guard_too(kafka):
    topic, resolver = await kafka.new_topic(), StubResolver()
    to = target("kafka", {"brokers": [kafka.renamed_address], "topic": topic, "tls": False}, internal=True)
    settings = {"dev": False, "allow_networks": "127.0.0.1/32", "resolver": resolver}

    resolver.names[ADVERTISED_NAME] = ["127.0.0.2"]
    async with Listener(host="127.0.0.2", port=int(kafka.renamed_address.partition(":")[2])) as forbidden:
        outcome = await send_one("kafka", to, **settings)
    assert (outcome.cause, forbidden.accepted) == ("blocked_address", 0)
    assert ADVERTISED_NAME in outcome.error

    # Only this resolver knows the name, so the address that was checked is the one that is dialled.
    resolver.names[ADVERTISED_NAME] = ["127.0.0.1"]
    assert (await send_one("kafka", to, **settings)).error is None
    assert len(await kafka.read(topic)) == 1


async def test_a_killed_broker_keeps_what_it_confirmed_and_is_used_again_once_it_is_back():
    with KafkaServer() as kafka:
        topic = await kafka.new_topic()
        to = plain(kafka, topic)
        async with sender("kafka") as destination:
            assert not failures(await destination.send(to, [message(b"before")]))
            kafka.kill()
            [outcome] = await destination.send(to, [message(b"during")])
            assert outcome.error == f"Could not connect to {kafka.address}: Connection refused."
            await asyncio.to_thread(kafka.start)
            await kafka.read(topic)
            assert not failures(await destination.send(to, [message(b"after")]))
        assert [record.value for record in await kafka.read(topic)] == [b"before", b"after"]


async def test_a_send_reaches_each_partitions_leader_and_follows_one_that_moves():
    # The first node is told of the second's death soon, and not after nine seconds.
    hasty = {"broker.session.timeout.ms": 4000, "broker.heartbeat.interval.ms": 300}
    with KafkaServer(settings=hasty) as first, KafkaServer(joining=first, settings=hasty) as second:
        topic = await first.new_topic(partitions=4, replicas=2)
        to, keys = plain(first, topic), [str(n) for n in range(20)]
        async with sender("kafka") as destination:
            assert not failures(await destination.send(to, [message(b"before", key=key) for key in keys]))
            assert set(map(str, destination.leaders[to.key])) == {first.address, second.address}
            second.kill()
            waiting = [message(b"after", key=key) for key in keys]
            while waiting:
                outcomes = await destination.send(to, waiting)
                waiting = [each for each, outcome in zip(waiting, outcomes, strict=True) if outcome.cause]
        kept = {(record.key.decode(), record.value) for record in await first.read(topic)}
    assert kept == {(key, body) for key in keys for body in (b"before", b"after")}
