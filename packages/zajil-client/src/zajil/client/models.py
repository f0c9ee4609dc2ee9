"""What the API answers. Generated from its OpenAPI document by `make models`: do not edit.

A later server may add fields, statuses and causes. So unknown fields are kept, and no text is held to a list.
A field that an earlier server does not send has a default.
"""

from datetime import date, datetime
from typing import Any

from pydantic import Field

from zajil.client.base import Failable, Model, WithData


class AccountHealth(Model):
    failing_endpoints: int = 0
    """Enabled, and in an outage."""
    disabled_endpoints: int = 0
    """Disabled automatically, and not by hand."""
    unverified_endpoints: int | None = None
    """Their deliveries are held until their URLs are verified."""


class Limits(Model):
    max_endpoints: int | None = None
    max_events_per_second: float | None = None
    retention_days: float | None = None


class AccountOnVersion(Model):
    account_id: str
    endpoint_ids: list[str]
    """Those that subscribe to the type, and are on this version."""


class ApiKey(Model):
    id: str
    role: str
    account_id: str | None = None
    endpoint_id: str | None = None
    name: str | None = None
    created_at: datetime
    expires_at: datetime | None = None
    last_used_at: datetime | None = None
    """It may be up to a minute behind."""


class Assignment(Model):
    id: str
    source_id: str
    value: str
    account_id: str
    created_at: datetime


class Timings(Model):
    """Null where a step was not needed, as on a connection that was already open, or was not reached."""

    dns_ms: float | None = None
    connect_ms: float | None = None
    tls_ms: float | None = None
    wait_ms: float | None = None
    """From sending the request until the reply has been read."""


class AuditEntry(Model):
    id: str
    account_id: str | None = None
    account_deleted: bool | None = None
    """If so, what could be personal has been removed from the entry."""
    at: datetime
    actor: str
    actor_label: str | None = None
    """The `actor` of the portal link that they came by."""
    actor_role: str | None = None
    action: str
    target: str
    target_name: str | None = None
    """A source's name, or an endpoint's origin, as it was then."""
    details: dict[str, Any]
    changes: dict[str, dict[str, Any]] = Field(default_factory=dict)
    """Each field's value `from` before and `to` after."""


class Batch(Model):
    """A batch goes when it is full, or when its oldest event has waited long enough."""

    max_events: int | None = None
    """The most events in one request."""
    max_wait_seconds: float | None = None
    """How long an event may wait for others."""


class BreakingChange(Model):
    event_type: str
    version: int
    path: str
    """Where in an event it is, like `data.lines[].amount`."""
    reason: str
    certain: bool
    """False where Zajil cannot tell whether it breaks anyone."""


class EventType(Model):
    name: str
    description: str
    json_schema: dict[str, Any] | bool | None = Field(default=None, alias="schema")
    example: Any
    enforced: bool = True
    """False where a schema refuses nothing, as when it came through Svix's API."""
    current_version: int = 1
    """The version that new endpoints start on."""
    newest_version: int = 1
    """How many versions it has. `schema` and `example` are the first's."""
    archived: bool = False
    """Whether it was archived through Svix's API."""
    private: bool = False
    tags_from: list[str] = Field(default_factory=list)
    created_at: datetime


class OAuth2(Model):
    """How tokens are fetched. The client secret is never shown."""

    token_url: str
    client_id: str
    scope: str | None = None
    audience: str | None = None
    params: dict[str, str] = Field(default_factory=dict)
    auth: str
    has_client_secret: bool


class Tls(Model):
    """What is stored of the client certificate and the authorities. The key is never shown."""

    has_certificate: bool
    subject: str | None = None
    expires_at: datetime | None = None
    has_ca: bool
    ca_subject: str | None = None
    ca_expires_at: datetime | None = None


class DelayedEndpoint(Model):
    account_id: str
    endpoint_id: str
    url: str | None = None
    waiting_seconds: float
    """How long its oldest delivery that is due has waited."""
    reason: str
    """What most of that wait was for. All but `zajil` are the receiver's."""


