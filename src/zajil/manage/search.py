"""Find out what an id names, for anyone who may read deliveries."""

import re
from collections.abc import Collection
from typing import Literal, NamedTuple

from zajil.core.roles import Right
from zajil.core.validation import UID_PATTERN
from zajil.engine import deliveries, events
from zajil.infra.i18n import Locale
from zajil.manage import lookups
from zajil.manage.accounts import queries as accounts
from zajil.manage.endpoints import concealing
from zajil.manage.endpoints import queries as endpoints
from zajil.manage.sources import queries as sources
from zajil.manage.transactions import Transaction


class Match(NamedTuple):
    kind: Literal["delivery", "event", "endpoint", "source", "account"]
    id: str
    account_id: str


class AccountLabel(NamedTuple):
    id: str
    name: str | None
    locale: Locale | None


def find(tx: Transaction, name: str) -> Match | None:
    """Ids come before uids. Those of endpoints and events are unique only within an account, so staff find neither."""
    conn, scope = tx.conn, tx.actor.require(Right.READ_DELIVERIES)
    if not re.fullmatch(UID_PATTERN, name):
        return None
    if delivery := deliveries.get(conn, scope, name):
        return Match("delivery", name, delivery.account_id)
    if endpoint := endpoints.get(conn, scope, name):
        return Match("endpoint", name, endpoint.account_id)
    if tx.actor.may(Right.READ) and (source := sources.get(conn, scope, name)):
        return Match("source", name, source.account_id)
    for account in (accounts.get(conn, name), accounts.with_uid(conn, name)):
        if account and scope.account_id in (None, account.id):
            return Match("account", account.id, account.id)
    if scope.account_id and (endpoint := endpoints.with_uid(conn, scope, name)):
        return Match("endpoint", endpoint.id, endpoint.account_id)
    # A key that is limited to one endpoint finds only the events that went to it.
    event = events.named(conn, scope, name)
    if event and (scope.endpoint_id is None or deliveries.of_event(conn, event.id, [scope.endpoint_id])):
        return Match("event", event.id, event.account_id)
    return None


def account_names(tx: Transaction, ids: Collection[str]) -> dict[str, str]:
    tx.actor.require_staff()
    return {row.id: row.name or row.id for row in accounts.get_many(tx.conn, ids)}


def label_account(tx: Transaction, account_id: str) -> AccountLabel:
    tx.actor.require(Right.READ_DELIVERIES, account_id)
    row = lookups.account(tx.conn, account_id)
    return AccountLabel(row.id, row.name, row.locale)


def endpoint_urls(tx: Transaction, account_id: str | None, ids: Collection[str]) -> dict[str, str]:
    """Return the URL of each of these endpoints that the caller may see."""
    scope = tx.actor.require(Right.READ_DELIVERIES, account_id)
    rows = endpoints.get_many(tx.conn, scope, ids)
    return {row.id: concealing.url_of(tx.actor, row) for row in rows}
