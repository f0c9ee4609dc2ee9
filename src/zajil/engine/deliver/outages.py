"""Tell of an endpoint's outage, and find the outages that no further attempt would show."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from sqlalchemy import Connection

from zajil.core import outages
from zajil.core.clock import Micros, rfc3339
from zajil.core.outages import UNPOLLED_AFTER, Announcement, Outage
from zajil.core.profiles import Profiles
from zajil.db.engines.database import Database
from zajil.engine.deliver.endpoint import Endpoint
from zajil.engine.deliver.queries import load_endpoints
from zajil.engine.queue import health as stored_health
from zajil.engine.queue import polls, recoveries
from zajil.infra.crypto import Vault
from zajil.journal import Journal, notices

_LOOKED_AT_ONCE = 100


class OutageChange(NamedTuple):
    endpoint: Endpoint
    before: Outage
    after: Outage
    announcements: Sequence[Announcement]


def save_and_announce(conn: Connection, journal: Journal, changes: Sequence[OutageChange]) -> None:
    """Call this with the endpoints' health locked."""
    stored_health.save_outages(conn, {it.endpoint.id: it.after for it in changes if it.after != it.before})
    for change in changes:
        _announce(conn, journal, change)


def _announce(conn: Connection, journal: Journal, change: OutageChange) -> None:
    endpoint, before, after, said = change
    about, has_recovered = (conn, endpoint.account_id, endpoint.id), False
    for kind, outage, count in said:
        since = outage.since or journal.clock.now()
        match kind:
            case "event":
                journal.endpoint_failing(*about, since=rfc3339(since), failure_count=count, outage=outage)
            case "notice":
                facts = notices.about_failures(endpoint.id, endpoint.url, count=count, since=since)
                facts |= notices.about_cause(outage.cause, outage.status_code)
                journal.notify(conn, endpoint.account_id, "endpoint.outage", facts)
            case "recovery":
                has_recovered = True
                if outage.is_announced:
                    journal.endpoint_recovered(*about, since=rfc3339(since))
    if after.since is not None and (before.since is None or has_recovered):
        recoveries.stop(conn, endpoint.id)
    elif has_recovered and endpoint.profile.retry_on_recovery:
        recoveries.begin(conn, endpoint.id, at=journal.clock.now())


@dataclass
class OutageWatch:
    """The job for endpoints that have gone quiet after a dead letter, and for those that nobody polls."""

    db: Database
    journal: Journal
    profiles: Profiles
    vault: Vault
    _last_endpoint_id: str = ""

    async def run_pass(self) -> bool:
        now, after = self.journal.clock.now(), self._last_endpoint_id
        ids = await self.db.read(stored_health.with_dead_letters, after=after, now=now, limit=_LOOKED_AT_ONCE)
        self._last_endpoint_id = ids[-1] if len(ids) == _LOOKED_AT_ONCE else ""
        suspects: dict[str, Micros | None] = dict.fromkeys(ids)
        if not self._last_endpoint_id:
            suspects |= await self.db.read(polls.neglected_since, now - UNPOLLED_AFTER, limit=_LOOKED_AT_ONCE)
        if suspects:
            await self.db.write(self._judge, suspects, now)
        return bool(self._last_endpoint_id)

    def _judge(self, conn: Connection, unpolled_since: dict[str, Micros | None], now: Micros) -> None:
        locked = stored_health.lock_unless_steady(conn, dict.fromkeys(unpolled_since))
        changes = []
        for id, endpoint in load_endpoints(conn, locked, self.profiles, self.vault).items():
            _, health, before = locked[id]
            found = outages.while_quiet(before, health, endpoint.profile, now=now, unpolled_since=unpolled_since[id])
            changes.append(OutageChange(endpoint, before, *found))
        save_and_announce(conn, self.journal, changes)
