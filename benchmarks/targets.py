"""Rates, CPU time and memory under load, which the default run measures. Each function yields figures."""

import random
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager

from benchmarks.figures import Figure, Target, ratios
from benchmarks.load import request, wrk
from benchmarks.payloads import batch, event, real_events
from benchmarks.processes import peak_megabytes
from benchmarks.receivers import Counted
from benchmarks.rig import Load, Rig, Run, drain, publishing
from benchmarks.seed import ENDPOINTS_IN_EACH_ACCOUNT, account_id, event_type
from benchmarks.servers import RELEASE

ENDPOINTS = 10_000
ACCOUNTS = 1_000
_FAN_OUT = 10
# wrk does not count what is unanswered when it stops, which with 64 would be a large part of a run's events.
BATCH_PUBLISHERS = 16

Prepare = Callable[..., AbstractContextManager[Load]]


def rates(runs: list[Run]) -> list[float]:
    return [run.rate for run in runs]


def cpu(runs: list[Run]) -> list[float]:
    return [run.cpu for run in runs]


@contextmanager
def one_endpoint(
    rig: Rig, receiver: Counted | None = None, *, flags: tuple[str, ...] = (), release: bool = False
) -> Iterator[Load]:
    receiver = receiver or rig.nginx.plain
    with rig.server(*flags, release=release) as server:
        server.subscribe(receiver.url)
        yield publishing(server, receiver)


@contextmanager
def many_endpoints(rig: Rig) -> Iterator[Load]:
    with rig.seeded(rig.nginx.plain.url, endpoints=ENDPOINTS) as server:
        yield publishing(server, rig.nginx.plain, *(event(event_type(number)) for number in range(ENDPOINTS)))


@contextmanager
def _mixed_load(rig: Rig, *, flags: tuple[str, ...] = (), release: bool = False) -> Iterator[Load]:
    # The release, or a server with flags, takes turns with a plain one.
    receiver = rig.nginx.flaky[release or bool(flags)]
    with rig.seeded(receiver.url, *flags, release=release, accounts=ACCOUNTS) as server:
        bodies = random.Random(0).choices(real_events(), k=ACCOUNTS)
        requests = [request(server.events_url(account_id(n)), body, server.publisher) for n, body in enumerate(bodies)]
        yield Load(server.url, server.pid, requests, receiver, fan_out=ENDPOINTS_IN_EACH_ACCOUNT, warm_up=4 * ACCOUNTS)


@contextmanager
def _ten_endpoints(rig: Rig, *, release: bool) -> Iterator[Load]:
    with rig.server(release=release) as server:
        for _ in range(_FAN_OUT):
            server.subscribe(rig.nginx.plain.url)
        yield publishing(server, rig.nginx.plain, fan_out=_FAN_OUT)


def beside_the_release(rig: Rig, prepare: Prepare, *, seconds: int) -> list[list[Run]]:
    """Return the runs of today's code, and those of the release."""
    with prepare(rig, release=False) as today, prepare(rig, release=True) as release:
        return rig.alternate(today, release, seconds=max(1, seconds))


def compared(name: str, new: list[float], old: list[float], target: Target | None = None) -> Iterator[Figure]:
    yield Figure(name, new)
    yield Figure(f"{name}, {RELEASE}", old)
    yield Figure(f"{name}, against {RELEASE}", ratios(new, old), target)


def rates_and_costs(rig: Rig, name: str, new: list[Run], old: list[Run], least: float | None) -> Iterator[Figure]:
    yield from compared(f"{name}: deliveries/s", rates(new), rates(old), Target("at least", least) if least else None)
    yield Figure(f"{name}: CPU for each event, µs", cpu(new))
    yield Figure(f"{name}: CPU for each event, µs, {RELEASE}", cpu(old))
    if rig.postgres:
        yield Figure(f"{name}: PostgreSQL's CPU for each event, µs", [run.database_cpu for run in new])


