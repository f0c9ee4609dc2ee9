"""The interface between Zajil and whatever carries a message. Nothing above it acts on a status code."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Annotated, Any, Generic, NamedTuple, Protocol, TypeVar

from pydantic import ConfigDict, Field

from zajil.core.addresses import Reach
from zajil.core.clock import Clock, Micros
from zajil.core.deliveries import NO_TIMINGS, Answer, AttemptCause, Timings
from zajil.core.forms import Form
from zajil.core.profiles import Profile
from zajil.core.validation import ONE_LINE_PATTERN
from zajil.infra.settings import Settings

if TYPE_CHECKING:
    from zajil.destinations.http.client import HttpClient
    from zajil.destinations.http.dns import Resolver

# Twice what is kept, so that a secret echoed across the cut is still whole when it is looked for.
REPLY_BYTES_READ = 8 * 2**10

JSON_LINES = "application/x-ndjson"

Secret = Annotated[str, Field(min_length=1, max_length=4096, pattern=ONE_LINE_PATTERN)]
SettingsT = TypeVar("SettingsT")
LoginT = TypeVar("LoginT")


class Place(Form):
    """The model of a kind's `destination`, which is stored in the clear. Its fields' titles label the form."""

    model_config = ConfigDict(defer_build=True, str_strip_whitespace=True)

    def address(self, reach: Reach) -> str:
        """Return the endpoint's `url`, or raise `Invalid`. A change of its origin clears the credentials."""
        raise NotImplementedError


class Login(Form):
    """The model of a kind's `credentials`. Every field is text, and defaults to `None`, since they can be cleared."""

    model_config = ConfigDict(defer_build=True)

    @property
    def needs_external_id(self) -> bool:
        """Whether they name a role, which is only ever assumed with the account's own external id."""
        return False

    @classmethod
    def turned_off(cls, settings: Settings) -> dict[str, str]:
        """Return the fields that this server does not take, each with the setting that would turn it on."""
        return {}

    def __repr_args__(self) -> tuple[()]:
        return ()


@dataclass(frozen=True, slots=True, kw_only=True)
class Target(Generic[SettingsT, LoginT]):
    """An endpoint as its destination sees it."""

    endpoint_id: str
    account_id: str
    profile: Profile
    internal: bool
    url: str
    settings: SettingsT
    credentials: LoginT
    external_id: str | None = None
    key: bytes = b""
    """For caches and connections. It differs between endpoints, and changes with the settings and credentials."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Tls:
    """One endpoint's own authority, client certificate and key, in PEM."""

    endpoint_id: str
    ca: str | None = None
    certificate: str | None = None
    key: str | None = field(default=None, repr=False)


@dataclass(frozen=True, slots=True, kw_only=True)
class OAuth2:
    key: bytes
    """The token's cache key. It differs between endpoints, and changes with any edit that affects the token."""
    token_url: str
    client_id: str
    client_secret: str | None = field(repr=False)
    scope: str | None = None
    audience: str | None = None
    params: Mapping[str, str] = field(default_factory=dict)
    auth: str = "basic"


@dataclass(slots=True, kw_only=True)
class Message:
    id: str = ""
    """The delivery's id or the batch's, which is the same on every attempt."""
    type: str = ""
    ordering_key: str | None = None
    body: bytes
    headers: dict[str, str]
    """What may be shown in the log."""
    private_headers: Mapping[str, str]
    """Credentials and the endpoint's own headers. No name is in both."""
    deadline: Micros

    # Only HTTP reads the rest.
    method: str = "POST"
    url: str
    sign_again: Callable[[], dict[str, str]] | None = None
    """Gives new `headers`, for a message that is sent a second time."""
    internal: bool
    oauth2: OAuth2 | None = None
    tls: Tls | None = None
    reply_bytes: int = REPLY_BYTES_READ
    """How much of the reply's body is read."""

    @property
    def attributes(self) -> dict[str, str]:
        """All that travels beside the body, whether a service calls it headers, attributes or metadata."""
        return {**self.headers, **self.private_headers}

    def renew(self) -> None:
        """Call this before it is sent again within one attempt, so that no nonce is repeated."""
        if self.sign_again:
            self.headers = self.sign_again()


@dataclass(slots=True, kw_only=True)
class Outcome:
    """What became of one message. From a `Destination`, it was delivered unless there is a `cause`."""

    status_code: int | None = None
    headers: Sequence[tuple[str, str]] = ()
    body: bytes = b""
    cause: AttemptCause | None = None
    error: str | None = None
    """In words: why it failed or, on a success, what was wrong with the reply."""
    answer: Answer | None = None
    """Set only where the reply says more than its cause does."""
    timings: Timings = NO_TIMINGS
    secrets: Sequence[str] = ()
    """Credentials that the destination added, which must be masked if they were echoed."""


class Destination(Protocol):
    async def send(self, target: Target[Any, Any], messages: Sequence[Message]) -> Sequence[Outcome]:
        """Return an outcome for each message, in order. An ordered endpoint's never share an ordering key.

        Whatever the receiver or the network does is an outcome, never an exception.
        """

    async def close(self) -> None: ...


class Resources(NamedTuple):
    """What a kind may use. Any address that it dials must first pass the guard, which `http` applies by itself."""

    settings: Settings
    http: "HttpClient"
    resolver: "Resolver"
    clock: Clock


class Kind(NamedTuple):
    settings: type[Place]
    credentials: type[Login]
    open: Callable[[Resources], Destination]
    """It is called once in a process, on first use."""
    most_messages: int = 1
    """How many the service takes in one call. If that is one, an endpoint may ask for batches, in JSON Lines."""
