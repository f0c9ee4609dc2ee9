"""Which endpoints an event goes to."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from zajil.domain.events import OWN_PREFIX

EVERYTHING = "*"
SUBSCRIPTION_PATTERN = r"^([A-Za-z0-9_.-]{1,200}|[A-Za-z0-9_.-]{1,198}\.\*|\*)$"


@dataclass(frozen=True, slots=True)
class Subscriber:
    """What publishing needs to know of an endpoint."""

    id: str
    profile: str
    ordered: bool
    event_types: tuple[str, ...]
    groups: frozenset[str]
    internal_origin: str | None
    """The one origin to which an internal endpoint's mark applies."""


def patterns_matching(type: str) -> Iterator[str]:
    """Yield every entry of `event_types` that would match this type."""
    yield type
    yield from (type[: at + 1] + "*" for at, character in enumerate(type) if character == ".")
    if not type.startswith(OWN_PREFIX):
        yield EVERYTHING


class Subscribers:
    """One account's endpoints, indexed by the types that they subscribe to."""

    def __init__(self, subscribers: Iterable[Subscriber]) -> None:
        self.by_id = {subscriber.id: subscriber for subscriber in subscribers}
        self._by_pattern: dict[str, list[Subscriber]] = defaultdict(list)
        for subscriber in self.by_id.values():
            for pattern in subscriber.event_types or (EVERYTHING,):
                self._by_pattern[pattern].append(subscriber)

    def matching(self, type: str, group_id: str | int | None) -> list[Subscriber]:
        group = None if group_id is None else str(group_id)
        found = {
            subscriber.id: subscriber
            for pattern in patterns_matching(type)
            for subscriber in self._by_pattern.get(pattern, ())
            if not subscriber.groups or group in subscriber.groups
        }
        return list(found.values())
