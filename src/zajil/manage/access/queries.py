"""Keys, links and sessions, which are all stored as hashes, and the names of what the audit log mentions."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any, NamedTuple

from sqlalchemy import (
    BigInteger,
    ColumnElement,
    Connection,
    Integer,
    bindparam,
    case,
    cast,
    delete,
    func,
    insert,
    select,
    update,
)

from zajil.core.clock import SECOND, Micros
from zajil.core.roles import Role, Scope
from zajil.db import private_endpoints
from zajil.db.paging import Window, windowed, within
from zajil.db.rows import fetch_all, fetch_one, select_as
from zajil.db.tables import accounts, api_keys, audit, installation, sessions, sources
from zajil.infra.i18n import Locale
from zajil.journal.audit import AUDITED_ENDPOINT_ID, AuditRow
from zajil.manage.access.models import SESSION_SECONDS, LivePortalLink

# A link's rows go by its id, before and after it is followed. A key's sessions go by the key's.
_FROM_A_LINK = sessions.c.actor.startswith("link_", autoescape=True)
# An entry is written moments after the id of what it made, so few others can stand between the two.
_ENTRIES_SEARCHED = 100
_TIME_DIGITS = 10


class KeyRow(NamedTuple):
    id: str
    hash: str
    role: Role
    account_id: str | None
    endpoint_id: str | None
    name: str | None
    from_portal: bool | None
    created_at: Micros
    expires_at: Micros | None
    warn_at: Micros | None
    last_used_at: Micros | None = None


class SessionRow(NamedTuple):
    """A link, or a session."""

    key_hash: str
    actor: str
    actor_label: str | None
    role: Role
    account_id: str | None
    endpoint_id: str | None
    feature_flags: list[str] | None
    expires_at: Micros
    return_url: str | None
    locale: Locale | None
    choices: dict[str, str] | None


_SESSIONS = select_as(SessionRow, sessions)


def _visible_keys(conn: Connection, scope: Scope, *, with_publishers: bool = False) -> list[ColumnElement[bool]]:
    if scope.account_id is None:
        return []
    own = [api_keys.c.account_id == scope.account_id, *private_endpoints.visible(conn, scope, api_keys.c.endpoint_id)]
    # A publisher's key is the operator's, even when it is limited to this account.
    return own if with_publishers else [*own, api_keys.c.role != "publisher"]


def add_key(conn: Connection, key: KeyRow) -> None:
    conn.execute(insert(api_keys).values(key._asdict()))


def get_key(conn: Connection, scope: Scope, id: str) -> KeyRow | None:
    return fetch_one(conn, KeyRow, select(api_keys).where(api_keys.c.id == id, *_visible_keys(conn, scope)))


def keys_with_ids(conn: Connection, scope: Scope, ids: Collection[str]) -> list[KeyRow]:
    own = within(scope, api_keys.c.account_id)
    return fetch_all(conn, KeyRow, select(api_keys).where(api_keys.c.id.in_(ids), *own))


def keys_with_hashes(conn: Connection, hashes: Sequence[str]) -> list[KeyRow]:
    """Both databases take over 32,000 parameters in a statement, which is more than the keyring asks for at once."""
    return fetch_all(conn, KeyRow, select(api_keys).where(api_keys.c.hash.in_(hashes)))


def store_uses(conn: Connection, uses: Mapping[str, Micros]) -> None:
    """A key that another transaction has locked is skipped. That is deleting it, or storing a use as recent."""
    unlocked = select(api_keys.c.id).where(api_keys.c.id.in_(uses)).with_for_update(skip_locked=True)
    if rows := [{"key_id": id, "at": uses[id]} for id in conn.scalars(unlocked)]:
        earlier = api_keys.c.id == bindparam("key_id"), func.coalesce(api_keys.c.last_used_at, 0) < bindparam("at")
        conn.execute(update(api_keys).where(*earlier).values(last_used_at=bindparam("at")), rows)


def next_key_to_warn_of(conn: Connection, *, now: Micros) -> KeyRow | None:
    return fetch_one(conn, KeyRow, select(api_keys).where(api_keys.c.warn_at <= now).limit(1))


def mark_warned_if_due(conn: Connection, id: str) -> bool:
    due = update(api_keys).where(api_keys.c.id == id, api_keys.c.warn_at.is_not(None))
    return conn.scalar(due.values(warn_at=None).returning(api_keys.c.id)) is not None


def page_of_keys(conn: Connection, scope: Scope, window: Window, *, with_publishers: bool) -> list[KeyRow]:
    visible = select(api_keys).where(*_visible_keys(conn, scope, with_publishers=with_publishers))
    return fetch_all(conn, KeyRow, windowed(visible, api_keys.c.id, window))


def page_of_endpoint_keys(conn: Connection, endpoint_id: str, window: Window) -> list[KeyRow]:
    its = select(api_keys).where(api_keys.c.endpoint_id == endpoint_id)
    return fetch_all(conn, KeyRow, windowed(its, api_keys.c.id, window))


def remove_key(conn: Connection, scope: Scope, id: str) -> KeyRow | None:
    removal = delete(api_keys).where(api_keys.c.id == id, *_visible_keys(conn, scope))
    return fetch_one(conn, KeyRow, removal.returning(api_keys))


def remove_keys_within(conn: Connection, account_id: str, endpoint_id: str | None = None) -> None:
    own = delete(api_keys).where(api_keys.c.account_id == account_id)
    conn.execute(own if endpoint_id is None else own.where(api_keys.c.endpoint_id == endpoint_id))


def add_session(conn: Connection, **columns: Any) -> None:
    conn.execute(insert(sessions).values(**columns))


def open_if_unused(conn: Connection, link_hash: str, session_hash: str, *, now: Micros) -> SessionRow | None:
    """Turn a link into a session. It is one statement, so of two who follow a link at once, one gets nothing."""
    unused = update(sessions).where(sessions.c.hash == link_hash, sessions.c.is_link, sessions.c.expires_at > now)
    seconds = cast(func.coalesce(sessions.c.session_seconds, SESSION_SECONDS), BigInteger)
    end = seconds * SECOND + now
    expires_at = case((sessions.c.ends_by < end, sessions.c.ends_by), else_=end)
    opened = unused.values(hash=session_hash, is_link=False, expires_at=expires_at)
    return fetch_one(conn, SessionRow, opened.returning(*_SESSIONS.selected_columns))


def set_choices(conn: Connection, hash: str, choices: dict[str, str]) -> None:
    conn.execute(update(sessions).where(sessions.c.hash == hash).values(choices=choices))


def get_if_open(conn: Connection, hash: str, *, now: Micros) -> SessionRow | None:
    query = _SESSIONS.where(sessions.c.hash == hash, ~sessions.c.is_link, sessions.c.expires_at > now)
    return fetch_one(conn, SessionRow, query)


def remove_session(conn: Connection, hash: str) -> None:
    conn.execute(delete(sessions).where(sessions.c.hash == hash))


def page_of_links(conn: Connection, account_id: str, window: Window, *, now: Micros) -> list[LivePortalLink]:
    """Return one row for each link that can still be followed, or whose session still works."""
    is_unexpired = api_keys.c.expires_at.is_(None) | (api_keys.c.expires_at > now)
    its_key_works = sessions.c.key_hash.in_(select(installation.c.operator_key_hash)) | (
        select(api_keys.c.id).where(api_keys.c.hash == sessions.c.key_hash, is_unexpired).exists()
    )
    facts = sessions.c["role", "return_url", "locale"]
    query = (
        select(
            sessions.c.actor.label("id"),
            sessions.c.actor_label.label("actor"),
            *facts,
            func.coalesce(sessions.c.session_seconds, SESSION_SECONDS).label("session_seconds"),
            case((func.min(cast(sessions.c.is_link, Integer)) == 1, "link"), else_="session").label("state"),
            func.max(sessions.c.expires_at).label("expires_at"),
        )
        .where(sessions.c.account_id == account_id, _FROM_A_LINK, sessions.c.expires_at > now, its_key_works)
        .group_by(*sessions.c["actor", "actor_label", "session_seconds"], *facts)
    )
    return fetch_all(conn, LivePortalLink, windowed(query, sessions.c.actor, window))


def get_link(conn: Connection, scope: Scope, id: str, *, now: Micros) -> SessionRow | None:
    live = (sessions.c.actor == id, _FROM_A_LINK, sessions.c.expires_at > now)
    return fetch_one(conn, SessionRow, _SESSIONS.where(*live, *within(scope, sessions.c.account_id)))


def remove_link(conn: Connection, account_id: str, id: str) -> None:
    conn.execute(delete(sessions).where(sessions.c.account_id == account_id, sessions.c.actor == id))


def names_of(conn: Connection, scope: Scope, ids: Collection[str]) -> dict[str, str]:
    """Return each account's name and source's name or adapter."""
    found: dict[str, str] = {}
    for table, name, owner in (
        (sources, func.coalesce(sources.c.name, sources.c.adapter), sources.c.account_id),
        (accounts, accounts.c.name, accounts.c.id),
    ):
        rows = conn.execute(select(table.c.id, name).where(table.c.id.in_(ids), *within(scope, owner)))
        found |= {id: text for id, text in rows if text}
    return found


def as_created(conn: Connection, scope: Scope, id: str) -> AuditRow | None:
    """Return what the audit log recorded of a key or a link when it was made, which outlasts it."""
    made_at = id.partition("_")[2][:_TIME_DIGITS]
    later = select(audit).where(audit.c.id >= f"aud_{made_at}", *within(scope, audit.c.account_id))
    near = later.order_by(audit.c.id).limit(_ENTRIES_SEARCHED).subquery()
    return fetch_one(conn, AuditRow, select(near).where(near.c.target == id).order_by(near.c.id).limit(1))


def audit_page(
    conn: Connection, scope: Scope, window: Window, *, action: str | None, with_deleted: bool
) -> list[AuditRow]:
    """`with_deleted` takes in the entries of deleted accounts that had the scope's id."""
    query = select(audit).where(*([audit.c.action == action] if action else []))
    if not scope.sees_private:
        query = query.where(audit.c.private.is_not(True), *private_endpoints.visible(conn, scope, AUDITED_ENDPOINT_ID))
    owners = [audit.c.account_id, *([audit.c.deleted_account_id] if with_deleted and scope.account_id else [])]
    pages = (fetch_all(conn, AuditRow, windowed(query.where(*within(scope, it)), audit.c.id, window)) for it in owners)
    return sorted((row for page in pages for row in page), key=lambda row: row.id, reverse=True)[: window.limit]


