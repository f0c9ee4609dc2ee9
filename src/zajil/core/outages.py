"""When an endpoint counts as failing, who is told, and what its recovery does to the deliveries that wait."""

from collections.abc import Iterable
from typing import Literal, NamedTuple

from zajil.core import health
from zajil.core.clock import DAY, Micros
from zajil.core.deliveries import OWN_REFUSALS, Attempt, Cause
from zajil.core.events import OWN_PREFIX
from zajil.core.health import Health
from zajil.core.profiles import Profile

NOTICES_APART: Micros = DAY
UNPOLLED_AFTER: Micros = DAY
"""A poller sets its own pace, and may come only once a night."""
MOST_EARLY_ATTEMPTS = 10
"""For each delivery. Without a limit, one that always fails could be retried early after every recovery, for ever."""


class Outage(NamedTuple):
    since: Micros | None = None
    """The first of the failures, while the endpoint is failing."""
    is_announced: bool | None = None
    """Whether `zajil.endpoint.failing` was published for it."""
    noticed_at: Micros | None = None
    """The endpoint's last notice, which may have been of an earlier outage."""
    own_failure_count: int | None = None
    """The failures since the last success that `Health` leaves out, because the receiver is not at fault."""
    own_failing_since: Micros | None = None
    has_dead_letter: bool | None = None
    """Whether a delivery has died since the last success."""
    cause: Cause | None = None
    """Of the last failure. A success leaves it, to save a write."""
    status_code: int | None = None

    @property
    def is_changed_by_a_success(self) -> bool:
        return bool(self.since is not None or self.own_failure_count or self.has_dead_letter)


class Announcement(NamedTuple):
    """A system event or a notice that the endpoint is failing, or its recovery."""

    kind: Literal["event", "notice", "recovery"]
    outage: Outage
    failure_count: int


def after(
    outage: Outage, state: Health, made: Iterable[tuple[Attempt, str, bool]], profile: Profile
) -> tuple[Outage, list[Announcement]]:
    """Follow attempts from the health that the endpoint had before them.

    Each comes with its event's type, and whether it left a dead letter.
    """
    announcements = []
    for attempt, type, has_died in made:
        state, _ = health.after(state, [attempt], profile, max_concurrency=None)
        if attempt.succeeded:
            if outage.since is not None:
                announcements.append(Announcement("recovery", outage, 0))
            outage = Outage(noticed_at=outage.noticed_at, cause=outage.cause, status_code=outage.status_code)
            continue
        outage = outage._replace(cause=attempt.cause, status_code=attempt.status_code)
        if attempt.cause in OWN_REFUSALS:
            outage = outage._replace(
                own_failure_count=(outage.own_failure_count or 0) + 1,
                own_failing_since=outage.own_failing_since or attempt.started_at,
            )
        # A failure to deliver a system event raises no other, so the event waits for another failure.
        is_ordinary = not type.startswith(OWN_PREFIX)
        if has_died and is_ordinary:
            outage = outage._replace(has_dead_letter=True)
        outage, due = _announce(outage, state, profile, now=attempt.ended_at, may_raise_an_event=is_ordinary)
        announcements += due
    return outage, announcements


def while_quiet(
    outage: Outage, state: Health, profile: Profile, *, now: Micros, unpolled_since: Micros | None
) -> tuple[Outage, list[Announcement]]:
    """Judge an endpoint by the time that has passed. `unpolled_since` is when its oldest delivery came due."""
    if outage.since is None and unpolled_since is not None and profile.failing_after_failures:
        outage = outage._replace(since=unpolled_since, cause="not_polled", status_code=None)
    return _announce(outage, state, profile, now=now, may_raise_an_event=True)


def _announce(
    outage: Outage, state: Health, profile: Profile, *, now: Micros, may_raise_an_event: bool
) -> tuple[Outage, list[Announcement]]:
    count = state.failure_count + (outage.own_failure_count or 0)
    if outage.since is None:
        first = min(filter(None, (state.failing_since, outage.own_failing_since)), default=None)
        if first is None or not profile.failing_after_failures:
            return outage, []
        keeps_failing = count >= profile.failing_after_failures and now - first >= profile.failing_after
        # A dead letter is not tried again, so no later attempt may come to show the outage.
        is_losing = outage.has_dead_letter and now - (state.last_success_at or 0) >= profile.failing_after
        if not (keeps_failing or is_losing):
            return outage, []
        outage = outage._replace(since=first)
    announcements = []
    if may_raise_an_event and not outage.is_announced:
        outage = outage._replace(is_announced=True)
        announcements.append(Announcement("event", outage, count))
    if _needs_a_notice(outage, now=now):
        outage = outage._replace(noticed_at=now)
        announcements.append(Announcement("notice", outage, count))
    return outage, announcements


def _needs_a_notice(outage: Outage, *, now: Micros) -> bool:
    """An outage that began within a day of the last notice gets its own only if it outlasts that day."""
    last = outage.noticed_at
    return last is None or (last < (outage.since or 0) and now - last >= NOTICES_APART)
