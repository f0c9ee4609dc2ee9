"""Say in the database that this process runs, with which code and keys, and keep saying so."""

import asyncio
import os
import secrets
import socket
from contextlib import suppress

from sqlalchemy import Connection

from zajil import __version__
from zajil.core.clock import seconds_since_boot
from zajil.core.errors import ConfigError, Unavailable
from zajil.db import installation, master_keys, processes
from zajil.db.engines import schema
from zajil.db.engines.database import Database
from zajil.infra.crypto import Vault
from zajil.infra.logs import log

RENEWED_EVERY_SECONDS = 3
# The rest of the time is for a write that began just before the lease's end.
LEASE_SECONDS = processes.GONE_AFTER_SECONDS / 3
_LEAVING_SECONDS = 2


class Registration:
    """The others may retire a key once they count this process as gone.

    So it is also the database's `lease`: after a freeze or an outage, the process joins again before it writes.
    """

    def __init__(self, db: Database, vault: Vault, role: str) -> None:
        self._db, self._vault = db, vault
        self.process = processes.Process(
            id=secrets.token_hex(8),
            host=socket.gethostname(),
            pid=os.getpid(),
            role=role,
            version=__version__,
            schema_revision=schema.latest(),
            writes_under=vault.key_id,
            holds=vault.key_ids,
        )
        self.lease_ends_at = 0.0
        self._refusal: str | None = None

    async def join(self) -> None:
        """Raises `ConfigError` if its keys do not suit the database or the running processes."""
        began = seconds_since_boot()
        await self._db.write(self._join)
        self.lease_ends_at = began + LEASE_SECONDS

    def has_lapsed(self) -> bool:
        return seconds_since_boot() > self.lease_ends_at

    async def renew(self) -> None:
        """Raises `Unavailable`. Each caller tries for itself, since an earlier try may hang on a dead connection."""
        began = seconds_since_boot()
        try:
            await self._db.write_without_lease(self._beat)
        except ConfigError as error:
            if self._refusal != str(error):
                log.error("the master keys changed while this process was away", error=str(error))
            self._refusal, self.lease_ends_at = str(error), min(began, self.lease_ends_at)
            # The reason names hosts, and callers with no key read this.
            raise Unavailable("This process's master keys no longer suit the database. Its log says why.") from None
        self._refusal, self.lease_ends_at = None, max(began + LEASE_SECONDS, self.lease_ends_at)

    async def leave(self) -> None:
        """Call this after the process's last write."""
        if self._db.is_shared and self.lease_ends_at:
            with suppress(Unavailable, TimeoutError):
                async with asyncio.timeout(_LEAVING_SECONDS):
                    await self._db.write_without_lease(lambda conn: processes.remove(conn, self.process.id))

    def _beat(self, conn: Connection) -> None:
        if self.has_lapsed() or not processes.beat_if_running(conn, self.process.id):
            self._join(conn)

    def _join(self, conn: Connection) -> None:
        master_keys.begin_writing(conn, self._vault, is_shared=self._db.is_shared)
        installation.add_token_secret_if_none(conn, self._vault)
        if self._db.is_shared:
            processes.add(conn, self.process)
