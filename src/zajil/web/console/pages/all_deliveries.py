"""The log of every account, for staff."""

from starlette.responses import Response

from zajil.manage import search
from zajil.manage.deliveries import service
from zajil.manage.deliveries.models import DeliveryQuery, DeliverySummary
from zajil.manage.paging import Page
from zajil.web.console.forms import TypedForm
from zajil.web.console.pages.deliveries import without_backlog
from zajil.web.console.pages.filters import read_filters
from zajil.web.console.routing import page
from zajil.web.console.visit import Visit


async def show_whole_log(visit: Visit) -> Response:
    visit.actor.require_staff()
    form, listed = TypedForm(visit.request.query_params), Page[DeliverySummary](data=[], next_cursor=None)
    filters = read_filters(form)
    with form.checking():
        rest, statuses = without_backlog(filters)
        query = DeliveryQuery.model_validate(rest | visit.paging().model_dump())
        listed = await visit.caller.read(service.list_all_deliveries, query, statuses=statuses)
    return visit.render(
        "deliveries/whole_log.html",
        form=form,
        filters=filters,
        deliveries=listed,
        urls=await visit.caller.read(search.endpoint_urls, None, {row.endpoint_id for row in listed.data}),
        accounts=await visit.caller.read(search.account_names, {row.account_id for row in listed.data}),
    )


ROUTES = [page("/deliveries", show_whole_log)]
