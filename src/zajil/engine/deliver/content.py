"""The content of a delivery that is transformed or passed through. Getting it may wait, so it precedes `render`."""

import asyncio
from collections.abc import Sequence
from dataclasses import replace

from sqlalchemy import Connection

from zajil.core.addresses import Reach
from zajil.core.clock import SECOND, Clock, Micros
from zajil.core.deliveries import Delivery
from zajil.core.errors import Overloaded, Unavailable
from zajil.core.renderings import Rendering, TransformationFailed
from zajil.core.versions import FIRST_VERSION
from zajil.db.engines.database import Database
from zajil.engine.deliver import passing
from zajil.engine.deliver.endpoint import Endpoint
from zajil.engine.deliver.redaction import without_pieces
from zajil.engine.deliver.render import Content, Unsendable, check_size, envelope
from zajil.engine.deliver.transforming import LazyTransformer
from zajil.engine.log.recent_events import SMALL_BODY
from zajil.engine.queue import renderings
from zajil.engine.queue.renderings import Prepared
from zajil.infra.batcher import GroupCommit
from zajil.infra.crypto import Vault

_BYTES_AT_ONCE = 2 * 2**20
_BYTES_FOR_A_ROW = 4 * 2**10
_PAUSE_SECONDS = 0.25


class Skipped(Exception):
    """The endpoint's code cancelled the delivery."""


class Later(Exception):
    """Hand the delivery back untried. Whatever was committed for it will be there the next time."""


class Contents:
    """Its methods raise `Skipped`, and `Unsendable` where the code is at fault."""

    def __init__(self, db: Database, vault: Vault, clock: Clock, transformer: LazyTransformer, reach: Reach) -> None:
        """`reach` limits the URLs to which a transformation may redirect a delivery."""
        self._db, self._vault, self._clock, self._transformer, self._reach = db, vault, clock, transformer, reach
        self._keeping = GroupCommit[Prepared, bool](
            lambda group: db.write(renderings.keep_if_held, vault, group),
            most=_BYTES_AT_ONCE,
            weigh=lambda it: _BYTES_FOR_A_ROW + (it.size or 0),
            owner=lambda it: it.delivery.account_id,
        )
        self._reading = GroupCommit[Delivery, Content](
            self._read, most=_BYTES_AT_ONCE, weigh=lambda it: _BYTES_FOR_A_ROW + it.size, owner=lambda it: it.account_id
        )

    async def transform(
        self, endpoint: Endpoint, delivery: Delivery, logs: list[str] | None = None
    ) -> Rendering | None:
        """Run the endpoint's code, if it has any, and commit nothing. Raises `Overloaded` and `Unavailable` too."""
        if not (code := endpoint.transformation):
            return None
        values = tuple(endpoint.variables.values())
        try:
            rendering = await self._transformer.require_enabled().run(
                endpoint.account_id,
                code,
                url=delivery.run_url or endpoint.url,
                event_type=delivery.event.type,
                event_version=delivery.event.version or FIRST_VERSION,
                body=envelope(endpoint, delivery),
                profile=endpoint.profile,
                variables=endpoint.variables,
                reach=self._reach,
                logs=logs,
            )
        except TransformationFailed as failure:
            raise Unsendable("transformation_failed", without_pieces(failure.message, values)) from None
        if rendering is None:
            raise Skipped
        check_size(endpoint, rendering.body)
        return replace(rendering, variables=values, shape_version=endpoint.shape_version)

    async def prepare(self, endpoint: Endpoint, delivery: Delivery, *, until: Micros) -> Content:
        """Return a leased delivery's content, committed. Raise `Later` if that cannot be done by `until`."""
        try:
            async with asyncio.timeout((until - self._clock.now()) / SECOND):
                while True:
                    try:
                        return await self._prepare(endpoint, delivery)
                    except (Overloaded, Unavailable):
                        await asyncio.sleep(_PAUSE_SECONDS)
        except TimeoutError:
            raise Later from None

    async def _prepare(self, endpoint: Endpoint, delivery: Delivery) -> Content:
        if delivery.rendering is not None:
            stored = await self._reading.submit(delivery)
            if isinstance(stored, Rendering) and stored.shape_version == endpoint.shape_version:
                return stored
            await self._drop_rendering(delivery)
        if endpoint.profile.passes_through:
            if (stored := await self._reading.submit(delivery)) is None:
                if await self._db.read(passing.is_test, delivery):
                    return None
                raise Unsendable("internal", "What this delivery was to carry has been erased.")
            if _exceeds_reserved_memory(delivery, stored.body):
                await self._keeping.submit(Prepared(delivery, len(stored.body)))
                raise Later
            return stored
        if (rendering := await self.transform(endpoint, delivery)) is None:
            return None
        if not await self._keeping.submit(Prepared(delivery, len(rendering.body), rendering)):
            raise Later
        if _exceeds_reserved_memory(delivery, rendering.body):
            raise Later
        delivery.rendering = delivery.attempt_count + 1
        return rendering

    async def _drop_rendering(self, delivery: Delivery) -> None:
        """Stop using an outdated rendering. Its row stays, because the log shows it for earlier attempts."""
        # A large event is not read along with a rendering, so its delivery must be claimed again, by the event's size.
        if not await self._keeping.submit(Prepared(delivery, None)) or not delivery.event.data:
            raise Later
        delivery.rendering = None

    async def _read(self, deliveries: Sequence[Delivery]) -> Sequence[Content]:
        now = self._clock.now()

        def read(conn: Connection) -> Sequence[Content]:
            found = renderings.committed(conn, self._vault, [it for it in deliveries if it.rendering])
            return [
                found.get(it.id) if it.rendering else passing.load(conn, self._vault, it, now=now) for it in deliveries
            ]

        return await self._db.read(read)


def _exceeds_reserved_memory(delivery: Delivery, body: bytes) -> bool:
    """Memory was reserved for its event. A far larger body must be claimed again, by its own size."""
    return len(body) > max(SMALL_BODY, 2 * delivery.size)
