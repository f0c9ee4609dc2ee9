"""The editors of an endpoint's filter and transformation, their preview, and test requests."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

from pydantic import TypeAdapter
from starlette.responses import Response
from starlette.routing import Route

from zajil.core import rawjson
from zajil.core.errors import NotFound, Unauthorized, ZajilError
from zajil.core.forms import FilterText
from zajil.core.ids import CHOSEN_ID_PATTERN
from zajil.core.rawjson import Raw
from zajil.engine import StoredEvent
from zajil.manage.endpoints.models import Endpoint
from zajil.manage.endpoints.ping import EndpointTester, TestEvent
from zajil.manage.endpoints.previews import Condition, Previewer
from zajil.manage.endpoints.service import Endpoints
from zajil.manage.endpoints.standing import standing_of
from zajil.manage.event_types import service as event_types
from zajil.manage.events import service as events
from zajil.manage.events.models import EventSummary
from zajil.manage.events.samples import newest_subscribed
from zajil.web.console.editing import CODE, EXACT_JSON
from zajil.web.console.forms import TypedForm, given
from zajil.web.console.mistakes import Mistake
from zajil.web.console.pages.endpoint_form import PAIRS
from zajil.web.console.pages.endpoints import endpoint_to_change, may_be_overlapping, may_handle, save_endpoint
from zajil.web.console.payloads import laid_out
from zajil.web.console.routing import NotOffered, button, form_page
from zajil.web.console.starting_points import STARTING_POINTS
from zajil.web.console.visit import Visit
from zajil.web.console.wording import N_

_EDITORS = {"filter": {"filter": EXACT_JSON}, "transformation": {"transformation": CODE, "variables": PAIRS}}
_EDITED = _EDITORS["filter"] | _EDITORS["transformation"]
_FILTER = TypeAdapter(FilterText)
_EVENTS_OFFERED = 20
_ROWS_EXPLAINED = 30


class _Row(NamedTuple):
    """One of the filter's rows: its condition as JSON, and then what its controls show."""

    condition: str
    field: str
    comparison: str
    value: str


class _Example(NamedTuple):
    type: str = "order.paid"
    data: str = '{"order": "A-1001", "total": 150}'


