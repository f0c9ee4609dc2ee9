"""PostgreSQL, through asyncpg. Behind a pooler, nothing here lasts beyond a transaction."""

import asyncio
import math
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial
from typing import Any

import asyncpg
from sqlalchemy import Connection, NullPool, event
from sqlalchemy import exc as sqlalchemy_errors
from sqlalchemy.util import await_, greenlet_spawn

from zajil.core.clock import Clock
from zajil.core.errors import ConfigError, Unavailable
from zajil.db.engines import locks, postgres_room, postgres_upgrade, postgres_url, schema
from zajil.db.engines.database import Database, OutOfTime, T
from zajil.db.engines.postgres_connections import (
    STATEMENT_SECONDS,
    applying_settings,
    connect,
    first_connection,
    new_engine,
)
from zajil.db.engines.postgres_dialect import driver_of, fetch
from zajil.db.engines.postgres_faults import (
    CANCELLED,
    NO_LOCK,
    SERVER_ERRORS,
    faults_as_unavailable,
    first_line,
    is_fault,
    lost_a_race,
    sqlstate,
    taken_key,
)
from zajil.infra.logs import log

_OLDEST_VERSION = 14
_CHANNEL = "zajil_work"
_RACES_RETRIED = 5
_AWAITING_TURN_SECONDS = 0.2

# A plan made while a table was small can be ruinous once it is large, so none is kept for long.
_PLANS_KEPT_SECONDS = 3

_BEGIN_WRITE = "BEGIN ISOLATION LEVEL READ COMMITTED; {settings}" + locks.BEGINNING
# A list's best index depends on the values in its filter, and an event's few deliveries are best sorted.
_BEGIN_READ = f"""BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; {{settings}} {locks.BEGINNING}
    SET LOCAL plan_cache_mode = force_custom_plan; SET LOCAL enable_sort = on;"""


