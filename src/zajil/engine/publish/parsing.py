"""Read the body of a publish request, in such a way that `data` is never parsed and dumped again.

Preparing is a step of its own, so that the body and its parsed text are freed before the wait for a commit.
"""

import json
import re
from collections.abc import Iterable
from typing import Any, NamedTuple, TypeAlias

from pydantic import TypeAdapter, ValidationError

from zajil.core import rawjson
from zajil.core.clock import from_datetime
from zajil.core.errors import Invalid, NotFound
from zajil.core.forms import Token
from zajil.core.ids import CHOSEN_ID_PATTERN
from zajil.core.matching import Group
from zajil.core.rawjson import Node, Raw
from zajil.core.roles import Actor, Right
from zajil.core.validation import field_path, to_invalid
from zajil.engine.publish import cloudevents, models
from zajil.engine.publish.models import MAX_BATCH, MAX_GROUPS, KeyedEvent
from zajil.engine.publish.requests import NewEvent, PublishRequest

FORMS = (models.NewEvent, models.NewBatch, models.NewBatchAcrossAccounts, cloudevents.CloudEvent)
"""These describe the bodies that are read here."""

# Room for a full batch with every field. Taking a larger body apart would hold up the whole process for seconds.
_MAX_ITEMS = 15 * MAX_BATCH
# CloudEvents may have any extensions.
_MAX_ATTRIBUTES = 30 * MAX_BATCH
_IS_AN_ARRAY = re.compile(rb"(\xef\xbb\xbf)?\s*\[")
# No attribute's name may hold an underscore. Ignoring one of these could send an event to the wrong endpoints.
_NOT_ATTRIBUTES = frozenset(name for name in (*KeyedEvent.model_fields, "account_id") if "_" in name)

_KEY = TypeAdapter[str | None](Token | None)
# These members' values repeat from event to event.
_RECURRING = frozenset({"type", "data", "version", "group_id"})
_FORMS_KEPT, _LONGEST_KEPT = 256, 256
_recent_forms: dict[tuple[tuple[str, str], ...], models.NewEvent] = {}

_Path: TypeAlias = tuple[str | int, ...]


class MixedBatch(NamedTuple):
    """Events of several accounts, which are stored together or not at all."""

    requests: list[PublishRequest]
    """One for each account."""
    positions: list[list[int]]
    """Where each request's events stood in the body."""


def prepare_event(actor: Actor, account_id: str, body: bytes, idempotency_key: str | None) -> PublishRequest:
    actor.require(Right.PUBLISH, account_id)
    event = _split(body, depth=1)
    if isinstance(event, dict):
        if "specversion" in event:
            return PublishRequest(account_id, [_read_cloud_event(event, (), account_id)])
        if "idempotency_key" in event:
            raise Invalid("For one event, send it as the Idempotency-Key header.", field="idempotency_key")
    new = read_event(event)
    if idempotency_key is not None:
        new.idempotency_key = _checked_key(idempotency_key, ())
    return PublishRequest(account_id, [new])


def prepare_binary_cloud_event(
    actor: Actor, account_id: str, body: bytes, headers: Iterable[tuple[bytes, bytes]]
) -> PublishRequest:
    actor.require(Right.PUBLISH, account_id)
    return PublishRequest(account_id, [_read_cloud_event(cloudevents.from_binary_mode(headers, body), (), account_id)])


def prepare_batch(actor: Actor, account_id: str, body: bytes) -> PublishRequest:
    actor.require(Right.PUBLISH, account_id)
    events = [
        read_event(event, under=("events", index), account_id=account_id)
        for index, event in enumerate(_split_batch(body))
    ]
    return PublishRequest(account_id, events, is_batch=True)


def prepare_mixed_batch(actor: Actor, body: bytes) -> MixedBatch:
    actor.require(Right.PUBLISH)
    events: dict[str, list[NewEvent]] = {}
    positions: dict[str, list[int]] = {}
    for index, event in enumerate(_split_batch(body)):
        under = ("events", index)
        account_id = _take_account(actor, _members_of(event, under), under)
        events.setdefault(account_id, []).append(read_event(event, under=under, account_id=account_id))
        positions.setdefault(account_id, []).append(index)
    requests = [PublishRequest(account_id, its, is_batch=True) for account_id, its in events.items()]
    return MixedBatch(requests, list(positions.values()))


def _take_account(actor: Actor, event: dict[str, Node], under: _Path) -> str:
    name = "accountid" if "specversion" in event and "account_id" not in event else "account_id"
    path = (*under, name)
    account_id = parse_field(event.pop(name), path) if name in event else None
    if not (isinstance(account_id, str) and re.fullmatch(CHOSEN_ID_PATTERN, account_id)):
        raise Invalid("Give the id of the event's account.", field=field_path(path))
    if actor.scope.account_id not in (None, account_id):
        raise NotFound(NotFound.of("account", account_id).reason, field=field_path(path))
    return account_id


def _split_batch(body: bytes) -> list[Node]:
    """Return its events, each split one level down. A bare array is CloudEvents' form of a batch."""
    if _IS_AN_ARRAY.match(body):
        events: Node | None = _split(body, depth=2, max_items=_MAX_ATTRIBUTES)
        if not (isinstance(events, list) and all(isinstance(it, dict) and "specversion" in it for it in events)):
            raise _not_a_batch()
    else:
        batch = _split(body, depth=3)
        if not isinstance(batch, dict) or not isinstance(events := batch.get("events"), list):
            raise _not_a_batch()
        for unknown in batch.keys() - {"events"}:
            raise to_invalid({"type": "extra_forbidden", "loc": (unknown,), "msg": ""})
    if len(events) > MAX_BATCH:
        raise _too_many_events()
    return events


