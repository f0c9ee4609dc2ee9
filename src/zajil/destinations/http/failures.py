"""Name the cause of an exchange that brought no status."""

import os
import re
from typing import Literal

import pycurl

from zajil.destinations import handshakes
from zajil.destinations.base import Outcome
from zajil.destinations.http.connection import E_WEIRD_SERVER_REPLY, Connection, Ending
from zajil.destinations.http.exchanges import TOO_LONG

Step = Literal["connect", "tls", "wait"]

_CLOSED = (pycurl.E_GOT_NOTHING, pycurl.E_SEND_ERROR, pycurl.E_RECV_ERROR, pycurl.E_PARTIAL_FILE)
_NOT_HTTP = (pycurl.E_UNSUPPORTED_PROTOCOL, E_WEIRD_SERVER_REPLY, *TOO_LONG)


def timed_out(seconds: float) -> Outcome:
    return Outcome(cause="timeout", error=f"No reply came within {seconds:g} s.")


def explain(
    connection: Connection, ending: Ending | None, step: Step, *, host: str, port: int, os_error: int, seconds: float
) -> Outcome:
    """`step` is the last one that was begun."""
    code, words = ending or Ending(pycurl.E_GOT_NOTHING)
    words = words.rstrip(".")
    if code == pycurl.E_OPERATION_TIMEDOUT:
        if step != "wait":
            what = "No connection" if step == "connect" else "No TLS handshake"
            return Outcome(cause="timeout", error=f"{what} was made with {host}:{port} within {seconds:g} s.")
        return timed_out(seconds)
    if code == pycurl.E_PEER_FAILED_VERIFICATION:
        return Outcome(cause="tls", error=f"The certificate of {host} was refused: {_refusal(words)}.")
    if code == pycurl.E_SSL_CACERT_BADFILE:
        advice = "Install the system's CA certificates, or set ZAJIL_CA_FILE."
        return Outcome(cause="internal", error=f"No certificate authority could be loaded. {advice}")
    if code == pycurl.E_COULDNT_CONNECT or step == "connect":
        # libcurl's own words could show the address, which would map the operator's network for a customer.
        reason = os.strerror(os_error) if os_error else "every address failed"
        return Outcome(cause="connection", error=f"Could not connect to {host}:{port}: {reason}.")
    if found := _diagnose_tls(connection, code, words, step):
        return Outcome(cause=found.cause, error=found.error)
    if step == "tls":
        return Outcome(cause="tls_handshake", error=f"The TLS handshake with {host} failed: {_plainly(words)}.")
    if "SSL routines" in words and "unexpected eof" not in words:
        return Outcome(cause="connection", error=f"The TLS connection failed: {_plainly(words)}.")
    if code in _NOT_HTTP or (code == pycurl.E_RECV_ERROR and "large" in words):
        return Outcome(cause="connection", error="The reply was not valid HTTP, or went on too long without a status.")
    if code in _CLOSED:
        return Outcome(cause="connection", error="The connection closed before a reply came.")
    return Outcome(cause="connection", error=f"The request failed: {words}.")


def _diagnose_tls(connection: Connection, code: int, words: str, step: Step) -> handshakes.Diagnosis | None:
    """Under TLS 1.3, a receiver judges the client's certificate only once the request is on its way."""
    if connection.head or not connection.traced:
        return None
    has_certificate = connection.route.has_certificate
    if found := handshakes.from_words(words, has_certificate=has_certificate):
        return found
    was_turned_away = connection.certificate_asked_for and not connection.handshake_accepted
    if was_turned_away and (step == "tls" or code in _CLOSED):
        return handshakes.unwelcome_client(_plainly(words), has_certificate=has_certificate)
    return None


def _plainly(words: str) -> str:
    """Leave out OpenSSL's error numbers and the names of its functions."""
    found = re.search(r"SSL routines:[^:]*:(?:\S+ (?=alert))?([^,]+)", words)
    return found[1] if found and "unexpected eof" not in words else "the connection was closed"


def _refusal(words: str) -> str:
    if "subject name" in words:
        return "Hostname mismatch, it was issued for another name"
    return words.rpartition(": ")[2]
