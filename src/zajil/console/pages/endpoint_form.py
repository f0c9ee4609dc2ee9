"""Between an endpoint and the text of its form."""

from collections.abc import Collection
from typing import Any

from zajil.actions.endpoint_models import Endpoint, EndpointChange, NewEndpoint
from zajil.console.forms import Initial, TypedForm, given
from zajil.domain.errors import Invalid


def initial_text(endpoint: Endpoint, catalogued: Collection[str]) -> Initial:
    return {
        "url": endpoint.url,
        "description": endpoint.description,
        "picked_types": [type for type in endpoint.event_types if type in catalogued],
        "event_types": ", ".join(type for type in endpoint.event_types if type not in catalogued),
        "group_ids": "\n".join(map(str, endpoint.group_ids)),
        "headers": "\n".join(f"{name}: {masked}" for name, masked in endpoint.headers.items()),
        "allowed_source_ips": "\n".join(endpoint.allowed_source_ips),
        "max_body_bytes": endpoint.max_body_bytes,
        "max_concurrency": endpoint.max_concurrency,
        "max_requests_per_second": str(endpoint.max_requests_per_second or "").removesuffix(".0"),
        "ordered": endpoint.ordered,
        "internal": endpoint.internal,
    }


def read_new(form: TypedForm) -> NewEndpoint:
    fixed_at_creation = {name: form.text(name) for name in ("id", "profile", "secret")}
    return NewEndpoint(**given(**fixed_at_creation, **_fields(form)))


def read_change(form: TypedForm) -> EndpointChange:
    """Only what was edited is sent, so the audit log names just that."""
    changed = {name for name in _fields(form) if form.changed(name)}
    if form.changed("picked_types"):
        changed.add("event_types")
    if form.changed("url") and form.text("headers"):
        # A new origin would drop the stored headers unseen. Sent along, they are asked for again instead.
        changed.add("headers")
    return EndpointChange(**{name: value for name, value in _fields(form).items() if name in changed})


def _fields(form: TypedForm) -> dict[str, Any]:
    return {
        "url": form.text("url") or "",
        "description": form.prose("description"),
        "event_types": list(dict.fromkeys(form.ticked("picked_types") + form.words("event_types"))),
        "group_ids": form.lines("group_ids"),
        "headers": _headers(form),
        "allowed_source_ips": form.words("allowed_source_ips"),
        "max_body_bytes": form.number("max_body_bytes") or NewEndpoint.model_fields["max_body_bytes"].default,
        "max_concurrency": form.number("max_concurrency"),
        "max_requests_per_second": form.number("max_requests_per_second"),
        "ordered": "ordered" in form,
        "internal": "internal" in form,
    }


def _headers(form: TypedForm) -> dict[str, str]:
    headers = {}
    for number, line in enumerate(form.lines("headers"), start=1):
        name, colon, value = (part.strip() for part in line.partition(":"))
        if not colon or name in headers:
            fault = "repeats a name. Keep one" if colon else "has no colon. Write it like X-Team: billing"
            raise Invalid(f"Header {number} {fault}.", field="headers", code="invalid_header")
        headers[name] = value
    return headers
