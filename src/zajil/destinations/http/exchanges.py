"""Run libcurl's exchanges on the event loop.

`pycurl.AsyncCurlMulti` registers a socket with the loop and removes it again for every request, and takes several
turns of the loop over each. Here a socket stays registered for as long as its connection lives. That costs less,
and it shows at once when a receiver closes an idle connection or writes on it.
"""

import asyncio
import select
from collections.abc import Callable

import pycurl

from zajil.destinations.http.connection import E_TOO_LARGE, NO_SOCKET, Connection, Ending
from zajil.destinations.http.deadlines import Deadlines

TIMED_OUT = Ending(pycurl.E_OPERATION_TIMEDOUT)
ENDLESS = Ending(-1)
TOO_LONG = (ENDLESS.code, E_TOO_LARGE, pycurl.E_WRITE_ERROR)
"""The codes of a reply that was cut off: here, by libcurl or by its connection."""

# A connection bounds headers and the body. This bounds what is neither, such as a chunk's size line.
_MOST_READS = 1000
# libcurl waits up to 2 s for a receiver to finish closing TLS. Past this many, it stops waiting for the oldest.
_MOST_CLOSING = 16


class Exchanges:
    def __init__(self, *, on_disturbed: Callable[[Connection], None]) -> None:
        """`on_disturbed` must `close` an idle connection on which something has arrived."""
        self._on_disturbed = on_disturbed
        self._loop = asyncio.get_running_loop()
        self._starting: dict[Connection, None] = {}
        self._running: dict[pycurl.Curl, Connection] = {}
        self._owners: dict[int, Connection] = {}
        self._watched: dict[int, int] = {}
        # Sockets that libcurl has let go of, and may have closed. Each is kept or unwatched before the loop runs on.
        self._released: set[int] = set()
        self._deadlines = Deadlines[Connection](lambda connection: self._abort(connection, TIMED_OUT))
        self._timeouts_asked: list[int] = []
        self._timer: asyncio.TimerHandle | None = None
        # It also holds the parsed authorities and the TLS sessions, for all connections.
        self._multi = pycurl.CurlMulti()
        # Open connections are in pools of their own, so this counts only those that are being closed.
        self._multi.setopt(pycurl.M_MAX_TOTAL_CONNECTIONS, _MOST_CLOSING)
        self._multi.setopt(pycurl.M_SOCKETFUNCTION, self._on_interest)
        self._multi.setopt(pycurl.M_TIMERFUNCTION, self._timeouts_asked.append)

    async def run(self, connection: Connection, seconds: float) -> Ending | None:
        """Send the request that is loaded, and read the reply. Return `None` if that ended well."""
        ended: asyncio.Future[Ending | None] = self._loop.create_future()
        connection.ended = ended
        deadline = self._deadlines.add(connection, seconds)
        if not self._starting:
            self._loop.call_soon(self._start)
        self._starting[connection] = None
        try:
            return await ended
        except BaseException:
            self._abort(connection, TIMED_OUT)
            raise
        finally:
            self._deadlines.remove(connection, deadline)
            connection.ended = None

    def opened(self, connection: Connection, socket: int) -> None:
        """Note a new socket. It may have the number of one that libcurl closed a moment ago."""
        self._watch(socket, 0)
        self._released.discard(socket)
        self._owners[socket] = connection

    def resume(self, connection: Connection) -> None:
        """Go on with a body that has paused, unless its exchange has ended meanwhile."""
        if connection.curl in self._running:
            connection.curl.pause(pycurl.PAUSE_CONT)
            self._settle()

    def close(self, connection: Connection) -> None:
        self._stop_keeping(connection)
        connection.close()

    def shut_down(self) -> None:
        for connection in [*self._starting, *self._running.values()]:
            self._abort(connection, Ending(pycurl.E_ABORTED_BY_CALLBACK, "Zajil is stopping"))
        for socket in list(self._watched):
            self._watch(socket, 0)
        if self._timer:
            self._timer.cancel()
        self._multi.close()

    def _start(self) -> None:
        """Send all that one turn of the loop asked for in one call, which saves a third of the cost of each."""
        starting, self._starting = self._starting, {}
        for connection in starting:
            if connection.socket != NO_SOCKET:
                self._released.add(connection.socket)
                connection.socket = NO_SOCKET
            self._multi.add_handle(connection.curl)
            self._running[connection.curl] = connection
        if starting:
            self._act(pycurl.SOCKET_TIMEOUT, 0)

    def _stop_keeping(self, connection: Connection) -> None:
        self._watch(connection.socket, 0)
        connection.socket = NO_SOCKET

    def _on_interest(self, events: int, socket: int, _multi: object, _data: object) -> None:
        if events != pycurl.POLL_REMOVE:
            self._released.discard(socket)
            self._watch(socket, events)
        elif self._watched.get(socket) == pycurl.POLL_IN:
            self._released.add(socket)
        else:
            self._watch(socket, 0)

    def _watch(self, socket: int, events: int) -> None:
        changed = self._watched.get(socket, 0) ^ events
        if not changed:
            return
        if changed & events & pycurl.POLL_IN:
            self._loop.add_reader(socket, self._on_readable, socket)
        if changed & events & pycurl.POLL_OUT:
            self._loop.add_writer(socket, self._act, socket, pycurl.CSELECT_OUT)
        if changed & ~events & pycurl.POLL_IN:
            self._loop.remove_reader(socket)
        if changed & ~events & pycurl.POLL_OUT:
            self._loop.remove_writer(socket)
        if events:
            self._watched[socket] = events
        else:
            del self._watched[socket]

    def _on_readable(self, socket: int) -> None:
        connection = self._owners[socket]
        if connection.socket == socket:
            if connection.ended is None:
                self._on_disturbed(connection)
            else:
                # An exchange is about to start on it, or has ended and is yet to be read.
                self._stop_keeping(connection)
            return
        while True:
            self._act(socket, pycurl.CSELECT_IN)
            connection.reads += 1
            if connection.reads > _MOST_READS:
                self._abort(connection, ENDLESS)
            # uvloop reports a socket that was reset only once, and libcurl may need several reads to reach its end.
            if not (connection.curl in self._running and _is_reset(socket)):
                return

    def _act(self, socket: int, events: int) -> None:
        _, unfinished = self._multi.socket_action(socket, events)
        if unfinished < len(self._running):
            _, succeeded, failed = self._multi.info_read()
            for curl in succeeded:
                connection = self._end(curl, None)
                if (kept := curl.getinfo(pycurl.ACTIVESOCKET)) != NO_SOCKET:
                    connection.socket = kept
                    self._released.discard(kept)
                    self._watch(kept, pycurl.POLL_IN)
            for curl, code, words in failed:
                self._end(curl, Ending(code, words))
        self._settle()

    def _abort(self, connection: Connection, ending: Ending) -> None:
        if connection.curl in self._running:
            self._end(connection.curl, ending)
            self._settle()
        elif connection in self._starting:
            del self._starting[connection]
            _wake(connection, ending)

    def _end(self, curl: pycurl.Curl, ending: Ending | None) -> Connection:
        connection = self._running.pop(curl)
        self._multi.remove_handle(curl)
        _wake(connection, ending)
        return connection

    def _settle(self) -> None:
        """Do what libcurl asked for during the last call into it."""
        while self._released:
            self._watch(self._released.pop(), 0)
        if self._timeouts_asked:
            milliseconds = self._timeouts_asked[-1]
            self._timeouts_asked.clear()
            if self._timer:
                self._timer.cancel()
            self._timer = self._loop.call_later(milliseconds / 1000, self._on_timer) if milliseconds >= 0 else None

    def _on_timer(self) -> None:
        self._timer = None
        self._act(pycurl.SOCKET_TIMEOUT, 0)


def _is_reset(socket: int) -> bool:
    poll = select.poll()
    poll.register(socket, 0)
    return any(events & select.POLLERR for _, events in poll.poll(0))


def _wake(connection: Connection, ending: Ending | None) -> None:
    if connection.ended and not connection.ended.done():
        connection.ended.set_result(ending)
