"""Publish to real Zajil processes through a seeded schedule of faults, and check that nothing is lost."""

import argparse
import gc
import shutil
import sys
import tempfile
import time
from pathlib import Path

import uvloop
from rich.console import Console
from rich.progress import Progress

from tests.crash.report import render
from tests.crash.run import crash_test


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.crash", description=__doc__)
    parser.add_argument("--database", choices=("sqlite", "postgres", "both"), default="both")
    parser.add_argument("--events", type=int, default=100_000, help="default 100000")
    parser.add_argument("--faults", type=int, default=100, help="default 100; with 0, any repeat fails the run")
    parser.add_argument("--seed", type=int, default=1, help="fixes the kinds, order and places of the faults")
    parser.add_argument("--full", action="store_true", help="add Kafka and RabbitMQ, in and out, and batches")
    options = parser.parse_args()
    if not 0 <= options.faults < options.events:
        parser.error("--faults must be 0 or more, and --events more than that")

    # The ledger grows to millions of objects, and each full collection would stall the receiver for seconds.
    gc.set_threshold(10_000, 10, 10**6)
    databases = ("sqlite", "postgres") if options.database == "both" else (options.database,)
    reports = [run_on(database, options) for database in databases]
    print(render(reports))
    return 0 if all(report.passed for report in reports) else 1


def run_on(database, options):
    directory = Path(tempfile.mkdtemp(prefix=f"zajil-crash-{database}-"))
    with Progress(console=Console(stderr=True), transient=True, refresh_per_second=2) as progress:
        bar, began, minutes = progress.add_task(database, total=options.events), time.monotonic(), 0

        def show(ledger):
            nonlocal minutes
            progress.update(bar, completed=ledger.accepted)
            if not progress.console.is_terminal and time.monotonic() - began > 60 * (minutes + 1):
                minutes += 1
                counts = f"{ledger.accepted:,} accepted, {ledger.delivered:,} delivered, {ledger.errors.total()} errors"
                print(f"{database}, minute {minutes}: {counts}", file=sys.stderr)

        report = uvloop.run(
            crash_test(
                database,
                directory,
                events=options.events,
                faults=options.faults,
                seed=options.seed,
                full=options.full,
                on_progress=show,
            )
        )
    if report.passed:
        shutil.rmtree(directory)
    else:
        print(f"The logs of the run on {database} are kept in {directory}.", file=sys.stderr)
    return report


sys.exit(main())
