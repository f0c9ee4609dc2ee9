"""Sources, and the requests that providers have lately sent to each."""

from typing import Any

from starlette.responses import Response

from zajil.actions import sources
from zajil.actions.sources import NewSource, RequestQuery, Source, SourceChange
from zajil.console.forms import TypedForm
from zajil.console.routing import form_page, page
from zajil.console.visit import Visit
from zajil.domain.roles import Right
from zajil.providers import ADAPTERS
from zajil.providers.adapter import Adapter


async def list_sources(visit: Visit) -> Response:
    listed = await sources.list_sources(visit.services, visit.actor, visit.path("account"), visit.paging())
    return visit.render("sources/list.html", sources=listed)


async def show_source(visit: Visit) -> Response:
    source = await _source_in_path(visit)
    query = RequestQuery(**visit.paging().model_dump())
    requests = await sources.list_source_requests(visit.services, visit.actor, source.id, query)
    return visit.render("sources/show.html", source=source, requests=requests, watch=requests)


async def create_source(visit: Visit) -> Response:
    visit.actor.require(Right.MANAGE)
    adapter, form = ADAPTERS.get(visit.request.query_params.get("adapter", "")), visit.form()
    if adapter is None:
        return visit.render("sources/providers.html", adapters=ADAPTERS)
    if visit.is_post:
        with form.checking():
            wanted = NewSource(adapter=adapter.name, credentials=_credentials(form, adapter), **_settings(form))
            source = await sources.create_source(visit.services, visit.actor, visit.path("account"), wanted)
            return visit.redirect(f"/sources/{source.id}", done="created")
    return visit.render("sources/form.html", form=form, adapter=adapter, source=None)


async def change_source(visit: Visit) -> Response:
    source = await _source_in_path(visit)
    adapter = ADAPTERS[source.adapter]
    form = visit.form({"allowed_source_ips": "\n".join(source.allowed_source_ips), "default": source.default})
    if visit.is_post:
        with form.checking():
            changes = {name: value for name, value in _settings(form).items() if form.changed(name)}
            # Only the operator's form has this box, and a box that is not there is not an unticked one.
            if not visit.may("OPERATE"):
                changes.pop("default", None)
            if any(map(form.changed, (f"credentials.{name}" for name in adapter.credential_names))):
                changes["credentials"] = _credentials(form, adapter)
                if overlap := form.number("overlap_seconds"):
                    changes["overlap_seconds"] = overlap
            await sources.change_source(visit.services, visit.actor, source.id, SourceChange(**changes))
            return visit.redirect(f"/sources/{source.id}", done="saved")
    return visit.render("sources/form.html", form=form, adapter=adapter, source=source)


async def delete_source(visit: Visit) -> Response:
    source = await _source_in_path(visit)
    if visit.is_post:
        await sources.delete_source(visit.services, visit.actor, source.id)
        return visit.redirect(f"/accounts/{source.account_id}/sources", done="deleted")
    return visit.render("sources/delete.html", source=source, form=visit.form())


async def _source_in_path(visit: Visit) -> Source:
    source = await sources.get_source(visit.services, visit.actor, visit.path("id"))
    await visit.enter(source.account_id)
    return source


def _credentials(form: TypedForm, adapter: Adapter) -> dict[str, str]:
    return {name: form.text(f"credentials.{name}") or "" for name in adapter.credential_names}


def _settings(form: TypedForm) -> dict[str, Any]:
    return {"allowed_source_ips": form.words("allowed_source_ips"), "default": "default" in form}


ROUTES = [
    page("/accounts/{account}/sources", list_sources),
    form_page("/accounts/{account}/new-source", create_source),
    page("/sources/{id}", show_source),
    form_page("/sources/{id}/edit", change_source),
    form_page("/sources/{id}/delete", delete_source),
]
