"""What is waiting to go to one endpoint."""

from typing import NamedTuple

from sqlalchemy import Connection, func, select

from zajil.core.clock import Micros
from zajil.core.roles import Scope
from zajil.db import privacy
from zajil.db.tables import queue
from zajil.engine.log import places

MOST_COUNTED = 10_000
"""The console asks every two seconds, so the cost must not grow with the backlog."""


class Backlog(NamedTuple):
    size: int
    """Those in flight are left out."""
    is_larger: bool
    """Whether counting stopped short."""
    between_attempts: int
    next_retry_at: Micros | None
    """Unknown if counting stopped short."""


def of_endpoint(conn: Connection, scope: Scope, endpoint_id: str, *, now: Micros) -> Backlog:
    oldest = (
        select(*queue.c["phase", "due_at", "type", "event_id"])
        .where(*places.of_endpoint(queue, endpoint_id), ~places.IS_IN_FLIGHT)
        .order_by(queue.c.id)
        .limit(MOST_COUNTED + 1)
        .subquery()
    )
    is_waiting = (oldest.c.phase == "queued") & (oldest.c.due_at > now)
    figures = select(func.count(), func.count().filter(is_waiting), func.min(oldest.c.due_at).filter(is_waiting))
    size, waiting, next_at = conn.execute(
        figures.where(*privacy.visible_in_log(conn, scope.sees_private, oldest.c.type, oldest.c.event_id))
    ).one()
    is_larger = size > MOST_COUNTED
    return Backlog(min(size, MOST_COUNTED), is_larger, waiting, None if is_larger else next_at)
