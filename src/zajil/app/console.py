"""Give each of the console's pages the parts that it uses. This is imported by the console's first request."""

from starlette.routing import Route
from starlette.types import ASGIApp

from zajil.app.wiring import Parts
from zajil.manage.access.staff import StaffProxy
from zajil.manage.endpoints.recovery import EndpointRecovery
from zajil.web.console.application import Console
from zajil.web.console.pages import (
    accounts,
    all_deliveries,
    audit,
    authentication,
    catalogue,
    dead_letters,
    deliveries,
    editors,
    endpoints,
    entrance,
    events,
    keys,
    links,
    overview,
    polling_keys,
    public_catalogue,
    recovery,
    rejects,
    secrets,
    source_requests,
    sources,
    usage,
    versions,
)
from zajil.web.console.visit import Site


def routes(parts: Parts) -> list[Route]:
    return [
        *entrance.ROUTES,
        *links.ROUTES,
        *accounts.routes(parts.accounts, parts.links),
        *overview.routes(parts.endpoints),
        *endpoints.EndpointPages(parts.endpoints, parts.sources, parts.delivery_commands, parts.verification).routes(),
        *recovery.routes(EndpointRecovery(parts.endpoints, parts.delivery_commands)),
        *editors.EditorPages(parts.endpoints, parts.previewer, parts.tester).routes(),
        *authentication.AuthenticationPages(parts.endpoints).routes(),
        *secrets.SecretPages(parts.endpoints, parts.secrets).routes(),
        *events.EventPages(
            parts.event_search, parts.event_routing, parts.backfill, parts.event_erasure, parts.endpoints
        ).routes(),
        *deliveries.DeliveryPages(parts.deliveries, parts.delivery_commands, parts.endpoints).routes(),
        *dead_letters.DeadLetterPages(parts.delivery_commands, parts.endpoints).routes(),
        *sources.routes(parts.sources),
        *source_requests.routes(parts.sources, parts.refused_requests),
        *(public_catalogue.routes(parts.public_catalogue) if parts.settings.public_catalogue else ()),
        *catalogue.routes(parts.event_types),
        *versions.VersionPages(parts.event_types, parts.endpoints).routes(),
        *keys.routes(parts.keyring),
        *polling_keys.PollingKeyPages(parts.endpoints, parts.keyring).routes(),
        *rejects.RejectPages(parts.rejects).routes(),
        *usage.ROUTES,
        *all_deliveries.ROUTES,
        *audit.ROUTES,
    ]


def build_console(parts: Parts) -> ASGIApp:
    settings, staff_proxy = parts.settings, None
    if settings.staff:
        secret = (settings.staff_secret or "").encode()
        staff_proxy = StaffProxy(settings.staff, secret, parts.keyring.operator.key_hash)
    site = Site(
        public_url=parts.public_url,
        portal=settings.portal,
        clock=parts.clock,
        transactions=parts.transactions,
        sessions=parts.sessions,
        staff_proxy=staff_proxy,
        profiles=parts.profiles,
        operator_account=settings.operator_account,
        sends_mail=bool(settings.smtp_url),
        runs_transformations=settings.transformations,
        has_public_catalogue=settings.public_catalogue,
    )
    return Console(site, routes(parts))
