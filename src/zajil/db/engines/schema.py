"""Bring a database's schema up to date with Alembic, and tell which code may use it.

Code goes by the latest revision that it knows. A migration names the `oldest_code` that may use the database after it,
and that is stored beside the revision. One that names none shuts out all earlier code.
"""

from contextlib import nullcontext
from functools import cache
from pathlib import Path
from typing import NamedTuple

from sqlalchemy import Connection, inspect, text

from zajil.core.errors import ConfigError
from zajil.db import processes
from zajil.db.engines import indexes, progress

MIGRATIONS = Path(__file__).parents[1] / "migrations"
VERSION_TABLE = "zajil_version"
COPYING = "+copying"
"""Ends the revision while `zajil copy-to` fills the database."""
_FIRST_TO_LIST_PROCESSES = "0003"


class Migration(NamedTuple):
    revision: str
    purpose: str
    oldest_code: str


class Plan(NamedTuple):
    """What migrating would do."""

    current: str | None
    migrations: list[Migration]
    indexes: list[str]
    shut_out: list[processes.Process]
    """The running processes that could not use the database afterwards."""

    @property
    def is_pending(self) -> bool:
        return bool(self.current is None or self.migrations or self.indexes)

    @property
    def needs_pause(self) -> bool:
        """Whether the code of the current revision cannot use the database afterwards."""
        return any(it.oldest_code > (self.current or "") for it in self.migrations)

    def refuse_to_shut_out(self) -> None:
        if self.shut_out:
            raise ConfigError(
                f"Running processes could not use schema {latest()}, so nothing was changed. "
                f"{processes.named(self.shut_out)} Stop them, or first upgrade to the release in between."
            )


def revisions() -> list[str]:
    """A migration's file is named `<revision>_<purpose>.py`, and revisions count up from 0001."""
    return sorted(file.name.partition("_")[0] for file in (MIGRATIONS / "versions").glob("[0-9]*.py"))


@cache
def latest() -> str:
    """The answer is cached, since an upgrade in place may add newer files while the older code still runs."""
    return revisions()[-1]


def current_revision(conn: Connection) -> str | None:
    if not inspect(conn).has_table(VERSION_TABLE):
        return None
    revision: str | None = conn.scalar(text(f"SELECT version_num FROM {VERSION_TABLE}"))
    return revision


def _admits_this_code(conn: Connection, revision: str) -> bool:
    if revision <= latest():
        return True
    if not any(column["name"] == "oldest_code" for column in inspect(conn).get_columns(VERSION_TABLE)):
        return False
    return str(conn.scalar(text(f"SELECT oldest_code FROM {VERSION_TABLE}")) or revision) <= latest()


def usable_revision(conn: Connection) -> str | None:
    """Raises `ConfigError` unless this code may use the database, as it is or once it has migrated it."""
    if (revision := current_revision(conn)) is None:
        return None
    if revision.endswith(COPYING):
        raise ConfigError("A zajil copy-to into this database has not finished. If it was cut short, run it again.")
    if not _admits_this_code(conn, revision):
        raise _from_a_newer_zajil(revision)
    return revision


def refuse_if_newer(conn: Connection) -> None:
    """For a command that works on every column, and so must know them all."""
    if (revision := usable_revision(conn)) and revision > latest():
        raise _from_a_newer_zajil(revision)


def _from_a_newer_zajil(revision: str) -> ConfigError:
    return ConfigError(
        f"This database is from a newer Zajil (schema {revision}; this one knows up to {latest()}). "
        "It was left untouched. Upgrade Zajil."
    )


def why_not_to_go_on(conn: Connection) -> str | None:
    """A running process asks this, since another may have migrated the database meanwhile."""
    revision: str = conn.exec_driver_sql(f"SELECT version_num FROM {VERSION_TABLE}").scalar_one()
    if revision >= latest() and not revision.endswith(COPYING) and _admits_this_code(conn, revision):
        return None
    return (
        f"The database now has schema {revision}, and this Zajil needs {latest()}, so it has stopped taking work. "
        "Replace this process with the release that the database is from."
    )


def plan(conn: Connection) -> Plan:
    """Raises `ConfigError` if the database is unusable."""
    current = usable_revision(conn)
    # A later release may have dropped an index that this one declares.
    if current is None or current > latest():
        return Plan(current, [], [], [])
    pending = [it for it in migrations() if it.revision > current] if current < latest() else []
    running = processes.running(conn) if pending and current >= _FIRST_TO_LIST_PROCESSES else []
    found = Plan(current, pending, [], [it for it in running if it.schema_revision < pending[-1].oldest_code])
    return found if found.needs_pause else found._replace(indexes=[str(it.name) for it in indexes.missing(conn)])


@cache
def migrations() -> list[Migration]:
    # Alembic is slow to import, and most starts have nothing to migrate.
    from alembic.script import ScriptDirectory

    scripts = ScriptDirectory(MIGRATIONS).walk_revisions()
    return sorted(Migration(it.revision, it.doc, getattr(it.module, "oldest_code", it.revision)) for it in scripts)


def upgrade(conn: Connection) -> None:
    """Runs inside `Database.restructure`, so a migration happens once, and whole or not at all."""
    current = usable_revision(conn)
    if current and current >= latest():
        return
    from alembic import command
    from alembic.config import Config

    config = Config(attributes={"connection": conn})
    config.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
    with progress.shown(conn, schema=current, to=latest()) if current else nullcontext():
        command.upgrade(config, "head")
    oldest = migrations()[-1].oldest_code
    # Null stands for the revision itself.
    conn.execute(text(f"UPDATE {VERSION_TABLE} SET oldest_code = nullif(:oldest, version_num)"), {"oldest": oldest})
