"""Search payloads with a filter. No index helps, so one request reads for a bounded time and says how far it came."""

from dataclasses import dataclass

from zajil.core.clock import SECOND, Clock, Micros
from zajil.core.errors import Invalid
from zajil.core.filters import FilterFailed
from zajil.engine import EventWithData, FilterRunner, event_search, events
from zajil.manage.events import service
from zajil.manage.events.models import EventPage, EventQuery, SearchProgress
from zajil.manage.paging import Window
from zajil.manage.readings import SEARCHED
from zajil.manage.transactions import Caller, Transaction

_LONGEST: Micros = 2 * SECOND
_READ_AT_ONCE = 200


@dataclass(frozen=True)
class EventSearch:
    filters: FilterRunner
    clock: Clock

    async def page(self, caller: Caller, account_id: str, query: EventQuery) -> EventPage:
        """Each batch is a read of its own, so a search waits its turn again and again, and holds no connection."""
        if query.filter is None:
            return await caller.read(service.list_events, account_id, query)
        ends_at = self.clock.monotonic() + _LONGEST
        found: list[EventWithData] = []
        searched = expired = size = 0
        last, has_more, is_over = None, True, False
        while has_more and not is_over:
            batch, has_more = await caller.read(_next_batch, account_id, query, last.id if last else query.cursor)
            for last in batch:
                if last.payload_expired or last.expunged:
                    expired += 1
                else:
                    searched += 1
                    if await self._matches(query.filter, last):
                        found.append(last)
                        size += last.size
                is_full = len(found) == query.limit or size >= events.BYTES_AT_ONCE
                if is_over := is_full or self.clock.monotonic() >= ends_at:
                    has_more = has_more or last is not batch[-1]
                    break
        stopped_at = last if has_more else None
        progress = SearchProgress(
            complete=stopped_at is None,
            searched=searched,
            expired=expired,
            reached=stopped_at.created_at if stopped_at else None,
        )

        def answer(tx: Transaction) -> EventPage:
            # A search tells what payloads hold even when it shows none. Its filter may name a person, and is left out.
            tx.audit_reading(SEARCHED, account_id, account_id, count=searched)
            shown = service.views_of(tx, account_id, found, with_data=bool(query.include))
            return EventPage(data=shown, next_cursor=stopped_at.id if stopped_at else None, search=progress)

        return await caller.read(answer)

    async def _matches(self, filter: str, event: EventWithData) -> bool:
        try:
            # No account can have this id, so the time is not taken from the filters of the account's own endpoints.
            return await self.filters.matches(f"{event.account_id}/search", filter, events.subject_of(event))
        except FilterFailed as error:
            reason = f"The filter cannot finish on {event.id}. {error} To pass that event, give its id as the cursor."
            raise Invalid(reason, field="filter", code="filter_failed") from None


def _next_batch(
    tx: Transaction, account_id: str, query: EventQuery, cursor: str | None
) -> tuple[list[EventWithData], bool]:
    """Return the next events, and whether any come after them."""
    rows = event_search.page(tx.conn, service.checked_filter(tx, account_id, query), Window(_READ_AT_ONCE + 1, cursor))
    batch = events.with_data(tx.conn, rows[:_READ_AT_ONCE])
    return batch, len(rows) > len(batch)
