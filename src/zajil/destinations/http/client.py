"""Make one HTTP request: real TLS, one wall-clock deadline, no redirects, a bounded reply."""

from collections.abc import Awaitable, Callable, Coroutine, Sequence
from dataclasses import dataclass
from functools import partial
from time import monotonic
from urllib.parse import urlsplit

import pycurl

from zajil.core.addresses import Reach, is_address
from zajil.core.clock import SECOND, Clock, Micros
from zajil.core.deliveries import Timings
from zajil.destinations.base import Message, Outcome
from zajil.destinations.http.connection import NO_SOCKET, Cache, Connection, Dialler, Route, UnsafeHeader
from zajil.destinations.http.dns import Resolver, SystemResolver, checked_addresses
from zajil.destinations.http.exchanges import Exchanges
from zajil.destinations.http.failures import Step, explain
from zajil.destinations.http.pool import Pool
from zajil.destinations.http.proxy import ANYWHERE, Proxy, failed
from zajil.destinations.http.reply import read_reply
from zajil.destinations.http.slow_body import SlowBody
from zajil.destinations.http.tokens import Tokens
from zajil.destinations.http.trust import TrustStore
from zajil.infra.settings import Settings

# How an exchange ends on a connection that was closed while idle. The first is libcurl being refused a new socket.
_FOUND_CLOSED = (
    pycurl.E_COULDNT_CONNECT,
    pycurl.E_GOT_NOTHING,
    pycurl.E_SEND_ERROR,
    pycurl.E_RECV_ERROR,
    pycurl.E_SEND_FAIL_REWIND,
)
_MOST_TUNNELS = 4


@dataclass(slots=True)
class _Way:
    """Whom a new connection dials: the receiver, or the proxy that tunnels to it."""

    host: str
    port: int
    addresses: Sequence[str]
    reach: Reach
    proxy: Proxy | None = None
    tunnel_to: str = ""
    unreachable: bool = False
    """Set if the proxy reports that it cannot reach `tunnel_to`."""
    cut_off: bool = False
    """Set if the receiver broke off a request, and may have answered it. The next one's body is sent slowly."""


