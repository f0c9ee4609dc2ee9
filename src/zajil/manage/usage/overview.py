"""How an account is doing: its deliveries over time, its backlog, its latency and its troubled endpoints."""

import math
from bisect import bisect_right
from dataclasses import dataclass
from datetime import UTC, datetime, tzinfo
from itertools import pairwise
from typing import NamedTuple

from zajil.core import periods
from zajil.core.clock import Micros, to_datetime
from zajil.core.roles import Right, Scope
from zajil.core.secrets import ROTATION_DUE_AFTER
from zajil.db.paging import Window
from zajil.engine import Filter, deliveries, overview, usage_reports
from zajil.manage import lookups
from zajil.manage.endpoints import queries as endpoint_queries
from zajil.manage.endpoints.models import Endpoint
from zajil.manage.endpoints.service import Endpoints
from zajil.manage.transactions import Transaction
from zajil.manage.usage import queries

LATENCY_SAMPLE = 1000
_MOST_LISTED_COUNTED = 10_000
_TROUBLED_SHOWN = 8


class Span(NamedTuple):
    """What was delivered or died in one period, and how many of the deliveries made in it are pending or held."""

    start: datetime
    end: datetime
    delivered: int
    pending: int
    dead: int


@dataclass(frozen=True, kw_only=True)
class Overview:
    spans: list[Span]
    delivered_in_log: int
    """What the log lists for these spans. Replays, retention and deletions make it differ from their counts."""
    more_in_log: bool
    """Whether counting those stopped short, so that its cost does not grow with traffic."""
    backlog: int
    held: int
    oldest_open_at: datetime | None
    dead_letters: int
    recent_dead_letters: int
    median_latency: Micros | None
    p95_latency: Micros | None
    has_endpoints: bool
    troubled: list[Endpoint]
    more_troubled: bool


def get_overview(
    tx: Transaction, endpoints: Endpoints, account_id: str, *, step: Micros, steps: int, zone: tzinfo = UTC
) -> Overview:
    """Count deliveries in `steps` spans of length `step`, the last of which includes the present."""
    scope = tx.actor.require(Right.READ, account_id)
    edges = periods.edges(tx.now, step=step, steps=steps, zone=zone)
    lookups.account(tx.conn, account_id)
    listed = Filter(account_id=account_id, statuses=["delivered"], since=edges[0], sees_private=scope.sees_private)
    delivered_in_log = deliveries.count_up_to(tx.conn, listed, _MOST_LISTED_COUNTED + 1)
    outstanding = overview.outstanding(tx.conn, scope)
    latencies = sorted(overview.newest_latencies(tx.conn, scope, since=edges[0], limit=LATENCY_SAMPLE))
    troubled_ids = queries.troubled_endpoint_ids(
        tx.conn, scope, secret_before=tx.now - ROTATION_DUE_AFTER, limit=_TROUBLED_SHOWN + 1
    )
    troubled = sorted(
        endpoint_queries.get_many(tx.conn, scope, troubled_ids), key=lambda row: troubled_ids.index(row.id)
    )
    return Overview(
        spans=_spans(tx, scope, edges),
        delivered_in_log=min(delivered_in_log, _MOST_LISTED_COUNTED),
        more_in_log=delivered_in_log > _MOST_LISTED_COUNTED,
        backlog=outstanding.open,
        held=outstanding.held,
        oldest_open_at=None if outstanding.oldest_open_at is None else to_datetime(outstanding.oldest_open_at),
        dead_letters=outstanding.dead,
        recent_dead_letters=overview.dead_letters_since(tx.conn, scope, edges[0]),
        median_latency=_percentile(latencies, 50),
        p95_latency=_percentile(latencies, 95),
        has_endpoints=bool(endpoint_queries.page(tx.conn, scope, Window(1))),
        troubled=[endpoints.view(tx, row) for row in troubled[:_TROUBLED_SHOWN]],
        more_troubled=len(troubled) > _TROUBLED_SHOWN,
    )


def _spans(tx: Transaction, scope: Scope, edges: list[Micros]) -> list[Span]:
    bounds = list(pairwise(edges))
    delivered, dead = [0] * len(bounds), [0] * len(bounds)
    for row in usage_reports.of_account(tx.conn, scope, usage_reports.Span(edges[0], edges[-1], "minute")):
        place = bisect_right(edges, row.start) - 1
        delivered[place] += row.delivered
        dead[place] += row.dead
    counts = zip(bounds, delivered, overview.pending_between(tx.conn, scope, bounds), dead, strict=True)
    return [Span(to_datetime(start), to_datetime(end), *its) for (start, end), *its in counts]


def _percentile(ascending: list[Micros], percent: int) -> Micros | None:
    return ascending[math.ceil(len(ascending) * percent / 100) - 1] if ascending else None
