"""The one place that knows how an endpoint's settings and credentials are stored."""

import json
from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import Any, NamedTuple

from zajil.core.endpoint_settings import ROUTING, Batch, Credentials, Setting, Settings, settings_of
from zajil.core.rawjson import Raw
from zajil.db.tables import endpoint_revisions, endpoints
from zajil.infra.crypto import Unreadable, Vault

SEALED = (*Credentials.model_fields, "basic_auth")
"""`basic_auth` is the Authorization header that is made from a URL's user and password."""

IN_COLUMNS = tuple(name for name in Settings.model_fields if name in endpoints.c)
WITH_REVISIONS = endpoints.join(
    endpoint_revisions,
    (endpoint_revisions.c.endpoint_id == endpoints.c.id) & (endpoint_revisions.c.number == endpoints.c.revision),
)

# A revision lists under this name those of its settings that routing reads.
_ROUTED_BY = "$routed_by"
_SETTINGS = {setting.name: setting for setting in settings_of(Settings)}


class Summarised(NamedTuple):
    """A checked `oauth2`, `tls` or `credentials`: all of its parts, and what may be shown of them."""

    whole: Mapping[str, Any]
    summary: Mapping[str, Any]


class Sealed(NamedTuple):
    sealed: bytes
    shown: Any
    """What callers may read of it: a summary, or the names in a mapping."""


def to_columns(values: Mapping[str, Any]) -> dict[str, Any]:
    """`values` holds settings and credentials by name, here and below."""
    return {name: _encoded(values[name]) for name in IN_COLUMNS if name in values}


def to_revision(values: Mapping[str, Any]) -> str:
    """Defaults are left out, so a process that lacks a newer setting can still send for whoever does not use it.

    Changing a setting's default therefore changes stored endpoints too, unless a migration writes the old one out.
    """
    names = (name for name in _SETTINGS if name in values and name not in IN_COLUMNS)
    stored = {name: _encoded(values[name]) for name in names if values[name] != _SETTINGS[name].default}
    routed_by = sorted(ROUTING & stored.keys())
    return json.dumps(stored | {_ROUTED_BY: routed_by} if routed_by else stored)


def routing_settings(revision: str) -> tuple[dict[str, Any], bool]:
    """Return the settings that routing may read, and whether a newer Zajil would read any besides."""
    stored = json.loads(revision)
    return {name: stored[name] for name in ROUTING & stored.keys()}, not ROUTING.issuperset(stored.get(_ROUTED_BY, ()))


def to_sealed(values: Mapping[str, Any], vault: Vault) -> dict[str, Sealed]:
    """Credentials that are empty are left out."""
    found = {}
    for name in SEALED:
        if isinstance(value := values.get(name), Summarised):
            found[name] = Sealed(vault.seal(json.dumps(value.whole)), value.summary)
        elif value and name == "basic_auth":
            found[name] = Sealed(vault.seal(value), None)
        elif value:
            found[name] = Sealed(vault.seal(json.dumps(value)), list(value))
    return found


def stored_settings(columns: Mapping[Any, Any]) -> dict[str, Any]:
    """Gather the settings of a row of `WITH_REVISIONS`. Any that is left out has its default."""
    stored: dict[str, Any] = json.loads(columns["settings"])
    stored.pop(_ROUTED_BY, None)
    return stored | {it: columns[it] for it in IN_COLUMNS if columns[it] is not None}


def unknown_among(names: Iterable[str]) -> list[str]:
    """Return the settings and credentials that only a newer Zajil knows."""
    return sorted(name for name in names if name not in _SETTINGS and name not in SEALED)


def settings_in(stored: Mapping[str, Any]) -> dict[str, Any]:
    """Return the fields of `Settings`. No limits are checked, so what was stored under other ones can still be read."""
    return {name: _decoded(value, _SETTINGS[name]) for name, value in stored.items() if name in _SETTINGS}


def _encoded(value: Any) -> Any:
    if isinstance(value, Batch):
        return value.model_dump()
    return value.text if isinstance(value, Raw) else value


def _decoded(stored: Any, setting: Setting) -> Any:
    if setting.name == "batch":
        return Batch.model_construct(**stored)
    if setting.type == "object":
        return Raw(stored)
    # The sender's query leaves JSON columns as text.
    return json.loads(stored) if setting.type in ("list", "mapping") and isinstance(stored, str) else stored


class StoredCredentials:
    """Each is decrypted on first use, so that a damaged one fails only whoever needs it."""

    def __init__(self, sealed: Mapping[str, bytes], vault: Vault) -> None:
        self._sealed, self._vault = sealed, vault

    @cached_property
    def headers(self) -> dict[str, str]:
        return self._open("headers")

    @cached_property
    def variables(self) -> dict[str, str]:
        return self._open("variables")

    @cached_property
    def oauth2(self) -> dict[str, Any] | None:
        return self._open("oauth2") or None

    @cached_property
    def tls(self) -> dict[str, Any] | None:
        return self._open("tls") or None

    @cached_property
    def credentials(self) -> dict[str, str] | None:
        return self._open("credentials") or None

    @cached_property
    def basic_auth(self) -> str | None:
        return self._vault.open(sealed) if (sealed := self._sealed.get("basic_auth")) else None

    def holds(self, name: str, value: object) -> bool:
        """Whether this is already the credential's value. A damaged one equals nothing, so it can be replaced."""
        try:
            return bool(getattr(self, name) == (value.whole if isinstance(value, Summarised) else value))
        except Unreadable:
            return False

    def _open(self, name: str) -> dict[str, Any]:
        return dict(json.loads(self._vault.open(sealed))) if (sealed := self._sealed.get(name)) else {}
