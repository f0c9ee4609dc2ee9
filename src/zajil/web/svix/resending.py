"""Have an endpoint sent something: a message again, many again, those that it missed, or an example."""

import json
from functools import partial
from typing import Any

from pydantic import Field

from zajil.core.clock import DAY, MINUTE, from_datetime
from zajil.core.errors import Conflict
from zajil.core.forms import EventType, GivenTime, Token
from zajil.core.rawjson import Raw
from zajil.core.roles import Right
from zajil.engine import DeliveryRow, Filter, deliveries
from zajil.manage import lookups
from zajil.manage.deliveries.commands import DeliveryCommands, Matches, Verb, apply
from zajil.manage.endpoints.ping import EndpointTester
from zajil.manage.endpoints.queries import EndpointRow
from zajil.manage.event_types import versions
from zajil.manage.event_types.access import find
from zajil.manage.event_types.queries import VersionRow
from zajil.manage.event_types.svix import examples_of
from zajil.manage.events.backfill import Backfill
from zajil.manage.events.models import BackfillForm
from zajil.manage.transactions import Transaction
from zajil.web.svix import messages
from zajil.web.svix.attempts import CodeClass, Status, with_status
from zajil.web.svix.endpoints import ENDPOINT
from zajil.web.svix.errors import BadRequest, InvalidAt
from zajil.web.svix.forms import Body, micros
from zajil.web.svix.routing import Call, Reply, Route

# The minutes allow for a caller's clock.
_RECOVERABLE_FOR = 14 * DAY + 5 * MINUTE
_ACCEPTED = Reply(202, {})


class _Period(Body):
    since: GivenTime
    until: GivenTime | None = None


class _BulkReplayIn(_Period):
    event_types: list[EventType] | None = Field(default=None, max_length=100)
    channel: Token | None = None
    tag: Token | None = None
    status: Status | None = None
    status_code_class: CodeClass | None = None


class _ExampleIn(Body):
    event_type: EventType
    example_index: int | None = Field(default=None, ge=0)
    payload: dict[str, Any] | None = None


async def resend(commands: DeliveryCommands, call: Call) -> Reply:
    """A finished delivery is replayed, and a waiting one is retried now."""
    delivery = await call.caller.read(_delivery_to_resend, call)

    def send_again(tx: Transaction, verb: Verb, matches: Matches) -> Reply:
        apply(tx, verb, delivery.id, matches)
        return _ACCEPTED

    if delivery.phase is None:
        matches = await commands.prepare_replay(call.caller, [delivery.id])
        return await call.caller.change(send_again, "replay", matches)
    if delivery.status != "held":
        try:
            return await call.caller.change(send_again, "retry", {})
        except Conflict as refusal:
            # Then it is being sent, or has just been, which is what was asked.
            if refusal.code not in ("in_flight", "wrong_status"):
                raise
    return _ACCEPTED


def _delivery_to_resend(tx: Transaction, call: Call) -> DeliveryRow:
    event, endpoint = call.find_event(tx), call.find_endpoint(tx)
    if event.expunged or event.payload_expired:
        raise BadRequest(
            "This message's payload has expired or was expunged, so it cannot be sent again.", code="missing_payload"
        )
    lookups.require_unreserved(tx.actor.require(Right.MANAGE, endpoint.account_id), internal=endpoint.internal)
    found = next(iter(deliveries.of_event(tx.conn, event.id, [endpoint.id])), None)
    return lookups.found(found, "delivery to this endpoint of the message", event.id)


async def recover(commands: DeliveryCommands, call: Call) -> Reply:
    endpoint, now = await call.caller.read(lambda tx: (call.find_endpoint(tx), tx.now))
    form = call.body(_Period)
    since = from_datetime(form.since)
    if since < now - _RECOVERABLE_FOR:
        raise InvalidAt("Use a time in the last 14 days, or use bulk-replay.", "body", "since")
    filter = Filter(
        account_id=endpoint.account_id, statuses=["dead"], since=since, until=micros(form.until), by_id_time=True
    )
    await commands.send_again(call.caller, endpoint.id, filter, asked=_asked(form))
    # The only status that Svix's open server has, and so the only one that every package can read.
    return call.task_done("endpoint.recover", status="running")


