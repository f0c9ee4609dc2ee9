"""Telnyx, API v2: an Ed25519 signature over the timestamp and the body."""

import base64
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey

from zajil.domain.clock import Micros
from zajil.providers import normalised
from zajil.providers.adapter import Adapter, Credentials, Item, Reading, Request
from zajil.providers.checks import bad_signature, fresh_timestamp, signature_header
from zajil.providers.normalised import CallStatus, Media, MessageStatus
from zajil.providers.payload import Value, read_json, text_of

_SIGNATURE = "Telnyx-Signature-Ed25519"

_MESSAGE_STATUSES: dict[str, MessageStatus] = {
    "queued": "queued",
    "sending": "queued",
    "sent": "sent",
    "delivery_unconfirmed": "sent",
    "delivered": "delivered",
    "read": "read",
    "sending_failed": "failed",
    "delivery_failed": "failed",
    "expired": "failed",
}
_CALL_STATUSES: dict[str, CallStatus] = {
    "call.initiated": "initiated",
    "call.answered": "answered",
    "call.hangup": "ended",
}


def public_key(credentials: Credentials) -> Ed25519PublicKey:
    try:
        return Ed25519PublicKey.from_public_bytes(base64.b64decode(credentials["public_key"], validate=True))
    except ValueError:
        raise ValueError("public_key must be Telnyx's public key, 44 characters of base64, not an API key") from None


def authenticate(request: Request, credentials: Sequence[Credentials], now: Micros) -> None:
    given = signature_header(request, _SIGNATURE)
    timestamp = fresh_timestamp(request.headers.get("telnyx-timestamp"), "Telnyx-Timestamp", now=now)
    signed = f"{timestamp}|".encode() + request.body
    for key in map(public_key, credentials):
        with suppress(InvalidSignature, ValueError):
            key.verify(base64.b64decode(given, validate=True), signed)
            return
    raise bad_signature(_SIGNATURE, "public_key is the public key of the Telnyx account that is sending")


def read(request: Request) -> Reading:
    raw, body = read_json(text_of(request.body))
    return Reading(_items(raw, body["data"]))


def _items(raw: str, event: Value) -> Iterator[Item]:
    type, payload = event["event_type"].text or "", event["payload"]
    item = Item(type, raw, (event["id"].text,), event["occurred_at"].time)
    if not payload.is_object:
        yield item
    elif type == "message.received":
        yield _message(item, payload)
    elif type.startswith("message.") and any(recipient["status"].text for recipient in payload["to"]):
        yield from _statuses(item, payload)
    elif type in _CALL_STATUSES:
        yield normalised.call_status(
            item,
            _CALL_STATUSES[type],
            call_id=payload["call_leg_id"].text,
            caller=_address(payload["from"]),
            to=_address(payload["to"]),
            direction=payload["direction"].text,
            end_reason=payload["hangup_cause"].text,
        )
    else:
        yield item


def _message(item: Item, message: Value) -> Item:
    return normalised.message_received(
        item,
        message_id=message["id"].text,
        channel=message["type"].text,
        sender=_address(message["from"]),
        to=map(_address, message["to"]),
        text=message["text"].text,
        media=[
            Media(url=each["url"].text, id=None, content_type=each["content_type"].text) for each in message["media"]
        ],
    )


def _statuses(item: Item, message: Value) -> Iterator[Item]:
    error = message["errors"].first
    for position, recipient in enumerate(message["to"]):
        to = _address(recipient)
        yield normalised.message_status(
            replace(item, identity=(*item.identity, to or str(position))),
            _MESSAGE_STATUSES,
            message_id=message["id"].text,
            to=to,
            provider_status=recipient["status"].text,
            error=normalised.error(error["code"].text, error["title"].text or error["detail"].text),
        )


def _address(party: Value) -> str | None:
    """Messages describe a party with an object, and calls with a string."""
    return party["phone_number"].text or party.text


TELNYX = Adapter(
    name="telnyx",
    categories=("sms", "voice"),
    credential_names=("public_key",),
    check_credentials=public_key,
    authenticate=authenticate,
    read=read,
)
