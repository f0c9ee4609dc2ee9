"""Sources: the places where providers send webhooks in."""

import json
from base64 import urlsafe_b64decode, urlsafe_b64encode
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

from zajil.core.clock import SECOND, Micros
from zajil.core.errors import Conflict, Forbidden, Invalid, NotFound, Unavailable
from zajil.core.roles import Actor, Right, Scope
from zajil.core.secrets import MAX_EARLIER_SECRETS
from zajil.db import installation
from zajil.engine import RequestLog, source_requests, with_credentials
from zajil.infra.crypto import Unreadable
from zajil.journal.changes import between
from zajil.manage import lookups, replaced_secrets
from zajil.manage.paging import Page, PageQuery, page_of
from zajil.manage.sources import queries
from zajil.manage.sources.models import NewSource, RequestQuery, Source, SourceChange, SourceRequest
from zajil.manage.sources.queries import SourceRow
from zajil.manage.transactions import Caller, Transaction
from zajil.providers import ADAPTERS
from zajil.providers.adapter import Adapter

_RESERVATION = "a source of {}: "


@dataclass(frozen=True)
class Sources:
    public_url: str
    request_log: RequestLog

    def create(self, tx: Transaction, account_id: str, form: NewSource, *, reserved_id: str | None = None) -> Source:
        """`reserved_id` is an id that the console made earlier, to show the URL before asking for the secret."""
        tx.actor.require(Right.MANAGE, account_id)
        if form.id is not None and not tx.actor.may(Right.OPERATE):
            raise Forbidden("Only the operator may choose a source's id.", field="id")
        options = ADAPTERS[form.adapter].clean_options(form.options)
        adapter = ADAPTERS[form.adapter].with_options(options)
        left_for_later = form.credentials is None and adapter.credential_names
        credentials = None if left_for_later else _merge(adapter, {}, form.credentials or {})
        position = tx.ids.new("src")
        id = form.id or reserved_id or position
        if id != position:
            installation.lock(tx.conn)
        lookups.account_for_change(tx.conn, account_id)
        if queries.is_taken(tx.conn, id):
            raise Conflict(f"The source {id!r} already exists. Choose another id.", field="id", code="already_exists")
        if form.default:
            _require_operator(tx.actor)
            _require_no_default(tx, form.adapter)
        if form.shared:
            _require_shareable(tx.actor, form.adapter)
            # Erasing an account removes its sources, but not what those assigned to other accounts.
            queries.remove_assignments(tx.conn, id)
        queries.create(
            tx.conn,
            id=id,
            account_id=account_id,
            position=position,
            name=form.name,
            adapter=form.adapter,
            options=options or None,
            allowed_source_ips=form.allowed_source_ips,
            is_default=form.default,
            shared=form.shared,
            tags_from=form.tags_from or None,
            tags_from_at=tx.now,
            created_at=tx.now,
        )
        if credentials is not None:
            sealed = tx.vault.seal(json.dumps(credentials))
            queries.replace_credentials(tx.conn, account_id, id, sealed, old_expires_at=None)
        tx.audit("source.created", account_id, id, adapter=form.adapter)
        return self.get(tx, id)

    def page(self, tx: Transaction, account_id: str, query: PageQuery) -> Page[Source]:
        scope = tx.actor.require(Right.MANAGE, account_id)
        lookups.account(tx.conn, account_id)
        return page_of(query, queries.page(tx.conn, scope, query.window), partial(self._view, tx), order="age")

    def get(self, tx: Transaction, id: str) -> Source:
        return self._view(tx, _find(tx, id))

    def change(
        self,
        tx: Transaction,
        id: str,
        form: SourceChange,
        *,
        precondition: Callable[[Source], None] | None = None,
        must_differ: bool = False,
        refuse_replaced: bool = False,
    ) -> Source:
        """`precondition` is given the stored source, under the lock, and raises to refuse the change.

        `must_differ` refuses credentials that are already current. The API accepts them, so that a retry is safe.
        `refuse_replaced` refuses any that the source had before.
        """
        tx.actor.require(Right.MANAGE)
        given = form.model_fields_set
        if "overlap_seconds" in given and "credentials" not in given:
            raise Invalid("This goes with new credentials. Give those too, or remove it.", field="overlap_seconds")
        row = lock(tx, id)
        before = self._view(tx, row)
        if precondition:
            precondition(before)
        plain = form.model_dump(include=given & {"name", "allowed_source_ips"})
        columns = {name: value for name, value in plain.items() if value != getattr(row, name)}
        changed = set(columns)
        if "tags_from" in given and form.tags_from != before.tags_from:
            columns |= {"tags_from": form.tags_from or None, "tags_from_at": tx.now}
            changed.add("tags_from")
        if "default" in given and form.default != row.is_default:
            _require_operator(tx.actor)
            if form.default:
                _require_no_default(tx, row.adapter)
            columns["is_default"] = form.default
            changed.add("default")
        if "shared" in given and form.shared != row.shared:
            if row.shared:
                reason = "A shared source stays so, since it holds several accounts' requests. Create another source."
                raise Invalid(reason, field="shared")
            _require_shareable(tx.actor, row.adapter)
            queries.remove_assignments(tx.conn, id)
            columns["shared"] = True
            changed.add("shared")
        if columns:
            queries.change(tx.conn, id, **columns)
        if given & {"options", "credentials"}:
            changed |= _change_verification(tx, row, form, must_differ=must_differ, refuse_replaced=refuse_replaced)
        after = self.get(tx, id)
        if changed:
            changes = between(before, after, SourceChange)
            tx.audit("source.changed", row.account_id, id, changes=changes, fields=sorted(changed))
        return after

    async def list_requests(self, caller: Caller, id: str, query: RequestQuery) -> Page[SourceRequest]:
        """The newest requests are still in memory, so they are written out first."""
        source = await caller.read(find_to_use, id)
        # If the database cannot be written, the requests that it already has can still be shown.
        with suppress(Unavailable):
            await self.request_log.flush()
        return await caller.read(_page_of_requests, source, query)

    def url_of(self, adapter: str, id: str) -> str:
        return f"{self.public_url}/api/v1/webhooks/{ADAPTERS[adapter].categories[0]}/{adapter}/{id}"

    def _view(self, tx: Transaction, row: SourceRow) -> Source:
        overlapping = (row.previous_expires_at or 0) > tx.now
        shown = {
            "url": self.url_of(row.adapter, row.id),
            "options": row.options or {},
            "tags_from": row.tags_from or [],
            "default": row.is_default,
            "previous_expires_at": row.previous_expires_at if overlapping else None,
        }
        return Source.model_validate(row._asdict() | shown)


