"""A TCP relay on loopback that can fail as a network does."""

import asyncio


class Relay:
    """Passes each connection on to `target_port`. Use it as an async context manager."""

    def __init__(self, target_port):
        self.target_port = target_port
        self.silent = False
        """While this is set, connections are accepted and all that is sent on them is dropped, for good."""
        self.on_request = None
        """Called with the client's end and each chunk from it, just before that chunk is passed on."""
        self.ends = set()

    async def __aenter__(self):
        self._server = await asyncio.get_running_loop().create_server(lambda: _Client(self), "127.0.0.1", 0)
        self.port = self._server.sockets[0].getsockname()[1]
        return self

    async def __aexit__(self, *_):
        self._server.close()
        self.cut()

    def cut(self):
        for end in list(self.ends):
            end.transport.abort()

    def fall_silent(self):
        """As when a machine loses power: nothing is answered, and nothing is closed."""
        self.silent = True
        for end in self.ends:
            end.deaf = True


class _End(asyncio.Protocol):
    def __init__(self, relay, peer=None):
        self.relay, self.peer = relay, peer
        self.deaf = relay.silent
        """Whether what comes in at this end is dropped."""

    def connection_made(self, transport):
        self.transport = transport
        self.relay.ends.add(self)

    def data_received(self, data):
        if not (self.deaf or self.peer.transport.is_closing()):
            self.peer.transport.write(data)

    def connection_lost(self, error):
        self.relay.ends.discard(self)
        if self.peer and not self.deaf:
            self.peer.transport.close()


class _Client(_End):
    def connection_made(self, transport):
        super().connection_made(transport)
        self._early = []
        if not self.deaf:
            self._connecting = asyncio.create_task(self._connect())

    async def _connect(self):
        loop = asyncio.get_running_loop()
        try:
            _, self.peer = await loop.create_connection(
                lambda: _End(self.relay, self), "127.0.0.1", self.relay.target_port
            )
        except OSError:
            self.transport.abort()
            return
        for data in self._early:
            self.data_received(data)
        if self.transport.is_closing():
            self.peer.transport.close()

    def data_received(self, data):
        if self.peer is None:
            self._early.append(data)
            return
        if self.relay.on_request:
            self.relay.on_request(self, data)
        super().data_received(data)
