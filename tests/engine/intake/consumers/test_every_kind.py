"""What holds for every kind of consumer, against real servers. SQS is moto."""

import asyncio

import pytest

from tests.app.kit import figures
from tests.engine.intake.consumers.kit import stored, until_figure
from tests.support.programs import free_port
from zajil.core.errors import Unavailable
from zajil.engine.intake.consumers import kafka, postgres, rabbitmq, sqs

READERS = (kafka.KafkaReader, rabbitmq.RabbitReader, sqs.SqsReader, postgres.OutboxReader)
EXACT = '{"z": 1234567890123456789012, "a": [1.10, 1e400], "t": "\\ud83d زاجل"}'


async def test_messages_become_events_in_order_and_a_bad_one_waits_to_be_retried(consuming, broker):
    await broker.send(EXACT)
    await broker.send("{broken")
    await broker.send('"early"', account="globex")
    await broker.send(*range(12))
    zajil = await consuming(broker.declared)

    assert await stored(zajil, 13) == [EXACT, *map(str, range(12))]
    no_account, not_json = (await zajil.get("/rejects"))["data"]
    assert "There is no account 'globex'" in no_account["reason"] and "not valid JSON" in not_json["reason"]
    assert (no_account["consumer"], no_account["account_id"]) == ("orders", "globex")
    assert no_account["origin"] != not_json["origin"]
    assert "{broken" in (await zajil.get(f"/rejects/{not_json['id']}"))["body"]
    await until_figure(zajil, "lag", 0)
    assert (await figures(zajil))["zajil_consumer_rejected_total orders"] == 2

    await zajil.account("globex")
    assert await zajil.post("/rejects/retry", consumer="orders") == {"count": 2, "published": 1}
    assert (await stored(zajil))[13:] == ['"early"']


async def test_what_was_committed_but_not_acknowledged_is_taken_once(consuming, broker, monkeypatch):
    acknowledged = []

    def failing_at_first(acknowledge):
        async def fail_once(reader, messages):
            acknowledged.append(len(messages))
            if len(acknowledged) == 1:
                raise ConnectionError("cut")
            await acknowledge(reader, messages)

        return fail_once

    for reader in READERS:
        monkeypatch.setattr(reader, "acknowledge", failing_at_first(reader.acknowledge))
    await broker.send(1, "{broken", 1, 2)
    zajil = await consuming(broker.declared)
    await stored(zajil, 1)
    await broker.send(3)

    assert await stored(zajil, 4) == ["1", "1", "2", "3"]
    assert len((await zajil.get("/rejects"))["data"]) == 1
    await zajil.stop()
    assert sum(acknowledged) > 5


async def test_nothing_more_is_read_while_the_database_is_behind(consuming, broker, monkeypatch):
    zajil, fetched = await consuming(broker.declared), []

    async def full():
        raise Unavailable("The disk is full.")

    def counting(fetch):
        async def counted(reader):
            fetched.append(True)
            return await fetch(reader)

        return counted

    with monkeypatch.context() as behind:
        behind.setattr(zajil.db, "require_room", full)
        await broker.send(0)
        await until_figure(zajil, "failing", 1)
        for reader in READERS:
            behind.setattr(reader, "fetch", counting(reader.fetch))
        await broker.send(1, 2, 3)
        while (await figures(zajil))["zajil_consumer_lag orders"] < 4:
            await asyncio.sleep(0.05)
        assert (fetched, await stored(zajil)) == ([], [])

    assert await stored(zajil, 4) == ["0", "1", "2", "3"]
    await until_figure(zajil, "failing", 0)


@pytest.mark.only_on("postgres")
async def test_another_worker_carries_on_in_order(consuming, broker):
    first, second = await consuming(broker.declared), await consuming(broker.declared)
    await broker.send(*range(10))
    await stored(second, 10)
    await first.stop()
    await broker.send(*range(10, 20))
    third = await consuming(broker.declared)
    await second.stop()
    numbers = list(map(int, await stored(third, 20)))
    # Unlike SQS, moto gives back the last message of an abandoned batch first, so it cannot judge the order.
    assert (sorted(numbers) if broker.declared["kind"] == "sqs" else numbers) == list(range(20))


@pytest.mark.only_on("sqlite")
async def test_brokers_that_are_down_stop_neither_start_up_nor_http(start, capfd):
    down, login = f"127.0.0.1:{free_port()}", "someone:hunter2"
    key = {"access_key_id": "AKIA", "secret_access_key": "hunter2", "region": "eu-west-1"}
    consumers = {
        "a": {"kind": "kafka", "brokers": [down], "topic": "orders"},
        "b": {"kind": "rabbitmq", "url": f"amqp://{login}@{down}/", "queue": "orders"},
        "c": {"kind": "sqs", "queue_url": f"http://{down}/1/orders", **key},
        "d": {"kind": "postgres", "url": f"postgresql://{login}@{down}/shop"},
    }
    zajil = await start(live=True, consumers=consumers)
    while not all([(await figures(zajil))[f"zajil_consumer_failing {name}"] for name in consumers]):
        await asyncio.sleep(0.05)
    await zajil.account()
    await zajil.publish()
    assert (await zajil.http.get(f"{zajil.url}/readyz")).status_code == 200
    assert not any("hunter2" in each._fault for each in zajil.parts.consumers.values())
