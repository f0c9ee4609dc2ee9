"""The rules for an endpoint's own headers."""

import re
from collections.abc import Mapping

from zajil.core.errors import Invalid
from zajil.core.profiles import Profile
from zajil.core.versions import VERSION_HEADER

_HEADER_NAME = re.compile(r"[!#$%&'*+.^_`|~0-9A-Za-z-]{1,100}")
_HEADER_VALUE = re.compile(r"[^\x00-\x08\x0a-\x1f\x7f\ud800-\udfff]{0,4096}")

OWNED_BY_HTTP = frozenset(
    {
        *("host", "content-length", "content-encoding", "transfer-encoding", "expect", "trailer", "te"),
        *("connection", "keep-alive", "upgrade"),
        *("proxy-connection", "proxy-authorization", "proxy-authenticate"),
        *("content-type", "user-agent"),
    }
)
"""A profile may not name one of these as a header of its own."""

_REPLACEABLE = frozenset({"content-type"})


def signature_headers(profile: Profile) -> list[str]:
    scheme = profile.scheme
    second_name = scheme.also_sent_as[2] if scheme.also_sent_as else None
    return [name for name in (scheme.signature_header, scheme.body_signature_header, second_name) if name]


def profile_headers(profile: Profile) -> list[str]:
    scheme = profile.scheme
    others = (
        scheme.timestamp_header,
        scheme.id_header,
        scheme.nonce_header,
        scheme.type_header,
        scheme.attempt_header,
        *(scheme.also_sent_as or ())[:2],
    )
    return [*signature_headers(profile), *filter(None, others)]


def check_custom_headers(headers: Mapping[str, str], profile: Profile) -> None:
    reserved = (OWNED_BY_HTTP - _REPLACEABLE) | {name.lower() for name in profile_headers(profile)}
    seen = set()
    for name, value in headers.items():
        if not _HEADER_NAME.fullmatch(name):
            raise _invalid("A name may hold letters, digits and dashes, but no space or colon.")
        if name.lower() in reserved:
            raise _invalid(f"{name} is set by HTTP or by the {profile.name} profile. Remove it.")
        if name.lower() == VERSION_HEADER:
            raise _invalid(f"{name} is set by Zajil. Remove it.")
        if name.lower() in seen:
            raise _invalid(f"{name} is given twice. Keep one.")
        if not _HEADER_VALUE.fullmatch(value):
            raise _invalid(f"The value of {name} must be one line of at most 4,096 characters.")
        seen.add(name.lower())


def _invalid(detail: str) -> Invalid:
    return Invalid(detail, field="headers", code="invalid_header")
