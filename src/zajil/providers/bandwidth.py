"""Bandwidth: HTTP Basic credentials, sent only after a challenge. The body is not signed."""

import base64
from collections.abc import Sequence

from zajil.domain.clock import SECOND, Micros
from zajil.providers import normalised
from zajil.providers.adapter import Adapter, Challenge, Credentials, Item, Reading, Refusal, Reply, Request
from zajil.providers.checks import matches
from zajil.providers.normalised import CallStatus, Media, MessageStatus
from zajil.providers.payload import Value, elements, parse, read_json, text_of

_ASK_FOR_CREDENTIALS = {"WWW-Authenticate": 'Basic realm="Zajil"'}
_EMPTY_BXML = Reply(b'<?xml version="1.0" encoding="UTF-8"?><Response></Response>', "application/xml")

_MESSAGE_STATUSES: dict[str, MessageStatus] = {
    "message-sending": "queued",
    "message-sent": "sent",
    "message-delivered": "delivered",
    "message-read": "read",
    "message-failed": "failed",
}
_CALL_STATUSES: dict[str, CallStatus] = {"initiate": "initiated", "answer": "answered", "disconnect": "ended"}


def check_credentials(credentials: Credentials) -> None:
    if ":" in credentials["username"]:
        raise ValueError("username cannot hold a colon, which in HTTP Basic starts the password")


def authenticate(request: Request, credentials: Sequence[Credentials], now: Micros) -> None:
    scheme, _, given = request.headers.get("authorization", "").partition(" ")
    if not scheme:
        raise Challenge(
            401,
            "credentials_requested",
            "Bandwidth first sends without credentials, and is asked for them. If no second request follows, "
            "set the callback user and password in the Bandwidth application.",
            _ASK_FOR_CREDENTIALS,
        )
    pairs = (f"{each['username']}:{each['password']}".encode() for each in credentials)
    if scheme.lower() != "basic" or not matches(given.strip(), (base64.b64encode(p).decode() for p in pairs)):
        raise Refusal(
            401,
            "bad_credentials",
            "The Basic credentials are not this source's. Check that its username and password are "
            "the callback user and password of the Bandwidth application.",
            _ASK_FOR_CREDENTIALS,
        )


def read(request: Request) -> Reading:
    raw, body = read_json(text_of(request.body))
    if (batch := elements(raw)) is not None:
        return Reading(_item(each, parse(each)) for each in batch)
    return Reading([_item(raw, body)], _EMPTY_BXML if body["eventType"].text else Reply())


def _item(raw: str, event: Value) -> Item:
    if raw.startswith("["):
        return Item("batch", raw)
    return _voice_item(raw, event) if event["eventType"].text else _messaging_item(raw, event)


def _messaging_item(raw: str, event: Value) -> Item:
    type, message, to = event["type"].text or "", event["message"], event["to"].text
    item = Item(type, raw, (message["id"].text, type, to), event["time"].time)
    if not (message.is_object and type.startswith("message-")):
        return item
    if type == "message-received":
        return normalised.message_received(
            item,
            message_id=message["id"].text,
            channel=message["channel"].text,
            sender=message["from"].text,
            to=(each.text for each in message["to"]),
            text=message["text"].text,
            media=[Media(url=each.text, id=None, content_type=None) for each in message["media"]],
        )
    code = event["errorCode"].text
    return normalised.message_status(
        item,
        _MESSAGE_STATUSES,
        message_id=message["id"].text,
        to=to,
        provider_status=type,
        # Every event has a description; only a failure's describes an error.
        error=normalised.error(code, event["description"].text) if code or type == "message-failed" else None,
    )


def _voice_item(raw: str, event: Value) -> Item:
    type, call_id = event["eventType"].text or "", event["callId"].text
    item = Item(type, raw, (call_id, type, event["eventTime"].text), event["eventTime"].time)
    if type not in _CALL_STATUSES:
        return item
    answered, ended = event["answerTime"].time, event["endTime"].time
    return normalised.call_status(
        item,
        _CALL_STATUSES[type],
        call_id=call_id,
        caller=event["from"].text,
        to=event["to"].text,
        direction=event["direction"].text,
        end_reason=event["cause"].text,
        duration_seconds=round((ended - answered) / SECOND) if answered and ended else None,
    )


BANDWIDTH = Adapter(
    name="bandwidth",
    categories=("sms", "voice"),
    credential_names=("username", "password"),
    check_credentials=check_credentials,
    authenticate=authenticate,
    read=read,
)
