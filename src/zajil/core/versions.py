"""Which version of an event type an endpoint is on."""

from collections.abc import Sequence
from typing import NamedTuple, TypeAlias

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


def title_of(type: str, version: int) -> str:
    return f"version {version} of {type}"
