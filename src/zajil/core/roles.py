"""Who is asking, and what each role may do."""

from dataclasses import dataclass, replace
from enum import Enum
from typing import Literal, TypeAlias

from zajil.core.errors import Forbidden, NotFound

Role: TypeAlias = Literal["operator", "publisher", "owner", "admin", "viewer", "plugin", "metrics", "catalogue"]


class Right(Enum):
    """Something that can be done, as the roles that may do it."""

    OPERATE = ("operator",)
    CHANGE_CATALOGUE = ("operator", "catalogue")
    PUBLISH = ("operator", "publisher")
    OWN = ("operator", "owner")
    MANAGE = ("operator", "owner", "admin")
    TEST = ("operator", "owner", "admin", "plugin")
    READ = ("operator", "owner", "admin", "viewer")
    READ_DELIVERIES = ("operator", "owner", "admin", "viewer", "plugin")


@dataclass(frozen=True, slots=True)
class Scope:
    """The rows that a query may see. `None` puts no limit on that column."""

    account_id: str | None = None
    endpoint_id: str | None = None
    sees_private: bool = True
    """Whether it takes in private event types, with their events and deliveries. An `Actor` sets this itself."""
    feature_flags: frozenset[str] = frozenset()
    """Where private types are left out, so is each entry of the catalogue that has flags, and none of these."""


@dataclass(frozen=True, slots=True)
class Actor:
    name: str
    """How the audit log names them: `operator`, a key's id, a staff address, or `zajil` for what happens by itself."""
    role: Role
    scope: Scope = Scope()
    key_hash: str = ""
    """The key behind them. A link that they make lasts no longer than it does."""
    label: str | None = None
    """Who the maker of their portal link said that they are."""
    key_is_from_portal: bool = False
    """Whether the key behind them was made in a portal, or by a key that was."""

    @property
    def is_guest(self) -> bool:
        """Whether they came by a portal link."""
        return self.name.startswith("link_") and not self.is_staff

    @property
    def is_bound_by_portal(self) -> bool:
        """Whether the API offers them only what the portal does."""
        return self.is_guest or self.key_is_from_portal

    @property
    def is_staff(self) -> bool:
        """Whether they may read every account."""
        return self.scope.account_id is None and self.may(Right.READ)

    def __post_init__(self) -> None:
        # A publisher's key is the operator's, even when it is limited to one account.
        if self.scope.account_id is not None and self.role != "publisher":
            object.__setattr__(self, "scope", replace(self.scope, sees_private=False))

    def may(self, right: Right) -> bool:
        return self.role in right.value

    def require(self, right: Right, account_id: str | None = None) -> Scope:
        """Return the scope to query in, narrowed to `account_id`, or raise if this is not allowed."""
        if not self.may(right):
            roles = " or ".join(right.value)
            raise Forbidden(f"The {self.role} role may not do this. Use a key with the role {roles}.")
        if account_id is None:
            return self.scope
        if self.scope.account_id not in (None, account_id):
            raise NotFound.of("account", account_id)
        # Every publish comes this way, and `replace` would take ten times as long.
        return Scope(account_id, self.scope.endpoint_id, self.scope.sees_private, self.scope.feature_flags)

    def require_staff(self) -> Scope:
        if not self.is_staff:
            raise Forbidden("This covers every account. Use an operator key, or a viewer key that has no account.")
        return self.scope


ZAJIL = Actor("zajil", "operator")
