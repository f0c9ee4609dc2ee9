"""The event types that have several versions."""

from sqlalchemy import Connection, func, select

from zajil.core.versions import FIRST_VERSION, VersionHistory
from zajil.db.tables import event_type_versions, event_types

_NEWEST = (
    select(event_type_versions.c.name, func.max(event_type_versions.c.number).label("number"))
    .where(event_type_versions.c.number > FIRST_VERSION)
    .group_by(event_type_versions.c.name)
    .subquery()
)
_HISTORIES = select(event_types.c.name, _NEWEST.c.number, event_types.c.current_versions).join_from(
    _NEWEST, event_types, event_types.c.name == _NEWEST.c.name
)


def histories(conn: Connection) -> dict[str, VersionHistory]:
    return {name: VersionHistory(newest, changes or ()) for name, newest, changes in conn.execute(_HISTORIES)}
