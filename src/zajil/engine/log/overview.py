"""The figures about deliveries in an account's overview. Each count scans one range of one index."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from sqlalchemy import ColumnElement, Connection, Table, func, select, text

from zajil.core.clock import SECOND, Micros
from zajil.core.ids import first_id_at
from zajil.core.roles import Scope
from zajil.db import privacy, private_endpoints
from zajil.db.tables import accounts, deliveries, endpoints, queue
from zajil.db.tables.columns import unindexed
from zajil.db.tables.deliveries import ACKNOWLEDGED, DEAD
from zajil.engine.log import places


def pending_between(conn: Connection, scope: Scope, spans: Sequence[tuple[Micros, Micros]]) -> list[int]:
    """Return how many of the deliveries made in each span are unfinished."""
    ranges = [(first_id_at("dlv", start), first_id_at("dlv", end)) for start, end in spans]
    pending = select(*(func.count().filter(queue.c.id >= first, queue.c.id < end) for first, end in ranges))
    return list(conn.execute(pending.where(*_own(conn, queue, scope))).one())


def dead_letters_since(conn: Connection, scope: Scope, since: Micros) -> int:
    made_since = deliveries.c.id_second >= math.ceil(since / SECOND)
    return conn.execute(select(_dead_letters(*_own(conn, deliveries, scope), made_since))).scalar_one()


def _dead_letters(*conditions: ColumnElement[bool]) -> ColumnElement[int]:
    """Failed tests are counted in their own index and subtracted, so that no row has to be read."""
    count = select(func.count()).select_from(deliveries).where(*conditions)
    tests = count.where(text("test"), unindexed(deliveries.c.outcome) == DEAD)
    return count.where(deliveries.c.outcome == DEAD).scalar_subquery() - tests.scalar_subquery()


def _own(conn: Connection, table: Table, scope: Scope) -> list[ColumnElement[bool]]:
    """The first of these conditions names the account, and the others hide what its lists do."""
    # A large endpoint's deliveries take a while to erase.
    deleted = endpoints.c.account_id == scope.account_id, endpoints.c.deleted_at.is_not(None)
    deleted_keys = conn.scalars(select(endpoints.c.key).where(*deleted)).all()
    key = conn.scalar(select(accounts.c.key).where(accounts.c.id == scope.account_id))
    return [
        table.c.account_key == (key or 0),
        *([unindexed(table.c.endpoint_key).not_in(deleted_keys)] if deleted_keys else []),
        *privacy.visible_in_log(conn, scope.sees_private, table.c.type, table.c.event_id),
        *private_endpoints.visible_by_key(conn, scope, table.c.endpoint_key),
    ]


class Outstanding(NamedTuple):
    open: int
    held: int
    """Those of `open` whose endpoint is disabled."""
    dead: int
    oldest_open_at: Micros | None


def outstanding(conn: Connection, scope: Scope) -> Outstanding:
    """Count the account's unfinished deliveries and dead letters, however old they are."""
    own = _own(conn, queue, scope)
    count = select(func.count()).select_from(queue).where(*own)
    of_one, in_account = queue.c.endpoint_key == endpoints.c.key, endpoints.c.account_id == scope.account_id
    held = select(func.coalesce(func.sum(count.where(of_one).scalar_subquery()), 0))
    first = select(queue.c.created_at).where(*own, of_one, places.PHASE != "scheduled").order_by(queue.c.id).limit(1)
    figures = select(
        count.scalar_subquery(),
        held.where(in_account, endpoints.c.disabled_at.is_not(None)).scalar_subquery(),
        _dead_letters(*_own(conn, deliveries, scope)),
        select(func.min(first.scalar_subquery())).where(in_account).scalar_subquery(),
    )
    open, held_count, dead, oldest_open_at = conn.execute(figures).one()
    # On PostgreSQL, a sum is a decimal.
    return Outstanding(open, int(held_count), dead, oldest_open_at)


def newest_latencies(conn: Connection, scope: Scope, *, since: Micros, limit: int) -> list[Micros]:
    """Return how long the newest delivered deliveries took, from their publishing or their last replay."""
    own, second = _own(conn, deliveries, scope), deliveries.c.id_second
    took = deliveries.c.finished_at - func.coalesce(deliveries.c.queued_at, deliveries.c.created_at)
    newest = select(second, took).where(*own, ~deliveries.c.test, second >= since // SECOND).order_by(second.desc())
    found = [
        (made, micros)
        for outcome in places.outcomes(conn, own[0], lowest=ACKNOWLEDGED)
        for made, micros in conn.execute(newest.where(deliveries.c.outcome == outcome).limit(limit))
    ]
    return [micros for _, micros in sorted(found, key=lambda row: -row[0])[:limit]]
