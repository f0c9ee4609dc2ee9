"""One running Zajil."""

import asyncio
import socket
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from dataclasses import dataclass
from random import Random

from zajil.app import checks, listener, open_files
from zajil.app.api import create_front_door
from zajil.app.jobs import start_jobs
from zajil.app.tracing import start_tracing
from zajil.app.wiring import Parts
from zajil.core.clock import Clock
from zajil.core.errors import ConfigError, Overloaded, Unavailable
from zajil.core.ids import Ids
from zajil.core.profiles import BUILT_IN, Profiles
from zajil.db.engines.opening import open_database
from zajil.db.registration import RENEWED_EVERY_SECONDS, Registration
from zajil.db.timekeeping import Timekeeper
from zajil.db.tools.rekeying import finish_key_swap
from zajil.db.tools.resealing import reseal_in_server
from zajil.destinations.base import Resources
from zajil.destinations.http.client import HttpClient
from zajil.destinations.http.dns import Resolver
from zajil.destinations.kinds import Destinations
from zajil.engine.deliver.sender import Sender
from zajil.engine.deliver.worker import Dispatcher
from zajil.engine.queue.wakeups import Wakeups
from zajil.infra.crypto import Vault
from zajil.infra.loops import Loops, Step
from zajil.infra.metrics import Metrics
from zajil.infra.settings import Settings, data_dir
from zajil.manage.access.keyring import Keyring

_UPKEEP_SECONDS = 2


@dataclass(frozen=True)
class Gateway:
    url: str
    """Where it listens."""
    operator_key: str
    parts: Parts
    dispatcher: Dispatcher
    draining: asyncio.Event
    """Once it is set, the gateway reports that it is not ready, and goes on serving."""


@dataclass(frozen=True)
class SharedPort:
    """A port on which a supervisor listens. It also holds the lock on generated keys."""

    url: str
    channel: socket.socket
    """Where this process's connections come from."""


