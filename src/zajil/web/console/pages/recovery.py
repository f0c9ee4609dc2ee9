"""Send an endpoint all that it missed."""

from functools import partial

from starlette.responses import Response
from starlette.routing import Route

from zajil.core.clock import rfc3339
from zajil.manage.access.portal import A_DELIVERY, require_offered
from zajil.manage.endpoints.recovery import EndpointRecovery, RecoveryForm
from zajil.web.console.pages.endpoints import endpoint_to_change
from zajil.web.console.pages.filters import time_of_count
from zajil.web.console.routing import form_page
from zajil.web.console.visit import Visit


async def recover_endpoint(recovery: EndpointRecovery, visit: Visit) -> Response:
    """A GET counts them. The form that it shows sends them, but no dead letter that died after the count."""
    endpoint, counted_at = await endpoint_to_change(visit, recovery.endpoints), time_of_count(visit)
    require_offered(visit.portal, visit.actor, *A_DELIVERY)
    asked = RecoveryForm(dry_run=not visit.is_post)
    missed = await recovery.recover(visit.caller, endpoint.id, asked, ended_before=counted_at)
    if visit.is_post:
        return visit.redirect(f"/endpoints/{endpoint.id}", done="replay", count=missed.count)
    return visit.render(
        "endpoints/recover.html", endpoint=endpoint, missed=missed, counted_at=rfc3339(counted_at), form=visit.form()
    )


def routes(recovery: EndpointRecovery) -> list[Route]:
    return [form_page("/endpoints/{id}/recover", partial(recover_endpoint, recovery))]
