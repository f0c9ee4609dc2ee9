"""An event type's versions: the operator's forms, and the page on which an endpoint is moved to another."""

from dataclasses import dataclass
from datetime import date

from starlette.responses import Response
from starlette.routing import Route

from zajil.core.errors import NotFound
from zajil.core.versions import FIRST_VERSION
from zajil.manage.endpoints.service import Endpoints
from zajil.manage.event_types import adoption, service, versions
from zajil.manage.event_types.access import lock, require_right
from zajil.manage.event_types.models import AccountsQuery, EventTypeChange, EventTypeVersion, WrittenVersion
from zajil.manage.event_types.service import EventTypes
from zajil.manage.event_types.versions import CheckedVersions
from zajil.manage.transactions import Transaction
from zajil.web.console.editing import CODE, JSON_TEXT, read_all, require_still
from zajil.web.console.example_changes import changes_between
from zajil.web.console.forms import TypedForm
from zajil.web.console.mistakes import Mistake
from zajil.web.console.pages.endpoints import endpoint_to_change, save_endpoint
from zajil.web.console.routing import form_page, page
from zajil.web.console.visit import Visit
from zajil.web.console.wording import N_

_FIELDS = {"schema": JSON_TEXT, "example": JSON_TEXT, "downgrade": CODE}
_AS_IT_IS = "function downgrade(data) {\n  return data;\n}"


