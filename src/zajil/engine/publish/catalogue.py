"""Check events against the catalogue: their type in strict mode, and their data where the type has a schema.

A check that is known to be cheap runs on the event loop. Any other runs in the sandbox, which accounts share fairly.
"""

import asyncio
import json
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, NamedTuple

from zajil.core.errors import Invalid
from zajil.core.matching import Subscriptions
from zajil.core.validation import field_path
from zajil.core.versions import FIRST_VERSION, VersionHistory, no_such_version, title_of
from zajil.infra.sandbox.json_schema import cost as schema_cost
from zajil.infra.sandbox.json_schema import validator as schemas
from zajil.infra.sandbox.json_schema.validator import UNEXPLAINED, BadSchema, Fault, Task
from zajil.infra.sandbox.pool import HelperPool
from zajil.infra.sandbox.process import Stopped

if TYPE_CHECKING:
    from jsonschema_rs import Validator

_MEMORY = 256 * 2**20
_SECONDS_TO_JUDGE = 2.0
# Half of what judging may take, since a helper compiles a schema as part of its first check.
_SECONDS_TO_COMPILE = 1.0
_SECONDS_TO_EXPLAIN, _SECONDS_TO_EXPLAIN_A_BYTE = 0.05, 2e-7
# To explain a failed `anyOf` or `oneOf`, the validator builds every error beneath it.
_LARGEST_EXPLAINED = 64 * 2**10
_LONGEST_HOLD = 0.002
_OPERATOR = ""  # No account has this id.


class SchemaChecker:
    """A server has one of these. It starts no process until a check needs one."""

    def __init__(self) -> None:
        self._helpers = HelperPool(schemas.__name__, memory=_MEMORY)
        self._held = 0.0

    async def check_schema(self, schema_json: str) -> None:
        """Raise `Invalid` unless this schema may be saved."""
        try:
            fault = await self._ask(_OPERATOR, "compile", schema_json, b"", _SECONDS_TO_COMPILE)
        except Stopped as stop:
            fault = Fault(f"compiling it ran {stop}. Make it simpler")
        if fault:
            raise _invalid_schema(fault)

    async def check_example(self, type: str, schema_json: str, example: bytes, *, account_id: str = _OPERATOR) -> None:
        """Raise `Invalid` unless it could be published."""
        with _about_the_example():
            await Catalogue({type: schema_json}, version=None, checker=self).check(
                account_id, type, example, strict=False
            )

    async def find_fault_inline(self, validator: "Validator", data: bytes, *, explain: bool) -> Fault | None:
        if self._held > _LONGEST_HOLD:
            self._held = 0
            await asyncio.sleep(0)
        began = time.perf_counter()
        fault = schemas.find_fault(validator, data, explain=explain)
        self._held += time.perf_counter() - began
        return fault

    async def find_fault_in_sandbox(self, account_id: str, schema_json: str, data: bytes) -> Fault | None:
        """Validate first and ask for the reason separately, since explaining a failure can cost far more."""
        fault = await self._ask(account_id, "judge", schema_json, data, _SECONDS_TO_JUDGE)
        if fault == UNEXPLAINED and _is_explained(schema_json, data):
            seconds = _SECONDS_TO_EXPLAIN + _SECONDS_TO_EXPLAIN_A_BYTE * len(data)
            with suppress(Stopped):
                return await self._ask(account_id, "explain", schema_json, data, seconds) or fault
        return fault

    async def close(self) -> None:
        await self._helpers.close()

    async def _ask(self, account_id: str, task: Task, schema_json: str, data: bytes, seconds: float) -> Fault | None:
        found = json.loads(
            await self._helpers.run(account_id, schemas.request(task, schema_json, data), seconds=seconds)
        )
        return None if found is None else Fault(found[0], tuple(found[1]))


class VersionedType(NamedTuple):
    """A type that has several versions."""

    history: VersionHistory
    versions: dict[int, tuple[str | None, str | None]]
    """Each one's downgrade, and the schema that it enforces."""


