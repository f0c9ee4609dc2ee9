"""`zajil event-types versions`."""

from datetime import datetime
from typing import Annotated

import typer

from zajil.cli.connection import connect
from zajil.cli.options import AsJson, Limit, Yes, group
from zajil.cli.output import confirm, fail, report, show, show_all
from zajil.cli.user_files import read_json, read_text

app = group("Manage the versions of an event type.")

Name = Annotated[str, typer.Argument(metavar="TYPE", help="The type's name, like order.paid.")]
Number = Annotated[int, typer.Argument(metavar="VERSION", help="The version's number.")]


@app.command()
def save(
    name: Name,
    number: Number,
    schema: Annotated[
        str | None, typer.Option(metavar="JSON|FILE", help="A JSON Schema that its data must fit.")
    ] = None,
    example: Annotated[str | None, typer.Option(metavar="JSON|FILE", help="The data of one such event.")] = None,
    downgrade: Annotated[
        str | None, typer.Option(metavar="FILE", help="JavaScript whose downgrade(data) returns the version before.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Add a type's next version, or replace one whole."""
    parts = {
        "schema": read_json("--schema", schema) if schema else None,
        "example": read_json("--example", example) if example else None,
    }
    code = read_text("--downgrade", downgrade) if downgrade else None
    with connect() as zajil:
        show(zajil.save_event_type_version(name, number, downgrade=code, **parts), as_json)


@app.command("list")
def list_(name: Name, as_json: AsJson = False) -> None:
    """List a type's versions."""
    with connect() as zajil:
        columns = ("version", "current", "enforced", "sunset_date")
        show_all(zajil.list_event_type_versions(name), as_json, columns, limit=0, none="No versions.")


@app.command("show")
def show_(name: Name, number: Number, as_json: AsJson = False) -> None:
    """Show one version, with its schema, example and downgrade."""
    with connect() as zajil:
        show(zajil.get_event_type_version(name, number), as_json)


@app.command()
def accounts(name: Name, number: Number, limit: Limit = 0, as_json: AsJson = False) -> None:
    """List the accounts that are on a version, with their endpoints."""
    with connect() as zajil:
        found = zajil.list_accounts_on_version(name, number)
        show_all(found, as_json, ("account_id", "endpoint_ids"), limit=limit, none="No endpoint is on this version.")


@app.command()
def deprecate(
    name: Name,
    number: Number,
    sunset: Annotated[
        datetime | None, typer.Option(formats=["%Y-%m-%d"], metavar="YYYY-MM-DD", help="When they should have moved.")
    ] = None,
    undo: Annotated[bool, typer.Option("--undo", help="Take the deprecation back.")] = False,
    as_json: AsJson = False,
) -> None:
    """Tell the admins of the accounts that are on a version to move. No endpoint is moved for them."""
    if (sunset is None) != undo:
        fail("Give either --sunset with a date, or --undo.")
    with connect() as zajil:
        changed = zajil.deprecate_event_type_version(name, number, sunset.date() if sunset else None)
    show(changed, as_json, only=("type", "version", "sunset_date"))


@app.command()
def delete(name: Name, number: Number, yes: Yes = False, as_json: AsJson = False) -> None:
    """Delete a type's newest version."""
    with connect() as zajil:
        zajil.get_event_type_version(name, number)
        confirm(f"Delete version {number} of {name}? Events that are published in it will be refused.", yes)
        zajil.delete_event_type_version(name, number)
    report(f"Deleted version {number} of {name}.", as_json, deleted=number)
