"""What the console calls Zajil's codes, and how it explains them. Templates translate each message as they show it."""

from collections.abc import Mapping

from zajil.core.profiles import BUILT_IN, Profile
from zajil.infra.advice import CAUSES as CAUSES
from zajil.infra.advice import Explanation
from zajil.infra.advice import explain_cause as explain_cause
from zajil.infra.advice import where_to_mend as where_to_mend
from zajil.infra.i18n import N_ as N_
from zajil.providers.guide import GUIDES

STATUSES = {
    "pending": N_("Pending"),
    "held": N_("Held"),
    "delivered": N_("Delivered"),
    "dead": N_("Dead"),
    "skipped": N_("Skipped"),
}

ROLES = {
    "operator": Explanation(N_("Operator"), N_("Does everything, in every account.")),
    "publisher": Explanation(N_("Publisher"), N_("Publishes events, and nothing else.")),
    "catalogue": Explanation(N_("Catalogue"), N_("Changes event types, and nothing else. It is for CI.")),
    "metrics": Explanation(N_("Metrics"), N_("Reads the metrics, and nothing else. It is for Prometheus.")),
    "owner": Explanation(N_("Owner"), N_("Does all that an admin does, and manages keys and settings.")),
    "admin": Explanation(N_("Admin"), N_("Manages endpoints, sources, secrets and dead letters.")),
    "viewer": Explanation(N_("Viewer"), N_("Reads endpoints and deliveries, but no secret.")),
    "plugin": Explanation(N_("Plugin"), N_("Reads and tests one endpoint.")),
}

_PROFILES = {
    "standard": N_("Standard Webhooks. Choose this unless your receiver expects another."),
    "rolchat": N_("RolChat plugins, with a nonce in every request."),
    "rolchat-automation": N_("RolChat automation, signed with the automation secret."),
    "telm": N_("Telm moderation events."),
    "standard-ed25519": N_("Standard Webhooks with a public key, so that your receiver holds no secret."),
    "svix": N_("For a receiver that was written for Svix."),
    "passthrough": N_("The requests of your sources as they came, for a handler written for the provider."),
}


def describe_profile(profile: Profile) -> str:
    return _PROFILES[profile.name] if profile.name in BUILT_IN else N_("Defined by the operator.")


MISSES = {
    "type": N_("It does not subscribe to this type."),
    "private": N_("The type is private, and the operator has not subscribed this endpoint to it."),
    "group": N_("It is limited to other groups."),
    "source": N_("It is limited to other sources."),
    "filter": N_("Its filter does not match."),
    "filter_failed": N_("Its filter takes too many steps on this event."),
    "not_named": N_("The event was sent to particular endpoints, and this is not one."),
    "sender": N_("It sent this event in itself."),
    "passthrough": N_("It gets the requests of sources, and not events."),
    "created_later": N_("It was added after the event."),
    "changed": N_("It matches now. Its settings have changed since, or the delivery is no longer kept."),
}

# Each in its own words, whatever the language of the page.
LANGUAGES = {"en": "English", "ar": "العربية"}

PERIODS = {"1h": N_("1 hour"), "24h": N_("24 hours"), "7d": N_("7 days"), "30d": N_("30 days")}

DISABLED_REASONS = {
    "manual": N_("Someone disabled it."),
    "gone": N_("It was disabled because the receiver asked for no more requests."),
    "failing": N_("It was disabled because it kept failing."),
}

WAITING_FOR = {
    "reply": N_("An attempt is in flight."),
    "endpoint_enabled": N_("It is sent once its endpoint is enabled, and any new URL is verified."),
    "earlier_delivery": N_("It waits for an earlier delivery with the same ordering key."),
    "rate_limit": N_(
        "It is due, and waits under the rate limit of its endpoint, or for a pause that the receiver asked for."
    ),
    "poll": N_("It waits for your program to poll."),
    "slot": N_("It is due, and is sent as soon as its endpoint has room."),
}

PROVIDERS = {name: guide.title for name, guide in GUIDES.items()}

CATEGORIES = {
    "sms": N_("Text messages and calls"),
    "whatsapp": N_("WhatsApp messages"),
    "payments": N_("Payments"),
    "apps": N_("App events"),
}

VERIFICATIONS = {
    "hmac": Explanation(N_("A signature"), N_("The provider signs each body with a shared secret.")),
    "token": Explanation(N_("A token"), N_("The provider sends a fixed value in a header, the URL or the body.")),
    "jwt": Explanation(N_("A signed token (JWT)"), N_("The provider sends a token that it signs with HS256.")),
    "basic": Explanation(N_("A user name and password"), N_("The provider sends them with each request.")),
    "none": Explanation(N_("Nothing"), N_("Unverified: anyone who knows the URL can make events.")),
}


def is_unverified(options: Mapping[str, object]) -> bool:
    return options.get("verify") == "none"


OUTCOMES = {"accepted": N_("Accepted"), "repeat": N_("Repeat"), "handshake": N_("Handshake"), "refused": N_("Refused")}

ACTORS = {"operator": N_("Operator"), "zajil": N_("Zajil")}

