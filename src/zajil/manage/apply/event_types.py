"""Bring the catalogue to what is declared. Each type is compared and checked first, outside the transaction."""

import asyncio
import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

from zajil.core.documents import Number, Steps, to_json
from zajil.core.errors import Conflict, Invalid
from zajil.core.roles import Actor
from zajil.core.schema_changes import Break, find_breaks
from zajil.core.versions import FIRST_VERSION
from zajil.manage.apply.models import BreakingChange, DeclaredType, PlannedChange, at, deleting
from zajil.manage.event_types import queries, service, versions
from zajil.manage.event_types.models import (
    CatalogueEntry,
    EventTypeForm,
    EventTypeVersion,
    WrittenEventType,
    WrittenVersion,
)
from zajil.manage.event_types.service import CheckedChange, CheckedEntry
from zajil.manage.event_types.versions import CheckedVersions, VersionChecker
from zajil.manage.transactions import Transaction

OWN_FIELDS = [name for name in EventTypeForm.model_fields if name not in ("json_schema", "example")]
"""What a type has apart from its versions."""


class StoredType(NamedTuple):
    entry: CatalogueEntry
    versions: dict[int, EventTypeVersion]

    @property
    def written(self) -> dict[int, WrittenVersion]:
        return {
            number: WrittenVersion(_or_none(it.texts["schema"]), _or_none(it.texts["example"]), it.downgrade)
            for number, it in self.versions.items()
        }


class _Compared(NamedTuple):
    """One version as it is stored, and as it is to be."""

    present: EventTypeVersion | None
    written: WrittenVersion
    enforced: bool
    changed: list[str]

    @property
    def must_be_saved(self) -> bool:
        """Beginning to enforce a schema counts, since it may never have been checked."""
        rewritten = not set(self.changed).isdisjoint(WrittenVersion._fields)
        return self.present is None or rewritten or (self.enforced and not self.present.enforced)


class CheckedType(NamedTuple):
    steps: Steps
    declared: DeclaredType
    stored: StoredType | None
    own: dict[str, Any]
    """Those of `OWN_FIELDS` that change."""
    versions: CheckedVersions
    unenforced: list[int]
    changes: list[PlannedChange]
    breaking: list[BreakingChange]


def read_types(tx: Transaction, names: Sequence[str]) -> dict[str, StoredType]:
    stored = queries.names(tx.conn)
    return {
        name: StoredType(service.get_event_type(tx, name), {it.version: it for it in versions.list_versions(tx, name)})
        for name in names
        if name in stored
    }


def exact_value(text: str | None) -> Any:
    return json.loads(text or "null", parse_float=Number)


@dataclass(frozen=True)
class TypeChecker:
    version_checker: VersionChecker

    async def check(self, actor: Actor, steps: Steps, declared: DeclaredType, stored: StoredType | None) -> CheckedType:
        name, before = declared.name, stored.written if stored else {}
        if stored is None and "description" not in declared.model_fields_set:
            with at(*steps):
                raise Invalid("This is required.", field="description")
        own = {
            field: value
            for field in OWN_FIELDS
            if field in declared.model_fields_set
            and (value := getattr(declared, field)) is not None
            and (stored is None or value != getattr(stored.entry, field))
        }
        compared = {
            number: _compare(given, before.get(number), stored.versions.get(number) if stored else None)
            for number, given in _declared_versions(steps, declared).items()
        }
        saving = {number: it.written for number, it in compared.items() if it.must_be_saved}
        checked = await self._check_versions(actor, steps, declared, saving, before)
        breaking = [
            BreakingChange(event_type=name, version=number, path=path, reason=f"{reason}.", certain=is_certain)
            for number in saving
            for path, reason, is_certain in await self._breaks(compared[number])
        ]
        unenforced = [n for n, it in compared.items() if not it.enforced and (n in saving or "enforced" in it.changed)]
        changes = _plan(declared, stored, own, compared)
        return CheckedType(steps, declared, stored, own, checked, unenforced, changes, breaking)

    async def _breaks(self, version: _Compared) -> list[Break]:
        if (present := version.present) is None:
            return []
        new, found = json.loads(version.written.schema or "null"), []
        if not present.enforced:
            from_no_schema = await asyncio.to_thread(find_breaks, None, new)
            if version.enforced and from_no_schema:
                found.append(Break("data", "Its schema only documented it, and would now refuse events"))
            try:
                await self.version_checker.schemas.check_schema(_or_none(present.texts["schema"]) or "true")
            except Invalid:
                return [*found, Break("data", "The stored schema is not valid", is_certain=False)]
        return found + await asyncio.to_thread(find_breaks, present.json_schema, new)

    async def _check_versions(
        self,
        actor: Actor,
        steps: Steps,
        declared: DeclaredType,
        saving: Mapping[int, WrittenVersion],
        stored: Mapping[int, WrittenVersion],
    ) -> CheckedVersions:
        try:
            return await self.version_checker.check(actor, declared.name, saving, stored)
        except Invalid:
            # The refusal does not say which version it is about, so they are checked again from the first up.
            every = {**stored, **saving}
            for number in sorted(it for it in every if it >= min(saving)):
                so_far = {it: stored[it] for it in stored if it <= number}
                so_far |= {it: saving[it] for it in saving if it < number}
                with _at_version(steps, declared, number):
                    await self.version_checker.check(actor, declared.name, {number: every[number]}, so_far)
            raise


