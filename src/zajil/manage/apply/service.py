"""Apply a configuration in one transaction. A dry run does the same work, and rolls it back."""

from collections.abc import Sequence
from dataclasses import dataclass

from zajil.core.errors import Conflict
from zajil.core.roles import Right
from zajil.db import installation
from zajil.manage.apply import event_types
from zajil.manage.apply.accounts import AccountApplier, to_be_enabled
from zajil.manage.apply.differences import Differences
from zajil.manage.apply.event_types import CheckedType, TypeChecker
from zajil.manage.apply.models import BreakingChange, Configuration, Plan, PlannedChange, at
from zajil.manage.deliveries.commands import make_held_due
from zajil.manage.event_types.access import require_right
from zajil.manage.transactions import Caller, Transaction


class _RolledBack(Exception):
    def __init__(self, changes: list[PlannedChange]) -> None:
        self.changes = changes


@dataclass(frozen=True)
class Applier:
    types: TypeChecker
    accounts: AccountApplier

    async def apply(self, caller: Caller, form: Configuration) -> Plan:
        require_right(caller.actor)
        if form.accounts is not None:
            with at("accounts"):
                caller.actor.require(Right.OPERATE)
        stored = await caller.read(event_types.read_types, [type.name for type in form.event_types or ()])
        types = [
            await self.types.check(caller.actor, ("event_types", index), type, stored.get(type.name))
            for index, type in enumerate(form.event_types or ())
        ]
        breaking = [each for type in types for each in type.breaking]
        if breaking and not (form.allow_breaking or form.dry_run):
            raise _refusal(breaking)
        found = await self.accounts.check(caller, form.accounts or ())
        if not form.dry_run and (disabled := to_be_enabled(found)):
            # Their waiting deliveries are touched first, which must not happen for a configuration that is refused.
            await self._run(caller, form, types, found, commit=False)
            for row in disabled:
                await make_held_due(caller, row.account_id, row.id)
        changes = await self._run(caller, form, types, found, commit=not form.dry_run)
        for change in () if form.dry_run else changes:
            if (change.action, change.kind) == ("delete", "endpoint"):
                await self.accounts.endpoints.after_delete(caller, change.name)
        return Plan(changes=changes, breaking=breaking)

    async def _run(
        self, caller: Caller, form: Configuration, types: Sequence[CheckedType], found: Differences, *, commit: bool
    ) -> list[PlannedChange]:
        def work(tx: Transaction) -> list[PlannedChange]:
            installation.lock(tx.conn)
            # Endpoints may name new types and versions, and must have left those that are pruned.
            event_types.save(tx, types)
            changes = [change for type in types for change in type.changes]
            changes += self.accounts.apply(tx, found, prune=form.prune)
            if form.prune and form.event_types is not None:
                changes += event_types.prune(tx, form.event_types)
            # Even a change of nothing marks its account as changed, which would empty every process's caches.
            if not (commit and changes):
                raise _RolledBack(changes)
            return changes

        try:
            return await caller.write(work)
        except _RolledBack as rolled_back:
            return rolled_back.changes


def _refusal(breaking: Sequence[BreakingChange]) -> Conflict:
    first = breaking[0]
    verb = "breaks" if first.certain else "may break"
    more = f" A dry run lists all {len(breaking):,} such changes." if breaking[1:] else ""
    reason = f"This {verb} version {first.version} of {first.event_type}, at {first.path}: {first.reason}{more}"
    return Conflict(f"{reason} Add a version instead, or give allow_breaking.", code="breaking_change")
