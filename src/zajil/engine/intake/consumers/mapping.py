"""Read a broker's message as an event. Its `data` is never parsed and dumped again."""

import hashlib
import json
import re
from contextlib import suppress

from zajil.core import rawjson
from zajil.core.errors import Invalid
from zajil.core.rawjson import Node, Raw
from zajil.core.validation import ONE_LINE_PATTERN
from zajil.engine.intake.consumers.settings import Mapped
from zajil.engine.intake.drain import LARGEST_DATA, is_account_id, too_large
from zajil.engine.intake.message import Message, as_text
from zajil.engine.publish.cloudevents import CloudEvent
from zajil.engine.publish.models import MAX_BATCH, KeyedEvent
from zajil.engine.publish.parsing import read_event
from zajil.engine.publish.requests import NewEvent, PublishRequest

_LONGEST_KEY = 255
_ONE_LINE = re.compile(ONE_LINE_PATTERN)
_MOST_MEMBERS = 10_000
_TAGS = re.compile(rb'"tags"\s*:\s*(\[[^\]]{0,4096}\]?)')


class MappedFormat:
    def __init__(self, consumer: str, declared: Mapped) -> None:
        self._consumer, self._declared = consumer, declared
        self._is_a_publish = not (declared.type or declared.type_from or declared.data_from)
        places = (declared.account_from, declared.id_from, declared.ordering_key_from, declared.version_from)
        members = {place[5:].partition(".")[0] for place in places if place and place.startswith("body:")}
        self._not_of_the_event = {"account_id"} | members - {*KeyedEvent.model_fields, *CloudEvent.model_fields}

    def read(self, message: Message) -> PublishRequest:
        if len(message.body) > LARGEST_DATA:
            raise too_large(len(message.body))
        text, body = self._open(message)
        if not self._is_a_publish:
            return self._request(message, body, self._event(message, body, self._mapped(message, text, body)))
        if not isinstance(body, list):
            return self._request(message, body, self._event(message, body, self._own_members(body)))
        if not 0 < len(body) <= MAX_BATCH:
            raise Invalid(f"A list holds from 1 to {MAX_BATCH:,} events.")
        bodies = [_members(each) for each in body]
        if len({self._account(message, each) for each in bodies}) > 1:
            raise Invalid("The events of one message must be for one account.", field="account_id")
        events = [self._event(message, each, self._own_members(each), index) for index, each in enumerate(bodies)]
        return self._request(message, bodies[0], *events)

    def labels(self, message: Message) -> tuple[str | None, bytes | None]:
        account_id, tags = None, None
        body: Node = {}
        with suppress(Invalid):
            _, body = self._open(message)
        bodies = list(map(_members, body)) if self._is_a_publish and isinstance(body, list) and body else [body]
        with suppress(Invalid):
            account_id = self._account(message, bodies[0])
        if self._is_a_publish:
            written = [rawjson.join(it["tags"]).encode() for it in bodies if isinstance(it, dict) and "tags" in it]
            # A body that is not JSON may still show them.
            tags = b" ".join(written if body else _TAGS.findall(message.body))
        return account_id if account_id and is_account_id(account_id) else None, tags or None

    def _request(self, message: Message, body: Node, *events: NewEvent) -> PublishRequest:
        return PublishRequest(self._account(message, body), events, "outbox", is_batch=len(events) > 1)

    def _account(self, message: Message, body: Node) -> str:
        is_cloud_event = isinstance(body, dict) and "specversion" in body and "account_id" not in body
        place = self._declared.account_from or ("body:accountid" if is_cloud_event else "body:account_id")
        return self._declared.account or _required("account_id", place, message, body)

    def _open(self, message: Message) -> tuple[str, Node]:
        if not (self._is_a_publish and "ce_specversion" in message.headers):
            return _open(message.body)
        # CloudEvents' binary mode for Kafka: the attributes are headers, and the body is the data.
        text, _ = _open(message.body or b"null")
        attributes = {name[3:]: Raw(json.dumps(it)) for name, it in message.headers.items() if name.startswith("ce_")}
        return text, {**attributes, "data": Raw(text)}

    def _own_members(self, body: Node) -> Node:
        if not isinstance(body, dict):
            return body
        return {name: value for name, value in body.items() if name not in self._not_of_the_event}

    def _mapped(self, message: Message, text: str, body: Node) -> Node:
        declared = self._declared
        type = declared.type or _required("type", declared.type_from or "body:type", message, body)
        path = (declared.data_from or "").partition(":")[2]
        if (data := _at(body, path) if path else Raw(text)) is None:
            raise Invalid(f"The message has nothing at {declared.data_from}.", field="data")
        return {"type": Raw(json.dumps(type)), "data": data}

    def _event(self, message: Message, body: Node, fields: Node, index: int | None = None) -> NewEvent:
        declared = self._declared
        version = _find(declared.version_from, message, body) if declared.version_from else declared.version
        if version is not None and isinstance(fields, dict):
            # A message that states its own version outranks the consumer's.
            fields = {"eventversion" if "specversion" in fields else "version": Raw(json.dumps(version)), **fields}
        event = read_event(fields, under=() if index is None else (index,))
        if declared.id_from:
            id = _required("id", declared.id_from, message, body)
            # Where the id is the whole message's, all of its events have it.
            place = "" if index is None or declared.id_from.startswith("body:") else f":{index}"
            event.idempotency_key = _as_key(f"{self._consumer}:{id}{place}")
        if declared.ordering_key_from:
            event.ordering_key = _as_key(_find(declared.ordering_key_from, message, body))
        elif event.ordering_key is None and message.key:
            event.ordering_key = _as_key(as_text(message.key))
        return event


