"""What checking keys costs the database, and how long a deleted key lasts."""

import asyncio

import pytest

from tests.support.receiver import eventually
from tests.web.server.kit import key_for
from zajil.core.clock import Clock
from zajil.core.errors import Unauthorized, Unavailable
from zajil.infra.crypto import fingerprint
from zajil.manage.access.keyring import Keyring


class Watched:
    """A keyring with a clock of its own, over a real database whose reads are counted and can be held up."""

    def __init__(self, db):
        self.now = 0.0
        self.reads = []
        self.holding = set()
        self.go_on = asyncio.Event()
        self.fault = None
        self.keyring = Keyring(self, Clock(), "the operator's key", now=lambda: self.now)
        self._db = db

    async def read(self, work, hashes):
        rows = await self._db.read(work, hashes)
        self.reads.append(hashes)
        if self.holding.intersection(hashes):
            await self.go_on.wait()
        if self.fault:
            raise self.fault
        return rows

    async def crowd(self, keys):
        return await asyncio.gather(*map(self.keyring.identify, keys), return_exceptions=True)


@pytest.fixture
def watched(zajil):
    return Watched(zajil.db)


@pytest.fixture
async def key(zajil):
    return await key_for(zajil, "publisher", "acme")


async def test_64_requests_at_once_make_one_read(watched, key):
    watched.holding = {fingerprint(key)}
    early = asyncio.create_task(watched.crowd([key] * 32))
    await eventually(lambda: watched.reads)
    asyncio.get_running_loop().call_later(0.01, watched.go_on.set)
    actors = await watched.crowd([key] * 32) + await early
    assert ({actor.role for actor in actors}, len(watched.reads)) == ({"publisher"}, 1)


@pytest.mark.only_on("sqlite")
async def test_a_busy_key_is_read_again_with_no_request_waiting(watched, key):
    await watched.keyring.identify(key)
    for reads in range(2, 6):
        watched.now += 0.6
        assert all(watched.keyring.recall(fingerprint(key)) for _ in range(64))
        await eventually(lambda reads=reads: len(watched.reads) == reads)


@pytest.mark.only_on("sqlite")
@pytest.mark.parametrize(("fault", "refusal"), [(None, Unauthorized), (Unavailable("Down."), Unavailable)])
async def test_a_key_deleted_elsewhere_ends_within_a_second_even_if_reads_fail(zajil, watched, key, fault, refusal):
    await watched.keyring.identify(key)
    await zajil.sql("DELETE FROM api_keys")
    watched.now, watched.fault = 0.6, fault
    await watched.keyring.identify(key)
    watched.now = 1.0
    with pytest.raises(refusal):
        await watched.keyring.identify(key)


@pytest.mark.only_on("sqlite")
async def test_a_key_deleted_here_ends_at_once_though_a_read_of_it_was_under_way(zajil, watched, key):
    watched.holding = {fingerprint(key)}
    before = asyncio.create_task(watched.keyring.identify(key))
    await eventually(lambda: watched.reads)
    await zajil.sql("DELETE FROM api_keys")
    watched.keyring.forget()
    during = asyncio.create_task(watched.crowd([key]))
    await asyncio.sleep(0.01)
    watched.go_on.set()
    await before
    assert [type(each) for each in await during + await watched.crowd([key])] == [Unauthorized] * 2


async def test_unknown_keys_share_reads_and_hold_up_no_key_that_has_worked(watched, key):
    await watched.keyring.identify(key)
    watched.now, watched.holding = 60, {fingerprint("guess 0")}
    guessing = asyncio.create_task(watched.crowd(f"guess {number}" for number in range(1000)))
    await eventually(lambda: len(watched.reads) == 2)
    assert (await watched.keyring.identify(key)).role == "publisher"
    watched.go_on.set()
    assert ({type(each) for each in await guessing}, len(watched.reads)) == ({Unauthorized}, 3)
