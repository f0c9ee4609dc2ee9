"""The endpoints that an account's overview points out."""

from sqlalchemy import Connection, case, func, select

from zajil.core.clock import Micros
from zajil.core.roles import Scope
from zajil.db import private_endpoints
from zajil.db.tables import accounts, endpoint_health, endpoints
from zajil.manage.endpoints.queries import FAILURE_COUNT


def troubled_endpoint_ids(conn: Connection, scope: Scope, *, secret_before: Micros, limit: int) -> list[str]:
    """Return the endpoints that are disabled, failing, or signed with an old secret, worst first."""
    is_disabled = endpoints.c.disabled_at.is_not(None)
    has_failed = (FAILURE_COUNT > 0) | endpoint_health.c.outage_since.is_not(None)
    accounts_secret_since = select(accounts.c.automation_secret_set_at).where(accounts.c.id == scope.account_id)
    secret_since = func.coalesce(endpoints.c.secret_set_at, accounts_secret_since.scalar_subquery())
    troubled = select(endpoints.c.id).where(
        endpoints.c.account_id == scope.account_id,
        endpoint_health.c.endpoint_id == endpoints.c.id,
        endpoints.c.deleted_at.is_(None),
        *private_endpoints.visible(conn, scope, endpoints.c.id),
        is_disabled | has_failed | (secret_since <= secret_before),
    )
    severity = case(
        (endpoints.c.disabled_reason != "manual", 0),
        (endpoint_health.c.outage_since.is_not(None), 1),
        (has_failed, 2),
        (is_disabled, 3),
        else_=4,
    )
    worst_first = troubled.order_by(severity, FAILURE_COUNT.desc(), endpoints.c.position)
    return list(conn.scalars(worst_first.limit(limit)))
