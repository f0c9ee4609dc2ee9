"""Raise one notice before a key expires."""

from sqlalchemy import Connection

from zajil.core.clock import DAY, Micros, rfc3339
from zajil.journal import Journal
from zajil.manage.access import queries
from zajil.manage.accounts import queries as accounts

_WARNING: Micros = 14 * DAY


def time_to_warn(expires_at: Micros, *, now: Micros) -> Micros:
    """A short-lived key gets its notice halfway through its life, and not as soon as it is made."""
    return expires_at - min(_WARNING, (expires_at - now) // 2)


def warn_of_next(conn: Connection, journal: Journal) -> bool:
    """Return whether there was one, so that more may be left."""
    if (key := queries.next_key_to_warn_of(conn, now=journal.clock.now())) is None:
        return False
    if key.account_id:
        accounts.hold(conn, key.account_id)
    if queries.mark_warned_if_due(conn, key.id):
        assert key.expires_at
        facts = {"key": key.name or key.id, "key_id": key.id, "expires_at": rfc3339(key.expires_at)}
        if key.endpoint_id:
            facts["endpoint_id"] = key.endpoint_id
        # A publisher's key is the operator's, even when it is limited to one account.
        journal.notify(conn, None if key.role == "publisher" else key.account_id, "key.expiring", facts)
    return True
