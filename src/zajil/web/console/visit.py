"""One request to the console: who makes it, in which account and language, and the ways to answer it."""

import hmac
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime, tzinfo
from functools import cache
from secrets import token_urlsafe
from typing import Any, TypeVar, get_args
from urllib.parse import quote, urlencode, urlsplit
from zoneinfo import ZoneInfo, available_timezones

from starlette.datastructures import QueryParams
from starlette.requests import Request
from starlette.responses import HTMLResponse, RedirectResponse, Response

from zajil.core.clock import SECOND, Clock, from_datetime
from zajil.core.errors import NotFound, Unauthorized
from zajil.core.profiles import Profiles
from zajil.core.roles import Actor, Right
from zajil.infra.crypto import fingerprint
from zajil.infra.i18n import Locale
from zajil.infra.settings.portal import Portal, Section
from zajil.manage import search
from zajil.manage.access.models import Session
from zajil.manage.access.sessions import Sessions, remember_choices
from zajil.manage.access.staff import StaffProxy
from zajil.manage.paging import Page, PageQuery
from zajil.manage.search import AccountLabel
from zajil.manage.transactions import Caller, Transactions
from zajil.web.console import sections
from zajil.web.console.editing import Edit, Kind
from zajil.web.console.forms import Initial, TypedForm
from zajil.web.console.places import Place, mark_dots
from zajil.web.console.rendering import Brand, brand_of, environment

# Stands in for the session in the sign-in form's CSRF token.
_ANONYMOUS_COOKIE = "zajil_stranger"
# It grants nothing. The sign-in page gives advice by it that would only puzzle a customer.
_OPERATOR_COOKIE = "zajil_operator"
_DONE_COOKIE = "zajil_done"
# A session's cookie outlasts it, so that whoever comes back can be told that the session has ended.
_COOKIE_OUTLASTS_SECONDS = 7 * 24 * 3600
_CHOICE_LASTS_SECONDS = 365 * 24 * 3600
# Browsers take a second slash, or a backslash, for the start of another host.
_OWN_PATH = re.compile(r"/(?![/\\])[!-~]*")
_zone_names = cache(available_timezones)

T = TypeVar("T")
LOCALES: tuple[Locale, ...] = get_args(Locale)
THEMES = ("light", "dark")


@dataclass(frozen=True)
class Site:
    """What the frame around every page uses. A page that needs more is given it when the console is wired."""

    public_url: str
    portal: Portal
    clock: Clock
    transactions: Transactions
    sessions: Sessions
    staff_proxy: StaffProxy | None
    profiles: Profiles
    operator_account: str | None
    sends_mail: bool
    runs_transformations: bool
    has_public_catalogue: bool


