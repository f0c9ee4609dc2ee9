"""Attempts, and how far each message has come with each endpoint."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Annotated, Any, Literal, TypeAlias

from pydantic import Field

from zajil.core import deliveries as native
from zajil.core.clock import DAY, MILLISECOND, rfc3339
from zajil.core.forms import GivenTime, Uid
from zajil.core.headers import signature_headers
from zajil.core.profiles import Profiles
from zajil.core.roles import Actor, Right
from zajil.core.urls import origin
from zajil.engine import AttemptFilter, AttemptRow, DeliveryRow, Filter, attempt_search, deliveries
from zajil.infra.settings.portal import Portal
from zajil.manage import lookups
from zajil.manage.access.portal import require_offered
from zajil.manage.endpoints import concealing
from zajil.manage.endpoints import queries as endpoints
from zajil.manage.events import erasure
from zajil.manage.transactions import Transaction
from zajil.web.svix import messages, paging
from zajil.web.svix.endpoints import ENDPOINT, show_settings
from zajil.web.svix.forms import Query, micros
from zajil.web.svix.messages import MESSAGE
from zajil.web.svix.routing import NO_CONTENT, Call, Reply, Route, changes, endpoint_named, reads

Progress: TypeAlias = Literal["success", "pending", "fail", "sending", "canceled"]
STATUSES: tuple[Progress, ...] = ("success", "pending", "fail", "sending", "canceled")
"""Svix's number for a status is its index here."""
Status = Annotated[int, Field(ge=0, lt=len(STATUSES))]
CodeClass = Annotated[int, Field(ge=0, le=500, multiple_of=100)]

_NATIVE_STATUSES: dict[Progress, tuple[native.Status, ...]] = {
    "success": ("delivered",),
    "pending": ("pending", "held"),
    "fail": ("dead",),
    "sending": ("pending", "held"),
    "canceled": ("skipped",),
}
_STATS_COVER = 28 * DAY


class _LogQuery(messages.MessageQuery):
    status: Status | None = None
    status_code_class: CodeClass | None = None
    expanded_statuses: bool = False
    with_msg: bool = False
    endpoint_id: Uid | None = None

    def attempts(self, actor: Actor, account_id: str) -> AttemptFilter | None:
        """Return `None` if no attempt can match. One is recorded when it ends, so it has succeeded or failed."""
        progress = None if self.status is None else STATUSES[self.status]
        if progress not in (None, "success", "fail"):
            return None
        succeeded = None if progress is None else progress == "success"
        events = self.events(actor, account_id)
        return AttemptFilter(**vars(events), succeeded=succeeded, code_class=self.status_code_class)


class _StatsQuery(Query):
    since: GivenTime | None = None
    until: GivenTime | None = None


def with_status(filter: Filter, status: int | None) -> Filter:
    """Narrow a filter to the deliveries that Svix would give this status."""
    if status is None:
        return filter
    progress = STATUSES[status]
    is_begun = {"pending": False, "sending": True}.get(progress)
    return replace(filter, statuses=_NATIVE_STATUSES[progress], is_begun=is_begun)


def _status(progress: Progress, *, expanded: bool = False) -> dict[str, Any]:
    """Older packages know no `canceled`, so Svix shows it only to those who ask."""
    shown = "success" if progress == "canceled" and not expanded else progress
    return {"status": STATUSES.index(shown), "statusText": shown}


def _state(delivery: DeliveryRow, *, expanded: bool = False) -> dict[str, Any]:
    is_timed = delivery.status == "pending" and delivery.phase not in ("leased", "blocked")
    next_attempt = rfc3339(delivery.due_at) if is_timed and delivery.due_at is not None else None
    if delivery.phase is None:
        progress = next(progress for progress in STATUSES if delivery.status in _NATIVE_STATUSES[progress])
    else:
        progress = "sending" if delivery.attempt_count or delivery.phase == "leased" else "pending"
    return _status(progress, expanded=expanded) | {"nextAttempt": next_attempt}


def _audit_replies(tx: Transaction, attempts: Sequence[AttemptRow]) -> None:
    """A receiver's reply may quote the payload."""
    tx.audit_payloads({it.event_id for it in attempts})


def _show(profiles: Profiles, actor: Actor, attempt: AttemptRow, *, with_content: bool = True) -> dict[str, Any]:
    response = attempt.response_body.decode(errors="replace") if attempt.status_code else attempt.error or ""
    url = attempt.url
    if concealing.applies(actor, internal=attempt.internal):
        names = {name for profile in profiles.values() for name in signature_headers(profile)}
        signatures = concealing.signatures_in(attempt.request_headers, names)
        url, response = origin(url), concealing.masking({url, attempt.endpoint_url or url}, signatures)(response)
    return {
        "url": url,
        "response": response if with_content else "",
        "responseStatusCode": attempt.status_code or 0,
        "responseDurationMs": (attempt.ended_at - attempt.started_at) // MILLISECOND,
        **_status("success" if attempt.cause is None else "fail"),
        "triggerType": int(attempt.is_manual),
        "msgId": attempt.event_id,
        "endpointId": attempt.endpoint_id,
        "id": attempt.id,
        "timestamp": rfc3339(attempt.started_at),
    }


