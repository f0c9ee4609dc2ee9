"""What was published and what arrived, kept outside Zajil. Every verdict comes from here."""

import hashlib
import time
from bisect import bisect_right
from collections import Counter
from dataclasses import dataclass, field
from itertools import accumulate

ORDERED, POLLED, FILTERED, TRANSFORMED = "ordered", "polled", "filtered", "transformed"
ENDPOINTS_OF_TYPE = {
    "order.paid": ("standard",),
    "user.joined": ("telm", POLLED, TRANSFORMED),
    "stock.moved": (ORDERED,),
    "shop.closed": ("standard", "telm", ORDERED, POLLED, FILTERED),
}
KAFKA_ENDPOINTS = ("kafka", f"kafka-{ORDERED}")
RABBITMQ_ENDPOINTS = ("rabbitmq", f"rabbitmq-{ORDERED}")
BATCHED_ENDPOINTS = ("batched", f"batched-{ORDERED}")
_READ_BACK = (*KAFKA_ENDPOINTS, *RABBITMQ_ENDPOINTS)
# A full run adds these, each with the types of the endpoint that it is listed under.
_ALSO = {
    "standard": ("kafka", "rabbitmq", "batched"),
    ORDERED: (f"kafka-{ORDERED}", f"rabbitmq-{ORDERED}", f"batched-{ORDERED}"),
}
FULL_ENDPOINTS_OF_TYPE = {
    type: (*endpoints, *(other for endpoint in endpoints for other in _ALSO.get(endpoint, ())))
    for type, endpoints in ENDPOINTS_OF_TYPE.items()
}
VERSIONED_TYPES = ("user.joined", "shop.closed")
ON_VERSION_2 = ("telm", "kafka", f"batched-{ORDERED}")
"""The other endpoints are on version 1 of those types."""


@dataclass(slots=True)
class Event:
    serial: int
    type: str
    ordering_key: str
    data: bytes
    downgraded: bytes | None = None
    """Set if it is published in version 2: how its data must begin in version 1."""
    follows: int | None = None
    """The serial of the event that an ordered endpoint must have taken before it sees this one."""
    id: str | None = None
    accepted_at: float | None = None


@dataclass(slots=True)
class Arrival:
    id: str
    digest: bytes
    batch_id: str | None
    taken_at: float | None = None


