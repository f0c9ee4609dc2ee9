"""What a client library cannot decode must not keep a consumer from the messages behind it."""

import struct
from datetime import UTC, datetime

import pytest
from aiokafka.producer import message_accumulator, producer
from aiokafka.record.default_records import _DefaultRecordBatchBuilderPy
from pamqp import encode

from tests.engine.intake.consumers.kit import Kafka, Rabbit, published, stored

pytestmark = pytest.mark.only_on("sqlite")


class Latin1(str):
    def encode(self, *_, **__):
        return super().encode("latin-1")


NAME = Latin1("café")
BODIES = [published(2), b"not JSON"]


async def check_that_all_were_taken(zajil):
    assert await stored(zajil, 4) == ["0", "1", "2", "3"]
    [reject] = (await zajil.get("/rejects"))["data"]
    assert (await zajil.get(f"/rejects/{reject['id']}"))["headers"][r"caf\udce9"] == "x"


@pytest.mark.parametrize("codec", [None, "gzip"])
async def test_a_kafka_header_whose_name_is_not_utf_8(consuming, kafka, monkeypatch, codec):
    for module in (message_accumulator, producer):
        monkeypatch.setattr(module, "DefaultRecordBatchBuilder", _DefaultRecordBatchBuilderPy)
    topic = await Kafka.open(kafka)
    await topic.send(0)
    odd = [{"value": body, "headers": [(NAME, b"x")]} for body in BODIES]
    await topic.produce([{"value": published(1)}, *odd, {"value": published(3)}], compression_type=codec, linger_ms=50)
    await check_that_all_were_taken(await consuming(topic.declared))


async def test_rabbitmq_properties_that_are_not_utf_8_or_not_a_date(consuming, rabbitmq, monkeypatch):
    queue = await Rabbit.open(rabbitmq)
    await queue.send(0, 1)
    monkeypatch.setitem(encode.METHODS, "timestamp", lambda _: struct.pack(">Q", 1_800_000_000 * 10**9))
    odd = {"headers": {NAME: "x"}, "correlation_id": NAME, "timestamp": datetime.now(UTC)}
    await queue.produce([(body, odd) for body in BODIES])
    await queue.send(3)
    await check_that_all_were_taken(await consuming(queue.declared))
