"""Read the delivery log."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cache

from zajil.core.clock import from_datetime
from zajil.core.deliveries import MASK, Attempt, Status
from zajil.core.errors import Forbidden, NotFound
from zajil.core.events import Event, build_body
from zajil.core.profiles import Profile, Profiles
from zajil.core.roles import Right, Scope
from zajil.core.versions import VERSION_HEADER, SentVersion
from zajil.db import privacy
from zajil.destinations.kinds import KINDS
from zajil.engine import (
    EVERY_ACCOUNT,
    Backlog,
    DeliveryRow,
    Filter,
    Redactor,
    attempts,
    backlog,
    deliveries,
    events,
    ordering,
    originals,
    payloads,
    profile_of,
    renderings,
    spelt_by_code,
)
from zajil.manage import lookups
from zajil.manage.deliveries.models import (
    DeliveryDetail,
    DeliveryFilter,
    DeliveryQuery,
    DeliverySummary,
    Summary,
    SummaryGroup,
    attempt_view,
    concealed,
    delivery_view,
)
from zajil.manage.endpoints import concealing
from zajil.manage.paging import Page, PageQuery, page_of
from zajil.manage.transactions import Transaction

_BYTES_OF_EARLIER_BODIES = 64 * 2**10


def checked_filter(tx: Transaction, right: Right, account_id: str, given: DeliveryFilter) -> Filter:
    """Refuse an account or an endpoint that the caller cannot see, and limit the filter to what the caller may read."""
    scope = tx.actor.require(right, account_id)
    if given.endpoint_id and scope.endpoint_id not in (None, given.endpoint_id):
        raise NotFound.of("endpoint", given.endpoint_id)
    if endpoint_id := given.endpoint_id or scope.endpoint_id:
        lookups.endpoint(tx.conn, scope, endpoint_id)
    else:
        lookups.account(tx.conn, account_id)
    return _filter(given, scope, account_id, endpoint_id)


def _filter(given: DeliveryFilter, scope: Scope, account_id: str, endpoint_id: str | None) -> Filter:
    return Filter(
        account_id=account_id,
        endpoint_id=endpoint_id,
        event_id=given.event_id,
        types=[given.type] if given.type else [],
        statuses=[given.status] if given.status else [],
        cause=given.cause,
        status_code=given.status_code,
        since=from_datetime(given.since) if given.since else None,
        until=from_datetime(given.until) if given.until else None,
        # A failed test is not a dead letter.
        with_tests=given.status != "dead",
        sees_private=scope.sees_private,
    )


def list_deliveries(
    tx: Transaction, account_id: str, query: DeliveryQuery, *, statuses: Collection[Status] = ()
) -> Page[DeliverySummary]:
    """`statuses` lists several at once, in place of the query's one."""
    filter = checked_filter(tx, Right.READ_DELIVERIES, account_id, query)
    filter = replace(filter, statuses=statuses or filter.statuses)
    return page_of(query, deliveries.page(tx.conn, filter, query.window), lambda row: delivery_view(row, tx.now))


def list_all_deliveries(
    tx: Transaction, query: DeliveryQuery, *, statuses: Collection[Status] = ()
) -> Page[DeliverySummary]:
    scope = tx.actor.require_staff()
    if query.endpoint_id:
        return list_deliveries(
            tx, lookups.endpoint(tx.conn, scope, query.endpoint_id).account_id, query, statuses=statuses
        )
    filter = _filter(query, scope, EVERY_ACCOUNT, None)
    filter = replace(filter, statuses=statuses or filter.statuses)
    return page_of(query, deliveries.page(tx.conn, filter, query.window), lambda row: delivery_view(row, tx.now))


def list_dead_letters(tx: Transaction, endpoint_id: str, page: PageQuery) -> Page[DeliverySummary]:
    endpoint = lookups.endpoint(tx.conn, tx.actor.require(Right.READ_DELIVERIES), endpoint_id)
    query = DeliveryQuery(endpoint_id=endpoint.id, status="dead", limit=page.limit, cursor=page.cursor)
    return list_deliveries(tx, endpoint.account_id, query)


def get_backlog(tx: Transaction, endpoint_id: str) -> Backlog:
    scope = tx.actor.require(Right.READ_DELIVERIES)
    return backlog.of_endpoint(tx.conn, scope, lookups.endpoint(tx.conn, scope, endpoint_id).id, now=tx.now)


