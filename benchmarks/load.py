"""The load: wrk for throughput, and one steady publisher for latency."""

import json
import re
import socket
import subprocess
import tempfile
import threading
import time
from collections.abc import Mapping, Sequence
from http.client import HTTPConnection
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlsplit

from benchmarks.payloads import event
from benchmarks.receivers import Nginx
from tests.support.programs import require_program

SERIAL = "<serial>"
"""In a request's headers, this becomes the request's own number."""

# Sends a file's requests in turn, each of which stands after a line that gives its length.
# It reads the clock itself, so that loading the file is no part of the run.
_WRK_SCRIPT = """
local ffi = require("ffi")
ffi.cdef("int clock_gettime(int, long *);")
local heads, tails, sent = {}, {}, 0
function init(arguments)
    local file = io.open(arguments[1], "rb")
    for length in file:lines() do
        local text, n = file:read(tonumber(length)), #heads + 1
        local from, to = text:find(arguments[3], 1, true)
        heads[n], tails[n] = from and text:sub(1, from - 1) or text, from and text:sub(to + 1) or false
    end
    sent = tonumber(arguments[2])
    local now = ffi.new("long[2]")
    ffi.C.clock_gettime(0, now)
    print(string.format("began %.6f", tonumber(now[0]) + tonumber(now[1]) / 1e9))
end
function request()
    local n = sent % #heads + 1
    sent = sent + 1
    return tails[n] and heads[n] .. sent .. tails[n] or heads[n]
end
"""


def request(url: str, body: bytes, headers: Mapping[str, str]) -> bytes:
    parts = urlsplit(url)
    fields = {"Host": parts.netloc, "Content-Length": str(len(body)), **headers}
    lines = [f"POST {parts.path} HTTP/1.1", *(f"{name}: {value}" for name, value in fields.items()), "", ""]
    return "\r\n".join(lines).encode() + body


def send_one(url: str, request: bytes) -> None:
    parts = urlsplit(url)
    with socket.create_connection((parts.hostname, parts.port), timeout=120) as connection:
        connection.sendall(request)
        connection.recv(4096)


class Sent(NamedTuple):
    began_at: float
    seconds: float
    accepted: int
    refused: int


def wrk(url: str, requests: Sequence[bytes], *, seconds: int, connections: int = 64, first: int = 0) -> Sent:
    """Send `requests` round and round, beginning with number `first`."""
    with tempfile.TemporaryDirectory() as scratch:
        script, file = Path(scratch, "script.lua"), Path(scratch, "requests")
        script.write_text(_WRK_SCRIPT)
        file.write_bytes(b"".join(b"%d\n%b" % (len(each), each) for each in requests))
        options = ["-t1", f"-c{connections}", f"-d{seconds}s", "--timeout=60s", f"-s{script}"]
        command = [require_program("wrk"), *options, url, "--", file, str(first), SERIAL]
        report = subprocess.check_output(command, text=True)
    answered, took, unit = re.findall(r"(\d+) requests in ([\d.]+)([sm])", report)[0]
    refused = sum(map(int, re.findall(r"Non-2xx or 3xx responses: (\d+)", report)))
    began_at = float(re.findall(r"began ([\d.]+)", report)[0])
    return Sent(began_at, float(took) * (60 if unit == "m" else 1), int(answered) - refused, refused)


def latencies(url: str, headers: Mapping[str, str], nginx: Nginx, *, seconds: int, rate: int = 100) -> list[float]:
    """Return each event's milliseconds to nginx, counted from when it was due, so that a stall hides nothing."""
    count, body, parts = seconds * rate, event(), urlsplit(url)
    due_at: dict[str, float] = {}
    arrived_at: dict[str, float] = {}

    def listen() -> None:
        nginx.datagrams.settimeout(30)
        while len(arrived_at) < count:
            id = nginx.datagrams.recv(512).split()[-1]
            arrived_at[id.decode()] = time.perf_counter()

    listener = threading.Thread(target=listen, daemon=True)
    listener.start()
    connection = HTTPConnection(parts.netloc, timeout=30)
    connection.connect()
    start = time.perf_counter()
    for number in range(count):
        due = start + number / rate
        time.sleep(max(0, due - time.perf_counter()))
        connection.send(request(url, body, headers))
        response = connection.response_class(connection.sock)
        response.begin()
        due_at[json.loads(response.read())["id"]] = due
    listener.join()
    connection.close()
    return [1000 * (arrived_at[id] - due) for id, due in due_at.items()]
