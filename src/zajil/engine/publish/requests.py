"""Events on their way in, whoever sends them."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal, NamedTuple, TypeAlias

from zajil.core.clock import Micros
from zajil.core.errors import ZajilError
from zajil.core.filters import Subject
from zajil.core.inbound_types import alias_in, is_normalised
from zajil.core.matching import Group
from zajil.core.versions import FIRST_VERSION
from zajil.engine.publish.original import Original

if TYPE_CHECKING:
    from opentelemetry.context import Context


@dataclass(slots=True, kw_only=True)
class NewEvent:
    type: str
    data: bytes
    """Valid JSON in UTF-8."""
    version: int = FIRST_VERSION
    group_id: str | int | None = None
    occurred_at: Micros | None = None
    ordering_key: str | None = None
    endpoint_ids: Sequence[str] | None = None
    url: str | None = None
    idempotency_key: str | None = None
    dedupe_key: str | None = None
    """It identifies an inbound event within its account. A later event with the same key is dropped as a repeat."""
    sender_id: str | None = None
    """The endpoint that sent this in, which never gets it back."""
    source_id: str | None = None
    group_ids: Sequence[Group] = ()
    """All of its groups, `group_id` first. It may be left empty when that is the only one."""
    tags: Sequence[str] = ()
    found_tags: Sequence[str] = ()
    """Those that routing took from its data. They are no part of its content, since `tags_from` may change."""
    deliver_at: Micros | None = None
    uid: str | None = None
    """The publisher's own id for the event. A second event with that id is refused."""
    trace_context: str | None = None
    compressed: bytes = b""
    """Its data as it is stored. Routing sets this, so that the shared transaction does not wait for it."""
    in_versions: tuple[object, dict[int, bytes]] | None = None
    """The versions that its type had when it was routed, and its data in those that were worked out."""

    @property
    def groups(self) -> Sequence[Group]:
        return self.group_ids or (() if self.group_id is None else (self.group_id,))

    @property
    def all_tags(self) -> Sequence[str]:
        return list(dict.fromkeys((*self.tags, *self.found_tags))) if self.found_tags else self.tags

    @property
    def alias(self) -> str | None:
        return alias_in(self.data) if self.source_id and is_normalised(self.type) else None

    def subject(self, account_id: str) -> Subject:
        return Subject(
            type=self.type,
            data=self.data,
            group_ids=self.groups,
            tags=self.all_tags,
            source_id=self.source_id,
            account_id=account_id,
        )

    def content_hash(self) -> bytes:
        """Tells a repeat from other content under the same idempotency key. It is stored, so it must not change."""
        fields = (self.type, self.group_id, self.occurred_at, self.ordering_key, self.endpoint_ids, self.url)
        text = json.dumps(fields)
        if self.tags or len(self.group_ids) > 1 or self.deliver_at is not None or self.uid:
            text = json.dumps((*fields, self.tags, self.group_ids[1:], self.deliver_at, self.uid))
        if self.version != FIRST_VERSION:
            text = f"{self.version}{text}"
        digest = hashlib.sha256(text.encode())
        digest.update(self.data)
        return digest.digest()[:16]


@dataclass(slots=True)
class PublishRequest:
    """Events that are stored together, or not at all."""

    account_id: str
    events: Sequence[NewEvent]
    source: Literal["publisher", "outbox", "inbound", "zajil"] = "publisher"
    """The account's rate limit applies only to a publisher, and the catalogue only to it and the outbox."""
    is_batch: bool = False
    """Whether an error names its field as `events[3].type`."""
    account_uid: str | None = None
    """The uid by which the caller named the account. The request is refused if the account no longer has it."""
    account_version: int | None = None
    """If set, `Publisher.accept` raises `Outdated` unless the account still has this version."""
    original: Original | None = None
    """The provider's request that held these events."""
    tags_from: Sequence[str] = ()
    """The paths that its source takes tags from."""
    caller: "Context | None" = None
    """The publisher's span, where tracing is on."""


class Receipt(NamedTuple):
    id: str
    type: str
    delivery_count: int


Outcome: TypeAlias = list[Receipt | None] | ZajilError
"""A receipt for each event, `None` where it was dropped, or why the whole request was refused."""
