"""Read a request's body within two limits: its own size, and the memory that all such bodies take together."""

import asyncio
from types import TracebackType
from typing import Self

from starlette.requests import ClientDisconnect, Request

from zajil.domain.errors import Overloaded, TooLarge, TooSlow

MAX_BODY = 5 * 2**20

# Parsing and storing a body takes a few times its size.
_BYTES_AT_ONCE = 12 * 2**20
_READ_SECONDS = 30


class BodyBudget:
    """Refusing early is what keeps memory bounded when more arrives than can be committed."""

    def __init__(self) -> None:
        self.left = _BYTES_AT_ONCE

    def hold(self, request: Request) -> "HeldBody":
        return HeldBody(self, request)


class HeldBody:
    """A context manager. What `read` gives is counted against the budget until the block ends."""

    __slots__ = ("_budget", "_charged", "_request")

    def __init__(self, budget: BodyBudget, request: Request) -> None:
        self._budget = budget
        self._request = request
        self._charged = 0

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        self._budget.left += self._charged

    async def read(self) -> bytes:
        # The HTTP parser has already refused a length that is not a number.
        if int(self._request.headers.get("content-length", 0)) > MAX_BODY:
            raise _too_large()
        # Most bodies come in one piece. Until the first, nothing is held, so there is nothing to time.
        chunk, more = await self._receive(size=0)
        if not more:
            return chunk
        body = bytearray(chunk)
        try:
            async with asyncio.timeout(_READ_SECONDS):
                while more:
                    chunk, more = await self._receive(size=len(body))
                    body += chunk
        except TimeoutError:
            raise TooSlow(f"The body did not arrive within {_READ_SECONDS} s. Send it again.") from None
        return bytes(body)

    async def _receive(self, *, size: int) -> tuple[bytes, bool]:
        message = await self._request.receive()
        if message["type"] == "http.disconnect":
            raise ClientDisconnect
        # Charged as it arrives, so that announcing a large body and sending none of it holds nothing.
        self._charge(size + len(message["body"]))
        return message["body"], message["more_body"]

    def _charge(self, size: int) -> None:
        if size > MAX_BODY:
            raise _too_large()
        more = size - self._charged
        if more > self._budget.left:
            raise Overloaded("Zajil has more requests in hand than it can hold. Nothing was stored: try again shortly.")
        self._budget.left -= more
        self._charged += more


def _too_large() -> TooLarge:
    return TooLarge("The body is over 5 MiB. Send less at once, or a link in place of a large payload.")
