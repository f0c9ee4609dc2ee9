"""What a downgrade costs, when ten endpoints are on the older version."""

import json
from collections.abc import Iterator
from contextlib import contextmanager

from benchmarks.figures import Figure, Target, ratios
from benchmarks.payloads import event
from benchmarks.rig import Load, Rig, publishing
from benchmarks.targets import cpu, rates

_ENDPOINTS = 10
_TYPE = "/event-types/bench.event"
# The result is as large as the plain event, so that both sides send the same number of bytes.
_DOWNGRADE = "function downgrade({details, ...rest}) { return {...details, ...rest} }"


@contextmanager
def _ten_endpoints(rig: Rig, *, downgraded: bool) -> Iterator[Load]:
    with rig.server() as server:
        for _ in range(_ENDPOINTS):
            server.subscribe(rig.nginx.plain.url)
        body = event()
        if downgraded:
            data = json.loads(body)["data"]
            second = {"details": {name: data.pop(name) for name in ("order", "currency")}, **data}
            for path, form in (
                (_TYPE, {"description": "Measured", "schema": {"required": ["order"]}}),
                (f"{_TYPE}/versions/2", {"schema": {"required": ["details"]}, "downgrade": _DOWNGRADE}),
            ):
                server.http.put(path, json=form).raise_for_status()
            body = json.dumps({"type": "bench.event", "version": 2, "data": second}).encode()
        yield publishing(server, rig.nginx.plain, body, fan_out=_ENDPOINTS)


def versions(rig: Rig) -> Iterator[Figure]:
    name = f"one downgrade for {_ENDPOINTS} endpoints"
    with _ten_endpoints(rig, downgraded=False) as plain, _ten_endpoints(rig, downgraded=True) as downgraded:
        bases, runs = rig.alternate(plain, downgraded, seconds=max(1, rig.seconds // 3))
    yield Figure(f"{name}: deliveries/s", rates(runs))
    yield Figure(f"{name}: plain, deliveries/s", rates(bases))
    yield Figure(f"{name}: against plain", ratios(rates(runs), rates(bases)), Target("at least", 0.8))
    yield Figure(f"{name}: CPU for each event, µs", cpu(runs))
    yield Figure(f"{name}: plain CPU for each event, µs", cpu(bases))
