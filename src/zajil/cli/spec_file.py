"""The event types of an OpenAPI or AsyncAPI file, with the files beside it that it refers to."""

import json
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

from zajil.cli.document_file import load_documents
from zajil.cli.output import counted, fail, note
from zajil.core.documents import Document, Number
from zajil.core.errors import Invalid
from zajil.engine.publish.catalogue import Catalogue, compile_schema
from zajil.manage.event_types.specs.importing import FoundType, read_spec

_MOST_NAMED = 5


def types_in_spec(document: Document, file: str, *, unwrap: bool | None) -> Iterator[tuple[str, dict[str, Any]]]:
    """Yield each type's place and fields, and tell of all that is left out. Standard input has no files beside it."""
    path = Path(file)
    read_file = None if file == "-" else partial(_read_beside, path.parent)
    try:
        found = read_spec(document, unwrap=unwrap, path=path.name, read_file=read_file)
    except Invalid as error:
        fail(error.detail)
    for line in found.notes:
        note(line)
    if found.unwrapped and unwrap is None and "x-enveloped" not in document.value:
        advice = "To publish whole bodies, as the svix profile sends them, import with --whole-body."
        note(f"Took the schema of data alone, since Zajil adds the envelope: {_some(found.unwrapped)}. {advice}")
    hidden = [type.name for type in found.types if type.feature_flags or type.operation["x-internal"].value is True]
    if hidden:
        note(f"Left out those with x-internal or a feature flag, which every account would see: {_some(hidden)}.")
    for type in found.types:
        if type.name not in hidden:
            schema, example = (json.loads(it or "null", parse_float=Number) for it in (type.schema, _example(type)))
            fields = {"name": type.name, "description": type.description, "schema": schema, "example": example}
            yield f"{type.operation.place} ({type.name})", fields


def _read_beside(folder: Path, path: str) -> Document:
    file = folder / path
    try:
        if not file.resolve().is_relative_to(folder.resolve()):
            raise Invalid(f"{file} is a link that leads out of the document's folder. Copy the file there.")
        if not file.is_file():
            raise Invalid(f"There is no file {file}.")
    except (OSError, RuntimeError, ValueError):
        raise Invalid("No file can be read at that path.") from None
    if len(documents := load_documents(str(file.absolute() if str(file) == "-" else file))) != 1:
        raise Invalid(f"{file} holds {counted(len(documents), 'document')}, and must hold one.")
    return documents[0]


def _example(type: FoundType) -> str | None:
    """Return the first that fits. Documents often have examples that do not, which is no reason to refuse a type."""
    if not (type.schema and type.examples):
        return next(iter(type.examples), None)
    try:
        compile_schema(type.schema)
    except Invalid as error:
        fail(f"{type.operation.place} ({type.name}): {error.detail}")
    catalogue, misfits = Catalogue({type.name: type.schema}, version=None), []
    for example in type.examples:
        try:
            catalogue.check_now(type.name, example.encode(), strict=False)
        except Invalid as error:
            misfits.append(error.detail)
        else:
            return example
    note(f"Left out the example at {type.operation.place}. {misfits[0]}")
    return None


def _some(names: list[str]) -> str:
    more = len(names) - _MOST_NAMED
    return ", ".join(names[:_MOST_NAMED]) + (f" and {more:,} more" if more > 0 else "")
