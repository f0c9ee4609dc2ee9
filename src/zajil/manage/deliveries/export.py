"""Export the delivery log, a page at a time, so that no size of log is held in memory or in a transaction."""

from collections.abc import AsyncIterator, Collection, Sequence
from dataclasses import replace
from typing import Literal

from zajil.core.deliveries import Status
from zajil.core.roles import Right
from zajil.db.paging import Window
from zajil.engine import deliveries
from zajil.manage.deliveries.models import DeliveryFilter, DeliverySummary, delivery_view
from zajil.manage.deliveries.service import checked_filter
from zajil.manage.exports import CSV, Export, csv_header, csv_rows
from zajil.manage.transactions import Caller, Transaction

ROWS_AT_ONCE = 200

_MEDIA_TYPES = {"csv": CSV, "jsonl": "application/x-ndjson"}


class ExportQuery(DeliveryFilter):
    format: Literal["csv", "jsonl"] = "csv"


async def export_deliveries(
    caller: Caller, account_id: str, query: ExportQuery, *, statuses: Collection[Status] = ()
) -> Export:
    """Newest first. Whatever can be refused is refused here, before the first chunk.

    `statuses` exports several at once, in place of the query's one.
    """
    filter = await caller.read(checked_filter, Right.READ_DELIVERIES, account_id, query)
    filter = replace(filter, statuses=statuses or filter.statuses)

    def page(tx: Transaction, cursor: str | None) -> list[DeliverySummary]:
        return [delivery_view(row, tx.now) for row in deliveries.page(tx.conn, filter, Window(ROWS_AT_ONCE, cursor))]

    async def chunks(rows: list[DeliverySummary]) -> AsyncIterator[bytes]:
        if query.format == "csv":
            yield csv_header(DeliverySummary)
        while rows:
            yield csv_rows(rows) if query.format == "csv" else _as_lines(rows)
            rows = await caller.read(page, rows[-1].id) if len(rows) == ROWS_AT_ONCE else []

    first = await caller.read(page, None)
    asked = query.model_dump(mode="json", exclude_none=True)
    await caller.read(Transaction.audit_reading, "deliveries.exported", account_id, account_id, **asked)
    return Export(_MEDIA_TYPES[query.format], f"deliveries-{account_id}.{query.format}", chunks(first))


def _as_lines(rows: Sequence[DeliverySummary]) -> bytes:
    return "".join(f"{row.model_dump_json()}\n" for row in rows).encode()
