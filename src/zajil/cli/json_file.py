"""Read a file of JSON items: one, an array of them, or one after another as in JSON Lines."""

import codecs
import io
import json
import re
import sys
from collections.abc import Iterator
from contextlib import nullcontext
from itertools import count
from pathlib import Path
from typing import BinaryIO, NamedTuple, NoReturn

from zajil.cli.output import fail
from zajil.core.json_advice import advice_at

_SPACE = re.compile(r"[ \t\n]*")
# Files joined by `cat` leave a byte-order mark at each seam.
_BETWEEN_VALUES = re.compile(r"[\s\ufeff]*")
_UNDECODED_BYTE = re.compile(r"[\udc80-\udcff]")

# Both sizes are in characters. An item of the second size is too large for any request.
_READ_AHEAD = 2**16
_LARGEST_ITEM = 6 * 2**20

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
        with nullcontext(sys.stdin.buffer) if file == "-" else Path(file).open("rb") as stream:
            yield from _Reader(name, stream).items()
    except OSError as error:
        fail(f"Cannot read {name}: {error.strerror}. Check the path.")


class _Reader:
    """Holds only a window of the file: the item at hand, and a little after it."""

    def __init__(self, name: str, stream: BinaryIO) -> None:
        self._name, self._stream = name, stream
        # JSON has line ends only between its tokens, so normalising them changes no value.
        utf8 = codecs.getincrementaldecoder("utf-8")(errors="surrogateescape")
        self._decoder = io.IncrementalNewlineDecoder(utf8, translate=True)
        self._text, self._ended = "", False
        self._at, self._line = 0, 1
        self._columns_dropped = 0

    def items(self) -> Iterator[Item]:
        while self._next_after(_BETWEEN_VALUES):
            if self._take("["):
                yield from () if self._take("]") else self._array_items()
            else:
                yield self._item(None)

    def _array_items(self) -> Iterator[Item]:
        for number in count(1):
            self._next_after(_SPACE)
            yield (item := self._item(number))
            if self._take("]"):
                return
            if not self._take(","):
                fail(f"{item.place}: This is not valid JSON: a comma, or the array's closing ], must follow it.")

    def _item(self, number: int | None) -> Item:
        place, wanted = Place(self._name, self._line, number), _READ_AHEAD
        while True:
            self._hold(wanted)
            start = self._at
            try:
                self._move_to(_skim(self._text, start)[1])
            except json.JSONDecodeError as error:
                if self._ended or not _may_be_cut_short(error):
                    self._explain(place, error)
            except RecursionError:
                fail(f"{place}: It is nested too deeply. Flatten it.")
            else:
                return Item(place, self._text[start : self._at])
            if (held := len(self._text) - start) > _LARGEST_ITEM:
                fail(f"{place}: This does not fit in a request of 5 MiB. Check that it is closed, or make it smaller.")
            wanted = 2 * held

    def _explain(self, place: Place, error: json.JSONDecodeError) -> NoReturn:
        if not self._text[error.pos :].strip():
            fail(f"{place}: This is not valid JSON: the file ends in the middle of it. Check that it is whole.")
        advice = (
            advice_at(self._text, error.pos) or "The file may hold one object, an array of them, or one on each line."
        )
        column = error.colno + (self._columns_dropped if error.lineno == 1 else 0)
        where = f"line {self._line_of(error.pos)}, column {column}"
        fail(f"{place}: This is not valid JSON: {error.msg.removesuffix(' at')} at {where}. {advice}")

    def _take(self, mark: str) -> bool:
        if found := self._next_after(_SPACE) == mark:
            self._at += 1
        return found

    def _next_after(self, blank: re.Pattern[str]) -> str:
        """Skip whitespace, and return the next character. It is empty at the file's end."""
        while True:
            self._hold(1)
            if match := blank.match(self._text, self._at):
                self._move_to(match.end())
            if self._at < len(self._text) or self._ended:
                return self._text[self._at : self._at + 1]

    def _hold(self, wanted: int) -> None:
        """Read on until the window has this much ahead, dropping what has been passed."""
        while not self._ended and len(self._text) - self._at < wanted:
            chunk = self._stream.read(max(wanted, 4 * _READ_AHEAD))
            self._ended = not chunk
            # A little is kept, to tell whether a comma came last.
            dropped = max(0, self._at - 100)
            line_start = self._text.rfind("\n", 0, dropped) + 1
            self._columns_dropped = dropped - line_start + (0 if line_start else self._columns_dropped)
            kept = self._text[dropped:]
            self._text, self._at = kept + self._decoder.decode(chunk, final=self._ended), self._at - dropped
            if bad := _UNDECODED_BYTE.search(self._text, len(kept)):
                place = Place(self._name, self._line_of(bad.start()))
                fail(f"{place}: This is not UTF-8 text. Save the file as UTF-8.")

    def _line_of(self, position: int) -> int:
        return self._line + self._text.count("\n", self._at, position)

    def _move_to(self, position: int) -> None:
        self._line, self._at = self._line_of(position), position


def _may_be_cut_short(error: json.JSONDecodeError) -> bool:
    """The window's end may fall inside a string, or inside a short token such as `false` or an escape."""
    return error.msg.startswith("Unterminated string") or len(error.doc) - error.pos < 16
