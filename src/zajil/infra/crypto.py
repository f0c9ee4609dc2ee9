"""Encryption at rest, under the master key, and the hashes that stand in for keys."""

import hashlib
import os
from collections.abc import Iterable
from contextlib import suppress

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.kdf.hkdf import HKDF

_FORMAT = b"\x01"
_NONCE_BYTES = 12


class Unreadable(Exception):
    """The value was sealed under another master key, or is damaged."""


class Vault:
    """Seals text as a format byte, a random nonce and its AES-256-GCM ciphertext.

    It seals under one key and opens under any. A value does not name its key, so each is tried in turn.
    """

    def __init__(self, master_key: str, other_keys: Iterable[str] = ()) -> None:
        self._ciphers = {
            _derive(key, b"zajil key id")[:6].hex(): AESGCM(_derive(key, b"zajil encryption at rest"))
            for key in (master_key, *other_keys)
        }
        self.key_ids = list(self._ciphers)
        """They name the keys in the database and in messages, and reveal nothing of them."""
        self.key_id = self.key_ids[0]

    def seal(self, text: str) -> bytes:
        nonce = os.urandom(_NONCE_BYTES)
        return _FORMAT + nonce + self._ciphers[self.key_id].encrypt(nonce, text.encode(), _FORMAT)

    def open(self, sealed: bytes) -> str:
        if (opened := self._open(sealed)) is None:
            raise Unreadable("A stored secret cannot be decrypted with this master key")
        return opened[1]

    def key_id_of(self, sealed: bytes) -> str | None:
        """Return `None` if none of the keys opens it."""
        opened = self._open(sealed)
        return opened[0] if opened else None

    def _open(self, sealed: bytes) -> tuple[str, str] | None:
        nonce, ciphertext = sealed[1 : 1 + _NONCE_BYTES], sealed[1 + _NONCE_BYTES :]
        for key_id, cipher in self._ciphers.items():
            with suppress(InvalidTag, ValueError):
                return key_id, cipher.decrypt(nonce, ciphertext, sealed[:1]).decode()
        return None


def _derive(key: str, purpose: bytes) -> bytes:
    return HKDF(SHA256(), length=32, salt=None, info=purpose).derive(os.fsencode(key))


def fingerprint(text: str) -> str:
    """Hash a key or a token for storing. They are long and random, so a fast hash is enough."""
    return hashlib.sha256(text.encode(errors="surrogatepass")).hexdigest()
