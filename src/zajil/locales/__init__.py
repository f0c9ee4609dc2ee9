"""Translations. English is the source; each other language has a gettext catalogue for each domain."""

import io
from functools import cache
from gettext import GNUTranslations, NullTranslations
from pathlib import Path
from typing import Literal, TypeAlias

Locale: TypeAlias = Literal["en", "ar"]


@cache
def translations(locale: Locale, domain: str) -> NullTranslations:
    """Catalogues are compiled on first use, so that there is no build step to forget."""
    if locale == "en":
        return NullTranslations()
    from babel.messages.mofile import write_mo
    from babel.messages.pofile import read_po

    compiled = io.BytesIO()
    with (Path(__file__).parent / locale / f"{domain}.po").open("rb") as source:
        write_mo(compiled, read_po(source, abort_invalid=True))
    return GNUTranslations(io.BytesIO(compiled.getvalue()))
