"""Read YAML 1.2 or JSON as JSON's values, with each number as it was written and the line of each value.

Both formats are turned into one stream of tokens, so that they have the same limits and the same errors.
"""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple, NoReturn, Self, TypeAlias

from zajil.core.errors import Invalid
from zajil.core.json_advice import advice_at

Steps: TypeAlias = tuple[str | int, ...]

_DEEPEST = 128
_LONGEST_NUMBER = 1000
# An alias repeats a value without taking room in the file, so a few lines could stand for gigabytes.
_MOST_REPEATED = 5 * 2**20

_JSON_NUMBER = re.compile(r"-?(0|[1-9][0-9]*)(\.[0-9]+)?([eE][-+]?[0-9]+)?")
_BARE_POINT = re.compile(r"(-?)(?=\.?[0-9])(0|[1-9][0-9]*|)\.([0-9]*)([eE][-+]?[0-9]+)?")
# YAML calls these numbers, but they are as often postcodes, telephone numbers or hashes.
_NUMBER_OR_TEXT = re.compile(
    r"[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?|0x[0-9a-fA-F]+|0o[0-7]+|[-+]?\.(inf|Inf|INF|nan|NaN|NAN)"
)
_WORDS = {
    **dict.fromkeys(("true", "True", "TRUE"), True),
    **dict.fromkeys(("false", "False", "FALSE"), False),
    **dict.fromkeys(("null", "Null", "NULL", "~", ""), None),
}
_JSON_TOKEN = re.compile(r'"(?:[^"\\]++|\\.)*+"|[][{}\n]|[^][{}\s,:"\ufeff]+')
_BETWEEN_VALUES = re.compile(r"[\s\ufeff]*")


class Number(float):
    """A number that is not a plain integer. Its `repr` is its own digits, so `10.50` stays `10.50`."""

    text: str

    def __new__(cls, text: str) -> Self:
        number = super().__new__(cls, text)
        number.text = text
        return number

    def __getnewargs__(self) -> Any:
        return (self.text,)

    def __repr__(self) -> str:
        return self.text


class _NumberOrText(str):
    """It is refused only by `to_json`, so that one in an unused part of a document does no harm."""

    place: str


@dataclass(frozen=True)
class Document:
    file: str
    value: Any
    lines: dict[Steps, int]

    def place(self, *steps: str | int) -> str:
        """Name the file and the line of the value at these steps, or of the nearest one around it."""
        while steps not in self.lines:
            steps = steps[:-1]
        return f"{self.file}, line {self.lines[steps]}"


