"""One connection to a broker, which may be anybody's server and is trusted with nothing."""

import asyncio
import os
import ssl
from typing import Self

from zajil.core.deliveries import AttemptCause
from zajil.destinations import handshakes
from zajil.destinations.base import Outcome

HANDSHAKE_BYTES = 32 * 2**10
READ_CHARGE = 256
"""What each read costs beside its bytes. A flood of tiny frames is little to read, and much to parse."""


class Failure(Exception):
    """The message is for the endpoint's owner to read."""

    def __init__(self, cause: AttemptCause, words: str) -> None:
        super().__init__(words)
        self.cause: AttemptCause = cause

    def outcome(self) -> Outcome:
        return Outcome(cause=self.cause, error=str(self))


class Closed(Failure):
    def __init__(self) -> None:
        advice = "If it always does, check whether it expects TLS, a client certificate or a password."
        super().__init__("connection", f"The broker closed the connection before it answered. {advice}")


class Stream(asyncio.StreamReader):
    """A broker that sends more than `allowance` is cut off. Both libraries would keep and parse whatever came."""

    writer: asyncio.StreamWriter

    def __init__(self) -> None:
        super().__init__()
        self.allowance = HANDSHAKE_BYTES
        self.has_certificate = False
        self._socket: asyncio.Transport | None = None

    @classmethod
    async def open(cls, address: str, port: int) -> Self:
        stream, loop = cls(), asyncio.get_running_loop()
        stream._socket, protocol = await loop.create_connection(
            lambda: asyncio.StreamReaderProtocol(stream), address, port
        )
        stream.writer = asyncio.StreamWriter(stream._socket, protocol, stream, loop)
        return stream

    @property
    def is_open(self) -> bool:
        return not (self.at_eof() or self.exception() or self.writer.is_closing())

    def feed_data(self, data: bytes) -> None:  # type: ignore[override]
        if self._charge(len(data)):
            super().feed_data(data)

    async def readexactly(self, n: int) -> bytes:
        self._charge(READ_CHARGE)
        return await super().readexactly(n)

    def _charge(self, cost: int) -> bool:
        self.allowance -= cost
        if self.allowance < 0:
            self.set_exception(Failure("connection", "The broker sent far more than an answer needs."))
            self.abort()
        return self.allowance >= 0

    def abort(self) -> None:
        """Free the socket now. A polite close would wait for a broker that may never read again."""
        if self._socket:
            self._socket.abort()

    def explain_end(self) -> Failure:
        """Say why the connection ended early."""
        error = self.exception()
        if isinstance(error, Failure):
            return error
        if isinstance(error, ssl.SSLError):
            # Under TLS 1.3, a broker that wants a client certificate says so only after the handshake.
            found = handshakes.from_words(reason(error), has_certificate=self.has_certificate)
            return (
                Failure(*found) if found else Failure("tls_handshake", f"The TLS connection failed: {reason(error)}.")
            )
        return Closed()


def reason(error: OSError) -> str:
    """The exception's own text can hold the address, which would map the operator's network for a customer."""
    if isinstance(error, ssl.SSLError):
        return (getattr(error, "reason", None) or "it was cut short").replace("_", " ").lower()
    return os.strerror(error.errno) if error.errno else "the connection closed"


def quoted(text: object) -> str:
    """Make a broker's own words fit for the log."""
    return "".join(filter(str.isprintable, str(text)[:300])).rstrip(".")
