"""`zajil keys` and `zajil sign-in`."""

from typing import Annotated

import typer

from zajil.cli.connection import connect
from zajil.cli.options import AsJson, Limit, Yes, group, moment
from zajil.cli.output import confirm, report, show, show_all

app = group("Manage API keys.")


@app.command()
def create(
    role: Annotated[
        str,
        typer.Argument(metavar="ROLE", help="operator, publisher, catalogue, metrics, owner, admin, viewer or plugin."),
    ],
    account: Annotated[
        str | None, typer.Option(help="The account that it is for. Without it, a viewer or publisher covers all.")
    ] = None,
    endpoint: Annotated[str | None, typer.Option(help="The endpoint that a plugin key is for.")] = None,
    name: Annotated[str | None, typer.Option(help="A name for people.")] = None,
    expires_at: Annotated[str | None, moment("When it stops working, like 2027-01-31. Without it, never.")] = None,
    as_json: AsJson = False,
) -> None:
    """Create a key, and print it this once."""
    with connect() as zajil:
        key = zajil.create_key(role.lower(), account_id=account, endpoint_id=endpoint, name=name, expires_at=expires_at)
    show(key, as_json, remark="Keep the key now: it is not shown again.")


@app.command("list")
def list_(limit: Limit = 0, as_json: AsJson = False) -> None:
    """List the keys, without their text."""
    with connect() as zajil:
        columns = ("id", "role", "account_id", "endpoint_id", "created_at", "expires_at", "last_used_at", "name")
        show_all(zajil.list_keys(), as_json, columns, limit=limit, none="No keys.")


@app.command()
def delete(
    id: Annotated[str, typer.Argument(metavar="ID", help="The key's id, which starts key_.")],
    yes: Yes = False,
    as_json: AsJson = False,
) -> None:
    """Delete a key. It stops working at once."""
    with connect() as zajil:
        confirm(f"Delete {id}, so that whatever uses it is refused?", yes)
        zajil.delete_key(id)
    report(f"Deleted {id}.", as_json, deleted=id)


def sign_in(as_json: AsJson = False) -> None:
    """Print a link that signs you in to the console, once, within an hour."""
    with connect() as zajil:
        link = zajil.create_sign_in_link()
    report(link.url, as_json, **link.model_dump(mode="json"))
