"""Give each of Svix's routes the parts that it uses. This is imported by the first request for one."""

from functools import partial

from zajil.app.wiring import Parts
from zajil.web.fast import FastRoutes
from zajil.web.front_door import Dialect
from zajil.web.server.read_limiter import ReadLimiter
from zajil.web.svix import (
    attempts,
    authentication,
    endpoint_parts,
    endpoints,
    event_types,
    health,
    messages,
    openapi_import,
    resending,
)
from zajil.web.svix.applications import Applications
from zajil.web.svix.dialect import Router
from zajil.web.svix.errors import explain
from zajil.web.svix.publishing import MessageRoute
from zajil.web.svix.routing import PREFIX, Route, pattern_of


def routes_of(parts: Parts) -> list[Route]:
    applications = Applications(parts.accounts, parts.settings.portal)
    return [
        *applications.routes(),
        *endpoints.EndpointRoutes(parts.endpoints).routes(),
        *endpoint_parts.EndpointPartRoutes(parts.endpoints, parts.secrets).routes(),
        *messages.routes(parts.event_erasure),
        *attempts.routes(parts.profiles, parts.settings.portal),
        *resending.routes(parts.delivery_commands, parts.backfill, parts.tester),
        *event_types.routes(parts.settings.portal),
        *openapi_import.ROUTES,
        *authentication.routes(applications, parts.links),
    ]


def create_dialect(parts: Parts) -> Dialect:
    fast, settings = FastRoutes(PREFIX), parts.settings
    publishing = MessageRoute(
        publisher=parts.publisher,
        transactions=parts.transactions,
        applications=Applications(parts.accounts, settings.portal),
        clock=parts.clock,
        tracing=parts.tracing,
        retention_days=settings.retention_days,
    )
    fast.keyed.append(("POST", pattern_of("/app/{app_id}/msg"), publishing.create_message))
    health.add_routes(fast, parts.monitoring)
    return Dialect(
        open_paths=health.OPEN_PATHS,
        fast=fast,
        app=Router(routes_of(parts), settings.portal, parts.clock, parts.ids),
        explain=explain,
        account_in=publishing.account_in,
        token_holder=partial(authentication.holder_of, parts.sessions, ReadLimiter()),
    )
