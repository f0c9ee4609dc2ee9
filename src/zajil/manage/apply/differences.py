"""Find, by reading alone, which accounts, sources and endpoints may differ from what is declared.

Only those enter the transaction, which holds up publishing. Any doubt counts as a difference: the services decide.
"""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Generic, NamedTuple, Self, TypeVar, cast

from zajil.core.documents import Steps
from zajil.core.endpoint_settings import FixedSettings
from zajil.core.errors import ZajilError
from zajil.core.forms import Form
from zajil.core.roles import Scope
from zajil.engine import endpoint_queries as secret_queries
from zajil.infra.crypto import Unreadable
from zajil.manage.accounts import queries as account_queries
from zajil.manage.apply import masks
from zajil.manage.apply.models import DeclaredAccount, DeclaredEndpoint, DeclaredSource, at
from zajil.manage.endpoints import queries as endpoint_queries
from zajil.manage.endpoints.models import EndpointChange
from zajil.manage.endpoints.queries import EndpointRow
from zajil.manage.endpoints.rules import EndpointRules
from zajil.manage.paging import Window
from zajil.manage.sources import queries as source_queries
from zajil.manage.sources.queries import SourceRow
from zajil.manage.transactions import Transaction

_FormT = TypeVar("_FormT", bound=Form)

EVERY_ROW = Window(2**31 - 1, ascending=True)


class Placed(NamedTuple, Generic[_FormT]):
    steps: Steps
    account_id: str
    form: _FormT


class Undeclared(NamedTuple):
    kind: str
    account_id: str
    id: str


@dataclass
class Differences:
    accounts: list[Placed[DeclaredAccount]] = field(default_factory=list)
    sources: list[Placed[DeclaredSource]] = field(default_factory=list)
    endpoints: list[Placed[DeclaredEndpoint]] = field(default_factory=list)
    undeclared: list[Undeclared] = field(default_factory=list)
    """What is stored, and missing from a list that is given."""
    stored_endpoints: list[EndpointRow] = field(default_factory=list)

    def __iadd__(self, other: "Differences") -> Self:
        for name, found in vars(other).items():
            getattr(self, name).extend(found)
        return self


def find_differences(tx: Transaction, rules: EndpointRules, index: int, account: DeclaredAccount) -> Differences:
    found, id, steps = Differences(), account.id, ("accounts", index)
    row = account_queries.get(tx.conn, id)
    given = account.model_dump(exclude_unset=True, exclude={"limits", "endpoints", "sources"})
    if not (row and _holds(row._asdict(), given | account.limits.model_dump(exclude_unset=True))):
        found.accounts.append(Placed(steps, id, account))
    if account.sources is not None:
        sources = {it.id: it for it in source_queries.page(tx.conn, Scope(id), EVERY_ROW)}
        for place, source in enumerate(account.sources):
            if not _source_is_as_declared(tx, sources.pop(source.id, None), source):
                found.sources.append(Placed((*steps, "sources", place), id, source))
        found.undeclared += (Undeclared("source", id, it) for it in sources)
    if account.endpoints is not None:
        endpoints = {it.id: it for it in endpoint_queries.page(tx.conn, Scope(id), EVERY_ROW)}
        for place, declared in enumerate(account.endpoints):
            stored = endpoints.pop(declared.id, None)
            with at(*steps, "endpoints", place):
                endpoint = masks.unmasked(declared, stored)
            if not _endpoint_is_as_declared(tx, rules, stored, endpoint):
                found.endpoints.append(Placed((*steps, "endpoints", place), id, endpoint))
                found.stored_endpoints += [stored] if stored else []
        found.undeclared += (Undeclared("endpoint", id, it) for it in endpoints)
    return found


def as_form(model: type[_FormT], form: Form, *left_out: str) -> _FormT:
    """Return the given fields that the model has too. They have been checked already."""
    names = form.model_fields_set.intersection(model.model_fields).difference(left_out)
    return cast(_FormT, model.model_construct(**{name: getattr(form, name) for name in names}))


def _source_is_as_declared(tx: Transaction, row: SourceRow | None, form: DeclaredSource) -> bool:
    given = form.model_dump(exclude_unset=True, exclude={"credentials"})
    if not (row and _holds(row._asdict() | {"default": row.is_default}, given)):
        return False
    if form.credentials is None:
        return True
    sealed = source_queries.current_credentials(tx.conn, row.id)
    try:
        return bool(sealed and json.loads(tx.vault.open(sealed)) == form.credentials)
    except Unreadable:
        return False


def _endpoint_is_as_declared(
    tx: Transaction, rules: EndpointRules, row: EndpointRow | None, form: DeclaredEndpoint
) -> bool:
    plain = form.model_fields_set & {"enabled", *FixedSettings.model_fields}
    try:
        if row is None or any(getattr(form, name) != getattr(row, name) for name in plain):
            return False
        if rules.for_change(tx, as_form(EndpointChange, form), row):
            return False
        if form.secret is None:
            return True
        secrets = secret_queries.of_endpoints(tx.conn, [row.id]).get(row.id, [])
        return any(it.expires_at is None and tx.vault.open(it.sealed) == form.secret for it in secrets)
    except (ZajilError, Unreadable):
        # It may name a type or a version that the transaction will add.
        return False


def _holds(stored: Mapping[str, Any], given: Mapping[str, Any]) -> bool:
    return all(name in stored and stored[name] == value for name, value in given.items())
