"""The outbox, where an application that shares the database leaves events. Only PostgreSQL can be shared."""

from collections.abc import Collection, Iterable, Sequence
from functools import cache
from typing import Any, Literal, NamedTuple, TypeAlias

from sqlalchemy import Connection, Table, TextClause, case, delete, func, literal_column, select, text

from zajil.core.clock import Micros
from zajil.db.engines.dialect import Bulk
from zajil.db.engines.outbox import FIELDS, OLDEST_AGE, Row, oldest_rows
from zajil.db.tables import outbox, outbox_rejected, rejects


class RowTags(NamedTuple):
    id: Any
    is_own: bool
    tags: bytes | None


class Rejection(NamedTuple):
    row_id: int
    id: str
    reason: str
    rejected_at: Micros


_COLUMNS = ", ".join((*FIELDS, "data"))

_LOCK = "hashtextextended('zajil.outbox', 0)"
_REMOVE = Bulk({"id": "bigint"}, "DELETE FROM outbox USING v WHERE outbox.id = v.id")
_STILL_THERE = Bulk({"id": "bigint"}, "SELECT outbox.id FROM v CROSS JOIN outbox WHERE outbox.id = v.id")
_KEEP_AS_REJECTED = Bulk(
    {"row_id": "bigint", "id": "text", "reason": "text", "rejected_at": "bigint"},
    f"""INSERT INTO outbox_rejected (id, reason, rejected_at, {_COLUMNS})
    SELECT v.id, v.reason, v.rejected_at, {_COLUMNS} FROM v JOIN outbox ON outbox.id = v.row_id""",
)


def lock(conn: Connection) -> None:
    """Take the whole outbox for this transaction. Workers that shared it out would reorder a commit's rows."""
    conn.execute(text(f"SELECT pg_advisory_xact_lock({_LOCK})"))


def oldest(conn: Connection, *, largest: int) -> list[Row]:
    return list(map(Row._make, conn.execute(_oldest(largest))))


@cache
def _oldest(largest: int) -> TextClause:
    return text(oldest_rows(largest=largest))


def oldest_age(conn: Connection) -> Micros:
    return int(conn.scalar(text(OLDEST_AGE)))


def still_there(conn: Connection, ids: Iterable[int]) -> set[int]:
    return {id for (id,) in _STILL_THERE.run(conn, [(id,) for id in ids])}


def remove(conn: Connection, ids: Iterable[int], rejections: Sequence[Rejection]) -> None:
    """Remove the rows, keeping a whole copy of each that was rejected."""
    _KEEP_AS_REJECTED.run(conn, rejections)
    _REMOVE.run(conn, [(id,) for id in ids])


Stage: TypeAlias = Literal["waiting", "rejected", "consumed"]
"""Where an event that was never stored may be. The last is consumers' rejects, which SQLite has too."""
_TABLES: dict[Stage, Table] = {"waiting": outbox, "rejected": outbox_rejected, "consumed": rejects}


def tags_after(conn: Connection, stage: Stage, after: Any, account_id: str, *, limit: int) -> list[RowTags]:
    """Return the next rows. In the outbox, other accounts' count towards the limit too, since no index skips them."""
    table = _TABLES[stage]
    is_own = table.c.account_id == account_id
    written = table.c.tags if table is rejects else func.convert_to(table.c.tags, literal_column("'SQL_ASCII'"))
    query = select(table.c.id, is_own, case((is_own, written))).order_by(table.c.id).limit(limit)
    query = query.where(is_own) if table is rejects else query
    return list(map(RowTags._make, conn.execute(query if after is None else query.where(table.c.id > after))))


def type_data_and_version(conn: Connection, id: int) -> tuple[str, bytes, int | None] | None:
    """Of a row that is still waiting."""
    as_bytes = (func.convert_to(it, literal_column("'SQL_ASCII'")) for it in outbox.c["type", "data"])
    row = conn.execute(select(*as_bytes, outbox.c.version).where(outbox.c.id == id)).first()
    return (row[0].decode(errors="replace"), row[1], row[2]) if row else None


def erase(conn: Connection, stage: Stage, ids: Collection[Any]) -> int:
    table = _TABLES[stage]
    if stage == "waiting":
        # A worker that has the outbox may be about to commit these rows' events, which the caller erases next.
        lock(conn)
    return len(conn.execute(delete(table).where(table.c.id.in_(ids)).returning(table.c.id)).all())
