"""An endpoint as callers write and read it. Its settings come from `core.endpoint_settings`."""

from typing import TYPE_CHECKING, Annotated, Any, Literal, NotRequired

from pydantic import ConfigDict, Field, create_model, model_validator
from typing_extensions import TypedDict

from zajil.core.clock import Micros
from zajil.core.deliveries import Cause
from zajil.core.endpoint_settings import ChangeableSettings, Credentials, FixedSettings, Settings, without_limits
from zajil.core.errors import Invalid
from zajil.core.forms import ChosenId, Form, SecretText, StoredTime, Url, View
from zajil.core.health import DisabledReason
from zajil.core.secrets import ROTATION_DUE_AFTER
from zajil.destinations.kinds import KINDS
from zajil.engine import poll_url
from zajil.manage.endpoints.queries import EndpointRow

# FastAPI warns about a request's body whose validator is not built yet.
_BUILT_AT_ONCE = ConfigDict(defer_build=False)
_WrittenTime = Annotated[str, Field(json_schema_extra={"format": "date-time"})]


class OAuth2Summary(TypedDict):
    """How tokens are fetched. The client secret is never shown."""

    token_url: str
    client_id: str
    scope: str | None
    audience: str | None
    params: NotRequired[dict[str, str]]
    auth: str
    has_client_secret: bool


class TlsSummary(TypedDict):
    """What is stored of the client certificate and the authorities. The key is never shown."""

    has_certificate: bool
    subject: str | None
    expires_at: _WrittenTime | None
    has_ca: bool
    ca_subject: str | None
    ca_expires_at: _WrittenTime | None


if TYPE_CHECKING:
    # The same fields with the same types, which is all that a type checker sees of either.
    _ShownSettings = Settings
    _Kind = str
else:
    _Kind = Literal["http", "polling", *KINDS]
    # A view has every field and checks no limits, so that what was stored under other limits can still be read.
    _ShownSettings = create_model(
        "ShownSettings",
        __base__=View,
        id=str,
        account_id=str,
        **{
            name: (without_limits(field.annotation), Field(description=field.description))
            for name, field in Settings.model_fields.items()
        },
    )


class NewEndpoint(Credentials, Settings):
    model_config = _BUILT_AT_ONCE

    kind: _Kind = Field(default="http", description=Settings.model_fields["kind"].description)
    enabled: bool = True
    id: ChosenId | None = None
    secret: SecretText | None = None


class EndpointChange(Credentials, ChangeableSettings):
    """Only the fields that are given change. A header or a variable whose value is still masked keeps its value."""

    model_config = _BUILT_AT_ONCE

    enabled: bool = True
    has_basic_auth: bool = Field(default=True, description="False removes the URL's stored user and password.")

    @model_validator(mode="before")
    @classmethod
    def _explain_what_is_fixed(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        if fixed := {"id", *FixedSettings.model_fields}.intersection(given):
            raise Invalid("This is fixed when an endpoint is created. Create another endpoint.", field=min(fixed))
        if "secret" in given:
            raise Invalid("Change it with POST /api/v1/endpoints/{id}/secret/rotate.", field="secret")
        return given


class Endpoint(_ShownSettings):
    id: str
    account_id: str
    headers: dict[str, str] = Field(description=Credentials.model_fields["headers"].description)
    variables: dict[str, str] = Field(description=Credentials.model_fields["variables"].description)
    oauth2: OAuth2Summary | None
    tls: TlsSummary | None
    credentials: dict[str, str] | None = Field(
        description="A mask for each stored part and, beside a role, the `external_id` that it must require."
    )
    has_basic_auth: bool = Field(description="Whether the URL was given with `user:password@`, which is never shown.")
    public_key: str | None = Field(
        description="What checks its signatures, where the profile signs with a private key."
    )
    private_types: list[str] = Field(
        description="Those of `event_types` that the operator subscribed it to while they were private."
    )
    enabled: bool
    disabled_reason: DisabledReason | None
    awaiting_verification: bool = Field(description="Whether its deliveries are held until its URL is verified.")
    failure_count: int = Field(description="Failures in a row, whoever is at fault.")
    failure_cause: Cause | None = Field(description="Why the last of them failed, or why it is failing.")
    failure_status_code: int | None
    failing_since: StoredTime | None = Field(
        description="When its outage began. Null until the profile counts it as failing, and after the next success."
    )
    last_success_at: StoredTime | None
    rotation_due: bool
    previous_secrets_expire_at: StoredTime | None = Field(
        description="When the last earlier secret stops signing. Null if only the current one signs."
    )
    created_at: StoredTime


class CreatedEndpoint(Endpoint):
    secret: str | None = Field(
        description="Shown this once. Null where the account's automation secret signs, or a private key."
    )


class Approval(Form):
    url: Url | None = Field(default=None, description="The URL that you checked. It is 409 if that has changed since.")


def shown_fields(row: EndpointRow, *, public_url: str, now: Micros) -> dict[str, Any]:
    has_failed = row.failure_count or row.outage_since is not None
    return {
        **dict(row),
        **({} if has_failed else {"failure_cause": None, "failure_status_code": None}),
        **row.masked_credentials,
        "url": poll_url(public_url, row.id) if row.kind == "polling" else row.url,
        "has_basic_auth": row.has_basic_auth,
        "private_types": [name for name in row.private_types or () if name in row.event_types],
        "enabled": row.enabled,
        "disabled_reason": None if row.enabled else row.disabled_reason,
        "awaiting_verification": row.awaiting_verification,
        "failing_since": row.outage_since,
        "rotation_due": now - row.secret_since >= ROTATION_DUE_AFTER,
        "previous_secrets_expire_at": row.last_overlap_ends_at if (row.last_overlap_ends_at or 0) > now else None,
    }
