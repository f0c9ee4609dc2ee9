"""The stored form of an attempt's details: all that no query filters by. Its first byte names the format.

A request in a profile's envelope differs from its endpoint's other requests only in a few header values. So the URL,
the method and the constant headers are stored once, as a template, and the attempt keeps the template's hash and those
values. Any other attempt is stored as plain text. The event's version comes before either, if its type has several.

Stored rows rely on both formats, and on the order of the tables below. Only ever add to them.
"""

import hashlib
import json
import re
import struct
from binascii import a2b_base64, b2a_base64
from collections.abc import Mapping
from contextlib import suppress
from email.utils import formatdate, parsedate_to_datetime
from functools import lru_cache
from io import BytesIO
from typing import Any, Literal, NamedTuple, TypeAlias

from pydantic_core import to_json

from zajil.core.deliveries import MASK, Attempt, Timings
from zajil.core.versions import VERSION_HEADER

_PLAIN, _TEMPLATED, _VERSIONED = b"p", b"t", b"v"
# A hash need only tell apart the few templates of one endpoint.
_HASH_BYTES = 6
_NUMBER = struct.Struct("<I")
# The lowest four flags say which timings follow.
_SIGNED_WITH_PREVIOUS, _HAS_ERROR = 16, 32

_CONSTANT_HEADERS = frozenset({"Content-Type", "Accept", "User-Agent", VERSION_HEADER})
# It matches only the spellings that encoding the bytes again gives back.
_COMPACT = re.compile(
    r"([1-3][0-9]{9})|(|\w{1,12}[,=])"
    r"(?:([A-Za-z0-9+/]{42}[AEIMQUYcgkosw048]=|[A-Za-z0-9+/]{85}[AQgw]==)|([0-9a-f]{64}))"
)

# A reply's header begins with one byte, which is a place in this table. A name or value that is `None` follows as text.
_REPLY_HEADERS: tuple[tuple[str | None, str | None], ...] = (
    (None, None),
    *(("connection", value) for value in ("keep-alive", "close")),
    *(("content-length", value) for value in ("0", "2")),
    *(
        ("content-type", kind + charset)
        for kind in ("application/json", "text/plain", "text/html")
        for charset in ("", "; charset=utf-8", "; charset=UTF-8")
    ),
    *(("server", value) for value in ("nginx", "cloudflare", "Apache", "Google Frontend", "Vercel", "uvicorn")),
    *(("vary", value) for value in ("Accept-Encoding", "Origin")),
    ("access-control-allow-origin", "*"),
    ("cache-control", "no-cache"),
    ("cf-cache-status", "DYNAMIC"),
    ("keep-alive", "timeout=5"),
    ("set-cookie", "********"),
    ("transfer-encoding", "chunked"),
    ("x-content-type-options", "nosniff"),
    ("x-frame-options", "SAMEORIGIN"),
    ("x-powered-by", "Express"),
    *((name, None) for name in ("alt-svc", "cache-control", "cf-ray", "content-length", "content-type", "etag")),
    *((name, None) for name in ("retry-after", "server", "strict-transport-security", "vary", "via", "x-request-id")),
)
_PLACES = {header: bytes([place]) for place, header in enumerate(_REPLY_HEADERS)}
_DATE, _END_OF_HEADERS = b"\xfe", b"\xff"

_Kind: TypeAlias = Literal["constant", "event_id", "delivery_id", "copy", "number", "base64", "hex", "text"]
_Slot: TypeAlias = tuple[str, _Kind, str, int]
"""A header's name, where its value comes from, a text (the constant, a prefix, or another's name), and a size."""


class Template(NamedTuple):
    hash: bytes
    content: str


def pack(attempt: Attempt, event_id: str) -> tuple[bytes, Template | None]:
    """Return the attempt's details, and the template that must be stored with them."""
    packed, template = _pack(attempt, event_id)
    return b"%b%c%b" % (_VERSIONED, attempt.event_version, packed) if attempt.event_version else packed, template


def _pack(attempt: Attempt, event_id: str) -> tuple[bytes, Template | None]:
    if attempt.is_in_envelope:
        try:
            return _pack_templated(attempt, event_id)
        except struct.error:
            # A timing that does not fit in four bytes sends it to the plain format.
            pass
    texts = (
        attempt.method,
        attempt.url,
        attempt.signed_with,
        "" if attempt.error is None else f":{attempt.error}",
        *("" if number is None else str(number) for number in (attempt.rendering, *attempt.timings)),
        to_json(attempt.request_headers).decode(),
        to_json(attempt.response_headers).decode(),
    )
    return b"".join((_PLAIN, *map(_terminated, texts), attempt.response_body)), None


def template_hash(packed: bytes) -> bytes | None:
    if packed.startswith(_VERSIONED):
        return template_hash(packed[2:])
    return packed[1 : 1 + _HASH_BYTES] if packed.startswith(_TEMPLATED) else None


def unpack(packed: bytes, template: str | None, event_id: str, delivery_id: str) -> dict[str, Any]:
    """Return the fields of `Attempt` that `pack` stored."""
    if packed.startswith(_VERSIONED):
        return unpack(packed[2:], template, event_id, delivery_id) | {"event_version": packed[1]}
    if template is not None:
        return _unpack_templated(_Reader(packed[1 + _HASH_BYTES :]), template, event_id, delivery_id)
    reader = _Reader(packed[1:])
    method, url, signed_with, error, *numbers, request_headers, response_headers = (reader.text() for _ in range(11))
    rendering, *timings = (int(number) if number else None for number in numbers)
    return {
        "method": method,
        "url": url,
        "signed_with": signed_with,
        "error": error[1:] if error else None,
        "rendering": rendering,
        "timings": Timings(*timings),
        "request_headers": json.loads(request_headers),
        "response_headers": json.loads(response_headers),
        "response_body": reader.read(),
    }


