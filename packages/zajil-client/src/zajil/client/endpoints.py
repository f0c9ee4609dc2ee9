"""Endpoints, with their test, previews, backfill and secret."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any

from typing_extensions import Required, TypedDict, Unpack

from zajil.client import exact
from zajil.client.calls import Call, Listing, creating, listing, member, nothing, one, operation, path
from zajil.client.models import CreatedEndpoint, Endpoint, Missed, Ping, Preview, ReplacedSecret


class OAuth2Fields(TypedDict, total=False):
    token_url: Required[str]
    client_id: Required[str]
    client_secret: str
    scope: str | None
    audience: str | None
    params: Mapping[str, str] | None
    auth: str


class TlsFields(TypedDict, total=False):
    """Each is PEM text."""

    ca: str | None
    certificate: str | None
    key: str | None


class BatchFields(TypedDict, total=False):
    max_events: int
    max_wait_seconds: float


class EndpointFields(TypedDict, total=False):
    description: str | None
    event_types: Sequence[str]
    event_versions: Mapping[str, int]
    group_ids: Sequence[str | int]
    headers: Mapping[str, str]
    destination: Mapping[str, Any]
    credentials: Mapping[str, str | None] | None
    enabled: bool
    internal: bool
    max_body_bytes: int
    allowed_source_ips: Sequence[str]
    max_concurrency: int | None
    max_requests_per_second: float | None
    batch: BatchFields | None
    ordered: bool
    source_ids: Sequence[str]
    filter: Mapping[str, Any] | bytes | None
    transformation: str | None
    variables: Mapping[str, str]
    oauth2: OAuth2Fields | None
    tls: TlsFields | None
    uid: str | None
    metadata: Mapping[str, str]


class NewEndpoint(EndpointFields, total=False):
    id: str | None
    all_accounts: bool
    kind: str
    profile: str
    secret: str | None


class EndpointChange(EndpointFields, total=False):
    url: str
    has_basic_auth: bool


class PreviewFields(TypedDict, total=False):
    event_versions: Mapping[str, int]
    filter: Mapping[str, Any] | bytes | None
    transformation: str | None
    variables: Mapping[str, str]
    profile: str
    url: str
    all_accounts: bool
    event_id: str
    event: Mapping[str, Any] | bytes


class BackfillOptions(TypedDict, total=False):
    until: datetime | str | None
    dry_run: bool
    include_older: bool


class EndpointOperations:
    @operation
    def create_endpoint(
        self, account: str, url: str | None = None, **fields: Unpack[NewEndpoint]
    ) -> Call[CreatedEndpoint]:
        """The result holds the secret, this once. Only the kind `http` has a `url`.

        A `filter` in `bytes` is JSON already, and its numbers are saved as they are written.
        """
        body = exact.write({**({} if url is None else {"url": url}), **fields}, "filter")
        return creating(path("/accounts/{}/endpoints", account), one(CreatedEndpoint), body)

    @listing
    def list_endpoints(self, account: str) -> Listing[Endpoint]:
        return Listing(path("/accounts/{}/endpoints", account), Endpoint)

    @operation
    def get_endpoint(self, id: str) -> Call[Endpoint]:
        return Call("GET", path("/endpoints/{}", id), one(Endpoint))

    @operation
    def change_endpoint(self, id: str, **fields: Unpack[EndpointChange]) -> Call[Endpoint]:
        """Only the fields that are given change. A URL of another origin clears every stored credential."""
        return Call("PATCH", path("/endpoints/{}", id), one(Endpoint), exact.write(fields, "filter"))

    @operation
    def delete_endpoint(self, id: str) -> Call[None]:
        """Its deliveries are dropped too."""
        return Call("DELETE", path("/endpoints/{}", id), nothing)

    @operation
    def test_endpoint(self, id: str, *, type: str | None = None, data: Any = None) -> Call[Ping]:
        """Send one `ping` now, or an event of `type`, with `data` or else that type's example.

        An attempt that failed is returned too, with its `cause`.
        """
        asked = {name: value for name, value in {"type": type, "data": data}.items() if value is not None}
        return Call("POST", path("/endpoints/{}/test", id), one(Ping), exact.write(asked, "data") if asked else None)

    @operation
    def verify_endpoint(self, id: str) -> Call[Ping]:
        """Send a challenge now. The attempt has no `cause` if the URL echoed it."""
        return Call("POST", path("/endpoints/{}/verify", id), one(Ping))

    @operation
    def approve_endpoint(self, id: str, *, url: str | None = None) -> Call[Endpoint]:
        """Count its URL as verified, provided that it is still `url`. For the operator."""
        return Call("POST", path("/endpoints/{}/approve", id), one(Endpoint), {"url": url})

    @operation
    def preview(self, account: str, **fields: Unpack[PreviewFields]) -> Call[Preview]:
        """Show what a filter and a transformation make of `event`, or of the stored `event_id`. Nothing is sent."""
        if isinstance(event := fields.get("event"), Mapping):
            fields["event"] = exact.write(event, "data", under="event.")
        return Call(
            "POST", path("/accounts/{}/previews", account), one(Preview), exact.write(fields, "filter", "event")
        )

    @operation
    def recover_endpoint(self, id: str, *, since: datetime | str | None = None, dry_run: bool = False) -> Call[Missed]:
        """Send all that it missed: enable it, retry what waits, and replay its dead letters from `since` on."""
        return Call("POST", path("/endpoints/{}/recover", id), one(Missed), {"since": since, "dry_run": dry_run})

    @operation
    def backfill_endpoint(self, id: str, since: datetime | str, **options: Unpack[BackfillOptions]) -> Call[int]:
        """Queue the stored events that match the endpoint now and never went to it, and return how many."""
        return Call("POST", path("/endpoints/{}/backfill", id), member("count", int), {"since": since, **options})

    @operation
    def rotate_secret(
        self, id: str, *, secret: str | None = None, overlap_seconds: int | None = None
    ) -> Call[ReplacedSecret]:
        """The old secret stays valid for the overlap, which is the profile's unless it is given."""
        body = {"secret": secret, "overlap_seconds": overlap_seconds}
        return creating(path("/endpoints/{}/secret/rotate", id), one(ReplacedSecret), body)

    @operation
    def revoke_secret(self, id: str, *, secret: str | None = None) -> Call[ReplacedSecret]:
        """Every secret of the endpoint stops working now, and the account's admins are told."""
        return creating(path("/endpoints/{}/secret/revoke", id), one(ReplacedSecret), {"secret": secret})

    @operation
    def end_previous_secrets(self, id: str) -> Call[None]:
        """Every earlier secret stops signing now. The current one stays."""
        return Call("DELETE", path("/endpoints/{}/secret/previous", id), nothing)
