"""Serve on a socket that is bound first, so that a failure is ours to explain."""

import asyncio
import errno
import socket
from collections.abc import Callable
from contextlib import AbstractAsyncContextManager

from starlette.types import ASGIApp

from zajil.app import open_files
from zajil.core.errors import ConfigError
from zajil.infra.settings.model import IDLE_TIMEOUT_SECONDS
from zajil.web.front_door import FrontDoor
from zajil.web.server.asgi import AsgiCall
from zajil.web.server.exchange import Exchange
from zajil.web.server.limits import Limits
from zajil.web.server.server import BACKLOG, Server


def bind(host: str, port: int) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        both_families = family == socket.AF_INET6 and not host.strip(":0") and socket.has_dualstack_ipv6()
        return socket.create_server((host, port), family=family, backlog=BACKLOG, dualstack_ipv6=both_families)
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            raise ConfigError(
                f"Port {port} is in use on {host}. Stop what has it, or choose another with --port."
            ) from None
        reason = (error.strerror or "").partition(" (while")[0]
        raise ConfigError(f"Cannot listen on {host}:{port}: {reason}. Check --host and --port.") from None


def url_of(listening: socket.socket) -> str:
    """Return an address at which this machine reaches the socket."""
    host, port = listening.getsockname()[:2]
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def serving(
    app: FrontDoor | ASGIApp,
    listening: socket.socket,
    limits: Limits | None = None,
    *,
    on_refusal: Callable[[], None] = lambda: None,
    idle_seconds: float = IDLE_TIMEOUT_SECONDS,
    draining: asyncio.Event | None = None,
) -> AbstractAsyncContextManager[None]:
    """Serve until the block ends, then let requests finish. To a plain ASGI application, every caller is anonymous."""
    limits = limits or Limits(
        connections=open_files.share(), refused_connections=open_files.spare(), idle_seconds=idle_seconds
    )
    if isinstance(app, FrontDoor):
        return Server(app.handle, limits, on_refusal, draining).accepting(listening)

    async def call(exchange: Exchange) -> None:
        await AsgiCall(exchange, body_limit=limits.body_bytes // 2).run(app)

    return Server(call, limits, on_refusal, draining).accepting(listening)