def end_previous_credentials(tx: Transaction, id: str) -> None:
    row = lock(tx, id)
    if _end_earlier_credentials(tx, row):
        tx.audit("source.previous_credentials_ended", row.account_id, id)


def delete_source(tx: Transaction, id: str) -> None:
    account_id = lock(tx, id).account_id
    # The entry comes first, since it takes the source's name.
    tx.audit("source.deleted", account_id, id)
    queries.remove(tx.conn, account_id, id)


def account_of_source(tx: Transaction, id: str) -> str | None:
    row = queries.get(tx.conn, tx.actor.scope, id)
    return row.account_id if row else None


def reserve_id(tx: Transaction, account_id: str) -> str:
    """Make an id ahead of its source, since a provider may give out its secret only once it has the URL.

    Return a token for the form's address, where it survives a reload. It is encrypted, so nobody can choose an id.
    """
    vault = installation.token_vault(tx.conn, tx.vault)
    return urlsafe_b64encode(vault.seal(_RESERVATION.format(account_id) + tx.ids.new("src"))).decode()


def reserved_id(tx: Transaction, account_id: str, token: str) -> str | None:
    """Return `None` once a source has it."""
    prefix = _RESERVATION.format(account_id)
    with suppress(ValueError, Unreadable):
        if (text := installation.token_vault(tx.conn, tx.vault).open(urlsafe_b64decode(token))).startswith(prefix):
            id = text.removeprefix(prefix)
            return None if queries.is_taken(tx.conn, id) else id
    raise NotFound("There is no such page.")


def _page_of_requests(tx: Transaction, source: SourceRow, query: RequestQuery) -> Page[SourceRequest]:
    return page_of(
        query,
        source_requests.page(tx.conn, source.account_id, source.id, query.outcome, query.window),
        lambda row: SourceRequest.model_validate(row._asdict() | {"event_ids": json.loads(row.event_ids or "[]")}),
    )


def _find(tx: Transaction, id: str) -> SourceRow:
    return lookups.found(queries.get(tx.conn, tx.actor.require(Right.MANAGE), id), "source", id)


def find_to_use(tx: Transaction, id: str) -> SourceRow:
    """For anything more than looking at its settings. A shared source's log and credentials concern other accounts."""
    row = _find(tx, id)
    if row.shared and not tx.actor.may(Right.OPERATE):
        raise Forbidden("This source is shared, so only the operator may change or use it.", code="shared_source")
    return row


def lock(tx: Transaction, id: str) -> SourceRow:
    lookups.account_for_change(tx.conn, _find(tx, id).account_id)
    # Read it again, now that the account's lock keeps other changes out.
    return find_to_use(tx, id)


def _merge(adapter: Adapter, current: Mapping[str, str], changed: Mapping[str, str]) -> dict[str, str]:
    try:
        return adapter.merge_credentials(current, changed)
    except ValueError as error:
        raise Invalid(f"{error}.", field="credentials") from None


