"""One request and its reply, as a handler sees them, and the bytes of a reply's head."""

import re
from collections.abc import Awaitable, Callable, Hashable, Iterable
from http import HTTPStatus
from typing import TYPE_CHECKING
from urllib.parse import unquote

import httptools
from starlette.responses import Response

from zajil.core.errors import ZajilError
from zajil.web.server import refusals
from zajil.web.server.body import Body
from zajil.web.server.limits import UNCOUNTED_BYTES
from zajil.web.server.problems import problem_from
from zajil.web.server.shares import ANONYMOUS, Tenant

if TYPE_CHECKING:
    from zajil.web.server.connection import Connection

# An unread body up to this size is read and dropped, to keep the connection. After a larger one it is closed.
_WORTH_SKIPPING = 64 * 1024
_NO_BODY = (204, 304)
STATUS_LINES = {status.value: f"HTTP/1.1 {status.value} {status.phrase}\r\n".encode() for status in HTTPStatus}
CONTINUE = b"HTTP/1.1 100 Continue\r\n\r\n"
CLOSE = b"connection: close\r\n"

_NAME = re.compile(rb"[!#$%&'*+.^_`|~0-9A-Za-z-]+")
_NOT_IN_A_VALUE = re.compile(rb"[\x00-\x08\x0a-\x1f\x7f]")
_FRAMING = (b"content-length", b"transfer-encoding", b"connection")


