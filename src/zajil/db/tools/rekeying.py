"""Change the master key, beside running servers or with all of them stopped.

Beside servers, which hold both keys, values are sealed again in small steps. Otherwise one transaction does it all, so
the database is always wholly under one key. A key that is kept in a file is then written to `master.key.next` before
that commit and takes the place of `master.key` after it. Whoever finds both files asks the database which one counts.
"""

from collections.abc import Callable
from contextlib import AsyncExitStack
from functools import partial
from pathlib import Path
from typing import NamedTuple

from sqlalchemy import Connection

from zajil.core.errors import ConfigError, Unavailable
from zajil.db import master_keys, processes
from zajil.db.engines import schema
from zajil.db.engines.database import Database
from zajil.db.engines.opening import connect
from zajil.db.registration import Registration
from zajil.db.tools import resealing
from zajil.db.tools.existing import look, open_existing
from zajil.db.tools.servers import refuse_if_serving
from zajil.infra.crypto import Vault
from zajil.infra.settings import Settings, data_dir

_NEVER_USED = "No Zajil has run on this database, so it has no key to change. Check ZAJIL_DATABASE_URL."


class KeyUse(NamedTuple):
    in_use: list[str]
    running: list[processes.Process]


class Rekeyed(NamedTuple):
    resealed: int | None
    """How many values were sealed again. `None` if an earlier run had done it."""
    retired: Path | None
    """Where the old key now is, if it came from a file."""


async def key_use(settings: Settings) -> KeyUse:
    def read(conn: Connection) -> KeyUse:
        _require_todays_schema(conn)
        used = master_keys.in_use(conn) or master_keys.require_held(conn, data_dir.vault(settings))
        return KeyUse(sorted(used), processes.running(conn))

    return await look(settings, read)


async def move_to_master_key(settings: Settings) -> resealing.Resealed:
    """Move what is under the other keys to the master key, beside any servers. Raises `ConfigError`."""
    if (master := data_dir.master_key(settings)).is_new:
        raise ConfigError(f"There is no {master.file}. Run this with the servers' ZAJIL_MASTER_KEY.")
    await look(settings, _require_todays_schema)
    vault = data_dir.vault(settings)
    try:
        async with AsyncExitStack() as stack:
            db = await (connect if settings.on_postgres else open_existing)(settings)
            stack.push_async_callback(db.close)
            # Asked first, so that a refusal does not leave this key in use.
            await db.write(master_keys.require_one_writer, vault)
            registration = Registration(db, vault, "rekey")
            await registration.join()
            stack.push_async_callback(registration.leave)
            db.lease = registration if db.is_shared else None
            return await resealing.reseal_beside_servers(db, vault)
    except Unavailable as error:
        raise ConfigError(f"{error} Nothing was lost; fix that and run zajil rekey again.") from error


def _require_todays_schema(conn: Connection) -> None:
    schema.refuse_if_newer(conn)
    if (current := schema.current_revision(conn)) != schema.latest():
        raise ConfigError("The database needs migrating first. Run zajil migrate." if current else _NEVER_USED)


async def change_master_key(settings: Settings, new_key: str | None) -> Rekeyed:
    """With every server stopped. With no `new_key`, one is generated. Raises `ConfigError`."""
    if settings.master_key and not new_key:
        raise ConfigError(
            "There is no other key to change from or to. Beside running servers, give this command their "
            "ZAJIL_OTHER_MASTER_KEYS too. With all of them stopped, set ZAJIL_NEW_MASTER_KEY."
        )
    try:
        db, rekey = await _open(settings)
        try:
            resealed = await db.restructure(lambda conn: rekey(conn, settings, new_key))
            return Rekeyed(resealed, await db.read(finish_key_swap, settings))
        finally:
            await db.close()
    except Unavailable as error:
        raise ConfigError(f"{error} Nothing was lost; fix that and run zajil rekey again.") from error


def finish_key_swap(conn: Connection, settings: Settings) -> Path | None:
    """Put the next key in place if the database is under it by now, and return where the old one went."""
    next_key = data_dir.next_master_key(settings)
    return data_dir.swap_master_key(settings) if next_key and _is_under(conn, next_key) else None


async def _open(settings: Settings) -> tuple[Database, Callable[[Connection, Settings, str | None], int | None]]:
    """Return the database, and the transaction that suits it."""
    if not (settings.database_url and settings.on_postgres):
        return await open_existing(settings), _reseal_unless_done
    # A server imports this module too, and one on SQLite has no use for the driver.
    from zajil.db.engines.postgres import Postgres

    # Not yet migrated: that must wait until no server is found.
    db = await Postgres.open(settings.database_url)
    return db, partial(_reseal_if_alone, pooled=db.pooled)


def _reseal_if_alone(conn: Connection, settings: Settings, new_key: str | None, *, pooled: bool) -> int | None:
    if schema.current_revision(conn) is None:
        raise ConfigError(_NEVER_USED)
    schema.refuse_if_newer(conn)
    refuse_if_serving(conn, pooled=pooled)
    schema.upgrade(conn)
    # A server checks its key against this table, so one that starts now waits, then finds the new key.
    conn.exec_driver_sql("LOCK TABLE installation")
    resealed = _reseal_unless_done(conn, settings, new_key)
    # Again, for a server that had lost its connections at the first look.
    refuse_if_serving(conn, pooled=pooled)
    return resealed


def _reseal_unless_done(conn: Connection, settings: Settings, new_key: str | None) -> int | None:
    old, begun = data_dir.master_key(settings), data_dir.next_master_key(settings)
    if begun and _is_under(conn, begun):
        if new_key not in (None, begun):
            raise ConfigError("An earlier rekey is unfinished. Run zajil rekey without ZAJIL_NEW_MASTER_KEY first.")
        return None
    if new_key and _is_under(conn, new_key):
        if old.file and old.text != new_key:
            data_dir.save_next_master_key(settings, new_key)
        return None
    try:
        master_keys.require_held(conn, Vault(old.text, [*settings.other_master_keys, *filter(None, [new_key])]))
    except ConfigError as error:
        where = old.file or "ZAJIL_MASTER_KEY"
        raise ConfigError(f"{where} must hold the key that this database is under now. {error}") from None

    new_key = new_key or begun or data_dir.new_key()
    if old.file:
        data_dir.save_next_master_key(settings, new_key)
    vault, count = Vault(new_key, [old.text, *settings.other_master_keys]), 0
    for step in resealing.steps(conn, vault):
        if step.damaged:
            raise ConfigError(
                f"{step.damaged[0]}, so nothing was changed. "
                "Delete or replace what it belongs to, then run zajil rekey again."
            )
        if step.has_work:
            count += resealing.reseal(conn, step, vault, passing_over_held=False)
    master_keys.retire_others(conn, vault)
    return count


def _is_under(conn: Connection, key: str) -> bool:
    return master_keys.is_only_under(conn, Vault(key))
