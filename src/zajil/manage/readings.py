"""Staff's readings of customers' payloads. Each is written to the audit log before its answer leaves."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from typing import Any, NamedTuple

from cachetools import TTLCache
from sqlalchemy import Connection

from zajil.core.clock import MINUTE, Micros
from zajil.core.events import OWN_PREFIX
from zajil.core.roles import Actor
from zajil.db.engines.database import Database
from zajil.engine import events
from zajil.journal import Journal
from zajil.manage.accounts import queries as accounts

VIEWED, SEARCHED = "payloads.viewed", "payloads.searched"
# A console page reads its payload again every two seconds, so a repeat within this time is the same reading.
_ONE_READING: Micros = 5 * MINUTE
_REMEMBERED = 4096


class Reading(NamedTuple):
    action: str
    account_id: str | None
    target: str
    details: dict[str, Any]


def of_events(conn: Connection, ids: Collection[str]) -> list[Reading]:
    """Return one for each account.

    Zajil's own events are no customer's payload. Were they counted, reading the streamed entries would make more.
    """
    by_account = defaultdict(list)
    for id, event in sorted(events.get_many(conn, ids).items()):
        if not event.type.startswith(OWN_PREFIX):
            by_account[event.account_id].append(id)
    return [
        Reading(VIEWED, account_id, its[0] if len(its) == 1 else account_id, {"count": len(its), "event_ids": its})
        for account_id, its in by_account.items()
    ]


class ReadingLog:
    def __init__(self, db: Database, journal: Journal) -> None:
        self._db, self._journal = db, journal
        self._recent: TTLCache[int, bool] = TTLCache(_REMEMBERED, _ONE_READING, journal.clock.now)

    async def record(self, actor: Actor, readings: Iterable[Reading]) -> None:
        for reading in readings:
            if (key := hash((actor.name, repr(reading)))) not in self._recent:
                await self._db.admin_write(reading.account_id, self._add, actor, reading)
                # A search's entry leaves out its filter, so two that look alike here may differ.
                if reading.action != SEARCHED:
                    self._recent[key] = True

    def _add(self, conn: Connection, actor: Actor, reading: Reading) -> None:
        action, account_id, target, details = reading
        # Without the lock, the entry could be written after the account's erasure.
        if account_id and not accounts.hold(conn, account_id):
            account_id = None
        # The account is not shown it, since what staff read may be private, or be made so later.
        self._journal.audit(conn, actor, action, account_id, target, operator_only=True, **details)
