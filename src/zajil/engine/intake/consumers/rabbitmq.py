"""Read a RabbitMQ queue as its only consumer, which keeps its order."""

import asyncio
import logging
from collections import deque
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress
from typing import Any, cast

import aiormq
from aiormq.abc import DeliveredMessage
from pamqp import decode
from yarl import URL

from zajil.engine.intake.consumers.lenient import LenientBytes
from zajil.engine.intake.consumers.reader import Connecting, Lag, identify, tls_context
from zajil.engine.intake.consumers.settings import RabbitConsumer
from zajil.engine.intake.message import Message, as_text

# The consumer logs once that it is failing, and why.
logging.getLogger("aiormq").setLevel(logging.CRITICAL)

_MOST_UNACKNOWLEDGED = 250
# How soon RabbitMQ lets another worker have the queue of one that has frozen.
_HEARTBEAT_SECONDS = 10
_CLOSING_SECONDS = 3
# RabbitMQ itself sets these as it delivers a message again.
_CHANGING_HEADERS = ("x-delivery-count", "x-acquired-count")


def _any_timestamp(written: bytes) -> tuple[int, Any]:
    """One in microseconds or nanoseconds is past the last date that Python has, and stays a number."""
    try:
        return decode.timestamp(written)
    except (ValueError, OverflowError, OSError):
        return decode.long_long_int(written)


# A property that cannot be decoded ends the connection, and RabbitMQ then delivers the same message first again.
decode.METHODS["shortstr"] = lambda written: decode.short_str(LenientBytes(written))
decode.METHODS["table"] = lambda written: decode.field_table(LenientBytes(written))
decode.METHODS["timestamp"] = decode.TABLE_MAPPING[b"T"] = _any_timestamp


class RabbitReader:
    def __init__(self, consumer: str, channel: aiormq.Channel, queue: str) -> None:
        self._consumer, self._channel, self._queue = consumer, channel, queue
        self._arrived: deque[DeliveredMessage] = deque()
        self._has_some = asyncio.Event()

    async def receive(self, delivered: DeliveredMessage) -> None:
        self._arrived.append(delivered)
        self._has_some.set()

    async def fetch(self) -> list[Message]:
        with suppress(TimeoutError):
            async with asyncio.timeout(1):
                await self._has_some.wait()
        if self._channel.is_closed or not self._channel.consumers:
            raise ConnectionError("RabbitMQ ended the subscription")
        self._has_some.clear()
        return [self._read(self._arrived.popleft()) for _ in range(len(self._arrived))]

    async def acknowledge(self, messages: Sequence[Message]) -> None:
        await self._channel.basic_ack(messages[-1].handle, multiple=True)

    async def lag(self) -> Lag:
        found = await self._channel.queue_declare(self._queue, passive=True)
        return Lag((found.message_count or 0) + len(self._arrived))

    def _read(self, delivered: DeliveredMessage) -> Message:
        properties = delivered.header.properties
        message = Message(
            body=delivered.body,
            headers={
                name: as_text(bytes(value)) if isinstance(value, bytes | bytearray) else str(value)
                for name, value in (properties.headers or {}).items()
                if name not in _CHANGING_HEADERS and value is not None
            },
            origin=f"queue {self._queue}, routing key {delivered.routing_key!r}",
            handle=delivered.delivery_tag,
        )
        if id := properties.message_id:
            message.origin += f", message id {id!r}"
            message.identity = identify(self._consumer, f"{id!r} {delivered.routing_key}", message)
        return message


@asynccontextmanager
async def connect(connecting: Connecting[RabbitConsumer]) -> AsyncIterator[RabbitReader]:
    declared = connecting.declared
    url = URL(declared.url).update_query(heartbeat=_HEARTBEAT_SECONDS, name="zajil")
    context = await tls_context(declared, connecting.settings) if url.scheme == "amqps" else None
    connection = aiormq.Connection(url, context=context)
    try:
        await connection.connect()
        channel = cast(aiormq.Channel, await connection.channel(publisher_confirms=False))
        await channel.basic_qos(prefetch_count=_MOST_UNACKNOWLEDGED)
        reader = RabbitReader(connecting.name, channel, declared.queue)
        await channel.basic_consume(declared.queue, reader.receive, exclusive=True)
        yield reader
    finally:
        await asyncio.wait([closing := asyncio.create_task(connection.close())], timeout=_CLOSING_SECONDS)
        closing.add_done_callback(lambda task: task.cancelled() or task.exception())
