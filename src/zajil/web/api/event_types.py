"""The catalogue."""

from typing import Annotated, Any

from fastapi import APIRouter, Query, Request, Response

from zajil.manage.event_types import adoption, browsing, service, versions
from zajil.manage.event_types.models import (
    AccountOnVersion,
    AccountsQuery,
    CatalogueEntry,
    EventTypeChange,
    EventTypeForm,
    EventTypeVersion,
    VersionChange,
    VersionForm,
    as_written,
    version_as_written,
)
from zajil.manage.event_types.reference import PublicCatalogue
from zajil.manage.event_types.service import EventTypes
from zajil.manage.paging import Page
from zajil.web.api.context import Paging, RequestCaller
from zajil.web.api.native_route import exactly


def router(event_types: EventTypes, public: PublicCatalogue) -> APIRouter:
    routes = APIRouter(tags=["event types"])

    @routes.get("/event-types", response_model=Page[CatalogueEntry])
    async def list_event_types(caller: RequestCaller, query: Paging) -> Response:
        return exactly(await caller.read(service.list_event_types, query))

    @routes.put("/event-types/{name}", response_model=CatalogueEntry, responses={201: {"model": CatalogueEntry}})
    async def save_event_type(caller: RequestCaller, name: str, form: EventTypeForm, request: Request) -> Response:
        checked = await event_types.check_entry(caller.actor, name, as_written(form, await request.body())._asdict())
        await event_types.check_later_versions(caller, name, checked.written)
        entry, is_new = await caller.change(service.save_event_type, checked)
        return exactly(entry, status=201 if is_new else 200)

    @routes.get("/event-types/{name}", response_model=CatalogueEntry)
    async def get_event_type(caller: RequestCaller, name: str) -> Response:
        return exactly(await caller.read(service.get_event_type, name))

    @routes.patch("/event-types/{name}", response_model=CatalogueEntry)
    async def change_event_type(caller: RequestCaller, name: str, form: EventTypeChange) -> Response:
        enforces = form.enforced and "enforced" in form.model_fields_set
        checked = await event_types.check_enforcing(caller, name) if enforces else None
        return exactly(await caller.change(service.patch_event_type, name, form, checked))

    @routes.delete("/event-types/{name}", status_code=204)
    async def delete_event_type(caller: RequestCaller, name: str) -> None:
        await caller.change(service.delete_event_type, name)

    @routes.get("/event-types/{name}/versions", response_model=Page[EventTypeVersion])
    async def list_event_type_versions(caller: RequestCaller, name: str, query: Paging) -> Response:
        """Oldest first, and all on one page."""
        return exactly(Page(data=await caller.read(versions.list_versions, name), next_cursor=None))

    one = "/event-types/{name}/versions/{version}"

    @routes.put(one, response_model=EventTypeVersion, responses={201: {"model": EventTypeVersion}})
    async def save_event_type_version(
        caller: RequestCaller, name: str, version: int, form: VersionForm, request: Request
    ) -> Response:
        written = version_as_written(form, await request.body())
        checked = await event_types.versions.check_one(caller, name, version, written)
        saved, is_new = await caller.change(versions.save_version, checked)
        return exactly(saved, status=201 if is_new else 200)

    @routes.get(one, response_model=EventTypeVersion)
    async def get_event_type_version(caller: RequestCaller, name: str, version: int) -> Response:
        return exactly(await caller.read(versions.get_version, name, version))

    @routes.patch(one, response_model=EventTypeVersion)
    async def deprecate_event_type_version(
        caller: RequestCaller, name: str, version: int, form: VersionChange
    ) -> Response:
        return exactly(await caller.change(versions.set_sunset_date, name, version, form.sunset_date))

    @routes.delete(one, status_code=204)
    async def delete_event_type_version(caller: RequestCaller, name: str, version: int) -> None:
        await caller.change(versions.delete_version, name, version)

    @routes.get(f"{one}/accounts")
    async def list_accounts_on_version(
        caller: RequestCaller, name: str, version: int, query: Annotated[AccountsQuery, Query()]
    ) -> Page[AccountOnVersion]:
        return await caller.read(adoption.list_accounts, name, version, query)

    @routes.get("/unknown-event-types")
    async def list_unknown_event_types(caller: RequestCaller) -> browsing.UnknownEventTypes:
        """The types of stored events that are not in the catalogue, the most recently published first."""
        return await browsing.list_unknown_types(caller)

    @routes.get("/catalogue/openapi.json", response_model=dict[str, Any])
    async def export_event_types() -> Response:
        """The catalogue as OpenAPI 3.1, without its private, flagged and archived types."""
        return Response((await public.read()).openapi_json, media_type="application/json")

    return routes
