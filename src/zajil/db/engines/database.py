"""What both databases offer: transactions, migration, the time and notifications."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import ClassVar, Concatenate, ParamSpec, Protocol, TypeVar

from sqlalchemy import Connection

from zajil.core.clock import Clock
from zajil.core.errors import Unavailable
from zajil.db.engines.query_limiter import QueryLimiter

P = ParamSpec("P")
T = TypeVar("T")

ADMIN_READS_AT_ONCE = 2


class OutOfTime(Exception):
    """An engine stopped an `admin_read` at its deadline."""


class Lease(Protocol):
    def has_lapsed(self) -> bool: ...

    async def renew(self) -> None:
        """Raises `Unavailable`."""


class Database(ABC):
    """Runs a function of a connection as one transaction. A fault of the database raises `Unavailable`.

    `write` and `read` are for Zajil's own work: publishing, sending, checking keys, probes and background jobs.
    Management requests use `admin_write` and `admin_read`, which may take only a few connections and so leave the
    rest to that work. Their `account_id` names the account that the query is queued under; `None` is the operator.
    """

    is_shared: ClassVar[bool] = False
    """Whether other processes may use it at the same time: more of Zajil's, or an application with an outbox."""

    report_seconds: float = 10

    write_failed = False
    """Set by a failed write, for the readiness check: a full disk still answers reads."""

    pooled = False
    """Whether a connection pooler stands in between. No notification gets through one."""

    epoch = 0
    """This process's epoch while it is a worker. Its writes are marked with it, so that an eviction can end them."""

    lease: Lease | None = None
    """What this process must hold in order to write."""

    def __init__(self, *, admin_writes_at_once: int) -> None:
        self._admin_reads = QueryLimiter(ADMIN_READS_AT_ONCE)
        self._admin_writes = QueryLimiter(admin_writes_at_once)

    async def write(self, work: Callable[Concatenate[Connection, P], T], *args: P.args, **kwargs: P.kwargs) -> T:
        """Return once the commit is on disk. After losing a race, `work` is run again from its start."""
        try:
            if self.lease and self.lease.has_lapsed():
                await self.lease.renew()
            return await self._write(lambda conn: work(conn, *args, **kwargs))
        except Unavailable:
            self.write_failed = True
            raise

    async def write_without_lease(self, work: Callable[[Connection], T]) -> T:
        """For renewing or ending the lease itself."""
        return await self._write(work)

    async def read(self, work: Callable[Concatenate[Connection, P], T], *args: P.args, **kwargs: P.kwargs) -> T:
        """Run `work` on one snapshot, without holding up any write."""
        return await self._read(lambda conn: work(conn, *args, **kwargs))

    async def admin_write(
        self,
        account_id: str | None,
        work: Callable[Concatenate[Connection, P], T],
        /,
        *args: P.args,
        **kwargs: P.kwargs,
    ) -> T:
        """Wait for the account's turn, then write. Raises `Overloaded` if the wait is too long."""
        return await self._admin_writes.run(account_id, lambda: self.write(work, *args, **kwargs))

    async def admin_read(
        self,
        account_id: str | None,
        work: Callable[Concatenate[Connection, P], T],
        /,
        *args: P.args,
        **kwargs: P.kwargs,
    ) -> T:
        """Wait for the account's turn, then read for `report_seconds` at most."""
        try:
            return await self._admin_reads.run(
                account_id, lambda: self._read_with_deadline(lambda conn: work(conn, *args, **kwargs))
            )
        except OutOfTime:
            raise Unavailable(
                f"The database could not answer this within {self.report_seconds:g} s. "
                "Narrow it, to one endpoint or a shorter time."
            ) from None

    async def require_room(self) -> None:  # noqa: B027
        """Raise `Unavailable` if the disk is too full for more events, where that can be known."""

    async def close(self) -> None:
        await self._admin_reads.close()
        await self._admin_writes.close()
        await self._close()

    @abstractmethod
    async def _read_with_deadline(self, work: Callable[[Connection], T]) -> T:
        """Stop the running statement after `report_seconds`, and raise `OutOfTime`."""

    @abstractmethod
    async def _write(self, work: Callable[[Connection], T]) -> T: ...

    @abstractmethod
    async def _read(self, work: Callable[[Connection], T]) -> T: ...

    @abstractmethod
    async def migrate(self) -> None:
        """Bring the schema up to date, or raise `ConfigError` and change nothing."""

    async def restructure(self, work: Callable[[Connection], T]) -> T:
        """Write with no limit on time, and in one process at a time. Whatever may migrate runs in this."""
        return await self.write(work)

    @abstractmethod
    async def _close(self) -> None: ...

    # The remaining methods matter only to a database that several processes share.

    async def align(self, clock: Clock) -> None:  # noqa: B027
        """Set the clock's offset, so that every process judges leases by the database's time.

        Also check the schema's revision. While this code may not use it, this and all transactions raise `Unavailable`.
        """

    async def connections_allowed(self) -> int | None:
        """How many connections all of Zajil's processes may open together, if that is known."""
        return None

    async def notify(self, message: str) -> None:  # noqa: B027
        """Send a message to the processes that listen. It may be lost."""

    async def listen(self, on_message: Callable[[str], None]) -> None:  # noqa: B027
        """Start listening, or check that listening goes on and start again if it does not."""
