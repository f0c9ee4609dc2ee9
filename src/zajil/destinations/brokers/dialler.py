"""Open a stream to a broker: past the address guard, through the proxy if there is one, and with TLS."""

import asyncio
import ssl
from collections.abc import Sequence
from typing import NamedTuple
from urllib.parse import SplitResult, urlsplit

from zajil.core.addresses import Reach
from zajil.core.errors import Invalid
from zajil.core.urls import checked_host
from zajil.destinations import handshakes
from zajil.destinations.base import Outcome
from zajil.destinations.brokers import tunnel
from zajil.destinations.brokers.stream import Failure, Stream, quoted, reason
from zajil.destinations.brokers.tls import BrokerTls, make_context
from zajil.destinations.brokers.tunnel import Unreachable, proxy_failed
from zajil.destinations.http.dns import Resolver, checked_addresses
from zajil.destinations.http.proxy import ANYWHERE, Proxy
from zajil.infra.settings import Settings

_MOST_ADDRESSES = 4


class Address(NamedTuple):
    host: str
    port: int

    def __str__(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"


def allows_plain_text(reach: Reach) -> bool:
    return reach.http or reach.internal


class Dialler:
    def __init__(self, settings: Settings, resolver: Resolver) -> None:
        self._settings, self._resolver = settings, resolver
        self._usual_context: asyncio.Future[ssl.SSLContext] | None = None

    async def dial(self, broker: Address, tls: BrokerTls | None, *, internal: bool, seconds: float) -> Stream:
        """Raises `Failure`. Only a checked address is connected to, and the name is kept for the certificate."""
        loop, reach = asyncio.get_running_loop(), self._settings.reach(internal=internal)
        until = loop.time() + seconds
        if tls is None and not allows_plain_text(reach):
            raise Failure("blocked_address", "Plain text is not allowed for this endpoint. Turn TLS on.")
        try:
            # Kafka's brokers name each other, so this may never have been checked by saving an endpoint.
            host = checked_host(broker.host, reach).strip("[]")
        except Invalid:
            words = f"The broker {quoted(broker)} has no public address, so nothing was sent."
            raise Failure("blocked_address", words) from None
        addresses = await self._look_up(host, reach, seconds)
        for left in range(len(addresses), 0, -1):
            # A silent address must leave time for the next.
            share = (until - loop.time()) / left
            try:
                if self._settings.proxy_url and not internal:
                    stream = await self._tunnel(self._settings.proxy_url, addresses[-left], broker.port, share)
                else:
                    async with asyncio.timeout(share):
                        stream = await Stream.open(addresses[-left], broker.port)
                break
            except TimeoutError:
                failure = Failure("timeout", f"Could not connect to {broker} in time.")
            except OSError as error:
                failure = Failure("connection", f"Could not connect to {broker}: {reason(error)}.")
            except Unreachable:
                failure = Failure("connection", f"Could not connect to {broker}, as the proxy reports.")
        else:
            raise failure
        if tls is not None:
            await self._secure(stream, host, tls, until)
        return stream

    async def _look_up(self, host: str, reach: Reach, seconds: float) -> Sequence[str]:
        found = await checked_addresses(self._resolver, host, reach, seconds=seconds)
        if isinstance(found, Outcome):
            raise Failure(found.cause or "dns", found.error or "")
        # IPv4 first, since a proxy with no IPv6 may report that as a failure of its own.
        return sorted(found, key=lambda address: ":" in address)[:_MOST_ADDRESSES]

    async def _secure(self, stream: Stream, host: str, tls: BrokerTls, until: float) -> None:
        stream.has_certificate = bool(tls.certificate)
        try:
            try:
                async with asyncio.timeout_at(until):
                    await stream.writer.start_tls(await self._context(tls), server_hostname=host.rstrip("."))
            except BaseException:
                stream.abort()
                raise
        except TimeoutError:
            raise Failure("timeout", f"The TLS handshake with {host} did not end in time.") from None
        except ssl.SSLCertVerificationError as error:
            raise Failure("tls", f"The certificate of {host} was refused: {quoted(error.verify_message)}.") from error
        except OSError as error:
            if found := handshakes.from_words(reason(error), has_certificate=stream.has_certificate):
                raise Failure(*found) from error
            advice = "Check that this port speaks TLS, and whether it expects a client certificate."
            raise Failure(
                "tls_handshake", f"The TLS handshake with {host} failed: {reason(error)}. {advice}"
            ) from error

    async def _context(self, tls: BrokerTls) -> ssl.SSLContext:
        if any(tls):
            return await asyncio.to_thread(make_context, tls, self._settings)
        if self._usual_context is None:
            self._usual_context = asyncio.ensure_future(asyncio.to_thread(make_context, tls, self._settings))
        return await asyncio.shield(self._usual_context)

    async def _tunnel(self, url: str, address: str, port: int, seconds: float) -> Stream:
        proxy, stream, answered = urlsplit(url), None, False
        try:
            try:
                async with asyncio.timeout(seconds):
                    stream = await self._reach_proxy(proxy, seconds)
                    if proxy.scheme == "https":
                        await stream.writer.start_tls(await self._context(BrokerTls()), server_hostname=proxy.hostname)
                    if proxy.scheme == "socks5":
                        await tunnel.greet_socks(stream, proxy)
                        answered = True
                        await tunnel.ask_socks(stream, address, port)
                    else:
                        await tunnel.ask_http(stream, proxy, address, port)
                    return stream
            except BaseException:
                if stream:
                    stream.abort()
                raise
        except TimeoutError:
            if answered:
                raise
            raise proxy_failed("did not answer, or is waiting for the broker") from None
        except ssl.SSLCertVerificationError as error:
            raise proxy_failed("has a certificate that is not trusted") from error
        except (OSError, EOFError, ValueError, asyncio.LimitOverrunError) as error:
            raise proxy_failed("closed the connection, or did not answer as a proxy does") from error

    async def _reach_proxy(self, url: SplitResult, seconds: float) -> Stream:
        proxy = Proxy(url.geturl())
        try:
            addresses = await self._look_up(proxy.host, ANYWHERE, seconds)
        except Failure as error:
            raise proxy_failed("could not be looked up") from error
        for address in addresses:
            try:
                return await Stream.open(address, proxy.port)
            except OSError as error:
                why = reason(error)
        raise proxy_failed(f"could not be reached: {why}")
