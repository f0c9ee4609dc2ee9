"""Notices: what an account's admins, or the operator, must hear of. Each is shown in the console and mailed."""

import re
from collections.abc import Mapping
from typing import NamedTuple

from zajil.core.clock import SECOND, Micros, rfc3339
from zajil.core.urls import origin
from zajil.infra.i18n import Locale, translations


class Wording(NamedTuple):
    subject: str
    body: str


_HELD = (
    "Its deliveries are held for up to 30 days. Fix the cause, then send all that it missed from its page. "
    "Enabling it alone sends those that are held, but no dead letters."
)

WORDINGS = {
    "endpoint.gone": Wording(
        "Webhook endpoint {endpoint_id} was disabled",
        "The endpoint {endpoint_id} at {origin} answered {status_code}, which asks for no more requests, "
        f"so it was disabled.\n\n{_HELD}",
    ),
    "endpoint.failing": Wording(
        "Webhook endpoint {endpoint_id} was disabled",
        "The endpoint {endpoint_id} at {origin} has been failing since {since}, so it was disabled. "
        f"Failed attempts in a row: {{failure_count}}.\n\n{_HELD}",
    ),
    "endpoint.outage": Wording(
        "Webhook endpoint {endpoint_id} is failing",
        "Events have not been reaching the endpoint {endpoint_id} at {origin} since {since}.\n\n"
        "Fix the cause, then send all that it missed from its page.",
    ),
    "endpoint.unverified": Wording(
        "Webhook endpoint {endpoint_id} has not been verified",
        "The address of the endpoint {endpoint_id} at {origin} has not been verified, so its deliveries are held.\n\n"
        "Its page says what is needed. They are sent once it is verified.",
    ),
    "secret.revoked": Wording(
        "The secret of webhook endpoint {endpoint_id} was revoked",
        "{actor} revoked the secret of the endpoint {endpoint_id} at {origin}, and was shown a new one.\n\n"
        "The receiver will refuse deliveries until it has the new secret. Update it, then replay any dead letters. "
        "If you did not expect this, check the audit log.",
    ),
    "certificate.expiring": Wording(
        "A certificate of webhook endpoint {endpoint_id} expires soon",
        "The certificate {subject} of the endpoint {endpoint_id} at {origin} expires at {expires_at}.\n\n"
        "Deliveries that need it will fail from then on. Save a new one in the endpoint's TLS settings.",
    ),
    "key.expiring": Wording(
        "The API key {key} expires soon",
        "The API key {key}, whose id is {key_id}, expires at {expires_at}.\n\n"
        "Whatever uses it is refused from then on. Make a new key, put it in this one's place, then delete this one.",
    ),
    "version.deprecated": Wording(
        "Version {version} of the event {type} is deprecated",
        "These webhook endpoints receive {type} in version {version}: {endpoints}. "
        "Move them to version {current} by {date}.\n\n"
        "Each endpoint's page shows what would change. Update the receiver first, then move the endpoint there.",
    ),
    "consumer.rejected": Wording(
        "The consumer {consumer} rejected messages",
        "Messages that could not be published: {count}.\n\n"
        "They are kept, each with its reason, among the console's rejects.",
    ),
    "outbox.rejected": Wording(
        "Rows in the outbox were rejected",
        "Rows that could not be published: {count}. The first reason was: {reason}\n\n"
        "They are kept, each with its reason, among the console's rejects and in the table zajil.outbox_rejected.",
    ),
}

# What stands for an `actor` that is only an id, by its kind and by whether the notice has an `actor_name` too.
UNNAMED_ACTORS = {
    ("operator", False): "The operator",
    ("key", False): "Whoever holds the key {actor}",
    ("key", True): "Whoever holds the key {actor_name}",
    ("link", False): "Someone signed in to the portal",
    ("link", True): "Someone signed in to the portal with a link from {actor_name}",
}
_ONLY_AN_ID = re.compile(r"operator|(key|link)_[0-9A-Z]{26}")


_SEE_ITS_PAGE = "Its page shows whether it has missed any events."
SEQUELS = {
    "recovered": Wording("Webhook endpoint {endpoint_id} was failing, and has recovered", _SEE_ITS_PAGE),
    "enabled": Wording("Webhook endpoint {endpoint_id} was disabled, and is enabled again", _SEE_ITS_PAGE),
    "verified": Wording("Webhook endpoint {endpoint_id} has been verified", _SEE_ITS_PAGE),
    "renewed": Wording("An expiring certificate of webhook endpoint {endpoint_id} is no longer in use", _SEE_ITS_PAGE),
    "deleted": Wording("Webhook endpoint {endpoint_id} was in trouble, and has been deleted", "Nothing is left to do."),
}
"""What the console shows in place of a notice that no longer holds."""

DETAILS = {
    "account": "Account: {}",
    "description": "Endpoint: {}",
    "cause": "Cause: {}",
    "link": "Open the page: {}",
}
"""The lines that follow a notice in its mail."""


def about_endpoint(id: str, url: str) -> dict[str, str]:
    """The path is left out: in some services' URLs it is the credential."""
    return {"endpoint_id": id, "origin": origin(url)}


def about_failures(id: str, url: str, *, count: int, since: Micros) -> dict[str, str]:
    return about_endpoint(id, url) | {"failure_count": str(count), "since": rfc3339(since - since % SECOND)}


def about_cause(cause: str | None, status_code: int | None) -> dict[str, str]:
    return {name: str(value) for name, value in (("cause", cause), ("status_code", status_code)) if value}


def wording_of(kind: str, facts: Mapping[str, str], locale: Locale) -> Wording:
    """Return the translated templates, with their placeholders not yet filled in."""
    translated, actor = translations(locale, "notices").gettext, "{actor}"
    if _ONLY_AN_ID.fullmatch(id := facts.get("actor", "")):
        actor = translated(UNNAMED_ACTORS[id.partition("_")[0], "actor_name" in facts])
    return Wording(*(translated(text).replace("{actor}", actor) for text in (WORDINGS | SEQUELS)[kind]))


def word(kind: str, facts: Mapping[str, str], locale: Locale) -> Wording:
    templates = wording_of(kind, facts, locale)
    if locale == "ar":
        # Isolated, so that ids and URLs keep their own direction inside right-to-left text.
        facts = {name: f"\u2066{value}\u2069" for name, value in facts.items()}
    return Wording(*(text.format_map(facts) for text in templates))
