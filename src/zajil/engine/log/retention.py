"""How long each table keeps its rows. Every table has a rule here, or a reason for needing none."""

from collections.abc import AsyncIterator, Callable

from sqlalchemy import Connection, Table

from zajil.core.clock import DAY, HOUR, SECOND, Clock, Micros
from zajil.core.ids import first_id_at
from zajil.db import tables
from zajil.db.engines.database import Database
from zajil.db.paging import delete_some
from zajil.db.tables import ownership
from zajil.engine.log import expiry, refused_requests, templates
from zajil.engine.log.expiry import Periods, Stage
from zajil.engine.log.rotation import Rotation

BATCH = 250
# Each takes a few queries.
_TEMPLATES_AT_ONCE = 25
# Some fifty times what a search of `expiry.ROWS_SEARCHED_AT_ONCE` rows takes.
_REST_FOR_EACH_SEARCH = SECOND // 2

Rule = Callable[[Connection, Micros], int]
"""Removes one batch of what is too old at this time, and returns its size."""


def _by_id(table: Table, prefix: str, keep: Micros) -> Rule:
    return lambda conn, now: delete_some(conn, table, table.c.id < first_id_at(prefix, now - keep), limit=BATCH)


def _once_expired(table: Table) -> Rule:
    return lambda conn, now: delete_some(conn, table, table.c.expires_at < now, limit=BATCH)


RULES: dict[Table, Rule | str] = {
    tables.deliveries: "`expiry` has their rule.",
    tables.queue: "A row is moved to the log as its delivery finishes.",
    tables.request_templates: "`templates` has their rule.",
    tables.attempts: "They go with their delivery.",
    tables.events: "`expiry` has their rule.",
    tables.renderings: "They go with their delivery.",
    tables.event_labels: "They go with their events.",
    tables.originals: "They go with their events' payloads.",
    tables.payloads: "`expiry` has their rule.",
    tables.event_keys: _once_expired(tables.event_keys),
    tables.kept_replies: _once_expired(tables.kept_replies),
    tables.rate_allowances: _once_expired(tables.rate_allowances),
    tables.secrets: _once_expired(tables.secrets),
    tables.seen: _once_expired(tables.seen),
    tables.sessions: _once_expired(tables.sessions),
    tables.source_credentials: _once_expired(tables.source_credentials),
    tables.source_requests: _by_id(tables.source_requests, "req", 30 * DAY),
    tables.refused_requests: _by_id(tables.refused_requests, "req", refused_requests.KEPT_FOR),
    tables.assignments: "They stay until they are deleted.",
    tables.audit: _by_id(tables.audit, "aud", 400 * DAY),
    tables.notices: _by_id(tables.notices, "ntc", 90 * DAY),
    tables.outbox_rejected: _by_id(tables.outbox_rejected, "rej", 30 * DAY),
    tables.rejects: _by_id(tables.rejects, "rej", 30 * DAY),
    tables.consumer_offsets: "There is one for each partition, and without it messages could be published again.",
    tables.outbox: "A row is removed as it is published or rejected.",
    tables.owed_deliveries: "A row is removed as its deliveries are made.",
    tables.owed_events: "A row is removed as its event is made.",
    ownership.workers: "A row goes when its worker leaves or is evicted.",
    ownership.shards: "A row goes when its shard is released.",
    tables.usage: "They stay, to be billed by.",
    tables.usage_entries: "A row is removed as it is rolled up.",
    tables.usage_cursor: "It has one row.",
    tables.processes: "A row goes when its process stops, or once it is silent and another starts.",
    tables.clock: "It has one row.",
    tables.installation: "It has one row.",
    tables.issued_keys: "They stay, so that none is issued again.",
    tables.accounts: "They stay until they are deleted.",
    tables.endpoints: "They stay until they are deleted.",
    tables.endpoint_credentials: "They go with their endpoint.",
    tables.endpoint_revisions: "One goes when the next is made, or with its endpoint.",
    tables.endpoint_health: "It goes with its endpoint.",
    tables.sources: "They stay until they are deleted.",
    tables.api_keys: "They stay until they are deleted.",
    tables.event_types: "They stay until they are deleted.",
    tables.event_type_versions: "They stay until they are deleted.",
}


class Retention:
    def __init__(self, db: Database, clock: Clock, periods: Periods) -> None:
        self._db, self._clock, self._periods = db, clock, periods
        self._rotation = Rotation(db, clock, periods, batch=BATCH)
        self._resting_until: dict[Table, Micros] = {}
        self._passes: AsyncIterator[None] = self._round()

    async def run_pass(self) -> bool:
        """Do one batch, going through the tables in turn. Return whether this round has more to do."""
        async for _ in self._passes:
            return True
        self._passes = self._round()
        return False

    async def _round(self) -> AsyncIterator[None]:
        db, now = self._db, self._clock.now()
        stages = expiry.stages(self._periods, now)
        while await db.write(expiry.remove_some_dead, self._periods, now, limit=BATCH):
            yield
        if db.is_shared:
            async for _ in self._rotation.steps(stages, now):
                yield
        shortest = await db.read(expiry.shortest_own_period)
        for stage in stages:
            # Unless the log outlives them, these go with their events and deliveries.
            is_needed = self._periods.log or stage.table not in (tables.payloads, tables.renderings)
            if is_needed and now >= self._resting_until.get(stage.table, now):
                async for _ in self._delete_expired(stage, now, shortest):
                    yield
        if now >= self._resting_until.get(tables.request_templates, now):
            async for _ in self._delete_templates(now, shortest):
                yield
        for rule in RULES.values():
            while not isinstance(rule, str) and await db.write(rule, now) > 0:
                yield

    async def _delete_expired(self, stage: Stage, now: Micros, shortest: Micros | None) -> AsyncIterator[None]:
        """Walk a table's old rows. Those that must stay are passed again in each walk, so a long one earns a rest."""
        table, rest = stage.table, 0
        before = await self._rotation.left_to_rows_before(table, now)
        own_before = before if shortest is None else now - self._periods.of(table, shortest)
        cursor: str | None = ""
        while cursor is not None:
            ids, cursor = await self._db.read(
                expiry.search, stage, cursor, before=before, own_before=own_before, limit=BATCH
            )
            if ids:
                await self._db.write(stage.remove, ids, stage.is_expired)
            if cursor is not None and cursor not in ids:
                rest += _REST_FOR_EACH_SEARCH
            if ids or cursor:
                yield
        self._resting_until[table] = now + rest

    async def _delete_templates(self, now: Micros, shortest: Micros | None) -> AsyncIterator[None]:
        period = min(self._periods.of(tables.deliveries, own) for own in (None, shortest))
        # A test's delivery is stored only after its attempt, so a template that was needed lately is left alone.
        before, cursor = now - max(period, HOUR), None
        while True:
            unneeded, cursor = await self._db.read(
                templates.find_unneeded, cursor, before=before, limit=_TEMPLATES_AT_ONCE
            )
            if unneeded:
                await self._db.write(templates.remove, unneeded)
            if cursor is None:
                break
            yield
        self._resting_until[tables.request_templates] = now + HOUR
