"""Prove that a URL is the customer's: send it a signed challenge, which it must echo."""

import asyncio
import json
import secrets
import time
from contextlib import suppress
from dataclasses import dataclass, field, replace

from cachetools import LRUCache

from zajil.core.clock import DAY, HOUR, MINUTE, SECOND, Micros
from zajil.core.deliveries import Attempt, Delivery
from zajil.core.errors import Conflict, RateLimited, ZajilError
from zajil.core.events import Event
from zajil.core.roles import ZAJIL, Right
from zajil.engine import Endpoint
from zajil.journal import notices
from zajil.manage import lookups
from zajil.manage.accounts import queries as accounts
from zajil.manage.deliveries.commands import make_held_due
from zajil.manage.endpoints import holding, models, queries
from zajil.manage.endpoints.ping import EndpointTester, PingResult
from zajil.manage.endpoints.queries import EndpointRow, Unverified
from zajil.manage.endpoints.service import Endpoints
from zajil.manage.transactions import Caller, Transaction, Transactions

TYPE = "zajil.endpoint.verification"

# A receiver needs time to be given its secret, so a challenge is repeated. Each wait is three times the time so far.
_SHORTEST_WAIT, _WAIT_FACTOR, _REPEATED_FOR = 15 * SECOND, 3, DAY
# The admins are told when a challenge fails and the next is over this long after the first.
_NOTICED_WITHIN = HOUR
_AT_ONCE = 100
# Otherwise asking again and again would be a way to flood someone else's server.
_ASKED_IN_A_MINUTE = 20
# A worker cannot hand a job over during a pass.
_SECONDS_IN_A_PASS = 10