def save(tx: Transaction, types: Sequence[CheckedType]) -> None:
    """The caller holds the catalogue's lock."""
    now = read_types(tx, [it.declared.name for it in types if it.changes])
    for steps, declared, stored, own, checked, unenforced, changes, _ in types:
        if not changes:
            continue
        name = declared.name
        with at(*steps):
            if now.get(name) != stored:
                raise Conflict("This type has just been changed. Try again.")
            if stored is None:
                first = checked.versions[FIRST_VERSION]
                written = WrittenEventType(schema=first.schema, example=first.example, **own)
                service.add_event_type(tx, CheckedEntry(name, written))
            elif own:
                service.change_event_type(tx, CheckedChange(name, own, None))
            versions.save_versions(tx, checked)
        for number in unenforced:
            queries.save_version(tx.conn, name, number, now=tx.now, documents_only=True)
            tx.audit("event_type.version_saved", None, name, version=number, enforced=False)
        _save_standing(tx, steps, declared)


def prune(tx: Transaction, declared: Sequence[DeclaredType]) -> Iterator[PlannedChange]:
    for type in declared:
        stored = [] if type.versions is None else versions.list_versions(tx, type.name)
        for number in sorted({it.version for it in stored} - {FIRST_VERSION, *(type.versions or ())}, reverse=True):
            with deleting("version", f"{number} of {type.name}"):
                versions.delete_version(tx, type.name, number)
            yield PlannedChange(action="delete", kind="version", name=str(number), within=type.name)
    for name in sorted(queries.names(tx.conn) - {type.name for type in declared}):
        with deleting("event type", name):
            service.delete_event_type(tx, name)
        yield PlannedChange(action="delete", kind="event_type", name=name)


def _save_standing(tx: Transaction, steps: Steps, declared: DeclaredType) -> None:
    """A deprecated version cannot become current, nor the current one deprecated, which decides the order."""
    dated = {n: it.sunset_date for n, it in (declared.versions or {}).items() if "sunset_date" in it.model_fields_set}
    for number in (number for number in dated if dated[number] is None):
        versions.set_sunset_date(tx, declared.name, number, None)
    if "current_version" in declared.model_fields_set:
        with at(*steps):
            versions.set_current_version(tx, declared.name, declared.current_version)
    for number in (number for number in dated if dated[number]):
        with at(*steps, "versions", str(number)):
            versions.set_sunset_date(tx, declared.name, number, dated[number])


def _declared_versions(steps: Steps, declared: DeclaredType) -> dict[int, dict[str, Any]]:
    """Return the fields that are given for each version, by the names that the caller used."""
    given: dict[int, dict[str, Any]] = {FIRST_VERSION: {}}
    given |= {number: _given(it) for number, it in sorted((declared.versions or {}).items())}
    for name, value in _given(declared).items():
        if name in ("schema", "example"):
            if name in given[FIRST_VERSION]:
                with at(*steps):
                    raise Invalid("Version 1 is given this under versions too. Keep one of them.", field=name)
            given[FIRST_VERSION][name] = value
    for_all = {"enforced": declared.enforced} if "enforced" in declared.model_fields_set else {}
    return {number: for_all | fields for number, fields in given.items()}


def _given(form: Any) -> dict[str, Any]:
    return {type(form).model_fields[name].alias or name: getattr(form, name) for name in form.model_fields_set}


def _compare(given: Mapping[str, Any], before: WrittenVersion | None, present: EventTypeVersion | None) -> _Compared:
    """JSON that differs only in its spacing has not changed."""
    before, parts = before or WrittenVersion(), {}
    for name in ("schema", "example"):
        if name in given and (text := to_json(given[name])) != to_json(exact_value(getattr(before, name))):
            parts[name] = _or_none(text)
    if given.get("downgrade", before.downgrade) != before.downgrade:
        parts["downgrade"] = given["downgrade"]
    standing = {"enforced": present is None or present.enforced, "sunset_date": present and present.sunset_date}
    changed = [*parts, *(name for name, value in standing.items() if given.get(name, value) != value)]
    return _Compared(present, before._replace(**parts), given.get("enforced", standing["enforced"]), changed)


def _plan(
    declared: DeclaredType, stored: StoredType | None, own: Mapping[str, Any], compared: Mapping[int, _Compared]
) -> list[PlannedChange]:
    name, fields, changes = declared.name, list(own), []
    if stored and _given(declared).get("current_version") not in (None, stored.entry.current_version):
        fields.append("current_version")
    if stored is None:
        changes.append(PlannedChange(action="create", kind="event_type", name=name))
    elif fields:
        changes.append(PlannedChange(action="change", kind="event_type", name=name, fields=fields))
    for number, version in compared.items():
        planned = partial(PlannedChange, kind="version", name=str(number), within=name)
        if version.present and version.changed:
            changes.append(planned(action="change", fields=version.changed))
        elif version.present is None and number > FIRST_VERSION:
            changes.append(planned(action="create"))
    return changes


@contextmanager
def _at_version(steps: Steps, declared: DeclaredType, number: int) -> Iterator[None]:
    is_at_the_top = number not in (declared.versions or ()) or (
        number == FIRST_VERSION and "json_schema" in declared.model_fields_set
    )
    with at(*steps, *(() if is_at_the_top else ("versions", str(number)))):
        yield


def _or_none(text: str) -> str | None:
    return None if text == "null" else text
