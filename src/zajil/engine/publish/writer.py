"""The transaction that stores events: check that their routing is current, drop repeats, and insert the rows."""

from collections.abc import Sequence
from dataclasses import dataclass

from sqlalchemy import Connection

from zajil.core.clock import DAY, Clock, Micros
from zajil.core.deliveries import Delivery
from zajil.core.errors import Conflict, NotFound, ZajilError
from zajil.core.events import Event, group_to_json
from zajil.core.ids import Ids, pack_id
from zajil.engine.log import event_keys, originals, seen
from zajil.engine.log.events import EventRow
from zajil.engine.publish import addressing, dead_letters, queries
from zajil.engine.publish.direct_dispatch import DirectDispatch
from zajil.engine.publish.original import Original
from zajil.engine.publish.requests import NewEvent, Outcome, PublishRequest, Receipt
from zajil.engine.publish.routing import MAX_DELIVERIES_PER_REQUEST, Route, Routed, too_many_deliveries
from zajil.engine.queue import endpoint_limits, fan_out, ordering
from zajil.engine.queue.adding import Additions
from zajil.engine.queue.endpoint_limits import EndpointLimits, Versions
from zajil.engine.queue.wakeups import Wakeup
from zajil.infra.crypto import Vault
from zajil.journal import Journal

# A day more than the longest that any provider goes on retrying.
REPEATS_DROPPED_FOR: Micros = 8 * DAY
_DELIVERIES_PER_STATEMENT = 2_000
FEWEST_WORTH_DEFERRING = 4


class Outdated(Conflict):
    """The request was routed from an outdated cache. It is routed again, so no caller sees this error."""


@dataclass
class Stored:
    outcomes: list[Outcome]
    wakeups: set[Wakeup]
    due_since: Micros
    event_count: int
    dead: list[Delivery]


@dataclass(frozen=True)
class Writer:
    clock: Clock
    ids: Ids
    vault: Vault
    journal: Journal

    def store(self, conn: Connection, group: Sequence[Routed], dispatch: DirectDispatch | None = None) -> Stored:
        """Write inside the caller's transaction. A refused request does not affect the others in the group."""
        unordered: dict[str, set[str]] = {routed.request.account_id: set() for routed in group}
        ordered_accounts: set[str] = set()
        for routed in group:
            for route in routed.routes:
                for recipient in route.recipients:
                    if recipient.all_accounts:
                        unordered.setdefault(recipient.account_id, set())
                    if recipient.ordered:
                        ordered_accounts.add(recipient.account_id)
                    elif dispatch and dispatch.may_take(recipient.endpoint_id):
                        unordered[recipient.account_id].add(recipient.endpoint_id)
        if dispatch:
            # The transaction is retried after a conflict, so an earlier try may have reserved slots.
            dispatch.release()
        versions, limits = endpoint_limits.hold_accounts(conn, unordered)
        ordering.lock(conn, ordered_accounts)

        refusals = [_check_versions(conn, routed, versions.get(routed.request.account_id)) for routed in group]
        current = [routed.request for routed, refusal in zip(group, refusals, strict=True) if refusal is None]
        due_since = self.clock.now()
        rows = _Rows(conn, self, current, limits, dispatch)
        outcomes = [refusal or rows.add(routed) for routed, refusal in zip(group, refusals, strict=True)]
        rows.finish()
        dead_letters.record(conn, self.journal, rows.dead)
        return Stored(outcomes, rows.wakeups, due_since, rows.event_count, rows.dead)


def _check_versions(conn: Connection, routed: Routed, versions: Versions | None) -> ZajilError | None:
    if versions is None:
        return NotFound.of("account", routed.request.account_id)
    if versions != routed.versions:
        if not routed.is_fresh:
            return Outdated("The account has changed.")
        # Routing it again could go on for as long as edits do, so the edit counts as later than the request.
        # The exception is a deleted endpoint, which can take no more deliveries.
        live = queries.still_there(conn, {it for route in routed.routes for it in route.recipients})
        routed.routes = [
            route._replace(recipients=[it for it in route.recipients if it in live]) for route in routed.routes
        ]
    return None