def list_by_endpoint(profiles: Profiles, tx: Transaction, call: Call) -> Reply:
    endpoint, query = call.find_endpoint(tx), call.query(_LogQuery)
    filter, window = query.attempts(tx.actor, endpoint.account_id), query.window(attempt_search.CURSOR_PATTERN)
    rows = attempt_search.to_endpoint(tx.conn, endpoint.id, filter, window) if filter else []
    shown, found = rows, dict[str, Any]()
    if query.with_msg:
        count, found = messages.load(tx, [row.event_id for row in rows], with_content=query.with_content)
        shown = rows[:count]
    elif query.with_content:
        _audit_replies(tx, rows)

    def show(row: AttemptRow) -> dict[str, Any]:
        message = {"msg": found[row.event_id]} if row.event_id in found else {}
        return _show(profiles, tx.actor, row, with_content=query.with_content) | message

    return query.reply(shown, lambda row: row.cursor, show, is_cut_short=len(shown) < len(rows))


def list_by_message(profiles: Profiles, tx: Transaction, call: Call) -> Reply:
    event, query, endpoint_id = call.find_event(tx), call.query(_LogQuery), None
    if name := query.endpoint_id:
        endpoint_id = lookups.found(endpoint_named(tx, Right.READ, event.account_id, name), "endpoint", name).id
    filter, window = query.attempts(tx.actor, event.account_id), query.window(paging.ids("att"))
    rows = attempt_search.of_event(tx.conn, event.id, endpoint_id, filter, window) if filter else []
    _audit_replies(tx, rows if query.with_content else [])
    return query.reply(rows, lambda row: row.id, partial(_show, profiles, tx.actor, with_content=query.with_content))


def list_attempted_messages(tx: Transaction, call: Call) -> Reply:
    endpoint, query = call.find_endpoint(tx), call.query(_LogQuery)
    filter = Filter(**vars(query.events(tx.actor, endpoint.account_id)), code_class=query.status_code_class)
    filter = with_status(replace(filter, endpoint_id=endpoint.id), query.status)
    if "delivered" in filter.statuses and not query.expanded_statuses:
        filter = replace(filter, statuses=["delivered", "skipped"])
    rows = deliveries.page(tx.conn, filter, query.window(paging.ids("dlv")))
    count, found = messages.load(tx, [row.event_id for row in rows], with_content=query.with_content)

    def show(row: DeliveryRow) -> dict[str, Any] | None:
        return found[row.event_id] | _state(row, expanded=query.expanded_statuses) if row.event_id in found else None

    return query.reply(rows[:count], lambda row: row.id, show, is_cut_short=count < len(rows))


def list_attempted_destinations(portal: Portal, tx: Transaction, call: Call) -> Reply:
    # Each comes with its endpoint's settings.
    require_offered(portal, tx.actor, "endpoints")
    event, query = call.find_event(tx), call.query(paging.Paging)
    scope = tx.actor.require(Right.READ, event.account_id)
    rows = deliveries.page_of_event(tx.conn, scope, event.id, query.window(paging.ids("pos")))
    found = {it.id: it for it in endpoints.get_many(tx.conn, scope, [row.endpoint_id for row in rows])}

    def show(row: DeliveryRow) -> dict[str, Any] | None:
        return show_settings(call, found[row.endpoint_id]) | _state(row) if row.endpoint_id in found else None

    return query.reply(rows, lambda row: row.position, show)


def get_attempt(profiles: Profiles, tx: Transaction, call: Call) -> Reply:
    id = call.path["attempt_id"]
    attempt = lookups.found(attempt_search.get(tx.conn, tx.actor.scope, call.find_event(tx).id, id), "attempt", id)
    _audit_replies(tx, [attempt])
    return Reply(200, _show(profiles, tx.actor, attempt))


def expunge_response(tx: Transaction, call: Call) -> Reply:
    event = call.find_event(tx)
    erasure.expunge_response(tx, event.account_id, event.id, call.path["attempt_id"])
    return NO_CONTENT


def get_stats(tx: Transaction, call: Call) -> Reply:
    endpoint, query = call.find_endpoint(tx), call.query(_StatsQuery)
    since, until = micros(query.since), micros(query.until)
    if since is None:
        since = (tx.now if until is None else until) - _STATS_COVER
    filter = Filter(account_id=endpoint.account_id, endpoint_id=endpoint.id, since=since, until=until, by_id_time=True)
    filter = replace(filter, sees_private=tx.actor.scope.sees_private)
    return Reply(200, {name: deliveries.count(tx.conn, with_status(filter, n)) for n, name in enumerate(STATUSES)})


def routes(profiles: Profiles, portal: Portal) -> list[Route]:
    attempts, attempt = "/app/{app_id}/attempt", f"{MESSAGE}/attempt/{{attempt_id}}"
    return [
        Route("GET", f"{attempts}/endpoint/{{endpoint_id}}", Right.READ, reads(partial(list_by_endpoint, profiles))),
        Route("GET", f"{attempts}/msg/{{msg_id}}", Right.READ, reads(partial(list_by_message, profiles))),
        Route("GET", f"{ENDPOINT}/msg", Right.READ, reads(list_attempted_messages)),
        Route("GET", f"{ENDPOINT}/stats", Right.READ, reads(get_stats)),
        Route("GET", f"{MESSAGE}/endpoint", Right.READ, reads(partial(list_attempted_destinations, portal))),
        Route("GET", attempt, Right.READ, reads(partial(get_attempt, profiles))),
        Route("DELETE", f"{attempt}/content", Right.OPERATE, changes(expunge_response)),
    ]
