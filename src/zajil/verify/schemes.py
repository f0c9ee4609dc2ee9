"""How each profile signs a request. The server and the receiver both work from this one description."""

import base64
import hmac
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from types import MappingProxyType
from typing import Literal

_HEADER_NAME = re.compile(r"[A-Za-z0-9!#$%&'*+.^_`|~-]+")
_HTTP_HEADERS = {"connection", "content-length", "content-type", "host", "transfer-encoding", "user-agent"}


@dataclass(frozen=True, kw_only=True)
class Scheme:
    """The headers and the HMAC-SHA256 signature of one wire format."""

    signature_header: str
    timestamp_header: str
    id_header: str
    signature_prefix: str
    encoding: Literal["hex", "base64"] = "hex"
    joiner: str = "."
    key_form: Literal["text", "base64"] = "text"
    signs_id: bool = False
    """Whether the id comes before the timestamp in the signed text."""
    many_signatures: bool = False
    """Whether the header holds one space-separated signature for each secret."""
    enveloped: bool = True
    """Whether the body is an object with `id`, `type` and `data`, rather than the data alone."""
    body_signature_header: str | None = None
    """A second signature over the body alone. It is sent, but never trusted: it can be replayed."""
    nonce_header: str | None = None
    type_header: str | None = None
    attempt_header: str | None = None

    def __post_init__(self) -> None:
        self._check_header_names()
        if self.encoding not in ("hex", "base64"):
            raise ValueError(f"encoding must be 'hex' or 'base64', not {self.encoding!r}")
        if self.key_form not in ("text", "base64"):
            raise ValueError(f"key_form must be 'text' or 'base64', not {self.key_form!r}")
        if not isinstance(self.joiner, str):
            raise ValueError(f"joiner must be text, not {self.joiner!r}")
        prefix = self.signature_prefix
        if not (isinstance(prefix, str) and prefix.isascii() and prefix.isprintable()) or prefix[:1] == " ":
            raise ValueError(f"signature_prefix must be printable ASCII with no space first, not {prefix!r}")
        if self.many_signatures and " " in prefix:
            raise ValueError("signature_prefix cannot hold a space, since spaces separate the signatures")

    def _check_header_names(self) -> None:
        taken = dict.fromkeys(_HTTP_HEADERS, "every request")
        for field in fields(self):
            name = getattr(self, field.name)
            if not field.name.endswith("_header") or (name is None and field.default is None):
                continue
            if not (isinstance(name, str) and _HEADER_NAME.fullmatch(name)):
                raise ValueError(f"{field.name} must be a header name such as X-Acme-Id, not {name!r}")
            if (owner := taken.setdefault(name.lower(), field.name)) != field.name:
                raise ValueError(f"{field.name} cannot be {name}: {owner} already uses that header")

    def key(self, secret: str) -> bytes:
        """Return the HMAC key for a secret, or raise `ValueError` if it cannot be one."""
        if self.key_form == "text":
            key = secret.encode()
        else:
            encoded = secret.strip().removeprefix("whsec_").rstrip("=")
            try:
                key = base64.b64decode(encoded + "=" * (-len(encoded) % 4), validate=True)
            except ValueError:
                raise ValueError("the secret must be base64, with or without whsec_ in front") from None
        if not key:
            raise ValueError("the secret is empty")
        return key

    def signature(self, key: bytes, body: bytes, *, id: str, timestamp: str) -> str:
        """Return one signature as it stands in the header, prefix included."""
        parts = (id, timestamp, "") if self.signs_id else (timestamp, "")
        return self._digest(key, self.joiner.join(parts).encode(), body)

    def headers(
        self,
        keys: Sequence[bytes],
        body: bytes,
        *,
        id: str,
        timestamp: int,
        type: str,
        nonce: str,
        attempt: int,
    ) -> dict[str, str]:
        """Return the headers of a signed request. Where only one signature fits, the first key makes it."""
        seconds = str(timestamp)
        signing = keys if self.many_signatures else keys[:1]
        headers = {
            self.id_header: id,
            self.timestamp_header: seconds,
            self.signature_header: " ".join(self.signature(k, body, id=id, timestamp=seconds) for k in signing),
        }
        if self.body_signature_header:
            headers[self.body_signature_header] = self._digest(keys[0], b"", body)
        if self.nonce_header:
            headers[self.nonce_header] = nonce
        if self.type_header:
            headers[self.type_header] = type
        if self.attempt_header:
            headers[self.attempt_header] = str(attempt)
        return headers

    def _digest(self, key: bytes, preamble: bytes, body: bytes) -> str:
        mac = hmac.new(key, preamble, "sha256")
        mac.update(body)
        text = mac.hexdigest() if self.encoding == "hex" else base64.b64encode(mac.digest()).decode()
        return self.signature_prefix + text


SCHEMES: Mapping[str, Scheme] = MappingProxyType(
    {
        "standard": Scheme(
            signature_header="webhook-signature",
            timestamp_header="webhook-timestamp",
            id_header="webhook-id",
            signature_prefix="v1,",
            encoding="base64",
            key_form="base64",
            signs_id=True,
            many_signatures=True,
        ),
        "rolchat": Scheme(
            signature_header="X-RolChat-Signature",
            timestamp_header="X-RolChat-Timestamp",
            id_header="X-RolChat-Event-Id",
            signature_prefix="sha256=",
            nonce_header="X-RolChat-Nonce",
        ),
        "rolchat-automation": Scheme(
            signature_header="X-RolChat-Signature-V2",
            timestamp_header="X-RolChat-Timestamp",
            id_header="X-RolChat-Delivery-Id",
            signature_prefix="sha256=",
            enveloped=False,
            body_signature_header="X-RolChat-Signature",
            attempt_header="X-RolChat-Attempt",
        ),
        "telm": Scheme(
            signature_header="X-Telm-Signature",
            timestamp_header="X-Telm-Timestamp",
            id_header="X-Telm-Delivery",
            signature_prefix="v1=",
            type_header="X-Telm-Event",
        ),
    }
)


def find_scheme(profile: str | Scheme) -> Scheme:
    """Return a built-in profile's scheme, or the scheme that was given."""
    if isinstance(profile, Scheme):
        return profile
    if profile not in SCHEMES:
        raise ValueError(f"there is no profile {profile!r}; give one of {', '.join(SCHEMES)}, or a Scheme")
    return SCHEMES[profile]
