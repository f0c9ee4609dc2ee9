"""Every read and every change in `manage` is a function that takes a `Transaction`. A `Caller` runs it."""

from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any, Concatenate, ParamSpec, Protocol, TypeAlias, TypeVar

from sqlalchemy import Connection

from zajil.core.clock import Micros
from zajil.core.ids import Ids
from zajil.core.roles import Actor
from zajil.db.engines.database import Database
from zajil.engine import Wakeup, Wakeups
from zajil.infra.crypto import Vault
from zajil.journal import Journal
from zajil.manage import readings
from zajil.manage.readings import Reading, ReadingLog

P = ParamSpec("P")
T = TypeVar("T")


@dataclass(slots=True)
class Transaction:
    """Changes that are given the same one commit together or not at all.

    After a lost race the function runs again with a new one, so any effect outside the database goes in `after_commit`.
    """

    conn: Connection
    actor: Actor
    now: Micros
    ids: Ids
    vault: Vault
    journal: Journal
    _wakeups: Wakeups
    audited: list[tuple[str, dict[str, Any]]] = field(default_factory=list)
    """The action and the details of each entry that it has added to the audit log."""
    _effects: list[Callable[[], object]] = field(default_factory=list)
    _readings: list[Reading] = field(default_factory=list)

    def audit(self, action: str, account_id: str | None, target: str, /, **details: Any) -> None:
        """See `Journal.audit`. For an edit, give `changes=changes.between(...)` of the views before and after."""
        self.journal.audit(self.conn, self.actor, action, account_id, target, **details)
        self.audited.append((action, details))

    def audit_payloads(self, event_ids: Collection[str]) -> None:
        """Call this wherever the data of these events is shown, in any form. It concerns only staff."""
        if self.actor.is_staff and event_ids:
            self._readings += readings.of_events(self.conn, event_ids)

    def audit_reading(self, action: str, account_id: str | None, target: str, /, **details: Any) -> None:
        """As `audit_payloads`, for customers' data that is not one of their events."""
        if self.actor.is_staff:
            self._readings.append(Reading(action, account_id, target, details))

    def after_commit(self, effect: Callable[[], object]) -> None:
        self._effects.append(effect)

    def wake(self, endpoints: Iterable[Wakeup]) -> None:
        """Tell the workers, after the commit, that these endpoints may have deliveries to send."""
        self.after_commit(partial(self._wakeups.wake, list(endpoints)))


Work: TypeAlias = Callable[Concatenate[Transaction, P], T]


class IdempotencyKey(Protocol):
    event_id: str | None

    def claim(self, tx: Transaction) -> None:
        """Take the key or renew the claim on it. Raise if another request has it."""

    def keep(self, tx: Transaction, result: object) -> None:
        """Store the reply that this result makes."""


@dataclass(frozen=True)
class Transactions:
    """Makes callers."""

    db: Database
    vault: Vault
    journal: Journal
    wakeups: Wakeups

    @cached_property
    def reading_log(self) -> ReadingLog:
        return ReadingLog(self.db, self.journal)

    def caller(self, actor: Actor, account_id: str | None = None) -> "Caller":
        """`account_id` is the account that the request is about. It matters if the actor covers every account."""
        return Caller(actor, actor.scope.account_id or account_id, self)


@dataclass(frozen=True)
class Caller:
    """Runs transactions as one actor, within one account's share of the database."""

    actor: Actor
    account_id: str | None
    _transactions: Transactions
    key: IdempotencyKey | None = None

    async def read(self, work: Work[P, T], /, *args: P.args, **kwargs: P.kwargs) -> T:
        def run(conn: Connection) -> tuple[Transaction, T]:
            return (tx := self._begin(conn)), work(tx, *args, **kwargs)

        ended, result = await self._transactions.db.admin_read(self.account_id, run)
        await self._transactions.reading_log.record(self.actor, ended._readings)
        return result

    async def change(self, work: Work[P, T], /, *args: P.args, **kwargs: P.kwargs) -> T:
        """Make the one change that a request asks for. Its result is the reply, and is stored with the key, if any."""

        def change_and_keep(tx: Transaction) -> T:
            result = work(tx, *args, **kwargs)
            if self.key:
                self.key.keep(tx, result)
            return result

        return await self.write(change_and_keep)

    async def claim_key(self, *, event_id: str) -> None:
        """Call this before sending an event outside any transaction, so that a concurrent repeat sends none.

        The stored reply is then erased with that event.
        """
        if self.key:
            self.key.event_id = event_id
            await self.write(lambda tx: None)

    async def write(self, work: Work[P, T], /, *args: P.args, **kwargs: P.kwargs) -> T:
        """Commit one step of work that is too large, or waits too long, for a single transaction."""

        def run(conn: Connection) -> tuple[Transaction, T]:
            tx = self._begin(conn)
            if self.key:
                self.key.claim(tx)
            return tx, work(tx, *args, **kwargs)

        committed, result = await self._transactions.db.admin_write(self.account_id, run)
        for effect in committed._effects:
            effect()
        await self._transactions.reading_log.record(self.actor, committed._readings)
        return result

    async def require_room(self) -> None:
        """Call this before adding many rows. It raises `Unavailable` while the disk is full."""
        await self._transactions.db.require_room()

    def _begin(self, conn: Connection) -> Transaction:
        given, journal = self._transactions, self._transactions.journal
        return Transaction(conn, self.actor, journal.clock.now(), journal.ids, given.vault, journal, given.wakeups)
