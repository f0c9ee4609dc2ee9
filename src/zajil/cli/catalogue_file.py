"""The event types of a file, or of a catalogue that ships with Zajil, each checked as the server will check it."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from zajil.cli.configuration_files import Entry
from zajil.cli.document_file import read_documents
from zajil.cli.output import fail, note
from zajil.cli.spec_file import types_in_spec
from zajil.core.documents import Document, to_json
from zajil.core.errors import Invalid
from zajil.core.forms import EventType
from zajil.core.validation import to_invalid
from zajil.core.versions import FIRST_VERSION
from zajil.engine.publish.catalogue import check_example_now, compile_schema
from zajil.manage import event_types
from zajil.manage.event_types.models import EventTypeForm
from zajil.manage.event_types.specs.importing import is_spec

_SHIPPED = {file.stem: file for file in sorted((Path(event_types.__file__).parent / "catalogues").glob("*.json"))}
_LIKE = '{"name": "order.paid", "description": "..."}'


class NamedType(EventTypeForm):
    name: EventType


def read_catalogue(source: str, *, unwrap: bool | None) -> dict[str, Entry]:
    """A shipped catalogue's name wins over a file's: write `./telm` for the file."""
    if source not in (*_SHIPPED, "-") and not Path(source).exists():
        fail(f"There is no file or catalogue {source!r}. Give a path, or one of: {', '.join(_SHIPPED)}.")
    file, places, types = str(_SHIPPED.get(source, source)), dict[str, str](), {}
    for document in read_documents(file):
        for place, fields in types_in_spec(document, file, unwrap=unwrap) if is_spec(document) else _listed(document):
            name, type = _check(place, fields)
            if name in places:
                fail(f"{place}: name: Line {places[name].rpartition(', line ')[2]} has {name} too. Keep one of them.")
            places[name], types[name] = place, type
    if not types:
        fail(f"There are no event types to import. Give OpenAPI or AsyncAPI, or write each like {_LIKE}.")
    return types


def _listed(document: Document) -> Iterator[tuple[str, Any]]:
    if not isinstance(document.value, list):
        yield document.place(), document.value
        return
    for at, fields in enumerate(document.value):
        # Many may share a line.
        yield f"{document.place(at)}, item {at + 1}", fields


def _check(place: str, fields: Any) -> tuple[str, Entry]:
    try:
        if not isinstance(fields, dict) or fields.keys().isdisjoint(("name", "description")):
            raise Invalid(f"An event type is an object like {_LIKE}, and a document has an openapi or asyncapi line.")
        # So that what `zajil event-types list --json` prints can be imported elsewhere.
        for shown in ("created_at", "archived", "current_version"):
            fields.pop(shown, None)
        if fields.pop("newest_version", FIRST_VERSION) != FIRST_VERSION:
            note(f"{place}: Left out the versions after the first. zajil export and zajil apply copy those.")
        if fields.pop("enforced", True) is False and fields.get("schema") is not None:
            reason = (
                "Its schema only documents, and once imported it would refuse events. Remove one of the two fields."
            )
            raise Invalid(reason, field="enforced")
        type = NamedType.model_validate(fields)
        schema, example = (None if it is None else to_json(it) for it in (fields.get("schema"), fields.get("example")))
        if schema:
            compile_schema(schema)
            if example:
                check_example_now(type.name, schema, example.encode())
    except ValidationError as error:
        fail(f"{place}: {to_invalid(error.errors()[0]).detail}")
    except Invalid as error:
        fail(f"{place}: {error.detail}")
    # An import replaces a type's first version, so what it leaves out is cleared.
    return type.name, Entry({"schema": None, "example": None, **fields, "enforced": True}, lambda *_: place)
