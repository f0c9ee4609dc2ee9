"""The two clients. They differ only in how they wait."""

import asyncio
import os
import random
import ssl
import time
from collections.abc import AsyncGenerator, AsyncIterator, Callable, Generator, Iterator
from contextlib import aclosing, closing, contextmanager, suppress
from functools import cached_property, partial
from itertools import count
from typing import Any

import httpx
from typing_extensions import Self

from zajil.client import diversion
from zajil.client.accounts import AccountOperations
from zajil.client.calls import Awaiting, Blocking, Call, Listing, ModelT, T
from zajil.client.configuration import ConfigurationOperations
from zajil.client.deliveries import DeliveryOperations
from zajil.client.endpoints import EndpointOperations
from zajil.client.errors import ZajilError, refusal, unreachable
from zajil.client.events import EventOperations
from zajil.client.models import Polled
from zajil.client.monitoring import MonitoringOperations
from zajil.client.polling import LONGEST_WAIT_SECONDS, Batch, PollingOperations
from zajil.client.rejects import RejectOperations
from zajil.client.sources import SourceOperations
from zajil.client.urls import has_usable_address, proxy_for
from zajil.client.usage import UsageOperations
from zajil.client.version import __version__
from zajil.client.versions import VersionOperations

_FIRST_PAUSE_SECONDS = 0.25
_LONGEST_PAUSE_SECONDS = 10
_CONNECT_SECONDS = 10
_WORTH_REPEATING = frozenset({408, 429, 500, 502, 503, 504})


class _Client(
    AccountOperations,
    EndpointOperations,
    EventOperations,
    VersionOperations,
    DeliveryOperations,
    PollingOperations,
    SourceOperations,
    RejectOperations,
    ConfigurationOperations,
    UsageOperations,
    MonitoringOperations,
):
    def __init__(
        self,
        url: str | None = None,
        key: str | None = None,
        *,
        timeout: float = 30,
        retries: int = 5,
        tls: ssl.SSLContext | None = None,
    ) -> None:
        """`url` and `key` default to `ZAJIL_URL` and `ZAJIL_KEY`. Raises `ValueError` if either cannot be used.

        `timeout` is in seconds, for each request. `retries` is how often one that is safe to repeat is tried again.
        """
        base = base_url(url)
        key = (key or os.environ.get("ZAJIL_KEY", "")).strip()
        if not key or not key.isprintable():
            raise ValueError("The key is missing, or is not one line of text. Set ZAJIL_KEY to an API key.")
        self._retries = retries
        self._http_options: dict[str, Any] = {
            "base_url": base,
            "headers": {
                "Authorization": f"Bearer {key}".encode(),
                "Content-Type": "application/json",
                "User-Agent": f"zajil-python/{__version__}",
            },
            "timeout": httpx.Timeout(timeout, connect=min(timeout, _CONNECT_SECONDS)),
        }
        self._tls = tls
        self._spared_by = diversion.current if diversion.current and diversion.current.spares(base) else None

    def _diversion(self) -> diversion.Diversion | None:
        return None if diversion.current is self._spared_by else diversion.current

    def _transport(self, kind: Callable[..., T]) -> T:
        base = self._http_options["base_url"]
        # A proxy from the environment could not reach this machine, and would be shown the key.
        remote = base.host not in diversion.THIS_MACHINE
        # Loading the CAs is most of a client's cost. Plain HTTP gets a context that trusts nobody.
        verify = self._tls or (True if base.scheme == "https" else ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT))
        try:
            return kind(verify=verify, trust_env=remote, proxy=proxy_for(base) if remote else None)
        except OSError as error:
            raise ZajilError("unreachable", f"Cannot load the CAs: {error}. Check SSL_CERT_FILE.") from error

    def _pause_before_repeating(self, call: Call[Any], reply: httpx.Response | ZajilError, tries: int) -> float | None:
        """Return seconds to wait, or `None` if this reply is the last."""
        if not call.repeatable or tries > self._retries:
            return None
        pause = _FIRST_PAUSE_SECONDS * 2.0 ** min(tries - 1, 10)
        if isinstance(reply, httpx.Response):
            still_running = reply.status_code == 409 and refusal(reply).code == "request_in_progress"
            if reply.status_code not in _WORTH_REPEATING and not still_running:
                return None
            if (asked := reply.headers.get("retry-after", "")).isdecimal():
                pause = max(pause, float(asked))
        return min(pause, _LONGEST_PAUSE_SECONDS) * random.uniform(1, 1.25)


def _is_a_file(reply: httpx.Response) -> bool:
    """A proxy's sign-in page may come with a 200 too."""
    return reply.is_success and not reply.headers.get("content-type", "text/html").startswith("text/html")


def base_url(given: str | None) -> httpx.URL:
    text = given or os.environ.get("ZAJIL_URL") or "http://127.0.0.1:8700"
    advice = "The URL must be whole and hold no password, like https://zajil.example.com. Check ZAJIL_URL."
    try:
        url = httpx.URL(text.strip().rstrip("/").removesuffix("/api/v1"))
    except httpx.InvalidURL:
        raise ValueError(advice) from None
    if url.scheme not in ("http", "https") or not has_usable_address(url) or url.userinfo or url.query:
        raise ValueError(advice)
    return url


