"""An endpoint's settings, as models. The API, the store, the sender, the commands and the console all draw on them.

`Settings` is everything that is stored in the clear, and `Credentials` is everything that is encrypted.
The model that declares a field decides who may change it, and which kinds of endpoint take it.
"""

from types import NoneType, UnionType
from typing import Annotated, Any, Literal, NamedTuple, TypeAlias, Union, get_args, get_origin

from pydantic import AfterValidator, ConfigDict, Field

from zajil.core import forms
from zajil.core.forms import Form, at_most_entries
from zajil.core.profiles import LARGEST_BODY
from zajil.core.rawjson import Raw
from zajil.core.validation import ONE_LINE_PATTERN, PROSE_PATTERN


class _Part(Form):
    # Most of these models are only inherited from, so they never need a validator of their own.
    model_config = ConfigDict(defer_build=True)


class FixedSettings(_Part):
    """These are given at creation, and never change."""

    profile: forms.Label = Field(
        default="standard",
        description=(
            "The wire format: a built-in profile or one of the server's own. Left out, it is the server's default."
        ),
    )
    kind: str = Field(
        default="http",
        description="http; polling, for a receiver that fetches its deliveries; or a queue or bucket, such as sqs.",
    )
    all_accounts: bool = Field(
        default=False, description="Send it every account's events. Only the operator may, in the operator's account."
    )


class Notes(_Part):
    """Nothing acts on these, so an account may change them even on an internal endpoint."""

    description: forms.Prose | None = Field(default=None, description="A note for people.")
    metadata: forms.Metadata = Field(default={}, description="Your own notes, which are never sent.")


class HttpDestination(_Part):
    url: forms.Url = Field(
        default_factory=str,
        description="Where to send. Changing its origin clears the stored credentials, headers and variables.",
    )


class OtherDestination(_Part):
    destination: dict[str, Any] | None = Field(
        default=None,
        description="Which queue or bucket, in the fields of its kind. In a change, what is left out is kept.",
    )


class Batch(Form):
    """A batch goes when it is full, or when its oldest event has waited long enough."""

    max_events: int = Field(default=100, ge=1, le=1000, description="The most events in one request.")
    max_wait_seconds: float = Field(default=1, ge=0, le=300, description="How long an event may wait for others.")


class SendingLimits(_Part):
    max_concurrency: int | None = Field(default=None, ge=1, le=1000, description="The most attempts at once.")
    max_requests_per_second: float | None = Field(default=None, ge=0.001, le=100_000, description="A rate limit.")
    batch: Batch | None = Field(
        default=None, description="Send many events in one request, with max_events and max_wait_seconds."
    )


class CommonSettings(_Part):
    """Every kind of endpoint has these. Most new settings belong here."""

    event_types: forms.Subscriptions = Field(
        default=[], max_length=1000, description="Types to send, or prefixes like user.*. Empty is all but zajil.*."
    )
    event_versions: forms.EventVersions = Field(
        default={},
        description="The version that it gets of each type: at first the current one. A change keeps any left out.",
    )
    group_ids: list[forms.GroupId] = Field(default=[], max_length=1000, description="Send only these groups' events.")
    source_ids: list[forms.ChosenId] = Field(default=[], max_length=100, description="Send only these sources' events.")
    filter: forms.FilterText | None = Field(default=None, description="Send only the events that match this.")
    transformation: str | None = Field(
        default=None,
        min_length=1,
        max_length=64 * 2**10,
        description="JavaScript whose function handler(webhook) changes each request.",
    )
    ordered: bool = Field(default=False, description="Whether each ordering key's events go one by one.")
    max_body_bytes: int = Field(
        default=LARGEST_BODY,
        ge=1,
        le=LARGEST_BODY,
        description="The largest body that it takes. Left out, it is 8 MiB, or 1 MiB on the rolchat profile.",
    )
    internal: bool = Field(default=False, description="Whether it is one of the operator's own services.")
    allowed_source_ips: forms.Cidrs = Field(
        default=[], description="Addresses or CIDR ranges that a plugin may send in from."
    )
    uid: forms.Uid | None = Field(default=None, description="Your own name for it, unique in its account.")


# pydantic lists the fields of the last base first.
class ChangeableSettings(SendingLimits, CommonSettings, Notes, OtherDestination, HttpDestination):
    pass


class Settings(ChangeableSettings, FixedSettings, HttpDestination):
    pass


_Credential = Annotated[str, Field(min_length=1, max_length=4096, pattern=ONE_LINE_PATTERN)]
_Pem = Annotated[str, Field(max_length=2**16, pattern=PROSE_PATTERN)]
_OAUTH2_OWN_PARAMS = ("grant_type", "client_id", "client_secret", "scope", "audience")


