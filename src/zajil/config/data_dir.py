"""The files that a server keeps beside its database."""

import os
import secrets
from pathlib import Path
from typing import NamedTuple

from zajil.config.settings import MIN_KEY_LENGTH, Settings
from zajil.domain.errors import ConfigError

MASTER_KEY_FILE = "master.key"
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
            out.flush()
            os.fsync(out.fileno())
        draft.replace(file)
        directory = os.open(file.parent, os.O_RDONLY)
        os.fsync(directory)
        os.close(directory)
    except OSError as error:
        raise ConfigError(f"Cannot write {file}: {error.strerror}. Set ZAJIL_DATA_DIR to a writable folder.") from error
