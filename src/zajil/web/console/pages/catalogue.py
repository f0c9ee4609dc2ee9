"""The catalogue of event types."""

from functools import partial

from starlette.responses import Response
from starlette.routing import Route

from zajil.core.roles import Right
from zajil.core.versions import FIRST_VERSION
from zajil.manage.event_types import adoption, browsing, service, versions
from zajil.manage.event_types.service import EventTypes
from zajil.web.console.editing import JSON_TEXT, TICK, WORDS, Kind, read_all
from zajil.web.console.forms import TypedForm, given
from zajil.web.console.pages.versions import version_named
from zajil.web.console.routing import form_page, page
from zajil.web.console.visit import Visit

_FIELDS = {
    "description": Kind(lambda form, name: form.prose(name) or ""),
    "schema": JSON_TEXT,
    "example": JSON_TEXT,
    "private": TICK,
    "tags_from": WORDS,
}


async def list_event_types(visit: Visit) -> Response:
    if visit.session is None and visit.site.has_public_catalogue and not visit.place.is_portal:
        return visit.redirect("/catalogue/")
    form = TypedForm(query := visit.request.query_params)
    filters = given(search=form.text("search"))
    matches = await visit.caller.read(browsing.search_event_types, filters.get("search", ""), query.get("after", ""))
    return visit.render("catalogue/list.html", form=form, filters=filters, matches=matches)


async def list_unknown_types(visit: Visit) -> Response:
    return visit.render("catalogue/unknown.html", unknown=(await browsing.list_unknown_types(visit.caller)).data)


async def show_event_type(visit: Visit) -> Response:
    entry = await visit.caller.read(service.get_event_type, name := visit.path("name"))
    shown = await version_named(visit, name, visit.request.query_params.get("version", str(entry.current_version)))
    has_several = entry.newest_version > FIRST_VERSION
    return visit.render(
        "catalogue/show.html",
        entry=entry,
        shown=shown,
        texts={part: None if text == "null" else JSON_TEXT.show(text) for part, text in shown.texts.items()},
        every=await visit.caller.read(versions.list_versions, name) if has_several else [],
        counts=await visit.caller.read(adoption.count_endpoints, name)
        if has_several and visit.may("OPERATE")
        else None,
    )


async def create_event_type(event_types: EventTypes, visit: Visit) -> Response:
    visit.actor.require(Right.OPERATE)
    form = visit.form(given(name=visit.request.query_params.get("name")))
    if visit.is_post:
        with form.checking():
            name = form.text("name") or ""
            checked = await event_types.check_entry(visit.actor, name, read_all(form, _FIELDS))
            await visit.caller.change(service.add_event_type, checked)
            return visit.redirect(f"/catalogue/{name}", done="created")
    return visit.render("catalogue/form.html", form=form, name=None, entry=None)


async def change_event_type(event_types: EventTypes, visit: Visit) -> Response:
    visit.actor.require(Right.OPERATE)
    name = visit.path("name")
    form = visit.edit(_FIELDS, await visit.caller.read(service.get_written_type, name))
    if visit.is_post:
        with form.checking():
            if changes := form.changes():
                checked = await event_types.check_change(visit.caller, name, changes)
                await visit.caller.change(service.change_event_type, checked, precondition=form.require_no_clash)
            return visit.redirect(f"/catalogue/{name}", done="saved" if changes else "unchanged")
    return visit.render(
        "catalogue/form.html", form=form, name=name, entry=await visit.caller.read(service.get_event_type, name)
    )


async def delete_event_type(visit: Visit) -> Response:
    visit.actor.require(Right.OPERATE)
    entry = await visit.caller.read(service.get_event_type, visit.path("name"))
    form = visit.form()
    if visit.is_post:
        with form.checking():
            await visit.caller.change(service.delete_event_type, entry.name)
            return visit.redirect("/catalogue", done="deleted")
    return visit.render("catalogue/delete.html", entry=entry, form=form)


def routes(event_types: EventTypes) -> list[Route]:
    return [
        page("/catalogue", list_event_types, public=True),
        page("/unknown-event-types", list_unknown_types),
        form_page("/new-event-type", partial(create_event_type, event_types)),
        page("/catalogue/{name}", show_event_type),
        form_page("/catalogue/{name}/edit", partial(change_event_type, event_types)),
        form_page("/catalogue/{name}/delete", delete_event_type),
    ]