def _pack_templated(attempt: Attempt, event_id: str) -> tuple[bytes, Template]:
    flags = _SIGNED_WITH_PREVIOUS if attempt.signed_with == "previous" else 0
    values = b""
    for bit, took in enumerate(attempt.timings):
        if took is not None:
            flags |= 1 << bit
            values += _NUMBER.pack(took)
    if attempt.error is not None:
        flags |= _HAS_ERROR
        values += _terminated(attempt.error)

    slots: list[_Slot] = []
    names_by_value: dict[str, str] = {}
    for name, value in attempt.request_headers.items():
        if name in _CONSTANT_HEADERS or value == MASK:
            slots.append((name, "constant", value, 0))
        elif value == event_id:
            slots.append((name, "event_id", "", 0))
        elif value == attempt.delivery_id:
            slots.append((name, "delivery_id", "", 0))
        elif value in names_by_value:
            slots.append((name, "copy", names_by_value[value], 0))
        else:
            names_by_value[value] = name
            kind, prefix, raw = _compact(value)
            slots.append((name, kind, prefix, 0 if kind == "text" else len(raw)))
            values += raw

    template = _template(attempt.method, attempt.url, tuple(slots))
    reply = _pack_reply_headers(tuple(attempt.response_headers.items()))
    return b"%b%b%c%b%b%b" % (_TEMPLATED, template.hash, flags, values, reply, attempt.response_body), template


def _compact(value: str) -> tuple[_Kind, str, bytes]:
    """Timestamps and signatures are kept as the bytes that they spell."""
    if (match := _COMPACT.fullmatch(value)) is None:
        return "text", "", _terminated(value)
    number, prefix, base64, hex = match.groups()
    if number:
        return "number", "", _NUMBER.pack(int(number))
    return ("base64", prefix, a2b_base64(base64)) if base64 else ("hex", prefix, bytes.fromhex(hex))


@lru_cache(maxsize=256)
def _template(method: str, url: str, slots: tuple[_Slot, ...]) -> Template:
    content = to_json((method, url, slots))
    return Template(hashlib.blake2b(content, digest_size=_HASH_BYTES).digest(), content.decode())


# A receiver usually gives the same headers for a second at a time.
@lru_cache(maxsize=64)
def _pack_reply_headers(headers: tuple[tuple[str, str], ...]) -> bytes:
    packed = b""
    for name, value in headers:
        if place := _PLACES.get((name, value)):
            packed += place
        elif name == "date" and (seconds := _pack_date(value)):
            packed += _DATE + seconds
        else:
            packed += (_PLACES.get((name, None)) or _PLACES[None, None] + _terminated(name)) + _terminated(value)
    return packed + _END_OF_HEADERS


@lru_cache(maxsize=16)
def _pack_date(value: str) -> bytes | None:
    with suppress(ValueError, OverflowError, struct.error):
        seconds = int(parsedate_to_datetime(value).timestamp())
        if formatdate(seconds, usegmt=True) == value:
            return _NUMBER.pack(seconds)
    return None


def _terminated(text: str) -> bytes:
    return text.replace("\0", "?").encode() + b"\0"


class _Reader(BytesIO):
    def text(self) -> str:
        return self.read(self.getvalue().index(0, self.tell()) + 1 - self.tell())[:-1].decode(errors="replace")

    def number(self) -> int:
        return int(_NUMBER.unpack(self.read(_NUMBER.size))[0])


def _unpack_templated(reader: _Reader, template: str, event_id: str, delivery_id: str) -> dict[str, Any]:
    method, url, slots = json.loads(template)
    [flags] = reader.read(1)
    return {
        "is_in_envelope": True,
        "method": method,
        "url": url,
        "signed_with": "previous" if flags & _SIGNED_WITH_PREVIOUS else "current",
        "timings": Timings(*(reader.number() if flags & 1 << bit else None for bit in range(len(Timings._fields)))),
        "error": reader.text() if flags & _HAS_ERROR else None,
        "request_headers": _fill(slots, reader, {"event_id": event_id, "delivery_id": delivery_id}),
        "response_headers": _unpack_reply_headers(reader),
        "response_body": reader.read(),
    }


def _fill(slots: list[_Slot], reader: _Reader, ids: Mapping[str, str]) -> dict[str, str]:
    headers: dict[str, str] = {}
    for name, kind, text, size in slots:
        match kind:
            case "constant":
                headers[name] = text
            case "event_id" | "delivery_id":
                headers[name] = ids[kind]
            case "copy":
                headers[name] = headers[text]
            case "number":
                headers[name] = str(reader.number())
            case "base64":
                headers[name] = text + b2a_base64(reader.read(size), newline=False).decode()
            case "hex":
                headers[name] = text + reader.read(size).hex()
            case "text":
                headers[name] = reader.text()
    return headers


def _unpack_reply_headers(reader: _Reader) -> dict[str, str]:
    headers = {}
    while (place := reader.read(1)) != _END_OF_HEADERS:
        if place == _DATE:
            headers["date"] = formatdate(reader.number(), usegmt=True)
        else:
            name, value = _REPLY_HEADERS[place[0]]
            name = name or reader.text()
            headers[name] = value or reader.text()
    return headers
