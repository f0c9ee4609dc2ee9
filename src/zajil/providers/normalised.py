"""The events that look the same whichever provider sent them."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any, Literal, TypeAlias, TypedDict

from zajil.providers.adapter import Item

MessageStatus: TypeAlias = Literal["queued", "sent", "delivered", "read", "failed"]
CallStatus: TypeAlias = Literal["initiated", "answered", "ended"]

_DIRECTIONS = {"inbound": "inbound", "incoming": "inbound", "outbound": "outbound", "outgoing": "outbound"}


class Media(TypedDict):
    url: str | None
    id: str | None
    content_type: str | None


class Error(TypedDict):
    code: str | None
    message: str | None


def error(code: str | None, message: str | None) -> Error | None:
    return Error(code=code or None, message=message or None) if code or message else None


def message_received(
    item: Item,
    *,
    message_id: str | None,
    channel: str | None,
    sender: str | None,
    sender_name: str | None = None,
    to: Iterable[str | None],
    text: str | None,
    media: list[Media],
) -> Item:
    fields = {
        "message_id": message_id,
        "channel": channel.lower() if channel else "mms" if media else "sms",
        "from": sender,
        "from_name": sender_name,
        "to": [address for address in to if address],
        "text": text,
        "media": media,
    }
    return _normalised(item, "message.received", fields)


def message_status(
    item: Item,
    statuses: Mapping[str, MessageStatus],
    *,
    message_id: str | None,
    to: str | None,
    provider_status: str | None,
    error: Error | None,
) -> Item:
    fields = {
        "message_id": message_id,
        "to": to,
        "status": statuses.get(provider_status or "", "unknown"),
        "provider_status": provider_status,
        "error": error,
    }
    return _normalised(item, "message.status", fields)


def call_status(
    item: Item,
    status: CallStatus,
    *,
    call_id: str | None,
    caller: str | None,
    to: str | None,
    direction: str | None,
    end_reason: str | None,
    duration_seconds: int | None = None,
) -> Item:
    ended = status == "ended"
    fields = {
        "call_id": call_id,
        "from": caller,
        "to": to,
        # Twilio says how a call went out: outbound-api, outbound-dial.
        "direction": _DIRECTIONS.get((direction or "").partition("-")[0]),
        "status": status,
        "end_reason": end_reason if ended else None,
        "duration_seconds": duration_seconds if ended else None,
    }
    return _normalised(item, "call.status", fields)


def payment(
    item: Item,
    type: str,
    *,
    payment_id: str | None,
    amount: int | None,
    currency: str | None,
    customer_id: str | None,
    livemode: bool | None,
    error: Error | None,
) -> Item:
    fields = {
        "payment_id": payment_id,
        "amount": amount,
        "currency": currency,
        "customer_id": customer_id,
        "livemode": livemode,
        "error": error,
    }
    return _normalised(item, type, fields)


def _normalised(item: Item, type: str, fields: Mapping[str, Any]) -> Item:
    return replace(item, type=type, fields={**fields, **item.fields})
