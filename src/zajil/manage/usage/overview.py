"""How an account is doing: its deliveries over time, its backlog, its latency and its troubled endpoints."""

import math
from dataclasses import dataclass
from datetime import UTC, datetime, tzinfo
from itertools import pairwise
from typing import NamedTuple

from zajil.core import periods
from zajil.core.clock import Micros, to_datetime
from zajil.core.roles import Right
from zajil.core.secrets import ROTATION_DUE_AFTER
from zajil.db.paging import Window
from zajil.engine import overview
from zajil.manage import lookups
from zajil.manage.endpoints import queries as endpoint_queries
from zajil.manage.endpoints.models import Endpoint
from zajil.manage.endpoints.service import Endpoints
from zajil.manage.transactions import Transaction
from zajil.manage.usage import queries

LATENCY_SAMPLE = 1000
_TROUBLED_SHOWN = 8


class Span(NamedTuple):
    """The deliveries made in one period, by their present status. `pending` includes those that are held."""

    start: datetime
    end: datetime
    delivered: int
    pending: int
    dead: int


@dataclass(frozen=True, kw_only=True)
class Overview:
    spans: list[Span]
    backlog: int
    held: int
    oldest_open_at: datetime | None
    dead_letters: int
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
    spans = list(pairwise(edges))
    lookups.account(tx.conn, account_id)
    counts = overview.counts_between(tx.conn, scope, spans)
    outstanding = overview.outstanding(tx.conn, scope)
    latencies = sorted(overview.newest_latencies(tx.conn, scope, since=edges[0], limit=LATENCY_SAMPLE))
    troubled_ids = queries.troubled_endpoint_ids(
        tx.conn, scope, secret_before=tx.now - ROTATION_DUE_AFTER, limit=_TROUBLED_SHOWN + 1
    )
    troubled = sorted(
        endpoint_queries.get_many(tx.conn, scope, troubled_ids), key=lambda row: troubled_ids.index(row.id)
    )
    return Overview(
        spans=[
            Span(to_datetime(start), to_datetime(end), *row) for (start, end), row in zip(spans, counts, strict=True)
        ],
        backlog=outstanding.open,
        held=outstanding.held,
        oldest_open_at=None if outstanding.oldest_open_at is None else to_datetime(outstanding.oldest_open_at),
        dead_letters=outstanding.dead,
        median_latency=_percentile(latencies, 50),
        p95_latency=_percentile(latencies, 95),
        has_endpoints=bool(endpoint_queries.page(tx.conn, scope, Window(1))),
        troubled=[endpoints.view(tx, row) for row in troubled[:_TROUBLED_SHOWN]],
        more_troubled=len(troubled) > _TROUBLED_SHOWN,
    )


def _percentile(ascending: list[Micros], percent: int) -> Micros | None:
    return ascending[math.ceil(len(ascending) * percent / 100) - 1] if ascending else None
