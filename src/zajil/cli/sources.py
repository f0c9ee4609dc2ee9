"""`zajil sources`."""

from dataclasses import dataclass
from typing import Annotated, Any

import typer

from zajil.cli.connection import connect
from zajil.cli.options import (
    Account,
    AllowedIps,
    AsJson,
    Limit,
    TagsFrom,
    Yes,
    given,
    group,
    keyword,
    listed,
    with_option_sets,
)
from zajil.cli.output import confirm, note, report, show, show_all
from zajil.cli.user_files import read_object

app = group("Manage sources: where providers send webhooks in.")

Source = Annotated[str, typer.Argument(metavar="SOURCE", help="The source's id.")]
Requests = Annotated[list[str] | None, typer.Argument(metavar="[REQUEST]...", help="Their ids. Give none for all.")]


@dataclass
class SourceOptions:
    name: Annotated[str | None, typer.Option(help="A name for people.")] = None
    options: Annotated[str | None, typer.Option(metavar="JSON|FILE", help="The generic adapter's options.")] = None
    allow_ip: AllowedIps = None
    tags_from: TagsFrom = None
    default: Annotated[bool | None, typer.Option(help="Whether the adapter's URL with no source id comes here.")] = None
    shared: Annotated[bool, typer.Option("--shared", help="Choose each event's account, for good: see assign.")] = False

    def fields(self) -> dict[str, Any]:
        options = None if self.options is None else read_object("--options", self.options)
        fields = given(name=self.name, options=options, allowed_source_ips=listed(self.allow_ip))
        return fields | given(tags_from=listed(self.tags_from), default=self.default, shared=self.shared or None)


@dataclass
class Credentials:
    secret: Annotated[str | None, typer.Option(help="The provider's signing secret or auth token.")] = None
    public_key: Annotated[str | None, typer.Option(help="For telnyx.")] = None
    username: Annotated[str | None, typer.Option(help="For bandwidth, and generic with basic.")] = None
    password: Annotated[str | None, typer.Option(help="For bandwidth, and generic with basic.")] = None
    verify_token: Annotated[str | None, typer.Option(help="For meta, with --secret.")] = None


@app.command()
@with_option_sets
def create(
    account: Account,
    adapter: Annotated[str, typer.Argument(metavar="ADAPTER", help="The provider, such as stripe, github or generic.")],
    credentials: Credentials,
    settings: SourceOptions,
    id: Annotated[str | None, typer.Option(help="An id of your own, for its URL. For the operator.")] = None,
    as_json: AsJson = False,
) -> None:
    """Create a source, and print the URL to give the provider."""
    fields = given(id=id) | settings.fields()
    with connect() as zajil:
        source = zajil.create_source(account, adapter.lower(), given(**vars(credentials)) or None, **fields)
    show(source, as_json, only=("id", "adapter", "url"))
    if not source.has_credentials:
        note(f"It refuses every request until it has its credentials: see zajil sources change {source.id} --help")


@app.command("list")
def list_(account: Account, limit: Limit = 0, as_json: AsJson = False) -> None:
    """List an account's sources."""
    with connect() as zajil:
        columns = ("id", "adapter", "name", "default", "url")
        show_all(zajil.list_sources(account), as_json, columns, limit=limit, none="No sources.")


@app.command("show")
def show_(source: Source, as_json: AsJson = False) -> None:
    """Show one source."""
    with connect() as zajil:
        show(zajil.get_source(source), as_json)


@app.command()
@with_option_sets
def change(
    source: Source,
    credentials: Credentials,
    settings: SourceOptions,
    overlap_seconds: Annotated[int | None, typer.Option(help="How long the old credentials still work.")] = None,
    as_json: AsJson = False,
) -> None:
    """Change the settings and credentials that you give."""
    fields = given(credentials=given(**vars(credentials)) or None, overlap_seconds=overlap_seconds) | settings.fields()
    with connect() as zajil:
        show(zajil.change_source(source, **fields), as_json)


