"""`zajil endpoints`."""

from dataclasses import dataclass
from typing import Annotated, Any

import typer

from zajil.cli.connection import connect
from zajil.cli.options import Account, AllowedIps, AsJson, Limit, NewSecret, Yes, given, group, listed, with_option_sets
from zajil.cli.output import confirm, fail, report, show, show_all

app = group("Manage endpoints: the URLs that get an account's events.")

Endpoint = Annotated[str, typer.Argument(metavar="ENDPOINT", help="The endpoint's id.")]

_SHOWN_ONCE = "Keep the secret now: it is not shown again."


@dataclass
class EndpointOptions:
    description: Annotated[str | None, typer.Option(help="A note for people.")] = None
    event_type: Annotated[
        list[str] | None, typer.Option(help="A type to send, or a prefix like 'user.*'. Repeat for more.")
    ] = None
    group: Annotated[list[str] | None, typer.Option(help="Send only this group's events. Repeat for more.")] = None
    header: Annotated[list[str] | None, typer.Option(help="'Name: value', to send too. Repeat for more.")] = None
    internal: Annotated[bool | None, typer.Option(help="Whether it is one of the operator's own services.")] = None
    ordered: Annotated[bool | None, typer.Option(help="Whether each ordering key's events go one by one.")] = None
    max_body_bytes: Annotated[int | None, typer.Option(help="The largest body that it takes.")] = None
    max_concurrency: Annotated[int | None, typer.Option(help="Attempts at once; 0 restores the default.")] = None
    max_requests_per_second: Annotated[float | None, typer.Option(help="A rate limit; 0 removes it.")] = None
    allow_ip: AllowedIps = None

    def fields(self) -> dict[str, Any]:
        limits = given(max_concurrency=self.max_concurrency, max_requests_per_second=self.max_requests_per_second)
        return {name: limit or None for name, limit in limits.items()} | given(
            description=self.description,
            event_types=listed(self.event_type),
            group_ids=self.group and list(filter(None, self.group)),
            headers=self.header and dict(map(_header, filter(None, self.header))),
            internal=self.internal,
            ordered=self.ordered,
            max_body_bytes=self.max_body_bytes,
            allowed_source_ips=listed(self.allow_ip),
        )


def _header(text: str) -> tuple[str, str]:
    name, colon, value = text.partition(":")
    if not colon:
        fail("--header: Write a name, a colon and a value, like 'X-Team: billing'.")
    return name.strip(), value.strip()


@app.command()
@with_option_sets
def create(
    account: Account,
    url: Annotated[str, typer.Argument(metavar="URL", help="Where to send.")],
    *,
    profile: Annotated[
        str, typer.Option(help="standard, rolchat, rolchat-automation, telm, or one of the server's own.")
    ] = "standard",
    secret: NewSecret = None,
    id: Annotated[str | None, typer.Option(help="An id of your own, in place of a generated one.")] = None,
    options: EndpointOptions,
    as_json: AsJson = False,
) -> None:
    """Create an endpoint, and print its secret this once."""
    with connect() as zajil:
        made = zajil.create_endpoint(account, url, profile=profile, **given(id=id, secret=secret), **options.fields())
    if made.secret is None:
        remark = f"The account's secret signs for it: zajil accounts show-automation-secret {account}"
    else:
        remark = "" if secret else _SHOWN_ONCE
    show(made, as_json, only=("id", "url", "profile", "secret"), remark=remark)


@app.command("list")
def list_(account: Account, limit: Limit = 0, as_json: AsJson = False) -> None:
    """List an account's endpoints."""
    with connect() as zajil:
        columns = ("id", "profile", "enabled", "event_types", "last_success_at", "url")
        show_all(zajil.list_endpoints(account), as_json, columns, limit=limit, none="No endpoints.")


@app.command("show")
def show_(endpoint: Endpoint, as_json: AsJson = False) -> None:
    """Show one endpoint."""
    with connect() as zajil:
        show(zajil.get_endpoint(endpoint), as_json)


@app.command()
@with_option_sets
def change(
    endpoint: Endpoint,
    *,
    url: Annotated[str | None, typer.Option(help="Another origin clears its credentials and headers.")] = None,
    options: EndpointOptions,
    as_json: AsJson = False,
) -> None:
    """Change the settings that you give. A list is replaced whole, and '' empties it."""
    with connect() as zajil:
        show(zajil.change_endpoint(endpoint, **given(url=url), **options.fields()), as_json)


@app.command()
def enable(endpoint: Endpoint, as_json: AsJson = False) -> None:
    """Enable an endpoint, and send what was held."""
    with connect() as zajil:
        show(zajil.change_endpoint(endpoint, enabled=True), as_json, only=("id", "enabled"))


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
def test(endpoint: Endpoint, as_json: AsJson = False) -> None:
    """Send a signed ping. It fails unless the answer is 2xx."""
    with connect() as zajil:
        ping = zajil.test_endpoint(endpoint)
    show(ping, as_json, only=("delivery_id", "url", "status_code", "duration_ms", "response_body"))
    if ping.cause:
        fail(f"The test failed ({ping.cause}): {ping.error}")


@app.command()
def rotate_secret(
    endpoint: Endpoint,
    secret: NewSecret = None,
    overlap_seconds: Annotated[int | None, typer.Option(help="In place of the profile's overlap.")] = None,
    as_json: AsJson = False,
) -> None:
    """Replace the secret. The old one works for an overlap."""
    with connect() as zajil:
        show(zajil.rotate_secret(endpoint, secret=secret, overlap_seconds=overlap_seconds), as_json, remark=_SHOWN_ONCE)


@app.command()
def revoke_secret(endpoint: Endpoint, secret: NewSecret = None, yes: Yes = False, as_json: AsJson = False) -> None:
    """Replace a leaked secret, with no overlap."""
    with connect() as zajil:
        confirm(f"End every secret of {endpoint} now, and tell the account's admins?", yes)
        show(zajil.revoke_secret(endpoint, secret=secret), as_json, only=("secret",), remark=_SHOWN_ONCE)
