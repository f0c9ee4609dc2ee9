"""Find, read, backfill and erase events."""

from typing import Annotated, Any

from fastapi import APIRouter, Query, Response

from zajil.core import rawjson
from zajil.manage.events import service
from zajil.manage.events.backfill import Backfill
from zajil.manage.events.erasure import EventErasure
from zajil.manage.events.models import (
    BackfillForm,
    Count,
    EraseForm,
    EventDetail,
    EventPage,
    EventQuery,
    EventRoute,
    EventSummary,
)
from zajil.manage.events.routing import EventRouting
from zajil.manage.events.search import EventSearch
from zajil.manage.paging import Page
from zajil.web.api.context import Paging, RequestCaller


def router(search: EventSearch, routing: EventRouting, backfill: Backfill, erasure: EventErasure) -> APIRouter:
    routes = APIRouter(tags=["events"])

    @routes.get("/accounts/{account}/events", response_model=EventPage)
    async def list_events(caller: RequestCaller, account: str, query: Annotated[EventQuery, Query()]) -> Response:
        """With `include=data`, each event also has its `data`, exactly as published."""
        page = await search.page(caller, account, query)
        unasked = set() if page.search else {"search"}
        if query.include is None:
            return _json(page.model_dump_json(exclude=unasked))
        rest = page.model_dump(mode="json", exclude={"data", *unasked})
        return _json(rawjson.join({"data": list(map(_with_raw_data, page.data)), **rest}))

    @routes.get("/events/{id}", response_model=EventDetail)
    async def get_event(caller: RequestCaller, id: str) -> Response:
        return _json(rawjson.join(_with_raw_data(await caller.read(service.get_event, id))))

    @routes.get("/events/{id}/routing")
    async def explain_event(caller: RequestCaller, id: str, query: Paging) -> Page[EventRoute]:
        """For each of the account's endpoints, the event's delivery, or why it has none."""
        return await routing.explain(caller, id, query)

    @routes.post("/endpoints/{id}/backfill", status_code=202)
    async def backfill_endpoint(caller: RequestCaller, id: str, form: BackfillForm) -> Count:
        """Deliver the events that match the endpoint now and never went to it. It answers once all are queued."""
        return await backfill.run(caller, id, form)

    @routes.delete("/events/{id}", status_code=204)
    async def erase_event(caller: RequestCaller, id: str) -> None:
        """Erase an event with its deliveries and attempts."""
        await erasure.erase_event(caller, id)

    @routes.post("/accounts/{account}/events/erase", status_code=202)
    async def erase_events(caller: RequestCaller, account: str, form: EraseForm) -> Count:
        """Erase every event with this tag. It answers once all are gone."""
        return await erasure.erase_tagged(caller, account, form)

    return routes


def _with_raw_data(event: EventSummary) -> dict[str, Any]:
    fields = event.model_dump(mode="json", exclude={"data"})
    return fields | {"data": event.data} if isinstance(event, EventDetail) else fields


def _json(text: str) -> Response:
    return Response(text, media_type="application/json")
