"""The audit log: all of it for the operator, or one account's."""

from starlette.responses import Response

from zajil.actions import audit
from zajil.console.routing import page
from zajil.console.visit import Visit


async def list_audit(visit: Visit) -> Response:
    account_id = visit.request.path_params.get("account")
    entries = await audit.list_audit(visit.services, visit.actor, account_id, visit.paging())
    return visit.render("audit.html", entries=entries)


ROUTES = [page("/audit", list_audit), page("/accounts/{account}/audit", list_audit)]
