"""What old rows cost PostgreSQL: removing them, and keeping them for an open snapshot."""

import time
from collections.abc import Callable, Iterator
from contextlib import closing

from benchmarks.databases import Store
from benchmarks.figures import Figure, Target
from benchmarks.payloads import batch, event
from benchmarks.rig import Rig, publishing
from benchmarks.servers import Server

# Both are whole rounds of retention. An expired partition goes within four.
_IDLE_SECONDS, _DROPPED_WITHIN_SECONDS = 30, 40
_REMOVAL_PATIENCE_SECONDS = 180
_ROUND = 3_000
_ORDERING_KEYS = 20


def retention(rig: Rig) -> Iterator[Figure]:
    """In steady state each event is written once and removed once, so the share is removal's part of the two.

    They are measured one after the other, since 3% is lost in the noise between two runs. Each pays for the vacuum
    and the checkpoint that it causes. Neither pays for what an idle server does in the same time: that includes making
    and dropping empty partitions, which this short period repeats tens of thousands of times as often as a real one.
    """
    if not rig.postgres:
        return
    period = 10 + 10 * rig.seconds
    with rig.store() as store:
        with rig.server_on(store, ZAJIL_RETENTION_DAYS=period / 86_400) as server:
            server.post("/accounts", id="acme")
            server.subscribe(rig.nginx.ordinary.url)
            load = publishing(server, rig.nginx.ordinary)
            store.settle()
            # Only after one period does an idle server drop partitions, as well as make them.
            time.sleep(period)
            idle_cpu, idle_seconds = _spent(rig, lambda: _watch(server, at_least=_IDLE_SECONDS))

            def net(cpu: float, seconds: float) -> float:
                return cpu - seconds * idle_cpu / idle_seconds

            began, before = time.monotonic(), load.receiver.count()
            writing = net(*_spent(rig, lambda: rig.run(load, 5 * rig.seconds)))
            expired_at, events = time.monotonic() + period, load.receiver.count() - before
            writing += _cost_of_settling(rig, store)
            if time.monotonic() > began + period:
                raise RuntimeError("Events began to expire before all were written. Raise --seconds.")
            gone_at = expired_at + _DROPPED_WITHIN_SECONDS
            removal = _spent(rig, lambda: _watch(server, at_least=gone_at - time.monotonic()))
        vacuum = _cost_of_settling(rig, store)
        if (left := store.rows_in_postgres()) > 1000 + events / 100:
            raise RuntimeError(f"The API lists none of the {events:,} events, but {left:,} rows are still stored")
    removing, with_idle = net(*removal) + vacuum, removal[0] + vacuum
    if removing <= 0:
        raise RuntimeError("The idle server's cost varied by more than removal costs. Raise --seconds.")
    share = 100 * removing / (writing + removing)
    yield Figure("PostgreSQL's CPU to store and deliver an event, µs", [writing / events * 1e6])
    yield Figure("PostgreSQL's CPU to remove it, µs", [removing / events * 1e6])
    yield Figure("retention's share of PostgreSQL's CPU, %", [share], Target("under", 3))
    yield Figure("that share, were it charged for idle time too, %", [100 * with_idle / (writing + with_idle)])


def _spent(rig: Rig, work: Callable[[], object]) -> tuple[float, float]:
    """Return PostgreSQL's CPU time, and the time that passed."""
    cpu, began = rig.database_cpu_seconds(), time.monotonic()
    work()
    return rig.database_cpu_seconds() - cpu, time.monotonic() - began


def _cost_of_settling(rig: Rig, store: Store) -> float:
    """The second time there is nothing to do, which shows what it costs merely to visit each table."""
    return _spent(rig, store.settle)[0] - _spent(rig, store.settle)[0]


def _watch(server: Server, *, at_least: float) -> None:
    """Wait, and then go on until the log is empty. It is read only then, since reading costs more while it is full."""
    time.sleep(max(0, at_least))
    deadline = time.monotonic() + _REMOVAL_PATIENCE_SECONDS
    while server.lists_any("events") or server.lists_any("deliveries"):
        if time.monotonic() > deadline:
            raise TimeoutError(f"Events are still listed {_REMOVAL_PATIENCE_SECONDS} s after they expired")
        time.sleep(2)
    # What the lists do not show may go a moment later.
    time.sleep(2)


def open_snapshot(rig: Rig) -> Iterator[Figure]:
    if not rig.postgres:
        return
    deliveries = rig.deliveries or 100_000
    one_for_each_key = batch([b'{"ordering_key":"%d",%b' % (key, event()[1:]) for key in range(_ORDERING_KEYS)])
    with rig.store() as store, rig.server_on(store) as server, closing(store.connect()) as reader:
        server.post("/accounts", id="acme")
        server.subscribe(rig.nginx.plain.url, ordered=True)

        def cost(count: int) -> float:
            cpu = rig.database_cpu_seconds()
            with rig.delivering(server, rig.nginx.plain, count):
                for _ in range(count // _ORDERING_KEYS):
                    server.publish(one_for_each_key)
            return (rig.database_cpu_seconds() - cpu) / count * 1e6

        cost(_ROUND // 5)
        reader.execute("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY")
        reader.execute("SELECT 1")
        first, *_ = (cost(_ROUND) for _ in range(0, deliveries, _ROUND))
        last = [cost(_ROUND) for _ in range(rig.pairs)]
        # This fails if the snapshot was ended meanwhile.
        reader.execute("COMMIT")
    yield Figure("open snapshot: PostgreSQL's CPU for each of the first ordered deliveries, µs", [first])
    yield Figure(f"open snapshot: the same after {deliveries:,}, µs", last)
    yield Figure("open snapshot: that cost, against the first", [it / first for it in last], Target("at most", 1.5))
