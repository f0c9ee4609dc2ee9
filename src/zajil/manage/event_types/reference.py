"""The catalogue as anyone may read it: no type that is private, flagged or archived, and no downgrade."""

import asyncio
from collections import defaultdict
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from zajil.core.profiles import BUILT_IN, Profile
from zajil.core.roles import Actor, Scope
from zajil.db import installation
from zajil.manage.event_types import queries
from zajil.manage.event_types.queries import Summary
from zajil.manage.transactions import Transaction, Transactions

if TYPE_CHECKING:
    from zajil.manage.event_types.specs.exporting import Described

_ANYONE = Actor("anyone", "viewer", Scope(sees_private=False))
# No account has this id, so strangers spend no account's share of the database, nor the operator's.
_SHARE = "(anyone)"


@dataclass(frozen=True)
class Reference:
    catalogue_version: int | None
    summaries: list[Summary]
    versions: dict[str, list["Described"]]
    openapi: dict[str, Any]
    openapi_json: bytes


class PublicCatalogue:
    """It is written once for each change of the catalogue, so a visit costs one small query."""

    def __init__(self, transactions: Transactions, profile: Profile, brand_name: str | None) -> None:
        # What is passed through is a provider's request, and no event of the catalogue.
        self.profile = BUILT_IN["standard"] if profile.passes_through else profile
        self._title = f"{brand_name} webhooks" if brand_name else "Webhooks"
        self._caller = transactions.caller(_ANYONE, _SHARE)
        self._latest: tuple[int | None, asyncio.Future[Reference]] | None = None
        self._reading = asyncio.Lock()

    async def read(self) -> Reference:
        async with self._reading:
            version = await self._caller.read(_catalogue_version)
            if self._latest is None or self._latest[0] != version:
                described = await self._caller.read(_public_versions)
                self._latest = version, asyncio.ensure_future(asyncio.to_thread(self._write, version, described))
            _, writing = self._latest
        # A stranger's request may be cancelled at any time, and the next must not begin the work again.
        return await asyncio.shield(writing)

    def _write(self, catalogue_version: int | None, described: list["Described"]) -> Reference:
        from zajil.core.documents import to_json
        from zajil.manage.event_types.specs.exporting import write_openapi

        versions = defaultdict(list)
        for each in described:
            versions[each.name].append(each)
        summaries = [Summary(name, first.description, private=False) for name, (first, *_) in versions.items()]
        openapi = write_openapi(described, self.profile, title=self._title)
        return Reference(catalogue_version, summaries, dict(versions), openapi, to_json(openapi).encode())


def _catalogue_version(tx: Transaction) -> int | None:
    row = installation.get(tx.conn)
    return row.catalogue_version if row else None


def _public_versions(tx: Transaction) -> list["Described"]:
    from zajil.manage.event_types.specs.exporting import Described

    types = {row.name: row for row in queries.in_use(tx.conn, tx.actor.scope)}
    return [
        Described(
            name=row.name,
            description=type.description,
            version=row.number,
            has_others=type.history.newest > 1,
            is_current=row.number == type.history.current,
            sunset_date=row.sunset_date,
            schema_json=row.schema_json,
            example_json=row.example_json,
        )
        for row in queries.every_version(tx.conn)
        if (type := types.get(row.name))
    ]
