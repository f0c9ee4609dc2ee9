"""Bring a database's schema up to date with Alembic."""

from pathlib import Path

from sqlalchemy import Connection, inspect, text

from zajil.domain.errors import ConfigError

MIGRATIONS = Path(__file__).with_name("migrations")
VERSION_TABLE = "zajil_version"


def revisions() -> list[str]:
    """A migration's file is named `<revision>_<purpose>.py`, and revisions count up from 0001."""
    return sorted(file.name.partition("_")[0] for file in (MIGRATIONS / "versions").glob("[0-9]*.py"))


def current_revision(conn: Connection) -> str | None:
    if not inspect(conn).has_table(VERSION_TABLE):
        return None
    revision: str | None = conn.scalar(text(f"SELECT version_num FROM {VERSION_TABLE}"))
    return revision


def upgrade(conn: Connection) -> None:
    """Runs inside the caller's transaction and lock, so a migration happens once, and whole or not at all."""
    known, current = revisions(), current_revision(conn)
    if current == known[-1]:
        return
    if current is not None and current not in known:
        raise ConfigError(
            f"This database is from a newer Zajil (schema {current}; this one knows up to {known[-1]}). "
            "It was left untouched. Upgrade Zajil."
        )
    # Alembic is slow to import, and most starts have nothing to migrate.
    from alembic import command
    from alembic.config import Config

    config = Config(attributes={"connection": conn})
    config.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
    command.upgrade(config, "head")
