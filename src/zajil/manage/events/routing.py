"""Say where an event went, and why each other endpoint missed it."""

from contextlib import suppress
from dataclasses import dataclass

from zajil.core.errors import Invalid
from zajil.core.matching import Subscription
from zajil.core.profiles import Profiles
from zajil.core.roles import Right
from zajil.core.versions import FIRST_VERSION, version_to_send
from zajil.db import event_versions, privacy
from zajil.engine import (
    EventWithData,
    FilterRunner,
    deliveries,
    event_search,
    events,
    miss_before_filter,
    subscriptions,
)
from zajil.manage import lookups
from zajil.manage.deliveries.models import delivery_view
from zajil.manage.endpoints import concealing
from zajil.manage.endpoints import queries as endpoints
from zajil.manage.events.models import EventRoute, Reason
from zajil.manage.events.versions import EventVersions
from zajil.manage.paging import Page, PageQuery, page_of
from zajil.manage.transactions import Caller, Transaction


@dataclass(frozen=True)
class EventRouting:
    profiles: Profiles
    filters: FilterRunner
    versions: EventVersions

    async def explain(self, caller: Caller, id: str, query: PageQuery) -> Page[EventRoute]:
        """Return one entry for each of the account's endpoints, newest first."""
        event, page, filtered = await caller.read(self._explain_before_filters, id, query)
        subjects = {}
        for number in {number for _, number in filtered.values()}:
            # Without its version, a filter cannot be asked, and the other reason stands.
            with suppress(Invalid):
                subjects[number] = events.subject_of(await self.versions.in_version(caller, event, number))
        for index, route in enumerate(page.data):
            text, number = filtered.get(route.endpoint_id, ("", None))
            if text and (subject := subjects.get(number)):
                verdict = await self.filters.verdict(event.account_id, text, subject)
                if not verdict:
                    missed = "filter_failed" if verdict is None else "filter"
                    page.data[index] = route.model_copy(update={"missed": missed})
        return page

    def _explain_before_filters(
        self, tx: Transaction, id: str, query: PageQuery
    ) -> tuple[EventWithData, Page[EventRoute], dict[str, tuple[str, int | None]]]:
        """Also return, by endpoint, the filters that may be the true reason, each with the version that it sees."""
        event = lookups.found(events.get(tx.conn, tx.actor.require(Right.READ), id), "event", id)
        rows = endpoints.page(tx.conn, tx.actor.require(Right.READ, event.account_id), query.window)
        alias, private = event_search.aliases(tx.conn, [event]).get(id), privacy.types(tx.conn)
        sent = {
            it.endpoint_id: delivery_view(it, tx.now)
            for it in deliveries.of_event(tx.conn, id, [row.id for row in rows])
        }
        missed: dict[str, Reason] = {}
        filtered, history = {}, event_versions.histories(tx.conn).get(event.type)
        unsent = subscriptions.of_endpoints(tx.conn, [row.id for row in rows if row.id not in sent], self.profiles)
        for row in rows:
            if subscription := unsent.get(row.id):
                miss = miss_before_filter(subscription, event, alias, private)
                missed[row.id] = miss or _reason_despite_a_match(subscription, row.created_at > event.created_at)
                if subscription.filter and not (miss or event.payload_expired):
                    published, chosen = event.version or FIRST_VERSION, subscription.chosen(event.type)
                    filtered[row.id] = subscription.filter, version_to_send(history, published, row.key, chosen)
        page = page_of(
            query,
            rows,
            lambda row: EventRoute(
                endpoint_id=row.id,
                url=concealing.url_of(tx.actor, row),
                delivery=sent.get(row.id),
                missed=missed.get(row.id),
            ),
            order="position",
        )
        return event, page, filtered


def _reason_despite_a_match(subscription: Subscription, is_newer_than_event: bool) -> Reason:
    if is_newer_than_event:
        return "created_later"
    # A passthrough endpoint gets a provider's request once, under another of the events that it held.
    return "passthrough" if subscription.passes_through else "changed"
