"""Stripe: HMAC over the timestamp and the body, with one signature for each live secret."""

from collections.abc import Sequence

from zajil.domain.clock import Micros
from zajil.providers import normalised
from zajil.providers.adapter import Adapter, Credentials, Item, Reading, Request
from zajil.providers.checks import bad_signature, fresh_timestamp, hmacs, matches, signature_header
from zajil.providers.payload import Value, read_json, text_of

# Stripe's type: ours, and the fields that hold the payment's id and the amount. `charge.succeeded`,
# `invoice.paid` and `checkout.session.completed` are left out, or one payment would count several times.
_PAYMENTS = {
    "payment_intent.succeeded": ("payment.succeeded", "id", "amount_received"),
    "payment_intent.payment_failed": ("payment.failed", "id", "amount"),
    "charge.refunded": ("payment.refunded", "payment_intent", "amount_refunded"),
    "charge.dispute.created": ("payment.disputed", "payment_intent", "amount"),
}


def check_credentials(credentials: Credentials) -> None:
    if credentials["secret"].startswith(("sk_", "rk_", "pk_")):
        raise ValueError("secret is a Stripe API key; give the destination's signing secret, which starts whsec_")


def authenticate(request: Request, credentials: Sequence[Credentials], now: Micros) -> None:
    pairs = [part.strip().partition("=") for part in signature_header(request, "Stripe-Signature").split(",")]
    written = next((value for name, _, value in pairs if name == "t"), None)
    timestamp = fresh_timestamp(written, "The t in Stripe-Signature", now=now)
    expected = [mac.hex() for mac in hmacs(credentials, f"{timestamp}.".encode() + request.body)]
    if not any(matches(value, expected) for name, _, value in pairs if name == "v1"):
        raise bad_signature(
            "Stripe-Signature",
            "the secret is this destination's whole whsec_ signing secret (live mode, each sandbox and "
            "the Stripe CLI have their own)",
        )


def read(request: Request) -> Reading:
    raw, event = read_json(text_of(request.body))
    item = Item(event["type"].text, raw, (event["id"].text,), event["created"].time)
    # A thin event has no resource to read a payment from.
    resource = event["data"]["object"]
    if item.provider_type not in _PAYMENTS or not resource.is_object:
        return Reading([item])
    type, id_field, amount_field = _PAYMENTS[item.provider_type]
    error = resource["last_payment_error"]
    payment = normalised.payment(
        item,
        type,
        payment_id=_id(resource[id_field]),
        amount=resource[amount_field].integer,
        currency=resource["currency"].text,
        customer_id=_id(resource["customer"]),
        livemode=event["livemode"].boolean,
        error=normalised.error(error["code"].text, error["message"].text) if type == "payment.failed" else None,
    )
    return Reading([payment])


def _id(reference: Value) -> str | None:
    """A reference is an id, or the expanded object."""
    return reference.text or reference["id"].text


STRIPE = Adapter(
    name="stripe",
    categories=("payments",),
    check_credentials=check_credentials,
    authenticate=authenticate,
    read=read,
)
