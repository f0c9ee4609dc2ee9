"""Endpoints that take many events in one request."""

import asyncio
import json
from collections import defaultdict
from random import Random

import pytest
from aiohttp import web

from tests.support.receiver import eventually, hang
from zajil.verify import MemoryStore, Receiver

AT_ONCE = {"max_events": 4, "max_wait_seconds": 0}
STUBBORN = '[profiles.stubborn]\nextends = "standard"\ngaps_seconds = [0]\nattempts = 50\n'


def steps(*names):
    """`a1` is the first event under the key `a`."""
    return [{"type": "step", "data": name, "ordering_key": name[0]} for name in names]


def names_in(request):
    return " ".join(envelope["data"] for envelope in request.json)


def arrivals(receiver):
    return list(map(names_in, receiver.requests))


def sent(request):
    return request.headers["webhook-id"], request.body


async def test_a_batch_goes_when_it_is_full_or_its_oldest_has_waited(zajil, receiver):
    endpoint = await zajil.endpoint(receiver.url, batch={"max_events": 3, "max_wait_seconds": 20})
    events = await zajil.publish_batch(steps("a1", "a2"))
    await zajil.advance(10)
    assert arrivals(receiver) == []
    await zajil.publish_batch(steps("a3", "a4"))
    await zajil.advance(19)
    assert arrivals(receiver) == ["a1 a2 a3"]
    await zajil.advance(1)
    assert arrivals(receiver) == ["a1 a2 a3", "a4"]

    request, handled = receiver.requests[0], []
    now = int(request.headers["webhook-timestamp"])
    checker = Receiver("standard", secrets=[endpoint["secret"]], store=MemoryStore(), clock=lambda: now)
    assert checker.handle(request.body, request.headers, handled.append).status == 200
    assert [webhook.id for webhook in handled[:2]] == [event["id"] for event in events]

    delivery = await zajil.delivery(event_id=events[1]["id"])
    assert (delivery["status"], delivery["batch_id"]) == ("delivered", request.headers["webhook-id"])
    assert delivery["request_body"].encode() == handled[1].body
    assert delivery["attempts"][0]["request_headers"]["webhook-signature"] == request.headers["webhook-signature"]


async def test_a_retry_is_the_same_batch_less_what_was_cancelled_and_counts_as_one_failure(zajil, receiver):
    endpoint = await zajil.endpoint(receiver.url, batch=AT_ONCE | {"max_events": 10})
    receiver.answer = 500
    _, a2, a3, a4 = await zajil.publish_batch(steps("a1", "a2", "a3", "a4"))
    await zajil.settle()
    assert (await zajil.get(f"/endpoints/{endpoint['id']}"))["failure_count"] == 1
    await zajil.advance(6)
    assert sent(receiver.requests[1]) == sent(receiver.requests[0])

    receiver.answer = 200
    await zajil.post("/accounts/acme/deliveries/cancel", event_id=a2["id"])
    await zajil.call("DELETE", f"/events/{a3['id']}")
    await zajil.post(f"/deliveries/{(await zajil.delivery(event_id=a4['id']))['id']}/retry")
    await zajil.settle()
    assert arrivals(receiver)[2:] == ["a1 a4"]
    assert len({request.headers["webhook-id"] for request in receiver.requests}) == 1


@pytest.mark.parametrize("ordered", [False, True])
async def test_a_batch_survives_a_crash_and_takes_in_no_newer_event(zajil, receiver, ordered):
    await zajil.endpoint(receiver.url, batch=AT_ONCE, ordered=ordered)
    receiver.answer = hang
    await zajil.publish_batch(steps("a1", "a2"))
    dispatcher = zajil.gateway.dispatcher
    await zajil.take_over()
    await dispatcher.scan()
    await dispatcher.run_cycle()
    await receiver.wait_for(1)
    # As after a kill: nothing is recorded, and the claims are left under an epoch that is gone.
    [attempt] = dispatcher._in_flight
    attempt.cancel()
    await asyncio.wait([attempt])
    dispatcher._ended_since_last_cycle.clear()
    await zajil.sql("UPDATE queue SET lease_token = -1")

    receiver.answer = 200
    await zajil.publish_batch(steps("a3"))
    await zajil.settle()
    assert sorted(arrivals(receiver)) == ["a1 a2", "a1 a2", "a3"]
    assert len({sent(request) for request in receiver.requests}) == 2


