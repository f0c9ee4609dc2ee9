"""`zajil usage` and `zajil delays`."""

import sys
from typing import Annotated

import typer

from zajil.cli.connection import connect
from zajil.cli.options import AsJson, given, keyword, moment
from zajil.cli.output import fail, show_all

_COLUMNS = ("account_id", "start", "events", "deliveries", "attempts", "delivered", "dead", "bytes")


def usage(
    account: Annotated[str | None, typer.Argument(metavar="[ACCOUNT]", help="Left out, every account.")] = None,
    since: Annotated[str | None, moment("A date or a whole hour. Left out, the start of this month.")] = None,
    until: Annotated[str | None, moment("The first date or hour that is left out.")] = None,
    period: Annotated[str, keyword("What one row covers, in UTC: hour, day or month.")] = "day",
    as_csv: Annotated[bool, typer.Option("--csv", help="Print CSV.")] = False,
    as_json: AsJson = False,
) -> None:
    """Count what accounts have used, to bill by. The list of every account takes in deleted ones."""
    if as_csv and as_json:
        fail("Give --csv or --json, and not both.")
    span = given(since=since, until=until, period=period)
    with connect() as zajil:
        if as_csv:
            pieces = zajil.export_usage(**span) if account is None else zajil.export_account_usage(account, **span)
            sys.stdout.buffer.writelines(pieces)
            sys.stdout.buffer.flush()
        else:
            rows = zajil.list_usage(**span) if account is None else zajil.list_account_usage(account, **span)
            show_all(rows, as_json, _COLUMNS, none="Nothing was used in that time.")


def delays(
    limit: Annotated[int, typer.Option(min=1, max=250, help="List at most this many.")] = 50, as_json: AsJson = False
) -> None:
    """List the endpoints whose deliveries have waited longest, with the reason for each."""
    with connect() as zajil:
        columns = ("waiting_seconds", "reason", "account_id", "endpoint_id", "url")
        show_all(zajil.list_delays(limit), as_json, columns, none="No delivery is late.")
