"""Find the events that `tags_from` says are a person's, and that lack the tag.

They were published before it was set, or not all of their values could become tags.
"""

import asyncio
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import compress
from typing import NamedTuple

from zajil.core import tagging
from zajil.core.clock import MINUTE
from zajil.core.versions import FIRST_VERSION
from zajil.engine import EventFilter, StoredEvent, Versioner, event_search, events
from zajil.manage.accounts.erasure import BATCH
from zajil.manage.events.queries import TagRule, tag_rules
from zajil.manage.paging import Window
from zajil.manage.transactions import Caller, Transaction

# A publish that was under way when the paths were saved is stored without their tags, a moment later.
_STILL_UNDER_WAY = MINUTE


class Content(NamedTuple):
    """What is read of an event, whether it is stored, rejected or still in the outbox."""

    type: str
    data: bytes
    version: int | None
    source_id: str | None = None


@dataclass(frozen=True)
class Person:
    """Whom an erasure is about, and where events name people."""

    account_id: str
    tag: str
    versioner: Versioner
    by_type: dict[str, TagRule]
    by_source: dict[str, TagRule]

    @classmethod
    def load(cls, tx: Transaction, account_id: str, tag: str, versioner: Versioner) -> "Person":
        return cls(account_id, tag, versioner, *tag_rules(tx.conn, account_id))

    async def is_named_in_each(self, contents: Sequence[Content]) -> list[bool]:
        as_published = await asyncio.to_thread(list, map(self._is_named_as_published, contents))
        return [
            found or await self._is_named_when_downgraded(it) for found, it in zip(as_published, contents, strict=True)
        ]

    def _is_named_as_published(self, content: Content) -> bool:
        rules = self.by_type.get(content.type), self.by_source.get(content.source_id or "")
        paths = [path for rule in rules if rule for path in rule.paths]
        return bool(paths) and tagging.mentions(content.data, paths, self.tag)

    async def _is_named_when_downgraded(self, content: Content) -> bool:
        type, data, version, _ = content
        if version is None or version == FIRST_VERSION or not (rule := self.by_type.get(type)):
            return False
        return await self.versioner.mentions_when_downgraded(self.account_id, type, version, data, rule.paths, self.tag)

    async def find_untagged(self, caller: Caller) -> list[StoredEvent]:
        found: dict[str, StoredEvent] = {}
        for filter in self._places():
            cursor = None
            while True:
                untagged, contents, cursor = await caller.read(self._read_next, filter, cursor)
                found |= {event.id: event for event in compress(untagged, await self.is_named_in_each(contents))}
                if cursor is None:
                    break
        return list(found.values())

    def _places(self) -> Iterator[EventFilter]:
        yield EventFilter(account_id=self.account_id, tag=tagging.INCOMPLETE)
        for type, rule in self.by_type.items():
            yield EventFilter(account_id=self.account_id, types=[type], until=rule.set_at + _STILL_UNDER_WAY)
        for source_id, rule in self.by_source.items():
            yield EventFilter(account_id=self.account_id, source_id=source_id, until=rule.set_at + _STILL_UNDER_WAY)

    def _read_next(
        self, tx: Transaction, filter: EventFilter, cursor: str | None
    ) -> tuple[list[StoredEvent], list[Content], str | None]:
        rows = events.that_fit(event_search.page(tx.conn, filter, Window(BATCH, cursor)))
        untagged = [row for row in rows if self.tag not in events.tags_of(row)]
        read = events.with_data(tx.conn, untagged)
        return (
            untagged,
            [Content(it.type, it.data, it.version, it.source_id) for it in read],
            rows[-1].id if rows else None,
        )