def _change_verification(
    tx: Transaction, row: SourceRow, form: SourceChange, *, must_differ: bool, refuse_replaced: bool
) -> set[str]:
    """Change the options and the credentials together, since the options say which credentials a source needs.

    Return the names of those that changed.
    """
    named, before = ADAPTERS[row.adapter], row.options or {}
    options = named.clean_options(form.options) if "options" in form.model_fields_set else before
    changed = set()
    if _change_credentials(tx, row, form, options, must_differ=must_differ, refuse_replaced=refuse_replaced):
        changed.add("credentials")
    if options != before:
        queries.replace_options(tx.conn, row.id, options, before=before)
        changed.add("options")
    return changed


def _change_credentials(
    tx: Transaction,
    row: SourceRow,
    form: SourceChange,
    options: dict[str, Any],
    *,
    must_differ: bool,
    refuse_replaced: bool,
) -> bool:
    before, adapter = (ADAPTERS[row.adapter].with_options(each) for each in (row.options, options))
    same_names = adapter.credential_names == before.credential_names
    left_for_later = not row.has_credentials and adapter.credential_names
    if (same_names or left_for_later) and "credentials" not in form.model_fields_set:
        return False
    if same_names and adapter.credential_names and not form.credentials:
        names = " and ".join(adapter.credential_names)
        raise Invalid(f"{adapter.name} takes {names}. Give what is new, or remove this.", field="credentials")
    whole = set(form.credentials) >= set(adapter.credential_names)
    sealed, current = queries.current_credentials(tx.conn, row.id), None
    # A whole new set needs nothing of the old one, and so can replace one that is damaged.
    with suppress(*([Unreadable] if whole else [])):
        current = json.loads(tx.vault.open(sealed)) if sealed else None
    credentials = _merge(adapter, {} if whole else current or {}, form.credentials)
    if must_differ and credentials == current:
        raise Invalid("These are already the current credentials.", field="credentials", code="same_secret")
    if credentials == current and options == (row.options or {}):
        return not form.overlap_seconds and _end_earlier_credentials(tx, row)
    old, new = set((current or {}).values()), set(credentials.values())
    replaced = replaced_secrets.including(tx.vault, queries.replaced_by_current(tx.conn, row.id), old - new)
    if refuse_replaced:
        replaced_secrets.refuse_if_among(tx.vault, replaced, new - old, field="credentials")
    # If the source verified nothing before, an overlap would keep it open to all. If it verifies nothing now, the
    # old credentials have no use.
    overlaps = before.credential_names and adapter.credential_names
    _replace_credentials(tx, row, credentials, replaced, overlap=form.overlap_seconds * SECOND if overlaps else 0)
    return True


def _end_earlier_credentials(tx: Transaction, row: SourceRow) -> bool:
    """Return whether any were still valid."""
    queries.erase_earlier_credentials(tx.conn, row.id)
    return (row.previous_expires_at or 0) > tx.now


def _replace_credentials(
    tx: Transaction, row: SourceRow, credentials: Mapping[str, str], replaced: bytes, *, overlap: Micros
) -> None:
    sealed = tx.vault.seal(json.dumps(credentials))
    if overlap and len(with_credentials(tx.conn, row.adapter, row.id, now=tx.now)) > MAX_EARLIER_SECRETS:
        raise Conflict(
            f"{MAX_EARLIER_SECRETS} earlier sets of credentials are still valid. Wait for one to expire, "
            "or end them all with overlap_seconds 0.",
            code="too_many_secrets",
        )
    queries.replace_credentials(
        tx.conn, row.account_id, row.id, sealed, old_expires_at=tx.now + overlap if overlap else None, replaced=replaced
    )


def _require_operator(actor: Actor) -> None:
    if not actor.may(Right.OPERATE):
        raise Forbidden("Only the operator may choose an adapter's default source.", field="default")


def _require_shareable(actor: Actor, adapter: str) -> None:
    if not actor.may(Right.OPERATE):
        raise Forbidden("Only the operator may share a source between accounts.", field="shared")
    if not ADAPTERS[adapter].can_be_shared:
        able = ", ".join(name for name, each in ADAPTERS.items() if each.can_be_shared)
        raise Invalid(f"Only a source of {able} can tell whose an event is. Remove this.", field="shared")


def _require_no_default(tx: Transaction, adapter: str) -> None:
    """A new default never displaces a live one, since that would hand one account's webhooks to another."""
    if (holder := queries.default_of(tx.conn, adapter)) is None:
        return
    if queries.get(tx.conn, Scope(), holder):
        raise Conflict(
            f"{holder} is already the default {adapter} source. Set its default to false first.",
            field="default",
            code="default_taken",
        )
    # The holder's account is deleted, and not yet erased.
    queries.change(tx.conn, holder, is_default=False)
