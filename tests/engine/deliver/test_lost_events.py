"""An endpoint whose events do not arrive is failing, whoever is at fault, and one action sends what it missed."""

import pytest

from tests.manage.events.test_failed_filters import COSTLY, LONG
from tests.manage.kit import DAY, HOUR
from tests.support.mailbox import Mailbox
from zajil.core.clock import rfc3339

on_sqlite = pytest.mark.only_on("sqlite")

THROWS = "function handler(webhook) { throw new Error('no') }"


async def trouble(zajil):
    first = (await zajil.get("/accounts", trouble_first=True))["data"][0]
    return first["id"], {name: count for name, count in first["health"].items() if count}


async def publish(zajil, times=1, **event):
    for _ in range(times):
        await zajil.publish(**event)
        await zajil.settle()


async def test_an_endpoint_whose_deliveries_die_is_failing_and_its_admins_are_told_why(start, receiver):
    receiver.answer = lambda request: 200 if request.target.endswith("/watch") else 401
    ways = {
        "http_status": ({"profile": "rolchat"}, "The receiver rejected the signature"),
        "transformation_failed": ({"transformation": THROWS}, "The transformation failed"),
        "body_too_large": ({"max_body_bytes": 1024}, "The body is over the size limit"),
    }
    async with Mailbox() as mailbox:
        zajil = await start(**mailbox.settings)
        await zajil.account(name="Acme Shoes", admin_emails=["ops@acme.example"])
        await zajil.account("newer")
        await zajil.endpoint(f"{receiver.url}/watch", event_types=["zajil.endpoint.failing"])
        for cause, (settings, _) in ways.items():
            await zajil.endpoint(receiver.url, id=cause, description=f"Orders <{cause}>", **settings)
        await publish(zajil, 2, data={"text": "x" * 2000})
        await zajil.run_jobs()

    assert await trouble(zajil) == ("acme", {"failing_endpoints": 3})
    assert {it.json["data"]["cause"] for it in receiver.requests if it.target.endswith("/watch")} == set(ways)
    mails = [mail.message.get_content() for mail in mailbox.mails]
    for cause, (_, said) in ways.items():
        endpoint = await zajil.get(f"/endpoints/{cause}")
        assert (endpoint["failure_count"], endpoint["failure_cause"], endpoint["enabled"]) == (2, cause, True)
        [mail] = [text for text in mails if f"{zajil.url}/endpoints/{cause}" in text]
        assert all(fact in mail for fact in ("Acme Shoes", f"Orders <{cause}>", said))

    # A small test gets through where real events do not, so it proves nothing about them.
    receiver.answer = 200
    assert (await zajil.post("/endpoints/body_too_large/test"))["status"] == "delivered"
    await zajil.run_jobs()
    assert (await zajil.get("/endpoints/body_too_large"))["failing_since"]
    await publish(zajil)
    healed = await zajil.get("/endpoints/body_too_large")
    assert (healed["failing_since"], healed["failure_count"], healed["failure_cause"]) == (None, 0, None)


async def test_a_dead_letter_among_successes_is_no_outage_until_they_stop(zajil, receiver):
    await zajil.endpoint(receiver.url, id="shop", max_body_bytes=1024)
    for data in ({}, {"text": "x" * 2000}) * 2:
        await publish(zajil, data=data)
    for seconds, health in ((299, {}), (1, {"failing_endpoints": 1})):
        await zajil.advance(seconds)
        await zajil.run_jobs()
        assert await trouble(zajil) == ("acme", health)
    assert await zajil.sql("SELECT kind FROM notices") == [("endpoint.outage",)]


@on_sqlite
async def test_failures_on_zajils_side_never_help_to_disable_an_endpoint(start, receiver):
    zajil = await start(
        toml='[profiles.strict]\nextends = "standard"\ndisable_after_failures = 2\ndisable_after_seconds = 0'
    )
    await zajil.account()
    await zajil.endpoint(receiver.url, id="shop", profile="strict", max_body_bytes=1024)
    receiver.answer = 500
    await publish(zajil, 3, data={"text": "x" * 2000})
    for count, is_enabled in ((4, True), (5, False)):
        await publish(zajil)
        endpoint = await zajil.get("/endpoints/shop")
        assert (endpoint["failure_count"], endpoint["enabled"]) == (count, is_enabled)


async def test_a_poller_that_stays_away_for_a_day_is_failing_until_it_acknowledges(zajil):
    await zajil.post("/accounts/acme/endpoints", id="shop", kind="polling")
    await publish(zajil)
    for seconds, health in ((DAY - 1, {}), (1, {"failing_endpoints": 1})):
        await zajil.advance(seconds)
        await zajil.run_jobs()
        assert await trouble(zajil) == ("acme", health)
    assert (await zajil.get("/endpoints/shop"))["failure_cause"] == "not_polled"

    [message] = (await zajil.post("/endpoints/shop/poll"))["data"]
    await zajil.post("/endpoints/shop/ack", delivered=[message["receipt"]])
    await zajil.run_jobs()
    assert await trouble(zajil) == ("acme", {})


