"""The newest notices, as a page shows them: with endpoints by their URLs, and times in the viewer's zone."""

from contextlib import suppress
from typing import NamedTuple

from markupsafe import Markup, escape

from zajil.core.errors import NotFound
from zajil.infra.i18n import Locale
from zajil.manage import search
from zajil.manage.accounts.models import Notice
from zajil.manage.accounts.service import Wording, list_notices, wording_of
from zajil.manage.endpoints.standing import sequel_to
from zajil.manage.paging import PageQuery
from zajil.manage.search import AccountLabel
from zajil.web.console import formatting
from zajil.web.console.visit import Visit

_SHOWN = 5
_TIMES = ("since", "expires_at")


class ShownNotice(NamedTuple):
    notice: Notice
    account: AccountLabel | None
    url: str | None
    """Of its endpoint, while that exists."""
    sequel: str | None = None
    """What is shown in its place, once it no longer holds."""

    def worded(self, locale: Locale) -> Wording:
        subject, body = map(escape, wording_of(self.sequel or self.notice.kind, self.notice.facts, locale))
        facts = {
            name: formatting.time(value, "minute") if name in _TIMES else Markup("<bdi>{}</bdi>").format(value)
            for name, value in self.notice.facts.items()
        }
        by_url = (
            {"endpoint_id": formatting.code(formatting.breakable(formatting.bare_url(self.url)))} if self.url else {}
        )
        return Wording(subject.format_map(facts | by_url), body.format_map(facts))


async def newest_notices(visit: Visit, account_id: str | None) -> list[ShownNotice]:
    """With no account, these are everyone's."""
    listed = await visit.caller.read(list_notices, account_id, PageQuery(limit=_SHOWN))
    return [await _with_names(visit, notice) for notice in listed.data]


async def _with_names(visit: Visit, notice: Notice) -> ShownNotice:
    if notice.account_id and (endpoint_id := notice.facts.get("endpoint_id")):
        # A deleted account's notices last until it is erased.
        with suppress(NotFound):
            account = visit.account or await visit.caller.read(search.label_account, notice.account_id)
            urls = await visit.caller.read(search.endpoint_urls, notice.account_id, [endpoint_id])
            return ShownNotice(notice, account, urls.get(endpoint_id), await visit.caller.read(sequel_to, notice))
    return ShownNotice(notice, None, None)