class Postgres(Database):
    is_shared = True

    lock_seconds: float = 2
    """How long `restructure` waits for a table, at most."""

    def __init__(self, address: postgres_url.Address, *, pooled: bool) -> None:
        # With the two admin reads, management takes five of the twelve connections at most.
        super().__init__(admin_writes_at_once=3)
        self.pooled = pooled
        self._connect = partial(connect, address, pooled=pooled)
        # With none of the session's settings, like a connection through a pooler, and with no limit on time.
        self._connect_at_length = partial(connect, address, pooled=True, command_timeout=None)
        self._listener: asyncpg.Connection[Any] | None = None
        self._last_silence = 0.0
        # A pooler may hand each transaction to another backend, which has none of our settings or statements.
        self._settings_for_each_transaction = applying_settings(local=True) if pooled else ""
        # asyncpg sets jit for the whole session while it looks up a type.
        self._commit = "RESET jit; COMMIT" if pooled else "COMMIT"
        self._engine = new_engine(
            self._connect,
            pooled=pooled,
            pool_size=8,
            max_overflow=4,
            pool_timeout=STATEMENT_SECONDS,
            pool_use_lifo=True,
        )
        self._unusable: str | None = None

    @classmethod
    async def open(cls, url: str) -> "Postgres":
        address = postgres_url.for_asyncpg(url)
        try:
            with faults_as_unavailable():
                probe = await first_connection(address)
                try:
                    backend = await probe.fetchval("SELECT pg_backend_pid()")
                    encoding = probe.get_settings().server_encoding
                    version, announced = probe.get_server_version().major, probe.get_server_pid()
                finally:
                    probe.terminate()
        except asyncpg.PostgresError as error:
            raise ConfigError(f"The PostgreSQL URL cannot be used: {first_line(error)}.") from None
        if version < _OLDEST_VERSION:
            raise ConfigError(f"This is PostgreSQL {version}. Zajil needs {_OLDEST_VERSION} or later.")
        if encoding not in ("UTF8", "SQL_ASCII"):
            raise ConfigError(f"This database's encoding is {encoding}. Create one with ENCODING 'UTF8'.")
        # A pooler announces a process id of its own making.
        return cls(address, pooled=backend != announced)

    async def _write(self, work: Callable[[Connection], T]) -> T:
        taken_keys: list[str] = []
        for _ in range(_RACES_RETRIED):
            try:
                return await self._transact(work, _BEGIN_WRITE, self.epoch)
            except SERVER_ERRORS as error:
                if not lost_a_race(error):
                    raise
                # After a race, the next run sees the winner's row. Hitting the same key every time is the work's own
                # mistake, and as `Unavailable` it would be retried for ever, with all that shares its transaction.
                if key := taken_key(error):
                    taken_keys.append(key)
                    if taken_keys.count(key) == _RACES_RETRIED:
                        raise
        raise Unavailable("The database is too contended to finish this change. Try again.")

    async def _read(self, work: Callable[[Connection], T]) -> T:
        return await self._transact(work, _BEGIN_READ)

    async def _read_with_deadline(self, work: Callable[[Connection], T]) -> T:
        seconds = self.report_seconds
        return await self._transact(partial(_until_deadline, work, seconds), _BEGIN_READ + _stopping_after(seconds))

    def _transact(self, work: Callable[[Connection], T], begin: str, epoch: int = 0) -> Awaitable[T]:
        if self._unusable:
            raise Unavailable(self._unusable)
        return self._transact_regardless(work, begin, epoch)

    def _transact_regardless(self, work: Callable[[Connection], T], begin: str, epoch: int = 0) -> Awaitable[T]:
        return self._with_connection(
            lambda conn: _in_transaction(conn, work, self._opening(conn, begin), self._commit, epoch)
        )

    async def _with_connection(self, use: Callable[[Connection], T]) -> T:
        def on_a_live_one() -> T:
            while True:
                with self._engine.connect() as conn:
                    first_used_at = conn.info.setdefault("first_used_at", time.monotonic())
                    if first_used_at >= self._last_silence and not driver_of(conn).is_closed():
                        return use(conn)
                    conn.invalidate()

        with faults_as_unavailable():
            try:
                return await greenlet_spawn(on_a_live_one)
            except TimeoutError:
                # If the server vanished without closing, each idle connection would cost this long a wait again.
                self._last_silence = time.monotonic()
                raise

    def _opening(self, conn: Connection, begin: str) -> str:
        """Return all that starts a transaction, to be sent in one round trip."""
        opening = begin.format(settings=self._settings_for_each_transaction)
        if time.monotonic() < conn.info.get("replan_at", 0):
            return opening
        conn.info["replan_at"] = time.monotonic() + _PLANS_KEPT_SECONDS
        return opening + "DISCARD PLANS"

    async def migrate(self) -> None:
        # Most starts have nothing to migrate, and need no lock to see it.
        if not (await self.read(schema.plan)).is_pending:
            return
        try:
            await self.restructure(postgres_upgrade.create_and_upgrade)
            if (await self.read(schema.plan)).indexes:
                await self.restructure(partial(postgres_upgrade.build_indexes, pooled=self.pooled))
                await self.restructure(postgres_upgrade.adopt_indexes)
        except sqlalchemy_errors.ProgrammingError as error:
            raise ConfigError(
                f"Cannot set up the schema zajil: {first_line(error)}. "
                "Let this role create it, or create it empty and make the role its owner."
            ) from error

    async def restructure(self, work: Callable[[Connection], T]) -> T:
        engine = new_engine(self._connect_at_length, pooled=self.pooled, poolclass=NullPool)

        def attempt(lock_seconds: float) -> T:
            def in_turn(conn: Connection) -> T:
                postgres_upgrade.take_turn(conn, lock_seconds=lock_seconds)
                return work(conn)

            has_waited = False
            with engine.connect() as conn:
                while True:
                    with suppress(postgres_upgrade.NotOurTurn):
                        return _in_transaction(conn, in_turn, postgres_upgrade.BEGIN, self._commit)
                    if not has_waited:
                        log.info("waiting for another process to finish migrating")
                    has_waited = True
                    await_(asyncio.sleep(_AWAITING_TURN_SECONDS))

        with faults_as_unavailable():
            for tries, share in enumerate(waits := postgres_upgrade.LOCK_WAITS, 1):
                try:
                    return await greenlet_spawn(attempt, share * self.lock_seconds)
                except SERVER_ERRORS as error:
                    if not (lost_a_race(error) or sqlstate(error) == NO_LOCK):
                        raise
                log.warning("a table is locked by another transaction", tries=tries, of=len(waits))
                await asyncio.sleep(self.lock_seconds / 2)
        raise ConfigError(
            "Another transaction keeps a lock on Zajil's tables, so this was left undone. Let it finish (it may be a "
            "pg_dump; pg_stat_activity lists them) or stop the other Zajil processes, and try again."
        )

    async def align(self, clock: Clock) -> None:
        def measure(conn: Connection) -> None:
            before = clock.monotonic()
            asking = "SELECT (extract(epoch FROM clock_timestamp()) * 1000000)::bigint"
            theirs: int = conn.exec_driver_sql(asking).scalar_one()
            took = clock.monotonic() - before
            # The answer is known only to within the round trip, so a smaller correction would be noise.
            offset = theirs - (before + took // 2)
            if clock.offset is None or took < abs(offset - clock.offset):
                clock.offset = offset

        # These checks are made here, since this is the one call that every process makes regularly.
        def look(conn: Connection) -> str | None:
            measure(conn)
            end_abandoned_transactions(conn, after_seconds=STATEMENT_SECONDS)
            return schema.why_not_to_go_on(conn)

        self._unusable = await self._transact_regardless(look, _BEGIN_READ)
        if self._unusable:
            raise Unavailable(self._unusable)

    async def connections_allowed(self) -> int | None:
        # Behind a pooler, the server's limit is not the one that Zajil meets.
        return None if self.pooled else await self.read(postgres_room.connections_allowed)

    async def notify(self, message: str) -> None:
        await self._with_connection(lambda conn: conn.exec_driver_sql("SELECT pg_notify($1, $2)", (_CHANNEL, message)))

    async def listen(self, on_message: Callable[[str], None]) -> None:
        if self.pooled:
            return
        try:
            with faults_as_unavailable():
                if self._listener is None or self._listener.is_closed():
                    self._listener = await self._connect()
                    await self._listener.add_listener(_CHANNEL, lambda *sent: on_message(str(sent[-1])))
                await self._listener.execute("SELECT 1")
        except Unavailable:
            self._stop_listening()
            raise

    def _stop_listening(self) -> None:
        if self._listener is not None:
            self._listener.terminate()
            self._listener = None

    async def _close(self) -> None:
        self._stop_listening()
        await greenlet_spawn(self._engine.dispose)


def end_abandoned_transactions(conn: Connection, *, after_seconds: float) -> None:
    """Free the locks of a Zajil that froze or vanished in the middle of a statement.

    The server's own timeout covers only the gaps between statements. It would wait here until TCP gave up.
    """
    waiting = """SELECT pid FROM pg_stat_activity
        WHERE application_name = 'zajil' AND usename = current_user AND datname = current_database()
        AND state = 'active' AND wait_event IN ('ClientRead', 'ClientWrite') AND xact_start IS NOT NULL
        AND state_change < clock_timestamp() - make_interval(secs => $1)"""
    for (pid,) in fetch(conn, waiting, after_seconds):
        fetch(conn, "SELECT pg_terminate_backend($1)", pid)


def _stopping_after(seconds: float) -> str:
    # The server must do the stopping: it would go on with a statement whose client had merely left.
    return f"SET LOCAL statement_timeout = {math.ceil(seconds * 1000)};"


def _until_deadline(work: Callable[[Connection], T], seconds: float, conn: Connection) -> T:
    """The server's limit is for each statement, so it is lowered as a read of several statements uses up its time."""
    deadline, allowed = time.monotonic() + seconds, seconds

    def lower_limit(*_: object) -> None:
        nonlocal allowed
        left = deadline - time.monotonic()
        if left <= 0:
            raise OutOfTime
        if allowed - left > seconds / 20:
            await_(driver_of(conn).execute(_stopping_after(allowed := left)))

    event.listen(conn, "before_cursor_execute", lower_limit)
    try:
        return work(conn)
    except SERVER_ERRORS as error:
        if sqlstate(error) == CANCELLED:
            raise OutOfTime from error
        raise


def _in_transaction(conn: Connection, work: Callable[[Connection], T], begin: str, commit: str, epoch: int = 0) -> T:
    driver = driver_of(conn)
    ended = False
    try:
        status = await_(driver.execute(begin + locks.beginning_as(epoch) if epoch else begin))
        conn.info["owner"] = epoch if epoch and status == "SELECT 1" else None
        try:
            result = work(conn)
        except Exception as error:
            if not is_fault(error):
                await_(driver.execute("ROLLBACK"))
                ended = True
            raise
        await_(driver.execute(commit))
        ended = True
        return result
    finally:
        if not ended:
            # Its state is unknown, and it may never answer again. Closing it rolls the transaction back.
            driver.terminate()
            conn.invalidate()
