"""Accounts' subscriptions and the catalogue, cached. Each carries a version, which the writer checks."""

from collections.abc import Sequence
from typing import NamedTuple

from cachetools import LRUCache
from sqlalchemy import Connection

from zajil.core.errors import NotFound
from zajil.core.matching import Subscriptions
from zajil.core.profiles import Profiles
from zajil.db import installation, privacy
from zajil.db.engines.database import Database
from zajil.engine.publish import queries
from zajil.engine.publish.catalogue import Catalogue, SchemaChecker
from zajil.infra.batcher import GroupCommit

CACHED_BYTES = 24 * 2**20
_ACCOUNTS_PER_READ = 64
# These estimate the memory that the objects take, apart from their text.
_BYTES_PER_ACCOUNT, _BYTES_PER_ENDPOINT, _BYTES_PER_ENTRY = 1_000, 400, 200


class AccountRoutes(NamedTuple):
    """What publishing needs to know of an account."""

    version: int
    max_events_per_second: float | None
    subscriptions: Subscriptions
    uid: str | None
    key: int


class SubscriptionCache:
    def __init__(self, db: Database, checker: SchemaChecker, profiles: Profiles) -> None:
        self._db = db
        self._profiles = profiles
        self._checker = checker
        self._reads = GroupCommit(self._read, most=_ACCOUNTS_PER_READ, owner=str)
        self.cached: LRUCache[str, AccountRoutes] = LRUCache(CACHED_BYTES, getsizeof=_size)
        self.catalogue = Catalogue({}, version=None, checker=checker)

    async def fresh(self, account_id: str) -> AccountRoutes:
        """Return the account as it stood at some moment after this call began, and refresh the catalogue too."""
        if (account := await self._reads.submit(account_id)) is None:
            raise NotFound.of("account", account_id)
        return account

    async def _read(self, account_ids: Sequence[str]) -> list[AccountRoutes | None]:
        known = {id: self.cached.get(id) for id in account_ids}
        current, self.catalogue = await self._db.read(self._refresh, known)
        for id, before in known.items():
            if id not in current:
                self.cached.pop(id, None)
            elif current[id] is not before:
                self.cached[id] = current[id]
        return [current.get(id) for id in account_ids]

    def _refresh(
        self, conn: Connection, known: dict[str, AccountRoutes | None]
    ) -> tuple[dict[str, AccountRoutes], Catalogue]:
        current = {}
        for id, version, rate, uid, key in queries.accounts(conn, known):
            account = known[id]
            if account is None or account.version != version:
                subscriptions = Subscriptions(queries.of_account(conn, id, self._profiles))
                account = AccountRoutes(version, rate, subscriptions, uid, key)
            current[id] = account
        catalogue, installed = self.catalogue, installation.get(conn)
        if installed and installed.catalogue_version != catalogue.version:
            shared = queries.for_all_accounts(conn, self._profiles)
            schemas, versioned = queries.catalogue(conn)
            catalogue = Catalogue(
                schemas,
                versioned=versioned,
                version=installed.catalogue_version,
                checker=self._checker,
                private=privacy.types(conn),
                tags_from=queries.tags_from(conn),
                for_all_accounts=Subscriptions(shared) if shared else None,
            )
        return current, catalogue


def _size(account: AccountRoutes) -> int:
    every = account.subscriptions.by_id.values()
    texts = (text for it in every for text in (*it.event_types, *it.groups, *it.source_ids, it.filter) if text)
    chosen = (type for it in every for type in it.event_versions or ())
    entries = sum(_BYTES_PER_ENTRY + len(text) for text in (*texts, *chosen))
    # An account that is larger than the cache is still cached, or each of its events would read it all again.
    return min(CACHED_BYTES, _BYTES_PER_ACCOUNT + _BYTES_PER_ENDPOINT * len(every) + entries)
