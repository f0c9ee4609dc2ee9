"""Retry, replay and cancel: one delivery, or all that match a filter."""

from collections.abc import AsyncIterator, Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, Literal, NamedTuple, TypeAlias

from zajil.core.clock import Micros
from zajil.core.deliveries import Phase, Status
from zajil.core.errors import Conflict, Invalid
from zajil.core.profiles import BUILT_IN
from zajil.core.roles import Right, Scope
from zajil.db import privacy
from zajil.db.paging import Window
from zajil.engine import (
    DeliveryRow,
    EventWithData,
    Filter,
    FilterRunner,
    deliveries,
    delivery_changes,
    delivery_versions,
    event_search,
    events,
    miss_before_filter,
    subscriptions,
)
from zajil.manage import lookups
from zajil.manage.deliveries.models import BulkForm, BulkResult, DeliverySummary, delivery_view
from zajil.manage.deliveries.service import checked_filter
from zajil.manage.events.versions import EventVersions
from zajil.manage.transactions import Caller, Transaction

Verb: TypeAlias = Literal["retry", "replay", "cancel"]
Matches: TypeAlias = Mapping[str, bool]
"""For each delivery whose filter once failed, whether its event passes the endpoint's filter now."""

_CHANGED_AT_ONCE = 250


class _Command(NamedTuple):
    done: str
    statuses: tuple[Status, ...]
    by_default: tuple[Status, ...]
    """The statuses that the bulk form takes when its filter names none."""
    phases: tuple[Phase, ...] = ()
    """The phases that the bulk form takes, if the deliveries are unfinished."""


_COMMANDS: dict[Verb, _Command] = {
    "retry": _Command("retried", ("pending",), ("pending",), ("queued",)),
    "replay": _Command("replayed", ("dead", "delivered", "skipped"), ("dead",)),
    "cancel": _Command("cancelled", ("pending", "held"), ("pending", "held"), ("scheduled", "queued", "blocked")),
}


@dataclass
class _BulkAudit:
    """Work that takes many transactions has one audit entry, in the first transaction that changes anything."""

    action: str
    account_id: str
    target: str
    details: Mapping[str, Any]
    count: int = 0


