"""Migrate a SQLite file: check the disk's free space, convert, and then shrink the file to what is left in it."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from sqlalchemy import Connection

from zajil.core.errors import ConfigError
from zajil.db.engines import schema
from zajil.db.engines.sqlite_dialect import driver_of
from zajil.db.engines.sqlite_room import empty_the_log, free_bytes, pragma, size_of
from zajil.infra.logs import log

# A mark in the file's header. It commits with the migration, so a start after a crash finishes the shrinking.
_MUST_SHRINK = "user_version"


@contextmanager
def rewriting(conn: Connection, path: Path) -> Iterator[None]:
    """Suit the connection to work on whole tables. Enter it between transactions."""
    driver, folder = driver_of(conn), str(path.resolve().parent).replace("'", "''")
    usual = {name: pragma(driver, name) for name in ("temp_store", "secure_delete", "cache_size")}
    # Sorts and VACUUM spill to the disk whose space was checked. Shrinking leaves no free page to overwrite.
    driver.executescript(
        f"""PRAGMA temp_store = FILE; PRAGMA temp_store_directory = '{folder}';
        PRAGMA secure_delete = FAST; PRAGMA cache_size = -32768"""
    )
    try:
        yield
    finally:
        driver.execute("PRAGMA temp_store_directory = ''")
        for name, value in usual.items():
            driver.execute(f"PRAGMA {name} = {value}")
        empty_the_log(driver)


def has_work(conn: Connection) -> bool:
    """Whether a migration rewrites tables, or the file needs shrinking. Raises `ConfigError` if it is unusable."""
    return schema.plan(conn).needs_pause or bool(pragma(driver_of(conn), _MUST_SHRINK))


def upgrade_if_room(conn: Connection, path: Path) -> None:
    if not schema.plan(conn).needs_pause:
        return
    driver = driver_of(conn)
    free, size = free_bytes(driver, path), size_of(path)
    _require(_used_bytes(driver), free, path)
    schema.upgrade(conn)
    # Only now is the new size known. The file grows, and shrinking it takes a temporary copy and another in the log.
    growth = max(0, pragma(driver, "page_count") * pragma(driver, "page_size") - size)
    _require(growth + max(2 * _used_bytes(driver), size_of(Path(f"{path}-wal"))), free, path)
    driver.execute(f"PRAGMA {_MUST_SHRINK} = 1")


def shrink(conn: Connection) -> None:
    driver = driver_of(conn)
    log.info("shrinking the database file", megabytes=_megabytes(_used_bytes(driver)))
    empty_the_log(driver)
    driver.execute("VACUUM")
    driver.execute(f"PRAGMA {_MUST_SHRINK} = 0")


def _require(needed: int, free: int, path: Path) -> None:
    if free < needed:
        raise ConfigError(
            f"Upgrading {path} needs at least {_megabytes(needed):,} MB free on its disk, which has "
            f"{max(0, free) // 10**6:,} MB. Nothing was changed. Make room, and start again."
        )


def _used_bytes(driver: sqlite3.Connection) -> int:
    return (pragma(driver, "page_count") - pragma(driver, "freelist_count")) * pragma(driver, "page_size")


def _megabytes(size: int) -> int:
    return -(-size // 10**6)
