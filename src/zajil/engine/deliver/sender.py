"""Make one request: render its messages, hand them to a destination, and note each delivery's outcome."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from zajil.core.clock import Clock
from zajil.core.deliveries import MASK, Attempt, Delivery
from zajil.core.ids import Ids
from zajil.core.secrets import Secret
from zajil.core.urls import origin
from zajil.destinations.base import Message, Outcome
from zajil.destinations.kinds import KINDS, Destinations
from zajil.engine.deliver.endpoint import Endpoint
from zajil.engine.deliver.passing import Passed
from zajil.engine.deliver.redaction import Redactor, spelt_by_code, without_pieces
from zajil.engine.deliver.render import Content, Unsendable, render
from zajil.infra.logs import log

if TYPE_CHECKING:
    from zajil.infra.tracing.spans import Tracing


@dataclass(frozen=True)
class Sender:
    destinations: Destinations
    clock: Clock
    ids: Ids
    tracing: "Tracing | None" = None
    verifies_endpoints: bool = False

    async def attempt(
        self,
        endpoint: Endpoint,
        deliveries: Sequence[Delivery],
        secrets: Sequence[Secret],
        contents: Sequence[Content],
        batch: bytes | None = None,
    ) -> list[Attempt]:
        """Send a message for each delivery or, given a batch's body, one for them all.

        Whatever goes wrong becomes an attempt's cause: this does not raise.
        """
        attempts, built = [], []
        for delivery, content in zip(deliveries[:1] if batch else deliveries, contents, strict=False):
            attempts.append(attempt := self.blank_attempt(endpoint, delivery))
            try:
                message = self.build_message(attempt, endpoint, delivery, secrets, content, batch)
                built.append((attempt, message, delivery, content))
            except Exception as error:
                explain(attempt, error)
        try:
            messages = [it[1] for it in built]
            outcomes = await self.destinations.of(endpoint.kind).send(endpoint.target, messages) if built else ()
            for (attempt, message, delivery, content), outcome in zip(built, outcomes, strict=True):
                redactor = endpoint.redactor
                added = outcome.secrets or delivery.run_basic_auth
                carried = _secrets_in(content)
                if added or carried or (content and message.private_headers):
                    others = (*endpoint.never_logged, *carried, *outcome.secrets)
                    redactor = Redactor(message.private_headers, others)
                _note_outcome(attempt, message, outcome, redactor)
        except Exception as error:
            for attempt, *_ in built:
                explain(attempt, error)
        first, now = attempts[0], self.clock.now()
        request_id = first.id if len(deliveries) > 1 else None
        for attempt in attempts:
            attempt.ended_at, attempt.request_id = max(attempt.started_at, now), request_id
        if batch:
            attempts += (self._same_attempt(first, delivery) for delivery in deliveries[1:])
        return attempts

    def _same_attempt(self, first: Attempt, delivery: Delivery) -> Attempt:
        # This runs for each event of a batch, and `dataclasses.replace` would take four times as long.
        return Attempt(
            id=self.ids.new("att", first.started_at),
            delivery_id=delivery.id,
            number=delivery.attempt_count + 1,
            url=first.url,
            started_at=first.started_at,
            ended_at=first.ended_at,
            status_code=first.status_code,
            cause=first.cause,
            error=first.error,
            signed_with=first.signed_with,
            request_headers=first.request_headers,
            response_headers=first.response_headers,
            response_body=first.response_body,
            timings=first.timings,
            method=first.method,
            rendering=delivery.rendering,
            event_version=delivery.event.version,
            is_in_envelope=first.is_in_envelope,
            stated_answer=first.stated_answer,
            request_id=first.request_id,
            batch_id=first.batch_id,
        )

    def build_message(
        self,
        attempt: Attempt,
        endpoint: Endpoint,
        delivery: Delivery,
        secrets: Sequence[Secret],
        content: Content,
        batch: bytes | None = None,
    ) -> Message:
        """Render the attempt's message, and note in the attempt how it is made."""
        if secrets and secrets[0].expires_at is not None:
            attempt.signed_with = "previous"
        trace = self.tracing.headers_for(delivery, attempt) if self.tracing is not None and endpoint.internal else None
        message = render(
            endpoint, delivery, secrets, content, clock=self.clock, ids=self.ids, trace_headers=trace, batch=batch
        )
        if self.verifies_endpoints:
            _require_verified(endpoint, message.url)
        attempt.is_in_envelope = content is None and delivery.run_url is None
        if isinstance(content, Passed):
            # Its URL may have gained a query that holds a token, so the endpoint's own is logged.
            attempt.method = message.method
        elif content:
            attempt.method, attempt.rendering = message.method, delivery.rendering
            attempt.url = _without_variables(content.url, content.variables) if content.url else message.url
        if endpoint.kind in KINDS:
            attempt.method = "SEND"
        return message

    def blank_attempt(self, endpoint: Endpoint, delivery: Delivery) -> Attempt:
        now = self.clock.now()
        return Attempt(
            id=self.ids.new("att", now),
            delivery_id=delivery.id,
            number=delivery.attempt_count + 1,
            url=delivery.run_url or endpoint.url,
            started_at=now,
            ended_at=now,
            status_code=None,
            cause=None,
            error=None,
            signed_with="current",
            request_headers={},
            response_headers={},
            response_body=b"",
            event_version=delivery.event.version,
            batch_id=delivery.batch_id,
        )


def _require_verified(endpoint: Endpoint, url: str) -> None:
    """A transformation and an automation run choose their own URLs, which no challenge has been sent to."""
    if endpoint.awaiting_verification:
        raise Unsendable("unverified", "The endpoint's URL has not been verified yet.")
    if endpoint.kind == "http" and not endpoint.internal and origin(url) != origin(endpoint.url):
        raise Unsendable("unverified", "This server sends only to the scheme, host and port of the endpoint's own URL.")


def _secrets_in(content: Content) -> Collection[str]:
    if isinstance(content, Passed):
        return content.query_secrets
    return spelt_by_code(content.variables) if content else ()


def _without_variables(url: str, values: Sequence[str]) -> str:
    """Mask the variables in a URL. Its host is kept, to show where the request went, unless it holds one."""
    if not values:
        return url
    scheme, _, host = origin(url).partition("://")
    if Redactor({}, map(str.lower, values)).text(host) != host:
        host = MASK
    return f"{scheme}://{host}/{without_pieces(url.removeprefix(origin(url))[1:], values)}"


def shown_headers(message: Message) -> dict[str, str]:
    return message.headers | dict.fromkeys(message.private_headers, MASK)


def explain(attempt: Attempt, error: Exception) -> None:
    """Make an exception the attempt's outcome. Call this while it is being handled."""
    if isinstance(error, Unsendable):
        attempt.cause, attempt.error = error.cause, str(error)
        return
    log.exception("attempt could not be made", delivery_id=attempt.delivery_id)
    attempt.cause = "internal"
    attempt.error = f"Zajil could not complete the attempt ({type(error).__name__}). Its log has the details."


def _note_outcome(attempt: Attempt, message: Message, outcome: Outcome, redactor: Redactor) -> None:
    attempt.status_code = outcome.status_code
    attempt.request_headers = shown_headers(message)
    attempt.response_headers = redactor.headers(outcome.headers)
    attempt.response_body = redactor.body(outcome.body)
    attempt.timings = outcome.timings
    attempt.cause, attempt.error = outcome.cause, outcome.error and redactor.text(outcome.error)
    attempt.stated_answer = outcome.answer
