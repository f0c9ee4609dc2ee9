"""Bring accounts, with their sources and endpoints, to what is declared.

The services audit exactly what they change, so the plan is read from what they audit.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from zajil.core.endpoint_settings import FixedSettings
from zajil.core.errors import Invalid
from zajil.core.forms import Form
from zajil.core.roles import Scope
from zajil.manage.accounts import queries as account_queries
from zajil.manage.accounts.models import AccountChange, NewAccount
from zajil.manage.accounts.service import Accounts, change_account
from zajil.manage.apply.differences import Differences, as_form, find_differences
from zajil.manage.apply.models import DeclaredAccount, DeclaredEndpoint, DeclaredSource, PlannedChange, at
from zajil.manage.endpoints import queries as endpoint_queries
from zajil.manage.endpoints.models import EndpointChange
from zajil.manage.endpoints.queries import EndpointRow
from zajil.manage.endpoints.secrets import EndpointSecrets, Rotation
from zajil.manage.endpoints.service import Endpoints
from zajil.manage.sources import queries as source_queries
from zajil.manage.sources.models import SourceChange
from zajil.manage.sources.service import Sources, delete_source
from zajil.manage.transactions import Caller, Transaction

_FIELD_BY_ACTION = {"secret.rotated": "secret", "endpoint.enabled": "enabled", "endpoint.disabled": "enabled"}


@dataclass(frozen=True)
class AccountApplier:
    accounts: Accounts
    endpoints: Endpoints
    secrets: EndpointSecrets
    sources: Sources

    async def check(self, caller: Caller, declared: Sequence[DeclaredAccount]) -> Differences:
        """Find what may differ, and compile new code in the sandbox."""
        found = Differences()
        for index, account in enumerate(declared):
            found += await caller.read(find_differences, self.endpoints.rules, index, account)
        stored_code = {row.id: row.transformation for row in found.stored_endpoints}
        for steps, account_id, form in found.endpoints:
            if form.transformation and form.transformation != stored_code.get(form.id):
                with at(*steps):
                    await self.endpoints.transformer.check(account_id, form.transformation)
        return found

    def apply(self, tx: Transaction, found: Differences, *, prune: bool) -> list[PlannedChange]:
        """What frees a name or a place comes before what may need it, and sources before their endpoints."""
        changes: list[PlannedChange] = []
        for steps, id, account in found.accounts:
            with at(*steps):
                changes += _planned(tx, "account", id, None, partial(self._save_account, tx, account))
        for kind, account_id, id in found.undeclared if prune else ():
            delete = self.endpoints.delete if kind == "endpoint" else delete_source
            changes += _planned(tx, kind, id, account_id, partial(delete, tx, id))
        for steps, account_id, source in sorted(found.sources, key=lambda it: it.form.default):
            with at(*steps):
                save = partial(self._save_source, tx, account_id, source)
                changes += _planned(tx, "source", source.id, account_id, save)
        for steps, account_id, endpoint in found.endpoints:
            with at(*steps):
                save = partial(self._save_endpoint, tx, account_id, endpoint)
                changes += _planned(tx, "endpoint", endpoint.id, account_id, save)
        return changes

    def _save_account(self, tx: Transaction, form: DeclaredAccount) -> None:
        if account_queries.get(tx.conn, form.id):
            change_account(tx, form.id, as_form(AccountChange, form))
        else:
            self.accounts.create(tx, as_form(NewAccount, form))

    def _save_source(self, tx: Transaction, account_id: str, form: DeclaredSource) -> None:
        if row := source_queries.get(tx.conn, Scope(account_id), form.id):
            _require_unchanged(form, row, "source", ["adapter"])
            left_out = ["credentials"] if form.credentials is None else []
            self.sources.change(tx, form.id, as_form(SourceChange, form, *left_out), refuse_replaced=True)
        else:
            self.sources.create(tx, account_id, form)

    def _save_endpoint(self, tx: Transaction, account_id: str, form: DeclaredEndpoint) -> None:
        if row := endpoint_queries.get(tx.conn, Scope(account_id), form.id):
            _require_unchanged(form, row, "endpoint", list(FixedSettings.model_fields))
            self.endpoints.change(tx, form.id, as_form(EndpointChange, form))
            if form.secret is not None:
                self.secrets.rotate(tx, form.id, Rotation(secret=form.secret), refuse_replaced=True)
        else:
            self.endpoints.create(tx, account_id, form)


def to_be_enabled(found: Differences) -> list[EndpointRow]:
    ids = {it.form.id for it in found.endpoints if it.form.enabled and "enabled" in it.form.model_fields_set}
    return [row for row in found.stored_endpoints if row.id in ids and not row.enabled]


def _require_unchanged(form: Form, row: object, noun: str, fixed: Sequence[str]) -> None:
    for name in fixed:
        if name in form.model_fields_set and getattr(form, name) != getattr(row, name):
            raise Invalid(f"This is fixed when the {noun} is created. Declare a new one, with another id.", field=name)


def _planned(tx: Transaction, kind: Any, id: str, within: str | None, work: Callable[[], None]) -> list[PlannedChange]:
    """Do the work, and return the one change that it made, if it made any."""
    before = len(tx.audited)
    work()
    if not (audited := dict(tx.audited[before:])):
        return []
    fields = {name for details in audited.values() for name in details.get("fields", ())}
    fields |= {_FIELD_BY_ACTION[action] for action in audited if action in _FIELD_BY_ACTION}
    action: Any = "create" if f"{kind}.created" in audited else "delete" if f"{kind}.deleted" in audited else "change"
    return [PlannedChange(action=action, kind=kind, name=id, within=within, fields=sorted(fields))]
