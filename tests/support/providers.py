"""Requests as each provider makes them, signed without any of Zajil's code."""

import base64
import hmac
import json
from datetime import UTC, datetime
from urllib.parse import parse_qs, urlencode

import standardwebhooks
from django.utils.datastructures import MultiValueDict
from nacl.signing import SigningKey
from twilio.request_validator import RequestValidator

from tests.support.programs import ROOT

FORM = "application/x-www-form-urlencoded"
SECRET = "whsec_c2VjcmV0LWZvci10ZXN0cy1vbmx5LTAwMDAwMDAx"
TELNYX_KEY = SigningKey(bytes(range(32)))
CREDENTIALS = {
    **{name: {"secret": SECRET} for name in ("twilio", "stripe", "github", "slack", "shopify", "standard", "telm")},
    "telnyx": {"public_key": base64.b64encode(bytes(TELNYX_KEY.verify_key)).decode()},
    "bandwidth": {"username": "callbacks", "password": "pass:with:colons"},
    "meta": {"secret": SECRET, "verify_token": "token-for-the-handshake"},
}

VECTORS = json.loads((ROOT / "tests/data/inbound-vectors.json").read_text())
for _case in VECTORS:
    _case["body"] = base64.b64decode(_case["body_b64"])
    _case["adapter"] = {"standardwebhooks": "standard", "svix": "standard"}.get(_case["provider"], _case["provider"])


def as_json(value):
    return json.dumps(value, ensure_ascii=False).encode()


def as_form(fields):
    return urlencode(fields, doseq=True).encode()


def twilio_signature(url, body, secret=SECRET, algorithm=None):
    fields = MultiValueDict(parse_qs(body.decode(errors="replace"), keep_blank_values=True))
    return RequestValidator(secret).compute_signature(url, fields, algorithm)


def signed_headers(adapter, body, *, seconds, url="", secret=SECRET, id="msg_1"):
    """Return the headers that make `body` authentic to a source with `CREDENTIALS[adapter]`."""

    def mac(preamble=""):
        return hmac.digest(secret.encode(), preamble.encode() + body, "sha256")

    match adapter:
        case "twilio":
            return {"content-type": FORM, "x-twilio-signature": twilio_signature(url, body, secret)}
        case "telnyx":
            signature = TELNYX_KEY.sign(f"{seconds}|".encode() + body).signature
            return {"telnyx-timestamp": str(seconds), "telnyx-signature-ed25519": _base64(signature)}
        case "bandwidth":
            return {"authorization": "Basic " + _base64(b"callbacks:pass:with:colons")}
        case "meta":
            return {"x-hub-signature-256": f"sha256={mac().hex()}"}
        case "github":
            return {
                "x-hub-signature-256": f"sha256={mac().hex()}",
                "x-github-event": "push",
                "x-github-delivery": id,
            }
        case "stripe":
            return {"stripe-signature": f"t={seconds},v1={mac(f'{seconds}.').hex()}"}
        case "slack":
            signature = mac(f"v0:{seconds}:").hex()
            return {"x-slack-request-timestamp": str(seconds), "x-slack-signature": f"v0={signature}"}
        case "shopify":
            return {
                "x-shopify-hmac-sha256": _base64(mac()),
                "x-shopify-topic": "orders/create",
                "x-shopify-webhook-id": id,
            }
        case "standard":
            moment = datetime.fromtimestamp(seconds, UTC)
            signature = standardwebhooks.Webhook(secret).sign(id, moment, body.decode(errors="replace"))
            return {"webhook-id": id, "webhook-timestamp": str(seconds), "webhook-signature": signature}
        case "telm":
            return {"x-telm-timestamp": str(seconds), "x-telm-signature": f"v1={mac(f'{seconds}.').hex()}"}
        case "rolchat":
            signature = f"sha256={mac(f'{seconds}.').hex()}"
            return {
                "x-rolchat-timestamp": str(seconds),
                "x-rolchat-signature": signature,
                "x-rolchat-nonce": id,
            }
    raise KeyError(adapter)


def assert_expected_reply(case, status, headers, body):
    expected = case.get("reply", {})
    assert status == expected.get("status", status)
    assert body.decode() == expected.get("body", body.decode())
    assert expected.get("body_contains", "") in body.decode()
    for name, prefix in expected.get("header_prefix", {}).items():
        assert headers[name].startswith(prefix)


def _base64(data):
    return base64.b64encode(data).decode()
