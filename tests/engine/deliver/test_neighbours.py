"""Everything that accounts share is bounded, and they take turns at it. Work is counted, never timed."""

import asyncio

import pytest

from tests.engine.deliver.test_limits import events
from tests.support.receiver import hang
from zajil.engine.deliver import endpoint_cache, scanning
from zajil.engine.publish import subscription_cache as directory
from zajil.engine.publish.publisher import WEIGHT_PER_COMMIT
from zajil.engine.publish.requests import NewEvent, PublishRequest
from zajil.infra.batcher import GroupCommit


async def add_endpoints(zajil, count, url, account="acme", **fields):
    for _ in range(count):
        await zajil.endpoint(url, account, **fields)


def drafts(count, **fields):
    return [NewEvent(type="order.paid", data=b"1", **fields) for _ in range(count)]


@pytest.fixture
def commits(zajil, monkeypatch):
    """How many deliveries each commit of events made, by account, in the order of their ends."""
    made, announce = [], zajil.parts.publisher.announce

    def note(stored):
        made.append(sum(receipt.delivery_count for receipts in stored.outcomes for receipt in receipts if receipt))
        announce(stored)

    monkeypatch.setattr(zajil.parts.publisher, "announce", note)
    return made


async def test_owners_take_turns_in_a_group():
    groups = []

    async def commit(items):
        groups.append("".join(items))
        return items

    commits = GroupCommit(commit, most=3, owner=str)
    await asyncio.gather(*map(commits.submit, "aaaaaabc"))
    assert groups == ["abc", "aaa", "aa"]


async def test_an_owners_heavy_items_leave_another_its_half_of_a_group():
    groups = []

    async def commit(items):
        groups.append("".join(items))
        return items

    commits = GroupCommit(commit, most=20, owner=str, weigh={"H": 10, "l": 1}.get)
    await asyncio.gather(*map(commits.submit, "HHH" + "l" * 15))
    assert groups == ["H" + "l" * 10, "H" + "l" * 5 + "H"]


@pytest.mark.no_worker
async def test_an_account_with_many_backlogs_leaves_another_its_half_of_a_turn(zajil, receiver):
    await zajil.account("hog")
    await add_endpoints(zajil, 63, receiver.url, "hog")
    await zajil.endpoint(f"{receiver.url}/only")
    # Its window opens with each success.
    await zajil.parts.publisher.accept(PublishRequest("acme", drafts(20)))
    await zajil.settle()
    receiver.requests.clear()
    await zajil.parts.publisher.accept(PublishRequest("hog", drafts(5)))
    await zajil.parts.publisher.accept(PublishRequest("acme", drafts(20)))
    dispatcher = zajil.gateway.dispatcher

    await dispatcher.scan()
    await dispatcher.run_cycle()
    arrived = await receiver.wait_for(63 + 20)
    assert sum(request.target.endswith("/only") for request in arrived) == 20


async def test_a_lone_event_waits_for_one_heavy_batch_at_most(zajil, receiver, commits):
    await zajil.account("hog")
    await add_endpoints(zajil, 20, receiver.url, "hog")
    await zajil.endpoint(receiver.url)
    heavy = [PublishRequest("hog", drafts(99)) for _ in range(4)]
    await asyncio.gather(*map(zajil.parts.publisher.accept, [*heavy, PublishRequest("acme", drafts(1))]))
    assert sorted(commits) == [1, *[1980] * 4]
    assert commits.index(1) <= 1


@pytest.mark.only_on("sqlite")
async def test_a_providers_many_items_are_committed_in_parts(zajil, receiver, commits):
    await add_endpoints(zajil, 10, receiver.url)
    receipts = await zajil.parts.publisher.accept_in_parts(PublishRequest("acme", drafts(300), "inbound"))
    assert len({receipt.id for receipt in receipts}) == 300
    assert (sum(commits), max(commits) <= WEIGHT_PER_COMMIT) == (3000, True)


async def test_own_events_are_made_outside_the_turn_with_accounts_taking_turns(zajil, receiver, commits):
    receiver.answer = 404
    await zajil.account("zed")
    for account, count in (("acme", 40), ("zed", 1)):
        await add_endpoints(zajil, count, receiver.url, account, profile="rolchat", event_types=["*", "zajil.*"])
        await zajil.publish(account=account)
    await zajil.gateway.dispatcher.scan()
    while await zajil.sql("SELECT 1 FROM queue"):
        await zajil.gateway.dispatcher.run_cycle()
    assert await zajil.sql("SELECT count(*) FROM deliveries") == [(41,)]

    commits.clear()
    maker = zajil.parts.system_events
    while await maker.run_pass():
        pass
    # Each endpoint has a dead letter and an outage to announce.
    assert commits == [11 * 40, 2, *[11 * 40] * 6, 3 * 40]
    assert await zajil.sql("SELECT count(*) FROM owed_events") == [(0,)]


