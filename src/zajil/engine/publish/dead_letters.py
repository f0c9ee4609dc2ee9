"""Report the deliveries that are dead from the start, because their endpoint's filter failed."""

from collections import Counter
from collections.abc import Sequence

from sqlalchemy import Connection

from zajil.core.deliveries import Delivery
from zajil.core.events import OWN_PREFIX
from zajil.engine.queue import health
from zajil.infra.logs import log
from zajil.infra.metrics import Metrics
from zajil.journal import Journal
from zajil.journal.system_events import DeadLetter


def record(conn: Connection, journal: Journal, dead: Sequence[Delivery]) -> None:
    """Call this in the transaction that inserts them."""
    if not dead:
        return
    for id, count in Counter(it.endpoint_id for it in dead if not it.event.type.startswith(OWN_PREFIX)).items():
        health.count_dead_unless_locked(conn, id, count, "filter_failed", now=journal.clock.now())
    journal.deliveries_died(
        conn,
        [
            DeadLetter(it.id, it.account_id, it.endpoint_id, it.event.id, it.event.type, "filter_failed", None)
            for it in dead
        ],
    )


def report(metrics: Metrics, dead: Sequence[Delivery]) -> None:
    """Call this after the commit."""
    for it in dead:
        metrics.died.inc()
        log.warning(
            "dead letter", delivery_id=it.id, event_id=it.event.id, endpoint_id=it.endpoint_id, cause="filter_failed"
        )
