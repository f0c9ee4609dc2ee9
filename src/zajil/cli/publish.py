"""`zajil publish`."""

import re
import secrets
import sys
from dataclasses import dataclass, field
from itertools import islice
from typing import TYPE_CHECKING, Annotated

import typer

from zajil.cli.connection import connect
from zajil.cli.options import Account, AsJson
from zajil.cli.output import counted, fail, note, report, terminated_as_by_ctrl_c

if TYPE_CHECKING:
    from zajil.cli.event_file import CheckedEvents, FileEvent
    from zajil.client import Published, Zajil, ZajilError

_RUN = re.compile(r"[0-9a-f]{16}")
_EVENT_IN_BATCH = re.compile(r"events\[(\d+)\]\.?")


@dataclass
class _Sent:
    keep_ids: bool
    ids: list[str] = field(default_factory=list)
    count: int = 0
    deliveries: int = 0
    last: str = ""

    def add(self, results: list["Published"]) -> None:
        for result in results:
            self.count += 1
            self.deliveries += result.delivery_count
            self.last = f"{result.id} ({result.type})"
            if self.keep_ids:
                self.ids.append(result.id)


def publish(
    account: Account,
    file: Annotated[
        str, typer.Argument(metavar="FILE", help="One event, a JSON array of them, or JSON Lines. - is standard input.")
    ],
    resume: Annotated[
        str | None, typer.Option(metavar="RUN", help="Finish a run that was cut short, without duplicates.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Publish the events in a file. All are checked before any is sent."""
    from zajil.cli.event_file import check_schemas, read_events

    if resume is not None and not _RUN.fullmatch(resume):
        fail("--resume: Give the 16 letters and digits that the first run printed.")
    run = resume or secrets.token_hex(8)
    with connect() as zajil, read_events(file, run) as events:
        if not events.count:
            fail('There are no events to publish. Write each like {"type": "order.paid", "data": {}}.')
        # This also finds a server that is down, or a wrong key, before any event has been sent.
        check_schemas(events, zajil)
        if events.count > 1:
            # This is printed first, since a process that is killed cannot print it later.
            note(f"Publishing {events.count:,} events. If this is cut short, run it again with --resume {run}")
        sent = _Sent(keep_ids=as_json)
        _send(zajil, account, events, sent, run, resumed=resume is not None)

    deliveries = sent.deliveries
    what = sent.last if sent.count == 1 else f"{sent.count:,} events"
    sentence = f"Published {what}: {counted(deliveries, 'delivery', 'deliveries')}."
    report(sentence, as_json, run=run, event_count=events.count, delivery_count=deliveries, event_ids=sent.ids)
    if resume:
        note("That counts what this run had published before, which was not sent again.")
    if keyed := events.with_own_key:
        note(f"{counted(keyed, 'event')} had an idempotency_key: one that was published before is not sent again.")
    if not deliveries:
        note(f"No endpoint matched. See what they subscribe to: zajil endpoints list {account}")


def _send(zajil: "Zajil", account: str, events: "CheckedEvents", sent: _Sent, run: str, resumed: bool) -> None:
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    from zajil.cli.event_file import in_batches
    from zajil.client import ZajilError

    total, unread = events.count, in_batches(events)
    batches = [next(unread)]

    def how_to_finish() -> str:
        return (
            f"{sent.count:,} of {counted(total, 'event')} known to be published. To finish without duplicates, "
            f"run the same command with --resume {run}"
        )

    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    progress = Progress(*columns, console=Console(stderr=True), transient=True, disable=not sys.stderr.isatty())
    bar = progress.add_task("Publishing", total=total)
    try:
        with progress, terminated_as_by_ctrl_c():
            while batches:
                try:
                    sent.add(zajil.publish_batch(account, [event.fields for event in batches[0]]))
                except ZajilError as error:
                    if error.code != "too_many_deliveries":
                        raise
                    half = len(batches[0]) // 2
                    batches[:1] = batches[0][:half], batches[0][half:]
                else:
                    progress.advance(bar, len(batches.pop(0)))
                    batches = batches or list(islice(unread, 1))
    except KeyboardInterrupt:
        fail("Interrupted.", how_to_finish(), status=130)
    except ZajilError as error:
        refused_outright = 400 <= (error.status or 0) < 500 and error.status not in (408, 429)
        untouched = refused_outright and not sent.count and not resumed
        fail(_naming_the_line(error, batches[0]), "Nothing was published." if untouched else how_to_finish())


def _naming_the_line(error: "ZajilError", batch: list["FileEvent"]) -> str:
    if at := _EVENT_IN_BATCH.match(error.detail):
        return f"{batch[int(at[1])].place}: {error.detail[at.end() :].removeprefix(': ')}"
    return error.detail
