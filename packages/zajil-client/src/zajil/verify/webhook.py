"""Read a request whose signature has been checked: its nonce, its id and its JSON."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Decimal
from typing import Any, NoReturn

from zajil.verify.request import Headers, VerificationError, header, lower_headers
from zajil.verify.schemes import Scheme

MAX_ID_LENGTH = 255
_VERSION_HEADER = "webhook-event-version"
_BETWEEN_ELEMENTS = re.compile(r"[\s,]*")


@dataclass(frozen=True, slots=True, kw_only=True)
class Webhook:
    """One verified webhook."""

    id: str
    """The same on every retry."""
    type: str | None
    """`None` where the body names none, as in `rolchat-automation`."""
    data: Any
    body: bytes
    """The bytes as sent, for the envelope's other fields and for numbers that a float would round.

    In a batch, they are this event's part of the request.
    """
    version: int = 1
    """The version of its type that `data` is in."""


def read_nonce(scheme: Scheme, headers: Headers) -> str | None:
    """Return the nonce, or `None` if the scheme has none. Raises `VerificationError` (400)."""
    if scheme.nonce_header is None:
        return None
    return _identifier(header(lower_headers(headers), scheme.nonce_header), scheme.nonce_header)


def read_webhooks(scheme: Scheme, body: bytes, headers: Headers) -> list[Webhook]:
    """Return a request's one webhook, or those of its batch in order. Raises `VerificationError` (400)."""
    if not (scheme.enveloped and scheme.signs_id and body.lstrip().startswith(b"[")):
        return [read_webhook(scheme, body, headers)]
    envelopes = _parse(body)
    if not (envelopes and all(isinstance(envelope, dict) for envelope in envelopes)):
        raise VerificationError(400, "the body must be a JSON object, or a batch of them")
    # A batch's own id changes when it is split or replayed, so the id in each envelope is the one that counts.
    return [
        _enveloped(_identifier(envelope.get("id"), "the id of an event in the batch"), envelope, element)
        for envelope, element in zip(envelopes, elements(body.decode()), strict=True)
    ]


def elements(array: str) -> Iterator[bytes]:
    """Yield the exact bytes of each value in a valid JSON array."""
    decoder, end = json.JSONDecoder(parse_int=str), array.index("[") + 1
    while (gap := _BETWEEN_ELEMENTS.match(array, end)) and array[gap.end()] != "]":
        _, end = decoder.raw_decode(array, gap.end())
        yield array[gap.end() : end].encode()


def read_webhook(scheme: Scheme, body: bytes, headers: Headers) -> Webhook:
    """Parse the body and find the id that counts. Raises `VerificationError` (400)."""
    header_id, version = (header(lower_headers(headers), name) for name in (scheme.id_header, _VERSION_HEADER))
    parsed = _parse(body)
    if not scheme.enveloped:
        return Webhook(
            id=_identifier(header_id, scheme.id_header), type=None, data=parsed, body=body, version=_version(version)
        )
    if not isinstance(parsed, dict):
        raise VerificationError(400, "the body must be a JSON object")
    if scheme.signs_id:
        id = _identifier(header_id, scheme.id_header)
    else:
        # Anyone can rewrite the header, so the id inside the signed body is the one that counts.
        id = _identifier(parsed.get("id"), "the body's id")
        if header_id and header_id != id:
            raise VerificationError(400, f"{scheme.id_header} differs from the body's id")
    return _enveloped(id, parsed, body, version)


def _enveloped(id: str, envelope: dict[str, Any], body: bytes, in_header: str | None = None) -> Webhook:
    type, version = envelope.get("type"), _version(in_header or envelope.get("version"))
    return Webhook(
        id=id, type=type if isinstance(type, str) else None, data=envelope.get("data"), body=body, version=version
    )


def version_of(headers: Headers) -> int:
    """For a request whose body is not in an envelope."""
    return _version(header(lower_headers(headers), _VERSION_HEADER))


def _version(stated: object) -> int:
    """None is stated while a type has only one."""
    return int(str(stated)) if re.fullmatch("[1-9][0-9]{0,2}", str(stated)) else 1


def _identifier(value: object, name: str) -> str:
    if isinstance(value, str) and 0 < len(value) <= MAX_ID_LENGTH and value.isprintable():
        return value
    raise VerificationError(400, f"{name} is missing, or is not 1 to {MAX_ID_LENGTH} printable characters")


def _parse(body: bytes) -> Any:
    try:
        return json.loads(body.decode(), parse_int=_integer, parse_constant=_refuse_constant)
    except UnicodeDecodeError as error:
        raise VerificationError(400, f"the body is not UTF-8 at byte {error.start}") from None
    except ValueError as error:
        raise VerificationError(400, f"the body is not JSON: {error}") from None
    except RecursionError:
        raise VerificationError(400, "the body is nested too deeply to parse") from None


def _integer(digits: str) -> int | Decimal:
    try:
        return int(digits)
    except ValueError:
        # int() refuses thousands of digits, which are valid JSON all the same.
        return Decimal(digits)


def _refuse_constant(name: str) -> NoReturn:
    raise ValueError(f"{name} is not a JSON value")
