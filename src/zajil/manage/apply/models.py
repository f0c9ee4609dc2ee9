"""What a configuration declares, and the plan that comes of it. Each thing has the fields of its own form."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated, Any, Literal, Self, TypeVar

from pydantic import (
    Field,
    ValidationInfo,
    ValidatorFunctionWrapHandler,
    WrapValidator,
    field_validator,
    model_validator,
)

from zajil.core.documents import Steps, to_json
from zajil.core.errors import Invalid, ZajilError
from zajil.core.forms import ChosenId, EventType, Form, Prose, View, at_most_entries
from zajil.core.rawjson import Raw
from zajil.core.validation import field_path
from zajil.core.versions import FIRST_VERSION, MAX_VERSION
from zajil.manage.accounts.models import NewAccount
from zajil.manage.endpoints.models import NewEndpoint
from zajil.manage.event_types.models import EventTypeForm, SunsetDate, VersionForm
from zajil.manage.sources.models import NewSource

_MOST = 5000
_VersionNumber = Annotated[int, Field(ge=FIRST_VERSION, le=MAX_VERSION)]


def _naming_the_item(items: Any, validate: ValidatorFunctionWrapHandler, info: ValidationInfo) -> Any:
    """A check that raises Zajil's own error, as a filter's does, passes pydantic by, and so has no index."""
    try:
        return validate(items)
    except ZajilError:
        for index, item in enumerate(items):
            with at(info.field_name or "", index):
                validate([item])
        raise


_T = TypeVar("_T")
_Listed = Annotated[list[_T], Field(max_length=_MOST, fail_fast=True), WrapValidator(_naming_the_item)]


class DeclaredVersion(VersionForm):
    sunset_date: SunsetDate = None
    enforced: bool = Field(default=True, description="Whether its schema refuses the events that do not fit.")


class DeclaredType(EventTypeForm):
    """Its `schema` and `example` are those of version 1."""

    name: EventType
    description: Prose = Field(default="", description="Required for a new type.")
    enforced: bool = Field(default=True, description="For version 1, and each other given here that does not say.")
    current_version: _VersionNumber = FIRST_VERSION
    versions: Annotated[dict[_VersionNumber, DeclaredVersion], at_most_entries(MAX_VERSION)] | None = None


class DeclaredEndpoint(NewEndpoint):
    id: ChosenId

    @field_validator("filter", mode="before")
    @classmethod
    def _keep_its_numbers(cls, given: Any) -> Any:
        try:
            return Raw(to_json(given)) if isinstance(given, dict) else given
        except RecursionError:
            raise ValueError("It is nested too deeply") from None


class DeclaredSource(NewSource):
    id: ChosenId


class DeclaredAccount(NewAccount):
    endpoints: _Listed[DeclaredEndpoint] | None = None
    sources: _Listed[DeclaredSource] | None = None


class Configuration(Form):
    """A field that is left out keeps its stored value."""

    event_types: _Listed[DeclaredType] | None = None
    accounts: _Listed[DeclaredAccount] | None = None
    dry_run: bool = Field(default=False, description="Change nothing, and give the plan with any breaking changes.")
    prune: bool = Field(
        default=False, description="Delete what each given `event_types`, `versions`, `endpoints` or `sources` lacks."
    )
    allow_breaking: bool = Field(default=False, description="Without it, a breaking change is 409.")

    @model_validator(mode="after")
    def _require_each_once(self) -> Self:
        seen = set()
        for kind, name, steps in self._named():
            if (kind, name) in seen:
                raise Invalid(f"The {kind} {name} is declared twice. Keep one of them.", field=field_path(steps))
            seen.add((kind, name))
        return self

    def _named(self) -> Iterator[tuple[str, str, Steps]]:
        for at, type in enumerate(self.event_types or ()):
            yield "event type", type.name, ("event_types", at, "name")
        for at, account in enumerate(self.accounts or ()):
            yield "account", account.id, ("accounts", at, "id")
            for within, endpoint in enumerate(account.endpoints or ()):
                yield "endpoint", endpoint.id, ("accounts", at, "endpoints", within, "id")
            for within, source in enumerate(account.sources or ()):
                yield "source", source.id, ("accounts", at, "sources", within, "id")


class ExportQuery(Form):
    only: Literal["event_types", "accounts"] | None = None
    account: ChosenId | None = Field(default=None, description="Export this account alone.")
    reveal: bool = Field(
        default=False, description="Give URLs, code and `oauth2.params` whole, though they may hold credentials."
    )


class PlannedChange(View):
    action: Literal["create", "change", "delete"]
    kind: Literal["event_type", "version", "account", "endpoint", "source"]
    name: str = Field(description="A type's name, a version's number, or an id.")
    within: str | None = Field(default=None, description="A version's type, or an endpoint's or a source's account.")
    fields: list[str] = Field(default=[], description="The names of those that change. Values are never shown.")


class BreakingChange(View):
    event_type: str
    version: int
    path: str = Field(description="Where in an event it is, like `data.lines[].amount`.")
    reason: str
    certain: bool = Field(description="False where Zajil cannot tell whether it breaks anyone.")


class Plan(View):
    changes: list[PlannedChange]
    breaking: list[BreakingChange]


@contextmanager
def at(*steps: str | int) -> Iterator[None]:
    """Make a refusal name its field from the root of the configuration."""
    try:
        yield
    except ZajilError as error:
        if error.status not in (403, 404, 409, 422):
            raise
        field = ".".join(filter(None, (field_path(steps), error.field)))
        raise type(error)(error.reason, code=error.code, field=field) from None


@contextmanager
def deleting(noun: str, name: str) -> Iterator[None]:
    """Make a refusal name what is pruned, since no field does."""
    try:
        yield
    except ZajilError as error:
        if error.status != 409:
            raise
        raise type(error)(f"Cannot prune the {noun} {name}. {error.reason}", code=error.code) from None
