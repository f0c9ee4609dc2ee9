"""Where the console's pages stand: at the root, or in one account's portal.

A portal link leads to `/portal/{account}/`, and its cookie goes to that path alone. So one browser holds the operator's
session and any number of customers' side by side, and only the customers' pages need ever be framed.
"""

import re
from dataclasses import dataclass
from typing import Literal, TypeAlias

from zajil.core.ids import CHOSEN_ID_PATTERN
from zajil.manage.access.models import Session

Carrier: TypeAlias = Literal["cookie", "partitioned"]
"""The kind of cookie that brings a session with each request.

A frame on another site gets no ordinary cookie. Most browsers let it keep partitioned ones, which exist only under
that site. The rest are offered the portal in a tab of its own.
"""

SESSION_COOKIE = "zajil_session"
PORTAL_COOKIES: dict[Carrier, str] = {"cookie": "zajil_portal", "partitioned": "zajil_framed"}

_IN_A_PORTAL = re.compile(rf"/portal/({CHOSEN_ID_PATTERN.strip('^$')})(?=/)")
# An event type may be named `..`, which a browser takes for a step along the path even when it is percent-encoded.
_DOTS, _MARKED_DOTS = re.compile(r"/(\.\.?)(?=/|$)"), re.compile(r"/~(\.\.?)(?=/|$)")


@dataclass(frozen=True)
class Place:
    account_id: str | None = None
    carrier: Carrier = "cookie"
    token: str | None = None
    """Of the session that the request claims to have."""

    @property
    def is_portal(self) -> bool:
        return self.account_id is not None

    @property
    def prefix(self) -> str:
        return f"/portal/{self.account_id}" if self.is_portal else ""

    @property
    def cookie(self) -> str:
        return PORTAL_COOKIES[self.carrier] if self.is_portal else SESSION_COOKIE

    def admits(self, session: Session) -> bool:
        """A portal can be framed, so no session but a link's to that account counts there."""
        return not self.is_portal or (session.actor.is_guest and session.actor.scope.account_id == self.account_id)


def locate(path: str, cookies: dict[str, str]) -> Place:
    found = _IN_A_PORTAL.match(path)
    if found is None:
        return Place(token=cookies.get(SESSION_COOKIE))
    account_id = found[1]
    held = (Place(account_id, carrier, cookies[name]) for carrier, name in PORTAL_COOKIES.items() if name in cookies)
    return next(held, Place(account_id))


def mark_dots(path: str) -> str:
    return _DOTS.sub(r"/~\1", path)


def unmark_dots(path: str) -> str:
    return _MARKED_DOTS.sub(r"/\1", path)