def throughput(rig: Rig) -> Iterator[Figure]:
    new, old = beside_the_release(rig, one_endpoint, seconds=rig.seconds)
    return rates_and_costs(rig, "one endpoint", new, old, 1.25)


# Where an event makes several deliveries, the load is shorter, since the drain makes up the rest of the run.
def mixed(rig: Rig) -> Iterator[Figure]:
    new, old = beside_the_release(rig, _mixed_load, seconds=rig.seconds * 2 // 3)
    return rates_and_costs(rig, "the mixed load", new, old, 1.5)


def fan_out(rig: Rig) -> Iterator[Figure]:
    name = f"fan-out to {_FAN_OUT}"
    new, old = beside_the_release(rig, _ten_endpoints, seconds=rig.seconds // 3)
    yield from rates_and_costs(rig, name, new, old, 1.8)
    if rig.postgres:
        new_cpu, old_cpu = ([run.database_cpu / _FAN_OUT for run in runs] for runs in (new, old))
        new_wal, old_wal = ([run.wal / _FAN_OUT for run in runs] for runs in (new, old))
        yield from compared(f"{name}: PostgreSQL's CPU for each delivery, µs", new_cpu, old_cpu, Target("at most", 0.5))
        yield from compared(f"{name}: WAL for each delivery, bytes", new_wal, old_wal, Target("at most", 0.4))


def batches(rig: Rig) -> Iterator[Figure]:
    receiver, hundred = rig.nginx.plain, batch([event()] * 100)
    with rig.server() as today, rig.server(release=True) as release:
        servers = (today, release)
        for server in servers:
            server.subscribe(receiver.url)
            with rig.delivering(server, receiver, 1000):
                for _ in range(10):
                    server.publish(hundred)
        accepted: tuple[list[float], ...] = ([], [])
        delivered: tuple[list[float], ...] = ([], [])
        for side in (0, 1) * rig.pairs:
            url, before = f"{servers[side].events_url()}/batch", receiver.count()
            requests = [request(url, hundred, servers[side].publisher)]
            sent = wrk(url, requests, seconds=max(1, rig.seconds * 2 // 3), connections=BATCH_PUBLISHERS)
            drain(receiver, before + 100 * sent.accepted)
            servers[side].wait_until_finished()
            accepted[side].append(100 * sent.accepted / sent.seconds)
            delivered[side].append((receiver.count_at(sent.began_at + sent.seconds) - before) / sent.seconds)
    yield from compared("batches of 100: accepted, events/s", *accepted, Target("at least", 1.5))
    yield from compared("batches of 100: delivered meanwhile, events/s", *delivered, Target("at least", 1))


def workers(rig: Rig) -> Iterator[Figure]:
    if not rig.postgres:
        return
    for name, prepare in (("one endpoint", one_endpoint), ("the mixed load", _mixed_load)):
        with prepare(rig, flags=("--workers", "2")) as double, prepare(rig) as single:
            one, two = rig.alternate(single, double, seconds=max(1, rig.seconds * 2 // 3))
        name = f"two workers, {name}"
        yield Figure(f"{name}: CPU for each event, µs", cpu(two))
        yield Figure(f"{name}: that CPU, against one worker", ratios(cpu(two), cpu(one)), Target("at most", 1.15))
        yield Figure(f"{name}: PostgreSQL's CPU for each event, µs", [run.database_cpu for run in two])
        yield Figure(f"{name}: rate, against one worker", ratios(rates(two), rates(one)))


def memory(rig: Rig) -> Iterator[Figure]:
    """The load goes round the endpoints once for each of `--seconds`, so that every cache is as full as it gets."""
    with many_endpoints(rig) as load:
        while load.sent < ENDPOINTS * rig.seconds:
            rig.run(load)
        peak = peak_megabytes(load.pid)
    yield Figure(f"peak memory with {ENDPOINTS:,} endpoints, MB", [peak], Target("at most", 150))
