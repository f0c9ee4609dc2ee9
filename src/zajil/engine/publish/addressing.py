"""Make an event's deliveries, when it is published or when it is backfilled."""

import json
from collections.abc import Container, Iterable, Sequence
from dataclasses import replace

from zajil.core.clock import Micros
from zajil.core.deliveries import Delivery
from zajil.core.events import Event, group_to_json, key_among_accounts
from zajil.core.ids import Ids
from zajil.core.matching import Group, Subscription
from zajil.core.versions import FIRST_VERSION
from zajil.engine.log import events
from zajil.engine.log.events import Details, EventRow
from zajil.engine.publish.requests import NewEvent
from zajil.engine.queue.adding import Additions


def add_event(
    additions: Additions, row: EventRow, new: NewEvent, original_id: str | None, downgrades: bytes | None
) -> None:
    if downgrades:
        additions.payloads_with_downgrades.append((row.id, downgrades, new.compressed))
    else:
        additions.payloads.append((row.id, new.compressed))
    has_groups = len(new.group_ids) > 1
    if not (
        has_groups
        or new.tags
        or new.found_tags
        or new.endpoint_ids
        or new.source_id
        or new.sender_id
        or new.deliver_at
        or new.uid
        or new.trace_context
        or new.version != FIRST_VERSION
    ):
        additions.events.append(row)
        return
    tags = new.all_tags
    details = Details(
        targeted=new.endpoint_ids is not None,
        sender_id=new.sender_id,
        source_id=new.source_id,
        groups_json=json.dumps(new.group_ids) if has_groups else None,
        tags_json=json.dumps(tags) if tags else None,
        deliver_at=new.deliver_at,
        original_id=original_id,
        uid=new.uid,
        trace_context=new.trace_context,
        version=None if new.version == FIRST_VERSION else new.version,
    )
    additions.events_with_details.append((*details, *row))
    additions.labels += [(row.account_id, label, row.id) for label in events.labels(new.group_ids, tags)]


def add_deliveries(
    additions: Additions,
    ids: Ids,
    event: Event,
    recipients: Iterable[Subscription],
    *,
    groups: Sequence[Group],
    ordering_key: str | None,
    deliver_at: Micros | None,
    now: Micros,
    wall: Micros,
    failed: Container[Subscription] = (),
    run_url: str | None = None,
    run_basic_auth: bytes | None = None,
) -> None:
    """The recipients whose filter `failed` get dead letters."""
    size = len(event.data)
    for recipient in recipients:
        delivery = Delivery(
            ids.new("dlv", now),
            recipient.account_id,
            recipient.endpoint_id,
            event,
            size,
            now,
            recipient.key,
            None,
            run_url,
            run_basic_auth,
        )
        delivery.due_at, delivery.account_key = now, recipient.account_key
        if len(groups) > 1 and (group := recipient.first_wanted(groups)) not in (None, groups[0]):
            delivery.event = replace(event, group_json=group_to_json(group))
            additions.regrouped.add(delivery.id)
        if recipient in failed:
            additions.dead.append(delivery)
        elif deliver_at is not None and deliver_at > wall:
            delivery.queued_at = deliver_at
            additions.scheduled.append(delivery)
        else:
            if recipient.ordered:
                key = key_among_accounts(event.account_id, ordering_key) if recipient.all_accounts else ordering_key
                delivery.ordering_key = key or ""
            additions.deliveries.append(delivery)
