"""What is measured. Each function yields figures, and each figure holds one value for every run or pair."""

import base64
import hmac
import sqlite3
import statistics
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from benchmarks import history
from benchmarks.load import batch, event, latencies, request, wrk
from benchmarks.receivers import SlowReceiver, hanging_url
from benchmarks.rig import Rig, Server, Store, cpu_seconds, drain
from tests.support.postgres import execute
from tests.support.process import ZajilProcess
from tests.support.programs import ROOT

REAL_PAYLOADS = ROOT.parent / "shared/data/github-events.jsonl"


class Figure(NamedTuple):
    name: str
    values: list[float]


def _alternate(
    rig: Rig, names: tuple[str, str, str], base: Callable[[], float], other: Callable[[], float]
) -> list[Figure]:
    """Return the figures of `base` and `other`, run in turn, and of each pair's `other / base`."""
    pairs = [(base(), other()) for _ in range(rig.pairs)]
    columns = ([a for a, _ in pairs], [b for _, b in pairs], [b / a for a, b in pairs])
    return list(map(Figure, names, columns))


def _rate(rig: Rig, url: str, *bodies: bytes, seconds: int | None = None, fan_out: int = 1) -> float:
    requests = [request(url, body) for body in bodies or [event()]]
    return rig.arrivals_per_second(url, requests, seconds=seconds, fan_out=fan_out)


def throughput(rig: Rig) -> Iterator[Figure]:
    with rig.store() as store, rig.relay() as relay:
        with rig.server_on(store) as server:
            server.post("/accounts", id="acme")
            server.subscribe(rig.nginx.counted_url)
            first, own_cpu, database_cpu = rig.nginx.count(), [], []
            _rate(rig, server.events_url, seconds=1)
            stored = [rig.nginx.count() - first]
            _rate(rig, relay, seconds=1)

            def through_zajil() -> float:
                count, own = rig.nginx.count(), cpu_seconds(server.pid)
                database = rig.database_cpu_seconds() if rig.postgres else 0
                rate = _rate(rig, server.events_url)
                stored.append(count := rig.nginx.count() - count)
                own_cpu.append((cpu_seconds(server.pid) - own) / count * 1e6)
                if rig.postgres:
                    database_cpu.append((rig.database_cpu_seconds() - database) / count * 1e6)
                return rate

            names = ("relay, events/s", "Zajil, events/s", "Zajil against the relay")
            yield from _alternate(rig, names, lambda: _rate(rig, relay), through_zajil)
        yield Figure("Zajil's CPU for each event, µs", own_cpu)
        yield Figure("PostgreSQL's CPU for each event, µs", database_cpu)
        yield Figure("bytes stored for each event", [_bytes_stored(store) / sum(stored)])


def _bytes_stored(store: Store) -> int:
    if store.url:
        tables = "pg_class WHERE relkind = 'r' AND relnamespace = 'zajil'::regnamespace"
        return int(execute(store.url, f"SELECT sum(pg_total_relation_size(oid)) FROM {tables}")[0][0])
    with closing(sqlite3.connect(store.directory / "zajil-data/zajil.db")) as database:
        return int(
            database.execute("SELECT page_count * page_size FROM pragma_page_count, pragma_page_size").fetchone()[0]
        )


def batches(rig: Rig) -> Iterator[Figure]:
    def accepted(path: str, body: bytes, size: int) -> float:
        with rig.server() as server:
            server.subscribe(rig.nginx.counted_url)
            url = server.events_url + path
            sent = wrk(url, [request(url, body)], seconds=max(1, rig.seconds - 2))
        return sent.accepted * size / sent.seconds

    names = ("accepted singly, events/s", "accepted in batches of 100, events/s", "batches against singly")
    yield from _alternate(
        rig, names, lambda: accepted("", event(), 1), lambda: accepted("/batch", batch([event()] * 100), 100)
    )


