"""Accept connections, keep what they share, check their deadlines, and stop gracefully."""

import asyncio
import socket
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from email.utils import formatdate
from typing import TypeAlias

from zajil.web.server import refusals
from zajil.web.server.connection import Connection
from zajil.web.server.exchange import Exchange, closing_reply
from zajil.web.server.handoff import ConnectionReceiver
from zajil.web.server.limits import UNCOUNTED_BYTES, Limits
from zajil.web.server.problems import problem_from
from zajil.web.server.shares import Shares

Handler: TypeAlias = Callable[[Exchange], Awaitable[None]]

BACKLOG = 2048
_LARGEST_READ = 256 * 1024
_STOPPING_POLL_SECONDS = 0.005


class Server:
    def __init__(
        self,
        handle: Handler,
        limits: Limits,
        on_refusal: Callable[[], None] = lambda: None,
        draining: asyncio.Event | None = None,
    ) -> None:
        """`on_refusal` is called for each connection or reply that is refused for want of room.

        Once `draining` is set, each reply closes its connection, so that callers have left before the server stops.
        """
        self.draining = draining or asyncio.Event()
        self.on_refusal = on_refusal
        self.handle = handle
        self.limits = limits
        self.loop = asyncio.get_running_loop()
        self.connections: set[Connection] = set()
        self.places, self.keyed_bodies, self.keyless_bodies, self.replies = (
            Shares(capacity, stale_seconds=limits.stale_seconds)
            for capacity in (limits.connections, limits.body_bytes, limits.body_bytes, limits.reply_bytes)
        )
        # Each read is parsed before the next is made, so one buffer serves every connection.
        self.buffer = memoryview(bytearray(_LARGEST_READ))
        self.small_buffer = self.buffer[:UNCOUNTED_BYTES]
        self.date_line = b""
        self.no_room = closing_reply(problem_from(refusals.no_connection()))
        self.stopping = False
        self._refused: set[_Refused] = set()

    @asynccontextmanager
    async def accepting(self, listening: socket.socket) -> AsyncIterator[None]:
        """Accept until the block ends, from a listening socket or from a `ConnectionDistributor`'s channel."""
        acceptor: asyncio.Server | ConnectionReceiver
        if listening.family == socket.AF_UNIX:
            acceptor = ConnectionReceiver(listening, lambda: Connection(self))
        else:
            acceptor = await self.loop.create_server(lambda: Connection(self), sock=listening, backlog=BACKLOG)
        self._tick()
        try:
            yield
        finally:
            acceptor.close()
            try:
                await self._let_requests_finish()
            finally:
                self._ticker.cancel()
                for connection in list(self.connections):
                    connection.abort(cancel=True)
                for refused in list(self._refused):
                    refused.answer()
                # One turn of the loop, in which they close.
                await asyncio.sleep(0)

    def turn_away(self, transport: asyncio.Transport, refusal: bytes) -> None:
        """Take over a connection that has no place, to send it `refusal` in a while and close it."""
        if refusal and not self.stopping:
            self.on_refusal()
        may_wait = len(self._refused) < self.limits.refused_connections and not self.stopping
        delay = self.limits.refusal_seconds if may_wait else 0
        transport.set_protocol(_Refused(transport, refusal, delay, self._refused, self.buffer))

    def _tick(self) -> None:
        self._ticker = self.loop.call_later(self.limits.tick_seconds, self._tick)
        self.date_line = f"date: {formatdate(usegmt=True)}\r\n".encode()
        now = time.monotonic()
        for connection in list(self.connections):
            connection.check_deadline(now)

    async def _let_requests_finish(self) -> None:
        self.stopping = True
        self.draining.set()
        for connection in list(self.connections):
            connection.close_if_idle()
        deadline = time.monotonic() + self.limits.grace_seconds
        while self.connections and time.monotonic() < deadline:
            await asyncio.sleep(_STOPPING_POLL_SECONDS)


class _Refused(asyncio.BufferedProtocol):
    """Drops what it is sent, since closing on unread bytes would reset the connection and lose the answer."""

    def __init__(
        self, transport: asyncio.Transport, refusal: bytes, delay: float, waiting: set["_Refused"], buffer: memoryview
    ) -> None:
        self._transport = transport
        self._refusal = refusal
        self._waiting = waiting
        self._buffer = buffer
        self._timer = asyncio.get_running_loop().call_later(delay, self.answer)
        waiting.add(self)

    def get_buffer(self, sizehint: int) -> memoryview:
        return self._buffer

    def buffer_updated(self, nbytes: int) -> None:
        pass

    def eof_received(self) -> bool:
        # A caller that has closed its own half may still be reading.
        return True

    def answer(self) -> None:
        if not self._transport.is_closing():
            if self._refusal:
                self._transport.write(self._refusal)
            self._transport.abort()

    def connection_lost(self, exc: Exception | None) -> None:
        self._waiting.discard(self)
        self._timer.cancel()
