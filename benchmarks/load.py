"""The load: wrk for throughput, and one steady publisher for latency."""

import json
import re
import subprocess
import tempfile
import threading
import time
from collections.abc import Mapping, Sequence
from http.client import HTTPConnection
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlsplit

from benchmarks.receivers import Nginx
from tests.support.programs import require_program
from tests.support.server import OPERATOR_KEY

HEADERS = {"Authorization": f"Bearer {OPERATOR_KEY}", "Content-Type": "application/json"}

# Sends a file's requests in turn. Each stands after a line that gives its length.
_WRK_SCRIPT = """
local requests, sent = {}, 0
function init(arguments)
    local file = io.open(arguments[1], "rb")
    for length in file:lines() do requests[#requests + 1] = file:read(tonumber(length)) end
end
function request()
    sent = sent + 1
    return requests[(sent - 1) % #requests + 1]
end
"""


def event(type: str = "bench.event", size: int = 1024) -> bytes:
    """Return an event whose `data` is `size` bytes, shaped like a small business object."""
    items = [{"sku": f"SKU-{number:04}", "quantity": number, "price": "19.90"} for number in range(1, 9)]
    data = {"order": 17, "currency": "SAR", "paid": True, "items": items, "note": ""}
    data["note"] = "x" * (size - len(json.dumps(data)))
    return json.dumps({"type": type, "data": data}).encode()


def batch(events: Sequence[bytes]) -> bytes:
    return b'{"events":[%b]}' % b",".join(events)


def request(url: str, body: bytes, headers: Mapping[str, str] = HEADERS) -> bytes:
    parts = urlsplit(url)
    fields = {"Host": parts.netloc, "Content-Length": str(len(body)), **headers}
    lines = [f"POST {parts.path} HTTP/1.1", *(f"{name}: {value}" for name, value in fields.items()), "", ""]
    return "\r\n".join(lines).encode() + body


class Sent(NamedTuple):
    began_at: float
    seconds: float
    accepted: int
    refused: int


def wrk(url: str, requests: Sequence[bytes], *, seconds: int, connections: int = 64) -> Sent:
    with tempfile.TemporaryDirectory() as scratch:
        script, file = Path(scratch, "script.lua"), Path(scratch, "requests")
        script.write_text(_WRK_SCRIPT)
        file.write_bytes(b"".join(b"%d\n%b" % (len(each), each) for each in requests))
        options = ["-t1", f"-c{connections}", f"-d{seconds}s", "--timeout=60s", f"-s{script}"]
        began_at = time.time()
        report = subprocess.check_output([require_program("wrk"), *options, url, "--", file], text=True)
    answered, took = re.findall(r"(\d+) requests in ([\d.]+)s", report)[0]
    refused = sum(map(int, re.findall(r"Non-2xx or 3xx responses: (\d+)", report)))
    return Sent(began_at, float(took), int(answered) - refused, refused)


def latencies(url: str, nginx: Nginx, *, seconds: int, rate: int = 100) -> list[float]:
    """Return each event's milliseconds to nginx, counted from when it was due, so that a stall hides nothing."""
    count, body, parts = seconds * rate, event(), urlsplit(url)
    due_at: dict[str, float] = {}
    arrived_at: dict[str, float] = {}

    def listen() -> None:
        nginx.datagrams.settimeout(30)
        while len(arrived_at) < count:
            id = nginx.datagrams.recv(512).split()[-1]
            arrived_at[id.decode()] = time.perf_counter()

    listener = threading.Thread(target=listen)
    listener.start()
    connection = HTTPConnection(parts.netloc)
    connection.connect()
    start = time.perf_counter()
    for number in range(count):
        due = start + number / rate
        time.sleep(max(0, due - time.perf_counter()))
        connection.send(request(url, body))
        response = connection.response_class(connection.sock)
        response.begin()
        due_at[json.loads(response.read())["id"]] = due
    listener.join()
    connection.close()
    return [1000 * (arrived_at[id] - due) for id, due in due_at.items()]
