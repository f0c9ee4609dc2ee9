"""Decide where each event goes, and whether it may. All of this comes before the shared transaction."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from zajil.core import urls
from zajil.core.clock import DAY, Clock, Micros
from zajil.core.errors import Invalid, NotFound
from zajil.core.matching import Subscription, Subscriptions
from zajil.core.profiles import Profiles
from zajil.core.tagging import tags_in
from zajil.core.versions import FIRST_VERSION
from zajil.engine.publish.catalogue import Catalogue
from zajil.engine.publish.filter_runner import FilterRunner
from zajil.engine.publish.requests import NewEvent, PublishRequest
from zajil.engine.publish.subscription_cache import AccountRoutes
from zajil.engine.publish.versioning import Versioned, Versioner
from zajil.engine.queue.endpoint_limits import Versions
from zajil.infra.compression import compress
from zajil.infra.settings import Settings
from zajil.journal.system_events import is_operators_copy

MAX_DELIVERIES_PER_REQUEST = 100_000
FURTHEST_AHEAD: Micros = 90 * DAY

# A commit's weight estimates its cost, in deliveries. These give the rest of its work in the same unit.
_PUBLICATION_WEIGHT, _EVENT_WEIGHT, _BYTES_PER_WEIGHT = 8, 2, 768
_EVENTS_BETWEEN_YIELDS = 100
_BYTES_DOWNGRADED_AT_ONCE = 2**20
_NO_ENDPOINT = ""


class Route(NamedTuple):
    recipients: Sequence[Subscription]
    """Any endpoints for all accounts come last."""
    run: urls.CheckedUrl | None = None
    refusal: Invalid | NotFound | None = None
    """The writer raises it, because a repeated idempotency key gets its first answer whatever has changed since."""
    failed: frozenset[Subscription] = frozenset()
    """The recipients whose filter failed. Each gets a dead letter."""
    versioned: Versioned | None = None

    def delivery_count(self) -> int:
        """The account may read this, so it leaves out the endpoints for all accounts."""
        count = len(self.recipients)
        while count and self.recipients[count - 1].all_accounts:
            count -= 1
        return count

    def forwarded_to(self) -> set[str]:
        """Return the passthrough endpoints that this event serves.

        A failed filter counts as a blank id: its dead letter needs the request stored, but a later event may still
        carry the request to that endpoint.
        """
        return {_NO_ENDPOINT if it in self.failed else it.endpoint_id for it in self.recipients if it.passes_through}


@dataclass(slots=True)
class Routed:
    request: PublishRequest
    routes: list[Route]
    weight: int
    versions: Versions
    is_fresh: bool
    """Whether the account was read after this arrived. If so, a change since then counts as coming after it."""
    fans_out_later: bool = False
    """Whether the commit may leave deliveries for `FanOut` to insert."""

    def part(self, span: slice) -> "Routed":
        request = replace(self.request, events=self.request.events[span])
        routes = self.routes[span]
        weight = _PUBLICATION_WEIGHT + sum(map(weigh, request.events, routes))
        if not span.start:
            weight += _weigh_original(request)
        return Routed(request, routes, weight, self.versions, self.is_fresh)


def weigh(event: NewEvent, route: Route) -> int:
    size = len(event.data) + (len(route.versioned.packed or b"") if route.versioned else 0)
    return _EVENT_WEIGHT + size // _BYTES_PER_WEIGHT + len(route.recipients) + len(event.tags) + len(event.found_tags)


def too_many_deliveries() -> Invalid:
    reason = f"This batch makes over {MAX_DELIVERIES_PER_REQUEST:,} deliveries. Send fewer events at once."
    return Invalid(reason, field="events", code="too_many_deliveries")


def is_forwarded(routes: Sequence[Route]) -> bool:
    return any(it.passes_through for route in routes for it in route.recipients)


def _weigh_original(request: PublishRequest) -> int:
    return len(request.original.request.body) // _BYTES_PER_WEIGHT if request.original else 0


class Router:
    def __init__(
        self, settings: Settings, profiles: Profiles, clock: Clock, filters: FilterRunner, versioner: Versioner
    ) -> None:
        self._versioner = versioner
        self._clock = clock
        self._filters = filters
        self._settings = settings
        self._profiles = profiles

    async def route(
        self, request: PublishRequest, account: AccountRoutes, catalogue: Catalogue, *, is_fresh: bool
    ) -> Routed:
        is_checked, strict = request.source in ("publisher", "outbox"), self._settings.strict_event_types
        routes: list[Route] = []
        weight = _PUBLICATION_WEIGHT
        in_original = (private := catalogue.private) and _private_types_in_original(request, private)
        for_all = catalogue.for_all_accounts
        are_choosy = account.subscriptions.are_choosy or (for_all is not None and for_all.are_choosy)
        versioned = catalogue.versioned
        by_type, by_source = catalogue.tags_from, request.tags_from
        for event in request.events:
            if by_source or event.type in by_type:
                event.found_tags = tags_in(event.data, [*by_type.get(event.type, ()), *by_source])
            try:
                route = self._route(account.subscriptions, event)
                if for_all is not None and event.endpoint_ids is None and not _is_a_copy(request, event):
                    matching = for_all.matching(event.type, event.groups, event.alias)
                    route = Route([*route.recipients, *(it for it in matching if it.endpoint_id != event.sender_id)])
                if private and (in_original or event.type in private):
                    route = Route(_entitled(route.recipients, event, private, in_original), route.run)
                title = event.type
                if (is_versioned := title in versioned) or event.version != FIRST_VERSION:
                    title = catalogue.title(event.type, event.version)
                if is_checked and catalogue.concerns(title, strict=strict):
                    await catalogue.check(request.account_id, title, event.data, strict=strict)
                if are_choosy and event.endpoint_ids is None:
                    wanting = [it for it in route.recipients if it.wants_source(event.source_id)]
                    if request.original is None:
                        wanting = [it for it in wanting if not it.passes_through]
                    route = Route(wanting)
                    if not is_versioned:
                        subject = event.subject(request.account_id)
                        recipients, failed = await self._filters.sort(request.account_id, wanting, subject)
                        route = Route(recipients, failed=failed)
            except (Invalid, NotFound) as refusal:
                route = Route((), refusal=refusal.with_traceback(None))
            routes.append(route)
            event.compressed = event.compressed or compress(event.data)
            weight += weigh(event, route)
            if route.refusal and event.idempotency_key is None:
                # It cannot be a repeat, so nothing after it will be stored.
                break
            if len(routes) % _EVENTS_BETWEEN_YIELDS == 0:
                await asyncio.sleep(0)
        if versioned and (left := [at for at in range(len(routes)) if request.events[at].type in versioned]):
            await self._route_by_version(request, catalogue, routes, left)
            weight = _PUBLICATION_WEIGHT + sum(map(weigh, request.events, routes))
        if request.original:
            if are_choosy and is_forwarded(routes):
                request.original.compress()
                weight += _weigh_original(request)
            else:
                request = replace(request, original=None)
        return Routed(request, routes, weight, Versions(account.version, catalogue.version or 0), is_fresh)

    async def _route_by_version(
        self, request: PublishRequest, catalogue: Catalogue, routes: list[Route], left: Sequence[int]
    ) -> None:
        """Downgrade and filter the events at the positions that are `left`. Many share one trip to the sandbox."""

        async def finish(at: int) -> None:
            event, route = request.events[at], routes[at]
            try:
                found = await self._versioner.sort(catalogue, request.account_id, event, route.recipients)
                routes[at] = Route(found[0], route.run, route.refusal, *found[1:])
            except Invalid as refusal:
                routes[at] = Route((), refusal=refusal.with_traceback(None))

        if len(left) == 1:
            await finish(left[0])
            return
        largest = max(len(request.events[at].data) for at in left)
        at_once = max(1, min(_EVENTS_BETWEEN_YIELDS, _BYTES_DOWNGRADED_AT_ONCE // largest))
        for start in range(0, len(left), at_once):
            await asyncio.gather(*map(finish, some := left[start : start + at_once]))
            if any(routes[at].refusal and request.events[at].idempotency_key is None for at in some):
                del routes[some[-1] + 1 :]
                break

    def _route(self, subscriptions: Subscriptions, event: NewEvent) -> Route:
        if event.deliver_at is not None and event.deliver_at > self._clock.wall() + FURTHEST_AHEAD:
            raise Invalid("Use a time at most 90 days ahead.", field="deliver_at")
        if event.endpoint_ids is None:
            recipients = subscriptions.matching(event.type, event.groups, event.alias)
        else:
            recipients = [_named(subscriptions, id) for id in dict.fromkeys(event.endpoint_ids)]
        if event.sender_id is not None:
            recipients = [recipient for recipient in recipients if recipient.endpoint_id != event.sender_id]
        if event.url is None:
            return Route(recipients)
        return Route(recipients, self._run_url(event.url, recipients if event.endpoint_ids else []))

    def _run_url(self, url: str, named: Sequence[Subscription]) -> urls.CheckedUrl:
        profile = self._profiles.get(named[0].profile) if len(named) == 1 else None
        if profile is None or not profile.takes_run_url:
            raise Invalid("To give a URL, name exactly one rolchat-automation endpoint in endpoint_ids.", field="url")
        if internal_origin := named[0].internal_origin:
            checked = urls.parse(url, self._settings.reach(internal=True))
            if urls.origin(checked.url) == internal_origin:
                return checked
        return urls.parse(url, self._settings.reach(internal=False))


def _is_a_copy(request: PublishRequest, event: NewEvent) -> bool:
    return request.source == "zajil" and is_operators_copy(request.account_id, event.type, event.data)


def _named(subscriptions: Subscriptions, id: str) -> Subscription:
    if id not in subscriptions.by_id:
        raise NotFound(f"This account has no endpoint {id!r}. Check the id.", field="endpoint_ids")
    if subscriptions.by_id[id].passes_through:
        raise Invalid(f"{id!r} takes only providers' own requests. Name another endpoint.", field="endpoint_ids")
    return subscriptions.by_id[id]


def _private_types_in_original(request: PublishRequest, private: frozenset[str]) -> frozenset[str]:
    """A passthrough endpoint gets the provider's whole request, so it needs the right to every type in it."""
    return private.intersection(event.type for event in request.events) if request.original else frozenset()


def _entitled(
    recipients: Sequence[Subscription], event: NewEvent, private: frozenset[str], in_original: frozenset[str]
) -> Sequence[Subscription]:
    """Keep private events from the endpoints that the operator has not subscribed to them."""
    if in_original:
        recipients = [it for it in recipients if not it.passes_through or in_original.issubset(it.private_types)]
    if event.type not in private:
        return recipients
    if event.endpoint_ids is not None:
        for named in recipients:
            if event.type not in named.private_types:
                reason = f"{event.type} is private, and the operator has not subscribed {named.endpoint_id!r} to it."
                raise Invalid(reason, field="endpoint_ids", code="private_type")
    return [it for it in recipients if event.type in it.private_types]
