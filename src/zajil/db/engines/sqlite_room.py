"""Keep room on SQLite's disk for the writes that free it. Even a deletion must first be written to the log.

As the disk fills, events are refused first, which leaves room to record attempts. Then background work may no longer
grow the file. A reserve file covers the case in which something else fills the disk: it is deleted when a write fails.
"""

import os
import shutil
import sqlite3
import time
from contextlib import suppress
from pathlib import Path

from zajil.core.errors import Unavailable

# Deleted rows are overwritten, so this must hold the largest batch that erasure or retention removes.
_RESERVE = 32 * 2**20
NEEDED_FOR_EVENTS = 2 * _RESERVE
# With this much free, no burst of writes can fill the disk between two looks at it.
_PLENTY = 512 * 2**20
_BETWEEN_LOOKS_SECONDS = 0.5
_READERS_AWAITED_MS = 100


def disk_is_full() -> Unavailable:
    return Unavailable(
        "The database's disk is full, so no events are accepted. Free space on it, erase events, delete an account, "
        "or lower ZAJIL_RETENTION_DAYS."
    )


def pragma(driver: sqlite3.Connection, name: str) -> int:
    value: int = driver.execute(f"PRAGMA {name}").fetchone()[0]
    return value


def size_of(file: Path) -> int:
    try:
        return file.stat().st_size
    except FileNotFoundError:
        return 0


def free_bytes(driver: sqlite3.Connection, path: Path) -> int:
    """What the disk has left once the file has taken in the new pages that are still in its log."""
    unwritten = pragma(driver, "page_count") * pragma(driver, "page_size") - size_of(path)
    try:
        return shutil.disk_usage(path).free - max(0, unwritten)
    except OSError as error:
        raise Unavailable(f"The database is unavailable: {error.strerror}.") from error


def empty_the_log(driver: sqlite3.Connection) -> None:
    """Give the log's space back to the disk, unless a reader still needs it or the file has no room to grow."""
    usual = pragma(driver, "busy_timeout")
    pragma(driver, f"busy_timeout = {_READERS_AWAITED_MS}")
    with suppress(sqlite3.OperationalError):
        pragma(driver, "wal_checkpoint(TRUNCATE)")
    pragma(driver, f"busy_timeout = {usual}")


class Room:
    """Only the writer's thread may call the methods that take its connection."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._reserve = path.with_name(f"{path.name}.reserve")
        self._plentiful_until = 0.0

    @property
    def is_plentiful(self) -> bool:
        return time.monotonic() < self._plentiful_until

    def look(self, driver: sqlite3.Connection) -> bool:
        """Return whether there is room for events. Call this between transactions."""
        if self._spare(driver) < NEEDED_FOR_EVENTS:
            empty_the_log(driver)
        spare = self._spare(driver)
        if spare >= _RESERVE * 3 // 2 and size_of(self._reserve) < _RESERVE:
            self._take_reserve()
        if spare >= _PLENTY:
            self._plentiful_until = time.monotonic() + _BETWEEN_LOOKS_SECONDS
        # New rows go into free pages first, but those are of no use to the log.
        free_pages = pragma(driver, "freelist_count") * pragma(driver, "page_size")
        return spare >= _RESERVE // 2 and spare + free_pages >= NEEDED_FOR_EVENTS

    def is_nearly_gone(self, driver: sqlite3.Connection) -> bool:
        return self._spare(driver) < _RESERVE * 3 // 4

    def release_reserve(self) -> bool:
        """Return whether there was one."""
        self._plentiful_until = 0
        with suppress(OSError):
            self._reserve.unlink()
            return True
        return False

    def _spare(self, driver: sqlite3.Connection) -> int:
        return free_bytes(driver, self._path) + size_of(self._reserve)

    def _take_reserve(self) -> None:
        with suppress(OSError), self._reserve.open("wb") as file:
            self._reserve.chmod(0o600)
            if hasattr(os, "posix_fallocate"):
                os.posix_fallocate(file.fileno(), 0, _RESERVE)
            else:
                file.write(bytes(_RESERVE))
