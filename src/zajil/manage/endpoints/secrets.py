"""View, rotate and revoke an endpoint's secret, and view or rotate an account's automation secret."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

from pydantic import Field

from zajil.core.clock import SECOND, Micros
from zajil.core.errors import Conflict, Forbidden, Invalid
from zajil.core.forms import Form, SecretText, StoredTime, View
from zajil.core.profiles import BUILT_IN, Profile, Profiles, new_secret
from zajil.core.roles import Right
from zajil.core.secrets import ED25519_PREFIXES, MAX_EARLIER_SECRETS, SHORTEST_KEY_BYTES, Secret, usable
from zajil.engine import endpoint_queries as secrets
from zajil.engine import profile_of
from zajil.infra.crypto import Unreadable, Vault
from zajil.journal import notices
from zajil.manage import lookups, replaced_secrets
from zajil.manage.access.audit import actor_facts
from zajil.manage.accounts import queries as accounts
from zajil.manage.endpoints import queries as endpoints
from zajil.manage.endpoints.queries import EndpointRow
from zajil.manage.transactions import Transaction


class SecretChoice(Form):
    secret: SecretText | None = Field(default=None, description="Leave this out to have one generated.")


class Rotation(SecretChoice):
    overlap_seconds: int | None = Field(default=None, ge=0, le=365 * 24 * 3600)


class RevealedSecret(View):
    secret: str


class ReplacedSecret(View):
    secret: str = Field(description="Where the profile signs with a private key, this is the public one.")
    public_key: str | None = Field(description="Null unless the profile signs with a private key.")
    previous_expires_at: StoredTime | None = Field(description="Null when the previous secret ended at once.")
    previous_secrets_expire_at: StoredTime | None = Field(
        description="When the last of all earlier secrets stops signing. One from an older rotation may be the last."
    )


def choose_secret(profile: Profile, supplied: str | None) -> str:
    if supplied is None:
        return new_secret(profile.secret_form)
    try:
        key = profile.scheme.signing_key(supplied)
    except ValueError as error:
        reason = f"For the {profile.name} profile, {error}."
        if supplied.startswith(ED25519_PREFIXES) and not profile.scheme.has_public_key:
            reason += " This is an Ed25519 key, and the profile signs with HMAC. See the profile standard-ed25519."
        raise Invalid(reason, field="secret") from None
    if len(key) < SHORTEST_KEY_BYTES:
        decoded = "" if profile.scheme.key_form == "text" else " once it is decoded from base64"
        reason = f"Use a secret of at least {SHORTEST_KEY_BYTES} bytes{decoded}, or leave it out to have one generated."
        raise Invalid(reason, field="secret")
    return supplied


def require_own_secret(profile: Profile, account_id: str) -> None:
    if profile.secret_per_account:
        raise Conflict(
            f"A {profile.name} endpoint has no secret of its own. View the account's at "
            f"/api/v1/accounts/{account_id}/automation/secret, or POST to that path's /rotate.",
            code="account_secret",
        )


@dataclass(frozen=True)
class EndpointSecrets:
    profiles: Profiles

    def view_headers(self, tx: Transaction, endpoint_id: str) -> dict[str, str]:
        """Return the headers with their values, where the profile allows that."""
        endpoint = readable_endpoint(tx, self.profiles, endpoint_id)
        if endpoint.header_names:
            tx.audit("headers.viewed", endpoint.account_id, endpoint_id)
        return endpoint.credentials(tx.vault).headers

    def view(self, tx: Transaction, endpoint_id: str) -> RevealedSecret:
        """Return the current secret, if the profile allows that. This writes an audit entry."""
        endpoint = readable_endpoint(tx, self.profiles, endpoint_id)
        require_own_secret(profile_of(endpoint, self.profiles), endpoint.account_id)
        tx.audit("secret.viewed", endpoint.account_id, endpoint_id)
        return RevealedSecret(secret=endpoint.public_key or tx.vault.open(_valid_secrets(tx, endpoint_id)[0].sealed))

    def rotate(
        self,
        tx: Transaction,
        endpoint_id: str,
        form: Rotation,
        *,
        must_differ: bool = False,
        refuse_replaced: bool = False,
    ) -> ReplacedSecret:
        """Giving the current secret changes nothing, so a request can be repeated. `must_differ` refuses it.

        `refuse_replaced` refuses any that the endpoint had before.
        """
        endpoint, profile = self._lock(tx, endpoint_id)
        overlap = profile.overlap if form.overlap_seconds is None else form.overlap_seconds * SECOND
        valid = _valid_secrets(tx, endpoint_id)
        secret = choose_secret(profile, form.secret)
        if form.secret is not None and valid and _is_current(tx.vault, profile, secret, valid[0].sealed):
            _refuse_repeat(must_differ)
            return _replaced(profile, secret, valid, old_expires_at=valid[1].expires_at if valid[1:] else None)
        if refuse_replaced:
            earlier = _keys_so_far(tx, profile, endpoint_id)
            replaced_secrets.refuse_if_among(tx.vault, earlier, [profile.scheme.key(secret).hex()], field="secret")
        if overlap and len(valid) > MAX_EARLIER_SECRETS:
            raise Conflict(
                f"{MAX_EARLIER_SECRETS} earlier secrets are still valid. Wait for one to expire, or end them all now.",
                code="too_many_secrets",
            )
        tx.audit("secret.rotated", endpoint.account_id, endpoint_id, overlap_seconds=overlap // SECOND)
        return _replace(tx, profile, endpoint_id, secret, old_expires_at=tx.now + overlap if overlap else None)

    def revoke(self, tx: Transaction, endpoint_id: str, form: SecretChoice) -> ReplacedSecret:
        endpoint, profile = self._lock(tx, endpoint_id)
        secret = choose_secret(profile, form.secret)
        if form.secret is not None:
            revoked = secrets.of_endpoints(tx.conn, [endpoint_id])[endpoint_id]
            # The decoded keys are compared, since one key can be written in several ways.
            if profile.scheme.key(secret) in {profile.scheme.key(tx.vault.open(old.sealed)) for old in revoked}:
                raise Invalid("This is one of the secrets being revoked. Choose a new one.", field="secret")
        replaced = _replace(tx, profile, endpoint_id, secret, old_expires_at=None, erase_earlier=True)
        tx.audit("secret.revoked", endpoint.account_id, endpoint_id)
        facts = notices.about_endpoint(endpoint_id, endpoint.url) | actor_facts(tx, endpoint.account_id)
        tx.journal.notify(tx.conn, endpoint.account_id, "secret.revoked", facts)
        tx.journal.secret_revoked(tx.conn, endpoint.account_id, endpoint_id, tx.actor)
        return replaced

    def end_previous(self, tx: Transaction, endpoint_id: str) -> None:
        endpoint, _ = self._lock(tx, endpoint_id)
        if len(_valid_secrets(tx, endpoint_id)) > 1:
            secrets.erase_earlier(tx.conn, endpoint_id)
            tx.audit("secret.previous_ended", endpoint.account_id, endpoint_id)

    def _lock(self, tx: Transaction, endpoint_id: str) -> tuple[EndpointRow, Profile]:
        endpoint = lookups.endpoint_for_change(tx.conn, tx.actor.require(Right.MANAGE), endpoint_id)
        profile = profile_of(endpoint, self.profiles)
        require_own_secret(profile, endpoint.account_id)
        return endpoint, profile


def readable_endpoint(tx: Transaction, profiles: Profiles, id: str) -> EndpointRow:
    """Return the endpoint if the actor may read its secret and its headers' values."""
    scope = tx.actor.require(Right.MANAGE)
    # The account is locked, or the caller's audit entry could be written after the account had been erased.
    accounts.hold(tx.conn, lookups.endpoint(tx.conn, scope, id).account_id)
    endpoint = lookups.endpoint_to_use(tx.conn, scope, id)
    if not profile_of(endpoint, profiles).reveals_secrets:
        raise Forbidden(
            f"On the {endpoint.profile} profile, secrets and header values are never shown again. Set new ones."
        )
    return endpoint