@asynccontextmanager
async def open_gateway(
    settings: Settings,
    profiles: Profiles = BUILT_IN,
    *,
    clock: Clock | None = None,
    chance: Random | None = None,
    resolver: Resolver | None = None,
    background: bool = True,
    traced: bool = False,
    shared_port: SharedPort | None = None,
) -> AsyncIterator[Gateway]:
    """Serve until the block ends, then stop in the reverse order. Raises `ConfigError` if it cannot start.

    Without `background`, nothing is sent and no job runs until the caller asks for it.
    Only if `traced` are the `OTEL_*` variables read: inside an application's tests, they are the application's.
    """
    clock, chance = clock or Clock(), chance or Random()
    checks.check_default_profile(settings, profiles)
    checks.check_kinds(settings)
    async with AsyncExitStack() as stack:
        if shared_port is None:
            stack.enter_context(checks.alone_with_generated_keys(settings))
        db = await open_database(settings)
        stack.push_async_callback(db.close)
        timekeeper = Timekeeper(db, clock)
        try:
            await db.read(finish_key_swap, settings)
            master, operator = data_dir.master_key(settings), data_dir.operator_key(settings)
            await timekeeper.resume()
            vault = Vault(master.text, settings.other_master_keys)
            await db.write(checks.check_keys, settings, master, operator, vault)
            await db.write(checks.check_profiles, profiles)
        except Unavailable as error:
            raise ConfigError(error.detail) from error

        registration = Registration(db, vault, settings.role)
        stack.push_async_callback(registration.leave)
        if shared_port:
            listening, url = shared_port.channel, shared_port.url
        else:
            listening = stack.enter_context(listener.bind(settings.host, settings.port))
            url = listener.url_of(listening)
        if tracing := start_tracing(clock) if traced else None:
            stack.push_async_callback(tracing.close)
        slots = open_files.share()
        http = HttpClient(settings, idle_sockets=slots, resolver=resolver, clock=clock)
        destinations = Destinations(Resources(settings, http, http.resolver, clock))
        stack.push_async_callback(destinations.close)
        ids, wakeups, metrics = Ids(clock), Wakeups(db, clock), Metrics()
        stack.push_async_callback(wakeups.close)
        parts = Parts(
            settings=settings,
            public_url=settings.public_url or url,
            profiles=profiles,
            clock=clock,
            chance=chance,
            ids=ids,
            vault=vault,
            db=db,
            wakeups=wakeups,
            keyring=Keyring(db, clock, operator.text),
            sender=Sender(destinations, clock, ids, tracing, settings.verify_endpoints),
            metrics=metrics,
            tracing=tracing,
        )

        stack.push_async_callback(parts.schemas.close)
        stack.push_async_callback(parts.publisher.filters.close)
        stack.push_async_callback(parts.publisher.downgrader.close)
        stack.push_async_callback(parts.transformer.close)
        loops, dispatcher = Loops(), parts.new_dispatcher(slots=slots)
        draining = asyncio.Event()
        parts.monitoring.checks.extend([loops.problems, dispatcher.problems])
        parts.monitoring.checks.append(lambda: ["This process is about to stop."] if draining.is_set() else [])
        stack.push_async_callback(parts.request_log.close)
        stack.push_async_callback(loops.stop)
        stack.push_async_callback(dispatcher.stop)
        try:
            # As late as can be, so that a start that fails for another reason does not put a new key in use.
            await registration.join()
            if settings.role != "api":
                await dispatcher.ownership.renew()
        except Unavailable as error:
            raise ConfigError(error.detail) from error
        if background:
            if db.is_shared:
                db.lease = registration
                loops.start("registration", _every(RENEWED_EVERY_SECONDS, registration.renew))
            elif settings.other_master_keys:
                stack.callback(asyncio.create_task(reseal_in_server(db, vault)).cancel)
            loops.start("clock", _every(_UPKEEP_SECONDS, timekeeper.keep))
            _start_loops(parts, loops, dispatcher)
            for consumer in parts.consumers.values() if settings.role != "api" else ():
                consumer.start(dispatcher.ownership.owns)
            stack.push_async_callback(_stop_consumers, parts)
        front_door, count_refusal = create_front_door(parts), metrics.refused.labels(Overloaded.code).inc
        idle = settings.idle_timeout_seconds
        await stack.enter_async_context(
            listener.serving(front_door, listening, on_refusal=count_refusal, idle_seconds=idle, draining=draining)
        )
        # So that long polls answer at once, and do not sit out the time that requests get to finish.
        stack.callback(wakeups.waiting.end_all)
        if operator.file or not db.is_shared:
            _leave_address(settings, url)
        yield Gateway(url, operator.text, parts, dispatcher, draining)


def _start_loops(parts: Parts, loops: Loops, dispatcher: Dispatcher) -> None:
    loops.start("request log", _every(1, parts.request_log.flush))
    loops.start("key uses", _every(1, parts.keyring.store_uses))
    if parts.settings.role == "api":
        return
    dispatcher.listen(parts.wakeups, parts.publisher)
    loops.start("heartbeat", dispatcher.ownership.renew)
    loops.start("dispatch", dispatcher.work)
    loops.start("scan", dispatcher.scan_when_due)
    loops.start("listen", _every(_UPKEEP_SECONDS, parts.wakeups.listen))
    start_jobs(parts, loops, dispatcher.ownership)


async def _stop_consumers(parts: Parts) -> None:
    await asyncio.gather(*(consumer.stop() for consumer in parts.consumers.values()))


def _every(seconds: float, work: Callable[[], Awaitable[None]]) -> Step:
    async def step() -> float:
        await work()
        return seconds

    return step


def _leave_address(settings: Settings, url: str) -> None:
    # Only a convenience for the commands, so a data directory that cannot be written does not stop the server.
    with suppress(ConfigError):
        data_dir.write_private(settings.data_dir / data_dir.URL_FILE, url)
