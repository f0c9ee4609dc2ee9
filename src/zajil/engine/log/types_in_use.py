"""Which types an account's stored events have. Each type costs one step in an index, however many events it has."""

from typing import NamedTuple

from sqlalchemy import ColumnElement, Connection, Integer, ScalarSelect, exists, literal_column, select

from zajil.core.clock import Micros
from zajil.db.rows import fetch_all
from zajil.db.tables import accounts, event_types, events


class TypeInUse(NamedTuple):
    account_id: str
    type: str
    last_published_at: Micros | None
    """`None` if its last event has just been erased."""


def outside_the_catalogue(
    conn: Connection, *, after: str, most_accounts: int, most_types: int
) -> tuple[list[TypeInUse], str | None]:
    """Look at the first `most_types` of each of the next accounts. Also return the last account, if there was one."""
    following = select(accounts.c.id).where(accounts.c.id > after, accounts.c.deleted_at.is_(None))
    if not (ids := conn.scalars(following.order_by(accounts.c.id).limit(most_accounts)).all()):
        return [], None
    one = literal_column("1", Integer)
    first = select(accounts.c.id.label("account_id"), _next_type(accounts.c.id).label("type"), one.label("place"))
    walk = first.where(accounts.c.id.in_(ids)).cte("walk", recursive=True)
    onward = select(walk.c.account_id, _next_type(walk.c.account_id, events.c.type > walk.c.type), walk.c.place + one)
    walk = walk.union_all(onward.where(walk.c.type.is_not(None), walk.c.place < most_types))
    its = select(events.c.created_at).where(events.c.account_id == walk.c.account_id, events.c.type == walk.c.type)
    newest = its.order_by(events.c.id.desc()).limit(1).scalar_subquery().label("last_published_at")
    is_catalogued = exists().where(event_types.c.name == walk.c.type)
    query = select(walk.c.account_id, walk.c.type, newest).where(walk.c.type.is_not(None), ~is_catalogued)
    return fetch_all(conn, TypeInUse, query), ids[-1]


def _next_type(account_id: ColumnElement[str], *conditions: ColumnElement[bool]) -> ScalarSelect[str]:
    types = select(events.c.type).where(events.c.account_id == account_id, *conditions).correlate_except(events)
    return types.order_by(events.c.type).limit(1).scalar_subquery()
