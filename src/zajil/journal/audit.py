"""The audit log's rows: what is stored with an entry, who gets it as an event, and what outlasts its account."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from sqlalchemy import Connection, Text, bindparam, case, cast, func, insert, select, union_all, update

from zajil.core.clock import Micros, rfc3339
from zajil.core.events import AUDIT_RECORDED
from zajil.core.roles import Actor, Role
from zajil.core.urls import origin
from zajil.db import privacy, private_endpoints
from zajil.db.tables import audit, endpoints, sources
from zajil.db.tables.deliveries import DELIVERY_TABLES
from zajil.journal.changes import Changes, shown_to

# The kinds of action whose target may be an endpoint. An account or a source could have the same id.
_ON_ENDPOINTS = ("endpoint.", "secret.", "headers.", "deliveries.")
AUDITED_ENDPOINT_ID = case(
    *((audit.c.action.startswith(kind), audit.c.target) for kind in _ON_ENDPOINTS),
    else_=audit.c.details["endpoint_id"].as_string(),
)
# These hold only Zajil's own ids, codes, counts and times. Any other detail may be personal, and goes with its account.
_IMPERSONAL = frozenset(
    {"fields", "role", "adapter", "reason", "status", "status_code", "cause", "type", "format", "count"}
    | {"endpoint_id", "event_id", "event_ids", "since", "until", "expires_at", "overlap_seconds", "include_older"}
)


class AuditRow(NamedTuple):
    id: str
    account_id: str | None
    at: Micros
    actor: str
    actor_label: str | None
    actor_role: Role | None
    action: str
    target: str
    target_name: str | None
    details: dict[str, Any]
    changes: Changes | None
    private: bool | None
    deleted_account_id: str | None = None

    def shown_to(self, reader: Actor | None) -> dict[str, Any]:
        """Return the entry as the API and `zajil.audit.recorded` give it."""
        fields = self._asdict()
        del fields["private"], fields["deleted_account_id"]
        return fields | {
            "account_id": self.account_id or self.deleted_account_id,
            "account_deleted": self.deleted_account_id is not None,
            "at": rfc3339(self.at),
            "changes": shown_to(reader, self.changes),
        }


def add(conn: Connection, row: AuditRow) -> None:
    conn.execute(insert(audit), row._asdict())


def is_private_action(conn: Connection, action: str, target: str, details: Mapping[str, Any]) -> bool:
    """Whether such an entry would tell an account of a private endpoint, or of an event of a private type."""
    if not (types := privacy.types(conn)):
        return False
    endpoint_id, type = target if action.startswith(_ON_ENDPOINTS) else details.get("endpoint_id"), details.get("type")
    if action.startswith("delivery."):
        its = (
            select(endpoints.c.id, table.c.type).where(table.c.id == target, endpoints.c.key == table.c.endpoint_key)
            for table in DELIVERY_TABLES
        )
        endpoint_id, type = conn.execute(union_all(*its)).one()
    return type in types or bool(endpoint_id and private_endpoints.among(conn, [endpoint_id]))


def name_of_target(conn: Connection, action: str, account_id: str | None, target: str) -> str | None:
    """An endpoint goes by its origin, since the rest of its URL may be a password."""
    if action.startswith(_ON_ENDPOINTS):
        its = select(endpoints.c.url).where(endpoints.c.id == target, endpoints.c.account_id == account_id)
        return origin(url) if (url := conn.scalar(its)) else None
    if action.startswith("source."):
        name: str | None = conn.scalar(
            select(func.coalesce(sources.c.name, sources.c.adapter)).where(sources.c.id == target)
        )
        return name
    return None


def is_streamed(conn: Connection, operator_account: str) -> bool:
    names_it = cast(endpoints.c.event_types, Text).contains(f'"{AUDIT_RECORDED}"')
    live = endpoints.c.account_id == operator_account, endpoints.c.deleted_at.is_(None)
    return conn.scalar(select(endpoints.c.id).where(*live, names_it).limit(1)) is not None


def anonymise_some(conn: Connection, account_id: str, *, limit: int) -> int:
    """Hand up to `limit` of a deleted account's entries to the operator, and return how many that was."""
    own = select(*audit.c["id", "details"]).where(audit.c.account_id == account_id).limit(limit)
    rows = [
        {"entry_id": id, "kept": {name: value for name, value in details.items() if name in _IMPERSONAL}}
        for id, details in conn.execute(own)
    ]
    if rows:
        cleared = dict.fromkeys(("account_id", "actor_label", "target_name", "changes"))
        each = update(audit).where(audit.c.id == bindparam("entry_id"))
        conn.execute(each.values(**cleared, deleted_account_id=account_id, details=bindparam("kept")), rows)
    return len(rows)
