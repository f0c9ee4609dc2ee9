"""`[consumers.*]` in `zajil.toml`. No message here quotes a value, since any may be a secret."""

import os
import re
from collections.abc import Mapping
from importlib.util import find_spec
from typing import Annotated, Any, ClassVar, Literal, Self
from urllib.parse import quote, urlsplit

from pydantic import BaseModel, ConfigDict, Field, FilePath, ValidationError, field_validator, model_validator

from zajil.core.errors import ConfigError
from zajil.core.forms import ChosenId, EventType, Version
from zajil.core.validation import to_invalid
from zajil.destinations.aws.models import Region, matching
from zajil.engine.intake.rejects.queries import OUTBOX
from zajil.infra.settings.file import CONFIG_FILE
from zajil.infra.settings.model import POSTGRES_SCHEMES
from zajil.infra.settings.secret_files import secret_variable

_VARIABLE = re.compile(r"\$\{([A-Za-z_][A-Za-z0-9_]*)\}")
_PATH = r"[^.\s]+(\.[^.\s]+)*"
_Place = Annotated[str, matching(rf"header:\S+|body:{_PATH}|key", "Use header:NAME, body:a.b.c or key")]
_DataPlace = Annotated[str, matching(rf"body(:{_PATH})?", "Use body:a.b.c, or body for all of it")]
_KafkaName = Annotated[str, matching(r"[\w.-]{1,249}", "Use up to 249 letters, digits, dots, dashes or underscores")]
_Broker = Annotated[
    str, matching(r"(\[[0-9A-Fa-f:.]+\]|[\w.-]+)(:\d{1,5})?", "Write a host and a port, like kafka:9092")
]


class Declared(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, str_strip_whitespace=True, hide_input_in_errors=True)

    library: ClassVar[str | None] = None
    """What the extra that is named for the kind installs."""
    runs_everywhere: ClassVar[bool] = False
    """Whether the broker shares its messages out between workers in order. If not, one worker reads at a time."""

    kind: str

    def __repr_args__(self) -> tuple[()]:
        return ()


class Mapped(Declared):
    account: ChosenId | None = None
    account_from: _Place | None = None
    type: EventType | None = None
    type_from: _Place | None = None
    version: Version | None = None
    version_from: _Place | None = None
    data_from: _DataPlace | None = None
    id_from: _Place | None = None
    ordering_key_from: _Place | None = None

    @model_validator(mode="after")
    def _each_is_given_once(self) -> Self:
        for name in ("account", "type", "version"):
            if getattr(self, name) and getattr(self, f"{name}_from"):
                raise ValueError(f"Give either {name} or {name}_from")
        return self


class WithTls(Mapped):
    tls_ca: FilePath | None = None
    tls_certificate: FilePath | None = None
    tls_key: FilePath | None = None

    @model_validator(mode="after")
    def _certificate_has_its_key(self) -> Self:
        if bool(self.tls_certificate) != bool(self.tls_key):
            raise ValueError("Give tls_certificate and tls_key together")
        return self


class KafkaConsumer(WithTls):
    library, runs_everywhere = "aiokafka", True

    brokers: list[_Broker] = Field(min_length=1)
    topic: _KafkaName
    group: _KafkaName | None = None
    tls: bool | None = None
    mechanism: Literal["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"] = "PLAIN"
    username: str | None = None
    password: str | None = None

    @field_validator("brokers", mode="before")
    @classmethod
    def _may_be_one_text(cls, given: Any) -> Any:
        return given.split(",") if isinstance(given, str) else given

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        if bool(self.username) != bool(self.password):
            raise ValueError("Give username and password together")
        if self.tls is False and (self.tls_ca or self.tls_certificate):
            raise ValueError("tls is false, so remove the other tls_ settings")
        return self

    @property
    def uses_tls(self) -> bool:
        """A password is never sent in plain text unless the operator says so."""
        return bool(self.username or self.tls_ca or self.tls_certificate) if self.tls is None else self.tls


class RabbitConsumer(WithTls):
    library = "aiormq"

    url: str
    queue: str = Field(min_length=1, max_length=255)

    @model_validator(mode="after")
    def _is_amqp(self) -> Self:
        if not _is_url(self.url, "amqp", "amqps"):
            raise ValueError("Write url like amqps://user:password@host/virtual-host, and percent-encode the password")
        if self.url.startswith("amqp:") and (self.tls_ca or self.tls_certificate):
            raise ValueError("The tls_ settings need a url that starts with amqps://")
        return self


