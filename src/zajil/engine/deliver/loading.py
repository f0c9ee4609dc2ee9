"""Load endpoints in the form that sending needs."""

from collections.abc import Mapping
from typing import Protocol

from zajil.core.errors import Conflict
from zajil.core.profiles import Profile, Profiles, new_secret
from zajil.core.secrets import Secret
from zajil.db.endpoint_settings import StoredCredentials, to_sealed
from zajil.engine.deliver.endpoint import Endpoint
from zajil.infra.crypto import Vault
from zajil.infra.sandbox.javascript.limits import MAX_BODY


def imagined_endpoint(
    vault: Vault,
    account_id: str,
    profile: Profile,
    url: str,
    transformation: str | None,
    variables: Mapping[str, str],
    *,
    all_accounts: bool = False,
) -> Endpoint:
    """One that is not stored, for a preview. It has a throwaway secret, and takes the largest body that any may."""
    sealed = {name: it.sealed for name, it in to_sealed({"variables": variables}, vault).items()}
    return Endpoint(
        key=0,
        account_key=0,
        id="",
        account_id=account_id,
        version=0,
        profile=profile,
        url=url,
        internal=False,
        max_body_bytes=MAX_BODY,
        max_concurrency=None,
        secrets=[Secret(1, vault.seal(new_secret(profile.secret_form)), None)],
        transformation=transformation,
        all_accounts=all_accounts,
        credentials=StoredCredentials(sealed, vault),
        request_bytes=0,
        stored_bytes=0,
        vault=vault,
    )


class _HasProfile(Protocol):
    @property
    def profile(self) -> str: ...


def profile_of(row: _HasProfile, profiles: Profiles) -> Profile:
    if row.profile not in profiles:
        raise Conflict(
            f"This process does not know the profile {row.profile!r}. Add it to zajil.toml and restart.",
            code="unknown_profile",
        )
    return profiles[row.profile]


def poll_url(public_url: str, endpoint_id: str) -> str:
    return f"{public_url}/api/v1/endpoints/{endpoint_id}/poll"
