"""Which endpoints an event goes to."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import TypeAlias

from zajil.core.events import AUDIT_RECORDED, OWN_PREFIX

EVERYTHING = "*"
SUBSCRIPTION_PATTERN = r"^([A-Za-z0-9_.-]{1,200}|[A-Za-z0-9_.-]{1,198}\.\*|\*)$"

Group: TypeAlias = str | int


@dataclass(frozen=True, slots=True, eq=False)
class Subscription:
    """What an endpoint asks for, and how it takes it."""

    endpoint_id: str
    position: str
    """Tells the endpoint from a later one that is given the same id."""
    profile: str
    ordered: bool
    event_types: tuple[str, ...]
    groups: tuple[str, ...]
    internal_origin: str | None
    """The one origin to which an internal endpoint's mark applies."""
    filter: str | None = None
    """As JSON text."""
    source_ids: tuple[str, ...] = ()
    passes_through: bool = False
    private_types: tuple[str, ...] = ()
    """Those of its `event_types` that it gets even while they are private."""
    all_accounts: bool = False
    event_versions: Mapping[str, int] | None = None
    key: int = field(kw_only=True)
    account_id: str = field(kw_only=True)
    account_key: int = field(kw_only=True)

    def chosen(self, type: str) -> int | None:
        """Return the version of this type that it was moved to, if it was."""
        return self.event_versions.get(type) if self.event_versions else None

    def wants_type(self, type: str, alias: str | None = None) -> bool:
        return any(pattern in (self.event_types or (EVERYTHING,)) for pattern in patterns_matching(type, alias))

    def first_wanted(self, groups: Sequence[Group]) -> Group | None:
        """Return the first of an event's groups that the endpoint takes. One that lists none takes any."""
        return next((group for group in groups if not self.groups or str(group) in self.groups), None)

    def wants_source(self, source_id: str | None) -> bool:
        if self.source_ids:
            return source_id in self.source_ids
        return source_id is not None or not self.passes_through


@lru_cache(maxsize=256)
def patterns_matching(type: str, alias: str | None = None) -> tuple[str, ...]:
    """Return every entry of `event_types` that would match this type or its alias, each once."""
    if type == AUDIT_RECORDED:
        # It tells of every account, so no wildcard may bring it to an endpoint that was made for something else.
        return (type,)
    if alias:
        return tuple(dict.fromkeys(patterns_matching(type) + patterns_matching(alias)))
    prefixes = (type[: at + 1] + "*" for at, character in enumerate(type) if character == ".")
    return (type, *prefixes) if type.startswith(OWN_PREFIX) else (type, *prefixes, EVERYTHING)


def subscribes_to(
    type: str, event_types: Collection[str], private_types: Collection[str] | None, *, is_private: bool
) -> bool:
    """The lists are an endpoint's columns of the same names."""
    if is_private:
        return type in event_types and type in (private_types or ())
    return any(pattern in (event_types or (EVERYTHING,)) for pattern in patterns_matching(type))


class Subscriptions:
    """One account's, or those for all accounts, indexed so that matching costs little more than its result."""

    __slots__ = ("_by_group", "_by_pattern", "are_choosy", "by_id")

    def __init__(self, subscriptions: Iterable[Subscription]) -> None:
        self.by_id = {subscription.endpoint_id: subscription for subscription in subscriptions}
        self.are_choosy = any(it.filter or it.source_ids or it.passes_through for it in self.by_id.values())
        """Whether any asks more of an event than its type and groups, which is all that `matching` looks at."""
        self._by_pattern: dict[str, list[Subscription]] = defaultdict(list)
        self._by_group: dict[str, list[Subscription]] = defaultdict(list)
        for subscription in self.by_id.values():
            index = self._by_group if subscription.groups else self._by_pattern
            for key in set(subscription.groups or subscription.event_types or (EVERYTHING,)):
                index[key].append(subscription)

    def matching(self, type: str, groups: Sequence[Group], alias: str | None = None) -> Sequence[Subscription]:
        patterns = patterns_matching(type, alias)
        found = [self._by_pattern[pattern] for pattern in patterns if pattern in self._by_pattern]
        for group in groups:
            if in_group := self._by_group.get(str(group)):
                wanted = set(patterns)
                found.append([it for it in in_group if not wanted.isdisjoint(it.event_types or (EVERYTHING,))])
        return found[0] if len(found) == 1 else list(dict.fromkeys(it for some in found for it in some))
