"""`zajil event-types`."""

from typing import Annotated

import typer

from zajil.cli import versions
from zajil.cli.connection import connect
from zajil.cli.options import AllowBreaking, AsJson, Limit, TagsFrom, Yes, group, listed
from zajil.cli.output import confirm, counted, fail, print_json, report, show, show_all

app = group("Manage the catalogue of event types.")
app.add_typer(versions.app, name="versions")

Name = Annotated[str, typer.Argument(metavar="TYPE", help="The type's name, like order.paid.")]


@app.command()
def create(
    name: Name,
    description: Annotated[str, typer.Option(help="When it is sent.")] = "",
    private: Annotated[bool, typer.Option("--private", help="Keep it and its events from accounts.")] = False,
    tags_from: TagsFrom = None,
    as_json: AsJson = False,
) -> None:
    """Add one type. To give it a schema or an example, import a file."""
    with connect() as zajil:
        if any(type.name == name for type in zajil.list_event_types()):
            fail(f"{name} is already in the catalogue. To replace it, use zajil event-types import.")
        show(zajil.save_event_type(name, description, private=private or None, tags_from=listed(tags_from)), as_json)


@app.command()
def change(
    name: Name,
    private: Annotated[
        bool | None,
        typer.Option("--private/--public", help="Whether it and its events, stored ones too, are kept from accounts."),
    ] = None,
    current_version: Annotated[int | None, typer.Option(help="The version that new endpoints start on.")] = None,
    enforced: Annotated[
        bool | None, typer.Option("--enforced/--not-enforced", help="Whether its schemas refuse events.")
    ] = None,
    tags_from: TagsFrom = None,
    yes: Yes = False,
    as_json: AsJson = False,
) -> None:
    """Change what you give. The rest stays."""
    if all(option is None for option in (private, current_version, enforced, tags_from)):
        fail("Give at least one of --private, --public, --tags-from, --current-version, --enforced and --not-enforced.")
    with connect() as zajil:
        if private is False and zajil.get_event_type(name).private:
            confirm(f"Let accounts read the events of {name}, the stored ones too, and match it with wildcards?", yes)
        changed = zajil.change_event_type(
            name, private, current_version=current_version, enforced=enforced, tags_from=listed(tags_from)
        )
        show(changed, as_json)


@app.command("import")
def import_(
    source: Annotated[
        str,
        typer.Argument(
            metavar="FILE|NAME",
            help="OpenAPI, AsyncAPI or a list of types, in YAML or JSON. Or one of: inbound, rolchat, telm, zajil.",
        ),
    ],
    unwrap: Annotated[
        bool | None,
        typer.Option(
            "--data-only/--whole-body",
            help="Which part of a document's bodies is published. The default is data, where the rest is an envelope.",
            show_default=False,
        ),
    ] = None,
    allow_breaking: AllowBreaking = False,
    as_json: AsJson = False,
) -> None:
    """Add or replace many types, all or none."""
    from zajil.cli.applying import apply_event_types
    from zajil.cli.catalogue_file import read_catalogue

    types = read_catalogue(source, unwrap=unwrap)
    apply_event_types(list(types.values()), allow_breaking=allow_breaking)
    names = list(types)
    report(f"Imported {counted(len(names), 'event type')}: {', '.join(names)}.", as_json, imported=names)


@app.command()
def export() -> None:
    """Print the catalogue as OpenAPI 3.1, without its private, flagged and archived types."""
    with connect() as zajil:
        print_json(zajil.export_event_types())


@app.command()
def unknown(as_json: AsJson = False) -> None:
    """List the types that were published but are not in the catalogue."""
    columns = ("name", "similar_to", "accounts", "last_account_id", "last_published_at")
    with connect() as zajil:
        show_all(zajil.list_unknown_event_types(), as_json, columns, none="Every published type is in the catalogue.")


@app.command("list")
def list_(limit: Limit = 0, as_json: AsJson = False) -> None:
    """List the catalogue."""
    with connect() as zajil:
        show_all(
            zajil.list_event_types(), as_json, ("name", "private", "description"), limit=limit, none="No event types."
        )


@app.command("show")
def show_(name: Name, as_json: AsJson = False) -> None:
    """Show one type, with its schema and example."""
    with connect() as zajil:
        show(zajil.get_event_type(name), as_json)


@app.command()
def delete(name: Name, yes: Yes = False, as_json: AsJson = False) -> None:
    """Take a type out of the catalogue."""
    with connect() as zajil:
        confirm(f"Take {zajil.get_event_type(name).name} out of the catalogue, with its schema?", yes)
        zajil.delete_event_type(name)
    report(f"Deleted {name}.", as_json, deleted=name)
