"""What happens around every page: who is asking, the form and its CSRF token, and errors."""

import hmac
from collections.abc import Awaitable, Callable, Collection
from contextlib import suppress
from typing import TypeAlias

from starlette.datastructures import QueryParams
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.routing import Route

from zajil.core.errors import Forbidden, NotFound, TooLarge, Unauthorized, ZajilError
from zajil.infra.logs import log
from zajil.web.console import sections
from zajil.web.console.mistakes import Mistake
from zajil.web.console.visit import Visit
from zajil.web.console.wording import N_
from zajil.web.server.limits import MAX_ANONYMOUS_BODY, MAX_MANAGEMENT_BODY
from zajil.web.server.problems import Internal

Handler: TypeAlias = Callable[[Visit], Awaitable[Response]]

_MAX_FIELDS = 2000


class NotOffered(Mistake):
    status, code = 403, "not_offered"

    def __init__(self) -> None:
        super().__init__(N_("This portal does not offer this."), field=None)


def page(
    path: str,
    handler: Handler,
    *,
    methods: Collection[str] = ("GET",),
    public: bool = False,
    csrf: bool = True,
    anonymous: bool = False,
) -> Route:
    """Unless it is `public`, a page needs a session. `{account}` in its path is checked before the handler runs.

    An `anonymous` one is the same for everyone, so no session is looked for.
    """

    async def answer(request: Request) -> Response:
        visit = Visit(request)
        try:
            if not anonymous:
                await _admit(visit, public=public, csrf=csrf)
            return await handler(visit)
        except Unauthorized:
            # A button's address is no page to come back to.
            can_return = "GET" in methods and visit.here != "/"
            ended = "ended_unsaved" if visit.is_post else "ended" if visit.place.token else None
            return visit.redirect("/sign-in", done=ended, next=visit.here if can_return else None)
        except ZajilError as error:
            return _error_page(visit, error)
        except ClientDisconnect:
            return Response(status_code=400)
        except Exception:
            # The route and not the path, which may hold a sign-in link.
            log.exception("request failed", method=request.method, path=path)
            return _error_page(visit, Internal())

    return Route(path, answer, methods=list(methods))


def form_page(path: str, handler: Handler, *, public: bool = False) -> Route:
    """A page that shows a form, and takes it at the same address."""
    return page(path, handler, methods=("GET", "POST"), public=public)


def button(path: str, handler: Handler) -> Route:
    """A change that needs no page of its own."""
    return page(path, handler, methods=("POST",))


async def _identify(visit: Visit) -> None:
    # Other sites may frame a portal, so staff are never signed in there.
    proxy = None if visit.place.is_portal else visit.site.staff_proxy
    if proxy and (named := proxy.sign_on(visit.request.scope["headers"])):
        visit.staff_address = named.address
        if named.session:
            await visit.begin(named.session)
            return
    if token := visit.place.token:
        with suppress(Unauthorized, NotFound):
            if visit.place.admits(session := await visit.site.sessions.resume(token)):
                await visit.begin(session)


async def _admit(visit: Visit, *, public: bool, csrf: bool) -> None:
    request = visit.request
    await _identify(visit)
    if visit.session and (admit := request.scope.get("zajil.admit")):
        # From here on the connection, the form and the reply count against the account, not as anonymous.
        await admit(visit.actor)
    if visit.session is None and not public:
        raise Unauthorized("Sign in first.")
    if visit.is_post:
        visit.posted = await _read_form(request, MAX_ANONYMOUS_BODY if public else MAX_MANAGEMENT_BODY)
        if csrf and not hmac.compare_digest(visit.posted.get("csrf_token", "").encode(), visit.csrf_token.encode()):
            raise Forbidden("The form has no valid CSRF token.", code="stale_form")
    if account_id := request.path_params.get("account"):
        await visit.enter(account_id)
    if sections.is_closed(request.scope["path"], visit.left_out):
        raise NotOffered


async def _read_form(request: Request, limit: int) -> QueryParams:
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > limit:
            raise TooLarge(f"The form is over {limit // 1024:,} KiB.")
    if body.count(b"&") >= _MAX_FIELDS:
        raise TooLarge(f"The form has over {_MAX_FIELDS:,} fields.")
    return QueryParams(bytes(body))


def _error_page(visit: Visit, error: ZajilError) -> Response:
    return visit.render("error.html", status=error.status, error=error)
