"""What the API takes and shows for sources."""

from typing import Annotated, Any

from pydantic import AfterValidator, Field, model_validator

from zajil.core.forms import ChosenId, Cidrs, Form, Label, SecretText, StoredTime, Token, View, at_most_entries
from zajil.core.tagging import TagsFrom
from zajil.engine import Outcome
from zajil.manage.paging import PageQuery
from zajil.providers import ADAPTERS


def _known_adapter(name: str) -> str:
    if name not in ADAPTERS:
        raise ValueError(f"Use one of {', '.join(ADAPTERS)}")
    return name


AdapterName = Annotated[str, AfterValidator(_known_adapter), Field(json_schema_extra={"enum": [*ADAPTERS]})]
Credentials = Annotated[dict[str, SecretText], at_most_entries(50)]


class _SourceFields(Form):
    name: Label | None = Field(default=None, description="Tells it from the account's other sources.")
    options: Annotated[dict[str, Any], at_most_entries(50)] = Field(
        default_factory=dict, description="For the generic adapter. They are replaced as a whole."
    )
    allowed_source_ips: Cidrs = Field(default_factory=list, description="Empty allows every address.")
    tags_from: TagsFrom = Field(
        default_factory=list, description="Paths such as `data.customer.id`, whose values become tags."
    )
    default: bool = Field(default=False, description="Whether the adapter's URL without a source id comes here.")
    shared: bool = Field(
        default=False, description="Whether each event goes to the account that its value is assigned to. It is final."
    )


class NewSource(_SourceFields):
    adapter: AdapterName
    credentials: Credentials | None = Field(
        default=None,
        repr=False,
        description="Leave them out if the provider wants the URL first. Until they are set, every request is refused.",
        examples=[{"secret": "whsec_..."}],
    )
    id: ChosenId | None = Field(default=None, description="The operator may choose it, and so know the URL in advance.")


class SourceChange(_SourceFields):
    """Only the fields that are given change."""

    credentials: Credentials = Field(default_factory=dict, repr=False, description="Those that are left out are kept.")
    overlap_seconds: int = Field(
        default=24 * 3600,
        ge=0,
        le=365 * 24 * 3600,
        description="How long the old credentials still work. 0 ends every earlier set at once.",
    )

    @model_validator(mode="before")
    @classmethod
    def _explain_what_is_fixed(cls, given: Any) -> Any:
        if isinstance(given, dict) and (fixed := {"adapter", "id"}.intersection(given)):
            raise ValueError(f"{min(fixed)}: It is fixed when a source is created. Create another source")
        return given


class Source(View):
    id: str
    account_id: str
    name: str | None
    adapter: str
    options: dict[str, Any]
    url: str = Field(description="Give this to the provider.")
    has_credentials: bool = Field(description="False while it still waits for them, and so refuses every request.")
    allowed_source_ips: list[str]
    tags_from: list[str]
    default: bool
    shared: bool
    previous_expires_at: StoredTime | None = Field(description="When the last of the earlier credentials ends.")
    created_at: StoredTime


class RequestQuery(PageQuery):
    outcome: Outcome | None = None


class SourceRequest(View):
    id: str
    at: StoredTime
    method: str
    client_ip: str | None
    status_code: int
    outcome: Outcome
    code: str | None
    reason: str | None = Field(description="Why it was refused, and what to check.")
    event_count: int
    repeat_count: int
    event_ids: list[str] = Field(description="The events that it became.")


class RefusedRequest(View):
    id: str
    account_id: str
    source_id: str
    at: StoredTime
    client_ip: str | None
    code: str
    reason: str = Field(description="Why it was last refused, and what to check.")
    size: int


class RefusedRequestDetail(RefusedRequest):
    method: str
    url: str = Field(description="The values in its query are masked.")
    headers: dict[str, str] = Field(description="Those that may hold a credential are masked.")
    body: str = Field(description="As UTF-8. Nothing has verified it.")


class RequestChoice(Form):
    ids: Annotated[list[ChosenId], Field(max_length=1000)] | None = Field(
        default=None, description="Leave this out for all of the source's refused requests."
    )


class RetriedRequests(View):
    accepted: int
    refused: int = Field(description="These are still kept, each with its new reason.")
    event_count: int = Field(description="The events that the accepted ones made. A repeat makes none.")


class NewAssignment(Form):
    value: Token = Field(description="As the provider writes it.", examples=["+966500000001"])
    account_id: ChosenId


class Assignment(View):
    id: str
    source_id: str
    value: str
    account_id: str
    created_at: StoredTime
