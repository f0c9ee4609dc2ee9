"""Endpoints, their secrets, previews of a filter and a transformation, and test requests."""

from typing import Any

from fastapi import APIRouter, Request, Response

from zajil.core import rawjson
from zajil.core.errors import Invalid
from zajil.infra.settings.portal import Portal
from zajil.manage.access.portal import A_DELIVERY, require_offered
from zajil.manage.endpoints import secrets
from zajil.manage.endpoints.models import Approval, CreatedEndpoint, Endpoint, EndpointChange, NewEndpoint
from zajil.manage.endpoints.ping import EndpointTester, PingResult, TestEvent
from zajil.manage.endpoints.previews import Preview, Previewer, PreviewForm
from zajil.manage.endpoints.recovery import EndpointRecovery, Missed, RecoveryForm
from zajil.manage.endpoints.secrets import EndpointSecrets, ReplacedSecret, RevealedSecret, Rotation, SecretChoice
from zajil.manage.endpoints.service import Endpoints
from zajil.manage.endpoints.verification import Verification
from zajil.manage.paging import Page
from zajil.web.api.context import Paging, RequestCaller
from zajil.web.api.native_route import NativeRoute, exactly


def router(endpoints: Endpoints) -> APIRouter:
    router = APIRouter(tags=["endpoints"], route_class=NativeRoute)

    @router.post("/accounts/{account}/endpoints", status_code=201, response_model=CreatedEndpoint)
    async def create_endpoint(caller: RequestCaller, account: str, form: NewEndpoint) -> Response:
        await endpoints.before_create(caller, account, form)
        return await caller.change(lambda tx: exactly(endpoints.create(tx, account, form), status=201))

    @router.get("/accounts/{account}/endpoints", response_model=Page[Endpoint])
    async def list_endpoints(caller: RequestCaller, account: str, query: Paging) -> Response:
        return exactly(await caller.read(endpoints.list, account, query))

    @router.get("/endpoints/{id}", response_model=Endpoint)
    async def get_endpoint(caller: RequestCaller, id: str) -> Response:
        return exactly(await caller.read(endpoints.get, id))

    @router.patch("/endpoints/{id}", response_model=Endpoint)
    async def change_endpoint(caller: RequestCaller, id: str, form: EndpointChange) -> Response:
        """Changing the URL's origin clears the stored credentials and headers."""
        await endpoints.before_change(caller, id, form)
        return await caller.change(lambda tx: exactly(endpoints.change(tx, id, form)))

    @router.delete("/endpoints/{id}", status_code=204)
    async def delete_endpoint(caller: RequestCaller, id: str) -> None:
        """Its deliveries are dropped too."""
        await caller.change(endpoints.delete, id)
        await endpoints.after_delete(caller, id)

    return router


def verification_router(verification: Verification) -> APIRouter:
    routes = APIRouter(tags=["endpoints"], route_class=NativeRoute)

    @routes.post("/endpoints/{id}/verify")
    async def verify_endpoint(caller: RequestCaller, id: str) -> PingResult:
        """Send a challenge now, and return the attempt. It has no `cause` if the URL echoed the challenge."""
        return await verification.challenge(caller, id)

    @routes.post("/endpoints/{id}/approve", response_model=Endpoint)
    async def approve_endpoint(caller: RequestCaller, id: str, form: Approval | None = None) -> Response:
        """Count its present URL as verified, with no challenge. For the operator."""
        await verification.before_approve(caller, id)
        return await caller.change(lambda tx: exactly(verification.approve(tx, id, form or Approval())))

    return routes


def recovery_router(recovery: EndpointRecovery, portal: Portal) -> APIRouter:
    routes = APIRouter(tags=["endpoints"])

    @routes.post("/endpoints/{id}/recover", status_code=202)
    async def recover_endpoint(caller: RequestCaller, id: str, form: RecoveryForm | None = None) -> Missed:
        """Send all that it missed: enable it, retry what waits, and replay its dead letters."""
        require_offered(portal, caller.actor, *A_DELIVERY)
        return await recovery.recover(caller, id, form or RecoveryForm())

    return routes


def secrets_router(endpoint_secrets: EndpointSecrets) -> APIRouter:
    routes = APIRouter()

    @routes.post("/plugins/{id}/webhook-secret/rotate", name="rotate_plugin_secret", tags=["RolChat"])
    @routes.post("/endpoints/{id}/secret/rotate", tags=["endpoints"])
    async def rotate_secret(caller: RequestCaller, id: str, form: Rotation | None = None) -> ReplacedSecret:
        """The old secret stays valid for the overlap."""
        return await caller.change(endpoint_secrets.rotate, id, form or Rotation())

    @routes.post("/plugins/{id}/webhook-secret/revoke", name="revoke_plugin_secret", tags=["RolChat"])
    @routes.post("/endpoints/{id}/secret/revoke", tags=["endpoints"])
    async def revoke_secret(caller: RequestCaller, id: str, form: SecretChoice | None = None) -> ReplacedSecret:
        """Every secret of the endpoint stops working now, and the account's admins are told."""
        return await caller.change(endpoint_secrets.revoke, id, form or SecretChoice())

    @routes.delete("/endpoints/{id}/secret/previous", status_code=204, tags=["endpoints"])
    async def end_previous_secrets(caller: RequestCaller, id: str) -> None:
        """Every earlier secret stops signing now. The current one stays."""
        await caller.change(endpoint_secrets.end_previous, id)

    @routes.get("/accounts/{account}/automation/secret", tags=["accounts"])
    async def view_automation_secret(caller: RequestCaller, account: str, response: Response) -> RevealedSecret:
        """The secret that signs for all of the account's `rolchat-automation` endpoints. Each viewing is audited."""
        response.headers["Cache-Control"] = "no-store"
        return await caller.write(secrets.view_automation_secret, account)

    @routes.post("/accounts/{account}/automation/secret/rotate", tags=["accounts"])
    async def rotate_automation_secret(
        caller: RequestCaller, account: str, form: SecretChoice | None = None
    ) -> RevealedSecret:
        """The old secret stops signing at once: there is no overlap."""
        return await caller.change(secrets.rotate_automation_secret, account, form or SecretChoice())

    return routes


def previews_router(previewer: Previewer, tester: EndpointTester, portal: Portal) -> APIRouter:
    routes = APIRouter(tags=["endpoints"])

    @routes.post("/accounts/{account}/previews")
    async def preview(caller: RequestCaller, account: str, form: PreviewForm, request: Request) -> Preview:
        """Show what an endpoint with this filter, transformation and profile would be sent. Nothing is sent."""
        if form.event_id is not None:
            require_offered(portal, caller.actor, "events")
        return await previewer.preview(caller, account, await request.body())

    @routes.post("/endpoints/{id}/test")
    async def test_endpoint(
        caller: RequestCaller, id: str, request: Request, form: TestEvent | None = None
    ) -> PingResult:
        """Send one event now, a `ping` unless it is given, and return the attempt."""
        form = form or TestEvent()
        data = _exact_data(await request.body()) if "data" in form.model_fields_set else None
        return await tester.send(caller, id, form.type, data)

    return routes


def _exact_data(body: bytes) -> bytes:
    try:
        members: Any = rawjson.split(body.decode("utf-8-sig"), depth=1)
    except ValueError as error:
        raise Invalid(f"The body is not valid JSON: {error}.", code="invalid_json") from None
    return rawjson.join(members["data"]).encode()
