"""Create, read, change and delete accounts, and read the notices that their admins were sent."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from zajil.core.errors import Forbidden
from zajil.core.profiles import new_secret
from zajil.core.roles import Right
from zajil.db import installation, private_endpoints
from zajil.journal.changes import between
from zajil.journal.notices import Wording as Wording
from zajil.journal.notices import wording_of as wording_of
from zajil.manage import lookups
from zajil.manage.access.keyring import Keyring
from zajil.manage.access.queries import remove_keys_within
from zajil.manage.accounts import erasure, queries
from zajil.manage.accounts.models import Account, AccountChange, AccountHealth, AccountQuery, Limits, NewAccount, Notice
from zajil.manage.accounts.queries import AccountRow
from zajil.manage.endpoints import queries as endpoints
from zajil.manage.paging import Page, PageQuery, page_of
from zajil.manage.transactions import Caller, Transaction


@dataclass(frozen=True)
class Accounts:
    default_limits: Limits
    keyring: Keyring

    def create(self, tx: Transaction, form: NewAccount) -> Account:
        tx.actor.require(Right.OPERATE)
        # Ids and uids share one namespace, which no single unique index covers.
        installation.lock(tx.conn)
        erasure.require_unused(queries.get_even_if_deleted(tx.conn, form.id), "account")
        lookups.require_free_name(queries.with_uid(tx.conn, form.id), by=form.id, noun="account", field="id")
        _require_free_uid(tx, form.id, form.uid)
        row = queries.create(
            tx.conn,
            **form.model_dump(exclude={"limits"}),
            **self.default_limits.model_dump() | form.limits.model_dump(exclude_unset=True),
            position=tx.ids.new("pos"),
            automation_secret=tx.vault.seal(new_secret("base64url")),
            automation_secret_set_at=tx.now,
            created_at=tx.now,
        )
        tx.audit("account.created", form.id, form.id)
        return _view(tx, row)

    def mark_deleted(self, tx: Transaction, id: str) -> None:
        """The account is gone once this commits. The erasure job removes its rows."""
        tx.actor.require(Right.OPERATE)
        lookups.account_for_change(tx.conn, id, deleted_at=tx.now, uid=None)
        if private_endpoints.any_for_all_accounts(tx.conn, id):
            installation.mark_catalogue_changed(tx.conn)
        endpoints.mark_account_deleted(tx.conn, id, now=tx.now)
        remove_keys_within(tx.conn, id)
        tx.audit("account.deleted", id, id)
        tx.after_commit(self.keyring.forget)

    async def delete(self, caller: Caller, id: str) -> None:
        await caller.write(self.mark_deleted, id)
        await erasure.begin(caller, erasure.erase_some_of_account, id)


def list_accounts(tx: Transaction, query: AccountQuery) -> Page[Account]:
    scope = tx.actor.require(Right.READ)
    listed = queries.page(tx.conn, scope, query.window, search=query.search, trouble_first=query.trouble_first)
    views = _views(tx, queries.get_many(tx.conn, [each.id for each in listed]))
    return page_of(query, listed, lambda each: views[each.id], order="cursor")


def get_account(tx: Transaction, id: str) -> Account:
    tx.actor.require(Right.READ, id)
    return _view(tx, lookups.account(tx.conn, id))


def change_account(
    tx: Transaction, id: str, form: AccountChange, *, precondition: Callable[[Account], None] | None = None
) -> Account:
    """`precondition` sees the account as it stands, under the lock, and raises to refuse the change."""
    tx.actor.require(Right.OWN, id)
    is_operator = tx.actor.may(Right.OPERATE)
    changes = form.model_dump(exclude_unset=True, exclude={"limits"})
    limits = form.limits.model_dump(exclude_unset=True)
    if form.uid is not None and is_operator:
        installation.lock(tx.conn)
    before = lookups.account_for_change(tx.conn, id)
    if precondition:
        precondition(_view(tx, before))
    if not is_operator and any(limit != getattr(before, name) for name, limit in limits.items()):
        raise Forbidden("Only the operator may change an account's limits.", field="limits")
    if changes.get("uid", before.uid) != before.uid:
        if not is_operator:
            raise Forbidden("Only the operator may change an account's uid.", field="uid")
        _require_free_uid(tx, id, form.uid)
    present = before._asdict() | {"metadata": before.metadata or {}}
    differing = [name for name, value in (changes | limits).items() if value != present[name]]
    if not differing:
        return _view(tx, before)
    after = _view(tx, lookups.account_for_change(tx.conn, id, **changes, **limits, updated_at=tx.now))
    changed = between(_view(tx, before), after, AccountChange)
    tx.audit("account.changed", id, id, changes=changed, fields=sorted(changed))
    return after


def _require_free_uid(tx: Transaction, id: str, uid: str | None) -> None:
    if uid is not None:
        for holder in (queries.get(tx.conn, uid), queries.with_uid(tx.conn, uid)):
            lookups.require_free_name(holder, by=id, noun="account", field="uid")


def _view(tx: Transaction, row: AccountRow) -> Account:
    return _views(tx, [row])[row.id]


def _views(tx: Transaction, rows: Sequence[AccountRow]) -> dict[str, Account]:
    failing, disabled, unverified = queries.trouble(tx.conn, tx.actor.scope, [row.id for row in rows])
    views = {}
    for row in rows:
        health = AccountHealth(
            failing_endpoints=failing[row.id],
            disabled_endpoints=disabled[row.id],
            unverified_endpoints=unverified[row.id],
        )
        shown = {"limits": Limits.model_validate(row), "metadata": row.metadata or {}, "health": health}
        views[row.id] = Account.model_validate(row._asdict() | shown)
    return views


def list_notices(tx: Transaction, account_id: str | None, query: PageQuery) -> Page[Notice]:
    """With no account, these are everyone's notices, which only staff may read."""
    scope = tx.actor.require(Right.READ, account_id) if account_id else tx.actor.require_staff()
    return page_of(query, queries.page_of_notices(tx.conn, scope, query.window), lambda notice: notice)