def add_token_to_link(
    conn: Connection, account_id: str, link_id: str, *, hash: str, label: str | None, flags: list[str]
) -> None:
    """Store the token as a session under the link's id. The session that the link opens will not outlast it."""
    its = update(sessions).where(sessions.c.account_id == account_id, sessions.c.actor == link_id)
    marked = its.values(label=label, feature_flags=flags, ends_by=sessions.c.expires_at)
    link = conn.execute(marked.returning(sessions)).one()
    conn.execute(insert(sessions).values(link._asdict() | {"hash": hash, "is_link": False}))


def end_links_by(
    conn: Connection,
    account_id: str,
    moment: Micros,
    *,
    link_id: str | None = None,
    roles: Collection[str] = (),
    labels: Collection[str] = (),
) -> int:
    """Make links, with their sessions and tokens, expire by `moment`, and return how many links there were.

    An unused link ends now, since following it would open a session of full length.
    """
    chosen = [sessions.c.account_id == account_id, _FROM_A_LINK]
    chosen.append(sessions.c.actor == link_id if link_id else sessions.c.role.in_(roles))
    if labels:
        chosen.append(sessions.c.label.in_(labels))
    count = len(conn.scalars(select(sessions.c.actor).where(*chosen).distinct()).all())
    conn.execute(delete(sessions).where(*chosen, sessions.c.is_link))
    conn.execute(update(sessions).where(*chosen, sessions.c.expires_at > moment).values(expires_at=moment))
    return count
