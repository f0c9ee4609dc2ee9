"""Settings come from flags, then the environment, then `zajil.toml`."""

import json
import os
import re
import ssl
from collections.abc import Mapping
from email.utils import parseaddr
from ipaddress import ip_network
from pathlib import Path
from typing import Annotated, Any, Literal, Self
from urllib.parse import quote, urlsplit

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    FilePath,
    ValidationError,
    field_validator,
    model_validator,
)

from zajil.core.addresses import LOOPBACK, Network, Reach
from zajil.core.clock import DAY, Micros
from zajil.core.errors import ConfigError
from zajil.core.ids import CHOSEN_ID_PATTERN
from zajil.core.validation import ONE_LINE_PATTERN, to_invalid
from zajil.infra.settings.file import CONFIG_FILE, misplaced, read_config_file
from zajil.infra.settings.portal import Portal
from zajil.infra.settings.secret_files import read_secret, secret_variable
from zajil.infra.settings.staff import Staff

MIN_KEY_LENGTH = 32
POSTGRES_SCHEMES = ("postgres://", "postgresql://", "postgresql+asyncpg://")
SQLITE_SCHEME = "sqlite:///"
MAX_WORKERS = 64
# Google's load balancer keeps an idle connection for 600 s, the longest of the common proxies.
IDLE_TIMEOUT_SECONDS = 620

# For a Service named zajil, Kubernetes sets ZAJIL_PORT=tcp://10.0.0.11:8700 in every pod, as Docker does for a link.
_SERVICE_LINK = re.compile(r"(tcp|udp|sctp)://\S+:[0-9]+")


def _networks(value: Any) -> tuple[Network, ...]:
    entries = value if isinstance(value, list | tuple) else str(value).split(",")
    try:
        return tuple(ip_network(text, strict=False) for entry in entries if (text := str(entry).strip()))
    except ValueError as error:
        raise ValueError(f"{error}. List CIDRs, like 10.0.0.0/8,fd00::/8") from error


def _keys(value: Any) -> tuple[str, ...]:
    entries = value
    if isinstance(value, str):
        try:
            entries = json.loads(value) if re.match(r'\[\s*["\]]', value) else re.split("[,\n]", value)
        except ValueError:
            raise ValueError("This begins as a JSON list, but is not one") from None
    if not (isinstance(entries, list | tuple) and all(isinstance(entry, str) for entry in entries)):
        raise ValueError("Write a list of keys")
    keys = tuple(key for entry in entries if (key := entry.strip()))
    if any(len(key) < MIN_KEY_LENGTH for key in keys):
        raise ValueError(
            f"Each key has {MIN_KEY_LENGTH} characters or more. Commas and line ends separate them, "
            'so write a key that holds either in a JSON list, like ["..."]'
        )
    return keys


Networks = Annotated[tuple[Network, ...], BeforeValidator(_networks)]
ANY_CASE = BeforeValidator(lambda word: word.strip().lower() if isinstance(word, str) else word)


