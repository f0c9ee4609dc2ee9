"""A span for each publication and each attempt.

A span holds ids, numbers, a host and Zajil's own codes. It never holds other text: data, a URL's path or query, a reply
or an error's words may each hold a secret.

An attempt's span is made when it has ended, which for a poller may be in another process than the one that handed it
out. So its id is computed from the attempt, and whoever sends the `traceparent` header arrives at the same one.
"""

import hashlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from urllib.parse import urlsplit

from opentelemetry.context import Context
from opentelemetry.sdk.trace.id_generator import RandomIdGenerator
from opentelemetry.trace import Span, SpanKind, StatusCode, set_span_in_context
from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator

from zajil import __version__
from zajil.core.clock import Clock
from zajil.core.deliveries import Attempt, Delivery, Status
from zajil.core.errors import ZajilError
from zajil.infra.tracing.exporting import start_provider, stop_provider

_W3C = TraceContextTextMapPropagator()
_NANOS_IN_A_MICRO = 1_000
# As much as the W3C asks everyone to pass on. It is stored with every event of a batch.
_LONGEST_TRACESTATE = 512


class _Ids(RandomIdGenerator):
    """The SDK takes ids from nowhere else. While an attempt's span is being started, they are that attempt's."""

    of: tuple[Delivery, Attempt] | None = None

    def generate_trace_id(self) -> int:
        """Attempts for an event that was stored with no trace still share one."""
        return _digest(self.of[0].event.id, size=16) if self.of else super().generate_trace_id()

    def generate_span_id(self) -> int:
        if self.of is None:
            return super().generate_span_id()
        delivery, attempt = self.of
        return _digest(f"{delivery.id} {attempt.number} {attempt.started_at}", size=8)


class Publishing:
    def __init__(self, span: Span) -> None:
        self._span = span
        self.trace_context = " ".join(_headers_naming(span).values())
        """What to keep with each event."""

    def stored_as(self, event_id: str, type: str) -> None:
        self._span.set_attributes({"zajil.event.id": event_id, "zajil.event.type": type})


class Tracing:
    """Use it on the event loop only. A trace context is a `traceparent`, then a space and any `tracestate`."""

    def __init__(self, exporters: Iterable[str], clock: Clock) -> None:
        self._clock, self._ids = clock, _Ids()
        self._provider = start_provider(exporters, self._ids)
        self._tracer = self._provider.get_tracer("zajil", __version__)

    async def close(self) -> None:
        await stop_provider(self._provider)

    def caller_in(self, headers: Sequence[tuple[bytes, bytes]]) -> Context:
        """It is empty if `traceparent` is missing, malformed or given twice, and a new trace then begins."""
        parent, state = (
            b",".join(value for name, value in headers if name == wanted).decode("latin-1")
            for wanted in (b"traceparent", b"tracestate")
        )
        return _context(parent, state if len(state) <= _LONGEST_TRACESTATE else "")

    @contextmanager
    def publishing(self, name: str, caller: Context | None, account_id: str, event_count: int) -> Iterator[Publishing]:
        span = self._tracer.start_span(
            name,
            caller or Context(),
            SpanKind.SERVER,
            {"zajil.account.id": account_id, "zajil.event.count": event_count},
            start_time=self._clock.now() * _NANOS_IN_A_MICRO,
        )
        try:
            yield Publishing(span)
        except BaseException as error:
            _fail(span, error.code if isinstance(error, ZajilError) else type(error).__name__)
            raise
        finally:
            span.end(self._clock.now() * _NANOS_IN_A_MICRO)

    def headers_for(self, delivery: Delivery, attempt: Attempt) -> dict[str, str]:
        """Return those that make a receiver's spans the children of this attempt's."""
        # Never ended, so never exported. Starting it lets the sampler decide as it will in `attempted`.
        return _headers_naming(self._start_attempt(delivery, attempt))

    def attempted(self, delivery: Delivery, attempt: Attempt, status: Status) -> None:
        if not (span := self._start_attempt(delivery, attempt)).is_recording():
            return
        span.set_attribute("zajil.delivery.status", status)
        if attempt.request_headers and not attempt.is_polled:
            url = urlsplit(attempt.url)
            port = url.port or (443 if url.scheme == "https" else 80)
            span.set_attributes(
                {"http.request.method": attempt.method, "server.address": url.hostname or "", "server.port": port}
            )
        if attempt.status_code is not None:
            span.set_attribute("http.response.status_code", attempt.status_code)
        if attempt.cause:
            _fail(span, attempt.cause)
        span.end(attempt.ended_at * _NANOS_IN_A_MICRO)

    def _start_attempt(self, delivery: Delivery, attempt: Attempt) -> Span:
        parent, _, state = (delivery.event.trace_context or "").partition(" ")
        attributes: dict[str, str | int] = {
            "zajil.account.id": delivery.account_id,
            "zajil.event.id": delivery.event.id,
            "zajil.event.type": delivery.event.type,
            "zajil.endpoint.id": delivery.endpoint_id,
            "zajil.delivery.id": delivery.id,
            "zajil.attempt.number": attempt.number,
        }
        self._ids.of = delivery, attempt
        try:
            began = attempt.started_at * _NANOS_IN_A_MICRO
            return self._tracer.start_span(
                "attempt", _context(parent, state), SpanKind.CLIENT, attributes, start_time=began
            )
        finally:
            self._ids.of = None


def _context(parent: str, state: str) -> Context:
    return _W3C.extract({"traceparent": parent, "tracestate": state}, Context())


def _headers_naming(span: Span) -> dict[str, str]:
    headers: dict[str, str] = {}
    _W3C.inject(headers, set_span_in_context(span, Context()))
    return headers


def _fail(span: Span, code: str) -> None:
    span.set_attribute("error.type", code)
    span.set_status(StatusCode.ERROR)


def _digest(text: str, *, size: int) -> int:
    return int.from_bytes(hashlib.blake2b(text.encode(), digest_size=size).digest())
