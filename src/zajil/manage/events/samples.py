"""Choose stored events on which to try an endpoint's filter or transformation."""

from dataclasses import replace

from zajil.core.profiles import Profiles
from zajil.core.roles import Right
from zajil.db import privacy
from zajil.db.paging import Window
from zajil.engine import EventFilter, StoredEvent, event_search, miss_before_filter, subscriptions
from zajil.manage import lookups
from zajil.manage.transactions import Transaction

_LOOKED_AT = 250
_MOST_TYPES = 20


def newest_subscribed(tx: Transaction, profiles: Profiles, endpoint_id: str, limit: int) -> list[StoredEvent]:
    """Return events that would reach the endpoint's filter, newest first."""
    scope = tx.actor.require(Right.MANAGE)
    account_id = lookups.endpoint(tx.conn, scope, endpoint_id).account_id
    found = subscriptions.of_endpoints(tx.conn, [endpoint_id], profiles)
    wanted = lookups.found(found.get(endpoint_id), "endpoint", endpoint_id)
    every = EventFilter(account_id=account_id, sees_private=scope.sees_private)
    # What it subscribes to may be rare among the newest, so that is also looked up through the indexes.
    narrowed = [replace(every, types=[name]) for name in wanted.event_types[:_MOST_TYPES] if "*" not in name]
    narrowed += [replace(every, group_id=group) for group in wanted.groups[:1]]
    narrowed += [replace(every, source_id=source_id) for source_id in wanted.source_ids[:1]]
    searches = [(every, _LOOKED_AT), *((each, limit) for each in narrowed)]
    rows = {row.id: row for each, most in searches for row in event_search.page(tx.conn, each, Window(most, None))}
    private, aliases = privacy.types(tx.conn), event_search.aliases(tx.conn, list(rows.values()))
    usable = (
        row
        for id, row in sorted(rows.items(), reverse=True)
        if not (row.payload_expired or miss_before_filter(wanted, row, aliases.get(id), private))
    )
    return list(usable)[:limit]
