"""`zajil endpoints`."""

from contextlib import suppress
from itertools import chain
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from zajil.cli.connection import connect
from zajil.cli.options import Account, AsJson, DryRun, Limit, NewSecret, Yes, given, moment, paired
from zajil.cli.output import confirm, counted, fail, note, printable, report, show, show_all
from zajil.cli.user_files import read_json, read_text

Endpoint = Annotated[str, typer.Argument(metavar="ENDPOINT", help="The endpoint's id.")]

SHOWN_ONCE = "Keep the secret now: it is not shown again."


class _EndpointCommands(TyperGroup):
    """Loads `create` and `change` only when this group is used, since their options come from pydantic models."""

    @property
    def commands(self) -> Any:
        from zajil.cli import endpoint_options

        return {**typer.main.get_group(endpoint_options.app).commands, **self._other_commands}

    @commands.setter
    def commands(self, commands: Any) -> None:
        self._other_commands = commands


app = typer.Typer(
    cls=_EndpointCommands, help="Manage endpoints: the URLs that get an account's events.", no_args_is_help=True
)


@app.command("list")
def list_(account: Account, limit: Limit = 0, as_json: AsJson = False) -> None:
    """List an account's endpoints."""
    with connect() as zajil:
        columns = ("id", "profile", "enabled", "failure_cause", "event_types", "last_success_at", "url")
        show_all(zajil.list_endpoints(account), as_json, columns, limit=limit, none="No endpoints.")


@app.command("show")
def show_(endpoint: Endpoint, as_json: AsJson = False) -> None:
    """Show one endpoint."""
    with connect() as zajil:
        show(zajil.get_endpoint(endpoint), as_json)


@app.command()
def enable(endpoint: Endpoint, as_json: AsJson = False) -> None:
    """Enable an endpoint, and send what was held. To send its dead letters too, use recover."""
    from zajil.client import ZajilError

    with connect() as zajil:
        show(zajil.change_endpoint(endpoint, enabled=True), as_json, only=("id", "enabled"))
        # It is enabled, whether or not this key may count its dead letters.
        with suppress(ZajilError):
            if dead := zajil.recover_endpoint(endpoint, dry_run=True).dead:
                note(f"That leaves {counted(dead, 'dead letter')}. To send all: zajil endpoints recover {endpoint}")


@app.command()
def recover(
    endpoint: Endpoint,
    since: Annotated[str | None, moment("Leave out dead letters from before this time, like 2026-03-01.")] = None,
    dry_run: DryRun = False,
    as_json: AsJson = False,
) -> None:
    """Send all that it missed: enable it, retry what waits, and replay its dead letters."""
    with connect() as zajil:
        missed = zajil.recover_endpoint(endpoint, since=since, dry_run=dry_run)
    if as_json:
        show(missed, as_json)
        return
    total, dead = counted(missed.count, "delivery", "deliveries"), counted(missed.dead, "dead letter")
    report(f"{'Would send' if dry_run else 'Sending'} {total}: {missed.waiting:,} waiting, and {dead}.", as_json)
    if missed.expired:
        note(f"The data of {counted(missed.expired, 'more dead letter')} is gone, and cannot be sent.")


@app.command()
def disable(endpoint: Endpoint, as_json: AsJson = False) -> None:
    """Disable an endpoint. Its deliveries are held meanwhile."""
    with connect() as zajil:
        show(zajil.change_endpoint(endpoint, enabled=False), as_json, only=("id", "enabled"))


@app.command()
def delete(endpoint: Endpoint, yes: Yes = False, as_json: AsJson = False) -> None:
    """Delete an endpoint and its deliveries."""
    with connect() as zajil:
        confirm(f"Delete the endpoint at {zajil.get_endpoint(endpoint).url} for good, with its deliveries?", yes)
        zajil.delete_endpoint(endpoint)
    report(f"Deleted {endpoint}.", as_json, deleted=endpoint)


@app.command()
def test(
    endpoint: Endpoint,
    type: Annotated[str | None, typer.Option(help="Send this type's example, in place of a ping.")] = None,
    data: Annotated[str | None, typer.Option(metavar="JSON|FILE", help="Send this as its data.")] = None,
    as_json: AsJson = False,
) -> None:
    """Send a signed ping, or an event of a type. It fails unless the answer is 2xx."""
    with connect() as zajil:
        ping = zajil.test_endpoint(endpoint, type=type, data=None if data is None else read_json("--data", data))
    show(ping, as_json, only=("delivery_id", "url", "status_code", "duration_ms", "timings", "response_body"))
    if ping.status in ("skipped", "pending"):
        note(f"Nothing was sent ({ping.status}). {ping.error or ''}".strip())
    elif ping.cause:
        fail(f"The test failed ({ping.cause}): {ping.error}")
    elif ping.error:
        note(f"The test passed, with a note: {ping.error}")


@app.command()
def verify(endpoint: Endpoint, as_json: AsJson = False) -> None:
    """Send a signed challenge. It fails unless the URL echoes it."""
    with connect() as zajil:
        attempt = zajil.verify_endpoint(endpoint)
    show(attempt, as_json, only=("delivery_id", "url", "status_code", "response_body"))
    if attempt.cause:
        fail(f"The challenge was not echoed ({attempt.cause}): {attempt.error}")


