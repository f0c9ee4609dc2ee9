"""Send an endpoint the stored events that it matches now and never got."""

from collections.abc import AsyncIterator, Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

from cachetools import LRUCache
from sqlalchemy import Connection

from zajil.core.clock import Micros, from_datetime
from zajil.core.deliveries import Delivery
from zajil.core.errors import Forbidden, Invalid, NotFound
from zajil.core.events import OWN_PREFIX, PLUGIN_PREFIX
from zajil.core.matching import Subscription
from zajil.core.profiles import Profiles
from zajil.core.roles import Right, Scope
from zajil.core.versions import FIRST_VERSION, SentVersion, version_to_send
from zajil.db import event_versions, privacy
from zajil.db.paging import Window
from zajil.engine import (
    EventFilter,
    EventWithData,
    FilterRunner,
    StoredEvent,
    adding,
    addressing,
    dead_letters,
    event_search,
    events,
    miss_before_filter,
    ordering,
    originals,
    payloads,
    subscriptions,
)
from zajil.infra.metrics import Metrics
from zajil.journal.system_events import is_operators_copy
from zajil.manage import lookups
from zajil.manage.accounts import queries as accounts
from zajil.manage.events.models import (
    BackfillForm,
    Count,
)
from zajil.manage.events.versions import EventVersions
from zajil.manage.transactions import Caller, Transaction

BATCH = 250
# One request's events lie close together, so a dry run need remember only the latest.
_REQUESTS_REMEMBERED = 10_000


@dataclass(frozen=True)
class Backfill:
    profiles: Profiles
    filters: FilterRunner
    metrics: Metrics
    retention: Micros
    versions: EventVersions

    async def run(self, caller: Caller, endpoint_id: str, form: BackfillForm) -> Count:
        """Work oldest first, in small transactions, on the events that existed when this began."""
        subscription = await caller.read(self._check, endpoint_id, form)
        account_id, count = subscription.account_id, 0

        def queue(tx: Transaction, numbers: Mapping[str, int | None], failed: Collection[str]) -> int:
            queued, dead = _queue(tx, subscription, numbers, failed)
            if queued and not count:
                given = form.model_dump(mode="json", exclude_defaults=True)
                tx.audit("endpoint.backfilled", account_id, endpoint_id, **given)
            tx.after_commit(partial(dead_letters.report, self.metrics, dead))
            tx.wake([(account_id, endpoint_id)])
            return queued

        counted: LRUCache[str | None, None] = LRUCache(_REQUESTS_REMEMBERED)
        async for each_account_id in _accounts_of(caller, subscription):
            period = await caller.read(self._period, each_account_id, form)
            async for rows, numbers, failed in self._missed(caller, subscription, period, form):
                if not form.dry_run:
                    await caller.require_room()
                    count += await caller.write(queue, {row.id: numbers[row.id] for row in rows}, failed)
                elif subscription.passes_through:
                    count += len(new := {row.original_id for row in rows} - counted.keys())
                    counted.update(dict.fromkeys(new))
                else:
                    count += len(rows)
        return Count(count=count)

    def _check(self, tx: Transaction, endpoint_id: str, form: BackfillForm) -> Subscription:
        lookups.endpoint_to_use(tx.conn, tx.actor.require(Right.MANAGE), endpoint_id)
        if form.include_older and not tx.actor.may(Right.OPERATE):
            raise Forbidden(
                "Only the operator may backfill events that could have been private.", field="include_older"
            )
        if form.until and form.until < form.since:
            raise Invalid("Use a time after since.", field="until")
        found = subscriptions.of_endpoints(tx.conn, [endpoint_id], self.profiles)
        return lookups.found(found.get(endpoint_id), "endpoint", endpoint_id)

    def _period(self, tx: Transaction, account_id: str, form: BackfillForm) -> EventFilter:
        # It stops at the newest event, or new ones could keep it going for ever.
        newest = event_search.page(tx.conn, EventFilter(account_id=account_id), Window(1, None))
        end = max([tx.now, *(row.created_at for row in newest)]) + 1
        return EventFilter(
            account_id=account_id,
            since=max(
                from_datetime(form.since),
                tx.now - accounts.retention_of(tx.conn, account_id, default=self.retention),
            ),
            until=min(from_datetime(form.until), end) if form.until else end,
        )

    async def _missed(
        self, caller: Caller, subscription: Subscription, period: EventFilter, form: BackfillForm
    ) -> AsyncIterator[tuple[list[StoredEvent], dict[str, int | None], set[str]]]:
        """Yield batches of events, the versions to send them in, and the ids of those on which the filter failed."""
        include_older, histories = form.include_older, await caller.read(lambda tx: event_versions.histories(tx.conn))

        def number_of(row: StoredEvent) -> int | None:
            published, chosen = row.version or FIRST_VERSION, subscription.chosen(row.type)
            return version_to_send(histories.get(row.type), published, subscription.key, chosen)

        def needs_data(row: StoredEvent) -> bool:
            is_downgraded = row.version not in (None, number_of(row))
            return bool(subscription.filter) or is_downgraded or _may_be_ruled_out(row, subscription)

        def read(tx: Transaction, cursor: str | None) -> tuple[str | None, list[StoredEvent], list[EventWithData]]:
            rows = event_search.page(tx.conn, period, Window(BATCH, cursor, ascending=True))
            if any(map(needs_data, rows)):
                rows = events.that_fit(rows)
            known = [row for row in rows if row.targeted is not None or include_older]
            private, aliases = privacy.types(tx.conn), event_search.aliases(tx.conn, known)
            wanted = [row for row in known if not miss_before_filter(subscription, row, aliases.get(row.id), private)]
            unsent = _unsent(tx.conn, subscription, wanted)
            return rows[-1].id if rows else None, unsent, events.with_data(tx.conn, list(filter(needs_data, unsent)))

        cursor, unsent, inspected = await caller.read(read, None)
        while cursor is not None:
            verdicts: dict[str, bool | None] = {}
            for event in inspected:
                if _may_be_ruled_out(event, subscription) and _is_ruled_out(event, subscription):
                    verdicts[event.id] = False
                    continue
                event = await self.versions.in_version(caller, event, number_of(event), keep=not form.dry_run)
                if text := subscription.filter:
                    verdicts[event.id] = await self.filters.verdict(period.account_id, text, events.subject_of(event))
            if rows := [row for row in unsent if verdicts.get(row.id) is not False]:
                failed = {id for id, verdict in verdicts.items() if verdict is None}
                yield rows, {row.id: number_of(row) for row in rows}, failed
            cursor, unsent, inspected = await caller.read(read, cursor)