class _Rows:
    """Gathers one transaction's rows, and knows what that transaction and earlier ones have already stored."""

    def __init__(
        self,
        conn: Connection,
        writer: Writer,
        requests: Sequence[PublishRequest],
        limits: Sequence[EndpointLimits],
        dispatch: DirectDispatch | None,
    ) -> None:
        self._conn, self._ids, self._vault, self._now = conn, writer.ids, writer.vault, writer.clock.now()
        self._wall = writer.clock.wall()
        self._limits, self._dispatch = limits, dispatch
        self._additions = Additions()
        self._forwarded_to: set[str] = set()
        self.wakeups: set[Wakeup] = set()
        self.event_count = 0
        self.dead: list[Delivery] = []

        new_events = [(it.account_id, new) for it in requests for new in it.events]
        # Should another process store one of these keys first, the unique index makes this transaction run again.
        keys = {(account_id, new.idempotency_key) for account_id, new in new_events if new.idempotency_key}
        self._keyed = {
            name: (first.content_hash, Receipt(first.event_id, first.type, first.delivery_count))
            for name, first in event_keys.find(conn, event_keys.KEY, keys).items()
        }
        uids = {(account_id, new.uid) for account_id, new in new_events if new.uid}
        self._uids = set(event_keys.find(conn, event_keys.UID, uids))
        names = {(account_id, new.dedupe_key) for account_id, new in new_events if new.dedupe_key}
        self._unseen = seen.remember_if_new(conn, names, now=self._now, keep=REPEATS_DROPPED_FOR)

    def add(self, routed: Routed) -> Outcome:
        request, account_id = routed.request, routed.request.account_id
        if refusal := self._refusal(routed):
            return refusal
        receipts: list[Receipt | None] = []
        original, forwarding = request.original, None
        for new, route in zip(request.events, routed.routes, strict=True):
            if new.idempotency_key and (first := self._keyed.get((account_id, new.idempotency_key))):
                receipts.append(first[1])
            elif self._is_dropped(request, new, route):
                receipts.append(None)
            elif original:
                original_id, served = forwarding = forwarding or self._find_or_store(account_id, original)
                unserved = self._forward_once(account_id, original, original_id, route, served)
                receipts.append(self._add_event(account_id, new, unserved, original_id))
            else:
                receipts.append(self._add_event(account_id, new, route, may_defer=routed.fans_out_later))
        return receipts

    def _find_or_store(self, account_id: str, original: Original) -> tuple[str, set[str]]:
        """Return the id that its events point to, and the endpoints that have it. A resend takes both over."""
        if key := original.resend_key:
            if earlier := originals.lock_by_resend_key(self._conn, account_id, key):
                return earlier
            originals.add_with_resend_key(self._conn, original.row(account_id, self._vault), key)
        return original.id, set()

    def _forward_once(
        self, account_id: str, original: Original, original_id: str, route: Route, served: set[str]
    ) -> Route:
        """A passthrough endpoint gets the provider's request once, with the first new event that it subscribes to."""
        route = route._replace(recipients=[it for it in route.recipients if it.endpoint_id not in served])
        if (forwarding := route.forwarded_to()) - served:
            if original.resend_key:
                originals.set_forwarded_to(self._conn, original_id, served | forwarding)
            elif not served:
                self._additions.originals.append(original.row(account_id, self._vault))
            served |= forwarding
            self._forwarded_to |= forwarding
        return route

    def _refusal(self, routed: Routed) -> ZajilError | None:
        request, delivery_count = routed.request, 0
        own_keys: dict[str, bytes] = {}
        for index, (new, route) in enumerate(zip(request.events, routed.routes, strict=False)):
            refusal: ZajilError | None = route.refusal
            if key := new.idempotency_key:
                first = self._keyed.get((request.account_id, key))
                first_hash = first[0] if first else own_keys.get(key)
                if first_hash is None:
                    own_keys[key] = new.content_hash()
                elif first_hash == new.content_hash():
                    continue
                else:
                    reason = "This key was already used for other content. Use a new key for a new event."
                    refusal = Conflict(reason, field="idempotency_key", code="idempotency_conflict")
            if new.uid and not refusal and (request.account_id, new.uid) in self._uids:
                refusal = Conflict("Another event has this id. Use a new one for a new event.", field="uid")
            if refusal and request.is_batch:
                return type(refusal)(refusal.reason, code=refusal.code, field=f"events[{index}].{refusal.field}")
            if refusal:
                return refusal
            delivery_count += route.delivery_count()
            if delivery_count > MAX_DELIVERIES_PER_REQUEST and index:
                return too_many_deliveries()
        return None

    def _is_dropped(self, request: PublishRequest, new: NewEvent, route: Route) -> bool:
        if new.dedupe_key:
            name = (request.account_id, new.dedupe_key)
            if name not in self._unseen:
                return True
            self._unseen.remove(name)
        return request.source == "zajil" and not route.recipients

    def _add_event(
        self, account_id: str, new: NewEvent, route: Route, original_id: str | None = None, *, may_defer: bool = False
    ) -> Receipt:
        now, size = self._now, len(new.data)
        occurred_at = now if new.occurred_at is None else new.occurred_at
        group_json = group_to_json(new.group_id)
        event = Event(
            self._ids.new("evt", now), new.type, occurred_at, group_json, new.data, new.trace_context, new.ordering_key
        )
        event.account_id = account_id
        receipt = Receipt(event.id, event.type, route.delivery_count())
        packed_id = pack_id(event.id)
        first = packed_id, event.type, receipt.delivery_count
        if new.idempotency_key:
            content_hash = new.content_hash()
            self._keyed[account_id, new.idempotency_key] = content_hash, receipt
            self._additions.keys.append((account_id, event_keys.KEY + new.idempotency_key, *first, content_hash))
        if new.uid:
            self._uids.add((account_id, new.uid))
            self._additions.keys.append((account_id, event_keys.UID + new.uid, *first, None))
        row = EventRow(
            id=packed_id,
            account_id=account_id,
            type=event.type,
            group_json=event.group_json,
            ordering_key=new.ordering_key,
            occurred_at=occurred_at,
            created_at=now,
            idempotency_key=new.idempotency_key,
            delivery_count=receipt.delivery_count,
            size=size,
        )
        recipients, versioned = route.recipients, route.versioned
        addressing.add_event(self._additions, row, new, original_id, versioned.packed if versioned else None)
        if may_defer and len(recipients) >= FEWEST_WORTH_DEFERRING:
            # Ordered deliveries are inserted now, or a later event could overtake this one.
            # So are those to endpoints for all accounts, since `FanOut` knows only the account's own.
            later = [
                fan_out.with_version(it.position, versioned.sent_to(it)) if versioned else it.position
                for it in recipients
                if not (it.ordered or it.all_accounts or it in route.failed)
            ]
            self._additions.owed += fan_out.rows_for(account_id, event.id, later)
            recipients = [it for it in recipients if it.ordered or it.all_accounts or it in route.failed]
        run_url, basic_auth = route.run or (None, None)
        for sent, its_recipients in versioned.split(event, recipients) if versioned else ((event, recipients),):
            addressing.add_deliveries(
                self._additions,
                self._ids,
                sent,
                its_recipients,
                groups=new.group_ids,
                ordering_key=new.ordering_key,
                deliver_at=new.deliver_at,
                now=now,
                wall=self._wall,
                failed=route.failed,
                run_url=run_url,
                run_basic_auth=self._vault.seal(basic_auth) if basic_auth else None,
            )
        self.event_count += 1
        if len(self._additions.deliveries) + len(self._additions.scheduled) >= _DELIVERIES_PER_STATEMENT:
            self._flush()
            # Direct dispatch ends here, since later deliveries could overtake those just inserted.
            self._additions, self._limits = Additions(), ()
        return receipt

    def finish(self) -> None:
        self._flush()
        if self._unseen:
            # These events were refused. If their keys stayed, the senders' retries would be dropped as repeats.
            seen.forget(self._conn, self._unseen)

    def _flush(self) -> None:
        deliveries, limits = self._additions.deliveries, self._limits
        if self._forwarded_to:
            # Passthrough deliveries read their body from the database, so direct dispatch gains them nothing.
            limits = [it for it in limits if it.endpoint_id not in self._forwarded_to]
        if self._dispatch and limits:
            self._dispatch.lease_new(self._conn, limits, deliveries)
        self._additions.insert(self._conn, now=self._now)
        self.dead += self._additions.dead
        self.wakeups.update((it.account_id, it.endpoint_id) for it in deliveries if it.lease_token is None)
