"""Applications that publish, through both APIs, the outbox and brokers, and try again until they are answered."""

import asyncio
import time
from collections import deque
from contextlib import suppress

import aiohttp
import asyncpg

from tests.crash.ledger import ENDPOINTS_OF_TYPE, ORDERED, VERSIONED_TYPES, Event

ACCOUNT = "acme"

_EVENTS_PER_SECOND = 600
_TYPE_WEIGHTS = (45, 30, 20, 5)
_RETRY_SECONDS = 0.1
# The largest is too heavy for one commit, so some of its deliveries are made after its events.
_CHANCE_OF_BATCH = {1: 0.98, 10: 0.0198, 400: 0.0002}
_ONE_IN_EACH_OTHER_WAY = 10


class Pace:
    """Hands out serial numbers evenly over time, and none beyond what the schedule of faults allows so far."""

    def __init__(self, ledger, events, *, other_ways):
        self._ledger, self._events, self._allowed = ledger, events, events
        # Fixed shares, or the outbox and the brokers would take nearly all while the API is down.
        self._left = {way: deque() for way in ("http", *other_ways)}
        way_of_remainder = dict(enumerate(other_ways))
        for serial in range(events):
            self._left[way_of_remainder.get(serial % _ONE_IN_EACH_OTHER_WAY, "http")].append(serial)
        self._began = time.monotonic()
        self._more_accepted = asyncio.Event()

    def allow(self, events):
        self._allowed = self._events if events is None else events

    async def take(self, way, count):
        left = self._left[way]
        while left and left[0] >= self._allowed:
            await asyncio.sleep(0.05)
        serials = [left.popleft() for _ in range(min(count, len(left)))]
        if serials:
            await asyncio.sleep(self._began + serials[0] / _EVENTS_PER_SECOND - time.monotonic())
        return serials

    def note_acceptance(self):
        self._more_accepted.set()

    async def accepted(self, count):
        """Return just after an acceptance: the worst moment to die, for a server that answers too early."""
        while self._ledger.accepted < count:
            self._more_accepted.clear()
            await self._more_accepted.wait()


class Publisher:
    """It waits for each answer before it goes on and shares no ordering key, so its order is the accepted order."""

    type_weights = _TYPE_WEIGHTS
    versioned_types = VERSIONED_TYPES

    def __init__(self, name, ledger, pace, chance):
        self._name, self._ledger, self._pace, self._chance = name, ledger, pace, chance

    def _draft(self, serial):
        [type] = self._chance.choices(list(ENDPOINTS_OF_TYPE), self.type_weights)
        # One in a hundred is large enough to take the queue's other path. Parsing would change `1.10`.
        padding = self._chance.randbytes(10_000 if self._chance.random() < 0.01 else 480).hex()
        price, downgraded = '"price": 1.10', None
        if type in self.versioned_types and self._chance.random() < 0.5:
            price = '"total": {"price": 1.10}'
            downgraded = f'{{"serial":{serial},"price":1.1,"name":"زاجل","padding":"{padding}","chance":'.encode()
        data = f'{{"serial": {serial}, {price}, "name": "زاجل", "padding": "{padding}"}}'
        return Event(serial, type, f"{self._name}-{self._chance.randrange(2)}", data.encode(), downgraded)

    def _expected(self, serials):
        events = [self._draft(serial) for serial in serials]
        for event in events:
            self._ledger.expect(event)
        return events


class HttpPublisher(Publisher):
    async def run(self, http, urls):
        while serials := await self._pace.take("http", self._how_many()):
            events = self._expected(serials)
            # Now and then the answer is treated as lost, though it came.
            for _ in range(2 if self._chance.random() < 0.02 else 1):
                for event, receipt in zip(events, await self._publish(http, urls, events), strict=True):
                    self._ledger.accept(event, receipt["id"])
                self._pace.note_acceptance()

    def _how_many(self):
        return self._chance.choices(list(_CHANCE_OF_BATCH), _CHANCE_OF_BATCH.values())[0]

    def _request(self, events):
        if len(events) == 1:
            return f"accounts/{ACCOUNT}/events", {"Idempotency-Key": f"key-{events[0].serial}"}, _json(events[0])
        keyed = (_json(event, f'"idempotency_key": "key-{event.serial}", ') for event in events)
        return f"accounts/{ACCOUNT}/events/batch", {}, b'{"events": [%b]}' % b", ".join(keyed)

    async def _publish(self, http, urls, events):
        path, headers, body = self._request(events)
        while True:
            url = f"{self._chance.choice(urls)}/api/v1/{path}"
            with suppress(aiohttp.ClientError, TimeoutError):
                async with http.post(url, data=body, headers=headers) as response:
                    answer = await response.json(content_type=None)
                    if response.status == 202:
                        return answer.get("data", [answer])
                    if response.status not in (408, 429, 503):
                        self._ledger.errors[f"a publish was answered {response.status}: {answer}"] += 1
            await asyncio.sleep(_RETRY_SECONDS)


