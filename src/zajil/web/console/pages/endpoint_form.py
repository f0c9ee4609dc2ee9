"""Between an endpoint and the text of its form. Each setting is read and shown by its type."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from zajil.core import urls
from zajil.core.endpoint_settings import OPERATOR_ONLY, Credentials, FixedSettings, Setting, refused_by
from zajil.core.errors import NotFound
from zajil.core.profiles import Profiles
from zajil.destinations.kinds import KINDS
from zajil.manage.endpoints.models import Endpoint, EndpointChange, NewEndpoint
from zajil.manage.endpoints.rules import EndpointRules, fits, takes_batches
from zajil.web.console.editing import EXACT_JSON, NUMBER, OBJECT, PROSE, TEXT, TICK, WORDS, Edit, Kind, nested, read_all
from zajil.web.console.endpoint_labels import SETTINGS
from zajil.web.console.forms import TypedForm
from zajil.web.console.mistakes import Mistake
from zajil.web.console.pages.destination_form import inputs_for
from zajil.web.console.visit import Visit
from zajil.web.console.wording import N_

_PASSWORD_WOULD_GO = N_(
    "The stored password does not follow to another scheme, host or port. Write it into the URL again, or remove it."
)
_AUTHENTICATION_WOULD_GO = N_(
    "The OAuth2 and TLS settings do not follow to another scheme, host or port. Remove them, and set them up again."
)
_CREDENTIALS_WOULD_GO = N_("The stored credentials do not follow to another host. Give them again.")
_VALUE_WOULD_GO = N_(
    "What is stored here does not follow to another scheme, host or port. Type it again, or remove it."
)


_OWN_PAGES = ("event_versions", "filter", "transformation", "oauth2", "tls")
_DRAWN_FROM_THE_KIND = ("destination", "credentials")
_BATCH = {"batch.max_events": NUMBER, "batch.max_wait_seconds": NUMBER}


def chosen_kind(visit: Visit, rules: EndpointRules, endpoint: Endpoint | None) -> str:
    if endpoint:
        return endpoint.kind
    offered = rules.kinds(in_portal=visit.is_customer)
    if (kind := visit.request.query_params.get("kind") or offered[0]) not in offered:
        raise NotFound("There is no such kind of endpoint here.")
    return kind


def offered(visit: Visit, rules: EndpointRules, endpoint: Endpoint | None) -> list[Setting]:
    """Return the fields that this user's form has. A new endpoint's has the filter, so that no event gets past it."""
    kind = chosen_kind(visit, rules, endpoint)
    left_out = {"kind", *_OWN_PAGES, *_DRAWN_FROM_THE_KIND, *refused_by(kind)}
    if kind == "polling":
        left_out.add("internal")
    profile = endpoint and rules.profiles.get(endpoint.profile)
    if not takes_batches(kind) or (profile and not profile.takes_batches):
        left_out.add("batch")
    if endpoint is None:
        left_out.remove("filter")
        if visit.path("account") != visit.site.operator_account:
            left_out.add("all_accounts")
    if not (endpoint and endpoint.variables):
        # They are first set beside the code. After that they are here too, since a new origin needs them typed again.
        left_out.add("variables")
    return [
        field
        for field in SETTINGS
        if field.name not in left_out
        and not (endpoint and field.name in FixedSettings.model_fields)
        and (field.name not in OPERATOR_ONLY or visit.may("OPERATE"))
    ]


def start_new(visit: Visit, rules: EndpointRules) -> TypedForm:
    defaults = {field.name: field.default for field in SETTINGS if field.type in ("flag", "text")}
    defaults |= {each.name: each.default for each in inputs_for(chosen_kind(visit, rules, None), rules)}
    return visit.form(defaults | {"profile": _usual_profile(visit, rules)})


def offered_profiles(visit: Visit, rules: EndpointRules) -> Profiles:
    """Those that this user's new endpoint may have."""
    known, kind = rules.profiles, chosen_kind(visit, rules, None)
    fitting = {name: profile for name, profile in known.items() if fits(profile, kind)}
    if not visit.is_customer:
        return fitting
    names = visit.portal.profiles or [rules.default_profile if rules.default_profile in fitting else "standard"]
    return {name: fitting[name] for name in names if name in fitting}


def _usual_profile(visit: Visit, rules: EndpointRules) -> str:
    usual, offered = rules.default_profile, offered_profiles(visit, rules)
    return usual if usual in offered else next(iter(offered), usual)


def read_new(visit: Visit, rules: EndpointRules, form: TypedForm) -> NewEndpoint:
    kind = chosen_kind(visit, rules, None)
    values = nested(read_all(form, _fields(visit, rules, None) | {"id": TEXT, "secret": TEXT}))
    if kind in KINDS:
        values.setdefault("destination", {})
    if "batch" in values:
        values["batch"] = _read_batch(form, values["batch"])
    if not form.text("max_body_bytes"):
        values.pop("max_body_bytes", None)  # The profile decides.
    values["profile"] = form.text("profile") or _usual_profile(visit, rules)
    if visit.is_customer and values["profile"] not in offered_profiles(visit, rules):
        raise Mistake(N_("This portal does not offer this."), field="profile")
    return NewEndpoint(**values | {"kind": kind})


