"""Check what a caller asks of an endpoint's settings, and work out what is to be stored."""

import json
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from zajil.core import urls
from zajil.core.addresses import Reach
from zajil.core.endpoint_settings import OPERATOR_ONLY, Credentials, Notes, Settings, refused_by, settings_of
from zajil.core.errors import Forbidden, Invalid
from zajil.core.headers import check_custom_headers
from zajil.core.profiles import Profile, Profiles
from zajil.core.roles import Actor, Right
from zajil.db.endpoint_settings import SEALED, StoredCredentials, Summarised
from zajil.destinations.base import Login
from zajil.destinations.kinds import KINDS, load
from zajil.engine import poll_url, profile_of
from zajil.manage.endpoints import concealing, credentials, destinations, versions
from zajil.manage.endpoints.models import EndpointChange, NewEndpoint
from zajil.manage.endpoints.queries import EndpointRow
from zajil.manage.transactions import Transaction

_DEFAULTS = {setting.name: setting.default for setting in settings_of(Settings, Credentials)}
_NEED_CODE = ("transformation", "variables")


class _ReachOf(Protocol):
    def __call__(self, *, internal: bool) -> Reach: ...


@dataclass(frozen=True)
class EndpointRules:
    profiles: Profiles
    default_profile: str
    portal_profiles: Sequence[str] | None
    """The only profiles that a portal's users may choose, if the operator has listed any."""
    reach: _ReachOf
    public_url: str
    portal_kinds: Sequence[str]
    turned_off: Callable[[type[Login]], Mapping[str, str]]
    """Gives the credentials of a kind that this server does not take."""

    def kinds(self, *, in_portal: bool) -> list[str]:
        every = ("http", "polling", *KINDS)
        return [kind for kind in every if kind in self.portal_kinds or not in_portal]

    def for_new(self, tx: Transaction, account_id: str, form: NewEndpoint, *, id: str) -> dict[str, Any]:
        """Return every setting and credential, by name, as it is to be stored."""
        if form.id is not None and not tx.actor.may(Right.OPERATE):
            raise Forbidden("Only the operator may choose an endpoint's id.", field="id")
        if form.kind not in (offered := self.kinds(in_portal=tx.actor.is_bound_by_portal)):
            reason = f"The portal that gave you access offers only {', '.join(offered)}, and not {form.kind!r}."
            raise Forbidden(reason, field="kind", code="not_offered")
        profile = self._profile_for(tx.actor, form.profile if "profile" in form.model_fields_set else None)
        values = {name: getattr(form, name) for name in _DEFAULTS}
        require_rights(tx.actor, [name for name in values if values[name] != _DEFAULTS[name]], internal=False)
        if form.all_accounts and account_id != (operators := tx.journal.operator_account):
            advice = f"Create it in {operators!r}" if operators else "Set that first"
            reason = f"Only an endpoint of the account that ZAJIL_OPERATOR_ACCOUNT names may have this. {advice}."
            raise Invalid(reason, field="all_accounts")
        _require_fit(values, profile, kind=form.kind)
        versions.require_known(tx, form.event_versions)
        values["profile"] = profile.name
        if "max_body_bytes" not in form.model_fields_set:
            values["max_body_bytes"] = profile.max_body_bytes

        reach = self.reach(internal=form.internal)
        if form.kind == "polling":
            values["url"], values["basic_auth"] = poll_url(self.public_url, id), None
        elif form.kind in KINDS:
            values |= self.place_after(form.kind, None, form.destination, reach)
            values["credentials"] = self._login(tx, account_id, form.kind, form.credentials or {}, None)
            values["basic_auth"] = None
        elif "url" not in form.model_fields_set:
            raise Invalid("This is required.", field="url")
        else:
            values["url"], values["basic_auth"] = urls.parse(form.url, reach)
        check_custom_headers(form.headers, profile)
        values |= credentials.complete(values, None, reach, now=tx.journal.clock.wall())
        _require_one_authorization(form.headers, basic_auth=bool(values["basic_auth"]), oauth2=bool(form.oauth2))
        return values

    def for_change(self, tx: Transaction, form: EndpointChange, row: EndpointRow) -> dict[str, Any]:
        """Return the settings and credentials whose values would differ, by name."""
        if "event_versions" in form.model_fields_set:
            form = form.model_copy(update={"event_versions": versions.after_change(tx, row, form.event_versions)})
        changes = _asked(form, row, concealing.settings_of(tx.actor, row))
        if row.kind == "polling" and changes.get("url") == poll_url(self.public_url, row.id):
            del changes["url"]
        switches = {"enabled": row.disabled_at is None, "has_basic_auth": row.has_basic_auth}
        switched = [name for name in form.model_fields_set & switches.keys() if getattr(form, name) != switches[name]]
        require_rights(tx.actor, [*changes, *switched], internal=row.internal)
        if changes.keys() & {"batch", *_NEED_CODE, *refused_by(row.kind)}:
            _require_fit(changes, profile_of(row, self.profiles), kind=row.kind)

        basic_auth, reach = None, self.reach(internal=changes.get("internal", row.internal))
        if changes.keys() & {"destination", "internal"} and row.kind in KINDS:
            changes |= self.place_after(row.kind, row.destination, changes.get("destination", {}), reach)
        if changes.keys() & {"url", "internal"} and row.kind == "http":
            changes["url"], basic_auth = urls.parse(changes.get("url", row.url), reach)
        moved = urls.origin(changes.get("url", row.url)) != urls.origin(row.url)

        stored = row.credentials(tx.vault)
        changes |= credentials.complete(changes, None if moved else stored, reach, now=tx.journal.clock.wall())
        if changes.get("credentials") is not None:
            kept = None if moved else stored
            changes["credentials"] = self._login(tx, row.account_id, row.kind, changes["credentials"], kept)
        if "headers" in changes:
            check_custom_headers(changes["headers"], profile_of(row, self.profiles))
        if moved:
            changes = {name: _DEFAULTS[name] for name in Credentials.model_fields} | changes
        if basic_auth is not None or moved or not form.has_basic_auth:
            changes["basic_auth"] = basic_auth or None

        has_basic_auth = bool(changes.get("basic_auth", row.has_basic_auth))
        if "internal" in changes and "oauth2" not in changes and row.oauth2_summary:
            credentials.check_token_url(row.oauth2_summary["token_url"], reach)
        if "has_basic_auth" in form.model_fields_set and form.has_basic_auth != has_basic_auth:
            reason = "A user and password go in the URL. Make the two agree, or remove this."
            raise Invalid(reason, field="has_basic_auth")
        has_oauth2 = bool(changes.get("oauth2", row.oauth2_summary))
        header_names = changes.get("headers", row.header_names)
        _require_one_authorization(header_names, basic_auth=has_basic_auth, oauth2=has_oauth2)
        return {
            name: value
            for name, value in changes.items()
            if not (stored.holds(name, value) if name in SEALED else value == getattr(row, name))
        }

    def place_after(
        self, kind: str, present: Mapping[str, Any] | None, change: Mapping[str, Any] | None, reach: Reach
    ) -> dict[str, Any]:
        """Return the `destination` and the `url` that a change leaves."""
        if change is None:
            raise Invalid("This is required.", field="destination")
        return destinations.checked_place(kind, {**(present or {}), **change}, reach)

    def _login(
        self, tx: Transaction, account_id: str, kind: str, given: Mapping[str, Any], kept: StoredCredentials | None
    ) -> Summarised | None:
        whole = credentials.unmasked("credentials", given, kept)
        return destinations.checked_login(tx, account_id, kind, whole, self.turned_off(load(kind).credentials))

    def _profile_for(self, actor: Actor, asked: str | None) -> Profile:
        offered = self.portal_profiles if actor.is_bound_by_portal else None
        if asked is None:
            asked = offered[0] if offered and self.default_profile not in offered else self.default_profile
        elif offered and asked not in offered:
            reason = f"The portal that gave you access offers only {', '.join(offered)}, and not {asked!r}."
            raise Forbidden(reason, field="profile", code="not_offered")
        if asked not in self.profiles:
            reason = f"There is no profile {asked!r}. Use one of {', '.join(self.profiles)}."
            raise Invalid(reason, field="profile", code="unknown_profile")
        return self.profiles[asked]


