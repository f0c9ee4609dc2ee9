"""`zajil deliveries`, and `zajil dead-letters`, which is the same for those whose status is `dead`."""

import re
import sys
from dataclasses import dataclass
from typing import Annotated, Any, Literal, cast

import typer

from zajil.cli.connection import connect
from zajil.cli.options import Account, AsJson, DryRun, Limit, Yes, given, group, keyword, moment, with_option_sets
from zajil.cli.output import confirm, counted, fail, note, print_fields, print_table, report, show, show_all

app = group("Read the delivery log, and retry, replay or cancel.")
dead_letters = group("List and replay the deliveries that were given up.")

Status = Annotated[str | None, keyword("pending, held, delivered, skipped or dead.")]
Target = Annotated[
    str, typer.Argument(metavar="ACCOUNT|DELIVERY", help="An account, for all that match, or one delivery's id.")
]
AnyAccount = Annotated[str | None, typer.Argument(metavar="[ACCOUNT]", help="Without it, every account. For staff.")]

_DELIVERY_ID = re.compile(r"dlv_[0-9A-Z]{26}")
_DONE = {"retry": "Retried", "replay": "Replayed", "cancel": "Cancelled"}


@dataclass
class Filters:
    endpoint: Annotated[str | None, typer.Option(help="Only to this endpoint.")] = None
    event: Annotated[str | None, typer.Option(help="Only of the event with this id.")] = None
    type: Annotated[str | None, typer.Option(help="Only of this event type.")] = None
    cause: Annotated[str | None, keyword("Only with this cause, such as timeout or http_status.")] = None
    status_code: Annotated[int | None, typer.Option(help="Only those last answered with this status.")] = None
    since: Annotated[str | None, moment("Created at or after, like 2026-03-01 (in UTC) or 2026-03-01T09:30:00Z.")] = (
        None
    )
    until: Annotated[str | None, moment("Created before this time, or before this day begins.")] = None

    def having(self, status: str | None) -> dict[str, Any]:
        fields = dict(vars(self))
        return given(endpoint_id=fields.pop("endpoint"), event_id=fields.pop("event"), status=status, **fields)


@app.command("list")
@with_option_sets
def list_(
    filters: Filters, account: AnyAccount = None, status: Status = None, limit: Limit = 50, as_json: AsJson = False
) -> None:
    """List deliveries, newest first."""
    columns = ("id", "created_at", "type", "endpoint_id", "status", "attempt_count", "status_code", "cause")
    _list(account, filters.having(status), columns, as_json, limit=limit, none="No deliveries.")


@dead_letters.command("list")
@with_option_sets
def list_dead(filters: Filters, account: AnyAccount = None, limit: Limit = 50, as_json: AsJson = False) -> None:
    """List dead letters, newest first."""
    columns = ("id", "created_at", "type", "endpoint_id", "attempt_count", "status_code", "cause")
    _list(account, filters.having("dead"), columns, as_json, limit=limit, none="No dead letters.")


def _list(
    account: str | None, filters: dict[str, Any], columns: tuple[str, ...], as_json: bool, *, limit: int, none: str
) -> None:
    with connect() as zajil:
        if account is None:
            show_all(zajil.list_all_deliveries(**filters), as_json, ("account_id", *columns), limit=limit, none=none)
        else:
            show_all(zajil.list_deliveries(account, **filters), as_json, columns, limit=limit, none=none)


@app.command()
@with_option_sets
def export(
    account: Account, filters: Filters, status: Status = None, format: Annotated[str, keyword("csv or jsonl.")] = "csv"
) -> None:
    """Write all the deliveries that match to standard output, as a file."""
    with connect() as zajil:
        for piece in zajil.export_deliveries(account, cast(Any, format), **filters.having(status)):
            sys.stdout.buffer.write(piece)
        sys.stdout.buffer.flush()


@app.command("show")
@dead_letters.command("show")
def show_(id: Annotated[str, typer.Argument(metavar="DELIVERY", help="Its id.")], as_json: AsJson = False) -> None:
    """Show one delivery, with its body and attempts."""
    with connect() as zajil:
        delivery = zajil.get_delivery(id)
    if as_json:
        show(delivery, as_json)
        return
    print_fields(delivery.model_dump(exclude={"attempts"}))
    if delivery.attempts:
        typer.echo()
        columns = ("number", "started_at", "duration_ms", "status_code", "cause", "error", "response_body")
        print_table(delivery.attempts, columns)


@app.command()
@with_option_sets
def summary(account: Account, filters: Filters, status: Status = None, as_json: AsJson = False) -> None:
    """Count deliveries by endpoint, status and cause."""
    with connect() as zajil:
        counts = zajil.summarise_deliveries(account, **filters.having(status))
    if as_json:
        show(counts, as_json)
        return
    if counts.groups:
        print_table(counts.groups, ("endpoint_id", "status", "cause", "status_code", "count"))
    note(counted(counts.total, "delivery", "deliveries") + " in all.")


@app.command()
@with_option_sets
def retry(target: Target, filters: Filters, dry_run: DryRun = False, as_json: AsJson = False) -> None:
    """Bring the next attempt of pending deliveries forward to now."""
    _apply("retry", target, filters.having(None), dry_run, as_json)


@app.command()
@with_option_sets
def replay(
    target: Target,
    filters: Filters,
    status: Annotated[str | None, keyword("dead, the default, or delivered.")] = None,
    dry_run: DryRun = False,
    as_json: AsJson = False,
) -> None:
    """Send finished deliveries again, with the same id and bytes."""
    _apply("replay", target, filters.having(status), dry_run, as_json)


@dead_letters.command("replay")
@with_option_sets
def replay_dead(target: Target, filters: Filters, dry_run: DryRun = False, as_json: AsJson = False) -> None:
    """Send dead letters again, with the same id and bytes."""
    if _DELIVERY_ID.fullmatch(target):
        with connect() as zajil:
            if (status := zajil.get_delivery(target).status) != "dead":
                fail(f"{target} is {status}, so it is not a dead letter. See zajil deliveries --help.")
    _apply("replay", target, filters.having(None), dry_run, as_json)


@app.command()
@with_option_sets
def cancel(
    target: Target,
    filters: Filters,
    status: Annotated[str | None, keyword("pending or held. The default is both.")] = None,
    dry_run: DryRun = False,
    yes: Yes = False,
    as_json: AsJson = False,
) -> None:
    """Make waiting deliveries dead letters."""
    if not _DELIVERY_ID.fullmatch(target):
        confirm(f"Cancel every waiting delivery of {target} that matches?", yes or dry_run)
    _apply("cancel", target, filters.having(status), dry_run, as_json)


def _apply(
    verb: Literal["retry", "replay", "cancel"], target: str, filters: dict[str, Any], dry_run: bool, as_json: bool
) -> None:
    with connect() as zajil:
        to_one, to_many = {
            "retry": (zajil.retry_delivery, zajil.retry_deliveries),
            "replay": (zajil.replay_delivery, zajil.replay_deliveries),
            "cancel": (zajil.cancel_delivery, zajil.cancel_deliveries),
        }[verb]
        if not _DELIVERY_ID.fullmatch(target):
            count = to_many(target, **filters, dry_run=dry_run)
        elif filters or dry_run:
            fail("Filters and --dry-run go with an account. Give one in place of the delivery's id, or drop them.")
        else:
            to_one(target)
            count = 1
    done = f"Would {verb}" if dry_run else _DONE[verb]
    report(f"{done} {counted(count, 'delivery', 'deliveries')}.", as_json, count=count)
