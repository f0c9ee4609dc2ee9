"""What the server holds at most, and how long it waits. docs/isolation.md explains how they are shared."""

from dataclasses import dataclass

from zajil.infra.settings.model import IDLE_TIMEOUT_SECONDS

MAX_HEAD_BYTES = 64 * 1024
MAX_HEADERS = 256
MAX_PIPELINED = 32
# A connection may buffer about this much in each direction without it counting against any limit.
UNCOUNTED_BYTES = 16 * 1024

# The largest body that each kind of request may have.
MAX_BODY = 5 * 2**20
MAX_MANAGEMENT_BODY = 2**20
# Anyone at all may post to the console's public pages.
MAX_ANONYMOUS_BODY = 2**14


@dataclass(frozen=True, slots=True, kw_only=True)
class Limits:
    connections: int = 1024
    refused_connections: int = 1024
    """How many connections beyond those may be kept open until their refusal is sent."""
    body_bytes: int = 15 * 2**20
    """Callers with a key share this much, and anonymous ones as much again. Parsing takes a few times more."""
    reply_bytes: int = 30 * 2**20

    head_seconds: float = 10
    first_byte_seconds: float = 10
    body_seconds: float = 30
    reply_seconds: float = 60
    idle_seconds: float = IDLE_TIMEOUT_SECONDS
    """Longer than common proxies keep an idle connection, so that they never send on one as it closes."""
    linger_seconds: float = 10
    """For how long a refused upload is read and dropped. Closing on unread bytes would lose the answer."""
    stale_seconds: float = 1
    """A request that has waited this long on its client may be evicted for a newer one of the same tenant."""
    refusal_seconds: float = 1
    """Refused at once, a client that ignores Retry-After would keep the whole process busy refusing it."""
    grace_seconds: float = 5
    tick_seconds: float = 0.5
    """Deadlines are checked this often, all together, which spares each request a timer."""