def fits(profile: Profile, kind: str) -> bool:
    """Only HTTP can call the URL that an event names, and a provider's request is no message for a queue."""
    return kind == "http" or not (profile.takes_run_url or (profile.passes_through and kind in KINDS))


def takes_batches(kind: str) -> bool:
    return kind == "http" or (kind in KINDS and load(kind).most_messages == 1)


def names_of(changes: Collection[str], form: EndpointChange) -> list[str]:
    """Return the names by which the caller knows what has changed."""
    basic_auth_as = "url" if form.has_basic_auth else "has_basic_auth"
    return sorted({basic_auth_as if name == "basic_auth" else name for name in changes})


def require_rights(actor: Actor, changed: Collection[str], *, internal: bool) -> None:
    if actor.may(Right.OPERATE):
        return
    for name in ("enabled", "has_basic_auth", *_DEFAULTS):
        if name in changed and name in OPERATOR_ONLY:
            raise Forbidden("Only the operator may set or change this.", field=name)
        if name in changed and internal and name not in Notes.model_fields:
            raise Forbidden("Only the operator may change this on an internal endpoint.", field=name)


def _asked(form: EndpointChange, row: EndpointRow, concealed: Mapping[str, Any]) -> dict[str, Any]:
    """Return what the form gives, less whatever it only writes back as the caller read it.

    A credential is compared only with its masks here. Otherwise a refusal would confirm a guess at its value.
    """
    as_read = {**dict(row), **row.masked_credentials, **concealed}
    given = {name: getattr(form, name) for name in _DEFAULTS if name in form.model_fields_set}
    if "url" in given:
        given["url"] = urls.trim(given["url"])
    if form.filter and row.filter and _says_the_same(form.filter.text, row.filter.text):
        del given["filter"]
    # With a new URL, a mask asks to keep a stored value, which is refused later if the origin is new too.
    url_stays = given.get("url", row.url) in (row.url, as_read["url"])
    place_stays = given.get("destination", row.destination) in (row.destination, as_read["destination"])
    return {
        name: value
        for name, value in given.items()
        if value != as_read[name]
        or (name in credentials.MASKED and not url_stays)
        or (name == "credentials" and not place_stays)
    }


