"""The audit log: who did what to which thing, and what those things are called."""

import re
from collections.abc import Collection

from zajil.core.roles import Right, Scope
from zajil.manage import lookups
from zajil.manage.access import queries
from zajil.manage.access.models import AuditEntry, AuditQuery, Named, WholeAuditQuery
from zajil.manage.endpoints import concealing
from zajil.manage.endpoints import queries as endpoints
from zajil.manage.paging import Page, page_of
from zajil.manage.transactions import Transaction

_KEY_OR_LINK = re.compile(r"(key|link)_[0-9A-Z]{26}")


def list_audit(tx: Transaction, account_id: str, query: AuditQuery) -> Page[AuditEntry]:
    scope = tx.actor.require(Right.MANAGE, account_id)
    lookups.account(tx.conn, account_id)
    return _page(tx, scope, query, with_deleted=False)


def list_whole_audit(tx: Transaction, query: WholeAuditQuery) -> Page[AuditEntry]:
    return _page(tx, tx.actor.require(Right.OPERATE, query.account_id), query, with_deleted=True)


def _page(tx: Transaction, scope: Scope, query: AuditQuery, *, with_deleted: bool) -> Page[AuditEntry]:
    rows = queries.audit_page(tx.conn, scope, query.window, action=query.action, with_deleted=with_deleted)
    return page_of(query, rows, lambda row: AuditEntry.model_validate(row.shown_to(tx.actor)))


def name_all(tx: Transaction, ids: Collection[str]) -> dict[str, Named]:
    """Those that have no name, or belong to another account, are left out. The maker of a link is named too."""
    found = _name(tx, scope := tx.actor.require(Right.MANAGE), ids)
    return _name(tx, scope, {it.maker for it in found.values() if it.maker}) | found


def actor_facts(tx: Transaction, account_id: str) -> dict[str, str]:
    """Return what a notice to the account may say of the caller. `notices.wording_of` puts it into words."""
    actor = tx.actor
    if actor.label or not _KEY_OR_LINK.fullmatch(actor.name):
        return {"actor": actor.label or actor.name}
    if actor.is_staff:
        return {"actor": "operator"}
    named = _name(tx, Scope(account_id), [actor.name]).get(actor.name)
    name = named and (_name_of_maker(tx, account_id, named.maker) if named.maker else named.name)
    return {"actor": actor.name} | ({"actor_name": name} if name else {})


def _name_of_maker(tx: Transaction, account_id: str, maker: str) -> str | None:
    if not _KEY_OR_LINK.fullmatch(maker):
        return None if maker == "operator" else maker
    named = _name(tx, Scope(account_id), [maker]).get(maker)
    return named.name if named else None


def _name(tx: Transaction, scope: Scope, ids: Collection[str]) -> dict[str, Named]:
    conn = tx.conn
    urls = {row.id: concealing.url_of(tx.actor, row) for row in endpoints.get_many(conn, scope, ids)}
    found = {id: Named("thing", name) for id, name in (urls | queries.names_of(conn, scope, ids)).items()}
    found |= {key.id: Named("key", key.name, key.role) for key in queries.keys_with_ids(conn, scope, ids)}
    for id in ids:
        if id not in found and _KEY_OR_LINK.fullmatch(id) and (made := queries.as_created(conn, scope, id)):
            name, role = made.details.get("name"), made.details.get("role")
            maker = None if name else made.actor
            found[id] = Named("key", name, role) if id.startswith("key") else Named("link", name, role, maker)
    return found