class Delivery(Model):
    id: str
    account_id: str
    event_id: str
    endpoint_id: str
    type: str
    event_version: int | None = None
    """The version that it is sent in, if its type has several."""
    status: str
    cause: str | None = None
    status_code: int | None = None
    test: bool
    created_at: datetime
    attempt_count: int
    next_attempt_at: datetime | None = None
    waiting_for: str | None = None
    batch_id: str | None = None
    """The batch that it is in, or was last sent in."""
    payload_expired: bool | None = None
    """Whether its event's data is gone, so that it cannot be replayed."""


class SearchProgress(Model):
    complete: bool
    """False while events are left to search. Go on from `next_cursor`."""
    searched: int
    """How many payloads this request read."""
    expired: int
    """How many events it passed whose payloads are gone, and so cannot be searched."""
    reached: datetime | None = None
    """When the last event that it read was published, unless complete."""


class Published(Model):
    id: str
    type: str
    delivery_count: int


class EventTypeVersion(Model):
    type: str
    version: int
    json_schema: dict[str, Any] | bool | None = Field(default=None, alias="schema")
    example: Any
    downgrade: str | None = None
    """Shown only to those who may change it."""
    enforced: bool
    """False where the schema refuses nothing."""
    current: bool
    """Whether new endpoints start on it."""
    sunset_date: date | None = None
    """Set if it is deprecated: when its endpoints should have moved."""
    created_at: datetime


class LivePortalLink(Model):
    id: str
    """How the audit log names whoever follows it."""
    role: str
    actor: str | None = None
    return_url: str | None = None
    locale: str | None = None
    session_seconds: int | None = None
    expires_at: datetime
    state: str
    """`session` once it has been followed."""


class Missed(Model):
    count: int
    """`waiting` and `dead` together."""
    waiting: int
    """Pending or held, but neither in flight nor before their `deliver_at`."""
    dead: int
    """Dead letters, other than those that someone cancelled."""
    expired: int
    """Further dead letters, which cannot be sent because their data is gone."""


class RefusedRequest(Model):
    id: str
    account_id: str
    source_id: str
    at: datetime
    client_ip: str | None = None
    code: str
    reason: str
    """Why it was last refused, and what to check."""
    size: int


class Reject(Model):
    id: str
    consumer: str
    origin: str
    """Where the message was, such as its topic, partition and offset."""
    account_id: str | None = None
    """The account that it names, which may not exist."""
    reason: str
    rejected_at: datetime
    size: int
    """Of its body, in bytes."""


class SourceRequest(Model):
    id: str
    at: datetime
    method: str
    client_ip: str | None = None
    status_code: int
    outcome: str
    code: str | None = None
    reason: str | None = None
    """Why it was refused, and what to check."""
    event_count: int
    repeat_count: int
    event_ids: list[str] = Field(default_factory=list)
    """The events that it became."""


class Source(Model):
    id: str
    account_id: str
    name: str | None = None
    adapter: str
    options: dict[str, Any] | None = None
    url: str
    """Give this to the provider."""
    has_credentials: bool = True
    """False while it still waits for them, and so refuses every request."""
    allowed_source_ips: list[str]
    tags_from: list[str] = Field(default_factory=list)
    default: bool
    shared: bool = False
    previous_expires_at: datetime | None = None
    """When the last of the earlier credentials ends."""
    created_at: datetime


class Usage(Model):
    """What happened in one account in one period. A period in which nothing did has no row."""

    account_id: str
    start: datetime
    events: int
    """Events stored. A repeat is not one."""
    deliveries: int
    """Deliveries made. A replay makes none."""
    attempts: int
    """Attempts ended. A batch's request counts once for each delivery in it."""
    delivered: int
    """Attempts that succeeded."""
    dead: int
    """Deliveries that were given up on or cancelled."""
    bytes: int
    """The size of those events' data."""


class PlannedChange(Model):
    action: str
    kind: str
    name: str
    """A type's name, a version's number, or an id."""
    within: str | None = None
    """A version's type, or an endpoint's or a source's account."""
    fields: list[str] = Field(default_factory=list)
    """The names of those that change. Values are never shown."""


class Polled(Failable):
    delivery_id: str
    receipt: str
    headers: dict[str, str]
    body: str


class PortalLink(Model):
    id: str
    """How the audit log names whoever follows it."""
    role: str
    actor: str | None = None
    return_url: str | None = None
    locale: str | None = None
    session_seconds: int | None = None
    expires_at: datetime
    url: str = Field(repr=False)
    """Following it signs in. It works once, and is shown this once."""


