"""Carry a filter or an example through the API as text: parsing and writing it again would round its numbers."""

import json
from collections.abc import Callable, Coroutine
from typing import Any, TypeVar

from fastapi import Request, Response
from fastapi.routing import APIRoute

from zajil.core import rawjson
from zajil.manage.endpoints.models import Endpoint
from zajil.manage.event_types.models import CatalogueEntry, EventTypeVersion
from zajil.manage.paging import Page

_ShownT = TypeVar("_ShownT", Endpoint, CatalogueEntry, EventTypeVersion)


class _ExactRequest(Request):
    async def json(self) -> Any:
        given = await super().json()
        if not (isinstance(given, dict) and isinstance(given.get("filter"), dict)):
            return given
        text = (await self.body()).decode("utf-8-sig")
        try:
            members: Any = rawjson.split(text, depth=1)
        except rawjson.JsonError as error:
            raise json.JSONDecodeError(error.reason, text, error.position) from None
        return given | {"filter": members["filter"]}


class NativeRoute(APIRoute):
    """The `filter` of its body reaches the form as `Raw`."""

    request_class: type[Request] = _ExactRequest

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()

        async def handler(request: Request) -> Response:
            return await handle(self.request_class(request.scope, request.receive))

        return handler


def exactly(shown: _ShownT | Page[_ShownT], *, status: int = 200) -> Response:
    if isinstance(shown, Page):
        text = f'{{"data":[{",".join(map(_written, shown.data))}],"next_cursor":{json.dumps(shown.next_cursor)}}}'
    else:
        text = _written(shown)
    return Response(text, status, media_type="application/json")


def _written(shown: Endpoint | CatalogueEntry | EventTypeVersion) -> str:
    if isinstance(shown, Endpoint):
        rest, texts = shown.model_dump_json(exclude={"filter"}), {"filter": rawjson.join(shown.filter)}
    else:
        rest, texts = shown.model_dump_json(exclude={"json_schema", "example"}), shown.texts
    return rest[:-1] + "".join(f',"{name}":{text}' for name, text in texts.items()) + "}"