async def bulk_replay(commands: DeliveryCommands, call: Call) -> Reply:
    endpoint, form = await call.endpoint(), call.body(_BulkReplayIn)
    filter = Filter(
        account_id=endpoint.account_id,
        code_class=form.status_code_class,
        types=form.event_types or (),
        group_id=form.channel,
        tag=form.tag,
        since=micros(form.since),
        until=micros(form.until),
        by_id_time=True,
    )
    await commands.send_again(call.caller, endpoint.id, with_status(filter, form.status), asked=_asked(form))
    return call.task_done("endpoint.bulk-replay")


def _asked(form: _Period) -> dict[str, Any]:
    # A tag often names a person, and the audit log outlasts their erasure.
    return form.model_dump(mode="json", exclude_none=True, exclude={"tag"})


async def replay_missing(backfill: Backfill, call: Call) -> Reply:
    endpoint, form = await call.endpoint(), call.body(_Period)
    period = BackfillForm(since=form.since, until=form.until)
    await backfill.run(call.caller, endpoint.id, period)
    return call.task_done("endpoint.replay")


async def send_example(tester: EndpointTester, call: Call) -> Reply:
    endpoint, form = await call.endpoint(), call.body(_ExampleIn)
    listed, examples = await call.caller.read(_examples, form.event_type, endpoint)
    if form.payload is None and (form.example_index or 0) >= len(examples):
        raise BadRequest(
            "This type has no such example. List some under `examples` in its schema.", code="invalid_scheme"
        )
    payload = examples[form.example_index or 0] if form.payload is None else form.payload
    try:
        data = _as_json(payload).encode()
    except ValueError:
        raise InvalidAt("Use finite numbers.", "body", "payload") from None
    if form.payload is None:
        await tester.event_types.require_fit_to_send(endpoint.account_id, listed, data)
    result = await tester.send(call.caller, endpoint.id, type=form.event_type, data=data)
    return Reply(200, await call.caller.read(_message_of, result.delivery_id))


def _examples(tx: Transaction, type: str, endpoint: EndpointRow) -> tuple[VersionRow, list[Any]]:
    row = find(tx, type)
    version = versions.find_version(tx, type, row.history.of_endpoint(endpoint.key, endpoint.event_versions.get(type)))
    return version, examples_of(tx, row, version)


def _message_of(tx: Transaction, delivery_id: str) -> dict[str, Any]:
    scope = tx.actor.require(Right.READ)
    id = lookups.found(deliveries.get(tx.conn, scope, delivery_id), "delivery", delivery_id).event_id
    _, found = messages.load(tx, [id], with_content=True)
    return lookups.found(found.get(id), "message", id)


def _as_json(payload: Any) -> str:
    if isinstance(payload, Raw):
        return payload.text
    return json.dumps(payload, separators=(",", ":"), ensure_ascii=False, allow_nan=False)


def routes(commands: DeliveryCommands, backfill: Backfill, tester: EndpointTester) -> list[Route]:
    return [
        Route(
            "POST", "/app/{app_id}/msg/{msg_id}/endpoint/{endpoint_id}/resend", Right.MANAGE, partial(resend, commands)
        ),
        Route("POST", f"{ENDPOINT}/recover", Right.MANAGE, partial(recover, commands)),
        Route("POST", f"{ENDPOINT}/bulk-replay", Right.MANAGE, partial(bulk_replay, commands)),
        Route("POST", f"{ENDPOINT}/replay-missing", Right.MANAGE, partial(replay_missing, backfill)),
        Route("POST", f"{ENDPOINT}/send-example", Right.MANAGE, partial(send_example, tester)),
    ]
