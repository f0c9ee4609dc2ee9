"""What is particular to each kind."""

import asyncio
import time

import pytest
from aiokafka import AIOKafkaProducer
from aiokafka.admin import AIOKafkaAdminClient, NewTopic
from typer.testing import CliRunner

from tests.app.kit import figures
from tests.destinations.kinds.aws import KEY
from tests.engine.intake.consumers.kit import Kafka, Postgres, Rabbit, Sqs, published, stored, until, until_figure
from tests.support.brokers import PASSWORD, USERNAME
from tests.support.postgres import execute
from zajil.cli import app
from zajil.core.errors import Unavailable
from zajil.engine.intake.consumers import kafka_topic_id
from zajil.engine.intake.consumers.consumer import Consumer
from zajil.engine.intake.drain import LARGEST_DATA

pytestmark = pytest.mark.only_on("sqlite")


async def ordering_keys(zajil):
    return [key for (key,) in await zajil.sql("SELECT ordering_key FROM events ORDER BY id")]


async def test_kafka_with_sasl_compression_headers_and_keys(consuming, kafka):
    topic = await Kafka.open(kafka)
    for number, codec in enumerate(["gzip", "snappy", "lz4", "zstd"]):
        record = {"value": b'"%d%b"' % (number, b"x" * 30), "key": b"k%d" % number, "headers": [("Tenant", b"acme")]}
        await topic.produce([record], compression_type=codec)
    await topic.produce([{"value": None, "key": b"a tombstone"}])
    login = {"username": USERNAME, "password": PASSWORD, "mechanism": "SCRAM-SHA-512", "tls_ca": kafka.ca_file}
    mapping = {"account_from": "header:tenant", "type": "order.paid"}
    zajil = await consuming(topic.declared | {"brokers": kafka.sasl_address} | login | mapping)
    await until_figure(zajil, "messages_total", 5)
    assert await ordering_keys(zajil) == ["k0", "k1", "k2", "k3"]
    assert [it["origin"] for it in (await zajil.get("/rejects"))["data"]] == [
        f"topic {topic.topic}, partition 0, offset 4"
    ]


async def test_kafka_transactions_that_were_aborted_make_no_event_and_no_lag(consuming, kafka):
    topic = await Kafka.open(kafka)
    async with AIOKafkaProducer(bootstrap_servers=kafka.address, transactional_id=topic.topic) as producer:
        for data, end in ((1, producer.abort_transaction), (2, producer.commit_transaction)):
            await producer.begin_transaction()
            await producer.send_and_wait(topic.topic, published(data))
            await end()
    zajil = await consuming(topic.declared)
    assert await stored(zajil, 1) == ["2"]
    await until_figure(zajil, "lag", 0)


async def make_anew(topic):
    admin = AIOKafkaAdminClient(bootstrap_servers=topic.server.address)
    await admin.start()
    await admin.delete_topics([topic.topic])
    await admin.create_topics([NewTopic(topic.topic, 1, 1)])
    await admin.close()


async def send_back_dated(topic, *data):
    """A copy of a topic keeps the first one's timestamps."""
    await topic.produce([{"value": published(each), "timestamp_ms": int(time.time() - 3600) * 1000} for each in data])


async def test_a_kafka_topic_that_was_made_anew_is_read_from_its_start(consuming, kafka):
    topic = await Kafka.open(kafka)
    await topic.send(1, 2, 3)
    await stored(zajil := await consuming(topic.declared), 3)
    await zajil.stop()
    await make_anew(topic)
    await send_back_dated(topic, 4, 5, 6, 7)
    assert await stored(await consuming(topic.declared), 4) == list("1234567")


async def test_an_old_kafka_topics_offsets_are_not_committed_to_a_new_one(consuming, kafka, monkeypatch):
    topic, commit, replaced = await Kafka.open(kafka), Consumer._commit, []

    async def commit_while_the_topic_is_replaced(self, messages):
        await commit(self, messages)
        if not replaced:
            replaced.append(await make_anew(topic))
            await send_back_dated(topic, 3, 4, 5)

    monkeypatch.setattr(Consumer, "_commit", commit_while_the_topic_is_replaced)
    await topic.send(1, 2)
    assert await stored(await consuming(topic.declared), 3) == list("12345")


async def test_a_kafka_whose_topics_have_no_ids_is_read(consuming, kafka, monkeypatch):
    monkeypatch.setattr(kafka_topic_id._MetadataRequestStruct, "API_VERSION", 1000)
    topic = await Kafka.open(kafka)
    await topic.send(1, 2, 3)
    await stored(zajil := await consuming(topic.declared), 3)
    await zajil.stop()
    await make_anew(topic)
    await topic.send(4, 5)
    assert await stored(await consuming(topic.declared), 5) == list("12345")


