"""Routes that skip FastAPI's dependencies and models, which cost more than storing an event does.

They are still registered with FastAPI, so they stand in the OpenAPI document like any other.
"""

import re
from collections.abc import Awaitable, Callable
from typing import Any, TypeAlias

from fastapi import APIRouter
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import compile_path
from starlette.types import Scope

from zajil.api.context import PREFIX

Handler: TypeAlias = Callable[[Request], Awaitable[Response]]


class FastRoutes:
    def __init__(self) -> None:
        self.router = APIRouter()
        self._routes: list[tuple[str, re.Pattern[str], Handler]] = []

    def add(self, method: str, path: str, handler: Handler, *, openapi: dict[str, Any], **documentation: Any) -> None:
        """`openapi` is merged into the route's operation, and `documentation` goes to FastAPI."""
        pattern, _, names = compile_path(PREFIX + path)
        self._routes.append((method, pattern, handler))
        parameters = [{"name": name, "in": "path", "required": True, "schema": {"type": "string"}} for name in names]
        openapi = openapi | {"parameters": parameters + openapi.get("parameters", [])}
        self.router.add_api_route(path, handler, methods=[method], openapi_extra=openapi, **documentation)

    def find(self, scope: Scope) -> Handler | None:
        for method, pattern, handler in self._routes:
            if method == scope["method"] and (match := pattern.match(scope["path"])):
                scope["path_params"] = match.groupdict()
                return handler
        return None
