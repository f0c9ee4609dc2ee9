"""A real HTTP server on loopback that records what it is sent."""

import asyncio
import inspect
import json
import socket
import time
from dataclasses import dataclass

from aiohttp import web
from multidict import CIMultiDict


@dataclass
class Received:
    target: str
    """The path and query, exactly as they stood in the request."""
    headers: CIMultiDict
    body: bytes
    at: float

    @property
    def json(self):
        return json.loads(self.body)


class RecordingReceiver:
    """`answer` is a status, or a function (async or not) from a `Received` to a status or a `web.Response`."""

    def __init__(self, answer=200, *, tls=None):
        self.answer = answer
        self.requests = []
        self.open_now = self.most_open = 0
        self._tls = tls

    async def __aenter__(self):
        listening = socket.create_server(("127.0.0.1", 0), backlog=2048)
        self.port = listening.getsockname()[1]
        self.url = f"{'https' if self._tls else 'http'}://127.0.0.1:{self.port}/hook"
        server = web.Server(self._handle, access_log=None, handler_cancellation=True)
        self._runner = web.ServerRunner(server, shutdown_timeout=0.01)
        await self._runner.setup()
        await web.SockSite(self._runner, listening, ssl_context=self._tls, backlog=2048).start()
        return self

    async def __aexit__(self, *_):
        await self._runner.cleanup()

    async def _handle(self, request):
        body = await request.content.read()
        received = Received(request.raw_path, request.headers.copy(), body, time.monotonic())
        self.requests.append(received)
        self.open_now += 1
        self.most_open = max(self.most_open, self.open_now)
        try:
            answer = self.answer(received) if callable(self.answer) else self.answer
            answer = await answer if inspect.isawaitable(answer) else answer
        finally:
            self.open_now -= 1
        return web.Response(status=answer) if isinstance(answer, int) else answer

    async def wait_for(self, count):
        await eventually(lambda: len(self.requests) >= count)
        return self.requests


async def hang(_):
    """An `answer` that never comes."""
    await asyncio.Event().wait()


async def eventually(check, seconds=30):
    """Return the first true value of `check`, which may be async. The limit only ends a test that has failed."""
    async with asyncio.timeout(seconds):
        while True:
            value = check()
            if value := await value if inspect.isawaitable(value) else value:
                return value
            await asyncio.sleep(0.01)
