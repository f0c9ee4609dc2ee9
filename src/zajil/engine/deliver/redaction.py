"""Make a receiver's reply safe to store: bounded, valid text, and with no secret echoed in it."""

import base64
import html
import json
import re
import string
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import lru_cache
from itertools import chain, groupby
from urllib.parse import quote, quote_plus

from zajil.core.deliveries import MASK

KEPT_BYTES = 4 * 2**10

# Masking a value such as "1" or "true" wherever it appears would garble replies, so it is masked only after its name.
_SHORTEST_SECRET = 6


class Redactor:
    __slots__ = ("_after_names", "_parts", "_short", "_shortest", "_spelt")

    def __init__(self, headers: Mapping[str, str], others: Iterable[str]) -> None:
        short = {name: value.strip() for name, value in headers.items() if 0 < len(value.strip()) < _SHORTEST_SECRET}
        self._short = {name.lower(): value for name, value in short.items()}
        self._after_names = [_after_its_name(name, value) for name, value in short.items()]
        secrets = (*headers.values(), *others)
        self._parts = tuple({part for it in secrets for part in _parts(it.strip()) if len(part) >= _SHORTEST_SECRET})
        self._shortest = min(map(len, self._parts), default=0)
        self._spelt: list[str] | None = None

    def _secrets_within(self, length: int) -> Sequence[str]:
        """No spelling is shorter than its secret. Many replies have nothing so long, and never need the spellings."""
        if length < self._shortest:
            return ()
        if self._spelt is None:
            self._spelt = sorted({echo for part in self._parts for echo in _spellings(part)}, key=len, reverse=True)
        return self._spelt

    def text(self, text: str) -> str:
        for secret in self._secrets_within(len(text)):
            text = text.replace(secret, MASK)
        for pattern in self._after_names:
            text = re.sub(pattern, rf"\1{MASK}", text)
        return text if text.isprintable() else text.encode(errors="replace").decode().replace("\x00", "?")

    def body(self, body: bytes) -> bytes:
        if not body:
            return body
        for pattern in self._after_names:
            body = re.sub(pattern.encode(), rb"\1" + MASK.encode(), body)
        secrets = [secret.encode() for secret in self._secrets_within(len(body))]
        # Cut before masking, which could pull in a secret that was only half read, but never through a secret.
        cut = KEPT_BYTES
        for secret in secrets:
            if (at := body.find(secret, max(0, KEPT_BYTES - len(secret) + 1), KEPT_BYTES + len(secret) - 1)) >= 0:
                cut = max(cut, at + len(secret))
        body = body[:cut]
        for secret in secrets:
            body = body.replace(secret, MASK.encode())
        return body[:KEPT_BYTES]

    def headers(self, headers: Sequence[tuple[str, str]]) -> dict[str, str]:
        # Most replies are kept as they came, and one look at the whole costs a third of a look at each header.
        if not self._short and (plain := _as_plain(tuple(headers))):
            by_name, whole, longest = plain
            if not any(map(whole.__contains__, self._secrets_within(longest))):
                return by_name.copy()
        kept: dict[str, str] = {}
        room = KEPT_BYTES
        # Retry-After explains the schedule to whoever reads the log, so no other header may crowd it out.
        for name, value in sorted(headers, key=lambda header: header[0].lower() != "retry-after"):
            if (size := len(name) + len(value)) <= room:
                room -= size
                name = self.text(name).lower()
                # A session cookie is the receiver's own secret.
                value = MASK if name == "set-cookie" or self._short.get(name) == value else self.text(value)
                kept[name] = f"{kept[name]}, {value}" if name in kept else value
        return kept


# A receiver usually gives the same headers for a second at a time.
@lru_cache(maxsize=16)
def _as_plain(headers: tuple[tuple[str, str], ...]) -> tuple[dict[str, str], str, int] | None:
    """If only a secret could change them, return them by name, all their text, and the length of the longest part."""
    by_name, texts = {name.lower(): value for name, value in headers}, list(chain.from_iterable(headers))
    if len(by_name) < len(headers) or "set-cookie" in by_name or "retry-after" in by_name:
        return None
    whole = "".join(texts)
    is_storable = len(whole) <= KEPT_BYTES and whole.isprintable()
    return (by_name, whole, max(map(len, texts), default=0)) if is_storable else None


def _after_its_name(name: str, value: str) -> str:
    """It finds `X-Pin: 1234`, `"x-pin": ["1234"]` and `[HTTP_X_PIN] => 1234`."""
    spelt = "[-_]".join(map(re.escape, name.split("-")))
    return rf"((?i:{spelt})\W{{1,8}}){re.escape(value)}(?!\w)"


def without_pieces(text: str, values: Sequence[str]) -> str:
    """Mask these values in a short text that code has made, which may have encoded one, or cut it short."""
    if not values:
        return text
    spelt = "\0".join(spelt_by_code(values))
    hidden = {
        place
        for start in range(len(text) - _SHORTEST_SECRET + 1)
        if text[start : start + _SHORTEST_SECRET] in spelt
        for place in range(start, start + _SHORTEST_SECRET)
    }
    runs = groupby(range(len(text)), key=hidden.__contains__)
    return "".join(MASK if is_hidden else "".join(text[place] for place in run) for is_hidden, run in runs)


def spelt_by_code(values: Iterable[str]) -> set[str]:
    """Return each plain, in Base64, and as JavaScript writes it into a URL or a form."""
    return {
        spelling
        for value in values
        for spelling in (
            value,
            base64.b64encode(value.encode()).decode().rstrip("="),
            quote(value, safe="!'()*"),
            quote(value, safe=string.punctuation),
            quote_plus(value, safe="*"),
        )
    }


def _parts(secret: str) -> Iterator[str]:
    """Yield a value and the pieces that may come back alone: a bearer's token, a Basic user and password."""
    kind, _, token = secret.rpartition(" ")
    yield from (secret, token)
    if kind.lower() == "basic":
        with suppress(ValueError):
            user, _, password = base64.b64decode(token).decode().partition(":")
            # With no password, the user is the secret: many services take their API key that way.
            yield password or user
            if 0 < len(password) < _SHORTEST_SECRET:
                yield f"{user}:{password}"


def _spellings(part: str) -> tuple[str, ...]:
    """Return it plain, as JSON writes it, as PHP's JSON does, which also escapes a slash, and as in HTML or a URL."""
    escaped = json.dumps(part)[1:-1]
    return part, escaped, escaped.replace("/", r"\/"), html.escape(part), quote(part, safe=""), quote_plus(part)