def _open(body: bytes) -> tuple[str, Node]:
    try:
        text = body.decode().removeprefix("\ufeff")
        try:
            return text, rawjson.split(text, depth=1, max_items=_MOST_MEMBERS)
        except rawjson.TooManyItems:
            # It can still be an event's data as a whole.
            return text, rawjson.split(text, depth=0)
    except UnicodeDecodeError as error:
        raise Invalid(f"It is not UTF-8, at byte {error.start}. Send it as JSON in UTF-8.") from None
    except rawjson.JsonError as error:
        raise Invalid(f"It is not valid JSON: {error}.") from None


def _members(node: Node) -> Node:
    if isinstance(node, Raw):
        with suppress(rawjson.JsonError):
            return rawjson.split(node.text, depth=1, max_items=_MOST_MEMBERS)
    return node


def _at(node: Node, path: str) -> Node | None:
    """Follow names through objects, and positions through lists."""
    for step in path.split("."):
        if isinstance(opened := _members(node), list):
            opened = {str(position): each for position, each in enumerate(opened)}
        if not isinstance(opened, dict) or step not in opened:
            return None
        node = opened[step]
    return node


def _find(place: str, message: Message, body: Node) -> str | None:
    part, _, name = place.partition(":")
    if part == "key":
        return as_text(message.key or b"")
    if part == "header":
        in_any_case = (value for key, value in message.headers.items() if key.lower() == name.lower())
        return message.headers.get(name) or next(in_any_case, None)
    if not isinstance(found := _at(body, name), Raw):
        return None
    # A number stands as it was written.
    return str(json.loads(found.text)) if found.text[0] == '"' else found.text if found.text[-1].isdigit() else None


def _required(field: str, place: str, message: Message, body: Node) -> str:
    if found := _find(place, message, body):
        return found
    raise Invalid(f"The message has no text or number at {place}.", field=field)


def _as_key(text: str | None) -> str | None:
    """A broker's key may be long, or not text at all. Its hash then tells it from others just as well."""
    if not text:
        return None
    written = text.encode(errors="backslashreplace")
    if len(text) <= _LONGEST_KEY and _ONE_LINE.fullmatch(text) and written.decode() == text:
        return text
    return hashlib.sha256(written).hexdigest()
