"""`zajil publish`."""

import re
import secrets
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Annotated

import typer

from zajil.cli.connection import connect
from zajil.cli.options import Account, AsJson
from zajil.cli.output import counted, fail, note, report

if TYPE_CHECKING:
    from zajil.cli.event_file import FileEvent
    from zajil.client import Published, Zajil, ZajilError

_RUN = re.compile(r"[0-9a-f]{16}")
_EVENT_IN_BATCH = re.compile(r"events\[(\d+)\]\.?")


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
    from zajil.cli.event_file import check_schemas, in_batches, read_events

    if resume is not None and not _RUN.fullmatch(resume):
        fail("--resume: Give the 16 letters and digits that the first run printed.")
    run = resume or secrets.token_hex(8)
    with connect() as zajil:
        events = read_events(file, run)
        if not events:
            fail('There are no events to publish. Write each like {"type": "order.paid", "data": {}}.')
        # This also finds a server that is down, or a wrong key, before anything is in doubt.
        check_schemas(events, zajil.list_event_types())
        batches = list(in_batches(events))
        if len(events) > 1:
            # Said now, since a process that is killed says nothing.
            note(f"Publishing {len(events):,} events. If this is cut short, run it again with --resume {run}")
        results = _send(zajil, account, batches, run, resumed=resume is not None)

    deliveries = sum(result.delivery_count for result in results)
    what = f"{results[0].id} ({results[0].type})" if len(results) == 1 else f"{len(results):,} events"
    sentence = f"Published {what}: {counted(deliveries, 'delivery', 'deliveries')}."
    ids = [result.id for result in results]
    report(sentence, as_json, run=run, event_count=len(results), delivery_count=deliveries, event_ids=ids)
    if resume:
        note("That counts what this run had published before, which was not sent again.")
    if keyed := sum(event.has_own_key for event in events):
        note(f"{counted(keyed, 'event')} had an idempotency_key: one that was published before is not sent again.")
    if not deliveries:
        note(f"No endpoint matched. See what they subscribe to: zajil endpoints list {account}")


def _send(zajil: "Zajil", account: str, batches: list[list["FileEvent"]], run: str, resumed: bool) -> list["Published"]:
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    from zajil.client import ZajilError

    results: list[Published] = []
    total = sum(map(len, batches))

    def how_to_finish() -> str:
        return (
            f"{len(results):,} of {counted(total, 'event')} known to be published. To finish without duplicates, "
            f"run the same command with --resume {run}"
        )

    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    progress = Progress(*columns, console=Console(stderr=True), transient=True, disable=not sys.stderr.isatty())
    bar = progress.add_task("Publishing", total=total)
    try:
        with progress, _terminated_as_by_ctrl_c():
            while batches:
                try:
                    results += zajil.publish_batch(account, [event.fields for event in batches[0]])
                except ZajilError as error:
                    if error.code != "too_many_deliveries":
                        raise
                    half = len(batches[0]) // 2
                    batches[:1] = batches[0][:half], batches[0][half:]
                else:
                    progress.advance(bar, len(batches.pop(0)))
    except KeyboardInterrupt:
        fail("Interrupted.", how_to_finish(), status=130)
    except ZajilError as error:
        refused_outright = 400 <= (error.status or 0) < 500 and error.status not in (408, 429)
        untouched = refused_outright and not results and not resumed
        fail(_naming_the_line(error, batches[0]), "Nothing was published." if untouched else how_to_finish())
    return results


def _naming_the_line(error: "ZajilError", batch: list["FileEvent"]) -> str:
    if at := _EVENT_IN_BATCH.match(error.detail):
        return f"{batch[int(at[1])].place}: {error.detail[at.end() :].removeprefix(': ')}"
    return error.detail


@contextmanager
def _terminated_as_by_ctrl_c() -> Iterator[None]:
    before = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, before)
