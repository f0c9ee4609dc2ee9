"""The endpoints that this worker has sent to lately. An entry is valid for one version of its account."""

from collections import deque
from collections.abc import Iterable, Sequence
from functools import partial
from random import Random
from time import monotonic

from cachetools import LRUCache, TTLCache
from sqlalchemy import Connection

from zajil.core.profiles import Profiles
from zajil.engine.deliver.endpoint import Endpoint
from zajil.engine.deliver.queries import load_endpoints
from zajil.engine.queue.endpoint_limits import EndpointLimits
from zajil.infra.crypto import Vault
from zajil.infra.logs import log

CACHED_BYTES = 32 * 2**20
MOST_CACHED = 3_200
"""An entry takes kilobytes once it has been used. Endpoints that are sent to less often are read again in batches."""
_SMALL_BYTES = 32 * 2**10
_LARGE_AT_ONCE = 4
_UNREADABLE_KEPT, _UNREADABLE_FOR_SECONDS = 10_000, 60


class EndpointCache:
    """Only transactions that write use it, so it is never used from two threads at once."""

    def __init__(self, profiles: Profiles, vault: Vault, chance: Random) -> None:
        self.profiles, self._vault, self._chance = profiles, vault, chance
        self.cached: LRUCache[str, Endpoint] = LRUCache(CACHED_BYTES, getsizeof=_weight)
        # The account's version at which each could not be read. An entry expires, so the warning is repeated.
        self._unreadable: TTLCache[str, int] = TTLCache(_UNREADABLE_KEPT, _UNREADABLE_FOR_SECONDS)
        self._held_until: deque[float] = deque(maxlen=_UNREADABLE_KEPT)

    def count_unreadable(self) -> int:
        """Roughly how many endpoints have deliveries that wait for another release. Any thread may ask."""
        now = monotonic()
        return sum(until > now for until in self._held_until.copy())

    def current(self, conn: Connection, wanted: Iterable[EndpointLimits]) -> dict[str, Endpoint]:
        """Return these endpoints as they are now. The deliveries of one that is left out wait for a later claim.

        One is left out if this process does not know its profile or one of its settings, or if too many large ones
        need loading at once.
        """
        found, stale = {}, []
        for limits in wanted:
            endpoint = self.cached.get(limits.endpoint_id)
            if endpoint and endpoint.version == limits.version:
                found[limits.endpoint_id] = endpoint
            elif self._unreadable.get(limits.endpoint_id) != limits.version:
                stale.append(limits)
        if stale:
            # One may have been given a new URL since its limits were read.
            loaded = {id: it for id, it in self._load(conn, stale).items() if not it.awaiting_verification}
            self.cached.update(loaded)
            found |= loaded
        return found

    def _load(self, conn: Connection, stale: Sequence[EndpointLimits]) -> dict[str, Endpoint]:
        """Load few large ones, or an account with more than the cache holds would have megabytes read in each cycle."""
        versions = {it.endpoint_id: it.version for it in stale}

        def hold(id: str, reason: str) -> None:
            if id not in self._unreadable:
                self._held_until.append(monotonic() + _UNREADABLE_FOR_SECONDS)
            self._unreadable[id] = versions.pop(id)
            log.warning("deliveries wait: their endpoint's settings cannot be read", endpoint_id=id, error=reason)

        load = partial(load_endpoints, conn, profiles=self.profiles, vault=self._vault, on_unreadable=hold)
        loaded = load(list(versions), most_bytes=_SMALL_BYTES)
        large = [it for it in stale if it.endpoint_id in versions and it.endpoint_id not in loaded]
        self._chance.shuffle(large)
        one_for_each_account = list({it.account_id: it.endpoint_id for it in large}.values())
        return loaded | load(one_for_each_account[:_LARGE_AT_ONCE])


def _weight(endpoint: Endpoint) -> int:
    return max(endpoint.cached_bytes, CACHED_BYTES // MOST_CACHED)
