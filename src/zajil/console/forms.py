"""What someone typed into a form, read as an action's input and kept to be shown again with its mistakes."""

import json
import re
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, TypeAlias

from pydantic import ValidationError
from starlette.datastructures import QueryParams

from zajil.domain.errors import Conflict, Invalid, Overloaded, Unavailable, ZajilError
from zajil.domain.validation import to_invalid

Initial: TypeAlias = Mapping[str, str | float | bool | Sequence[str] | None]

# Text copied out of a right-to-left page or message brings these invisible marks along.
_DIRECTION_MARKS = re.compile("[\u061c\u200b\u200e\u200f\u202a-\u202e\u2066-\u2069\ufeff]")
_SEPARATORS = re.compile(r"[\s,;،؛]+")
_GROUPED_THOUSANDS = re.compile(r"[1-9][0-9]{0,2}([,٬][0-9]{3})+")


class TypedForm:
    def __init__(self, typed: QueryParams | None, initial: Initial | None = None) -> None:
        self._initial = QueryParams(
            [(name, text) for name, value in (initial or {}).items() for text in _as_typed(value)]
        )
        self._values = self._initial if typed is None else typed
        self.errors: dict[str | None, ZajilError] = {}
        """By field. `None` stands for the form as a whole."""
        self.status = 200

    def __contains__(self, name: str) -> bool:
        return name in self._values

    def typed(self, name: str) -> str:
        return self._values.get(name, "").replace("\r\n", "\n")

    def ticked(self, name: str) -> list[str]:
        return self._values.getlist(name)

    def changed(self, name: str) -> bool:
        before, after = (
            {text.replace("\r\n", "\n").strip() for text in values.getlist(name)} - {""}
            for values in (self._initial, self._values)
        )
        return before != after

    def prose(self, name: str) -> str | None:
        """Return text that is meant for people, or `None` where the field is blank."""
        return self.typed(name).strip() or None

    def text(self, name: str) -> str | None:
        """Return text that is meant for machines, or `None` where the field is blank."""
        return _DIRECTION_MARKS.sub("", self.typed(name)).strip() or None

    def lines(self, name: str) -> list[str]:
        return [line.strip() for line in (self.text(name) or "").split("\n") if line.strip()]

    def words(self, name: str) -> list[str]:
        return [word for word in _SEPARATORS.split(self.text(name) or "") if word]

    def number(self, name: str) -> str | None:
        """Return a number in the digits that a model reads, whichever keyboard typed it."""
        text = "".join(str(unicodedata.decimal(sign, sign)) for sign in self.text(name) or "").replace("٫", ".")
        return (re.sub("[,٬]", "", text) if _GROUPED_THOUSANDS.fullmatch(text) else text) or None

    def json(self, name: str) -> Any:
        try:
            return json.loads(self.prose(name) or "null")
        except (ValueError, RecursionError) as error:
            raise Invalid(f"It is not valid JSON: {error}.", field=name, code="invalid_json") from None

    @contextmanager
    def checking(self) -> Iterator[None]:
        """End the block at a refusal that a second try could get past, and keep it for the page to show."""
        try:
            yield
        except ValidationError as error:
            for problem in error.errors():
                self.refuse(to_invalid(problem))
        except ZajilError as error:
            if not (error.field or isinstance(error, Invalid | Conflict | Overloaded | Unavailable)):
                raise
            self.refuse(error)

    def refuse(self, error: ZajilError) -> None:
        field = re.sub(r"\[.*", "", error.field) if error.field else None
        self.errors.setdefault(field, error)
        self.status = error.status


def given(**fields: Any) -> dict[str, Any]:
    """Leave out the blank fields, so that their defaults apply."""
    return {name: value for name, value in fields.items() if value is not None}


def _as_typed(value: str | float | bool | Sequence[str] | None) -> Sequence[str]:
    match value:
        case None | False:
            return []
        case True:
            return ["on"]
        case str() | int() | float():
            return [str(value)]
        case _:
            return value
