"""The Python client of Zajil's HTTP API. It loads none of the server."""

from zajil.client.clients import AsyncZajil, Zajil
from zajil.client.errors import ZajilError
from zajil.client.events import NewEvent
from zajil.client.models import (
    Account,
    ApiKey,
    Attempt,
    AuditEntry,
    CreatedEndpoint,
    CreatedKey,
    Delivery,
    DeliveryDetail,
    Endpoint,
    Event,
    EventDetail,
    EventType,
    Ping,
    PortalLink,
    Published,
    ReplacedSecret,
    Source,
    SourceRequest,
    Summary,
    SummaryGroup,
)

__all__ = [
    "Account",
    "ApiKey",
    "AsyncZajil",
    "Attempt",
    "AuditEntry",
    "CreatedEndpoint",
    "CreatedKey",
    "Delivery",
    "DeliveryDetail",
    "Endpoint",
    "Event",
    "EventDetail",
    "EventType",
    "NewEvent",
    "Ping",
    "PortalLink",
    "Published",
    "ReplacedSecret",
    "Source",
    "SourceRequest",
    "Summary",
    "SummaryGroup",
    "Zajil",
    "ZajilError",
]
