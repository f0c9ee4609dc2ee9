"""The operator's list of accounts, and each account's settings and portal links."""

from functools import partial

from starlette.responses import Response
from starlette.routing import Route

from zajil.core.roles import Right
from zajil.manage.access import sessions
from zajil.manage.access.models import SESSION_SECONDS, NewPortalLink
from zajil.manage.access.sessions import Links
from zajil.manage.accounts import service
from zajil.manage.accounts.models import Account, AccountChange, AccountQuery, NewAccount
from zajil.manage.accounts.service import Accounts
from zajil.manage.paging import Page
from zajil.web.console.editing import NUMBER, OBJECT, PROSE, TEXT, WORDS, nested, read_all
from zajil.web.console.forms import Initial, TypedForm, given
from zajil.web.console.mistakes import Mistake
from zajil.web.console.pages.notices import newest_notices
from zajil.web.console.routing import button, form_page, page
from zajil.web.console.visit import Visit
from zajil.web.console.wording import N_

_SETTINGS = {"name": PROSE, "admin_emails": WORDS, "locale": TEXT, "metadata": OBJECT}
_NEW_LINK: Initial = {"role": "admin", "expires_in_seconds": 3600, "session_seconds": SESSION_SECONDS}
_OPERATORS = {
    "uid": TEXT,
    "limits.max_endpoints": NUMBER,
    "limits.max_events_per_second": NUMBER,
    "limits.retention_days": NUMBER,
}


async def list_accounts(visit: Visit) -> Response:
    visit.actor.require_staff()
    form, listed = TypedForm(visit.request.query_params), Page[Account](data=[], next_cursor=None)
    filters = given(search=form.text("search"))
    with form.checking():
        query = AccountQuery(**filters, **visit.paging().model_dump(), trouble_first=True)
        listed = await visit.caller.read(service.list_accounts, query)
    notices = [] if filters else await newest_notices(visit, None)
    return visit.render("accounts/list.html", form=form, filters=filters, accounts=listed, notices=notices)


async def create_account(accounts: Accounts, visit: Visit) -> Response:
    visit.actor.require(Right.OPERATE)
    form = visit.form()
    if visit.is_post:
        with form.checking():
            wanted = NewAccount(**nested(read_all(form, {"id": TEXT} | _SETTINGS | _OPERATORS)))
            account = await visit.caller.change(accounts.create, wanted)
            return visit.redirect(f"/accounts/{account.id}", done="created")
    return visit.render("accounts/new.html", form=form)


async def change_settings(visit: Visit) -> Response:
    visit.actor.require(Right.OWN)
    account = await visit.caller.read(service.get_account, visit.path("account"))
    form = visit.edit(_SETTINGS | _OPERATORS if visit.may("OPERATE") else _SETTINGS, account)
    if visit.is_post:
        with form.checking():
            if changes := nested(form.changes()):
                await visit.caller.change(
                    service.change_account, account.id, AccountChange(**changes), precondition=form.require_no_clash
                )
            return visit.redirect(f"/accounts/{account.id}/settings", done="saved" if changes else "unchanged")
    return visit.render("accounts/settings.html", form=form, limits=account.limits, uid=account.uid)


async def list_portal_links(visit: Visit) -> Response:
    links = await visit.caller.read(sessions.list_portal_links, visit.path("account"), visit.paging())
    return visit.render("accounts/links.html", links=links)


async def end_portal_link(visit: Visit) -> Response:
    await visit.caller.change(sessions.end_portal_link, visit.path("id"))
    if visit.path("id") == visit.actor.name:
        return visit.redirect("/sign-in", done="ended")
    return visit.redirect(f"/accounts/{visit.path('account')}/portal-links", done="link_ended")


async def create_portal_link(links: Links, visit: Visit) -> Response:
    # Only for those who could make a key. Anyone else could keep a session going for good, link after link.
    visit.actor.require(Right.OWN)
    form, account_id = visit.form(_NEW_LINK), visit.path("account")
    if visit.is_post:
        with form.checking():
            wanted = NewPortalLink(**given(**{name: form.text(name) for name in NewPortalLink.model_fields}))
            link = await visit.caller.change(links.create_portal_link, account_id, wanted)
            visit.here = f"/accounts/{account_id}/portal-links"
            return visit.render("accounts/link_made.html", link=link)
    return visit.render("accounts/new_link.html", form=form)


async def delete_account(accounts: Accounts, visit: Visit) -> Response:
    visit.actor.require(Right.OPERATE)
    form, account_id = visit.form(), visit.path("account")
    if visit.is_post:
        with form.checking():
            if form.text("confirmation") != account_id:
                raise Mistake(N_("Type the id exactly as it is shown."), field="confirmation")
            await accounts.delete(visit.caller, account_id)
            return visit.redirect("/accounts", done="deleted")
    return visit.render("accounts/delete.html", form=form)


def routes(accounts: Accounts, links: Links) -> list[Route]:
    return [
        page("/accounts", list_accounts),
        form_page("/new-account", partial(create_account, accounts)),
        form_page("/accounts/{account}/settings", change_settings),
        page("/accounts/{account}/portal-links", list_portal_links),
        form_page("/accounts/{account}/new-portal-link", partial(create_portal_link, links)),
        button("/accounts/{account}/portal-links/{id}/end", end_portal_link),
        form_page("/accounts/{account}/delete", partial(delete_account, accounts)),
    ]
