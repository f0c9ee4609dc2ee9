"""The delivery log, and retry, replay and cancel."""

from datetime import datetime
from typing import Literal

from typing_extensions import TypedDict, Unpack

from zajil.client.calls import Call, Listing, download, listing, member, nothing, one, operation, path
from zajil.client.models import Delivery, DeliveryDetail, Summary


class Filters(TypedDict, total=False):
    endpoint_id: str | None
    event_id: str | None
    type: str | None
    status: str | None
    cause: str | None
    status_code: int | None
    since: datetime | str | None
    until: datetime | str | None


class Selection(Filters, total=False):
    dry_run: bool


class DeliveryOperations:
    @listing
    def list_deliveries(self, account: str, **filters: Unpack[Filters]) -> Listing[Delivery]:
        """`status="dead"` lists the dead letters."""
        return Listing(path("/accounts/{}/deliveries", account), Delivery, filters)

    @listing
    def list_all_deliveries(self, **filters: Unpack[Filters]) -> Listing[Delivery]:
        """Those of every account. For staff."""
        return Listing(path("/deliveries"), Delivery, filters)

    @operation
    def summarise_deliveries(self, account: str, **filters: Unpack[Filters]) -> Call[Summary]:
        return Call("GET", path("/accounts/{}/deliveries/summary", account), one(Summary), query=filters)

    @download
    def export_deliveries(
        self, account: str, format: Literal["csv", "jsonl"] = "jsonl", **filters: Unpack[Filters]
    ) -> Call[None]:
        """Yield a file of all that match, piece by piece. One that is cut short raises, and never just ends."""
        return Call(
            "GET", path("/accounts/{}/deliveries/export", account), nothing, query={**filters, "format": format}
        )

    @operation
    def get_delivery(self, id: str) -> Call[DeliveryDetail]:
        return Call("GET", path("/deliveries/{}", id), one(DeliveryDetail))

    @operation
    def retry_delivery(self, id: str) -> Call[Delivery]:
        """Bring a pending delivery's next attempt forward to now."""
        return Call("POST", path("/deliveries/{}/retry", id), one(Delivery))

    @operation
    def replay_delivery(self, id: str) -> Call[Delivery]:
        """Start a finished delivery again: the same id and bytes, on a fresh schedule."""
        return Call("POST", path("/deliveries/{}/replay", id), one(Delivery))

    @operation
    def cancel_delivery(self, id: str) -> Call[Delivery]:
        """Make a waiting delivery a dead letter."""
        return Call("POST", path("/deliveries/{}/cancel", id), one(Delivery))

    @operation
    def retry_deliveries(self, account: str, **selection: Unpack[Selection]) -> Call[int]:
        """Retry every pending delivery that matches, and return how many. `dry_run` only counts them."""
        return _in_bulk("retry", account, selection)

    @operation
    def replay_deliveries(self, account: str, **selection: Unpack[Selection]) -> Call[int]:
        """Replay every dead letter that matches, or with `status="delivered"` those, and return how many."""
        return _in_bulk("replay", account, selection)

    @operation
    def cancel_deliveries(self, account: str, **selection: Unpack[Selection]) -> Call[int]:
        """Cancel every waiting delivery that matches, and return how many."""
        return _in_bulk("cancel", account, selection)


def _in_bulk(verb: str, account: str, selection: Selection) -> Call[int]:
    return Call("POST", path("/accounts/{}/deliveries/{}", account, verb), member("count", int), selection)