def _not_a_batch() -> Invalid:
    example = '{"events": [{"type": "order.paid", "data": {}}]}'
    return Invalid(f"Send an object like {example}, or an array of CloudEvents.", field="events")


def _split(body: bytes, *, depth: int, max_items: int = _MAX_ITEMS) -> Node:
    try:
        return rawjson.split(body.decode().removeprefix("\ufeff"), depth=depth, max_items=max_items)
    except UnicodeDecodeError as error:
        raise Invalid(
            f"The body is not UTF-8, at byte {error.start}. Encode it as UTF-8.", code="invalid_json"
        ) from None
    except rawjson.TooManyItems:
        raise _too_many_events() from None
    except rawjson.JsonError as error:
        raise Invalid(f"The body is not valid JSON: {error}.", code="invalid_json") from None


def _too_many_events() -> Invalid:
    reason = f"A batch holds at most {MAX_BATCH:,} events. Send the rest in another."
    return Invalid(reason, field="events", code="too_many_events")


def read_event(event: Node, *, under: _Path = (), account_id: str | None = None) -> NewEvent:
    """Check an event, or a CloudEvent, that was split one level down.

    `under` is its path in the body, for error messages. A CloudEvent may name no other account than `account_id`.
    """
    event = _members_of(event, under)
    if "specversion" in event:
        return _read_cloud_event(event, under, account_id)
    form = _form_of(event, under)
    new = NewEvent(
        type=form.type,
        data=rawjson.join(event["data"]).encode(),
        group_id=form.group_id,
        occurred_at=from_datetime(form.occurred_at) if form.occurred_at else None,
        ordering_key=form.ordering_key,
        endpoint_ids=form.endpoint_ids,
        url=form.url,
    )
    if "idempotency_key" in event:
        new.idempotency_key = _checked_key(parse_field(event["idempotency_key"], (*under, "idempotency_key")), under)
    if form.version:
        new.version = form.version
    if form.tags:
        new.tags = list(dict.fromkeys(form.tags))
    if form.deliver_at:
        new.deliver_at = from_datetime(form.deliver_at)
    if form.group_ids:
        new.group_ids = _distinct([*new.groups, *form.group_ids])
        new.group_id = new.group_ids[0]
        if len(new.group_ids) > MAX_GROUPS:
            raise Invalid(
                f"Give at most {MAX_GROUPS} groups, counting group_id.", field=field_path((*under, "group_ids"))
            )
    return new


def _form_of(event: dict[str, Node], under: _Path) -> models.NewEvent:
    """Check all but the data and the key. That costs as much as storing the event, so a form that recurs is kept."""
    members = tuple(
        [(name, "0" if name == "data" else rawjson.join(it)) for name, it in event.items() if name != "idempotency_key"]
    )
    if (form := _recent_forms.get(members)) is None:
        try:
            form = models.NewEvent.model_validate({name: parse_field(Raw(it), (*under, name)) for name, it in members})
        except ValidationError as error:
            raise to_invalid(error.errors()[0], under=under) from None
        if all(name in _RECURRING and len(text) <= _LONGEST_KEPT for name, text in members):
            if len(_recent_forms) >= _FORMS_KEPT:
                _recent_forms.clear()
            _recent_forms[members] = form
    return form


def _checked_key(given: Any, under: _Path) -> str | None:
    try:
        return _KEY.validate_python(given)
    except ValidationError as error:
        raise to_invalid(error.errors()[0], under=(*under, "idempotency_key")) from None


def _members_of(event: Node, under: _Path) -> dict[str, Node]:
    if not isinstance(event, dict):
        raise Invalid('An event is an object like {"type": "order.paid", "data": {}}.', field=field_path(under) or None)
    return event


def _read_cloud_event(event: dict[str, Node], under: _Path, account_id: str | None) -> NewEvent:
    for name in sorted(_NOT_ATTRIBUTES.intersection(event)):
        raise Invalid("A CloudEvent has no such attribute. Remove it.", field=field_path((*under, name)))
    fields: dict[str, Any] = {}
    for name in event.keys() & cloudevents.CloudEvent.model_fields.keys():
        if name == "data":
            fields[name] = event[name]
        elif name == "data_base64" and (text := rawjson.join(event[name])).startswith('"'):
            # It may be as long as any data.
            fields[name] = json.loads(text)
        else:
            fields[name] = parse_field(event[name], (*under, name))
    try:
        given = cloudevents.CloudEvent.model_validate(fields)
    except ValidationError as error:
        raise to_invalid(error.errors()[0], under=under) from None
    if account_id and given.accountid not in (None, account_id):
        raise Invalid(f"This is not {account_id!r}, whose event it would be.", field=field_path((*under, "accountid")))
    return cloudevents.to_event(given, under=under)


def _distinct(groups: list[Group]) -> list[Group]:
    """7 and "7" are one group."""
    first_spellings: dict[str, Group] = {}
    for group in groups:
        first_spellings.setdefault(str(group), group)
    return list(first_spellings.values())


# Room for the longest list of endpoint ids. It keeps a huge value from being built only to be refused.
_LONGEST_FIELD = 128 * 2**10


def parse_field(value: Node, path: _Path) -> Any:
    text = rawjson.join(value)
    try:
        if len(text) <= _LONGEST_FIELD:
            return json.loads(text)
    except (ValueError, RecursionError):
        pass
    raise Invalid("This value is too long. An event's content belongs in data.", field=field_path(path))
