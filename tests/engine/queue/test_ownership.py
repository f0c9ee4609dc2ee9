"""Workers share out the shards, and take those of one that falls silent. The tests move the monotonic clock."""

import asyncio
from itertools import count

import pytest
from sqlalchemy.util import await_

from tests.support.pooler import pgbouncer
from zajil.core.clock import DAY, SECOND
from zajil.core.errors import Unavailable
from zajil.db.engines import locks
from zajil.engine.deliver.ownership import EVICT_AFTER_SECONDS, LEASE_SECONDS
from zajil.engine.queue.workers import SHARDS, assigned_to, shard_of

pytestmark = pytest.mark.only_on("postgres")


class Cluster:
    """Workers that are driven by hand, and share one monotonic clock."""

    def __init__(self, start):
        self._start, self.seconds = start, 0

    async def join(self, **settings):
        zajil = await self._start(**settings)
        zajil.peers, zajil.ownership = [], zajil.gateway.dispatcher.ownership
        zajil.ownership.elapsed = lambda: self.seconds
        zajil.ownership._lease_ends_at = 0
        await zajil.ownership.renew()
        return zajil

    async def beat(self, *running, seconds=2):
        for _ in range(int(seconds)):
            self.seconds += 1
            for zajil in running:
                await zajil.ownership.renew()


@pytest.fixture
def cluster(start):
    return Cluster(start)


def id_that_falls_to(worker, other, *, shard=None, prefix="crm"):
    assigned = assigned_to(worker.ownership.epoch, frozenset([other.ownership.epoch]))
    ids = (f"{prefix}-{number}" for number in count())
    return next(id for id in ids if shard_of(id) in assigned and shard in (None, shard_of(id)))


async def claim(zajil):
    await zajil.gateway.dispatcher.scan()
    await zajil.gateway.dispatcher.run_cycle()


async def test_workers_that_join_and_leave_share_the_shards_and_never_own_the_same(cluster):
    running = []
    for _ in range(3):
        running.append(await cluster.join())
        for zajil in running * 2:
            await zajil.ownership.renew()
            owned = [shard for each in running for shard in each.ownership.shards]
            assert len(owned) == len(set(owned))
        assert len(owned) == SHARDS
    assert min(len(zajil.ownership.shards) for zajil in running) > SHARDS / 8

    before = [zajil.ownership.shards for zajil in running]
    await running.pop().stop()
    await cluster.beat(*running, seconds=1)
    one, other = (zajil.ownership.shards for zajil in running)
    assert (one >= before[0], other >= before[1], len(one) + len(other)) == (True, True, SHARDS)


async def test_a_silent_worker_stops_trusting_its_lease_before_it_is_evicted(cluster):
    silent, other = await cluster.join(), await cluster.join()
    await cluster.beat(other, seconds=LEASE_SECONDS)
    assert (silent.ownership.is_current, other.ownership.shards) == (False, set())
    await cluster.beat(other, seconds=EVICT_AFTER_SECONDS - LEASE_SECONDS)
    assert len(other.ownership.shards) == SHARDS

    epoch = silent.ownership.epoch
    assert not await silent.db.write(silent.ownership.is_proven, epoch)
    assert not await silent.ownership.confirm(epoch)
    await cluster.beat(silent, other, seconds=3)
    assert silent.ownership.shards and silent.ownership.epoch != epoch


async def test_neither_the_time_of_day_nor_an_outage_evicts_anyone(cluster):
    both = await cluster.join(), await cluster.join()
    epochs = [zajil.ownership.epoch for zajil in both]
    both[0].clock.advance(9 * DAY / SECOND)
    await cluster.beat(*both)
    cluster.seconds += 600
    await cluster.beat(*both)
    assert [zajil.ownership.epoch for zajil in both] == epochs


@pytest.mark.parametrize("pooled", [False, True])
async def test_an_eviction_ends_the_transaction_that_a_worker_froze_in(cluster, postgres, database_url, pooled):
    with pgbouncer(postgres, database_url) as pooler:
        url = pooler if pooled else database_url
        frozen, other = await cluster.join(database_url=url), await cluster.join(database_url=url)
        inside, thawed = asyncio.Event(), asyncio.Event()

        def freeze(conn):
            assert frozen.ownership.is_proven(conn, frozen.ownership.epoch)
            conn.exec_driver_sql("UPDATE workers SET beats = beats + 1 WHERE epoch = $1", (frozen.ownership.epoch,))
            locks.take(conn, "anything", [""])
            inside.set()
            await_(thawed.wait())

        writing = asyncio.create_task(frozen.db.write(freeze))
        await inside.wait()
        await cluster.beat(other, seconds=EVICT_AFTER_SECONDS)
        assert len(other.ownership.shards) == SHARDS
        assert await other.db.write(locks.take_if_free, "anything")
        thawed.set()
        with pytest.raises(Unavailable):
            await writing
        await frozen.stop()
        await other.stop()


