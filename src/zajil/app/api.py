"""Give each group of API routes the parts that it uses, and put the front door before them."""

import re
from functools import cache, partial
from urllib.parse import urlsplit

from fastapi import APIRouter
from starlette.types import ASGIApp, Receive, Scope, Send

from zajil.app.wiring import Parts
from zajil.manage.deliveries.polling import Polling
from zajil.manage.endpoints.recovery import EndpointRecovery
from zajil.web.api import (
    access,
    accounts,
    configuration,
    deliveries,
    endpoints,
    event_types,
    events,
    inbound,
    monitoring,
    publishing,
    rejects,
    rolchat,
    sources,
    usage,
)
from zajil.web.api.context import PREFIX
from zajil.web.application import native_dialect
from zajil.web.fast import FastRoutes
from zajil.web.front_door import DeferredDialect, Dialect, FrontDoor

# This includes the routes that Zajil lacks, so that they are refused in Svix's error format.
_SVIX_PATHS = re.compile(
    f"({PREFIX}/(app|auth|event-type|health|background-task|connector|environment|operational-webhook|stats|stream)"
    f"|/ingest{PREFIX})(/|$)"
)
_BESIDE_THE_CONSOLES_PAGES = (
    *(PREFIX, f"/ingest{PREFIX}", "/docs", "/openapi.json", "/healthz", "/readyz", "/metrics"),
    *("/static", "/portal"),
)


def create_front_door(parts: Parts) -> FrontDoor:
    """A process in the `worker` role serves only its health and metrics."""
    fast, root = FastRoutes(PREFIX), urlsplit(parts.public_url).path
    routers, console, svix = [], None, None
    if parts.settings.role != "worker":
        publishing.add_routes(fast, parts.publisher, parts.tracing)
        inboxes = parts.source_inbox, parts.plugin_inbox
        inbound.add_routes(fast, inbound.InboundRoutes(*inboxes, parts.public_url, parts.settings.trusted_proxies))
        routers, console = _routers(parts), _console(parts)
        svix = DeferredDialect(claims=_SVIX_PATHS, load=partial(_svix, parts))
    native = native_dialect(monitoring.router(parts.monitoring), routers, fast, portal=parts.settings.portal, root=root)
    return FrontDoor(
        native,
        console,
        keyring=parts.keyring,
        transactions=parts.transactions,
        metrics=parts.metrics,
        deferred=svix,
        root=root if root and _can_be_told_apart(root, parts) else "",
    )


def _routers(parts: Parts) -> list[APIRouter]:
    return [
        endpoints.previews_router(parts.previewer, parts.tester, parts.settings.portal),
        endpoints.router(parts.endpoints),
        endpoints.verification_router(parts.verification),
        endpoints.recovery_router(EndpointRecovery(parts.endpoints, parts.delivery_commands), parts.settings.portal),
        endpoints.secrets_router(parts.secrets),
        deliveries.polling_router(Polling(parts.pollers, parts.keyring)),
        event_types.router(parts.event_types, parts.public_catalogue),
        sources.router(parts.sources, parts.refused_requests),
        accounts.router(parts.accounts),
        access.keys_router(parts.keyring),
        access.links_router(parts.links),
        events.router(parts.event_search, parts.event_routing, parts.backfill, parts.event_erasure),
        deliveries.router(parts.deliveries, parts.delivery_commands),
        configuration.router(parts.applier, parts.exporter),
        rejects.router(parts.rejects),
        usage.router(),
        rolchat.router(parts.delivery_commands, parts.tester),
    ]


def _console(parts: Parts) -> ASGIApp:
    """It is built by its first request, so a server whose console nobody opens pays nothing for it."""

    @cache
    def load() -> ASGIApp:
        from zajil.app.console import build_console

        return build_console(parts)

    async def console(scope: Scope, receive: Receive, send: Send) -> None:
        await load()(scope, receive, send)

    return console


def _svix(parts: Parts) -> Dialect:
    from zajil.app.svix import create_dialect

    return create_dialect(parts)


def _can_be_told_apart(root: str, parts: Parts) -> bool:
    """Under a root of `/events`, the path `/events/x` may or may not include the root, so the proxy must remove it."""
    from zajil.app.console import routes

    pages = {f"/{first}" for route in routes(parts) if (first := route.path.split("/")[1])}
    return not any(
        f"{root}/".startswith(f"{own}/") or own.startswith(f"{root}/") for own in (*_BESIDE_THE_CONSOLES_PAGES, *pages)
    )