def latency(rig: Rig) -> Iterator[Figure]:
    medians: list[float] = []

    def p99(*, hanging: int) -> float:
        with hanging_url() as nowhere, rig.server() as server:
            server.subscribe(rig.nginx.timed_url, event_types=["bench.*"])
            for _ in range(hanging):
                server.subscribe(nowhere, event_types=["stuck"])
            for _ in range(5 if hanging else 0):
                server.publish(batch([event("stuck")] * 100))
            latencies(server.events_url, rig.nginx, seconds=1)
            # The longer run spans the 15 s deadline, so it includes the moment when the hanging attempts end.
            found = latencies(server.events_url, rig.nginx, seconds=rig.seconds * (3 if hanging else 2))
        if not hanging:
            medians.append(statistics.median(found))
        return statistics.quantiles(found, n=100)[-1]

    names = ("p99 at 100 events/s, ms", "p99 beside 200 hanging endpoints, ms", "that p99 against the quiet one")
    yield from _alternate(rig, names, lambda: p99(hanging=0), lambda: p99(hanging=200))
    yield Figure("median at 100 events/s, ms", medians)


def size(rig: Rig) -> Iterator[Figure]:
    with rig.store() as store:
        with rig.server_on(store) as server:
            server.post("/accounts", id="acme")
            model = server.subscribe(rig.nginx.counted_url, event_types=["bench.*"])
        history.write_history(store, like_endpoint=model)
        if store.url:
            # Twelve days of autovacuum would have done this, and it must not land in the middle of a run.
            execute(store.url, "VACUUM ANALYZE")
            execute(store.url, "CHECKPOINT")

        with rig.server_on(store) as full:
            yield from _lists(full)

            def when_empty() -> float:
                with rig.server() as empty:
                    empty.subscribe(rig.nginx.counted_url)
                    _rate(rig, empty.events_url, seconds=1)
                    return _rate(rig, empty.events_url)

            _rate(rig, full.events_url, seconds=1)
            names = ("empty database, events/s", "a million deliveries stored, events/s", "full against empty")
            yield from _alternate(rig, names, when_empty, lambda: _rate(rig, full.events_url))
            spread = [event(history.event_type(number)) for number in range(history.ENDPOINTS)]
            rates = [_rate(rig, full.events_url, *spread) for _ in range(rig.pairs)]
            yield Figure("spread over all 10,000 endpoints, events/s", rates)
        yield Figure("start to ready at that size, s", [_seconds_to_ready(store) for _ in range(rig.pairs)])


def _lists(server: Server) -> Iterator[Figure]:
    def milliseconds(**filters: str) -> float:
        def once() -> float:
            began = time.perf_counter()
            server.http.get("/accounts/acme/deliveries", params=filters).raise_for_status()
            return 1000 * (time.perf_counter() - began)

        return statistics.median(once() for _ in range(5))

    event_id = server.http.get("/accounts/acme/events").json()["data"][0]["id"]
    long_ago = (datetime.now(UTC) - timedelta(days=10)).isoformat()
    indexed = [milliseconds(), milliseconds(endpoint_id=history.endpoint_id(7)), milliseconds(event_id=event_id)]
    indexed += [milliseconds(status=status) for status in ("pending", "held", "delivered", "dead")]
    yield Figure("slowest first page by account, endpoint, event or status, ms", [max(indexed)])
    # A value that no row has is the worst case, since nothing ends the search early.
    others = [milliseconds(type="absent"), milliseconds(cause="tls"), milliseconds(until=long_ago)]
    others += [milliseconds(status_code="202"), milliseconds(status_code="418"), milliseconds(since=long_ago)]
    yield Figure("slowest first page by another filter, ms", [max(others)])


def start(rig: Rig) -> Iterator[Figure]:
    def first_start() -> float:
        with rig.store() as store:
            return _seconds_to_ready(store)

    yield Figure("first start to ready, s", [first_start() for _ in range(rig.pairs)])


def _seconds_to_ready(store: Store) -> float:
    began = time.perf_counter()
    with ZajilProcess(store.directory, ZAJIL_DATABASE_URL=store.url):
        return time.perf_counter() - began


