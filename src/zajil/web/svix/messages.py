"""A message is an event. These routes read and expunge them, and `publishing` makes them."""

from collections.abc import Sequence
from functools import lru_cache, partial
from typing import Any

from pydantic import Field
from ulid import ULID

from zajil.core.clock import MILLISECOND, Micros, rfc3339
from zajil.core.forms import EventType, Token
from zajil.core.rawjson import Raw
from zajil.core.roles import Actor, Right
from zajil.engine import EventFilter, StoredEvent, event_keys, event_search, events, groups_of, payloads, tags_of
from zajil.manage import lookups
from zajil.manage.events.erasure import EventErasure
from zajil.manage.transactions import Transaction
from zajil.web.svix import paging
from zajil.web.svix.forms import Query, micros
from zajil.web.svix.routing import NO_CONTENT, Call, Reply, Route, reads

_EXPIRED = b'{"expired":true}'
# A page ends early once its payloads pass this size.
_BYTES_PER_PAGE = 2 * 2**20


class ContentQuery(Query):
    with_content: bool = True


class MessageQuery(paging.TimedPaging, ContentQuery):
    event_types: list[EventType] = Field(default=[], max_length=100)
    channel: Token | None = None
    tag: Token | None = None

    def events(self, actor: Actor, account_id: str) -> EventFilter:
        return EventFilter(
            account_id=account_id,
            types=self.event_types,
            group_id=self.channel,
            tag=self.tag,
            since=self.since,
            until=micros(self.before),
            by_id_time=True,
            sees_private=actor.scope.sees_private,
        )


def time_of(event_id: str) -> Micros:
    """A message's time is the one in its id, which is all that the answer to publishing has."""
    return _time_in(event_id[4:14])


@lru_cache(maxsize=64)
def _time_in(digits: str) -> Micros:
    return ULID.from_str(digits.ljust(26, "0")).milliseconds * MILLISECOND


def show(event: StoredEvent, data: bytes) -> dict[str, Any]:
    text = data.decode()
    return {
        "eventId": event.uid,
        "eventType": event.type,
        # Svix's packages take only an object, and a native event's data may be any value.
        "payload": Raw(text) if text.lstrip().startswith("{") else {"data": Raw(text)},
        "channels": sorted(set(map(str, groups_of(event)))) or None,
        "id": event.id,
        "timestamp": rfc3339(time_of(event.id)),
    } | hosted_fields(tags_of(event), event.deliver_at)


def hosted_fields(tags: Sequence[str] | None, deliver_at: Micros | None) -> dict[str, Any]:
    """Svix's open server has neither, so they are shown only where they are set."""
    return ({"tags": tags} if tags else {}) | ({} if deliver_at is None else {"deliverAt": rfc3339(deliver_at)})


def load(tx: Transaction, ids: Sequence[str], *, with_content: bool) -> tuple[int, dict[str, dict[str, Any]]]:
    """Return how many of these events fit in a page, and those as messages, by id. An id may be repeated."""
    stored, count, size = events.get_many(tx.conn, set(ids)), 0, 0
    while count < len(ids) and size <= _BYTES_PER_PAGE:
        if with_content and (event := stored.get(ids[count])):
            size += event.size
        count += 1
    kept = stored.keys() & ids[:count]
    tx.audit_payloads(kept if with_content else ())
    data = (
        payloads.read(tx.conn, [id for id in kept if not stored[id].expunged])
        if with_content
        else dict.fromkeys(kept, b"{}")
    )
    return count, {id: show(stored[id], data.get(id, _EXPIRED)) for id in kept}


def list_messages(tx: Transaction, call: Call) -> Reply:
    account, query = call.find_account(tx), call.query(MessageQuery)
    rows = event_search.page(tx.conn, query.events(tx.actor, account.id), query.window(paging.ids("evt")))
    ids = [row.id for row in rows]
    count, found = load(tx, ids, with_content=query.with_content)
    return query.reply(ids[:count], str, found.get, is_cut_short=count < len(ids))


def get_message(tx: Transaction, call: Call) -> Reply:
    id, query = call.find_event(tx).id, call.query(ContentQuery)
    _, found = load(tx, [id], with_content=query.with_content)
    return Reply(200, lookups.found(found.get(id), "message", id))


def message_with_key(tx: Transaction, account_id: str, key: str, *, with_content: bool) -> dict[str, Any] | None:
    """The idempotency key must be one that only this caller can have made."""
    tx.actor.require(Right.PUBLISH, account_id)
    ids = [it.event_id for it in event_keys.find(tx.conn, event_keys.KEY, [(account_id, key)]).values()]
    _, found = load(tx, ids, with_content=with_content)
    return next(iter(found.values()), None)


async def expunge_content(erasure: EventErasure, call: Call) -> Reply:
    await erasure.expunge(call.caller, (await call.event()).id)
    return NO_CONTENT


async def expunge_all_contents(erasure: EventErasure, call: Call) -> Reply:
    await erasure.expunge_all(call.caller, (await call.account()).id)
    return call.task_done("application.purge_content")


MESSAGE = "/app/{app_id}/msg/{msg_id}"


def routes(erasure: EventErasure) -> list[Route]:
    return [
        Route("GET", "/app/{app_id}/msg", Right.READ, reads(list_messages)),
        Route("POST", "/app/{app_id}/msg/expunge-all-contents", Right.OPERATE, partial(expunge_all_contents, erasure)),
        Route("GET", MESSAGE, Right.READ, reads(get_message)),
        Route("DELETE", f"{MESSAGE}/content", Right.OPERATE, partial(expunge_content, erasure)),
    ]