class HttpClient:
    """Its outcomes have either a `status_code`, which the caller judges, or a `cause`."""

    def __init__(
        self, settings: Settings, *, idle_sockets: int, resolver: Resolver | None = None, clock: Clock | None = None
    ) -> None:
        self._proxy = Proxy(settings.proxy_url) if settings.proxy_url else None
        self._tokens = Tokens(self._send_by, clock or Clock())
        self._reach = {internal: settings.reach(internal=internal) for internal in (False, True)}
        settings.check_ca_file()
        self._trust = TrustStore(settings.ca_file)
        self.resolver = resolver or SystemResolver()
        self._spare_caches: dict[bool, list[Cache]] = {False: [], True: []}
        self._exchanges = Exchanges(on_disturbed=self._drop_idle)
        self._pool = Pool(idle_sockets, close=self._exchanges.close)

    def send(self, message: Message) -> Coroutine[None, None, Outcome]:
        ends_at = monotonic() + message.deadline / SECOND
        if message.oauth2:
            return self._tokens.send(message, message.oauth2, ends_at)
        return self._send_by(message, ends_at)

    async def _send_by(self, message: Message, ends_at: float) -> Outcome:
        url = message.url
        path_at = url.index("/", len("https://"))
        route, target = Route(url[:path_at], message.internal, message.tls), url[path_at:]
        try:
            if connection := self._pool.take(route):
                if outcome := await self._send_on_open(connection, message, target, ends_at):
                    return outcome
                # The receiver closed an idle connection just as it was reused. That is no fault of its own.
                message.renew()
            return await self._send_on_new(route, message, target, ends_at)
        except UnsafeHeader:
            return Outcome(cause="internal", error="A header holds a line break or a NUL, so nothing was sent.")

    async def close(self) -> None:
        await self._tokens.close()
        self._pool.close()
        self._exchanges.shut_down()
        self._trust.close()
        await self.resolver.close()

    async def _send_on_open(
        self, connection: Connection, message: Message, target: str, ends_at: float
    ) -> Outcome | None:
        """Return `None` if the connection turns out to have been closed."""
        seconds, began = message.deadline / SECOND, monotonic()
        outcome = None
        try:
            connection.load(message, target)
            ending = await self._exchanges.run(connection, ends_at - began)
            if not (outcome := read_reply(connection, ending, seconds=seconds)):
                if ending and ending.code in _FOUND_CLOSED and not connection.head:
                    return None
                host, port = _host_and_port(connection.route)
                outcome = explain(connection, ending, "wait", host=host, port=port, os_error=0, seconds=seconds)
            outcome.timings = Timings(None, None, None, _since(began))
            return outcome
        finally:
            self._keep_or_close(connection, outcome)

    async def _send_on_new(self, route: Route, message: Message, target: str, ends_at: float) -> Outcome:
        reach, seconds = self._reach[route.internal], message.deadline / SECOND
        secure = route.origin.startswith("https:")
        host, port = _host_and_port(route)
        if not (secure or reach.http):
            return Outcome(cause="blocked_address", error="Plain HTTP is not allowed for this endpoint. Use https://.")
        began = monotonic()
        found = await checked_addresses(self.resolver, host, reach, seconds=seconds, left=ends_at - began)
        looking_up = None if is_address(host) else _since(began)
        if isinstance(found, Outcome):
            found.timings = Timings(dns=looking_up)
            return found

        attempt = partial(self._connect_and_send, route, message, target, ends_at, looking_up)
        if self._proxy and not route.internal:
            return await self._tunnel(self._proxy, attempt, found, ends_at)
        return await attempt(_Way(host, port, () if is_address(host) else found, reach))

    async def _tunnel(
        self, proxy: Proxy, attempt: Callable[[_Way], Awaitable[Outcome]], addresses: Sequence[str], ends_at: float
    ) -> Outcome:
        """Try the receiver's addresses in turn, for as long as the proxy reports that it cannot reach them."""
        found: Sequence[str] | Outcome = ()
        if not is_address(proxy.host):
            found = await checked_addresses(self.resolver, proxy.host, ANYWHERE, seconds=0, left=ends_at - monotonic())
        if isinstance(found, Outcome):
            return failed("could not be looked up")
        # IPv4 first, since a proxy with no IPv6 may report that as a failure of its own.
        for address in sorted(addresses, key=lambda address: ":" in address)[:_MOST_TUNNELS]:
            way = _Way(proxy.host, proxy.port, found, ANYWHERE, proxy, address)
            outcome = await attempt(way)
            if not way.unreachable:
                break
        return outcome

    async def _connect_and_send(
        self, route: Route, message: Message, target: str, ends_at: float, looking_up: Micros | None, way: _Way
    ) -> Outcome:
        exchange = partial(self._exchange_on_new, route, message, target, ends_at, looking_up, way)
        # An endpoint's own authority is tried alone, and then the usual ones. Joined, they would all be parsed for
        # each connection, which holds up the loop for tens of milliseconds.
        own_ca = route.tls.ca if route.tls else None
        outcome, distrusted = await exchange(own_ca)
        if own_ca and distrusted:
            own_ca = None
            second, distrusted = await exchange(own_ca)
            outcome = outcome if distrusted else second
        if way.cut_off:
            message.renew()
            outcome, _ = await exchange(own_ca)
        return outcome

    async def _exchange_on_new(
        self,
        route: Route,
        message: Message,
        target: str,
        ends_at: float,
        looking_up: Micros | None,
        way: _Way,
        own_ca: str | None,
    ) -> tuple[Outcome, bool]:
        """Also return whether the receiver's certificate was refused, in which case nothing was sent."""
        seconds, secure = message.deadline / SECOND, route.origin.startswith("https:")
        host, port = _host_and_port(route)
        authorities = self._trust.path if secure else None
        connection = Connection(route, authorities=authorities, spare_caches=self._spare_caches[route.internal])
        on_open = partial(self._exchanges.opened, connection)
        dialler = Dialler(
            way.host, way.port, way.addresses, reach=way.reach, may_open=self._pool.lend_socket, on_open=on_open
        )
        outcome = None
        try:
            if own_ca:
                connection.trust_only(own_ca)
            if way.proxy:
                way.proxy.tunnel(connection, way.tunnel_to, port, authorities=self._trust.path)
            connection.dial_with(dialler)
            resume = partial(self._exchanges.resume, connection)
            connection.load(message, target, SlowBody(message.body, resume=resume) if way.cut_off else None)
            began = monotonic()
            ending = await self._exchanges.run(connection, ends_at - began)
            step, timings = _steps(connection, looking_up, _since(began), secure=secure)
            if way.proxy:
                way.proxy.note_answer(connection, began)
                if not connection.through_tunnel:
                    connection.head.clear()
            if not (outcome := read_reply(connection, ending, seconds=seconds)):
                os_error = connection.curl.getinfo(pycurl.OS_ERRNO) or dialler.os_error or 0
                if way.proxy:
                    receiver = f"{host}:{port}"
                    outcome = way.proxy.explain(connection, ending, began=began, receiver=receiver, os_error=os_error)
                    way.unreachable = outcome is not None and outcome.cause == "connection"
                outcome = outcome or explain(
                    connection, ending, step, host=host, port=port, os_error=os_error, seconds=seconds
                )
                if step == "wait" and outcome.cause in ("connection", "client_certificate") and not connection.head:
                    way.cut_off = connection.may_have_missed_a_reply(ending)
            outcome.timings = timings
            refused = ending is not None and ending.code == pycurl.E_PEER_FAILED_VERIFICATION
            return outcome, refused and outcome.cause == "tls"
        finally:
            connection.dialler = None
            self._pool.return_sockets(dialler.opened)
            self._keep_or_close(connection, outcome)

    def _keep_or_close(self, connection: Connection, outcome: Outcome | None) -> None:
        # After a loose reply, nobody can tell where the next one would begin.
        if connection.socket != NO_SOCKET and outcome and outcome.error is None:
            connection.unload()
            self._pool.keep(connection)
        else:
            self._exchanges.close(connection)

    def _drop_idle(self, connection: Connection) -> None:
        self._pool.drop(connection)


def _steps(connection: Connection, dns: Micros | None, total: Micros, *, secure: bool) -> tuple[Step, Timings]:
    """Return the last step that a new connection began, and the time in each. The last has whatever is left."""
    connected = connection.curl.getinfo(pycurl.CONNECT_TIME_T)
    if not connected:
        return "connect", Timings(dns, total)
    if not secure:
        return "wait", Timings(dns, connected, None, max(0, total - connected))
    secured = connection.curl.getinfo(pycurl.APPCONNECT_TIME_T)
    if not secured:
        return "tls", Timings(dns, connected, max(0, total - connected))
    return "wait", Timings(dns, connected, secured - connected, max(0, total - secured))


def _host_and_port(route: Route) -> tuple[str, int]:
    parts = urlsplit(route.origin)
    return parts.hostname or "", parts.port or (443 if parts.scheme == "https" else 80)


def _since(began: float) -> Micros:
    return int((monotonic() - began) * SECOND)
