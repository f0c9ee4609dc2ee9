"""Everything that one database's measurements run on."""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import httpx
import psutil

from benchmarks.load import HEADERS, wrk
from benchmarks.receivers import Nginx, SlowReceiver, wait_for_port
from tests.support.postgres import PostgresServer, execute
from tests.support.process import ZajilProcess
from tests.support.programs import free_port


class Server:
    """A running `zajil serve`."""

    def __init__(self, running: ZajilProcess) -> None:
        self.pid: int = running.process.pid
        self.http = httpx.Client(base_url=f"{running.url}/api/v1", headers=HEADERS, timeout=300, trust_env=False)
        self.events_url = f"{running.url}/api/v1/accounts/acme/events"

    def post(self, path: str, **fields: Any) -> Any:
        return self.http.post(path, json=fields).raise_for_status().json()

    def subscribe(self, url: str, **fields: Any) -> str:
        return str(self.post("/accounts/acme/endpoints", url=url, **fields)["id"])

    def publish(self, batch: bytes) -> None:
        self.http.post(f"{self.events_url}/batch", content=batch).raise_for_status()


@dataclass
class Store:
    """A database that one or more servers can be started on."""

    directory: Path
    url: str | None


@dataclass
class Rig:
    nginx: Nginx
    postgres: PostgresServer | None
    pairs: int
    seconds: int
    peak_memory: dict[str, float] = field(default_factory=dict)
    """The most megabytes that any server was resident in, by measurement."""
    measuring: str = ""

    @contextmanager
    def store(self) -> Iterator[Store]:
        store = Store(Path(tempfile.mkdtemp(prefix="zajil-bench-")), self.postgres and self.postgres.new_database())
        try:
            yield store
        finally:
            shutil.rmtree(store.directory)
            if self.postgres and store.url:
                execute(self.postgres.url(), f"DROP DATABASE {store.url.rpartition('/')[2]} WITH (FORCE)")

    @contextmanager
    def server_on(self, store: Store, role: str = "all") -> Iterator[Server]:
        with ZajilProcess(store.directory, ZAJIL_DATABASE_URL=store.url, ZAJIL_ROLE=role) as running:
            server = Server(running)
            with server.http:
                yield server
            status = Path(f"/proc/{server.pid}/status").read_text()
            peak = int(status.partition("VmHWM:")[2].split()[0]) * 1024 / 1e6
            self.peak_memory[self.measuring] = max(peak, self.peak_memory.get(self.measuring, 0))

    @contextmanager
    def server(self) -> Iterator[Server]:
        """A server on an empty database, with the account `acme`."""
        with self.store() as store, self.server_on(store) as server:
            server.post("/accounts", id="acme")
            yield server

    @contextmanager
    def relay(self) -> Iterator[str]:
        port = free_port()
        process = subprocess.Popen([sys.executable, "-m", "benchmarks.relay", str(port), self.nginx.counted_url])
        try:
            wait_for_port(port)
            yield f"http://127.0.0.1:{port}/"
        finally:
            process.kill()
            process.wait()

    def arrivals_per_second(
        self,
        url: str,
        requests: Sequence[bytes],
        *,
        seconds: int | None = None,
        fan_out: int = 1,
        receiver: Nginx | SlowReceiver | None = None,
    ) -> float:
        """Load for a while, then wait for the drain. The time runs from the first request to the last arrival."""
        receiver = receiver or self.nginx
        before = receiver.count()
        sent = wrk(url, requests, seconds=seconds or self.seconds)
        return (drain(receiver, before + sent.accepted * fan_out) - before) / (receiver.last_arrival() - sent.began_at)

    def database_cpu_seconds(self) -> float:
        assert self.postgres
        postmaster = psutil.Process(self.postgres.pid)
        return sum(cpu_seconds(process.pid) for process in (postmaster, *postmaster.children()))


def cpu_seconds(pid: int) -> float:
    return float(sum(psutil.Process(pid).cpu_times()[:4]))


def drain(receiver: Nginx | SlowReceiver, expected: int) -> int:
    """Return the count once it has reached `expected` and stopped: wrk leaves its last requests uncounted."""
    count, changed_at = -1, time.monotonic()
    while (latest := receiver.count()) != count or latest < expected:
        if latest != count:
            count, changed_at = latest, time.monotonic()
        elif time.monotonic() - changed_at > 30:
            raise TimeoutError(f"{expected - count:,} accepted deliveries never arrived")
        time.sleep(0.3)
    return count


@contextmanager
def open_rig(database: str, *, pairs: int, seconds: int) -> Iterator[Rig]:
    with ExitStack() as stack:
        directory = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="zajil-bench-")))
        nginx = stack.enter_context(closing(Nginx(directory)))
        postgres = stack.enter_context(PostgresServer(durable=True)) if database == "postgres" else None
        os.sync()
        yield Rig(nginx, postgres, pairs, seconds)
