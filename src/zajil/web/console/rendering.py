"""The templates, the assets and the operator's brand. Each is loaded once in a process."""

import hashlib
from functools import cache, partial
from gettext import NullTranslations
from pathlib import Path
from typing import NamedTuple, Self

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import escape

from zajil.core import colours
from zajil.destinations.kinds import KINDS
from zajil.infra.i18n import Locale, renamed, translations
from zajil.infra.settings.portal import Portal
from zajil.web.console import formatting, mistakes, payloads, wording
from zajil.web.console.endpoint_labels import LABELS, SETTINGS

TEMPLATES = Path(__file__).parent / "templates"
_STATIC = Path(__file__).parent / "static"
_MEDIA_TYPES = {".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}


class Asset(NamedTuple):
    content: bytes
    media_type: str
    path: str

    @classmethod
    def named(cls, name: str, content: bytes, media_type: str) -> Self:
        """Its path holds a digest of its content, so a changed one has a new URL."""
        return cls(content, media_type, f"/static/{name}?v={hashlib.sha256(content).hexdigest()[:12]}")


class _Renamed(NullTranslations):
    """The catalogue, with the operator's name for the service wherever it has Zajil's."""

    def __init__(self, locale: Locale, name: str) -> None:
        super().__init__()
        self.add_fallback(translations(locale, "console"))
        # A message is markup, and a format.
        self._name = str(escape(name)).replace("%", "%%")
        self._locale = locale

    def gettext(self, message: str) -> str:
        return renamed(super().gettext(message), self._name, self._locale)

    def ngettext(self, msgid1: str, msgid2: str, n: int) -> str:
        return renamed(super().ngettext(msgid1, msgid2, n), self._name, self._locale)


@cache
def assets() -> dict[str, Asset]:
    found = {}
    for file in _STATIC.iterdir():
        if media_type := _MEDIA_TYPES.get(file.suffix):
            found[file.name] = Asset.named(file.name, file.read_bytes(), media_type)
    return found


@cache
def environment(locale: Locale, brand_name: str | None = None) -> Environment:
    templates = Environment(
        loader=FileSystemLoader(TEMPLATES),
        autoescape=True,
        auto_reload=False,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        extensions=["jinja2.ext.i18n"],
    )
    catalogue = _Renamed(locale, brand_name) if brand_name else translations(locale, "console")
    # The new style escapes the values that it puts into a message.
    templates.install_gettext_translations(catalogue, newstyle=True)  # type: ignore[attr-defined]
    templates.globals |= {
        "locale": locale,
        "assets": assets(),
        "words": wording,
        "mistakes": mistakes,
        "endpoint_settings": SETTINGS,
        "endpoint_labels": LABELS,
        "kind_titles": {name: listing.title for name, listing in KINDS.items()},
    }
    templates.filters |= {
        "code": formatting.code,
        "time": formatting.time,
        "number": formatting.number,
        "percent": formatting.percent,
        "duration": partial(formatting.duration, locale=locale),
        "roughly": partial(formatting.roughly, locale=locale),
        "bare_url": formatting.bare_url,
        "breakable": formatting.breakable,
        "markdown": formatting.markdown,
        "isolated": formatting.isolated,
        "shown_values": formatting.shown_values,
        "branded": partial(renamed, name=brand_name, locale="en") if brand_name else str,
        "excerpt": payloads.excerpt,
    }
    return templates


class Brand(NamedTuple):
    """A page's name, logo and colour: the operator's own for customers, and Zajil's for staff."""

    name: str | None = None
    """What stands wherever the console would name Zajil."""
    logo: Asset | None = None
    stylesheet: Asset | None = None

    @property
    def picture(self) -> Asset | None:
        return self.logo or (None if self.name else assets()["logo.svg"])


@cache
def brand_of(portal: Portal) -> Brand:
    logo = Asset.named("brand/logo", *portal.logo) if portal.logo else None
    stylesheet = Asset.named("brand/colours.css", _stylesheet(portal.colour), "text/css") if portal.colour else None
    return Brand(portal.name, logo, stylesheet)


def _stylesheet(colour: str) -> bytes:
    light, dark = colours.on_light(colour), colours.on_dark(colour)
    accent, wash = f"light-dark({light.accent}, {dark.accent})", f"light-dark({light.wash}, {dark.wash})"
    return f":root {{ --accent: {accent}; --accent-wash: {wash}; }}\n".encode()
