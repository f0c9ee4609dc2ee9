"""An event, and the bytes that each profile makes of it."""

import json
from dataclasses import dataclass, field, replace

from zajil.core.clock import Micros, rfc3339
from zajil.core.profiles import Profile
from zajil.core.versions import SentVersion

TYPE_PATTERN = r"^[A-Za-z0-9_.-]{1,200}$"
OWN_PREFIX = "zajil."
AUDIT_RECORDED = "zajil.audit.recorded"
PLUGIN_PREFIX = "plugin."
RESERVED_PREFIXES = (OWN_PREFIX, PLUGIN_PREFIX)


@dataclass(slots=True)
class Event:
    id: str
    type: str
    occurred_at: Micros
    group_json: str | None
    """The group as JSON text, so that 7 and "7" are each delivered as given."""
    data: bytes
    trace_context: str | None = None
    """Names the span of its publication, where that was traced."""
    ordering_key: str | None = None
    account_id: str = field(default="", kw_only=True)
    version: int | None = field(default=None, kw_only=True)
    downgraded_size: int | None = field(default=None, kw_only=True)
    """These two are those of a `SentVersion`. `data` is in that version."""
    envelope: tuple[Profile, bytes] | None = field(default=None, init=False, repr=False, compare=False)
    """The last one built, if every endpoint with that profile gets the same."""

    def in_version(self, sent: SentVersion, data: bytes) -> "Event":
        return replace(self, data=data, version=sent.number, downgraded_size=sent.downgraded_size)


def group_to_json(group_id: str | int | None) -> str | None:
    return None if group_id is None else json.dumps(group_id, ensure_ascii=False)


def key_among_accounts(account_id: str, ordering_key: str | None) -> str:
    """Return the ordering key that an endpoint for all accounts uses. No account's id holds a slash."""
    return f"{account_id}/{ordering_key or ''}"


def message_id(profile: Profile, event: Event, delivery_id: str) -> str:
    """Return the id by which a receiver recognises a repeat."""
    return event.id if profile.identified_by == "event" else delivery_id


def build_body(
    profile: Profile, event: Event, delivery_id: str, with_account: bool = False, with_version: bool = False
) -> bytes:
    """Splice the envelope around `data`. Stored deliveries rely on these bytes never changing.

    `with_version` is for where a header cannot say it for each event.
    """
    with_version = with_version and event.version is not None
    if event.envelope and event.envelope[0] is profile and not (with_account or with_version):
        return event.envelope[1]
    if not event.data:
        raise ValueError("The event's stored data is missing or damaged.")
    if not profile.scheme.enveloped:
        return event.data
    # Ids, types and times hold no character that JSON would escape.
    head = (
        f'{{"id":"{message_id(profile, event, delivery_id)}","type":"{event.type}",'
        f'"{profile.time_field}":"{rfc3339(event.occurred_at)}",'
    )
    if with_account:
        head += f'"account_id":"{event.account_id}",'
    if with_version:
        head += f'"version":{event.version},'
    if profile.carries_group and event.group_json is not None:
        head += f'"group_id":{event.group_json},'
    body = b'%b"data":%b}' % (head.encode(), event.data)
    if profile.identified_by == "event" and not (with_account or with_version):
        event.envelope = profile, body
    return body
