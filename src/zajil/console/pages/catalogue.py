"""The catalogue of event types."""

import json
from contextlib import suppress
from typing import Any

from starlette.responses import Response

from zajil.actions import event_types
from zajil.actions.event_types import EventTypeForm
from zajil.console.forms import TypedForm
from zajil.console.routing import form_page, page
from zajil.console.visit import Visit
from zajil.domain.errors import Conflict, NotFound
from zajil.domain.roles import Right


async def list_event_types(visit: Visit) -> Response:
    listed = await event_types.list_event_types(visit.services, visit.paging(limit=250))
    return visit.render("catalogue/list.html", entries=listed)


async def show_event_type(visit: Visit) -> Response:
    entry = await event_types.get_event_type(visit.services, visit.path("name"))
    return visit.render(
        "catalogue/show.html", entry=entry, schema=_as_text(entry.json_schema), example=_as_text(entry.example)
    )


async def create_event_type(visit: Visit) -> Response:
    visit.actor.require(Right.OPERATE)
    form = visit.form()
    if visit.is_post:
        with form.checking():
            name = form.text("name") or ""
            # Saving would replace it without a word.
            if name.isprintable():
                with suppress(NotFound):
                    await event_types.get_event_type(visit.services, name)
                    raise Conflict("The catalogue already has this type. Edit it instead.", field="name")
            return await _save(visit, name, form)
    return visit.render("catalogue/form.html", form=form, entry=None)


async def change_event_type(visit: Visit) -> Response:
    visit.actor.require(Right.OPERATE)
    entry = await event_types.get_event_type(visit.services, visit.path("name"))
    form = visit.form(
        {"description": entry.description, "schema": _as_text(entry.json_schema), "example": _as_text(entry.example)}
    )
    if visit.is_post:
        with form.checking():
            return await _save(visit, entry.name, form)
    return visit.render("catalogue/form.html", form=form, entry=entry)


async def delete_event_type(visit: Visit) -> Response:
    visit.actor.require(Right.OPERATE)
    entry = await event_types.get_event_type(visit.services, visit.path("name"))
    if visit.is_post:
        await event_types.delete_event_type(visit.services, visit.actor, entry.name)
        return visit.redirect("/catalogue", done="deleted")
    return visit.render("catalogue/delete.html", entry=entry, form=visit.form())


async def _save(visit: Visit, name: str, form: TypedForm) -> Response:
    wanted = EventTypeForm(
        description=form.prose("description") or "", schema=form.json("schema"), example=form.json("example")
    )
    await event_types.save_event_type(visit.services, visit.actor, name, wanted)
    return visit.redirect(f"/catalogue/{name}", done="saved")


def _as_text(value: Any) -> str:
    return "" if value is None else json.dumps(value, indent=2, ensure_ascii=False)


ROUTES = [
    page("/catalogue", list_event_types),
    form_page("/new-event-type", create_event_type),
    page("/catalogue/{name}", show_event_type),
    form_page("/catalogue/{name}/edit", change_event_type),
    form_page("/catalogue/{name}/delete", delete_event_type),
]
