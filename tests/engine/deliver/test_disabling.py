"""Automatic disabling, and what happens to deliveries meanwhile."""

from types import SimpleNamespace

import pytest

from tests.manage.kit import DAY, HOUR, audit_log
from zajil.core import health
from zajil.core.clock import SECOND
from zajil.core.deliveries import Answer
from zajil.core.profiles import BUILT_IN


def reason_after(profile, *answers):
    """Each answer is a status and the second at which it came."""
    attempts = [
        SimpleNamespace(
            answer=Answer(replied=True, gone=status in BUILT_IN[profile].disable_on),
            succeeded=status == 200,
            cause=None,
            started_at=at * SECOND,
            ended_at=at * SECOND,
        )
        for status, at in answers
    ]
    _, disabling = health.after(health.Health(), attempts, BUILT_IN[profile], max_concurrency=None)
    return disabling and disabling[0]


@pytest.mark.parametrize(("profile", "window"), [("standard", 5 * DAY), ("telm", 72 * HOUR)])
def test_it_takes_20_failures_in_a_row_and_the_whole_window(profile, window):
    assert reason_after(profile, *[(500, 0)] * 19, (500, window)) == "failing"
    assert reason_after(profile, *[(500, 0)] * 18, (500, 2 * window)) is None
    assert reason_after(profile, *[(500, 0)] * 500, (500, window - 1)) is None
    assert reason_after(profile, *[(500, 0)] * 30, (200, 1), *[(500, window)] * 30) is None


def test_a_success_that_is_recorded_with_the_last_failure_saves_the_endpoint_unless_it_is_gone():
    failures = [(500, 0), *[(500, 5 * DAY)] * 19]
    assert reason_after("standard", *failures, (200, 5 * DAY)) is None
    assert reason_after("standard", *failures, (410, 5 * DAY), (200, 5 * DAY)) == "gone"


@pytest.mark.parametrize("profile", ["rolchat", "rolchat-automation"])
def test_rolchat_endpoints_are_never_disabled(profile):
    assert reason_after(profile, *[(status, day * DAY) for day in range(100) for status in (410, 500)]) is None


async def state(zajil, id):
    endpoint = await zajil.get(f"/endpoints/{id}")
    return endpoint["enabled"], endpoint["disabled_reason"]


async def test_a_410_disables_a_standard_endpoint_once_and_no_other_kind(zajil, receiver):
    receiver.answer = 410
    for profile in BUILT_IN:
        await zajil.endpoint(receiver.url, id=profile, profile=profile)
    await zajil.publish_batch([{"type": "order.paid", "data": {}}] * 2)
    await zajil.settle()

    assert {profile: await state(zajil, profile) for profile in BUILT_IN} == {
        **dict.fromkeys(BUILT_IN, (True, None)),
        "standard": (False, "gone"),
        "standard-ed25519": (False, "gone"),
    }
    entry, _ = sorted(await audit_log(zajil, action="endpoint.disabled"), key=lambda entry: entry["target"])
    assert (entry["actor"], entry["target"], entry["details"]) == ("zajil", "standard", {"reason": "gone"})
    # RolChat's two profiles stay enabled, and give up on each delivery.
    notices = await zajil.sql("SELECT kind FROM notices ORDER BY kind")
    assert notices == [("endpoint.gone",)] * 2 + [("endpoint.outage",)] * 2


@pytest.mark.only_on("sqlite")
async def test_long_failure_disables_each_profile_at_its_own_time(zajil, receiver):
    receiver.answer = 500
    for profile in BUILT_IN:
        await zajil.endpoint(receiver.url, id=profile, profile=profile)
    await zajil.publish_batch([{"type": "order.paid", "data": {}}] * 20)

    for seconds, disabled in [
        (0, []),
        (72 * HOUR - 1, []),
        (1, ["telm"]),
        (2 * DAY - 1, ["telm"]),
        (1, ["standard", "standard-ed25519", "svix", "telm"]),
    ]:
        zajil.clock.advance(seconds)
        await zajil.publish()
        await zajil.settle()
        assert sorted(entry["target"] for entry in await audit_log(zajil, action="endpoint.disabled")) == disabled
    assert await state(zajil, "telm") == await state(zajil, "standard") == (False, "failing")
    assert await zajil.sql("SELECT kind FROM notices WHERE kind <> 'endpoint.outage'") == [("endpoint.failing",)] * 4


IMPATIENT = """
[profiles.impatient]
extends = "telm"
gaps_seconds = [3600, 3600]
disable_after_failures = 2
disable_after_seconds = 0
"""


async def impatient_endpoint(start, receiver):
    zajil = await start(toml=IMPATIENT)
    await zajil.account()
    await zajil.endpoint(receiver.url, id="crm", profile="impatient")
    receiver.answer = 500
    return zajil


@pytest.mark.only_on("sqlite")
async def test_enabling_sends_what_was_held_without_waiting_out_its_gap(start, receiver):
    zajil = await impatient_endpoint(start, receiver)
    for _ in range(3):
        await zajil.publish()
        await zajil.settle()
    assert (await zajil.counts(), len(receiver.requests)) == ({"held": 3}, 2)

    receiver.answer = 200
    enabled = await zajil.patch("/endpoints/crm", enabled=True)
    await zajil.settle()

    assert (enabled["failure_count"], enabled["disabled_reason"]) == (0, None)
    assert await zajil.counts() == {"delivered": 3}


@pytest.mark.only_on("sqlite")
async def test_a_failed_test_does_not_count_toward_disabling(start, receiver):
    zajil = await impatient_endpoint(start, receiver)
    for _ in range(3):
        assert (await zajil.post("/endpoints/crm/test"))["status_code"] == 500
    await zajil.publish()
    await zajil.settle()
    assert await state(zajil, "crm") == (True, None)


@pytest.mark.no_worker
async def test_a_delivery_held_for_30_days_becomes_a_dead_letter_that_can_be_replayed(zajil, receiver):
    await zajil.endpoint(receiver.url, id="crm")
    await zajil.publish_batch([{"type": "early", "data": {}}] * 260)
    zajil.clock.advance(DAY)
    await zajil.patch("/endpoints/crm", enabled=False)
    zajil.clock.advance(DAY)
    await zajil.publish("late")

    for seconds, counts in [(29 * DAY - 1, {"held": 261}), (1, {"dead": 260, "held": 1}), (DAY, {"dead": 261})]:
        zajil.clock.advance(seconds)
        await zajil.run_jobs()
        assert await zajil.counts() == counts
    late = await zajil.delivery(type="late")
    assert late["cause"] == "endpoint_disabled"

    await zajil.patch("/endpoints/crm", enabled=True)
    await zajil.post(f"/deliveries/{late['id']}/replay")
    await zajil.settle()
    assert [request.json["type"] for request in receiver.requests] == ["late"]