@pytest.mark.no_worker
async def test_a_shard_moves_once_its_attempts_end_and_a_slow_endpoint_holds_up_no_other(cluster, receiver):
    may_answer = asyncio.Event()

    async def answer(request):
        if request.json["type"] == "slow":
            await may_answer.wait()
        return 200

    receiver.answer = answer
    old, new = await cluster.join(), await cluster.join()
    slow = id_that_falls_to(new, old)
    neighbour = id_that_falls_to(new, old, shard=shard_of(slow), prefix="erp")
    await old.account()
    await old.endpoint(receiver.url, id=slow, event_types=["slow"])
    await old.publish("slow")
    await claim(old)
    await receiver.wait_for(1)

    await cluster.beat(old, new, seconds=3)
    assert [old.ownership.may_claim(id) for id in (slow, neighbour)] == [False, True]
    assert not new.ownership.may_claim(slow)

    may_answer.set()
    await old.settle()
    await cluster.beat(old, new, seconds=1)
    assert new.ownership.may_claim(slow)
    assert await old.counts() == {"delivered": 1}


@pytest.mark.no_worker
async def test_a_worker_that_comes_back_after_its_eviction_records_nothing(cluster, receiver):
    silent, other = await cluster.join(), await cluster.join()
    await silent.account()
    await silent.endpoint(receiver.url)
    await silent.publish()
    await claim(silent)
    await asyncio.gather(*silent.gateway.dispatcher._in_flight)
    await cluster.beat(other, seconds=EVICT_AFTER_SECONDS)

    await silent.gateway.dispatcher.run_cycle()
    assert await other.counts() == {"pending": 1}
    await other.settle()
    assert (await other.counts(), len(receiver.requests)) == ({"delivered": 1}, 2)


@pytest.mark.no_worker
async def test_a_worker_that_froze_between_claiming_and_sending_sends_nothing(cluster, receiver):
    frozen, other = await cluster.join(), await cluster.join()
    await frozen.account()
    await frozen.endpoint(receiver.url)
    await frozen.publish()
    thawed = asyncio.get_running_loop().create_future()
    frozen.gateway.dispatcher.starts.wait = lambda *_: thawed
    await claim(frozen)
    [attempt] = frozen.gateway.dispatcher._in_flight
    await cluster.beat(other, seconds=EVICT_AFTER_SECONDS)

    thawed.set_result(None)
    await asyncio.wait([attempt])
    assert not receiver.requests
    await other.settle()
    assert len(receiver.requests) == 1


@pytest.mark.no_worker
async def test_a_shard_is_kept_until_a_claim_in_it_has_ended(cluster, receiver):
    old, new = await cluster.join(), await cluster.join()
    await old.account()
    await old.endpoint(receiver.url, id=(id := id_that_falls_to(new, old)))
    await old.publish()
    await old.gateway.dispatcher.scan()
    locked, done = asyncio.Event(), asyncio.Event()

    def hold_up_claims(conn):
        conn.exec_driver_sql("LOCK TABLE queue IN EXCLUSIVE MODE")
        locked.set()
        await_(done.wait())

    holding = asyncio.create_task(new.db.write(hold_up_claims))
    await locked.wait()
    claiming = asyncio.create_task(old.gateway.dispatcher.run_cycle())
    try:
        while not await old.sql("SELECT 1 FROM pg_locks WHERE NOT granted AND relation = 'queue'::regclass"):
            await asyncio.sleep(0.01)
        await cluster.beat(old, new, seconds=3)
        assert (old.ownership.owns(id), new.ownership.owns(id)) == (True, False)
    finally:
        done.set()
        await asyncio.gather(holding, claiming)
    await cluster.beat(old, new)
    await new.settle()
    assert (new.ownership.owns(id), len(receiver.requests)) == (True, 1)
