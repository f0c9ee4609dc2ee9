"""`zajil apply` and `zajil export`."""

from typing import Annotated

import typer

from zajil.cli.connection import connect
from zajil.cli.options import AllowBreaking, AsJson
from zajil.cli.output import fail, print_json


def apply(
    paths: Annotated[
        list[str],
        typer.Argument(metavar="PATH...", help="YAML or JSON files, folders of them, or - for standard input."),
    ],
    check: Annotated[
        bool, typer.Option("--check", help="Only print the plan. Exit 1 if it has a breaking change.")
    ] = False,
    prune: Annotated[bool, typer.Option("--prune", help="Delete what the files' lists leave out.")] = False,
    allow_breaking: AllowBreaking = False,
    as_json: AsJson = False,
) -> None:
    """Make event types, accounts, endpoints and sources what files say, whole or not at all."""
    from zajil.cli import applying
    from zajil.cli.configuration_files import read_configuration

    plan = applying.send(read_configuration(paths), check=check, prune=prune, allow_breaking=allow_breaking)
    if as_json:
        print_json(plan.model_dump())
    else:
        applying.print_plan(plan)
    applying.require_no_breaks(plan, allow_breaking=allow_breaking)
    if not as_json:
        typer.echo(applying.summary(plan, check=check))


def export(
    event_types: Annotated[bool, typer.Option("--event-types", help="Only the event types.")] = False,
    account: Annotated[str | None, typer.Option(help="Only this account.")] = None,
    reveal: Annotated[
        bool, typer.Option("--reveal", help="Print URLs, code and oauth2.params whole. They may hold credentials.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Print event types, accounts, endpoints and sources as a file for zajil apply. It holds no credentials."""
    from zajil.cli.configuration_files import as_yaml, escaped

    if event_types and account:
        fail("Give --event-types or --account, and not both.")
    with connect() as zajil:
        exported = escaped(
            zajil.export_configuration(only="event_types" if event_types else None, account=account, reveal=reveal)
        )
    if as_json:
        print_json(exported)
    else:
        typer.echo(as_yaml(exported).encode(), nl=False)
