"""One connection to one origin, and the libcurl handle that speaks over it."""

import asyncio
import os
import socket
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import pycurl

from zajil.core.addresses import Reach
from zajil.destinations.base import Message, Tls
from zajil.destinations.http.slow_body import SlowBody

NO_SOCKET = -1
# libcurl's codes for which pycurl has no name.
E_WEIRD_SERVER_REPLY = 8
E_TOO_LARGE = 100

# libcurl would read 300 KiB, in one call. Many such replies at once hold up the loop for most of a second.
HEAD_BYTES_READ = 32 * 2**10
# An idle connection keeps libcurl's buffer for sending, and its last body and headers if they are small.
_SMALL = 16 * 2**10
# It waits for nothing, since the socket is shut. This only bounds how long a surprise could hold up the loop.
_LONGEST_EMPTYING_MS = 20
_BUFFER_FOR_LARGE_BODIES = 64 * 2**10
# A name with no value stops libcurl from adding that header itself, and leaves a message's own alone.
_NOT_BY_DEFAULT = (b"Expect:", b"Accept:", b"Content-Type:", b"User-Agent:")


class Route(NamedTuple):
    """Messages share connections only if they have the same route, since an open one is not checked again."""

    origin: str
    internal: bool
    tls: Tls | None = None

    @property
    def has_certificate(self) -> bool:
        return bool(self.tls and self.tls.certificate)


class Ending(NamedTuple):
    """Why an exchange did not end well: libcurl's code and words, or those of one of our own limits."""

    code: int
    words: str = ""


class UnsafeHeader(Exception):
    pass


class Cache:
    """A libcurl pool and name cache. An empty one is reused: pycurl 7.49 leaks 256 bytes for each one made."""

    def __init__(self) -> None:
        self.share = pycurl.CurlShare()
        self.share.setopt(pycurl.SH_SHARE, pycurl.LOCK_DATA_CONNECT)
        self.share.setopt(pycurl.SH_SHARE, pycurl.LOCK_DATA_DNS)
        self._pinned: str | None = None

    def pin(self, name: str, addresses: Sequence[str]) -> list[str]:
        """Return the `RESOLVE` entries that leave only these addresses for this `host:port`."""
        entries = [f"-{self._pinned}"] if self._pinned else []
        self._pinned = name if addresses else None
        if addresses:
            entries.append(f"{name}:" + ",".join(f"[{each}]" if ":" in each else each for each in addresses))
        return entries


