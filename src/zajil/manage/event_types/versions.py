"""The versions of an event type. They are numbered from 1 with no gaps, and the first is the type's own schema.

As with the type itself, `VersionChecker` checks a change in the sandbox, and a function of the transaction stores it.
"""

import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import date
from itertools import takewhile
from typing import NamedTuple

from zajil.core.deliveries import MASK
from zajil.core.errors import Conflict, Invalid, NotFound
from zajil.core.renderings import TransformationFailed
from zajil.core.roles import Actor, Right
from zajil.core.versions import FIRST_VERSION, MAX_VERSION, no_such_version, title_of
from zajil.db.keys import new_key
from zajil.engine import Downgrader, SchemaChecker
from zajil.journal import changes
from zajil.manage import lookups
from zajil.manage.event_types import queries
from zajil.manage.event_types.access import find, lock, require_right
from zajil.manage.event_types.models import EventTypeVersion, VersionForm, WrittenVersion
from zajil.manage.event_types.queries import EventTypeRow, VersionRow
from zajil.manage.transactions import Caller, Transaction


class CheckedVersions(NamedTuple):
    name: str
    versions: dict[int, WrittenVersion]
    """Those that are to be saved."""
    beside: dict[int, WrittenVersion]
    """The stored ones that they were checked against."""


@dataclass(frozen=True)
class VersionChecker:
    schemas: SchemaChecker
    downgrader: Downgrader

    async def check_one(self, caller: Caller, name: str, number: int, written: WrittenVersion) -> CheckedVersions:
        require_right(caller.actor)
        return await self.check(caller.actor, name, {number: written}, await caller.read(get_written_versions, name))

    async def check(
        self, actor: Actor, name: str, versions: Mapping[int, WrittenVersion], stored: Mapping[int, WrittenVersion]
    ) -> CheckedVersions:
        """Check `versions` as they will stand among the `stored` ones that stay. This reads nothing."""
        require_right(actor)
        saving = {number: _without_nulls(versions[number]) for number in sorted(versions)}
        every = {FIRST_VERSION: WrittenVersion(), **stored, **saving}
        for number, written in saving.items():
            _require_place(number, written, every, stored.get(number))
            await self._check_alone(title_of(name, number), written)
        for number, written in every.items():
            if written.example and number > FIRST_VERSION and min(saving, default=MAX_VERSION + 1) <= number:
                await self._check_downgrades(name, number, written.example.encode(), every)
        return CheckedVersions(name, saving, {number: it for number, it in stored.items() if number not in saving})

    async def _check_alone(self, title: str, written: WrittenVersion) -> None:
        parsed = {"schema": json.loads(written.schema or "null"), "example": json.loads(written.example or "null")}
        VersionForm(downgrade=written.downgrade, **parsed)
        if written.schema:
            await self.schemas.check_schema(written.schema)
            if written.example:
                await self.schemas.check_example(title, written.schema, written.example.encode())
        if written.downgrade:
            with _about_the_downgrade(""):
                await self.downgrader.check(written.downgrade)

    async def _check_downgrades(
        self, name: str, number: int, example: bytes, every: Mapping[int, WrittenVersion]
    ) -> None:
        """Take one version's example down through each version before it, as an event would go."""
        for step in range(number, FIRST_VERSION, -1):
            if (code := every[step].downgrade) is None:
                return
            with _about_the_downgrade(f"The downgrade of version {step} fails on the example of version {number}. "):
                example = await self.downgrader.run("", code, example)
                if schema := every[step - 1].schema:
                    await self.schemas.check_example(title_of(name, step - 1), schema, example)


@contextmanager
def _about_the_downgrade(preface: str) -> Iterator[None]:
    try:
        yield
    except TransformationFailed as failure:
        reason = f"{preface}{failure.message.rstrip('.')}."
        raise Invalid(reason, field="downgrade", code="invalid_downgrade") from None
    except Invalid as misfit:
        reason = f"{preface}It returns {(misfit.field or '').replace('example', 'data', 1)}: {misfit.reason}"
        raise Invalid(reason, field="downgrade", code="invalid_downgrade") from None


