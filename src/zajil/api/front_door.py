"""The ASGI application. It checks the key before any body is read, then picks who answers."""

from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.types import ASGIApp, Receive, Scope, Send

from zajil.actions.services import Services
from zajil.api.context import PREFIX
from zajil.api.fast import FastRoutes
from zajil.api.problems import MAX_MANAGEMENT_BODY, internal_problem, problem_from, too_large_problem
from zajil.domain.errors import Invalid, Overloaded, Unauthorized, Unavailable, ZajilError
from zajil.telemetry import log

_API_PATHS = ("/api/", "/docs", "/openapi.json", "/healthz", "/readyz", "/metrics")
_INBOUND = f"{PREFIX}/webhooks/"


def needs_key(path: str) -> bool:
    """Providers and plugins prove themselves by their signatures instead."""
    if path.startswith(_INBOUND):
        return path == f"{_INBOUND}test-signature"
    return path.startswith(f"{PREFIX}/") or path == "/metrics"


class FrontDoor:
    def __init__(self, services: Services, fast: FastRoutes, api: ASGIApp, console: ASGIApp | None) -> None:
        self._services = services
        self._fast = fast
        self._api = api
        self._console = console

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        scope["zajil.services"] = self._services
        try:
            responder = await self._choose(Request(scope, receive))
        except ZajilError as error:
            if isinstance(error, Overloaded | Unavailable):
                self._services.metrics.refused.labels(error.code).inc()
            responder = problem_from(error)
        except ClientDisconnect:
            responder = Response(status_code=400)
        except Exception:
            log.exception("request failed", method=scope["method"], path=scope["path"])
            responder = internal_problem()
        await responder(scope, receive, send)

    async def _choose(self, request: Request) -> ASGIApp:
        scope, path = request.scope, request.scope["path"]
        if "\x00" in path:
            raise Invalid("The path holds a NUL character. Check the id.")
        if self._console and not path.startswith(_API_PATHS):
            return self._console
        if needs_key(path):
            scope["zajil.actor"] = await self._services.keyring.identify(_bearer_key(request))
        if handler := self._fast.find(scope):
            return await handler(request)
        if int(request.headers.get("content-length", 0)) > MAX_MANAGEMENT_BODY:
            # Starlette's own limit would answer this one in plain text.
            return too_large_problem()
        # The API takes nothing but JSON, and `curl -d` calls it a form unless it is told otherwise.
        others = [header for header in scope["headers"] if header[0] != b"content-type"]
        scope["headers"] = [*others, (b"content-type", b"application/json")]
        return self._api


def _bearer_key(request: Request) -> str:
    scheme, _, key = request.headers.get("authorization", "").partition(" ")
    if scheme.lower() != "bearer" or not key.strip():
        raise Unauthorized("Send a key, as the header Authorization: Bearer <key>.")
    # Starlette reads headers as Latin-1, and an operator's key may be any text.
    return key.encode("latin-1").decode(errors="replace").strip()
