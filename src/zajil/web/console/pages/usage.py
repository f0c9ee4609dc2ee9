"""A month's usage, of one account or of all, and the endpoints whose deliveries are late."""

import re
from datetime import date, timedelta
from typing import Any, NamedTuple

from starlette.responses import Response, StreamingResponse

from zajil.core.clock import to_datetime
from zajil.core.errors import NotFound
from zajil.manage.exports import Export
from zajil.manage.usage import service
from zajil.manage.usage.models import DelayQuery, UsageQuery
from zajil.web.console.routing import page
from zajil.web.console.visit import Visit

_MONTH = re.compile(r"(2[0-9]{3})-(0[1-9]|1[0-2])")
_ACCOUNTS_SHOWN = 50


class Month(NamedTuple):
    start: date
    is_over: bool

    @property
    def earlier(self) -> date:
        return (self.start - timedelta(days=1)).replace(day=1)

    @property
    def later(self) -> date:
        return (self.start + timedelta(days=31)).replace(day=1)

    def query(self, **more: Any) -> UsageQuery:
        try:
            return UsageQuery.model_validate({"since": str(self.start), "until": str(self.later), **more})
        except ValueError:
            raise NotFound("There is no such page of this list.") from None


def _month(visit: Visit) -> Month:
    this = to_datetime(visit.site.clock.now()).date().replace(day=1)
    asked = _MONTH.fullmatch(visit.request.query_params.get("month", ""))
    start = date(int(asked[1]), int(asked[2]), 1) if asked else this
    return Month(start, start < this)


async def show_account_usage(visit: Visit) -> Response:
    month = _month(visit)
    days = await visit.caller.read(service.list_account_usage, month.query(), visit.path("account"))
    return visit.render("usage/account.html", month=month, days=days.data)


async def export_account_usage(visit: Visit) -> Response:
    return _download(await service.export_account_usage(visit.caller, visit.path("account"), _month(visit).query()))


async def show_usage(visit: Visit) -> Response:
    month = _month(visit)
    query = month.query(period="month", limit=_ACCOUNTS_SHOWN, cursor=visit.request.query_params.get("cursor"))
    totals = await visit.caller.read(service.list_usage, query)
    names = await visit.caller.read(service.account_names, [row.account_id for row in totals.data])
    return visit.render("usage/all.html", month=month, totals=totals, names=names)


async def export_usage(visit: Visit) -> Response:
    return _download(await service.export_usage(visit.caller, _month(visit).query(period="month")))


async def show_delays(visit: Visit) -> Response:
    delays = (await visit.caller.read(service.list_delays, DelayQuery())).data
    names = await visit.caller.read(service.account_names, [delay.account_id for delay in delays])
    return visit.render("usage/delays.html", delays=delays, names=names)


def _download(export: Export) -> Response:
    return StreamingResponse(export.chunks, media_type=export.media_type, headers=export.headers)


ROUTES = [
    page("/accounts/{account}/usage", show_account_usage),
    page("/accounts/{account}/usage/export", export_account_usage),
    page("/usage", show_usage),
    page("/usage/export", export_usage),
    page("/delays", show_delays),
]
