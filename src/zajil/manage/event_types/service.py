"""The catalogue of event types. The operator writes it, and everyone can read its public types.

Schemas are checked in the sandbox, which takes time. So a change has two steps: `EventTypes` checks it, and a function
of the transaction stores what was checked.
"""

import json
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from pydantic import TypeAdapter, ValidationError
from sqlalchemy import Connection

from zajil.core.errors import Conflict, Invalid
from zajil.core.events import PLUGIN_PREFIX
from zajil.core.forms import EventType
from zajil.core.matching import EVERYTHING, patterns_matching
from zajil.core.roles import Actor, Scope
from zajil.core.validation import to_invalid
from zajil.core.versions import FIRST_VERSION
from zajil.db import privacy
from zajil.engine import SchemaChecker, not_in_catalogue
from zajil.journal import system_events
from zajil.journal.changes import between, of
from zajil.manage import lookups
from zajil.manage.event_types import queries, versions
from zajil.manage.event_types.access import find, lock, require_right
from zajil.manage.event_types.models import (
    CatalogueEntry,
    EventTypeChange,
    EventTypeForm,
    WrittenEventType,
    WrittenVersion,
)
from zajil.manage.event_types.queries import EventTypeRow, VersionRow
from zajil.manage.event_types.versions import CheckedVersions, VersionChecker
from zajil.manage.paging import Page, PageQuery, page_of
from zajil.manage.transactions import Caller, Transaction
from zajil.providers.guide import ALIASES

_NOT_YET_SAVED = WrittenEventType(private=False, tags_from=[])


class CheckedEntry(NamedTuple):
    name: str
    written: WrittenEventType


class CheckedChange(NamedTuple):
    name: str
    parts: dict[str, Any]
    checked_as: WrittenEventType | None
    """The entry whose example was checked against its schema, if the change needed that check."""


@dataclass(frozen=True)
class EventTypes:
    schemas: SchemaChecker
    versions: VersionChecker

    async def check_entry(self, actor: Actor, name: str, parts: Mapping[str, Any]) -> CheckedEntry:
        """`parts` are fields of `WrittenEventType`."""
        require_right(actor)
        try:
            TypeAdapter(EventType).validate_python(name)
        except ValidationError as error:
            raise to_invalid(error.errors()[0], under=("name",)) from None
        written = WrittenEventType(**await self._check_parts(parts))
        await self._check_example(name, written)
        return CheckedEntry(name, written)

    async def check_change(self, caller: Caller, name: str, parts: Mapping[str, Any]) -> CheckedChange:
        """`parts` are the fields of `WrittenEventType` that are to change."""
        require_right(caller.actor)
        changes, checked_as = await self._check_parts(parts), None
        if changes.keys() & {"schema", "example"}:
            row = await caller.read(find, name)
            if "schema" in changes or not row.documents_only:
                await self._check_example(name, checked_as := _written(row)._replace(**changes))
        if checked_as:
            await self.check_later_versions(caller, name, checked_as)
        return CheckedChange(name, changes, checked_as)

    async def check_later_versions(self, caller: Caller, name: str, written: WrittenEventType) -> None:
        """Raise unless the examples of a stored type's later versions, once downgraded, fit this schema."""
        row = await caller.read(lambda tx: queries.get(tx.conn, tx.actor.scope, name))
        if row and row.newest_version > FIRST_VERSION and written.schema != row.schema_json:
            await self.versions.check_one(caller, name, FIRST_VERSION, WrittenVersion(written.schema, written.example))

    async def check_enforcing(self, caller: Caller, name: str) -> CheckedVersions:
        """Schemas that only document a type have never been compiled, nor their examples tried."""
        stored = await caller.read(versions.get_written_versions, name)
        return await self.versions.check(caller.actor, name, stored, stored)

    async def require_fit_to_send(self, account_id: str, row: VersionRow, example: bytes) -> None:
        """An example from an earlier release, or from the schema's own `examples`, was not checked when saved."""
        if row.schema_json and not row.documents_only:
            await self.schemas.check_example(row.name, row.schema_json, example, account_id=account_id)

    async def _check_parts(self, parts: Mapping[str, Any]) -> dict[str, Any]:
        """The schema and the example must be valid JSON already. The text `null` is stored as no value."""
        values = {name: json.loads(parts[name] or "null") for name in ("schema", "example") if name in parts}
        EventTypeForm(description=parts.get("description", ""), tags_from=parts.get("tags_from"), **values)
        if values.get("schema") is not None:
            await self.schemas.check_schema(parts["schema"])
        return {**parts, **{name: None for name, value in values.items() if value is None}}

    async def _check_example(self, name: str, written: WrittenEventType) -> None:
        if written.schema and written.example:
            await self.schemas.check_example(name, written.schema, written.example.encode())


def get_event_type(tx: Transaction, name: str) -> CatalogueEntry:
    return _view(find(tx, name))


def get_written_type(tx: Transaction, name: str) -> WrittenEventType:
    return _written(find(tx, name))


def list_event_types(tx: Transaction, query: PageQuery) -> Page[CatalogueEntry]:
    return page_of(query, queries.page(tx.conn, tx.actor.scope, query.window), _view, order="position")


def save_event_type(tx: Transaction, entry: CheckedEntry) -> tuple[CatalogueEntry, bool]:
    """Add the entry or replace it. Return it, and whether it is new."""
    row = lock(tx, entry.name)
    return _save(tx, entry.name, row, entry.written), row is None


def add_event_type(tx: Transaction, entry: CheckedEntry) -> CatalogueEntry:
    if lock(tx, entry.name):
        raise Conflict("The catalogue already has this type. Edit it instead.", field="name", code="type_exists")
    return _save(tx, entry.name, None, entry.written)