class PreviewedRequest(Model):
    method: str
    url: str
    headers: dict[str, str]
    """Signed with a throwaway secret."""
    body: str


class ReplacedSecret(Model):
    secret: str = Field(repr=False)
    """Where the profile signs with a private key, this is the public one."""
    public_key: str | None = None
    """Null unless the profile signs with a private key."""
    previous_expires_at: datetime | None = None
    """Null when the previous secret ended at once."""
    previous_secrets_expire_at: datetime | None = None
    """When the last of all earlier secrets stops signing. One from an older rotation may be the last."""


class Retried(Model):
    count: int
    """How many were tried, or would be."""
    published: int
    """The others stay, each with the reason that it has now."""


class RetriedRequests(Model):
    accepted: int
    refused: int
    """These are still kept, each with its new reason."""
    event_count: int
    """The events that the accepted ones made. A repeat makes none."""


class SignInLink(Model):
    url: str = Field(repr=False)
    """Its first GET signs in. It works once, and is shown this once."""
    expires_at: datetime


class SummaryGroup(Model):
    endpoint_id: str
    status: str
    cause: str | None = None
    status_code: int | None = None
    count: int


class UnknownEventType(Model):
    name: str
    similar_to: str | None = None
    """A type in the catalogue that it may be a misspelling of."""
    accounts: int
    """How many accounts have events of it."""
    last_account_id: str
    last_published_at: datetime


class Account(Model):
    id: str
    name: str | None = None
    admin_emails: list[str]
    locale: str | None = None
    limits: Limits = Field(default_factory=Limits)
    uid: str | None = None
    metadata: dict[str, str] = Field(default_factory=dict)
    health: AccountHealth = Field(default_factory=AccountHealth)
    created_at: datetime


class CreatedKey(ApiKey):
    key: str = Field(repr=False)


class Attempt(Model):
    id: str
    number: int
    method: str = "POST"
    url: str
    started_at: datetime
    duration_ms: int
    timings: Timings = Field(default_factory=Timings)
    status_code: int | None = None
    cause: str | None = None
    error: str | None = None
    """What went wrong. With no `cause`, it notes a flaw in a successful reply."""
    signed_with: str
    request_headers: dict[str, str]
    request_body: str | None = None
    """Null unless it differs from the delivery's, as after a replay under other code. The first 64 KiB."""
    response_headers: dict[str, str]
    response_body: str
    """The first 4 KiB."""


class Endpoint(Model):
    id: str
    account_id: str
    url: str
    """Where to send. Changing its origin clears the stored credentials, headers and variables."""
    profile: str
    """The wire format: a built-in profile or one of the server's own. Left out, it is the server's default."""
    kind: str = "http"
    """http; polling, for a receiver that fetches its deliveries; or a queue or bucket, such as sqs."""
    all_accounts: bool | None = None
    """Send it every account's events. Only the operator may, in the operator's account."""
    destination: dict[str, Any] | None = None
    """Which queue or bucket, in the fields of its kind. In a change, what is left out is kept."""
    description: str | None = None
    """A note for people."""
    metadata: dict[str, str] = Field(default_factory=dict)
    """Your own notes, which are never sent."""
    event_types: list[str]
    """Types to send, or prefixes like user.*. Empty is all but zajil.*."""
    event_versions: dict[str, int] = Field(default_factory=dict)
    """The version that it gets of each type: at first the current one. A change keeps any left out."""
    group_ids: list[str | int]
    """Send only these groups' events."""
    source_ids: list[str] = Field(default_factory=list)
    """Send only these sources' events."""
    filter: dict[str, Any] | None = None
    """Send only the events that match this."""
    transformation: str | None = None
    """JavaScript whose function handler(webhook) changes each request."""
    ordered: bool
    """Whether each ordering key's events go one by one."""
    max_body_bytes: int
    """The largest body that it takes. Left out, it is 8 MiB, or 1 MiB on the rolchat profile."""
    internal: bool
    """Whether it is one of the operator's own services."""
    allowed_source_ips: list[str]
    """Addresses or CIDR ranges that a plugin may send in from."""
    uid: str | None = None
    """Your own name for it, unique in its account."""
    max_concurrency: int | None = None
    """The most attempts at once."""
    max_requests_per_second: float | None = None
    """A rate limit."""
    batch: Batch | None = None
    """Send many events in one request, with max_events and max_wait_seconds."""
    headers: dict[str, str]
    """Headers to send too."""
    variables: dict[str, str] = Field(default_factory=dict)
    """Secret values, which the transformation reads as webhook.env."""
    oauth2: OAuth2 | None = None
    tls: Tls | None = None
    credentials: dict[str, str] | None = None
    """A mask for each stored part and, beside a role, the `external_id` that it must require."""
    has_basic_auth: bool
    """Whether the URL was given with `user:password@`, which is never shown."""
    public_key: str | None = None
    """What checks its signatures, where the profile signs with a private key."""
    private_types: list[str] = Field(default_factory=list)
    """Those of `event_types` that the operator subscribed it to while they were private."""
    enabled: bool
    disabled_reason: str | None = None
    awaiting_verification: bool = False
    """Whether its deliveries are held until its URL is verified."""
    failure_count: int
    """Failures in a row, whoever is at fault."""
    failure_cause: str | None = None
    """Why the last of them failed, or why it is failing."""
    failure_status_code: int | None = None
    failing_since: datetime | None = None
    """When its outage began. Null until the profile counts it as failing, and after the next success."""
    last_success_at: datetime | None = None
    rotation_due: bool
    previous_secrets_expire_at: datetime | None = None
    """When the last earlier secret stops signing. Null if only the current one signs."""
    created_at: datetime


