"""The sections that `[portal]` may leave out, and the paths that belong to each.

Requests, links and redirects are all judged by this one table, so a page cannot be hidden and yet be served.
"""

import re
from collections.abc import Collection
from typing import NamedTuple

from zajil.core.profiles import Profiles
from zajil.core.roles import Actor, Right
from zajil.infra.settings.portal import Portal, Section
from zajil.manage.access.portal import uses_automation_secret
from zajil.manage.transactions import Caller


class _Pages(NamedTuple):
    first: str
    needs: Right
    paths: str


_WITHIN = "/accounts/[^/]+"
# A dead letter's page is its delivery's, so either section brings it.
_A_DELIVERY = "/deliveries/.+"

_SECTIONS: dict[Section, _Pages] = {
    "overview": _Pages("/accounts/{}", Right.READ, _WITHIN),
    "endpoints": _Pages("/accounts/{}/endpoints", Right.READ, f"{_WITHIN}/(endpoints|new-endpoint)|/endpoints/.+"),
    "events": _Pages("/accounts/{}/events", Right.READ, f"{_WITHIN}/events(/.*)?|/events/.+"),
    "log": _Pages("/accounts/{}/deliveries", Right.READ_DELIVERIES, f"{_WITHIN}/deliveries(/.*)?|{_A_DELIVERY}"),
    "dead_letters": _Pages(
        "/accounts/{}/dead-letters", Right.READ_DELIVERIES, f"{_WITHIN}/dead-letters(/.*)?|{_A_DELIVERY}"
    ),
    "sources": _Pages("/accounts/{}/sources", Right.MANAGE, f"{_WITHIN}/(sources|new-source)|/sources/.+"),
    "automation": _Pages("/accounts/{}/automation", Right.MANAGE, f"{_WITHIN}/automation(/.*)?"),
    "catalogue": _Pages("/catalogue", Right.READ_DELIVERIES, "/catalogue(/.*)?|/new-event-type|/unknown-event-types"),
    "keys": _Pages("/accounts/{}/keys", Right.OWN, f"({_WITHIN})?/(keys(/.*)?|new-key)"),
    "portal_links": _Pages(
        "/accounts/{}/portal-links", Right.MANAGE, f"{_WITHIN}/(portal-links(/.*)?|new-portal-link)"
    ),
    "usage": _Pages("/accounts/{}/usage", Right.READ, f"{_WITHIN}/usage(/export)?"),
    "audit": _Pages("/accounts/{}/audit", Right.MANAGE, f"({_WITHIN})?/audit"),
    "settings": _Pages("/accounts/{}/settings", Right.OWN, f"{_WITHIN}/(settings|delete)"),
}
# The router lets a path end in a line break, so these must too.
_PATHS = {name: re.compile(f"(?:{pages.paths})$", re.DOTALL) for name, pages in _SECTIONS.items()}

CLOSED = "#closed"
"""What a template gets for the address of a page that is left out."""
# Users' text cannot look like this, since its angle brackets and quotes are escaped.
_CLOSED_LINK = re.compile(rf'<a\b([^>]*?) href="{CLOSED}"([^>]*)>(.*?)</a>', re.DOTALL)
_ICON = re.compile("<svg.*?</svg>", re.DOTALL)


async def left_out_for(caller: Caller, portal: Portal, profiles: Profiles) -> frozenset[Section]:
    """Staff see everything."""
    if caller.actor.scope.account_id is None:
        return frozenset()
    if listed := portal.sections:
        return frozenset(_SECTIONS.keys() - listed)
    # Someone who may not manage is refused it in any case.
    is_unused = caller.actor.may(Right.MANAGE) and not await caller.read(uses_automation_secret, profiles)
    return frozenset(["automation"] if is_unused else [])


def sections_of(path: str) -> set[Section]:
    return {name for name, pattern in _PATHS.items() if pattern.match(path)}


def is_closed(path: str, left_out: Collection[Section]) -> bool:
    return any(_PATHS[name].match(path) for name in left_out) and sections_of(path).issubset(left_out)


def first_page(actor: Actor, left_out: Collection[Section]) -> str | None:
    offered = (pages for name, pages in _SECTIONS.items() if name not in left_out and actor.may(pages.needs))
    return next((pages.first.format(actor.scope.account_id) for pages in offered), None)


def without_closed_links(html: str) -> str:
    """A link that only invites somewhere is dropped. One around an id, a URL or a figure keeps that, unlinked."""

    def unlink(link: re.Match[str]) -> str:
        attributes, content = link[1] + link[2], link[3]
        holds_a_fact = "<" in _ICON.sub("", content) and 'class="button' not in attributes
        return f"<a{attributes}>{content}</a>" if holds_a_fact else ""

    return _CLOSED_LINK.sub(unlink, html) if CLOSED in html else html