@dataclass(frozen=True)
class DeliveryCommands:
    filters: FilterRunner
    versions: EventVersions

    async def apply_to_one(
        self, caller: Caller, verb: Verb, id: str, *, endpoint_id: str | None = None, seen: Status | None = None
    ) -> DeliverySummary:
        matches = await self.prepare_replay(caller, [id]) if verb == "replay" else {}
        return await caller.change(apply, verb, id, matches, endpoint_id=endpoint_id, seen=seen)

    async def apply_to_many(
        self, caller: Caller, verb: Verb, account_id: str, form: BulkForm, *, ended_before: Micros | None = None
    ) -> BulkResult:
        """Work oldest first, in small transactions, on the deliveries that existed when this began."""
        command = _COMMANDS[verb]
        filter = replace(await caller.read(_bulk_filter, verb, account_id, form), ended_before=ended_before)
        filters = [replace(filter, statuses=[it]) for it in ((form.status,) if form.status else command.by_default)]
        if form.dry_run:
            return BulkResult(count=await caller.read(lambda tx: sum(deliveries.count(tx.conn, it) for it in filters)))
        if verb == "cancel":
            # Cancelling the head of an ordering group lets the next delivery go out, so the heads come last.
            filters = [each for it in filters for each in (replace(it, phases=["blocked"]), it)]
        asked = form.model_dump(mode="json", exclude_none=True, exclude={"dry_run"})
        audit = _BulkAudit(f"deliveries.{command.done}", account_id, filter.endpoint_id or account_id, asked)
        for each in filters:
            async for rows in _batches(caller, each):
                await self._change_batch(caller, verb, [row.id for row in rows], audit)
        return BulkResult(count=audit.count)

    async def send_again(self, caller: Caller, endpoint_id: str, filter: Filter, *, asked: Mapping[str, Any]) -> int:
        """Replay those of an endpoint's deliveries that have finished, and retry those that are between attempts.

        Return how many that was. `asked` goes into the audit log.
        """

        def narrow(tx: Transaction) -> Filter:
            scope = tx.actor.require(Right.MANAGE, filter.account_id)
            lookups.endpoint_to_use(tx.conn, scope, endpoint_id)
            return replace(filter, endpoint_id=endpoint_id, sees_private=scope.sees_private)

        audit = _BulkAudit("deliveries.replayed", filter.account_id, endpoint_id, asked)
        async for rows in _batches(caller, await caller.read(narrow)):
            # One that has had no attempt goes at its own time, which may be its `deliver_at`.
            waiting = [row.id for row in rows if row.phase is not None and row.attempt_count]
            # These are separate transactions, since a retry locks deliveries, and a replay first locks ordering groups.
            await self._change_batch(caller, "retry", waiting, audit)
            await self._change_batch(caller, "replay", [row.id for row in rows if row.phase is None], audit)
        return audit.count

    async def prepare_replay(self, caller: Caller, ids: Collection[str]) -> Matches:
        """Call this before a replay, since no transaction may wait for a downgrade or a filter.

        A delivery whose filter failed must pass it first, or its event could reach an endpoint that never asked for it.
        """
        account_id = caller.actor.require(Right.MANAGE).account_id
        wanted = await caller.read(lambda tx: delivery_versions.wanted_by(tx.conn, ids))

        async def in_version(event_id: str, number: int | None) -> EventWithData | None:
            # The replay leaves alone a delivery whose downgrade fails.
            with suppress(Invalid):
                if event := await caller.read(lambda tx: events.get(tx.conn, Scope(), event_id)):
                    return await self.versions.in_version(caller, event, number, keep=True)
            return None

        for it in set(wanted.values()):
            if it.is_downgrade and account_id in (None, it.account_id):
                await in_version(it.event_id, it.number)
        matches = {}
        for row in await caller.read(lambda tx: delivery_changes.whose_filter_failed(tx.conn, ids)):
            if account_id not in (None, row.account_id):
                continue
            is_wanted, filter = await caller.read(_judge_before_filter, row.endpoint_id, row.event_id)
            if not (is_wanted and filter):
                if is_wanted is not None:
                    matches[row.id] = is_wanted
            elif event := await in_version(row.event_id, wanted[row.id].number if row.id in wanted else None):
                verdict = await self.filters.verdict(row.account_id, filter, events.subject_of(event))
                if verdict is not None:
                    matches[row.id] = verdict
        return matches

    async def _change_batch(self, caller: Caller, verb: Verb, ids: Collection[str], audit: _BulkAudit) -> None:
        def change(tx: Transaction, matches: Matches) -> int:
            changed = _change(tx, verb, ids, matches)
            if changed and not audit.count:
                tx.audit(audit.action, audit.account_id, audit.target, **audit.details)
            return changed

        if ids:
            matches = await self.prepare_replay(caller, ids) if verb == "replay" else {}
            audit.count += await caller.write(change, matches)


def apply(
    tx: Transaction,
    verb: Verb,
    id: str,
    matches: Matches,
    *,
    endpoint_id: str | None = None,
    seen: Status | None = None,
) -> DeliverySummary:
    """If they are given, `endpoint_id` must be the delivery's endpoint and `seen` must still be its status."""
    scope = replace(tx.actor.require(Right.MANAGE), endpoint_id=endpoint_id)
    command = _COMMANDS[verb]
    row = lookups.found(deliveries.get(tx.conn, scope, id), "delivery", id)
    lookups.require_unreserved(tx.actor.scope, internal=row.internal)
    if seen and row.status != seen:
        raise Conflict(f"This delivery is now {row.status}, so nothing was done.", code="wrong_status")
    if row.status not in command.statuses or not _change(tx, verb, [id], matches, is_named=True):
        event = events.get_many(tx.conn, [row.event_id]).get(row.event_id)
        is_erased = event is None or bool(event.expunged)
        if (
            verb == "replay"
            and not (is_erased or row.payload_expired)
            and None in delivery_versions.for_replay(tx.conn, [id]).values()
        ):
            reason = "This event cannot be downgraded to the endpoint's version. The operator must mend the downgrade."
            raise Conflict(reason, code="downgrade_failed")
        raise _refusal(command, row, is_erased=is_erased)
    tx.audit(f"delivery.{command.done}", row.account_id, id)
    return delivery_view(lookups.found(deliveries.get(tx.conn, scope, id), "delivery", id), tx.now)


