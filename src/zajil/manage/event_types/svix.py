"""The catalogue as Svix's API shows it: a type is archived rather than deleted, and has a schema for each version.

Its numbered schemas are the type's versions. Saved through this API they only document it, and refuse no event.
Schemas under any other key go in `svix_json`, with the fields that only Svix's API uses.
"""

import json
from collections.abc import Collection, Mapping
from typing import Any, Literal

from zajil.core.errors import Conflict, Invalid, NotFound
from zajil.core.rawjson import Raw
from zajil.core.versions import FIRST_VERSION, MAX_VERSION
from zajil.db.paging import Window
from zajil.journal import changes
from zajil.manage.event_types import queries, versions
from zajil.manage.event_types.access import find, lock
from zajil.manage.event_types.models import EventTypeForm
from zajil.manage.event_types.queries import EventTypeRow, VersionRow
from zajil.manage.transactions import Transaction

_DEFAULTS: dict[str, Any] = {"deprecated": False, "feature_flag": None, "feature_flags": None, "group_name": None}
_NUMBERS = {str(number) for number in range(FIRST_VERSION, MAX_VERSION + 1)}


def fields_of(tx: Transaction, row: EventTypeRow) -> dict[str, Any]:
    kept: dict[str, Any] = json.loads(row.svix_json or "{}")
    numbered = {str(it.number): _as_object(it) for it in queries.versions_of(tx.conn, row.name) if it.schema_json}
    schemas = numbered | (kept.get("schemas") or {}) or kept.get("schemas")
    return _DEFAULTS | kept | {"description": row.description, "archived": bool(row.archived), "schemas": schemas}


def examples_of(tx: Transaction, row: EventTypeRow, version: VersionRow) -> list[Any]:
    """Return the examples for an endpoint that is on this version or, if it has none, those of the newest schema."""
    own = _listed_examples(_as_object(version)) or ([Raw(version.example_json)] if version.example_json else [])
    if own or not (schemas := fields_of(tx, row)["schemas"]):
        return own
    # By length first, so that version 10 follows version 9.
    return _listed_examples(schemas[max(schemas, key=lambda key: (len(key), key))])


def _as_object(version: VersionRow) -> dict[str, Any] | None:
    schema = json.loads(version.schema_json or "null")
    return {} if schema is True else {"not": {}} if schema is False else schema


def _listed_examples(schema: Mapping[str, Any] | None) -> list[Any]:
    listed = (schema or {}).get("examples")
    return listed if isinstance(listed, list) else []


def list_types(tx: Transaction, window: Window, *, with_archived: bool) -> list[EventTypeRow]:
    return queries.page_by_name(tx.conn, tx.actor.scope, window, with_archived=with_archived)


def require_in_use(tx: Transaction, names: Collection[str]) -> None:
    if names and (missing := set(names) - queries.in_use_among(tx.conn, tx.actor.scope, names)):
        reason = f"There is no event type {min(missing)!r}, or it is archived. Create it first."
        raise Invalid(reason, field="event_types")


def save_type(
    tx: Transaction, name: str, given: Mapping[str, Any], *, must_be: Literal["new", "stored"] | None
) -> tuple[EventTypeRow, bool]:
    """Change the fields that are `given`, and return the type and whether it was added.

    An archived type satisfies either value of `must_be`.
    """
    row = lock(tx, name)
    # The native form checks the description's length, and that the JSON can be stored and shown.
    EventTypeForm(description=given.get("description", ""), schema=given.get("schemas"))
    if must_be == "stored" and row is None:
        raise NotFound.of("event type", name)
    if must_be == "new" and row is not None and not row.archived:
        raise Conflict("The catalogue already has this type. Change it instead.", code="event_type_exists")
    before = fields_of(tx, row) if row else {"schemas": None}
    after = {**before, **given}
    if row is not None and before == after:
        return row, False
    tx.audit("event_type.saved", None, name, changes=changes.among(before, after))
    schemas = after["schemas"] or {}
    if schemas:
        after["schemas"] = {key: schema for key, schema in schemas.items() if key not in _NUMBERS} or None
    columns = {"description": after.pop("description"), "archived": after.pop("archived")}
    queries.save(tx.conn, name, position=tx.ids.new("pos"), now=tx.now, svix_json=json.dumps(after), **columns)
    if schemas != (before["schemas"] or {}):
        _save_versions(tx, name, {int(key): schema for key, schema in schemas.items() if key in _NUMBERS})
    return find(tx, name), row is None


def names_in_use(tx: Transaction) -> set[str]:
    return {row.name for row in queries.in_use(tx.conn, tx.actor.scope)}


def import_type(tx: Transaction, name: str, found: Mapping[str, Any]) -> None:
    """What a document does not give stays, so that an import neither drops a version nor shows a flagged type."""
    given = {field: value for field, value in found.items() if value is not None}
    if (row := lock(tx, name)) and "schemas" in given:
        given["schemas"] = (fields_of(tx, row)["schemas"] or {}) | given["schemas"]
    save_type(tx, name, given | {"archived": False}, must_be=None)


def _save_versions(tx: Transaction, name: str, schemas: Mapping[int, dict[str, Any]]) -> None:
    """A version whose schema stays the same is left alone, so that it is still enforced."""
    stored = {it.number: it for it in queries.versions_of(tx.conn, name)}
    for number in range(FIRST_VERSION, max((*schemas, *stored)) + 1):
        before, schema = _as_object(stored[number]) if number in stored else None, schemas.get(number)
        if number in stored and before == schema:
            continue
        columns = {"schema_json": None if schema is None else json.dumps(schema), "documents_only": True}
        if examples := _listed_examples(schema):
            columns["example_json"] = json.dumps(examples[0])
        elif _listed_examples(before):
            # The example came from the old schema, and may not fit the new one.
            columns["example_json"] = None
        queries.save_version(tx.conn, name, number, now=tx.now, **columns)
    # One that was left out loses only its schema if publishers or endpoints may still depend on it.
    for number in range(max(stored), max(schemas, default=FIRST_VERSION), -1):
        if stored[number].downgrade or versions.obstacle_to_deleting(tx, row := find(tx, name), number):
            break
        versions.remove_newest(tx, row)
