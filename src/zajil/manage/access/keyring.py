"""Find who holds an API key. Known keys are cached briefly, and the rest are read from the database in batches."""

import asyncio
import hmac
import math
import time
from collections.abc import Awaitable, Callable
from typing import NamedTuple, TypeAlias

from cachetools import FIFOCache

from zajil.core.clock import MINUTE, Clock, Micros, rfc3339
from zajil.core.errors import Unauthorized, Unavailable
from zajil.core.roles import Actor, Scope
from zajil.db.engines.database import Database
from zajil.infra.crypto import fingerprint
from zajil.manage.access import queries


class _Known(NamedTuple):
    actor: Actor
    expires_at: Micros | None
    read_at: float
    """When the read that last found it began."""


_Holders: TypeAlias = dict[str, _Known]

# How long a key is cached. A key that was deleted through another process may work here for this long.
_TRUSTED_SECONDS = 1.0
# Past this, a key is read again while it is still trusted, so that no request of a busy key waits.
_FRESH_SECONDS = 0.5
# The pause after a read that met an unknown key. It bounds what guessing costs the database, at any rate of guesses.
_PAUSE_SECONDS = 0.02
_MOST_KEYS = 20_000
# A key's last use is stored again only once the stored one is this old.
_USE_PRECISION: Micros = MINUTE


class Keyring:
    def __init__(
        self, db: Database, clock: Clock, operator_key: str, *, now: Callable[[], float] = time.monotonic
    ) -> None:
        self._db = db
        self._clock = clock
        self._now = now
        self.operator = Actor("operator", "operator", key_hash=fingerprint(operator_key))
        self._seen: FIFOCache[str, _Known] = FIFOCache(_MOST_KEYS)
        self._uses: dict[str, Micros] = {}
        """The last uses that are not stored yet, by key id."""
        self._forgot_at = -math.inf
        # There are two queues, so that keys which have worked here never wait behind guesses.
        self._rereads = _BatchedReads(self._read, now, pause_seconds=0)
        self._first_reads = _BatchedReads(self._read, now, pause_seconds=_PAUSE_SECONDS)

    async def identify(self, key: str) -> Actor:
        return await self.identify_hash(fingerprint(key))

    async def identify_hash(self, hash: str) -> Actor:
        if actor := self.recall(hash):
            return actor
        reads = self._rereads if self.has_seen(hash) else self._first_reads
        # Shielded, since others wait for the same read.
        if known := (await asyncio.shield(reads.ask(hash, begun_after=self._trusted_after()))).get(hash):
            self._require_unexpired(known.expires_at)
            return known.actor
        raise Unauthorized("This key is not known, or was deleted. Check it, or make a new one.")

    def recall(self, hash: str) -> Actor | None:
        """Return the key's holder if that needs no waiting."""
        try:
            actor, expires_at, read_at = self._seen[hash]
        except KeyError:
            return self.operator if hmac.compare_digest(hash, self.operator.key_hash) else None
        age = self._now() - read_at
        if age >= _TRUSTED_SECONDS or read_at <= self._forgot_at:
            return None
        self._require_unexpired(expires_at)
        if age >= _FRESH_SECONDS:
            self._rereads.ask(hash, begun_after=read_at)
        return actor

    def has_seen(self, hash: str) -> bool:
        return hash in self._seen

    def forget(self) -> None:
        """Call this after deleting a key. It outdates the cache, and any read that is under way."""
        self._forgot_at = self._now()

    async def store_uses(self) -> None:
        """If this fails, each key's next read finds its stored use as old as before, and notes it again."""
        uses, self._uses = self._uses, {}
        if uses:
            await self._db.write(queries.store_uses, uses)

    def _require_unexpired(self, expires_at: Micros | None) -> None:
        if expires_at is not None and expires_at <= self._clock.now():
            raise Unauthorized(f"This key expired at {rfc3339(expires_at)}. Make a new one.")

    def _trusted_after(self) -> float:
        return max(self._forgot_at, self._now() - _TRUSTED_SECONDS)

    async def _read(self, hashes: set[str], began_at: float) -> _Holders:
        rows = await self._db.read(queries.keys_with_hashes, list(hashes))
        holders = {row.hash: _Known(_holder_of(row), row.expires_at, began_at) for row in rows}
        self._note_uses(rows)
        for hash in hashes:
            if hash in holders:
                self._seen[hash] = holders[hash]
            else:
                self._seen.pop(hash, None)
        return holders

    def _note_uses(self, keys: list[queries.KeyRow]) -> None:
        """A key is read only because it is in use, so noting that here costs a request nothing."""
        now = self._clock.now()
        for key in keys:
            if now - (key.last_used_at or 0) >= _USE_PRECISION and (key.expires_at is None or now < key.expires_at):
                self._uses[key.id] = now


def _holder_of(key: queries.KeyRow) -> Actor:
    scope = Scope(key.account_id, key.endpoint_id)
    return Actor(key.id, key.role, scope, key.hash, key_is_from_portal=bool(key.from_portal))


class _Batch:
    holders: asyncio.Task[_Holders]
    began_at: float | None = None

    def __init__(self) -> None:
        self.hashes: set[str] = set()


class _BatchedReads:
    """One read at a time. Whatever is asked for meanwhile goes into the next."""

    def __init__(
        self, read: Callable[[set[str], float], Awaitable[_Holders]], now: Callable[[], float], *, pause_seconds: float
    ) -> None:
        self._read = read
        self._now = now
        self._pause_seconds = pause_seconds
        self._resume_at = 0.0
        self._one_at_a_time = asyncio.Lock()
        self._reading: _Batch | None = None
        self._next: _Batch | None = None

    def ask(self, hash: str, *, begun_after: float) -> asyncio.Task[_Holders]:
        reading = self._reading
        if reading and hash in reading.hashes and reading.began_at is not None and reading.began_at > begun_after:
            return reading.holders
        if self._next is None:
            self._next = _Batch()
            self._next.holders = asyncio.create_task(self._run(self._next))
            # Nobody waits for a refresh. If it fails, the key runs out, and the next request meets the fault.
            self._next.holders.add_done_callback(lambda task: task.cancelled() or task.exception())
        if len(self._next.hashes) >= _MOST_KEYS:
            raise Unavailable("Too many keys are waiting to be checked. Try again shortly.", code="overloaded")
        self._next.hashes.add(hash)
        return self._next.holders

    async def _run(self, batch: _Batch) -> _Holders:
        async with self._one_at_a_time:
            if (pause := self._resume_at - time.monotonic()) > 0:
                await asyncio.sleep(pause)
            self._reading, self._next = batch, None
            batch.began_at = self._now()
            try:
                holders = await self._read(batch.hashes, batch.began_at)
            finally:
                self._reading = None
            if len(holders) < len(batch.hashes):
                self._resume_at = time.monotonic() + self._pause_seconds
            return holders