@on_sqlite
async def test_a_url_that_stays_unverified_is_trouble_and_is_noticed_once(start, receiver):
    zajil = await start(verify_endpoints=True)
    await zajil.account()
    await zajil.account("newer")
    await zajil.endpoint(receiver.url, id="shop")
    for seconds in (0, 15, 45, 180, 720, HOUR, DAY):
        await zajil.advance(seconds)
        await zajil.run_jobs()
    assert await trouble(zajil) == ("acme", {"unverified_endpoints": 1})
    assert await zajil.sql("SELECT kind FROM notices") == [("endpoint.unverified",)]
    assert (await zajil.http.post("/endpoints/shop/recover")).json()["code"] == "unverified"


@pytest.mark.parametrize("kind", ["http", "polling"])
async def test_a_passed_test_has_the_waiting_deliveries_tried(zajil, receiver, kind):
    async def answer(status):
        """Take what is due, and return its types."""
        receiver.answer, before = status, len(receiver.requests)
        await zajil.settle()
        if kind == "http":
            return [it.json["type"] for it in receiver.requests[before:]]
        polled = (await zajil.post("/endpoints/shop/poll"))["data"]
        await zajil.post(
            "/endpoints/shop/ack", **{"failed" if status == 503 else "delivered": [it["receipt"] for it in polled]}
        )
        return [it["body"].split('"type":"')[1].partition('"')[0] for it in polled]

    zajil.hold()
    await zajil.post(
        "/accounts/acme/endpoints", id="shop", kind=kind, **({"url": receiver.url} if kind == "http" else {})
    )
    await zajil.publish_batch([{"type": "order.paid", "data": {}}] * 3)
    for seconds in (0, 6, 331):
        zajil.clock.advance(seconds)
        assert len(await answer(503)) == 3
    assert (await zajil.get("/endpoints/shop"))["failing_since"]

    for status, expected in ((503, []), (200, ["order.paid"] * 3)):
        receiver.answer = status
        await zajil.post("/endpoints/shop/test")
        if kind == "polling":
            assert await answer(status) == ["ping"]
        assert await answer(status) == expected
    assert (await zajil.get("/endpoints/shop"))["failing_since"] is None


async def test_one_action_sends_all_that_was_missed_and_nothing_else(zajil, receiver):
    await zajil.endpoint(receiver.url, id="shop", profile="rolchat")
    await publish(zajil, type="order.arrived")
    receiver.answer = 401
    await publish(zajil, 5)
    await zajil.post("/endpoints/shop/test")
    receiver.answer = 503
    await publish(zajil)
    await zajil.patch("/endpoints/shop", enabled=False)
    await publish(zajil, 3)
    await publish(zajil, type="order.unwanted")
    await zajil.post("/accounts/acme/deliveries/cancel", type="order.unwanted")
    await publish(zajil, type="order.later", deliver_at=rfc3339(zajil.clock.now() + 3600 * 10**6))

    missed = {"count": 9, "waiting": 4, "dead": 5, "expired": 0}
    assert await zajil.post("/endpoints/shop/recover", dry_run=True) == missed
    assert (await zajil.post("/endpoints/shop/recover", dry_run=True, since="2999-01-01T00:00:00Z"))["dead"] == 0
    assert not (await zajil.get("/endpoints/shop"))["enabled"]

    receiver.answer = 200
    receiver.requests.clear()
    assert await zajil.post("/endpoints/shop/recover") == missed
    await zajil.settle()
    assert len(receiver.requests) == 9
    assert await zajil.counts(type="order.paid") == {"delivered": 9}
    assert await trouble(zajil) == ("acme", {})
    assert (await zajil.post("/endpoints/shop/recover"))["count"] == 0


@on_sqlite
async def test_arabic_mail_gives_the_cause_and_leads_to_the_operators_own_page(start, receiver):
    portal = {"name": "Souq", "mail_link": "https://souq.example/{account}/hooks?open={endpoint}"}
    async with Mailbox() as mailbox:
        zajil = await start(portal=portal, **mailbox.settings)
        await zajil.account(locale="ar", admin_emails=["ops@acme.example"])
        await zajil.endpoint(receiver.url, id="shop", description="<b>{link}</b>", transformation=THROWS)
        await publish(zajil)
        await zajil.run_jobs()
    [mail] = mailbox.mails
    text, page = (mail.message.get_body([kind]).get_content() for kind in ("plain", "html"))
    assert all(it in text for it in ("السبب: ", "<b>{link}</b>", "https://souq.example/acme/hooks?open=shop"))
    assert "The transformation" not in text and zajil.url not in text and "<b>" not in page


async def test_dead_batches_and_filters_that_cannot_finish_count_too(start, receiver):
    zajil = await start(toml='[profiles.final]\nextends = "standard"\ndead_on = [401]')
    await zajil.account()
    receiver.answer = 401
    await zajil.endpoint(receiver.url, id="batched", profile="final", batch={"max_events": 3})
    await zajil.endpoint(receiver.url, id="filtered", filter=COSTLY)
    await zajil.publish_batch([{"type": "order.paid", "data": LONG}] * 3)
    await zajil.settle()
    await zajil.run_jobs()
    assert await trouble(zajil) == ("acme", {"failing_endpoints": 2})
    assert (await zajil.get("/endpoints/filtered"))["failure_cause"] == "filter_failed"

    receiver.answer = 200
    await zajil.patch("/endpoints/filtered", filter=None)
    assert [(await zajil.post(f"/endpoints/{id}/recover"))["count"] for id in ("batched", "filtered")] == [3, 3]
    await zajil.advance(60)
    assert (await zajil.counts(), await trouble(zajil)) == ({"delivered": 6}, ("acme", {}))