def _says_the_same(one: str, other: str) -> bool:
    """Whether two JSON texts differ only in layout. Numbers are compared by their digits, which a float would round."""
    first, second = (json.loads(text, parse_int=str.encode, parse_float=str.encode) for text in (one, other))
    return bool(first == second)


def _require_fit(values: Mapping[str, Any], profile: Profile, *, kind: str) -> None:
    """Refuse the settings that this kind of endpoint, or this profile, could not honour."""
    for name in _NEED_CODE:
        if profile.passes_through and values.get(name):
            raise Invalid("This profile sends each request on unchanged. Remove this.", field=name)
    if not fits(profile, kind):
        raise Invalid(f"This profile is for HTTP requests, and not for {kind}. Choose another.", field="profile")
    refused = refused_by(kind)
    for name, value in values.items():
        if name in refused and value != _DEFAULTS[name]:
            why = (
                "A polling endpoint is never called, so it" if kind == "polling" else f"An endpoint of the kind {kind}"
            )
            raise Invalid(f"{why} takes none. Remove this.", field=name)
    if values.get("batch") and not profile.takes_batches:
        raise Invalid(f"Only the standard profiles have batches, and not {profile.name}. Remove this.", field="batch")
    if values.get("batch") and not takes_batches(kind):
        raise Invalid(f"{KINDS[kind].title} is already sent many messages in one call. Remove this.", field="batch")


def _require_one_authorization(header_names: Collection[str], *, basic_auth: bool, oauth2: bool) -> None:
    as_header = "authorization" in map(str.lower, header_names)
    if basic_auth and as_header:
        raise Invalid("The URL's user and password already make this header. Remove one.", field="headers")
    if oauth2 and (basic_auth or as_header):
        other = "The endpoint's own Authorization header" if as_header else "The URL's user and password"
        raise Invalid(f"{other} would take the token's place. Remove one.", field="oauth2")