def change_event_type(
    tx: Transaction, change: CheckedChange, *, precondition: Callable[[WrittenEventType], None] | None = None
) -> CatalogueEntry:
    """`precondition` is given the stored entry, under the lock, and raises to refuse the change."""
    name, parts, checked = change
    row = lookups.found(lock(tx, name), "event type", name)
    if precondition:
        precondition(_written(row))
    written = _written(row)._replace(**parts)
    if checked and (checked.schema, checked.example) != (written.schema, written.example):
        raise Conflict("Its schema or its example has just been changed. Try again.")
    return _save(tx, name, row, written, enforce="schema" in parts)


def patch_event_type(
    tx: Transaction, name: str, form: EventTypeChange, enforcing: CheckedVersions | None = None
) -> CatalogueEntry:
    """Where the form sets `enforced`, give what `EventTypes.check_enforcing` returned."""
    row, given = lookups.found(lock(tx, name), "event type", name), form.model_fields_set
    if parts := form.model_dump(include=given & {"private", "tags_from"}):
        _save(tx, name, row, _written(row)._replace(**parts), enforce=False)
    if "current_version" in given:
        versions.set_current_version(tx, name, form.current_version)
    if enforcing:
        if versions.get_written_versions(tx, name) != enforcing.versions:
            raise Conflict("Its schema or its example has just been changed. Try again.")
        versions.save_versions(tx, enforcing)
    elif not form.enforced and (rows := [it for it in queries.versions_of(tx.conn, name) if not it.documents_only]):
        for version in rows:
            queries.save_version(tx.conn, name, version.number, now=tx.now, documents_only=True)
        tx.audit("event_type.saved", None, name, changes=of("enforced", True, False), enforced=False)
    return get_event_type(tx, name)


def delete_event_type(tx: Transaction, name: str) -> None:
    row = lookups.found(lock(tx, name), "event type", name)
    if obstacle := versions.obstacle_from_endpoints(tx, row, from_version=FIRST_VERSION + 1):
        raise obstacle
    if row.private:
        reason = "Deleting a private type would show its events to accounts. To do that, make it public first."
        raise Conflict(reason, code="type_is_private")
    queries.remove(tx.conn, name)
    tx.audit("event_type.deleted", None, name)


def check_subscriptions(conn: Connection, scope: Scope, patterns: Collection[str]) -> None:
    """For strict mode."""
    if unknown := unlisted(conn, scope, patterns):
        raise not_in_catalogue(unknown[0], field="event_types")


def unlisted(conn: Connection, scope: Scope, patterns: Collection[str]) -> list[str]:
    """Return the patterns that match no type in the catalogue. System and plugin events need no entry."""
    private = privacy.types(conn)
    public = {*queries.names(conn), *system_events.TYPES} - private
    known = {EVERYTHING, *(private if scope.sees_private else ())}
    public |= {alias for alias, type in ALIASES.items() if type in public} - private
    known |= {pattern for name in public for pattern in patterns_matching(name)}
    return [pattern for pattern in patterns if pattern not in known and not pattern.startswith(PLUGIN_PREFIX)]


def _save(
    tx: Transaction, name: str, row: EventTypeRow | None, written: WrittenEventType, *, enforce: bool = True
) -> CatalogueEntry:
    """With `enforce`, a schema that only documented the type begins to refuse events."""
    if row and _is_saved(row, written) and not (enforce and row.documents_only):
        return _view(row)
    marked = {} if written.private is None else {"private": written.private}
    private = privacy.types(tx.conn)
    was_private = name in private
    if written.private and not was_private and name in ALIASES and ALIASES[name] not in private:
        reason = f"Events by this name have the type {ALIASES[name]}, which accounts can see. Make that private first."
        raise Invalid(reason, field="private")
    if written.tags_from and name in ALIASES:
        raise Invalid(f"Its events are stored with the type {ALIASES[name]}. Set this there.", field="tags_from")
    before = _written(row) if row else _NOT_YET_SAVED
    changed = between(before, _in_full(written, before), EventTypeForm)
    tx.audit("event_type.saved", None, name, changes=changed, **(marked if "private" in changed else {}))
    tagged = {"tags_from": written.tags_from or None, "tags_from_at": tx.now} if "tags_from" in changed else {}
    queries.save(
        tx.conn, name, position=tx.ids.new("pos"), now=tx.now, description=written.description, **marked, **tagged
    )
    columns = {"schema_json": written.schema, "example_json": written.example}
    if enforce:
        columns["documents_only"] = None
    queries.save_version(tx.conn, name, FIRST_VERSION, now=tx.now, **columns)
    return get_event_type(tx, name)


def _is_saved(row: EventTypeRow, written: WrittenEventType) -> bool:
    return _written(row) == _in_full(written, _written(row))


def _in_full(written: WrittenEventType, present: WrittenEventType) -> WrittenEventType:
    """Fill in the parts that stay as they are when they are left out."""
    kept = (name for name in ("private", "tags_from") if getattr(written, name) is None)
    return written._replace(**{name: getattr(present, name) for name in kept})


def _written(row: EventTypeRow) -> WrittenEventType:
    return WrittenEventType(row.description, row.schema_json, row.example_json, bool(row.private), row.tags_from or [])


def _view(row: EventTypeRow) -> CatalogueEntry:
    parsed = {
        "schema": json.loads(row.schema_json or "null"),
        "example": json.loads(row.example_json or "null"),
        "enforced": row.is_enforced,
        "current_version": row.history.current,
        "archived": bool(row.archived),
        "private": bool(row.private),
        "tags_from": row.tags_from or [],
        "texts": {"schema": row.schema_json or "null", "example": row.example_json or "null"},
    }
    return CatalogueEntry.model_validate(row._asdict() | parsed)
