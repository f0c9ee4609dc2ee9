"""Which endpoints are private, and the conditions that keep them out of an account's queries.

One is private while the operator has it subscribed to a private type, and afterwards for as long as it has such an
event left to send or replay. An endpoint for all accounts always is. For the account's keys it does not exist.
"""

from collections import Counter
from collections.abc import Collection
from itertools import compress

from sqlalchemy import (
    ColumnElement,
    Connection,
    Select,
    Text,
    bindparam,
    cast,
    exists,
    func,
    literal_column,
    select,
    text,
    union_all,
)

from zajil.core.events import OWN_PREFIX
from zajil.core.roles import Scope
from zajil.db.paging import within
from zajil.db.tables import accounts, deliveries, endpoints, event_types, events, queue
from zajil.db.tables.columns import unindexed
from zajil.db.tables.deliveries import DEAD, DELIVERY_TABLES

# Aliases, so that no query that takes these conditions mistakes their tables for its own.
_endpoint, _account = endpoints.alias("private_endpoint"), accounts.alias("private_account")
_pending, _dead = queue.alias("its_pending"), deliveries.alias("its_dead")
# Spelt as the partial index spells it.
_TYPES = select(event_types.c.name).where(text("private"))
_type = _TYPES.subquery("private_type")
_for_all = endpoints.alias("for_all_accounts")
KEYS_FOR_ALL_ACCOUNTS = select(_for_all.c.key).where(text("for_all_accounts.all_accounts")).correlate(None)
"""It takes in those that are deleted, until their deliveries have been erased."""


def _lists_the_type(names: ColumnElement[object]) -> ColumnElement[bool]:
    """The databases share no way into a JSON list. A type's name needs no escaping, so its text is searched."""
    listed, quote = cast(names, Text), literal_column("""'"'""", Text)
    return func.replace(listed, quote + _type.c.name + quote, "") != listed


_HAS_ONE_LEFT = (
    exists()
    .where(_account.c.id == _endpoint.c.account_id, _pending.c.account_key == _account.c.key)
    .where(_pending.c.endpoint_key == _endpoint.c.key, _pending.c.type == _type.c.name)
    .correlate(_endpoint, _type)
) | (
    exists()
    # A failed test is never replayed.
    .where(
        _dead.c.endpoint_key == _endpoint.c.key, _dead.c.outcome == DEAD, _dead.c.type == _type.c.name, ~_dead.c.test
    )
    .correlate(_endpoint, _type)
)
_SUBSCRIBED = (
    select(_endpoint.c.id)
    .join_from(_endpoint, _type, _lists_the_type(_endpoint.c.private_types))
    .where(_endpoint.c.private_types.is_not(None), _lists_the_type(_endpoint.c.event_types) | _HAS_ONE_LEFT)
    .where(_endpoint.c.all_accounts.is_not(True))
)
_FOR_ALL_ACCOUNTS = select(_endpoint.c.id).where(text("private_endpoint.all_accounts"))
_IS_ASKED_ABOUT = _endpoint.c.id.in_(bindparam("ids", expanding=True))
_AMONG = union_all(_SUBSCRIBED.where(_IS_ASKED_ABOUT), _FOR_ALL_ACCOUNTS.where(_IS_ASKED_ABOUT))


def among(conn: Connection, ids: Collection[str]) -> set[str]:
    return set(conn.scalars(_AMONG, {"ids": list(ids)})) if ids else set()


def any_for_all_accounts(conn: Connection, account_id: str) -> bool:
    """Whether the account's log may hold deliveries of other accounts' events."""
    return conn.scalar(_FOR_ALL_ACCOUNTS.where(_endpoint.c.account_id == account_id).limit(1)) is not None


def _hidden_from(conn: Connection, scope: Scope) -> list[Select[str]]:
    """Return queries for their ids. Usually there are none, so others keep their plans."""
    if scope.sees_private:
        return []
    own = within(scope, _endpoint.c.account_id)
    # Only the operator can make a key for an endpoint for all accounts, and that key must see it.
    for_all = _FOR_ALL_ACCOUNTS.where(*own, _endpoint.c.id != (scope.endpoint_id or ""))
    are_needed = conn.execute(select(_TYPES.exists(), for_all.exists())).one()
    return list(compress((_SUBSCRIBED.where(*own), for_all), are_needed))


def visible(conn: Connection, scope: Scope, endpoint_id: ColumnElement[str]) -> list[ColumnElement[bool]]:
    """A row that names no endpoint is visible."""
    return [func.coalesce(endpoint_id, "").not_in(hidden) for hidden in _hidden_from(conn, scope)]


def visible_by_key(conn: Connection, scope: Scope, endpoint_key: ColumnElement[int]) -> list[ColumnElement[bool]]:
    return [unindexed(endpoint_key).not_in(hidden) for hidden in _hidden_keys(conn, scope)]


def _hidden_keys(conn: Connection, scope: Scope) -> list[Select[int]]:
    return [hidden.with_only_columns(_endpoint.c.key) for hidden in _hidden_from(conn, scope)]


def all_keys(conn: Connection) -> set[int]:
    return {key for hidden in _hidden_keys(conn, Scope(sees_private=False)) for key in conn.scalars(hidden)}


def visible_events(conn: Connection, scope: Scope) -> list[ColumnElement[bool]]:
    """Hide the events that exist only for a hidden endpoint.

    Those are its tests, and the system events that were stored because an endpoint for all accounts asked for them.
    """
    if scope.sees_private:
        return []
    tests = [
        ~exists().where(its.c.event_id == events.c.id, its.c.test, unindexed(its.c.endpoint_key).in_(hidden))
        for hidden in _hidden_keys(conn, scope)
        for its in (table.alias(f"{table.name}_test") for table in DELIVERY_TABLES)
    ]
    return [*tests, (events.c.delivery_count > 0) | (func.substr(events.c.type, 1, len(OWN_PREFIX)) != OWN_PREFIX)]


def delivery_counts(conn: Connection, scope: Scope, event_ids: Collection[str]) -> dict[str, int]:
    """Return how much of each event's `delivery_count` is hidden. An endpoint for all accounts is never counted."""
    if scope.sees_private or conn.scalar(_TYPES.limit(1)) is None:
        return {}
    hidden = _SUBSCRIBED.where(*within(scope, _endpoint.c.account_id)).with_only_columns(_endpoint.c.key)
    counts: Counter[str] = Counter()
    for table in DELIVERY_TABLES:
        theirs = table.c.event_id.in_(event_ids), unindexed(table.c.endpoint_key).in_(hidden)
        counts.update(conn.scalars(select(table.c.event_id).where(*theirs)))
    return counts
