"""Which version of an event type an endpoint is on."""

from collections.abc import Sequence
from typing import NamedTuple, TypeAlias

from zajil.core.errors import Invalid

FIRST_VERSION = 1
MAX_VERSION = 100
VERSION_HEADER = "webhook-event-version"

CurrentVersions: TypeAlias = Sequence[Sequence[int]]
"""Each change of a type's `current_version`, oldest first: the first endpoint key that it applies to, and the version.

Keys only grow, so this tells which version any endpoint started on, and a change rewrites no endpoint.
"""


class VersionHistory(NamedTuple):
    newest: int
    changes: CurrentVersions

    @property
    def current(self) -> int:
        return self.changes[-1][1] if self.changes else FIRST_VERSION

    def of_endpoint(self, key: int, chosen: int | None) -> int:
        """`chosen` is the type's entry in the endpoint's `event_versions`."""
        if chosen is None:
            chosen = next((version for first_key, version in reversed(self.changes) if key >= first_key), FIRST_VERSION)
        return min(chosen, self.newest)


class SentVersion(NamedTuple):
    """The version that a delivery is in."""

    number: int | None
    """`None` where its type had only one."""
    downgraded_size: int | None = None
    """Set where that is older than its event's: the size of the data in it."""


def version_to_send(history: VersionHistory | None, published: int, key: int, chosen: int | None) -> int | None:
    """Return the number of a `SentVersion`. A type with one version has no `history`, but may once have had more."""
    if history is None:
        return FIRST_VERSION if published > FIRST_VERSION else None
    return min(published, history.of_endpoint(key, chosen))


def no_such_version(type: str, number: int, *, field: str) -> Invalid:
    return Invalid(f"{type} has no version {number}. Check the number.", field=field, code="unknown_event_version")


def title_of(type: str, version: int) -> str:
    return f"version {version} of {type}"
