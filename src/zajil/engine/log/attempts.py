"""The record of each attempt. The one that finishes a delivery is in its row, and the rest have their own."""

from collections.abc import Callable, Collection, Container, Iterable, Sequence
from copy import copy
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Connection, Row, Select, Table, bindparam, select, true, union_all, update
from sqlalchemy import insert as insert_into

from zajil.core.clock import MINUTE, SECOND
from zajil.core.deliveries import Attempt, Delivery
from zajil.core.ids import pack_id
from zajil.db.engines.dialect import Bulk
from zajil.db.tables import attempts, deliveries, queue
from zajil.engine.log import packing, templates
from zajil.engine.log.packing import Template

_SHARED = (
    *("attempt_id", "started_at", "status_code", "cause", "manual"),
    *("endpoint_key", "event_id", "type", "details", "batch_id"),
)


class Source(NamedTuple):
    """One of the two tables that hold attempts, with the columns that they name differently."""

    table: Table
    delivery_id: ColumnElement[str]
    number: ColumnElement[int]
    ended_at: ColumnElement[int]
    has_attempt: ColumnElement[bool]

    def select(self) -> Select[*tuple[Any, ...]]:
        own = self.delivery_id.label("delivery_id"), self.number.label("number"), self.ended_at.label("ended_at")
        return select(*own, *self.table.c[_SHARED]).where(self.has_attempt)


EARLIER = Source(attempts, attempts.c.delivery_id, attempts.c.number, attempts.c.ended_at, true())
LAST = Source(
    deliveries, deliveries.c.id, deliveries.c.attempt_count, deliveries.c.finished_at, deliveries.c.details.is_not(None)
)
SOURCES = (EARLIER, LAST)

_INSERT = Bulk.insert(attempts, "delivery_id", "number", "ended_at", *_SHARED)


class Packer:
    """Packs one transaction's attempts, and gathers the templates that they need."""

    def __init__(self) -> None:
        self._newest_users: dict[tuple[int, Template], str] = {}
        self._of_batches: dict[object, tuple[bytes, Template | None]] = {}

    def pack(self, delivery: Delivery, attempt: Attempt) -> bytes:
        # A batch's attempts have the same details, apart from the numbers of their renderings and versions.
        own = attempt.rendering, attempt.event_version
        shared = (attempt.request_id, own) if delivery.batch_id and attempt.request_id else None
        details, template = packed = self._of_batches.get(shared) or packing.pack(attempt, delivery.event.id)
        if shared:
            self._of_batches[shared] = packed
        if template and delivery.id > self._newest_users.get(used := (delivery.endpoint_key, template), ""):
            self._newest_users[used] = delivery.id
        return details

    def save_templates(self, conn: Connection, endpoint_keys: Container[int]) -> None:
        """Name only the endpoints that an attempt was stored for. Any other may have been erased."""
        templates.save(conn, ((key, it, id) for (key, it), id in self._newest_users.items() if key in endpoint_keys))


def is_late(attempt: Attempt, delivery_second: int) -> bool:
    """A first success is found by its delivery's id if it came soon after, and then needs no index entry."""
    return attempt.number > 1 or attempt.cause is not None or attempt.started_at - delivery_second * SECOND > MINUTE


def insert(conn: Connection, packer: Packer, made: Iterable[tuple[Delivery, Attempt]]) -> None:
    rows = [
        (
            *(pack_id(of.id), it.number, it.ended_at, pack_id(it.id), it.started_at, it.status_code, it.cause),
            *(of.is_manual, of.endpoint_key, pack_id(of.event.id), of.event.type, packer.pack(of, it)),
            pack_id(it.batch_id) if it.batch_id else None,
        )
        for of, it in made
    ]
    _INSERT.run(conn, rows)


def copy_last(conn: Connection, delivery_ids: Collection[str]) -> None:
    """Call this before finished deliveries go back to the queue."""
    last = LAST.select().where(deliveries.c.id.in_(delivery_ids))
    conn.execute(insert_into(attempts).from_select(last.selected_columns.keys(), last))


