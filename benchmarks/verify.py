"""Time `zajil.verify.verify` beside the `standardwebhooks` package: python -m benchmarks.verify

Both check the same request, and neither parses it. The clock is CPU time and the two take turns,
so that other work on the machine weighs on both alike.
"""

import base64
import json
import os
import statistics
import time
import timeit
from collections.abc import Callable

from standardwebhooks import Webhook

from zajil.verify import sign, verify

ROUNDS = 41
CALLS_BY_KIB = {1: 2000, 100: 100}
ORDINARY_HEADERS = {"Host": "hooks.example.com", "User-Agent": "Zajil", "Accept": "*/*"}


def microseconds(call: Callable[[], object], calls: int) -> float:
    return timeit.timeit(call, number=calls, timer=time.process_time) / calls * 1e6


def compare(kib: int, calls: int) -> list[tuple[float, float]]:
    """Return our time and theirs for each round."""
    secret = "whsec_" + base64.b64encode(os.urandom(32)).decode()
    body = json.dumps({"type": "ping", "data": "x" * (kib * 1024 - 28)}).encode()
    headers = {**ORDINARY_HEADERS, "Content-Length": str(len(body)), **sign("standard", body, secret=secret)}
    # Theirs decodes its secret once, here. Ours does so in every call.
    webhook = Webhook(secret)

    def ours() -> None:
        verify("standard", body, headers, secrets=[secret])

    def theirs() -> None:
        webhook.verify(body, headers, json_parse=False)

    rounds = []
    for round in range(ROUNDS):
        times = {call: microseconds(call, calls) for call in ((ours, theirs) if round % 2 else (theirs, ours))}
        rounds.append((times[ours], times[theirs]))
    return rounds


def main() -> None:
    print(f"| body | zajil.verify | standardwebhooks | ratio: median of {ROUNDS} rounds (quartiles) |")
    print("|---|---|---|---|")
    for kib, calls in CALLS_BY_KIB.items():
        rounds = compare(kib, calls)
        ours, theirs = map(statistics.median, zip(*rounds, strict=True))
        low, ratio, high = statistics.quantiles(a / b for a, b in rounds)
        print(f"| {kib} KiB | {ours:.1f} µs | {theirs:.1f} µs | {ratio:.2f} ({low:.2f} to {high:.2f}) |")


if __name__ == "__main__":
    main()
