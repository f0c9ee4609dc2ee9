"""Find and claim the deliveries that go in one request. They are read first, since a batch may have to fill further.

A batch is stored as its id on each member. Whichever member comes due first brings the others, so they always go
together. A member that is behind its ordering key stays `blocked`, so cancelling it never lets a later one overtake.
"""

from collections.abc import Collection, Sequence
from functools import lru_cache
from typing import NamedTuple

from sqlalchemy import Connection

from zajil.core.batches import ENVELOPE_BYTES
from zajil.core.clock import Micros
from zajil.core.deliveries import Delivery
from zajil.core.ids import pack_id, unpack_id
from zajil.db.engines.dialect import Bulk, Dialect, dialect
from zajil.engine.queue import leases


class Waiting(NamedTuple):
    """An unclaimed delivery, without its event. `leases.to_deliveries` reads the fields from `id` on."""

    batch_id: bytes | None
    is_blocked: bool
    size: int
    """The most that it adds to a request."""
    id: bytes
    event_id: bytes
    group_json: str | None
    body_size: int | None
    event_version: int | None
    downgraded_size: int | None
    queued_at: Micros
    endpoint_key: int
    ordering_key: str | None
    run_url: str | None
    run_basic_auth: bytes | None
    seq: int | None
    due_at: Micros
    step: int
    attempt_count: int
    is_manual: bool | None
    fallback_secret: int | None
    crashes: int
    rendering: int | None
    resume_at: Micros | None
    lease_token: int | None
    """If it has one, its last worker crashed."""

    @property
    def claimed(self) -> Sequence[object]:
        return self[3:]


# A character is at most four bytes.
_SIZE = f"""coalesce(d.body_size + 2, (
    SELECT {ENVELOPE_BYTES} + coalesce(d.downgraded_size, e.size) + length(d.type) + length(e.account_id)
        + 4 * length(coalesce(d.group_json, e.group_json, ''))
    FROM events e WHERE e.id = d.event_id))"""
_SELECT = f"SELECT d.batch_id, d.phase = 'blocked', {_SIZE}, {leases.CLAIMED}"

_DUE = Bulk(
    dict.fromkeys(("endpoint_key", "since", "now", "epoch", "most"), "bigint"),
    f"""{_SELECT} FROM (
        SELECT * FROM queue WHERE phase = 'queued' AND endpoint_key = (SELECT endpoint_key FROM v)
        AND due_at BETWEEN (SELECT since FROM v) AND (SELECT now FROM v)
        AND coalesce(lease_token >> 32, 0) <> (SELECT epoch FROM v)
        ORDER BY due_at, id LIMIT (SELECT most FROM v)) d ORDER BY d.due_at, d.id""",
)
_MEMBERS = Bulk(
    {"batch_id": "bytea", "epoch": "bigint"},
    f"""{_SELECT} FROM v CROSS JOIN queue d
    WHERE d.batch_id = v.batch_id AND coalesce(d.lease_token >> 32, 0) <> v.epoch""",
)


@lru_cache(maxsize=64)
def _behind(sql: Dialect, most: int) -> Bulk:
    next_ones = f"""SELECT id FROM queue WHERE endpoint_key = v.endpoint_key AND ordering_key = v.ordering_key
        AND seq > v.seq ORDER BY seq LIMIT {most:d}"""
    return Bulk(
        {"endpoint_key": "bigint", "ordering_key": "text", "seq": "bigint"},
        f"""{_SELECT} FROM (
            SELECT d.* FROM v CROSS JOIN queue d WHERE d.id {sql.one_of.format(next_ones)}
            ORDER BY d.seq LIMIT {most:d}) d""",
    )


def due(conn: Connection, endpoint_key: int, *, since: Micros, now: Micros, epoch: int, most: int) -> list[Waiting]:
    return list(map(Waiting._make, _DUE.run(conn, [(endpoint_key, since, now, epoch, most)])))


def members(conn: Connection, batch_ids: Collection[bytes], *, epoch: int) -> list[Waiting]:
    return list(map(Waiting._make, _MEMBERS.run(conn, [(id, epoch) for id in batch_ids])))


def behind(conn: Connection, heads: Sequence[Waiting], *, most: int) -> list[Waiting]:
    """Return about `most` of the deliveries that follow these in their ordering groups, with no gap in any group."""
    groups = [(it.endpoint_key, it.ordering_key, it.seq) for it in heads if it.seq is not None]
    return list(map(Waiting._make, _behind(dialect(conn), most).run(conn, groups)))


def stored_id(member: Waiting) -> str | None:
    return None if member.batch_id is None else unpack_id("bat", member.batch_id)


_LEAVE = Bulk({"id": "bytea"}, "UPDATE queue SET batch_id = NULL FROM v WHERE queue.id = v.id")


def leave(conn: Connection, leaving: Sequence[Waiting]) -> None:
    _LEAVE.run(conn, [(it.id,) for it in leaving])


# One that was cancelled and replayed since it was read has a new `queued_at`, and a new place in its group.
_CLAIM = Bulk(
    {**leases.HELD, "batch_id": "bytea", "queued_at": "bigint"},
    """UPDATE queue SET lease_token = v.lease_token, batch_id = v.batch_id
    FROM v WHERE queue.id = v.id AND queue.queued_at = v.queued_at""",
)
_NOT_HELD = Bulk(leases.HELD, f"SELECT id FROM v WHERE (SELECT 1 FROM queue WHERE {leases.IS_HELD}) IS NULL")


def claim(conn: Connection, deliveries: Sequence[Delivery]) -> set[str]:
    """Store the tokens and batch ids that these have been given. Return the ids of those that have left meanwhile."""
    rows = [(pack_id(it.id), it.lease_token, leases.packed_batch(it.batch_id), it.queued_at) for it in deliveries]
    _CLAIM.run(conn, rows)
    return {unpack_id("dlv", id) for (id,) in _NOT_HELD.run(conn, [row[:2] for row in rows])}
