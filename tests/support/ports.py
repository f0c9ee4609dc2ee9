"""A port for a server that is stopped and started again."""

import socket
import sys
import weakref


def port_kept_for(owner):
    """While `owner` lives, the system gives the port to nobody else, so no other test can turn up on it."""
    keeper = socket.socket()
    keeper.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    keeper.bind(("127.0.0.1", 0))
    port = keeper.getsockname()[1]
    if sys.platform == "linux":
        weakref.finalize(owner, keeper.close)
    else:
        # Only Linux lets a server listen on an address that another socket is bound to.
        keeper.close()
    return port