class SvixPublisher(HttpPublisher):
    """Svix's API has no batches, ordering keys or versions."""

    versioned_types = ()
    type_weights = tuple(0 if ORDERED in endpoints else 1 for endpoints in ENDPOINTS_OF_TYPE.values())

    def _how_many(self):
        return 1

    def _request(self, events):
        [event] = events
        self._ledger.through_svix.add(event.serial)
        body = b'{"eventType": "%b", "payload": %b}' % (event.type.encode(), event.data)
        return f"app/{ACCOUNT}/msg", {"Idempotency-Key": f"key-{event.serial}"}, body


def _json(event, more=""):
    fields = f'{more}"type": "{event.type}", "ordering_key": "{event.ordering_key}"'
    if event.downgraded:
        fields += ', "version": 2'
    return b'{%b, "data": %b}' % (fields.encode(), event.data)


class BrokerPublisher(Publisher):
    """An event counts as accepted once the broker has it. None has an idempotency key, and most are ordered."""

    type_weights = (25, 15, 50, 10)

    async def run(self, broker):
        while serials := await self._pace.take(broker.name, 1):
            [event] = self._expected(serials)
            body = _json(event, f'"account_id": "{ACCOUNT}", ')
            await broker.send(body, id=str(event.serial), key=event.ordering_key)
            self._ledger.accept(event)
            self._ledger.through[broker.name] += 1
            self._pace.note_acceptance()


class OutboxPublisher(Publisher):
    """Its rows have no idempotency key, so only the outbox itself keeps a commit from becoming two events."""

    SCHEMA = "CREATE TABLE orders (serial bigint PRIMARY KEY)"

    async def run(self, database_url):
        self._url, self._connection = database_url, None
        try:
            while serials := await self._pace.take("outbox", 1):
                if self._chance.random() < 0.1:
                    # The ledger does not expect this one, and so reports it if it ever arrives.
                    await self._transact(self._draft(-1 - serials[0]), "ROLLBACK")
                    self._ledger.rolled_back += 1
                [event] = self._expected(serials)
                await self._transact(event, "COMMIT")
                self._ledger.accept(event)
                self._ledger.through["outbox"] += 1
                self._pace.note_acceptance()
        finally:
            if self._connection:
                self._connection.terminate()

    async def _transact(self, event, ending):
        while True:
            try:
                self._connection = self._connection or await asyncpg.connect(
                    self._url, server_settings={"synchronous_commit": "on"}
                )
                return await self._write_order(event, ending)
            except (OSError, asyncpg.PostgresError, asyncpg.InterfaceError, asyncpg.InternalClientError):
                if self._connection:
                    self._connection.terminate()
                self._connection = None
                await asyncio.sleep(_RETRY_SECONDS)

    async def _write_order(self, event, ending):
        await self._connection.execute("BEGIN")
        # After a commit whose answer was lost, the order is already there, and so no second row is written.
        await self._connection.execute(
            """WITH new AS (INSERT INTO orders VALUES ($1) ON CONFLICT DO NOTHING RETURNING 1)
            INSERT INTO zajil.outbox (account_id, type, ordering_key, data, version)
            SELECT $2, $3, $4, $5, $6 FROM new""",
            *(event.serial, ACCOUNT, event.type, event.ordering_key, event.data.decode(), event.downgraded and 2),
        )
        if self._chance.random() < 0.02:
            # So that rows are committed in another order than they were numbered.
            await asyncio.sleep(0.3)
        await self._connection.execute(ending)
