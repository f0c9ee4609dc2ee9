"""What each cause of failure means, and what to do about it. The console and mail translate it as they show it."""

import re
from typing import Literal, NamedTuple

from zajil.infra.i18n import N_


class Explanation(NamedTuple):
    title: str
    advice: str


CAUSES = {
    "http_status": Explanation(
        N_("The receiver refused it"), N_("Only a 2xx status is success. Read the reply to see why it was refused.")
    ),
    "timeout": Explanation(
        N_("The receiver did not answer in time"), N_("Open a delivery to see where the time went.")
    ),
    "dns": Explanation(
        N_("The host name was not found"), N_("Check the spelling of the URL, and that its name is in public DNS.")
    ),
    "connection": Explanation(
        N_("The connection failed"),
        N_("Check that the receiver is running, that the port is right, and that no firewall is in the way."),
    ),
    "tls": Explanation(
        N_("The secure connection failed"),
        N_(
            "Check that the certificate is in date, names this host, and is served with its whole chain. "
            "If its authority is your own, give that to the endpoint."
        ),
    ),
    "tls_handshake": Explanation(
        N_("No secure connection could be agreed"),
        N_("Check that this port speaks TLS 1.2 or later. If it has no TLS, correct the port or the scheme."),
    ),
    "client_certificate": Explanation(
        N_("The client certificate is missing or was refused"),
        N_("Give the endpoint a client certificate that is in date, from an authority that the server trusts."),
    ),
    "blocked_address": Explanation(
        N_("The address is not allowed"),
        N_("Zajil sends only over HTTPS to public addresses. Change the URL, or ask the operator about private ones."),
    ),
    "unverified": Explanation(
        N_("The address has not been verified"),
        N_("A receiver must echo the challenge. Requests then go only to the host of the endpoint's own URL."),
    ),
    "body_too_large": Explanation(
        N_("The body is over the size limit"),
        N_("Raise the largest body in the settings of the endpoint. A queue may have a lower limit of its own."),
    ),
    "internal": Explanation(
        N_("Zajil could not make the request"), N_("The receiver is not at fault. Ask the operator to check the log.")
    ),
    "endpoint_disabled": Explanation(
        N_("The endpoint stayed disabled"), N_("It was held for 30 days. Enable the endpoint, then replay it.")
    ),
    "transformation_failed": Explanation(
        N_("The transformation failed"), N_("Nothing was sent. Fix its code, then replay this.")
    ),
    "oauth2": Explanation(
        N_("No access token could be had"),
        N_("Check the token URL, the client id and the client secret, and that the token server is running."),
    ),
    "proxy": Explanation(
        N_("The proxy of Zajil failed"), N_("The receiver is not at fault. Ask the operator to check the proxy.")
    ),
    "rejected": Explanation(
        N_("Your program reported a failure"), N_("It polled this, and acknowledged it as failed. Check its logs.")
    ),
    "wrong_credentials": Explanation(
        N_("The credentials were refused"), N_("Set the credentials of the endpoint again, and check its region.")
    ),
    "no_such_destination": Explanation(
        N_("The destination does not exist"), N_("Create it, or correct its name in the settings of the endpoint.")
    ),
    "not_permitted": Explanation(
        N_("Writing there is not permitted"), N_("Give these credentials the right to write to the destination.")
    ),
    "throttled": Explanation(
        N_("The service asked for fewer messages"), N_("Raise its quota, or give the endpoint a rate limit.")
    ),
    "invalid_message": Explanation(
        N_("The service cannot take this message"), N_("Reshape it with a transformation, then replay it.")
    ),
    "service_error": Explanation(
        N_("The service reported an error"), N_("This often passes by itself. Read the error if it does not.")
    ),
    "filter_failed": Explanation(
        N_("The filter could not finish"),
        N_("Nothing was sent. Make the filter simpler, then replay this. It is sent only if it matches."),
    ),
    "not_polled": Explanation(
        N_("Nobody polled for it"),
        N_("Start the program that polls, and check its key. What has waited for 30 days must then be replayed."),
    ),
    "cancelled": Explanation(N_("Someone cancelled it"), N_("Replay it if it should be sent after all.")),
}

