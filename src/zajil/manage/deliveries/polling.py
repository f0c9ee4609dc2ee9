"""Polling: who may poll an endpoint and acknowledge its deliveries, and how long a poll waits."""

import asyncio
import time
from dataclasses import dataclass
from itertools import combinations
from typing import Annotated

from pydantic import Field

from zajil.core.clock import SECOND
from zajil.core.errors import Conflict, Invalid
from zajil.core.forms import Form, View
from zajil.core.roles import Right
from zajil.engine import SECONDS_TO_PREPARE, Endpoint, Pollers, deliveries, profile_of
from zajil.manage import lookups
from zajil.manage.access.keyring import Keyring
from zajil.manage.transactions import Caller, Transaction

Receipts = Annotated[list[Annotated[str, Field(max_length=200)]], Field(max_length=1000)]


class PollForm(Form):
    limit: int = Field(default=100, ge=1, le=250)
    wait_seconds: float = Field(default=0, ge=0, le=30, description="How long to wait if there is nothing.")
    lease_seconds: float = Field(default=60, ge=1, le=3600, description="How long you have to acknowledge.")


class PolledDelivery(View):
    delivery_id: str
    receipt: str
    headers: dict[str, str]
    body: str


class Polled(View):
    data: list[PolledDelivery] = Field(description="Oldest first.")


class AckForm(Form):
    delivered: Receipts = Field(default_factory=list)
    failed: Receipts = Field(default_factory=list)
    released: Receipts = Field(
        default_factory=list, description="Not handled. They use no attempt, and keep their place."
    )


class Acknowledged(View):
    count: int = Field(description="How many receipts took effect. A stale one does not.")


@dataclass(frozen=True)
class Polling:
    pollers: Pollers
    keyring: Keyring

    async def poll(self, caller: Caller, id: str, form: PollForm, gone: asyncio.Future[None]) -> Polled:
        """`gone` completes when the poller disconnects."""
        until, duration = time.monotonic() + form.wait_seconds, round(form.lease_seconds * SECOND)
        while not gone.done():
            account_id, endpoint = await caller.read(self._look_for_work, id)
            messages = await self.pollers.lease(endpoint, form.limit, duration, gone) if endpoint else None
            if messages is None:
                if not await self.pollers.waiting.wait(account_id, id, until - time.monotonic(), gone):
                    break
            elif messages or time.monotonic() > until + SECONDS_TO_PREPARE:
                if messages and caller.actor.is_staff:
                    await caller.read(_audit_polled, [message.delivery_id for message in messages])
                return Polled(data=[PolledDelivery(**message._asdict()) for message in messages])
            if caller.actor.key_hash:
                # This raises if the key was deleted during the wait.
                await self.keyring.identify_hash(caller.actor.key_hash)
        return Polled(data=[])

    def acknowledge(self, tx: Transaction, id: str, form: AckForm) -> Acknowledged:
        self._require_pollable(tx, id)
        for (first, receipts), (second, others) in combinations(form, 2):
            if not set(receipts).isdisjoint(others):
                raise Invalid(f"A receipt is in both {first} and {second}. Give it in one.", field=second)
        return Acknowledged(count=self.pollers.acknowledge(tx.conn, id, **dict(form), after_commit=tx.after_commit))

    def _look_for_work(self, tx: Transaction, id: str) -> tuple[str, Endpoint | None]:
        return self._require_pollable(tx, id), self.pollers.endpoint_with_work(tx.conn, id)

    def _require_pollable(self, tx: Transaction, id: str) -> str:
        """Return the id of the endpoint's account."""
        row = lookups.endpoint_to_use(tx.conn, tx.actor.require(Right.TEST), id)
        if row.kind != "polling":
            raise Conflict("Zajil sends to this endpoint. To poll, make one of the kind polling.", code="not_polling")
        profile_of(row, self.pollers.profiles)
        return str(row.account_id)


def _audit_polled(tx: Transaction, delivery_ids: list[str]) -> None:
    tx.audit_payloads(deliveries.event_ids_of(tx.conn, delivery_ids))