async def _accounts_of(caller: Caller, subscription: Subscription) -> AsyncIterator[str]:
    """Yield the accounts whose events the endpoint takes."""
    if not subscription.all_accounts:
        yield subscription.account_id
        return

    def read(tx: Transaction, cursor: str | None) -> list[accounts.Listed]:
        return accounts.page(tx.conn, Scope(), Window(BATCH, cursor), search="", trouble_first=False)

    cursor = None
    while page := await caller.read(read, cursor):
        for account in page:
            yield account.id
        cursor = page[-1].cursor


def _may_be_ruled_out(row: StoredEvent, subscription: Subscription) -> bool:
    """Whether only its data can tell that the event is not for this endpoint."""
    if row.type.startswith(OWN_PREFIX):
        return subscription.all_accounts
    # Format 0001 did not record which events were tests, or which plugin sent one.
    return row.targeted is None and (row.type == "ping" or row.type.startswith(PLUGIN_PREFIX))


def _is_ruled_out(row: EventWithData, subscription: Subscription) -> bool:
    if row.type.startswith(OWN_PREFIX):
        return row.payload_expired or is_operators_copy(row.account_id, row.type, row.data)
    if row.type == "ping":
        return row.data.startswith(b'{"endpoint_id":"')
    return row.data.startswith(b'{"source_id":"%b"' % subscription.endpoint_id.encode())


def _unsent(conn: Connection, subscription: Subscription, rows: Sequence[StoredEvent]) -> list[StoredEvent]:
    rows = [row for row in rows if not (row.expunged or row.payload_expired)]
    if subscription.passes_through:
        wanted = originals.never_sent_to(
            conn, subscription.endpoint_id, {it.original_id for it in rows if it.original_id}
        )
        wanted -= originals.holding_types(conn, wanted, privacy.types(conn).difference(subscription.private_types))
        return [row for row in rows if row.original_id in wanted]
    sent = adding.already_sent(conn, subscription.key, [row.id for row in rows])
    return [row for row in rows if row.id not in sent]


def _queue(
    tx: Transaction, to: Subscription, numbers: Mapping[str, int | None], failed: Collection[str]
) -> tuple[int, list[Delivery]]:
    """Return how many deliveries were made, and those of them that are dead letters."""
    if not (accounts.hold(tx.conn, to.account_id) and subscriptions.still_there(tx.conn, [to])):
        raise NotFound.of("endpoint", to.endpoint_id)
    payloads.hold(tx.conn)
    # Check again under their locks: retention, an erasure or another backfill may have come between.
    rows = _unsent(tx.conn, to, events.lock(tx.conn, numbers))
    if to.passes_through:
        carriers = {row.original_id: row.id for row in reversed(rows) if row.id not in failed}
        rows = [row for row in rows if row.id in failed or carriers[row.original_id] == row.id]
    if to.ordered:
        ordering.lock(tx.conn, [to.account_id])
    additions = adding.Additions()
    sizes = payloads.downgraded_sizes(tx.conn, [row.id for row in rows if row.version not in (None, numbers[row.id])])
    for row in rows:
        sent = SentVersion(number := numbers[row.id], sizes.get((row.id, number or FIRST_VERSION)))
        addressing.add_deliveries(
            additions,
            tx.ids,
            events.to_send(row).in_version(sent, b""),
            [to],
            groups=events.groups_of(row),
            ordering_key=row.ordering_key,
            deliver_at=row.deliver_at,
            now=tx.now,
            wall=tx.journal.clock.wall(),
            failed=[to] if row.id in failed else (),
        )
    additions.insert(tx.conn, now=tx.now)
    dead_letters.record(tx.conn, tx.journal, additions.dead)
    return len(rows), additions.dead
