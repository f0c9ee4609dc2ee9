"""Read what a receiver answered. Once a final status is read it decides, however the rest of the reply goes."""

from collections.abc import Sequence
from datetime import UTC
from email.utils import parsedate_to_datetime
from functools import lru_cache
from http import HTTPStatus
from typing import NamedTuple, TypeAlias

import pycurl

from zajil.core.clock import SECOND, Micros, from_datetime
from zajil.destinations.base import Outcome
from zajil.destinations.http.connection import NO_SOCKET, Connection, Ending
from zajil.destinations.http.exchanges import TIMED_OUT, TOO_LONG

TOO_MANY_REQUESTS = 429
ASKS_TO_WAIT = (TOO_MANY_REQUESTS, 503)

_PHRASES = {status.value: status.phrase for status in HTTPStatus}
_SWITCHING_PROTOCOLS = 101
_NO_CONTENT = 204
_BLANK = ("\r", "")

_Headers: TypeAlias = Sequence[tuple[str, str]]


class _Head(NamedTuple):
    status: int
    headers: _Headers
    is_whole: bool
    framing_fault: str | None


def read_reply(connection: Connection, ending: Ending | None, *, seconds: float) -> Outcome | None:
    """Return `None` if no final status came. The outcome's `error` says what was wrong with the reply."""
    if (head := _read_head(bytes(connection.head))) is None:
        return None
    status, headers, is_whole, fault = head
    if ending:
        fault = _describe(ending, "body" if is_whole else "headers", seconds)
    elif not is_whole:
        fault = "The connection closed within the reply's headers."
    elif not fault and connection.socket == NO_SOCKET:
        fault = _excess_fault(connection, status, headers)
    return Outcome(status_code=status, headers=headers, body=connection.body, error=fault)


# Many receivers give the same head for a second at a time.
@lru_cache(maxsize=16)
def _read_head(head: bytes) -> _Head | None:
    lines = iter(head.decode(errors="surrogateescape").split("\n")[:-1])
    for line in lines:
        code = line.partition(" ")[2].lstrip()[:3]
        if line[:5].upper() != "HTTP/" or not code.isdecimal():
            return None
        status = int(code)
        if status >= 200 or status == _SWITCHING_PROTOCOLS:
            break
        for interim_header in lines:
            if interim_header in _BLANK:
                break
    else:
        return None

    headers = []
    is_whole = False
    for line in lines:
        name, colon, value = line.partition(":")
        if colon:
            headers.append((name, value.strip(" \t\r")))
        elif line in _BLANK:
            is_whole = True
            break
    return _Head(status, tuple(headers), is_whole, _framing_fault(status, headers))


def header(reply: Outcome, name: str) -> str:
    """`name` is in lower case."""
    return ", ".join(value for each, value in reply.headers if each.lower() == name)


def retry_after(value: str, *, now: Micros) -> float:
    """Read whole seconds or an HTTP date, and return microseconds. Anything else asks for no wait at all."""
    if value.isascii() and value.isdigit():
        # `float` takes any number of digits, where `int` raises.
        return float(value) * SECOND
    try:
        moment = parsedate_to_datetime(value)
        return max(0, from_datetime(moment if moment.tzinfo else moment.replace(tzinfo=UTC)) - now)
    except (ValueError, OverflowError):
        return 0


def describe_status(status: int) -> str:
    answer = f"The endpoint answered {status} {_PHRASES.get(status, '')}".rstrip() + "."
    return f"{answer} Redirects are never followed: save the final URL." if 300 <= status < 400 else answer


def _framing_fault(status: int, headers: _Headers) -> str | None:
    lengths, is_chunked = [], False
    for name, value in headers:
        if (lowered := name.lower()) == "content-length":
            lengths.append(value)
        elif lowered == "transfer-encoding":
            is_chunked = True
    if len(lengths) > 1 or (lengths and "," in lengths[0]):
        return "The reply gave its Content-Length more than once."
    if status == _NO_CONTENT and (is_chunked or (lengths and lengths[0].strip("0"))):
        return "The reply announced a body, which a 204 may not have."
    return None


def _excess_fault(connection: Connection, status: int, headers: _Headers) -> str | None:
    if status != _NO_CONTENT:
        return "The reply went on after its announced end." if connection.overran else None
    if connection.overran if connection.traced else _closed_unasked(connection, headers):
        return "The reply had a body, which a 204 may not have."
    return None


def _closed_unasked(connection: Connection, headers: _Headers) -> bool:
    """After a whole request and a 204, libcurl closes only if the reply asks it to, or if more bytes came."""
    info = connection.curl.getinfo
    return bool(
        info(pycurl.ACTIVESOCKET) == NO_SOCKET
        and info(pycurl.INFO_HTTP_VERSION) == pycurl.CURL_HTTP_VERSION_1_1
        and info(pycurl.SIZE_UPLOAD_T) == info(pycurl.CONTENT_LENGTH_UPLOAD_T)
        and not any(name.lower().endswith("connection") and "close" in value.lower() for name, value in headers)
    )


def _describe(ending: Ending, part: str, seconds: float) -> str | None:
    if ending.code == pycurl.E_WRITE_ERROR and part == "body":
        # Zajil stopped reading a long body, which is no fault.
        return None
    if ending is TIMED_OUT:
        return f"The reply's {part} had not ended after {seconds:g} s."
    if ending.code in TOO_LONG:
        return f"The reply's {part} went on for too long, and the rest was not read."
    if ending.code == pycurl.E_PARTIAL_FILE:
        return "The connection closed before the reply's body was as long as it had announced."
    return f"The reply's {part} could not be read to the end: {ending.words.rstrip('.')}."
