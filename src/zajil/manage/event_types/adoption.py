"""Which accounts are on each version of a type, and telling them when theirs is deprecated."""

from collections import Counter
from collections.abc import Iterator, Mapping
from itertools import groupby, islice
from operator import attrgetter

from sqlalchemy import Connection

from zajil.core.roles import Right, Scope
from zajil.core.versions import FIRST_VERSION
from zajil.db import installation, private_endpoints
from zajil.db.engines.database import Database
from zajil.journal import Journal
from zajil.manage.event_types import queries
from zajil.manage.event_types.access import find
from zajil.manage.event_types.models import AccountOnVersion, EventTypeVersion
from zajil.manage.event_types.queries import EventTypeRow, VersionRow
from zajil.manage.event_types.versions import find_version, get_version
from zajil.manage.paging import Page, PageQuery, page_of
from zajil.manage.transactions import Transaction

_NOTICES_AT_ONCE = 50
_ENDPOINTS_NAMED = 10


def list_accounts(tx: Transaction, name: str, number: int, query: PageQuery) -> Page[AccountOnVersion]:
    tx.actor.require(Right.OPERATE)
    row = find(tx, name)
    find_version(tx, name, number)
    found = list(islice(_accounts_on(tx.conn, row, number, after=query.cursor or ""), query.window.limit))
    return page_of(query, found, lambda it: it, order="account_id")


def count_endpoints(tx: Transaction, name: str) -> Counter[int]:
    """Return how many subscribed endpoints are on each version."""
    tx.actor.require(Right.OPERATE)
    return Counter(it.version for it in queries.subscribers(tx.conn, find(tx, name)))


def standings(tx: Transaction, event_versions: Mapping[str, int]) -> list[tuple[EventTypeVersion, int]]:
    """For each of an endpoint's types that has several versions: its own, and the likeliest to move to."""
    found = []
    for name, number in event_versions.items():
        if (row := queries.get(tx.conn, tx.actor.scope, name)) and row.newest_version > FIRST_VERSION:
            later = [it for it in (row.history.current, row.newest_version) if it > number]
            found.append((get_version(tx, name, min(number, row.newest_version)), later[0] if later else number - 1))
    return found


async def notify_some(db: Database, journal: Journal) -> bool:
    """Tell the next few accounts that are on a deprecated version, and return whether more may be left."""
    if (found := await db.read(_next_to_tell)) is None:
        return False
    await db.write(_tell, journal, *found)
    return True


def _next_to_tell(conn: Connection) -> tuple[VersionRow, int, list[AccountOnVersion]] | None:
    version = queries.next_with_notices_due(conn)
    if version is None or (row := queries.get(conn, Scope(None), version.name)) is None:
        return None
    # Accounts may not learn of a private type.
    accounts = () if row.private else _accounts_on(conn, row, version.number, after=version.notified_through or "")
    return version, row.history.current, list(islice(accounts, _NOTICES_AT_ONCE))


def _tell(
    conn: Connection, journal: Journal, version: VersionRow, current: int, accounts: list[AccountOnVersion]
) -> None:
    installation.lock(conn)
    if not queries.mark_notified_if_unchanged(conn, version, through=accounts[-1].account_id if accounts else None):
        return
    facts = {"type": version.name, "version": str(version.number), "date": version.sunset_date or ""}
    for account in accounts:
        # The others are the operator's to move, and the account may not even know of them.
        others = {
            *private_endpoints.among(conn, account.endpoint_ids),
            *queries.internal_among(conn, account.endpoint_ids),
        }
        if own := [id for id in account.endpoint_ids if id not in others]:
            named = ", ".join(own[:_ENDPOINTS_NAMED]) + (", …" if len(own) > _ENDPOINTS_NAMED else "")
            journal.notify(
                conn, account.account_id, "version.deprecated", facts | {"current": str(current), "endpoints": named}
            )


def _accounts_on(conn: Connection, row: EventTypeRow, number: int, *, after: str) -> Iterator[AccountOnVersion]:
    on_it = (it for it in queries.subscribers(conn, row, after=after) if it.version == number)
    for account_id, its in groupby(on_it, attrgetter("account_id")):
        yield AccountOnVersion(account_id=account_id, endpoint_ids=[it.endpoint_id for it in its])
