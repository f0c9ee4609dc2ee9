"""Stored events in an older version than they were published in, for replays, backfill, previews and explanations."""

from dataclasses import dataclass, replace

from zajil.core.errors import Invalid
from zajil.core.versions import FIRST_VERSION
from zajil.engine import EventWithData, Versioner, events, payloads
from zajil.manage.transactions import Caller, Transaction


@dataclass(frozen=True)
class EventVersions:
    versioner: Versioner

    async def in_version(
        self, caller: Caller, event: EventWithData, number: int | None, *, keep: bool = False
    ) -> EventWithData:
        """Return the event with its data in this version. Raises `Invalid` if a downgrade fails.

        A downgrade that was not needed at publication runs now. With `keep`, its result is stored for deliveries.
        """
        published = event.version or FIRST_VERSION
        if number is None or number >= published or event.payload_expired or event.expunged:
            return event
        stored = await caller.read(lambda tx: payloads.read_downgrades(tx.conn, event.id))
        if (data := stored.get(number)) is None:
            known = stored | {published: event.data}
            try:
                data = await self.versioner.downgrade(event.account_id, event.type, known, number)
            except Invalid as failure:
                raise Invalid(f"{event.id}: {failure.reason}", code=failure.code, field=failure.field) from None
            if keep:
                await caller.write(_keep, event.id, number, data)
        return replace(event, data=data)


def _keep(tx: Transaction, event_id: str, number: int, data: bytes) -> None:
    payloads.hold(tx.conn)
    if any(not row.expunged for row in events.lock(tx.conn, [event_id])):
        payloads.add_downgrade_if_missing(tx.conn, event_id, number, data)
