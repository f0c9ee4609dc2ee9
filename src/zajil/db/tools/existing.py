"""Open or look at a database as a command does. A server would create it, and migrate it."""

import sqlite3
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from sqlalchemy import Connection, NullPool, create_engine
from sqlalchemy.exc import DBAPIError

from zajil.core.errors import ConfigError
from zajil.db.engines import schema
from zajil.db.engines.database import Database, T
from zajil.db.engines.opening import connect, faults_as_config_errors, open_database
from zajil.db.engines.sqlite import is_in_use
from zajil.infra.settings import Settings


@contextmanager
def snapshot(path: Path, *, may_be_empty: bool = False) -> Iterator[Connection]:
    """Yield one unchanging view of a Zajil database, or raise `ConfigError`.

    The file is opened read-only. Any other connection would checkpoint the log if it was the last to close,
    and only the server's writer may do that.
    """
    if not path.is_file():
        raise ConfigError(f"There is no database at {path}. Name the server's data directory with --data-dir.")
    engine = create_engine(
        "sqlite://",
        creator=lambda: sqlite3.connect(f"{path.resolve().as_uri()}?mode=ro", uri=True),
        poolclass=NullPool,
    )
    with ExitStack() as stack:
        try:
            conn = stack.enter_context(engine.connect())
            conn.exec_driver_sql("BEGIN")
            revision = schema.usable_revision(conn)
        except DBAPIError as error:
            raise ConfigError(f"Cannot read {path}: {error.orig}.") from error
        if revision is None and not may_be_empty:
            raise ConfigError(f"{path} is not a Zajil database. Name the server's data directory with --data-dir.")
        yield conn


async def open_existing(settings: Settings) -> Database:
    """Open it for writing. Its lock refuses a running server, and keeps one from starting meanwhile."""
    with snapshot(settings.sqlite_path) as conn:
        schema.refuse_if_newer(conn)
    return await open_database(settings)


async def look(settings: Settings, work: Callable[[Connection], T]) -> T:
    """Run `work` on one snapshot, beside any server, and change nothing. Raises `ConfigError`."""
    if not settings.on_postgres:
        with snapshot(settings.sqlite_path, may_be_empty=True) as conn:
            return work(conn)
    with faults_as_config_errors(settings):
        db = await connect(settings)
        try:
            return await db.read(work)
        finally:
            await db.close()


async def plan_of(settings: Settings) -> schema.Plan:
    if not (settings.on_postgres or settings.sqlite_path.exists()):
        return schema.Plan(None, [], [], [])
    return await look(settings, schema.plan)


def is_locked(settings: Settings) -> bool:
    """Whether another process has the database to itself."""
    return not settings.on_postgres and is_in_use(settings.sqlite_path)
