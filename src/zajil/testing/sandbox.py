"""A throwaway Zajil, and receivers that verify and record what it sends.

They run on a thread of their own, so a test may block or be async as it likes.
"""

import asyncio
import json
import time
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Unpack

from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import PlainTextResponse
from starlette.routing import Route

from zajil.app import listener, open_gateway
from zajil.client import CreatedEndpoint, Zajil, ZajilError
from zajil.client.endpoints import NewEndpoint
from zajil.core.profiles import BUILT_IN
from zajil.infra.settings import Settings
from zajil.testing.outbox import Outbox
from zajil.verify import MemoryStore, Receiver, VerificationError, Webhook, verify
from zajil.verify.webhook import elements, version_of
from zajil.web.server.limits import Limits

__all__ = ["Recorder", "Sandbox"]

# This is more requests than a gateway ever has in flight, so that a receiver never refuses one.
_RECEIVERS_LIMITS = Limits(connections=4096, body_bytes=128 * 2**20)


class Recorder:
    """The receiver behind one endpoint."""

    def __init__(self, client: Zajil, endpoint: CreatedEndpoint, outboxes: list[Outbox]) -> None:
        self.endpoint = endpoint
        self._client = client
        self._outboxes = outboxes
        self._webhooks: list[Webhook] = []
        self._profile = BUILT_IN[endpoint.profile]
        self._secrets = [endpoint.public_key or endpoint.secret or client.view_automation_secret(endpoint.account_id)]
        self._receiver = Receiver(self._profile.scheme, secrets=self._secrets, store=MemoryStore())

    def received(self, type: str | None = None, *, timeout: float = 10) -> list[Webhook]:
        """Wait until all that was published so far has arrived, and return it, oldest first.

        So an empty list means that nothing was sent, and not that it is still on its way.
        """
        for outbox in self._outboxes:
            if outbox.awaited:
                raise TypeError("The outbox is read through an async connection. Use: await recorder.areceived()")
            outbox.drain()
        return self._arrived(type, timeout)

    async def areceived(self, type: str | None = None, *, timeout: float = 10) -> list[Webhook]:
        """The same, without blocking the event loop while it waits."""
        for outbox in self._outboxes:
            await outbox.adrain()
        return await asyncio.to_thread(self._arrived, type, timeout)

    def _arrived(self, type: str | None, timeout: float) -> list[Webhook]:
        deadline = time.monotonic() + timeout
        while waiting := self._pending_ids():
            if time.monotonic() > deadline:
                attempts = self._client.get_delivery(waiting[-1]).attempts
                reason = f" The last attempt: {attempts[-1].error} {attempts[-1].response_body}" if attempts else ""
                raise AssertionError(f"{waiting[-1]} has not arrived after {timeout} s.{reason}")
            time.sleep(0.01)
        # Ids rise with time, while deliveries that are sent side by side arrive in any order.
        return sorted((it for it in self._webhooks if type in (None, it.type)), key=lambda it: it.id)

    def _pending_ids(self) -> list[str]:
        found = self._client.list_deliveries(self.endpoint.account_id, endpoint_id=self.endpoint.id, status="pending")
        now = datetime.now(UTC)
        # One that was published with a later `deliver_at` is not waited for.
        return [it.id for it in found if it.attempt_count or not it.next_attempt_at or it.next_attempt_at <= now]

    async def _answer(self, request: Request) -> PlainTextResponse:
        body, scheme = await request.body(), self._profile.scheme
        if self._profile.passes_through:
            # A passed-through request has the provider's signature and no id, so its position serves as its id.
            id = f"{len(self._webhooks):09}"
        elif self.endpoint.transformation:
            try:
                verify(scheme, body, request.headers, secrets=self._secrets)
            except VerificationError as refusal:
                return PlainTextResponse(refusal.reason, refusal.status)
            id = request.headers[scheme.id_header]
            if self.endpoint.batch:
                self._webhooks += (
                    Webhook(id=f"{id}.{place:03}", type=None, data=json.loads(element), body=element)
                    for place, element in enumerate(elements(body.decode()))
                )
                return PlainTextResponse("recorded")
        else:
            reply = self._receiver.handle(body, request.headers, self._webhooks.append)
            return PlainTextResponse(reply.reason, reply.status)
        self._webhooks.append(
            Webhook(id=id, type=None, data=_json_or_text(body), body=body, version=version_of(request.headers))
        )
        return PlainTextResponse("recorded")


def _json_or_text(body: bytes) -> Any:
    try:
        return json.loads(body)
    except ValueError:
        return body.decode(errors="replace")


class Sandbox:
    """`url` and `key` reach the server as its operator, and so does `client`."""

    def __init__(self, url: str, key: str, receivers: Starlette, receivers_url: str) -> None:
        self.url = url
        self.key = key
        self.client = Zajil(url, key)
        self._outboxes: list[Outbox] = []
        self._routes = receivers.routes
        self._receivers_url = receivers_url

    def record(self, account: str, **fields: Unpack[NewEndpoint]) -> Recorder:
        """Give the account an endpoint that records what it gets. The account is created if it is new."""
        try:
            self.client.create_account(account)
        except ZajilError as error:
            if error.status != 409:
                raise
        path = f"/{len(self._routes)}"
        endpoint = self.client.create_endpoint(account, self._receivers_url + path, **fields)
        recorder = Recorder(self.client, endpoint, self._outboxes)
        self._routes.append(Route(path, recorder._answer, methods=["POST", "PUT", "PATCH"]))
        return recorder

    def use_outbox(self, connection: Any) -> None:
        """Have recorders get what is put in `zajil.outbox` from now on, as far as this connection can see it.

        The table is created if it is missing.
        """
        self._outboxes.append(Outbox.open(connection, self.client))

    async def ause_outbox(self, connection: Any) -> None:
        """The same, with an async connection. Then read recorders with `areceived`."""
        self._outboxes.append(await Outbox.aopen(connection, self.client))


@contextmanager
def open_sandbox(directory: Path) -> Iterator[Sandbox]:
    ready: Future[Sandbox] = Future()
    finished: Future[None] = Future()

    async def serve() -> None:
        receivers, settings = Starlette(), Settings(port=0, dev=True, data_dir=directory)
        try:
            with listener.bind(settings.host, 0) as listening:
                async with listener.serving(receivers, listening, _RECEIVERS_LIMITS), open_gateway(settings) as gateway:
                    ready.set_result(Sandbox(gateway.url, gateway.operator_key, receivers, listener.url_of(listening)))
                    await asyncio.wrap_future(finished)
        except BaseException as error:
            if ready.done():
                raise
            ready.set_exception(error)

    with ThreadPoolExecutor(1, thread_name_prefix="zajil") as thread:
        serving = thread.submit(asyncio.run, serve())
        try:
            with (sandbox := ready.result()).client:
                yield sandbox
        finally:
            finished.set_result(None)
    serving.result()