class Settings(BaseModel):
    """`make reference` copies each field's docstring into the manual."""

    model_config = ConfigDict(extra="forbid", frozen=True, str_strip_whitespace=True)

    host: str = Field(default="127.0.0.1", min_length=1)
    """The address to listen on. `::` is every address."""
    port: int = Field(default=8700, ge=0, le=65535)
    """0 takes any free port."""
    data_dir: Path = Path("zajil-data")
    """Where SQLite's file and generated keys are kept."""
    database_url: str | None = Field(default=None, repr=False)
    """`postgresql://user:password@host/database`, or `sqlite:///` and a path."""
    role: Annotated[Literal["all", "api", "worker"], ANY_CASE] = "all"
    """On PostgreSQL, `api` only takes requests, and `worker` only sends."""
    workers: Annotated[int | Literal["auto"], ANY_CASE] = 1
    """Processes on the one port, on PostgreSQL: up to 64, or `auto` for one on each core."""
    master_key: str | None = Field(default=None, min_length=MIN_KEY_LENGTH, repr=False)
    """Encrypts secrets. It has 32 characters or more, and is generated on SQLite or under `--dev`."""
    other_master_keys: Annotated[tuple[str, ...], BeforeValidator(_keys)] = Field(default=(), repr=False)
    """Keys that are only read under, while the master key is being changed."""
    operator_key: str | None = Field(default=None, min_length=MIN_KEY_LENGTH, repr=False)
    """The operator's API key, of 32 characters or more. It is generated unless it is set."""
    migrate: bool = True
    """Whether a server migrates as it starts. If not, it waits for `zajil migrate`."""
    shutdown_delay_seconds: float = Field(default=0, ge=0, le=3600)
    """How long it goes on serving after SIGTERM, not ready, so that a load balancer can let go."""
    idle_timeout_seconds: float = Field(default=IDLE_TIMEOUT_SECONDS, ge=1, le=86_400)
    """When an idle connection is closed. Keep it above your proxy's own."""
    public_url: str | None = None
    """The address at which others reach Zajil, for sources' URLs and for links. It may have a path."""
    allow_http: bool = False
    """Lets `internal` endpoints use `http://`."""
    allow_networks: Networks = ()
    """Private CIDRs that `internal` endpoints may be in."""
    ca_file: FilePath | None = None
    """PEM certificates to trust for deliveries and mail, as well as the system's."""
    proxy_url: str | None = Field(default=None, repr=False)
    """An `http://`, `https://` or `socks5://` proxy for deliveries."""
    aws_sts_url: str | None = None
    """Where to assume customers' AWS roles. Without it, `role_arn` is refused."""
    trusted_proxies: Networks = ()
    """CIDRs whose `X-Forwarded-For` is trusted."""
    portal: Portal = Portal()
    staff: Staff | None = None
    staff_secret: str | None = Field(default=None, min_length=MIN_KEY_LENGTH, repr=False)
    """What a sign-on proxy sends beside a person's address, of 32 characters or more."""
    consumers: dict[str, dict[str, Any]] = Field(default_factory=dict, repr=False)
    """As they are written. Only a server checks them, since only it needs the secrets that they name."""
    smtp_url: str | None = Field(default=None, repr=False)
    """`smtp://`, `smtp+starttls://` or `smtps://`. Without it, notices show only in the console and the log."""
    mail_from: str | None = Field(default=None, pattern=ONE_LINE_PATTERN)
    """The sender of those mails."""
    operator_account: str | None = Field(default=None, pattern=CHOSEN_ID_PATTERN)
    """The id of an account of your own, which hears of every account's outages."""
    retention_days: float = Field(default=30, ge=0, le=36_500)
    """How long delivered work is kept, unless an account has its own period."""
    log_retention_days: float | None = Field(default=None, ge=0, le=36_500)
    """How long the record of a delivery is kept, where that is longer than its payload."""
    strict_event_types: bool = False
    """Refuses to publish or subscribe to a type outside the catalogue."""
    public_catalogue: bool = False
    """Lets anyone read the catalogue at `/catalogue/`."""
    transformations: bool = True
    """Whether endpoints may have JavaScript transformations."""
    verify_endpoints: bool = False
    """Holds deliveries to a new URL until it echoes a challenge."""
    default_profile: str = "standard"
    """The profile of a new endpoint that names none."""
    default_max_endpoints: int | None = Field(default=None, ge=0, le=1_000_000)
    """The `max_endpoints` that new accounts start with."""
    default_max_events_per_second: float | None = Field(default=None, ge=0.001, le=1_000_000)
    """The `max_events_per_second` that new accounts start with."""
    log_level: Annotated[Literal["debug", "info", "warning", "error"], ANY_CASE] = "info"
    """`debug`, `info`, `warning` or `error`."""
    dev: bool = False
    """Allows HTTP and loopback endpoints for every account. Leave it off in production."""

    @property
    def on_postgres(self) -> bool:
        return (self.database_url or "").startswith(POSTGRES_SCHEMES)

    @property
    def sqlite_path(self) -> Path:
        if self.database_url:
            return Path(self.database_url.removeprefix(SQLITE_SCHEME))
        return self.data_dir / "zajil.db"

    @property
    def retention(self) -> Micros:
        return round(self.retention_days * DAY)

    @property
    def log_retention(self) -> Micros:
        return round((self.log_retention_days or 0) * DAY)

    def reach(self, *, internal: bool) -> Reach:
        """Return where an endpoint with or without the `internal` mark may be."""
        return Reach(
            http=self.dev or (internal and self.allow_http),
            networks=(LOOPBACK if self.dev else ()) + (self.allow_networks if internal else ()),
            internal=internal,
        )

    def tls_context(self) -> ssl.SSLContext:
        """Return a context that trusts the system's CAs and `ca_file`, and judges a chain as deliveries do."""
        context = ssl.create_default_context()
        # Python 3.13 changed both defaults. Strictness refuses a CA made by a plain `openssl req -x509`.
        context.verify_flags = context.verify_flags & ~ssl.VERIFY_X509_STRICT | ssl.VERIFY_X509_PARTIAL_CHAIN
        self._load_ca_file(context)
        return context

    def check_ca_file(self) -> None:
        """Raise `ConfigError` if there is a `ca_file` that cannot be used."""
        self._load_ca_file(ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT))

    def _load_ca_file(self, context: ssl.SSLContext) -> None:
        if self.ca_file is None:
            return
        try:
            context.load_verify_locations(self.ca_file)
        except OSError as error:
            raise ConfigError(f"ZAJIL_CA_FILE: {self.ca_file} is not a readable file of PEM certificates.") from error

    @field_validator("data_dir", "ca_file", mode="before")
    @classmethod
    def _expand_home(cls, path: Any) -> Any:
        try:
            return Path(path).expanduser() if isinstance(path, str | Path) else path
        except RuntimeError:
            raise ValueError("That home directory cannot be found. Write the whole path") from None

    @field_validator("workers", mode="before")
    @classmethod
    def _count_or_auto(cls, given: Any) -> Any:
        if (text := str(given).strip().lower()) != "auto" and not (text.isdecimal() and 1 <= int(text) <= MAX_WORKERS):
            raise ValueError(f"Use a number from 1 to {MAX_WORKERS}, or auto")
        return given

    @field_validator("proxy_url")
    @classmethod
    def _whole_proxy_url(cls, url: str | None) -> str | None:
        if url and urlsplit(_with_scheme(url, ("http", "https", "socks5"))).path not in ("", "/"):
            raise ValueError("A proxy's URL has no path. In a password, write / as %2F")
        return url

    @field_validator("database_url")
    @classmethod
    def _known_database(cls, url: str | None) -> str | None:
        url = url and re.sub(r"^[A-Za-z+]+://", lambda scheme: scheme[0].lower(), url)
        if url and not url.startswith((*POSTGRES_SCHEMES, SQLITE_SCHEME)):
            raise ValueError("Use postgresql://user:password@host/database, or sqlite:///path/to/zajil.db")
        return url

    @field_validator("public_url")
    @classmethod
    def _whole_public_url(cls, url: str | None) -> str | None:
        if not url:
            return url
        # As a browser sends it: the path is compared with requests', and goes into cookies.
        path = urlsplit(url := _with_scheme(url, ("https", "http")).rstrip("/")).path
        return url.removesuffix(path) + quote(path, safe="/%:@!$&'()*+,;=")

    @field_validator("aws_sts_url")
    @classmethod
    def _whole_sts_url(cls, url: str | None) -> str | None:
        return url and _with_scheme(url.lower(), ("https", "http"))

    @field_validator("smtp_url")
    @classmethod
    def _whole_smtp_url(cls, url: str | None) -> str | None:
        return url and _with_scheme(url, ("smtp", "smtp+starttls", "smtps"))

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.role != "all" and not self.on_postgres:
            raise ValueError(
                f"ZAJIL_ROLE={self.role} needs PostgreSQL, since SQLite serves one process. "
                "Set ZAJIL_DATABASE_URL, or leave the role as all"
            )
        if self.smtp_url and "@" not in parseaddr(self.mail_from or "")[1]:
            raise ValueError("ZAJIL_SMTP_URL needs ZAJIL_MAIL_FROM, an address like zajil@example.com")
        if self.staff and not self.staff_secret:
            raise ValueError(
                "[staff] needs ZAJIL_STAFF_SECRET, which the proxy sends beside the address. "
                "Make one with: openssl rand -hex 32"
            )
        return self


