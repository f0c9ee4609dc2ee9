"""Where the benchmark's deliveries go: nginx, a slow receiver, and one that never answers."""

import socket
import subprocess
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from tests.support.programs import free_port, require_program

_NGINX = """
daemon off;
master_process off;
pid {directory}/nginx.pid;
events {{ worker_connections 4096; }}
http {{
    client_body_temp_path {directory}; proxy_temp_path {directory}; fastcgi_temp_path {directory};
    uwsgi_temp_path {directory}; scgi_temp_path {directory};
    client_max_body_size 0;
    keepalive_requests 100000000;
    log_format arrival '$msec';
    log_format id '$http_webhook_id';
    server {{
        listen 127.0.0.1:{port} backlog=2048;
        location /counted {{ access_log {directory}/arrivals arrival buffer=64k flush=50ms; return 204; }}
        location /timed {{ access_log syslog:server=127.0.0.1:{log_port} id; return 204; }}
    }}
}}
"""
_LOG_LINE = len("1700000000.000\n")


class Nginx:
    """Logs the time of each request to `counted_url`. For `timed_url` it sends a datagram, which can be timed
    more finely than its log's milliseconds."""

    def __init__(self, directory: Path) -> None:
        self._arrivals = directory / "arrivals"
        self.datagrams = socket.socket(type=socket.SOCK_DGRAM)
        self.datagrams.bind(("127.0.0.1", 0))
        port = free_port()
        self.counted_url, self.timed_url = (f"http://127.0.0.1:{port}/{path}" for path in ("counted", "timed"))
        conf = directory / "nginx.conf"
        conf.write_text(_NGINX.format(directory=directory, port=port, log_port=self.datagrams.getsockname()[1]))
        self._process = subprocess.Popen([require_program("nginx"), "-c", conf, "-e", directory / "nginx.log"])
        wait_for_port(port)

    def count(self) -> int:
        return self._arrivals.stat().st_size // _LOG_LINE

    def last_arrival(self) -> float:
        with self._arrivals.open() as log:
            log.seek((self.count() - 1) * _LOG_LINE)
            return float(log.readline())

    def close(self) -> None:
        self._process.terminate()
        self._process.wait()
        self.datagrams.close()


class SlowReceiver(ThreadingHTTPServer):
    """Answers after 200 ms."""

    request_queue_size = 2048

    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), _SlowRequest)
        self.counted_url = f"http://127.0.0.1:{self.server_port}/"
        self.answered_at: list[float] = []
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def count(self) -> int:
        return len(self.answered_at)

    def last_arrival(self) -> float:
        return self.answered_at[-1]

    def close(self) -> None:
        self.shutdown()
        self.server_close()


class _SlowRequest(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    server: SlowReceiver

    def do_POST(self) -> None:
        self.rfile.read(int(self.headers["Content-Length"]))
        time.sleep(0.2)
        self.wfile.write(b"HTTP/1.1 204 No Content\r\n\r\n")
        self.server.answered_at.append(time.time())


@contextmanager
def hanging_url() -> Iterator[str]:
    """The kernel completes each connection, and nothing ever reads from it."""
    with socket.create_server(("127.0.0.1", 0), backlog=4096) as listening:
        yield f"http://127.0.0.1:{listening.getsockname()[1]}/"


def wait_for_port(port: int) -> None:
    for _ in range(3000):
        with socket.socket() as probe:
            if probe.connect_ex(("127.0.0.1", port)) == 0:
                return
        time.sleep(0.01)
    raise TimeoutError(f"Nothing came up on port {port}")
