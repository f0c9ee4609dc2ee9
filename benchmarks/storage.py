"""What a stored event takes, and what a large store costs to upgrade, to add to and to read."""

import os
import statistics
import time
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta

from benchmarks.databases import Store
from benchmarks.figures import Figure, Target, ratios
from benchmarks.payloads import batch, real_events
from benchmarks.rig import Rig, publishing
from benchmarks.seed import endpoint_id, multiply_history
from benchmarks.servers import Server
from benchmarks.targets import ENDPOINTS, one_endpoint, rates

_FAN_OUT = 10
_EVENTS_IN_A_BATCH = 21
_COPIES = 10


def storage(rig: Rig) -> Iterator[Figure]:
    single, fanned_out = (_bytes_for_each_event(rig, endpoints) for endpoints in (1, _FAN_OUT))
    further = (fanned_out - single) / (_FAN_OUT - 1)
    yield Figure("bytes stored for a real event with one delivery", [single], Target("at most", 2800))
    yield Figure("bytes stored for each further delivery", [further], Target("at most", 350))


def _bytes_for_each_event(rig: Rig, endpoints: int) -> float:
    """Growth after a first round, which pays what does not recur: each index's first page, and the queue's room."""
    events, rounds = real_events(), 4 * rig.seconds
    with rig.store() as store, rig.server_on(store) as server:
        server.post("/accounts", id="acme")
        for _ in range(endpoints):
            server.subscribe(rig.nginx.ordinary.url)

        def size_after(rounds: int) -> int:
            for _ in range(rounds):
                with rig.delivering(server, rig.nginx.ordinary, len(events) * endpoints):
                    for first in range(0, len(events), _EVENTS_IN_A_BATCH):
                        server.publish(batch(events[first : first + _EVENTS_IN_A_BATCH]))
                # The queue's room is used again once it is vacuumed, and a round is over before autovacuum looks.
                store.settle()
            return store.bytes_stored()

        before = size_after(1)
        return (size_after(rounds) - before) / (rounds * len(events))


def migration(rig: Rig) -> Iterator[Figure]:
    deliveries = rig.deliveries or 1_000_000
    with rig.store(rig.nginx.ordinary.url, endpoints=ENDPOINTS, deliveries=deliveries) as store:
        yield from _upgrade(rig, store, deliveries)


def _upgrade(rig: Rig, store: Store, deliveries: int) -> Iterator[Figure]:
    name, before = f"{deliveries:,} stored", store.bytes_stored()
    upgrading, plain = rig.seconds_to_ready(store), rig.seconds_to_ready(store)
    yield Figure(f"{name}: the start that upgrades, s", [upgrading])
    yield Figure(f"{name}: the next start, s", [plain])
    each_million = max(0, upgrading - plain) / deliveries * 1e6
    yield Figure(f"{name}: upgrade for each million deliveries, s", [each_million], Target("at most", 60))
    yield Figure(f"{name}: size before the upgrade, MB", [before / 1e6])
    yield Figure(f"{name}: size after it, MB", [store.bytes_stored() / 1e6])


def large_store(rig: Rig) -> Iterator[Figure]:
    deliveries = rig.deliveries or 10_000_000
    name = f"{deliveries:,} stored"
    with rig.store(rig.nginx.ordinary.url, endpoints=ENDPOINTS, deliveries=deliveries // _COPIES) as store:
        yield from _upgrade(rig, store, deliveries // _COPIES)
        multiply_history(store, _COPIES)
        yield Figure(f"{name}: size, MB", [store.bytes_stored() / 1e6])
        os.sync()
        with rig.server_on(store) as server, one_endpoint(rig, rig.nginx.ordinary) as fresh:
            yield from _first_pages(server, name)
            empty, full = map(rates, rig.alternate(fresh, publishing(server, rig.nginx.ordinary)))
    yield Figure(f"{name}: events/s", full)
    yield Figure(f"{name}: that rate, against empty", ratios(full, empty), Target("at least", 0.9))


def _first_pages(server: Server, name: str) -> Iterator[Figure]:
    def milliseconds(path: str = "deliveries", *, filled: bool = False, **filters: str) -> float:
        def once() -> float:
            began = time.perf_counter()
            page = server.http.get(f"/accounts/acme/{path}", params=filters).raise_for_status()
            took = 1000 * (time.perf_counter() - began)
            if filled and not page.json()["data"]:
                raise RuntimeError(f"The seeded history is missing from {page.url}")
            return took

        return statistics.median(once() for _ in range(5))

    event_id = server.http.get("/accounts/acme/events").json()["data"][-1]["id"]
    long_ago, endpoint = (datetime.now(UTC) - timedelta(days=10)).isoformat(), endpoint_id(7)
    narrowed = ({}, {"endpoint_id": endpoint}, {"event_id": event_id}, {"status": "delivered"})
    log = [milliseconds(filled=True, **filters) for filters in narrowed]
    log += [milliseconds("events", filled=True), milliseconds(status="pending"), milliseconds(status="held")]
    dead = [milliseconds(filled=True, status="dead"), milliseconds(status="dead", endpoint_id=endpoint)]
    # A value that no row has is the worst case, since nothing ends the search early.
    others = [milliseconds(type="absent"), milliseconds(cause="tls"), milliseconds(filled=True, until=long_ago)]
    others += [
        milliseconds(status_code="202"),
        milliseconds(status_code="418"),
        milliseconds(filled=True, since=long_ago),
    ]
    for what, times in (
        ("by account, endpoint, event or status", log),
        ("of dead letters", dead),
        ("by another filter", others),
    ):
        yield Figure(f"{name}: slowest first page {what}, ms", [max(times)], Target("under", 100))