class EventRoute(Model):
    endpoint_id: str
    url: str
    delivery: Delivery | None = None
    missed: str | None = None
    """Why it has no delivery, judged by the endpoint's settings today."""


class Event(Published):
    account_id: str
    version: int = 1
    """The version of its type that it was published in."""
    group_id: str | int | None = None
    """The first of `group_ids`."""
    group_ids: list[str | int] = Field(default_factory=list)
    tags: list[str] = Field(default_factory=list)
    source_id: str | None = None
    """The source that it came in by."""
    uid: str | None = None
    """Its `eventId`, if it was published with one through the Svix API."""
    ordering_key: str | None = None
    idempotency_key: str | None = None
    occurred_at: datetime
    created_at: datetime
    deliver_at: datetime | None = None
    payload_expired: bool | None = None
    """Whether its `data` is gone, and only its record is still kept."""


class RefusedRequestDetail(RefusedRequest):
    method: str
    url: str
    """The values in its query are masked."""
    headers: dict[str, str]
    """Those that may hold a credential are masked."""
    body: str
    """As UTF-8. Nothing has verified it."""


class RejectDetail(Reject):
    key: str | None = Field(default=None, repr=False)
    headers: dict[str, str]
    """For an outbox row, its columns other than `data`."""
    body: str
    body_encoding: str


class Plan(Model):
    changes: list[PlannedChange]
    breaking: list[BreakingChange]


class Preview(Model):
    matches: bool
    request: PreviewedRequest | None = None
    """Null if the event does not match, there is an error, or the transformation cancels it."""
    error: str | None = None
    """What is wrong with the filter or the code."""
    cause: str | None = None
    """Set if the event would become a dead letter."""
    logs: list[str] = Field(default_factory=list)
    """The lines that the code wrote with `console.log`, even if it then failed."""


class Summary(Model):
    total: int
    by_endpoint: dict[str, int]
    by_status: dict[str, int]
    by_cause: dict[str, int]
    by_status_code: dict[str, int]
    groups: list[SummaryGroup]


class DeliveryDetail(Delivery):
    blocked_by: str | None = None
    """The delivery at the head of this one's ordering key."""
    request_body: str
    """What was last sent or, before that, the body as its profile makes it. Empty once expired."""
    attempts: list[Attempt]


class Ping(Attempt):
    delivery_id: str
    status: str | None = None
    """`skipped` if the transformation cancelled it, and `pending` if it waits for a poller. No request was made for
    either, and `error` says so."""


class CreatedEndpoint(Endpoint):
    secret: str | None = Field(default=None, repr=False)
    """Shown this once. Null where the account's automation secret signs, or a private key."""


class EventDetail(WithData, Event):
    pass