@pytest.mark.parametrize(
    ("ordered", "names", "accepted"),
    [
        (False, ("a1", "a2", "a3", "a4"), ["a1 a2", "a3 a4"]),
        (True, ("a1", "a2", "a3", "a4"), ["a1 a2", "a3 a4"]),
        (True, ("a1", "b1", "a2", "b2"), ["a1 a2", "b1 b2"]),
    ],
)
async def test_a_413_splits_a_batch_at_once(zajil, receiver, ordered, names, accepted):
    await zajil.endpoint(receiver.url, batch=AT_ONCE, ordered=ordered)
    receiver.answer = lambda request: 413 if len(request.json) > 2 else 200
    await zajil.publish_batch(steps(*names))
    await zajil.settle()
    assert sorted(arrivals(receiver)[1:]) == accepted
    assert len({request.headers["webhook-id"] for request in receiver.requests}) == 3
    assert await zajil.counts() == {"delivered": 4}


async def test_max_body_bytes_bounds_a_batch_and_an_event_that_cannot_fit_dies_alone(zajil, receiver):
    await zajil.endpoint(receiver.url, batch=AT_ONCE, max_body_bytes=50_000)
    await zajil.publish_batch([{"type": "a", "data": "x" * size} for size in (20_000, 20_000, 60_000, 20_000)])
    await zajil.settle()
    assert sorted(len(request.json) for request in receiver.requests) == [1, 2]
    assert await zajil.counts() == {"delivered": 3, "dead": 1}


async def test_nothing_overtakes_a_failing_batch_even_if_its_members_are_cancelled(zajil, receiver):
    await zajil.endpoint(receiver.url, batch=AT_ONCE, ordered=True)
    receiver.answer = 500
    a1, _, _, a4, _ = await zajil.publish_batch(steps("a1", "a2", "a3", "a4", "a5"))
    await zajil.settle()
    for event in (a4, a1):
        await zajil.post("/accounts/acme/deliveries/cancel", event_id=event["id"])
    await zajil.settle()
    receiver.answer = 200
    await zajil.advance(6)
    assert arrivals(receiver) == ["a1 a2 a3 a4", "a2 a3", "a5"]


async def test_each_key_arrives_in_order_through_retries_and_splits(start, receiver):
    zajil = await start(live=True, toml=STUBBORN)
    await zajil.account()
    await zajil.endpoint(receiver.url, profile="stubborn", ordered=True, batch=AT_ONCE | {"max_events": 7})
    chance, accepted = Random(7), defaultdict(list)

    async def flaky(request):
        await asyncio.sleep(chance.random() / 200)
        if (status := chance.choice([200, 200, 200, 413, 500])) == 200:
            for key, number in (envelope["data"] for envelope in request.json):
                accepted[key].append(number)
        return status

    async def publish(key):
        for first in range(0, 40, 5):
            await zajil.publish_batch(
                [{"type": "step", "data": [key, n], "ordering_key": key} for n in range(first, first + 5)]
            )

    receiver.answer = flaky
    await asyncio.gather(*map(publish, "abcde"))
    await eventually(lambda: sum(map(len, accepted.values())) >= 200)
    assert accepted == {key: list(range(40)) for key in "abcde"}
    assert max(len(request.json) for request in receiver.requests) == 7


async def test_each_event_is_transformed_and_one_that_cannot_be_sent_leaves(zajil, receiver):
    code = """function handler(webhook) {
        const name = webhook.payload.data;
        if (name === "a2") throw new Error("no");
        webhook.cancel = name === "a3";
        webhook.headers = {"x-key": name[0]};
        webhook.payload.data = name.toUpperCase();
        webhook.payload.chance = Math.random();
        return webhook;
    }"""
    await zajil.endpoint(receiver.url, batch=AT_ONCE | {"max_events": 10}, transformation=code, ordered=True)
    receiver.answer = 500
    await zajil.publish_batch(steps("a1", "a2", "a3", "a4", "b1"))
    await zajil.settle()
    receiver.answer = 200
    await zajil.advance(6)
    assert sorted((it.headers["x-key"], names_in(it)) for it in receiver.requests[2:]) == [("a", "A1 A4"), ("b", "B1")]
    assert set(map(sent, receiver.requests[:2])) == set(map(sent, receiver.requests[2:]))
    assert await zajil.counts() == {"delivered": 3, "dead": 1, "skipped": 1}


