"""Remove the rows of what was deleted, a little at a time, so that no size of deletion holds up publishing."""

from collections.abc import Callable
from contextlib import suppress
from typing import Protocol

from sqlalchemy import Connection

from zajil.core.clock import Micros
from zajil.core.errors import Conflict, Unavailable
from zajil.core.roles import Scope
from zajil.db import private_endpoints
from zajil.engine import endpoint_queries as secrets
from zajil.engine import events, originals, removal, usage
from zajil.journal import audit
from zajil.manage.accounts import queries
from zajil.manage.endpoints import queries as endpoints
from zajil.manage.transactions import Caller

BATCH = 250
_PASSES_BEFORE_ANSWERING = 10


class _Deletable(Protocol):
    @property
    def id(self) -> str: ...

    @property
    def deleted_at(self) -> Micros | None: ...


def require_unused(existing: _Deletable | None, noun: str) -> None:
    if existing is None:
        return
    if existing.deleted_at is not None:
        raise Conflict(
            f"A deleted {noun} with this id is still being erased. Try again shortly.",
            field="id",
            code="being_erased",
        )
    raise Conflict(
        f"The {noun} {existing.id!r} already exists. Use it, or choose another id.",
        field="id",
        code="already_exists",
    )


async def begin(caller: Caller, erase_some: Callable[[Connection, str], bool], id: str) -> None:
    """Erase a small thing before answering, so that its id is free at once. The erasure job finishes a large one."""
    with suppress(Unavailable):
        for _ in range(_PASSES_BEFORE_ANSWERING):
            if not await caller.write(lambda tx: erase_some(tx.conn, id)):
                return


def erase_some(conn: Connection) -> bool:
    """One pass over whatever is marked as deleted. Like the two below, it returns whether more may be left."""
    if endpoint_ids := endpoints.deleted_ids(conn, Scope(), limit=1):
        erase_some_of_endpoint(conn, endpoint_ids[0])
    elif account_id := queries.first_deleted(conn):
        erase_some_of_account(conn, account_id)
    else:
        return False
    return True


def erase_some_of_endpoint(conn: Connection, id: str) -> bool:
    if not endpoints.lock_if_deleted(conn, id):
        return False
    # It may be private only for as long as its deliveries are there, and one may finish while they are removed.
    is_private = bool(private_endpoints.among(conn, [id]))
    if is_private and not usage.catch_up(conn):
        return True
    if removal.remove_some_of_endpoint(conn, id, limit=BATCH) == BATCH or (is_private and not usage.catch_up(conn)):
        return True
    secrets.erase_all(conn, id)
    endpoints.remove(conn, id)
    return False


def erase_some_of_account(conn: Connection, id: str) -> bool:
    if not queries.lock_if_deleted(conn, id):
        return False
    if endpoint_ids := endpoints.deleted_ids(conn, Scope(id), limit=10):
        for endpoint_id in endpoint_ids:
            if erase_some_of_endpoint(conn, endpoint_id):
                break
        return True
    if event_ids := events.some_of_account(conn, id, limit=BATCH):
        # Its own endpoints are gone by now, so these deliveries are to endpoints for all accounts.
        events.lock(conn, event_ids)
        if removal.remove_some_of_events(conn, event_ids, limit=BATCH) < BATCH:
            events.remove(conn, event_ids)
        return True
    if original_ids := originals.some_of_account(conn, id, limit=BATCH):
        originals.remove(conn, original_ids)
        return True
    if audit.anonymise_some(conn, id, limit=BATCH) == BATCH:
        return True
    if queries.remove_some_contents(conn, id, limit=BATCH):
        return True
    if not usage.catch_up(conn):
        return True
    queries.remove(conn, id)
    return False