def summarise(tx: Transaction, account_id: str, given: DeliveryFilter) -> Summary:
    counted = deliveries.summary(tx.conn, checked_filter(tx, Right.READ_DELIVERIES, account_id, given))
    groups = [SummaryGroup.model_validate(row._asdict() | {"count": row.total}) for row in counted]

    def counts_by(field: str) -> dict[str, int]:
        counts: Counter[str] = Counter()
        for group in groups:
            if (value := getattr(group, field)) is not None:
                counts[str(value)] += group.count
        return dict(counts.most_common())

    return Summary(
        total=sum(group.count for group in groups),
        by_endpoint=counts_by("endpoint_id"),
        by_status=counts_by("status"),
        by_cause=counts_by("cause"),
        by_status_code=counts_by("status_code"),
        groups=sorted(groups, key=lambda group: -group.count),
    )


@dataclass(frozen=True)
class Deliveries:
    profiles: Profiles

    def get(self, tx: Transaction, id: str) -> DeliveryDetail:
        conn, scope = tx.conn, tx.actor.require(Right.READ_DELIVERIES)
        row = lookups.found(deliveries.get(conn, scope, id), "delivery", id)
        events_scope = replace(scope, account_id=None) if row.all_accounts else scope
        stored = lookups.found(events.get(conn, events_scope, row.event_id), "delivery", id)
        event = replace(events.to_send(stored, stored.data), group_json=row.group_json or stored.group_json)
        profile = profile_of(row, self.profiles)
        passed_on = [stored.original_id] if profile.passes_through and stored.original_id else []
        if passed_on and originals.holding_types(conn, passed_on, privacy.hidden_from(conn, scope)):
            raise Forbidden("The request that this delivery passed on also holds a private event.", code="private_type")

        tx.audit_payloads([row.event_id])
        made = attempts.of_delivery(conn, id)
        is_concealed = concealing.applies(tx.actor, internal=row.internal)
        may_see_variables = tx.actor.may(Right.MANAGE) and not is_concealed
        last_body, earlier_bodies = (
            ("", [None] * len(made))
            if stored.payload_expired
            else _sent_bodies(tx, profile, event, row, made, may_see_variables=may_see_variables)
        )
        views = [attempt_view(it, request_body=body) for it, body in zip(made, earlier_bodies, strict=True)]
        if is_concealed:
            views = [concealed(view, profile, row.url) for view in views]
            if any(attempt.rendering is not None for attempt in made):
                last_body = concealing.masking({row.url, *(attempt.url for attempt in made)})(last_body)

        group = ordering.OrderingGroup(row.endpoint_key, row.ordering_key or "")
        return DeliveryDetail(
            **dict(delivery_view(row, tx.now)),
            blocked_by=ordering.head(conn, group) if row.phase == "blocked" else None,
            request_body=last_body,
            attempts=views,
        )


def _sent_bodies(
    tx: Transaction,
    profile: Profile,
    event: Event,
    row: DeliveryRow,
    made: Sequence[Attempt],
    *,
    may_see_variables: bool,
) -> tuple[str, list[str | None]]:
    """Return the body that a delivery last sent and, for each attempt that sent a different one, how that began.

    Until a transformation has run, the last body is the one that its code will be given.
    """
    if profile.passes_through and (original := originals.of_event(tx.conn, tx.vault, event.id)):
        return original.body.decode(errors="replace"), [None] * len(made)

    @cache
    def body(rendering: int | None, version: int | None, is_batched: bool, most_bytes: int | None = None) -> str:
        if rendering is None:
            data = payloads.read_downgrades(tx.conn, event.id).get(version) if version else None
            as_sent = event.in_version(SentVersion(version), data or event.data)
            whole = build_body(profile, as_sent, row.id, bool(row.all_accounts), is_batched or row.kind in KINDS)
            return whole[:most_bytes].decode(errors="replace")
        sent, variables = renderings.body(tx.conn, tx.vault, row.id, rendering, most_bytes=most_bytes)
        if variables:
            # Masking finds a secret only in the usual encodings, and code can produce any other.
            sent = (Redactor({}, spelt_by_code(variables)).text(sent.decode()) if may_see_variables else MASK).encode()
        return sent[:most_bytes].decode(errors="replace")

    def content_of(attempt: Attempt) -> tuple[int | None, int | None, bool]:
        """Only a batch has no header for the version, and names it in the body."""
        version = attempt.event_version
        return attempt.rendering, version, bool(version) and VERSION_HEADER not in attempt.request_headers

    # An attempt with no headers failed before its request was built.
    unsent = None, row.event_version, bool(row.batch_id)
    last = next((content_of(it) for it in reversed(made) if it.request_headers), unsent)
    return body(*last), [
        body(*content_of(it), _BYTES_OF_EARLIER_BODIES) if it.request_headers and content_of(it) != last else None
        for it in made
    ]
