"""Events as callers ask for them and read them."""

from typing import Annotated, Literal, TypeAlias

from pydantic import AfterValidator, Field, SkipValidation, WithJsonSchema

from zajil.core.filters import Filter
from zajil.core.forms import ChosenId, EventType, Form, GivenTime, StoredTime, Token, View
from zajil.core.rawjson import Raw
from zajil.engine import Miss
from zajil.manage.deliveries.models import DeliverySummary
from zajil.manage.paging import Page, PageQuery

Reason: TypeAlias = Literal[Miss, "filter", "filter_failed", "created_later", "changed"]


def _checked_filter(text: str) -> str:
    Filter(text)
    return text


class EventQuery(PageQuery):
    type: EventType | None = None
    group_id: Token | None = Field(default=None, description="Any one of the event's groups.")
    tag: Token | None = None
    source_id: ChosenId | None = Field(default=None, description="The source that it came in by.")
    since: GivenTime | None = Field(default=None, description="Published at or after this time.")
    until: GivenTime | None = Field(default=None, description="Published before this time.")
    include: Literal["data"] | None = Field(default=None, description="With data, a page ends at about 4 MiB.")
    filter: Annotated[str, AfterValidator(_checked_filter)] | None = Field(
        default=None,
        description="JSON, as in an endpoint's filter. A page may then be short, or empty, and not the last.",
    )


class EventSummary(View):
    id: str
    account_id: str
    type: str
    version: int = Field(description="The version of its type that it was published in.")
    group_id: str | int | None = Field(description="The first of `group_ids`.")
    group_ids: list[str | int]
    tags: list[str]
    source_id: str | None = Field(description="The source that it came in by.")
    uid: str | None = Field(description="Its `eventId`, if it was published with one through the Svix API.")
    ordering_key: str | None
    idempotency_key: str | None
    occurred_at: StoredTime
    created_at: StoredTime
    deliver_at: StoredTime | None
    delivery_count: int = Field(description="How many deliveries were made when it was published.")
    payload_expired: bool = Field(description="Whether its `data` is gone, and only its record is still kept.")


class EventDetail(EventSummary):
    data: Annotated[Raw, SkipValidation, WithJsonSchema({})] = Field(
        description="Exactly as published. Null once it has expired."
    )


class SearchProgress(View):
    complete: bool = Field(description="False while events are left to search. Go on from `next_cursor`.")
    searched: int = Field(description="How many payloads this request read.")
    expired: int = Field(description="How many events it passed whose payloads are gone, and so cannot be searched.")
    reached: StoredTime | None = Field(description="When the last event that it read was published, unless complete.")


class EventPage(Page[EventSummary]):
    search: SearchProgress | None = Field(default=None, description="Only with `filter`.")


class Count(View):
    count: int


class EventRoute(View):
    endpoint_id: str
    url: str
    delivery: DeliverySummary | None
    missed: Reason | None = Field(description="Why it has no delivery, judged by the endpoint's settings today.")


class BackfillForm(Form):
    since: GivenTime = Field(description="Published at or after this time.")
    until: GivenTime | None = Field(default=None, description="Published before this time.")
    dry_run: bool = False
    include_older: bool = Field(
        default=False,
        description="Also events stored in format 0001, which may have been meant for other endpoints. Operator only.",
    )


class EraseForm(Form):
    tag: Token
    dry_run: bool = False
