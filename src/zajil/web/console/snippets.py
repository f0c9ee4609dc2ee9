"""Code that verifies one profile's deliveries, for an endpoint's page. None of it needs Zajil installed."""

import json

from zajil.core.profiles import Profile
from zajil.manage.deliveries.polling import PollForm
from zajil.manage.endpoints.models import Endpoint
from zajil.verify.schemes import SCHEMES, Scheme
from zajil.verify.signatures import TOLERANCE_SECONDS

LEASE_SECONDS: int = PollForm.model_fields["lease_seconds"].default


def snippets(profile: Profile) -> dict[str, str]:
    """By language. A request that is passed through is its provider's to verify."""
    if profile.passes_through:
        return {}
    return {"Python": _python(profile.scheme), "Node.js": _node(profile.scheme)}


def _is_standard(scheme: Scheme) -> bool:
    """Whether its requests carry all that Standard Webhooks asks for, whatever else they carry."""
    standard = SCHEMES["standard"]
    names = (scheme.id_header, scheme.timestamp_header, scheme.signature_header)
    wanted = (standard.id_header, standard.timestamp_header, standard.signature_header)
    signing = ("signature_prefix", "encoding", "joiner", "key_form", "signs_id", "algorithm")
    is_named_so = wanted in (tuple(map(str.lower, names)), scheme.also_sent_as)
    return is_named_so and all(getattr(scheme, name) == getattr(standard, name) for name in signing)


_PYTHON_NOTE = """\
    # body is the bytes that arrived. This checks freshness and the signature;
    # drop repeats by their id afterwards."""

_PYTHON_STANDARD = f"""\
# pip install standardwebhooks
from standardwebhooks import Webhook, WebhookVerificationError


def verify(body, headers, secret):
{_PYTHON_NOTE}
    try:
        Webhook(secret).verify(body, headers, json_parse=False)
    except (WebhookVerificationError, ValueError):
        return False
    return True
"""


def _python(scheme: Scheme) -> str:
    if _is_standard(scheme):
        return _PYTHON_STANDARD

    def header(name: str) -> str:
        return f'headers.get({_literal(name.lower())}, "")'

    joiner, prefix, is_hex = _literal(scheme.joiner), _literal(scheme.signature_prefix), scheme.encoding == "hex"
    signed = (f"{header(scheme.id_header)} + {joiner} + " if scheme.signs_id else "") + f"timestamp + {joiner}"
    signatures = header(scheme.signature_header)
    signatures = f'{signatures}.split(" ")' if scheme.many_signatures else f"[{signatures}]"
    if scheme.has_public_key:
        parameter = "public_key"
        imports = """\
# pip install cryptography
import base64
import re
import time

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey"""
        check = f"""\
    key = Ed25519PublicKey.from_public_bytes(base64.b64decode(public_key.removeprefix("whpk_")))
    for signature in signatures[:10]:
        try:
            key.verify({"bytes.fromhex" if is_hex else "base64.b64decode"}(signature.removeprefix({prefix})), signed)
        except (InvalidSignature, ValueError):
            continue
        return True
    return False"""
    else:
        parameter, is_text = "secret", scheme.key_form == "text"
        imports = ("" if is_hex and is_text else "import base64\n") + "import hmac\nimport re\nimport time"
        check = f"""\
    key = {"secret.encode()" if is_text else 'base64.b64decode(secret.removeprefix("whsec_") + "==")'}
    mac = hmac.digest(key, signed, "sha256")
    expected = {prefix} + {"mac.hex()" if is_hex else "base64.b64encode(mac).decode()"}
    return any(given.isascii() and hmac.compare_digest(given, expected) for given in signatures)"""
    return f"""\
{imports}


def verify(body, headers, {parameter}):
{_PYTHON_NOTE}
    headers = {{name.lower(): value for name, value in headers.items()}}
    timestamp = {header(scheme.timestamp_header)}
    if not re.fullmatch("[0-9]{{1,12}}", timestamp) or abs(time.time() - int(timestamp)) > {TOLERANCE_SECONDS}:
        return False

    signed = ({signed}).encode() + body
    signatures = {signatures}
{check}
"""


