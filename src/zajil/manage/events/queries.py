"""The paths that event types and sources take tags from."""

from typing import NamedTuple

from sqlalchemy import Connection, select

from zajil.core.clock import Micros
from zajil.db.tables import event_types, sources


class TagRule(NamedTuple):
    paths: list[str]
    set_at: Micros


def tag_rules(conn: Connection, account_id: str) -> tuple[dict[str, TagRule], dict[str, TagRule]]:
    """Return those of every type, and those of each source that can make events in the account."""
    of_types = select(*event_types.c["name", "tags_from", "tags_from_at"]).where(event_types.c.tags_from.is_not(None))
    of_sources = select(*sources.c["id", "tags_from", "tags_from_at"]).where(
        sources.c.tags_from.is_not(None), (sources.c.account_id == account_id) | sources.c.shared.is_(True)
    )
    by_type, by_source = ({id: TagRule(*rule) for id, *rule in conn.execute(it)} for it in (of_types, of_sources))
    return by_type, by_source
