"""What publishing reads: accounts, their allowances, their endpoints' subscriptions, and the catalogue."""

import re
from collections.abc import Collection, Mapping
from sys import intern
from typing import Any, NamedTuple

from sqlalchemy import Connection, Row, bindparam, select, text

from zajil.core.clock import Micros
from zajil.core.matching import EVERYTHING, SUBSCRIPTION_PATTERN, Subscription
from zajil.core.profiles import Profiles
from zajil.core.urls import origin
from zajil.core.versions import FIRST_VERSION, title_of
from zajil.db import event_versions
from zajil.db.endpoint_settings import WITH_REVISIONS, routing_settings
from zajil.db.engines import locks
from zajil.db.engines.dialect import Bulk
from zajil.db.tables import endpoint_revisions, endpoints, event_type_versions, event_types
from zajil.engine.log import places
from zajil.engine.publish.catalogue import VersionedType
from zajil.engine.queue.endpoint_limits import hold_accounts

_is_known_pattern = re.compile(SUBSCRIPTION_PATTERN).match
_FAILING_FILTER = "only a newer Zajil can route to this endpoint"

_SUBSCRIPTIONS = select(
    *endpoints.c["id", "key", "position", "profile", "ordered", "event_types", "internal", "url", "filter"],
    *endpoints.c["private_types", "all_accounts", "account_id", "passes_through"],
    endpoint_revisions.c.settings,
    places.account_key(endpoints.c.account_id).label("account_key"),
).select_from(WITH_REVISIONS)
_LIVE = _SUBSCRIPTIONS.where(endpoints.c.deleted_at.is_(None))
_OF_ACCOUNT = _LIVE.where(endpoints.c.account_id == bindparam("account_id"), endpoints.c.all_accounts.is_not(True))
# Spelt as the partial index spells it.
_FOR_ALL_ACCOUNTS = _LIVE.where(text("endpoints.all_accounts"))
_ACCOUNTS = Bulk(
    {"id": "text"},
    """SELECT accounts.id, version, max_events_per_second, uid, key FROM v CROSS JOIN accounts
    WHERE accounts.id = v.id AND deleted_at IS NULL""",
)
_POSITIONS = Bulk(
    {"id": "text"}, "SELECT e.position FROM v CROSS JOIN endpoints e WHERE e.id = v.id AND e.deleted_at IS NULL"
)
_ALLOWANCE = {"account_id": "text", "rate": "double precision", "at": "bigint"}
_ITS_LATER_ROWS = "a.account_id = v.account_id AND a.rate = v.rate AND a.expires_at > v.at"
_FULL_AT = Bulk(
    _ALLOWANCE,
    f"""SELECT account_id, rate, (
        SELECT expires_at FROM rate_allowances a WHERE {_ITS_LATER_ROWS} ORDER BY expires_at DESC LIMIT 1) FROM v""",
)
_GIVE_BACK = Bulk(_ALLOWANCE, f"DELETE FROM rate_allowances a USING v WHERE {_ITS_LATER_ROWS}")
_SPEND = Bulk(_ALLOWANCE, "INSERT INTO rate_allowances SELECT * FROM v ON CONFLICT DO NOTHING")


class AccountRow(NamedTuple):
    id: str
    version: int
    max_events_per_second: float | None
    uid: str | None
    key: int


def accounts(conn: Connection, ids: Collection[str]) -> list[AccountRow]:
    return list(map(AccountRow._make, _ACCOUNTS.run(conn, [(id,) for id in ids])))


def lock_allowances(
    conn: Connection, limits: Collection[tuple[str, float]], *, now: Micros
) -> dict[tuple[str, float], Micros]:
    """For each account's id and rate, return when it will have its whole allowance. Only for a shared database."""
    locks.take(conn, "allowance", [account_id for account_id, _ in limits])
    return {(id, rate): at or now for id, rate, at in _FULL_AT.run(conn, [(*limit, now) for limit in limits])}


def save_allowances(
    conn: Connection, before: Mapping[tuple[str, float], Micros], after: Mapping[tuple[str, float], Micros]
) -> None:
    _GIVE_BACK.run(conn, [(*limit, at) for limit, at in after.items() if at < before[limit]])
    _SPEND.run(conn, [(*limit, at) for limit, at in after.items() if at != before[limit]])


def hold_account(conn: Connection, id: str) -> None:
    """Keep the account from being changed or deleted until the commit."""
    hold_accounts(conn, {id: ()})


def catalogue(conn: Connection) -> tuple[dict[str, str | None], dict[str, VersionedType]]:
    """Return the `schemas` and the `versioned` of a `Catalogue`."""
    versioned = {name: VersionedType(history, {}) for name, history in event_versions.histories(conn).items()}
    schemas = {}
    for row in conn.execute(
        select(*event_type_versions.c["name", "number", "schema_json", "documents_only", "downgrade"])
    ):
        schema = None if row.documents_only else row.schema_json
        if row.number == FIRST_VERSION:
            schemas[row.name] = schema
        if row.name in versioned:
            schemas[title_of(row.name, row.number)] = schema
            versioned[row.name].versions[row.number] = row.downgrade, schema
    return schemas, versioned


def tags_from(conn: Connection) -> dict[str, list[str]]:
    having = select(*event_types.c["name", "tags_from"]).where(event_types.c.tags_from.is_not(None))
    return {row.name: row.tags_from for row in conn.execute(having)}


def of_account(conn: Connection, account_id: str, profiles: Profiles) -> list[Subscription]:
    return [_subscription(row, profiles) for row in conn.execute(_OF_ACCOUNT, {"account_id": account_id})]


def for_all_accounts(conn: Connection, profiles: Profiles) -> list[Subscription]:
    return [_subscription(row, profiles) for row in conn.execute(_FOR_ALL_ACCOUNTS)]


def of_endpoints(conn: Connection, ids: Collection[str], profiles: Profiles) -> dict[str, Subscription]:
    rows = conn.execute(_SUBSCRIPTIONS.where(endpoints.c.id.in_(ids)))
    return {row.id: _subscription(row, profiles) for row in rows}


def _subscription(row: Row[*tuple[Any, ...]], profiles: Profiles) -> Subscription:
    """What this release cannot route, it must neither send nor drop.

    So it gives the endpoint a filter that always fails. Each event that the endpoint may want then becomes a dead
    letter, and a replay through a newer release decides.
    """
    settings, has_more = routing_settings(row.settings)
    knows_types = all(map(_is_known_pattern, row.event_types))
    return Subscription(
        row.id,
        row.position,
        intern(row.profile),
        row.ordered,
        tuple(row.event_types) if knows_types else (*row.event_types, EVERYTHING),
        tuple(map(str, settings.get("group_ids", ()))),
        origin(row.url) if row.internal else None,
        row.filter if knows_types and not has_more else _FAILING_FILTER,
        tuple(settings.get("source_ids", ())),
        profiles[row.profile].passes_through if row.profile in profiles else bool(row.passes_through),
        tuple(name for name in row.private_types or () if name in row.event_types),
        bool(row.all_accounts),
        settings.get("event_versions"),
        key=row.key,
        account_id=intern(row.account_id),
        account_key=row.account_key,
    )


def still_there(conn: Connection, subscriptions: Collection[Subscription]) -> set[Subscription]:
    positions = {position for (position,) in _POSITIONS.run(conn, [(it.endpoint_id,) for it in subscriptions])}
    return {subscription for subscription in subscriptions if subscription.position in positions}
