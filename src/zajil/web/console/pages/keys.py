"""API keys: all of them for the operator, or one account's."""

from functools import partial

from starlette.responses import Response
from starlette.routing import Route

from zajil.core.clock import DAY, to_datetime
from zajil.core.errors import Invalid, NotFound
from zajil.core.roles import Right
from zajil.manage.access import audit, keys
from zajil.manage.access.keyring import Keyring
from zajil.manage.access.models import NewKey
from zajil.web.console.forms import given
from zajil.web.console.routing import form_page, page
from zajil.web.console.snippets import publishing_commands
from zajil.web.console.visit import Visit

_LIFETIMES = {str(days): days * DAY for days in (7, 30, 90, 365)}


async def list_keys(visit: Visit) -> Response:
    listed = await visit.caller.read(keys.list_keys, visit.paging(), visit.account and visit.account.id)
    limited_to = {key.endpoint_id or key.account_id or "" for key in listed.data}
    named = await visit.caller.read(audit.name_all, limited_to)
    return visit.render("keys/list.html", keys=listed, names=named, within=_within(visit))


async def create_key(visit: Visit) -> Response:
    visit.actor.require(Right.OWN)
    of_no_account = ("publisher", "viewer", "catalogue", "metrics", "operator")
    roles: tuple[str, ...] = ("admin", "viewer", "owner", "plugin") if visit.account else of_no_account
    if visit.account and visit.may("OPERATE"):
        roles = ("publisher", *roles)
    form = visit.form({"role": roles[0]})
    if visit.is_post:
        with form.checking():
            fields = given(role=form.text("role"), name=form.prose("name"), endpoint_id=form.text("endpoint_id"))
            if lifetime := _LIFETIMES.get(form.typed("days")):
                fields["expires_at"] = to_datetime(visit.site.clock.now() + lifetime)
            wanted = NewKey(**fields, account_id=visit.account.id if visit.account else form.text("account_id"))
            try:
                key = await visit.caller.change(keys.create_key, wanted)
            except NotFound as error:
                field = "endpoint_id" if wanted.endpoint_id else "account_id"
                raise Invalid(error.reason, field=field, code=error.code) from error
            visit.here = f"{_within(visit)}/keys"
            commands = publishing_commands(key.account_id, visit.site.public_url, key.key)
            return visit.render("keys/made.html", key=key, commands=commands if key.role == "publisher" else {})
    return visit.render("keys/new.html", form=form, roles=roles, lifetimes=_LIFETIMES, within=_within(visit))


async def delete_key(keyring: Keyring, visit: Visit) -> Response:
    visit.actor.require(Right.OWN)
    if visit.is_post:
        await visit.caller.change(keys.delete_key, keyring, visit.path("id"))
        return visit.redirect(f"{_within(visit)}/keys", done="deleted")
    key = await visit.caller.read(keys.get_key, visit.path("id"))
    return visit.render("keys/delete.html", key=key, form=visit.form(), within=_within(visit))


def _within(visit: Visit) -> str:
    return f"/accounts/{visit.account.id}" if visit.account else ""


def routes(keyring: Keyring) -> list[Route]:
    return [
        route
        for within in ("", "/accounts/{account}")
        for route in (
            page(f"{within}/keys", list_keys),
            form_page(f"{within}/new-key", create_key),
            form_page(f"{within}/keys/{{id}}/delete", partial(delete_key, keyring)),
        )
    ]
