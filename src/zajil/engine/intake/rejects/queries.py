"""Rejects are in two tables: consumers' in `rejects`, and the outbox's in `outbox_rejected`, which is public."""

import json
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from sqlalchemy import (
    ColumnElement,
    Connection,
    Select,
    Table,
    Text,
    cast,
    delete,
    func,
    literal,
    literal_column,
    select,
    update,
)

from zajil.core.clock import Micros
from zajil.db.engines.dialect import Bulk
from zajil.db.engines.outbox import FIELDS
from zajil.db.paging import Window, windowed
from zajil.db.tables import outbox_rejected, rejects
from zajil.engine.intake.message import Message, as_text

OUTBOX = "outbox"
"""Stands for the consumer's name in the rejects of Zajil's own outbox."""


class NewReject(NamedTuple):
    id: str
    consumer: str
    origin: str
    account_id: str | None
    tags: bytes | None
    reason: str
    rejected_at: Micros
    key: bytes | None
    headers: str
    body: bytes


class RejectRow(NamedTuple):
    id: str
    consumer: str
    origin: str
    account_id: str | None
    reason: str
    rejected_at: Micros
    size: int


class RejectFilter(NamedTuple):
    id: str | None = None
    consumer: str | None = None
    account_id: str | None = None
    through: str | None = None
    """The newest id that may match."""


_INSERT = Bulk.insert(rejects, *NewReject._fields, ends_in_a_body=True)


def insert(conn: Connection, new: Sequence[NewReject]) -> None:
    _INSERT.run(conn, new)


def _as_bytes(column: ColumnElement[Any]) -> ColumnElement[Any]:
    """In a SQL_ASCII database, an outbox row may hold text that is not UTF-8."""
    return func.convert_to(cast(column, Text), literal_column("'SQL_ASCII'"))


_LISTED: dict[Table, Select[*tuple[Any, ...]]] = {
    rejects: select(*(rejects.c[name] for name in RejectRow._fields[:-1]), func.length(rejects.c.body)),
    outbox_rejected: select(
        outbox_rejected.c.id,
        literal(OUTBOX),
        literal("zajil.outbox"),
        _as_bytes(func.left(outbox_rejected.c.account_id, 80)),
        outbox_rejected.c.reason,
        outbox_rejected.c.rejected_at,
        func.octet_length(outbox_rejected.c.data),
    ),
}


@dataclass(frozen=True)
class RejectStore:
    has_outbox: bool

    def page(self, conn: Connection, filter: RejectFilter, window: Window) -> list[RejectRow]:
        found = [
            RejectRow(id, consumer, origin, it.decode(errors="replace") if isinstance(it, bytes) else it, *rest)
            for table, conditions in self._matching(filter)
            for id, consumer, origin, it, *rest in conn.execute(
                windowed(_LISTED[table].where(*conditions), table.c.id, window)
            )
        ]
        return sorted(found, reverse=not window.ascending)[: window.limit]

    def count(self, conn: Connection, filter: RejectFilter) -> int:
        counts = (select(func.count()).select_from(table).where(*where) for table, where in self._matching(filter))
        return sum(conn.scalar(query) or 0 for query in counts)

    def messages(self, conn: Connection, ids: Collection[str]) -> dict[str, Message]:
        """An outbox row's columns stand as headers, and its data as the body."""
        kept = select(rejects.c.id, rejects.c.body, rejects.c.headers, rejects.c.key).where(rejects.c.id.in_(ids))
        found = {
            id: Message(body=body, headers=json.loads(headers), key=key)
            for id, body, headers, key in conn.execute(kept)
        }
        if self.has_outbox:
            columns = [_as_bytes(outbox_rejected.c[name]) for name in ("data", *FIELDS)]
            rows = conn.execute(select(outbox_rejected.c.id, *columns).where(outbox_rejected.c.id.in_(ids)))
            for id, data, *values in rows:
                headers = {name: as_text(it) for name, it in zip(FIELDS, values, strict=True) if it is not None}
                found[id] = Message(body=data, headers=headers)
        return found

    def lock(self, conn: Connection, ids: Collection[str]) -> set[str]:
        """Return those that are still there."""
        locking = (select(it.c.id).where(it.c.id.in_(ids)).order_by(it.c.id).with_for_update() for it in self._tables)
        return {id for query in locking for id in conn.scalars(query)}

    def remove(self, conn: Connection, ids: Collection[str]) -> int:
        deleting = (delete(it).where(it.c.id.in_(ids)).returning(it.c.id) for it in self._tables)
        return sum(len(conn.execute(statement).all()) for statement in deleting)

    def revise(self, conn: Connection, reject: RejectRow, **columns: object) -> None:
        table = outbox_rejected if reject.consumer == OUTBOX else rejects
        conn.execute(update(table).where(table.c.id == reject.id).values(columns))

    @property
    def _tables(self) -> list[Table]:
        return [rejects, outbox_rejected] if self.has_outbox else [rejects]

    def _matching(self, filter: RejectFilter) -> list[tuple[Table, list[ColumnElement[bool]]]]:
        found = []
        for table in self._tables:
            if filter.consumer and (filter.consumer == OUTBOX) != (table is outbox_rejected):
                continue
            equal = {name: getattr(filter, name) for name in ("id", "consumer", "account_id") if name in table.c}
            conditions = [table.c[name] == value for name, value in equal.items() if value is not None]
            found.append((table, conditions + ([table.c.id <= filter.through] if filter.through else [])))
        return found
