"""Events as sending needs them. The latest stay in memory, so one is read once however many endpoints it goes to."""

from collections.abc import Collection, Iterable, Mapping
from typing import NamedTuple

from sqlalchemy import Connection

from zajil.core.events import Event
from zajil.core.ids import pack_id
from zajil.core.versions import SentVersion
from zajil.db.engines.dialect import Bulk
from zajil.engine.log import payloads

SMALL_BODY = 16 * 2**10
"""Data up to this size is read along with its event. Larger data waits for room in the worker's memory."""

CACHED_BYTES = 4 * 2**20
_BYTES_PER_EVENT = 600

_READ = Bulk(
    {"id": "bytea"},
    f"""SELECT e.id, e.type, e.occurred_at, e.group_json, e.trace_context, e.ordering_key, e.account_id, e.size,
        CASE WHEN e.size <= {SMALL_BODY} THEN (SELECT p.data FROM payloads p WHERE p.event_id = e.id) END
    FROM v CROSS JOIN events e WHERE e.id = v.id""",
)


class SizedEvent(NamedTuple):
    event: Event
    size: int
    """Of its data, even where that was not read."""


class RecentEvents:
    """Only transactions that write use it, so it is never used from two threads at once.

    An entry needs no invalidation: once an event is erased or expunged, it has no delivery left to ask for it.
    """

    def __init__(self) -> None:
        self._newer: dict[str, SizedEvent] = {}
        self._older: dict[str, SizedEvent] = {}
        self._bytes = 0

    def get(self, conn: Connection, ids: Iterable[str]) -> dict[str, SizedEvent]:
        """Return those that exist. Data that is large, expired or damaged is left empty."""
        found, missing = {}, {}
        for id in set(ids):
            if known := self._newer.get(id) or self._older.get(id):
                found[id] = known
            else:
                missing[pack_id(id)] = id
        for packed, type, at, group_json, trace_context, key, account_id, size, stored in _READ.run(
            conn, [(it,) for it in missing]
        ):
            id = missing[packed]
            data = payloads.unpack(id, stored) if stored else b""
            found[id] = SizedEvent(
                Event(id, type, at, group_json, data, trace_context, key, account_id=account_id), size
            )
            if data:
                self._keep(id, found[id])
        return found

    def in_versions(
        self, conn: Connection, published: Mapping[str, SizedEvent], wanted: Collection[tuple[str, SentVersion]]
    ) -> dict[tuple[str, SentVersion], SizedEvent]:
        """`published` is what `get` returned for these events. Data that is large is left empty here too."""
        names = {(id, sent): f"{id} {sent.number}" for id, sent in wanted if id in published}
        found = {it: known for it, name in names.items() if (known := self._newer.get(name) or self._older.get(name))}
        missing = names.keys() - found.keys()
        small = {(id, sent.number) for id, sent in missing if 0 < (sent.downgraded_size or 0) <= SMALL_BODY}
        downgrades = payloads.read_in_versions(conn, small)
        for id, sent in missing:
            event, size = published[id]
            data = downgrades.get((id, sent.number), b"") if sent.downgraded_size else event.data
            found[id, sent] = entry = SizedEvent(event.in_version(sent, data), sent.downgraded_size or size)
            if data:
                self._keep(names[id, sent], entry)
        return found

    def _keep(self, name: str, entry: SizedEvent) -> None:
        # Two generations cost less for each event than an exact order of use. An envelope doubles the data.
        self._bytes += _BYTES_PER_EVENT + 2 * entry.size
        self._newer[name] = entry
        if self._bytes > CACHED_BYTES // 2:
            self._newer, self._older, self._bytes = {}, self._newer, 0