class Catalogue:
    """What applies to the events of every account."""

    def __init__(
        self,
        schemas: Mapping[str, str | None],
        *,
        version: int | None,
        checker: SchemaChecker | None = None,
        private: frozenset[str] = frozenset(),
        for_all_accounts: Subscriptions | None = None,
        tags_from: Mapping[str, Sequence[str]] | None = None,
        versioned: Mapping[str, VersionedType] | None = None,
    ) -> None:
        """Only `check` needs the checker. `schemas` also has each version of a `versioned` type, under its title."""
        self.versioned = versioned or {}
        self.version = version
        self.private = private
        self.tags_from = tags_from or {}
        self.for_all_accounts = for_all_accounts
        self._schemas = schemas
        self._checker = checker
        self._validators: dict[str, Validator] = {}
        self._largest_cheap: dict[str, int] = {}

    def title(self, type: str, version: int) -> str:
        """Return what to `check` an event as. Raises `Invalid` if there is no such version."""
        if type in self.versioned and version in self.versioned[type].versions:
            return title_of(type, version)
        if version != FIRST_VERSION:
            raise no_such_version(type, version, field="version")
        return type

    def downgrade_of(self, type: str, version: int) -> str | None:
        return self.versioned[type].versions.get(version, (None,))[0] if type in self.versioned else None

    def concerns(self, type: str, *, strict: bool) -> bool:
        """Whether `check` has anything to look at."""
        return self._schemas.get(type) is not None or (strict and type not in self._schemas)

    async def check(self, account_id: str, type: str, data: bytes, *, strict: bool) -> None:
        """Raise `Invalid` if the event is at fault, and `Overloaded` or `Unavailable` for a temporary failure."""
        if (schema := self._schema_of(type, strict)) is None:
            return
        assert self._checker
        if len(data) <= self._cheap_size(type, schema):
            fault = await self._checker.find_fault_inline(
                self._validator(type, schema), data, explain=not _branches(schema)
            )
            if fault != UNEXPLAINED:
                _refuse(type, fault)
                return
        try:
            _refuse(type, await self._checker.find_fault_in_sandbox(account_id, schema, data))
        except Stopped as stop:
            reason = f"Checking it against the schema of {type} ran {stop}. Send less, or make the schema simpler."
            raise Invalid(reason, field="data", code="schema_mismatch") from None

    def check_now(self, type: str, data: bytes, *, strict: bool) -> None:
        """Check in this process with no time limit. This is for a command, which holds up nobody else."""
        if (schema := self._schema_of(type, strict)) is not None:
            explain = not _branches(schema) or (_is_explained(schema, data) and self._cheap_size(type, schema) > 0)
            _refuse(type, schemas.find_fault(self._validator(type, schema), data, explain=explain))

    def _cheap_size(self, type: str, schema: str) -> int:
        if type not in self._largest_cheap:
            self._largest_cheap[type] = schema_cost.largest_cheap_data(schema)
        return self._largest_cheap[type]

    def _schema_of(self, type: str, strict: bool) -> str | None:
        if strict and type not in self._schemas:
            raise not_in_catalogue(type, field="type")
        return self._schemas.get(type)

    def _validator(self, type: str, schema: str) -> "Validator":
        if type not in self._validators:
            self._validators[type] = compile_schema(schema)
        return self._validators[type]


def _branches(schema_json: str) -> bool:
    # Before draft 7, `nullable` may be written out with `anyOf`.
    is_rewritten = '"nullable"' in schema_json and ("draft-04" in schema_json or "draft-06" in schema_json)
    return is_rewritten or '"anyOf"' in schema_json or '"oneOf"' in schema_json


def _is_explained(schema_json: str, data: bytes) -> bool:
    return len(data) <= _LARGEST_EXPLAINED or not _branches(schema_json)


def _refuse(type: str, fault: Fault | None) -> None:
    if fault:
        reason = f"It does not fit the schema of {type}: {fault.reason}."
        raise Invalid(reason, field=field_path(("data", *fault.path)), code="schema_mismatch")


def check_example_now(type: str, schema_json: str, example: bytes) -> None:
    """Do what `SchemaChecker.check_example` does, in this process, for a command."""
    with _about_the_example():
        Catalogue({type: schema_json}, version=None).check_now(type, example, strict=False)


@contextmanager
def _about_the_example() -> Iterator[None]:
    try:
        yield
    except Invalid as refusal:
        field = "example" + (refusal.field or "").removeprefix("data")
        raise Invalid(refusal.reason, field=field, code=refusal.code) from None


def not_in_catalogue(type: str, *, field: str) -> Invalid:
    reason = f"{type} is not in the catalogue. Check its spelling, or add it under /api/v1/event-types."
    return Invalid(reason, field=field, code="unknown_event_type")


def compile_schema(schema_json: str) -> "Validator":
    """Compile in this process with no time limit. A server first tries it with `SchemaChecker.check_schema`."""
    try:
        return schemas.build_validator(schema_json)
    except BadSchema as error:
        raise _invalid_schema(error.fault) from error


def _invalid_schema(fault: Fault) -> Invalid:
    where = field_path(("schema", *fault.path))
    return Invalid(f"It is not a valid JSON Schema: {fault.reason}.", field=where, code="invalid_schema")
