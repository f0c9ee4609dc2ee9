"""Find a type for a caller, and begin a change to the catalogue."""

from zajil.core.roles import Actor, Right, Scope
from zajil.db import installation
from zajil.manage import lookups
from zajil.manage.event_types import queries
from zajil.manage.event_types.queries import EventTypeRow
from zajil.manage.transactions import Transaction


def require_right(actor: Actor) -> Scope:
    """Raise unless the caller may change the catalogue."""
    return actor.require(Right.CHANGE_CATALOGUE)


def find(tx: Transaction, name: str) -> EventTypeRow:
    return lookups.found(queries.get(tx.conn, tx.actor.scope, name), "event type", name)


def lock(tx: Transaction, name: str) -> EventTypeRow | None:
    """Begin any change to the catalogue, and return the stored entry, if there is one.

    Giving the catalogue a new version outdates every process's cache, and keeps other changes out until the commit.
    """
    scope = require_right(tx.actor)
    installation.mark_catalogue_changed(tx.conn)
    return queries.get(tx.conn, scope, name)