@dataclass(frozen=True)
class VersionPages:
    event_types: EventTypes
    endpoints: Endpoints

    def routes(self) -> list[Route]:
        one = "/catalogue/{name}/versions/{version}"
        return [
            form_page("/catalogue/{name}/enforce", self.enforce),
            form_page("/catalogue/{name}/new-version", self.add_version),
            form_page(f"{one}/edit", self.change_version),
            form_page(f"{one}/current", self.make_current),
            form_page(f"{one}/deprecate", self.deprecate),
            form_page(f"{one}/delete", self.delete_version),
            page(f"{one}/accounts", self.list_accounts),
            form_page("/endpoints/{id}/version", self.move_endpoint),
        ]

    async def enforce(self, visit: Visit) -> Response:
        require_right(visit.actor)
        name, form = (await visit.caller.read(service.get_event_type, visit.path("name"))).name, visit.form()
        if visit.is_post:
            with form.checking():
                checked = await self.event_types.check_enforcing(visit.caller, name)
                await visit.caller.change(service.patch_event_type, name, EventTypeChange(enforced=True), checked)
                return visit.redirect(f"/catalogue/{name}", done="saved")
        return visit.render("catalogue/enforce.html", form=form, name=name)

    async def add_version(self, visit: Visit) -> Response:
        stored = await visit.caller.read(versions.get_written_versions, name := visit.path("name"))
        number, newest = max(stored) + 1, stored[max(stored)]
        start = {"schema": JSON_TEXT.show(newest.schema), "example": JSON_TEXT.show(newest.example)}
        form = visit.form(start | {"downgrade": _AS_IT_IS, "number": str(number)})
        if visit.is_post:
            with form.checking():
                # Its downgrade was written for the version that was the newest when the form was opened.
                require_still(str(number), form.text("number"))
                written = WrittenVersion(**read_all(form, _FIELDS))
                checked = await self.event_types.versions.check(visit.actor, name, {number: written}, stored)
                await visit.caller.change(_save_if_still, checked, stored)
                return visit.redirect(f"/catalogue/{name}", done="created", version=number)
        return visit.render("catalogue/version_form.html", form=form, name=name, number=number, is_new=True)

    async def change_version(self, visit: Visit) -> Response:
        shown = await _version_to_change(visit)
        name, number = shown.type, shown.version
        if number == FIRST_VERSION:
            return visit.redirect(f"/catalogue/{name}/edit")
        stored = await visit.caller.read(versions.get_written_versions, name)
        form = visit.edit(_FIELDS, stored[number])
        if visit.is_post:
            with form.checking():
                if changes := form.changes():
                    form.require_no_clash(stored[number])
                    written = stored[number]._replace(**changes)
                    checked = await self.event_types.versions.check(visit.actor, name, {number: written}, stored)
                    await visit.caller.change(_save_if_still, checked, stored)
                return visit.redirect(f"/catalogue/{name}", done="saved" if changes else "unchanged", version=number)
        return visit.render("catalogue/version_form.html", form=form, name=name, number=number, is_new=False)

    async def make_current(self, visit: Visit) -> Response:
        shown, form = await _version_to_change(visit), visit.form()
        if visit.is_post:
            with form.checking():
                await visit.caller.change(versions.set_current_version, shown.type, shown.version)
                return visit.redirect(f"/catalogue/{shown.type}", done="saved")
        return visit.render("catalogue/version_change.html", form=form, shown=shown, change="current")

    async def deprecate(self, visit: Visit) -> Response:
        shown = await _version_to_change(visit)
        form = visit.form({"sunset_date": shown.sunset_date.isoformat() if shown.sunset_date else None})
        if visit.is_post:
            with form.checking():
                sunset_date = _read_date(form) if form.text("sunset_date") or not shown.sunset_date else None
                await visit.caller.change(versions.set_sunset_date, shown.type, shown.version, sunset_date)
                return visit.redirect(f"/catalogue/{shown.type}", done="saved", version=shown.version)
        return visit.render("catalogue/version_change.html", form=form, shown=shown, change="deprecate")

    async def delete_version(self, visit: Visit) -> Response:
        shown, form = await _version_to_change(visit), visit.form()
        if visit.is_post:
            with form.checking():
                await visit.caller.change(versions.delete_version, shown.type, shown.version)
                return visit.redirect(f"/catalogue/{shown.type}", done="deleted")
        return visit.render("catalogue/version_change.html", form=form, shown=shown, change="delete")

    async def list_accounts(self, visit: Visit) -> Response:
        shown = await version_named(visit, visit.path("name"), visit.path("version"))
        try:
            query = AccountsQuery(cursor=visit.request.query_params.get("cursor"))
        except ValueError:
            raise NotFound("There is no such page of this list.") from None
        listed = await visit.caller.read(adoption.list_accounts, shown.type, shown.version, query)
        return visit.render("catalogue/version_accounts.html", shown=shown, listed=listed)

    async def move_endpoint(self, visit: Visit) -> Response:
        endpoint, query = await endpoint_to_change(visit, self.endpoints), visit.request.query_params
        if (type := query.get("type", "")) not in endpoint.event_versions:
            raise NotFound("This endpoint gets no such type in several versions.")
        every, form = await visit.caller.read(versions.list_versions, type), visit.form()
        present, wanted = (
            every[endpoint.event_versions[type] - 1],
            await version_named(visit, type, query.get("to", "")),
        )
        if visit.is_post:
            with form.checking():
                changes = {"event_versions": {type: wanted.version}} if wanted != present else {}
                return await save_endpoint(visit, self.endpoints, endpoint, changes, None)
        examples = [it.texts["example"] if it.example is not None else None for it in (present, wanted)]
        return visit.render(
            "endpoints/version.html",
            form=form,
            endpoint=endpoint,
            every=every,
            present=present,
            wanted=wanted,
            examples=examples,
            changes=changes_between(examples[0], examples[1]) if examples[0] and examples[1] else None,
        )


async def version_named(visit: Visit, type: str, number: str) -> EventTypeVersion:
    if not (number.isascii() and number.isdecimal() and len(number) < 4):
        raise NotFound("There is no such version.")
    return await visit.caller.read(versions.get_version, type, int(number))


async def _version_to_change(visit: Visit) -> EventTypeVersion:
    require_right(visit.actor)
    return await version_named(visit, visit.path("name"), visit.path("version"))


def _save_if_still(tx: Transaction, checked: CheckedVersions, read: dict[int, WrittenVersion]) -> None:
    lock(tx, checked.name)
    require_still(versions.get_written_versions(tx, checked.name), read)
    versions.save_versions(tx, checked)


def _read_date(form: TypedForm) -> date:
    try:
        return date.fromisoformat(form.text("sunset_date") or "")
    except ValueError:
        raise Mistake(N_("Choose a date."), field="sunset_date") from None
