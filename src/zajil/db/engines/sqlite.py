"""SQLite: one thread that writes, a few that read, two for admin reads, and a lock file against a second server."""

import asyncio
import sqlite3
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Concatenate

from filelock import FileLock, Timeout
from sqlalchemy import Connection, NullPool, create_engine
from sqlalchemy.exc import DBAPIError

from zajil.core.errors import ConfigError, Unavailable
from zajil.db.engines import indexes, schema, sqlite_upgrade
from zajil.db.engines.database import ADMIN_READS_AT_ONCE, Database, OutOfTime, P, T
from zajil.db.engines.sqlite_dialect import SQLiteDialect, driver_of
from zajil.db.engines.sqlite_room import Room, disk_is_full, empty_the_log, pragma

_OLDEST_VERSION = (3, 35)
_READERS = 3
# A few milliseconds' worth. Each look at the clock has to take the interpreter's lock.
_STEPS_BETWEEN_LOOKS = 200_000

_WRITER_PRAGMAS = (
    "synchronous = FULL",
    # On macOS a plain fsync stops at the drive's cache.
    "fullfsync = ON",
    # What is erased is overwritten, not left in free pages.
    "secure_delete = ON",
    "cache_size = -4096",
    "wal_autocheckpoint = 4000",
    "journal_size_limit = 67108864",
    "temp_store = MEMORY",
)
# Only the writer may write or checkpoint: two connections doing so at once could corrupt older versions.
# Every commit empties a reader's cache of pages, so a larger one would only take memory.
_READER_PRAGMAS = ("query_only = ON", "cache_size = -512")

_FAULTS = {
    sqlite3.SQLITE_BUSY,
    sqlite3.SQLITE_CANTOPEN,
    sqlite3.SQLITE_CORRUPT,
    sqlite3.SQLITE_FULL,
    sqlite3.SQLITE_IOERR,
    sqlite3.SQLITE_NOMEM,
    sqlite3.SQLITE_NOTADB,
    sqlite3.SQLITE_READONLY,
}


class SQLite(Database):
    def __init__(self, path: Path) -> None:
        if sqlite3.sqlite_version_info < _OLDEST_VERSION:
            raise ConfigError(
                f"This Python has SQLite {sqlite3.sqlite_version}, and Zajil needs 3.35 or later. Use a Python that "
                "brings its own, as those of uv and conda-forge do, or set ZAJIL_DATABASE_URL to PostgreSQL."
            )
        # Admin writes run one at a time, so that a commit of events never waits behind more than one.
        super().__init__(admin_writes_at_once=1)
        self.path = path
        self._lock = _take_lock(path)
        self._engine = create_engine(
            "sqlite://",
            creator=lambda: sqlite3.connect(path, check_same_thread=False, cached_statements=256),
            poolclass=NullPool,
            # Transactions are begun by hand, since the driver would leave out IMMEDIATE.
            isolation_level="AUTOCOMMIT",
            hide_parameters=True,
            execution_options={"zajil_dialect": SQLiteDialect()},
        )
        self._writer = ThreadPoolExecutor(1, "sqlite-writer")
        self._readers = ThreadPoolExecutor(_READERS, "sqlite-reader")
        self._admin_readers = ThreadPoolExecutor(ADMIN_READS_AT_ONCE, "sqlite-admin-reader")
        self._room: Room | None = None
        self._closing = False
        self._connections: dict[int, Connection] = {}

    async def require_room(self) -> None:
        room = self._room
        if room and not room.is_plentiful and not await self._on_writer(lambda conn: room.look(driver_of(conn))):
            raise disk_is_full()

    async def admin_write(
        self,
        account_id: str | None,
        work: Callable[Concatenate[Connection, P], T],
        /,
        *args: P.args,
        **kwargs: P.kwargs,
    ) -> T:
        def with_the_last_room(conn: Connection) -> T:
            # Erasing and deleting add a few rows, such as their audit entries, before they free any.
            conn.info["may_use_last_room"] = True
            return work(conn, *args, **kwargs)

        return await super().admin_write(account_id, with_the_last_room)

    async def _write(self, work: Callable[[Connection], T]) -> T:
        return await self._on_writer(partial(self._write_within_room, work))

    async def _on_writer(self, use: Callable[[Connection], T]) -> T:
        def run() -> T:
            with _faults_as_unavailable():
                return use(self._connection(_WRITER_PRAGMAS))

        return await asyncio.get_running_loop().run_in_executor(self._writer, run)

    def _write_within_room(self, work: Callable[[Connection], T], conn: Connection) -> T:
        if (room := self._room) is None:
            return _transact(conn, work, "BEGIN IMMEDIATE")
        driver = driver_of(conn)
        if not room.is_plentiful:
            room.look(driver)
            if room.is_nearly_gone(driver):
                work = partial(_without_growing, work)
        try:
            return _transact(conn, work, "BEGIN IMMEDIATE")
        except (DBAPIError, sqlite3.Error) as error:
            # The log's index is a mapped file, and failing to extend it counts as an I/O error.
            if _code(error) not in (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR) or not room.release_reserve():
                raise
        empty_the_log(driver)
        return _transact(conn, work, "BEGIN IMMEDIATE")

    async def _read(self, work: Callable[[Connection], T]) -> T:
        loop = asyncio.get_running_loop()
        return await loop.run_in_executor(self._readers, self._on_a_snapshot, work)

    async def _read_with_deadline(self, work: Callable[[Connection], T]) -> T:
        def until_deadline(conn: Connection) -> T:
            driver, deadline = driver_of(conn), time.monotonic() + self.report_seconds
            driver.set_progress_handler(lambda: self._closing or time.monotonic() > deadline, _STEPS_BETWEEN_LOOKS)
            try:
                return work(conn)
            except (DBAPIError, sqlite3.Error) as error:
                if _code(error) == sqlite3.SQLITE_INTERRUPT:
                    raise OutOfTime from error
                raise
            finally:
                driver.set_progress_handler(None, 0)

        loop = asyncio.get_running_loop()
        return await loop.run_in_executor(self._admin_readers, self._on_a_snapshot, until_deadline)

    def _on_a_snapshot(self, work: Callable[[Connection], T]) -> T:
        with _faults_as_unavailable():
            return _transact(self._connection(_READER_PRAGMAS), work, "BEGIN")

    def _connection(self, pragmas: tuple[str, ...]) -> Connection:
        thread = threading.get_ident()
        if thread not in self._connections:
            conn = self._engine.connect()
            # One damaged value must not fail the statement that reads it, and with it every row beside it.
            driver_of(conn).text_factory = partial(str, errors="replace")
            for setting in pragmas:
                conn.exec_driver_sql(f"PRAGMA {setting}").close()
            self._connections[thread] = conn
        return self._connections[thread]

    async def migrate(self) -> None:
        await self._on_writer(self._migrate)
        self._room = Room(self.path)

    def _migrate(self, conn: Connection) -> None:
        if sqlite_upgrade.has_work(conn):
            with sqlite_upgrade.rewriting(conn, self.path):
                _transact(conn, partial(sqlite_upgrade.upgrade_if_room, path=self.path), "BEGIN IMMEDIATE")
                sqlite_upgrade.shrink(conn)
        _transact(conn, _add_what_is_pending, "BEGIN IMMEDIATE")
        # Only now, since it rewrites the file's header, and a database that is refused must stay untouched.
        conn.exec_driver_sql("PRAGMA journal_mode = WAL").close()
        # Statistics taken while the queue was small lead the planner to scan it once it is large. Without
        # any, its plans depend on the schema alone.
        if conn.exec_driver_sql("SELECT 1 FROM sqlite_schema WHERE name = 'sqlite_stat1'").first():
            conn.exec_driver_sql("DELETE FROM sqlite_stat1")
            conn.exec_driver_sql("ANALYZE sqlite_schema")

    async def _close(self) -> None:
        self._closing = True
        await asyncio.to_thread(self._let_go)

    def _let_go(self) -> None:
        self._admin_readers.shutdown()
        self._readers.shutdown()
        self._writer.shutdown()
        for conn in self._connections.values():
            conn.close()
        if self._room:
            self._room.release_reserve()
        self._lock.release()