async def test_a_rate_limit_counts_requests(zajil, receiver):
    await zajil.endpoint(receiver.url, batch=AT_ONCE, max_requests_per_second=0.1)
    await zajil.publish_batch(steps(*(f"a{n}" for n in range(6))))
    await zajil.settle()
    assert arrivals(receiver) == ["a0 a1 a2 a3"]
    await zajil.advance(10)
    assert arrivals(receiver)[1:] == ["a4 a5"]


async def test_a_test_and_a_replay_are_new_batches(zajil, receiver):
    endpoint = await zajil.endpoint(receiver.url, batch={"max_events": 2, "max_wait_seconds": 60})
    a1, _ = await zajil.publish_batch(steps("a1", "a2"))
    await zajil.settle()
    await zajil.post(f"/deliveries/{(await zajil.delivery(event_id=a1['id']))['id']}/replay")
    await zajil.settle()
    await zajil.post(f"/endpoints/{endpoint['id']}/test", type="step", data="t1")
    assert arrivals(receiver) == ["a1 a2", "a1", "t1"]
    assert len({request.headers["webhook-id"] for request in receiver.requests}) == 3


async def test_with_batches_turned_off_what_waits_goes_singly(zajil, receiver):
    endpoint = await zajil.endpoint(receiver.url, batch=AT_ONCE, ordered=True)
    receiver.answer = lambda request: 400 if isinstance(request.json, list) else 200
    await zajil.publish_batch(steps("a1", "a2"))
    await zajil.settle()
    await zajil.patch(f"/endpoints/{endpoint['id']}", batch=None)
    await zajil.advance(6)
    assert [request.json["data"] for request in receiver.requests[1:]] == ["a1", "a2"]
    assert [it["batch_id"] for it in await zajil.deliveries()] == [None, None]


async def test_erasing_an_event_erases_its_echo_from_the_rest_of_its_batch(zajil, receiver):
    await zajil.endpoint(receiver.url, batch=AT_ONCE)
    statuses = [200, 500]
    receiver.answer = lambda request: web.Response(status=statuses.pop(), body=request.body)
    private, other = await zajil.publish_batch(steps("private", "other"))
    await zajil.settle()
    await zajil.advance(6)
    first, _ = (await zajil.delivery(event_id=other["id"]))["attempts"]
    assert '"private"' in first["response_body"]
    await zajil.call("DELETE", f"/events/{private['id']}")
    assert '\\"private\\"' not in json.dumps(await zajil.delivery(event_id=other["id"]))


async def test_nor_is_the_echo_kept_of_an_event_that_was_erased_in_flight(zajil, receiver):
    await zajil.endpoint(receiver.url, batch=AT_ONCE)

    async def erase_and_echo(request):
        await zajil.call("DELETE", f"/events/{request.json[0]['id']}")
        return web.Response(body=request.body)

    receiver.answer = erase_and_echo
    await zajil.publish_batch(steps("private", "other"))
    await zajil.settle()
    assert [(it["status_code"], it["response_body"]) for it in (await zajil.delivery())["attempts"]] == [(200, "")]


@pytest.mark.parametrize(
    "fields",
    [
        {"profile": "svix", "batch": {}},
        {"profile": "passthrough", "batch": {}},
        {"batch": {"max_events": 0}},
        {"batch": {"max_wait": 1}},
    ],
)
async def test_a_batch_that_could_not_be_honoured_is_refused(zajil, receiver, fields):
    reply = await zajil.http.post("/accounts/acme/endpoints", json={"url": receiver.url, **fields})
    assert (reply.status_code, reply.json()["field"].split(".")[0]) == (422, "batch")


async def test_nor_is_the_echo_kept_of_a_batch_that_has_since_been_split(zajil, receiver):
    await zajil.endpoint(receiver.url, batch=AT_ONCE)

    def echo(request):
        zajil.clock.advance(1)
        return web.Response(status=413 if len(request.json) > 1 else 200, body=request.body)

    receiver.answer = echo
    private, other = await zajil.publish_batch(steps("private", "other"))
    await zajil.settle()
    await zajil.call("DELETE", f"/events/{private['id']}")
    shared, own = (await zajil.delivery(event_id=other["id"]))["attempts"]
    assert (shared["status_code"], shared["response_body"], '"other"' in own["response_body"]) == (413, "", True)
