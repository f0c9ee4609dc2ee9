"""`zajil backup`, `copy-to`, `rekey` and `reset-clock`. They work on the database itself, not through the API."""

import os
import signal
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from zajil.core.errors import ConfigError

if TYPE_CHECKING:
    from zajil.infra.settings import Settings

DataDir = Annotated[Path | None, typer.Option(help="Where the server keeps its database and keys.")]
DatabaseUrl = Annotated[str | None, typer.Option(help="A postgresql:// URL, in place of SQLite.")]

_OTHER_KEYS_IN_USE = 3


def backup(
    file: Annotated[Path, typer.Argument(help="The file to create. It must not exist yet.")], data_dir: DataDir = None
) -> None:
    """Write a consistent copy of the SQLite database, while it serves."""
    from zajil.db.tools.backup import back_up
    from zajil.infra.settings.data_dir import MASTER_KEY_FILE

    settings = settings_from(data_dir=data_dir)
    if settings.on_postgres:
        raise ConfigError("zajil backup is for SQLite. Use pg_dump --schema=zajil, and keep the master key too.")
    back_up(settings.sqlite_path, file)
    key = "ZAJIL_MASTER_KEY" if settings.master_key else settings.data_dir / MASTER_KEY_FILE
    typer.echo(f"Backed up {settings.sqlite_path} to {file} ({file.stat().st_size:,} bytes).")
    typer.echo(f"To restore it you need the master key too. Keep a copy of {key}, apart from the backup.")


def copy_to(
    database_url: Annotated[str, typer.Argument(help="A postgresql:// URL, of a database with no Zajil data.")],
    data_dir: DataDir = None,
) -> None:
    """Copy a stopped SQLite install to PostgreSQL, where its pending work carries on."""
    import asyncio

    from rich.console import Console
    from rich.progress import Progress

    from zajil.db.tools.copying import copy_to_postgres

    settings = settings_from(data_dir=data_dir)
    console = Console(stderr=True)
    with Progress(console=console, transient=True, disable=not console.is_terminal) as progress:
        bar = progress.add_task("Copying", total=None)

        def show(copied: int, total: int) -> None:
            progress.update(bar, completed=copied, total=total)

        def interrupt(*_: object) -> None:
            # Ending at once is safe, and a driver that is cancelled in mid-batch can wait out its whole timeout.
            progress.stop()
            os._exit(128 + signal.SIGINT)

        signal.signal(signal.SIGINT, interrupt)
        counts = asyncio.run(copy_to_postgres(settings, database_url.strip(), show))
    for table, count in counts.items():
        if count:
            typer.echo(f"{count:>13,}  {table}")
    typer.echo(f"Copied {sum(counts.values()):,} rows. Every table has the same count on both sides.")
    typer.echo("Now set ZAJIL_DATABASE_URL to that database and start Zajil, with the same master and operator keys.")
    typer.echo(f"{settings.sqlite_path} is still there. A server started on it would send its pending work again.")


def rekey(
    check: Annotated[
        bool,
        typer.Option("--check", help="Only say which keys are in use. Exit with 3 if another still is."),
    ] = False,
    data_dir: DataDir = None,
    database_url: DatabaseUrl = None,
) -> None:
    """Change the master key.

    Beside running servers, it moves what is under ZAJIL_OTHER_MASTER_KEYS to ZAJIL_MASTER_KEY. With all of them
    stopped, it can instead change to ZAJIL_NEW_MASTER_KEY, or to a generated key.
    """
    from zajil.db.tools.existing import is_locked
    from zajil.infra.settings.secret_files import secret_variable

    settings = settings_from(data_dir=data_dir, database_url=database_url)
    # Never a flag, which other users could read in the list of processes.
    new_key = secret_variable("ZAJIL_NEW_MASTER_KEY") or ("" if "ZAJIL_NEW_MASTER_KEY" in os.environ else None)
    if check:
        _show_key_use(settings)
    elif new_key is not None or not settings.other_master_keys:
        _change_while_stopped(settings, new_key)
    else:
        # A server that has SQLite's file does this work itself.
        if not is_locked(settings):
            _move_to_master_key(settings)
        _show_key_use(settings)