SECRET_SETTINGS = tuple(name for name, field in Settings.model_fields.items() if not field.repr and name != "consumers")
"""Each may also come from a file."""


def _with_scheme(url: str, schemes: tuple[str, ...]) -> str:
    advice = "Write a whole URL that starts with " + " or ".join(f"{scheme}://" for scheme in schemes)
    try:
        parts = urlsplit(url)
        whole = parts.scheme in schemes and parts.hostname and parts.port != 0 and not (parts.query or parts.fragment)
    except ValueError:
        whole = False
    if not whole:
        raise ValueError(advice)
    return url


def service_links(environ: Mapping[str, str] = os.environ) -> list[str]:
    """Return the variables that bear a setting's name but were set by the platform. `load_settings` ignores them."""
    variables = (f"ZAJIL_{name.upper()}" for name in Settings.model_fields if name.endswith("port"))
    return [variable for variable in variables if _SERVICE_LINK.fullmatch(environ.get(variable, "").strip())]


def _as_written(key: str, written: Mapping[str, Any], file: Path) -> tuple[str, Any, str]:
    name, origin = key.removesuffix("_file"), f"{key} in {file}"
    if name == key or name not in SECRET_SETTINGS:
        return key, written[key], origin
    if name in written:
        raise ConfigError(f"{file}: {name} and {key} are both set. Keep one.")
    return name, read_secret(str(written[key]), origin, may_be_empty=name == "other_master_keys"), origin


