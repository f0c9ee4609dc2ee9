"""Erase events, or only their data. An event's own row goes last, so an interrupted erasure can be repeated."""

from collections.abc import Sequence
from dataclasses import dataclass

from zajil.core.clock import Micros
from zajil.core.profiles import Profiles
from zajil.core.roles import Right
from zajil.db.paging import Window
from zajil.engine import (
    Cursor,
    EventFilter,
    StoredEvent,
    Versioner,
    attempt_search,
    attempts,
    erase_refused_copies,
    event_keys,
    event_search,
    events,
    expunging,
    originals,
    refused_requests,
    removal,
)
from zajil.manage import lookups
from zajil.manage.accounts import queries as accounts
from zajil.manage.accounts.erasure import BATCH
from zajil.manage.events.models import (
    Count,
    EraseForm,
)
from zajil.manage.events.outbox_erasure import UnstoredEvents
from zajil.manage.events.untagged import Person
from zajil.manage.idempotency.queries import erase_replies_about
from zajil.manage.transactions import Caller, Transaction

_EXPUNGED = b"EXPUNGED"


@dataclass(frozen=True)
class EventErasure:
    profiles: Profiles
    retention: Micros
    unstored: UnstoredEvents
    versioner: Versioner

    async def erase_event(self, caller: Caller, id: str) -> None:
        caller.actor.require(Right.OPERATE)

        def erase_some(tx: Transaction) -> bool:
            account_id = lookups.found(events.account_of(tx.conn, id), "event", id)
            if self._erase(tx, account_id, [id]) is None:
                return True
            tx.audit("event.erased", account_id, id)
            return False

        while await caller.write(erase_some):
            pass

    async def erase_tagged(self, caller: Caller, account_id: str, form: EraseForm) -> Count:
        """Work in small transactions, on the events that existed when this began."""
        await caller.read(_require_account, account_id)
        matching = await caller.read(lambda tx: event_search.count_tagged(tx.conn, account_id, form.tag))
        person = await caller.read(Person.load, account_id, form.tag, self.versioner)
        untagged = await person.find_untagged(caller)
        matching += len(untagged) + await self.unstored.count_tagged(caller, person)
        if form.dry_run or not matching:
            return Count(count=matching)
        # The tag is left out, since it may name the person who is being erased.
        await caller.write(Transaction.audit, "events.erased", account_id, account_id, count=matching)
        count = await self.unstored.erase_tagged(caller, person)
        while rows := events.that_fit(untagged[:BATCH]):
            if (erased := await caller.write(self._erase, account_id, [row.id for row in rows])) is not None:
                count, untagged = count + erased, untagged[len(rows) :]
        filter, cursor = EventFilter(account_id=account_id, tag=form.tag), None
        while rows := await caller.read(_next_batch, filter, cursor):
            if (erased := await caller.write(self._erase, account_id, [row.id for row in rows])) is not None:
                count, cursor = count + erased, rows[-1].id
        return Count(count=count)

    async def expunge(self, caller: Caller, id: str) -> None:
        """Erase an event's data and keep its record. What has not been sent yet is cancelled."""
        scope = caller.actor.require(Right.OPERATE)
        event = lookups.found(await caller.read(lambda tx: events.get(tx.conn, scope, id)), "event", id)
        if not event.expunged:
            await caller.write(Transaction.audit, "event.expunged", event.account_id, id)
        await self._expunge(caller, event.account_id, [id])

    async def expunge_all(self, caller: Caller, account_id: str) -> None:
        await caller.read(_require_account, account_id)

        def record(tx: Transaction) -> None:
            tx.audit("events.expunged", account_id, account_id)

        if is_recorded := await self.unstored.has_rejected(caller, account_id):
            await caller.write(record)
            await self.unstored.erase_rejected(caller, account_id)
        while await caller.write(lambda tx: refused_requests.remove_some_of_account(tx.conn, account_id, limit=BATCH)):
            if not is_recorded:
                await caller.write(record)
                is_recorded = True
        cursor = None
        while rows := await caller.read(_next_batch, EventFilter(account_id=account_id), cursor):
            if not (is_recorded or all(row.expunged for row in rows)):
                await caller.write(record)
                is_recorded = True
            await self._expunge(caller, account_id, [row.id for row in rows])
            cursor = rows[-1].id

    def _erase(self, tx: Transaction, account_id: str, ids: Sequence[str]) -> int | None:
        """Return how many were erased, or `None` if they have more deliveries than one transaction removes."""
        is_live = accounts.hold(tx.conn, account_id)
        rows = events.lock(tx.conn, ids)
        if not self._remove_originals(tx, rows):
            return None
        if removal.remove_some_of_events(tx.conn, ids, limit=BATCH) == BATCH:
            return None
        if is_live:
            keys = [row.idempotency_key for row in rows if row.idempotency_key]
            retention = accounts.retention_of(tx.conn, account_id, default=self.retention)
            event_keys.keep(tx.conn, account_id, keys, until=tx.now + retention)
        erase_replies_about(tx.conn, account_id, ids)
        events.remove(tx.conn, ids)
        return len(rows)

    async def _expunge(self, caller: Caller, account_id: str, ids: Sequence[str]) -> None:
        def expunge_some(tx: Transaction, cursor: Cursor) -> Cursor | None:
            if not self._remove_originals(tx, events.lock(tx.conn, ids)):
                return cursor
            some = expunging.deliveries_after(tx.conn, ids, cursor, limit=BATCH)
            expunging.clear_deliveries(tx.conn, [it.delivery_id for it in some], now=tx.now)
            if len(some) == BATCH:
                return some[-1]
            erase_replies_about(tx.conn, account_id, ids)
            expunging.clear_data(tx.conn, ids)
            return None

        if await caller.write(lambda tx: expunging.mark(tx.conn, ids)):
            cursor: Cursor | None = Cursor()
            while cursor is not None:
                cursor = await caller.write(expunge_some, cursor)

    def _remove_originals(self, tx: Transaction, rows: Sequence[StoredEvent]) -> bool:
        """A provider's request holds all of its events, so it goes with any of them. Return whether that is done."""
        erase_refused_copies(tx.conn, tx.vault, rows, now=tx.now)
        if not (ids := {row.original_id for row in rows if row.original_id}):
            return True
        profiles = [name for name, profile in self.profiles.items() if profile.passes_through]
        if removal.remove_some_forwarding(tx.conn, ids, profiles, limit=BATCH) == BATCH:
            return False
        originals.remove(tx.conn, ids)
        return True


def expunge_response(tx: Transaction, account_id: str, event_id: str, attempt_id: str) -> None:
    """Erase what a receiver answered to one attempt."""
    scope = tx.actor.require(Right.OPERATE)
    accounts.hold(tx.conn, account_id)
    attempt = lookups.found(attempt_search.get(tx.conn, scope, event_id, attempt_id), "attempt", attempt_id)
    if attempt.response_body != _EXPUNGED:
        attempts.replace_response(tx.conn, attempt.delivery_id, attempt.number, _EXPUNGED)
        erase_replies_about(tx.conn, account_id, [event_id])
        tx.audit("attempt.expunged", account_id, attempt_id)


def _require_account(tx: Transaction, account_id: str) -> None:
    tx.actor.require(Right.OPERATE, account_id)
    lookups.account(tx.conn, account_id)


def _next_batch(tx: Transaction, filter: EventFilter, cursor: str | None) -> list[StoredEvent]:
    return events.that_fit(event_search.page(tx.conn, filter, Window(BATCH, cursor)))
