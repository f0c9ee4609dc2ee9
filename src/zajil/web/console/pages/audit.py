"""The audit log: all of it for the operator, or one account's."""

import json
from collections.abc import Iterator
from typing import Any

from starlette.responses import Response

from zajil.core.roles import Right
from zajil.manage.access import audit
from zajil.manage.access.models import AuditEntry, AuditQuery, Named, WholeAuditQuery
from zajil.manage.paging import Page
from zajil.web.console.forms import TypedForm
from zajil.web.console.pages.filters import read_filters
from zajil.web.console.routing import page
from zajil.web.console.visit import Visit

# A change may list a hundred sources twice, and a page has fifty entries.
_MOST_NAMED = 2000


async def list_audit(visit: Visit) -> Response:
    account_id = visit.request.path_params.get("account")
    visit.actor.require(Right.MANAGE if account_id else Right.OPERATE)
    form, entries = TypedForm(visit.request.query_params), Page[AuditEntry](data=[], next_cursor=None)
    filters = read_filters(form, ("action",) if account_id else ("action", "account_id"))
    wanted = filters | visit.paging().model_dump()
    with form.checking():
        if account_id:
            entries = await visit.caller.read(audit.list_audit, account_id, AuditQuery.model_validate(wanted))
        else:
            entries = await visit.caller.read(audit.list_whole_audit, WholeAuditQuery.model_validate(wanted))
    # The id of a deleted account, or of anything in it, may be another's by now.
    live = [entry for entry in entries.data if not entry.account_deleted]
    ids = [entry.actor for entry in entries.data] + [id for entry in live for id in _ids_in(entry) if id]
    as_they_were = {entry.target: Named("thing", entry.target_name) for entry in reversed(live) if entry.target_name}
    names = as_they_were | await visit.caller.read(audit.name_all, list(dict.fromkeys(ids))[:_MOST_NAMED])
    return visit.render("audit.html", form=form, filters=filters, entries=entries, names=names, as_json=_as_json)


def _ids_in(entry: AuditEntry) -> Iterator[str | None]:
    yield from (entry.target, entry.account_id, entry.details.get("endpoint_id"))
    for ids in entry.changes.get("source_ids", {}).values():
        yield from ids if isinstance(ids, list) else ()


def _as_json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)


ROUTES = [page("/audit", list_audit), page("/accounts/{account}/audit", list_audit)]
