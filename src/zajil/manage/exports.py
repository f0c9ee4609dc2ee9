"""Files that are made piece by piece, and CSV whose text stays text in a spreadsheet."""

import csv
import io
import re
from collections.abc import AsyncIterator, Iterable
from typing import NamedTuple

from zajil.core.forms import View

CSV = "text/csv; charset=utf-8"

_STARTS_A_FORMULA = ("=", "+", "-", "@", "\t", "\r", "\n")
# A spreadsheet reads such text as a number or a date: 007 becomes 7, and a long id keeps only its first 15 digits.
_LOOKS_NUMERIC = re.compile(r"[0-9.-]+([eE]-?[0-9]+)?")
_SURVIVES_AS_A_NUMBER = re.compile(r"0|[1-9][0-9]{0,14}")


class Export(NamedTuple):
    media_type: str
    filename: str
    chunks: AsyncIterator[bytes]

    @property
    def headers(self) -> dict[str, str]:
        return {"Content-Disposition": f'attachment; filename="{self.filename}"', "X-Content-Type-Options": "nosniff"}


def csv_header(view: type[View]) -> bytes:
    return _csv([view.model_fields])


def csv_rows(views: Iterable[View]) -> bytes:
    return _csv(map(_cell, view.model_dump(mode="json").values()) for view in views)


def _cell(value: object) -> object:
    if isinstance(value, bool):
        return str(value).lower()
    return f"'{value}" if isinstance(value, str) and _would_be_changed(value) else value


def _would_be_changed(text: str) -> bool:
    if text.startswith(_STARTS_A_FORMULA):
        return True
    return bool(_LOOKS_NUMERIC.fullmatch(text)) and not _SURVIVES_AS_A_NUMBER.fullmatch(text)


def _csv(rows: Iterable[Iterable[object]]) -> bytes:
    csv.writer(text := io.StringIO()).writerows(rows)
    return text.getvalue().encode()