# What the audit log records beside an action, apart from an endpoint's own fields.
AUDIT_DETAILS = {
    "private": N_("Private"),
    "name": N_("Name"),
    "role": N_("Role"),
    "expires_at": N_("Expires"),
    "admin_emails": N_("E-mail addresses of the admins"),
    "locale": N_("Language"),
    "limits": N_("Limits"),
    "adapter": N_("Provider"),
    "credentials": N_("Credentials"),
    "has_basic_auth": N_("Password"),
    "default": N_("Default"),
    "shared": N_("Shared"),
    "overlap_seconds": N_("Overlap"),
    "endpoint_id": N_("Endpoint"),
    "event_id": N_("Event id"),
    "event_ids": N_("Events"),
    "type": N_("Event type"),
    "status": N_("Status"),
    "status_code": N_("Status code"),
    "cause": N_("Cause"),
    "reason": N_("Cause"),
    "options": N_("Options"),
    "tags_from": N_("Take tags from"),
    "schema": N_("Schema"),
    "example": N_("Example"),
    "include_older": N_("Include events from before the upgrade"),
    "count": N_("Count"),
    "format": N_("File format"),
    "since": N_("From"),
    "until": N_("Until"),
}

AUDIT_ACTIONS = {
    "account.created": N_("Created the account"),
    "account.changed": N_("Changed the account"),
    "account.deleted": N_("Deleted an account"),
    "automation_secret.viewed": N_("Viewed the automation secret"),
    "automation_secret.rotated": N_("Rotated the automation secret"),
    "delivery.retried": N_("Retried a delivery"),
    "delivery.replayed": N_("Replayed a delivery"),
    "delivery.cancelled": N_("Cancelled a delivery"),
    "deliveries.retried": N_("Retried deliveries in bulk"),
    "deliveries.replayed": N_("Replayed deliveries in bulk"),
    "deliveries.cancelled": N_("Cancelled deliveries in bulk"),
    "deliveries.exported": N_("Exported the log"),
    "endpoint.created": N_("Created an endpoint"),
    "endpoint.changed": N_("Changed an endpoint"),
    "endpoint.enabled": N_("Enabled an endpoint"),
    "endpoint.disabled": N_("Disabled an endpoint"),
    "endpoint.challenged": N_("Sent a challenge to an endpoint"),
    "endpoint.verified": N_("Verified the URL of an endpoint"),
    "endpoint.approved": N_("Approved the URL of an endpoint"),
    "endpoint.tested": N_("Tested an endpoint"),
    "endpoint.deleted": N_("Deleted an endpoint"),
    "event.erased": N_("Erased an event"),
    "attempt.expunged": N_("Removed the reply of a receiver"),
    "event.expunged": N_("Removed the data of an event"),
    "events.expunged": N_("Removed the data of every event"),
    "events.erased": N_("Erased events by tag"),
    "reject.retried": N_("Retried a rejected message"),
    "reject.discarded": N_("Discarded a rejected message"),
    "rejects.retried": N_("Retried rejected messages"),
    "rejects.discarded": N_("Discarded rejected messages"),
    "endpoint.backfilled": N_("Sent past events"),
    "payloads.searched": N_("Searched payloads"),
    "payloads.viewed": N_("Viewed payloads"),
    "portal_link.ended": N_("Ended a portal link"),
    "secret.viewed": N_("Viewed a secret"),
    "event_type.saved": N_("Saved an event type"),
    "event_type.version_saved": N_("Saved a version of an event type"),
    "event_type.version_deleted": N_("Deleted a version of an event type"),
    "event_type.deleted": N_("Deleted an event type"),
    "headers.viewed": N_("Viewed the values of headers"),
    "sign_in_link.created": N_("Created a sign-in link"),
    "key.created": N_("Created a key"),
    "key.deleted": N_("Deleted a key"),
    "portal_link.created": N_("Created a portal link"),
    "secret.rotated": N_("Rotated a secret"),
    "secret.previous_ended": N_("Ended earlier secrets"),
    "secret.revoked": N_("Revoked a secret"),
    "source.created": N_("Created a source"),
    "source.changed": N_("Changed a source"),
    "source.previous_credentials_ended": N_("Ended earlier credentials"),
    "source.requests_retried": N_("Verified refused requests again"),
    "source.requests_discarded": N_("Discarded refused requests"),
    "assignment.created": N_("Assigned a value of a shared source"),
    "assignment.deleted": N_("Removed an assignment"),
    "source.deleted": N_("Deleted a source"),
}

_WRONG_URL = N_("It went to a URL that is not quite right. Give the provider the one above.")
_REFUSALS = {
    "address_not_allowed": N_("It came from an address that the source does not allow."),
    "bad_credentials": N_("Its credentials are wrong. Check that the provider and the source have the same."),
    "bad_handshake": N_("The handshake of the provider could not be read."),
    "bad_signature": N_("Its signature does not match. Check the credentials, and the URL at the provider."),
    "bad_timestamp": N_("Its timestamp is missing or cannot be read."),
    "credentials_requested": N_("It had no credentials, so they were asked for."),
    "malformed_body": N_("Its body could not be read."),
    "method_not_allowed": N_("It used the wrong HTTP method. Change that at the provider."),
    "missing_signature": N_("It was not signed. Turn signing on at the provider."),
    "no_credentials": N_("The source had no credentials yet. Edit it, and give them."),
    "wrong_adapter": _WRONG_URL,
    "wrong_category": _WRONG_URL,
    "stale_timestamp": N_("Its timestamp is too far from the present. Check the clocks."),
    "too_large": N_("Its body is over the size limit."),
}
_NOT_TAKEN = N_("Zajil could not take it at that moment.")


def explain_refusal(code: str) -> str:
    return _REFUSALS.get(code, _NOT_TAKEN)
