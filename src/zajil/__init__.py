"""Zajil, a self-hosted webhook gateway."""

from pathlib import Path

__version__ = "0.2.0"

# `client`, `verify` and `outbox` are written in packages/zajil-client, and the server's wheel carries them in
# `_bundled`. That copy comes first, so installing or removing any version of zajil-client cannot change the server.
_bundled = Path(__file__).parent / "_bundled"
_client_source = _bundled if _bundled.is_dir() else _bundled.parent.parent.parent / "packages/zajil-client/src"
__path__.insert(0, str(_client_source / "zajil"))
