"""One run: publish through the faults, wait until Zajil says that it has finished, and ask the ledger."""

import asyncio
import sqlite3
import time
from collections import Counter
from contextlib import closing, suppress
from random import Random

import aiohttp

from tests.crash import faults as fault_schedule
from tests.crash.cluster import running_cluster
from tests.crash.ledger import (
    BATCHED_ENDPOINTS,
    FILTERED,
    FULL_ENDPOINTS_OF_TYPE,
    ON_VERSION_2,
    ORDERED,
    POLLED,
    TRANSFORMED,
    VERSIONED_TYPES,
    Ledger,
)
from tests.crash.poller import keep_polling
from tests.crash.publishers import ACCOUNT, BrokerPublisher, HttpPublisher, OutboxPublisher, Pace, SvixPublisher
from tests.crash.receiver import Receiver
from tests.crash.report import Report
from tests.support.postgres import execute
from tests.support.server import OPERATOR_KEY, Api

_HTTP_PUBLISHERS = 40
_SVIX_PUBLISHERS = 8
_OUTBOX_PUBLISHERS = 6
_BROKER_PUBLISHERS = 6
_POLLERS = 2
_PUBLISH_SECONDS = 3
# Run twice, it gives two bodies, so a repeat shows whether the first was committed before it was sent.
_CODE = """function handler(webhook) {
  const {id, data} = webhook.payload;
  if (!data.price) throw 'This is not version 1.';
  webhook.payload = {id, data: {serial: data.serial}, chance: Math.random()};
  return webhook;
}"""
_DOWNGRADE = """function downgrade({serial, total, name, padding}) {
  return {serial, price: total.price, name, padding, chance: Math.random()};
}"""
# Nothing is judged by how long it takes. This only ends a run that has stopped moving altogether.
_STUCK_SECONDS = 120
_LAST_TYPE = "run.ended"


async def crash_test(database, directory, *, events, faults, seed, full=False, on_progress=lambda ledger: None):
    """A `full` run adds Kafka and RabbitMQ, as destinations and as sources, and endpoints that take batches."""
    # Without faults no repeat is allowed, so a busy machine must not be able to cause a timeout.
    deadline = 1 if faults else 100
    ledger = Ledger(FULL_ENDPOINTS_OF_TYPE) if full else Ledger()
    headers = {"Authorization": f"Bearer {OPERATOR_KEY}"}
    async with (
        aiohttp.ClientSession(headers=headers, timeout=aiohttp.ClientTimeout(_PUBLISH_SECONDS)) as http,
        Receiver(ledger) as receiver,
        running_cluster(database, directory, http, deadline=deadline, with_brokers=full) as cluster,
    ):
        await _subscribe(cluster, receiver, ledger.endpoints_of_type)
        other_ways = [*(["outbox"] if cluster.postgres else []), *cluster.brokers]
        began, pace = time.monotonic(), Pace(ledger, events, other_ways=other_ways)
        injector = fault_schedule.Injector(cluster, receiver, pace)

        async def work():
            async with asyncio.TaskGroup() as group:
                urls, lease = [node.url for node in cluster.apis], deadline + 1
                pollers = [
                    group.create_task(keep_polling(http, urls, receiver, ledger, Random(seed + n), lease_seconds=lease))
                    for n in range(_POLLERS)
                ]
                await publish_through_faults()
                await _until_finished(cluster, ledger)
                for poller in pollers:
                    poller.cancel()

        async def publish_through_faults():
            async with asyncio.TaskGroup() as group:
                schedule = fault_schedule.schedule(
                    database, cluster.brokers, faults=faults, events=events, chance=Random(seed)
                )
                group.create_task(injector.run(schedule))
                for publishing in _publishers(cluster, http, ledger, pace, seed):
                    group.create_task(publishing)

        await _watch(asyncio.create_task(work()), cluster, ledger, on_progress)
        seconds = time.monotonic() - began
        for broker in cluster.brokers.values():
            await receiver.read_back(broker)
    for node in cluster.nodes:
        if tracebacks := node.server.log.read_text().count("Traceback"):
            ledger.errors[f"a traceback was logged in {node.server.log}"] += tracebacks
        if ended := node.children_that_died_by_themselves():
            ledger.errors[f"one of --workers ended by itself: see {node.server.log}"] += ended
    return Report(database, ledger, injector.injected, ledger.seconds_to_catch_up(injector.ended_at), seconds)


