"""Erase events that have not been stored yet: the rows that wait in the outbox, and every kind of reject."""

import json
from collections.abc import AsyncGenerator
from contextlib import aclosing, suppress
from dataclasses import dataclass
from typing import Any

from zajil.core.tagging import stands_in
from zajil.engine import RejectRetrier, outbox
from zajil.manage.accounts.erasure import BATCH
from zajil.manage.events.untagged import Content, Person
from zajil.manage.transactions import Caller, Transaction


@dataclass(frozen=True)
class UnstoredEvents:
    has_outbox: bool
    rejects: RejectRetrier

    async def count_tagged(self, caller: Caller, person: Person) -> int:
        return sum([len(ids) async for _, ids in self._find(caller, person.account_id, person)])

    async def erase_tagged(self, caller: Caller, person: Person) -> int:
        """Do this before erasing its events, since a row may become one."""
        return sum(
            [await caller.write(_erase, *found) async for found in self._find(caller, person.account_id, person)]
        )

    async def has_rejected(self, caller: Caller, account_id: str) -> bool:
        async with aclosing(self._find(caller, account_id, None)) as found:
            return await anext(found, None) is not None

    async def erase_rejected(self, caller: Caller, account_id: str) -> None:
        async for found in self._find(caller, account_id, None):
            await caller.write(_erase, *found)

    async def _find(
        self, caller: Caller, account_id: str, person: Person | None
    ) -> AsyncGenerator[tuple[outbox.Stage, list[Any]], None]:
        """With no person, find all that were rejected."""

        def read(tx: Transaction, stage: outbox.Stage, cursor: Any) -> list[outbox.RowTags]:
            return outbox.tags_after(tx.conn, stage, cursor, account_id, limit=BATCH)

        async def is_wanted(stage: outbox.Stage, row: outbox.RowTags) -> bool:
            if person is None or _has_tag(row.tags or b"", person.tag):
                return True
            return bool(person.by_type) and await self._names(caller, person, stage, row.id)

        # In the order in which a row moves, so that one that is rejected meanwhile is found in the second.
        stages: list[outbox.Stage] = ["waiting", "rejected", "consumed"] if self.has_outbox else ["consumed"]
        for stage in (stage for stage in stages if person is not None or stage != "waiting"):
            cursor = None
            while True:
                rows = await caller.read(read, stage, cursor)
                if ids := [row.id for row in rows if row.is_own and await is_wanted(stage, row)]:
                    yield stage, ids
                if len(rows) < BATCH:
                    break
                cursor = rows[-1].id

    async def _names(self, caller: Caller, person: Person, stage: outbox.Stage, id: Any) -> bool:
        """Whether `tags_from` would have given it the tag."""
        contents = await caller.read(self._contents, stage, id)
        if isinstance(contents, bytes):
            return stands_in(contents.decode(errors="replace"), person.tag)
        return any(await person.is_named_in_each(contents))

    def _contents(self, tx: Transaction, stage: outbox.Stage, id: Any) -> list[Content] | bytes:
        """A reject that cannot be read as events gives its body."""
        if stage == "waiting":
            return [Content(*row)] if (row := outbox.type_data_and_version(tx.conn, id)) else []
        held = self.rejects.contents(tx.conn, id)
        return held if isinstance(held, bytes) else [Content(it.type, it.data, it.version) for it in held]


def _erase(tx: Transaction, stage: outbox.Stage, ids: list[Any]) -> int:
    return outbox.erase(tx.conn, stage, ids)


def _has_tag(written: bytes, tag: str) -> bool:
    """A row may have been rejected for its tags, as `customer-7` or `{customer-7,vip}` would be, and must still go."""
    text = written.decode(errors="replace")
    with suppress(ValueError, RecursionError):
        tags = json.loads(text, parse_int=str, parse_float=str)
        if isinstance(tags, list) and all(isinstance(each, str) for each in tags):
            return tag in tags
    return stands_in(text, tag)
