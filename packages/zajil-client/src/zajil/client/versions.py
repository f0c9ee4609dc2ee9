"""The versions of an event type."""

from collections.abc import Mapping
from datetime import date
from typing import Any

from zajil.client import exact
from zajil.client.calls import Call, Listing, listing, nothing, one, operation, path
from zajil.client.models import AccountOnVersion, EventTypeVersion


class VersionOperations:
    @operation
    def save_event_type_version(
        self,
        name: str,
        version: int,
        *,
        schema: Mapping[str, Any] | bool | bytes | None = None,
        example: Any = None,
        downgrade: str | None = None,
    ) -> Call[EventTypeVersion]:
        """Add the type's next version, or replace one. `schema` and `example` are as in `save_event_type`.

        `downgrade` is JavaScript whose `function downgrade(data)` returns the data of the version before.
        """
        body = exact.write({"schema": schema, "example": example, "downgrade": downgrade}, "schema", "example")
        return Call("PUT", _path(name, version), one(EventTypeVersion), body)

    @listing
    def list_event_type_versions(self, name: str) -> Listing[EventTypeVersion]:
        """Oldest first."""
        return Listing(path("/event-types/{}/versions", name), EventTypeVersion)

    @operation
    def get_event_type_version(self, name: str, version: int) -> Call[EventTypeVersion]:
        return Call("GET", _path(name, version), one(EventTypeVersion))

    @operation
    def deprecate_event_type_version(
        self, name: str, version: int, sunset_date: date | str | None
    ) -> Call[EventTypeVersion]:
        """Tell the accounts that are on it to move by this date. `None` takes that back."""
        return Call("PATCH", _path(name, version), one(EventTypeVersion), {"sunset_date": sunset_date})

    @operation
    def delete_event_type_version(self, name: str, version: int) -> Call[None]:
        """Only the newest can be deleted, and only while no endpoint is on it."""
        return Call("DELETE", _path(name, version), nothing)

    @listing
    def list_accounts_on_version(self, name: str, version: int) -> Listing[AccountOnVersion]:
        return Listing(_path(name, version) + "/accounts", AccountOnVersion)


def _path(name: str, version: int) -> str:
    return path("/event-types/{}/versions/{}", name, str(version))
