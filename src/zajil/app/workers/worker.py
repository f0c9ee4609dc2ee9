"""One of several processes on a port: a whole gateway, which also answers to its supervisor."""

import asyncio
import ctypes
import os
import signal
import sys
from collections.abc import Awaitable, Callable
from contextlib import suppress
from multiprocessing.connection import Connection
from typing import TypeAlias

from zajil.app.gateway import Gateway, SharedPort, open_gateway
from zajil.app.process import run_until_signalled
from zajil.app.workers.messages import Announce, AskForReport, AskForTotals, CannotStart, Report, Started, Totals
from zajil.core.errors import ConfigError, Unavailable
from zajil.core.profiles import Profiles
from zajil.db.engines.database import Database
from zajil.infra.settings import Settings

Announcer: TypeAlias = Callable[[Gateway, int], Awaitable[None]]
"""It is told how many workers there are."""

_PR_SET_PDEATHSIG = 1
_TOTALS_SECONDS = 5


def die_with(parent: int) -> None:
    """Elsewhere than on Linux, a worker stops when it finds its pipe closed."""
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, ctypes.c_ulong(signal.SIGKILL))
    if os.getppid() != parent:
        sys.exit(1)


def work(settings: Settings, profiles: Profiles, port: SharedPort, pipe: Connection, announce: Announcer) -> None:
    links: list[_Link] = []

    async def join(gateway: Gateway) -> None:
        links.append(link := _Link(gateway, pipe, announce))
        await link.run()

    try:
        run_until_signalled(open_gateway(settings, profiles, traced=True, shared_port=port), join)
    except ConfigError as error:
        pipe.send(CannotStart(str(error)))
        sys.exit(1)
    for link in links:
        link.report()


class _Link:
    def __init__(self, gateway: Gateway, pipe: Connection, announce: Announcer) -> None:
        self._gateway = gateway
        self._monitoring = monitoring = gateway.parts.monitoring
        self._pipe = pipe
        self._announce = announce
        self._announcing: asyncio.Future[None] | None = None
        self._own_checks = list(monitoring.checks)
        self._database_problems: list[str] = []
        self._problems_elsewhere: list[str] = []
        self._totals: asyncio.Future[Totals] | None = None
        monitoring.checks.append(lambda: self._problems_elsewhere)
        monitoring.metrics.of_every_worker = self._ask_for_totals

    async def run(self) -> None:
        db = self._monitoring.db
        self._send(Started(await _connections_allowed(db)))
        asyncio.get_running_loop().add_reader(self._pipe.fileno(), self._receive)
        while True:
            await asyncio.sleep(1)
            # A failed write is remembered until a probe succeeds, and /readyz may never be asked of this worker.
            self._database_problems = await self._monitoring.database_problems() if db.write_failed else []

    def report(self) -> None:
        metrics = self._monitoring.metrics
        problems = self._database_problems or [problem for check in self._own_checks for problem in check()]
        self._send(Report(problems, list(metrics.registry.collect()), metrics.database_read_at))

    def _send(self, message: object) -> None:
        with suppress(OSError):
            self._pipe.send(message)

    def _receive(self) -> None:
        try:
            message = self._pipe.recv()
        except (EOFError, OSError):
            asyncio.get_running_loop().remove_reader(self._pipe.fileno())
            signal.raise_signal(signal.SIGINT)
            return
        match message:
            case AskForReport():
                self._problems_elsewhere = message.problems_elsewhere
                self.report()
            case Totals() if self._totals:
                self._totals.set_result(message)
            case Announce():
                self._announcing = asyncio.ensure_future(self._announce(self._gateway, message.workers))

    async def _ask_for_totals(self) -> Totals:
        try:
            async with asyncio.timeout(_TOTALS_SECONDS):
                # An answer that is already on its way may be older than this scrape.
                if self._totals and not self._totals.done():
                    await asyncio.shield(self._totals)
                if self._totals is None or self._totals.done():
                    self._totals = asyncio.get_running_loop().create_future()
                    self._send(AskForTotals())
                totals = await asyncio.shield(self._totals)
        except TimeoutError:
            # This worker's figures alone would look like counters that had been reset.
            raise Unavailable("The workers' supervisor does not answer.", code="not_ready") from None
        return Totals([*totals.families, *self._monitoring.metrics.ready.collect()])


async def _connections_allowed(db: Database) -> int | None:
    with suppress(Unavailable):
        return await db.connections_allowed()
    return None
