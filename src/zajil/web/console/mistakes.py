"""Say why something was refused, in the same words in every language, and with none of the API's or a library's."""

import re
from collections.abc import Mapping
from typing import Any, NamedTuple

from zajil.core.errors import Invalid, ZajilError
from zajil.core.events import TYPE_PATTERN
from zajil.core.ids import CHOSEN_ID_PATTERN
from zajil.core.matching import SUBSCRIPTION_PATTERN
from zajil.core.validation import EMAIL_PATTERN, ONE_LINE_PATTERN, PATH_PATTERN, PROSE_PATTERN, UID_PATTERN, to_invalid
from zajil.infra.sandbox.json_schema.mistakes import TYPES
from zajil.web.console.wording import N_


class Said(NamedTuple):
    message: str | None
    """From the catalogue. `None` where the console has no words of its own, and shows the error's."""
    values: Mapping[str, str | float] = {}
    quotes: bool = False
    """The error's own words are about the user's code or schema, and are shown too."""


class Mistake(Invalid):
    """A refusal that the console has worded itself. `message` is in the catalogue, and `values` fill it in."""

    def __init__(self, message: str, *, field: str | None, **values: str | float) -> None:
        super().__init__(message % values, field=field)
        self.said = Said(message, values)


_TIME = N_("Choose a date and a time.")
_WHOLE = N_("Use a whole number.")
_NUMBER = N_("Use a number.")
_REQUIRED = N_("Fill this in.")
_BY_PROBLEM = {
    "missing": _REQUIRED,
    "string_too_short": _REQUIRED,
    "string_too_long": N_("Use at most %(max_length)s characters."),
    "too_long": N_("Give at most %(max_length)s of these."),
    "int_parsing": _WHOLE,
    "int_parsing_size": _WHOLE,
    "int_from_float": _WHOLE,
    "float_parsing": _NUMBER,
    "string_type": N_("Write each value as text, in double quotes."),
    "dict_type": N_("Write a JSON object, in braces."),
    "finite_number": _NUMBER,
    "greater_than": N_("Use a number above %(gt)s."),
    "greater_than_equal": N_("Use %(ge)s or more."),
    "less_than": N_("Use a number below %(lt)s."),
    "less_than_equal": N_("Use %(le)s or less."),
    "literal_error": N_("Choose one of those that are offered."),
    "timezone_aware": _TIME,
    "datetime_from_date_parsing": _TIME,
}
_TYPE = N_("Write an event type in Latin letters, digits, dots, dashes or underscores.")
_BY_PATTERN = {
    TYPE_PATTERN: _TYPE,
    PATH_PATTERN: N_("Write a path into the data, as the example shows."),
    SUBSCRIPTION_PATTERN: N_("Write an event type, or a prefix that ends in a dot and a star."),
    CHOSEN_ID_PATTERN: N_("Use up to 64 Latin letters, digits, dots, dashes or underscores, a letter or digit first."),
    ONE_LINE_PATTERN: N_("Use one line of text, with no control characters."),
    PROSE_PATTERN: N_("Remove the invisible null character."),
    UID_PATTERN: N_("Use up to 256 Latin letters, digits, dots, dashes or underscores."),
    EMAIL_PATTERN: N_("Write the e-mail address alone, in Latin letters, with no name beside it."),
}