@dataclass(frozen=True)
class Verification:
    endpoints: Endpoints
    tester: EndpointTester
    transactions: Transactions
    _asked: LRUCache[tuple[str, Micros], int] = field(default_factory=lambda: LRUCache(10_000))
    """How many challenges each account has asked this process for, in each minute."""

    async def challenge(self, caller: Caller, id: str, *, is_scheduled: bool = False) -> PingResult:
        """The challenge is known only to this call, so no replay, test or published event can stand in for it."""
        challenge = secrets.token_hex(16)
        endpoint, delivery = await caller.read(self._prepare, id, challenge)

        if not is_scheduled:
            self._count_request(endpoint.account_id, delivery.queued_at)

        async def judge(attempt: Attempt) -> None:
            if attempt.succeeded and not _echoes(attempt.response_body, challenge):
                attempt.cause, attempt.error = "unverified", "The reply's body must be the value of data.challenge."
            elif attempt.succeeded:
                await self._release(caller, endpoint)

        return await self.tester.deliver(caller, endpoint, delivery, action="endpoint.challenged", judge=judge)

    async def before_approve(self, caller: Caller, id: str) -> None:
        row = await caller.read(lambda tx: lookups.endpoint(tx.conn, tx.actor.require(Right.OPERATE), id))
        if row.disabled_reason == "unverified":
            await make_held_due(caller, row.account_id, id)

    def approve(self, tx: Transaction, id: str, form: models.Approval) -> models.Endpoint:
        """Take the operator's word, for a receiver that cannot echo."""
        row = lookups.locked_endpoint(tx.conn, tx.actor.require(Right.OPERATE), id)
        if form.url not in (None, row.url):
            raise Conflict("The endpoint has another URL by now. Look at it again.", field="url", code="url_changed")
        _mark_verified(tx, row, "endpoint.approved")
        return self.endpoints.get(tx, id)

    async def send_due_challenges(self) -> bool:
        """Each account has one in flight at a time, and a slow receiver does not keep the others waiting."""
        caller, ends_at = self.transactions.caller(ZAJIL), time.monotonic() + _SECONDS_IN_A_PASS
        running: dict[str, asyncio.Task[None]] = {}
        async with asyncio.TaskGroup() as tasks:
            while time.monotonic() < ends_at:
                running = {account_id: task for account_id, task in running.items() if not task.done()}
                for due in await caller.read(_due, list(running)):
                    running[due.account_id] = tasks.create_task(self._send_due(due))
                if not running:
                    return False
                await asyncio.wait(running.values(), timeout=1, return_when=asyncio.FIRST_COMPLETED)
        return True

    async def release_all(self) -> bool:
        """Nothing waits for verification once the operator has turned it off."""
        caller = self.transactions.caller(ZAJIL)
        ids = await caller.read(lambda tx: queries.unverified_ids(tx.conn, limit=_AT_ONCE))
        for id in ids:
            await self.before_approve(caller, id)
            await caller.write(self.approve, id, models.Approval())
        return bool(ids)

    async def _send_due(self, due: Unverified) -> None:
        caller = self.transactions.caller(ZAJIL, due.account_id)
        if next_at := await caller.write(_postpone, due):
            # It may be a queue, which cannot echo, or have been deleted since.
            with suppress(ZajilError):
                await self.challenge(caller, due.id, is_scheduled=True)
            if due.challenge_at < due.unverified_since + _NOTICED_WITHIN <= next_at:
                with suppress(ZajilError):
                    await caller.write(_notify_if_unverified, due)

    def _count_request(self, account_id: str, now: Micros) -> None:
        minute = account_id, now // MINUTE
        self._asked[minute] = count = self._asked.get(minute, 0) + 1
        if count > _ASKED_IN_A_MINUTE:
            reason = f"This account may ask for {_ASKED_IN_A_MINUTE} challenges a minute. Wait, then ask again."
            raise RateLimited(reason, retry_after_seconds=(MINUTE - now % MINUTE) // SECOND + 1)

    def _prepare(self, tx: Transaction, id: str, challenge: str) -> tuple[Endpoint, Delivery]:
        row = lookups.endpoint_to_use(tx.conn, tx.actor.require(Right.MANAGE), id)
        if row.kind != "http":
            raise Conflict("Only an endpoint of the kind http can echo a challenge.", code="cannot_echo")
        # Code could send the challenge to another URL, or cancel it.
        endpoint = replace(self.tester.load(tx, row), transformation=None, awaiting_verification=False)
        data = {"challenge": challenge, "endpoint_id": id}
        if not endpoint.profile.scheme.enveloped:
            data["type"] = TYPE
        written = json.dumps(data, separators=(",", ":")).encode()
        event = Event(tx.ids.new("evt"), TYPE, tx.now, None, written, account_id=row.account_id)
        return endpoint, Delivery(tx.ids.new("dlv"), row.account_id, id, event, len(written), tx.now, row.key)

    async def _release(self, caller: Caller, answered: Endpoint) -> None:
        def is_awaited(row: EndpointRow) -> bool:
            """The URL may have changed during the request, or the id have passed to a new endpoint."""
            return row.awaiting_verification and (row.key, row.url) == (answered.key, answered.url)

        def release(tx: Transaction) -> None:
            if is_awaited(row := lookups.locked_endpoint(tx.conn, tx.actor.scope, answered.id)):
                _mark_verified(tx, row, "endpoint.verified")

        row = await caller.read(lambda tx: lookups.endpoint(tx.conn, tx.actor.scope, answered.id))
        if is_awaited(row):
            await make_held_due(caller, row.account_id, row.id)
            await caller.write(release)


def _echoes(body: bytes, challenge: str) -> bool:
    """A reply that merely contains it is no proof, since some servers show every request that they get."""
    with suppress(ValueError, RecursionError):
        if json.loads(body) in (challenge, {"challenge": challenge}):
            return True
    return body.strip() == challenge.encode()


def _mark_verified(tx: Transaction, row: EndpointRow, action: str) -> None:
    queries.change(tx.conn, row.id, **holding.verified(row), updated_at=tx.now)
    tx.audit(action, row.account_id, row.id)
    tx.wake([(row.account_id, row.id)])


def _due(tx: Transaction, busy_accounts: list[str]) -> list[Unverified]:
    return queries.challenges_due(tx.conn, now=tx.now, but_for=busy_accounts, limit=_AT_ONCE - len(busy_accounts))


def _postpone(tx: Transaction, due: Unverified) -> Micros | None:
    """Return when the next challenge would come, or `None` if another process has taken this one."""
    next_at = tx.now + max(_SHORTEST_WAIT, _WAIT_FACTOR * (tx.now - due.unverified_since))
    is_repeated = next_at < due.unverified_since + _REPEATED_FOR
    is_taken = queries.postpone_challenge_if_unchanged(tx.conn, due, until=next_at if is_repeated else None)
    return next_at if is_taken else None


def _notify_if_unverified(tx: Transaction, due: Unverified) -> None:
    accounts.hold(tx.conn, due.account_id)
    row = lookups.endpoint(tx.conn, tx.actor.scope, due.id)
    if row.unverified_since == due.unverified_since:
        tx.journal.notify(tx.conn, row.account_id, "endpoint.unverified", notices.about_endpoint(row.id, row.url))
