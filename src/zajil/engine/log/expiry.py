"""Which deliveries, events and payloads have expired, and how to find and delete them."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from sqlalchemy import (
    BigInteger,
    ColumnElement,
    Connection,
    Select,
    Table,
    and_,
    case,
    cast,
    delete,
    exists,
    func,
    literal_column,
    or_,
    select,
    union_all,
)

from zajil.core.clock import DAY, Micros
from zajil.core.deliveries import DEAD_LETTERS_KEPT_FOR
from zajil.core.ids import first_id_at
from zajil.db.partitions import Partition, id_column
from zajil.db.private_endpoints import KEYS_FOR_ALL_ACCOUNTS
from zajil.db.tables import (
    accounts,
    attempts,
    deliveries,
    events,
    originals,
    owed_deliveries,
    payloads,
    queue,
    renderings,
)
from zajil.db.tables.columns import unindexed
from zajil.db.tables.deliveries import DEAD
from zajil.engine.log import events as event_log
from zajil.engine.log import payloads as payload_log
from zajil.engine.log import places
from zajil.engine.queue import removal

Condition = ColumnElement[bool]

ROWS_SEARCHED_AT_ONCE = 2_000

# A literal, so that a generic plan can use the partial index.
_IS_DEAD = deliveries.c.outcome == literal_column(str(DEAD))
_OWN_PERIOD = cast(accounts.c.retention_days * float(DAY), BigInteger)
_IS_UNFINISHED = exists().where(queue.c.event_id == events.c.id) | exists().where(
    owed_deliveries.c.account_id == events.c.account_id, owed_deliveries.c.event_id == events.c.id
)
_HAS_NAMES = or_(*(it.is_not(None) for it in events.c["idempotency_key", "uid", "tags_json", "groups_json"]))

_IS_FOR_ALL_ACCOUNTS = unindexed(deliveries.c.endpoint_key).in_(KEYS_FOR_ALL_ACCOUNTS)
_event = events.alias("delivered_event")
_ITS_EVENTS_ACCOUNT = select(_event.c.account_id).where(_event.c.id == deliveries.c.event_id).correlate(deliveries)
# A delivery is kept for the retention of its event's account, which is nearly always its endpoint's too.
_RETAINING_ACCOUNT_KEY = case(
    (_IS_FOR_ALL_ACCOUNTS, places.account_key(_ITS_EVENTS_ACCOUNT.scalar_subquery())), else_=deliveries.c.account_key
)


class Periods(NamedTuple):
    """The server's settings. An account's own retention takes the place of `payloads`."""

    payloads: Micros
    log: Micros
    """The record of events and deliveries stays this long, or as long as their payloads if that is longer."""

    def of(self, table: Table, own: Micros | None = None) -> Micros:
        """Return how long the table keeps the rows of an account that has this retention."""
        period = self.payloads if own is None else own
        return max(period, self.log) if table in (deliveries, events) else period


class Reference(NamedTuple):
    """Rows that name one in a partition by `id`, and so keep it from being dropped with the rest."""

    id: ColumnElement[str]
    conditions: Sequence[Condition] = ()


@dataclass(frozen=True)
class Stage:
    """How one table's rows expire."""

    table: Table
    prefix: str
    is_expired: Condition
    has_own_period: Condition | None
    """Whether a row's account has its own retention. Only a partitioned table needs to know."""
    remove: Callable[[Connection, Collection[str], Condition], None]
    """Deletes those of these rows that still meet the condition."""
    references: Sequence[Reference] = ()


def shortest_own_period(conn: Connection) -> Micros | None:
    days = accounts.c.retention_days
    shortest = conn.scalar(select(func.min(days)).where(days.is_not(None)))
    return None if shortest is None else round(shortest * DAY)


def stages(periods: Periods, now: Micros) -> list[Stage]:
    """They are in the order to run them: a row goes before whatever it needs."""
    own_of_delivery = select(_OWN_PERIOD).where(accounts.c.key == _RETAINING_ACCOUNT_KEY).correlate(deliveries)
    own_of_event = select(_OWN_PERIOD).where(accounts.c.id == events.c.account_id).correlate(events)

    def since(own: Select[Any]) -> ColumnElement[int]:
        return now - func.coalesce(own.scalar_subquery(), cast(periods.payloads, BigInteger))

    def has(own: Select[Any]) -> Condition:
        return own.scalar_subquery().is_not(None)

    finished_at, logged_since = deliveries.c.finished_at, now - periods.log
    can_be_replayed = (_IS_DEAD & (finished_at > now - DEAD_LETTERS_KEPT_FOR)) | (
        ~_IS_DEAD & (finished_at > since(own_of_delivery))
    )
    is_logged = (finished_at > logged_since) | can_be_replayed
    of_event = deliveries.c.event_id == events.c.id
    is_old = and_(events.c.created_at < since(own_of_event), ~_IS_UNFINISHED)
    of_payload = events.c.id == payloads.c.event_id
    needs_payload = exists().where(of_event, can_be_replayed).correlate(events)

    unfinished = [Reference(queue.c.event_id), Reference(owed_deliveries.c.event_id)]
    is_longer = accounts.c.retention_days > periods.payloads / DAY
    longer_ids, longer_keys = (select(it).where(is_longer) for it in accounts.c["id", "key"])
    # The first condition is tested once, and where it fails no event is read.
    kept_longer = Reference(events.c.id, [longer_ids.exists(), events.c.account_id.in_(longer_ids)])
    # This cheap test spares most rows the look-up of their account.
    may_be_recent = _IS_DEAD | (finished_at > now - periods.payloads) | deliveries.c.account_key.in_(longer_keys)
    may_be_recent |= _IS_FOR_ALL_ACCOUNTS
    return [
        Stage(
            deliveries,
            "dlv",
            ~is_logged,
            has(own_of_delivery),
            removal.remove_finished,
            [
                Reference(deliveries.c.id, [may_be_recent | (finished_at > logged_since), is_logged]),
                Reference(attempts.c.delivery_id),
                Reference(renderings.c.delivery_id),
            ],
        ),
        Stage(
            payloads,
            "evt",
            exists().where(of_payload, is_old, ~needs_payload).correlate(payloads),
            exists().where(of_payload, has(own_of_event)).correlate(payloads),
            _remove_payloads,
            [*unfinished, kept_longer, Reference(deliveries.c.event_id, [may_be_recent, can_be_replayed])],
        ),
        Stage(
            events,
            "evt",
            and_(events.c.created_at < logged_since, is_old, ~exists().where(of_event)),
            has(own_of_event),
            _remove_events,
            [
                *unfinished,
                kept_longer,
                Reference(deliveries.c.event_id),
                Reference(payloads.c.event_id),
                Reference(events.c.id, [_HAS_NAMES]),
            ],
        ),
        Stage(originals, "req", _original_has_expired(), None, _remove_from(originals)),
        Stage(renderings, "dlv", _rendering_has_expired(), None, _remove_from(renderings)),
    ]