def view_automation_secret(tx: Transaction, account_id: str) -> RevealedSecret:
    """This writes an audit entry."""
    tx.actor.require(Right.MANAGE, account_id)
    # The account is locked, or the entry could outlive its erasure and be shown to the next account with this id.
    accounts.hold(tx.conn, account_id)
    account = lookups.account(tx.conn, account_id)
    tx.audit("automation_secret.viewed", account_id, account_id)
    return RevealedSecret(secret=tx.vault.open(account.automation_secret))


def rotate_automation_secret(
    tx: Transaction, account_id: str, form: SecretChoice, *, must_differ: bool = False
) -> RevealedSecret:
    tx.actor.require(Right.MANAGE, account_id)
    profile = BUILT_IN["rolchat-automation"]
    secret = choose_secret(profile, form.secret)
    if _is_current(tx.vault, profile, secret, lookups.account_for_change(tx.conn, account_id).automation_secret):
        _refuse_repeat(must_differ)
    else:
        sealed = tx.vault.seal(secret)
        lookups.account_for_change(tx.conn, account_id, automation_secret=sealed, automation_secret_set_at=tx.now)
        tx.audit("automation_secret.rotated", account_id, account_id)
    return RevealedSecret(secret=secret)


def _valid_secrets(tx: Transaction, endpoint_id: str) -> Sequence[Secret]:
    """The current one comes first."""
    return usable(secrets.of_endpoints(tx.conn, [endpoint_id])[endpoint_id], now=tx.now)