@pytest.mark.only_on("postgres")
async def test_workers_share_a_kafka_topics_partitions(consuming, kafka):
    topic = await Kafka.open(kafka, partitions=2)
    workers, sent = [await consuming(topic.declared) for _ in range(2)], 0
    while not all([(await figures(it))["zajil_consumer_messages_total orders"] for it in workers]):
        await topic.produce([{"value": published(sent + n), "partition": n} for n in range(2)])
        sent += 2
        await asyncio.sleep(0.1)
    numbers = list(map(int, await stored(workers[0], sent)))
    assert [[it for it in numbers if it % 2 == n] for n in range(2)] == [list(range(n, sent, 2)) for n in range(2)]


@pytest.mark.parametrize("queue_type", ["classic", "quorum"])
async def test_rabbitmq_tells_messages_apart_by_id_and_content(consuming, rabbitmq, queue_type):
    queue = await Rabbit.open(rabbitmq, arguments={"x-queue-type": queue_type})
    same = {"message_id": "7"}
    await queue.produce([(published(n), it) for n, it in [(1, same), (1, same), (2, same), (3, {}), (3, {})]])
    url = rabbitmq.tls_url.replace("://", f"://{USERNAME}:{PASSWORD}@")
    zajil = await consuming(queue.declared | {"url": url, "tls_ca": rabbitmq.ca_file})
    assert await stored(zajil, 4) == ["1", "2", "3", "3"]
    await zajil.stop()
    assert await rabbitmq.take(queue.queue) == []


async def test_a_rabbitmq_queue_that_is_deleted_is_waited_for(consuming, rabbitmq):
    queue = await Rabbit.open(rabbitmq)
    await queue.send(1)
    await stored(zajil := await consuming(queue.declared), 1)
    async with rabbitmq.channel() as channel:
        await channel.queue_delete(queue.queue)
        await until_figure(zajil, "failing", 1)
        await channel.queue_declare(queue.queue, durable=True)
        await channel.queue_bind(queue.queue, queue.queue, "#")
    await queue.send(2)
    assert await stored(zajil, 2) == ["1", "2"]


async def test_sqs_requests_are_signed_with_the_processs_own_credentials_if_asked(consuming, sqs, moto, monkeypatch):
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    for name, value in KEY.items():
        monkeypatch.setenv(f"AWS_{name.upper()}", value)
    queue = Sqs(sqs, moto.port)
    await queue.send(1)
    declared = {name: value for name, value in queue.declared.items() if name not in KEY}
    zajil = await consuming(declared | {"own_credentials": True})
    assert (await stored(zajil, 1), await ordering_keys(zajil)) == (["1"], ["one"])
    moto.secrets.clear()
    await until_figure(zajil, "failing", 1)


async def test_another_databases_outbox_from_its_creation_on(consuming, postgres, monkeypatch):
    url = postgres.new_database()
    execute(url, "CREATE ROLE drainer LOGIN")
    zajil = await consuming({"kind": "postgres", "url": url.replace("zajil@", "drainer@")})
    await until_figure(zajil, "failing", 1)
    assert "zajil outbox create" in zajil.parts.consumers["orders"]._fault
    for _ in range(2):
        assert (await asyncio.to_thread(CliRunner().invoke, app, ["outbox", "create", url])).exit_code == 0
    execute(url, "GRANT USAGE ON SCHEMA zajil TO drainer; GRANT SELECT, DELETE ON zajil.outbox TO drainer")

    async def is_empty():
        return not execute(url, "SELECT 1 FROM zajil.outbox")

    async def full():
        raise Unavailable("The disk is full.")

    inserting = "INSERT INTO zajil.outbox (account_id, type, data, ordering_key) VALUES ('acme', 'a.b', %s, 'k')"
    with monkeypatch.context() as behind:
        behind.setattr(zajil.db, "require_room", full)
        execute(url, inserting, ["1"])
        execute(url, "UPDATE zajil.outbox SET created_at = created_at - 600e6")
        while not 600 <= (await figures(zajil)).get("zajil_consumer_oldest_age_seconds orders", 0) < 900:
            await asyncio.sleep(0.05)
    await until(is_empty)
    # The same row under the same id is another message. This may wait for the consumer, which needs the event loop.
    await asyncio.to_thread(execute, url, "TRUNCATE zajil.outbox RESTART IDENTITY")
    execute(url, inserting, ["1"])
    execute(url, inserting, ["9" * (LARGEST_DATA + 1)])
    await until(is_empty)
    assert (await stored(zajil), await ordering_keys(zajil)) == (["1", "1"], ["k", "k"])
    assert [it["size"] for it in (await zajil.get("/rejects"))["data"]] == [LARGEST_DATA + 1]


@pytest.mark.only_on("postgres")
async def test_a_gateways_own_outbox_is_not_drained_twice(consuming, postgres, database_url):
    zajil = await consuming((await Postgres.open(postgres)).declared | {"url": database_url})
    await until_figure(zajil, "failing", 1)
    assert "a Zajil's own database" in zajil.parts.consumers["orders"]._fault
