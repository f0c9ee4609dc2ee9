"""Send an endpoint all that it missed: its held and waiting deliveries, and its dead letters."""

from dataclasses import dataclass, replace

from pydantic import Field

from zajil.core.clock import Micros, from_datetime
from zajil.core.errors import Conflict
from zajil.core.forms import Form, GivenTime, View
from zajil.core.roles import Right, Scope
from zajil.engine import Filter, deliveries
from zajil.manage import lookups
from zajil.manage.deliveries.commands import DeliveryCommands
from zajil.manage.deliveries.models import BulkForm
from zajil.manage.endpoints.models import EndpointChange
from zajil.manage.endpoints.queries import EndpointRow
from zajil.manage.endpoints.service import Endpoints
from zajil.manage.transactions import Caller, Transaction


class RecoveryForm(Form):
    since: GivenTime | None = Field(default=None, description="Leave out dead letters that were created earlier.")
    dry_run: bool = False


class Missed(View):
    count: int = Field(description="`waiting` and `dead` together.")
    waiting: int = Field(description="Pending or held, but neither in flight nor before their `deliver_at`.")
    dead: int = Field(description="Dead letters, other than those that someone cancelled.")
    expired: int = Field(description="Further dead letters, which cannot be sent because their data is gone.")


@dataclass(frozen=True)
class EndpointRecovery:
    endpoints: Endpoints
    commands: DeliveryCommands

    async def recover(
        self, caller: Caller, id: str, form: RecoveryForm, *, ended_before: Micros | None = None
    ) -> Missed:
        """Deliveries that died after `ended_before` are left, since a confirmation did not count them."""
        row, dead, missed = await caller.read(_count, id, form, ended_before)
        if form.dry_run:
            return missed
        # The steps come in this order so that none acts on a delivery that an earlier step has just had sent.
        if row.enabled:
            await self.commands.apply_to_many(caller, "retry", row.account_id, BulkForm(endpoint_id=id))
        asked = form.model_dump(mode="json", exclude_none=True, exclude={"dry_run"})
        replayed = await self.commands.send_again(caller, id, dead, asked=asked)
        if not row.enabled:
            change = EndpointChange(enabled=True)
            await self.endpoints.before_change(caller, id, change)
            await caller.write(self.endpoints.change, id, change)
        return missed.model_copy(update={"count": missed.waiting + replayed, "dead": replayed})


def count_dead_letters(tx: Transaction, id: str, *, most: int) -> int:
    """Counting stops at `most`, so a page can ask often."""
    scope = tx.actor.require(Right.READ_DELIVERIES)
    return deliveries.count(tx.conn, _dead_letters(scope, lookups.endpoint(tx.conn, scope, id)), most=most)


def _count(
    tx: Transaction, id: str, form: RecoveryForm, ended_before: Micros | None
) -> tuple[EndpointRow, Filter, Missed]:
    """Also return the filter for the dead letters that can be replayed."""
    scope = tx.actor.require(Right.MANAGE)
    row = lookups.endpoint_to_use(tx.conn, scope, id)
    if row.awaiting_verification:
        raise Conflict("Its URL is sent nothing but a challenge until it is verified.", code="unverified")
    every = _dead_letters(scope, row)
    waiting = deliveries.count(tx.conn, replace(every, statuses=["pending", "held"], phases=["queued", "blocked"]))
    asked = replace(every, since=from_datetime(form.since) if form.since else None, ended_before=ended_before)
    replayable = replace(asked, with_expired=False)
    dead = deliveries.count(tx.conn, replayable)
    expired = max(0, deliveries.count(tx.conn, asked) - dead)
    return row, replayable, Missed(count=waiting + dead, waiting=waiting, dead=dead, expired=expired)


def _dead_letters(scope: Scope, row: EndpointRow) -> Filter:
    return Filter(
        account_id=row.account_id,
        endpoint_id=row.id,
        statuses=["dead"],
        with_tests=False,
        with_cancelled=False,
        sees_private=scope.sees_private,
    )
