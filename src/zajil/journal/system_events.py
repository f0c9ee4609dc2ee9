"""The events that Zajil publishes about itself.

Each is stored as pending in the transaction of its cause. A job then publishes it, if an endpoint subscribes to it.
"""

import json
from typing import NamedTuple

from zajil.core.deliveries import Cause
from zajil.core.events import AUDIT_RECORDED

ENDPOINT_DISABLED = "zajil.endpoint.disabled"
ENDPOINT_FAILING = "zajil.endpoint.failing"
ENDPOINT_RECOVERED = "zajil.endpoint.recovered"
DELIVERY_DEAD = "zajil.delivery.dead"
SECRET_REVOKED = "zajil.secret.revoked"
TYPES = (ENDPOINT_DISABLED, ENDPOINT_FAILING, ENDPOINT_RECOVERED, DELIVERY_DEAD, SECRET_REVOKED, AUDIT_RECORDED)


class DeadLetter(NamedTuple):
    """The data of a `zajil.delivery.dead`."""

    delivery_id: str
    account_id: str
    endpoint_id: str
    event_id: str
    event_type: str
    cause: Cause | None
    status_code: int | None


def is_operators_copy(account_id: str, type: str, data: bytes) -> bool:
    """Whether this account's system event is about another's endpoint. Endpoints for all accounts get the original."""
    return type != AUDIT_RECORDED and bool(json.loads(data).get("account_id", account_id) != account_id)
