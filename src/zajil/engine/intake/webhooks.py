"""Take a provider's webhook: find its source, check it, commit its events and log what happened."""

import asyncio
import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from ipaddress import ip_address
from itertools import starmap
from typing import Any, NamedTuple

from zajil.core.addresses import Address
from zajil.core.clock import Clock, Micros
from zajil.core.errors import NotFound, Unavailable, ZajilError
from zajil.core.ids import Ids
from zajil.db.engines.database import Database
from zajil.engine.intake.arrival import Arrival, check_address, publish_if_new, work_on
from zajil.engine.intake.inbound import queries
from zajil.engine.intake.inbound.queries import SourceRow
from zajil.engine.intake.refused import RefusedRequestKeeper, size_of
from zajil.engine.intake.request_log import RequestLog
from zajil.engine.intake.source_cache import Found, SourceCache, SourceName
from zajil.engine.log.refused_requests import RefusedRow
from zajil.engine.log.source_requests import Outcome, RequestRow
from zajil.engine.publish.original import Original
from zajil.engine.publish.publisher import Publisher
from zajil.engine.publish.writer import Outdated
from zajil.infra.crypto import Vault
from zajil.infra.metrics import Metrics
from zajil.providers import ADAPTERS
from zajil.providers.adapter import Accepted, Adapter, Challenge, InboundEvent, Refusal, Reply, Request
from zajil.providers.proofs import receive

EVENTS_NAMED = 100
"""How many of a request's events its entry in the log lists."""


class _Sender(NamedTuple):
    method: str
    address: Address | None