def _add_what_is_pending(conn: Connection) -> None:
    if schema.plan(conn).is_pending:
        schema.upgrade(conn)
        indexes.build_missing(conn)


def _transact(conn: Connection, work: Callable[[Connection], T], begin: str) -> T:
    driver = driver_of(conn)
    driver.execute(begin)
    try:
        result = work(conn)
        driver.commit()
    except BaseException:
        driver.rollback()
        raise
    return result


def _without_growing(work: Callable[[Connection], T], conn: Connection) -> T:
    driver, conn.info["may_use_last_room"] = driver_of(conn), False
    pages = pragma(driver, "page_count")
    result = work(conn)
    has_grown = pragma(driver, "page_count") > pages and not pragma(driver, "freelist_count")
    if has_grown and not conn.info["may_use_last_room"]:
        raise disk_is_full()
    return result


@contextmanager
def _faults_as_unavailable() -> Iterator[None]:
    try:
        yield
    except (DBAPIError, sqlite3.Error) as error:
        if _code(error) in _FAULTS:
            raise Unavailable(f"The database is unavailable: {getattr(error, 'orig', error)}.") from error
        raise


def _code(error: Exception) -> int:
    return getattr(getattr(error, "orig", error), "sqlite_errorcode", 0) & 0xFF


def is_in_use(path: Path) -> bool:
    """Whether a server or a command has the file open for writing."""
    if not Path(f"{path}.lock").exists():
        return False
    try:
        FileLock(f"{path}.lock", mode=0o600).acquire(blocking=False).lock.release()
    except Timeout:
        return True
    except OSError as error:
        raise ConfigError(f"Cannot use {path}.lock: {error.strerror}. Run this as the server's user.") from error
    return False


def _take_lock(path: Path) -> FileLock:
    """Keep a second server off this file. The system frees the lock when its process dies."""
    lock = FileLock(f"{path}.lock", thread_local=False, mode=0o600)
    try:
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        lock.acquire(blocking=False)
        if not path.exists():
            path.touch(mode=0o600)
    except Timeout:
        raise ConfigError(f"Another Zajil is using {path}. Stop it, or give this one its own ZAJIL_DATA_DIR.") from None
    except OSError as error:
        raise ConfigError(f"Cannot use {path}: {error.strerror}. Set ZAJIL_DATA_DIR to a writable folder.") from error
    return lock
