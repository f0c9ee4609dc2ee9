"""Turn the outbox's rows into events. A row leaves in the commit that stores its event, so it makes exactly one."""

import json
from collections.abc import Sequence
from dataclasses import dataclass

from sqlalchemy import Connection

from zajil.core import rawjson
from zajil.core.clock import HOUR
from zajil.core.errors import Invalid, ZajilError
from zajil.core.rawjson import Node, Raw
from zajil.db.engines.outbox import FIELDS, Row
from zajil.engine.intake import queries
from zajil.engine.intake.drain import LARGEST_DATA, Drain, is_account_id, storable, too_large
from zajil.engine.intake.message import Message
from zajil.engine.intake.queries import Rejection
from zajil.engine.publish.parsing import read_event
from zajil.engine.publish.requests import PublishRequest
from zajil.infra.logs import log
from zajil.infra.metrics import Metrics
from zajil.journal import Journal
from zajil.journal.queries import operator_was_notified

BETWEEN_NOTICES = HOUR
_NOTICE = "outbox.rejected"


@dataclass(frozen=True)
class OutboxPublisher:
    drain: Drain
    journal: Journal
    metrics: Metrics

    async def run_pass(self) -> bool:
        """Publish or reject the oldest rows, and return whether there were any."""
        if not (rows := await self.drain.db.read(queries.oldest, largest=LARGEST_DATA)):
            return False
        if refused := (await self.drain.take(self, rows)).refused:
            self.metrics.outbox_rejected.inc(len(refused))
            # The reason is left out, since it may quote a name from the data.
            log.warning("outbox rows rejected", count=len(refused))
        return True

    def read(self, row: Row) -> PublishRequest:
        return read_row(row)

    def claim(self, conn: Connection, rows: Sequence[Row]) -> list[bool]:
        queries.lock(conn)
        still_there = queries.still_there(conn, [row.id for row in rows])
        return [row.id in still_there for row in rows]

    def settle(self, conn: Connection, published: Sequence[Row], refused: Sequence[tuple[Row, ZajilError]]) -> None:
        journal, now = self.journal, self.journal.clock.now()
        rejections = [Rejection(row.id, journal.ids.new("rej"), storable(it.detail), now) for row, it in refused]
        queries.remove(conn, [*(row.id for row in published), *(row.id for row, _ in refused)], rejections)
        if refused and not operator_was_notified(conn, _NOTICE, since=now - BETWEEN_NOTICES):
            journal.notify(conn, None, _NOTICE, {"count": str(len(refused)), "reason": _for_a_notice(refused[0][1])})


class OutboxFormat:
    """Reads a row that stands as a message: its data is the body, and its other columns are headers."""

    def read(self, message: Message) -> PublishRequest:
        size = len(message.body)
        return read_row(Row(0, "", size, message.body if size <= LARGEST_DATA else None, **_columns(message)))

    def labels(self, message: Message) -> tuple[str | None, bytes | None]:
        account_id = message.headers.get("account_id", "")
        return account_id if is_account_id(account_id) else None, _columns(message).get("tags")


def _columns(message: Message) -> dict[str, bytes]:
    written = ((name, message.headers.get(name)) for name in FIELDS)
    return {name: value.encode(errors="surrogateescape") for name, value in written if value is not None}


def _for_a_notice(refusal: ZajilError) -> str:
    """A notice is mailed, and outlasts the erasure of its row, so it must quote nothing from the data."""
    if refusal.code == "schema_mismatch":
        return "data: It does not fit the schema of its type."
    if refusal.code == "downgrade_failed":
        return "version: A downgrade of its type failed."
    return storable(refusal.detail)


def read_row(row: Row) -> PublishRequest:
    if row.data is None:
        raise too_large(row.size, field="data")
    event: dict[str, Node] = {"data": _json(row.data, "data")}
    for field in ("type", "group_id", "ordering_key", "idempotency_key", "deliver_at", "version"):
        if (value := getattr(row, field)) is not None:
            event[field] = Raw(json.dumps(_text(value, field)))
    for field in ("tags", "group_ids"):
        if (value := getattr(row, field)) is not None:
            event[field] = _json(value, field)
    return PublishRequest(_text(row.account_id, "account_id"), [read_event(event)], "outbox")


def _json(value: bytes, field: str) -> Raw:
    text = _text(value, field)
    try:
        # Checked alone, never pasted into a larger document, where `1, "url": "..."` would add a field.
        rawjson.split(text, depth=0)
    except rawjson.JsonError as error:
        raise Invalid(f"It is not valid JSON: {error}.", field=field) from None
    return Raw(text)


def _text(value: bytes, field: str) -> str:
    try:
        return value.decode()
    except UnicodeDecodeError as error:
        raise Invalid(f"It is not UTF-8, at byte {error.start}. Encode it as UTF-8.", field=field) from None