def unpack_all(conn: Connection, rows: Sequence[Row[*tuple[Any, ...]]]) -> list[dict[str, Any]]:
    """Return the fields of `Attempt` that are in each row's `details`, if it has any."""
    names = [(row.endpoint_key, packing.template_hash(row.details or b"")) for row in rows]
    found = templates.read(conn, {(key, hash) for key, hash in names if hash})
    return [
        packing.unpack(row.details, found[key, hash] if hash else None, row.event_id, row.delivery_id)
        if row.details
        else {}
        for row, (key, hash) in zip(rows, names, strict=True)
    ]


def attempts_in(conn: Connection, rows: Sequence[Row[*tuple[Any, ...]]]) -> list[Attempt]:
    """Read rows that a `Source` has selected."""
    plain = ("delivery_id", "number", "started_at", "ended_at", "status_code", "cause")
    return [
        Attempt(id=row.attempt_id, **{name: getattr(row, name) for name in plain}, **details)
        for row, details in zip(rows, unpack_all(conn, rows), strict=True)
    ]


def of_delivery(conn: Connection, delivery_id: str) -> list[Attempt]:
    rows = [row for it in SOURCES for row in conn.execute(it.select().where(it.delivery_id == delivery_id))]
    return sorted(attempts_in(conn, rows), key=lambda attempt: attempt.number)


def last_of_pending(conn: Connection, delivery_ids: Collection[str]) -> list[Attempt]:
    is_last = queue.c.id == attempts.c.delivery_id, queue.c.attempt_count == attempts.c.number
    return attempts_in(conn, conn.execute(EARLIER.select().where(queue.c.id.in_(delivery_ids), *is_last)).all())


def erase_from(conn: Connection, delivery_ids: Collection[str], erase: Callable[[Attempt], None]) -> None:
    """Let `erase` change the details of these deliveries' attempts. Only erasure ever rewrites one."""
    # A replay moves an attempt from the second source to the first, so they are locked the other way round.
    for source in reversed(SOURCES):
        rows = conn.execute(source.select().where(source.delivery_id.in_(delivery_ids)).with_for_update()).all()
        changes = []
        for row, attempt in zip(rows, attempts_in(conn, rows), strict=True):
            before = copy(attempt)
            erase(attempt)
            attempt.is_in_envelope = False
            if attempt != before:
                details, _ = packing.pack(attempt, row.event_id)
                changes.append({"of": row.delivery_id, "nth": row.number, "details": details})
        if changes:
            its = source.delivery_id == bindparam("of"), source.number == bindparam("nth")
            conn.execute(update(source.table).where(*its), changes)


def erase_replies(conn: Connection, delivery_ids: Collection[str], started_at: Container[int]) -> None:
    def erase(attempt: Attempt) -> None:
        if attempt.started_at in started_at:
            attempt.response_body = b""

    erase_from(conn, delivery_ids, erase)


def erase_shared_replies(conn: Connection, delivery_ids: Collection[str]) -> None:
    """Call this before their data is erased. A batch's reply may echo it, and is logged for every member."""
    rows = [row for it in SOURCES for row in conn.execute(it.select().where(it.delivery_id.in_(delivery_ids)))]
    batched = [row for row in rows if row.batch_id]
    requests = {
        (row.batch_id, row.started_at)
        for row, attempt in zip(batched, attempts_in(conn, batched), strict=True)
        if attempt.response_body
    }
    for batch_id, started_at in requests:
        members = union_all(*(select(it.delivery_id).where(it.table.c.batch_id == batch_id) for it in SOURCES))
        erase_replies(conn, set(conn.scalars(members)), [started_at])


def replace_response(conn: Connection, delivery_id: str, number: int, body: bytes) -> None:
    def replace(attempt: Attempt) -> None:
        if attempt.number == number:
            attempt.response_body = body

    erase_from(conn, [delivery_id], replace)
