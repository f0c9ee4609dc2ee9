"""Events from Kafka, against the same events in batches of 100 over HTTP. Both servers deliver meanwhile."""

import asyncio
import re
import time
from collections.abc import Iterator
from contextlib import contextmanager

from aiokafka import AIOKafkaProducer

from benchmarks.figures import Figure, Target, ratios
from benchmarks.load import request, wrk
from benchmarks.payloads import batch, event
from benchmarks.processes import peak_megabytes
from benchmarks.rig import Rig
from benchmarks.servers import Server
from tests.support.kafka import KafkaServer

_MESSAGES_FOR_EACH_SECOND = 10_000
_BATCH_PUBLISHERS = 16
_FEW, _MANY = 10_000, 1_000_000
_MOST_AWAITED = 100_000


def kafka_in(rig: Rig) -> Iterator[Figure]:
    with KafkaServer(quick_start=False) as kafka:
        topic = asyncio.run(kafka.new_topic())
        asyncio.run(_fill(kafka, topic, event(), count := _MESSAGES_FOR_EACH_SECOND * (rig.seconds + 1)))
        pairs = [(_from_kafka(rig, kafka, topic, count, run), _over_http(rig)) for run in range(rig.pairs)]
    consumed, posted = map(list, zip(*pairs, strict=True))
    yield Figure("Kafka in: accepted, events/s", consumed)
    yield Figure("Kafka in: batches of 100 over HTTP, events/s", posted)
    yield Figure("Kafka in: against those batches", ratios(consumed, posted), Target("at least", 1))


def consumer_memory(rig: Rig) -> Iterator[Figure]:
    """The peak is read once all of the few have been accepted, or a tenth of the many."""
    peaks = []
    with KafkaServer(quick_start=False) as kafka:
        for count in (_FEW, _MANY):
            topic = asyncio.run(kafka.new_topic())
            asyncio.run(_fill(kafka, topic, b'{"type": "bench.event", "data": {"order": 17}}', count))
            with _consuming(rig, kafka, topic, group=topic) as server:
                _wait_until_accepted(server, min(count, _MOST_AWAITED))
                peaks.append(peak_megabytes(server.pid))
            yield Figure(f"peak memory with {count:,} messages waiting in Kafka, MB", peaks[-1:])
    yield Figure(f"peak memory with {_MANY:,} waiting, against {_FEW:,}", [peaks[1] / peaks[0]])


async def _fill(kafka: KafkaServer, topic: str, body: bytes, count: int) -> None:
    message = b'{"account_id": "acme", ' + body[1:]
    async with AIOKafkaProducer(bootstrap_servers=kafka.address, max_batch_size=2**18) as producer:
        for _ in range(count):
            await producer.send(topic, message)


def _from_kafka(rig: Rig, kafka: KafkaServer, topic: str, count: int, run: int) -> float:
    """A new group reads the full topic. The time runs from the first commit, and so leaves out joining the group."""
    with _consuming(rig, kafka, topic, group=f"run{run}") as server:
        first, began = _wait_until_accepted(server, 1)
        last, ended = _wait_until_accepted(server, count)
    return (last - first) / (ended - began)


@contextmanager
def _consuming(rig: Rig, kafka: KafkaServer, topic: str, *, group: str) -> Iterator[Server]:
    with rig.store() as store:
        with rig.server_on(store) as server:
            server.post("/accounts", id="acme")
            server.subscribe(rig.nginx.plain.url)
        declared = f'kind = "kafka"\nbrokers = ["{kafka.address}"]\ntopic = "{topic}"\ngroup = "{group}"'
        (store.directory / "zajil.toml").write_text(f"[consumers.bench]\n{declared}")
        with rig.server_on(store) as server:
            yield server


def _wait_until_accepted(server: Server, least: int) -> tuple[float, float]:
    deadline = time.monotonic() + 300
    while time.monotonic() < deadline:
        found = re.search(r"^zajil_events_accepted_total (\S+)", server.http.get(f"{server.url}/metrics").text, re.M)
        if found and float(found[1]) >= least:
            return float(found[1]), time.monotonic()
        time.sleep(0.1)
    raise TimeoutError(f"Fewer than {least:,} messages were accepted")


def _over_http(rig: Rig) -> float:
    with rig.server() as server:
        server.subscribe(rig.nginx.plain.url)
        url, hundred = f"{server.events_url()}/batch", batch([event()] * 100)
        server.publish(hundred)
        sent = wrk(
            url, [request(url, hundred, server.publisher)], seconds=rig.seconds + 1, connections=_BATCH_PUBLISHERS
        )
    return 100 * sent.accepted / sent.seconds
