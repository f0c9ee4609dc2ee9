"""Copy a stopped SQLite install into an empty PostgreSQL. The metadata says what there is to copy.

One commit marks the target as unfinished, so that no server starts on it. A second brings every row and removes
the mark. A copy that is cut short therefore leaves no rows, and can be run again.
"""

from collections.abc import Callable, Iterator
from contextlib import AsyncExitStack
from typing import Any

from sqlalchemy import Connection, Table, func, insert, select, text
from sqlalchemy.exc import DBAPIError

from zajil.core.errors import ConfigError, Unavailable
from zajil.db import partitions
from zajil.db.engines import schema
from zajil.db.engines.postgres import Postgres
from zajil.db.tables import metadata
from zajil.db.tools.existing import open_existing, snapshot
from zajil.db.tools.slices import count_rows
from zajil.infra.settings import Settings
from zajil.infra.settings.model import POSTGRES_SCHEMES

ROWS_PER_BATCH = 1_000
BYTES_PER_BATCH = 4 * 2**20

OnProgress = Callable[[int, int], None]
"""Told how many rows are copied, and how many there are."""


async def copy_to_postgres(settings: Settings, url: str, on_progress: OnProgress) -> dict[str, int]:
    """Return each table's count of rows, which is the same on both sides, or raise `ConfigError`."""
    if settings.on_postgres:
        raise ConfigError("copy-to copies from SQLite, but ZAJIL_DATABASE_URL names PostgreSQL. Set that afterwards.")
    if not url.startswith(POSTGRES_SCHEMES):
        raise ConfigError("Give the database to copy to as postgresql://user:password@host/database.")
    try:
        async with AsyncExitStack() as stack:
            stack.push_async_callback((await open_existing(settings)).close)
            source = stack.enter_context(snapshot(settings.sqlite_path))
            counts = {table.name: count_rows(source, table) for table in metadata.sorted_tables}
            target = await Postgres.open(url)
            stack.push_async_callback(target.close)
            if await target.read(schema.current_revision) is None:
                await target.migrate()
            await target.restructure(_mark_unfinished_if_empty)
            await target.restructure(lambda conn: _copy_everything(conn, source, counts, on_progress))
            return counts
    except (Unavailable, DBAPIError) as error:
        reason = str(getattr(error, "orig", error)).partition("\n")[0].rstrip(".")
        raise ConfigError(f"{reason}. The copy did not finish, and nothing was lost. Run it again.") from error


def _mark_unfinished_if_empty(conn: Connection) -> None:
    _unmark(conn)
    schema.refuse_if_newer(conn)
    schema.upgrade(conn)
    _require_empty(conn)
    marking = f"UPDATE {schema.VERSION_TABLE} SET version_num = version_num || :mark"
    conn.execute(text(marking), {"mark": schema.COPYING})


def _require_empty(conn: Connection) -> None:
    for table in metadata.sorted_tables:
        if conn.execute(select(1).select_from(table).limit(1)).first():
            raise ConfigError(
                f"That database already holds Zajil's data, in zajil.{table.name}, and was left untouched. "
                "Copy to another or, if that data is not needed, run DROP SCHEMA zajil CASCADE there first."
            )


def _unmark(conn: Connection) -> None:
    unmarking = f"UPDATE {schema.VERSION_TABLE} SET version_num = replace(version_num, :mark, '')"
    conn.execute(text(unmarking), {"mark": schema.COPYING})


def _copy_everything(target: Connection, source: Connection, counts: dict[str, int], on_progress: OnProgress) -> None:
    # A second copy may have waited for its turn behind the first.
    _require_empty(target)
    _unmark(target)
    with partitions.inserting_as_kept(target):
        _copy_rows(target, source, counts, on_progress)


def _copy_rows(target: Connection, source: Connection, counts: dict[str, int], on_progress: OnProgress) -> None:
    copied, total = 0, sum(counts.values())
    for table in metadata.sorted_tables:
        for batch in _batches(source, table):
            target.execute(insert(table), batch)
            on_progress(copied := copied + len(batch), total)
        if (arrived := count_rows(target, table)) != counts[table.name]:
            raise ConfigError(
                f"The table {table.name} has {counts[table.name]:,} rows in SQLite, but {arrived:,} once copied. "
                "The copy was undone. Check that nothing else writes to that database, and run it again."
            )
        if (numbered := table.autoincrement_column) is not None:
            sequence = func.pg_get_serial_sequence(table.name, numbered.name)
            target.execute(select(func.setval(sequence, func.max(numbered))))


def _batches(source: Connection, table: Table) -> Iterator[list[dict[str, Any]]]:
    batch: list[dict[str, Any]] = []
    size = 0
    for row in source.execute(select(table)):
        batch.append(row._asdict())
        size += sum(len(value) for value in row if isinstance(value, bytes | str))
        if len(batch) == ROWS_PER_BATCH or size >= BYTES_PER_BATCH:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch
