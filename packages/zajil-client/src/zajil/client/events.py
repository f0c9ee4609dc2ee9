"""Publishing, events and their catalogue."""

import json
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from typing import Any
from uuid import uuid4

import httpx
from typing_extensions import TypedDict, Unpack

from zajil.client import exact
from zajil.client.calls import Call, Listing, listing, many, member, nothing, one, operation, path
from zajil.client.errors import ZajilError
from zajil.client.models import Event, EventDetail, EventRoute, EventType, Published, UnknownEventType


class EventOptions(TypedDict, total=False):
    version: int | None
    group_id: str | int | None
    group_ids: Sequence[str | int] | None
    tags: Sequence[str] | None
    occurred_at: datetime | str | None
    deliver_at: datetime | str | None
    ordering_key: str | None
    endpoint_ids: Sequence[str] | None
    url: str | None
    idempotency_key: str | None


class NewEvent(EventOptions):
    """One event of a batch. `data` is as in `publish`."""

    type: str
    data: Any


class AccountEvent(NewEvent):
    account_id: str


class EventFilters(TypedDict, total=False):
    type: str | None
    group_id: str | int | None
    tag: str | None
    since: datetime | str | None
    until: datetime | str | None
    source_id: str | None
    filter: Mapping[str, Any] | str | None
    """Searches payloads, in the language of endpoints' filters. Text is JSON already."""


class EventOperations:
    @operation
    def publish(self, account: str, type: str, data: Any, **options: Unpack[EventOptions]) -> Call[Published]:
        """Return once the event is on disk. It is sent again after a failure, under one idempotency key.

        `data` is a value to write as JSON, or `bytes` that are JSON already and arrive unchanged.
        """
        key = options.pop("idempotency_key", None) or str(uuid4())
        if not key.isprintable() or key != key.strip():
            detail = "idempotency_key: Use one line of text, with no space at either end."
            raise ZajilError("invalid", detail, field="idempotency_key")
        body, headers = exact.write({"type": type, "data": data, **options}, "data"), {"Idempotency-Key": key.encode()}
        return Call(
            "POST", path("/accounts/{}/events", account), one(Published), body, headers=headers, repeatable=True
        )

    @operation
    def publish_batch(self, account: str, events: Iterable[NewEvent]) -> Call[list[Published]]:
        """Publish up to 1,000 events, all or none. The results are in the order of `events`."""
        return _batch(path("/accounts/{}/events/batch", account), events)

    @operation
    def publish_across_accounts(self, events: Iterable[AccountEvent]) -> Call[list[Published]]:
        """As `publish_batch`, for events that each name their `account_id`."""
        return _batch(path("/events/batch"), events)

    @listing
    def list_events(self, account: str, **filters: Unpack[EventFilters]) -> Listing[Event]:
        return Listing(path("/accounts/{}/events", account), Event, _as_query(filters))

    @listing
    def list_events_with_data(self, account: str, **filters: Unpack[EventFilters]) -> Listing[EventDetail]:
        return Listing(
            path("/accounts/{}/events", account), EventDetail, {**_as_query(filters), "include": "data"}, _with_data
        )

    @listing
    def list_event_routes(self, id: str) -> Listing[EventRoute]:
        """For each of the account's endpoints: the event's delivery there, or why it has none."""
        return Listing(path("/events/{}/routing", id), EventRoute)

    @operation
    def get_event(self, id: str) -> Call[EventDetail]:
        return Call("GET", path("/events/{}", id), _read_event)

    @operation
    def erase_event(self, id: str) -> Call[None]:
        """Its deliveries and attempts go too."""
        return Call("DELETE", path("/events/{}", id), nothing)

    @operation
    def erase_events(self, account: str, tag: str, *, dry_run: bool = False) -> Call[int]:
        """Erase every event that has the tag, and return how many. For the operator."""
        body = {"tag": tag, "dry_run": dry_run}
        return Call("POST", path("/accounts/{}/events/erase", account), member("count", int), body)

    @operation
    def save_event_type(
        self,
        name: str,
        description: str,
        *,
        schema: Mapping[str, Any] | bool | bytes | None = None,
        example: Any = None,
        private: bool | None = None,
        tags_from: Sequence[str] | None = None,
    ) -> Call[EventType]:
        """Add a type to the catalogue, or replace it. `schema` is a JSON Schema that its `data` must fit.

        A `schema` or an `example` in `bytes` is JSON already, and is saved as it is written.
        `private` and `tags_from`, the paths in `data` whose values become tags, stay as they are unless given.
        """
        marked = {name: it for name, it in {"private": private, "tags_from": tags_from}.items() if it is not None}
        body = exact.write(
            {"description": description, "schema": schema, "example": example, **marked}, "schema", "example"
        )
        return Call("PUT", path("/event-types/{}", name), one(EventType), body)

    @operation
    def change_event_type(
        self,
        name: str,
        private: bool | None = None,
        *,
        current_version: int | None = None,
        enforced: bool | None = None,
        tags_from: Sequence[str] | None = None,
    ) -> Call[EventType]:
        """Only what is given changes. `private` covers the events that are already stored.

        New endpoints start on `current_version`. `enforced` is whether its schemas refuse the events that do not fit.
        """
        given = {"private": private, "current_version": current_version, "enforced": enforced, "tags_from": tags_from}
        body = {field: value for field, value in given.items() if value is not None}
        return Call("PATCH", path("/event-types/{}", name), one(EventType), body)

    @listing
    def list_event_types(self) -> Listing[EventType]:
        return Listing(path("/event-types"), EventType)

    @operation
    def get_event_type(self, name: str) -> Call[EventType]:
        return Call("GET", path("/event-types/{}", name), one(EventType))

    @operation
    def delete_event_type(self, name: str) -> Call[None]:
        return Call("DELETE", path("/event-types/{}", name), nothing)

    @operation
    def list_unknown_event_types(self) -> Call[list[UnknownEventType]]:
        """The types of stored events that are not in the catalogue, the most recently published first."""
        return Call("GET", path("/unknown-event-types"), many(UnknownEventType))

    @operation
    def export_event_types(self) -> Call[dict[str, Any]]:
        """The catalogue as OpenAPI 3.1, without its private, flagged and archived types."""
        return Call("GET", path("/catalogue/openapi.json"), lambda response: exact.read(response.content))


def _as_query(filters: EventFilters) -> Mapping[str, Any]:
    if isinstance(given := filters.get("filter"), Mapping):
        return {**filters, "filter": exact.write(given, *given).decode()}
    return filters


def _batch(route: str, events: Iterable[NewEvent]) -> Call[list[Published]]:
    written = b",".join(
        exact.write(
            {**event, "idempotency_key": event.get("idempotency_key") or str(uuid4())},
            "data",
            under=f"events[{index}].",
        )
        for index, event in enumerate(events)
    )
    return Call("POST", route, many(Published), b'{"events":[%b]}' % written, repeatable=True)


def _read_event(response: httpx.Response) -> EventDetail:
    return _with_data(response.content.decode())


def _with_data(text: str) -> EventDetail:
    members = exact.members(text)
    raw_data = members.pop("data").encode()
    fields = {name: json.loads(value) for name, value in members.items()}
    return EventDetail.model_validate({**fields, "raw_data": raw_data})