@app.command()
def end_previous_credentials(source: Source, yes: Yes = False, as_json: AsJson = False) -> None:
    """End every earlier set of credentials now. The current one stays."""
    with connect() as zajil:
        confirm(f"End the earlier credentials of {source}? A provider that still uses them will be refused.", yes)
        zajil.end_previous_credentials(source)
    report(f"Only the current credentials of {source} work now.", as_json, ended=source)


@app.command()
def delete(source: Source, yes: Yes = False, as_json: AsJson = False) -> None:
    """Delete a source. The events that came through it stay."""
    with connect() as zajil:
        confirm(f"Delete this {zajil.get_source(source).adapter} source, so that its URL stops working?", yes)
        zajil.delete_source(source)
    report(f"Deleted {source}.", as_json, deleted=source)


@app.command()
def requests(
    source: Source,
    outcome: Annotated[str | None, keyword("accepted, repeat, handshake or refused.")] = None,
    limit: Limit = 50,
    as_json: AsJson = False,
) -> None:
    """List recent inbound requests. A refusal says why."""
    with connect() as zajil:
        found = zajil.list_source_requests(source, outcome=outcome)
        columns = ("at", "client_ip", "status_code", "outcome", "event_count", "reason")
        show_all(found, as_json, columns, limit=limit, none="No requests.")


@app.command()
def refused(source: Source, limit: Limit = 50, as_json: AsJson = False) -> None:
    """List the refused requests that are kept, and so can be retried."""
    with connect() as zajil:
        columns = ("id", "at", "client_ip", "size", "reason")
        show_all(zajil.list_refused_requests(source), as_json, columns, limit=limit, none="No refused requests.")


@app.command()
def show_refused(
    id: Annotated[str, typer.Argument(metavar="REQUEST", help="The request's id.")], as_json: AsJson = False
) -> None:
    """Show a refused request, with its headers and body."""
    with connect() as zajil:
        show(zajil.get_refused_request(id), as_json)


@app.command()
def retry(source: Source, ids: Requests = None, as_json: AsJson = False) -> None:
    """Verify refused requests again, once the source is mended."""
    with connect() as zajil:
        retried = zajil.retry_refused_requests(source, ids=ids or None)
    show(retried, as_json)
    if retried.refused:
        note(f"To see why some are still refused, run zajil sources refused {source}")


@app.command()
def discard(source: Source, ids: Requests = None, yes: Yes = False, as_json: AsJson = False) -> None:
    """Discard refused requests, which makes room for more."""
    with connect() as zajil:
        confirm(f"Discard {'these' if ids else 'all'} refused requests of {source}? They cannot be retried then.", yes)
        count = zajil.discard_refused_requests(source, ids=ids or None)
    report(f"Discarded {count:,}.", as_json, count=count)


@app.command()
def assign(
    source: Source,
    value: Annotated[str, typer.Argument(metavar="VALUE", help="Such as a phone number, as the provider writes it.")],
    account: Account,
    as_json: AsJson = False,
) -> None:
    """Send a shared source's events that have a value to an account."""
    with connect() as zajil:
        show(zajil.create_assignment(source, value, account), as_json)


@app.command()
def assignments(source: Source, limit: Limit = 0, as_json: AsJson = False) -> None:
    """List a shared source's values, each with its account."""
    with connect() as zajil:
        columns = ("id", "value", "account_id")
        show_all(zajil.list_assignments(source), as_json, columns, limit=limit, none="No assignments.")


@app.command()
def unassign(
    id: Annotated[str, typer.Argument(metavar="ASSIGNMENT", help="The assignment's id.")],
    yes: Yes = False,
    as_json: AsJson = False,
) -> None:
    """Delete an assignment. Events with its value then stay in the source's own account."""
    with connect() as zajil:
        confirm(f"Delete {id}, so that its account gets no more of these events?", yes)
        zajil.delete_assignment(id)
    report(f"Deleted {id}.", as_json, deleted=id)
