"""One-time links into the console, their tokens for Svix's API, and the sessions that links and keys open."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from secrets import token_urlsafe
from typing import Any

from sqlalchemy import Connection

from zajil.core.clock import SECOND, Clock, Micros
from zajil.core.errors import Forbidden, Unauthorized
from zajil.core.roles import Actor, Right, Scope
from zajil.db.engines.database import Database
from zajil.infra.crypto import fingerprint
from zajil.manage import lookups
from zajil.manage.access import queries
from zajil.manage.access.keyring import Keyring
from zajil.manage.access.models import (
    LINK_LASTS,
    SESSION_SECONDS,
    LivePortalLink,
    NewPortalLink,
    PortalLink,
    Session,
    SignInLink,
)
from zajil.manage.accounts import queries as accounts
from zajil.manage.paging import Page, PageQuery, page_of
from zajil.manage.transactions import Transaction

# Anyone can try a link, so all who do count as one tenant of the database, under an id that no account can have.
_ANONYMOUS = "/sign-in"
_NEEDED_TO_GRANT = {"owner": Right.OWN, "admin": Right.MANAGE, "viewer": Right.READ}
TOKEN_PREFIX = "appsk_"


@dataclass(frozen=True)
class Links:
    public_url: str

    def create_portal_link(self, tx: Transaction, account_id: str, form: NewPortalLink) -> PortalLink:
        # A link is a credential, and a staff viewer may hand out none.
        tx.actor.require(Right.OPERATE if tx.actor.is_staff else _NEEDED_TO_GRANT[form.role], account_id)
        # Without the lock, the link could outlive a deletion under way and open the next account to take this id.
        accounts.hold(tx.conn, account_id)
        lookups.account(tx.conn, account_id)
        guest = Actor(tx.ids.new("link"), form.role, Scope(account_id), tx.actor.key_hash, form.actor)
        named = {"name": form.actor} if form.actor else {}
        tx.audit("portal_link.created", account_id, guest.name, role=form.role, **named)
        facts = form.model_dump(include={"return_url", "locale", "session_seconds"})
        facts["expires_at"] = tx.now + form.expires_in_seconds * SECOND
        url = self.issue(tx.conn, guest, **facts)
        return PortalLink(id=guest.name, url=url, role=form.role, actor=form.actor, **facts)

    def create_sign_in_link(self, tx: Transaction) -> SignInLink:
        tx.actor.require(Right.OPERATE)
        tx.audit("sign_in_link.created", None, tx.actor.name)
        expires_at = tx.now + LINK_LASTS
        return SignInLink(url=self.issue(tx.conn, tx.actor, expires_at=expires_at), expires_at=expires_at)

    def issue(self, conn: Connection, /, holder: Actor, **facts: Any) -> str:
        """Return a URL that signs its first visitor in as `holder`. It checks no right, and is not audited."""
        return f"{self.public_url}/sign-in/{_issue_token(conn, holder, is_link=True, **facts)}"


def list_portal_links(tx: Transaction, account_id: str, query: PageQuery) -> Page[LivePortalLink]:
    tx.actor.require(Right.MANAGE, account_id)
    lookups.account(tx.conn, account_id)
    return page_of(query, queries.page_of_links(tx.conn, account_id, query.window, now=tx.now), lambda link: link)


def end_portal_link(tx: Transaction, id: str) -> None:
    """End a link and the session that it opened. Only someone who could have made the link may end it."""
    link = lookups.found(queries.get_link(tx.conn, tx.actor.require(Right.MANAGE), id, now=tx.now), "portal link", id)
    tx.actor.require(_NEEDED_TO_GRANT[link.role])
    assert link.account_id
    # Without the lock, the audit entry could be written after the account's erasure.
    accounts.hold(tx.conn, link.account_id)
    lookups.account(tx.conn, link.account_id)
    queries.remove_link(tx.conn, link.account_id, id)
    tx.audit("portal_link.ended", link.account_id, id, role=link.role)


def remember_choices(tx: Transaction, session: Session, choices: Mapping[str, str]) -> None:
    queries.set_choices(tx.conn, fingerprint(session.token), {**session.choices, **choices})


def sign_out(tx: Transaction, session: Session) -> None:
    queries.remove_session(tx.conn, fingerprint(session.token))


@dataclass(frozen=True)
class Sessions:
    """Signing in. This finds out who is asking, so it comes before there is a `Caller`."""

    db: Database
    clock: Clock
    keyring: Keyring
    links: Links

    async def create_operator_link(self) -> str:
        """Return a URL that signs its first visitor in as the operator. It is for whoever started the server."""
        return await self.db.write(self.links.issue, self.keyring.operator, expires_at=self.clock.now() + LINK_LASTS)

    async def sign_in_by_link(self, link_token: str) -> Session:
        token = token_urlsafe()
        row = await self.db.admin_write(
            _ANONYMOUS, queries.open_if_unused, fingerprint(link_token), fingerprint(token), now=self.clock.now()
        )
        return await self._session_of(token, row)

    async def sign_in_by_key(self, key: str) -> Session:
        actor = await self.keyring.identify(key)
        scope = actor.require(Right.READ_DELIVERIES)
        expires_at = self.clock.now() + SESSION_SECONDS * SECOND
        token = await self.db.admin_write(scope.account_id, _issue_token, actor, is_link=False, expires_at=expires_at)
        return Session(token, actor, expires_at)

    async def resume(self, token: str) -> Session:
        row = await self.db.read(queries.get_if_open, fingerprint(token), now=self.clock.now())
        return await self._session_of(token, row)

    async def _session_of(self, token: str, row: queries.SessionRow | None) -> Session:
        if row is None:
            raise Unauthorized("This link or session was used or has expired. Sign in again.")
        # This raises once the key behind the session is deleted, has expired or, if it is the operator's own, replaced.
        key = await self.keyring.identify_hash(row.key_hash)
        scope = Scope(row.account_id, row.endpoint_id, feature_flags=frozenset(row.feature_flags or ()))
        actor = Actor(row.actor, row.role, scope, row.key_hash, row.actor_label, key.key_is_from_portal)
        in_its_language: dict[str, str] = {"language": row.locale} if row.locale else {}
        return Session(token, actor, row.expires_at, row.return_url, in_its_language | (row.choices or {}))


def _issue_token(conn: Connection, /, holder: Actor, *, is_link: bool, expires_at: Micros, **facts: Any) -> str:
    token = token_urlsafe()
    queries.add_session(
        conn,
        hash=fingerprint(token),
        is_link=is_link,
        key_hash=holder.key_hash,
        actor=holder.name,
        actor_label=holder.label,
        role=holder.role,
        account_id=holder.scope.account_id,
        endpoint_id=holder.scope.endpoint_id,
        expires_at=expires_at,
        **facts,
    )
    return token


def create_link_and_token(
    tx: Transaction, links: Links, account_id: str, form: NewPortalLink, *, label: str | None, flags: list[str]
) -> tuple[PortalLink, str]:
    """The token is stored as a session under its link's id, so whatever ends the link ends the token too."""
    if tx.actor.is_guest:
        # Otherwise its holder could keep their access after it expired or was ended.
        raise Forbidden("A portal token cannot make another. Use a key.")
    if flags and not tx.actor.may(Right.OPERATE):
        raise Forbidden("Only the operator may give a link feature flags.", field="featureFlags")
    link, token = links.create_portal_link(tx, account_id, form), TOKEN_PREFIX + token_urlsafe()
    queries.add_token_to_link(tx.conn, account_id, link.id, hash=fingerprint(token), label=label, flags=flags)
    return link, token


def end_own_token(tx: Transaction) -> None:
    """End the caller's own token, with its link and the session that the link opened."""
    account_id = tx.actor.scope.account_id
    if account_id is None or not tx.actor.is_guest:
        raise Forbidden("Only a portal token can log out. To end a key, delete it.")
    accounts.hold(tx.conn, account_id)
    if queries.end_links_by(tx.conn, account_id, 0, link_id=tx.actor.name):
        tx.audit("portal_link.ended", account_id, tx.actor.name)


def end_all_links(tx: Transaction, account_id: str, *, after: Micros, labels: Collection[str]) -> None:
    """End the account's links whose role the caller could have granted. Any `labels` narrow the choice."""
    tx.actor.require(Right.MANAGE, account_id)
    roles = ("owner", "admin", "viewer") if tx.actor.may(Right.OWN) else ("admin", "viewer")
    # With the account locked, a token that is being created is either ended here or created afterwards.
    accounts.change(tx.conn, account_id)
    if count := queries.end_links_by(tx.conn, account_id, tx.now + after if after else 0, roles=roles, labels=labels):
        tx.audit("portal_link.ended", account_id, account_id, count=count)
