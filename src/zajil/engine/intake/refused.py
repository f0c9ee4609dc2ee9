"""Keep refused requests. Anyone can send one, so each source has its own room, and a full one costs no writes."""

import json
from base64 import b64decode, b64encode
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict

from cachetools import TTLCache
from sqlalchemy import Connection

from zajil.core.clock import SECOND, Clock, Micros
from zajil.core.errors import Unavailable
from zajil.db.engines.database import Database
from zajil.engine.intake.arrival import work_on
from zajil.engine.intake.inbound import queries
from zajil.engine.intake.source_cache import Found
from zajil.engine.log import refused_requests, seen
from zajil.engine.log.events import StoredEvent
from zajil.engine.log.refused_requests import LARGEST, RefusedRow
from zajil.infra.batcher import GroupCommit
from zajil.infra.crypto import Vault
from zajil.providers import ADAPTERS
from zajil.providers.adapter import Adapter, Refusal, Request
from zajil.providers.forwarding import worth_keeping
from zajil.providers.proofs import receive

# Another process, or retention, may have made room since.
_ROOM_TRUSTED_FOR = 5 * SECOND
_SOURCES_REMEMBERED = 10_000


class RefusedRequestKeeper:
    def __init__(self, db: Database, clock: Clock, vault: Vault) -> None:
        self._db, self._vault = db, vault
        self._room: TTLCache[str, int] = TTLCache(_SOURCES_REMEMBERED, _ROOM_TRUSTED_FOR, timer=clock.now)
        self._writes = GroupCommit[tuple[RefusedRow, bytes], int](
            self._write, most=LARGEST, weigh=lambda it: len(it[1]), owner=lambda it: it[0].source_id
        )

    async def keep(self, row: RefusedRow, adapter: Adapter, request: Request) -> None:
        """Return once it is on disk, or cannot be. The sender waits, so the body stays within its memory allowance."""
        if row.size <= min(LARGEST, self._room.get(row.source_id, LARGEST)):
            sealed = await work_on(request, lambda: _seal(self._vault, adapter, request))
            with suppress(Unavailable):
                self._room[row.source_id] = await self._writes.submit((row, sealed))

    def forget_room(self, source_id: str) -> None:
        self._room.pop(source_id, None)

    async def _write(self, refused: Sequence[tuple[RefusedRow, bytes]]) -> list[int]:
        await self._db.require_room()
        return await self._db.write(refused_requests.add_what_fits, refused)


def size_of(request: Request) -> int:
    return len(request.url) + sum(len(name + value) for name, value in request.headers.items()) + len(request.body)


def _seal(vault: Vault, adapter: Adapter, request: Request) -> bytes:
    kept = worth_keeping(adapter, adapter.without_token(request))
    return vault.seal(json.dumps(asdict(kept) | {"body": b64encode(kept.body).decode()}))


def open_refused(vault: Vault, sealed: bytes) -> Request:
    fields = json.loads(vault.open(sealed))
    return Request(**fields | {"body": b64decode(fields["body"])})


def erase_refused_copies(conn: Connection, vault: Vault, erased: Sequence[StoredEvent], *, now: Micros) -> None:
    """Remove whatever these events' sources refused earlier that may have been a first try at one of them.

    A resend's bytes may differ. So a request stays only if it now verifies, and all of its events are yet to be taken.
    """
    oldest_first = sorted(erased, key=lambda it: it.created_at)
    last_taken = {(it.account_id, it.source_id): it.created_at for it in oldest_first if it.source_id}
    for (account_id, source_id), taken_at in last_taken.items():
        source = queries.source(conn, source_id)
        if source and (kept := refused_requests.before(conn, source.account_id, source_id, taken_at)):
            found = Found(queries.with_credentials(conn, source.adapter, source_id, now=now), source, vault)
            copies = [row.id for row in kept if not _holds_only_new_events(conn, found, row, account_id, now)]
            refused_requests.remove(conn, source.account_id, source_id, copies)


def _holds_only_new_events(conn: Connection, found: Found, row: RefusedRow, account_id: str, now: Micros) -> bool:
    if not (found.rows and found.rows[0].adapter in ADAPTERS and (sealed := refused_requests.sealed(conn, row.id))):
        return False
    try:
        _, accepted = receive(found.proofs, open_refused(found.vault, sealed), source_id=row.source_id, now=row.at)
    except Refusal:
        return False
    keys = [event.dedupe_key for event in accepted.events]
    names = [(account_id, f"source:{row.source_id}:{key}") for key in keys]
    return all(keys) and not seen.remembered(conn, names, now=now)
