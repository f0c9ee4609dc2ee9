"""Configuration as code."""

import json
from typing import Annotated, Any

from fastapi import APIRouter, Query, Request, Response

from zajil.core.documents import Number, to_json
from zajil.manage.apply.export import Exporter
from zajil.manage.apply.models import Configuration, ExportQuery, Plan
from zajil.manage.apply.service import Applier
from zajil.web.api.context import RequestCaller
from zajil.web.api.native_route import NativeRoute


class _RequestWithDigits(Request):
    async def json(self) -> Any:
        return json.loads(await self.body(), parse_float=Number)


class _ConfigurationRoute(NativeRoute):
    request_class = _RequestWithDigits


def router(applier: Applier, exporter: Exporter) -> APIRouter:
    routes = APIRouter(tags=["configuration"], route_class=_ConfigurationRoute)

    @routes.get("/configuration", response_model=dict[str, Any])
    async def export_configuration(caller: RequestCaller, query: Annotated[ExportQuery, Query()]) -> Response:
        """The event types, and the accounts with their endpoints and sources. Applying it changes nothing."""
        return Response(to_json(await exporter.export(caller, query)), media_type="application/json")

    @routes.patch("/configuration")
    async def apply_configuration(caller: RequestCaller, form: Configuration) -> Plan:
        """Create or change what it declares, whole or not at all. A `catalogue` key may give only `event_types`."""
        return await applier.apply(caller, form)

    return routes