def _without_nulls(written: WrittenVersion) -> WrittenVersion:
    schema, example = (None if json.loads(text or "null") is None else text for text in written[:2])
    return WrittenVersion(schema, example, written.downgrade)


def _require_place(
    number: int, written: WrittenVersion, every: Mapping[int, WrittenVersion], stored: WrittenVersion | None
) -> None:
    if not FIRST_VERSION <= number <= MAX_VERSION:
        raise Invalid(f"Use a number from {FIRST_VERSION} to {MAX_VERSION}.", field="version")
    if number == FIRST_VERSION:
        if written.downgrade is not None:
            raise Invalid("No version comes before the first. Remove this.", field="downgrade")
    elif number - 1 not in every:
        raise Invalid(f"There is no version {number - 1} yet. Add versions in order.", field="version")
    # A version that came through Svix's API has none, and can be edited without being given one.
    elif written.downgrade is None and (stored is None or stored.downgrade):
        advice = "If the data needs no change, give: function downgrade(data) { return data }"
        raise Invalid(f"Give the code that turns it into version {number - 1}. {advice}", field="downgrade")


def list_versions(tx: Transaction, name: str) -> list[EventTypeVersion]:
    """Oldest first."""
    current = find(tx, name).history.current
    return [_view(tx.actor, row, current) for row in queries.versions_of(tx.conn, name)]


def get_version(tx: Transaction, name: str, number: int) -> EventTypeVersion:
    current = find(tx, name).history.current
    return _view(tx.actor, find_version(tx, name, number), current)


def get_written_versions(tx: Transaction, name: str) -> dict[int, WrittenVersion]:
    require_right(tx.actor)
    find(tx, name)
    return {row.number: _written(row) for row in queries.versions_of(tx.conn, name)}


def find_version(tx: Transaction, name: str, number: int) -> VersionRow:
    for row in queries.versions_of(tx.conn, name):
        if row.number == number:
            return row
    raise NotFound(f"{name} has no version {number}. Check the number.")


def nearest_example(rows: Sequence[VersionRow], number: int) -> VersionRow | None:
    """Return this version if it has an example, or else the next that can be downgraded to it, or else an earlier."""
    later = takewhile(lambda it: it.downgrade, rows[number:])
    return next((it for it in (*rows[number - 1 : number], *later, *reversed(rows[:number])) if it.example_json), None)


def save_versions(tx: Transaction, checked: CheckedVersions) -> list[int]:
    """Add or replace the versions of a stored type, whose schemas are then enforced. Return the new numbers."""
    name = checked.name
    _lock_stored(tx, name)
    rows = {row.number: row for row in queries.versions_of(tx.conn, name)}
    others = {number: _written(row) for number, row in rows.items() if number not in checked.versions}
    if others != {number: checked.beside.get(number, WrittenVersion()) for number in {*others, *checked.beside}}:
        raise Conflict("Another version of this type has just been changed. Try again.")
    for number, written in checked.versions.items():
        if (row := rows.get(number)) is None or _written(row) != written or row.documents_only:
            columns = {"schema_json": written.schema, "example_json": written.example, "downgrade": written.downgrade}
            queries.save_version(tx.conn, name, number, now=tx.now, documents_only=None, **columns)
            changed = changes.between(row and _written(row), written, VersionForm)
            if "downgrade" in changed:
                # Code may hold a token, so no version of it is kept.
                changed |= changes.of("downgrade", row and row.downgrade and MASK, written.downgrade and MASK)
            tx.audit("event_type.version_saved", None, name, changes=changed, version=number)
    return [number for number in checked.versions if number not in rows]


def save_version(tx: Transaction, checked: CheckedVersions) -> tuple[EventTypeVersion, bool]:
    """Save the one version that was checked. Return it, and whether it is new."""
    [number], is_new = checked.versions, bool(save_versions(tx, checked))
    return get_version(tx, checked.name, number), is_new


