"""Publish rejects after all, reading each as its consumer would today."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

from sqlalchemy import Connection

from zajil.core.errors import Invalid, ZajilError
from zajil.db.paging import Window
from zajil.engine.intake.drain import LARGEST_DATA, Drain, storable
from zajil.engine.intake.message import Message
from zajil.engine.intake.outbox import OutboxFormat
from zajil.engine.intake.rejects.queries import OUTBOX, RejectFilter, RejectRow, RejectStore
from zajil.engine.publish.requests import NewEvent, PublishRequest


class Format(Protocol):
    """How one consumer's messages are read."""

    def read(self, message: Message) -> PublishRequest: ...

    def labels(self, message: Message) -> tuple[str | None, bytes | None]:
        """Return its account and its tags as they are written, as far as a bad message shows them."""


class _Kept(NamedTuple):
    row: RejectRow
    message: Message


@dataclass(frozen=True)
class RejectRetrier:
    store: RejectStore
    drain: Drain
    formats: Mapping[str, Format]

    async def retry(self, rows: Sequence[RejectRow]) -> int:
        """Return how many were published. Each of the others stays, with the reason that it has now."""
        published = 0
        # No change of settings makes one small enough, so these are not even read.
        waiting = [row for row in rows if row.size <= LARGEST_DATA]
        while waiting:
            some = _first_that_fit(waiting)
            del waiting[: len(some)]
            messages = await self.drain.db.read(self.store.messages, [row.id for row in some])
            kept = [_Kept(row, messages[row.id]) for row in some if row.id in messages]
            while kept:
                taken = await self.drain.take(self, kept)
                published += taken.published
                del kept[: taken.count]
        return published

    def read(self, kept: _Kept) -> PublishRequest:
        consumer = kept.row.consumer
        if (format := OutboxFormat() if consumer == OUTBOX else self.formats.get(consumer)) is None:
            raise Invalid(f"zajil.toml no longer declares the consumer {consumer}, which says how to read it.")
        return format.read(kept.message)

    def contents(self, conn: Connection, id: str) -> Sequence[NewEvent] | bytes:
        """Return the events that a reject holds or, if it cannot be read, its body."""
        rows, messages = self.store.page(conn, RejectFilter(id), Window(1)), self.store.messages(conn, [id])
        if not (rows and messages):
            return ()
        try:
            return self.read(_Kept(rows[0], messages[id])).events
        except ZajilError:
            return messages[id].body

    def claim(self, conn: Connection, items: Sequence[_Kept]) -> list[bool]:
        still_there = self.store.lock(conn, [kept.row.id for kept in items])
        return [kept.row.id in still_there for kept in items]

    def settle(self, conn: Connection, published: Sequence[_Kept], refused: Sequence[tuple[_Kept, ZajilError]]) -> None:
        self.store.remove(conn, [kept.row.id for kept in published])
        for (row, message), refusal in refused:
            changes: dict[str, object] = {"reason": storable(refusal.detail)}
            if format := self.formats.get(row.consumer):
                # A mended mapping may now show whose it is, and erasure must find it.
                account_id, tags = format.labels(message)
                changes |= {"account_id": account_id, "tags": tags} if account_id else {}
            self.store.revise(conn, row, **changes)


def _first_that_fit(rows: Sequence[RejectRow]) -> list[RejectRow]:
    total = 0
    for count, row in enumerate(rows):
        if (total := total + row.size) > LARGEST_DATA:
            return list(rows[:count])
    return list(rows)
