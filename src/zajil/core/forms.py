"""The pieces that callers' inputs and results are made of."""

import json
import re
from datetime import UTC, datetime
from ipaddress import ip_network
from itertools import islice
from typing import Annotated, Any

from pydantic import (
    AfterValidator,
    AwareDatetime,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PlainSerializer,
    PlainValidator,
    TypeAdapter,
    model_validator,
)

from zajil.core.clock import to_datetime
from zajil.core.events import TYPE_PATTERN
from zajil.core.filters import Filter
from zajil.core.ids import CHOSEN_ID_PATTERN
from zajil.core.matching import SUBSCRIPTION_PATTERN
from zajil.core.rawjson import Raw
from zajil.core.validation import ONE_LINE_PATTERN, PROSE_PATTERN, UID_PATTERN
from zajil.core.versions import FIRST_VERSION, MAX_VERSION

_MOST_FIELDS = 100
"""More than any form has."""
_MOST_METADATA_BYTES = 4096
_LONGEST_FILTER_WITH_SPACES = 2**16
_SPACE_OUTSIDE_STRINGS = re.compile(
    r'("(?:[^"\\]|\\.)*+"?)|(?<=[,:\[{])[ \t\r\n]++|(?<![ \t\r\n])[ \t\r\n]++(?=[,:\]}])'
)


class Form(BaseModel):
    """What a caller sends. An unknown field is refused, never ignored."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, hide_input_in_errors=True)

    @model_validator(mode="before")
    @classmethod
    def _drop_what_need_not_be_explained(cls, given: Any) -> Any:
        """pydantic builds an error for every unknown field. A few are enough to refuse the form."""
        if not isinstance(given, dict) or len(given) <= _MOST_FIELDS:
            return given
        known = (field.alias or name for name, field in cls.model_fields.items())
        return dict(islice(given.items(), _MOST_FIELDS)) | {name: given[name] for name in known if name in given}


class View(BaseModel):
    """What a caller gets back."""

    model_config = ConfigDict(from_attributes=True, defer_build=True)


ChosenId = Annotated[str, Field(pattern=CHOSEN_ID_PATTERN)]
EventType = Annotated[str, Field(pattern=TYPE_PATTERN)]
Label = Annotated[str, Field(max_length=200, pattern=ONE_LINE_PATTERN)]
Token = Annotated[str, Field(min_length=1, max_length=255, pattern=ONE_LINE_PATTERN)]
Prose = Annotated[str, Field(max_length=2000, pattern=PROSE_PATTERN)]
SecretText = Annotated[str, Field(min_length=1, max_length=1024)]
Url = Annotated[str, Field(max_length=8192, examples=["https://example.com/webhooks"])]

_token = TypeAdapter(Token)


def _group_id(value: Any) -> str | int:
    if isinstance(value, str):
        return _token.validate_python(value)
    if type(value) is not int or abs(value) >= 10**100:
        raise ValueError("Use a string or an integer")
    return value


def at_most_entries(limit: float) -> BeforeValidator:
    """pydantic would count a mapping's entries only after it had built an error for each bad one."""

    def check(value: Any) -> Any:
        if isinstance(value, dict) and len(value) > limit:
            raise ValueError(f"Give at most {limit:,} entries")
        return value

    return BeforeValidator(check)


def _network(text: str) -> str:
    try:
        return str(ip_network(text.strip(), strict=False))
    except ValueError:
        raise ValueError("Use an address or a CIDR range, like 203.0.113.0/24") from None


def _written_as_a_time(value: Any) -> Any:
    # pydantic would also take a number, and guess whether it counts seconds or milliseconds.
    if not isinstance(value, datetime) and not (isinstance(value, str) and value[4:5] == "-"):
        raise ValueError("Use an RFC 3339 time, like 2026-03-01T09:30:00Z")
    return value


def _in_utc(moment: datetime) -> datetime:
    try:
        return moment.astimezone(UTC)
    except OverflowError:
        raise ValueError("Use a time between the years 1 and 9999") from None


GroupId = Annotated[str | int, PlainValidator(_group_id, json_schema_input_type=str | int)]
Subscriptions = list[Annotated[str, Field(pattern=SUBSCRIPTION_PATTERN)]]
Cidrs = Annotated[list[Annotated[str, AfterValidator(_network)]], Field(max_length=200)]
GivenTime = Annotated[AwareDatetime, BeforeValidator(_written_as_a_time), AfterValidator(_in_utc)]
StoredTime = Annotated[datetime, BeforeValidator(lambda at: to_datetime(at) if isinstance(at, int) else at)]
Uid = Annotated[str, Field(pattern=UID_PATTERN)]


def _not_a_flag(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError("Use a whole number")
    return value


# It may be text, as in a header.
Version = Annotated[int, Field(ge=FIRST_VERSION, le=MAX_VERSION), BeforeValidator(_not_a_flag)]
EventVersions = Annotated[dict[EventType, Version], at_most_entries(1000)]


def _small_enough(metadata: dict[str, str]) -> dict[str, str]:
    if sum(len(f"{name}{value}".encode()) for name, value in metadata.items()) > _MOST_METADATA_BYTES:
        raise ValueError(f"Keep its names and values within {_MOST_METADATA_BYTES:,} bytes in all")
    return metadata


_AnyProse = Annotated[str, Field(pattern=PROSE_PATTERN)]
Metadata = Annotated[dict[_AnyProse, _AnyProse], at_most_entries(1000), AfterValidator(_small_enough)]
_VariableName = Annotated[str, Field(max_length=100, pattern=UID_PATTERN)]
Variables = Annotated[dict[_VariableName, Annotated[_AnyProse, Field(max_length=4096)]], at_most_entries(50)]


def _checked_filter(given: Any) -> Raw:
    """Given as `Raw`, its numbers stay as they were written."""
    try:
        text = given.text if isinstance(given, Raw) else json.dumps(given, ensure_ascii=False)
    except (TypeError, RecursionError):
        text = ""
    # Indentation does not count against its size.
    compact = _SPACE_OUTSIDE_STRINGS.sub(r"\1", text).strip() if len(text) <= _LONGEST_FILTER_WITH_SPACES else text
    compact = compact.encode(errors="backslashreplace").decode()
    Filter(compact)
    return Raw(compact)


def _as_raw(stored: Any) -> Raw:
    return stored if isinstance(stored, Raw) else Raw(stored)


# pydantic cannot write text into JSON as it stands. `api.native_route` does, and other writers get the nearest numbers.
_AS_AN_OBJECT = PlainSerializer(lambda raw: json.loads(raw.text), return_type=dict[str, Any], when_used="json")
FilterText = Annotated[Raw, PlainValidator(_checked_filter, json_schema_input_type=dict[str, Any]), _AS_AN_OBJECT]
StoredObject = Annotated[Raw, PlainValidator(_as_raw, json_schema_input_type=dict[str, Any]), _AS_AN_OBJECT]
