"""Waiting is put down to whoever causes it, so no customer can raise the operator's alert."""

import asyncio

import pytest
from aiohttp import web

from tests.app.kit import figures
from tests.support.receiver import hang


async def delays(zajil):
    return {it["endpoint_id"]: (it["reason"], it["waiting_seconds"]) for it in (await zajil.get("/delays"))["data"]}


async def waits(zajil):
    found = (await figures(zajil)).items()
    return {name.split()[-1]: value for name, value in found if name.startswith("zajil_oldest_") and value}


@pytest.mark.no_worker
async def test_only_waiting_that_is_zajils_doing_raises_the_oldest_due_age(zajil, receiver):
    def answer(got):
        match got.target.rpartition("/")[2]:
            case "slow":
                return hang(got)
            case "paused":
                return web.Response(status=429, headers={"Retry-After": "200"})
            case name:
                return 503 if name == "ordered" else 200

    receiver.answer = answer
    for id, settings in {
        "limited": {"max_requests_per_second": 0.005},
        "paused": {"max_concurrency": 1},
        "ordered": {"ordered": True, "profile": "telm"},
        "batched": {"batch": {"max_wait_seconds": 200}},
        "disabled": {"enabled": False},
        "healthy": {},
    }.items():
        await zajil.endpoint(f"{receiver.url}/{id}", id=id, event_types=["a"], **settings)
    await zajil.post("/accounts/acme/endpoints", id="polled", kind="polling", event_types=["a"])
    await zajil.endpoint(f"{receiver.url}/slow", id="slow", event_types=["b"], max_concurrency=1)
    await zajil.publish_batch([{"type": "a", "data": 1}] * 3)
    await zajil.settle()
    already = len(receiver.requests)
    await zajil.publish_batch([{"type": "b", "data": 1}] * 3)
    sending = asyncio.create_task(zajil.settle())
    await receiver.wait_for(already + 1)
    sending.cancel()

    zajil.clock.advance(6)
    reasons = {"limited": "rate_limit", "paused": "retry_after", "ordered": "earlier_delivery", "batched": "batch"}
    reasons |= {"polled": "poll", "slow": "slow_receiver"}
    assert await delays(zajil) == {id: (reason, 6) for id, reason in reasons.items()}
    assert await waits(zajil) == dict.fromkeys(reasons.values(), 6)

    # Nothing sends once these holds have ended, and from then on the wait is Zajil's.
    await zajil.patch("/endpoints/ordered", enabled=False)
    zajil.clock.advance(994)
    assert await delays(zajil) == {
        **dict.fromkeys(("limited", "paused", "batched"), ("zajil", 1000)),
        "polled": ("poll", 1000),
        "slow": ("slow_receiver", 1000),
    }
    assert (await waits(zajil))["zajil_oldest_due_age_seconds"] == 800
    assert len((await zajil.get("/delays", limit=2))["data"]) == 2


@pytest.mark.no_worker
@pytest.mark.parametrize(("answering", "reason"), [(0.1, "zajil"), (2, "slow_receiver")])
async def test_a_full_window_is_put_down_to_whoever_its_requests_wait_for_most(zajil, receiver, answering, reason):
    def answer(_):
        zajil.clock.advance(answering)
        return 200

    receiver.answer, dispatcher = answer, zajil.gateway.dispatcher
    await zajil.endpoint(receiver.url, id="busy", max_concurrency=1)
    await zajil.publish_batch([{"type": "a", "data": 1}] * 20)
    await zajil.take_over()
    await dispatcher.scan()
    for _ in range(8):
        await dispatcher.run_cycle()
        await asyncio.gather(*dispatcher._in_flight)
        # A worker that is short of time is this late to its next cycle.
        zajil.clock.advance(1)
    receiver.answer = hang
    await dispatcher.run_cycle()
    assert (await delays(zajil))["busy"][0] == reason

    zajil.clock.advance(5)
    assert (await delays(zajil))["busy"][0] == "slow_receiver"