@pytest.mark.only_on("postgres")
async def test_two_workers_make_an_owed_event_once(start, receiver):
    workers = [await start(), await start()]
    await workers[0].account()
    await workers[0].endpoint(receiver.url, id="crm", event_types=["zajil.*"])
    await workers[0].post("/endpoints/crm/secret/revoke")
    await asyncio.gather(*(it.parts.system_events.run_pass() for it in workers))
    assert await workers[0].counts() == {"pending": 1}


@pytest.mark.only_on("sqlite")
@pytest.mark.no_worker
async def test_one_accounts_hanging_endpoints_do_not_hold_up_anothers(zajil, receiver, monkeypatch):
    # A scan that rests for longer wakes more of them, and its rest follows the time that it took.
    monkeypatch.setattr(scanning, "POLL_SECONDS", 3600)
    receiver.answer = hang
    await zajil.account("hog")
    await add_endpoints(zajil, 100, receiver.url, "hog")
    await zajil.endpoint(receiver.url)
    await zajil.sql("UPDATE endpoint_health SET window_size = 1, timeout_count = 1")
    await zajil.publish(account="hog")
    await zajil.publish()
    await zajil.gateway.dispatcher.scan()
    await zajil.gateway.dispatcher.run_cycle()
    assert (await zajil.delivery())["waiting_for"] == "reply"
    assert await zajil.sql("SELECT count(*) FROM queue WHERE lease_token IS NOT NULL") == [(8,)]


@pytest.mark.no_worker
async def test_one_accounts_mass_of_due_retries_does_not_hold_up_anothers(zajil, receiver):
    await zajil.account("hog")
    for account, count in (("hog", 1000), ("acme", 1)):
        await zajil.endpoint(receiver.url, account)
        await zajil.publish_batch(events(count), account)
        zajil.clock.advance(1)
    await zajil.gateway.dispatcher.scan()
    await zajil.gateway.dispatcher.run_cycle()
    assert (await zajil.delivery())["waiting_for"] == "reply"


@pytest.mark.only_on("sqlite")
async def test_caches_are_bounded_in_bytes(start, receiver, monkeypatch):
    monkeypatch.setattr(endpoint_cache, "CACHED_BYTES", 2**20)
    monkeypatch.setattr(directory, "CACHED_BYTES", 2**20)
    zajil = await start()
    for number in range(6):
        await zajil.account(account := f"account-{number}")
        types = ["order.paid", *(f"{n}".ljust(200, "x") for n in range(999))]
        await zajil.endpoint(receiver.url, account, event_types=types, headers={f"X-{n}": "x" * 4000 for n in range(9)})
        await zajil.publish(account=account)
    await zajil.settle()
    assert len(receiver.requests) == 6
    assert len(zajil.gateway.dispatcher.endpoints.cached) == len(zajil.parts.publisher.subscriptions.cached) == 2


async def test_edits_without_end_do_not_starve_publishing(zajil, receiver):
    await zajil.endpoint(receiver.url, id="kept")
    await zajil.endpoint(receiver.url, id="replaced")
    routed = await zajil.parts.publisher.route_afresh(PublishRequest("acme", drafts(1)))
    await zajil.call("DELETE", "/endpoints/replaced")
    await zajil.endpoint(receiver.url, id="replaced", event_types=["other"])
    stored = await zajil.db.write(zajil.parts.publisher.writer.store, [routed])
    assert stored.outcomes[0][0].delivery_count == 1
    assert (await zajil.delivery())["endpoint_id"] == "kept"


@pytest.mark.only_on("sqlite")
async def test_an_account_is_held_to_its_rate_and_no_other_is(zajil):
    async def publish(account="acme"):
        response = await zajil.http.post(f"/accounts/{account}/events", json={"type": "order.paid", "data": 1})
        return response.status_code, response.headers.get("Retry-After")

    await zajil.account("globex")
    await zajil.patch("/accounts/acme", limits={"max_events_per_second": 2})
    assert [await publish() for _ in range(3)] == [(202, None), (202, None), (429, "1")]
    assert await publish("globex") == (202, None)
    assert len(await zajil.parts.publisher.accept(PublishRequest("acme", drafts(5), "inbound"))) == 5

    zajil.clock.advance(60)
    await zajil.publish_batch(events(21))
    assert await publish() == (429, "10")
    await zajil.patch("/accounts/acme", limits={"max_events_per_second": None})
    assert await publish() == (202, None)
    assert await zajil.sql("SELECT count(*) FROM events WHERE account_id = 'acme'") == [(29,)]
