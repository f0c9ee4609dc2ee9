"""Everything that one database's measurements run on."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple, Protocol

from benchmarks.databases import Store, new_store, wal_bytes
from benchmarks.load import request, send_one, wrk
from benchmarks.payloads import batch, event
from benchmarks.processes import cpu_seconds, peak_megabytes
from benchmarks.receivers import Nginx, wait_for_port
from benchmarks.seed import seed
from benchmarks.servers import Server, serving, unpack_release
from tests.support.postgres import PostgresServer
from tests.support.process import environment
from tests.support.programs import ROOT, free_port

_CONNECTIONS = 64


class Receiver(Protocol):
    def count(self) -> int: ...

    def time_of(self, number: int) -> float:
        """Return when the count reached this number."""


@dataclass
class Load:
    """Requests for one process. Each run goes on from where the last one stopped, so none favours the first few."""

    url: str
    pid: int
    requests: Sequence[bytes]
    receiver: Receiver
    fan_out: int = 1
    sent: int = 0
    connections: int = _CONNECTIONS
    warm_up: int = 0
    """How many requests to send, at least, before any run counts."""


def publishing(server: Server, receiver: Receiver, *bodies: bytes, account: str = "acme", fan_out: int = 1) -> Load:
    requests = [request(server.events_url(account), body, server.publisher) for body in bodies or [event()]]
    return Load(server.url, server.pid, requests, receiver, fan_out)


class Run(NamedTuple):
    rate: float
    """Arrivals a second."""
    cpu: float
    """Microseconds for each event, over all of the server's processes."""
    database_cpu: float
    wal: float
    """Bytes of PostgreSQL's for each event."""
    events: float


