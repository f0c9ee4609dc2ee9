"""The states of a delivery, and the record of one attempt."""

from dataclasses import dataclass
from typing import Literal, TypeAlias

from zajil.domain.clock import DAY, Micros

Status: TypeAlias = Literal["pending", "held", "delivered", "dead"]
"""`held` is never stored: it is a pending delivery whose endpoint is disabled."""

Phase: TypeAlias = Literal["ready", "waiting", "leased", "blocked"]
"""Where a pending delivery stands: due, waiting for its next attempt, in flight, or behind its ordering key."""

AttemptCause: TypeAlias = Literal[
    "http_status", "timeout", "dns", "connection", "tls", "blocked_address", "body_too_large", "internal"
]
Cause: TypeAlias = Literal[AttemptCause, "endpoint_disabled", "cancelled"]

HELD_FOR: Micros = 30 * DAY
DEAD_LETTERS_KEPT_FOR: Micros = 30 * DAY
MASK = "********"


@dataclass(slots=True, kw_only=True)
class Attempt:
    """One HTTP request made for a delivery. It holds no secret, so it is stored as it is."""

    id: str
    delivery_id: str
    number: int
    url: str
    started_at: Micros
    ended_at: Micros
    status_code: int | None
    cause: AttemptCause | None
    error: str | None
    signed_with: Literal["current", "previous"]
    request_headers: dict[str, str]
    response_headers: dict[str, str]
    """Names are in lower case."""
    response_body: bytes

    @property
    def succeeded(self) -> bool:
        return self.cause is None
