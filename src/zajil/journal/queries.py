"""The journal's SQL. A notice's row is also the queue entry for its mail."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from sqlalchemy import Connection, bindparam, insert, select, update

from zajil.core.clock import Micros
from zajil.core.ids import first_id_at
from zajil.db.endpoint_settings import WITH_REVISIONS, stored_settings
from zajil.db.engines.dialect import Bulk
from zajil.db.rows import fetch_one, select_as
from zajil.db.tables import accounts, endpoint_revisions, endpoints, notices, owed_events
from zajil.infra.i18n import Locale


class Admins(NamedTuple):
    admin_emails: list[str]
    locale: Locale | None


class NoticeToMail(NamedTuple):
    id: str
    account_id: str | None
    kind: str
    facts: dict[str, str]
    locale: Locale
    recipients: list[str]
    created_at: Micros
    mail_attempts: int


# Hundreds of endpoints may fail in one transaction, and building a statement costs more than running it.
_ADMINS = select_as(Admins, accounts).where(accounts.c.id == bindparam("id"), accounts.c.deleted_at.is_(None))
_ADD_NOTICE = insert(notices).values(mail_attempts=0)


def admins_of(conn: Connection, account_id: str) -> Admins | None:
    row = conn.execute(_ADMINS, {"id": account_id}).first()
    return Admins._make(row) if row else None


class Subject(NamedTuple):
    """What a notice's mail says of its account and endpoint, while they exist."""

    account_name: str | None
    description: str | None
    kind: str | None


def subject_of(conn: Connection, account_id: str, endpoint_id: str | None) -> Subject:
    name = conn.scalar(select(accounts.c.name).where(accounts.c.id == account_id))
    its = select(endpoints, endpoint_revisions.c.settings).select_from(WITH_REVISIONS)
    row = conn.execute(its.where(endpoints.c.id == endpoint_id, endpoints.c.account_id == account_id)).first()
    if row is None:
        return Subject(name, None, None)
    return Subject(name, stored_settings(row._mapping).get("description"), row.kind or "http")


def add_notice(conn: Connection, **columns: Any) -> None:
    conn.execute(_ADD_NOTICE, columns)


def change_notice(conn: Connection, /, id: str, **columns: Any) -> None:
    conn.execute(update(notices).where(notices.c.id == id).values(**columns))


def lock_next_notice_to_mail(conn: Connection, *, now: Micros) -> NoticeToMail | None:
    due = select_as(NoticeToMail, notices).where(notices.c.mail_due_at <= now).order_by(notices.c.mail_due_at)
    return fetch_one(conn, NoticeToMail, due.limit(1).with_for_update(skip_locked=True))


def operator_was_notified(conn: Connection, kind: str, *, since: Micros) -> bool:
    recent = notices.c.account_id.is_(None), notices.c.id >= first_id_at("ntc", since)
    return conn.scalar(select(notices.c.id).where(*recent, notices.c.kind == kind).limit(1)) is not None


class PendingEvent(NamedTuple):
    """A system event whose cause has committed, and which is not yet published."""

    account_id: str
    id: str
    type: str
    data: bytes
    occurred_at: Micros


_ADD_EVENTS = Bulk.insert(owed_events, *PendingEvent._fields)
_TAKE_EVENTS = Bulk(
    {"account_id": "text", "id": "text"},
    "DELETE FROM owed_events WHERE (account_id, id) IN (SELECT account_id, id FROM v) RETURNING id",
)
_NEXT_ACCOUNT = (
    select(owed_events.c.account_id)
    .where(owed_events.c.account_id > bindparam("after"))
    .order_by(owed_events.c.account_id)
    .limit(1)
)


def add_pending_events(conn: Connection, rows: Sequence[PendingEvent]) -> None:
    _ADD_EVENTS.run(conn, rows)


def pending_events_of_next_account(conn: Connection, after: str, *, limit: int) -> list[PendingEvent]:
    """Return the oldest pending events of the first account whose id sorts after `after`."""
    if (account_id := conn.scalar(_NEXT_ACCOUNT, {"after": after})) is None:
        return []
    own = select(*owed_events.c[PendingEvent._fields]).where(owed_events.c.account_id == account_id)
    return list(map(PendingEvent._make, conn.execute(own.order_by(owed_events.c.id).limit(limit))))


def take_pending_events(conn: Connection, rows: Sequence[PendingEvent]) -> set[str]:
    """Remove these, and return the ids of those that no other worker took first."""
    return {id for (id,) in _TAKE_EVENTS.run(conn, [(row.account_id, row.id) for row in rows])}
