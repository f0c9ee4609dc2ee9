"""Events' data. It is stored once, compressed, however many deliveries an event has."""

from collections.abc import Collection, Iterable, Iterator, Mapping

import msgspec
from sqlalchemy import Connection, delete, select, update

from zajil.core.ids import pack_id
from zajil.db.engines import locks
from zajil.db.engines.dialect import Bulk
from zajil.db.tables import events, payloads
from zajil.infra.compression import compress, decompress_json
from zajil.infra.logs import log

INSERT = Bulk.insert(payloads, "event_id", "data", ends_in_a_body=True)
INSERT_WITH_DOWNGRADES = Bulk.insert(payloads, "event_id", "downgrades", "data", ends_in_a_body=True)
# As a value and not an EXISTS, which PostgreSQL may answer by hashing every payload's id.
IS_STORED = select(payloads.c.event_id).where(payloads.c.event_id == events.c.id).scalar_subquery().is_not(None)
"""Whether an event's data has not expired yet."""

_READ = Bulk({"id": "bytea"}, "SELECT p.event_id, p.data FROM v CROSS JOIN payloads p WHERE p.event_id = v.id")
_READ_DOWNGRADES = Bulk(
    {"id": "bytea"}, "SELECT p.event_id, p.downgrades FROM v CROSS JOIN payloads p WHERE p.event_id = v.id"
)
# For each version, the size of the data and the data compressed.
_DOWNGRADES = msgspec.msgpack.Decoder(dict[int, tuple[int, bytes]])


def read(conn: Connection, event_ids: Iterable[str]) -> dict[str, bytes]:
    return dict(each(conn, event_ids))


def each(conn: Connection, event_ids: Iterable[str]) -> Iterator[tuple[str, bytes]]:
    """Yield each event's id and data. Data that has expired or is damaged is left out."""
    ids = {pack_id(id): id for id in event_ids}
    for packed, stored in _READ.run(conn, [(packed,) for packed in ids]):
        if data := unpack(ids[packed], stored):
            yield ids[packed], data


def unpack(event_id: str, stored: bytes) -> bytes:
    """Damaged data comes back empty, so that it does not fail the events that were read with it."""
    try:
        return decompress_json(stored)
    except ValueError as error:
        log.error("an event's data cannot be read", event_id=event_id, error=str(error))
        return b""


def pack_downgrades(downgrades: Mapping[int, bytes]) -> bytes:
    return msgspec.msgpack.encode({number: (len(data), compress(data)) for number, data in downgrades.items()})


def read_downgrades(conn: Connection, event_id: str) -> dict[int, bytes]:
    """Return an event's data in each older version that is stored."""
    return {number: unpack(event_id, stored) for _, number, _, stored in _each_downgrade(conn, [event_id])}


def read_in_versions(
    conn: Connection, wanted: Collection[tuple[str, int | None]]
) -> dict[tuple[str, int | None], bytes]:
    """Return the downgrades that these event ids and versions name."""
    found = _each_downgrade(conn, {id for id, _ in wanted})
    return {(id, number): unpack(id, stored) for id, number, _, stored in found if (id, number) in wanted}


def downgraded_sizes(conn: Connection, event_ids: Iterable[str]) -> dict[tuple[str, int], int]:
    # One at a time, since each may be large.
    return {(id, number): size for id in event_ids for _, number, size, _ in _each_downgrade(conn, [id])}


def add_downgrade_if_missing(conn: Connection, event_id: str, number: int, data: bytes) -> None:
    """The event must be locked. One that is stored never changes, since retries send it."""
    if number not in (stored := read_downgrades(conn, event_id)):
        packed = pack_downgrades(stored | {number: data})
        conn.execute(update(payloads).where(payloads.c.event_id == event_id).values(downgrades=packed))


def _each_downgrade(conn: Connection, event_ids: Iterable[str]) -> Iterator[tuple[str, int, int, bytes]]:
    ids = {pack_id(id): id for id in event_ids}
    for packed, stored in _READ_DOWNGRADES.run(conn, [(packed,) for packed in ids]):
        try:
            downgrades = _DOWNGRADES.decode(stored) if stored else {}
        except msgspec.DecodeError as error:
            log.error("an event's data cannot be read", event_id=ids[packed], error=str(error))
            continue
        yield from ((ids[packed], number, *it) for number, it in downgrades.items())


def hold(conn: Connection) -> None:
    """Keep all data from expiring until the commit. Call this before looking for data that is to be sent again."""
    locks.take(conn, "payloads", [""], shared=True)


def exclude_holders(conn: Connection) -> None:
    locks.take(conn, "payloads", [""])


def replace(conn: Connection, event_ids: Collection[str], data: bytes) -> None:
    conn.execute(update(payloads).where(payloads.c.event_id.in_(event_ids)).values(data=data, downgrades=None))
    conn.execute(update(events).where(events.c.id.in_(event_ids)).values(size=len(data)))


def remove(conn: Connection, event_ids: Collection[str]) -> None:
    if event_ids:
        conn.execute(delete(payloads).where(payloads.c.event_id.in_(event_ids)))
