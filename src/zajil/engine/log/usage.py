"""Roll usage entries up into each account's rows, and merge those rows into longer periods as they age."""

import time
from collections.abc import Iterable, Sequence
from operator import add, itemgetter
from typing import NamedTuple, TypeVar

from sqlalchemy import Connection, func, select, text

from zajil.core.clock import MINUTE, Clock
from zajil.db import private_endpoints
from zajil.db.engines import locks
from zajil.db.engines.database import Database
from zajil.db.engines.dialect import Bulk
from zajil.db.tables import usage, usage_cursor, usage_entries
from zajil.db.tables.usage import COUNTS, TO_MERGE
from zajil.journal.usage import OTHER_ACCOUNTS_ENDPOINT, read_entry

KeyT = TypeVar("KeyT")

ENTRIES_AT_ONCE = 250
ROWS_MERGED_AT_ONCE = 500
# Ids are drawn before their commits, so a lower one may still appear. This is longer than a transaction can stay open.
_SETTLED_AFTER_SECONDS = 120
_PASSES_BETWEEN_FULL_LOOKS = 1_000


class Merging(NamedTuple):
    """Rows are merged into periods of `minutes` once they are `after_minutes` old."""

    minutes: int
    after_minutes: int


# The overview shows an hour by the minute, and 30 days in any time zone, some of which are a quarter of an hour off.
MERGINGS = (Merging(15, 2 * 60), Merging(60, 32 * 24 * 60))


class Name(NamedTuple):
    """What a row of `usage` is about, apart from the account's key."""

    account: str
    minute: int
    type: str
    private: bool


_KEY = "account, minute, account_key, type, private"
_ADDING = ", ".join(f"{name} = usage.{name} + excluded.{name}" for name in COUNTS)
_ADD = Bulk.insert(usage, *usage.c.keys(), tail=f"ON CONFLICT ({_KEY}) DO UPDATE SET {_ADDING}")
_REMOVE = Bulk(dict(list(_ADD.columns.items())[:5]), f"DELETE FROM usage WHERE ({_KEY}) IN (SELECT * FROM v)")
_ACCOUNT_KEYS = Bulk({"id": "text"}, "SELECT a.id, a.key FROM v CROSS JOIN accounts a WHERE a.id = v.id")
_MOVE_CURSOR = Bulk.insert(
    usage_cursor, "id", "entry_id", tail="ON CONFLICT (id) DO UPDATE SET entry_id = excluded.entry_id"
)
_TAKE = Bulk({"id": "bigint"}, "DELETE FROM usage_entries WHERE id IN (SELECT id FROM v)")
_CURSOR = select(func.coalesce(func.max(usage_cursor.c.entry_id), 0)).where(usage_cursor.c.id == 1)


def add_to(totals: dict[KeyT, list[int]], key: KeyT, counts: Sequence[int]) -> None:
    totals[key] = list(map(add, totals[key], counts)) if key in totals else list(counts)


def not_rolled_up(conn: Connection, account_id: str | None = None) -> dict[Name, list[int]]:
    """Return the last few seconds' counts. A reader adds these to what the same snapshot has in `usage`."""
    entries = select(usage_entries.c.counts).where(usage_entries.c.id > conn.scalar(_CURSOR))
    named = (account_id or "").encode()
    found = _summed(conn, (entry for entry in conn.scalars(entries) if named in entry))
    return {Name._make(name): counts for name, counts in found.items() if account_id in (None, name[0])}


def _summed(conn: Connection, entries: Iterable[bytes]) -> dict[tuple[str, int, str, bool], list[int]]:
    """The keys are plain tuples, since making a `Name` for each would take as long as the adding."""
    if not (entries := list(entries)):
        return {}
    private = private_endpoints.all_keys(conn) | {OTHER_ACCOUNTS_ENDPOINT}
    summed: dict[tuple[str, int, str, bool], list[int]] = {}
    for entry in entries:
        for (minute, account_id, type, endpoint_key), counts in read_entry(entry).items():
            name = account_id, minute, type, endpoint_key in private
            if (total := summed.setdefault(name, counts)) is not counts:
                total[:] = map(add, total, counts)
    return summed


