"""`zajil events`."""

from typing import TYPE_CHECKING, Annotated

import typer

from zajil.cli.connection import connect
from zajil.cli.options import Account, AsJson, DryRun, Limit, Yes, given, group, moment
from zajil.cli.output import confirm, counted, note, print_fields, print_table, report, show_all

if TYPE_CHECKING:
    from zajil.client import EventDetail

app = group("Search events, see where they went, and erase them.")

Event = Annotated[str, typer.Argument(metavar="EVENT", help="The event's id.")]


@app.command("list")
def list_(
    account: Account,
    type: Annotated[str | None, typer.Option(help="Only of this type.")] = None,
    group: Annotated[str | None, typer.Option(help="Only in this group.")] = None,
    tag: Annotated[str | None, typer.Option(help="Only with this tag.")] = None,
    source: Annotated[str | None, typer.Option(help="Only what came in by this source.")] = None,
    since: Annotated[str | None, moment("Published at or after, like 2026-03-01 (in UTC).")] = None,
    until: Annotated[str | None, moment("Published before this time, or before this day begins.")] = None,
    filter: Annotated[
        str | None, typer.Option(help='Search payloads with a filter, like {"data": {"order": 17}}.')
    ] = None,
    with_data: Annotated[bool, typer.Option("--with-data", help="Print JSON Lines that hold the data.")] = False,
    limit: Limit = 50,
    as_json: AsJson = False,
) -> None:
    """List an account's events, newest first."""
    filters = given(type=type, group_id=group, tag=tag, source_id=source, since=since, until=until, filter=filter)
    with connect() as zajil:
        if not with_data:
            columns = ("id", "created_at", "type", "group_ids", "tags", "delivery_count")
            show_all(zajil.list_events(account, **filters), as_json, columns, limit=limit, none="No events.")
            return
        for shown, event in enumerate(zajil.list_events_with_data(account, **filters)):
            if limit and shown == limit:
                note(f"These are the newest {limit:,}. --limit 0 lists them all.")
                break
            typer.echo(_as_one_line(event))


@app.command("show")
def show_(id: Event, as_json: AsJson = False) -> None:
    """Show one event, with its data."""
    with connect() as zajil:
        event = zajil.get_event(id)
    if as_json:
        typer.echo(_as_one_line(event))
    else:
        print_fields(event.model_dump(exclude={"raw_data"}) | {"data": event.raw_data.decode()})


@app.command()
def routes(id: Event, as_json: AsJson = False) -> None:
    """Show where an event went, and why it missed each other endpoint."""
    with connect() as zajil:
        found = list(zajil.list_event_routes(id))
    if as_json or not found:
        show_all(found, as_json, (), none="Its account has no endpoints.")
        return
    outcomes = (it.delivery.status if it.delivery else f"missed: {it.missed}" for it in found)
    rows = (it.model_copy(update={"outcome": outcome}) for it, outcome in zip(found, outcomes, strict=True))
    print_table(rows, ("endpoint_id", "outcome", "url"))


@app.command()
def erase(
    target: Annotated[str, typer.Argument(metavar="ACCOUNT|EVENT", help="An account, with --tag, or an event's id.")],
    tag: Annotated[str | None, typer.Option(help="Erase every event that has this tag.")] = None,
    dry_run: DryRun = False,
    yes: Yes = False,
    as_json: AsJson = False,
) -> None:
    """Erase events for good, with their deliveries. For the operator."""
    with connect() as zajil:
        if tag is None:
            zajil.get_event(target)
            count = 1
        else:
            count = zajil.erase_events(target, tag=tag, dry_run=True)
        if count and not dry_run:
            confirm(f"Erase {counted(count, 'event')} for good, with the deliveries?", yes)
            if tag is None:
                zajil.erase_event(target)
            else:
                count = zajil.erase_events(target, tag=tag)
    report(f"{'Would erase' if dry_run else 'Erased'} {counted(count, 'event')}.", as_json, count=count)


def _as_one_line(event: "EventDetail") -> str:
    """The data keeps its numbers as written. Like all JSON that is printed, it is escaped to ASCII."""
    import json
    import re

    fields = json.dumps(event.model_dump(mode="json", exclude={"raw_data"}))
    # JSON has line ends and tabs only between its tokens, and other such characters only inside its strings.
    data = re.sub(r"[\r\n\t]", " ", event.raw_data.decode())
    data = re.sub(r"[^ -~]+", lambda found: json.dumps(found[0])[1:-1], data)
    return f'{fields[:-1]}, "data": {data}}}'