def _is_current(vault: Vault, profile: Profile, secret: str, sealed: bytes) -> bool:
    # A stored secret that is damaged, or that its profile no longer accepts, can still be replaced.
    with suppress(Unreadable, ValueError):
        return profile.scheme.key(secret) == profile.scheme.key(vault.open(sealed))
    return False


def _refuse_repeat(must_differ: bool) -> None:
    if must_differ:
        raise Invalid("This is already the current secret. Choose a new one.", field="secret", code="same_secret")


def _keys_so_far(tx: Transaction, profile: Profile, endpoint_id: str) -> bytes:
    """Return every key that the endpoint has had, as `replaced_secrets` stores them."""
    keys = []
    for stored in secrets.of_endpoints(tx.conn, [endpoint_id])[endpoint_id]:
        with suppress(Unreadable, ValueError):
            keys.append(profile.scheme.key(tx.vault.open(stored.sealed)).hex())
    return replaced_secrets.including(tx.vault, secrets.replaced_by_current(tx.conn, endpoint_id), keys)


def _replace(
    tx: Transaction,
    profile: Profile,
    endpoint_id: str,
    secret: str,
    *,
    old_expires_at: Micros | None,
    erase_earlier: bool = False,
) -> ReplacedSecret:
    replaced = _keys_so_far(tx, profile, endpoint_id)
    if erase_earlier:
        secrets.erase_earlier(tx.conn, endpoint_id)
    secrets.replace_current(
        tx.conn, endpoint_id, tx.vault.seal(secret), old_expires_at=old_expires_at, replaced=replaced
    )
    endpoints.change(tx.conn, endpoint_id, secret_set_at=tx.now, public_key=profile.scheme.public_key(secret))
    return _replaced(profile, secret, _valid_secrets(tx, endpoint_id), old_expires_at=old_expires_at)


def _replaced(
    profile: Profile, secret: str, valid: Sequence[Secret], *, old_expires_at: Micros | None
) -> ReplacedSecret:
    public_key = profile.scheme.public_key(secret)
    last_end = max((each.expires_at for each in valid if each.expires_at is not None), default=None)
    return ReplacedSecret(
        secret=public_key or secret,
        public_key=public_key,
        previous_expires_at=old_expires_at,
        previous_secrets_expire_at=last_end,
    )