def _original_has_expired() -> Condition:
    return ~exists().where(events.c.original_id == originals.c.id, payloads.c.event_id == events.c.id)


def _rendering_has_expired() -> Condition:
    has_payload = exists().where(payloads.c.event_id == deliveries.c.event_id)
    return exists().where(deliveries.c.id == renderings.c.delivery_id, ~has_payload)


def search(
    conn: Connection, stage: Stage, after: str, *, before: Micros, own_before: Micros, limit: int
) -> tuple[list[str], str | None]:
    """Look through a bounded number of rows, and return one batch of expired ones and where to go on from.

    Rows are looked at if they were made before `before` or, in an account with its own retention, `own_before`.
    """
    id, end = id_column(stage.table), first_id_at(stage.prefix, max(before, own_before))
    ahead = select(id).where(id > after).order_by(id)
    last = conn.scalar(ahead.where(id < end).offset(ROWS_SEARCHED_AT_ONCE).limit(1))
    expired = ahead.where(id < end if last is None else id <= last, stage.is_expired)
    if stage.has_own_period is not None and own_before > before:
        expired = expired.where((id < first_id_at(stage.prefix, before)) | stage.has_own_period)
    found = list(conn.scalars(expired.limit(limit)))
    batch = that_fit(conn, stage.table, found)
    return batch, batch[-1] if len(batch) == limit or len(batch) < len(found) else last


def referenced(conn: Connection, stage: Stage, partition: Partition, after: str, *, limit: int) -> list[str]:
    """Return one batch of the partition's rows that cannot simply be dropped with it."""
    start, end = (first_id_at(stage.prefix, moment) for moment in (partition.start, partition.end))
    parts = []
    for id, conditions in stage.references:
        is_inside = select(1).where(partition.ids == id).offset(0).exists()
        some = select(id.label("id")).where(id >= start, id > after, id < end, *conditions, is_inside)
        parts.append(select(some.distinct().order_by(id).limit(limit).subquery()))
    # In one statement, so that a delivery which moves from the queue to the log is seen in one of them.
    # It names its partition, so SQLAlchemy's cache would keep a large entry for each one that there ever was.
    found = conn.scalars(union_all(*parts), execution_options={"compiled_cache": None})
    return that_fit(conn, stage.table, sorted(set(found))[:limit])


def that_fit(conn: Connection, table: Table, ids: list[str]) -> list[str]:
    """Return as many of these sorted ids as one transaction may move or delete, by the size of their bodies."""
    if not ids or table is deliveries:
        return ids
    key = id_column(table)
    size = {renderings: func.length(renderings.c.body) + func.coalesce(func.length(renderings.c.sealed), 0)}.get(table)
    if size is None:
        sized = originals if table is originals else events
        key, size = sized.c.id, sized.c.size
    rows = conn.execute(select(key.label("id"), size.label("size")).where(key.in_(ids)).order_by(key)).all()
    fitting = event_log.that_fit(rows)
    return ids if len(fitting) == len(rows) else [id for id in ids if id <= fitting[-1].id]


def remove_some_dead(conn: Connection, periods: Periods, now: Micros, *, limit: int) -> int:
    """A dead letter's time does not depend on its account's retention, so it has an index of its own."""
    is_expired = _IS_DEAD & (deliveries.c.finished_at <= now - max(DEAD_LETTERS_KEPT_FOR, periods.log))
    ids = conn.scalars(select(deliveries.c.id).where(is_expired).order_by(deliveries.c.finished_at).limit(limit)).all()
    if ids:
        removal.remove_finished(conn, ids, is_expired)
    return len(ids)


def _remove_payloads(conn: Connection, ids: Collection[str], is_expired: Condition) -> None:
    payload_log.exclude_holders(conn)
    _remove_from(payloads)(conn, ids, is_expired)


def _remove_events(conn: Connection, ids: Collection[str], is_expired: Condition) -> None:
    event_log.remove(conn, [row.id for row in event_log.lock(conn, ids)], is_expired)


def _remove_from(table: Table) -> Callable[[Connection, Collection[str], Condition], None]:
    def remove(conn: Connection, ids: Collection[str], is_expired: Condition) -> None:
        conn.execute(delete(table).where(id_column(table).in_(ids), is_expired))

    return remove
