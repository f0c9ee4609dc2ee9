"""What tests need from the machine. A missing thing skips the test, except in CI, where it fails it."""

import os
import shutil
import socket
from pathlib import Path
from typing import NoReturn

import pytest

ROOT = Path(__file__).resolve().parents[2]
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "zajil"


def require_program(name: str) -> str:
    """Return the path of a program. Debian keeps servers in /usr/sbin, which a user's PATH may lack."""
    elsewhere = os.pathsep.join(["/usr/sbin", *map(str, CACHE.glob("*/bin"))])
    found = shutil.which(name) or shutil.which(name, path=elsewhere)
    return found or _missing(f"{name} is not installed: run scripts/install-programs")


def require_shared(relative_path: str) -> Path:
    """Return a file of public test data from the `shared` folder beside the checkout."""
    path = ROOT.parent / "shared" / relative_path
    return path if path.exists() else _missing(f"{path} is absent")


def require_path(path: Path, remedy: str) -> Path:
    return path if path.exists() else _missing(f"{path} is absent: {remedy}")


def require_root() -> None:
    if os.geteuid() != 0:
        _missing("This needs root")


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def _missing(message: str) -> NoReturn:
    if os.environ.get("CI"):
        pytest.fail(message)
    pytest.skip(message)
