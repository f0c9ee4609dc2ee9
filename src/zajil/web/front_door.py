"""Check the key before any body is read, count the request against its account, and pick who answers."""

import asyncio
import re
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from urllib.parse import unquote

from starlette.requests import ClientDisconnect
from starlette.responses import Response
from starlette.types import ASGIApp

from zajil.core.errors import Forbidden, Invalid, Overloaded, Unauthorized, Unavailable, ZajilError
from zajil.core.roles import Actor, Right
from zajil.infra.crypto import fingerprint
from zajil.infra.logs import log
from zajil.infra.metrics import Metrics
from zajil.infra.starts import Starts
from zajil.manage.access.keyring import Keyring
from zajil.manage.transactions import Transactions
from zajil.web.fast import FastRoutes
from zajil.web.server.asgi import AsgiCall
from zajil.web.server.exchange import Exchange
from zajil.web.server.limits import MAX_ANONYMOUS_BODY, MAX_BODY, MAX_MANAGEMENT_BODY
from zajil.web.server.problems import Internal
from zajil.web.server.read_limiter import ReadLimiter, ReadPermit
from zajil.web.server.shares import ANONYMOUS, Tenant

_READS = ("GET", "HEAD")
# A request through FastAPI costs about as much as this many attempts.
_REQUEST_WEIGHT = 6
# Parsing a megabyte of JSON stops the event loop for some 25 ms, so each tenant's large bodies are spaced out.
_LARGE_BODY = 64 * 1024
_LARGE_BYTES_PER_SECOND = 8 * 2**20
_ACCOUNT_IN_PATH = re.compile("/accounts/([^/]+)")


def _account_in(path: str) -> str | None:
    named = _ACCOUNT_IN_PATH.search(path)
    return named[1] if named else None


@dataclass(frozen=True, slots=True, kw_only=True)
class Dialect:
    """One HTTP interface to Zajil: the native API, or Svix's."""

    prefixes: tuple[str, ...] = ()
    """The prefixes of its paths."""
    open_paths: re.Pattern[str]
    """Matches the whole of each path that needs no key. Every other path needs one."""
    fast: FastRoutes
    app: ASGIApp
    """Answers what no fast route does."""
    explain: Callable[[ZajilError], Response]
    account_in: Callable[[str], str | None] = _account_in
    """The account that a path names, as far as that is known without waiting."""
    token_holder: Callable[[str], Awaitable[Actor | None]] | None = None
    """Tells who holds one of its own tokens, which are not keys. It gives `None` for any other text."""


@dataclass(frozen=True, slots=True, kw_only=True)
class DeferredDialect:
    """A dialect that is imported only when a path that it `claims` is first requested."""

    claims: re.Pattern[str]
    load: Callable[[], Dialect]


