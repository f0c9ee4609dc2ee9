"""How values stand in a page."""

import math
import re
from collections.abc import Mapping
from datetime import UTC, datetime, timedelta
from functools import cache, lru_cache
from typing import TYPE_CHECKING, Literal

from babel.dates import format_timedelta
from babel.units import format_unit
from markupsafe import Markup

from zajil.core.clock import DAY, HOUR, MINUTE, SECOND, Micros
from zajil.infra.i18n import Locale

if TYPE_CHECKING:
    from markdown_it import MarkdownIt

_PARTS = re.compile(r"(?<=[a-z][._])|(?<=[^/:])(?=[/?&])")
_FITS_ANYWHERE = 24
_UNITS = {"day": DAY, "hour": HOUR, "minute": MINUTE, "second": SECOND}


def code(text: object) -> Markup:
    """An id, a URL or a type, which stays left-to-right inside Arabic text."""
    return Markup('<code dir="ltr">{}</code>').format(text)


def time(moment: datetime | str, style: Literal["full", "relative", "minute", "clock", "day"] = "full") -> Markup:
    """console.js rewrites the text in the viewer's zone and language, so this is only seen without scripts."""
    if isinstance(moment, str):
        moment = datetime.fromisoformat(moment)
    return Markup('<time datetime="{}" data-style="{}" dir="auto">{}</time>').format(
        moment.isoformat(), style, f"{moment.astimezone(UTC):%Y-%m-%d %H:%M:%S} UTC"
    )


def number(value: float) -> str:
    """Both languages use these digits, as the ids and status codes around them do."""
    return f"{value:,}".removesuffix(".0")


def percent(share: float) -> str:
    """Rounded down, so that 100% means that nothing failed."""
    return f"{math.floor(round(share * 1000, 6)) / 10:g}%"


def duration(length: Micros, *, locale: Locale) -> str:
    """A length that someone set, exactly. One day is written as 24 hours, as the forms offer it."""
    fitting = (unit for unit, size in _UNITS.items() if length % size == 0 and (unit != "day" or length > DAY))
    unit = next(fitting, "second")
    return format_unit(length / _UNITS[unit], f"duration-{unit}", locale=locale)


def roughly(length: Micros, *, locale: Locale) -> str:
    return format_timedelta(timedelta(microseconds=length), threshold=1.5, locale=locale)


def bare_url(url: str, most: int = 100) -> str:
    """A long one loses its middle, since it is the end that tells two URLs of one host apart."""
    url = url.removeprefix("https://")
    return url if len(url) <= most else f"{url[: most // 2]}…{url[1 - most // 2 :]}"


def breakable(text: str) -> Markup:
    """Let a long URL or type wrap between its parts, and not inside a word."""
    return Markup("<wbr>").join(_PARTS.split(text) if len(text) > _FITS_ANYWHERE else [text])


@lru_cache(maxsize=4096)
def markdown(text: str) -> Markup:
    """The links, code and emphasis of a description from OpenAPI. Any HTML in it stays text."""
    return Markup(_markdown_parser().renderInline(text))


@cache
def _markdown_parser() -> "MarkdownIt":
    from markdown_it import MarkdownIt

    return MarkdownIt("zero").enable(["link", "backticks", "emphasis", "escape"])


def isolated(text: str) -> str:
    """Keep text left-to-right where no markup can, as in the options of a select."""
    return f"\u2066{text}\u2069"


def shown_values(values: Mapping[str, str | float]) -> dict[str, str]:
    return {name: code(value) if isinstance(value, str) else number(value) for name, value in values.items()}
