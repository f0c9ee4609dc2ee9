"""Import event types from an OpenAPI document. It comes alone, so none of its references can name a file."""

import asyncio
import json
from typing import Any

from pydantic import Field, ValidationError

from zajil.core.documents import parse_documents
from zajil.core.errors import Invalid
from zajil.core.forms import Label, Prose, Uid
from zajil.core.roles import Right
from zajil.core.validation import to_invalid
from zajil.manage.event_types import svix
from zajil.manage.event_types.models import EventTypeForm
from zajil.manage.event_types.specs.importing import FoundType, read_spec
from zajil.manage.transactions import Transaction
from zajil.web.svix.errors import BadRequest, InvalidAt
from zajil.web.svix.forms import Body
from zajil.web.svix.routing import Call, Reply, Route


class _Import(Body):
    spec: dict[str, Any] | None = None
    spec_raw: str | None = None
    dry_run: bool | None = None
    replace_all: bool | None = None


class _Found(Body):
    name: str
    description: Prose
    schemas: dict[str, dict[str, Any]] | None
    deprecated: bool
    feature_flags: list[Uid] | None = Field(max_length=100)
    group_name: Label | None


async def import_openapi(call: Call) -> Reply:
    form = call.body(_Import)
    if (form.spec is None) == (form.spec_raw is None):
        raise BadRequest("Give the document as either spec or specRaw.")
    types = await asyncio.to_thread(_read, form)
    if not form.dry_run:
        return await call.caller.change(_save, types, form)
    return await call.caller.read(lambda tx: _reply(types, _to_archive(tx, types, form), form))


def _read(form: _Import) -> list[_Found]:
    field, text = ("spec", json.dumps(form.spec)) if form.spec_raw is None else ("specRaw", form.spec_raw)
    try:
        if len(documents := parse_documents(text, field)) != 1:
            raise Invalid("Give one document.")
        # Through this API, a message's payload is its whole body.
        return [_checked(type) for type in read_spec(documents[0], unwrap=False).types]
    except Invalid as error:
        raise InvalidAt(error.detail, "body", field) from None


def _checked(type: FoundType) -> _Found:
    schema = json.loads(type.schema or "true")
    schema = {} if schema is True else {"not": {}} if schema is False else schema
    if type.examples and isinstance(schema, dict):
        schema["examples"] = list(map(json.loads, type.examples))
    fields = {"name": type.name, "description": type.description, "schemas": {"1": schema} if schema != {} else None}
    notes = {
        "deprecated": type.operation["deprecated"].value is True,
        "featureFlags": type.feature_flags or None,
        "groupName": type.operation["x-svix-group-name"].text or None,
    }
    try:
        EventTypeForm(description="", schema=fields["schemas"])
        return _Found.model_validate(fields | notes)
    except ValidationError as error:
        type.operation.refuse(f"{type.name}: {to_invalid(error.errors()[0]).detail}")


def _save(tx: Transaction, types: list[_Found], form: _Import) -> Reply:
    for type in types:
        svix.import_type(tx, type.name, type.model_dump(exclude={"name"}))
    archived = _to_archive(tx, types, form)
    for name in archived:
        svix.save_type(tx, name, {"archived": True}, must_be="stored")
    return _reply(types, archived, form)


def _to_archive(tx: Transaction, types: list[_Found], form: _Import) -> list[str]:
    return sorted(svix.names_in_use(tx) - {type.name for type in types}) if form.replace_all else []


def _reply(types: list[_Found], archived: list[str], form: _Import) -> Reply:
    modified = {"modified": [*(type.name for type in types), *archived]}
    planned = {"to_modify": [type.model_dump(by_alias=True) for type in types]} if form.dry_run else {}
    return Reply(200, {"data": modified | planned})


ROUTES = [Route("POST", "/event-type/import/openapi", Right.OPERATE, import_openapi)]
