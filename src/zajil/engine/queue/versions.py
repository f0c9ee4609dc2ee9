"""The version in which a finished delivery would be sent again: its endpoint's, as that is now."""

import json
from collections.abc import Collection
from typing import NamedTuple

from sqlalchemy import Connection, select

from zajil.core.versions import FIRST_VERSION, SentVersion, version_to_send
from zajil.db import event_versions
from zajil.db.endpoint_settings import WITH_REVISIONS
from zajil.db.tables import deliveries, endpoint_revisions, endpoints, events
from zajil.engine.log import payloads
from zajil.engine.queue import schedule


class Wanted(NamedTuple):
    account_id: str
    event_id: str
    number: int
    is_downgrade: bool


def wanted_by(conn: Connection, delivery_ids: Collection[str]) -> dict[str, Wanted]:
    """Deliveries whose events have only one version are left out."""
    histories = event_versions.histories(conn)
    query = (
        select(deliveries.c.id, deliveries.c.event_id, events.c.type, events.c.version)
        .add_columns(endpoints.c.account_id, endpoints.c.key, endpoint_revisions.c.settings)
        .join_from(deliveries, WITH_REVISIONS, schedule.its_endpoint(deliveries))
        .join(events, events.c.id == deliveries.c.event_id)
        .where(deliveries.c.id.in_(delivery_ids), deliveries.c.type.in_(histories) | events.c.version.is_not(None))
    )
    found = {}
    for row in conn.execute(query):
        published, chosen = row.version or FIRST_VERSION, json.loads(row.settings).get("event_versions", {})
        if number := version_to_send(histories.get(row.type), published, row.key, chosen.get(row.type)):
            found[row.id] = Wanted(row.account_id, row.event_id, number, number < published)
    return found


def for_replay(conn: Connection, delivery_ids: Collection[str]) -> dict[str, SentVersion | None]:
    """As `wanted_by`, with `None` for a delivery whose event is not stored in that version."""
    wanted = wanted_by(conn, delivery_ids)
    sizes = payloads.downgraded_sizes(conn, {it.event_id for it in wanted.values() if it.is_downgrade})
    sent = {id: SentVersion(it.number, sizes.get((it.event_id, it.number))) for id, it in wanted.items()}
    return {id: None if wanted[id].is_downgrade and it.downgraded_size is None else it for id, it in sent.items()}
