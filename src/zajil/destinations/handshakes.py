"""Say why a TLS connection failed, from OpenSSL's words. libcurl and Python's `ssl` both pass those on."""

from typing import NamedTuple

from zajil.core.deliveries import AttemptCause

# The alerts that a server sends about a client's certificate (RFC 8446, section 6.2).
_ABOUT_THE_CERTIFICATE = (
    *("certificate required", "bad certificate", "unsupported certificate", "certificate revoked"),
    *("certificate expired", "certificate unknown", "unknown ca"),
)
_NOT_TLS = ("wrong version number", "packet length too long")


class Diagnosis(NamedTuple):
    cause: AttemptCause
    error: str


def from_words(words: str, *, has_certificate: bool) -> Diagnosis | None:
    """Return `None` unless the words alone show the cause."""
    if alert := next((it for it in _ABOUT_THE_CERTIFICATE if f"alert {it}" in words), None):
        return unwelcome_client(alert, has_certificate=has_certificate)
    if any(it in words for it in _NOT_TLS):
        return Diagnosis("tls_handshake", "The handshake failed, because this port does not speak TLS.")
    return None


def unwelcome_client(evidence: str, *, has_certificate: bool) -> Diagnosis:
    if has_certificate:
        return Diagnosis("client_certificate", f"The server refused the client certificate ({evidence}).")
    wanted = "The server asks for a client certificate, and this endpoint has none"
    return Diagnosis("client_certificate", f"{wanted} ({evidence}).")
