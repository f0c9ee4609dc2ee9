"""A secret may be given as `NAME`, or as `NAME_FILE`, which names a file that holds it."""

import os
from collections.abc import Mapping
from pathlib import Path

from zajil.core.errors import ConfigError


def secret_variable(name: str, environ: Mapping[str, str] = os.environ, *, may_be_empty: bool = False) -> str:
    """Return the secret, or an empty text if neither variable is set. Raises `ConfigError`."""
    text, path = environ.get(name, "").strip(), environ.get(f"{name}_FILE", "").strip()
    if text and path:
        raise ConfigError(f"{name} and {name}_FILE are both set. Keep one.")
    return read_secret(path, f"{name}_FILE", may_be_empty=may_be_empty) if path else text


def read_secret(path: str, origin: str, *, may_be_empty: bool = False) -> str:
    """No message quotes the path, since the secret itself may have been put in its place."""
    try:
        text = Path(path).expanduser().read_text(encoding="utf-8-sig").strip()
    except OSError as error:
        raise ConfigError(f"{origin}: Cannot read the file that it names: {error.strerror}.") from None
    except RuntimeError:
        raise ConfigError(f"{origin}: That home directory cannot be found. Write the whole path.") from None
    except ValueError:
        text = "\0"
    # UTF-16 with no byte-order mark decodes without an error, and is full of these.
    if "\0" in text:
        raise ConfigError(f"{origin}: The file that it names is not UTF-8 text. Save it as UTF-8.")
    if not (text or may_be_empty):
        raise ConfigError(f"{origin}: The file that it names is empty.")
    return text
