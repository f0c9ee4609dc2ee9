"""Run as a process of its own: signals, the open-file limit and the event loop."""

import asyncio
import gc
import signal
import sys
from collections.abc import Awaitable, Callable
from contextlib import AbstractAsyncContextManager, suppress

import uvloop

from zajil.app import open_files
from zajil.app.gateway import Gateway


def run_until_signalled(
    opening: AbstractAsyncContextManager[Gateway], on_ready: Callable[[Gateway], Awaitable[None]]
) -> None:
    """Serve until SIGINT, or until the shutdown delay after SIGTERM, then stop gracefully.

    `on_ready` runs meanwhile, and is then cancelled.
    """
    open_files.raise_limit()
    uvloop.run(_run(opening, on_ready))


async def _run(opening: AbstractAsyncContextManager[Gateway], on_ready: Callable[[Gateway], Awaitable[None]]) -> None:
    loop, signalled = asyncio.get_running_loop(), asyncio.Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        loop.add_signal_handler(number, signalled.set)

    async with opening as gateway:
        if delay := gateway.parts.settings.shutdown_delay_seconds:

            def drain() -> None:
                gateway.draining.set()
                loop.call_later(delay, signalled.set)

            loop.add_signal_handler(signal.SIGTERM, drain)
        # What exists by now lives for good, and a full collection over it would stall deliveries for 50 ms.
        gc.freeze()
        gc.set_threshold(20_000)
        gc.enable()
        # SQLite's writer must win the interpreter's lock back after each statement. At the default of 5 ms, a busy
        # event loop makes its commits several times as long.
        sys.setswitchinterval(0.001)

        async def stay() -> None:
            await on_ready(gateway)
            await signalled.wait()

        staying, waiting = asyncio.create_task(stay()), asyncio.create_task(signalled.wait())
        await asyncio.wait((staying, waiting), return_when=asyncio.FIRST_COMPLETED)
        waiting.cancel()
        staying.cancel()
        with suppress(asyncio.CancelledError):
            await staying
