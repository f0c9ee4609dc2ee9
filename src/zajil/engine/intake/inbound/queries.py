"""Sources and plugins, with the credentials that their requests are checked against."""

import json
from collections.abc import Collection, Iterable
from typing import Any, NamedTuple

from sqlalchemy import Connection, bindparam, or_, select, text

from zajil.core.clock import Micros
from zajil.db.engines.dialect import Bulk
from zajil.db.rows import fetch_one, select_as
from zajil.db.tables import accounts, endpoints, source_credentials, sources
from zajil.infra.crypto import Vault


class SourceRow(NamedTuple):
    """A source, with one set of its credentials if those were asked for and it has any."""

    id: str
    account_id: str
    adapter: str
    options: dict[str, Any] | None
    allowed_source_ips: list[str]
    shared: bool | None
    tags_from: list[str] | None
    account_version: int
    sealed: bytes | None = None
    earlier_options: dict[str, Any] | None = None
    expires_at: Micros | None = None


_SOURCES = (
    select_as(SourceRow, sources)
    .add_columns(accounts.c.version.label("account_version"))
    .join_from(sources, accounts, accounts.c.id == sources.c.account_id)
    .where(accounts.c.deleted_at.is_(None))
)
_WITH_CREDENTIALS = (
    _SOURCES.add_columns(*source_credentials.c["sealed", "earlier_options", "expires_at"])
    .outerjoin(source_credentials, source_credentials.c.source_id == sources.c.id)
    .where(
        sources.c.adapter == bindparam("adapter"),
        or_(source_credentials.c.expires_at.is_(None), source_credentials.c.expires_at > bindparam("now")),
    )
    .order_by(source_credentials.c.number.desc())
)
_BY_ID = _WITH_CREDENTIALS.where(sources.c.id == bindparam("id"))
# SQLite uses a partial index only for a predicate that is written as the index's is.
_DEFAULT = _WITH_CREDENTIALS.where(text("is_default"))
_LONGEST_VALUE = 255
_ASSIGNED = Bulk(
    {"source_id": "text", "value": "text"},
    """SELECT s.value, s.account_id FROM v CROSS JOIN assignments s CROSS JOIN accounts a
    WHERE s.source_id = v.source_id AND s.value = v.value AND a.id = s.account_id AND a.deleted_at IS NULL""",
)


def source(conn: Connection, id: str) -> SourceRow | None:
    return fetch_one(conn, SourceRow, _SOURCES.where(sources.c.id == id))


def with_credentials(conn: Connection, adapter: str, id: str | None, *, now: Micros) -> list[SourceRow]:
    """Return the source once for each set of credentials that is valid now, newest first.

    One that has none yet comes once, with `sealed` as `None`. With no id, it is the adapter's default source.
    """
    rows = conn.execute(_DEFAULT if id is None else _BY_ID, {"adapter": adapter, "id": id, "now": now})
    return list(map(SourceRow._make, rows))


def opened(rows: Iterable[SourceRow], vault: Vault) -> list[tuple[dict[str, str], dict[str, Any] | None]]:
    """Decrypt the credentials that `with_credentials` found, and pair each set with its earlier options."""
    return [(json.loads(vault.open(row.sealed)), row.earlier_options) for row in rows if row.sealed]


def assigned(conn: Connection, source_id: str, values: Iterable[str]) -> dict[str, str]:
    """Return the account of each value that is assigned to one that still exists."""
    # The provider's text may be any at all, and the database refuses some that no assignment could have.
    rows = [(source_id, value) for value in values if len(value) <= _LONGEST_VALUE and value.isprintable()]
    return {row[0]: row[1] for row in _ASSIGNED.run(conn, rows)}


def plugins(conn: Connection, ids: Collection[str], profiles: Collection[str]) -> list[str]:
    """Return those of these endpoints that are enabled and have one of the profiles."""
    is_switched_on = or_(endpoints.c.disabled_at.is_(None), endpoints.c.disabled_reason == "unverified")
    enabled = endpoints.c.deleted_at.is_(None), is_switched_on
    query = select(endpoints.c.id).where(*enabled, endpoints.c.profile.in_(profiles))
    return list(conn.scalars(query.where(endpoints.c.id.in_(ids))))
