"""Events and where each went, sending past ones to an endpoint, and erasing them."""

from dataclasses import dataclass
from functools import partial

from starlette.responses import Response
from starlette.routing import Route

from zajil.core.clock import HOUR, Micros, rfc3339, to_datetime
from zajil.core.roles import Right
from zajil.manage.endpoints.service import Endpoints
from zajil.manage.events import service as events
from zajil.manage.events.backfill import Backfill
from zajil.manage.events.erasure import EventErasure
from zajil.manage.events.models import BackfillForm, EraseForm, EventPage, EventQuery
from zajil.manage.events.routing import EventRouting
from zajil.manage.events.search import EventSearch
from zajil.manage.sources.service import account_of_source
from zajil.web.console.forms import TypedForm
from zajil.web.console.pages.endpoints import endpoint_to_change
from zajil.web.console.pages.filters import read_filters, time_of_count
from zajil.web.console.routing import form_page, page
from zajil.web.console.visit import Visit

_FILTERS = ("type", "group_id", "tag", "source_id", "since", "until", "filter")


@dataclass(frozen=True)
class EventPages:
    search: EventSearch
    routing: EventRouting
    backfill: Backfill
    erasure: EventErasure
    endpoints: Endpoints

    def routes(self) -> list[Route]:
        return [
            page("/accounts/{account}/events", partial(list_events, self.search)),
            form_page("/accounts/{account}/events/erase", self.erase_by_tag),
            page("/events/{id}", self.show_event),
            form_page("/endpoints/{id}/backfill", self.send_past_events),
        ]

    async def show_event(self, visit: Visit) -> Response:
        event = await visit.caller.read(events.get_event, visit.path("id"))
        await visit.enter(event.account_id)
        found = await self.routing.explain(visit.caller, event.id, visit.paging())
        # The source may be deleted, or be one that the operator shares from another account.
        has_source = event.source_id and await visit.caller.read(account_of_source, event.source_id)
        return visit.render("events/show.html", event=event, has_source=has_source, routes=found, watch=found)

    async def send_past_events(self, visit: Visit) -> Response:
        """A GET with `since` counts them. The form that it shows sends them, but none that came after the count."""
        endpoint, now = await endpoint_to_change(visit, self.endpoints), visit.site.clock.now()
        is_asked = "since" in visit.request.query_params
        form = TypedForm(visit.request.query_params if is_asked else None, {"since": _minute(now - 72 * HOUR)})
        wanted, count, counted_at = None, None, to_datetime(time_of_count(visit))
        if is_asked and "change" not in form:
            with form.checking():
                asked = BackfillForm.model_validate(read_filters(form, ("since", "until")))
                wanted = BackfillForm(
                    since=asked.since,
                    until=min(asked.until or counted_at, counted_at),
                    include_older="include_older" in form,
                    dry_run=not visit.is_post,
                )
                count = (await self.backfill.run(visit.caller, endpoint.id, wanted)).count
                if visit.is_post:
                    log = f"/accounts/{endpoint.account_id}/deliveries"
                    return visit.redirect(log, done="backfill", count=count, endpoint_id=endpoint.id)
        return visit.render(
            "endpoints/backfill.html",
            form=form,
            endpoint=endpoint,
            wanted=wanted,
            count=count,
            counted_at=counted_at.isoformat(),
        )

    async def erase_by_tag(self, visit: Visit) -> Response:
        """A GET with `tag` counts them, and the form that it shows erases them."""
        visit.actor.require(Right.OPERATE)
        account_id, form, count = visit.path("account"), TypedForm(visit.request.query_params), None
        if tag := form.text("tag"):
            with form.checking():
                wanted = EraseForm(tag=tag, dry_run=not visit.is_post)
                count = (await self.erasure.erase_tagged(visit.caller, account_id, wanted)).count
                if visit.is_post:
                    return visit.redirect(f"/accounts/{account_id}/events", done="erased", count=count)
        return visit.render("events/erase.html", form=form, tag=tag, count=count)


async def list_events(search: EventSearch, visit: Visit) -> Response:
    visit.actor.require(Right.READ)
    form, listed = TypedForm(visit.request.query_params), EventPage(data=[], next_cursor=None)
    filters = read_filters(form, _FILTERS)
    with form.checking():
        query = EventQuery.model_validate(filters | visit.paging().model_dump())
        listed = await search.page(visit.caller, visit.path("account"), query)
    return visit.render("events/list.html", form=form, filters=filters, events=listed, watch=listed)


def _minute(moment: Micros) -> str:
    return rfc3339(moment)[: len("2026-01-01T00:00")]