@dataclass
class Ledger:
    endpoints_of_type: dict[str, tuple[str, ...]] = field(default_factory=ENDPOINTS_OF_TYPE.copy)
    events: dict[int, Event] = field(default_factory=dict)
    arrivals: dict[tuple[str, int], Arrival] = field(default_factory=dict)
    batches: dict[str, bytes] = field(default_factory=dict)
    """The digest of each batch's body, by its id."""
    accepted: int = 0
    through: Counter[str] = field(default_factory=Counter)
    """How many were accepted by the outbox, and by each broker."""
    through_svix: set[int] = field(default_factory=set)
    rolled_back: int = 0
    delivered: int = 0
    repeated: int = 0
    batches_resent: int = 0
    regrouped: set[str] = field(default_factory=set)
    doubled: set[int] = field(default_factory=set)
    altered: set[int] = field(default_factory=set)
    misshapen: set[int] = field(default_factory=set)
    out_of_order: set[int] = field(default_factory=set)
    uninvited: set[int] = field(default_factory=set)
    miscounted: dict[str, tuple[int, int]] = field(default_factory=dict)
    """Each count of usage that is wrong: what Zajil says, and what it should."""
    errors: Counter[str] = field(default_factory=Counter)
    """Whatever else should never happen, in words."""
    _last_in_line: dict[str, int] = field(default_factory=dict)

    def expect(self, event):
        """Call this before publishing, in the order that the events of one ordering key will be accepted."""
        if ORDERED in self.endpoints_of_type[event.type]:
            event.follows = self._last_in_line.get(event.ordering_key)
            self._last_in_line[event.ordering_key] = event.serial
        self.events[event.serial] = event

    def accept(self, event, id=None):
        if event.accepted_at is None:
            event.accepted_at = time.monotonic()
            self.accepted += 1
        if id:
            self._identify(event, id)

    def arrive_together(self, endpoint, batch_id, body, members, *, taken):
        """Each member is its serial, its id and its own bytes."""
        digest = hashlib.sha256(body).digest()
        self.batches_resent += batch_id in self.batches
        if self.batches.setdefault(batch_id, digest) != digest:
            self.regrouped.add(batch_id)
        ahead = set()
        for serial, id, element in members:
            self.arrive(endpoint, serial, id, element, taken=taken, batch_id=batch_id, ahead_in_batch=ahead)
            ahead.add(serial)

    def arrive(self, endpoint, serial, id, body, *, taken, batch_id=None, ahead_in_batch=()):
        """`taken` is whether the receiver answers 2xx."""
        event = self.events.get(serial)
        if event is None or endpoint not in self.endpoints_of_type[event.type]:
            self.uninvited.add(serial)
            return
        must_wait = endpoint.endswith(ORDERED) and event.follows is not None and event.follows not in ahead_in_batch
        if must_wait and self._taken_at(endpoint, event.follows) is None:
            self.out_of_order.add(serial)
        if id.startswith("evt_"):
            self._identify(event, id)

        digest = hashlib.sha256(body).digest()
        first = self.arrivals.setdefault((endpoint, serial), Arrival(id, digest, batch_id))
        own, other = event.data, event.downgraded
        if other and endpoint not in ON_VERSION_2:
            own, other = other, own
        if first.id != id:
            self.doubled.add(serial)
        elif other and other in body:
            self.misshapen.add(serial)
        elif first.digest != digest or (b'"chance"' if endpoint == TRANSFORMED else own) not in body:
            self.altered.add(serial)
        elif first.batch_id != batch_id:
            self.regrouped.add(first.batch_id)
        if first.taken_at is not None:
            self.repeated += 1
        elif taken:
            first.taken_at = time.monotonic()
            self.delivered += 1

    def owed(self, *, except_to=()):
        """Return each delivery that an accepted event calls for, as the event and when it was taken, if it was."""
        return [
            (event, self._taken_at(endpoint, event.serial))
            for event in self.events.values()
            if event.accepted_at is not None
            for endpoint in self.endpoints_of_type[event.type]
            if endpoint not in except_to
        ]

    def compare_usage(self, usage, *, logged_attempts, empty_events=0):
        """Only Zajil's log knows of the attempts that never arrived. `empty_events` have `{}` and go nowhere."""
        accepted, owed = [it for it in self.events.values() if it.accepted_at is not None], len(self.owed())
        expected = {
            "events": len(accepted) + empty_events,
            "bytes": sum(len(it.data) for it in accepted) + 2 * empty_events,
            "deliveries": owed,
            "attempts": logged_attempts,
            "delivered": owed,
            "dead": 0,
        }
        self.miscounted = {name: (usage[name], count) for name, count in expected.items() if usage[name] != count}

    def lost(self):
        return {event.serial for event, taken_at in self.owed() if taken_at is None}

    def seconds_to_catch_up(self, moments):
        """For each moment, how much longer it took for all that had been accepted by then to arrive."""
        # A broker is read only at the end, so the ledger does not know when it got each message.
        timed = self.owed(except_to=_READ_BACK)
        times = sorted((event.accepted_at, taken_at) for event, taken_at in timed if taken_at is not None)
        accepted_at = [accepted for accepted, _ in times]
        all_taken_by = list(accumulate((taken for _, taken in times), max, initial=0.0))
        return [max(0.0, all_taken_by[bisect_right(accepted_at, moment)] - moment) for moment in moments]

    def _identify(self, event, id):
        event.id = event.id or id
        if event.id != id:
            self.doubled.add(event.serial)

    def _taken_at(self, endpoint, serial):
        arrival = self.arrivals.get((endpoint, serial))
        return arrival and arrival.taken_at
