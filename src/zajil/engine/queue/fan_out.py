"""Pending fan-out: the deliveries of a committed batch of events that have not been inserted into the queue yet."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from sqlalchemy import Connection, select

from zajil.core.ids import pack_id, unpack_id
from zajil.core.versions import SentVersion
from zajil.db.engines.dialect import Bulk
from zajil.db.tables import owed_deliveries
from zajil.engine.log import places

ENDPOINTS_PER_ROW = 250


class PendingFanOut(NamedTuple):
    account_id: str
    event_id: str
    first_position: str
    positions: str
    """Those of the endpoints, separated by spaces. Each may be `with_version`."""

    def packed(self) -> tuple[str, bytes, str, str]:
        return self.account_id, pack_id(self.event_id), self.first_position, self.positions


INSERT = Bulk.insert(owed_deliveries, *PendingFanOut._fields)
_TAKE = Bulk(
    {"account_id": "text", "event_id": "bytea", "first_position": "text"},
    """DELETE FROM owed_deliveries WHERE (account_id, event_id, first_position) IN (SELECT * FROM v)
    RETURNING event_id, positions""",
)


def with_version(position: str, sent: SentVersion) -> str:
    """The endpoint may be moved before its delivery is inserted, and the event is stored only in this version."""
    return f"{position}:{sent.number}:{sent.downgraded_size or ''}"


def read_position(listed: str) -> tuple[str, SentVersion]:
    position, number, size = listed.split(":") if ":" in listed else (listed, "", "")
    return position, SentVersion(int(number) if number else None, int(size) if size else None)


def rows_for(account_id: str, event_id: str, positions: Sequence[str]) -> Iterator[PendingFanOut]:
    for start in range(0, len(positions), ENDPOINTS_PER_ROW):
        chunk = positions[start : start + ENDPOINTS_PER_ROW]
        yield PendingFanOut(account_id, event_id, chunk[0], " ".join(chunk))


def next_account(conn: Connection, after: str) -> str | None:
    account_id = owed_deliveries.c.account_id
    found: str | None = conn.scalar(select(account_id).where(account_id > after).order_by(account_id).limit(1))
    return found


def oldest(conn: Connection, account_id: str, *, limit: int) -> list[PendingFanOut]:
    own = select(*owed_deliveries.c[PendingFanOut._fields]).where(owed_deliveries.c.account_id == account_id)
    return list(map(PendingFanOut._make, conn.execute(own.order_by(owed_deliveries.c.event_id).limit(limit))))


def take(conn: Connection, rows: Sequence[PendingFanOut]) -> list[tuple[str, list[str]]]:
    """Remove these, and return the event and the positions of each that no other process took first."""
    taken = _TAKE.run(conn, [row.packed()[:3] for row in rows])
    return sorted((unpack_id("evt", event_id), listed.split()) for event_id, listed in taken)


def made_already(conn: Connection, event_id: str) -> set[int]:
    """Return the keys of the endpoints that have a delivery of the event."""
    return set(conn.scalars(places.in_either(["endpoint_key"], lambda table: [table.c.event_id == event_id])))
