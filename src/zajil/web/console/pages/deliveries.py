"""The log, each delivery's page, and the buttons on it."""

from dataclasses import dataclass
from functools import partial
from typing import get_args

from starlette.responses import Response, StreamingResponse
from starlette.routing import Route

from zajil.core.deliveries import Status
from zajil.core.errors import Conflict
from zajil.engine import KEPT_BYTES
from zajil.manage import search
from zajil.manage.deliveries import export, service
from zajil.manage.deliveries.commands import DeliveryCommands, Verb
from zajil.manage.deliveries.export import ExportQuery
from zajil.manage.deliveries.models import DeliveryQuery, DeliverySummary
from zajil.manage.deliveries.service import Deliveries
from zajil.manage.endpoints.service import Endpoints
from zajil.manage.endpoints.standing import standing_of
from zajil.manage.paging import Page
from zajil.web.console.forms import TypedForm, given
from zajil.web.console.pages.endpoints import may_be_overlapping, may_handle
from zajil.web.console.pages.filters import endpoint_urls, read_filters
from zajil.web.console.routing import button, page
from zajil.web.console.visit import Visit

# A delivery that is replayed again and again keeps every attempt, and each holds up to 4 KiB of reply.
_ATTEMPTS_SHOWN = 50


@dataclass(frozen=True)
class DeliveryPages:
    deliveries: Deliveries
    commands: DeliveryCommands
    endpoints: Endpoints

    def routes(self) -> list[Route]:
        return [
            page("/accounts/{account}/deliveries", self.show_log),
            page("/accounts/{account}/deliveries/export", export_log),
            page("/deliveries/{id}", self.show_delivery),
            page("/deliveries/{id}/body", self.download_body),
            *(button(f"/deliveries/{{id}}/{verb}", partial(self.apply_command, verb)) for verb in get_args(Verb)),
        ]

    async def show_log(self, visit: Visit) -> Response:
        form = TypedForm(visit.request.query_params)
        filters, listed, chosen = read_filters(form), Page[DeliverySummary](data=[], next_cursor=None), None
        with form.checking():
            rest, statuses = without_backlog(filters)
            query = DeliveryQuery.model_validate(rest | visit.paging().model_dump())
            listed = await visit.caller.read(service.list_deliveries, visit.path("account"), query, statuses=statuses)
            chosen = query.endpoint_id
        urls = await endpoint_urls(visit, self.endpoints, listed.data, chosen)
        return visit.render(
            "deliveries/log.html", form=form, filters=filters, deliveries=listed, urls=urls, watch=listed
        )

    async def show_delivery(self, visit: Visit) -> Response:
        delivery = await visit.caller.read(self.deliveries.get, visit.path("id"))
        await visit.enter(delivery.account_id)
        standing = await visit.caller.read(standing_of, delivery.endpoint_id)
        return visit.render(
            "deliveries/show.html",
            delivery=delivery,
            standing=standing,
            may_handle=await may_handle(visit, self.endpoints, delivery.endpoint_id),
            overlapping=delivery.test and await may_be_overlapping(visit, self.endpoints, delivery.endpoint_id),
            is_paused=delivery.waiting_for == "rate_limit"
            and await self._has_no_rate_limit(visit, delivery.endpoint_id),
            reply_kept=KEPT_BYTES,
            attempts=delivery.attempts[::-1][:_ATTEMPTS_SHOWN],
            urls=await visit.caller.read(search.endpoint_urls, delivery.account_id, [delivery.endpoint_id]),
            watch=(delivery.status, delivery.waiting_for, delivery.next_attempt_at, len(delivery.attempts), standing),
        )

    async def _has_no_rate_limit(self, visit: Visit, endpoint_id: str) -> bool:
        """Then only its receiver's `Retry-After` can be holding it back, and a retry ends that."""
        if not visit.may("MANAGE"):
            return False
        return (await visit.caller.read(self.endpoints.get, endpoint_id)).max_requests_per_second is None

    async def download_body(self, visit: Visit) -> Response:
        delivery = await visit.caller.read(self.deliveries.get, visit.path("id"))
        if delivery.payload_expired:
            raise Conflict("This delivery's payload has expired.", code="payload_expired")
        return Response(
            delivery.request_body, headers=_as_a_download(f"{delivery.id}.json"), media_type="application/json"
        )

    async def apply_command(self, verb: Verb, visit: Visit) -> Response:
        """A button posts the status that its page showed, so that an old page cannot resend what has since arrived."""
        id = visit.path("id")
        seen = next((status for status in get_args(Status) if status == visit.posted.get("seen")), None)
        try:
            await self.commands.apply_to_one(visit.caller, verb, id, seen=seen)
        except Conflict as error:
            if error.code != "wrong_status":
                raise
            return visit.go_back(f"/deliveries/{id}", done="stale")
        return visit.go_back(f"/deliveries/{id}", done=verb, count=1)


async def export_log(visit: Visit) -> Response:
    form = TypedForm(visit.request.query_params)
    rest, statuses = without_backlog(read_filters(form))
    with form.checking():
        query = ExportQuery.model_validate(rest | given(format=form.text("format")))
    if form.errors:
        raise next(iter(form.errors.values()))
    made = await export.export_deliveries(visit.caller, visit.path("account"), query, statuses=statuses)
    return StreamingResponse(made.chunks, headers=_as_a_download(made.filename), media_type=made.media_type)


def without_backlog(filters: dict[str, str]) -> tuple[dict[str, str], list[Status]]:
    """The overview counts the pending and the held together, and a query names only one status."""
    if filters.get("status") != "backlog":
        return filters, []
    return {name: text for name, text in filters.items() if name != "status"}, ["pending", "held"]


def _as_a_download(filename: str) -> dict[str, str]:
    return {"Content-Disposition": f'attachment; filename="{filename}"'}