def load_settings(
    flags: Mapping[str, Any] | None = None,
    *,
    environ: Mapping[str, str] = os.environ,
    file: Path = CONFIG_FILE,
) -> Settings:
    """Raise `ConfigError`, naming where the wrong value came from. A flag that is `None` was not given."""
    written = read_config_file(file)
    if found := misplaced(written, {*Settings.model_fields, *(f"{name}_file" for name in SECRET_SETTINGS)}):
        name, table = found
        raise ConfigError(f"{file}: {name} stands below [{table}], which makes it part of that table. Move it above.")
    # Later entries win. Each is a setting's name, its value, and where the operator wrote it.
    given = [_as_written(name, written, file) for name in written]
    ignored = service_links(environ)
    for name in Settings.model_fields:
        # Stripped, since an environment file saved with CRLF ends every value with a carriage return.
        text = environ.get(variable := f"ZAJIL_{name.upper()}", "").strip()
        origin = variable if text else f"{variable}_FILE"
        if name in SECRET_SETTINGS:
            text = secret_variable(variable, environ, may_be_empty=name == "other_master_keys")
        if text and variable not in ignored:
            given.append((name, text, origin))
    given += [(name, value, "--" + name.replace("_", "-")) for name, value in (flags or {}).items()]
    given = [entry for entry in given if entry[0] != "profiles" and entry[1] is not None]

    try:
        return Settings.model_validate({name: value for name, value, _ in given})
    except ValidationError as error:
        problem = error.errors()[0]
        reason = to_invalid(problem).reason
        if len(problem["loc"]) > 1:
            raise ConfigError(f"{file}: {to_invalid(problem)}") from None
        origins = {name: origin for name, _, origin in given}
        raise ConfigError(f"{origins[str(problem['loc'][0])]}: {reason}" if problem["loc"] else reason) from None
