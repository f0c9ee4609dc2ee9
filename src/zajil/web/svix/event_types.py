"""Event types."""

from functools import partial
from typing import Annotated, Any

from pydantic import Field

from zajil.core.clock import rfc3339
from zajil.core.forms import EventType, Label, Uid, at_most_entries
from zajil.core.roles import Right
from zajil.infra.settings.portal import Portal
from zajil.manage.access.portal import require_offered
from zajil.manage.event_types import svix
from zajil.manage.event_types.access import find
from zajil.manage.event_types.queries import EventTypeRow
from zajil.manage.event_types.service import delete_event_type
from zajil.manage.transactions import Transaction
from zajil.web.svix import paging
from zajil.web.svix.forms import Body, Query, read_path
from zajil.web.svix.routing import NO_CONTENT, Call, Reply, Route, changes, reads

_NULLABLE = ("schemas", "feature_flag", "feature_flags", "group_name")
_NOTHING_SET: dict[str, Any] = dict.fromkeys(_NULLABLE) | {"archived": False, "deprecated": False}
# A name may begin with the minus that marks a prevIterator.
_CURSOR = "type_"


class _Patch(Body):
    description: str | None = None
    archived: bool | None = None
    deprecated: bool | None = None
    schemas: Annotated[dict[str, dict[str, Any]], at_most_entries(100)] | None = None
    feature_flag: Uid | None = None
    feature_flags: list[Uid] | None = Field(default=None, max_length=100)
    group_name: Label | None = None


class _Update(_Patch):
    description: str

    def whole(self) -> dict[str, Any]:
        return _NOTHING_SET | {name: value for name, value in self.given().items() if name != "name"}


class _EventTypeIn(_Update):
    name: EventType


class _Named(Query):
    event_type_name: EventType


class _ListQuery(paging.OrderedPaging):
    include_archived: bool = False
    with_content: bool = False


class _DeleteQuery(Query):
    expunge: bool = False


def _show(tx: Transaction, row: EventTypeRow, *, with_content: bool = True) -> dict[str, Any]:
    fields = svix.fields_of(tx, row)
    hosted = {"featureFlags": fields["feature_flags"], "groupName": fields["group_name"]}
    return {
        "name": row.name,
        "description": fields["description"],
        "archived": fields["archived"],
        "deprecated": fields["deprecated"],
        "schemas": fields["schemas"] if with_content else None,
        "createdAt": rfc3339(row.created_at),
        "updatedAt": rfc3339(row.updated_at or row.created_at),
        "featureFlag": fields["feature_flag"],
    } | {name: value for name, value in hosted.items() if value is not None}


def list_types(portal: Portal, tx: Transaction, call: Call) -> Reply:
    query = call.query(_ListQuery)
    if query.with_content:
        require_offered(portal, tx.actor, "catalogue")
    window = query.window(_CURSOR + r"[\w.-]+", ascending=query.order != "descending")
    window = window._replace(cursor=window.cursor and window.cursor.removeprefix(_CURSOR))
    rows = svix.list_types(tx, window, with_archived=query.include_archived)
    return query.reply(
        rows, lambda row: _CURSOR + row.name, lambda row: _show(tx, row, with_content=query.with_content)
    )


def create_type(tx: Transaction, call: Call) -> Reply:
    form = call.body(_EventTypeIn)
    row, _ = svix.save_type(tx, form.name, form.whole(), must_be="new")
    return Reply(201, _show(tx, row))


def get_type(tx: Transaction, call: Call) -> Reply:
    return Reply(200, _show(tx, find(tx, call.path["event_type_name"])))


def upsert_type(tx: Transaction, call: Call) -> Reply:
    name, form = read_path(_Named, call.path).event_type_name, call.body(_Update)
    row, is_new = svix.save_type(tx, name, form.whole(), must_be=None)
    return Reply(201 if is_new else 200, _show(tx, row))


def patch_type(tx: Transaction, call: Call) -> Reply:
    row, _ = svix.save_type(tx, call.path["event_type_name"], call.body(_Patch).given(*_NULLABLE), must_be="stored")
    return Reply(200, _show(tx, row))


def delete_type(tx: Transaction, call: Call) -> Reply:
    name = call.path["event_type_name"]
    if call.query(_DeleteQuery).expunge:
        delete_event_type(tx, name)
    else:
        svix.save_type(tx, name, {"archived": True}, must_be="stored")
    return NO_CONTENT


def routes(portal: Portal) -> list[Route]:
    return [
        Route("GET", "/event-type", None, reads(partial(list_types, portal))),
        Route("POST", "/event-type", Right.CHANGE_CATALOGUE, changes(create_type)),
        Route("GET", "/event-type/{event_type_name}", None, reads(get_type)),
        Route("PUT", "/event-type/{event_type_name}", Right.CHANGE_CATALOGUE, changes(upsert_type)),
        Route("PATCH", "/event-type/{event_type_name}", Right.CHANGE_CATALOGUE, changes(patch_type)),
        Route("DELETE", "/event-type/{event_type_name}", Right.CHANGE_CATALOGUE, changes(delete_type)),
    ]