class FrontDoor:
    """A path goes to the deferred dialect if that claims it. The console, if any, gets those that are neither's."""

    def __init__(
        self,
        native: Dialect,
        console: ASGIApp | None,
        *,
        keyring: Keyring,
        transactions: Transactions,
        metrics: Metrics,
        deferred: DeferredDialect | None = None,
        root: str = "",
        reads: ReadLimiter | None = None,
    ) -> None:
        """`root` is removed from paths that begin with it. Probes and local commands bypass the proxy, and lack it."""
        self._keyring = keyring
        self._transactions = transactions
        self._metrics = metrics
        self._root = root.encode()
        self._native = native
        self._starts = Starts()
        self._deferred = deferred
        self._loaded: Dialect | None = None
        self._console = console
        self._reads = reads or ReadLimiter()
        self._large_bodies = ReadLimiter(at_once=1)

    async def handle(self, exchange: Exchange) -> None:
        if self._root and (exchange.raw_path + b"/").startswith(self._root + b"/"):
            exchange.raw_path = exchange.raw_path.removeprefix(self._root) or b"/"
            exchange.path = unquote(exchange.raw_path.decode("ascii"))
        path, dialect, to_console = exchange.path, self._native, None
        if self._deferred and self._deferred.claims.match(path):
            dialect = self._loaded = self._loaded or self._deferred.load()
        elif not path.startswith(dialect.prefixes) and "\x00" not in path:
            to_console = self._console
        try:
            if to_console:
                return await self._to_console(exchange, to_console)
            exchange.explain = dialect.explain
            if "\x00" in path:
                raise Invalid("The path holds a NUL character. Check the id.")
            if dialect.open_paths.fullmatch(path):
                return await self._without_key(exchange, dialect)
            key_hash = fingerprint(key := _bearer_key(exchange))
            if (actor := self._keyring.recall(key_hash)) is None:
                # A proxy's connection may still be counted against whoever used it last.
                if not self._keyring.has_seen(key_hash):
                    exchange.admit(ANONYMOUS)
                holder = await dialect.token_holder(key) if dialect.token_holder else None
                actor = holder or await self._keyring.identify_hash(key_hash)
            if actor.role == "metrics" and path != "/metrics":
                # It is refused here and not route by route, since some routes ask for no right.
                raise Forbidden("The metrics role reads /metrics alone. Use a key with another role.")
            for method, pattern, handler in dialect.fast.keyed:
                if method == exchange.method and (match := pattern.match(path)):
                    parameters = match.groupdict()
                    exchange.admit(_tenant_of(actor, parameters.get("account") or dialect.account_in(path)))
                    return await handler(exchange, actor, parameters)
            exchange.admit(tenant := _tenant_of(actor, dialect.account_in(path)))
            await self._to_app(exchange, dialect.app, actor, tenant=tenant)
        except ZajilError as error:
            if isinstance(error, Overloaded | Unavailable):
                self._metrics.refused.labels(error.code).inc()
            raise
        except ClientDisconnect:
            raise
        except Exception as error:
            if not (exchange.started and isinstance(error, ConnectionError)):
                # A console's path may hold a sign-in link.
                log.exception("request failed", method=exchange.method, path=None if to_console else path)
            raise Internal from None

    async def _without_key(self, exchange: Exchange, dialect: Dialect) -> None:
        exchange.admit(ANONYMOUS)
        for method, pattern, handler in dialect.fast.open:
            if method == exchange.method and (match := pattern.match(exchange.path)):
                await handler(exchange, match.groupdict())
                return
        # Each path is queued apart, so that a health probe never waits behind a flood of requests for another.
        await self._to_app(exchange, dialect.app, None, tenant=(ANONYMOUS, exchange.path))

    async def _to_app(self, exchange: Exchange, app: ASGIApp, actor: Actor | None, *, tenant: Tenant) -> None:
        # A configuration is applied whole, so it cannot be sent in parts.
        is_configuration = exchange.path == "/api/v1/configuration" and actor and actor.may(Right.CHANGE_CATALOGUE)
        limit = MAX_BODY if is_configuration else MAX_MANAGEMENT_BODY
        # Read first, even for a route that takes no body: a request that did not all arrive must have no effect.
        if (size := len(await exchange.read(limit))) > _LARGE_BODY:
            async with self._large_bodies.permit_for(tenant):
                await asyncio.sleep(size / _LARGE_BYTES_PER_SECOND)
        if start := self._starts.wait(tenant, _REQUEST_WEIGHT):
            await start
        permit = ReadPermit(self._reads)
        call = AsgiCall(exchange, body_limit=limit, on_io=permit.release)
        # The API takes nothing but JSON, and `curl -d` calls it a form unless it is told otherwise.
        others = [header for header in exchange.headers if header[0] != b"content-type"]
        call.scope["headers"] = [*others, (b"content-type", b"application/json")]
        if exchange.method == "HEAD":
            # The exchange leaves the body out.
            call.scope["method"] = "GET"
        if actor is not None:
            call.scope["zajil.caller"] = self._transactions.caller(actor, tenant if isinstance(tenant, str) else None)
        try:
            if exchange.method in _READS:
                await permit.acquire(tenant)
            await call.run(app)
        finally:
            permit.release()

    async def _to_console(self, exchange: Exchange, console: ASGIApp) -> None:
        """The request is anonymous until the console has checked the session and called `admit`."""
        permit = ReadPermit(self._reads)
        call = AsgiCall(exchange, body_limit=MAX_ANONYMOUS_BODY, on_io=permit.release)

        async def admit(actor: Actor) -> None:
            exchange.admit(tenant := _tenant_of(actor, None))
            call.body_limit = MAX_MANAGEMENT_BODY
            await permit.acquire(tenant)

        call.scope["zajil.admit"] = admit
        exchange.admit(ANONYMOUS)
        try:
            await permit.acquire(ANONYMOUS)
            await call.run(console)
        finally:
            permit.release()


def _tenant_of(actor: Actor, account_in_path: str | None) -> Tenant:
    """A key that covers every account spends the share of the account that it is acting for."""
    return actor.scope.account_id or account_in_path or ("key", actor.name)


def _bearer_key(exchange: Exchange) -> str:
    scheme, _, given = (exchange.header(b"authorization") or b"").partition(b" ")
    # An operator's key may be any text.
    if scheme.lower() != b"bearer" or not (key := given.decode(errors="replace").strip()):
        raise Unauthorized("Send a key, as the header Authorization: Bearer <key>.")
    return key