def start_edit(visit: Visit, rules: EndpointRules, endpoint: Endpoint) -> Edit:
    return visit.edit(_fields(visit, rules, endpoint), endpoint)


def _fields(visit: Visit, rules: EndpointRules, endpoint: Endpoint | None) -> dict[str, Kind]:
    own = {each.name: each.kind for each in inputs_for(chosen_kind(visit, rules, endpoint), rules)}
    kinds = own | {field.name: _kind(field, endpoint) for field in offered(visit, rules, endpoint)}
    if kinds.pop("batch", None):
        kinds |= _BATCH
    return kinds


def _read_batch(form: TypedForm, typed: Mapping[str, Any]) -> dict[str, Any] | None:
    """Without a number of events there are no batches. A wait that was there before goes with them."""
    given: dict[str, Any] = nested(read_all(form, _BATCH)).get("batch", {})
    if typed.get("max_wait_seconds") and "max_events" not in given:
        raise Mistake(N_("A wait is for a batch. Give its number of events, or no wait."), field="batch.max_events")
    return given if "max_events" in given else None


def read_change(form: Edit, endpoint: Endpoint) -> dict[str, Any]:
    changes = nested(form.changes())
    if "batch" in changes:
        changes["batch"] = _read_batch(form, changes["batch"])
    if "remove_basic_auth" in form:
        changes["has_basic_auth"] = False
    if "remove_authentication" in form:
        changes |= {name: None for name in ("oauth2", "tls") if getattr(endpoint, name)}
    return changes


def require_nothing_dropped(rules: EndpointRules, change: EndpointChange, present: Endpoint) -> None:
    """A new origin clears what was stored for the old one. That is asked about, and never done unseen."""
    given = change.model_fields_set
    reach = rules.reach(internal=change.internal if "internal" in given else present.internal)
    if "destination" in given:
        wanted = urls.CheckedUrl(
            rules.place_after(present.kind, present.destination, change.destination, reach)["url"], None
        )
    elif "url" in given:
        wanted = urls.parse(change.url, reach)
    else:
        return
    if urls.origin(wanted.url) == urls.origin(present.url):
        return
    if present.has_basic_auth and wanted.basic_auth is None and "has_basic_auth" not in given:
        raise Mistake(_PASSWORD_WOULD_GO, field="url")
    for name in Credentials.model_fields:
        if name not in given and getattr(present, name):
            if name in _OWN_PAGES:
                raise Mistake(_AUTHENTICATION_WOULD_GO, field="remove_authentication")
            raise Mistake(_CREDENTIALS_WOULD_GO if name == "credentials" else _VALUE_WOULD_GO, field=name)


def _kind(field: Setting, endpoint: Endpoint | None) -> Kind:
    if field.name == "group_ids":
        return _groups(endpoint.group_ids if endpoint else [])
    if field.name == "description":
        return PROSE
    if field.type == "object":
        return EXACT_JSON
    # Unlike a header, a mapping in the clear may hold any name and any text, which lines cannot.
    is_free = field.type == "mapping" and field.name not in Credentials.model_fields
    kind = OBJECT if is_free else _KINDS[field.type]

    def read(form: TypedForm, name: str) -> Any:
        return field.default if (value := kind.read(form, name)) is None else value

    return Kind(read, kind.show, kind.compare or read)


def _groups(stored: Sequence[str | int]) -> Kind:
    """A line that is already a group stays that group, even if it is a number or holds a comma."""
    known = {str(group).strip(): group for group in stored}

    def read(form: TypedForm, name: str) -> list[str | int]:
        entries = (
            entry.strip()
            for line in form.lines(name)
            for entry in ([line] if line in known else re.split("[,،]", line))
        )
        return list(dict.fromkeys(known.get(entry, entry) for entry in entries if entry))

    return Kind(read, _LINES.show, compare=TypedForm.lines)


def _read_pairs(form: TypedForm, field: str) -> dict[str, str]:
    pairs: dict[str, str] = {}
    for number, line in form.numbered_lines(field):
        name, colon, value = (part.strip() for part in line.partition(":"))
        if not colon:
            raise Mistake(N_("Line %(line)s has no colon between its name and its value."), field=field, line=number)
        if not re.fullmatch(r"[!#$%&'*+.^_`|~0-9A-Za-z-]{1,100}", name):
            message = N_("The name on line %(line)s may hold up to 100 Latin letters, digits and dashes, and no space.")
            raise Mistake(message, field=field, line=number)
        if name.lower() in map(str.lower, pairs):
            raise Mistake(N_("Line %(line)s repeats a name. Keep one."), field=field, line=number)
        pairs[name] = value
    return pairs


def _show_pairs(pairs: Mapping[str, str] | None) -> str:
    return "\n".join(f"{name}: {value}" for name, value in (pairs or {}).items())


_LINES = Kind(TypedForm.lines, lambda items: "\n".join(map(str, items or [])))
PAIRS = Kind(_read_pairs, _show_pairs, compare=TypedForm.lines)
_KINDS = {
    "text": TEXT,
    "integer": NUMBER,
    "number": NUMBER,
    "flag": TICK,
    "list": WORDS,
    "mapping": PAIRS,
}
