"""Configuration as code."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal

from zajil.client import exact
from zajil.client.calls import Call, one, operation, path
from zajil.client.models import Plan

_Declared = Sequence[Mapping[str, Any]] | bytes | None


class ConfigurationOperations:
    @operation
    def apply_configuration(
        self,
        *,
        event_types: _Declared = None,
        accounts: _Declared = None,
        dry_run: bool = False,
        prune: bool = False,
        allow_breaking: bool = False,
    ) -> Call[Plan]:
        """Create or change what is declared, whole or not at all. A list in `bytes` is JSON already.

        A breaking change to a schema raises, unless it is allowed or this is a dry run.
        """
        options = {"dry_run": dry_run, "prune": prune, "allow_breaking": allow_breaking}
        body = exact.write({"event_types": event_types, "accounts": accounts, **options}, "event_types", "accounts")
        return Call("PATCH", path("/configuration"), one(Plan), body)

    @operation
    def export_configuration(
        self,
        *,
        only: Literal["event_types", "accounts"] | None = None,
        account: str | None = None,
        reveal: bool = False,
    ) -> Call[dict[str, Any]]:
        """Return the lists that `apply_configuration` takes. URLs' paths and code are masked, unless `reveal`."""
        query = {"only": only, "account": account, "reveal": "true" if reveal else None}
        return Call("GET", path("/configuration"), lambda reply: dict(exact.read(reply.content)), query=query)