# For errors whose code does not tell their cause. Each is matched at the start of the error's own words.
_BY_REASON = {
    "(?i:.*(percent-encode.*password|password.*percent-encode))": N_(
        "Its host or port cannot be read. If it has a password, percent-encode signs such as # and / in that."
    ),
    "It holds a space": N_("It holds a space, a backslash or a control character. Percent-encode or remove it."),
    "Its host or port cannot": N_("Its host or port cannot be read. Check them."),
    "Write the whole URL": N_("Write the whole URL, with https first."),
    "Its host is not a valid": N_("Its host is not a valid name."),
    "It is over (?P<max_length>[0-9,]+) characters": _BY_PROBLEM["string_too_long"],
    r"(?P<name>\S+) is set by (HTTP|Zajil)": N_("%(name)s is set for you. Remove it."),
    r"The value of (?P<name>\S+) must": N_("The value of %(name)s must be one line of at most 4,096 characters."),
    r"Give the value of (?P<name>\S+)\. ": N_(
        "Type the value of %(name)s. A stored value is kept only under the same name, scheme, host and port."
    ),
    "The URL's user and password already": N_("The user and password of the URL already make this header. Remove one."),
    r"(?P<name>\S+) is not in the catalogue": N_("%(name)s is not in the catalogue. Check its spelling."),
    "Use an address or a CIDR": N_("Write an IP address, or a CIDR range."),
    "Use an RFC 3339 time|Use a time between": _TIME,
    "Use 1 to 200 letters": _TYPE,
    ".*the secret must be base64": N_("This secret must be in base64. Check that you copied all of it."),
    "Use a secret of at least": N_("This secret is too short to be safe. Use a longer one."),
    "This is one of the secrets being": N_("This is one of the secrets being revoked. Choose a new one."),
    "A plugin key is for one": N_("A plugin key is for one endpoint. Give its id."),
    "Only a plugin key is": N_("Only a plugin key is for one endpoint. Leave this blank."),
    "An operator key covers": N_("An operator key covers every account. Leave this blank."),
    r"The \w+ role is for one account": N_("This role is for one account. Give its id."),
    "The publisher role may not": N_("A publisher key cannot open the console. Use a key with another role."),
    "The metrics role may not": N_("A metrics key cannot open the console. Use a key with another role."),
    "A metrics key belongs": N_("A metrics key belongs to no account. Leave this blank."),
    "This key expired": N_("This key has expired. Ask for a new one."),
    "Only the operator may": N_("Only the operator may change this."),
    "secret is a Stripe API key": N_("This is an API key. Give the signing secret that the provider shows instead."),
    "public_key must be": N_("Give the public key of the provider, which is 44 characters of base64."),
    "Use a header's name": N_("Write the name of a header, with no space or colon."),
    "Use a query parameter's name": N_("Write the name of a parameter, in Latin letters and digits."),
    "Use up to 100 ASCII": N_("Use up to 100 Latin letters, digits and signs, with no space first."),
    "Use header:NAME": N_("Write a header or a path into the body, as the example shows."),
    "Use letters, digits, dashes or underscores, with dots": _TYPE,
    r"Use \{body\} once": N_("Name the body once and the timestamp at most once, as the example shows."),
    r"Types that start with (?P<name>\S+) are not": N_("Types that start with %(name)s are reserved. Choose another."),
    "Name the header that holds|signed has|repeat_by is": _REQUIRED,
    "Say what holds the": N_("Name the one place that holds it: a header, a parameter or a field."),
    "A time that is not signed": N_("A time that is not signed proves nothing. Add it here, or remove its header."),
    "The time needs a header": N_("The time needs a header of its own, apart from that of the signature."),
    "That header holds a credential": N_("That header holds a credential. Name another."),
    r"Events by this name have the type (?P<name>\S+),": N_(
        "Events by this name have the type %(name)s, which accounts can see. Make that private first."
    ),
    r"Its events are stored with the type (?P<name>\S+)\. ": N_("Its events have the type %(name)s. Set this there."),
    "username cannot hold": N_("The user name cannot hold a colon."),
    r"\w+ holds a line break": N_("It holds a line break or an invisible character. Paste it again."),
    "Keep its names and values within (?P<most>[0-9,]+)": N_("Keep its names and values within %(most)s bytes in all."),
    "This account has no source": N_("One of these sources was deleted meanwhile. Untick it."),
    "A client certificate and its key": N_("A client certificate and its key go together. Give both."),
    "Use RSA of": N_("Use a key of another kind: RSA of 2,048 to 4,096 bits, P-256, P-384, P-521, Ed25519 or Ed448."),
    "Give the user and password as client_id": N_("Take the user and password out of the URL, and give them below."),
    r"(?P<name>\S+) comes from the grant": N_("%(name)s cannot be set here. Remove it."),
    "Give either access_key_id": N_("Give an access key with its secret, or else a role where that is offered."),
    "Use a region's code": N_("Write the code of a region, as the example shows."),
    "Use the key as it was": N_("It holds a line break or an invisible character. Paste it again."),
    "Write it like arn:|Use the bus's name|Give the queue's whole": N_("Copy all of it from the AWS console."),
    "Use 3 to 63 lower": N_("Use 3 to 63 small Latin letters, digits, dots or dashes."),
    "Remove the slash at its": N_("Remove any slash at its start, doubled slash, or folder made of dots."),
    "Leave out the user, the password": N_("Leave out the user, the password and the query."),
    "Give only the scheme": N_("Give only the scheme, the host and any port."),
    "This is required|Give the code that turns it": _REQUIRED,
    r"On the \S+ profile, secrets": N_("On this profile, a secret is never shown again. Rotate it if it is lost."),
    "Use a time after since": N_("The period must start in the past, and end after it starts."),
    "Nest at most (?P<most>[0-9]+)": N_("Nest it at most %(most)s levels deep."),
    "Use finite numbers": N_("Use finite numbers and valid Unicode text."),
    "Give the schema as a JSON object": N_("Write the schema as a JSON object."),
    r"The \w+ '.*' already exists": N_("This is already in use. Choose another."),
    r".*limit on endpoints, which is (?P<most>[0-9,]+)\.": N_(
        "This account has reached its limit on endpoints, which is %(most)s. Delete one, or ask the operator for more."
    ),
    "The database could not answer this": N_("This took too long. Narrow it, to one endpoint or a shorter time."),
    r"The filter cannot finish on (?P<id>\w+)": N_("The filter cannot finish on the event %(id)s. Make it simpler."),
    "The filter still fails": N_("The filter still cannot finish on this event. Make it simpler, or remove it."),
    "A test is tried once": N_("A test is tried once. Send another test instead."),
}

