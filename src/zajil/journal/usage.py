"""Count usage in the transaction that causes it, so that a kill neither loses a count nor doubles one."""

from collections import defaultdict
from collections.abc import Iterable
from typing import TypeAlias

import msgspec
from sqlalchemy import Connection

from zajil.core.clock import MINUTE, Micros
from zajil.core.deliveries import Attempt, Delivery
from zajil.core.events import OWN_PREFIX
from zajil.core.retry import RetryDecision
from zajil.db.engines.dialect import Bulk, Values
from zajil.db.tables import usage_entries
from zajil.db.tables.usage import COUNTS

EVENTS, DELIVERIES, ATTEMPTS, DELIVERED, DEAD, BYTES = range(len(COUNTS))
NO_ENDPOINT = 0
"""In place of an endpoint's key, for a routed event."""
OTHER_ACCOUNTS_ENDPOINT = -1
"""In place of an endpoint's key, for a system event that only an endpoint for all accounts asked for."""

Counted: TypeAlias = tuple[int, str, str, int]
"""A minute and an account's id, then the type and the endpoint's key that decide whether the account may see it."""

_INSERT = Bulk.insert(usage_entries, "counts")
_NO_COUNTS = [0] * len(COUNTS)
_DECODER = msgspec.msgpack.Decoder(dict[Counted, list[int]])


class Entry:
    """Gathers counts, which are stored as one row however many accounts they are of."""

    __slots__ = ("_counts",)

    def __init__(self) -> None:
        self._counts: defaultdict[Counted, list[int]] = defaultdict(_NO_COUNTS.copy)

    def add(self, count: int, account_id: str, type: str, endpoint_key: int, *, at: Micros, amount: int = 1) -> None:
        self._counts[at // MINUTE, account_id, type, endpoint_key][count] += amount

    def add_events(self, events: Iterable[tuple[str, str, int, int]], *, at: Micros) -> None:
        """Each is an account's id, a type, a size and a count of the account's own deliveries."""
        minute = at // MINUTE
        for account_id, type, size, delivery_count in events:
            key = NO_ENDPOINT if delivery_count or not type.startswith(OWN_PREFIX) else OTHER_ACCOUNTS_ENDPOINT
            counts = self._counts[minute, account_id, type, key]
            counts[EVENTS] += 1
            counts[BYTES] += size

    def add_deliveries(self, count: int, deliveries: Iterable[Delivery], *, at: Micros) -> None:
        minute, counts = at // MINUTE, self._counts
        for it in deliveries:
            counts[minute, it.account_id, it.event.type, it.endpoint_key][count] += 1

    def add_attempts(self, results: Iterable[tuple[Delivery, Attempt, RetryDecision]]) -> None:
        for it, attempt, decision in results:
            if (status := decision.status) != "skipped":
                counts = self._counts[attempt.ended_at // MINUTE, it.account_id, it.event.type, it.endpoint_key]
                counts[ATTEMPTS] += 1
                if status != "pending":
                    counts[DELIVERED if status == "delivered" else DEAD] += 1

    def as_insert(self) -> tuple[Bulk, Values]:
        """For `Dialect.run_together`, where it costs no round trip of its own."""
        return _INSERT, [(msgspec.msgpack.encode(self._counts),)] if self._counts else []

    def insert(self, conn: Connection) -> None:
        bulk, rows = self.as_insert()
        bulk.run(conn, rows)


def read_entry(stored: bytes) -> dict[Counted, list[int]]:
    return _DECODER.decode(stored)
