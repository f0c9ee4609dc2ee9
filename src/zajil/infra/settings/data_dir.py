"""The files that a server keeps beside its database."""

import hashlib
import os
import secrets
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from zajil.core.errors import ConfigError
from zajil.infra.crypto import Vault
from zajil.infra.settings.model import MIN_KEY_LENGTH, Settings

MASTER_KEY_FILE = "master.key"
NEXT_MASTER_KEY_FILE = "master.key.next"
"""The key that `zajil rekey` is changing to."""
OPERATOR_KEY_FILE = "operator.key"
URL_FILE = "server.url"
"""Where the running server listens, so that the commands can find it."""


class Key(NamedTuple):
    text: str
    file: Path | None
    """Where a generated key is kept. `None` for one that the operator set."""
    is_new: bool = False

    def save_if_new(self) -> None:
        if self.file and self.is_new:
            write_private(self.file, self.text)


def master_key(settings: Settings) -> Key:
    return _key(settings.master_key, settings.data_dir / MASTER_KEY_FILE)


def vault(settings: Settings) -> Vault:
    return Vault(master_key(settings).text, settings.other_master_keys)


def next_master_key(settings: Settings) -> str | None:
    if settings.master_key:
        return None
    key = _key(None, settings.data_dir / NEXT_MASTER_KEY_FILE)
    return None if key.is_new else key.text


def save_next_master_key(settings: Settings, text: str) -> None:
    write_private(settings.data_dir / NEXT_MASTER_KEY_FILE, text)


def swap_master_key(settings: Settings) -> Path | None:
    """Put the next key in place. Earlier backups need the old one, so it is kept, and its file is returned."""
    old, file = master_key(settings), settings.data_dir / MASTER_KEY_FILE
    retired = None
    if not old.is_new:
        # Named after its content too, so that it never replaces another.
        digest = hashlib.sha256(old.text.encode()).hexdigest()[:8]
        retired = file.with_name(f"{file.name}.retired-{datetime.now(UTC):%Y-%m-%d}-{digest}")
        write_private(retired, old.text)
    try:
        move_durably(settings.data_dir / NEXT_MASTER_KEY_FILE, file)
    except OSError as error:
        raise ConfigError(f"Cannot replace {file}: {error.strerror}. Put {NEXT_MASTER_KEY_FILE} there.") from error
    return retired


def operator_key(settings: Settings) -> Key:
    return _key(settings.operator_key, settings.data_dir / OPERATOR_KEY_FILE)


def new_key() -> str:
    return "zk_" + secrets.token_urlsafe(32)


def _key(setting: str | None, file: Path) -> Key:
    """A new key is not saved yet: a start that is refused must not leave one behind to be mistaken for the real."""
    if setting:
        return Key(setting, None)
    try:
        text = file.read_text(encoding="utf-8-sig").strip()
    except FileNotFoundError:
        return Key(new_key(), file, is_new=True)
    except (OSError, UnicodeDecodeError) as error:
        raise ConfigError(f"Cannot read {file}: {error}.") from error
    if len(text) < MIN_KEY_LENGTH:
        raise ConfigError(f"{file} must hold a key of {MIN_KEY_LENGTH} characters or more. Restore it.")
    return Key(text, file)


def write_private(file: Path, text: str) -> None:
    """Replace a file with one that only its owner can read, whole or not at all, even across a power cut."""
    draft = file.with_name(file.name + ".tmp")
    try:
        file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with open(draft, "w", encoding="utf-8", opener=lambda path, flags: os.open(path, flags, 0o600)) as out:
            out.write(text + "\n")
        if os.geteuid() == 0:
            # After `sudo zajil rekey`, the server's own user must still be able to read its key.
            with suppress(PermissionError):
                os.chown(draft, file.parent.stat().st_uid, -1, follow_symlinks=False)
        move_durably(draft, file)
    except OSError as error:
        raise ConfigError(f"Cannot write {file}: {error.strerror}. Set ZAJIL_DATA_DIR to a writable folder.") from error


def move_durably(draft: Path, file: Path) -> None:
    """Rename so that, after a power cut, `file` is either as it was or all of `draft`."""
    _sync(draft)
    draft.replace(file)
    _sync(file.parent)


def _sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
