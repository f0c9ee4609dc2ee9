"""Hold events to the catalogue: their type in strict mode, and their data where the type has a schema."""

import json
from collections.abc import Mapping
from typing import TYPE_CHECKING

from zajil.domain.errors import Invalid
from zajil.domain.validation import field_path

if TYPE_CHECKING:
    from jsonschema_rs import Validator


class Catalogue:
    def __init__(self, schemas: Mapping[str, str | None], *, version: int | None) -> None:
        self.version = version
        self._schemas = schemas
        self._validators: dict[str, Validator] = {}

    def check(self, type: str, data: bytes, *, strict: bool) -> None:
        if strict and type not in self._schemas:
            raise not_in_catalogue(type, field="type")
        if (schema := self._schemas.get(type)) is None:
            return
        if type not in self._validators:
            self._validators[type] = compile_schema(schema)
        try:
            failure = next(self._validators[type].iter_errors(json.loads(data)), None)
        except (ValueError, RecursionError) as error:
            reason = "It holds a number, text or nesting that cannot be checked against its type's schema."
            raise Invalid(reason, field="data", code="schema_mismatch") from error
        if failure is not None:
            raise Invalid(
                f"It does not fit the schema of {type}: {failure.message[:300]}.",
                field=field_path(("data", *failure.instance_path)),
                code="schema_mismatch",
            )


def not_in_catalogue(type: str, *, field: str) -> Invalid:
    reason = f"{type} is not in the catalogue. Check its spelling, or add it under /api/v1/event-types."
    return Invalid(reason, field=field, code="unknown_event_type")


def compile_schema(schema_json: str) -> "Validator":
    # Loaded here, so that a server with no schemas pays nothing for it in memory.
    import jsonschema_rs

    try:
        # Masked, since an error's words may be stored and logged, and a payload's values may not.
        return jsonschema_rs.validator_for(json.loads(schema_json), retriever=_fetch_nothing, mask="the value")
    except (ValueError, jsonschema_rs.ReferencingError) as error:
        reason = str(getattr(error, "message", error)).partition("\n")[0][:300].rstrip(".")
        raise Invalid(f"It is not a valid JSON Schema: {reason}.", field="schema", code="invalid_schema") from error


def _fetch_nothing(uri: str) -> None:
    raise ValueError("a $ref is never fetched, so put what it names under $defs")
