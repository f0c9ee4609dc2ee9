"""Signing in and out, the choice of language and theme, and search."""

from collections.abc import Iterator
from typing import Any

from starlette.responses import Response

from zajil.core.errors import Forbidden, Unauthorized
from zajil.manage import search
from zajil.manage.access import sessions
from zajil.web.console import sections
from zajil.web.console.forms import TypedForm
from zajil.web.console.pages.links import open_at_root, show_closed_portal
from zajil.web.console.routing import NotOffered, button, form_page, page
from zajil.web.console.visit import Visit


async def home(visit: Visit) -> Response:
    account_id = visit.actor.scope.account_id
    if account_id is None:
        return visit.redirect("/accounts")
    if path := sections.first_page(visit.actor, visit.left_out):
        return visit.redirect(path)
    raise NotOffered


async def sign_in(visit: Visit) -> Response:
    if visit.place.is_portal or visit.is_signed_on:
        return visit.redirect(visit.path_in_query("next", "/")) if visit.session else show_closed_portal(visit)
    form = visit.form()
    if visit.is_post:
        try:
            session = await visit.site.sessions.sign_in_by_key(form.text("key") or "")
        except (Unauthorized, Forbidden) as error:
            form.refuse(type(error)(error.reason, field="key"))
        else:
            return await open_at_root(visit, session, visit.path_in_query("next", "/"))
    return visit.render("sign_in.html", form=form, link_is_spent=False)


async def sign_out(visit: Visit) -> Response:
    if visit.session:
        await visit.caller.write(sessions.sign_out, visit.session)
    response = visit.redirect("/sign-in")
    visit.set_cookie(response, visit.place.cookie, "", seconds=0, place=visit.place)
    return response


async def check_session(visit: Visit) -> Response:
    """console.js asks before it sends a form, so that an ended session does not take what was typed with it."""
    headers = {"Zajil-Token": visit.csrf_token, "Zajil-Zone": str(visit.zone)}
    return Response(status_code=204, headers=headers if visit.session else None)


async def choose(visit: Visit) -> Response:
    response = visit.redirect(visit.path_in_query("next", "/"))
    await visit.choose(response, visit.request.query_params)
    return response


async def search_by_id(visit: Visit) -> Response:
    id = (TypedForm(visit.request.query_params).text("id") or "").strip("\"'`,")
    found = await visit.caller.read(search.find, id)
    for path, query in _pages_about(visit, found) if found else ():
        if not visit.is_closed(path):
            return visit.redirect(path, **query)
    return visit.render("search.html", status=404, searched=id)


def _pages_about(visit: Visit, found: search.Match) -> Iterator[tuple[str, dict[str, Any]]]:
    """The best comes first."""
    id, within = found.id, f"/accounts/{found.account_id}"
    logs = (f"{within}/deliveries", f"{within}/dead-letters")
    match found.kind:
        case "delivery":
            yield f"/deliveries/{id}", {}
        case "event":
            if visit.may("READ"):
                yield f"/events/{id}", {}
            yield from ((log, {"event_id": id}) for log in logs)
        case "endpoint":
            if visit.may("READ"):
                yield f"/endpoints/{id}", {}
            yield from ((log, {"endpoint_id": id}) for log in logs)
        case "source":
            if visit.may("MANAGE"):
                yield f"/sources/{id}", {}
            yield f"{within}/events", {"source_id": id}
        case "account":
            if visit.may("READ"):
                yield f"/accounts/{id}", {}
            yield "/", {}


ROUTES = [
    page("/", home),
    form_page("/sign-in", sign_in, public=True),
    button("/sign-out", sign_out),
    page("/session", check_session, public=True),
    page("/preferences", choose, public=True),
    page("/search", search_by_id),
]
