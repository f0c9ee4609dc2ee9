"""The sections of the portal that each route belongs to, for keys that were made in a portal."""

import re

from fastapi import Request

from zajil.infra.settings.portal import Portal, Section
from zajil.manage.access.portal import A_DELIVERY, require_offered
from zajil.web.api.context import PREFIX

_WITHIN = "(/accounts/{account})?"
# The first that matches the start of a route's path counts.
_SECTIONS: dict[str, tuple[Section, ...]] = {
    f"{_WITHIN}/deliveries(/export)?$": ("log",),
    f"{_WITHIN}/deliveries|/plugins/{{id}}/webhook-dlq": A_DELIVERY,
    f"{_WITHIN}/(endpoints|previews)|/plugins/{{id}}/webhook-secret|/webhooks/test-signature": ("endpoints",),
    f"{_WITHIN}/events": ("events",),
    f"{_WITHIN}/sources|/refused-requests|/assignments": ("sources",),
    f"{_WITHIN}/automation": ("automation",),
    "/event-types|/unknown-event-types|/catalogue": ("catalogue",),
    "/keys": ("keys",),
    f"{_WITHIN}/portal-links|/sign-in-links": ("portal_links",),
    f"{_WITHIN}/usage": ("usage",),
    f"{_WITHIN}/audit": ("audit",),
    "/accounts(/{account})?$": ("settings",),
}


def sections_of(route: str) -> tuple[Section, ...]:
    return next((sections for pattern, sections in _SECTIONS.items() if re.match(pattern, route)), ())


async def refuse_what_the_portal_leaves_out(portal: Portal, request: Request) -> None:
    if (actor := request.scope["zajil.caller"].actor).is_bound_by_portal:
        route = request.scope["route"].path.removeprefix(PREFIX)
        lists_dead_letters = route.endswith("/deliveries") and request.query_params.getlist("status") == ["dead"]
        require_offered(portal, actor, *(A_DELIVERY if lists_dead_letters else sections_of(route)))
