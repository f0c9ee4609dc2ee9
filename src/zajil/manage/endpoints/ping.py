"""Test an endpoint: one event, transformed, signed and guarded like any other, but sent at once and only once."""

from collections import Counter
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

from pydantic import Field

from zajil.core.deliveries import Attempt, Delivery, Status
from zajil.core.errors import Conflict, Invalid, Overloaded
from zajil.core.events import Event
from zajil.core.forms import EventType, Form
from zajil.core.profiles import Profiles
from zajil.core.renderings import Rendering
from zajil.core.roles import Right
from zajil.core.tagging import tags_in
from zajil.core.versions import FIRST_VERSION, SentVersion
from zajil.engine import (
    Contents,
    Endpoint,
    Sender,
    Skipped,
    Unsendable,
    Versioner,
    events,
    explain,
    load_endpoints,
    pings,
    profile_of,
    recoveries,
)
from zajil.manage import lookups
from zajil.manage.accounts import queries as accounts
from zajil.manage.deliveries.models import AttemptView, attempt_view, concealed
from zajil.manage.endpoints import concealing
from zajil.manage.endpoints.queries import EndpointRow
from zajil.manage.event_types import queries as event_type_queries
from zajil.manage.event_types.queries import VersionRow
from zajil.manage.event_types.service import EventTypes
from zajil.manage.event_types.versions import nearest_example
from zajil.manage.transactions import Caller, Transaction

if TYPE_CHECKING:
    from zajil.infra.tracing.spans import Tracing

# Tests bypass the queue and its limits on concurrency, so they need a limit of their own.
MAX_TESTS_AT_ONCE = 10


class TestEvent(Form):
    type: EventType | None = Field(default=None, description="`ping` unless given.")
    data: Any = Field(
        default=None, description="Any JSON value, in the endpoint's version. Left out, it is the type's example."
    )


class PingResult(AttemptView):
    delivery_id: str
    status: Status = Field(
        description="`skipped` if the transformation cancelled it, and `pending` if it waits for a poller. "
        "No request was made for either, and `error` says so."
    )


_NOT_SENT = {
    "skipped": "The transformation cancelled this test, so nothing was sent.",
    "pending": "The test is queued. The endpoint's next poll will get it.",
}