class Visit:
    def __init__(self, request: Request) -> None:
        self.request = request
        self.site: Site = request.scope["zajil.site"]
        self.portal = self.site.portal
        self.place: Place = request.scope["zajil.place"]
        self.session: Session | None = None
        self.staff_address: str | None = None
        """Whom the sign-on proxy named, listed or not."""
        self.account: AccountLabel | None = None
        """The account whose pages the menu leads to."""
        self.left_out: frozenset[Section] = frozenset()
        self.posted = QueryParams()
        self.is_post = request.method == "POST"
        self.is_htmx = "hx-request" in request.headers
        self.is_whole_tab = request.headers.get("sec-fetch-dest") == "document"
        query = request.scope["query_string"].decode("latin-1")
        self.here = quote(request.scope["path"]) + (f"?{query}" if query else "")
        """Where a change of language, or signing in, comes back to."""
        self.own_locale: str | None = None
        self._anonymous_token = request.cookies.get(_ANONYMOUS_COOKIE) or token_urlsafe()
        # Behind a proxy, the console may stand under a path.
        self._root: str = urlsplit(self.site.public_url).path

    async def begin(self, session: Session) -> None:
        caller = self.site.transactions.caller(session.actor)
        if account_id := session.actor.scope.account_id:
            self.account = await caller.read(search.label_account, account_id)
            self.own_locale = self.account.locale
        self.left_out = await sections.left_out_for(caller, self.portal, self.site.profiles)
        self.session = session

    async def enter(self, account_id: str) -> None:
        if self.account is None or self.account.id != account_id:
            caller = self.site.transactions.caller(self.actor, account_id)
            self.account = await caller.read(search.label_account, account_id)

    @property
    def actor(self) -> Actor:
        if self.session is None:
            raise Unauthorized("Sign in first.")
        return self.session.actor

    @property
    def caller(self) -> Caller:
        return self.site.transactions.caller(self.actor, self.account and self.account.id)

    @property
    def is_customer(self) -> bool:
        """Someone who is not signed in is treated as one."""
        return self.session is None or self.actor.scope.account_id is not None

    @property
    def brand(self) -> Brand:
        return brand_of(self.portal) if self.is_customer else Brand()

    def is_closed(self, path: str) -> bool:
        return sections.is_closed(path.partition("?")[0], self.left_out)

    def may(self, right: str) -> bool:
        return self.session is not None and self.actor.may(Right[right])

    @property
    def csrf_token(self) -> str:
        token = self.session.token if self.session else self._anonymous_token
        return hmac.new(token.encode(), b"csrf", "sha256").hexdigest()

    @property
    def locale(self) -> Locale:
        # Browsers list their languages best first.
        accepted = self.request.headers.get("accept-language", "").lower().split(",")
        of_browser = (entry.partition(";")[0].partition("-")[0].strip() for entry in accepted)
        wishes = (self._chosen("language"), self.own_locale, *of_browser)
        return next((locale for wish in wishes for locale in LOCALES if locale == wish), "en")

    @property
    def theme(self) -> str | None:
        chosen = self._chosen("theme")
        return chosen if chosen in THEMES else None

    @property
    def zone(self) -> tzinfo:
        name = self._chosen("zone")
        return ZoneInfo(name) if name and name in _zone_names() else UTC

    def has_passed(self, moment: datetime | str) -> bool:
        if isinstance(moment, str):
            moment = datetime.fromisoformat(moment)
        return from_datetime(moment) <= self.site.clock.now()

    def path_in_query(self, name: str, otherwise: str) -> str:
        """Return the page of the console that a link names, and never an address elsewhere."""
        wanted = self.request.query_params.get(name, "")
        return wanted if _OWN_PATH.fullmatch(wanted) else otherwise

    def path(self, name: str) -> str:
        value: str = self.request.path_params[name]
        return value

    def paging(self, limit: int = 50) -> PageQuery:
        try:
            return PageQuery(limit=limit, cursor=self.request.query_params.get("cursor"))
        except ValueError:
            raise NotFound("There is no such page of this list.") from None

    async def read_all(self, page_of: Callable[..., Page[T]], *arguments: str) -> list[T]:
        """Return every page of a list. `page_of` takes a `PageQuery` after these arguments."""
        found: list[T] = []
        cursor = None
        while True:
            listed = await self.caller.read(page_of, *arguments, PageQuery(limit=250, cursor=cursor))
            found += listed.data
            if (cursor := listed.next_cursor) is None:
                return found

    def form(self, initial: Initial | None = None) -> TypedForm:
        """Return what was posted or, on a GET, the form as it starts."""
        return TypedForm(self.posted if self.is_post else None, initial)

    def edit(self, kinds: Mapping[str, Kind], stored: object) -> Edit:
        """Return the form for something that exists."""
        return Edit(self.posted if self.is_post else None, kinds, stored)

    def url(self, path: str, /, **query: object) -> str:
        given = {name: value for name, value in query.items() if value not in (None, "")}
        # Assets are the same everywhere, so that a browser fetches them once.
        prefix = "" if path.startswith("/static/") else self.place.prefix
        return self._root + prefix + mark_dots(path) + (f"?{urlencode(given, safe=':/')}" if given else "")

    def render(self, template: str, /, *, status: int = 200, watch: object = None, **context: Any) -> Response:
        """A page that refreshes itself gives what it shows as `watch`, and is sent again only once that changes."""
        version = fingerprint(repr(watch))[:16]
        if watch is not None and self.request.headers.get("zajil-version") == version:
            return Response(status_code=204)
        if (form := context.get("form")) and form.errors:
            status = form.status
        done, _, count = self.request.cookies.get(_DONE_COOKIE, "").partition(":")
        context |= {"visit": self, "url": self._link, "may": self.may, "version": version, "done": done}
        context["done_count"] = int(count) if count.isdecimal() and len(count) < 16 else 0
        context["translations"] = {}
        if self.is_post and status == 200 and not self.is_htmx:
            # No address leads back to this page, which may show a secret once. So it brings its other languages along.
            context["translations"] = {
                locale: self._fill(template, locale, context) for locale in LOCALES if locale != self.locale
            }
        response = HTMLResponse(self._fill(template, self.locale, context), status)
        if done and not self.is_htmx:
            self.set_cookie(response, _DONE_COOKIE, "", seconds=0)
        if self.session is None and not self.place.is_portal:
            self.set_cookie(response, _ANONYMOUS_COOKIE, self._anonymous_token)
        return response

    def _fill(self, template: str, locale: Locale, context: Mapping[str, Any]) -> str:
        return sections.without_closed_links(
            environment(locale, self.brand.name).get_template(template).render(context)
        )

    def _link(self, path: str, /, **query: object) -> str:
        return sections.CLOSED if self.is_closed(path) else self.url(path, **query)

    def redirect(self, path: str, /, *, done: str | None = None, count: int = 0, **query: object) -> Response:
        """`done` names a message of done.html, which the next page shows once."""
        if self.is_closed(path):
            path, query = sections.first_page(self.actor, self.left_out) or "/", {}
        url = self.url(path, **query)
        # htmx would follow a plain redirect, and put the whole page in place of the part that it asked for.
        response = Response(headers={"HX-Redirect": url}) if self.is_htmx else RedirectResponse(url, 303)
        if done:
            self.set_cookie(response, _DONE_COOKIE, f"{done}:{count}", seconds=60)
        return response

    def go_back(self, otherwise: str, *, done: str, count: int = 0) -> Response:
        """Return to the list that the request names in `back`, with its filters and its place."""
        return self.redirect(self.path_in_query("back", otherwise), done=done, count=count)

    @property
    def is_signed_on(self) -> bool:
        """Whether the session is the proxy's, and so not the console's to end."""
        return self.session is not None and self.actor.name == self.staff_address

    @property
    def was_operator(self) -> bool:
        return _OPERATOR_COOKIE in self.request.cookies

    def keep_session(self, response: Response, place: Place, session: Session) -> None:
        if session.actor.may(Right.OPERATE):
            self.set_cookie(response, _OPERATOR_COOKIE, "1", seconds=_CHOICE_LASTS_SECONDS)
        self.set_cookie(response, place.cookie, session.token, seconds=self.cookie_seconds(session), place=place)

    def cookie_seconds(self, session: Session) -> int:
        return (session.expires_at - self.site.clock.now()) // SECOND + _COOKIE_OUTLASTS_SECONDS

    async def choose(self, response: Response, wishes: Mapping[str, str]) -> None:
        """Keep those of the wishes that name a language, a theme or a time zone."""
        offered = {"language": LOCALES, "theme": (*THEMES, "auto"), "zone": _zone_names() if "zone" in wishes else ()}
        chosen = {name: wishes[name] for name, choices in offered.items() if wishes.get(name) in choices}
        for name, choice in chosen.items():
            self.set_cookie(response, f"zajil_{name}", choice, seconds=_CHOICE_LASTS_SECONDS)
        if chosen and self.session and self.actor.is_guest:
            await self.caller.write(remember_choices, self.session, chosen)

    def _chosen(self, name: str) -> str | None:
        in_session = self.session.choices.get(name) if self.session else None
        return in_session or self.request.cookies.get(f"zajil_{name}")

    def set_cookie(
        self, response: Response, name: str, value: str, *, seconds: int | None = None, place: Place | None = None
    ) -> None:
        """With a `place`, the cookie goes to that place alone, and otherwise to the whole console."""
        path = f"{self._root}{place.prefix}/" if place and place.is_portal else self._root or "/"
        if (place or self.place).carrier == "partitioned":
            response.set_cookie(name, value, seconds, path=path, secure=True, httponly=True, samesite="none")
            # Starlette can write this attribute only on Python 3.14.
            header, cookie = response.raw_headers.pop()
            response.raw_headers.append((header, cookie + b"; Partitioned"))
        else:
            # Lax, since Strict would withhold the session from the redirect after a link on another site.
            secure = self.site.public_url.startswith("https:")
            response.set_cookie(name, value, seconds, path=path, secure=secure, httponly=True, samesite="lax")
