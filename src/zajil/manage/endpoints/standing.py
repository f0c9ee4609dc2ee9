"""How an endpoint stands now, for what is said about its deliveries and its notices."""

from typing import NamedTuple

from zajil.core.roles import Right
from zajil.manage import lookups
from zajil.manage.accounts.models import Notice
from zajil.manage.endpoints import queries
from zajil.manage.transactions import Transaction


class Standing(NamedTuple):
    """A plugin's key, which may not read its endpoint's settings, may know this much."""

    id: str
    kind: str
    enabled: bool
    disabled_reason: str | None


def standing_of(tx: Transaction, id: str) -> Standing:
    row = lookups.endpoint(tx.conn, tx.actor.require(Right.READ_DELIVERIES), id)
    return Standing(row.id, row.kind, row.enabled, row.disabled_reason)


def sequel_to(tx: Transaction, notice: Notice) -> str | None:
    """If a notice about an endpoint no longer holds, return which of `journal.notices.SEQUELS` does."""
    row = queries.get(tx.conn, tx.actor.require(Right.READ, notice.account_id), notice.facts["endpoint_id"])
    if row is None:
        return "deleted" if notice.kind in ("endpoint.outage", "endpoint.unverified") else None
    match notice.kind:
        case "endpoint.outage" if row.outage_since is None:
            return "recovered"
        case "endpoint.gone" | "endpoint.failing" if row.enabled:
            return "enabled"
        case "endpoint.unverified" if not row.awaiting_verification:
            return "verified"
        case "certificate.expiring" if notice.facts["expires_at"] not in (row.tls_summary or {}).values():
            return "renewed"
    return None