@dataclass(frozen=True)
class EndpointTester:
    profiles: Profiles
    event_types: EventTypes
    contents: Contents
    sender: Sender
    tracing: "Tracing | None"
    versioner: Versioner
    _in_flight: Counter[str] = field(default_factory=Counter)
    """The number of tests being sent, by account."""

    async def send(
        self, caller: Caller, endpoint_id: str, type: str | None = None, data: bytes | None = None
    ) -> PingResult:
        """`data` is JSON text. Without it, the type's example in the catalogue is sent."""
        endpoint, delivery, example_of = await caller.read(self._prepare, endpoint_id, type or "ping", data)
        if example_of is not None:
            await self.event_types.require_fit_to_send(endpoint.account_id, example_of, delivery.event.data)
            if (number := (event := delivery.event).version) and number < example_of.number:
                known = {example_of.number: event.data}
                event.data = await self.versioner.downgrade(event.account_id, event.type, known, number)
        return await self.deliver(caller, endpoint, delivery, action="endpoint.tested")

    def load(self, tx: Transaction, row: EndpointRow) -> Endpoint:
        """Raise if this process does not know the endpoint's profile, or one of its settings."""
        profile_of(row, self.profiles)
        row.require_known_settings(tx.vault)
        return lookups.found(load_endpoints(tx.conn, [row.id], self.profiles, tx.vault).get(row.id), "endpoint", row.id)

    async def deliver(
        self,
        caller: Caller,
        endpoint: Endpoint,
        delivery: Delivery,
        *,
        action: str,
        judge: Callable[[Attempt], Awaitable[None]] | None = None,
    ) -> PingResult:
        """`action` is for the audit log. `judge` sees the attempt before it is logged, and may give it a cause."""
        account_id = endpoint.account_id
        caller = replace(caller, account_id=account_id)
        if self._in_flight[account_id] >= MAX_TESTS_AT_ONCE:
            raise Overloaded(f"This account already has {MAX_TESTS_AT_ONCE} tests in flight. Wait for one to end.")
        self._in_flight[account_id] += 1
        try:
            await caller.claim_key(event_id=delivery.event.id)
            rendering, attempt, status = await self._attempt(endpoint, delivery)
        finally:
            self._in_flight[account_id] -= 1
            if not self._in_flight[account_id]:
                del self._in_flight[account_id]
        if judge:
            await judge(attempt)
            status = status if attempt.succeeded else "dead"
        if self.tracing is not None and status != "pending":
            self.tracing.attempted(delivery, attempt, status)

        def record(tx: Transaction) -> PingResult:
            _record(tx, endpoint, delivery, rendering, attempt, status)
            tx.audit(action, account_id, endpoint.id)
            view = attempt_view(attempt)
            if status in _NOT_SENT:
                view = view.model_copy(update={"error": _NOT_SENT[status]})
            if concealing.applies(tx.actor, internal=endpoint.internal):
                view = concealed(view, endpoint.profile, endpoint.url)
            return PingResult(**dict(view), delivery_id=delivery.id, status=status)

        return await caller.write(record)

    def _prepare(
        self, tx: Transaction, endpoint_id: str, type: str, data: bytes | None
    ) -> tuple[Endpoint, Delivery, VersionRow | None]:
        """The last result is the version whose example became the data, if one did. It may need downgrading."""
        scope = tx.actor.require(Right.TEST)
        row = lookups.endpoint(tx.conn, scope, endpoint_id)
        endpoint, listed, example_of = self.load(tx, row), event_type_queries.get(tx.conn, scope, type), None
        number = listed.history.of_endpoint(row.key, row.event_versions.get(type)) if listed else FIRST_VERSION
        if endpoint.awaiting_verification:
            raise Conflict("Its URL is sent nothing but a challenge until it is verified.", code="unverified")
        if endpoint.internal and (type != "ping" or data is not None):
            # A test is signed like a real event, so the operator's own service would trust what it says.
            tx.actor.require(Right.OPERATE)
        if data is None and type == "ping":
            data = b'{"endpoint_id":"%b"}' % endpoint_id.encode()
        elif data is None:
            example_of = nearest_example(event_type_queries.versions_of(tx.conn, type) if listed else [], number)
            if example_of is None or example_of.example_json is None:
                reason = f"The catalogue has no example of {type}. Give data too, or add an example to the event type."
                raise Invalid(reason, field="type", code="no_example")
            data, number = example_of.example_json.encode(), min(number, example_of.number)
        event = Event(tx.ids.new("evt"), type, tx.now, None, data, account_id=endpoint.account_id)
        if listed and listed.newest_version > FIRST_VERSION:
            event = event.in_version(SentVersion(number), data)
        return (
            endpoint,
            Delivery(tx.ids.new("dlv"), endpoint.account_id, endpoint_id, event, len(data), tx.now, endpoint.key),
            example_of,
        )

    async def _attempt(self, endpoint: Endpoint, delivery: Delivery) -> tuple[Rendering | None, Attempt, Status]:
        attempt = self.sender.blank_attempt(endpoint, delivery)
        try:
            if rendering := await self.contents.transform(endpoint, delivery):
                delivery.rendering = attempt.number
        except Skipped:
            return None, attempt, "skipped"
        except Unsendable as refusal:
            explain(attempt, refusal)
            return None, attempt, "dead"
        if endpoint.kind == "polling":
            return rendering, attempt, "pending"
        secrets = endpoint.signing(None, now=attempt.started_at).secrets[:1]
        [attempt] = await self.sender.attempt(endpoint, [delivery], secrets, [rendering])
        return rendering, attempt, "delivered" if attempt.succeeded else "dead"


def _record(
    tx: Transaction,
    endpoint: Endpoint,
    delivery: Delivery,
    rendering: Rendering | None,
    attempt: Attempt,
    status: Status,
) -> None:
    account_id, event = delivery.account_id, delivery.event
    # The endpoint may have been deleted during the request, and nothing must be left behind under its id.
    accounts.hold(tx.conn, account_id)
    lookups.endpoint(tx.conn, tx.actor.require(Right.TEST), delivery.endpoint_id)
    if status == "delivered" and endpoint.profile.retry_on_recovery:
        recoveries.begin_if_failing(tx.conn, endpoint.id, at=tx.now)
    listed = event_type_queries.get(tx.conn, tx.actor.scope, event.type)
    tags = tags_in(event.data, listed.tags_from) if listed and listed.tags_from else []
    events.insert(tx.conn, account_id, event, delivery_count=1, is_own_test=not tx.actor.scope.sees_private, tags=tags)
    pings.record(tx.conn, tx.vault, delivery, rendering, attempt, status)
