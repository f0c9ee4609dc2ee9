"""What a search of the log asks for. Callers describe it with these, and only this package turns them into SQL."""

from collections.abc import Collection
from dataclasses import dataclass

from sqlalchemy import ColumnElement, Table

from zajil.core.clock import MINUTE, Micros
from zajil.core.deliveries import Cause, Phase, Status
from zajil.core.ids import first_id_at, id_second, pack_if_id
from zajil.core.roles import Scope
from zajil.db.paging import Window
from zajil.db.tables import deliveries

EVERY_ACCOUNT = "*"
"""In place of an account's id. Only a page of deliveries takes it, and then no group or tag."""


@dataclass(frozen=True, kw_only=True)
class EventFilter:
    """A row must meet every condition that is given. In a collection, any one value will do."""

    account_id: str
    types: Collection[str] = ()
    group_id: str | None = None
    tag: str | None = None
    source_id: str | None = None
    """Only a search of events takes this."""
    since: Micros | None = None
    until: Micros | None = None
    by_id_time: bool = False
    """Compare `since` and `until` with the time in a row's id, which can be a little later than its `created_at`."""
    sees_private: bool = True

    @property
    def scope(self) -> Scope:
        return Scope(self.account_id, sees_private=self.sees_private)


@dataclass(frozen=True, kw_only=True)
class Filter(EventFilter):
    """Selects deliveries. `since` and `until` are about the delivery, and not its event."""

    endpoint_id: str | None = None
    event_id: str | None = None
    statuses: Collection[Status] = ()
    phases: Collection[Phase] = ()
    due_after: Micros | None = None
    is_begun: bool | None = None
    """Whether an attempt has been made or is in flight."""
    cause: Cause | None = None
    status_code: int | None = None
    code_class: int | None = None
    """200 is any 2xx, and 0 is no status code at all."""
    ended_before: Micros | None = None
    with_tests: bool = True
    with_cancelled: bool = True
    with_expired: bool = True
    """Whether those whose payload has expired are included."""
    with_internal: bool = True
    """Whether deliveries to internal endpoints are included."""


@dataclass(frozen=True, kw_only=True)
class AttemptFilter(EventFilter):
    """`since` and `until` are about when the attempt started."""

    succeeded: bool | None = None
    code_class: int | None = None


def in_period(
    table: Table, id: ColumnElement[str], prefix: str, filter: EventFilter, window: Window | None
) -> list[ColumnElement[bool]]:
    """Return the conditions that a row lies in the filter's period, and beyond the window's cursor."""
    # An id is made moments after its `created_at`, so a range of ids finds the rows through the index.
    slack = 0 if filter.by_id_time else MINUTE
    low = [] if filter.since is None else [first_id_at(prefix, filter.since - slack)]
    high = [] if filter.until is None else [first_id_at(prefix, filter.until + slack)]
    if window is not None and window.cursor is not None:
        (low if window.ascending else high).append(window.cursor)
    # Each end is given once, since SQLite seeks by only one bound on a side.
    conditions = [*([id > max(low)] if low else []), *([id < min(high)] if high else [])]
    if "id_second" in table.c:
        conditions += in_seconds(max(low, default=None), min(high, default=None))
    if filter.since is not None and not filter.by_id_time:
        conditions.append(table.c.created_at >= filter.since)
    if filter.until is not None and not filter.by_id_time:
        conditions.append(table.c.created_at < filter.until)
    return conditions


def in_seconds(low_id: str | None, high_id: str | None) -> list[ColumnElement[bool]]:
    """Return the range of the log's indexes that holds the deliveries between these ids."""
    second = deliveries.c.id_second
    low = [second >= id_second(pack_if_id("dlv", low_id))] if low_id else []
    return low + ([second <= id_second(pack_if_id("dlv", high_id))] if high_id else [])


def in_code_class(code: ColumnElement[int], code_class: int | None) -> list[ColumnElement[bool]]:
    if code_class is None:
        return []
    return [code.between(code_class, code_class + 99) if code_class else code.is_(None)]
