"""How much each endpoint can take now."""

from collections.abc import Collection, Mapping
from typing import NamedTuple

from sqlalchemy import Connection, text, update

from zajil.core.clock import Micros
from zajil.core.health import DEFAULT_CONCURRENCY
from zajil.db.engines import locks
from zajil.db.engines.dialect import Bulk
from zajil.db.tables import endpoint_health


class EndpointLimits(NamedTuple):
    """The flow control of an enabled endpoint, as one worker finds it."""

    endpoint_id: str
    account_id: str
    version: int
    window: int
    """How many requests may be in flight."""
    hanging: bool
    next_due_at: Micros | None
    """When the first delivery that is not due yet will be. Only `read` looks it up."""
    rate: float | None
    next_send_at: Micros | None
    paused_until: Micros | None


class Versions(NamedTuple):
    account: int
    catalogue: int


WIDEST_WINDOW = f"coalesce(e.max_concurrency, {DEFAULT_CONCURRENCY})"
WINDOW = f"CASE WHEN h.window_size < {WIDEST_WINDOW} THEN h.window_size ELSE {WIDEST_WINDOW} END"
# An endpoint is hanging once timeouts have shrunk its window to one request.
HANGING = "h.window_size = 1 AND h.timeout_count IS NOT NULL"
# A polling endpoint's deliveries are leased by its pollers alone.
_IS_OPEN = "e.disabled_at IS NULL AND e.deleted_at IS NULL AND coalesce(e.kind, 'http') <> 'polling'"


def _first_due(condition: str) -> str:
    """The ORDER BY leaves the planner no index but that of due deliveries."""
    return f"""(SELECT due_at FROM queue WHERE phase = 'queued' AND endpoint_key = e.key AND {condition}
        ORDER BY due_at LIMIT 1)"""


def _limits(next_due_at: str) -> str:
    return f"""e.id, e.account_id, a.version, {WINDOW}, {HANGING}, {next_due_at},
        e.max_requests_per_second, h.next_send_at, h.paused_until"""


_OF_ENDPOINTS = Bulk(
    {"endpoint_id": "text", "now": "bigint"},
    f"""SELECT {_limits(_first_due("due_at > v.now"))}
    FROM v CROSS JOIN endpoints e CROSS JOIN accounts a CROSS JOIN endpoint_health h
    WHERE e.id = v.endpoint_id AND {_IS_OPEN} AND a.id = e.account_id AND h.endpoint_id = e.id""",
)
_OF_ACCOUNTS = Bulk(
    {"account_id": "text", "endpoint_id": "text"},
    f"""SELECT a.id, (SELECT catalogue_version FROM installation WHERE id = 1), {_limits("NULL")}
    FROM v CROSS JOIN accounts a LEFT JOIN endpoints e ON e.id = v.endpoint_id AND {_IS_OPEN}
    LEFT JOIN endpoint_health h ON h.endpoint_id = e.id
    WHERE a.id = v.account_id AND a.deleted_at IS NULL""",
)


def read(conn: Connection, endpoint_ids: Collection[str], *, now: Micros) -> list[EndpointLimits]:
    """Return the limits of those that are enabled."""
    return list(map(EndpointLimits._make, _OF_ENDPOINTS.run(conn, [(id, now) for id in endpoint_ids])))


def hold_accounts(
    conn: Connection, endpoints_by_account: Mapping[str, Collection[str]]
) -> tuple[dict[str, Versions], list[EndpointLimits]]:
    """Keep the accounts that exist from being changed. Return their versions, and the limits of these endpoints."""
    # A statement of its own, so that the next one sees a change that this waited for.
    locks.take(conn, "account", endpoints_by_account, shared=True)
    asked = [
        (account_id, endpoint_id)
        for account_id, endpoint_ids in endpoints_by_account.items()
        for endpoint_id in endpoint_ids or (None,)
    ]
    rows = _OF_ACCOUNTS.run(conn, asked)
    # An id may have passed to another account's endpoint since the caller read it.
    limits = [EndpointLimits._make(row[2:]) for row in rows if row[3] == row[0]]
    return {row[0]: Versions(row[4], row[1]) for row in rows}, limits


_IS_UNCLAIMED = "(lease_token IS NULL OR lease_token >> 32 <> CAST(:epoch AS bigint))"
# This hops through the index of due deliveries from one endpoint to the next, so no backlog adds to its cost.
_SCAN = text(
    f"""WITH RECURSIVE hop(key) AS (
        SELECT (SELECT endpoint_key FROM queue WHERE phase = 'queued' ORDER BY endpoint_key LIMIT 1)
        UNION ALL
        SELECT (
            SELECT endpoint_key FROM queue WHERE phase = 'queued' AND endpoint_key > hop.key
            ORDER BY endpoint_key LIMIT 1)
        FROM hop WHERE hop.key IS NOT NULL),
    found AS MATERIALIZED (
        SELECT e.account_id, e.id, e.profile, {WINDOW}, {HANGING},
            {_first_due(f"due_at <= :until AND {_IS_UNCLAIMED}")} AS due_at
        FROM hop CROSS JOIN endpoints e CROSS JOIN endpoint_health h
        WHERE e.key = hop.key AND h.endpoint_id = e.id AND {_IS_OPEN} AND coalesce(h.paused_until, 0) <= :now)
    SELECT * FROM found WHERE due_at IS NOT NULL"""
)


class EndpointWithWork(NamedTuple):
    account_id: str
    id: str
    profile: str
    window: int
    hanging: bool
    due_at: Micros
    """That of its first delivery that is not claimed."""


def scan(conn: Connection, *, epoch: int, now: Micros, ahead: Micros = 0) -> list[EndpointWithWork]:
    """Return the enabled endpoints with a delivery that this epoch has not claimed, due now or that far `ahead`."""
    return list(map(EndpointWithWork._make, conn.execute(_SCAN, {"now": now, "until": now + ahead, "epoch": epoch})))


_PACE = Bulk(
    {"id": "text", "next_send_at": "bigint"},
    "UPDATE endpoint_health SET next_send_at = v.next_send_at FROM v WHERE endpoint_id = v.id",
)


def pace(conn: Connection, next_send_at: Mapping[str, Micros]) -> None:
    _PACE.run(conn, list(next_send_at.items()))


def end_pauses(conn: Connection, endpoint_ids: Collection[str]) -> None:
    for id in sorted(endpoint_ids):
        paused = endpoint_health.c.endpoint_id == id, endpoint_health.c.paused_until.is_not(None)
        conn.execute(update(endpoint_health).where(*paused).values(paused_until=None))
