"""Bound the connections that the API holds, so that a crowd can take neither its memory nor its time."""

import asyncio
import json
import time
from collections import OrderedDict
from typing import Any, cast

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

_IDLE_SECONDS = 1.0
# Answered at once, a client that ignores Retry-After would keep the whole process busy refusing it.
_REFUSAL_DELAY_SECONDS = 1.0

_PROBLEM = json.dumps(
    {
        "type": "about:blank",
        "title": "Service Unavailable",
        "status": 503,
        "code": "overloaded",
        "detail": "Zajil has more connections than it can hold. Nothing was stored: try again shortly.",
    }
).encode()
_REFUSAL = (
    b"HTTP/1.1 503 Service Unavailable\r\nRetry-After: 1\r\nConnection: close\r\n"
    b"Content-Type: application/problem+json\r\nContent-Length: %d\r\n\r\n%b" % (len(_PROBLEM), _PROBLEM)
)


class Admission:
    """Makes the protocol for each new connection. uvicorn's own limit would answer with no `Retry-After`."""

    def __init__(self, *, most: int, most_refused: int) -> None:
        self.room = most
        self.room_to_refuse = most_refused
        self.idle_since: OrderedDict[_Admitted, float] = OrderedDict()

    def __call__(self, **options: Any) -> asyncio.Protocol:
        if self.room <= 0 and not self._close_longest_idle():
            return _Refused(self)
        return _Admitted(self, **options)

    def _close_longest_idle(self) -> bool:
        for connection, since in self.idle_since.items():
            if time.monotonic() - since < _IDLE_SECONDS:
                break
            del self.idle_since[connection]
            connection.shutdown()
            return True
        return False


class _Admitted(HttpToolsProtocol):
    def __init__(self, admission: Admission, **options: Any) -> None:
        super().__init__(**options)
        self._admission = admission
        admission.room -= 1
        admission.idle_since[self] = time.monotonic()

    def on_headers_complete(self) -> None:
        self._admission.idle_since.pop(self, None)
        super().on_headers_complete()

    def on_response_complete(self) -> None:
        super().on_response_complete()
        if not self.transport.is_closing():
            self._admission.idle_since[self] = time.monotonic()

    def connection_lost(self, exc: Exception | None) -> None:
        self._admission.room += 1
        self._admission.idle_since.pop(self, None)
        super().connection_lost(exc)


class _Refused(asyncio.Protocol):
    """Drops what it is sent, since closing on unread bytes would reset the connection and lose the answer."""

    def __init__(self, admission: Admission) -> None:
        self._admission = admission

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.Transport, transport)
        self._admission.room_to_refuse -= 1
        delay = _REFUSAL_DELAY_SECONDS if self._admission.room_to_refuse >= 0 else 0
        self._timer = asyncio.get_running_loop().call_later(delay, self._answer)

    def _answer(self) -> None:
        self._transport.write(_REFUSAL)
        self._transport.close()

    def connection_lost(self, exc: Exception | None) -> None:
        self._admission.room_to_refuse += 1
        self._timer.cancel()
