"""`make bench`: run the measurements on each database, and print them as a Markdown table."""

import argparse
import sys
import time
import traceback
from pathlib import Path
from typing import Any

import psutil

from benchmarks import batching, consuming, extras, outward, storage, targets, upkeep
from benchmarks.chart import draw
from benchmarks.databases import DATABASES
from benchmarks.figures import Figure, Target
from benchmarks.rig import open_rig
from benchmarks.round_trips import round_trips
from benchmarks.servers import RELEASE, allow_many_open_files
from benchmarks.svix import svix
from benchmarks.usage import counting
from benchmarks.versions import versions

_BY_DEFAULT = (
    *(storage.storage, targets.throughput, targets.fan_out, targets.mixed, targets.batches, targets.workers),
    *(targets.memory, upkeep.retention, upkeep.open_snapshot, consuming.kafka_in),
    *(batching.batched, batching.batched_slow, batching.kafka),
)
_WHEN_NAMED = (
    *(storage.migration, storage.large_store, extras.relay, extras.receivers, extras.inbound, extras.latency),
    *(round_trips, extras.overload, extras.large_events, extras.hanging, extras.start, extras.other_loads),
    *(extras.backlog, outward.transformation, outward.filtering, outward.polling, versions, svix, counting),
    consuming.consumer_memory,
)
MEASUREMENTS = {each.__name__: each for each in (*_BY_DEFAULT, *_WHEN_NAMED)}
# 150 MB holds for every load of 1 KiB events on one process.
MEMORY_TARGETS = {"large_events": Target("at most", 200)} | dict.fromkeys(
    ("throughput", "receivers", "fan_out", "inbound", "latency", "overload"), Target("at most", 150)
)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("--database", nargs="+", choices=DATABASES, default=list(DATABASES))
    default = [each.__name__ for each in _BY_DEFAULT]
    parser.add_argument(
        "--only", nargs="+", choices=MEASUREMENTS, default=default, help=f"the default is {', '.join(default)}"
    )
    parser.add_argument("--pairs", type=int, default=5, help="alternating runs of each measurement")
    parser.add_argument("--seconds", type=int, default=3, help="seconds of load in a run")
    parser.add_argument(
        "--deliveries", type=int, help="for open_snapshot (100,000), migration (1,000,000) and large_store (10,000,000)"
    )
    parser.add_argument("--release", action="store_true", help=f"run {RELEASE} in place of today's code too")
    parser.add_argument("--chart", type=Path, help="draw the runs of `relay` to this file")
    options = parser.parse_args()
    if min(options.pairs, options.seconds) < 1:
        parser.error("--pairs and --seconds must be at least 1")
    if options.deliveries is not None and options.deliveries < 1000:
        parser.error("--deliveries must be at least 1000")
    if options.chart and "relay" not in options.only:
        parser.error("--chart needs the measurement `relay`")

    allow_many_open_files()
    failed: list[str] = []
    results = {DATABASES[database]: measure(database, options, failed) for database in options.database}
    print("| measure |", " | ".join(results), "|")
    print("|---" * (1 + len(results)) + "|")
    for name in dict.fromkeys(name for figures in results.values() for name in figures):
        print(f"| {name} |", " | ".join(str(figures.get(name, "")) for figures in results.values()), "|")
    if failed:
        sys.exit(f"These could not be measured: {', '.join(failed)}")
    if options.chart:
        draw(results, options.chart)


def measure(database: str, options: argparse.Namespace, failed: list[str]) -> dict[str, Figure]:
    figures = {}

    def keep(figure: Figure) -> None:
        figures[figure.name] = figure
        print(f"{database}: {figure.name}: {figure}", file=sys.stderr)

    with open_rig(
        database,
        pairs=options.pairs,
        seconds=options.seconds,
        deliveries=options.deliveries,
        only_release=options.release,
    ) as rig:
        for name in options.only:
            rig.measuring, before, began = name, psutil.cpu_times(), time.monotonic()
            try:
                for figure in MEASUREMENTS[name](rig):
                    keep(figure)
            except Exception:
                # The other measurements take minutes, and are still worth having.
                traceback.print_exc()
                failed.append(f"{name} on {database}")
            if name in rig.peak_memory:
                keep(Figure(f"peak memory in `{name}`, MB", [rig.peak_memory[name]], MEMORY_TARGETS.get(name)))
                if percent := stolen_percent_since(before):
                    keep(Figure(f"CPU time taken by the host in `{name}`, %", [percent]))
            print(f"{database}: `{name}` took {time.monotonic() - began:.0f} s", file=sys.stderr)
    return figures


def stolen_percent_since(before: Any) -> float:
    """A virtual machine's host can pause it to run others, and a p99 then measures the host."""
    after = psutil.cpu_times()
    stolen = after.steal - before.steal
    return float(stolen and 100 * stolen / (sum(after) - sum(before)))


main()