class Connection:
    """Each has a libcurl pool and name cache of its own, which hold this one connection and its checked addresses.

    So it is known before a request whether a look-up is needed, libcurl cannot choose another connection, and it
    never searches through the connections of other hosts or of requests that hang.
    """

    def __init__(self, route: Route, *, authorities: str | None, spare_caches: list[Cache]) -> None:
        self.route = route
        self.socket = NO_SOCKET
        """Set between exchanges, while the connection is open."""
        self.ended: asyncio.Future[Ending | None] | None = None
        """Set during an exchange."""
        self.reads = 0
        self.through_tunnel = False
        self.head = bytearray()
        self.body = b""
        self.overran = False
        """Whether more came than the first reply had announced. libcurl drops it, and says so only in its trace."""
        self.asked = False
        """Whether a request has been written, be it only for a tunnel."""
        self.certificate_asked_for = False
        """Whether the server asked for a client certificate. Many then refuse it by closing, with no alert."""
        self.handshake_accepted = False
        """Whether the server went on with the handshake after it had the client's certificate, or lack of one."""
        self.traced = True
        """Only the first exchange is, where it costs little beside connecting."""
        self.dialler: Dialler | None = None
        self._method = "POST"
        self._target = ""
        self._reply_bytes = 0
        self._holds_large_body = self._holds_large_headers = False

        self._spare_caches = spare_caches
        self._cache = spare_caches.pop() if spare_caches else Cache()
        self.curl = pycurl.Curl()
        setopt = self.curl.setopt
        setopt(pycurl.SHARE, self._cache.share)
        setopt(pycurl.URL, route.origin)
        # libcurl would take a proxy from the environment, and the guard would then see only the proxy's address.
        setopt(pycurl.PROXY, "")
        setopt(pycurl.HTTP_VERSION, pycurl.CURL_HTTP_VERSION_1_1)
        setopt(pycurl.HTTP_CONTENT_DECODING, False)
        setopt(pycurl.NOSIGNAL, True)
        setopt(pycurl.UPLOAD_BUFFERSIZE, _SMALL)
        setopt(pycurl.HEADERFUNCTION, self._keep_head)
        setopt(pycurl.WRITEFUNCTION, self._keep_body)
        setopt(pycurl.OPENSOCKETFUNCTION, self._open_socket)
        setopt(pycurl.DEBUGFUNCTION, self._read_trace)
        setopt(pycurl.VERBOSE, True)
        if authorities:
            setopt(pycurl.CAINFO, authorities)
            self.curl.unsetopt(pycurl.CAPATH)
        if tls := route.tls:
            # Sessions are cached for all connections, and a resumed one skips both sides' certificates.
            setopt(pycurl.SSL_SESSIONID_CACHE, False)
            if tls.certificate and tls.key:
                setopt(pycurl.SSLCERT_BLOB, tls.certificate.encode())
                setopt(pycurl.SSLKEY_BLOB, tls.key.encode())

    def trust_only(self, ca: str) -> None:
        self.curl.unsetopt(pycurl.CAINFO)
        self.curl.setopt(pycurl.CAINFO_BLOB, ca.encode())

    def dial_with(self, dialler: "Dialler") -> None:
        """Let the next exchange open sockets. Set `dialler` to `None` after it."""
        self.dialler = dialler
        self.curl.setopt(pycurl.SOCKOPTFUNCTION, dialler.adopt)
        if entries := self._cache.pin(f"{dialler.host}:{dialler.port}", dialler.addresses):
            self.curl.setopt(pycurl.RESOLVE, entries)

    def load(self, message: Message, target: str, slow_body: SlowBody | None = None) -> None:
        """Make `message` the next request. Raises `UnsafeHeader`."""
        setopt = self.curl.setopt
        lines = _header_lines(message)
        setopt(pycurl.HTTPHEADER, lines)
        self._holds_large_headers = sum(map(len, lines)) > _SMALL
        self._reply_bytes = message.reply_bytes
        if slow_body:
            slow_body.give_to(self.curl)
        else:
            # libcurl reads the body where it lies, without a copy.
            setopt(pycurl.POSTFIELDS, message.body)
        if len(message.body) > _SMALL:
            self._holds_large_body = True
            setopt(pycurl.UPLOAD_BUFFERSIZE, _BUFFER_FOR_LARGE_BODIES)
        if target != self._target:
            # As part of the URL, it would be normalised.
            setopt(pycurl.REQUEST_TARGET, target)
            self._target = target
        if message.method != self._method:
            setopt(pycurl.CUSTOMREQUEST, message.method)
            self._method = message.method

    def begin_request(self, *_addresses: object) -> int:
        """The tunnel is ready. What has been read so far is the proxy's reply, not the receiver's."""
        self.through_tunnel = True
        self.head.clear()
        return pycurl.PREREQFUNC_OK

    def may_have_missed_a_reply(self, ending: Ending | None) -> bool:
        """Whether the receiver reset the connection with the request unread, as one that answers early does."""
        code = ending and ending.code
        return code == pycurl.E_SEND_ERROR or (code == pycurl.E_RECV_ERROR and self._holds_large_body)

    def unload(self) -> None:
        self.head.clear()
        self.body = b""
        self.reads = 0
        if self.traced:
            self._stop_tracing()
        if self._holds_large_headers:
            self.curl.unsetopt(pycurl.HTTPHEADER)
        if self._holds_large_body:
            self._holds_large_body = False
            self.curl.setopt(pycurl.POSTFIELDS, b"")

    def close(self) -> None:
        self.head.clear()
        self._stop_tracing()
        if (descriptor := self.curl.getinfo(pycurl.ACTIVESOCKET)) != NO_SOCKET:
            self._empty_cache(descriptor)
        empty = self.curl.getinfo(pycurl.ACTIVESOCKET) == NO_SOCKET
        self.curl.close()
        if empty:
            self._spare_caches.append(self._cache)
        else:
            self._cache.share.close()

    def _empty_cache(self, descriptor: int) -> None:
        """libcurl has no call that closes one connection. But it closes one that it finds dead, and gets no other."""
        borrowed = socket.socket(fileno=descriptor)
        with suppress(OSError):
            borrowed.shutdown(socket.SHUT_RDWR)
        borrowed.detach()
        self.curl.setopt(pycurl.TIMEOUT_MS, _LONGEST_EMPTYING_MS)
        with suppress(pycurl.error):
            self.curl.perform()

    def _read_trace(self, kind: int, text: bytes) -> None:
        if kind == pycurl.INFOTYPE_HEADER_OUT:
            self.asked = True
        elif kind == pycurl.INFOTYPE_TEXT:
            if text.startswith(b"Excess found"):
                self.overran = True
            elif b"TLS handshake" in text:
                self._follow_handshake(text)

    def _follow_handshake(self, line: bytes) -> None:
        if b"Client hello" in line:
            # An earlier handshake was the proxy's.
            self.certificate_asked_for = self.handshake_accepted = False
        elif b"Request CERT" in line:
            self.certificate_asked_for = True
        elif b"Newsession Ticket" in line or line.startswith(b"TLSv1.2 (IN), TLS handshake, Finished"):
            self.handshake_accepted = True

    def _stop_tracing(self) -> None:
        self.traced = False
        self.curl.setopt(pycurl.VERBOSE, False)

    def _keep_head(self, line: bytes) -> int | None:
        if len(self.head) + len(line) > HEAD_BYTES_READ:
            return 0
        self.head += line
        return None

    def _keep_body(self, piece: bytes) -> int | None:
        self.body += piece
        if len(self.body) <= self._reply_bytes:
            return None
        self.body = self.body[: self._reply_bytes]
        return 0

    def _open_socket(self, _purpose: int, address: Any) -> socket.socket | int:
        # When a reused connection turns out to be closed, libcurl silently sends the same bytes on a new one.
        # That would repeat a nonce and skip the look-up, so it gets no socket.
        opened = self.dialler and self.dialler.open(address.family, address.addr[0])
        return opened or pycurl.SOCKET_BAD


