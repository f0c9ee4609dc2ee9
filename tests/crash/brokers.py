"""Kafka and RabbitMQ in a full run. Each is written to by two endpoints, and read from by a consumer."""

import asyncio
import logging
from contextlib import AsyncExitStack, asynccontextmanager, suppress

import aiormq
from aiokafka import AIOKafkaProducer

from tests.crash.ledger import KAFKA_ENDPOINTS, RABBITMQ_ENDPOINTS
from tests.support.brokers import PASSWORD, USERNAME
from tests.support.kafka import KafkaServer
from tests.support.rabbitmq import RabbitServer

# They would log each retry while their broker is down.
logging.getLogger("aiokafka").setLevel(logging.CRITICAL)
logging.getLogger("aiormq").setLevel(logging.CRITICAL)

_RETRY_SECONDS = 0.2
_CONFIRM_SECONDS = 10


class Kafka:
    name, endpoints, partitions = "kafka", KAFKA_ENDPOINTS, 3

    def __init__(self):
        # After a kill, it cannot register again until its old session has expired.
        timing = {"broker.session.timeout.ms": 4000, "broker.heartbeat.interval.ms": 500}
        # A restart reads the whole of each partition's last segment.
        self.server = KafkaServer(settings=timing | {"log.segment.bytes": 2**23})
        self._read_until = {}
        self.in_fault = asyncio.Lock()

    async def prepare(self, stack):
        self._topics = {name: await self.server.new_topic(partitions=self.partitions) for name in self.endpoints}
        self._inbound = await self.server.new_topic(partitions=self.partitions)
        # It retries by itself for as long as it takes, and Kafka stores each record once.
        options = {"enable_idempotence": True, "request_timeout_ms": 600_000}
        self._producer = AIOKafkaProducer(bootstrap_servers=self.server.address, **options)
        await self._producer.start()
        stack.push_async_callback(_close, self._producer.stop)

    def endpoint(self, name):
        return {"destination": {"brokers": [self.server.address], "topic": self._topics[name], "tls": False}}

    def consumer(self):
        return {"brokers": [self.server.address], "topic": self._inbound}

    async def send(self, body, *, id, key=None, partition=None):
        """The record has no id, so only its offset keeps it from becoming two events."""
        await self._producer.send_and_wait(self._inbound, body, key=key and key.encode(), partition=partition)

    async def read_back(self, endpoint):
        """Return what has come since the last call."""
        read_until = self._read_until.setdefault(endpoint, {})
        records = await self.server.read(self._topics[endpoint], since=read_until)
        read_until |= {record.partition: record.offset + 1 for record in records}
        return [record.value for record in records]


class RabbitMq:
    name, endpoints, partitions = "rabbitmq", RABBITMQ_ENDPOINTS, 1

    def __init__(self):
        self.server = RabbitServer()
        self.in_fault = asyncio.Lock()
        self._idle = []

    async def prepare(self, stack):
        self._queues = {name: await self.server.new_queue() for name in self.endpoints}
        self._inbound = await self.server.new_queue()
        stack.push_async_callback(lambda: asyncio.gather(*(_close(it.close) for it, _ in self._idle)))

    def endpoint(self, name):
        destination = {"url": self.server.url, "exchange": self._queues[name]}
        return {"destination": destination, "credentials": {"username": USERNAME, "password": PASSWORD}}

    def consumer(self):
        return {"url": self.server.url_with_password, "queue": self._inbound}

    async def send(self, body, *, id, key=None, partition=None):
        """Send it under the same id until it is confirmed, so the queue may hold it twice."""
        while True:
            # A task of its own, since aiormq may report a lost connection by cancelling whoever waits on it.
            [failure] = await asyncio.gather(self._publish(body, id), return_exceptions=True)
            if not failure:
                return
            await asyncio.sleep(_RETRY_SECONDS)

    async def _publish(self, body, id):
        connection, channel = self._idle.pop() if self._idle else (None, None)
        try:
            async with asyncio.timeout(_CONFIRM_SECONDS):
                if not connection:
                    connection = aiormq.Connection(self.server.url_with_password)
                    await connection.connect()
                    channel = await connection.channel(on_return_raises=True)
                properties = aiormq.spec.Basic.Properties(message_id=id, delivery_mode=2)
                await channel.basic_publish(body, exchange=self._inbound, properties=properties, mandatory=True)
        except BaseException:
            await _close(connection.close)
            raise
        self._idle.append((connection, channel))

    async def read_back(self, endpoint):
        """Take what the queue holds now. Asking for each message in turn would take minutes in a full run."""
        arrived, queue = asyncio.Queue(), self._queues[endpoint]
        async with self.server.channel() as channel:
            if not (count := (await channel.queue_declare(queue, passive=True)).message_count):
                return []
            await channel.basic_consume(queue, arrived.put)
            messages = [await arrived.get() for _ in range(count)]
            await channel.basic_ack(messages[-1].delivery.delivery_tag, multiple=True)
            await channel.close()
        return [message.body for message in messages]


async def _close(close):
    """A client may wait for ever on a broker that is gone."""
    with suppress(Exception):
        await asyncio.wait_for(close(), 3)


@asynccontextmanager
async def running_brokers():
    async with AsyncExitStack() as stack:
        brokers = [Kafka(), RabbitMq()]
        async with asyncio.TaskGroup() as starting:
            for broker in brokers:
                starting.create_task(asyncio.to_thread(stack.enter_context, broker.server))
        for broker in brokers:
            await broker.prepare(stack)
        yield {broker.name: broker for broker in brokers}
