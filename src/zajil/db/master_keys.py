"""Which master keys are in use, which means that a stored value may be sealed under them.

Two things always hold: every running process has every key in use, and each writes only under a key in use. Whatever
could break either is decided here, under the installation's lock.
"""

from typing import TypeAlias

from sqlalchemy import Connection, select, update

from zajil.core.errors import ConfigError
from zajil.db import installation, processes, tables
from zajil.infra.crypto import Vault

InUse: TypeAlias = dict[str, int]
"""Each key's id has a version, which changes whenever a process of a shared database begins to write under it."""


def in_use(conn: Connection) -> InUse:
    """It is empty until this release has first started."""
    return dict(conn.scalar(select(tables.installation.c.master_keys)) or {})


def is_only_under(conn: Connection, vault: Vault) -> bool:
    """Whether the key that it writes under is the only one in use."""
    return _in_use_or_first(conn, vault).keys() == {vault.key_id}


def require_held(conn: Connection, vault: Vault) -> InUse:
    """Return the keys in use, or raise `ConfigError` if the vault lacks one."""
    if not (used := _in_use_or_first(conn, vault)):
        raise ConfigError("None of the master keys given is the one that this database was written under.")
    if lacking := sorted(used.keys() - vault.key_ids):
        raise ConfigError(
            f"Stored secrets may be under the master key with the id {lacking[0]}, which this process lacks. "
            "Add it to ZAJIL_OTHER_MASTER_KEYS, and keep it there until zajil rekey says that it can go."
        )
    return used


def begin_writing(conn: Connection, vault: Vault, *, is_shared: bool) -> None:
    """Put the vault's key in use. Raises `ConfigError` if this process, or a running one, could then not read."""
    installation.lock(conn)
    used = require_held(conn, vault)
    if unready := [it for it in processes.running(conn) if vault.key_id not in it.holds]:
        raise ConfigError(
            f"Running processes lack this master key (id {vault.key_id}), and could not read what this one would "
            f"write. {processes.named(unready)} First restart them with it in ZAJIL_OTHER_MASTER_KEYS."
        )
    # A usual start on SQLite writes nothing, so that it works on a full disk.
    if is_shared or vault.key_id not in in_use(conn):
        _save(conn, used | {vault.key_id: installation.new_version()})


def require_one_writer(conn: Connection, vault: Vault) -> InUse:
    """Return the keys in use, or raise `ConfigError` if a running process writes under another than the vault's."""
    installation.lock(conn)
    if others := [it for it in processes.running(conn) if it.writes_under != vault.key_id]:
        raise ConfigError(
            f"Running processes write under another master key than this one (id {vault.key_id}). "
            f"{processes.named(others)} First restart them with this one as ZAJIL_MASTER_KEY, "
            "and the other in ZAJIL_OTHER_MASTER_KEYS."
        )
    return in_use(conn)


def retire_others_if_unused(conn: Connection, vault: Vault, since: InUse) -> bool:
    """Return `False` if a process has begun to write under another key since `require_one_writer` gave `since`."""
    now = require_one_writer(conn, vault)
    if any(since.get(id) != version for id, version in now.items() if id != vault.key_id):
        return False
    retire_others(conn, vault)
    return True


def retire_others(conn: Connection, vault: Vault) -> None:
    _save(conn, {vault.key_id: installation.new_version()})


def _save(conn: Connection, used: InUse) -> None:
    conn.execute(update(tables.installation).values(master_keys=used))


def _in_use_or_first(conn: Connection, vault: Vault) -> InUse:
    """A database that lists no key yet is wholly under the one that opens its check."""
    if used := in_use(conn):
        return used
    known = installation.get(conn)
    first = known and vault.key_id_of(known.key_check)
    return {first: 0} if first else {}
