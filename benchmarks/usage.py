"""What counting usage costs. Runs differ by more than that, so it is timed alone, against an event's whole time."""

import asyncio
import gc
import random
import time
from collections.abc import Iterator, Sequence

from sqlalchemy import Connection

from benchmarks.databases import Store
from benchmarks.figures import Figure, Target
from benchmarks.rig import Rig
from benchmarks.targets import one_endpoint
from zajil.db.engines.opening import open_database
from zajil.engine.log.usage import catch_up
from zajil.infra.settings import Settings
from zajil.journal import usage

# The load's 64 publishers make commits of about this many events, and this many commits between two roll-ups.
_EVENTS_IN_A_COMMIT, _COMMITS = 32, 300
_SPREADS = {"one account": (1, 1), "3,000 accounts and 20 types": (3_000, 20)}


def counting(rig: Rig) -> Iterator[Figure]:
    with one_endpoint(rig) as load:
        [runs] = rig.alternate(load)
    for name, (accounts, types) in _SPREADS.items():
        with rig.store() as store:
            seconds = asyncio.run(_seconds_for_each_event(store, accounts, types, len(runs)))
        yield Figure(f"counting usage, {name}: µs for each event", [each * 1e6 for each in seconds])
        shares = [100 * each * run.rate for each, run in zip(seconds, runs, strict=True)]
        yield Figure(f"counting usage, {name}: % of an event's time", shares, Target("under", 3))


async def _seconds_for_each_event(store: Store, accounts: int, types: int, runs: int) -> list[float]:
    db = await open_database(Settings(data_dir=store.directory, database_url=store.url))
    chance, found = random.Random(1), []
    # Garbage is collected as in a server. Otherwise, walking this process's own objects would be timed too.
    thresholds = gc.get_threshold()
    gc.freeze()
    gc.set_threshold(20_000)
    try:
        for _ in range(runs):
            took = 0.0
            for _ in range(_COMMITS):
                events = [
                    (f"account-{chance.randrange(accounts)}", f"order.{chance.randrange(types)}", 1024, 1)
                    for _ in range(_EVENTS_IN_A_COMMIT)
                ]
                took += await db.write(_count, events)
            began = time.perf_counter()
            while not await db.write(catch_up):
                pass
            found.append((took + time.perf_counter() - began) / (_COMMITS * _EVENTS_IN_A_COMMIT))
    finally:
        gc.set_threshold(*thresholds)
        gc.unfreeze()
        await db.close()
    return found


def _count(conn: Connection, events: Sequence[tuple[str, str, int, int]]) -> float:
    """Count as publishing and then recording do, and return how long that took. Their commits happen in any case."""
    began, now = time.perf_counter(), time.time_ns() // 1000
    published, recorded = usage.Entry(), usage.Entry()
    published.add_events(events, at=now)
    for account_id, type, _, endpoint_key in events:
        published.add(usage.DELIVERIES, account_id, type, endpoint_key, at=now)
        recorded.add(usage.DELIVERED, account_id, type, endpoint_key, at=now)
    published.insert(conn)
    recorded.insert(conn)
    return time.perf_counter() - began