class Zajil(_Client, Blocking):
    """A client that blocks. Threads may share one."""

    @cached_property
    def _own_http(self) -> httpx.Client:
        return httpx.Client(**self._http_options, transport=self._transport(httpx.HTTPTransport))

    @property
    def _http(self) -> httpx.Client:
        return diverted.blocking if (diverted := self._diversion()) else self._own_http

    def close(self) -> None:
        # A client that could not be set up has nothing to close.
        with suppress(ZajilError):
            self._own_http.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def receive(
        self, id: str, *, limit: int = 100, lease_seconds: int = 60, forever: bool = True
    ) -> Generator[Polled, None, None]:
        """Yield a polling endpoint's requests as they come, or without `forever` until none is waiting.

        Going on to the next acknowledges one as delivered, unless its `fail` was called. Leaving the loop, by an
        exception or a `break`, fails the one in hand and releases the rest of its batch, which uses no attempt.
        """
        wait = LONGEST_WAIT_SECONDS if forever else 0
        while (found := self.poll(id, limit=limit, wait_seconds=wait, lease_seconds=lease_seconds)) or forever:
            batch = Batch(found, lease_seconds)
            try:
                for polled in batch:
                    yield polled
                    if batch.finish(polled):
                        self.acknowledge(id, **batch.report())
            finally:
                if any((report := batch.report(last=True)).values()):
                    # The lease ends by itself, and an error here would hide the one that ended the loop.
                    with suppress(ZajilError):
                        self.acknowledge(id, **report)

    def _stream(self, call: Call[None]) -> Iterator[bytes]:
        request = call.request(http := self._http)
        try:
            with closing(http.send(request, stream=True)) as reply:
                if not _is_a_file(reply):
                    reply.read()
                    raise refusal(reply)
                yield from reply.iter_bytes()
        except httpx.RequestError as error:
            raise unreachable(request, error) from error

    def _call(self, call: Call[T]) -> T:
        request = call.request(http := self._http)
        reply: httpx.Response | ZajilError
        for tries in count(1):
            try:
                reply = http.send(request)
            except httpx.RequestError as error:
                reply = unreachable(request, error)
            if (pause := self._pause_before_repeating(call, reply, tries)) is None:
                break
            time.sleep(pause)
        return call.result(reply)

    def _iterate(self, listing: Listing[ModelT]) -> Iterator[ModelT]:
        cursor = None
        while True:
            items, cursor = self._call(listing.page(cursor))
            yield from items
            if cursor is None:
                return


class AsyncZajil(_Client, Awaiting):
    """A client for asyncio. Await each method, and read lists with `async for`."""

    @cached_property
    def _own_http(self) -> httpx.AsyncClient:
        return httpx.AsyncClient(**self._http_options, transport=self._transport(httpx.AsyncHTTPTransport))

    @property
    def _http(self) -> httpx.AsyncClient:
        return diverted.awaiting if (diverted := self._diversion()) else self._own_http

    async def aclose(self) -> None:
        with suppress(ZajilError):
            await self._own_http.aclose()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *error: object) -> None:
        await self.aclose()

    async def receive(
        self, id: str, *, limit: int = 100, lease_seconds: int = 60, forever: bool = True
    ) -> AsyncGenerator[Polled, None]:
        """As `Zajil.receive`. Wrap it in `contextlib.aclosing`, so that leaving the loop reports at once."""
        wait = LONGEST_WAIT_SECONDS if forever else 0
        while (found := await self.poll(id, limit=limit, wait_seconds=wait, lease_seconds=lease_seconds)) or forever:
            batch = Batch(found, lease_seconds)
            try:
                for polled in batch:
                    yield polled
                    if batch.finish(polled):
                        await self.acknowledge(id, **batch.report())
            finally:
                if any((report := batch.report(last=True)).values()):
                    with suppress(ZajilError):
                        await self.acknowledge(id, **report)

    async def _stream(self, call: Call[None]) -> AsyncIterator[bytes]:
        request = call.request(http := self._http)
        try:
            async with aclosing(await http.send(request, stream=True)) as reply:
                if not _is_a_file(reply):
                    await reply.aread()
                    raise refusal(reply)
                async for piece in reply.aiter_bytes():
                    yield piece
        except httpx.RequestError as error:
            raise unreachable(request, error) from error

    async def _call(self, call: Call[T]) -> T:
        request = call.request(http := self._http)
        reply: httpx.Response | ZajilError
        for tries in count(1):
            try:
                reply = await http.send(request)
            except httpx.RequestError as error:
                reply = unreachable(request, error)
            if (pause := self._pause_before_repeating(call, reply, tries)) is None:
                break
            await asyncio.sleep(pause)
        return call.result(reply)

    async def _iterate(self, listing: Listing[ModelT]) -> AsyncIterator[ModelT]:
        cursor = None
        while True:
            items, cursor = await self._call(listing.page(cursor))
            for item in items:
                yield item
            if cursor is None:
                return


@contextmanager
def diverting_to(sandbox: Zajil) -> Iterator[None]:
    """Send other clients' requests where this client's go, with its key."""
    try:
        usual = base_url(None)
        usual_port = usual.port if usual.host in diversion.THIS_MACHINE else None
    except ValueError:
        usual_port = None
    # It keeps no connection, which would belong to one event loop and need closing there.
    transport = partial(httpx.AsyncHTTPTransport, limits=httpx.Limits(max_keepalive_connections=0))
    awaiting = httpx.AsyncClient(**sandbox._http_options, transport=sandbox._transport(transport))
    with diversion.in_force(diversion.Diversion(sandbox._own_http, awaiting, usual_port)):
        yield
