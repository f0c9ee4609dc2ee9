"""Drain the outbox of another PostgreSQL database. A row is deleted there after its event has committed here."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager

from zajil.core.clock import SECOND
from zajil.db.engines.outbox import FIELDS, Row
from zajil.db.engines.remote_outbox import RemoteOutbox, open_outbox
from zajil.engine.intake.consumers.reader import Connecting, Lag, identify
from zajil.engine.intake.consumers.settings import PostgresConsumer
from zajil.engine.intake.message import Message, as_text

_POLL_SECONDS = 0.2


class OutboxReader:
    def __init__(self, consumer: str, outbox: RemoteOutbox) -> None:
        self._consumer, self._outbox = consumer, outbox

    async def fetch(self) -> list[Message]:
        if not (rows := await self._outbox.oldest()):
            await asyncio.sleep(_POLL_SECONDS)
        return list(map(self._read, rows))

    async def acknowledge(self, messages: Sequence[Message]) -> None:
        await self._outbox.remove([message.handle for message in messages])

    async def lag(self) -> Lag:
        count, age = await self._outbox.backlog()
        return Lag(count, age / SECOND)

    def _read(self, row: Row) -> Message:
        columns = {name: as_text(value) for name in FIELDS if (value := getattr(row, name)) is not None}
        message = Message(body=row.data or b"", headers=columns, origin=f"zajil.outbox, row {row.id}", handle=row.id)
        message.identity = identify(self._consumer, f"{row.id} {row.xmin}", message)
        return message


@asynccontextmanager
async def connect(connecting: Connecting[PostgresConsumer]) -> AsyncIterator[OutboxReader]:
    async with open_outbox(connecting.declared.url) as outbox:
        yield OutboxReader(connecting.name, outbox)
