"""The filters of the log, the dead letters and the events, which live in the URL."""

import re
from collections.abc import Iterable
from contextlib import suppress

from pydantic import TypeAdapter, ValidationError

from zajil.core.clock import Micros, from_datetime
from zajil.core.forms import GivenTime
from zajil.manage import search
from zajil.manage.deliveries.models import DeliveryFilter, DeliverySummary
from zajil.manage.endpoints.service import Endpoints
from zajil.manage.paging import PageQuery
from zajil.web.console.forms import TypedForm
from zajil.web.console.mistakes import Mistake
from zajil.web.console.visit import Visit
from zajil.web.console.wording import N_

_TIME = TypeAdapter(GivenTime)
_ENDPOINTS_OFFERED = 100
# What a date field sends where no script has put it in the viewer's zone.
_WITHOUT_A_ZONE = re.compile(r".*T[0-9:.]+")


def read_filters(form: TypedForm, names: Iterable[str] = DeliveryFilter.model_fields) -> dict[str, str]:
    """Return those that are set, as text that suits both a model and a link. An empty period is the form's mistake."""
    typed = {name: form.number(name) if name == "status_code" else form.text(name) for name in names}
    filters = {name: text for name, text in typed.items() if text}
    for name in ("since", "until"):
        if _WITHOUT_A_ZONE.fullmatch(filters.get(name, "")):
            filters[name] += "Z"
    # A time that cannot be read is refused by the page's own model.
    with suppress(ValidationError):
        if _TIME.validate_python(filters.get("until")) <= _TIME.validate_python(filters.get("since")):
            form.refuse(Mistake(N_("The period must end after it starts."), field="until"))
    return filters


def time_of_count(visit: Visit) -> Micros:
    """A confirmation posts when it counted, so that it does not act on what came afterwards."""
    try:
        return from_datetime(_TIME.validate_python(visit.posted.get("counted_at")))
    except ValidationError:
        return visit.site.clock.now() + 1


async def endpoint_urls(
    visit: Visit, endpoints: Endpoints, rows: Iterable[DeliverySummary], chosen: str | None
) -> dict[str, str]:
    """Return the URLs of the account's newest endpoints, and of any other that the page shows."""
    account_id, urls = visit.path("account"), {}
    if visit.may("READ"):
        query = PageQuery(limit=_ENDPOINTS_OFFERED)
        newest = await visit.caller.read(endpoints.list, account_id, query)
        urls = {endpoint.id: endpoint.url for endpoint in newest.data}
    others = ({row.endpoint_id for row in rows} | ({chosen} if chosen else set())) - set(urls)
    return urls | await visit.caller.read(search.endpoint_urls, account_id, others) if others else urls
