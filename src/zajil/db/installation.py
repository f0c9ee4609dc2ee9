"""The one row that describes this installation."""

import secrets
from typing import NamedTuple

from sqlalchemy import Connection, insert, select, update

from zajil.db.rows import fetch_one, select_as
from zajil.db.tables import installation
from zajil.infra.crypto import Vault


class Installation(NamedTuple):
    key_check: bytes
    """A known text, sealed under the master key, which tells whether a given key is the right one."""
    operator_key_hash: str
    catalogue_version: int
    """Changes with what routes the events of every account: the catalogue, and the endpoints for all accounts."""
    renamed_profiles: dict[str, str] | None
    """For each name that has just become a built-in profile's, the new name of the operator's profile."""


def new_version() -> int:
    """Versions are random, so that one is never met again, even after a deletion or a rollback."""
    return secrets.randbits(63)


def get(conn: Connection) -> Installation | None:
    return fetch_one(conn, Installation, select_as(Installation, installation))


def create(conn: Connection, *, key_check: bytes, operator_key_hash: str) -> None:
    conn.execute(
        insert(installation).values(
            id=1,
            key_check=key_check,
            operator_key_hash=operator_key_hash,
            catalogue_version=new_version(),
        )
    )


def set_operator_key_hash(conn: Connection, hash: str) -> None:
    conn.execute(update(installation).values(operator_key_hash=hash))


def add_token_secret_if_none(conn: Connection, vault: Vault) -> None:
    if conn.scalar(select(installation.c.token_secret)) is None:
        conn.execute(update(installation).values(token_secret=vault.seal(secrets.token_urlsafe(32))))


def token_vault(conn: Connection, vault: Vault) -> Vault:
    """For whatever is sealed and then handed out. A rekey could not reach that, so it is never under a master key."""
    return Vault(vault.open(conn.execute(select(installation.c.token_secret)).scalar_one()))


def forget_renamed_profiles(conn: Connection) -> None:
    conn.execute(update(installation).values(renamed_profiles=None))


def lock(conn: Connection) -> None:
    """Serialise the changes that check a name across all accounts. Take this lock before any account's."""
    conn.execute(select(installation.c.id).with_for_update())


def hold(conn: Connection) -> None:
    """Keep the catalogue from changing until the commit. Take this lock before any account's."""
    conn.execute(select(installation.c.id).with_for_update(read=True))


def mark_catalogue_changed(conn: Connection) -> None:
    conn.execute(update(installation).values(catalogue_version=new_version()))
