"""What callers give and get for an account."""

from typing import Annotated

from pydantic import Field

from zajil.core.forms import ChosenId, Form, Label, Metadata, StoredTime, Uid, View
from zajil.core.validation import EMAIL_PATTERN
from zajil.infra.i18n import Locale
from zajil.manage.paging import PageQuery

Email = Annotated[str, Field(max_length=254, pattern=EMAIL_PATTERN)]


class LimitsChange(Form):
    """Only the operator sets these. Null is no limit, and one that is left out stays as it is."""

    max_endpoints: int | None = Field(default=None, ge=0, le=1_000_000)
    max_events_per_second: float | None = Field(
        default=None, ge=0.001, le=1_000_000, description="Publishing over HTTP, in the whole installation."
    )
    retention_days: float | None = Field(
        default=None, ge=0, le=36_500, description="How long its events and deliveries are kept. Null is the server's."
    )


class Limits(View):
    max_endpoints: int | None
    max_events_per_second: float | None
    retention_days: float | None = None


class AccountChange(Form):
    name: Label | None = None
    admin_emails: list[Email] = Field(default_factory=list, max_length=20)
    locale: Locale | None = Field(default=None, description="Without it, mail is in English.")
    limits: LimitsChange = Field(default_factory=LimitsChange)
    uid: Uid | None = Field(default=None, description="A second unique name, which only the operator sets.")
    metadata: Metadata = Field(default_factory=dict, description="Your own notes. They are replaced as a whole.")


class NewAccount(AccountChange):
    id: ChosenId


class AccountQuery(PageQuery):
    search: Label = Field(default="", description="Part of a name, id or uid, whatever its case and its marks.")
    trouble_first: bool = Field(default=False, description="Begin with those whose `health` counts any endpoint.")


class AccountHealth(View):
    failing_endpoints: int = Field(description="Enabled, and in an outage.")
    disabled_endpoints: int = Field(description="Disabled automatically, and not by hand.")
    unverified_endpoints: int = Field(description="Their deliveries are held until their URLs are verified.")


class Account(View):
    id: str
    name: str | None
    admin_emails: list[str]
    locale: Locale | None
    limits: Limits
    uid: str | None
    metadata: dict[str, str]
    health: AccountHealth
    created_at: StoredTime


class Notice(View):
    id: str
    account_id: str | None
    kind: str
    facts: dict[str, str]
    created_at: StoredTime
