"""An endpoint's settings change while it is being sent to, and while processes of two versions run."""

import json

import pytest
from aiohttp import web

from tests.manage.endpoints.test_secrets import deliver, rotate, tries
from tests.manage.kit import accepting

HEALTH = "SELECT failure_count, failing_since, timeout_count, paused_until FROM endpoint_health"


@pytest.mark.parametrize("status", [410, 429, 500])
@pytest.mark.parametrize("changed", ["url", "headers"])
async def test_a_reply_to_the_old_url_or_credentials_does_not_count_against_the_new(zajil, receiver, status, changed):
    await zajil.endpoint(receiver.url, id="crm")
    change = {"url": {"url": f"{receiver.url}/mended"}, "headers": {"headers": {"X-Key": "mended"}}}[changed]

    async def mend_and_refuse(_):
        await zajil.patch("/endpoints/crm", **change)
        receiver.answer = 200
        return web.Response(status=status, headers={"Retry-After": "3600"})

    receiver.answer = mend_and_refuse
    await zajil.publish()
    await zajil.settle()
    assert [attempt["status_code"] for attempt in (await zajil.delivery())["attempts"]] == [status, 200]
    assert (await zajil.get("/endpoints/crm"))["enabled"]
    assert await zajil.sql(HEALTH) == [(0, None, None, None)]
    assert await zajil.sql("SELECT window_size FROM endpoint_health") == [(3,)]


async def test_a_reply_still_counts_after_a_change_that_does_not_bear_on_it(zajil, receiver):
    await zajil.endpoint(receiver.url, id="crm")

    async def edit_and_refuse(_):
        await zajil.patch("/endpoints/crm", description="noted")
        return 410

    receiver.answer = edit_and_refuse
    await zajil.publish()
    await zajil.settle()
    assert (await zajil.get("/endpoints/crm"))["disabled_reason"] == "gone"


async def test_a_new_url_starts_with_no_failures(zajil, receiver):
    receiver.answer = 500
    await deliver(zajil, await zajil.endpoint(receiver.url, id="crm"))
    assert (await zajil.patch("/endpoints/crm", description="noted"))["failure_count"] == 1
    await zajil.patch("/endpoints/crm", url=f"{receiver.url}/mended")
    assert await zajil.sql(HEALTH) == [(0, None, None, None)]


@pytest.mark.parametrize("meanwhile", ["restart", "another endpoint"])
async def test_that_a_receiver_took_an_earlier_secret_is_remembered(zajil, start, receiver, meanwhile):
    endpoint = await zajil.endpoint(receiver.url, profile="rolchat")
    new = await rotate(zajil, endpoint)
    receiver.answer = accepting(endpoint["secret"])
    await deliver(zajil, endpoint)
    if meanwhile == "restart":
        await zajil.stop()
        zajil = await start()
    else:
        await zajil.endpoint(receiver.url)

    def refuse_and_update(_):
        receiver.answer = accepting(new)
        return 401

    receiver.answer = refuse_and_update
    assert tries(await deliver(zajil, endpoint)) == [("current", 401), ("previous", 401), ("current", 200)]


async def test_nothing_is_kept_of_earlier_settings_and_credentials(zajil, receiver):
    await zajil.endpoint(receiver.url, id="crm", description="first words", headers={"X-Key": "1"}, group_ids=["a"])
    changed = await zajil.patch("/endpoints/crm", description="second words", headers={})
    assert changed["group_ids"] == ["a"]
    [(number, settings)] = await zajil.sql("SELECT number, settings FROM endpoint_revisions")
    assert (number, json.loads(settings)) == (
        2,
        {"description": "second words", "group_ids": ["a"], "$routed_by": ["group_ids"]},
    )
    assert await zajil.sql("SELECT name FROM endpoint_credentials") == []

    await zajil.patch("/endpoints/crm", headers={"X-Key": "2"})
    await zajil.call("DELETE", "/endpoints/crm")
    for table in ("revisions", "credentials", "health"):
        assert await zajil.sql(f"SELECT count(*) FROM endpoint_{table}") == [(0,)]