@app.command()
def approve(
    endpoint: Endpoint,
    url: Annotated[str | None, typer.Option(help="The URL that you checked. It fails if that has changed.")] = None,
    as_json: AsJson = False,
) -> None:
    """Count its URL as verified, with no challenge. For the operator."""
    with connect() as zajil:
        show(zajil.approve_endpoint(endpoint, url=url), as_json, only=("id", "url", "awaiting_verification"))


@app.command()
def preview(
    account: Account,
    event: Annotated[
        str, typer.Argument(metavar="EVENT", help="A stored event's id, or an event as JSON or a file of it.")
    ],
    filter: Annotated[str | None, typer.Option(metavar="JSON|FILE", help="The filter to try.")] = None,
    transformation: Annotated[str | None, typer.Option(metavar="FILE", help="The JavaScript to try.")] = None,
    variable: Annotated[
        list[str] | None, typer.Option(help="For webhook.env, like 'NAME: value'. Repeat for more.")
    ] = None,
    profile: Annotated[str | None, typer.Option(help="In place of standard.")] = None,
    url: Annotated[str | None, typer.Option(help="The URL that the transformation sees.")] = None,
    all_accounts: Annotated[bool, typer.Option("--all-accounts", help="As an endpoint for all accounts.")] = False,
    as_json: AsJson = False,
) -> None:
    """Show what a filter and a transformation make of an event. Nothing is sent or saved."""
    is_id = event.startswith("evt_") and event.removeprefix("evt_").isalnum()
    with connect() as zajil:
        fields = given(
            event_id=event if is_id else None,
            event=None if is_id else read_json("EVENT", event),
            filter=read_json("--filter", filter) if filter else None,
            transformation=read_text("--transformation", transformation) if transformation else None,
            variables=paired("--variable", variable) if variable else None,
            profile=profile,
            url=url,
            all_accounts=all_accounts or None,
        )
        result = zajil.preview(account, **fields)
    if as_json:
        show(result, as_json)
    else:
        for line in chain.from_iterable(logged.split("\n") for logged in result.logs):
            note(f"console: {line}")
    if result.error:
        fail(result.error)
    if not result.matches:
        note("The filter does not match, so nothing would be sent.")
    elif result.request is None:
        note("The transformation cancels it, so nothing would be sent.")
    elif not as_json:
        request = result.request
        headers = (f"{name}: {value}" for name, value in request.headers.items())
        lines = (f"{request.method} {request.url}", *headers, "", *request.body.split("\n"))
        typer.echo("\n".join(map(printable, lines)))


@app.command()
def backfill(
    endpoint: Endpoint,
    since: Annotated[str, moment("From this time, like 2026-03-01 (in UTC) or 2026-03-01T09:30:00Z.")],
    until: Annotated[str | None, moment("Up to this time, or until this day begins.")] = None,
    include_older: Annotated[
        bool,
        typer.Option("--include-older", help="Also events from before the upgrade to format 0002. For the operator."),
    ] = False,
    dry_run: DryRun = False,
    as_json: AsJson = False,
) -> None:
    """Send the stored events that match it now and never went to it."""
    with connect() as zajil:
        count = zajil.backfill_endpoint(endpoint, since, until=until, include_older=include_older, dry_run=dry_run)
    report(f"{'Would queue' if dry_run else 'Queued'} {counted(count, 'event')}.", as_json, count=count)


@app.command()
def rotate_secret(
    endpoint: Endpoint,
    secret: NewSecret = None,
    overlap_seconds: Annotated[int | None, typer.Option(help="In place of the profile's overlap.")] = None,
    as_json: AsJson = False,
) -> None:
    """Replace the secret. The old one works for an overlap."""
    with connect() as zajil:
        made = zajil.rotate_secret(endpoint, secret=secret, overlap_seconds=overlap_seconds)
    show(made, as_json, remark="" if made.public_key else SHOWN_ONCE)
    if made.previous_secrets_expire_at != made.previous_expires_at and made.previous_secrets_expire_at:
        note(f"An older secret still signs. To end it now: zajil endpoints end-previous-secrets {endpoint}")


@app.command()
def end_previous_secrets(endpoint: Endpoint, yes: Yes = False, as_json: AsJson = False) -> None:
    """End every earlier secret now. The current one stays."""
    with connect() as zajil:
        confirm(f"End the earlier secrets of {endpoint}? A receiver that still uses one will refuse deliveries.", yes)
        zajil.end_previous_secrets(endpoint)
    report(f"Only the current secret of {endpoint} signs now.", as_json, ended=endpoint)


@app.command()
def revoke_secret(endpoint: Endpoint, secret: NewSecret = None, yes: Yes = False, as_json: AsJson = False) -> None:
    """Replace a leaked secret, with no overlap."""
    with connect() as zajil:
        confirm(f"End every secret of {endpoint} now, and tell the account's admins?", yes)
        made = zajil.revoke_secret(endpoint, secret=secret)
    show(
        made,
        as_json,
        only=("public_key" if made.public_key else "secret",),
        remark="" if made.public_key else SHOWN_ONCE,
    )
