"""Add events with their deliveries, or deliveries for events that are stored."""

from collections.abc import Collection
from itertools import chain
from operator import itemgetter

from sqlalchemy import Connection

from zajil.core.clock import Micros
from zajil.core.deliveries import Delivery, Phase
from zajil.core.ids import id_second, pack_id
from zajil.db.engines.dialect import Bulk, Values, dialect
from zajil.db.tables.columns import unindexed
from zajil.db.tables.deliveries import DEAD
from zajil.engine.log import event_keys, events, originals, payloads
from zajil.engine.log.events import EventRow
from zajil.engine.log.originals import OriginalRow
from zajil.engine.log.places import in_either
from zajil.engine.queue import fan_out, ordering
from zajil.engine.queue.fan_out import PendingFanOut
from zajil.engine.queue.leases import packed_batch
from zajil.journal import usage

_COLUMNS = {
    **dict.fromkeys(("id", "event_id", "batch_id"), "bytea"),
    **dict.fromkeys(("type", "phase"), "text"),
    **dict.fromkeys(("account_key", "endpoint_key", "queued_at", "lease_token"), "bigint"),
}
_DETAILS = {
    **dict.fromkeys(("created_at", "seq", "event_version", "downgraded_size"), "bigint"),
    **dict.fromkeys(("ordering_key", "group_json", "run_url"), "text"),
    "run_basic_auth": "bytea",
}
_SHARED = "id, event_id, batch_id, type, account_key, endpoint_key"
_FILLED = f"{_SHARED}, test, attempt_count"
_VALUES = f"{_SHARED}, false, 0"
_INSERT = f"INSERT INTO queue ({_FILLED}, phase, lease_token, queued_at, due_at"
_SELECT = f"SELECT {_VALUES}, phase, lease_token, queued_at, queued_at"
_ADD = Bulk(_COLUMNS, f"{_INSERT}, created_at) {_SELECT}, queued_at FROM v")
_ADD_WITH_DETAILS = Bulk(
    _COLUMNS | _DETAILS, f"{_INSERT}, {', '.join(_DETAILS)}) {_SELECT}, {', '.join(_DETAILS)} FROM v"
)
_ADD_DEAD = Bulk(
    _COLUMNS | _DETAILS | {"id_second": "bigint"},
    f"""INSERT INTO deliveries ({_FILLED}, outcome, cause, finished_at,
        created_at, group_json, run_url, run_basic_auth, event_version, id_second)
    SELECT {_VALUES}, {DEAD}, 'filter_failed', created_at,
        created_at, group_json, run_url, run_basic_auth, event_version, id_second
    FROM v""",
)
# Places are counted from the end, where a row with details has them too.
_COUNTED = itemgetter(
    *(EventRow._fields.index(name) - len(EventRow._fields) for name in ("account_id", "type", "size", "delivery_count"))
)


class Additions:
    """Rows to insert together."""

    __slots__ = (
        "dead",
        "deliveries",
        "events",
        "events_with_details",
        "keys",
        "labels",
        "originals",
        "owed",
        "payloads",
        "payloads_with_downgrades",
        "regrouped",
        "scheduled",
    )

    def __init__(self) -> None:
        self.events: list[EventRow] = []
        self.events_with_details: list[tuple[object, ...]] = []
        """`Details`, followed by an `EventRow`."""
        self.payloads: list[tuple[bytes, bytes]] = []
        self.payloads_with_downgrades: list[tuple[bytes, bytes, bytes]] = []
        self.keys: list[tuple[object, ...]] = []
        self.labels: list[tuple[str, str, bytes]] = []
        self.originals: list[OriginalRow] = []
        self.owed: list[PendingFanOut] = []
        self.deliveries: list[Delivery] = []
        self.scheduled: list[Delivery] = []
        """They wait for their `queued_at`, and join no ordering group until then."""
        self.dead: list[Delivery] = []
        """Their endpoints' filters failed."""
        self.regrouped: set[str] = set()
        """The deliveries that carry another group than their event's first."""

    def insert(self, conn: Connection, *, now: Micros) -> None:
        """A delivery that has a lease token goes in claimed. Ordering must be locked for any that is ordered."""
        places = ordering.join(conn, [ordering.group_of(delivery) for delivery in self.deliveries])
        plain, detailed = [], []
        for delivery, (phase, seq) in zip(self.deliveries, places, strict=True):
            if seq is None and not (delivery.run_url or delivery.event.version or delivery.id in self.regrouped):
                plain.append(_row(delivery, phase))
            else:
                delivery.seq = seq
                detailed.append(self._detailed_row(delivery, phase, now))
        detailed += [self._detailed_row(delivery, "scheduled", now) for delivery in self.scheduled]
        inserts: tuple[tuple[Bulk, Values], ...] = (
            (events.INSERT, self.events),
            (events.INSERT_WITH_DETAILS, self.events_with_details),
            (payloads.INSERT, self.payloads),
            (payloads.INSERT_WITH_DOWNGRADES, self.payloads_with_downgrades),
            (event_keys.INSERT, self.keys),
            (events.INSERT_LABELS, self.labels),
            (originals.INSERT, self.originals),
            (fan_out.INSERT, [row.packed() for row in self.owed]),
            (_ADD, plain),
            (_ADD_WITH_DETAILS, detailed),
            (_ADD_DEAD, [(*self._detailed_row(it, None, now), id_second(pack_id(it.id))) for it in self.dead]),
            self._usage(now).as_insert(),
        )
        dialect(conn).run_together(conn, *inserts)

    def _usage(self, now: Micros) -> usage.Entry:
        entry = usage.Entry()
        entry.add_events(map(_COUNTED, chain(self.events, self.events_with_details)), at=now)
        entry.add_deliveries(usage.DELIVERIES, chain(self.deliveries, self.scheduled, self.dead), at=now)
        entry.add_deliveries(usage.DEAD, self.dead, at=now)
        return entry

    def _detailed_row(self, it: Delivery, phase: Phase | None, now: Micros) -> tuple[object, ...]:
        own_group = it.event.group_json if it.id in self.regrouped else None
        version = it.event.version, it.event.downgraded_size
        return (*_row(it, phase), now, it.seq, *version, it.ordering_key, own_group, it.run_url, it.run_basic_auth)


def already_sent(conn: Connection, endpoint_key: int, event_ids: Collection[str]) -> set[str]:
    """Return those of these events that have a delivery to the endpoint."""
    sent = in_either(
        ["event_id"], lambda it: [it.c.event_id.in_(event_ids), unindexed(it.c.endpoint_key) == endpoint_key]
    )
    return set(conn.scalars(sent))


def _row(it: Delivery, phase: Phase | None) -> tuple[object, ...]:
    ids = pack_id(it.id), pack_id(it.event.id), packed_batch(it.batch_id)
    return (*ids, it.event.type, phase, it.account_key, it.endpoint_key, it.queued_at, it.lease_token)
