"""What callers give and get for keys, links, sessions and the audit log."""

import re
from collections.abc import Mapping
from contextlib import suppress
from typing import Annotated, Any, Literal, NamedTuple
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field

from zajil.core.clock import HOUR, SECOND, Micros
from zajil.core.forms import ChosenId, Form, GivenTime, Label, StoredTime, Token, View
from zajil.core.roles import Actor, Role
from zajil.core.validation import ONE_LINE_PATTERN
from zajil.infra.i18n import Locale
from zajil.manage.paging import PageQuery

SESSION_SECONDS = 12 * 3600
LINK_LASTS: Micros = HOUR
_MONTH_SECONDS = 30 * 24 * 3600


class NewKey(Form):
    role: Role
    account_id: ChosenId | None = None
    endpoint_id: ChosenId | None = None
    name: Label | None = None
    expires_at: GivenTime | None = Field(default=None, description="Without it, the key works until it is deleted.")


class ApiKey(View):
    id: str
    role: Role
    account_id: str | None
    endpoint_id: str | None
    name: str | None
    created_at: StoredTime
    expires_at: StoredTime | None
    last_used_at: StoredTime | None = Field(description="It may be up to a minute behind.")


class CreatedKey(ApiKey):
    key: str
    """Shown this once."""


def _web_address(url: str) -> str:
    """It becomes a link on a page, where any other scheme could run script."""
    with suppress(ValueError):
        parts = urlsplit(url)
        if parts.scheme in ("https", "http") and parts.hostname and parts.port != 0 and not re.search(r"[\s\\]", url):
            return url
    raise ValueError("Write the whole URL, like https://example.com/settings")


_ReturnUrl = Annotated[str, Field(max_length=2000, pattern=ONE_LINE_PATTERN), AfterValidator(_web_address)]


class NewPortalLink(Form):
    role: Literal["owner", "admin", "viewer"]
    expires_in_seconds: int = Field(default=LINK_LASTS // SECOND, ge=1, le=_MONTH_SECONDS)
    actor: Token | None = Field(default=None, description="Who it is for. The audit log shows this with what they do.")
    return_url: _ReturnUrl | None = Field(default=None, description="Where the portal's link back leads.")
    locale: Locale | None = Field(default=None, description="The language that the portal opens in.")
    session_seconds: int = Field(
        default=SESSION_SECONDS, ge=1, le=_MONTH_SECONDS, description="Counted from when the link is followed."
    )


class _LinkFacts(View):
    id: str = Field(description="How the audit log names whoever follows it.")
    role: Literal["owner", "admin", "viewer"]
    actor: str | None
    return_url: str | None
    locale: Locale | None
    session_seconds: int
    expires_at: StoredTime


class PortalLink(_LinkFacts):
    url: str = Field(description="Following it signs in. It works once, and is shown this once.")


class LivePortalLink(_LinkFacts):
    state: Literal["link", "session"] = Field(description="`session` once it has been followed.")


class SignInLink(View):
    url: str = Field(description="Its first GET signs in. It works once, and is shown this once.")
    expires_at: StoredTime


class Session(NamedTuple):
    token: str
    actor: Actor
    expires_at: Micros = 0
    return_url: str | None = None
    choices: Mapping[str, str] = {}
    """A guest's language, theme and time zone."""


class AuditQuery(PageQuery):
    action: Token | None = Field(default=None, description="Only this action, such as `payloads.viewed`.")


class WholeAuditQuery(AuditQuery):
    account_id: ChosenId | None = Field(default=None, description="Only this account's, even if it was deleted.")


class AuditEntry(View):
    id: str
    account_id: str | None
    account_deleted: bool = Field(description="If so, what could be personal has been removed from the entry.")
    at: StoredTime
    actor: str
    actor_label: str | None = Field(description="The `actor` of the portal link that they came by.")
    actor_role: Role | None
    action: str
    target: str
    target_name: str | None = Field(description="A source's name, or an endpoint's origin, as it was then.")
    details: dict[str, Any]
    changes: dict[str, dict[str, Any]] = Field(description="Each field's value `from` before and `to` after.")


class Named(NamedTuple):
    kind: Literal["key", "link", "thing"]
    name: str | None
    """A key's or an account's name, an endpoint's URL, or a source's name or else its adapter."""
    role: Role | None = None
    maker: str | None = None
    """Who made a link that names nobody."""
