"""Which event types are private, and the condition that keeps their rows out of a query.

It is asked of the catalogue at each reading. So marking a type covers its past.
"""

from sqlalchemy import ColumnElement, Connection, select, text

from zajil.core.roles import Scope
from zajil.db.tables import event_types, events

# Spelt as the partial index spells it.
_NAMES = select(event_types.c.name).where(text("private"))


def types(conn: Connection) -> frozenset[str]:
    return frozenset(conn.scalars(_NAMES))


def hidden_from(conn: Connection, scope: Scope) -> frozenset[str]:
    return frozenset() if scope.sees_private else types(conn)


def visible(conn: Connection, sees_private: bool, type: ColumnElement[str]) -> list[ColumnElement[bool]]:
    """Where no type is private there is no condition, so the query keeps its plan."""
    if sees_private or conn.scalar(_NAMES.limit(1)) is None:
        return []
    return [type.not_in(_NAMES.correlate(None))]


def visible_in_log(
    conn: Connection, sees_private: bool, type: ColumnElement[str], event_id: ColumnElement[str]
) -> list[ColumnElement[bool]]:
    """An account's own test is shown whatever its type, since its absence would tell that the name is private."""
    return [is_public | is_own_test(event_id) for is_public in visible(conn, sees_private, type)]


def is_own_test(event_id: ColumnElement[str]) -> ColumnElement[bool]:
    its = events.alias("tested")
    return select(its.c.own_test).where(its.c.id == event_id).correlate_except(its).scalar_subquery().is_(True)
