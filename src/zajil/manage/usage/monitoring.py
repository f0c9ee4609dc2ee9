"""Is this Zajil ready, and what do its metrics say?"""

import asyncio
import os
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import get_args

from prometheus_client import generate_latest
from sqlalchemy import Connection

from zajil.core.clock import SECOND, Clock
from zajil.core.errors import Overloaded, Unavailable
from zajil.core.events import Event
from zajil.core.ids import Ids
from zajil.core.roles import Actor
from zajil.db import installation
from zajil.db.engines.database import Database
from zajil.engine import ReceiversReason, delays, deliveries, events, outbox
from zajil.infra.metrics import Metrics

_PROBE_SECONDS = 3
_PROBE_BYTES = 256 * 2**10
# No account can have this id, so scrapes are queued apart from the operator's other requests.
_SCRAPERS = "/metrics"


@dataclass(frozen=True)
class Monitoring:
    db: Database
    clock: Clock
    ids: Ids
    metrics: Metrics
    checks: list[Callable[[], list[str]]] = field(default_factory=list)
    """The readiness checks beside the database's. Each returns what is wrong, in words."""

    async def problems(self) -> list[str]:
        """Return what keeps it from being ready, in words."""
        return await self.database_problems() or [problem for check in self.checks for problem in check()]

    async def database_problems(self) -> list[str]:
        db = self.db
        try:
            async with asyncio.timeout(_PROBE_SECONDS):
                await db.require_room()
                if db.write_failed:
                    await db.write(self._try_storing)
                    db.write_failed = False
                else:
                    await db.read(installation.get)
        except Unavailable as error:
            return [error.detail]
        except TimeoutError:
            return [f"The database did not answer within {_PROBE_SECONDS} s."]
        return []

    def _try_storing(self, conn: Connection) -> None:
        """Add a large event and remove it, since a full disk still takes a small change to an old row."""
        id, now, data = self.ids.new("evt"), self.clock.now(), os.urandom(_PROBE_BYTES)
        events.insert(conn, "", Event(id, "", now, None, data), delivery_count=0)
        events.remove(conn, [id])

    async def render_metrics(self, actor: Actor) -> bytes:
        """While the database is down this still answers, with the last known backlog and `zajil_ready` 0."""
        if actor.role != "metrics":
            actor.require_staff()
        metrics = self.metrics
        metrics.ready.set(not await self.problems())
        with suppress(Unavailable, Overloaded, TimeoutError):
            async with asyncio.timeout(_PROBE_SECONDS):
                totals = await self.db.admin_read(_SCRAPERS, deliveries.totals)
                await self._measure_delays()
                if self.db.is_shared:
                    metrics.outbox_oldest.set(await self.db.admin_read(_SCRAPERS, outbox.oldest_age) / SECOND)
            metrics.backlog.labels("pending").set(totals.pending)
            metrics.backlog.labels("held").set(totals.held)
            metrics.dead_letters.set(totals.dead)
            metrics.database_read_at = time.monotonic()
        return generate_latest(await metrics.of_every_worker() if metrics.of_every_worker else metrics.registry)

    async def _measure_delays(self) -> None:
        def read(conn: Connection) -> tuple[list[delays.Delay], int]:
            now = self.clock.now()
            return delays.of_endpoints(conn, now=now), delays.of_timers(conn, now=now)

        late, of_timers = await self.db.admin_read(_SCRAPERS, read)
        self.metrics.oldest_due.set(max([of_timers, *(it.for_zajil for it in late)]) / SECOND)
        for reason in get_args(ReceiversReason):
            longest = max((it.for_receiver for it in late if it.receivers_reason == reason), default=0)
            self.metrics.oldest_receiver_wait.labels(reason).set(longest / SECOND)
