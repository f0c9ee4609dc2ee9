"""Insert a large batch's deliveries a few hundred at a time, so that no commit holds up other accounts for long.

The batch's own commit stores its events with the list of each one's recipients, so it is still all or none. Its
publisher is answered once every delivery exists. If the process or the database fails first, a job inserts the rest.
"""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import accumulate
from operator import attrgetter
from typing import NamedTuple

from sqlalchemy import Connection

from zajil.core.clock import Clock
from zajil.core.errors import NotFound, Unavailable
from zajil.core.ids import Ids
from zajil.core.matching import Subscriptions
from zajil.db.engines.database import Database
from zajil.engine.log import events
from zajil.engine.publish import addressing, queries
from zajil.engine.publish.subscription_cache import SubscriptionCache
from zajil.engine.queue import fan_out
from zajil.engine.queue.adding import Additions
from zajil.engine.queue.fan_out import PendingFanOut
from zajil.engine.queue.wakeups import Wakeup, Wakeups
from zajil.infra.batcher import GroupCommit

DELIVERIES_PER_COMMIT = 500
_ROWS_PER_COMMIT = 50


class _Step(NamedTuple):
    account_id: str
    last_event_id: str | None = None


class FanOut:
    def __init__(
        self, db: Database, clock: Clock, ids: Ids, wakeups: Wakeups, subscriptions: SubscriptionCache
    ) -> None:
        self._db, self._clock, self._ids, self._wakeups = db, clock, ids, wakeups
        self._subscriptions = subscriptions
        self._steps = GroupCommit[_Step, bool](self._run_steps, most=1, owner=attrgetter("account_id"))
        self._last_account_id = ""

    async def finish(self, account_id: str, last_event_id: str) -> None:
        """Return once the account's events up to this one have all their deliveries, or the database has failed."""
        # The events are on disk, and the job will finish them. An error would only make the publisher send them again.
        with suppress(Unavailable):
            while await self._steps.submit(_Step(account_id, last_event_id)):
                pass

    async def run_pass(self) -> bool:
        """Do one step for the next account with pending fan-out, and return whether more may be left."""
        after = self._last_account_id
        found = await self._db.read(fan_out.next_account, after)
        self._last_account_id = found or ""
        if found is None:
            return bool(after)
        await self._steps.submit(_Step(found))
        return True

    async def _run_steps(self, steps: Sequence[_Step]) -> list[bool]:
        return [await self._insert_some(*step) for step in steps]

    async def _insert_some(self, account_id: str, last_event_id: str | None) -> bool:
        """Return whether anything was pending."""
        rows = await self._db.read(fan_out.oldest, account_id, limit=_ROWS_PER_COMMIT)
        if not rows or (last_event_id and rows[0].event_id > last_event_id):
            return False
        try:
            account = await self._subscriptions.fresh(account_id)
        except NotFound:
            await self._db.write(fan_out.take, rows)
            return True
        ahead = accumulate((row.positions.count(" ") + 1 for row in rows), initial=0)
        some = [row for row, count in zip(rows, ahead, strict=False) if count < DELIVERIES_PER_COMMIT]
        since = self._clock.now()
        self._wakeups.wake(await self._db.write(self._insert, some, account.subscriptions), since)
        return True

    def _insert(self, conn: Connection, rows: Sequence[PendingFanOut], current: Subscriptions) -> set[Wakeup]:
        """An endpoint may have been deleted meanwhile, or an event erased, expunged or backfilled."""
        account_id, now = rows[0].account_id, self._clock.now()
        queries.hold_account(conn, account_id)
        named = {fan_out.read_position(it)[0] for it in {it for row in rows for it in row.positions.split()}}
        there = queries.still_there(conn, [it for it in current.by_id.values() if it.position in named])
        # Only unordered deliveries are deferred, and they stay unordered even if the endpoint has changed since.
        live = {it.position: replace(it, ordered=False) for it in there}
        stored = {row.id: row for row in events.lock(conn, {row.event_id for row in rows}) if not row.expunged}
        additions = Additions()
        for event_id, positions in fan_out.take(conn, rows):
            if row := stored.get(event_id):
                made, by_version = fan_out.made_already(conn, event_id), defaultdict(list)
                for position, sent in map(fan_out.read_position, positions):
                    if position in live and live[position].key not in made:
                        by_version[sent].append(live[position])
                for sent, recipients in by_version.items():
                    addressing.add_deliveries(
                        additions,
                        self._ids,
                        events.to_send(row).in_version(sent, b""),
                        recipients,
                        groups=events.groups_of(row),
                        ordering_key=None,
                        deliver_at=row.deliver_at,
                        now=now,
                        wall=self._clock.wall(),
                    )
        additions.insert(conn, now=now)
        return {(account_id, delivery.endpoint_id) for delivery in additions.deliveries}
