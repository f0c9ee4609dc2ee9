"""A RolChat plugin sending in: those of the five checks that need no database."""

from collections.abc import Iterable

from zajil.domain.clock import Micros
from zajil.providers.adapter import InboundEvent, Item, Refusal, Request, to_event
from zajil.providers.checks import check_profile
from zajil.providers.payload import malformed, read_json, text_of
from zajil.verify import SCHEMES, VerificationError
from zajil.verify.webhook import read_nonce, read_webhook

PROFILE = "rolchat"


def authenticate(request: Request, secrets: Iterable[str], *, now: Micros) -> str:
    """Check the timestamp and the signature, and return the nonce, which the caller must find to be new."""
    check_profile(PROFILE, request, [{"secret": secret} for secret in secrets], now)
    try:
        return read_nonce(SCHEMES[PROFILE], request.headers) or ""
    except VerificationError as error:
        raise Refusal(error.status, "bad_nonce", f"{error.reason}. Send a new one with every request.") from None


def read(request: Request, *, endpoint_id: str, now: Micros) -> tuple[str, InboundEvent]:
    """Return the id that the plugin gave its event, and the event."""
    try:
        webhook = read_webhook(SCHEMES[PROFILE], request.body, request.headers)
    except VerificationError as error:
        raise malformed(f"Send {{id, type, occurred_at, data}} as JSON: {error.reason}.") from None
    if not webhook.type:
        raise malformed("Send {id, type, occurred_at, data} as JSON: the body's type is missing or not text.")
    raw, body = read_json(text_of(request.body))
    item = Item(webhook.type, raw, (webhook.id,), body["occurred_at"].time)
    return webhook.id, to_event(item, provider="plugin", source_id=endpoint_id, now=now)
