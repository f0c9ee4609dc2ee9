"""The Prometheus metrics. No label holds a customer's data, or gains values as customers are added."""

from bisect import bisect_right
from collections.abc import Awaitable, Callable, Iterator, Sequence
from math import inf
from operator import add
from typing import Any, get_args

from prometheus_client import CollectorRegistry, Counter, Gauge, ProcessCollector, disable_created_metrics
from prometheus_client.core import HistogramMetricFamily
from prometheus_client.registry import Collector
from prometheus_client.utils import floatToGoString

from zajil.core.clock import SECOND, Micros
from zajil.core.deliveries import AttemptCause
from zajil.core.errors import Overloaded, Unavailable

_SECONDS = (0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 15)


DATABASE_GAUGES = frozenset(
    {
        "zajil_backlog",
        "zajil_oldest_due_age_seconds",
        "zajil_oldest_receiver_wait_seconds",
        "zajil_dead_letters",
        "zajil_outbox_oldest_age_seconds",
    }
)
"""Gauges that are the same whichever process reads them, and so must not be added up."""


class Histogram(Collector):
    """It takes many durations at once. The library's takes two locks for each, and every attempt has three."""

    def __init__(self, name: str, help: str, *, buckets: Sequence[float], registry: CollectorRegistry) -> None:
        self._name, self._help, self._bounds = name, help, (*buckets, inf)
        # These two are replaced together, since another thread may be collecting them.
        self._counts_and_sum: tuple[list[int], Micros] = [0] * len(self._bounds), 0
        registry.register(self)

    def observe(self, durations: Sequence[Micros]) -> None:
        ascending, (counts, total) = sorted(durations), self._counts_and_sum
        within = [bisect_right(ascending, bound * SECOND) for bound in self._bounds]
        self._counts_and_sum = list(map(add, counts, within)), total + sum(ascending)

    def collect(self) -> Iterator[HistogramMetricFamily]:
        counts, total = self._counts_and_sum
        buckets = list(zip(map(floatToGoString, self._bounds), counts, strict=True))
        yield HistogramMetricFamily(self._name, self._help, buckets=buckets, sum_value=total / SECOND)


class Metrics:
    of_every_worker: Callable[[], Awaitable[Collector]] | None = None
    """Returns the totals of all workers. It is set only when this process is one of several on a port."""
    database_read_at = 0.0
    """When the `DATABASE_GAUGES` were last set, by `time.monotonic`."""

    def __init__(self) -> None:
        # Otherwise each counter gets a second series, which says only when the process started.
        disable_created_metrics()  # type: ignore[no-untyped-call]
        self.registry = registry = CollectorRegistry()
        ProcessCollector(namespace="zajil", registry=registry)
        self.accepted = Counter("zajil_events_accepted", "Events stored.", registry=registry)
        self.refused = Counter(
            "zajil_requests_refused",
            "Requests refused for overload or a database fault.",
            ["code"],
            registry=registry,
        )
        # Prometheus sees no increase in a series that first appears at 1.
        for refusal in (Overloaded, Unavailable):
            self.refused.labels(refusal.code)
        self.inbound_refusals = Counter(
            "zajil_inbound_refusals", "Inbound requests refused.", ["adapter", "status"], registry=registry
        )
        self.outbox_rejected = Counter("zajil_outbox_rejected", "Outbox rows rejected.", registry=registry)
        self.outbox_oldest = Gauge(
            "zajil_outbox_oldest_age_seconds", "How long the outbox's oldest row has waited.", registry=registry
        )
        by_consumer: dict[str, Any] = {"labelnames": ["consumer"], "registry": registry}
        self.consumed = Counter("zajil_consumer_messages", "Messages published or rejected.", **by_consumer)
        self.consumer_rejected = Counter("zajil_consumer_rejected", "Messages rejected.", **by_consumer)
        self.consumer_lag = Gauge("zajil_consumer_lag", "Messages that wait for this process.", **by_consumer)
        self.consumer_oldest = Gauge(
            "zajil_consumer_oldest_age_seconds", "How long another database's oldest row has waited.", **by_consumer
        )
        self.consumer_failing = Gauge("zajil_consumer_failing", "1 while it cannot read or store.", **by_consumer)
        attempts = Counter("zajil_attempts", "Attempts, by success or cause.", ["outcome"], registry=registry)
        self.attempts = {cause: attempts.labels(cause or "success") for cause in (None, *get_args(AttemptCause))}
        self.attempt_seconds = Histogram(
            "zajil_attempt_duration_seconds", "How long attempts took.", buckets=_SECONDS, registry=registry
        )
        self.latency_seconds = Histogram(
            "zajil_delivery_latency_seconds",
            "From acceptance, or replay, to a successful attempt's end.",
            buckets=(*_SECONDS, 60, 600, 3600, 86_400),
            registry=registry,
        )
        self.first_attempt_seconds = Histogram(
            "zajil_first_attempt_delay_seconds",
            "From acceptance, or the scheduled time, to the first attempt's start.",
            buckets=(*_SECONDS, 60, 600, 3600),
            registry=registry,
        )
        self.died = Counter("zajil_deliveries_died", "Deliveries whose last attempt failed.", registry=registry)
        self.in_flight = Gauge("zajil_attempts_in_flight", "Attempts under way here.", registry=registry)
        self.unsupported = Gauge(
            "zajil_endpoints_unsupported", "Endpoints whose deliveries this process cannot send.", registry=registry
        )
        self.backlog = Gauge("zajil_backlog", "Deliveries not yet finished.", ["status"], registry=registry)
        self.oldest_due = Gauge(
            "zajil_oldest_due_age_seconds", "The longest that a due delivery has waited for Zajil.", registry=registry
        )
        self.oldest_receiver_wait = Gauge(
            "zajil_oldest_receiver_wait_seconds",
            "The longest that a due delivery has waited for its receiver.",
            ["reason"],
            registry=registry,
        )
        self.dead_letters = Gauge("zajil_dead_letters", "Dead letters stored.", registry=registry)
        self.ready = Gauge("zajil_ready", "1 when /readyz answers 200.", registry=registry)