@dataclass
class Rig:
    nginx: Nginx
    postgres: PostgresServer | None
    release: Path
    pairs: int
    seconds: int
    deliveries: int | None = None
    """The size of a measurement that has one, where that is not its own default."""
    only_release: bool = False
    """Whether the release also runs in place of today's code."""
    peak_memory: dict[str, float] = field(default_factory=dict)
    """The most megabytes that any one server of today's code was resident in, by measurement."""
    measuring: str = ""

    @contextmanager
    def store(self, url: str | None = None, **seeds: int) -> Iterator[Store]:
        """An empty database, or one that `benchmarks.seed` has filled with endpoints for `url`."""
        with new_store(self.postgres) as store:
            if url:
                with self.server_on(store, release=True) as server:
                    server.post("/accounts", id="acme")
                    server.subscribe(url, event_types=["bench.*"])
                    if seeds.get("deliveries"):
                        server.publish(batch([event()]))
                        server.wait_until_finished()
                seed(store, **seeds)
            yield store

    @contextmanager
    def server_on(self, store: Store, *flags: str, release: bool = False, **variables: object) -> Iterator[Server]:
        with self._serving(store, *flags, release=release, **variables) as server:
            yield server
            if not release:
                most = max(peak_megabytes(server.pid), self.peak_memory.get(self.measuring, 0))
                self.peak_memory[self.measuring] = most

    def _serving(
        self, store: Store, *flags: str, release: bool = False, **variables: object
    ) -> AbstractContextManager[Server]:
        code = {"PYTHONPATH": self.release} if release or self.only_release else {}
        return serving(store, *flags, ZAJIL_CA_FILE=self.nginx.ca_file, **code, **variables)

    def seconds_to_ready(self, store: Store) -> float:
        began = time.perf_counter()
        with self._serving(store):
            return time.perf_counter() - began

    @contextmanager
    def server(self, *flags: str, release: bool = False) -> Iterator[Server]:
        """A server on an empty database, with the account `acme`."""
        with self.store() as store, self.server_on(store, *flags, release=release) as server:
            server.post("/accounts", id="acme")
            yield server

    @contextmanager
    def seeded(self, url: str, *flags: str, release: bool = False, **seeds: int) -> Iterator[Server]:
        with self.store(url, **seeds) as store:
            if not release:
                # Another process upgrades it, so that the upgrade is no part of this one's peak memory.
                self.seconds_to_ready(store)
            store.settle()
            with self.server_on(store, *flags, release=release) as server:
                yield server

    @contextmanager
    def delivering(self, server: Server, receiver: Receiver, count: int) -> Iterator[None]:
        """Afterwards, wait until this many more deliveries have arrived and been recorded."""
        before = receiver.count()
        yield
        drain(receiver, before + count)
        server.wait_until_finished()

    @contextmanager
    def relay(self) -> Iterator[Load]:
        port = free_port()
        command = [sys.executable, "-m", "benchmarks.relay", str(port), self.nginx.plain.url]
        process = subprocess.Popen(command, cwd=ROOT, env=environment())
        try:
            wait_for_port(port)
            url = f"http://127.0.0.1:{port}/"
            yield Load(url, process.pid, [request(url, event(), {})], self.nginx.plain)
        finally:
            process.kill()
            process.wait()

    def run(self, load: Load, seconds: int | None = None) -> Run:
        """Load for a while, then wait for the drain. The time runs until as many have arrived as were accepted."""
        if not load.sent:
            # A server's first answer may have to load 10,000 endpoints, which can outlast a short run.
            send_one(load.url, load.requests[0])
        wal = self._wal_bytes()
        before, cpu, database_cpu = load.receiver.count(), cpu_seconds(load.pid), self.database_cpu_seconds()
        sent = wrk(
            load.url, load.requests, seconds=seconds or self.seconds, connections=load.connections, first=load.sent
        )
        # wrk leaves each connection's last request uncounted.
        load.sent += sent.accepted + sent.refused + 2 * load.connections
        if not sent.accepted:
            raise RuntimeError(f"No request was accepted, and {sent.refused:,} were refused")
        owed = sent.accepted * load.fan_out
        events = (drain(load.receiver, before + owed) - before) / load.fan_out
        return Run(
            rate=owed / (load.receiver.time_of(before + owed) - sent.began_at),
            cpu=(cpu_seconds(load.pid) - cpu) / events * 1e6,
            database_cpu=(self.database_cpu_seconds() - database_cpu) / events * 1e6,
            wal=(self._wal_bytes() - wal) / events,
            events=events,
        )

    def alternate(self, *loads: Load, seconds: int | None = None) -> list[list[Run]]:
        """Warm each load up, run them in turn, and return each one's runs."""
        for load in loads:
            self.run(load, 1)
            # Each of a server's processes reads an account when it first meets it, and that is not what is measured.
            while load.sent < load.warm_up:
                self.run(load, 1)
        rounds = [[self.run(load, seconds) for load in loads] for _ in range(self.pairs)]
        return [list(runs) for runs in zip(*rounds, strict=True)]

    def database_cpu_seconds(self) -> float:
        return cpu_seconds(self.postgres.pid) if self.postgres else 0

    def _wal_bytes(self) -> int:
        return wal_bytes(self.postgres) if self.postgres else 0


def drain(receiver: Receiver, expected: int) -> int:
    """Return the count once it has reached `expected` and all but stopped: a retry may still come now and then."""
    count, changed_at = receiver.count(), time.monotonic()
    while True:
        time.sleep(0.12)
        previous, count = count, receiver.count()
        if previous >= expected and count - previous < 10:
            return count
        if count != previous:
            changed_at = time.monotonic()
        elif time.monotonic() - changed_at > 30:
            raise TimeoutError(f"{expected - count:,} accepted deliveries never arrived")


@contextmanager
def open_rig(
    database: str, *, pairs: int, seconds: int, deliveries: int | None = None, only_release: bool = False
) -> Iterator[Rig]:
    with ExitStack() as stack:
        directory = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="zajil-bench-")))
        release = unpack_release(directory / "release")
        nginx = stack.enter_context(closing(Nginx(directory)))
        postgres = stack.enter_context(PostgresServer(durable=True)) if database == "postgres" else None
        os.sync()
        yield Rig(nginx, postgres, release, pairs, seconds, deliveries, only_release)
