"""Bring accounts, with their sources and endpoints, to what is declared.

The services audit exactly what they change, so the plan is read from what they audit.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple, TypeVar, cast

from zajil.core.documents import Steps
from zajil.core.endpoint_settings import FixedSettings
from zajil.core.errors import Invalid
from zajil.core.forms import Form
from zajil.core.roles import Scope
from zajil.manage.accounts import queries as account_queries
from zajil.manage.accounts.models import AccountChange, NewAccount
from zajil.manage.accounts.service import Accounts, change_account
from zajil.manage.apply.models import DeclaredAccount, DeclaredEndpoint, DeclaredSource, PlannedChange, at
from zajil.manage.deliveries.commands import make_held_due
from zajil.manage.endpoints import queries as endpoint_queries
from zajil.manage.endpoints.models import EndpointChange
from zajil.manage.endpoints.queries import EndpointRow
from zajil.manage.endpoints.secrets import EndpointSecrets, Rotation
from zajil.manage.endpoints.service import Endpoints
from zajil.manage.paging import Window
from zajil.manage.sources import queries as source_queries
from zajil.manage.sources.models import SourceChange
from zajil.manage.sources.service import Sources, delete_source
from zajil.manage.transactions import Caller, Transaction

_FormT = TypeVar("_FormT", bound=Form)

EVERY_ROW = Window(2**31 - 1, ascending=True)
_FIELD_BY_ACTION = {"secret.rotated": "secret", "endpoint.enabled": "enabled", "endpoint.disabled": "enabled"}


class _Placed(NamedTuple):
    steps: Steps
    account_id: str
    declared: Any


@dataclass(frozen=True)
class AccountApplier:
    accounts: Accounts
    endpoints: Endpoints
    secrets: EndpointSecrets
    sources: Sources

    async def check(self, caller: Caller, declared: Sequence[DeclaredAccount]) -> list[EndpointRow]:
        """Compile new code in the sandbox. Return the disabled endpoints that are to be enabled."""
        to_enable = []
        for steps, account_id, form in _placed(declared, "endpoints"):
            enables = form.enabled and "enabled" in form.model_fields_set
            if not (enables or form.transformation):
                continue
            row = await caller.read(_stored_endpoint, account_id, form.id)
            if form.transformation and form.transformation != (row and row.transformation):
                with at(*steps):
                    await self.endpoints.transformer.check(account_id, form.transformation)
            if enables and row and not row.enabled:
                to_enable.append(row)
        return to_enable

    async def before_enabling(self, caller: Caller, rows: Sequence[EndpointRow]) -> None:
        for row in rows:
            await make_held_due(caller, row.account_id, row.id)

    def apply(self, tx: Transaction, declared: Sequence[DeclaredAccount], *, prune: bool) -> list[PlannedChange]:
        """What frees a name or a place comes before what may need it, and sources before their endpoints."""
        changes: list[PlannedChange] = []
        # Accounts are locked in the order of their ids, as a batch of events locks them.
        for index, account in sorted(enumerate(declared), key=lambda pair: pair[1].id):
            with at("accounts", index):
                changes += _planned(tx, "account", account.id, None, partial(self._save_account, tx, account))
            if prune:
                changes += self._prune(tx, account)
        for steps, account_id, form in sorted(_placed(declared, "sources"), key=lambda it: it.declared.default):
            with at(*steps):
                changes += _planned(tx, "source", form.id, account_id, partial(self._save_source, tx, account_id, form))
        for steps, account_id, form in _placed(declared, "endpoints"):
            with at(*steps):
                save = partial(self._save_endpoint, tx, account_id, form)
                changes += _planned(tx, "endpoint", form.id, account_id, save)
        return changes

    def _save_account(self, tx: Transaction, form: DeclaredAccount) -> None:
        if account_queries.get(tx.conn, form.id):
            change_account(tx, form.id, _as(AccountChange, form))
        else:
            self.accounts.create(tx, _as(NewAccount, form))

    def _save_source(self, tx: Transaction, account_id: str, form: DeclaredSource) -> None:
        if row := source_queries.get(tx.conn, Scope(account_id), form.id):
            _require_unchanged(form, row, "source", ["adapter"])
            left_out = ["credentials"] if form.credentials is None else []
            self.sources.change(tx, form.id, _as(SourceChange, form, *left_out))
        else:
            self.sources.create(tx, account_id, form)

    def _save_endpoint(self, tx: Transaction, account_id: str, form: DeclaredEndpoint) -> None:
        if row := _stored_endpoint(tx, account_id, form.id):
            _require_unchanged(form, row, "endpoint", list(FixedSettings.model_fields))
            self.endpoints.change(tx, form.id, _as(EndpointChange, form))
            if form.secret is not None:
                self.secrets.rotate(tx, form.id, Rotation(secret=form.secret))
        else:
            self.endpoints.create(tx, account_id, form)

    def _prune(self, tx: Transaction, account: DeclaredAccount) -> Iterator[PlannedChange]:
        scope = Scope(account.id)
        for kind, kept, read, delete in (
            ("endpoint", account.endpoints, endpoint_queries.page, self.endpoints.delete),
            ("source", account.sources, source_queries.page, delete_source),
        ):
            if kept is not None:
                for id in sorted({row.id for row in read(tx.conn, scope, EVERY_ROW)} - {it.id for it in kept}):
                    yield from _planned(tx, kind, id, account.id, partial(delete, tx, id))


def _placed(declared: Sequence[DeclaredAccount], member: str) -> Iterator[_Placed]:
    for index, account in enumerate(declared):
        for within, form in enumerate(getattr(account, member) or ()):
            yield _Placed(("accounts", index, member, within), account.id, form)


def _stored_endpoint(tx: Transaction, account_id: str, id: str) -> EndpointRow | None:
    return endpoint_queries.get(tx.conn, Scope(account_id), id)


def _as(model: type[_FormT], form: Form, *left_out: str) -> _FormT:
    """Return the given fields that the model has too. They have been checked already."""
    names = form.model_fields_set.intersection(model.model_fields).difference(left_out)
    return cast(_FormT, model.model_construct(**{name: getattr(form, name) for name in names}))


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
