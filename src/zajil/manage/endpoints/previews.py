"""Show what an endpoint with a given filter, transformation and profile would be sent. Nothing is sent or stored."""

import json
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from pydantic import Field, ValidationError

from zajil.core import rawjson, urls
from zajil.core.clock import Clock, Micros
from zajil.core.deliveries import Cause, Delivery
from zajil.core.errors import Conflict, Invalid
from zajil.core.events import Event, group_to_json
from zajil.core.filters import FilterFailed, Subject, values_at
from zajil.core.forms import ChosenId, EventVersions, Form, Label, Url, Variables, View
from zajil.core.ids import Ids
from zajil.core.profiles import Profile
from zajil.core.rawjson import Node, Raw
from zajil.core.roles import Right, Scope
from zajil.core.validation import to_invalid
from zajil.core.versions import FIRST_VERSION, SentVersion, VersionHistory, no_such_version
from zajil.engine import (
    Contents,
    FilterRunner,
    LazyTransformer,
    Skipped,
    Unsendable,
    Versioner,
    events,
    imagined_endpoint,
    payloads,
    read_event,
    render,
    shown_headers,
)
from zajil.infra.crypto import Vault
from zajil.manage import lookups
from zajil.manage.endpoints.models import Endpoint
from zajil.manage.endpoints.rules import EndpointRules
from zajil.manage.event_types import queries as event_types
from zajil.manage.transactions import Caller, Transaction


class PreviewForm(Form):
    filter: dict[str, Any] | None = None
    transformation: str | None = None
    variables: Variables = Field(default={}, repr=False, description="A preview never reads an endpoint's stored ones.")
    profile: Label = Field(default="standard", description="Left out, it is the server's default.")
    url: Url = Field(default="https://example.com/webhooks", description="What the code is given as the endpoint's.")
    all_accounts: bool = Field(default=False, description="As an endpoint for all accounts. For the operator.")
    event_versions: EventVersions = Field(default={}, description="A type that is left out is in its current version.")
    event_id: ChosenId | None = None
    event: dict[str, Any] | None = Field(
        default=None,
        description="In place of `event_id`: an event as it would be published. It may have a `source_id` too.",
        examples=[{"type": "order.paid", "data": {"order": 17}}],
    )


class PreviewedRequest(View):
    method: str
    url: str
    headers: dict[str, str] = Field(description="Signed with a throwaway secret.")
    body: str


class Preview(View):
    matches: bool
    request: PreviewedRequest | None = Field(
        description="Null if the event does not match, there is an error, or the transformation cancels it."
    )
    error: str | None = Field(description="What is wrong with the filter or the code.")
    cause: Cause | None = Field(default=None, description="Set if the event would become a dead letter.")
    logs: list[str] = Field(description="The lines that the code wrote with `console.log`, even if it then failed.")


class Condition(NamedTuple):
    """One part of a filter, as a filter of its own, and the path of the field that it tests."""

    filter: str
    field: str


class Verdict(NamedTuple):
    is_met: bool
    found: str | None
    """What the event has in that field, in brief."""


class Trial(NamedTuple):
    preview: Preview
    data: str
    verdicts: list[Verdict]


