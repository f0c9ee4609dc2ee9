"""`make bench`: run the measurements on each database, and print them as a Markdown table."""

import argparse
import statistics
import sys
from pathlib import Path
from typing import Any

import psutil

from benchmarks.chart import draw
from benchmarks.measurements import MEASUREMENTS, Figure
from benchmarks.rig import open_rig
from zajil.app import open_files

DATABASES = {"sqlite": "SQLite", "postgres": "PostgreSQL"}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("--database", nargs="+", choices=DATABASES, default=list(DATABASES))
    parser.add_argument("--only", nargs="+", choices=MEASUREMENTS, default=list(MEASUREMENTS))
    parser.add_argument("--pairs", type=int, default=5, help="runs of each measurement")
    parser.add_argument("--seconds", type=int, default=5, help="seconds of load in a run")
    parser.add_argument("--chart", type=Path, help="draw the throughput pairs to this file")
    options = parser.parse_args()

    open_files.raise_limit()
    results = {DATABASES[database]: measure(database, options) for database in options.database}
    print("| measure |", " | ".join(results), "|")
    print("|---" * (1 + len(results)) + "|")
    for name in dict.fromkeys(name for figures in results.values() for name in figures):
        print(f"| {name} |", " | ".join(summarise(figures.get(name, [])) for figures in results.values()), "|")
    if options.chart:
        draw(results, options.chart)


def measure(database: str, options: argparse.Namespace) -> dict[str, list[float]]:
    figures = {}

    def keep(figure: Figure) -> None:
        if figure.values:
            figures[figure.name] = figure.values
            print(f"{database}: {figure.name}: {summarise(figure.values)}", file=sys.stderr)

    with open_rig(database, pairs=options.pairs, seconds=options.seconds) as rig:
        for rig.measuring in options.only:
            before = psutil.cpu_times()
            for figure in MEASUREMENTS[rig.measuring](rig):
                keep(figure)
            if percent := stolen_percent_since(before):
                keep(Figure(f"CPU time taken by the host in `{rig.measuring}`, %", [percent]))
        for name, megabytes in rig.peak_memory.items():
            keep(Figure(f"peak resident memory in `{name}`, MB", [megabytes]))
    return figures


def stolen_percent_since(before: Any) -> float:
    """A virtual machine's host can pause it to run others, and a p99 then measures the host."""
    after = psutil.cpu_times()
    stolen = after.steal - before.steal
    return float(stolen and 100 * stolen / (sum(after) - sum(before)))


def summarise(values: list[float]) -> str:
    """The median, and the range where there are several."""
    if not values:
        return ""
    median = statistics.median(values)
    digits = 2 if median < 3 else 1 if median < 100 else 0
    middle, low, high = (f"{value:,.{digits}f}" for value in (median, min(values), max(values)))
    return middle if len(values) == 1 else f"{middle} ({low} to {high})"


main()
