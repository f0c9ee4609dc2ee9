"""What is asked about usage and delays, and what is answered."""

import re
from datetime import datetime
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field

from zajil.core.forms import ChosenId, Form, GivenTime, StoredTime, View
from zajil.core.ids import CHOSEN_ID_PATTERN
from zajil.engine import DelayReason

_DAY = re.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2}")
_CURSOR = re.compile(rf"[0-9]{{1,18}}_{CHOSEN_ID_PATTERN[1:-1]}")


def _day_as_time(value: Any) -> Any:
    return f"{value}T00:00:00Z" if isinstance(value, str) and _DAY.fullmatch(value) else value


def _on_the_hour(moment: datetime) -> datetime:
    # Rounding would bill an hour twice or never, where one report ends and the next begins.
    if moment.minute or moment.second or moment.microsecond:
        raise ValueError("Usage is kept by the hour in UTC. Give a date or a whole hour, like 2026-03-01T09:00:00Z")
    return moment


def _usage_cursor(cursor: str) -> str:
    if not _CURSOR.fullmatch(cursor):
        raise ValueError("Use the next_cursor of the page before, unchanged")
    return cursor


_Hour = Annotated[GivenTime, BeforeValidator(_day_as_time), AfterValidator(_on_the_hour)]


class AccountUsageQuery(Form):
    since: _Hour | None = Field(default=None, description="A date or a whole hour. Left out, the start of this month.")
    until: _Hour | None = Field(default=None, description="The first date or hour that is left out.")
    period: Literal["hour", "day", "month"] = Field(default="day", description="What one row covers, in UTC.")
    format: Literal["json", "csv"] = Field(default="json", description="CSV has every row, with no pages.")
    limit: int = Field(default=250, ge=1, le=1000)
    cursor: Annotated[str, AfterValidator(_usage_cursor)] | None = Field(default=None, description="A `next_cursor`.")


class UsageQuery(AccountUsageQuery):
    account_id: ChosenId | None = Field(default=None, description="It may be that of a deleted account.")


class Usage(View):
    """What happened in one account in one period. A period in which nothing did has no row."""

    account_id: str
    start: StoredTime
    events: int = Field(description="Events stored. A repeat is not one.")
    deliveries: int = Field(description="Deliveries made. A replay makes none.")
    attempts: int = Field(description="Attempts ended. A batch's request counts once for each delivery in it.")
    delivered: int = Field(description="Attempts that succeeded.")
    dead: int = Field(description="Deliveries that were given up on or cancelled.")
    bytes: int = Field(description="The size of those events' data.")


class DelayQuery(Form):
    limit: int = Field(default=50, ge=1, le=250)


class DelayedEndpoint(View):
    account_id: str
    endpoint_id: str
    url: str | None
    waiting_seconds: float = Field(description="How long its oldest delivery that is due has waited.")
    reason: DelayReason = Field(description="What most of that wait was for. All but `zajil` are the receiver's.")


class DelayedEndpoints(View):
    data: list[DelayedEndpoint]
