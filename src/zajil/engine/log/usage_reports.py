"""Read usage: one account's by the minute, or many accounts' by the hour, day or month."""

from collections.abc import Collection, Iterator, Mapping
from heapq import merge
from itertools import groupby, islice
from typing import Literal, NamedTuple, TypeAlias

from sqlalchemy import Connection, func, literal_column, select, text

from zajil.core.clock import MINUTE, Micros, from_datetime, to_datetime
from zajil.core.roles import Scope
from zajil.db import privacy
from zajil.db.tables import usage
from zajil.db.tables.usage import COUNTS
from zajil.engine.log import places
from zajil.engine.log.usage import Name, add_to, not_rolled_up

Period: TypeAlias = Literal["minute", "hour", "day", "month"]

# A month is added up from its days.
_MINUTES: Mapping[Period, int] = {"minute": 1, "hour": 60, "day": 24 * 60, "month": 24 * 60}
_MOST_ACCOUNTS_AT_ONCE = 128
_LAST_MINUTE = 2**31 - 1
# It hops through the index from one account to the next, and so finds deleted accounts too.
_ACCOUNTS_FROM = text(
    """WITH RECURSIVE hop(account, place) AS (
        SELECT (SELECT account FROM usage WHERE account >= :first ORDER BY account LIMIT 1), 1
        UNION ALL SELECT (SELECT account FROM usage WHERE account > hop.account ORDER BY account LIMIT 1), place + 1
        FROM hop WHERE hop.account IS NOT NULL AND place < :most)
    SELECT account FROM hop WHERE account IS NOT NULL ORDER BY place"""
)


class UsageRow(NamedTuple):
    account_id: str
    start: Micros
    events: int
    deliveries: int
    attempts: int
    delivered: int
    dead: int
    bytes: int


class Span(NamedTuple):
    since: Micros
    until: Micros
    period: Period


def of_account(conn: Connection, scope: Scope, span: Span) -> list[UsageRow]:
    """Oldest first. A deleted account that had the same id is left out."""
    assert scope.account_id is not None
    return _read(conn, scope, [scope.account_id], span, not_rolled_up(conn, scope.account_id))


def of_id(conn: Connection, account_id: str, span: Span) -> list[UsageRow]:
    """For staff. It takes in every account that has had this id."""
    return _read(conn, Scope(), [account_id], span, not_rolled_up(conn, account_id))


def of_accounts(conn: Connection, span: Span, *, first: str) -> Iterator[UsageRow]:
    """For staff, by account from `first` on. Ever more accounts are read at once, for as long as rows are taken."""
    recent = not_rolled_up(conn)
    newest = sorted({name.account for name in recent if name.account >= first})
    accounts, count = (id for id, _ in groupby(merge(_accounts_from(conn, first), newest))), 1
    while some := set(islice(accounts, count)):
        yield from _read(conn, Scope(), some, span, recent)
        count = min(2 * count, _MOST_ACCOUNTS_AT_ONCE)


def _accounts_from(conn: Connection, first: str) -> Iterator[str]:
    """The last of each page comes twice."""
    while True:
        yield from (ids := conn.scalars(_ACCOUNTS_FROM, {"first": first, "most": _MOST_ACCOUNTS_AT_ONCE}).all())
        if len(ids) < _MOST_ACCOUNTS_AT_ONCE:
            return
        first = ids[-1]


def _read(
    conn: Connection, scope: Scope, accounts: Collection[str], span: Span, recent: Mapping[Name, list[int]]
) -> list[UsageRow]:
    since, until = (max(0, min(moment // MINUTE, _LAST_MINUTE)) for moment in (span.since, span.until))
    first_minute = usage.c.minute - usage.c.minute % literal_column(str(_MINUTES[span.period]))
    stored = (
        select(usage.c.account, first_minute, *map(func.sum, usage.c[COUNTS]))
        .where(usage.c.account.in_(accounts), usage.c.minute >= since, usage.c.minute < until)
        .group_by(usage.c.account, first_minute)
    )
    if scope.account_id is not None:
        stored = stored.where(usage.c.account_key == places.account_key(scope.account_id))
    if not scope.sees_private:
        stored = stored.where(~usage.c.private, *privacy.visible(conn, False, usage.c.type))
    totals: dict[tuple[str, Micros], list[int]] = {}
    for account, minute, *sums in conn.execute(stored):
        # On PostgreSQL, a sum is a decimal.
        add_to(totals, (account, _start(minute, span.period)), list(map(int, sums)))
    hidden = privacy.hidden_from(conn, scope)
    for name, counts in recent.items():
        is_visible = scope.sees_private or not (name.private or name.type in hidden)
        if name.account in accounts and since <= name.minute < until and is_visible:
            add_to(totals, (name.account, _start(name.minute, span.period)), counts)
    return [UsageRow(*key, *counts) for key, counts in sorted(totals.items())]


def _start(minute: int, period: Period) -> Micros:
    start = (minute - minute % _MINUTES[period]) * MINUTE
    return from_datetime(to_datetime(start).replace(day=1)) if period == "month" else start
