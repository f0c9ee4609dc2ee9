"""Read the requests that a source refused, verify them again, or discard them."""

import re
from dataclasses import dataclass, replace
from functools import partial

from zajil.core.deliveries import MASK
from zajil.core.errors import Forbidden
from zajil.core.roles import Right
from zajil.db import privacy
from zajil.engine import RefusedRow, SourceInbox, open_refused, opened_credentials, refused_requests, with_credentials
from zajil.manage import lookups
from zajil.manage.events.models import Count
from zajil.manage.paging import Page, PageQuery, Window, page_of
from zajil.manage.readings import VIEWED
from zajil.manage.sources.models import RefusedRequest, RefusedRequestDetail, RequestChoice, RetriedRequests
from zajil.manage.sources.queries import SourceRow
from zajil.manage.sources.service import find_to_use
from zajil.manage.transactions import Caller, Transaction
from zajil.providers import ADAPTERS
from zajil.providers.adapter import Adapter, Refusal, Request
from zajil.providers.forwarding import credential_headers
from zajil.providers.guide import guide_to

_QUERY_VALUE = re.compile(r"=[^&]+")
_INBOUND_PATH = "/api/v1/webhooks/"


@dataclass(frozen=True)
class RefusedRequests:
    public_url: str
    inbox: SourceInbox

    async def retry(self, caller: Caller, source_id: str, form: RequestChoice) -> RetriedRequests:
        """Go from the oldest. One is removed only after its events are stored, so this can be repeated."""
        source, rows = await caller.read(_chosen, source_id, form)
        accepted = refused = event_count = 0
        for row in rows:
            if (request := await caller.read(_opened, row.id)) is None:
                continue
            try:
                event_count += await self.inbox.retry(source.adapter, row, self._at_public_url(request))
            except Refusal as refusal:
                refused += 1
                if (refusal.code, refusal.reason) != (row.code, row.reason):
                    await caller.write(_replace_reason, row.id, refusal)
            else:
                accepted += 1
                await caller.write(self._remove, source, [row.id])

        def record(tx: Transaction) -> RetriedRequests:
            if accepted:
                tx.audit("source.requests_retried", source.account_id, source.id, count=accepted)
            return RetriedRequests(accepted=accepted, refused=refused, event_count=event_count)

        return await caller.change(record)

    def discard(self, tx: Transaction, source_id: str, form: RequestChoice) -> Count:
        source = find_to_use(tx, source_id)
        if count := self._remove(tx, source, form.ids):
            tx.audit("source.requests_discarded", source.account_id, source.id, count=count)
        return Count(count=count)

    def _remove(self, tx: Transaction, source: SourceRow, ids: list[str] | None) -> int:
        tx.after_commit(partial(self.inbox.refused.forget_room, source.id))
        return refused_requests.remove(tx.conn, source.account_id, source.id, ids)

    def _at_public_url(self, request: Request) -> Request:
        """Twilio signs the URL, so what was mended may be ZAJIL_PUBLIC_URL."""
        _, path, rest = request.url.partition(_INBOUND_PATH)
        return replace(request, url=self.public_url + path + rest) if path else request


def list_refused(tx: Transaction, source_id: str, query: PageQuery) -> Page[RefusedRequest]:
    source = find_to_use(tx, source_id)
    rows = refused_requests.page(tx.conn, source.account_id, source.id, query.window)
    return page_of(query, rows, lambda row: RefusedRequest.model_validate(row._asdict()))


def get_refused(tx: Transaction, id: str) -> RefusedRequestDetail:
    scope = tx.actor.require(Right.MANAGE)
    row = refused_requests.get(tx.conn, id)
    row = lookups.found(row if row and scope.account_id in (None, row.account_id) else None, "request", id)
    source = find_to_use(tx, row.source_id)
    adapter = ADAPTERS[source.adapter].with_options(source.options)
    if any(_could_make(adapter, type) for type in privacy.hidden_from(tx.conn, scope)):
        raise Forbidden("This source's requests may hold events of a private type.", code="private_type")
    request = adapter.without_token(lookups.found(_opened(tx, id), "request", id))

    body, masked = request.body.decode(errors="replace"), credential_headers(adapter, request.headers)
    headers = {name: MASK if name in masked else value for name, value in request.headers.items()}
    # Options that look for a token in the wrong place leave it in a place that is not masked.
    sets = opened_credentials(with_credentials(tx.conn, source.adapter, source.id, now=tx.now), tx.vault)
    for secret in (value for each, _ in sets for name, value in each.items() if name != "username"):
        body = body.replace(secret, MASK)
        headers = {name: value.replace(secret, MASK) for name, value in headers.items()}
    url = _QUERY_VALUE.sub(f"={MASK}", request.url)
    tx.audit_reading(VIEWED, row.account_id, id)
    return RefusedRequestDetail(**row._asdict(), method=request.method, url=url, headers=headers, body=body)


def _could_make(adapter: Adapter, type: str) -> bool:
    return type.startswith(f"{adapter.type_prefix or adapter.name}.") or type in guide_to(adapter.name).renamed.values()


def _chosen(tx: Transaction, source_id: str, form: RequestChoice) -> tuple[SourceRow, list[RefusedRow]]:
    source, everything = find_to_use(tx, source_id), Window(refused_requests.MOST_PER_SOURCE, ascending=True)
    return source, refused_requests.page(tx.conn, source.account_id, source.id, everything, form.ids)


def _opened(tx: Transaction, id: str) -> Request | None:
    sealed = refused_requests.sealed(tx.conn, id)
    return open_refused(tx.vault, sealed) if sealed else None


def _replace_reason(tx: Transaction, id: str, refusal: Refusal) -> None:
    refused_requests.replace_reason(tx.conn, id, refusal.code, refusal.reason)
