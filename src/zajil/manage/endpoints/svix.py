"""Svix sets a transformation's code and enables it separately. Until both are set, it is staged and never runs."""

import json
from collections.abc import Mapping
from typing import Any, NamedTuple

from zajil.core.roles import Right
from zajil.manage import lookups
from zajil.manage.endpoints.auditing import audit_change
from zajil.manage.endpoints.models import EndpointChange
from zajil.manage.endpoints.queries import EndpointRow
from zajil.manage.endpoints.rules import EndpointRules, require_rights
from zajil.manage.endpoints.service import Endpoints, save_changes
from zajil.manage.transactions import Caller, Transaction


class Transformation(NamedTuple):
    code: str | None = None
    enabled: bool = False


def transformation_of(endpoint: EndpointRow) -> Transformation:
    if endpoint.transformation:
        return Transformation(endpoint.transformation, enabled=True)
    return Transformation(**json.loads(endpoint.svix_json or "{}"))


async def change_transformation(
    caller: Caller, endpoints: Endpoints, row: EndpointRow, given: Mapping[str, Any]
) -> None:
    """Change only what is in `given`: the fields of `Transformation`, and `variables`, which always apply at once."""
    caller.actor.require(Right.MANAGE, row.account_id)
    # Code that is only staged has the same limits as code that runs.
    _as_change(given.get("code"))
    code = None
    while code := await caller.write(_change_if_compiled, endpoints.rules, row.id, given, compiled=code):
        await endpoints.transformer.check(row.account_id, code)


def _change_if_compiled(
    tx: Transaction, rules: EndpointRules, id: str, given: Mapping[str, Any], *, compiled: str | None
) -> str | None:
    """If the change would start new code other than `compiled`, change nothing and return that code.

    Compiling is too slow for a transaction, so the caller does it and then tries again.
    """
    row = lookups.locked_endpoint(tx.conn, tx.actor.require(Right.MANAGE), id)
    # Rights are checked first, or the comparison below would confirm a guess at the stored code.
    require_rights(tx.actor, ["transformation"], internal=row.internal)
    present = transformation_of(row)
    wanted = present._replace(**{name: value for name, value in given.items() if name != "variables"})
    running = wanted.code if wanted.enabled else None
    variables = {"variables": given["variables"] or {}} if "variables" in given else {}
    changes = rules.for_change(tx, _as_change(running, **variables), row)
    differs = {"transformation": wanted != present, "variables": "variables" in changes}
    if not (fields := [name for name in differs if differs[name]]):
        return None
    if running not in (None, compiled, row.transformation):
        return running
    staged = None if running else json.dumps(wanted._asdict())
    save_changes(tx, row, changes, svix_json=staged)
    audit_change(tx, row, fields)
    tx.wake([(row.account_id, id)])
    return None


def _as_change(code: str | None, **others: Any) -> EndpointChange:
    return EndpointChange.model_validate({"transformation": code, **others})