_BY_CODE = {
    "edited_meanwhile": N_("Someone else changed this while you were editing. Save again to replace theirs."),
    "already_exists": N_("This is already in use. Choose another."),
    "downgrade_failed": N_("The event cannot be turned into the version of this endpoint. Tell the operator."),
    "unknown_event_version": N_("This type has no such version."),
    "version_is_current": N_("New endpoints start on this version. Make another current first."),
    "version_is_deprecated": N_("This version is deprecated. Take that back first."),
    "type_exists": N_("The catalogue already has this type. Edit it instead."),
    "type_is_private": N_(
        "Deleting a private type would show its events to accounts. To do that, make it public first."
    ),
    "private_type": N_("This concerns a private event type, which only the operator may use."),
    "reserved_endpoint": N_("This endpoint is internal, so only the operator may change or use it."),
    "shared_source": N_("This source is shared, so only the operator may change or use it."),
    "not_shared": N_("Only a shared source has assignments. Edit it, and mark it as shared."),
    "being_erased": N_("A deleted one with this id is still being erased. Try again shortly."),
    "default_taken": N_("Another source is already the default for this provider. Unmark that one first."),
    "unauthorized": N_("This key is not known, or was deleted. Check it, or ask for a new one."),
    "forbidden": N_("Your role may not do this. Ask an owner of the account, or the operator."),
    "not_found": N_("It does not exist, was deleted, or belongs to another account. Check the id."),
    "helper_unavailable": N_("Zajil could not start what checks this. Try again in a moment."),
    "rate_limited": N_("This account is past the rate that the operator set. Wait a moment and try again."),
    "stale_form": N_("This form is from an earlier session, so nothing was changed. Reload its page and try again."),
    "request_timeout": N_("The form took too long to arrive. Send it again."),
    "too_large": N_("The form is too large, so nothing was changed. Go back and shorten it."),
    "overloaded": N_("Too much is under way at once. Wait a moment and try again."),
    "database_unavailable": N_("The database is not answering. Try again in a moment."),
    "internal": N_("Zajil failed to handle this request. Its log has the details."),
    "payload_expired": N_("The payload has expired, so it cannot be shown or sent again."),
    "wrong_status": N_("The status of this delivery has changed, so nothing was done."),
    "in_flight": N_("An attempt is in flight. Try again when it has ended."),
    "blocked": N_("An earlier delivery with its ordering key goes first. Retry or cancel that one."),
    "too_many_secrets": N_("Five earlier ones are still valid. Wait for one to expire, or end them first."),
    "same_secret": N_("This is the one in use now. Give a new one."),
    "account_secret": N_("This profile is signed with the automation secret, and has no secret of its own."),
    "invalid_certificate": N_("This is no certificate in PEM. Paste all of it, with its first and last lines."),
    "expired_certificate": N_("It has expired. Give a current one."),
    "encrypted_key": N_("This key is encrypted. Remove its passphrase first."),
    "invalid_key": N_("This is no private key in PEM. Paste all of it, with its first and last lines."),
    "mismatched_key": N_("This is not the key of the certificate. In a chain, its own certificate goes first."),
    "transformations_off": N_("Transformations are turned off on this server."),
    "unverified": N_("Its URL has not been verified."),
    "cannot_echo": N_("Its deliveries are held until the operator approves its address."),
    "url_changed": N_("The endpoint has another URL by now. Look at it again."),
    "no_example": N_("The catalogue has no example of this type. Check its spelling, or give data below."),
    "unknown_setting": N_("This server is being upgraded. Try again later."),
    "unknown_profile": N_("This server does not know that profile. Choose another, or ask the operator."),
    "tls_required": N_("This server connects to brokers only with TLS."),
    "kind_not_installed": N_("This server cannot send there yet. Ask the operator to install what it needs."),
    "https_required": N_("Use a URL that starts with https."),
    "blocked_address": N_("This address is not public. Use one that can be reached from the internet."),
}

