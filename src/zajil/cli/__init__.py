"""The `zajil` command."""

import sys

import typer

from zajil.cli.check_receiver import check_receiver
from zajil.cli.listen import listen
from zajil.cli.serve import serve
from zajil.domain.errors import ConfigError

app = typer.Typer(no_args_is_help=True, pretty_exceptions_enable=False)
app.command()(serve)
app.command()(listen)
app.command()(check_receiver)


def main() -> None:
    try:
        app(prog_name="zajil")
    except ConfigError as error:
        sys.exit(f"zajil: {error}")
