"""Serve an ASGI application with uvicorn, on a socket that is bound first so that a failure is ours to explain."""

import asyncio
import errno
import socket
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import uvicorn
from starlette.types import ASGIApp

from zajil.app import open_files
from zajil.app.admission import Admission
from zajil.domain.errors import ConfigError

_BACKLOG = 2048
# Longer than common proxies keep an idle connection, so that they never send on one as it closes.
_KEEP_ALIVE_SECONDS = 75
_GRACE_SECONDS = 5


def bind(host: str, port: int) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        return socket.create_server((host, port), family=family, backlog=_BACKLOG)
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


@asynccontextmanager
async def serving(app: ASGIApp, listening: socket.socket) -> AsyncIterator[None]:
    config = uvicorn.Config(
        app,
        http=Admission(most=open_files.share(), most_refused=open_files.spare()),  # type: ignore[arg-type]
        ws="none",
        lifespan="off",
        interface="asgi3",
        log_config=None,
        access_log=False,
        server_header=False,
        # X-Forwarded-For is believed only from ZAJIL_TRUSTED_PROXIES, which the inbound routes see to.
        proxy_headers=False,
        backlog=_BACKLOG,
        timeout_keep_alive=_KEEP_ALIVE_SECONDS,
        timeout_graceful_shutdown=_GRACE_SECONDS,
    )
    config.load()
    server = uvicorn.Server(config)
    server.lifespan = config.lifespan_class(config)
    # Its steps are called here in place of `serve`, which would take over the signals.
    await server.startup([listening])
    ticking = asyncio.create_task(server.main_loop())
    try:
        yield
    finally:
        ticking.cancel()
        await server.shutdown([listening])
