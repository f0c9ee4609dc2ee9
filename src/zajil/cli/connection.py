"""How the management commands find the server: by ZAJIL_URL and ZAJIL_KEY, else by the data directory."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from zajil.cli.output import fail
from zajil.core.errors import ConfigError

if TYPE_CHECKING:
    from zajil.client import Zajil

# A test waits for its receiver, and a bulk replay answers only once every delivery has been changed.
_TIMEOUT_SECONDS = 600


@contextmanager
def connect(timeout: float = _TIMEOUT_SECONDS) -> Iterator["Zajil"]:
    """Yield a client. If a request fails, end the command with a one-line error."""
    from pydantic_core import PydanticSerializationError

    from zajil.client import Zajil, ZajilError

    try:
        client = Zajil(*find_server(), timeout=timeout)
    except (ConfigError, ValueError) as error:
        fail(str(error))
    try:
        with client:
            yield client
    except ZajilError as error:
        if error.code == "unauthorized":
            fail(error.detail, "The key comes from ZAJIL_KEY, or else from the data directory.")
        fail(error.detail)
    except (UnicodeEncodeError, PydanticSerializationError):
        fail("An argument is not UTF-8 text. Check the terminal's encoding.")


def find_server() -> tuple[str, str]:
    url, key = os.environ.get("ZAJIL_URL"), os.environ.get("ZAJIL_KEY")
    if os.environ.get("ZAJIL_KEY_FILE"):
        from zajil.infra.settings.secret_files import secret_variable

        key = secret_variable("ZAJIL_KEY")
    if url and key:
        return url, key

    from zajil.infra.settings import data_dir, load_settings

    settings = load_settings()
    url_file = settings.data_dir / data_dir.URL_FILE
    try:
        local_url = url_file.read_text(encoding="utf-8").strip()
    except FileNotFoundError:
        if not (url or key or settings.operator_key):
            raise ConfigError(
                f"No server has run with the data directory {settings.data_dir.absolute()}. Start one with "
                "zajil serve, name its directory in ZAJIL_DATA_DIR, or set ZAJIL_URL and ZAJIL_KEY."
            ) from None
        host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(settings.host, settings.host)
        local_url = f"http://[{host}]:{settings.port}" if ":" in host else f"http://{host}:{settings.port}"
    except OSError as error:
        raise ConfigError(f"Cannot read {url_file}: {error.strerror}. Set ZAJIL_URL and ZAJIL_KEY.") from error

    if key:
        return local_url, key
    operator = data_dir.operator_key(settings)
    # This machine's operator key is never offered to some other server.
    if operator.is_new or (url and url.rstrip("/") != local_url):
        raise ConfigError("There is no key for that server. Set ZAJIL_KEY to one of its API keys.")
    return local_url, operator.text
