"""What accounts have used, and whose deliveries are late."""

from datetime import date
from typing import Literal

from typing_extensions import TypedDict, Unpack

from zajil.client.calls import Call, Listing, download, listing, many, nothing, operation, path
from zajil.client.models import DelayedEndpoint, Usage


class UsageSpan(TypedDict, total=False):
    since: date | str | None
    until: date | str | None
    period: Literal["hour", "day", "month"]


class UsageOperations:
    @listing
    def list_usage(self, *, account_id: str | None = None, **span: Unpack[UsageSpan]) -> Listing[Usage]:
        """Every account's counts, deleted ones included. For staff. It is this month's by day, unless told."""
        return Listing(path("/usage"), Usage, {**span, "account_id": account_id})

    @listing
    def list_account_usage(self, account: str, **span: Unpack[UsageSpan]) -> Listing[Usage]:
        return Listing(path("/accounts/{}/usage", account), Usage, span)

    @download
    def export_usage(self, *, account_id: str | None = None, **span: Unpack[UsageSpan]) -> Call[None]:
        """Yield what `list_usage` does as a CSV file, piece by piece."""
        return Call("GET", path("/usage"), nothing, query={**span, "account_id": account_id, "format": "csv"})

    @download
    def export_account_usage(self, account: str, **span: Unpack[UsageSpan]) -> Call[None]:
        return Call("GET", path("/accounts/{}/usage", account), nothing, query={**span, "format": "csv"})

    @operation
    def list_delays(self, limit: int = 50) -> Call[list[DelayedEndpoint]]:
        """Return the endpoints whose deliveries have waited longest, with the reason for each. For staff."""
        return Call("GET", path("/delays"), many(DelayedEndpoint), query={"limit": limit})
