"""The endpoints' server. It writes every request into the ledger, and misbehaves when told to."""

import asyncio
import json
from contextlib import contextmanager

import msgspec
from aiohttp import web

from tests.crash.ledger import BATCHED_ENDPOINTS


class Receiver:
    def __init__(self, ledger):
        self._ledger = ledger
        self._troubles = []

    async def __aenter__(self):
        server = web.Server(self._handle, access_log=None, handler_cancellation=True)
        self._runner = web.ServerRunner(server, shutdown_timeout=0.01)
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", 0, backlog=2048).start()
        self.url = f"http://127.0.0.1:{self._runner.addresses[0][1]}"
        return self

    async def __aexit__(self, *_):
        await self._runner.cleanup()

    @contextmanager
    def troubled(self, trouble):
        """`trouble` is `hang`, `reset` or `500`. While several overlap, the latest shows."""
        self._troubles.append(trouble)
        try:
            yield
        finally:
            self._troubles.remove(trouble)

    def note(self, endpoint, body, message_id=None):
        """Write an arrival into the ledger, and return the trouble that keeps it from being taken, if any."""
        trouble = self._troubles[-1] if self._troubles else None
        if endpoint in BATCHED_ENDPOINTS:
            members = [_open(bytes(element)) for element in msgspec.json.decode(body, type=list[msgspec.Raw])]
            self._ledger.arrive_together(endpoint, message_id, body, members, taken=not trouble)
        else:
            self._ledger.arrive(endpoint, *_open(body), taken=not trouble)
        return trouble

    async def read_back(self, broker):
        """Call this after its restarts and at the end, so that a message counts only if it has outlived any kill."""
        for endpoint in broker.endpoints:
            for body in await broker.read_back(endpoint):
                self._ledger.arrive(endpoint, *_open(body), taken=True)

    async def _handle(self, request):
        try:
            body = await request.read()
        except ConnectionError:
            return web.Response(status=400)
        trouble = self.note(request.path[1:], body, request.headers.get("webhook-id"))
        if trouble == "hang":
            await asyncio.Event().wait()
        if trouble == "reset" and request.transport:
            request.transport.abort()
        return web.Response(status=500 if trouble else 200)


def _open(body):
    envelope = json.loads(body)
    return envelope["data"]["serial"], envelope["id"], body