def roll_up(conn: Connection, *, from_the_start: bool = False) -> list[int]:
    """Move the oldest entries' counts into `usage`, and return those entries' ids."""
    locks.take(conn, "usage", [""])
    oldest = select(usage_entries).where(usage_entries.c.id > (0 if from_the_start else conn.scalar(_CURSOR)))
    entries = conn.execute(oldest.order_by(usage_entries.c.id).limit(ENTRIES_AT_ONCE)).all()
    summed = _summed(conn, (entry.counts for entry in entries))
    keys = {row[0]: row[1] for row in _ACCOUNT_KEYS.run(conn, [(id,) for id in {name[0] for name in summed}])}
    rows = [
        (account, minute, keys.get(account, 0), type, private, *counts)
        for (account, minute, type, private), counts in summed.items()
    ]
    # In the order of the indexes, one row after another falls on the same pages.
    _ADD.run(conn, sorted(rows, key=itemgetter(0)))
    _TAKE.run(conn, [(entry.id,) for entry in entries])
    return [entry.id for entry in entries]


def catch_up(conn: Connection) -> bool:
    """Return whether all entries are now rolled up. Call it before removing an account or a private endpoint.

    Afterwards, nothing would tell their last counts from a new account's with the same id, or from public ones.
    """
    return len(roll_up(conn)) < ENTRIES_AT_ONCE


def merge_some(conn: Connection, minutes: int, *, since: int, before: int) -> int | None:
    """Merge rows into the first minute of their period. Return the minute to go on from, if more may be left."""
    locks.take(conn, "usage", [""])
    finer = select(usage).where(text(TO_MERGE[minutes]), usage.c.minute >= since, usage.c.minute < before)
    rows = conn.execute(finer.order_by(usage.c.minute).limit(ROWS_MERGED_AT_ONCE)).all()
    merged: dict[tuple[object, ...], list[int]] = {}
    for account, minute, account_key, type, private, *counts in rows:
        add_to(merged, (account, minute - minute % minutes, account_key, type, private), counts)
    _REMOVE.run(conn, [row[:5] for row in rows])
    _ADD.run(conn, [(*key, *counts) for key, counts in merged.items()])
    return rows[-1].minute if len(rows) == ROWS_MERGED_AT_ONCE else None


class UsageJobs:
    """Each goes on from where it had reached, since an old snapshot keeps the index entries of all that it removed."""

    def __init__(self, db: Database, clock: Clock) -> None:
        self._db, self._clock = db, clock
        self._passes = 0
        self._settling: tuple[float, int] | None = None
        self._merged_before: dict[Merging, int] = {}

    async def roll_up(self) -> bool:
        # A rare look from the start finds any entry that was committed even later than the cursor allows for.
        began = time.monotonic()
        ids = await self._db.write(roll_up, from_the_start=self._passes % _PASSES_BETWEEN_FULL_LOOKS == 0)
        self._passes += 1
        if len(ids) == ENTRIES_AT_ONCE:
            return True
        # SQLite needs no cursor, and it uses ids again once the table is empty.
        if self._db.is_shared:
            await self._move_cursor(ids, pass_began=began)
        return False

    async def _move_cursor(self, ids: Sequence[int], *, pass_began: float) -> None:
        # Only a pass that began after the wait is sure to have seen every entry, however long it was then held up.
        if self._settling and pass_began >= self._settling[0]:
            await self._db.write(_MOVE_CURSOR.run, [(1, self._settling[1])])
            self._settling = None
        if ids and not self._settling:
            self._settling = time.monotonic() + _SETTLED_AFTER_SECONDS, ids[-1]

    async def merge(self) -> bool:
        now = self._clock.now() // MINUTE
        for merging in MERGINGS:
            since = self._merged_before.get(merging, 0)
            before = (now - merging.after_minutes) // merging.minutes * merging.minutes
            if since < before:
                left = await self._db.write(merge_some, merging.minutes, since=since, before=before)
                self._merged_before[merging] = before if left is None else left
                if left is not None:
                    return True
        return False
