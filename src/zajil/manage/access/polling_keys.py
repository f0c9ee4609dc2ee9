"""The keys of one polling endpoint, which is of no use without one.

Other keys are for an owner to manage. These are for an admin too, since they can do less than any endpoint that an
admin adds: they only fetch and read that endpoint's deliveries.
"""

from zajil.core.errors import NotFound
from zajil.core.roles import Right, Scope
from zajil.manage import lookups
from zajil.manage.access import keys, queries
from zajil.manage.access.keyring import Keyring
from zajil.manage.access.models import ApiKey, CreatedKey, NewKey
from zajil.manage.paging import Page, PageQuery, page_of
from zajil.manage.transactions import Transaction


def create_key(tx: Transaction, endpoint_id: str) -> CreatedKey:
    return keys.issue(tx, _scope_of(tx, endpoint_id), NewKey(role="plugin", endpoint_id=endpoint_id))


def list_keys(tx: Transaction, endpoint_id: str, query: PageQuery) -> Page[ApiKey]:
    _scope_of(tx, endpoint_id)
    return page_of(query, queries.page_of_endpoint_keys(tx.conn, endpoint_id, query.window), ApiKey.model_validate)


def get_key(tx: Transaction, endpoint_id: str, id: str) -> ApiKey:
    row = queries.get_key(tx.conn, _scope_of(tx, endpoint_id), id)
    return ApiKey.model_validate(lookups.found(row if row and row.endpoint_id == endpoint_id else None, "key", id))


def delete_key(tx: Transaction, keyring: Keyring, endpoint_id: str, id: str) -> None:
    keys.remove(tx, tx.actor.scope, keyring, get_key(tx, endpoint_id, id).id)


def _scope_of(tx: Transaction, endpoint_id: str) -> Scope:
    scope = tx.actor.require(Right.MANAGE)
    if lookups.endpoint_to_use(tx.conn, scope, endpoint_id).kind != "polling":
        raise NotFound.of("polling endpoint", endpoint_id)
    return scope