def set_current_version(tx: Transaction, name: str, number: int) -> None:
    """Have the endpoints that are created from now on start on this version."""
    history = _lock_stored(tx, name).history
    if not FIRST_VERSION <= number <= history.newest:
        raise no_such_version(name, number, field="current_version")
    if number == history.current:
        return
    if find_version(tx, name, number).sunset_date:
        reason = f"Version {number} is deprecated, so no new endpoint should start on it. Clear its sunset_date first."
        raise Conflict(reason, field="current_version", code="version_is_deprecated")
    queries.change(tx.conn, name, now=tx.now, current_versions=[*history.changes, [new_key(tx.conn), number]])
    tx.audit(
        "event_type.saved",
        None,
        name,
        changes=changes.of("current_version", history.current, number),
        current_version=number,
    )


def set_sunset_date(tx: Transaction, name: str, number: int, sunset_date: date | None) -> EventTypeVersion:
    """Deprecate a version, or with `None` take that back. A job tells the accounts that are on it."""
    history = _lock_stored(tx, name).history
    written = sunset_date.isoformat() if sunset_date else None
    if written != (before := find_version(tx, name, number).sunset_date):
        if written and number >= history.current:
            reason = f"New endpoints start on version {history.current}. Make a later one than {number} current first."
            raise Conflict(reason, field="sunset_date", code="version_is_current")
        untold = "" if written else None
        queries.save_version(tx.conn, name, number, now=tx.now, sunset_date=written, notified_through=untold)
        changed = changes.of("sunset_date", before, written)
        tx.audit("event_type.version_saved", None, name, changes=changed, version=number, sunset_date=written)
    return get_version(tx, name, number)


def delete_version(tx: Transaction, name: str, number: int) -> None:
    """Only the newest can go, since each later version is downgraded through it."""
    row = _lock_stored(tx, name)
    find_version(tx, name, number)
    if obstacle := obstacle_to_deleting(tx, row, number):
        raise obstacle
    remove_newest(tx, row)
    tx.audit("event_type.version_deleted", None, name, version=number)


def obstacle_to_deleting(tx: Transaction, row: EventTypeRow, number: int) -> Conflict | None:
    if number == FIRST_VERSION:
        return Conflict("The first version goes only with its type.", code="version_in_use")
    if number < row.history.newest:
        return Conflict(f"Version {number + 1} is downgraded to this one. Delete that first.", code="version_in_use")
    if number == row.history.current:
        return Conflict("New endpoints start on this version. Change current_version first.", code="version_is_current")
    return obstacle_from_endpoints(tx, row, from_version=number)


def obstacle_from_endpoints(tx: Transaction, row: EventTypeRow, *, from_version: int) -> Conflict | None:
    """An endpoint whose version went would be sent another shape than it was built for."""
    if row.history.newest < from_version:
        return None
    for it in queries.subscribers(tx.conn, row):
        if it.version >= from_version:
            reason = f"The endpoint {it.endpoint_id} of {it.account_id} is on version {it.version}. Move it first."
            return Conflict(reason, code="version_in_use")
    return None


def remove_newest(tx: Transaction, row: EventTypeRow) -> None:
    """Endpoints that started on it without subscribing to the type do not pass to a later version of its number."""
    number, changes = row.history
    queries.remove_version(tx.conn, row.name, number)
    lowered = [[first_key, min(version, number - 1)] for first_key, version in changes]
    queries.change(tx.conn, row.name, now=tx.now, current_versions=lowered or None)


def _lock_stored(tx: Transaction, name: str) -> EventTypeRow:
    return lookups.found(lock(tx, name), "event type", name)


def _written(row: VersionRow) -> WrittenVersion:
    return WrittenVersion(row.schema_json, row.example_json, row.downgrade)


def _view(actor: Actor, row: VersionRow, current: int) -> EventTypeVersion:
    texts = {"schema": row.schema_json or "null", "example": row.example_json or "null"}
    shown = {
        "type": row.name,
        "version": row.number,
        "downgrade": row.downgrade if actor.may(Right.CHANGE_CATALOGUE) else None,
        "enforced": not row.documents_only,
        "current": row.number == current,
        "texts": texts,
    }
    return EventTypeVersion.model_validate(row._asdict() | shown | {name: json.loads(it) for name, it in texts.items()})
