"""Seal every stored value under the vault's own key, a few at a time. The metadata says which columns are sealed."""

import asyncio
from collections.abc import Iterator
from itertools import accumulate
from typing import Any, NamedTuple, TypeAlias

from sqlalchemy import Column, ColumnElement, Connection, bindparam, func, select, tuple_, update

from zajil.core.errors import Unavailable
from zajil.db import master_keys
from zajil.db.engines.database import Database
from zajil.db.tables import metadata
from zajil.infra.crypto import Vault
from zajil.infra.logs import log

VALUES_PER_STEP = 250
_BYTES_PER_STEP = 4 * 2**20
_ROWS_SEARCHED_PER_STEP = 5_000
# Between steps, the database is left to publishers.
_PAUSE_SECONDS = 0.005
_RETRY_SECONDS = 1

_RowKey: TypeAlias = tuple[Any, ...]


class Step(NamedTuple):
    """A range of one column, by primary key."""

    column: Column[bytes]
    within: list[ColumnElement[bool]]
    last: _RowKey | None
    """`None` if it reaches the table's end."""
    has_work: bool
    damaged: list[str]
    """Where the values are that no key opens."""


class Resealed(NamedTuple):
    values: int
    retired: list[str]
    """The ids of the keys that were in use, and are no longer."""
    damaged: list[str]


async def reseal_beside_servers(db: Database, vault: Vault) -> Resealed:
    """Then retire the other keys. It may be cut short and run again. Raises `ConfigError` if one is written under."""
    count = 0
    while True:
        used = await db.write(master_keys.require_one_writer, vault)
        if not (others := sorted(used.keys() - {vault.key_id})):
            return Resealed(count, [], [])
        for column in _sealed_columns():
            step = None
            while step is None or step.last:
                step = await db.read(_next_step, column, vault, step and step.last)
                if step.has_work:
                    count += await db.write(reseal, step, vault)
                    await asyncio.sleep(_PAUSE_SECONDS)
        # A delivery moves between tables, and may have dodged those steps. It cannot dodge one snapshot.
        damaged = await db.read(_damaged_if_done, vault)
        if damaged is not None and await db.write(master_keys.retire_others_if_unused, vault, used):
            return Resealed(count, others, damaged)
        await asyncio.sleep(_RETRY_SECONDS)


async def reseal_in_server(db: Database, vault: Vault) -> None:
    """For a database that no command can write to while its server runs."""
    while True:
        try:
            done = await reseal_beside_servers(db, vault)
            break
        except Unavailable as error:
            log.warning("cannot encrypt under the new master key yet", error=error.detail)
            await asyncio.sleep(10 * _RETRY_SECONDS)
    if done.retired:
        log.info("the old master key can go", key_ids=done.retired, values=done.values, damaged=done.damaged)


def steps(conn: Connection, vault: Vault) -> Iterator[Step]:
    """Go through every sealed column in one transaction."""
    for column in _sealed_columns():
        step = None
        while step is None or step.last:
            yield (step := _next_step(conn, column, vault, step and step.last))


def reseal(conn: Connection, step: Step, vault: Vault, *, passing_over_held: bool = True) -> int:
    """Return how many values changed. Passing over the rows that other transactions hold rules out a deadlock."""
    column, table = step.column, step.column.table
    key = {f"key_{part.name}": part for part in table.primary_key}
    taking = (
        select(column, *key.values()).where(*step.within).with_for_update(skip_locked=passing_over_held, key_share=True)
    )
    changes = [
        {column.name: vault.seal(vault.open(sealed)), **dict(zip(key, parts, strict=True))}
        for sealed, *parts in conn.execute(taking).all()
        if vault.key_id_of(sealed) not in (None, vault.key_id)
    ]
    if changes:
        conn.execute(update(table).where(*(part == bindparam(name) for name, part in key.items())), changes)
    return len(changes)


def _sealed_columns() -> list[Column[bytes]]:
    return [column for table in metadata.sorted_tables for column in table.c if column.info.get("sealed")]


def _next_step(conn: Connection, column: Column[bytes], vault: Vault, after: _RowKey | None) -> Step:
    key = list(column.table.primary_key)
    start = [tuple_(*key) > after] if after else []

    def up_to(last: _RowKey | None) -> list[ColumnElement[bool]]:
        return [*start, column.is_not(None), *([tuple_(*key) <= last] if last else [])]

    end = conn.execute(select(*key).where(*start).order_by(*key).offset(_ROWS_SEARCHED_PER_STEP).limit(1)).first()
    last = tuple(end) if end else None
    sizes = conn.execute(select(func.length(column), *key).where(*up_to(last)).order_by(*key).limit(VALUES_PER_STEP))
    found = sizes.all()
    for count, total in enumerate(accumulate(row[0] for row in found), 1):
        if count == VALUES_PER_STEP or total >= _BYTES_PER_STEP:
            last = tuple(found[count - 1][1:])
            break
    values = conn.execute(select(column, *key).where(*up_to(last))).all() if found else []
    under = [(vault.key_id_of(sealed), parts) for sealed, *parts in values]
    damaged = [f"{column} is damaged in the row {', '.join(map(str, parts))}" for id, parts in under if id is None]
    return Step(column, up_to(last), last, any(id not in (None, vault.key_id) for id, _ in under), damaged)


def _damaged_if_done(conn: Connection, vault: Vault) -> list[str] | None:
    """Return `None` if any value is under another key. A damaged one is under none, so it keeps no key in use."""
    damaged = []
    for step in steps(conn, vault):
        if step.has_work:
            return None
        damaged += step.damaged
    return damaged
