"""Wait for `zajil migrate`, alive but not ready, as a server must if it may not migrate."""

import asyncio
import gc
import signal
from contextlib import suppress

import uvloop
from starlette.responses import JSONResponse
from starlette.types import Receive, Scope, Send

from zajil.app import listener
from zajil.core.errors import ConfigError, Unavailable
from zajil.db.tools.existing import is_locked, plan_of
from zajil.infra.logs import log
from zajil.infra.settings import Settings
from zajil.web.server.problems import problem_from

_LOOKS_EVERY_SECONDS = 0.5


def wait_for_migration(settings: Settings) -> bool:
    """Return `False` if a signal came first. Raises `ConfigError` if the database cannot be used at all."""
    return uvloop.run(_wait(settings))


async def _wait(settings: Settings) -> bool:
    if not (await plan_of(settings)).is_pending:
        return True
    signalled = asyncio.Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        asyncio.get_running_loop().add_signal_handler(number, signalled.set)
    # Start-up turns the collector off, and this wait has no end.
    gc.enable()
    log.info("waiting for zajil migrate, since ZAJIL_MIGRATE is off")
    with listener.bind(settings.host, settings.port) as listening:
        async with listener.serving(_answer, listening):
            while not (signalled.is_set() or await _is_migrated(settings)):
                with suppress(TimeoutError):
                    await asyncio.wait_for(signalled.wait(), _LOOKS_EVERY_SECONDS)
    return not signalled.is_set()


async def _is_migrated(settings: Settings) -> bool:
    try:
        return not ((await plan_of(settings)).is_pending or is_locked(settings))
    except ConfigError as error:
        # The migration may hold a lock that the look ran into. Any other reason is start-up's to report.
        return not isinstance(error.__cause__, Unavailable) and not is_locked(settings)


async def _answer(scope: Scope, receive: Receive, send: Send) -> None:
    waiting = Unavailable("This process is waiting for zajil migrate.", code="not_ready")
    answer = JSONResponse({"status": "ok"}) if scope["path"].endswith("/healthz") else problem_from(waiting)
    await answer(scope, receive, send)
