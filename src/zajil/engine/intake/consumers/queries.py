"""Recognise the messages that have been taken before, in the transaction that takes the others."""

from collections.abc import Sequence

from sqlalchemy import Connection

from zajil.core.clock import DAY, Micros
from zajil.db.engines import locks
from zajil.db.engines.dialect import Bulk
from zajil.db.tables import consumer_offsets
from zajil.engine.intake.message import Position
from zajil.engine.log import seen

# A day more than SQS can keep a message.
_IDS_KEPT_FOR: Micros = 15 * DAY
# A message is recognised even if it names no account.
_NO_ACCOUNT = ""

_LAST = Bulk(
    {"stream": "text"},
    """SELECT o.stream, o.last_offset, o.latest_timestamp
    FROM v CROSS JOIN consumer_offsets o WHERE o.stream = v.stream""",
)
_ADVANCE = Bulk.insert(
    consumer_offsets,
    *("stream", "last_offset", "latest_timestamp"),
    tail="""ON CONFLICT (stream) DO UPDATE
    SET last_offset = excluded.last_offset, latest_timestamp = excluded.latest_timestamp""",
)


def claim(conn: Connection, identities: Sequence[Position | str | None], *, now: Micros) -> list[bool]:
    """Remember them all, and say of each whether it is new. One with no identity always is."""
    names = {(_NO_ACCOUNT, it) for it in identities if isinstance(it, str)}
    unseen = {name for _, name in seen.remember_if_new(conn, names, now=now, keep=_IDS_KEPT_FOR)}
    streams = {it.stream for it in identities if isinstance(it, Position)}
    locks.take(conn, "stream", streams)
    last = {row[0]: Position(*row) for row in _LAST.run(conn, [(stream,) for stream in streams])}

    def is_new(identity: Position | str | None) -> bool:
        if isinstance(identity, Position):
            before = last.get(identity.stream)
            # Offsets come again, with later timestamps, if a log is truncated or a topic with no id is made anew.
            if before and identity.offset <= before.offset and identity.timestamp <= before.timestamp:
                return False
            latest = max(identity.timestamp, before.timestamp) if before else identity.timestamp
            last[identity.stream] = Position(identity.stream, identity.offset, latest)
        elif identity is not None:
            if identity not in unseen:
                return False
            unseen.remove(identity)
        return True

    new = list(map(is_new, identities))
    _ADVANCE.run(conn, list(last.values()))
    return new
