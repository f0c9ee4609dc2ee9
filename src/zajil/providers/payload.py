"""Read a provider's body without trusting its shape: a missing or oddly typed field is None."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from typing import Any, TypeAlias
from urllib.parse import parse_qs

from zajil.core.clock import SECOND, Micros, from_datetime
from zajil.core.rawjson import JsonError, Raw, join, refuse_constant, split
from zajil.providers.adapter import MAX_EVENTS, Refusal, compact_json

MAX_FORM_FIELDS = 1_000

Form: TypeAlias = dict[str, list[str]]

_MAX_MEMBERS = 100
_MAX_LISTED = 1_000
_INTEGER = re.compile(r"-?[0-9]{1,40}")
_DECIMAL = re.compile(r"-?[0-9]{1,40}(\.[0-9]{1,40})?([eE][+-]?[0-9]{1,2})?")
_UNIX_TIME = re.compile(r"([0-9]{1,40})(?:\.([0-9]{1,9}))?")
_MAX_TIME_LENGTH = 64
_LAST_MOMENT = from_datetime(datetime.max.replace(tzinfo=UTC))


class Value:
    """A parsed JSON value. Numbers are held as their text, so that none is rounded or too long to read."""

    __slots__ = ("_parsed",)

    def __init__(self, parsed: Any) -> None:
        self._parsed = parsed

    def __getitem__(self, name: str) -> "Value":
        return Value(self._parsed.get(name)) if isinstance(self._parsed, dict) else NOTHING

    def __iter__(self) -> Iterator["Value"]:
        """Yield a list's first thousand values. A lone value counts as a list of one."""
        if isinstance(self._parsed, list):
            yield from map(Value, self._parsed[:_MAX_LISTED])
        elif self._parsed is not None:
            yield self

    @property
    def first(self) -> "Value":
        return next(iter(self), NOTHING)

    def at(self, path: Iterable[str]) -> "Value":
        """Follow names through objects, and positions through lists."""
        value = self
        for step in path:
            if isinstance(value._parsed, list):
                position = int(step) if step.isascii() and step.isdigit() else -1
                value = Value(value._parsed[position]) if position in range(len(value._parsed)) else NOTHING
            else:
                value = value[step]
        return value

    @property
    def is_object(self) -> bool:
        return isinstance(self._parsed, dict)

    @property
    def text(self) -> str | None:
        return self._parsed if isinstance(self._parsed, str) else None

    @property
    def boolean(self) -> bool | None:
        return self._parsed if isinstance(self._parsed, bool) else None

    @property
    def integer(self) -> int | None:
        return int(self._parsed) if _INTEGER.fullmatch(self.text or "") else None

    @property
    def number(self) -> float | None:
        return float(self._parsed) if _DECIMAL.fullmatch(self.text or "") else None

    @property
    def time(self) -> Micros | None:
        """Read Unix seconds, ISO 8601 or RFC 2822. A time that names no zone is taken as UTC."""
        if not (text := self.text) or len(text) > _MAX_TIME_LENGTH:
            return None
        if unix := _UNIX_TIME.fullmatch(text):
            moment = int(unix[1]) * SECOND + int((unix[2] or "").ljust(6, "0")[:6])
        elif written := _written_time(text):
            moment = from_datetime(written if written.tzinfo else written.replace(tzinfo=UTC))
        else:
            return None
        return moment if 0 <= moment <= _LAST_MOMENT else None


NOTHING = Value(None)


def _written_time(text: str) -> datetime | None:
    for read in (datetime.fromisoformat, parsedate_to_datetime):
        with suppress(ValueError, OverflowError):
            return read(text)
    return None


def content_of(value: Value, raw: str) -> str:
    """Return what an item says, whatever the order of its fields and the space between them."""
    try:
        return _in_order(value._parsed)
    except RecursionError:
        return raw


_in_order = json.JSONEncoder(sort_keys=True, check_circular=False).encode
_decode = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=refuse_constant).decode


def _each_name_once(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(named := dict(pairs)) < len(pairs):
        raise ValueError("a name appears twice in one object")
    return named


_decode_unambiguous = json.JSONDecoder(
    parse_int=str, parse_float=str, parse_constant=refuse_constant, object_pairs_hook=_each_name_once
).decode


def malformed(reason: str) -> Refusal:
    return Refusal(400, "malformed_body", reason)


def _not_json(error: Exception) -> Refusal:
    return malformed(f"The body is not JSON ({error}). Set the provider to send JSON.")


def text_of(body: bytes) -> str:
    try:
        return body.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise malformed(f"The body is not UTF-8 at byte {error.start}. Send it uncompressed, as UTF-8.") from None


def parse(raw: str) -> Value:
    try:
        return Value(_decode(raw))
    except (ValueError, RecursionError) as error:
        raise _not_json(error) from None


def parse_unambiguous(raw: str) -> Value:
    """Refuse a name that appears twice in an object, since readers differ on which value counts."""
    try:
        return Value(_decode_unambiguous(raw))
    except (ValueError, RecursionError) as error:
        raise _not_json(error) from None


def read_json(text: str) -> tuple[str, Value]:
    """Return one JSON document as written, and parsed."""
    return text.strip(" \t\r\n"), parse(text)


def elements(raw: str) -> list[str] | None:
    """Return each value of an array as written, or None if this is no array that can be taken apart."""
    node = _open(raw, MAX_EVENTS)
    return [each.text for each in node] if isinstance(node, list) else None


def members(raw: str) -> dict[str, str] | None:
    """Return each value of an object as written, or None if it is no object, is huge or repeats a name."""
    node = _open(raw, _MAX_MEMBERS)
    return {name: each.text for name, each in node.items()} if isinstance(node, dict) else None


def written_at(raw: str, path: Iterable[str]) -> str | None:
    """Return as written the value that `Value.at` would find, unless a name on the way to it appears twice."""
    for step in path:
        node = _open(raw, MAX_EVENTS, wanted=step)
        if isinstance(node, list):
            node = {str(position): each for position, each in enumerate(node)}
        if not isinstance(node, dict) or step not in node:
            return None
        raw = node[step].text
    return raw


def take_member(raw: str, path: Sequence[str]) -> tuple[str, str] | None:
    """Return a member of nested objects, and the JSON without it. Every other value stays as it was written."""
    node, (name, *deeper) = _open(raw, MAX_EVENTS), path
    if not isinstance(node, dict) or name not in node:
        return None
    if not deeper:
        return node.pop(name).text, join(node)
    if (found := take_member(node[name].text, deeper)) is None:
        return None
    return found[0], join(node | {name: Raw(found[1])})


def _open(raw: str, max_items: int, wanted: str | None = None) -> Any:
    try:
        return split(raw, depth=1, max_items=max_items, wanted=wanted)
    except JsonError:
        return None


def read_form(text: str) -> Form:
    try:
        return parse_qs(text, keep_blank_values=True, max_num_fields=MAX_FORM_FIELDS)
    except ValueError:
        raise malformed(f"The form has more than {MAX_FORM_FIELDS:,} fields.") from None


def form_as_json(form: Form) -> tuple[str, Value]:
    """Return a form as `read_json` would. In the JSON, a repeated name has the list of its values."""
    written = {name: values if values[1:] else values[0] for name, values in form.items()}
    first_values = {name: values[0] for name, values in form.items()}
    return compact_json(written), Value(first_values)
