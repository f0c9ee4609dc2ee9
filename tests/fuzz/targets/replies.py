"""Whatever AWS or Kafka answers becomes an outcome or a `Failure`, and only a confirmation counts as delivered.

For AWS an input is a body. For Kafka it is the replies to one send, with a bar between them, fed to a stream in memory.
"""

import asyncio
import json
import struct
from collections import deque
from contextlib import suppress
from types import SimpleNamespace

from zajil.destinations.aws import eventbridge, sqs
from zajil.destinations.aws.errors import failure_in
from zajil.destinations.base import Outcome
from zajil.destinations.brokers.kafka import _Send
from zajil.destinations.brokers.kafka_connection import KafkaConnection
from zajil.destinations.brokers.settings import KafkaCredentials
from zajil.destinations.brokers.stream import Failure, Stream

WORDS = [*'{}[],:"|', "null", "1e400", r"\ud83d", "&#x110000;", "&#", "<Code>", "\0\0\0\0", "\0\1", "\x7f\x7f"]
TARGET = SimpleNamespace(settings=SimpleNamespace(topic="t"))
MESSAGES = [SimpleNamespace(body=b"{}", ordering_key=None, attributes={})] * 2


def seeds():
    versions = struct.pack(">hi6h", 0, 2, 3, 0, 1, 0, 3, 3)
    brokers = struct.pack(">iihsih", 1, 1, 1, b"k", 9092, -1)
    topics = struct.pack(">iihhs?ihiiii", 1, 1, 0, 1, b"t", False, 1, 0, 0, 1, 0, 0)
    written, too_large = (struct.pack(">ihsiihqqi", 1, 1, b"t", 1, 0, code, 7, -1, 0) for code in (0, 10))
    return [
        b"|".join((versions, brokers + topics, written)),
        b"|".join((versions, brokers + topics, too_large, written, too_large)),
        b'{"Successful": [{"Id": "0"}], "Failed": [{"Id": "1", "Code": "KMS.Disabled", "Message": "No."}]}',
        b'{"Entries": [{"EventId": "a"}, {"ErrorCode": "ThrottlingException", "ErrorMessage": "No."}]}',
        b'{"__type": "com.amazonaws.sqs#QueueDoesNotExist", "message": "No."}',
        b"<Error><Code>NoSuchBucket</Code><Message>It&apos;s gone.</Message></Error>",
    ]


def check(data):
    assert failure_in(Outcome(status_code=500, body=data)).cause
    for number, outcome in sqs._read(data).items():
        assert outcome.cause or str(number) in [str(entry.get("Id")) for entry in json.loads(data)["Successful"]]
    for number, outcome in eventbridge._read(data).items():
        assert outcome.cause or json.loads(data)["Entries"][number]["EventId"]
    asyncio.run(send_to_kafka(data.split(b"|")))


async def send_to_kafka(replies):
    stream = Stream()
    stream.writer = SimpleNamespace(writelines=list, is_closing=lambda: False)
    for number, reply in enumerate(replies, start=1):
        stream.feed_data(struct.pack(">ii", len(reply) + 4, number) + reply)
    stream.feed_eof()
    connection = KafkaConnection(stream, KafkaCredentials())
    send = _Send(None, TARGET, MESSAGES, asyncio.get_running_loop().time() + 10, {})
    with suppress(Failure):
        await connection.sign_in()
        assert await send._ask_for_leaders(connection)
        await send._write({0: deque([[0, 1]])}, connection)
        assert send.results.keys() == {0, 1}
