"""Rejects: the list, one whole message, and retrying or discarding one or all that match."""

from dataclasses import dataclass

from starlette.responses import Response
from starlette.routing import Route

from zajil.core.roles import Right
from zajil.manage.paging import Page
from zajil.manage.rejects.models import Reject, RejectBulkForm, RejectQuery, RejectSelection
from zajil.manage.rejects.service import Rejects
from zajil.web.console.forms import TypedForm, given
from zajil.web.console.routing import button, form_page, page
from zajil.web.console.visit import Visit


@dataclass(frozen=True)
class RejectPages:
    rejects: Rejects

    def routes(self) -> list[Route]:
        return [
            page("/rejects", self.list_rejects),
            form_page("/rejects/retry", self.retry_all),
            form_page("/rejects/discard", self.discard_all),
            page("/rejects/{id}", self.show),
            button("/rejects/{id}/retry", self.retry),
            form_page("/rejects/{id}/discard", self.discard),
        ]

    async def list_rejects(self, visit: Visit) -> Response:
        form, filters = _filters(visit)
        listed = Page[Reject](data=[], next_cursor=None)
        with form.checking():
            query = RejectQuery.model_validate(filters | visit.paging().model_dump())
            listed = await visit.caller.read(self.rejects.page, query)
        return visit.render("rejects/list.html", form=form, filters=filters, rejects=listed)

    async def show(self, visit: Visit) -> Response:
        return visit.render("rejects/show.html", reject=await visit.caller.read(self.rejects.get, visit.path("id")))

    async def retry(self, visit: Visit) -> Response:
        if (await self.rejects.retry(visit.caller, id := visit.path("id"))).published:
            return visit.go_back("/rejects", done="published", count=1)
        return visit.redirect(f"/rejects/{id}", done="rejected_again", back=visit.path_in_query("back", ""))

    async def discard(self, visit: Visit) -> Response:
        if visit.is_post:
            await visit.caller.change(self.rejects.discard, visit.path("id"))
            return visit.go_back("/rejects", done="deleted")
        await visit.caller.read(self.rejects.get, visit.path("id"))
        return visit.render("rejects/confirm.html", form=visit.form(), count=1, discarding=True, through=None)

    async def retry_all(self, visit: Visit) -> Response:
        return await self._apply_to_all(visit, discarding=False)

    async def discard_all(self, visit: Visit) -> Response:
        return await self._apply_to_all(visit, discarding=True)

    async def _apply_to_all(self, visit: Visit, *, discarding: bool) -> Response:
        """A GET counts them. The form that it shows acts on them, but on none that came after the count."""
        (form, filters), count, through = _filters(visit), 0, visit.posted.get("through")
        with form.checking():
            if not visit.is_post:
                newest = await visit.caller.read(self.rejects.page, RejectQuery.model_validate(filters | {"limit": 1}))
                through = next((reject.id for reject in newest.data), None)
            wanted = RejectBulkForm.model_validate(filters | {"through": through or None, "dry_run": not visit.is_post})
            if not visit.is_post:
                count = (await self.rejects.retry_all(visit.caller, wanted)).count
            elif discarding:
                await self.rejects.discard_all(visit.caller, wanted)
                return visit.go_back("/rejects", done="deleted")
            else:
                published = (await self.rejects.retry_all(visit.caller, wanted)).published
                return visit.go_back("/rejects", done="published" if published else "rejected_again", count=published)
        return visit.render("rejects/confirm.html", form=form, count=count, discarding=discarding, through=through)


def _filters(visit: Visit) -> tuple[TypedForm, dict[str, object]]:
    visit.actor.require(Right.OPERATE)
    form = TypedForm(visit.request.query_params)
    return form, given(**{name: form.text(name) for name in RejectSelection.model_fields})