class Dialler:
    """Opens the sockets of one new connection. The guard stands here too, on the very address that is dialled."""

    def __init__(
        self,
        host: str,
        port: int,
        addresses: Sequence[str],
        *,
        reach: Reach,
        may_open: Callable[[int], bool],
        on_open: Callable[[int], None],
    ) -> None:
        self.host, self.port, self.addresses = host, port, addresses
        self.opened = 0
        self.os_error: int | None = None
        self._reach, self._may_open, self._on_open = reach, may_open, on_open
        self._original: socket.socket | None = None

    def open(self, family: int, address: str) -> socket.socket | None:
        if not (self._reach.permits(address) and self._may_open(self.opened)):
            return None
        try:
            self._original = socket.socket(family, socket.SOCK_STREAM | getattr(socket, "SOCK_NONBLOCK", 0))
        except OSError as error:
            self.os_error = error.errno
            return None
        self.opened += 1
        return self._original

    def adopt(self, descriptor: int, _purpose: int) -> int:
        """pycurl hands libcurl a duplicate of the socket, and one that child processes would inherit."""
        if self._original:
            self._original.close()
        os.set_inheritable(descriptor, False)
        self._on_open(descriptor)
        return pycurl.SOCKOPT_OK


def _header_lines(message: Message) -> list[bytes]:
    # "Name;" is how libcurl is asked for an empty value.
    lines = [
        f"{name}: {value}" if value.strip(" \t") else f"{name};"
        for headers in (message.headers, message.private_headers)
        for name, value in headers.items()
    ]
    block = "\n".join(lines).encode(errors="surrogateescape")
    encoded = block.split(b"\n") if lines else []
    # libcurl sends whatever it is given, so a line break would begin another header.
    if len(encoded) != len(lines) or b"\r" in block or b"\0" in block:
        raise UnsafeHeader
    encoded += _NOT_BY_DEFAULT
    return encoded
