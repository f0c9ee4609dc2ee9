"""Is this process ready, and what do its metrics say?"""

import asyncio
from contextlib import suppress

from prometheus_client import generate_latest

from zajil.actions.services import Services
from zajil.domain.clock import SECOND
from zajil.domain.errors import Unavailable
from zajil.domain.roles import Actor, Right
from zajil.store import deliveries, installation

_PROBE_SECONDS = 3


async def problems(services: Services) -> list[str]:
    """Return what keeps this process from being ready, in words."""
    db = services.db
    try:
        async with asyncio.timeout(_PROBE_SECONDS):
            if db.write_failed:
                await db.write(installation.probe, now=services.clock.now())
                db.write_failed = False
            else:
                await db.read(installation.get)
    except Unavailable as error:
        return [error.detail]
    except TimeoutError:
        return [f"The database did not answer within {_PROBE_SECONDS} s."]
    return [problem for check in services.readiness_checks for problem in check()]


async def render_metrics(services: Services, actor: Actor) -> bytes:
    """While the database is away this still answers, with the last backlog that it saw and `zajil_ready` 0."""
    actor.require(Right.OPERATE)
    metrics = services.metrics
    metrics.ready.set(not await problems(services))
    with suppress(Unavailable, TimeoutError):
        async with asyncio.timeout(_PROBE_SECONDS):
            totals = await services.db.read(deliveries.totals)
        metrics.backlog.labels("pending").set(totals.pending)
        metrics.backlog.labels("held").set(totals.held)
        metrics.dead_letters.set(totals.dead)
        now = services.clock.now()
        metrics.oldest_due.set(max(0, now - (totals.oldest_due_at or now)) / SECOND)
    return generate_latest(metrics.registry)