@dataclass(frozen=True)
class Previewer:
    rules: EndpointRules
    filters: FilterRunner
    transformer: LazyTransformer
    contents: Contents
    clock: Clock
    ids: Ids
    vault: Vault
    versioner: Versioner

    async def preview(self, caller: Caller, account_id: str, body: bytes) -> Preview:
        """`body` is a `PreviewForm` as JSON text, so that the numbers in its filter and its event stay exact."""
        return (await self._try(caller, account_id, body, None))[0]

    async def try_on(self, caller: Caller, like: Endpoint, body: bytes, conditions: Sequence[Condition]) -> Trial:
        """Preview with an endpoint's own kind, address and batches, and say how each condition fares."""
        preview, event, subject = await self._try(caller, like.account_id, body, like)
        verdicts = []
        with suppress(FilterFailed):
            verdicts = [
                Verdict(await self.filters.matches(like.account_id, it.filter, subject), values_at(it.field, subject))
                for it in ([] if preview.cause == "filter_failed" else conditions)
            ]
        return Trial(preview, event.data.decode(), verdicts)

    async def _try(
        self, caller: Caller, account_id: str, body: bytes, like: Endpoint | None
    ) -> tuple[Preview, Event, Subject]:
        scope = caller.actor.require(Right.MANAGE, account_id)
        form, members = _read(body)
        if form.all_accounts:
            scope = caller.actor.require(Right.OPERATE)
        name = form.profile if "profile" in form.model_fields_set else self.rules.default_profile
        if (profile := self.rules.profiles.get(name)) is None:
            raise Invalid(f"There is no such profile. Use one of {', '.join(self.rules.profiles)}.", field="profile")
        await caller.read(lambda tx: lookups.account(tx.conn, account_id))
        if form.event_id is None:
            event, subject = _given_event(members["event"], account_id, id=self.ids.new("evt"), now=self.clock.now())
        else:
            event, subject = await caller.read(_stored_event, scope, form.event_id)
        event, subject = await self._in_version(caller, form, event, subject)

        matches = False
        logs: list[str] = []
        try:
            matches = form.filter is None or await self.filters.matches(
                account_id, rawjson.join(members["filter"]), subject
            )
            if form.transformation:
                await self.transformer.check(account_id, form.transformation)
            request = await self._request(account_id, form, profile, event, logs, like) if matches else None
            preview = Preview(matches=matches, request=request, error=None, logs=logs)
        except FilterFailed as error:
            preview = Preview(matches=False, request=None, error=str(error), cause="filter_failed", logs=logs)
        except (Invalid, Unsendable) as error:
            cause = error.cause if isinstance(error, Unsendable) else None
            preview = Preview(matches=matches, request=None, error=str(error), cause=cause, logs=logs)
        return preview, event, subject

    async def _in_version(
        self, caller: Caller, form: PreviewForm, event: Event, subject: Subject
    ) -> tuple[Event, Subject]:
        """`event` has the version that it was published in."""
        published = event.version or FIRST_VERSION
        # Anyone who may read a stored event may see it in any version, even if a feature flag hides its type.
        scope = Scope() if form.event_id else caller.actor.scope
        listed = await caller.read(lambda tx: event_types.get(tx.conn, scope, event.type))
        history = listed.history if listed else VersionHistory(FIRST_VERSION, ())
        if published > history.newest and form.event_id is None:
            raise no_such_version(event.type, published, field="event.version")
        if published == history.newest == FIRST_VERSION:
            return event.in_version(SentVersion(None), event.data), subject
        number = min(published, history.newest, form.event_versions.get(event.type, history.current))
        known = await caller.read(lambda tx: payloads.read_downgrades(tx.conn, event.id)) | {published: event.data}
        data = await self.versioner.downgrade(event.account_id, event.type, known, number)
        return event.in_version(SentVersion(number), data), subject.with_data(data)

    async def _request(
        self, account_id: str, form: PreviewForm, profile: Profile, event: Event, logs: list[str], like: Endpoint | None
    ) -> PreviewedRequest | None:
        if profile.passes_through:
            if like:
                return None
            raise Invalid(
                "It passes inbound requests on as they came, so there is nothing to preview.", field="profile"
            )
        url = like.url if like else urls.parse(form.url, self.rules.reach(internal=False)).url
        endpoint = imagined_endpoint(
            self.vault, account_id, profile, url, form.transformation, form.variables, all_accounts=form.all_accounts
        )
        if like:
            endpoint = replace(endpoint, kind=like.kind, internal=like.internal, batch=like.batch)
        delivery = Delivery(self.ids.new("dlv"), account_id, endpoint.id, event, len(event.data), self.clock.now())
        try:
            rendering = await self.contents.transform(endpoint, delivery, logs)
        except Skipped:
            return None
        # The caller supplied the variables, so their values need not be masked.
        rendering = rendering and replace(rendering, variables=())
        message = render(endpoint, delivery, endpoint.secrets, rendering, clock=self.clock, ids=self.ids)
        body = message.body.decode(errors="replace")
        return PreviewedRequest(method=message.method, url=message.url, headers=shown_headers(message), body=body)


def _read(body: bytes) -> tuple[PreviewForm, dict[str, Node]]:
    try:
        members = rawjson.split(text := body.decode("utf-8-sig"), depth=1)
        # `int` refuses very long numbers. The filter's and the event's are read from `members`, so may be cut here.
        form = PreviewForm.model_validate(json.loads(text, parse_int=lambda digits: int(digits[:18])))
    except ValidationError as error:
        raise to_invalid(error.errors()[0]) from None
    except (ValueError, RecursionError) as error:
        raise Invalid(f"The body is not valid JSON: {error}.", code="invalid_json") from None
    if (form.event is None) == (form.event_id is None):
        raise Invalid("Give either event or event_id.", field="event")
    assert isinstance(members, dict)
    return form, members


def _given_event(given: Node, account_id: str, *, id: str, now: Micros) -> tuple[Event, Subject]:
    try:
        fields: Any = rawjson.split(rawjson.join(given), depth=1)
    except rawjson.JsonError as error:
        raise Invalid(f"{error.reason}.", field="event") from None
    source_id = json.loads(fields.pop("source_id", Raw("null")).text, parse_int=len)
    if not isinstance(source_id, str | None):
        raise Invalid("Use a source's id.", field="event.source_id")
    parsed = read_event(fields, under=("event",))
    parsed.source_id = source_id
    occurred_at = now if parsed.occurred_at is None else parsed.occurred_at
    event = Event(id, parsed.type, occurred_at, group_to_json(parsed.group_id), parsed.data, account_id=account_id)
    event.version = parsed.version
    return event, parsed.subject(account_id)


def _stored_event(tx: Transaction, scope: Scope, id: str) -> tuple[Event, Subject]:
    row = lookups.found(events.get(tx.conn, scope, id), "event", id)
    if row.payload_expired or row.expunged:
        raise Conflict(
            "This event's data is no longer kept. Choose a later event.", field="event_id", code="payload_expired"
        )
    tx.audit_payloads([id])
    return replace(events.to_send(row, row.data), version=row.version), events.subject_of(row)
