"""Sources, and the requests that providers have lately sent to each."""

from functools import partial

from starlette.responses import Response
from starlette.routing import Route

from zajil.core.roles import Right
from zajil.manage.paging import PageQuery
from zajil.manage.sources import assignments, refused, service
from zajil.manage.sources.models import NewAssignment, RequestQuery, Source
from zajil.manage.sources.service import Sources
from zajil.providers import ADAPTERS
from zajil.providers.adapter import Adapter
from zajil.web.console.editing import require_still
from zajil.web.console.forms import TypedForm, given
from zajil.web.console.mistakes import Mistake
from zajil.web.console.pages import source_form
from zajil.web.console.routing import button, form_page, page
from zajil.web.console.visit import Visit
from zajil.web.console.wording import N_

_URL_TAKEN = N_("A source was already added with the URL that this form showed. To add another, use the new URL below.")


async def list_sources(sources: Sources, visit: Visit) -> Response:
    listed = await visit.caller.read(sources.page, visit.path("account"), visit.paging())
    return visit.render("sources/list.html", sources=listed)


async def show_source(sources: Sources, visit: Visit) -> Response:
    source = await source_in_path(sources, visit)
    if source.shared and not visit.may("OPERATE"):
        return visit.render("sources/shared.html", source=source)
    query = RequestQuery(**visit.paging().model_dump())
    requests = await sources.list_requests(visit.caller, source.id, query)
    kept = await visit.caller.read(refused.list_refused, source.id, PageQuery(limit=1))
    return visit.render("sources/show.html", source=source, requests=requests, has_kept=bool(kept.data), watch=requests)


async def create_source(sources: Sources, visit: Visit) -> Response:
    visit.actor.require(Right.MANAGE)
    adapter, account_id = ADAPTERS.get(visit.request.query_params.get("adapter", "")), visit.path("account")
    if adapter is None:
        return visit.render("sources/providers.html", adapters=ADAPTERS)
    form = visit.form({"options.verify": "hmac"})
    token = form.text("reserved") or visit.request.query_params.get("reserved")
    reserved_id = await visit.caller.read(service.reserved_id, account_id, token) if token else None
    if reserved_id is None and (token or not visit.is_post):
        token = await visit.caller.read(service.reserve_id, account_id)
        if not visit.is_post:
            return visit.redirect(f"/accounts/{account_id}/new-source", adapter=adapter.name, reserved=token)
        reserved_id = await visit.caller.read(service.reserved_id, account_id, token)
        form.refuse(Mistake(_URL_TAKEN, field=None))
    elif visit.is_post:
        with form.checking():
            wanted = source_form.read_new(visit, form, adapter)
            source = await visit.caller.change(sources.create, account_id, wanted, reserved_id=reserved_id)
            return visit.redirect(f"/sources/{source.id}", done="created")
    address = reserved_id and sources.url_of(adapter.name, reserved_id)
    return _show_form(visit, form, adapter, None, address, reserved=token)


async def change_source(sources: Sources, visit: Visit) -> Response:
    source = await source_in_path(sources, visit)
    adapter = ADAPTERS[source.adapter]
    form = source_form.start_edit(visit, source)

    def check(present: Source) -> None:
        form.require_no_clash(present)
        require_still(present.options, source.options)

    if visit.is_post:
        with form.checking():
            change = source_form.read_change(form, source)
            if change.model_fields_set:
                await visit.caller.change(sources.change, source.id, change, precondition=check, must_differ=True)
            return visit.go_back(f"/sources/{source.id}", done="saved" if change.model_fields_set else "unchanged")
    return _show_form(visit, form, adapter, source, source.url)


def _show_form(
    visit: Visit,
    form: TypedForm,
    adapter: Adapter,
    source: Source | None,
    address: str | None,
    reserved: str | None = None,
) -> Response:
    return visit.render(
        "sources/form.html",
        form=form,
        adapter=adapter,
        source=source,
        address=address,
        reserved=reserved,
        credentials=source_form.credential_fields(adapter),
        stored=source_form.stored_credentials(source),
    )


async def end_previous_credentials(sources: Sources, visit: Visit) -> Response:
    source = await source_in_path(sources, visit)
    if visit.is_post:
        await visit.caller.change(service.end_previous_credentials, source.id)
        return visit.redirect(f"/sources/{source.id}", done="credentials_ended")
    return visit.render("sources/end_previous.html", source=source, form=visit.form())


async def delete_source(sources: Sources, visit: Visit) -> Response:
    source = await source_in_path(sources, visit)
    if visit.is_post:
        await visit.caller.change(service.delete_source, source.id)
        return visit.redirect(f"/accounts/{source.account_id}/sources", done="deleted")
    return visit.render("sources/delete.html", source=source, form=visit.form())


async def assign(sources: Sources, visit: Visit) -> Response:
    source, form = await source_in_path(sources, visit), visit.form()
    listed = await visit.caller.read(assignments.list_assignments, source.id, visit.paging())
    if visit.is_post:
        with form.checking():
            wanted = NewAssignment.model_validate(given(value=form.text("value"), account_id=form.text("account_id")))
            await visit.caller.change(assignments.create_assignment, source.id, wanted)
            return visit.redirect(f"/sources/{source.id}/assignments", done="created")
    return visit.render("sources/assignments.html", source=source, assignments=listed, form=form)


async def unassign(sources: Sources, visit: Visit) -> Response:
    source = await source_in_path(sources, visit)
    await visit.caller.change(assignments.delete_assignment, visit.path("assignment"))
    return visit.redirect(f"/sources/{source.id}/assignments", done="deleted")


async def source_in_path(sources: Sources, visit: Visit) -> Source:
    source = await visit.caller.read(sources.get, visit.path("id"))
    await visit.enter(source.account_id)
    return source


def routes(sources: Sources) -> list[Route]:
    return [
        page("/accounts/{account}/sources", partial(list_sources, sources)),
        form_page("/accounts/{account}/new-source", partial(create_source, sources)),
        page("/sources/{id}", partial(show_source, sources)),
        form_page("/sources/{id}/edit", partial(change_source, sources)),
        form_page("/sources/{id}/end-previous", partial(end_previous_credentials, sources)),
        form_page("/sources/{id}/assignments", partial(assign, sources)),
        button("/sources/{id}/assignments/{assignment}/delete", partial(unassign, sources)),
        form_page("/sources/{id}/delete", partial(delete_source, sources)),
    ]
