"""Sources, with their request log, their refused requests and their assignments."""

from collections.abc import Mapping, Sequence
from typing import Any

from typing_extensions import TypedDict, Unpack

from zajil.client.calls import Call, Listing, creating, listing, member, nothing, one, operation, path
from zajil.client.models import Assignment, RefusedRequest, RefusedRequestDetail, RetriedRequests, Source, SourceRequest


class SourceFields(TypedDict, total=False):
    allowed_source_ips: Sequence[str]
    default: bool
    name: str | None
    options: Mapping[str, Any]
    shared: bool
    tags_from: Sequence[str]


class NewSource(SourceFields, total=False):
    id: str | None


class SourceChange(SourceFields, total=False):
    credentials: Mapping[str, str]
    overlap_seconds: int


class SourceOperations:
    @operation
    def create_source(
        self, account: str, adapter: str, credentials: Mapping[str, str] | None = None, **fields: Unpack[NewSource]
    ) -> Call[Source]:
        """Give the result's `url` to the provider. The credentials may follow later, with `change_source`."""
        body = {"adapter": adapter, **({} if credentials is None else {"credentials": credentials}), **fields}
        return creating(path("/accounts/{}/sources", account), one(Source), body)

    @listing
    def list_sources(self, account: str) -> Listing[Source]:
        return Listing(path("/accounts/{}/sources", account), Source)

    @operation
    def get_source(self, id: str) -> Call[Source]:
        return Call("GET", path("/sources/{}", id), one(Source))

    @operation
    def change_source(self, id: str, **fields: Unpack[SourceChange]) -> Call[Source]:
        """Only the fields and credentials that are given change. Earlier ones still work for the overlap."""
        return Call("PATCH", path("/sources/{}", id), one(Source), fields)

    @operation
    def end_previous_credentials(self, id: str) -> Call[None]:
        """Every earlier set of credentials stops working now. The current one stays."""
        return Call("DELETE", path("/sources/{}/credentials/previous", id), nothing)

    @operation
    def delete_source(self, id: str) -> Call[None]:
        return Call("DELETE", path("/sources/{}", id), nothing)

    @listing
    def list_source_requests(self, id: str, *, outcome: str | None = None) -> Listing[SourceRequest]:
        """Recent inbound requests. A refusal says why."""
        return Listing(path("/sources/{}/requests", id), SourceRequest, {"outcome": outcome})

    @listing
    def list_refused_requests(self, source: str) -> Listing[RefusedRequest]:
        """The refused requests that are kept, and so can be verified again."""
        return Listing(path("/sources/{}/refused-requests", source), RefusedRequest)

    @operation
    def get_refused_request(self, id: str) -> Call[RefusedRequestDetail]:
        return Call("GET", path("/refused-requests/{}", id), one(RefusedRequestDetail))

    @operation
    def retry_refused_requests(self, source: str, *, ids: Sequence[str] | None = None) -> Call[RetriedRequests]:
        """Verify these again, or all of them, against the time when each arrived. Those that pass become events."""
        return Call("POST", path("/sources/{}/requests/retry", source), one(RetriedRequests), {"ids": ids})

    @operation
    def discard_refused_requests(self, source: str, *, ids: Sequence[str] | None = None) -> Call[int]:
        """Discard these, or all of them, and return how many."""
        return Call("POST", path("/sources/{}/requests/discard", source), member("count", int), {"ids": ids})

    @operation
    def create_assignment(self, source: str, value: str, account: str) -> Call[Assignment]:
        """Send a shared source's events that have this value to the account. For the operator."""
        body = {"value": value, "account_id": account}
        return creating(path("/sources/{}/assignments", source), one(Assignment), body)

    @listing
    def list_assignments(self, source: str) -> Listing[Assignment]:
        return Listing(path("/sources/{}/assignments", source), Assignment)

    @operation
    def delete_assignment(self, id: str) -> Call[None]:
        return Call("DELETE", path("/assignments/{}", id), nothing)
