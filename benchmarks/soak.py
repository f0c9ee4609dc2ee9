"""`make soak`: publish steadily under short retention, and check that what Zajil holds levels off."""

import argparse
import asyncio
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from itertools import count, pairwise
from pathlib import Path
from statistics import mean

import aiohttp
import psutil
import uvloop

from benchmarks.databases import DATABASES, Store
from benchmarks.payloads import event
from benchmarks.processes import family
from benchmarks.rig import Rig, open_rig
from benchmarks.servers import Server, serving
from tests.support.postgres import execute

_RETENTION_SECONDS = 60
_SAMPLE_SECONDS = 2
_PUBLISHERS = 32
_PARTS = 4
_LEVEL_WITHIN = 1.1
_STEADY_RISE = 1.03
_RATE = "events/s"
_CODE = "function handler(webhook) { webhook.payload = {order: webhook.payload.data.order}; return webhook; }"
_TYPES = ["plain"] * 4 + ["tls", "flaky", "ordered", "filtered", "transformed", "polled"]

Sample = dict[str, float]


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.soak", description=__doc__)
    parser.add_argument("--database", nargs="+", choices=DATABASES, default=list(DATABASES))
    parser.add_argument("--minutes", type=float, default=20)
    parser.add_argument("--rate", type=int, default=500, help="events a second")
    options = parser.parse_args()
    if options.minutes < 1 or options.rate < 1:
        parser.error("--minutes and --rate must be at least 1")
    rising = [
        f"{name} on {DATABASES[database]}"
        for database in options.database
        for name in report(DATABASES[database], soak(database, 60 * options.minutes, options.rate))
    ]
    if rising:
        sys.exit(f"Still rising: {', '.join(rising)}")


def soak(database: str, seconds: float, rate: int) -> list[Sample]:
    with (
        open_rig(database, pairs=1, seconds=1) as rig,
        rig.store() as store,
        serving(store, ZAJIL_CA_FILE=rig.nginx.ca_file, ZAJIL_RETENTION_DAYS=_RETENTION_SECONDS / 86_400) as server,
    ):
        _subscribe(server, rig)
        samples = uvloop.run(_load(server, seconds, rate, lambda: _sample(server, store)))
        if "Traceback" in (log := server.log.read_text()):
            sys.exit(log)
        return samples


def _subscribe(server: Server, rig: Rig) -> None:
    server.post("/accounts", id="acme")
    url = rig.nginx.plain.url
    for name, fields in {
        "plain": {"url": url},
        "tls": {"url": rig.nginx.tls.url},
        "flaky": {"url": rig.nginx.flaky[0].url},
        "ordered": {"url": url, "ordered": True},
        "filtered": {"url": url, "filter": {"data": {"order": {"$gt": 1}}}},
        "transformed": {"url": url, "transformation": _CODE},
        "polled": {"kind": "polling"},
    }.items():
        server.post("/accounts/acme/endpoints", id=name, event_types=[f"soak.{name}"], **fields)


async def _load(server: Server, seconds: float, rate: int, sample: Callable[[], Sample]) -> list[Sample]:
    serials, began, accepted = count(), time.monotonic(), 0
    bodies = [event(f"soak.{name}") for name in _TYPES]

    async def publish() -> None:
        nonlocal accepted
        for serial in serials:
            await asyncio.sleep(began + serial / rate - time.monotonic())
            body = b'{"ordering_key": "%d", %b' % (serial % 101, bodies[serial % len(bodies)][1:])
            headers = server.publisher | {"Idempotency-Key": str(serial)}
            async with http.post(server.events_url(), data=body, headers=headers):
                accepted += 1

    async def poll() -> None:
        url = f"{server.url}/api/v1/endpoints/polled"
        while True:
            async with http.post(f"{url}/poll", json={"wait_seconds": 1}) as reply:
                receipts = [item["receipt"] for item in (await reply.json())["data"]]
            if receipts:
                async with http.post(f"{url}/ack", json={"delivered": receipts}):
                    await asyncio.sleep(0.1)

    samples = []
    operator = {"Authorization": server.http.headers["Authorization"]}
    async with aiohttp.ClientSession(headers=operator, raise_for_status=True) as http, asyncio.TaskGroup() as group:
        tasks = [group.create_task(poll()), *(group.create_task(publish()) for _ in range(_PUBLISHERS))]
        while (now := time.monotonic()) < began + seconds:
            before = accepted
            await asyncio.sleep(_SAMPLE_SECONDS)
            held = await asyncio.to_thread(sample)
            samples.append({_RATE: (accepted - before) / (time.monotonic() - now), **held})
        for task in tasks:
            task.cancel()
    return samples


def _sample(server: Server, store: Store) -> Sample:
    memory = files = 0
    for process in family(server.pid):
        with suppress(psutil.NoSuchProcess):
            memory, files = memory + process.memory_info().rss, files + process.num_fds()
    if store.url:
        sizes = "SELECT (SELECT sum(size)::bigint FROM pg_ls_waldir()), pg_database_size(current_database())"
        [(wal, database)] = execute(store.url, sizes)
    else:
        wal, database = (
            Path(store.directory, "zajil-data", name).stat().st_size for name in ("zajil.db-wal", "zajil.db")
        )
    return {"memory, MB": memory / 1e6, "open files": files, "WAL, MB": wal / 1e6, "database, MB": database / 1e6}


def report(title: str, samples: list[Sample]) -> list[str]:
    """Print each quarter's mean, and return what jumped in the last, or rose in each of the last two."""
    length, rising = len(samples) // _PARTS, []
    print(f"| {title} |", " | ".join(f"quarter {part + 1}" for part in range(_PARTS)), "| peak |")
    print("|---" + "|---:" * (_PARTS + 1) + "|")
    for name in samples[0]:
        values = [sample[name] for sample in samples]
        means = [mean(values[part * length : (part + 1) * length]) for part in range(_PARTS)]
        print(f"| {name} |", " | ".join(f"{value:,.0f}" for value in (*means, max(values))), "|", flush=True)
        keeps_rising = all(later > _STEADY_RISE * earlier for earlier, later in pairwise(means[-3:]))
        if name != _RATE and (keeps_rising or means[-1] > _LEVEL_WITHIN * max(means[:-1])):
            rising.append(name)
    return rising


if __name__ == "__main__":
    main()