class SqsConsumer(Mapped):
    runs_everywhere = True

    queue_url: str
    region: Region
    access_key_id: str | None = None
    secret_access_key: str | None = None
    own_credentials: bool = False

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        if not (_is_url(self.queue_url, "https", "http") and urlsplit(self.queue_url).path.strip("/")):
            raise ValueError("Write queue_url like https://sqs.eu-west-1.amazonaws.com/123456789012/orders")
        key = (self.access_key_id, self.secret_access_key)
        if any(key) if self.own_credentials else not all(key):
            raise ValueError("Give either access_key_id and secret_access_key, or own_credentials = true")
        if self.own_credentials and not find_spec("botocore"):
            raise ValueError("own_credentials needs a library. Install zajil[aws]")
        return self


class PostgresConsumer(Declared):
    url: str

    @field_validator("url")
    @classmethod
    def _is_postgres(cls, url: str) -> str:
        if not url.startswith(POSTGRES_SCHEMES):
            raise ValueError("Use postgresql://user:password@host/database")
        return url


_KINDS: dict[str, type[Declared]] = {
    "kafka": KafkaConsumer,
    "rabbitmq": RabbitConsumer,
    "sqs": SqsConsumer,
    "postgres": PostgresConsumer,
}


def read_consumers(
    tables: Mapping[str, Mapping[str, Any]], environ: Mapping[str, str] = os.environ
) -> dict[str, Declared]:
    """Raises `ConfigError`. Nothing is connected to."""
    found = {name: _read(name, table, environ) for name, table in tables.items()}
    urls = [it.url for it in found.values() if isinstance(it, PostgresConsumer)]
    if len(set(urls)) < len(urls):
        raise ConfigError(
            f"{CONFIG_FILE}: Two consumers have one database, and would each publish its rows. Remove one."
        )
    # Where topics have no ids, one cluster's messages would pass for repeats of another's.
    streams = [(it.group or f"zajil.{name}", it.topic) for name, it in found.items() if isinstance(it, KafkaConsumer)]
    if len(set(streams)) < len(streams):
        raise ConfigError(f"{CONFIG_FILE}: Two consumers have one topic and one group. Give each a group of its own.")
    return found


def _read(name: str, table: Mapping[str, Any], environ: Mapping[str, str]) -> Declared:
    where = f"{CONFIG_FILE}: consumers.{name}"
    if name == OUTBOX or not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_-]{0,39}", name):
        raise ConfigError(f"{where}: Name it with up to 40 letters, digits, dashes or underscores, and not {OUTBOX}.")
    if (model := _KINDS.get(kind := str(table.get("kind")))) is None:
        raise ConfigError(f"{where}.kind: Use one of {', '.join(_KINDS)}.")
    if model.library and not find_spec(model.library):
        raise ConfigError(f"{where}: This kind needs a library. Install zajil[{kind}].")
    filled = {key: _fill(value, environ, f"{where}.{key}") for key, value in table.items()}
    try:
        return model.model_validate(filled)
    except ValidationError as error:
        raise ConfigError(f"{CONFIG_FILE}: {to_invalid(error.errors()[0], under=('consumers', name))}") from None


def _fill(value: Any, environ: Mapping[str, str], where: str) -> Any:
    """Put the environment's values in place of each `${NAME}`."""
    if isinstance(value, list):
        return [_fill(each, environ, where) for each in value]

    def replace(variable: re.Match[str]) -> str:
        if not (text := secret_variable(variable[1], environ)):
            raise ConfigError(f"{where}: The environment variable {variable[1]} is not set.")
        is_login = re.search(r"://[^/@]*$", value[: variable.start()]) and "@" in value[variable.end() :]
        return quote(text, safe="") if is_login else text

    return _VARIABLE.sub(replace, value) if isinstance(value, str) else value


def _is_url(text: str, *schemes: str) -> bool:
    try:
        parts = urlsplit(text)
        return (
            text.startswith(tuple(f"{it}://" for it in schemes))
            and bool(parts.hostname)
            and parts.port != 0
            and ("@" not in parts.path + parts.query + parts.fragment)
        )
    except ValueError:
        return False