_BY_STATUS_CODE = {
    range(300, 400): Explanation(
        N_("The receiver redirected"), N_("Redirects are never followed. Change the URL to the final address.")
    ),
    (400, 422): Explanation(
        N_("The receiver found the request invalid"),
        N_("Read its reply, and its logs. Check that it expects this profile and this type of event."),
    ),
    (401, 403): Explanation(
        N_("The receiver rejected the signature or credentials"),
        N_("Check that it has the current secret, and that it verifies the raw bytes of the body."),
    ),
    (404, 405): Explanation(
        N_("Nothing takes webhooks at this URL"), N_("Check the path in the URL, and that it accepts POST requests.")
    ),
    (410,): Explanation(
        N_("The receiver asked for no more requests"),
        N_("If it should still get them, fix it or change the URL, and check that the endpoint is enabled."),
    ),
    (413,): Explanation(N_("The body is too large for the receiver"), N_("Raise the limit in its server or proxy.")),
    (429,): Explanation(
        N_("The receiver is getting too many requests"), N_("Set a rate limit in the settings of the endpoint.")
    ),
    range(500, 600): Explanation(
        N_("The receiver had an error"), N_("Its server or proxy failed. Read the reply, and check its logs.")
    ),
}


_TOO_SLOW = CAUSES["timeout"]._replace(advice=N_("Have it answer 2xx at once, and do slow work afterwards."))
_UNREACHED = Explanation(
    N_("No connection was made in time"), N_("Check the host and the port, and that no firewall drops the packets.")
)
# The causes that mean something else for each kind of endpoint. Every other kind is a queue or a bucket.
_BY_KIND = {
    "http": {
        "timeout": CAUSES["timeout"]._replace(
            advice=N_("Check that it can be reached, and that it answers 2xx before it does slow work.")
        )
    },
    "polling": {
        "timeout": Explanation(
            N_("The lease ran out"),
            N_("Your program polled it, and did not acknowledge it in time. Poll fewer, or ask for a longer lease."),
        )
    },
}
_FOR_A_QUEUE = {
    "timeout": Explanation(
        N_("The service did not answer in time"), N_("Check its address, and that it is running and can be reached.")
    ),
    "blocked_address": CAUSES["blocked_address"]._replace(
        advice=N_(
            "Zajil connects only with TLS to public addresses. Change that, or ask the operator about private ones."
        )
    ),
}
# Receivers answer 400 for anything, so only the reply can point to one of these.
_BY_REPLY = {
    r"plain HTTP request was sent to HTTPS|HTTP request to an HTTPS": N_(
        "This port expects HTTPS. Start the URL with https."
    ),
    r"timestamp.{0,40}(old|new|toleran|expired|future)|stale.timestamp|clock": N_(
        "Its reply speaks of the time. Check its clock, and that it expects this profile."
    ),
    r"signature|\bhmac\b": N_("Check that it has the current secret, and that it verifies the raw bytes of the body."),
}


def explain_cause(
    cause: str, status_code: int | None, kind: str | None = None, *, reply: str = "", was_reached: bool | None = None
) -> Explanation:
    """The more that is given of the endpoint and the attempt, the more exact the advice."""
    if cause == "http_status":
        said = next((said for codes, said in _BY_STATUS_CODE.items() if status_code in codes), CAUSES[cause])
        hints = (advice for words, advice in _BY_REPLY.items() if re.search(words, reply, re.IGNORECASE))
        return said._replace(advice=next(hints, said.advice)) if status_code in (400, 401, 403, 422) else said
    if cause == "timeout" and kind == "http" and was_reached is not None:
        return _TOO_SLOW if was_reached else _UNREACHED
    return (_BY_KIND.get(kind, _FOR_A_QUEUE) if kind else {}).get(cause, CAUSES[cause])


Place = Literal["edit", "tls", "oauth2", "filter", "transformation", "endpoint"]

_PLACES: dict[str, Place | None] = {
    "tls": "tls",
    "client_certificate": "tls",
    "oauth2": "oauth2",
    "filter_failed": "filter",
    "transformation_failed": "transformation",
    "invalid_message": "transformation",
    **dict.fromkeys(("unverified", "endpoint_disabled", "not_polled"), "endpoint"),
    **dict.fromkeys(("internal", "proxy", "cancelled", "rejected"), None),
}


def where_to_mend(cause: str, status_code: int | None, kind: str) -> Place | None:
    """Return which of the endpoint's forms holds the setting at fault. `endpoint` is its own page."""
    if (cause, kind) == ("timeout", "polling") or (cause == "http_status" and status_code in (401, 403)):
        return "endpoint"
    place = _PLACES.get(cause, "edit")
    # A queue's certificates are among its other settings.
    return "edit" if place == "tls" and kind != "http" else place