def parse_documents(content: bytes | str, file: str) -> list[Document]:
    """Return each document that is not empty. `file` is the name for errors, which never quote a value."""
    text = _decoded(content, file) if isinstance(content, bytes) else content
    text = text.lstrip("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
    suffix = file.rpartition(".")[2].lower()
    is_json = suffix in ("json", "jsonl") or text.lstrip().startswith(("{", "["))
    if is_json and (fault := _fault_in_json(text, file)):
        if suffix not in ("yaml", "yml"):
            raise fault
        is_json = False
    tokens = _json_tokens(text) if is_json else _yaml_tokens(text, file)
    documents = _Builder(file, tokens).documents()
    return [document for document in documents if document.value is not None]


def to_json(value: Any) -> str:
    """Write any part of a document as compact JSON, with its numbers as they were written."""
    match value:
        case dict():
            return "{" + ",".join(f"{to_json(name)}:{to_json(item)}" for name, item in value.items()) + "}"
        case list() | tuple():
            return "[" + ",".join(map(to_json, value)) + "]"
        case float():
            return repr(value)
        case _NumberOrText():
            reason = "This could be text or a number. Put text in quotes, and write a number in plain digits, like 10."
            raise Invalid(f"{value.place}: {reason}")
        case _:
            return json.dumps(value, ensure_ascii=False).encode(errors="backslashreplace").decode()


def _decoded(content: bytes, file: str) -> str:
    try:
        return content.decode(json.detect_encoding(content))
    except UnicodeDecodeError as error:
        _refuse(file, content.count(b"\n", 0, error.start) + 1, "This is not UTF-8 text. Save the file as UTF-8.")


def _refuse(file: str, line: int, reason: str) -> NoReturn:
    raise Invalid(f"{file}, line {line}: {reason}".rstrip()) from None


class _Token(NamedTuple):
    kind: str
    """`{`, `[`, `end`, `quoted`, `plain` or `alias`."""
    line: int
    text: str = ""
    anchor: str | None = None


def _fault_in_json(text: str, file: str) -> Invalid | None:
    """The text may hold several values, as in JSON Lines."""
    skim = json.JSONDecoder(parse_int=len, parse_float=len, object_pairs_hook=len).raw_decode
    at = 0
    try:
        while (blank := _BETWEEN_VALUES.match(text, at)) and blank.end() < len(text):
            at = skim(text, blank.end())[1]
    except json.JSONDecodeError as error:
        reason = f"{error.msg.removesuffix(' at')} at column {error.colno}. {advice_at(text, error.pos)}"
        return Invalid(f"{file}, line {error.lineno}: This is not valid JSON: {reason}".rstrip())
    except RecursionError:
        return Invalid(f"{file}: It is nested too deeply. Flatten it.")
    return None


def _json_tokens(text: str) -> Iterator[_Token]:
    line = 1
    for match in _JSON_TOKEN.finditer(text):
        if (found := match[0]) == "\n":
            line += 1
        elif found[0] == '"':
            yield _Token("quoted", line, json.loads(found))
        elif found in ("NaN", "Infinity", "-Infinity"):
            yield _Token("plain", line, ".nan")
        else:
            yield _Token({"{": "{", "[": "[", "}": "end", "]": "end"}.get(found, "plain"), line, found)


def _yaml_tokens(text: str, file: str) -> Iterator[_Token]:
    from ruamel.yaml import YAML, events
    from ruamel.yaml.error import MarkedYAMLError
    from ruamel.yaml.reader import ReaderError

    if older := re.search(r"^%YAML +(?!1\.2\b)", text, re.MULTILINE):
        reason = "Only YAML 1.2 is read, in which no and off are text. Remove this line."
        _refuse(file, text.count("\n", 0, older.start()) + 1, reason)
    line = 1
    try:
        for event in YAML(typ="safe", pure=True).parse(text):
            line, tag = event.start_mark.line + 1, getattr(event, "tag", None)
            if tag and tag.removeprefix("tag:yaml.org,2002:") not in ("str", "map", "seq"):
                _refuse(file, line, "A tag, which begins with !, is not read. Remove it, or put the text in quotes.")
            if isinstance(event, events.ScalarEvent):
                # The escapes of a surrogate pair arrive as two characters.
                value = event.value.encode("utf-16", "surrogatepass").decode("utf-16", "surrogatepass")
                yield _Token("quoted" if event.style or tag else "plain", line, value, event.anchor)
            elif isinstance(event, events.AliasEvent):
                yield _Token("alias", line, event.anchor)
            elif isinstance(event, events.CollectionStartEvent):
                yield _Token("{" if isinstance(event, events.MappingStartEvent) else "[", line, "", event.anchor)
            elif isinstance(event, events.CollectionEndEvent):
                yield _Token("end", line)
    except ReaderError as error:
        _refuse(file, text.count("\n", 0, error.position) + 1, "This holds a control character. Remove it.")
    except MarkedYAMLError as error:
        mark = error.problem_mark or error.context_mark
        reason = f"{error.problem} at column {mark.column + 1}. {_advice_on_yaml(text, mark.index)}"
        _refuse(file, mark.line + 1, f"This is not valid YAML: {reason}")
    except (ValueError, OverflowError):
        _refuse(file, line, "This is not valid YAML: an escape here or just below names no character.")


def _advice_on_yaml(text: str, position: int) -> str:
    line = text[text.rfind("\n", 0, position) + 1 :].partition("\n")[0]
    if "\t" in line or "\xa0" in line:
        return "Use ordinary spaces in place of tabs and no-break spaces."
    return "Check the indentation, and put quotes around text that has a colon, *, @, { or other such mark."


class _Builder:
    def __init__(self, file: str, tokens: Iterator[_Token]) -> None:
        self._file, self._tokens = file, tokens
        self._lines: dict[Steps, int] = {}
        self._anchored: dict[str, Any] = {}
        self._repeated = 0

    def documents(self) -> Iterator[Document]:
        for first in self._tokens:
            self._lines, self._anchored = {}, {}
            yield Document(self._file, self._value(first, ()), self._lines)

    def _value(self, token: _Token, steps: Steps) -> Any:
        self._lines.setdefault(steps, token.line)
        self._require_shallow(token, len(steps))
        value: Any
        match token.kind:
            case "{":
                value = self._mapping(steps)
            case "[":
                value = [self._value(item, (*steps, at)) for at, item in enumerate(self._until_the_end())]
            case "alias" if token.text in self._anchored:
                value = self._copy(self._anchored[token.text], token, len(steps))
            case "alias":
                reason = "This alias has no finished anchor above it. If it is text that begins with *, quote it."
                _refuse(self._file, token.line, reason)
            case "plain":
                value = self._plain(token)
            case _:
                value = token.text
        if token.anchor:
            self._anchored[token.anchor] = value
        return value

    def _until_the_end(self) -> Iterator[_Token]:
        while (token := next(self._tokens)).kind != "end":
            yield token

    def _mapping(self, steps: Steps) -> dict[str, Any]:
        """A name is always the text that was typed, so `200` and `on` are names like any other."""
        own: dict[str, Any] = {}
        merged: list[Any] = []
        for key in self._until_the_end():
            if key.kind not in ("plain", "quoted"):
                _refuse(self._file, key.line, "A name must be text. If this is text, put it in quotes.")
            if key.kind == "plain" and key.text.startswith(("\xa0", "\ufeff")):
                _refuse(self._file, key.line, "This begins with a no-break space. Indent with ordinary spaces.")
            at = (*steps, key.text)
            if key.text in own:
                _refuse(self._file, key.line, f"{key.text[:80]} is on line {self._lines[at]} too. Keep one of them.")
            self._lines[at] = key.line
            value = self._value(next(self._tokens), at)
            if (key.kind, key.text) != ("plain", "<<"):
                own[key.text] = value
                continue
            merged += value if isinstance(value, list) else [value]
            if not all(isinstance(each, dict) for each in merged):
                _refuse(self._file, key.line, "<< takes a mapping, or a list of them.")
        return {name: value for each in (*reversed(merged), own) for name, value in each.items()}

    def _plain(self, token: _Token) -> Any:
        if (text := token.text) in _WORDS:
            return _WORDS[text]
        if point := _BARE_POINT.fullmatch(text):
            text = f"{point[1]}{point[2] or 0}.{point[3] or 0}{point[4] or ''}"
        if len(text) <= _LONGEST_NUMBER and _JSON_NUMBER.fullmatch(text):
            return int(text) if text.removeprefix("-").isdigit() else Number(text)
        if not _NUMBER_OR_TEXT.fullmatch(text):
            return text
        unclear = _NumberOrText(text)
        unclear.place = f"{self._file}, line {token.line}"
        return unclear

    def _copy(self, value: Any, alias: _Token, depth: int) -> Any:
        self._require_shallow(alias, depth)
        self._repeated += 8 + (0 if isinstance(value, dict | list) else len(str(value)))
        if self._repeated > _MOST_REPEATED:
            _refuse(self._file, alias.line, "The aliases up to here repeat more than 5 MiB. Use fewer.")
        if isinstance(value, dict):
            return {self._copy(name, alias, depth): self._copy(item, alias, depth + 1) for name, item in value.items()}
        return [self._copy(item, alias, depth + 1) for item in value] if isinstance(value, list) else value

    def _require_shallow(self, token: _Token, depth: int) -> None:
        if depth > _DEEPEST:
            _refuse(self._file, token.line, "It is nested too deeply. Flatten it.")
