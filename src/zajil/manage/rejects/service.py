"""List, retry and discard rejects. They may be about any account or none, so they are the operator's alone."""

import base64
from collections.abc import AsyncIterator
from dataclasses import dataclass

from zajil.core.roles import Right
from zajil.engine import RejectFilter, RejectRetrier, RejectRow, RejectStore, storable
from zajil.manage import lookups
from zajil.manage.accounts.erasure import BATCH
from zajil.manage.events.models import Count
from zajil.manage.paging import Page, Window, page_of
from zajil.manage.readings import VIEWED
from zajil.manage.rejects.models import Reject, RejectBulkForm, RejectDetail, RejectQuery, RejectSelection, Retried
from zajil.manage.transactions import Caller, Transaction


@dataclass(frozen=True)
class Rejects:
    store: RejectStore
    retrier: RejectRetrier

    def page(self, tx: Transaction, query: RejectQuery) -> Page[Reject]:
        return page_of(query, self._rows(tx, _filter(query), query.window), Reject.model_validate)

    def get(self, tx: Transaction, id: str) -> RejectDetail:
        row, message = self._row(tx, id), self.store.messages(tx.conn, [id])[id]
        tx.audit_reading(VIEWED, row.account_id, id)
        try:
            body = {"body": message.body.decode(), "body_encoding": "text"}
        except UnicodeDecodeError:
            body = {"body": base64.b64encode(message.body).decode(), "body_encoding": "base64"}
        key = None if message.key is None else message.key.decode(errors="backslashreplace")
        headers = {storable(name): storable(value) for name, value in message.headers.items()}
        return RejectDetail.model_validate({**row._asdict(), **body, "key": key, "headers": headers})

    def discard(self, tx: Transaction, id: str) -> None:
        row = self._row(tx, id)
        if self.store.remove(tx.conn, [id]):
            tx.audit("reject.discarded", None, id, consumer=row.consumer)

    async def retry(self, caller: Caller, id: str) -> Retried:
        row = await caller.read(self._row, id)
        await caller.write(Transaction.audit, "reject.retried", None, id, consumer=row.consumer)
        return Retried(count=1, published=await self.retrier.retry([row]))

    async def retry_all(self, caller: Caller, form: RejectBulkForm) -> Retried:
        filter, count = await self._begin(caller, form, "rejects.retried")
        if form.dry_run or not count:
            return Retried(count=count, published=0)
        published = [await self.retrier.retry(rows) async for rows in self._oldest_first(caller, filter)]
        return Retried(count=count, published=sum(published))

    async def discard_all(self, caller: Caller, form: RejectBulkForm) -> Count:
        filter, count = await self._begin(caller, form, "rejects.discarded")
        if form.dry_run or not count:
            return Count(count=count)
        pages = self._oldest_first(caller, filter)
        return Count(count=sum([await caller.write(self._remove, rows) async for rows in pages]))

    async def _begin(self, caller: Caller, form: RejectBulkForm, action: str) -> tuple[RejectFilter, int]:
        """Count those that match now. Any that come later are left alone, or the work might never end."""

        def count_up_to_newest(tx: Transaction) -> tuple[RejectFilter, int]:
            if not (newest := self._rows(tx, filter := _filter(form), Window(1))):
                return filter, 0
            return filter._replace(through=newest[0].id), self.store.count(tx.conn, filter)

        filter, count = await caller.read(count_up_to_newest)
        if count and not form.dry_run:
            await caller.write(Transaction.audit, action, None, form.consumer or "rejects", count=count)
        return filter, count

    async def _oldest_first(self, caller: Caller, filter: RejectFilter) -> AsyncIterator[list[RejectRow]]:
        cursor = None
        while rows := await caller.read(self._rows, filter, Window(BATCH, cursor, ascending=True)):
            yield rows
            cursor = rows[-1].id

    def _rows(self, tx: Transaction, filter: RejectFilter, window: Window) -> list[RejectRow]:
        tx.actor.require(Right.OPERATE)
        return self.store.page(tx.conn, filter, window)

    def _row(self, tx: Transaction, id: str) -> RejectRow:
        return lookups.found(next(iter(self._rows(tx, RejectFilter(id), Window(1))), None), "reject", id)

    def _remove(self, tx: Transaction, rows: list[RejectRow]) -> int:
        return self.store.remove(tx.conn, [row.id for row in rows])


def _filter(selection: RejectSelection) -> RejectFilter:
    return RejectFilter(None, selection.consumer, selection.account_id, selection.through)
