"""The JSON that a publisher sends and gets back."""

from typing import Annotated, Any

from pydantic import AfterValidator, ConfigDict, Field

from zajil.core.events import RESERVED_PREFIXES
from zajil.core.forms import ChosenId, EventType, Form, GivenTime, GroupId, Token, Url, Version, View

MAX_BATCH = 1_000
MAX_GROUPS = MAX_TAGS = 10


def _not_reserved(type: str) -> str:
    if type.startswith(RESERVED_PREFIXES):
        raise ValueError("Types that start with zajil. or plugin. are reserved. Choose another prefix")
    return type


PublishedType = Annotated[EventType, AfterValidator(_not_reserved)]


class NewEvent(Form):
    type: PublishedType = Field(examples=["order.paid"])
    data: Any = Field(description="Any JSON value. It is delivered byte for byte.", examples=[{"order": 17}])
    version: Version | None = Field(
        default=None, description="The version of its type that `data` is in. 1 if left out."
    )
    group_id: GroupId | None = None
    group_ids: list[GroupId] | None = Field(
        default=None, max_length=MAX_GROUPS, description="It goes to the endpoints that have any of these groups."
    )
    tags: list[Token] | None = Field(
        default=None, max_length=MAX_TAGS, description="To find or erase it by. They are never delivered."
    )
    deliver_at: GivenTime | None = Field(default=None, description="Not sent before this time, up to 90 days ahead.")
    occurred_at: GivenTime | None = None
    ordering_key: Token | None = None
    endpoint_ids: list[ChosenId] | None = Field(default=None, min_length=1, max_length=1000)
    url: Url | None = Field(default=None, description="An automation run's own address.")


class KeyedEvent(NewEvent):
    idempotency_key: Token | None = None


class NewBatch(Form):
    events: list[KeyedEvent] = Field(max_length=MAX_BATCH)


class AccountEvent(KeyedEvent):
    model_config = ConfigDict(defer_build=True)

    account_id: ChosenId


class NewBatchAcrossAccounts(Form):
    model_config = ConfigDict(defer_build=True)

    events: list[AccountEvent] = Field(max_length=MAX_BATCH)


class Published(View):
    id: str
    type: str
    delivery_count: int


class PublishedBatch(View):
    data: list[Published] = Field(description="In the order of `events`.")
