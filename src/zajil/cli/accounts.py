"""`zajil accounts`."""

from dataclasses import dataclass
from typing import Annotated, Any

import typer

from zajil.cli.connection import connect
from zajil.cli.options import (
    Account,
    AsJson,
    Limit,
    NewSecret,
    Yes,
    given,
    group,
    keyword,
    listed,
    paired,
    with_option_sets,
)
from zajil.cli.output import confirm, report, show, show_all

app = group("Manage accounts: your customers.")


def _limit(help: str) -> Any:
    return typer.Option(metavar="NUMBER|none", help=f"{help} For the operator.")


@dataclass
class AccountOptions:
    name: Annotated[str | None, typer.Option(help="A name for people.")] = None
    admin_email: Annotated[list[str] | None, typer.Option(help="Who gets its notices. Repeat for more.")] = None
    locale: Annotated[str | None, keyword("The language of its mail: en or ar.")] = None
    max_endpoints: Annotated[str | None, _limit("The most endpoints that it may have.")] = None
    max_events_per_second: Annotated[str | None, _limit("How fast it may publish.")] = None
    retention_days: Annotated[str | None, _limit("How long its events are kept, in place of the server's.")] = None
    uid: Annotated[str | None, typer.Option(help="A second name for it; '' removes it. For the operator.")] = None
    metadata: Annotated[list[str] | None, typer.Option(help="A note, like 'plan: gold'. Repeat for more.")] = None

    def fields(self) -> dict[str, Any]:
        typed = given(
            max_endpoints=self.max_endpoints,
            max_events_per_second=self.max_events_per_second,
            retention_days=self.retention_days,
        )
        limits = {name: None if text.lower() in ("", "none") else text for name, text in typed.items()}
        return given(
            name=self.name,
            admin_emails=listed(self.admin_email),
            locale=self.locale,
            limits=limits or None,
            metadata=self.metadata and paired("--metadata", self.metadata),
        ) | ({} if self.uid is None else {"uid": self.uid or None})


@app.command()
@with_option_sets
def create(account: Account, options: AccountOptions, as_json: AsJson = False) -> None:
    """Create an account, under an id that you choose."""
    with connect() as zajil:
        show(zajil.create_account(account, **options.fields()), as_json)


@app.command("list")
def list_(
    search: Annotated[str | None, typer.Option(help="Part of a name, id or uid, in any case.")] = None,
    trouble_first: Annotated[
        bool, typer.Option("--trouble-first", help="Begin with those that have a failing or disabled endpoint.")
    ] = False,
    limit: Limit = 0,
    as_json: AsJson = False,
) -> None:
    """List the accounts."""
    with connect() as zajil:
        health = ("health.failing_endpoints", "health.disabled_endpoints", "health.unverified_endpoints")
        show_all(
            zajil.list_accounts(search=search, trouble_first=trouble_first),
            as_json,
            ("id", "created_at", *health, "locale", "admin_emails", "name"),
            limit=limit,
            none="No account matches." if search else "No accounts.",
            leading="first" if trouble_first else "newest",
        )


@app.command("show")
def show_(account: Account, as_json: AsJson = False) -> None:
    """Show one account."""
    with connect() as zajil:
        show(zajil.get_account(account), as_json)


@app.command()
@with_option_sets
def change(account: Account, options: AccountOptions, as_json: AsJson = False) -> None:
    """Change the settings that you give."""
    with connect() as zajil:
        show(zajil.change_account(account, **options.fields()), as_json)


@app.command()
def delete(account: Account, yes: Yes = False, as_json: AsJson = False) -> None:
    """Delete an account and all that it holds."""
    with connect() as zajil:
        zajil.get_account(account)
        confirm(f"Delete {account} for good, with its endpoints, sources, events and keys?", yes)
        zajil.delete_account(account)
    report(f"Deleted {account}.", as_json, deleted=account)


@app.command()
def audit(
    account: Annotated[
        str | None, typer.Argument(metavar="[ACCOUNT]", help="Without it, the whole log. That is for the operator.")
    ] = None,
    action: Annotated[str | None, keyword("Only this action, such as payloads.viewed.")] = None,
    deleted: Annotated[bool, typer.Option("--deleted", help="The account may have been deleted.")] = False,
    limit: Limit = 50,
    as_json: AsJson = False,
) -> None:
    """List who did what, and what it changed."""
    columns = ("at", "actor", "action", "target", "details", "changes")
    with connect() as zajil:
        if account is None or deleted:
            found, shown = zajil.list_all_audit(account_id=account, action=action), ("account_id", *columns)
            show_all(found, as_json, shown, limit=limit, none="No audit entries.")
        else:
            show_all(zajil.list_audit(account, action=action), as_json, columns, limit=limit, none="No audit entries.")


@app.command()
def show_automation_secret(account: Account, as_json: AsJson = False) -> None:
    """Print the secret of its rolchat-automation endpoints."""
    with connect() as zajil:
        secret = zajil.view_automation_secret(account)
    report(secret, as_json, secret=secret)


@app.command()
def rotate_automation_secret(account: Account, secret: NewSecret = None, as_json: AsJson = False) -> None:
    """Replace that secret, with no overlap."""
    with connect() as zajil:
        secret = zajil.rotate_automation_secret(account, secret=secret)
    report(secret, as_json, secret=secret)


@app.command()
def portal_link(
    account: Account,
    role: Annotated[str, keyword("owner, admin or viewer.")] = "viewer",
    expires_in_seconds: Annotated[int, typer.Option(help="How long the link may wait to be used.")] = 3600,
    actor: Annotated[str | None, typer.Option(help="Who it is for, as the audit log will call them.")] = None,
    return_url: Annotated[str | None, typer.Option(help="Where the portal's link back leads.")] = None,
    locale: Annotated[str | None, keyword("en or ar. By default the account's, or else the browser's.")] = None,
    session_seconds: Annotated[
        int | None, typer.Option(help="How long its session lasts. By default 12 hours.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Make a link that signs in to the console, once."""
    with connect() as zajil:
        link = zajil.create_portal_link(
            account,
            role,
            expires_in_seconds=expires_in_seconds,
            actor=actor,
            return_url=return_url,
            locale=locale,
            session_seconds=session_seconds,
        )
        show(link, as_json)


@app.command()
def portal_links(account: Account, limit: Limit = 0, as_json: AsJson = False) -> None:
    """List the links that can still be used, and the live sessions."""
    with connect() as zajil:
        columns = ("id", "actor", "role", "state", "expires_at")
        show_all(zajil.list_portal_links(account), as_json, columns, limit=limit, none="No links or sessions.")


@app.command()
def end_portal_link(
    id: Annotated[str, typer.Argument(metavar="LINK", help="Its id.")], as_json: AsJson = False
) -> None:
    """End a link, and the session that it began."""
    with connect() as zajil:
        zajil.end_portal_link(id)
    report(f"Ended {id}.", as_json, ended=id)
