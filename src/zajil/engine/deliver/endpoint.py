"""An endpoint as sending needs it."""

import hashlib
import json
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

from zajil.core.batches import LARGEST_BATCH, Grouping
from zajil.core.clock import SECOND, Micros
from zajil.core.endpoint_settings import Batch, Settings
from zajil.core.errors import Invalid
from zajil.core.profiles import Profile
from zajil.core.secrets import Secret, usable
from zajil.core.urls import origin
from zajil.db.endpoint_settings import StoredCredentials, settings_in
from zajil.destinations.base import OAuth2, Target, Tls
from zajil.destinations.kinds import KINDS, load
from zajil.engine.deliver.redaction import Redactor
from zajil.infra.crypto import Vault

CURRENT_AGAIN = -1
"""In place of a secret's number: the round of fall-backs ends with one more attempt under the current secret."""

_TIMES_REMEMBERED: Micros = 10 * SECOND


class Signing(NamedTuple):
    secrets: Sequence[Secret]
    """The first makes the signature. Any others add theirs, where the profile has room."""
    next_earlier: int | None = None
    """The number of the secret to fall back on if the receiver refuses this one."""


class _HasDict:
    """Gives cached properties a dictionary. With the fields in it too, each would take over a kilobyte more."""


@dataclass(kw_only=True, slots=True)
class Endpoint(_HasDict):
    """Values are decrypted on first use, so that a damaged one fails its own attempt and no other."""

    id: str
    key: int
    account_id: str
    account_key: int
    version: int
    """Its account's."""
    revision: int = 0
    profile: Profile
    kind: str = "http"
    url: str
    shape_version: int | None = None
    """Changes when its URL, its transformation or its variables do."""
    internal: bool
    awaiting_verification: bool = False
    max_body_bytes: int
    max_concurrency: int | None
    secrets: Sequence[Secret]
    transformation: str | None
    all_accounts: bool = False
    has_rate_limit: bool = False
    batch: Batch | None = None
    stored: str = "{}"
    """Its settings but the URL, as JSON. Decoded they take kilobytes, so those that every attempt needs are fields."""
    credentials: StoredCredentials
    request_bytes: int
    """What its own headers add to each request in flight."""
    stored_bytes: int
    vault: Vault
    kept_its_connection: bool = False
    """Whether its last attempt went on a connection that was already open."""
    _excess_wait: Micros = 0
    """How much longer its recent requests have waited for this worker than they took to make."""

    def note_times(self, *, waiting: Micros, sending: Micros = 0) -> None:
        self._excess_wait = max(-_TIMES_REMEMBERED, min(_TIMES_REMEMBERED, self._excess_wait + waiting - sending))

    @property
    def waits_for_worker(self) -> bool:
        return self._excess_wait > 0

    @property
    def cached_bytes(self) -> int:
        """Roughly what it takes once its values are decrypted, and spelt out for the redactor."""
        return (
            2_000 + self.stored_bytes + 2 * self.request_bytes + 4 * sum(len(secret.sealed) for secret in self.secrets)
        )

    @cached_property
    def settings(self) -> Settings:
        return Settings.model_construct(url=self.url, **settings_in(json.loads(self.stored)))

    @property
    def variables(self) -> dict[str, str]:
        return self.credentials.variables

    @property
    def sends_envelopes(self) -> bool:
        """Whether its bodies are its profile's envelopes, with no transformation or passthrough."""
        return not (self.transformation or self.profile.passes_through)

    @property
    def has_batches(self) -> bool:
        """Whether its messages are batches, even those of one event."""
        return self.batch is not None

    @cached_property
    def grouping(self) -> Grouping | None:
        """`None` if each delivery has a request of its own."""
        if batch := self.batch:
            most_bytes = min(self.max_body_bytes, LARGEST_BATCH)
            return Grouping(batch.max_events, most_bytes, round(batch.max_wait_seconds * SECOND))
        # Where the kind's library is missing, each attempt fails and says so.
        with suppress(Invalid):
            if self.kind in KINDS and (most := load(self.kind).most_messages) > 1:
                return Grouping(most, LARGEST_BATCH)
        return None

    @cached_property
    def private_headers(self) -> dict[str, str]:
        """The endpoint's own headers and credentials. They go to its own origin alone."""
        basic_auth = self.credentials.basic_auth
        return self.credentials.headers | ({"Authorization": basic_auth} if basic_auth else {})

    @cached_property
    def oauth2(self) -> OAuth2 | None:
        if not (grant := self.credentials.oauth2):
            return None
        # A token may be bound to the certificate, and is never taken along to another origin.
        identity = [self.id, origin(self.url), self.internal, grant, self.credentials.tls]
        return OAuth2(key=hashlib.sha256(json.dumps(identity, sort_keys=True).encode()).digest(), **grant)

    @cached_property
    def tls(self) -> Tls | None:
        return Tls(endpoint_id=self.id, **parts) if (parts := self.credentials.tls) else None

    @cached_property
    def target(self) -> Target[Any, Any]:
        place = login = None
        parts, key = self.credentials.credentials or {}, b""
        if self.kind in KINDS:
            kind, destination = load(self.kind), self.settings.destination or {}
            identity = [self.key, self.internal, destination, parts]
            key = hashlib.sha256(json.dumps(identity, sort_keys=True).encode()).digest()
            # As with its other settings, what was stored under other limits is still used.
            place = kind.settings.model_construct(None, **destination)
            login = kind.credentials.model_construct(None, **parts)
        return Target(
            endpoint_id=self.id,
            account_id=self.account_id,
            profile=self.profile,
            internal=self.internal,
            url=self.url,
            settings=place,
            credentials=login,
            external_id=parts.get("external_id"),
            key=key,
        )

    @cached_property
    def keys(self) -> dict[int, bytes]:
        return {it.number: self.profile.scheme.key(self.vault.open(it.sealed)) for it in self.secrets}

    @cached_property
    def redactor(self) -> Redactor:
        return Redactor(self.private_headers, self.never_logged)

    @cached_property
    def never_logged(self) -> list[str]:
        """Its secrets, apart from its headers."""
        login = self.credentials.credentials or {}
        signing = (self.vault.open(secret.sealed) for secret in self.secrets)
        return [*signing, *(value for name, value in login.items() if name != "external_id")]

    def signing(self, fallback_secret: int | None, *, now: Micros) -> Signing:
        """Choose the secrets for an attempt. If the one to fall back on has ended, the next older is used."""
        if len(self.secrets) == 1 and self.secrets[0].expires_at is None:
            return Signing(self.secrets)
        valid = usable(self.secrets, now=now)
        if fallback_secret == CURRENT_AGAIN:
            return Signing(valid)
        if fallback_secret is not None:
            valid = [secret for secret in valid if secret.number <= fallback_secret] or valid
        return Signing(valid, valid[1].number if len(valid) > 1 else None)
