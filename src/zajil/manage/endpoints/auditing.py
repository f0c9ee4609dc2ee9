"""The audit entry for a change to an endpoint's settings."""

from collections.abc import Sequence

from zajil.core.deliveries import MASK
from zajil.core.roles import Actor, Right, Scope
from zajil.db import privacy
from zajil.journal import changes
from zajil.manage import lookups
from zajil.manage.endpoints import concealing
from zajil.manage.endpoints.models import Endpoint, EndpointChange, shown_fields
from zajil.manage.endpoints.queries import EndpointRow
from zajil.manage.transactions import Transaction

_VIEWER = Actor("", "viewer")


def audit_change(tx: Transaction, before: EndpointRow, fields: Sequence[str]) -> None:
    """Call this once the change is saved."""
    rows = before, lookups.endpoint(tx.conn, Scope(), before.id)
    old, new = (_view(tx, row) for row in rows)
    old_masked, new_masked = (_view(tx, row).model_copy(update=concealing.settings_of(_VIEWER, row)) for row in rows)
    needed = Right.OPERATE if any(row.internal for row in rows) else Right.MANAGE
    changed = changes.masked(changes.between(old, new, EndpointChange), old_masked, new_masked, unless=needed)
    # The entry of the change that ends a private subscription would name the type.
    was_private = bool(old.private_types) and not privacy.types(tx.conn).isdisjoint(old.private_types)
    tx.audit(
        "endpoint.changed", before.account_id, before.id, changes=changed, operator_only=was_private, fields=fields
    )


def _view(tx: Transaction, row: EndpointRow) -> Endpoint:
    # Code may hold a token, so no reader gets it, and no earlier version of it is kept.
    return Endpoint.model_validate(
        shown_fields(row, public_url="", now=tx.now) | {"transformation": row.transformation and MASK}
    )
