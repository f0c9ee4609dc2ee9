"""How values stand in a page."""

import math
from datetime import datetime, timedelta
from typing import Literal

from babel.dates import format_timedelta
from markupsafe import Markup

from zajil.domain.clock import Micros
from zajil.locales import Locale


def code(text: object) -> Markup:
    """An id, a URL or a type, which stays left-to-right inside Arabic text."""
    return Markup('<code dir="ltr">{}</code>').format(text)


def time(moment: datetime, style: Literal["full", "relative", "minute", "clock", "day"] = "full") -> Markup:
    """console.js rewrites the text in the viewer's zone and language, so this is only seen without scripts."""
    return Markup('<time datetime="{}" data-style="{}" dir="auto">{}</time>').format(
        moment.isoformat(), style, f"{moment:%Y-%m-%d %H:%M:%S} UTC"
    )


def number(value: float) -> str:
    """Both languages use these digits, as the ids and status codes around them do."""
    return f"{value:,}".removesuffix(".0")


def percent(share: float) -> str:
    """Rounded down, so that 100% means that nothing failed."""
    return f"{math.floor(round(share * 1000, 6)) / 10:g}%"


def duration(length: Micros, *, locale: Locale) -> str:
    # The threshold keeps 24 hours and 7 days from becoming a day and a week.
    return format_timedelta(timedelta(microseconds=length), threshold=1.5, locale=locale)


def bare_url(url: str) -> str:
    return url.removeprefix("https://")