@dataclass(frozen=True)
class EditorPages:
    endpoints: Endpoints
    previewer: Previewer
    tester: EndpointTester

    def routes(self) -> list[Route]:
        return [
            *(form_page(f"/endpoints/{{id}}/{name}", partial(self.edit, name)) for name in _EDITORS),
            button("/endpoints/{id}/preview", self.show_preview),
            button("/endpoints/{id}/test", self.test_endpoint),
            form_page("/endpoints/{id}/test-event", self.test_with_an_event),
        ]

    async def edit(self, name: str, visit: Visit) -> Response:
        endpoint = await endpoint_to_change(visit, self.endpoints)
        form = visit.edit(_EDITORS[name], endpoint)
        if visit.is_post:
            with form.checking():
                return await save_endpoint(visit, self.endpoints, endpoint, form.changes(), form.require_no_clash)
        return visit.render(
            f"endpoints/{name}.html",
            form=form,
            endpoint=endpoint,
            recent=[] if "events" in visit.left_out else await _events_to_try(visit, endpoint),
            example=await _example(visit, endpoint),
            starting_points=STARTING_POINTS,
        )

    async def show_preview(self, visit: Visit) -> Response:
        """Preview the field being edited together with the stored value of the other. A mistake is shown with a 200."""
        endpoint, form, trial = await endpoint_to_change(visit, self.endpoints), visit.form(), None
        columns = (visit.posted.getlist(f"row.{name}")[:_ROWS_EXPLAINED] for name in _Row._fields)
        rows = [_Row(*each) for each in zip(*columns, strict=False)]
        # A passthrough profile builds no request from an event, so only the filter can be previewed.
        passes_through = bool((profile := self.endpoints.profiles.get(endpoint.profile)) and profile.passes_through)
        with form.checking():
            if form.text("event_id") and "events" in visit.left_out:
                raise NotOffered
            asked = {
                name: kind.read(form, name) if name in form else getattr(endpoint, name)
                for name, kind in _EDITED.items()
            }
            if asked["filter"]:
                # The filter is validated here, because the preview's own message about it is not translated.
                asked["filter"] = _FILTER.validate_python(asked["filter"])
            asked |= {"all_accounts": endpoint.all_accounts, "event_versions": endpoint.event_versions}
            body = rawjson.join(given(**asked, **_sample(form, endpoint), profile=endpoint.profile))
            conditions = [Condition(_FILTER.validate_python(Raw(row.condition)).text, row.field) for row in rows]
            try:
                trial = await self.previewer.try_on(visit.caller, endpoint, body.encode(), conditions)
            except NotFound:
                raise Mistake(N_("This event is no longer stored. Choose another."), field="event_id") from None
        return visit.render(
            "endpoints/preview.html",
            endpoint=endpoint,
            trial=trial,
            rows=rows,
            is_stored=bool(form.text("event_id")),
            errors=form.errors,
            passes_through=passes_through,
        )

    async def test_endpoint(self, visit: Visit) -> Response:
        try:
            attempt = await self.tester.send(visit.caller, visit.path("id"))
        except ZajilError as error:
            if not visit.is_htmx or isinstance(error, Unauthorized):
                raise
            # This is sent as a 200, since htmx displays no other status.
            return visit.render("endpoints/test_result.html", attempt=None, error=error)
        if visit.is_htmx:
            overlapping = await may_be_overlapping(visit, self.endpoints, visit.path("id"))
            return visit.render(
                "endpoints/test_result.html",
                attempt=attempt,
                error=None,
                overlapping=overlapping,
                endpoint=await visit.caller.read(standing_of, visit.path("id")),
                may_handle=await may_handle(visit, self.endpoints, visit.path("id")),
            )
        return visit.redirect(f"/deliveries/{attempt.delivery_id}")

    async def test_with_an_event(self, visit: Visit) -> Response:
        endpoint, form, attempt = await endpoint_to_change(visit, self.endpoints), visit.form(), None
        if visit.is_post:
            with form.checking():
                type, data = TestEvent(type=form.text("type")).type, EXACT_JSON.read(form, "data")
                attempt = await self.tester.send(visit.caller, endpoint.id, type, data and data.text.encode())
        entries = await visit.read_all(event_types.list_event_types)
        return visit.render(
            "endpoints/test.html",
            form=form,
            endpoint=endpoint,
            types=sorted(entry.name for entry in entries),
            attempt=attempt,
            error=None,
            may_handle=True,
            overlapping=await may_be_overlapping(visit, self.endpoints, endpoint.id),
        )


async def _events_to_try(visit: Visit, endpoint: Endpoint) -> Sequence[EventSummary | StoredEvent]:
    recent = await visit.caller.read(newest_subscribed, visit.site.profiles, endpoint.id, _EVENTS_OFFERED)
    # A failed delivery's page links here with its event, which is then offered first.
    if re.fullmatch(CHOSEN_ID_PATTERN, event_id := visit.request.query_params.get("event_id", "")):
        with suppress(NotFound):
            first = await visit.caller.read(events.get_event, event_id)
            return [first, *(event for event in recent if event.id != first.id)]
    return recent


async def _example(visit: Visit, endpoint: Endpoint) -> _Example:
    """Start an event that the user writes from a type that the endpoint subscribes to."""
    if not (name := next((name for name in endpoint.event_types if "*" not in name), None)):
        return _Example()
    with suppress(NotFound):
        if text := (await visit.caller.read(event_types.get_written_type, name)).example:
            return _Example(name, laid_out(text))
    return _Example(name)


def _sample(form: TypedForm, endpoint: Endpoint) -> dict[str, object]:
    if event_id := form.text("event_id"):
        return {"event_id": event_id}
    # What is typed is taken to be in the endpoint's own version.
    type, data = form.text("type") or "", EXACT_JSON.read(form, "data") or Raw("{}")
    return {"event": given(type=type, data=data, version=endpoint.event_versions.get(type))}