_SCHEMA_AT = N_("JSON Schema does not allow the value at %(where)s. Check its spelling and its type.")
_NO_SUCH_TYPE = N_("JSON Schema has no such type as the one at %(where)s. Use one of %(types)s.")
_BAD_REF = N_("A reference must lead to a part of this same schema.")
_NAMED_REF = re.compile(r"""the \$ref ['"](?P<ref>.*?)['"] in (?P<where>.*?) (names another|leads to)""", re.DOTALL)
_BAD_REF_AT = N_(
    "The reference %(ref)s at %(where)s leads to nothing in this schema. Put what it names under %(defs)s."
)
_MISFIT = N_("The example does not fit the schema of its type.")
_FILTER_AT = {
    "Name another field": N_("Write the path of another field at %(where)s."),
    "There is no such operator": N_("There is no such operator as the one at %(where)s. Check its spelling."),
    "Use one of": N_("An event has no %(where)s. Its own fields go under data."),
    "Use an object": N_("Write an object, in braces, at %(where)s."),
    "Use a list": N_("Write a list of conditions, in square brackets, at %(where)s."),
    "Compare with": N_("Compare with a number or with text at %(where)s."),
    "Use a string": N_("Write text, or a list of texts, at %(where)s."),
    "Use true or false": N_("Write true or false at %(where)s."),
    "This name is given twice": N_("%(where)s is given twice in one object. Merge the two."),
}
_FILTER_TOO_MUCH = N_("Write it as plain JSON of at most 8 KiB, nested at most 32 levels deep.")
_BAD_CODE = N_("The code cannot be run.")
_OPERATORS_TERMS = re.compile(r"ZAJIL_|--dev\b")


def from_problem(problem: Mapping[str, Any]) -> ZajilError:
    """Word one entry of `ValidationError.errors()`."""
    error, context = to_invalid(problem), problem.get("ctx", {})
    message = _BY_PROBLEM.get(problem["type"]) or _BY_PATTERN.get(context.get("pattern"))
    if problem["input"] is None:
        message = _REQUIRED
    if message is None:
        return error
    bounds = {name: bound for name, bound in context.items() if isinstance(bound, int | float)}
    return Mistake(message, **bounds, field=error.field)


def explain(error: ZajilError) -> Said:
    if isinstance(error, Mistake):
        return error.said
    if error.code == "invalid_schema":
        where = (error.field or "").removeprefix("schema").removeprefix(".")
        if "there is no type" in error.reason:
            return Said(_NO_SUCH_TYPE, {"where": where, "types": ", ".join(TYPES)})
        if where:
            return Said(_SCHEMA_AT, {"where": where})
        if named := _NAMED_REF.search(error.reason):
            return Said(_BAD_REF_AT, named.groupdict() | {"defs": "$defs"})
        return Said(_BAD_REF) if "$ref" in error.reason else Said(None)
    if error.code == "schema_mismatch":
        return Said(_MISFIT, quotes=True)
    if error.code == "invalid_downgrade":
        return Said(N_("This downgrade does not work."), quotes=True)
    if error.code == "version_in_use":
        return Said(N_("It is still in use, by an endpoint or a later version."), quotes=True)
    if error.code == "invalid_filter":
        worded = (message for start, message in _FILTER_AT.items() if error.reason.startswith(start))
        return Said(next(worded, _FILTER_TOO_MUCH), {"where": (error.field or "").removeprefix("filter.")})
    if error.code == "invalid_transformation":
        return Said(_BAD_CODE, quotes=True)
    for pattern, message in _BY_REASON.items():
        if match := re.match(pattern, error.reason):
            return Said(message, match.groupdict())
    return Said(_BY_CODE.get(error.code))


def is_for_the_operator(english: str) -> bool:
    """Whether it names a setting, which helps the operator and only puzzles a customer."""
    return bool(_OPERATORS_TERMS.search(english))
