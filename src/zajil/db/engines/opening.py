"""Open the database that the settings name."""

from collections.abc import Iterator
from contextlib import contextmanager

from zajil.core.errors import ConfigError, Unavailable
from zajil.db.engines import schema
from zajil.db.engines.database import Database
from zajil.db.engines.sqlite import SQLite
from zajil.infra.settings import Settings


async def open_database(settings: Settings) -> Database:
    """Return the database with its schema up to date, or raise `ConfigError`."""
    with faults_as_config_errors(settings):
        database = await connect(settings)
        try:
            if not settings.migrate and (await database.read(schema.plan)).is_pending:
                raise ConfigError("The database needs migrating, and ZAJIL_MIGRATE is off. Run zajil migrate.")
            await database.migrate()
        except BaseException:
            await database.close()
            raise
    return database


@contextmanager
def faults_as_config_errors(settings: Settings) -> Iterator[None]:
    try:
        yield
    except Unavailable as error:
        place = "ZAJIL_DATABASE_URL" if settings.on_postgres else settings.sqlite_path
        raise ConfigError(f"{error} Check {place}.") from error


async def connect(settings: Settings) -> Database:
    """Return the database as it is, perhaps not migrated."""
    if settings.database_url and settings.on_postgres:
        # Loaded here, so that a SQLite server pays nothing for it in memory or at start-up.
        from zajil.db.engines.postgres import Postgres

        return await Postgres.open(settings.database_url)
    return SQLite(settings.sqlite_path)
