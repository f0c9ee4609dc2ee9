"""What the catalogue takes and shows."""

import json
from contextlib import suppress
from datetime import date
from typing import Annotated, Any, NamedTuple

from pydantic import AfterValidator, BeforeValidator, Field, SkipValidation
from pydantic.json_schema import SkipJsonSchema

from zajil.core import rawjson
from zajil.core.forms import ChosenId, Form, Prose, StoredTime, View
from zajil.core.tagging import TagsFrom
from zajil.core.versions import FIRST_VERSION
from zajil.manage.paging import PageQuery

_DEEPEST = 64


def _storable(value: Any) -> Any:
    level = [value]
    for _ in range(_DEEPEST + 1):
        containers = (
            node.values() if isinstance(node, dict) else node for node in level if isinstance(node, dict | list)
        )
        level = [child for container in containers for child in container]
    if level:
        raise ValueError(f"Nest at most {_DEEPEST} levels deep")
    try:
        json.dumps(value, allow_nan=False, ensure_ascii=False).encode()
    except ValueError:
        raise ValueError("Use finite numbers and valid Unicode text") from None
    return value


def _shaped_like_a_schema(value: Any) -> Any:
    if not isinstance(value, dict | bool | None):
        raise ValueError('Give the schema as a JSON object, like {"type": "object"}')
    return _storable(value)


class _Shape(Form):
    json_schema: Annotated[dict[str, Any] | bool | None, BeforeValidator(_shaped_like_a_schema)] = Field(
        default=None, alias="schema", description="A JSON Schema that `data` must fit."
    )
    example: Annotated[Any, AfterValidator(_storable)] = None


class _Described(Form):
    description: Prose


# pydantic lists the fields of the last base first.
class EventTypeForm(_Shape, _Described):
    private: bool | None = Field(
        default=None, description="Whether it is kept from accounts. Left out, it stays as it is; a new type is not."
    )
    tags_from: TagsFrom | None = Field(
        default=None, description="Paths such as `data.customer.id`, whose values become tags. Left out, they stay."
    )


class EventTypeChange(Form):
    """Only the fields that are given change."""

    private: bool = Field(
        default=False, description="Whether it and its events, the stored ones too, are kept from accounts."
    )
    tags_from: TagsFrom = Field(
        default_factory=list, description="Paths such as `data.customer.id`, whose values become tags."
    )
    current_version: int = Field(
        default=FIRST_VERSION, strict=True, description="The version that new endpoints start on. No endpoint is moved."
    )
    enforced: bool = Field(default=True, description="Whether its schemas refuse the events that do not fit.")


class VersionForm(_Shape):
    downgrade: str | None = Field(
        default=None,
        min_length=1,
        max_length=64 * 2**10,
        description="JavaScript whose function downgrade(data) returns the data of the version before.",
    )


def _written_as_a_date(value: Any) -> Any:
    # pydantic would also take a number of seconds.
    if not isinstance(value, date | None) and not (isinstance(value, str) and value[4:5] == "-"):
        raise ValueError("Use a date, like 2027-06-30")
    return value


SunsetDate = Annotated[date | None, BeforeValidator(_written_as_a_date)]


class VersionChange(Form):
    sunset_date: SunsetDate = Field(
        description="Deprecate it: the accounts that are on it are told to move by this date. Null takes that back."
    )


class EventTypeVersion(View):
    type: str
    version: int
    json_schema: dict[str, Any] | bool | None = Field(alias="schema")
    example: Any
    downgrade: str | None = Field(description="Shown only to those who may change it.")
    enforced: bool = Field(description="False where the schema refuses nothing.")
    current: bool = Field(description="Whether new endpoints start on it.")
    sunset_date: date | None = Field(description="Set if it is deprecated: when its endpoints should have moved.")
    created_at: StoredTime
    texts: SkipJsonSchema[SkipValidation[dict[str, str]]] = Field(exclude=True)
    """The schema and the example as they were written."""


class AccountOnVersion(View):
    account_id: str
    endpoint_ids: list[str] = Field(description="Those that subscribe to the type, and are on this version.")


class AccountsQuery(PageQuery):
    cursor: ChosenId | None = Field(default=None, description="A `next_cursor`.")


class CatalogueEntry(View):
    name: str
    description: str
    json_schema: dict[str, Any] | bool | None = Field(alias="schema")
    example: Any
    enforced: bool = Field(description="False where a schema refuses nothing, as when it came through Svix's API.")
    current_version: int = Field(description="The version that new endpoints start on.")
    newest_version: int = Field(description="How many versions it has. `schema` and `example` are the first's.")
    archived: bool = Field(description="Whether it was archived through Svix's API.")
    private: bool
    tags_from: list[str]
    created_at: StoredTime
    texts: SkipJsonSchema[SkipValidation[dict[str, str]]] = Field(exclude=True)
    """The schema and the example as they were written."""


class WrittenEventType(NamedTuple):
    """An entry whose JSON is still the text that its author wrote, so that `10.50` stays `10.50`."""

    description: str = ""
    schema: str | None = None
    example: str | None = None
    private: bool | None = None
    """Here and in `tags_from`, `None` leaves the stored value as it is."""
    tags_from: list[str] | None = None


class WrittenVersion(NamedTuple):
    schema: str | None = None
    example: str | None = None
    downgrade: str | None = None


def as_written(form: EventTypeForm, body: bytes) -> WrittenEventType:
    """`body` is the JSON that `form` was parsed from."""
    return WrittenEventType(form.description, *_texts(form, body), form.private, form.tags_from)


def version_as_written(form: VersionForm, body: bytes) -> WrittenVersion:
    return WrittenVersion(*_texts(form, body), form.downgrade)


def _texts(form: _Shape, body: bytes) -> tuple[str | None, str | None]:
    members: Any = {}
    # `rawjson` refuses UTF-16 and repeated keys, which the form accepts. Such a body's values are serialised anew.
    with suppress(ValueError):
        members = rawjson.split(body.decode("utf-8-sig"), depth=1)
    schema, example = (
        None if value is None else rawjson.join(members[name]) if name in members else json.dumps(value)
        for name, value in (("schema", form.json_schema), ("example", form.example))
    )
    return schema, example