def _only_further_params(params: dict[str, str]) -> dict[str, str]:
    for name in params:
        if name in _OAUTH2_OWN_PARAMS:
            raise ValueError(f"{name} comes from the grant or a field of its own. Remove it")
    return params


_Params = Annotated[dict[forms.Token, _Credential], at_most_entries(20), AfterValidator(_only_further_params)]


class OAuth2(Form):
    """The client-credentials grant. The first three are required at first; in a change, what is left out is kept."""

    token_url: forms.Url = Field(default="", description="Changing its origin clears `client_secret`.")
    client_id: _Credential = ""
    client_secret: _Credential = Field(default="", repr=False)
    scope: _Credential | None = None
    audience: _Credential | None = None
    params: _Params | None = Field(
        default=None, description="More fields of the token request, such as `resource`. A change replaces them all."
    )
    auth: Literal["basic", "body"] = Field(default="basic", description="Where the id and the secret are sent.")


class Tls(Form):
    """In PEM. In a change, what is left out is kept, and null removes it."""

    ca: _Pem | None = Field(default=None, description="Authorities to trust, for this endpoint alone.")
    certificate: _Pem | None = Field(default=None, description="A client certificate, then any of its chain.")
    key: _Pem | None = Field(default=None, repr=False, description="Its private key, with no passphrase.")


class HttpCredentials(_Part):
    headers: Annotated[dict[str, str], Field(max_length=50), at_most_entries(50)] = Field(
        default={}, repr=False, description="Headers to send too."
    )
    oauth2: OAuth2 | None = Field(
        default=None,
        repr=False,
        description=(
            "Fetch a bearer token with token_url, client_id, client_secret "
            "and optionally scope, audience, params, auth."
        ),
    )
    tls: Tls | None = Field(
        default=None,
        repr=False,
        description="In PEM: ca, to trust for this endpoint alone, and a client certificate with its key.",
    )


class OtherCredentials(_Part):
    credentials: dict[str, Any] | None = Field(
        default=None,
        repr=False,
        description="For a queue or bucket, in the fields of its kind. They are read back as masks.",
    )


class Credentials(OtherCredentials, HttpCredentials):
    """These are cleared when the URL's origin changes, so that whoever repoints an endpoint does not receive them."""

    variables: forms.Variables = Field(
        default={}, repr=False, description="Secret values, which the transformation reads as webhook.env."
    )


OPERATOR_ONLY = frozenset({"internal", "all_accounts"})
"""The settings that an account may never set."""

ROUTING = frozenset({"group_ids", "source_ids", "event_versions"})
"""The settings that are read when an event is routed, apart from those that have a column."""

_PARTS_OF_KIND: dict[str, tuple[type[Form], ...]] = {
    "http": (HttpDestination, SendingLimits, HttpCredentials),
    "polling": (),
}
"""What each kind of endpoint takes, besides what they all do."""
_PARTS_OF_OTHER_KINDS: tuple[type[Form], ...] = (OtherDestination, SendingLimits, OtherCredentials)


def refused_by(kind: str) -> set[str]:
    """Return the names of the fields that only other kinds of endpoint take."""
    others = {*_PARTS_OF_KIND["http"], *_PARTS_OF_OTHER_KINDS} - set(_PARTS_OF_KIND.get(kind, _PARTS_OF_OTHER_KINDS))
    return {name for part in others for name in part.model_fields}


ValueType: TypeAlias = Literal["text", "integer", "number", "flag", "list", "mapping", "object"]
"""A mapping holds text, and an object is any JSON object."""

_VALUE_TYPES: dict[Any, ValueType] = {
    str: "text",
    int: "integer",
    float: "number",
    bool: "flag",
    list: "list",
    dict: "mapping",
}


class Setting(NamedTuple):
    """One field of these models, for the code that stores it, or makes an option or an input of it."""

    name: str
    type: ValueType
    default: Any
    help: str


def settings_of(*models: type[Form]) -> list[Setting]:
    found = []
    for name, field in (item for model in models for item in model.model_fields.items()):
        plain = without_limits(field.annotation)
        if NoneType in get_args(plain):
            plain = get_args(plain)[0]
        value_type = _VALUE_TYPES.get(get_origin(plain) or plain, "object")
        found.append(Setting(name, value_type, field.get_default(call_default_factory=True), field.description or ""))
    return found


def without_limits(annotation: Any) -> Any:
    """Return the type of a field, less its lengths, patterns and lists of allowed values."""
    origin, members = get_origin(annotation), get_args(annotation)
    if origin is Annotated:
        return without_limits(members[0])
    if origin is Literal:
        return type(members[0])
    if origin is None:
        return forms.StoredObject if annotation is Raw else annotation
    container: Any = Union if origin is UnionType else origin
    return container[tuple(map(without_limits, members))]
