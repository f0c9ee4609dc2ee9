"""Read a file of JSON items: one, an array of them, or one after another as in JSON Lines."""

import json
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple, NoReturn

from zajil.cli.output import fail

_SPACE = r"[ \t\n]*"
# Files joined by `cat` leave a byte-order mark at each seam.
_BETWEEN_VALUES = re.compile(r"[\s\ufeff]*")
_ARRAY_START = re.compile(rf"\[{_SPACE}(\]?)")
_AFTER_ITEM = re.compile(rf"{_SPACE}([,\]]?){_SPACE}")

_ADVICE_BY_CHARACTER = {
    **dict.fromkeys("/#", "Remove the comment: JSON has none."),
    **dict.fromkeys("'“”‘’", 'Use straight double quotes (").'),
    "`": "Remove the ``` lines.",
    "\xa0": "Replace the no-break space with an ordinary one.",
}

# Only where a value ends is wanted, so `len` stands in for building its numbers and objects.
_skim = json.JSONDecoder(parse_int=len, parse_float=len, object_pairs_hook=len).raw_decode


class Place(NamedTuple):
    file: str
    line: int
    number: int | None = None
    """Which item of an array, from 1, since many may share a line."""

    def __str__(self) -> str:
        return f"{self.file}, line {self.line}" + (f", item {self.number}" if self.number else "")


class Item(NamedTuple):
    place: Place
    text: str


def read_items(file: str) -> Iterator[Item]:
    """`-` is standard input. A fault ends the command, naming its line."""
    name = "standard input" if file == "-" else file
    try:
        content = sys.stdin.buffer.read() if file == "-" else Path(file).read_bytes()
        # JSON has line ends only between its tokens, so evening them out changes no value.
        text = content.decode("utf-8-sig").replace("\r\n", "\n").replace("\r", "\n")
    except OSError as error:
        fail(f"Cannot read {name}: {error.strerror}. Check the path.")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        fail(f"{Place(name, line)}: This is not UTF-8 text. Save the file as UTF-8.")
    return _Reader(name, text).items()


class _Reader:
    def __init__(self, name: str, text: str) -> None:
        self._name, self._text = name, text
        self._at, self._line = 0, 1

    def items(self) -> Iterator[Item]:
        while self._pass(_BETWEEN_VALUES) and self._at < len(self._text):
            if opened := self._pass(_ARRAY_START):
                yield from () if opened[1] else self._array_items()
            else:
                yield self._item(None)

    def _array_items(self) -> Iterator[Item]:
        number, mark = 0, ","
        while mark == ",":
            yield (item := self._item(number := number + 1))
            after = self._pass(_AFTER_ITEM)
            mark = after[1] if after else ""
        if not mark:
            fail(f"{item.place}: This is not valid JSON: a comma, or the array's closing ], must follow it.")

    def _item(self, number: int | None) -> Item:
        place, start = Place(self._name, self._line, number), self._at
        try:
            self._move_to(_skim(self._text, start)[1])
        except json.JSONDecodeError as error:
            self._explain(place, error)
        except RecursionError:
            fail(f"{place}: It is nested too deeply. Flatten it.")
        return Item(place, self._text[start : self._at])

    def _explain(self, place: Place, error: json.JSONDecodeError) -> NoReturn:
        found = self._text[error.pos : error.pos + 1]
        if not self._text[error.pos :].strip():
            fail(f"{place}: This is not valid JSON: the file ends in the middle of it. Check that it is whole.")
        advice = _ADVICE_BY_CHARACTER.get(found, "The file may hold one object, an array of them, or one on each line.")
        if found in ",]}" and self._text[: error.pos + (found == ",")].rstrip().endswith(","):
            advice = "Remove the spare comma."
        where = f"line {error.lineno}, column {error.colno}"
        fail(f"{place}: This is not valid JSON: {error.msg.removesuffix(' at')} at {where}. {advice}")

    def _pass(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        if match := pattern.match(self._text, self._at):
            self._move_to(match.end())
        return match

    def _move_to(self, position: int) -> None:
        self._line += self._text.count("\n", self._at, position)
        self._at = position
