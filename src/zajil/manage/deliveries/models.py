"""Deliveries and attempts as callers ask for them and read them."""

from typing import Literal, TypeAlias

from pydantic import Field

from zajil.core.clock import MILLISECOND, Micros
from zajil.core.deliveries import Attempt, AttemptCause, Cause, Status
from zajil.core.forms import ChosenId, EventType, Form, GivenTime, StoredTime, View
from zajil.core.headers import signature_headers
from zajil.core.profiles import Profile
from zajil.core.urls import origin
from zajil.engine import DeliveryRow
from zajil.manage.endpoints import concealing
from zajil.manage.paging import PageQuery

WaitingFor: TypeAlias = Literal[
    "reply", "endpoint_enabled", "earlier_delivery", "next_attempt", "rate_limit", "slot", "poll"
]


class DeliveryFilter(Form):
    endpoint_id: ChosenId | None = None
    event_id: ChosenId | None = None
    type: EventType | None = None
    status: Status | None = None
    cause: Cause | None = None
    status_code: int | None = Field(default=None, ge=100, le=999)
    since: GivenTime | None = Field(default=None, description="Created at or after this time.")
    until: GivenTime | None = Field(default=None, description="Created before this time.")


class DeliveryQuery(PageQuery, DeliveryFilter):
    pass


class BulkForm(DeliveryFilter):
    dry_run: bool = False


class BulkResult(View):
    count: int


class SummaryGroup(View):
    endpoint_id: str
    status: Status
    cause: Cause | None
    status_code: int | None
    count: int


class Summary(View):
    total: int
    by_endpoint: dict[str, int]
    by_status: dict[str, int]
    by_cause: dict[str, int]
    by_status_code: dict[str, int]
    groups: list[SummaryGroup]


class AttemptTimings(View):
    """Null where a step was not needed, as on a connection that was already open, or was not reached."""

    dns_ms: float | None
    connect_ms: float | None
    tls_ms: float | None
    wait_ms: float | None = Field(description="From sending the request until the reply has been read.")


class AttemptView(View):
    id: str
    number: int
    method: str
    url: str
    started_at: StoredTime
    duration_ms: int
    timings: AttemptTimings
    status_code: int | None
    cause: AttemptCause | None
    error: str | None = Field(description="What went wrong. With no `cause`, it notes a flaw in a successful reply.")
    signed_with: Literal["current", "previous"]
    request_headers: dict[str, str]
    request_body: str | None = Field(
        description="Null unless it differs from the delivery's, as after a replay under other code. The first 64 KiB."
    )
    response_headers: dict[str, str]
    response_body: str = Field(description="The first 4 KiB.")


class DeliverySummary(View):
    id: str
    account_id: str
    event_id: str
    endpoint_id: str
    type: str
    event_version: int | None = Field(description="The version that it is sent in, if its type has several.")
    status: Status
    cause: Cause | None
    status_code: int | None
    test: bool
    created_at: StoredTime
    attempt_count: int
    next_attempt_at: StoredTime | None
    waiting_for: WaitingFor | None
    batch_id: str | None = Field(description="The batch that it is in, or was last sent in.")
    payload_expired: bool = Field(description="Whether its event's data is gone, so that it cannot be replayed.")


class DeliveryDetail(DeliverySummary):
    blocked_by: str | None = Field(description="The delivery at the head of this one's ordering key.")
    request_body: str = Field(
        description="What was last sent or, before that, the body as its profile makes it. Empty once expired."
    )
    attempts: list[AttemptView]


def attempt_view(attempt: Attempt, *, request_body: str | None = None) -> AttemptView:
    return AttemptView(
        id=attempt.id,
        number=attempt.number,
        method=attempt.method,
        url=attempt.url,
        request_body=request_body,
        started_at=attempt.started_at,
        duration_ms=round((attempt.ended_at - attempt.started_at) / MILLISECOND),
        timings=AttemptTimings(
            **{f"{step}_ms": took and took / MILLISECOND for step, took in attempt.timings._asdict().items()}
        ),
        status_code=attempt.status_code,
        cause=attempt.cause,
        error=attempt.error,
        signed_with=attempt.signed_with,
        request_headers=attempt.request_headers,
        response_headers=attempt.response_headers,
        response_body=attempt.response_body.decode(errors="replace"),
    )


def concealed(attempt: AttemptView, profile: Profile, endpoint_url: str) -> AttemptView:
    """Return the attempt as it is shown to a caller who may not see the endpoint's credentials."""
    shown = concealing.masking(
        {attempt.url, endpoint_url}, concealing.signatures_in(attempt.request_headers, signature_headers(profile))
    )
    return attempt.model_copy(
        update={
            "url": origin(attempt.url),
            "error": attempt.error and shown(attempt.error),
            "request_headers": {name: shown(value) for name, value in attempt.request_headers.items()},
            "request_body": attempt.request_body and shown(attempt.request_body),
            "response_headers": {name: shown(value) for name, value in attempt.response_headers.items()},
            "response_body": shown(attempt.response_body),
        }
    )


def delivery_view(row: DeliveryRow, now: Micros) -> DeliverySummary:
    is_timed = row.status == "pending" and row.phase in ("queued", "scheduled")
    waiting = {"next_attempt_at": row.due_at if is_timed else None, "waiting_for": _waiting_for(row, now)}
    return DeliverySummary.model_validate(row._asdict() | waiting)


def _waiting_for(row: DeliveryRow, now: Micros) -> WaitingFor | None:
    match row.phase:
        case None:
            return None
        case "leased":
            return "reply"
        case _ if row.status == "held":
            return "endpoint_enabled"
        case "blocked":
            return "earlier_delivery"
        case _ if row.phase == "scheduled" or (row.due_at or 0) > now:
            return "next_attempt"
        case _ if row.kind == "polling":
            return "poll"
        case _:
            return "rate_limit" if row.max_requests_per_second or row.paused_until else "slot"