async def _subscribe(cluster, receiver, endpoints_of_type):
    api = Api(cluster.apis[0].server.url)
    async with api.http:
        await api.account(ACCOUNT)
        for type in VERSIONED_TYPES:
            await api.call("PUT", f"/event-types/{type}", {"description": type, "schema": {"required": ["price"]}})
            await api.call("PUT", f"/event-types/{type}/versions/2", {"downgrade": _DOWNGRADE})
        peculiar = {
            "telm": {"profile": "crash-telm"},
            POLLED: {"kind": "polling", "url": None},
            FILTERED: {"event_types": [], "filter": {"type": "shop.closed", "data": {"price": {"$gt": 1}}}},
            TRANSFORMED: {"transformation": _CODE},
        }
        peculiar |= {name: {"batch": {"max_events": 20, "max_wait_seconds": 0.2}} for name in BATCHED_ENDPOINTS}
        for broker in cluster.brokers.values():
            peculiar |= {name: {"kind": broker.name, "url": None, **broker.endpoint(name)} for name in broker.endpoints}
        for name in sorted(set().union(*endpoints_of_type.values())):
            own = {"ordered": name.endswith(ORDERED) or None, **peculiar.get(name, {})}
            if name in ON_VERSION_2:
                own["event_versions"] = dict.fromkeys(VERSIONED_TYPES, 2)
            types = [type for type, endpoints in endpoints_of_type.items() if name in endpoints]
            fields = {"id": name, "url": f"{receiver.url}/{name}", "profile": "crash-standard", "event_types": types}
            given = {field: value for field, value in (fields | own).items() if value is not None}
            await api.post(f"/accounts/{ACCOUNT}/endpoints", **given)
    if cluster.postgres:
        execute(cluster.postgres.url(), f"SET synchronous_commit = on; {OutboxPublisher.SCHEMA}")


def _publishers(cluster, http, ledger, pace, seed):
    def new(kind, name):
        return kind(name, ledger, pace, Random(f"{seed} {name}"))

    urls = [node.url for node in cluster.apis]
    for number in range(_HTTP_PUBLISHERS):
        yield new(HttpPublisher, f"http-{number}").run(http, urls)
    for number in range(_SVIX_PUBLISHERS):
        yield new(SvixPublisher, f"svix-{number}").run(http, urls)
    for number in range(_OUTBOX_PUBLISHERS if cluster.postgres else 0):
        yield new(OutboxPublisher, f"outbox-{number}").run(cluster.postgres.url())
    for broker in cluster.brokers.values():
        for number in range(_BROKER_PUBLISHERS):
            yield new(BrokerPublisher, f"{broker.name}-{number}").run(broker)


async def _until_finished(cluster, ledger):
    """Zajil's word only says when to stop waiting. What the ledger then lacks is lost."""
    while cluster.postgres and await asyncio.to_thread(
        execute, cluster.postgres.url(), "SELECT 1 FROM zajil.outbox LIMIT 1"
    ):
        await asyncio.sleep(0.2)
    api = Api(cluster.apis[0].server.url)
    async with api.http:
        await _until_consumed(cluster, api)
        while True:
            query = {"status": "pending", "limit": 1}
            pending = await api.http.get(f"/accounts/{ACCOUNT}/deliveries", params=query)
            if pending.is_success and not pending.json()["data"]:
                break
            await asyncio.sleep(0.2)
        for status in ("held", "dead", "skipped"):
            for _ in (await api.get(f"/accounts/{ACCOUNT}/deliveries", status=status))["data"]:
                ledger.errors[f"a delivery ended as {status}"] += 1
        await _compare_usage(cluster, api, ledger)


async def _compare_usage(cluster, api, ledger):
    usage, attempts = Counter(), await asyncio.to_thread(_logged_attempts, cluster)
    for row in (await api.get(f"/accounts/{ACCOUNT}/usage", since="2020-01-01"))["data"]:
        usage.update({name: count for name, count in row.items() if isinstance(count, int)})
    last_events = await api.get(f"/accounts/{ACCOUNT}/events", type=_LAST_TYPE)
    ledger.compare_usage(usage, logged_attempts=attempts, empty_events=len(last_events["data"]))


def _logged_attempts(cluster):
    """From the database, since exporting the millions of a full run would take many minutes."""
    if cluster.postgres:
        return execute(cluster.postgres.url(), "SELECT sum(attempt_count) FROM zajil.deliveries")[0][0]
    file = cluster.nodes[0].server.directory / "zajil-data/zajil.db"
    with closing(sqlite3.connect(f"{file.as_uri()}?mode=ro", uri=True)) as database:
        return database.execute("SELECT sum(attempt_count) FROM deliveries").fetchone()[0]


async def _until_consumed(cluster, api):
    """Put a last message on each partition and queue. Once it is an event, all before it have been read for good."""
    body = f'{{"account_id": "{ACCOUNT}", "type": "{_LAST_TYPE}", "data": {{}}}}'.encode()
    sent = 0
    for broker in cluster.brokers.values():
        for partition in range(broker.partitions):
            await broker.send(body, id=_LAST_TYPE, partition=partition)
            sent += 1
    while sent:
        found = await api.http.get(f"/accounts/{ACCOUNT}/events", params={"type": _LAST_TYPE})
        if found.is_success and len(found.json()["data"]) >= sent:
            return
        await asyncio.sleep(0.2)


async def _watch(work, cluster, ledger, on_progress):
    progress, moved_at = None, time.monotonic()
    try:
        while not (await asyncio.wait([work], timeout=0.5))[0]:
            on_progress(ledger)
            if progress != (ledger.accepted, ledger.delivered):
                progress, moved_at = (ledger.accepted, ledger.delivered), time.monotonic()
            if time.monotonic() - moved_at > _STUCK_SECONDS:
                ledger.errors[f"nothing was accepted or delivered for {_STUCK_SECONDS} s"] += 1
                return
            if dead := next((node.server for node in cluster.nodes if node.died_by_itself), None):
                ledger.errors[f"a process ended by itself, with status {dead.process.returncode}: see {dead.log}"] += 1
                return
    finally:
        work.cancel()
        with suppress(asyncio.CancelledError):
            await work
