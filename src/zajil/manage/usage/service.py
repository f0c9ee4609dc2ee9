"""What accounts have used, a page at a time or as one file, and the endpoints whose deliveries are latest."""

from collections.abc import AsyncIterator, Callable, Collection, Iterable
from functools import partial
from itertools import islice

from zajil.core.clock import DAY, SECOND, Micros, from_datetime, to_datetime
from zajil.core.errors import Invalid
from zajil.core.roles import Right
from zajil.engine import UsageRow, delays, usage_reports
from zajil.manage import lookups
from zajil.manage.accounts import queries as accounts
from zajil.manage.endpoints import concealing
from zajil.manage.endpoints import queries as endpoint_queries
from zajil.manage.exports import CSV, Export, csv_header, csv_rows
from zajil.manage.paging import Page
from zajil.manage.transactions import Caller, Transaction
from zajil.manage.usage.models import (
    AccountUsageQuery,
    DelayedEndpoint,
    DelayedEndpoints,
    DelayQuery,
    Usage,
    UsageQuery,
)

_ROWS_EXPORTED_AT_ONCE = 1000
# Anything shorter is a delivery on its way, and would fill the list with healthy endpoints.
_SHORTEST_DELAY: Micros = 5 * SECOND


def list_usage(tx: Transaction, query: UsageQuery) -> Page[Usage]:
    tx.actor.require_staff()
    span = _span(query, tx.now)
    if query.account_id:
        return _page(usage_reports.of_id(tx.conn, query.account_id, span), query)
    return _page(usage_reports.of_accounts(tx.conn, span, first=_after(query)[0]), query)


def list_account_usage(tx: Transaction, query: AccountUsageQuery, account_id: str) -> Page[Usage]:
    scope = tx.actor.require(Right.READ, account_id)
    lookups.account(tx.conn, account_id)
    return _page(usage_reports.of_account(tx.conn, scope, _span(query, tx.now)), query)


async def export_usage(caller: Caller, query: UsageQuery) -> Export:
    return await _export(caller, list_usage, query, "usage.csv")


async def export_account_usage(caller: Caller, account_id: str, query: AccountUsageQuery) -> Export:
    read = partial(list_account_usage, account_id=account_id)
    return await _export(caller, read, query, f"usage-{account_id}.csv")


async def _export(caller: Caller, read: Callable[..., Page[Usage]], query: AccountUsageQuery, filename: str) -> Export:
    """Whatever can be refused is refused here, before the first chunk."""
    # It is fixed now, so that an export that runs past the end of a month does not change its period.
    since = await caller.read(lambda tx: to_datetime(_span(query, tx.now).since))

    async def page_after(cursor: str | None) -> Page[Usage]:
        changes = {"since": since, "cursor": cursor, "limit": _ROWS_EXPORTED_AT_ONCE}
        return await caller.read(read, query.model_copy(update=changes))

    async def chunks(page: Page[Usage]) -> AsyncIterator[bytes]:
        yield csv_header(Usage) + csv_rows(page.data)
        while page.next_cursor:
            page = await page_after(page.next_cursor)
            yield csv_rows(page.data)

    return Export(CSV, filename, chunks(await page_after(query.cursor)))


def _span(query: AccountUsageQuery, now: Micros) -> usage_reports.Span:
    since = query.since or to_datetime(now - now % DAY).replace(day=1)
    if query.until and query.until <= since:
        start = "since" if query.since else "the start of this month, or give since too"
        raise Invalid(f"Give a time that is later than {start}.", field="until")
    until = from_datetime(query.until) if query.until else max(now, from_datetime(since)) + DAY
    return usage_reports.Span(from_datetime(since), until, query.period)


def _after(query: AccountUsageQuery) -> tuple[str, Micros]:
    start, _, account_id = (query.cursor or "0_").partition("_")
    return account_id, int(start)


def _page(rows: Iterable[UsageRow], query: AccountUsageQuery) -> Page[Usage]:
    after = _after(query)
    found = list(islice((row for row in rows if row[:2] > after), query.limit + 1))
    shown = found[: query.limit]
    cursor = f"{shown[-1].start}_{shown[-1].account_id}" if len(found) > len(shown) else None
    return Page(data=list(map(Usage.model_validate, shown)), next_cursor=cursor)


def list_delays(tx: Transaction, query: DelayQuery) -> DelayedEndpoints:
    scope = tx.actor.require_staff()
    late = [it for it in delays.of_endpoints(tx.conn, now=tx.now)[: query.limit] if it.total >= _SHORTEST_DELAY]
    rows = endpoint_queries.get_many(tx.conn, scope, [it.endpoint_id for it in late])
    urls = {row.id: concealing.url_of(tx.actor, row) for row in rows}
    return DelayedEndpoints(
        data=[
            DelayedEndpoint(
                account_id=it.account_id,
                endpoint_id=it.endpoint_id,
                url=urls[it.endpoint_id],
                waiting_seconds=round(it.total / SECOND, 1),
                reason=it.reason,
            )
            for it in late
        ]
    )


def account_names(tx: Transaction, ids: Collection[str]) -> dict[str, str | None]:
    """A deleted account is left out."""
    tx.actor.require_staff()
    return {account.id: account.name for account in accounts.get_many(tx.conn, ids)}
