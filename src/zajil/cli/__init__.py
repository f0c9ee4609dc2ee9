"""The `zajil` command. Each command imports what is heavy inside itself, so that the others start quickly."""

import os
import sys
from typing import Annotated

import typer

from zajil import __version__
from zajil.cli import accounts, deliveries, endpoints, event_types, events, importing, keys, outbox, rejects, sources
from zajil.cli.check_receiver import check_receiver
from zajil.cli.configuration import apply, export
from zajil.cli.data_care import backup, copy_to, rekey, reset_clock
from zajil.cli.demo import demo
from zajil.cli.doctor import doctor
from zajil.cli.forward import forward
from zajil.cli.listen import listen
from zajil.cli.migrate import migrate
from zajil.cli.publish import publish
from zajil.cli.serve import serve
from zajil.cli.usage import delays, usage
from zajil.core.errors import ConfigError

# Plain help and errors: drawing boxes around them would take longer than all the rest.
app = typer.Typer(no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None)

for command in (demo, serve, keys.sign_in, publish, apply, export, listen, forward, check_receiver):
    app.command()(command)
for report in (usage, delays):
    app.command()(report)
for data_command in (doctor, migrate, backup, copy_to, rekey, reset_clock):
    app.command()(data_command)
app.add_typer(accounts.app, name="accounts")
app.add_typer(endpoints.app, name="endpoints")
app.add_typer(events.app, name="events")
app.add_typer(deliveries.app, name="deliveries")
app.add_typer(deliveries.dead_letters, name="dead-letters")
app.add_typer(sources.app, name="sources")
app.add_typer(event_types.app, name="event-types")
app.add_typer(keys.app, name="keys")
app.add_typer(rejects.app, name="rejects")
app.add_typer(outbox.app, name="outbox")
app.add_typer(importing.app, name="import")


def _print_version(asked: bool) -> None:
    if asked:
        typer.echo(f"zajil {__version__}")
        raise typer.Exit


@app.callback()
def _zajil(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version and exit.")
    ] = False,
) -> None:
    """A self-hosted webhook gateway. To see it work, run: zajil demo

    The management commands find the server by ZAJIL_URL and ZAJIL_KEY, or else by its data directory.
    """


def main() -> None:
    # libcurl, asyncpg, urllib3 and Python's ssl would each write every TLS session's secrets to that file.
    # libcurl opens it as it is imported, so this comes before any command's imports.
    os.environ.pop("SSLKEYLOGFILE", None)
    try:
        app(prog_name="zajil")
    except ConfigError as error:
        sys.exit(f"zajil: {error}")
