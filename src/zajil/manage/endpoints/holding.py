"""An endpoint's deliveries are held while it is switched off, and while its URL awaits verification.

The engine sees only `disabled_at`, which is set in both cases. These functions return the columns to write.
"""

import re
from collections.abc import Mapping
from typing import Any

from zajil.core.clock import Micros
from zajil.manage.endpoints.queries import NO_FAILURES, EndpointRow

_ON_SQS = re.compile(r"https://sqs(-fips)?\.[a-z]{2}(-[a-z]+)+-\d+\.amazonaws\.com(\.cn)?/")
_SENDING = {"disabled_at": None, "disabled_reason": None}


def address_to_verify(settings: Mapping[str, Any]) -> str | None:
    """Return the address of the customer's choosing to which these settings would send HTTP requests, if any."""
    if settings["internal"]:
        return None
    if settings["kind"] == "http":
        return str(settings["url"])
    place = settings["destination"] or {}
    address: str | None = place.get("endpoint_url") or place.get("queue_url")
    return None if address is None or _ON_SQS.match(address) else address


def disabled(now: Micros) -> dict[str, Any]:
    return {"disabled_at": now, "disabled_reason": "manual"}


def enabled(row: EndpointRow, now: Micros) -> dict[str, Any]:
    return {**NO_FAILURES, **(unverified(now, is_enabled=True) if row.awaiting_verification else _SENDING)}


def unverified(now: Micros, *, is_enabled: bool) -> dict[str, Any]:
    held = {"disabled_at": now, "disabled_reason": "unverified"} if is_enabled else {}
    return {"unverified_since": now, "challenge_at": now, **held}


def verified(row: EndpointRow) -> dict[str, Any]:
    return {"unverified_since": None, "challenge_at": None, **(_SENDING if row.enabled else {})}


def after_change(row: EndpointRow, changes: Mapping[str, Any], now: Micros, *, verifies: bool) -> dict[str, Any]:
    before = dict(row)
    address = address_to_verify(before | dict(changes))
    if address is None:
        return verified(row) if row.awaiting_verification else {}
    # An address that the operator chose stays trusted when it loses its `internal` mark.
    if verifies and address != address_to_verify(before | {"internal": False}):
        return unverified(now, is_enabled=row.enabled)
    return {}
