"""API keys."""

from zajil.core.clock import from_datetime, rfc3339
from zajil.core.errors import Invalid
from zajil.core.roles import Right, Scope
from zajil.infra.crypto import fingerprint
from zajil.infra.settings.data_dir import new_key
from zajil.manage import lookups
from zajil.manage.access import queries
from zajil.manage.access.expiry import time_to_warn
from zajil.manage.access.keyring import Keyring
from zajil.manage.access.models import ApiKey, CreatedKey, NewKey
from zajil.manage.access.queries import KeyRow
from zajil.manage.paging import Page, PageQuery, page_of
from zajil.manage.transactions import Transaction


def create_key(tx: Transaction, form: NewKey) -> CreatedKey:
    right = Right.OPERATE if form.role in ("operator", "publisher", "metrics", "catalogue") else Right.OWN
    return issue(tx, tx.actor.require(right, form.account_id), form)


def issue(tx: Transaction, scope: Scope, form: NewKey) -> CreatedKey:
    """The caller has checked that the actor may make this key."""
    _check_scope(form, scope)
    expires_at = from_datetime(form.expires_at) if form.expires_at else None
    if expires_at is not None and expires_at <= tx.now:
        raise Invalid("This time has passed. Use one in the future.", field="expires_at")
    account_id, key = scope.account_id, new_key()
    if form.endpoint_id:
        account_id = lookups.endpoint_for_change(tx.conn, scope, form.endpoint_id).account_id
    elif account_id:
        lookups.account_for_change(tx.conn, account_id)
    row = KeyRow(
        **form.model_dump(exclude={"account_id", "expires_at"}),
        account_id=account_id,
        id=tx.ids.new("key"),
        hash=fingerprint(key),
        from_portal=tx.actor.is_bound_by_portal,
        created_at=tx.now,
        expires_at=expires_at,
        warn_at=expires_at and time_to_warn(expires_at, now=tx.now),
    )
    queries.add_key(tx.conn, row)
    tx.audit("key.created", account_id, row.id, **_description(row))
    return CreatedKey.model_validate(row._asdict() | {"key": key})


def list_keys(tx: Transaction, query: PageQuery, account_id: str | None = None) -> Page[ApiKey]:
    scope = tx.actor.require(Right.OWN, account_id)
    rows = queries.page_of_keys(tx.conn, scope, query.window, with_publishers=tx.actor.may(Right.OPERATE))
    return page_of(query, rows, ApiKey.model_validate)


def get_key(tx: Transaction, id: str) -> ApiKey:
    return ApiKey.model_validate(lookups.found(queries.get_key(tx.conn, tx.actor.require(Right.OWN), id), "key", id))


def delete_key(tx: Transaction, keyring: Keyring, id: str) -> None:
    remove(tx, tx.actor.require(Right.OWN), keyring, id)


def remove(tx: Transaction, scope: Scope, keyring: Keyring, id: str) -> None:
    """The caller has checked that the actor may delete this key."""
    row = lookups.found(queries.remove_key(tx.conn, scope, id), "key", id)
    if row.endpoint_id:
        lookups.endpoint_to_use(tx.conn, scope, row.endpoint_id)
    tx.audit("key.deleted", row.account_id, id, **_description(row))
    tx.after_commit(keyring.forget)


def _description(key: KeyRow) -> dict[str, str]:
    """The audit log names an actor by key id, so it must still say whose that was once the key is gone."""
    described = {name: value for name in ("role", "name", "endpoint_id") if (value := getattr(key, name))}
    return described | ({"expires_at": rfc3339(key.expires_at)} if key.expires_at else {})


def _check_scope(form: NewKey, scope: Scope) -> None:
    if form.role == "plugin" and not form.endpoint_id:
        raise Invalid("A plugin key is for one endpoint. Name it.", field="endpoint_id")
    if form.role != "plugin" and form.endpoint_id:
        raise Invalid("Only a plugin key is for one endpoint. Remove this.", field="endpoint_id")
    if form.role == "operator" and form.account_id:
        raise Invalid("An operator key covers every account. Remove this, or use the owner role.", field="account_id")
    if form.role in ("metrics", "catalogue") and form.account_id:
        raise Invalid(f"A {form.role} key belongs to no account. Remove this.", field="account_id")
    if form.role in ("owner", "admin") and not scope.account_id:
        raise Invalid(f"The {form.role} role is for one account. Name it.", field="account_id")