def _literal(text: str) -> str:
    # Escaped to ASCII, a character past U+FFFF would be two in Python.
    return json.dumps(text, ensure_ascii=False)


def _node(scheme: Scheme) -> str:
    def header(name: str) -> str:
        return f'headers[{json.dumps(name.lower())}] ?? ""'

    key = "secret" if scheme.key_form == "text" else 'Buffer.from(secret.replace(/^whsec_/, ""), "base64")'
    joiner, prefix = json.dumps(scheme.joiner), json.dumps(scheme.signature_prefix)
    read_id = f"  const id = {header(scheme.id_header)};\n" if scheme.signs_id else ""
    signed = (f"id + {joiner} + " if scheme.signs_id else "") + f"timestamp + {joiner}"
    signatures = header(scheme.signature_header)
    signatures = f'({signatures}).split(" ")' if scheme.many_signatures else f"[{signatures}]"
    if scheme.has_public_key:
        imported, parameter = "createPublicKey, verify as isSigned", "publicKey"
        check = f"""\
  const x = Buffer.from(publicKey.replace(/^whpk_/, ""), "base64").toString("base64url");
  const key = createPublicKey({{ format: "jwk", key: {{ kty: "OKP", crv: "Ed25519", x }} }});
  const signed = Buffer.concat([Buffer.from({signed}), body]);
  return {signatures}
    .filter((signature) => signature.startsWith({prefix}))
    .slice(0, 10)
    .map((signature) => Buffer.from(signature.slice({prefix}.length), "{scheme.encoding}"))
    .some((given) => isSigned(null, signed, key, given));"""
    else:
        imported, parameter = "createHmac, timingSafeEqual", "secret"
        check = f"""\
  const key = {key};
  const mac = createHmac("sha256", key).update({signed}).update(body);
  const expected = Buffer.from({prefix} + mac.digest("{scheme.encoding}"));
  return {signatures}
    .map((signature) => Buffer.from(signature))
    .some((given) => given.length === expected.length && timingSafeEqual(given, expected));"""
    return f"""\
import {{ {imported} }} from "node:crypto";

// body is a Buffer of the bytes that arrived. This checks freshness and the
// signature; drop repeats by their id afterwards.
export function verify(body, headers, {parameter}) {{
{read_id}  const timestamp = {header(scheme.timestamp_header)};
  if (!/^[0-9]+$/.test(timestamp)) return false;
  if (Math.abs(Date.now() / 1000 - timestamp) > {TOLERANCE_SECONDS}) return false;

{check}
}}
"""


def polling_commands(endpoint: Endpoint, public_url: str, *, is_branded: bool, key: str = "YOUR_KEY") -> dict[str, str]:
    """By the program that runs them. Under another's brand, Zajil's own is not one of those."""
    address, authorization = f"{public_url}/api/v1/endpoints/{endpoint.id}", f'-H "Authorization: Bearer {key}"'
    curl = f"""\
curl {address}/poll \\
  {authorization} \\
  -d '{{"wait_seconds": 30, "lease_seconds": {LEASE_SECONDS}}}'

curl {address}/ack \\
  {authorization} \\
  -d '{{"delivered": ["RECEIPT"]}}'
"""
    forward = f"""\
export ZAJIL_URL={public_url}
export ZAJIL_KEY={key}
zajil forward {endpoint.account_id} --endpoint {endpoint.id} \\
  --to http://localhost:3000/hooks
"""
    return {"curl": curl} if is_branded else {"curl": curl, "zajil forward": forward}


def publishing_commands(account_id: str | None, public_url: str, key: str) -> dict[str, str]:
    curl = f"""\
curl {public_url}/api/v1/accounts/{account_id or "ACCOUNT"}/events \\
  -H "Authorization: Bearer {key}" \\
  -d '{{"type": "order.paid", "data": {{"total": 150}}}}'
"""
    return {"curl": curl}
