"""What old rows cost PostgreSQL: removing them, and keeping them for an open snapshot."""

import asyncio
from collections.abc import Iterator
from contextlib import closing

from benchmarks.databases import Store
from benchmarks.figures import Figure, Target
from benchmarks.payloads import batch, event
from benchmarks.rig import Rig, publishing
from tests.support.injected import FakeClock
from zajil.core.clock import DAY
from zajil.db.engines.postgres import Postgres
from zajil.engine.log.expiry import Periods
from zajil.engine.log.retention import Retention

_KEPT_DAYS, _ROUND_SECONDS = 30, 10
_IDLE_ROUNDS, _ROUNDS_TO_DROP = 20, 4
_ROUND = 3_000
_ORDERING_KEYS = 20


def retention(rig: Rig) -> Iterator[Figure]:
    """In steady state each event is written once and removed once, so the share is removal's part of the two.

    A server writes them. The job then runs alone, with its clock a month ahead, since 3% is lost in the noise of a
    running server. It pays for a whole day's new and dropped partitions, for its vacuum, and for its idle rounds.
    """
    if not rig.postgres:
        return
    seconds = 20 * rig.seconds
    with rig.store() as store:
        with rig.server_on(store) as server:
            server.post("/accounts", id="acme")
            server.subscribe(rig.nginx.ordinary.url)
            store.settle()
            run = rig.run(publishing(server, rig.nginx.ordinary), seconds)
            server.wait_until_finished()
        writing = run.database_cpu * run.events / 1e6 + _cost_of_settling(rig, store)
        idle_round, removing = asyncio.run(_remove_a_month_later(rig, store))
        removing += max(0, _cost_of_settling(rig, store))
        if (left := store.rows_in_postgres()) > 1000:
            raise RuntimeError(f"Retention has run, but {left:,} rows are still stored")
    idling = idle_round * seconds / _ROUND_SECONDS
    share = 100 * (removing + idling) / (writing + removing)
    yield Figure("retention: events", [run.events])
    yield Figure("PostgreSQL's CPU to store and deliver an event, µs", [writing / run.events * 1e6])
    yield Figure("PostgreSQL's CPU to remove it, µs", [removing / run.events * 1e6])
    yield Figure("PostgreSQL's CPU for a round that finds nothing, ms", [1000 * idle_round])
    yield Figure("retention's share of PostgreSQL's CPU, %", [share], Target("under", 3))


async def _remove_a_month_later(rig: Rig, store: Store) -> tuple[float, float]:
    """Return PostgreSQL's CPU time for a round before anything has expired, and for the rounds of the next day."""
    db, clock = await Postgres.open(str(store.url)), FakeClock()
    job = Retention(db, clock, Periods(_KEPT_DAYS * DAY, 0))

    async def rounds(count: int) -> float:
        before = rig.database_cpu_seconds()
        for _ in range(count):
            while await job.run_pass():
                pass
            clock.advance(_ROUND_SECONDS)
        return rig.database_cpu_seconds() - before

    try:
        clock.advance((_KEPT_DAYS - 0.1) * 86_400)
        await rounds(1)
        idle_round = await rounds(_IDLE_ROUNDS) / _IDLE_ROUNDS
        # A partition holds a day, and goes once all of that has expired.
        clock.advance(1.1 * 86_400)
        return idle_round, await rounds(_ROUNDS_TO_DROP)
    finally:
        await db.close()


def _cost_of_settling(rig: Rig, store: Store) -> float:
    """The second time there is nothing to do, which shows what it costs merely to visit each table."""
    before = rig.database_cpu_seconds()
    store.settle()
    between = rig.database_cpu_seconds()
    store.settle()
    return (between - before) - (rig.database_cpu_seconds() - between)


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
