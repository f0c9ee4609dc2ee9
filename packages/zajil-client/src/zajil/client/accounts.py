"""Accounts, with their keys, automation secret, portal links and audit log."""

from collections.abc import Mapping, Sequence
from datetime import datetime

from typing_extensions import TypedDict, Unpack

from zajil.client.calls import Call, Listing, creating, listing, member, nothing, one, operation, path
from zajil.client.models import Account, ApiKey, AuditEntry, CreatedKey, LivePortalLink, PortalLink, SignInLink


class LimitsChange(TypedDict, total=False):
    max_endpoints: int | None
    max_events_per_second: float | None
    retention_days: float | None


class AccountFields(TypedDict, total=False):
    name: str | None
    admin_emails: Sequence[str]
    locale: str | None
    limits: LimitsChange
    uid: str | None
    metadata: Mapping[str, str]


class AccountOperations:
    @operation
    def create_account(self, id: str, **fields: Unpack[AccountFields]) -> Call[Account]:
        return creating(path("/accounts"), one(Account), {"id": id, **fields})

    @listing
    def list_accounts(self, *, search: str | None = None, trouble_first: bool = False) -> Listing[Account]:
        """`search` is part of a name, id or uid. `trouble_first` begins with those that have an endpoint down."""
        return Listing(path("/accounts"), Account, {"search": search, "trouble_first": trouble_first or None})

    @operation
    def get_account(self, id: str) -> Call[Account]:
        return Call("GET", path("/accounts/{}", id), one(Account))

    @operation
    def change_account(self, id: str, **fields: Unpack[AccountFields]) -> Call[Account]:
        """Only the fields that are given change."""
        return Call("PATCH", path("/accounts/{}", id), one(Account), fields)

    @operation
    def delete_account(self, id: str) -> Call[None]:
        """Everything that it holds is erased too."""
        return Call("DELETE", path("/accounts/{}", id), nothing)

    @operation
    def view_automation_secret(self, account: str) -> Call[str]:
        """Return the secret of all the account's `rolchat-automation` endpoints. Each viewing is audited."""
        return Call("GET", path("/accounts/{}/automation/secret", account), member("secret", str))

    @operation
    def rotate_automation_secret(self, account: str, *, secret: str | None = None) -> Call[str]:
        """Return the new secret. The old one stops signing at once."""
        route = path("/accounts/{}/automation/secret/rotate", account)
        return creating(route, member("secret", str), {"secret": secret})

    @operation
    def create_portal_link(
        self,
        account: str,
        role: str,
        *,
        expires_in_seconds: int = 3600,
        actor: str | None = None,
        return_url: str | None = None,
        locale: str | None = None,
        session_seconds: int | None = None,
    ) -> Call[PortalLink]:
        """The link signs one person in to the account's portal, once. The audit log calls them `actor`."""
        wishes = {"actor": actor, "return_url": return_url, "locale": locale, "session_seconds": session_seconds}
        given = {name: value for name, value in wishes.items() if value is not None}
        body = {"role": role, "expires_in_seconds": expires_in_seconds, **given}
        return creating(path("/accounts/{}/portal-links", account), one(PortalLink), body)

    @listing
    def list_portal_links(self, account: str) -> Listing[LivePortalLink]:
        """The links that can still be used, and the live sessions that links began."""
        return Listing(path("/accounts/{}/portal-links", account), LivePortalLink)

    @operation
    def end_portal_link(self, id: str) -> Call[None]:
        """The link stops working, and the session that it began ends."""
        return Call("DELETE", path("/portal-links/{}", id), nothing)

    @operation
    def create_sign_in_link(self) -> Call[SignInLink]:
        """The link signs the operator in to the console, once."""
        return creating(path("/sign-in-links"), one(SignInLink), {})

    @listing
    def list_audit(self, account: str, *, action: str | None = None) -> Listing[AuditEntry]:
        return Listing(path("/accounts/{}/audit", account), AuditEntry, {"action": action})

    @listing
    def list_all_audit(self, *, account_id: str | None = None, action: str | None = None) -> Listing[AuditEntry]:
        """Every account's entries, those of deleted accounts, and those that belong to none. For the operator."""
        return Listing(path("/audit"), AuditEntry, {"account_id": account_id, "action": action})

    @operation
    def create_key(
        self,
        role: str,
        *,
        account_id: str | None = None,
        endpoint_id: str | None = None,
        name: str | None = None,
        expires_at: datetime | str | None = None,
    ) -> Call[CreatedKey]:
        """The result holds the key, this once."""
        body = {
            "role": role,
            "account_id": account_id,
            "endpoint_id": endpoint_id,
            "name": name,
            "expires_at": expires_at,
        }
        return creating(path("/keys"), one(CreatedKey), body)

    @listing
    def list_keys(self) -> Listing[ApiKey]:
        return Listing(path("/keys"), ApiKey)

    @operation
    def delete_key(self, id: str) -> Call[None]:
        return Call("DELETE", path("/keys/{}", id), nothing)
