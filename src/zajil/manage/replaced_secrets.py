"""Remember which secrets were replaced, so that a file that still has a leaked one cannot bring it back.

Only their hashes are kept. Those are sealed too, since a secret that a person chose could be guessed from its hash.
"""

from collections.abc import Iterable
from contextlib import suppress

from zajil.core.errors import Conflict
from zajil.infra.crypto import Unreadable, Vault, fingerprint

_MOST = 1000
_HASH_DIGITS = 16


def including(vault: Vault, stored: bytes | None, secrets: Iterable[str]) -> bytes:
    """Return what to store in place of `stored`, once these are replaced too."""
    hashes = list(dict.fromkeys([*_hashes(vault, stored), *map(_hash, secrets)]))
    return vault.seal(" ".join(hashes[-_MOST:]))


def refuse_if_among(vault: Vault, stored: bytes | None, secrets: Iterable[str], *, field: str) -> None:
    if not set(_hashes(vault, stored)).isdisjoint(map(_hash, secrets)):
        raise Conflict(
            "This secret was revoked or replaced, perhaps because it leaked, and applying it would bring it back. "
            "Give the current one or a new one, or leave this out.",
            field=field,
            code="replaced_secret",
        )


def _hashes(vault: Vault, stored: bytes | None) -> list[str]:
    # Damage must not stop a secret from being replaced.
    with suppress(Unreadable):
        return vault.open(stored).split() if stored else []
    return []


def _hash(secret: str) -> str:
    return fingerprint(secret)[:_HASH_DIGITS]
