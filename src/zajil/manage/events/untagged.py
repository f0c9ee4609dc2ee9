"""Find the events that `tags_from` says are a person's, and that lack the tag.

They were published before it was set, or not all of their values could become tags.
"""

from collections.abc import Iterator
from dataclasses import dataclass

from zajil.core import tagging
from zajil.core.clock import MINUTE
from zajil.engine import EventFilter, StoredEvent, event_search, events
from zajil.manage.accounts.erasure import BATCH
from zajil.manage.events.queries import TagRule, tag_rules
from zajil.manage.paging import Window
from zajil.manage.transactions import Caller, Transaction

# A publish that was under way when the paths were saved is stored without their tags, a moment later.
_STILL_UNDER_WAY = MINUTE


@dataclass(frozen=True)
class Person:
    """Whom an erasure is about, and where events name people."""

    account_id: str
    tag: str
    by_type: dict[str, TagRule]
    by_source: dict[str, TagRule]

    @classmethod
    def load(cls, tx: Transaction, account_id: str, tag: str) -> "Person":
        return cls(account_id, tag, *tag_rules(tx.conn, account_id))

    def is_named_in(self, data: bytes, type: str, source_id: str | None = None) -> bool:
        rules = self.by_type.get(type), self.by_source.get(source_id or "")
        paths = [path for rule in rules if rule for path in rule.paths]
        return bool(paths) and tagging.mentions(data, paths, self.tag)

    async def find_untagged(self, caller: Caller) -> list[StoredEvent]:
        found: dict[str, StoredEvent] = {}
        for filter in self._places():
            cursor = None
            while True:
                named, cursor = await caller.read(self._read_next, filter, cursor)
                found |= {event.id: event for event in named}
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
    ) -> tuple[list[StoredEvent], str | None]:
        rows = events.that_fit(event_search.page(tx.conn, filter, Window(BATCH, cursor)))
        untagged = [row for row in rows if self.tag not in events.tags_of(row)]
        read = zip(untagged, events.with_data(tx.conn, untagged), strict=True)
        named = [row for row, event in read if self.is_named_in(event.data, event.type, event.source_id)]
        return named, rows[-1].id if rows else None
