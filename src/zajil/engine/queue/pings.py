"""The deliveries that tests make. They are in no ordering group, and have one attempt at most."""

from dataclasses import replace

from sqlalchemy import Connection, case, insert, select

from zajil.core.deliveries import Attempt, Delivery, Status
from zajil.core.renderings import Rendering
from zajil.core.retry import RetryDecision
from zajil.db import privacy
from zajil.db.tables import queue
from zajil.engine.log.places import account_key
from zajil.engine.queue import leases, renderings
from zajil.infra.crypto import Vault
from zajil.journal import usage

COUNTED_TYPE = case((queue.c.test & privacy.is_own_test(queue.c.event_id), "ping"), else_=queue.c.type)
"""Usage keeps a delivery's type only to hide the private ones, and an account's own test is never hidden."""


def record(
    conn: Connection, vault: Vault, delivery: Delivery, rendering: Rendering | None, attempt: Attempt, status: Status
) -> None:
    """One that is pending waits for a poller. Any other passes through the queue, and finishes as all deliveries do."""
    delivery.lease_token = None if status == "pending" else leases.new_token(0)
    conn.execute(
        insert(queue).values(
            id=delivery.id,
            account_key=account_key(delivery.account_id),
            endpoint_key=delivery.endpoint_key,
            event_id=delivery.event.id,
            type=delivery.event.type,
            **dict.fromkeys(("created_at", "queued_at", "due_at"), delivery.queued_at),
            event_version=delivery.event.version,
            test=True,
            phase="queued",
            lease_token=delivery.lease_token,
            attempt_count=0,
            rendering=delivery.rendering,
            body_size=len(rendering.body) if rendering else None,
        )
    )
    counted_as = conn.scalar(select(COUNTED_TYPE).where(queue.c.id == delivery.id))
    delivery = replace(delivery, event=replace(delivery.event, type=str(counted_as)))
    _count_with_its_event(conn, delivery)
    if rendering:
        renderings.save(conn, vault, [(delivery, rendering)])
    if status != "pending" and status != "held":
        leases.finish_if_held(conn, [leases.Result(delivery, attempt, RetryDecision(status, 0))])


def _count_with_its_event(conn: Connection, delivery: Delivery) -> None:
    """The event is counted under the endpoint too, since it is as private as that is."""
    entry, event = usage.Entry(), delivery.event
    for count, amount in ((usage.EVENTS, 1), (usage.BYTES, len(event.data)), (usage.DELIVERIES, 1)):
        entry.add(count, delivery.account_id, event.type, delivery.endpoint_key, at=delivery.queued_at, amount=amount)
    entry.insert(conn)
