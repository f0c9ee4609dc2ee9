"""The seeded schedule of faults. Each strikes at a count of accepted events, so it is under load on any machine."""

import asyncio
import sys
import time
from collections import Counter
from contextlib import nullcontext
from itertools import cycle, islice
from typing import NamedTuple

from zajil.engine.deliver.ownership import EVICT_AFTER_SECONDS, HEARTBEAT_SECONDS

_SILENT_SECONDS = EVICT_AFTER_SECONDS + 2 * HEARTBEAT_SECONDS
# A process that has no other to evict it need only outlast its callers' patience.
_SILENT_ALONE_SECONDS = 3
# A broker's restart takes as much CPU time as thousands of events.
_ROUNDS_FOR_A_BROKERS_KILL = 4

# One round of the schedule. Its start holds each kind once, so that a short run meets them all.
_RECEIVER = ("receiver hangs", "receiver resets", "receiver answers 500")
_ROUND = {
    "sqlite": (
        *("SIGKILL", "SIGSTOP", "publishers cut off", *_RECEIVER),
        # Only Linux lets one process set another's limits.
        *("disk refuses writes" if sys.platform == "linux" else "SIGKILL", "SIGKILL", "SIGKILL", "SIGKILL"),
    ),
    "postgres": (
        *("SIGKILL api", "SIGKILL worker", "SIGSTOP worker", "PostgreSQL stopped", "database cut off", *_RECEIVER),
        *("SIGSTOP api", "publishers cut off", "SIGKILL child", "SIGSTOP in a transaction", "SIGTERM worker"),
        *("SIGKILL api", "SIGKILL worker", "database cut off"),
    ),
}


class Fault(NamedTuple):
    kind: str
    after_events: int
    seconds: float
    """How long a receiver, disk or connection misbehaves, a worker stays away, or a freeze outlasts its eviction."""
    node: int


def schedule(database, brokers, *, faults, events, chance):
    rounds = [*(f"{name} killed" for name in brokers), *_ROUND[database] * _ROUNDS_FOR_A_BROKERS_KILL]
    kinds = list(islice(cycle(rounds), faults))
    chance.shuffle(kinds)
    spacing = events / (faults + 1)
    return [
        Fault(kind, int((number + chance.uniform(0.5, 1.5)) * spacing), chance.uniform(0.2, 1), chance.randrange(2))
        for number, kind in enumerate(kinds)
    ]


class Injector:
    def __init__(self, cluster, receiver, pace):
        self._cluster, self._receiver, self._pace = cluster, receiver, pace
        self.injected = Counter()
        self.ended_at = []
        self._turns = cycle((True, False))

    async def run(self, faults):
        """Faults overlap, except on one process. Publishers wait for a late fault, so that none is left for the end."""
        async with asyncio.TaskGroup() as under_way:
            for number, fault in enumerate(faults, 1):
                self._pace.allow(faults[number].after_events if number < len(faults) else None)
                await self._pace.accepted(fault.after_events)
                begun = asyncio.Event()
                under_way.create_task(self._inject(fault, begun))
                await begun.wait()

    async def _inject(self, fault, begun):
        cluster = self._cluster
        of_kind = {"api": cluster.apis, "child": [node for node in cluster.nodes if node.supervises]}
        nodes = of_kind.get(fault.kind.split()[-1], cluster.workers)
        node = min(nodes, key=lambda node: (node.in_fault.locked(), nodes.index(node) != fault.node))
        alone = node.in_fault if fault.kind.startswith(("SIG", "disk")) else nullcontext()
        of_server = {f"{name} killed": broker.in_fault for name, broker in cluster.brokers.items()}
        of_server["PostgreSQL stopped"] = cluster.postgres_in_fault
        async with of_server.get(fault.kind, alone):
            self.injected[fault.kind] += 1
            begun.set()
            await self._strike(fault, node)
        self.ended_at.append(time.monotonic())

    async def _strike(self, fault, node):
        cluster = self._cluster
        match fault.kind.split():
            case ["SIGKILL", "child"]:
                await node.kill_a_child(fault.node)
            case ["SIGKILL", *_]:
                node.kill()
                await node.start()
            case ["SIGTERM", *_]:
                await node.leave()
                await asyncio.sleep(fault.seconds)
                await node.start()
            case ["SIGSTOP", *where]:
                inside = cluster.postgres.url() if "transaction" in where else None
                silent = _SILENT_SECONDS if cluster.postgres else _SILENT_ALONE_SECONDS
                await node.freeze(fault.node, silent + fault.seconds, in_a_transaction_of=inside)
            case ["PostgreSQL", "stopped"]:
                await asyncio.to_thread(cluster.postgres.stop)
                await asyncio.to_thread(cluster.postgres.start)
            case [broker, "killed"]:
                cluster.brokers[broker].server.kill()
                await asyncio.to_thread(cluster.brokers[broker].server.start)
                await self._receiver.read_back(cluster.brokers[broker])
            case ["database", "cut", "off"]:
                await self._lose_commits_then_cut(cluster.database_relay, fault.seconds)
            case ["disk", "refuses", "writes"]:
                await node.refuse_writes(fault.seconds)
            case ["publishers", "cut", "off"]:
                for api in cluster.apis:
                    api.relay.cut()
            case ["receiver", *_, trouble]:
                with self._receiver.troubled(trouble.removesuffix("s")):
                    await asyncio.sleep(fault.seconds)
            case _:
                raise ValueError(fault.kind)

    async def _lose_commits_then_cut(self, relay, seconds):
        """A cut at a random moment would seldom hit a commit. So each is lost meanwhile, or else its answer is."""

        def lose(client, data):
            if data.endswith(b"COMMIT\0"):
                (client if next(self._turns) else client.peer).deaf = True

        relay.on_request = lose
        await asyncio.sleep(seconds)
        relay.on_request = None
        relay.cut()
