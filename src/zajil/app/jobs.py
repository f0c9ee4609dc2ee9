"""The list of background jobs, and the one way that they are run."""

from collections.abc import Awaitable, Callable
from functools import partial
from typing import NamedTuple

from zajil.app.wiring import Parts
from zajil.engine.deliver.outages import OutageWatch
from zajil.engine.deliver.ownership import Ownership
from zajil.engine.deliver.recovery import Recovery
from zajil.engine.log.expiry import Periods
from zajil.engine.log.retention import Retention
from zajil.engine.log.usage import UsageJobs
from zajil.engine.queue.overdue import Overdue
from zajil.engine.queue.schedule import Scheduler
from zajil.infra.loops import Loops
from zajil.journal.mailing import mail_next_notice
from zajil.manage.access import expiry
from zajil.manage.accounts import erasure
from zajil.manage.endpoints.certificates import CertificateWatch
from zajil.manage.event_types import adoption

# Between the passes of a long job, the database is left to publishers.
_PAUSE_SECONDS = 0.005
# How often a worker that lacks a job checks whether it has gained it. That asks nothing of the database.
_STANDBY_SECONDS = 0.5


class Job(NamedTuple):
    name: str
    every_seconds: float
    run_pass: Callable[[], Awaitable[bool]]
    """Returns whether more may be left, which asks for another pass at once."""


def list_jobs(parts: Parts) -> list[Job]:
    overdue = Overdue(parts.db, parts.journal, parts.clock)
    periods = Periods(parts.settings.retention, parts.settings.log_retention)
    usage = UsageJobs(parts.db, parts.clock)
    listed = [
        Job("retention", 10, Retention(parts.db, parts.clock, periods).run_pass),
        Job("erasure", 2, partial(parts.db.write, erasure.erase_some)),
        Job("held", 60, overdue.give_up_on_held),
        Job("unpolled", 60, overdue.give_up_on_unpolled),
        Job("outages", 30, OutageWatch(parts.db, parts.journal, parts.profiles, parts.vault).run_pass),
        Job("poll leases", 1, parts.pollers.expire_leases),
        Job("certificates", 600, CertificateWatch(parts.db, parts.journal).run_pass),
        Job("expiring keys", 60, partial(parts.db.write, expiry.warn_of_next, parts.journal)),
        Job("deprecations", 5, partial(adoption.notify_some, parts.db, parts.journal)),
        Job("fan-out", 2, parts.publisher.fan_out.run_pass),
        Job("scheduled", 0.2, Scheduler(parts.db, parts.clock, parts.wakeups).run_pass),
        Job("recovery", 0.5, Recovery(parts.db, parts.clock, parts.wakeups).run_pass),
        Job("system events", 0.25, parts.system_events.run_pass),
        Job("usage", 3, usage.roll_up),
        Job("old usage", 60, usage.merge),
    ]
    if parts.settings.verify_endpoints:
        listed.append(Job("verification", 1, parts.verification.send_due_challenges))
    else:
        listed.append(Job("verification", 3600, parts.verification.release_all))
    if parts.settings.smtp_url:
        listed.append(
            Job("mail", 1, partial(mail_next_notice, parts.db, parts.settings, parts.clock, parts.public_url))
        )
    if parts.db.is_shared:
        listed.append(Job("outbox", 0.2, parts.outbox.run_pass))
    return listed


def start_jobs(parts: Parts, loops: Loops, ownership: Ownership) -> None:
    """Each job runs in the one worker that owns it, and moves as endpoints do when workers come and go."""
    for job in list_jobs(parts):
        loops.start(job.name, partial(run_step, job, ownership))


async def run_step(job: Job, ownership: Ownership) -> float:
    has_more = await ownership.run_if_owned(job.name, job.run_pass)
    if has_more is None:
        return min(job.every_seconds, _STANDBY_SECONDS)
    return _PAUSE_SECONDS if has_more else job.every_seconds
