"""CloudEvents 1.0, as the specification's JSON format and HTTP binding write them."""

import base64
import hashlib
import json
import re
from collections.abc import Iterable
from typing import Annotated, Any, Literal
from urllib.parse import unquote

from pydantic import BaseModel, ConfigDict, Field

from zajil.core import rawjson
from zajil.core.clock import from_datetime
from zajil.core.errors import Invalid
from zajil.core.forms import ChosenId, GivenTime, GroupId, Token, Version
from zajil.core.rawjson import Node, Raw
from zajil.core.validation import ONE_LINE_PATTERN, field_path
from zajil.core.versions import FIRST_VERSION
from zajil.engine.publish.models import PublishedType
from zajil.engine.publish.requests import NewEvent

_LONGEST_KEY = 255
_JSON_MEDIA_TYPE = re.compile(r"[^/;]+/([^;]+\+)?json\s*(;.*)?", re.IGNORECASE)
_QUOTED_PAIR = re.compile(r"\\(.)")
_Text = Annotated[str, Field(min_length=1, pattern=ONE_LINE_PATTERN)]


class CloudEvent(BaseModel):
    """Other attributes are allowed, and are neither stored nor delivered."""

    model_config = ConfigDict(defer_build=True, hide_input_in_errors=True)

    specversion: Literal["1.0"]
    id: _Text
    source: _Text = Field(description="With `id`, it is the idempotency key.")
    type: PublishedType
    time: GivenTime | None = Field(default=None, description="Becomes `occurred_at`.")
    datacontenttype: str | None = None
    data: Any = Field(default=None, description="Any JSON value. It is delivered byte for byte.")
    data_base64: str | None = Field(default=None, description="In place of `data`. It must hold JSON.")
    partitionkey: Token | None = Field(default=None, description="Becomes `ordering_key`.")
    groupid: GroupId | None = Field(default=None, description="Becomes `group_id`.")
    eventversion: Version | None = Field(default=None, description="Becomes `version`.")
    accountid: ChosenId | None = Field(default=None, description="The account, where the path names none.")


def to_event(given: CloudEvent, *, under: tuple[str | int, ...]) -> NewEvent:
    """Its `data` is still the text that was written."""
    data = rawjson.join(given.data)
    if given.data_base64 is not None:
        field = field_path((*under, "data_base64"))
        if data != "null":
            raise Invalid("Give data or data_base64, and not both.", field=field)
        try:
            decoded = base64.b64decode(given.data_base64, validate=True)
        except ValueError:
            raise Invalid("This is not Base64.", field=field) from None
        data = _json_in(decoded, given.datacontenttype, field=field).text
    return NewEvent(
        type=given.type,
        data=data.encode(),
        version=given.eventversion or FIRST_VERSION,
        group_id=given.groupid,
        occurred_at=from_datetime(given.time) if given.time else None,
        ordering_key=given.partitionkey,
        idempotency_key=_idempotency_key(given.source, given.id),
    )


def from_binary_mode(headers: Iterable[tuple[bytes, bytes]], body: bytes) -> dict[str, Node]:
    """Return the JSON format's members, for a request whose headers are the attributes and whose body is the data."""
    members: dict[str, Node] = {}
    media_type = None
    for name, value in headers:
        if name.startswith(b"ce-"):
            attribute = name[3:].decode("latin-1")
            members[attribute] = Raw(json.dumps(_header_value(value, attribute)))
        elif name == b"content-type":
            media_type = value.decode("latin-1")
    members["data"] = _json_in(body, media_type, field="data") if body else Raw("null")
    return members


def _header_value(value: bytes, attribute: str) -> str:
    try:
        text = value.decode().strip(" \t")
        if len(text) > 1 and text[0] == text[-1] == '"':
            text = _QUOTED_PAIR.sub(r"\1", text[1:-1])
        return unquote(text, errors="strict")
    except UnicodeDecodeError:
        raise Invalid("Use UTF-8, percent-encoded.", field=field_path((attribute,))) from None


def _json_in(content: bytes, media_type: str | None, *, field: str) -> Raw:
    if media_type and not _JSON_MEDIA_TYPE.fullmatch(media_type):
        raise Invalid("An event's data is JSON. Send it with the content type application/json.", field=field)
    try:
        return Raw(rawjson.join(rawjson.split(content.decode("utf-8-sig"), depth=0)))
    except ValueError as error:
        raise Invalid(f"This is not JSON in UTF-8: {error}.", field=field, code="invalid_json") from None


def _idempotency_key(source: str, id: str) -> str:
    """It is stored, so it must not change. A space in the source would let two pairs make one key."""
    if " " not in source and len(key := f"{source} {id}") <= _LONGEST_KEY:
        return key
    return hashlib.sha256(f"{source}\n{id}".encode()).hexdigest()