def _flood(rig: Rig, name: str, body: bytes, *, connections: int) -> Iterator[Figure]:
    with rig.server() as server:
        server.subscribe(rig.nginx.counted_url)
        before, url = rig.nginx.count(), server.events_url
        sent = wrk(url, [request(url, body)], seconds=rig.seconds, connections=connections)
        yield Figure(f"{name}: delivered meanwhile, events/s", [(rig.nginx.count() - before) / sent.seconds])
        yield Figure(f"{name}: refused, requests/s", [sent.refused / sent.seconds])
        drain(rig.nginx, before + sent.accepted)


def overload(rig: Rig) -> Iterator[Figure]:
    return _flood(rig, "4,000 publishers", event(), connections=4000)


def large_events(rig: Rig) -> Iterator[Figure]:
    return _flood(rig, "64 publishers of 1 MB events", event(size=10**6), connections=64)


def other_loads(rig: Rig) -> Iterator[Figure]:
    runs = range(min(3, rig.pairs))
    with rig.server() as server:
        for _ in range(10):
            server.subscribe(rig.nginx.counted_url)
        yield Figure("fan-out 10, deliveries/s", [_rate(rig, server.events_url, seconds=2, fan_out=10) for _ in runs])

    if REAL_PAYLOADS.exists():
        with rig.server() as server:
            server.subscribe(rig.nginx.counted_url)
            payloads = REAL_PAYLOADS.read_bytes().splitlines()
            yield Figure(
                "273 real payloads, events/s", [_rate(rig, server.events_url, *payloads, seconds=2) for _ in runs]
            )

    for limit in (None, 500):
        with closing(SlowReceiver()) as slow, rig.server() as server:
            server.subscribe(slow.counted_url, max_concurrency=limit)
            requests = [request(server.events_url, event())]
            rate = rig.arrivals_per_second(server.events_url, requests, seconds=3 if limit else 1, receiver=slow)
            yield Figure(f"a 200 ms receiver, {limit or 64} at once, events/s", [rate])

    yield Figure("inbound requests/s, delivered too", [_inbound_rate(rig) for _ in runs])


def _inbound_rate(rig: Rig) -> float:
    with rig.server() as server:
        server.subscribe(rig.nginx.counted_url)
        url = server.post("/accounts/acme/sources", adapter="shopify", credentials={"secret": "bench"})["url"]
        body = event()
        signed = {"X-Shopify-Hmac-Sha256": base64.b64encode(hmac.digest(b"bench", body, "sha256")).decode()}
        # Each has its own id, or Zajil would drop it as a repeat.
        headers = (signed | {"X-Shopify-Topic": "orders/paid", "X-Shopify-Webhook-Id": str(n)} for n in range(40_000))
        return rig.arrivals_per_second(url, [request(url, body, each) for each in headers], seconds=3)


def workers(rig: Rig) -> Iterator[Figure]:
    if not rig.postgres:
        return
    backlog, database_cpu = 3000 * rig.seconds, []

    def drained(worker_count: int) -> float:
        with rig.store() as store, rig.server_on(store, "api") as api, ExitStack() as stack:
            api.post("/accounts", id="acme")
            ids = [api.subscribe(rig.nginx.counted_url, enabled=False) for _ in range(10)]
            for _ in range(backlog // 1000):
                api.publish(batch([event()] * 100))
            for _ in range(worker_count):
                stack.enter_context(rig.server_on(store, "worker"))
            before, cpu, began_at = rig.nginx.count(), rig.database_cpu_seconds(), time.time()
            for id in ids:
                api.http.patch(f"/endpoints/{id}", json={"enabled": True}).raise_for_status()
            drain(rig.nginx, before + backlog)
            if worker_count == 1:
                database_cpu.append((rig.database_cpu_seconds() - cpu) / backlog * 1e6)
            return backlog / (rig.nginx.last_arrival() - began_at)

    names = ("one worker on a backlog, deliveries/s", "two workers, deliveries/s", "two workers against one")
    yield from _alternate(rig, names, lambda: drained(1), lambda: drained(2))
    yield Figure("PostgreSQL's CPU for each of those deliveries, µs", database_cpu)


MEASUREMENTS = {
    each.__name__: each
    for each in (throughput, batches, latency, size, start, overload, large_events, other_loads, workers)
}
