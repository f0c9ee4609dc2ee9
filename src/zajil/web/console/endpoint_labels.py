"""What the console calls each of an endpoint's settings, on its form, on its page and in the audit log."""

from typing import NamedTuple

from zajil.core.endpoint_settings import Credentials, Settings, settings_of
from zajil.web.console.wording import N_


class Label(NamedTuple):
    title: str
    hint: str | None = None
    placeholder: str = ""


LABELS = {
    "url": Label(N_("URL")),
    "destination": Label(N_("Destination")),
    "credentials": Label(N_("Credentials")),
    "profile": Label(N_("Profile")),
    "description": Label(N_("Description")),
    "event_types": Label(N_("Event types")),
    "event_versions": Label(N_("Event versions")),
    "group_ids": Label(
        N_("Groups"), N_("One id on each line, or with commas between them. Leave this blank for every group.")
    ),
    "headers": Label(
        N_("Headers"),
        N_("One on each line. Their values are encrypted, and never shown again."),
        "Authorization: Bearer …",
    ),
    "internal": Label(
        N_("Internal"), N_("One of your own services, which may be on a private network that you have allowed.")
    ),
    "all_accounts": Label(
        N_("Events of all accounts"),
        N_("It gets every account's matching events, and no customer sees it. This cannot be changed later."),
    ),
    "max_body_bytes": Label(N_("Largest body, in bytes")),
    "allowed_source_ips": Label(
        N_("Allowed addresses"),
        N_("Where this plugin may send events in from. Leave this blank for anywhere."),
        "203.0.113.0/24",
    ),
    "max_concurrency": Label(N_("Requests at once"), placeholder="64"),
    "max_requests_per_second": Label(N_("Requests a second")),
    "batch": Label(
        N_("Events in a batch"),
        N_("Leave this blank to send each event alone. Only the standard profiles have batches."),
    ),
    "kind": Label(N_("Kind")),
    "filter": Label(
        N_("Content filter"),
        N_("Only events that match this JSON are delivered. The page of the endpoint has an editor for it."),
        '{"data": {"total": {"$gt": 100}}}',
    ),
    "transformation": Label(N_("Transformation")),
    "variables": Label(
        N_("Variables"),
        N_("One on each line. The code reads them from webhook.env. Values are encrypted, and never shown again."),
        "API_KEY: …",
    ),
    "oauth2": Label(N_("OAuth2 access token")),
    "tls": Label(N_("TLS certificates")),
    "source_ids": Label(N_("Sources")),
    "uid": Label(N_("Your own id"), N_("What your systems call it. No two may share one.")),
    "metadata": Label(
        N_("Metadata"), N_("A JSON object whose values are text. It is never delivered."), '{"team": "billing"}'
    ),
    "ordered": Label(N_("Deliver in order"), N_("Events with the same ordering key wait for one another.")),
}

_POSITIONS = {name: position for position, name in enumerate(LABELS)}
SETTINGS = sorted(settings_of(Settings, Credentials), key=lambda setting: _POSITIONS.get(setting.name, len(LABELS)))
"""In the order of their labels, which is their order on a page."""
