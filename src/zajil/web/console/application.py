"""Serve the pages and the assets, and give every answer its protective headers."""

from collections.abc import Iterable

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route, Router
from starlette.types import Message, Receive, Scope, Send

from zajil.core.errors import NotFound
from zajil.web.console.places import locate, unmark_dots
from zajil.web.console.protections import make_inert, protect
from zajil.web.console.rendering import Asset, assets, brand_of
from zajil.web.console.routing import page
from zajil.web.console.visit import Site, Visit


class Console:
    def __init__(self, site: Site, pages: Iterable[Route]) -> None:
        self._site = site
        routes = [
            *pages,
            *(Route(f"/static/{name}", _serve_asset) for name in assets()),
            Route("/static/brand/{name}", self._serve_brand),
            page("/{unknown:path}", _no_such_page, methods=("GET", "POST"), public=True),
        ]
        self._router = Router(routes, redirect_slashes=False)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        place = locate(scope["path"], Request(scope).cookies)
        framed_by = self._site.portal.frame_ancestors if place.is_portal else ()

        async def send_protected(message: Message) -> None:
            if message["type"] == "http.response.start":
                protect(MutableHeaders(scope=message), framed_by=framed_by)
            await send(message)

        path = unmark_dots(scope["path"].removeprefix(place.prefix))
        within = {"path": path, "zajil.place": place, "zajil.site": self._site}
        await self._router({**scope, **within}, receive, send_protected)

    async def _serve_brand(self, request: Request) -> Response:
        brand = brand_of(self._site.portal)
        asset = {"logo": brand.logo, "colours.css": brand.stylesheet}.get(request.path_params["name"])
        if asset is None:
            return Response(status_code=404)
        response = _as_response(asset)
        make_inert(response)
        return response


async def _serve_asset(request: Request) -> Response:
    return _as_response(assets()[request.scope["path"].rpartition("/")[2]])


def _as_response(asset: Asset) -> Response:
    return Response(asset.content, media_type=asset.media_type, headers={"Cache-Control": "max-age=31536000"})


async def _no_such_page(visit: Visit) -> Response:
    raise NotFound("There is no such page.")