class Exchange:
    started = False
    """The reply's head is written."""
    finished = False
    explain: Callable[[ZajilError], Response] = staticmethod(problem_from)
    """How a refusal is worded for this caller."""
    _invited = False
    _chunked = False

    def __init__(
        self,
        connection: "Connection",
        method: str,
        target: bytes,
        version: str,
        headers: list[tuple[bytes, bytes]],
        keep_alive: bool,
    ) -> None:
        self.connection = connection
        self.method = method
        self.version = version
        self.headers = headers
        """Names are in lower case."""
        first_values = dict(reversed(headers))
        self.header = header = first_values.get
        """Return the first value under a name in lower case, or `None`."""
        self.keep_alive = keep_alive and version == "1.1"
        if target[:1] == b"/":
            self.raw_path, _, self.query = target.partition(b"?")
        else:
            url = httptools.parse_url(target)
            self.raw_path, self.query = url.path or b"/", url.query or b""
        path = self.raw_path.decode("ascii")
        self.path = unquote(path) if "%" in path else path
        if version not in ("1.1", "1.0") or method == "CONNECT":
            raise refusals.Malformed("Zajil speaks HTTP/1.1, and is no proxy.")
        if version == "1.1" and b"host" not in first_values:
            raise refusals.Malformed("An HTTP/1.1 request needs a Host header.")
        if len(first_values) < len(headers) and sum(name == b"host" for name, _ in headers) > 1:
            raise refusals.Malformed("A request may have only one Host header.")
        if header(b"transfer-encoding") is None:
            # The parser has already refused a length that is not a number.
            self.body = Body(int(header(b"content-length") or 0))
        elif version == "1.1" and [v.lower() for name, v in headers if name == b"transfer-encoding"] == [b"chunked"]:
            self.body = Body(None)
        else:
            raise refusals.Malformed("The only Transfer-Encoding that Zajil reads is chunked, in HTTP/1.1.")

    def admit(self, tenant: Tenant) -> None:
        """Count the connection, and with it the body and the reply, against a tenant. Raises `Overloaded`.

        While the connection is anonymous, its handler may be cancelled at any time, to make room.
        """
        if self.connection.tenant != tenant:
            self.connection.move_to(tenant)

    def read(self, limit: int, *, tenant: Tenant = None, source: Hashable = None) -> Awaitable[bytes]:
        """Return the whole body. Raises `TooLarge`, `TooSlow`, `Overloaded` or `ClientDisconnect`.

        An anonymous caller's body counts against the `tenant` and the `source` that it is sent to, if any.
        """
        server, caller = self.connection.server, self.connection.tenant
        if caller is not ANONYMOUS:
            return self.body.read(server.keyed_bodies, caller, limit, self._ask_for_body)
        self.body.source = source
        return self.body.read(server.keyless_bodies, tenant, limit, self._ask_for_body)

    async def disconnected(self) -> None:
        """Return once the caller has gone, or the reply is finished. Meanwhile the connection may be evicted.

        A caller that has sent another request ahead is not being read, so its going is not seen. Wait with a deadline.
        """
        while not (self.finished or self.connection.has_ended):
            await self.connection.wait_on_caller()

    def respond(self, status: int, headers: bytes, body: bytes) -> None:
        """Send a whole reply. `headers` are lines that each end in CRLF, and are not checked."""
        is_large = len(body) > UNCOUNTED_BYTES and self.method != "HEAD"
        # Any other method has had its effect by now, so its answer cannot be turned into a refusal.
        if is_large and not self.connection.hold_reply(len(body), refusable=self.method == "GET"):
            self.connection.server.on_refusal()
            self.refuse(refusals.over_share("the memory for replies"))
            return
        if status in _NO_BODY:
            self.connection.write(self._head(status, headers, b""))
        else:
            head = self._head(status, headers, b"content-length: %d\r\n" % len(body))
            self.connection.write(head if self.method == "HEAD" else head + body)
        self.finished = True

    def send(self, response: Response) -> None:
        self.respond(response.status_code, header_lines(response.raw_headers), bytes(response.body))

    def refuse(self, error: ZajilError) -> None:
        self.send(self.explain(error))

    def start_stream(self, status: int, headers: bytes) -> None:
        """HTTP/1.0 has no chunks, so there the end of the connection ends the reply."""
        self._chunked = self.version == "1.1"
        self.connection.write(self._head(status, headers, b"transfer-encoding: chunked\r\n" if self._chunked else b""))

    async def stream(self, piece: bytes) -> None:
        """Return once the caller has made room for more. Raises `ConnectionError` if it has gone."""
        if piece and self.method != "HEAD":
            self.connection.hold_reply(len(piece), refusable=False)
            self.connection.write(b"%x\r\n%b\r\n" % (len(piece), piece) if self._chunked else piece)
        await self.connection.drain()

    def end_stream(self) -> None:
        if self._chunked and self.method != "HEAD":
            self.connection.write(b"0\r\n\r\n")
        self.finished = True

    def _head(self, status: int, headers: bytes, framing: bytes) -> bytes:
        body, server = self.body, self.connection.server
        if server.draining.is_set():
            self.keep_alive = False
        if not body.whole:
            # A caller that waits to be asked for its body may now send it or not, and there is no telling which.
            if body.announced is None or body.announced > _WORTH_SKIPPING or body.dropped or self._awaits_invitation():
                self.keep_alive = False
            self.connection.skip_body(body)
        self.started = True
        line = STATUS_LINES.get(status) or b"HTTP/1.1 %d \r\n" % status
        return b"".join((line, server.date_line, headers, framing, b"\r\n" if self.keep_alive else CLOSE + b"\r\n"))

    def _awaits_invitation(self) -> bool:
        expects = (self.header(b"expect") or b"").lower() == b"100-continue"
        return expects and not self._invited and self.version == "1.1"

    def _ask_for_body(self) -> None:
        if self._awaits_invitation():
            self._invited = True
            self.connection.write(CONTINUE)
        self.connection.steer_reading()


def header_lines(headers: Iterable[tuple[bytes, bytes]]) -> bytes:
    """Those that frame the reply are left out, since the server writes them itself."""
    lines = []
    for name, value in headers:
        if not _NAME.fullmatch(name) or _NOT_IN_A_VALUE.search(value):
            raise ValueError(f"The header {name!r} holds a character that HTTP forbids.")
        if name.lower() not in _FRAMING:
            lines.append(b"%b: %b\r\n" % (name, value))
    return b"".join(lines)


def closing_reply(response: Response) -> bytes:
    """Return a whole reply, for a connection that is then closed."""
    head = STATUS_LINES[response.status_code] + header_lines(response.raw_headers) + CLOSE
    return b"%bcontent-length: %d\r\n\r\n%b" % (head, len(response.body), bytes(response.body))
