"""The states of a delivery, and the record of one attempt."""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple, TypeAlias

from zajil.core.clock import DAY, Micros
from zajil.core.events import Event

Status: TypeAlias = Literal["pending", "held", "delivered", "dead", "skipped"]
"""`held` is never stored: it is a pending delivery whose endpoint is disabled.

`skipped` is one that its endpoint's transformation cancelled, or a replayed `filter_failed` that did not match.
"""

Phase: TypeAlias = Literal["queued", "leased", "blocked", "scheduled"]
"""A pending delivery waits for its time or a slot, is in flight, is behind its ordering key, or before `deliver_at`."""

AttemptCause: TypeAlias = Literal[
    "http_status",
    "timeout",
    "dns",
    "connection",
    "tls",
    "tls_handshake",
    "client_certificate",
    "blocked_address",
    "body_too_large",
    "internal",
    "transformation_failed",
    "oauth2",
    "proxy",
    "rejected",
    "wrong_credentials",
    "no_such_destination",
    "not_permitted",
    "throttled",
    "invalid_message",
    "service_error",
    "unverified",
]
"""`tls` means that the server's certificate was refused, and `rejected` that a poller reported a failure."""
Cause: TypeAlias = Literal[AttemptCause, "endpoint_disabled", "cancelled", "not_polled", "filter_failed"]

OWN_REFUSALS: frozenset[AttemptCause] = frozenset(
    {"blocked_address", "body_too_large", "internal", "transformation_failed", "proxy", "invalid_message", "unverified"}
)
"""Failures on Zajil's side or of one message, which neither slow the endpoint nor help to disable it."""

HELD_FOR: Micros = 30 * DAY
DEAD_LETTERS_KEPT_FOR: Micros = 30 * DAY
MASK = "********"


@dataclass(slots=True)
class Delivery:
    """One event on its way to one endpoint."""

    id: str
    account_id: str
    endpoint_id: str
    event: Event
    size: int
    """The bytes of the event's data, or of the body that replaces it. Neither is read until the worker has room."""
    queued_at: Micros
    endpoint_key: int = 0
    ordering_key: str | None = None
    """Set only for an ordered endpoint."""
    run_url: str | None = None
    run_basic_auth: bytes | None = None
    seq: int | None = None
    """Its place in its ordering group."""
    due_at: Micros = 0
    step: int = 0
    """How many of the retry schedule's delays it has used."""
    attempt_count: int = 0
    is_manual: bool | None = None
    """Whether a person asked for its next attempt."""
    fallback_secret: int | None = None
    crashes: int = 0
    """How many claims in a row ended with no attempt recorded."""
    rendering: int | None = None
    """The number of the committed rendering that its attempts carry until it is replayed or outdated."""
    resume_at: Micros | None = None
    """When it was due before a recovery brought it forward. An attempt before then is an extra one."""
    lease_token: int | None = None
    account_key: int = 0
    """Only a new one has this, to be inserted with."""
    batch_id: str | None = None
    is_of_deleted_account: bool = False
    """Whether its event's account was deleted before the claim. Only an endpoint for all accounts outlives that."""


class Timings(NamedTuple):
    """Where an attempt's time went. A step that was not needed, or not reached, is `None`."""

    dns: Micros | None = None
    connect: Micros | None = None
    tls: Micros | None = None
    wait: Micros | None = None


NO_TIMINGS = Timings()


class Answer(NamedTuple):
    """What a reply means, whatever the kind of destination. A failure is retried unless it is `refused`."""

    replied: bool = False
    """The destination was reached and answered, so it may take more at once."""
    refused: bool = False
    """This message will never be taken."""
    gone: bool = False
    """The destination wants no more messages. It may say so on a success too."""
    throttled: bool = False
    overwhelmed: bool = False
    """It should be sent fewer at once."""
    wrong_secret: bool = False
    """It may take the message under an earlier signing secret."""
    retry_after: float = 0
    """The wait that it asked for, in microseconds, before any limit of the profile's."""
    pauses: bool = False
    """Whether that wait is for all of the endpoint's deliveries."""
    too_large: bool = False
    """It may take a smaller batch."""


ACCEPTED = Answer(replied=True)

_NO_ANSWER = Answer()
_ANSWER_BY_CAUSE: dict[AttemptCause | None, Answer] = {
    None: ACCEPTED,
    "timeout": Answer(overwhelmed=True),
    "oauth2": Answer(overwhelmed=True),
    "service_error": Answer(replied=True, overwhelmed=True),
    "throttled": Answer(replied=True, throttled=True, overwhelmed=True),
    "blocked_address": Answer(refused=True),
    "body_too_large": Answer(refused=True),
    "invalid_message": Answer(refused=True),
    "transformation_failed": Answer(refused=True),
    "unverified": Answer(refused=True),
}


@dataclass(slots=True, kw_only=True)
class Attempt:
    """One request made for a delivery, or handed to a poller. It holds no secret, so it is stored as it is."""

    id: str
    delivery_id: str
    number: int
    url: str
    started_at: Micros
    ended_at: Micros
    status_code: int | None
    cause: AttemptCause | None
    error: str | None
    """What went wrong, in words. On a success, it notes a flaw in the reply."""
    signed_with: Literal["current", "previous"]
    request_headers: dict[str, str]
    response_headers: dict[str, str]
    """Names are in lower case."""
    response_body: bytes
    timings: Timings = NO_TIMINGS
    method: str = "POST"
    rendering: int | None = None
    event_version: int | None = None
    """The version that it sent, if its type had several. A replay may be in another."""
    is_in_envelope: bool = field(default=False, compare=False)
    """Whether the request was its profile's envelope, sent to the endpoint's own URL."""
    stated_answer: Answer | None = None
    """The destination's own, where the reply says more than the cause does. It is not stored."""
    request_id: str | None = field(default=None, compare=False)
    """The same for all the attempts that one request made, if it carried several deliveries. It is not stored."""
    batch_id: str | None = field(default=None, compare=False)
    """The batch that was sent. Its delivery is in another by the time it is recorded, if the reply split that."""
    is_polled: bool = field(default=False, compare=False)
    """Whether a poller fetched the request, so that no server was called. It is not stored."""

    @property
    def answer(self) -> Answer:
        return self.stated_answer or _ANSWER_BY_CAUSE.get(self.cause, _NO_ANSWER)

    @property
    def succeeded(self) -> bool:
        return self.cause is None
