"""Read and store endpoints' health and outages."""

from collections.abc import Mapping
from functools import cache
from typing import NamedTuple

from sqlalchemy import Connection, func, select, update

from zajil.core.clock import Micros
from zajil.core.deliveries import Cause
from zajil.core.health import SUCCESS_NOTED_EVERY, DisabledReason, Health
from zajil.core.outages import NOTICES_APART, Outage
from zajil.db.engines.dialect import Bulk, Dialect, dialect
from zajil.db.tables import endpoint_health, endpoints
from zajil.engine.queue.endpoint_limits import WIDEST_WINDOW


def _setting(columns: Mapping[str, str]) -> Bulk:
    assignments = ", ".join(f"{name} = v.{name}" for name in columns)
    return Bulk({"id": "text", **columns}, f"UPDATE endpoint_health SET {assignments} FROM v WHERE endpoint_id = v.id")


_IS_LIVE = endpoints.c.deleted_at.is_(None)
_SET = _setting(dict.fromkeys(Health._fields, "bigint") | {"waits_for_worker": "boolean"})
_OUTAGE = {
    "outage_since": "bigint",
    "outage_announced": "boolean",
    "outage_noticed_at": "bigint",
    "own_failure_count": "bigint",
    "own_failing_since": "bigint",
    "has_dead_letter": "boolean",
    "failure_cause": "text",
    "failure_status_code": "bigint",
}
_SET_OUTAGE = _setting(_OUTAGE)
_FIRST_OF_OUTAGE = 2 + len(Health._fields)
# An endpoint is steady if one more success would change nothing in its row.
_IS_STEADY = f"""h.failure_count = 0 AND h.window_size = {WIDEST_WINDOW} AND h.paused_until IS NULL
    AND h.timeout_count IS NULL AND h.outage_since IS NULL AND h.own_failure_count IS NULL
    AND abs(v.all_succeeded_at - h.last_success_at) < {SUCCESS_NOTED_EVERY}"""


class Locked(NamedTuple):
    since_revision: int
    """Attempts that were made under an earlier revision do not count."""
    health: Health
    outage: Outage


@cache
def _lock_unless_steady(sql: Dialect) -> Bulk:
    return Bulk(
        {"id": "text", "all_succeeded_at": "bigint"},
        f"""SELECT e.id, coalesce(h.since_revision, 0), {", ".join((*Health._fields, *_OUTAGE))}
        FROM v CROSS JOIN endpoints e CROSS JOIN endpoint_health h
        WHERE e.id = v.id AND h.endpoint_id = v.id AND e.deleted_at IS NULL AND ({_IS_STEADY}) IS NOT TRUE
        {sql.row_lock.format("h")}""",
    )


def lock_unless_steady(conn: Connection, all_succeeded_at: Mapping[str, Micros | None]) -> dict[str, Locked]:
    """Lock the endpoints whose health may change. A healthy one seldom does, and its workers need not queue for it.

    Each id has the time of its last attempt, or `None` if any of its attempts failed.
    """
    rows = _lock_unless_steady(dialect(conn)).run(conn, sorted(all_succeeded_at.items()))
    return {
        row[0]: Locked(row[1], Health._make(row[2:_FIRST_OF_OUTAGE]), Outage._make(row[_FIRST_OF_OUTAGE:]))
        for row in rows
    }


def save(conn: Connection, healths: Mapping[str, Health]) -> None:
    _SET.run(conn, [(id, *health) for id, health in healths.items()])


def save_outages(conn: Connection, outages: Mapping[str, Outage]) -> None:
    _SET_OUTAGE.run(conn, [(id, *outage) for id, outage in outages.items()])


def count_dead_unless_locked(conn: Connection, id: str, count: int, cause: Cause, *, now: Micros) -> None:
    """Count deliveries that died with no attempt. It never waits, since publishing holds locks that come later."""
    its = endpoint_health.c
    unlocked = select(its.endpoint_id).where(its.endpoint_id == id).with_for_update(key_share=True, skip_locked=True)
    if conn.scalar(unlocked):
        counting = update(endpoint_health).where(its.endpoint_id == id)
        conn.execute(
            counting.values(
                own_failure_count=func.coalesce(its.own_failure_count, 0) + count,
                own_failing_since=func.coalesce(its.own_failing_since, now),
                has_dead_letter=True,
                failure_cause=cause,
                failure_status_code=None,
            )
        )


def with_dead_letters(conn: Connection, *, after: str, now: Micros, limit: int) -> list[str]:
    """Return enabled endpoints that have lost a delivery since their last success, and whose admins may not know."""
    its = endpoint_health.c
    is_unnoticed = (its.outage_noticed_at < its.outage_since) & (its.outage_noticed_at <= now - NOTICES_APART)
    losing = select(its.endpoint_id).where(
        its.has_dead_letter.is_not(None),
        its.endpoint_id > after,
        its.outage_since.is_(None) | is_unnoticed,
        endpoints.c.id == its.endpoint_id,
        endpoints.c.disabled_at.is_(None),
        _IS_LIVE,
    )
    return list(conn.scalars(losing.order_by(its.endpoint_id).limit(limit)))


def disable_if_enabled(conn: Connection, id: str, reason: DisabledReason, *, now: Micros) -> bool:
    enabled = update(endpoints).where(endpoints.c.id == id, endpoints.c.disabled_at.is_(None), _IS_LIVE)
    return conn.execute(enabled.values(disabled_at=now, disabled_reason=reason)).rowcount == 1
