"""What accounts have used, and whose deliveries are late."""

from typing import Annotated, Any

from fastapi import APIRouter, Query
from fastapi.responses import StreamingResponse

from zajil.manage.exports import Export
from zajil.manage.paging import Page
from zajil.manage.usage import service
from zajil.manage.usage.models import AccountUsageQuery, DelayedEndpoints, DelayQuery, Usage, UsageQuery
from zajil.web.api.context import RequestCaller

_JSON_OR_CSV: dict[str, Any] = {"response_model": Page[Usage], "responses": {200: {"content": {"text/csv": {}}}}}


def router() -> APIRouter:
    routes = APIRouter(tags=["usage"])

    @routes.get("/usage", **_JSON_OR_CSV)
    async def list_usage(
        caller: RequestCaller, query: Annotated[UsageQuery, Query()]
    ) -> Page[Usage] | StreamingResponse:
        """For staff: every account's counts, deleted ones included, by account and then oldest first."""
        if query.format == "csv":
            return _download(await service.export_usage(caller, query))
        return await caller.read(service.list_usage, query)

    @routes.get("/accounts/{account}/usage", **_JSON_OR_CSV)
    async def list_account_usage(
        caller: RequestCaller, account: str, query: Annotated[AccountUsageQuery, Query()]
    ) -> Page[Usage] | StreamingResponse:
        """Oldest first. Retention, erasure and deleting an endpoint do not lower these counts."""
        if query.format == "csv":
            return _download(await service.export_account_usage(caller, account, query))
        return await caller.read(service.list_account_usage, query, account)

    @routes.get("/delays")
    async def list_delays(caller: RequestCaller, query: Annotated[DelayQuery, Query()]) -> DelayedEndpoints:
        """For staff: the endpoints whose deliveries have waited longest, with the reason for each."""
        return await caller.read(service.list_delays, query)

    return routes


def _download(export: Export) -> StreamingResponse:
    return StreamingResponse(export.chunks, media_type=export.media_type, headers=export.headers)
