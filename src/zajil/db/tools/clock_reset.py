"""Take Zajil's time back to the wall clock's, after that was far ahead and has been corrected.

Zajil never does this by itself, since it cannot tell a clock that was ahead from one that is now behind.
"""

from contextlib import AsyncExitStack
from functools import partial

from sqlalchemy import Connection, delete, update

from zajil.core.clock import Clock, Micros
from zajil.core.errors import ConfigError, Unavailable
from zajil.db import tables, timekeeping
from zajil.db.engines import schema
from zajil.db.engines.database import Database
from zajil.db.engines.postgres import Postgres
from zajil.db.tools.existing import open_existing
from zajil.db.tools.servers import refuse_if_serving
from zajil.infra.settings import Settings

# The columns that begin or end a wait. The log's times stay, since its ids hold them too.
_WAITS = {
    *("due_at", "resume_at", "queued_at", "next_send_at", "paused_until", "expires_at", "ends_by", "mail_due_at"),
    *("failing_since", "last_success_at", "disabled_at", "outage_since", "outage_noticed_at"),
    *("own_failing_since", "unverified_since", "challenge_at"),
}


async def reset_clock(settings: Settings, clock: Clock) -> Micros:
    """Return how far the time went back. Every wait keeps what was left of it. Raises `ConfigError`."""
    try:
        async with AsyncExitStack() as stack:
            if settings.database_url and settings.on_postgres:
                # The time is read over connections of its own, which would otherwise pass for a running server's.
                await _align(settings.database_url, clock)
                db: Database = await Postgres.open(settings.database_url)
            else:
                db = await open_existing(settings)
            stack.push_async_callback(db.close)
            return await db.restructure(partial(_move_back, db, clock))
    except Unavailable as error:
        raise ConfigError(f"{error} Nothing was changed.") from error


async def _align(url: str, clock: Clock) -> None:
    db = await Postgres.open(url)
    try:
        await db.read(schema.refuse_if_newer)
        if await db.read(schema.current_revision) != schema.latest():
            raise ConfigError("This Zajil has not run on that database. Check ZAJIL_DATABASE_URL.")
        await db.align(clock)
    finally:
        await db.close()


def _move_back(db: Database, clock: Clock, conn: Connection) -> Micros:
    if isinstance(db, Postgres):
        refuse_if_serving(conn, pooled=db.pooled)
    saved, wall = timekeeping.last_saved(conn), clock.wall()
    if saved is None or saved.reached <= wall:
        return 0
    step = saved.reached - wall
    for table in tables.metadata.sorted_tables:
        # A scheduled delivery waits for the wall clock already.
        unscheduled = [table.c.phase != "scheduled"] if "phase" in table.c else []
        for column in table.c:
            if column.name in _WAITS:
                conn.execute(update(table).where(column > wall, *unscheduled).values({column: column - step}))
    conn.execute(delete(tables.clock))
    return step