def _change_while_stopped(settings: "Settings", new_key: str | None) -> None:
    import asyncio

    from zajil.db.tools.rekeying import change_master_key
    from zajil.infra.settings.data_dir import MASTER_KEY_FILE
    from zajil.infra.settings.model import MIN_KEY_LENGTH

    if new_key is not None and len(new_key) < MIN_KEY_LENGTH:
        raise ConfigError(f"ZAJIL_NEW_MASTER_KEY must have {MIN_KEY_LENGTH} characters or more.")
    resealed, retired = asyncio.run(change_master_key(settings, new_key))

    database = "The PostgreSQL database" if settings.on_postgres else settings.sqlite_path
    if resealed is None:
        typer.echo(f"{database} is already under the new key.")
    else:
        typer.echo(f"{database} is now under the new key: {resealed:,} values were encrypted again.")
    if settings.master_key:
        typer.echo("Set ZAJIL_MASTER_KEY to the new key before starting Zajil. Keep the old one for earlier backups.")
    else:
        typer.echo(f"The new key is in {settings.data_dir / MASTER_KEY_FILE}. Keep a copy of it.")
    if retired:
        typer.echo(f"Earlier backups need the old key, which is now in {retired}.")


def _move_to_master_key(settings: "Settings") -> None:
    import asyncio

    from zajil.db.tools.rekeying import move_to_master_key

    done = asyncio.run(move_to_master_key(settings))
    for damage in done.damaged:
        typer.echo(f"{damage}: no key opens it. Replace what it belongs to.", err=True)
    if done.retired:
        typer.echo(f"{done.values:,} values were encrypted again.")


def _show_key_use(settings: "Settings") -> None:
    import asyncio

    from zajil.db.tools.existing import is_locked
    from zajil.db.tools.rekeying import key_use
    from zajil.infra.settings import data_dir

    (in_use, running), vault = asyncio.run(key_use(settings)), data_dir.vault(settings)
    for id in dict.fromkeys([*vault.key_ids, *in_use]):
        place = "the master key" if id == vault.key_id else "another key" if id in vault.key_ids else "not given here"
        typer.echo(f"{id}  {place:<14}  {'in use' if id in in_use else 'not in use'}")
    for it in running:
        typer.echo(
            f"pid {it.pid} on {it.host} ({it.role}) writes under {it.writes_under}, and has {' '.join(it.holds)}"
        )
    if in_use != [vault.key_id]:
        how = "The server moves all to its master key by itself" if is_locked(settings) else "Run zajil rekey"
        typer.echo(f"No key that is in use can go yet. {how}, once every server has the new key as ZAJIL_MASTER_KEY.")
        raise typer.Exit(_OTHER_KEYS_IN_USE)
    typer.echo("Everything is under the master key.")
    if settings.other_master_keys:
        typer.echo("What is in ZAJIL_OTHER_MASTER_KEYS can go, but earlier backups still need the key of their time.")


def reset_clock(data_dir: DataDir = None, database_url: DatabaseUrl = None) -> None:
    """Take Zajil's time back to the system clock's, while stopped. Use it after a clock that was far ahead is fixed."""
    import asyncio
    from datetime import timedelta

    from zajil.core.clock import SECOND, Clock
    from zajil.db.tools import clock_reset

    step = asyncio.run(clock_reset.reset_clock(settings_from(data_dir=data_dir, database_url=database_url), Clock()))
    if step:
        typer.echo(f"Zajil's time went back by {timedelta(seconds=step // SECOND)}, and every wait with it.")
    else:
        typer.echo("Zajil's time is not ahead of the clock, so nothing was changed.")


def settings_from(**flags: object) -> "Settings":
    from zajil.infra.logs import configure_logging
    from zajil.infra.settings import load_settings

    settings = load_settings(flags)
    configure_logging(settings.log_level)
    return settings