def _change(tx: Transaction, verb: Verb, ids: Collection[str], matches: Matches, *, is_named: bool = False) -> int:
    """Return how many were changed. A scheduled delivery is retried only if it `is_named`, and never by a filter."""
    if verb == "replay":
        lead = tx.journal.clock.lead()
        changed = delivery_changes.replay_if_finished(tx.conn, ids, now=tx.now, lead=lead, matches=matches)
        endpoints = [(row.account_id, row.endpoint_id) for row in changed]
    elif verb == "cancel":
        cancelled = delivery_changes.give_up_unless_in_flight(tx.conn, ids, cause="cancelled", now=tx.now)
        endpoints = [(row.account_id, row.endpoint_id) for row in cancelled]
    else:
        retry = delivery_changes.retry_even_if_scheduled if is_named else delivery_changes.retry_if_waiting
        endpoints = [(row.account_id, row.endpoint_id) for row in retry(tx.conn, ids, now=tx.now)]
    tx.wake(set(endpoints))
    return len(endpoints)


def _refusal(command: _Command, row: DeliveryRow, *, is_erased: bool) -> Conflict:
    if row.test:
        return Conflict("A test is tried once. Send another test instead.", code="wrong_status")
    if row.phase != "leased" and row.status not in command.statuses:
        allowed = " or ".join(command.statuses)
        return Conflict(
            f"This delivery is {row.status}, and only a {allowed} one can be {command.done}.", code="wrong_status"
        )
    if row.payload_expired:
        return Conflict("This delivery's payload has expired, so it cannot be sent again.", code="payload_expired")
    if row.cause == "filter_failed" and not is_erased:
        return Conflict("The filter still fails on this event. Make it simpler, or remove it.", code="filter_failed")
    if row.phase is None:
        return Conflict("This event's data was erased, so it cannot be sent again.", code="wrong_status")
    if row.phase == "blocked":
        return Conflict(
            "An earlier delivery with its ordering key goes first. Retry or cancel that one.", code="blocked"
        )
    return Conflict("An attempt is in flight. Try again when it has ended.", code="in_flight")


def _bulk_filter(tx: Transaction, verb: Verb, account_id: str, form: BulkForm) -> Filter:
    command, scope = _COMMANDS[verb], tx.actor.require(Right.MANAGE, account_id)
    filter = checked_filter(tx, Right.MANAGE, account_id, form)
    if filter.endpoint_id is not None:
        lookups.endpoint_to_use(tx.conn, scope, filter.endpoint_id)
    if form.status not in (None, *command.statuses):
        raise Invalid(f"Only {' or '.join(command.statuses)} deliveries can be {command.done}.", field="status")
    return replace(
        filter,
        phases=command.phases,
        with_tests=verb != "replay",
        with_expired=verb != "replay",
        with_internal=not lookups.is_reserved(scope, internal=True),
    )


async def make_held_due(caller: Caller, account_id: str, endpoint_id: str) -> None:
    """Make a disabled endpoint's waiting retries due now, so that enabling it sends them all."""

    def make_due(tx: Transaction, rows: list[DeliveryRow]) -> None:
        delivery_changes.retry_if_waiting(tx.conn, [row.id for row in rows], now=tx.now, is_asked_for=False)

    held = Filter(account_id=account_id, endpoint_id=endpoint_id, statuses=["held"], phases=["queued"])
    async for rows in _batches(caller, replace(held, due_after=await caller.read(lambda tx: tx.now))):
        await caller.write(make_due, rows)


def _judge_before_filter(tx: Transaction, endpoint_id: str, event_id: str) -> tuple[bool | None, str | None]:
    """Return whether the endpoint wants the event, its filter aside, and that filter.

    All of routing is asked again, since the release that routed the event may not have known all of its settings.
    """
    # Of any other profile, the endpoint's row says all that routing needs.
    subscription = subscriptions.of_endpoints(tx.conn, [endpoint_id], BUILT_IN).get(endpoint_id)
    if subscription is None or (event := events.get_many(tx.conn, [event_id]).get(event_id)) is None:
        return None, None
    # An event that names its endpoints was never theirs to choose.
    if event.targeted:
        return True, subscription.filter
    alias = event_search.aliases(tx.conn, [event]).get(event_id)
    return not miss_before_filter(subscription, event, alias, privacy.types(tx.conn)), subscription.filter


async def _batches(caller: Caller, filter: Filter) -> AsyncIterator[list[DeliveryRow]]:
    """Stop at the newest that matches at the start, or new deliveries could keep this going for ever."""
    newest = await caller.read(lambda tx: deliveries.page(tx.conn, filter, Window(1, None)))

    def read(tx: Transaction, cursor: str | None) -> list[DeliveryRow]:
        rows = deliveries.page(tx.conn, filter, Window(_CHANGED_AT_ONCE, cursor, ascending=True))
        return [row for row in rows if row.id <= newest[0].id]

    cursor = None
    while newest and (rows := await caller.read(read, cursor)):
        yield rows
        cursor = rows[-1].id
