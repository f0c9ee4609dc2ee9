"""A receiver that says it is overwhelmed gets fewer requests, and one that asks for a pause gets it."""

import pytest
from aiohttp import web

from tests.engine.deliver.test_limits import events, in_flight_after_one_turn
from zajil.engine.queue import endpoint_limits as flow

HOUR = 3600


def asking_to_wait(status=429):
    return lambda _: web.Response(status=status, headers={"Retry-After": str(HOUR)})


@pytest.fixture
async def paused(zajil, receiver):
    receiver.answer = asking_to_wait()
    await zajil.endpoint(receiver.url, id="crm")
    await zajil.publish_batch(events(300))
    await zajil.settle()
    receiver.answer = 200
    return zajil


async def test_retry_after_pauses_the_whole_endpoint_for_as_long_as_it_asks(paused, receiver):
    assert len(receiver.requests) == 2
    assert {delivery["waiting_for"] for delivery in await paused.deliveries()} == {"rate_limit"}
    await paused.advance(HOUR - 1)
    assert len(receiver.requests) == 2
    await paused.advance(1)
    assert await paused.counts() == {"delivered": 300}
    assert await paused.sql("SELECT paused_until FROM endpoint_health") == [(None,)]


@pytest.mark.parametrize("ending", ["retry", "bulk retry", "edit"])
async def test_a_manual_retry_or_an_edit_ends_a_pause(paused, ending):
    if ending == "edit":
        await paused.patch("/endpoints/crm", description="mended")
    elif ending == "retry":
        await paused.post(f"/deliveries/{(await paused.deliveries())[0]['id']}/retry")
    else:
        await paused.post("/accounts/acme/deliveries/retry")
    await paused.settle()
    assert (await paused.counts())["delivered"] == (300 if ending == "bulk retry" else 298)


@pytest.mark.only_on("sqlite")
@pytest.mark.parametrize("profile", ["rolchat", "rolchat-automation", "telm"])
async def test_a_profile_that_ignores_retry_after_is_never_paused(zajil, receiver, profile):
    receiver.answer = asking_to_wait(503)
    await zajil.endpoint(receiver.url, profile=profile)
    await zajil.publish_batch(events(10))
    await zajil.settle()
    assert len(receiver.requests) == 10


@pytest.mark.only_on("sqlite")
@pytest.mark.parametrize(("status", "window"), [(429, 1), (502, 1), (503, 1), (504, 1), (500, 27)])
async def test_an_answer_of_overload_narrows_the_window(zajil, receiver, status, window):
    await zajil.endpoint(receiver.url)
    for receiver.answer, count in ((200, 20), (status, 5)):
        await zajil.publish_batch(events(count))
        await zajil.settle()
    assert await in_flight_after_one_turn(zajil, receiver) == window


@pytest.mark.parametrize("status", [500, 503])
@pytest.mark.no_worker
async def test_a_prompt_failure_is_not_taken_for_hanging(zajil, receiver, status):
    receiver.answer = status
    await zajil.endpoint(receiver.url, max_concurrency=1)
    await zajil.publish()
    await zajil.settle()
    await zajil.publish()
    assert [bool(row.hanging) for row in await zajil.db.read(flow.scan, epoch=0, now=zajil.clock.now())] == [False]


async def test_a_rate_limit_loses_one_interval_at_most_to_a_clock_that_was_ahead(zajil, receiver):
    await zajil.endpoint(receiver.url, max_requests_per_second=0.5)
    await zajil.publish_batch(events(4))
    await zajil.settle()
    await zajil.sql(f"UPDATE endpoint_health SET next_send_at = next_send_at + {HOUR * 10**6}")
    sent = []
    for seconds in (0, 2, 2):
        await zajil.advance(seconds)
        sent.append(len(receiver.requests))
    assert sent == [1, 2, 3]


@pytest.mark.only_on("sqlite")
@pytest.mark.parametrize("cause", ["body_too_large", "blocked_address"])
@pytest.mark.no_worker
async def test_zajils_own_refusals_are_counted_but_never_disable_an_endpoint(zajil, cause):
    zajil.dns.names["inside.test"] = ["10.0.0.1"]
    await zajil.endpoint("https://inside.test/", id="crm", max_body_bytes=1 if cause == "body_too_large" else 1000)
    for _ in range(3):
        await zajil.publish_batch(events(10))
        await zajil.advance(3 * 24 * HOUR)
    endpoint = await zajil.get("/endpoints/crm")
    assert (endpoint["enabled"], endpoint["failure_count"]) == (True, 30)
    assert await zajil.counts(cause=cause) == {"dead": 30}
