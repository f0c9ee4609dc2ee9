"""The delivery log; retry, replay and cancel; and polling, for receivers that take no inbound traffic."""

import asyncio
from typing import Annotated

from fastapi import APIRouter, Query, Request
from fastapi.responses import StreamingResponse

from zajil.manage.deliveries import export, service
from zajil.manage.deliveries.commands import DeliveryCommands, Verb
from zajil.manage.deliveries.export import ExportQuery
from zajil.manage.deliveries.models import (
    BulkForm,
    BulkResult,
    DeliveryDetail,
    DeliveryFilter,
    DeliveryQuery,
    DeliverySummary,
    Summary,
)
from zajil.manage.deliveries.polling import AckForm, Acknowledged, Polled, PollForm, Polling
from zajil.manage.deliveries.service import Deliveries
from zajil.manage.paging import Page
from zajil.web.api.context import RequestCaller


def router(deliveries: Deliveries, commands: DeliveryCommands) -> APIRouter:
    routes = APIRouter(tags=["deliveries"])

    @routes.get("/accounts/{account}/deliveries")
    async def list_deliveries(
        caller: RequestCaller, account: str, query: Annotated[DeliveryQuery, Query()]
    ) -> Page[DeliverySummary]:
        """`status=dead` lists the dead letters."""
        return await caller.read(service.list_deliveries, account, query)

    @routes.get("/accounts/{account}/deliveries/summary")
    async def summarise_deliveries(
        caller: RequestCaller, account: str, filter: Annotated[DeliveryFilter, Query()]
    ) -> Summary:
        return await caller.read(service.summarise, account, filter)

    @routes.get(
        "/accounts/{account}/deliveries/export",
        response_class=StreamingResponse,
        responses={200: {"content": {"text/csv": {}, "application/x-ndjson": {}}}},
    )
    async def export_deliveries(
        caller: RequestCaller, account: str, query: Annotated[ExportQuery, Query()]
    ) -> StreamingResponse:
        """All that match, newest first, as CSV or JSON Lines."""
        made = await export.export_deliveries(caller, account, query)
        return StreamingResponse(made.chunks, media_type=made.media_type, headers=made.headers)

    @routes.get("/deliveries")
    async def list_all_deliveries(
        caller: RequestCaller, query: Annotated[DeliveryQuery, Query()]
    ) -> Page[DeliverySummary]:
        """Those of every account, for staff."""
        return await caller.read(service.list_all_deliveries, query)

    @routes.get("/deliveries/{id}")
    async def get_delivery(caller: RequestCaller, id: str) -> DeliveryDetail:
        return await caller.read(deliveries.get, id)

    def add_command(verb: Verb, description: str) -> None:
        @routes.post(f"/deliveries/{{id}}/{verb}", status_code=202, name=f"{verb}_delivery", description=description)
        async def one(caller: RequestCaller, id: str) -> DeliverySummary:
            return await commands.apply_to_one(caller, verb, id)

        @routes.post(f"/accounts/{{account}}/deliveries/{verb}", status_code=202, name=f"{verb}_deliveries")
        async def many(caller: RequestCaller, account: str, form: BulkForm | None = None) -> BulkResult:
            """The same for all that match, skipping any in flight. It answers once all are changed."""
            return await commands.apply_to_many(caller, verb, account, form or BulkForm())

    add_command("retry", "Bring a pending delivery's next attempt forward to now.")
    add_command("replay", "Start a finished delivery again: the same id and bytes, on a fresh schedule.")
    add_command("cancel", "Make a waiting delivery a dead letter.")
    return routes


def polling_router(polling: Polling) -> APIRouter:
    routes = APIRouter(tags=["polling"])

    @routes.post("/endpoints/{id}/poll")
    async def poll_endpoint(caller: RequestCaller, id: str, request: Request, form: PollForm | None = None) -> Polled:
        """Lease the oldest deliveries, as the signed requests that would have been sent."""
        gone = asyncio.create_task(_disconnected(request))
        try:
            return await polling.poll(caller, id, form or PollForm(), gone)
        finally:
            gone.cancel()

    @routes.post("/endpoints/{id}/ack")
    async def acknowledge(caller: RequestCaller, id: str, form: AckForm | None = None) -> Acknowledged:
        """A failed delivery returns on its profile's schedule, a released one at once. Stale receipts are ignored."""
        return await caller.change(polling.acknowledge, id, form or AckForm())

    return routes


async def _disconnected(request: Request) -> None:
    while (await request.receive())["type"] != "http.disconnect":
        pass
