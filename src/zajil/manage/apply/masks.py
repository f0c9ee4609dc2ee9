"""A URL's path or query, code, and a token request's fields may hold credentials, so an export masks them.

In a configuration, such a mask keeps the stored value.
"""

from collections.abc import Mapping
from typing import Any

from zajil.core.deliveries import MASK
from zajil.core.errors import Invalid
from zajil.core.urls import origin
from zajil.manage.apply.models import DeclaredEndpoint
from zajil.manage.endpoints.queries import EndpointRow

_NOTHING_TO_KEEP = "This is masked, and no stored value goes with it. Give the real one, or export with --reveal."


def masked(fields: Mapping[str, Any]) -> dict[str, Any]:
    """Mask an exported endpoint."""
    shown = dict(fields)
    if "url" in shown:
        shown["url"] = _masked_url(shown["url"])
    if "transformation" in shown:
        shown["transformation"] = MASK
    if oauth2 := shown.get("oauth2"):
        shown["oauth2"] = oauth2 | {"token_url": _masked_url(oauth2["token_url"])}
        if "params" in oauth2:
            shown["oauth2"]["params"] = dict.fromkeys(oauth2["params"], MASK)
    return shown


def unmasked(form: DeclaredEndpoint, row: EndpointRow | None) -> DeclaredEndpoint:
    """Put the stored value in place of each mask."""
    real: dict[str, Any] = {}
    if "url" in form.model_fields_set:
        real["url"] = _real_url(form.url, row.url if row else None, "url")
    if form.transformation == MASK:
        real["transformation"] = _kept(row.transformation if row else None, "transformation")
    if oauth2 := form.oauth2:
        stored, parts = (row.oauth2_summary if row else None) or {}, dict[str, Any]()
        if oauth2.token_url:
            parts["token_url"] = _real_url(oauth2.token_url, stored.get("token_url"), "oauth2.token_url")
        if oauth2.params and MASK in oauth2.params.values():
            # Like the client's secret, they never follow the token URL to another origin.
            stays = stored and origin(parts.get("token_url", stored["token_url"])) == origin(stored["token_url"])
            params = stored.get("params", {}) if stays else {}
            parts["params"] = {
                name: _kept(params.get(name), "oauth2.params") if value == MASK else value
                for name, value in oauth2.params.items()
            }
        real["oauth2"] = oauth2.model_copy(update=parts)
    return form.model_copy(update=real)


def _masked_url(url: str) -> str:
    return url if url == f"{origin(url)}/" else f"{origin(url)}/{MASK}"


def _real_url(given: str, stored: str | None, field: str) -> str:
    if not given.strip().endswith(f"/{MASK}"):
        return given
    return _kept(stored if stored and given.strip() in (stored, _masked_url(stored)) else None, field)


def _kept(stored: str | None, field: str) -> str:
    if stored is None:
        raise Invalid(_NOTHING_TO_KEEP, field=field)
    return stored