@dataclass(kw_only=True)
class SourceInbox:
    db: Database
    clock: Clock
    ids: Ids
    vault: Vault
    metrics: Metrics
    publisher: Publisher
    request_log: RequestLog

    def __post_init__(self) -> None:
        self._sources = SourceCache(self.db, self.clock, self.vault)
        self.refused = RefusedRequestKeeper(self.db, self.clock, self.vault)

    async def receive(self, category: str, adapter_name: str, source_id: str | None, arrival: Arrival) -> Reply:
        """Return the provider's answer once its events are on disk. With no id, the default source takes it."""
        name, id = SourceName(adapter_name, source_id), self.ids.new("req")
        adapter = ADAPTERS.get(adapter_name)
        is_right_url = adapter is not None and category in adapter.categories
        async with arrival.rereadable() as arrival:
            if is_right_url and (cached := self._sources.get(name)):
                try:
                    return await self._take(id, cached, arrival, cached_as=name)
                except (Refusal, ZajilError) as refusal:
                    # The source may have changed in a way that lets this request in.
                    found = await self._sources.fresh(name)
                    if found is cached and not isinstance(refusal, Outdated):
                        await self._refuse(id, cached, arrival, refusal)
                        raise
            else:
                found = await self._sources.fresh(name)

            if not (is_right_url and found.rows):
                if adapter:
                    self.metrics.inbound_refusals.labels(adapter.name, 404).inc()
                if found.meant and found.meant.adapter in ADAPTERS:
                    self._note_wrong_url(id, found.meant, name, arrival)
                raise _not_found(adapter, category, source_id)
            try:
                return await self._take(id, found, arrival)
            except (Refusal, ZajilError) as refusal:
                await self._refuse(id, found, arrival, refusal)
                raise

    async def retry(self, adapter_name: str, row: RefusedRow, request: Request) -> int:
        """Take a refused request as if it came now to the source as it is, but at the time that it first came.

        Return how many events it made, or raise `Refusal`.
        """
        found = await self._sources.fresh(SourceName(adapter_name, row.source_id))
        if not found.rows or (source := found.rows[0]).account_id != row.account_id:
            raise NotFound.of("source", row.source_id)
        sender = _Sender(request.method, ip_address(row.client_ip) if row.client_ip else None)
        check_address(sender.address, source.allowed_source_ips)
        adapter, accepted = await _verify(found, request, at=row.at)
        # With these keys, a retry that is interrupted or made twice at once still makes each event once.
        events = [replace(it, dedupe_key=it.dedupe_key or f"{row.id}:{n}") for n, it in enumerate(accepted.events)]
        id = self.ids.new("req")
        new = await self._publish(source, events, Original(id, source.id, adapter, accepted.request))
        self._note_accepted(id, source, sender, new, repeats=len(events) - len(new))
        return len(new)

    async def _take(self, id: str, found: Found, arrival: Arrival, *, cached_as: SourceName | None = None) -> Reply:
        """If `found` came from the cache and is out of date, this stores nothing and raises."""
        source = found.rows[0]
        async with arrival.admit(source.account_id, source.allowed_source_ips) as request:
            adapter, accepted = await _verify(found, request, at=self.clock.wall())
            # Publishing one event checks the account's version in its commit, at no cost. Any other case needs a read.
            is_single = len(accepted.events) == 1 and not source.shared
            if cached_as and not is_single and await self._sources.fresh(cached_as) is not found:
                raise Outdated("The source has changed.")
            original = Original(id, source.id, adapter, accepted.request)
            version = source.account_version if cached_as and is_single else None
            new = await self._publish(source, accepted.events, original, version)
        self._note_accepted(id, source, arrival, new, repeats=len(accepted.events) - len(new))
        return accepted.reply

    async def _publish(
        self, source: SourceRow, events: Sequence[InboundEvent], original: Original, version: int | None = None
    ) -> list[str]:
        publish = partial(
            publish_if_new,
            self.publisher,
            seen_by=f"source:{source.id}",
            source_id=source.id,
            tags_from=source.tags_from or (),
        )
        by_account = await self._by_account(source, events) if source.shared else {}
        if by_account.keys() <= {source.account_id}:
            return await publish(source.account_id, events, original=original, account_version=version)
        # The request itself goes to nobody: it holds every account's events, and credentials that work for them all.
        try:
            published = await asyncio.gather(*starmap(publish, by_account.items()))
        except NotFound:
            # A provider would take a 404 as final.
            raise Unavailable("An account was deleted while this was being stored. Send it again.") from None
        return [id for ids in published for id in ids]

    async def _by_account(self, source: SourceRow, events: Sequence[InboundEvent]) -> dict[str, list[InboundEvent]]:
        """An event whose values name no account, or more than one, stays in the source's own."""
        values = {value for event in events for value in event.account_values}
        assigned = await self.db.read(queries.assigned, source.id, values)
        by_account: dict[str, list[InboundEvent]] = {}
        for event in events:
            named = {assigned[value] for value in event.account_values if value in assigned}
            by_account.setdefault(named.pop() if len(named) == 1 else source.account_id, []).append(event)
        return by_account

    async def _refuse(self, id: str, found: Found, arrival: Arrival, refusal: Refusal | ZajilError) -> None:
        source = found.rows[0]
        outcome: Outcome = "handshake" if isinstance(refusal, Challenge) else "refused"
        self._note(id, source, arrival, refusal.status, outcome, code=refusal.code, reason=refusal.reason)
        if outcome == "handshake":
            return
        self.metrics.inbound_refusals.labels(source.adapter, refusal.status).inc()
        # These are the refusals of a request that was read whole, and that other credentials or options might take.
        if isinstance(refusal, Refusal) and refusal.status in (400, 401):
            async with arrival.admit(source.account_id, ()) as request:
                who = source.account_id, source.id, self.clock.wall(), str(arrival.address) if arrival.address else None
                row = RefusedRow(id, *who, refusal.code, refusal.reason, size_of(request))
                await self.refused.keep(row, found.proofs[0].adapter, request)

    def _note_accepted(
        self, id: str, source: SourceRow, sender: Arrival | _Sender, new: list[str], *, repeats: int
    ) -> None:
        outcome: Outcome = "accepted" if new else "repeat" if repeats else "handshake"
        event_ids = json.dumps(new[:EVENTS_NAMED]) if new else None
        self._note(id, source, sender, 200, outcome, event_count=len(new), repeat_count=repeats, event_ids=event_ids)

    def _note_wrong_url(self, id: str, source: SourceRow, name: SourceName, arrival: Arrival) -> None:
        part = "category" if name.adapter == source.adapter else "adapter"
        right = f"/webhooks/{ADAPTERS[source.adapter].categories[0]}/{source.adapter}/{source.id}"
        reason = f"The URL names the wrong {part}. Give the provider the source's url, which ends in {right}."
        self._note(id, source, arrival, 404, "refused", code=f"wrong_{part}", reason=reason)

    def _note(
        self, id: str, source: SourceRow, sender: Arrival | _Sender, status: int, outcome: Outcome, **details: Any
    ) -> None:
        row = RequestRow(
            id=id,
            account_id=source.account_id,
            source_id=source.id,
            at=self.clock.now(),
            method=sender.method,
            client_ip=str(sender.address) if sender.address else None,
            status_code=status,
            outcome=outcome,
            **details,
        )
        self.request_log.note(row)


async def _verify(found: Found, request: Request, *, at: Micros) -> tuple[Adapter, Accepted]:
    adapter, credentials = found.proofs[0]
    if not credentials and adapter.credential_names and not (adapter.is_probe and adapter.is_probe(request)):
        raise Refusal(401, "no_credentials", "This source has no credentials yet. Add the provider's to it.")
    return await work_on(request, partial(receive, found.proofs, request, source_id=found.rows[0].id, now=at))


def _not_found(adapter: Adapter | None, category: str, source_id: str | None) -> NotFound:
    """The message does not reveal whether some other source has this id."""
    if adapter is None:
        return NotFound(f"There is no such adapter. Use one of {', '.join(ADAPTERS)}.")
    if category not in adapter.categories:
        return NotFound(f"The category in a {adapter.name} URL is {' or '.join(adapter.categories)}. Correct the URL.")
    if source_id:
        return NotFound(f"There is no such {adapter.name} source. Give the provider the url that the source shows.")
    return NotFound(f"No {adapter.name} source is the default. Add a source's id to the URL, or mark one as default.")
