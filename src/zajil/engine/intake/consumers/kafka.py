"""Read a Kafka topic as one member of a consumer group."""

import asyncio
import logging
from collections.abc import AsyncIterator, Iterable, Sequence
from contextlib import asynccontextmanager, suppress
from uuid import UUID

from aiokafka import AIOKafkaConsumer, TopicPartition
from aiokafka import errors as kafka_errors
from aiokafka.consumer import fetcher

from zajil.engine.intake.consumers.kafka_records import LenientRecords
from zajil.engine.intake.consumers.kafka_topic_id import topic_id
from zajil.engine.intake.consumers.reader import Connecting, Lag, tls_context
from zajil.engine.intake.consumers.settings import KafkaConsumer
from zajil.engine.intake.message import Message, Position, as_text

# It would log each of its many retries. The consumer logs once that it is failing, and why.
logging.getLogger("aiokafka").setLevel(logging.CRITICAL)
fetcher.MemoryRecords = LenientRecords

_MOST_MESSAGES = 4_000
_MOST_BYTES_FETCHED = 4 * 2**20
_CLOSING_SECONDS = 3
_REBALANCED = (kafka_errors.CommitFailedError, kafka_errors.IllegalStateError)


class KafkaReader:
    def __init__(self, consumer: AIOKafkaConsumer, group: str, topic_id: UUID) -> None:
        self._consumer, self._group, self._topic_id = consumer, group, topic_id

    async def fetch(self) -> list[Message]:
        messages, fetched = [], await self._consumer.getmany(timeout_ms=1000, max_records=_MOST_MESSAGES)
        await self._require_same_topic(fetched)
        for partition, records in fetched.items():
            stream = f"{self._group}/{partition.topic}/{self._topic_id}/{partition.partition}"
            place = f"topic {partition.topic}, partition {partition.partition}, offset"
            messages += [
                Message(
                    body=record.value or b"",
                    headers={name: as_text(value or b"") for name, value in record.headers},
                    key=record.key,
                    origin=f"{place} {record.offset}",
                    identity=Position(stream, record.offset, record.timestamp or 0),
                    handle=(partition, record.offset + 1),
                )
                for record in records
            ]
        return messages

    async def acknowledge(self, messages: Sequence[Message]) -> None:
        assigned, offsets = self._consumer.assignment(), dict(message.handle for message in messages)
        # A partition's next owner reads these again, and finds that they have been taken.
        with suppress(*_REBALANCED):
            if still_ours := {partition: offset for partition, offset in offsets.items() if partition in assigned}:
                await self._require_same_topic(still_ours)
                await self._consumer.commit(still_ours)

    async def lag(self) -> Lag:
        waiting = 0
        with suppress(*_REBALANCED):
            ends = await self._consumer.end_offsets(list(self._consumer.assignment()))
            await self._require_same_topic(ends)
            for partition, end in ends.items():
                waiting += max(0, end - await self._consumer.position(partition))
        return Lag(waiting)

    async def _require_same_topic(self, partitions: Iterable[TopicPartition]) -> None:
        """The old topic's offsets would skip a new one's first messages. Connecting again starts from its beginning."""
        if partition := next(iter(partitions), None):
            client = self._consumer._client
            leader = client.cluster.leader_for_partition(partition)
            if await topic_id(client, partition.topic, broker=leader) != self._topic_id:
                raise ConnectionError("The topic was deleted and made anew")


@asynccontextmanager
async def connect(connecting: Connecting[KafkaConsumer]) -> AsyncIterator[KafkaReader]:
    declared = connecting.declared
    group = declared.group or f"zajil.{connecting.name}"
    consumer = AIOKafkaConsumer(
        declared.topic,
        bootstrap_servers=declared.brokers,
        client_id="zajil",
        group_id=group,
        enable_auto_commit=False,
        auto_offset_reset="earliest",
        isolation_level="read_committed",
        fetch_max_bytes=_MOST_BYTES_FETCHED,
        max_partition_fetch_bytes=_MOST_BYTES_FETCHED,
        request_timeout_ms=20_000,
        heartbeat_interval_ms=1000,
        metadata_max_age_ms=30_000,
        security_protocol=("SASL_" if declared.username else "") + ("SSL" if declared.uses_tls else "PLAINTEXT"),
        ssl_context=await tls_context(declared, connecting.settings) if declared.uses_tls else None,
        sasl_mechanism=declared.mechanism,
        sasl_plain_username=declared.username,
        sasl_plain_password=declared.password,
    )
    try:
        await consumer.start()
        client = consumer._client
        yield KafkaReader(consumer, group, await topic_id(client, declared.topic, broker=client.get_random_node()))
    finally:
        # Leaving the group waits on a broker that may be gone, and the sockets are closed only after that.
        await asyncio.wait([stopping := asyncio.create_task(consumer.stop())], timeout=_CLOSING_SECONDS)
        stopping.add_done_callback(lambda task: task.cancelled() or task.exception())
