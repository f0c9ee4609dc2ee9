"""Find what an endpoint has that only a newer Zajil knows. Sending without it could be sending wrongly."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any, Literal, get_args, get_origin

from zajil.core.endpoint_settings import Batch, OAuth2, Tls
from zajil.core.errors import Invalid
from zajil.core.forms import Form
from zajil.db.endpoint_settings import StoredCredentials, unknown_among
from zajil.destinations.kinds import KINDS, load
from zajil.infra.crypto import Unreadable, Vault

_WITH_PARTS = frozenset({"oauth2", "tls", "credentials"})


def first_unknown(stored: Mapping[str, Any], sealed: Mapping[str, bytes], vault: Vault) -> str | None:
    """Name a setting, a kind, a part of a setting or a choice that this release lacks. It quotes no value."""
    if unknown := unknown_among([*stored, *sealed]):
        return unknown[0]
    kind = stored.get("kind", "http")
    if kind not in ("http", "polling", *KINDS):
        return "kind"
    if not ("batch" in stored or kind in KINDS or _WITH_PARTS & sealed.keys()):
        return None
    models: dict[str, type[Form]] = {"batch": Batch, "oauth2": OAuth2, "tls": Tls}
    # A missing library and a damaged credential are not this function's to report: each attempt says so.
    with suppress(Invalid):
        if kind in KINDS:
            models |= {"destination": load(kind).settings, "credentials": load(kind).credentials}
    credentials = StoredCredentials(sealed, vault)
    for name, model in models.items():
        with suppress(Unreadable):
            parts = getattr(credentials, name) if name in _WITH_PARTS else stored.get(name)
            for part in _unknown_parts(model, parts or {}):
                return f"{name}.{part}"
    return None


def _unknown_parts(model: type[Form], parts: Mapping[str, Any]) -> Iterator[str]:
    for name, value in parts.items():
        if (field := model.model_fields.get(name)) is None:
            # Zajil adds this one to a login, whatever the kind.
            if name != "external_id":
                yield name
        elif value is not None and (choices := _choices(field.annotation)) and value not in choices:
            yield name


def _choices(annotation: Any) -> tuple[Any, ...]:
    literals = (it for it in (annotation, *get_args(annotation)) if get_origin(it) is Literal)
    return tuple(choice for literal in literals for choice in get_args(literal))
