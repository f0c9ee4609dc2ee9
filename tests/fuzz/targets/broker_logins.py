"""Whatever a broker answers to a login, or RabbitMQ to a message, ends in a `Failure` or an outcome.

An input is the broker's replies, with a bar between them. Each is fed to a stream in memory once the client is waiting.
"""

import asyncio
import struct
from contextlib import suppress
from types import SimpleNamespace

from pamqp import commands, frame

from zajil.destinations.brokers.kafka_connection import KafkaConnection
from zajil.destinations.brokers.rabbitmq import RabbitConnection
from zajil.destinations.brokers.settings import KafkaCredentials, RabbitCredentials
from zajil.destinations.brokers.stream import Failure, Stream

WORDS = ["|", "\0\0\0\0", "\0\1", "\x7f\x7f", "AMQP", "r=", ",s=", ",i=1", "v=", "e=", "\0\x14\0(", "\0\n\x002"]
LOGIN = {"username": "zajil", "password": "a password"}
PLACE = SimpleNamespace(virtual_host="/", exchange="events", routing_key=None)
MESSAGE = SimpleNamespace(id="dlv_1", type="order.paid", body=b"{}", attributes={})
_ACK = struct.pack(">I", commands.Basic.Ack.index)
_TURNS_BETWEEN_REPLIES = 25
_PATIENCE_SECONDS = 0.2


def seeds():
    opening = [
        (commands.Connection.Start(server_properties={"capabilities": {"publisher_confirms": True}}), 0),
        (commands.Connection.Tune(channel_max=10, frame_max=4096), 0),
        (commands.Connection.OpenOk(), 0),
        (commands.Channel.OpenOk(), 1),
        (commands.Confirm.SelectOk(), 1),
    ]
    endings = [
        (commands.Basic.Ack(delivery_tag=1), 1),
        (commands.Basic.Nack(delivery_tag=1), 1),
        (commands.Channel.Close(406, "message size 2 is larger than max size 1", 60, 40), 1),
        (commands.Connection.Close(320, "Stopping.", 0, 0), 0),
    ]
    versions = struct.pack(">hi6h", 0, 2, 17, 0, 1, 36, 0, 0)
    mechanisms = struct.pack(">hih5s", 0, 1, 5, b"PLAIN")
    challenges = (struct.pack(">hhi", 0, -1, len(it)) + it for it in (b"", b"r=a,s=YQ==,i=1"))
    return [
        *(b"|".join(frame.marshal(*it) for it in (*opening, ending)) for ending in endings),
        *(b"|".join((versions, mechanisms, challenge)) for challenge in challenges),
    ]


def check(data):
    replies, outcomes = data.split(b"|"), {}

    async def to_rabbitmq(stream):
        connection = RabbitConnection(stream, PLACE, RabbitCredentials(**LOGIN))
        await connection.sign_in()
        await connection.publish([MESSAGE], outcomes)

    async def to_kafka(stream):
        mechanism = "SCRAM-SHA-256" if b"r=" in data else "PLAIN"
        await KafkaConnection(stream, KafkaCredentials(**LOGIN, mechanism=mechanism)).sign_in()

    if data.startswith(b"\0"):
        numbered = [struct.pack(">ii", len(reply) + 4, number) + reply for number, reply in enumerate(replies, 1)]
        asyncio.run(converse(to_kafka, numbered))
    else:
        asyncio.run(converse(to_rabbitmq, replies))
    assert all(outcome.cause or _ACK in b"".join(replies) for outcome in outcomes.values())


async def converse(client, replies):
    async def nothing():
        pass

    async def answer():
        for reply in replies:
            for _ in range(_TURNS_BETWEEN_REPLIES):
                await asyncio.sleep(0)
            stream.feed_data(reply)
        for _ in range(_TURNS_BETWEEN_REPLIES):
            await asyncio.sleep(0)
        stream.feed_eof()

    stream = Stream()
    ignored = dict.fromkeys(
        ("write", "writelines", "write_eof", "close", "is_closing", "can_write_eof"), lambda *_: None
    )
    stream.writer = SimpleNamespace(**ignored, drain=nothing, wait_closed=nothing)
    asyncio.get_running_loop().set_exception_handler(lambda *_: None)
    answering = asyncio.create_task(answer())
    with suppress(Failure, TimeoutError):
        async with asyncio.timeout(_PATIENCE_SECONDS):
            await client(stream)
    answering.cancel()
