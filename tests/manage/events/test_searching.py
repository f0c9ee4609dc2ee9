"""Searching payloads with a filter, listing deliveries across accounts, and finding a thing by its id."""

import json
from itertools import count

import pytest

from tests.engine.intake import sending
from tests.manage.kit import DAY, audit_log, bearer, new_key, refusal
from tests.web.console.site import User, link_for, text_of
from zajil.core.clock import MILLISECOND

EVENTS = "/accounts/acme/events"
ORDER_17 = '{"data": {"order": 17}}'


def ids(found):
    return [it["id"] for it in found]


async def test_a_search_says_how_far_it_came_and_its_pages_hold_each_match_once(zajil):
    published = await zajil.publish_batch([{"type": "order.paid", "data": {"order": n % 150}} for n in range(450)])
    await zajil.call("PUT", "/event-types/risk.scored", {"description": "", "private": True})
    await zajil.publish("risk.scored", {"order": 17})
    wanted, viewer = ids(published[17::150])[::-1], await new_key(zajil, "viewer")

    whole = await zajil.get(EVENTS, filter=ORDER_17, include="data", key=viewer)
    assert ids(whole["data"]) == wanted and whole["data"][0]["data"] == {"order": 17} and not whole["next_cursor"]
    assert whole["search"] == {"complete": True, "searched": 450, "expired": 0, "reached": None}
    full = await zajil.get(EVENTS, filter=ORDER_17, limit=2, key=viewer)
    assert (ids(full["data"]), full["next_cursor"], full["search"]["complete"]) == (wanted[:2], wanted[1], False)
    assert refusal(await zajil.http.get(EVENTS, params={"filter": '{"order": 17}'}))[:2] == (422, "invalid_filter")
    assert await audit_log(zajil, action="payloads.searched") == []

    # Each event now seems to take 20 ms, so a request has time for a hundred.
    zajil.clock.monotonic = count(0, 20 * MILLISECOND).__next__
    pages = [await zajil.get(EVENTS, filter=ORDER_17, type="order.paid")]
    while cursor := pages[-1]["next_cursor"]:
        pages.append(await zajil.get(EVENTS, filter=ORDER_17, type="order.paid", cursor=cursor))
    assert [page["search"]["complete"] for page in pages] == [False] * 4 + [True] and pages[0]["data"] == []
    assert [id for page in pages for id in ids(page["data"])] == wanted
    assert sum(page["search"]["searched"] for page in pages) == 450
    assert [it["details"]["count"] for it in await audit_log(zajil, action="payloads.searched")] == [100] * 4 + [50]

    user = User(zajil)
    async with user.http:
        await user.get(await link_for(zajil, "viewer"))
        said = text_of(await user.get(EVENTS, filter=ORDER_17))
    assert "The search is not finished" in said and "Nothing matches" not in said


@pytest.mark.only_on("sqlite")
async def test_what_cannot_be_searched_is_counted_or_named(start, receiver):
    zajil = await start(retention_days=1, log_retention_days=30)
    await zajil.account()
    await zajil.endpoint(receiver.url)
    event = await zajil.publish(data={"order": 17})
    await zajil.settle()
    zajil.clock.advance(2 * DAY)
    await zajil.run_jobs()
    found = await zajil.get(EVENTS, filter=json.dumps({"data": {"$not": {"order": 17}}}))
    assert (found["data"], found["search"]["expired"]) == ([], 1)
    user = User(zajil)
    async with user.http:
        await user.get(await link_for(zajil, "admin"))
        assert "their payloads are gone: 1" in text_of(await user.get(EVENTS, filter=ORDER_17))
        for path in (f"/events/{event['id']}", f"/deliveries/{(await zajil.delivery())['id']}"):
            assert "The payload has expired" in text_of(page := await user.get(path)) and "/replay" not in page.text

    costly = await zajil.publish(data={"items": [1] * 3000})
    never = json.dumps({"data": {"$or": [{"items": n} for n in range(2, 300)]}})
    failed = await zajil.http.get(EVENTS, params={"filter": never})
    assert refusal(failed) == (422, "filter_failed", "filter") and costly["id"] in failed.text
    assert (await zajil.get(EVENTS, filter=never, cursor=costly["id"]))["search"]["complete"]


async def test_staff_list_the_deliveries_of_every_account(zajil, receiver):
    await zajil.account("globex")
    receiver.answer = lambda got: int(got.target[-3:])
    for account in ("acme", "globex"):
        for status in (200, 404, 503):
            last = await zajil.endpoint(f"{receiver.url}/{status}", account, profile="rolchat")
    for type, account in (("a", "acme"), ("a", "globex"), ("b", "acme")):
        event = await zajil.publish(type, account=account)
        await zajil.advance(0.001)
    staff = await new_key(zajil, "viewer", None)

    for filters in (
        *({"status": status} for status in ("dead", "pending", "delivered")),
        *({}, {"cause": "http_status"}, {"status_code": 404}, {"type": "b"}, {"event_id": event["id"]}),
    ):
        expected = [*await zajil.deliveries(**filters), *await zajil.deliveries("globex", **filters)]
        pages = [await zajil.get("/deliveries", key=staff, limit=2, **filters)]
        while cursor := pages[-1]["next_cursor"]:
            pages.append(await zajil.get("/deliveries", key=staff, limit=2, cursor=cursor, **filters))
        listed = [it for page in pages for it in page["data"]]
        assert expected and listed == sorted(expected, key=lambda it: it["id"], reverse=True), filters
    [only] = (await zajil.get("/deliveries", endpoint_id=last["id"]))["data"]
    assert only["account_id"] == "globex"
    assert (await zajil.http.get("/deliveries", headers=bearer(await new_key(zajil, "owner")))).status_code == 403


@pytest.mark.only_on("sqlite")
async def test_the_search_box_leads_to_a_page_that_is_offered(start, receiver):
    zajil = await start(portal={"sections": ["dead_letters", "sources"]})
    await zajil.account(uid="acme-in-the-crm")
    await zajil.account("globex", uid="globex-in-the-crm")
    receiver.answer = 404
    await zajil.endpoint(receiver.url, profile="rolchat")
    event = await zajil.publish()
    await zajil.settle()
    source, theirs = [await sending.add_source(zajil, account=it) for it in ("acme", "globex")]

    admin, operator = User(zajil), User(zajil)
    async with admin.http, operator.http:
        await admin.get(await link_for(zajil, "admin"))
        await operator.get(await link_for(zajil, "operator"))
        dead_letters = await admin.get("/search", id=event["id"])
        assert dead_letters.url.path.endswith("/dead-letters") and (await zajil.delivery())["id"] in dead_letters.text
        assert (await admin.get("/search", id=source["id"])).url.path == f"/sources/{source['id']}"
        assert (await operator.get("/search", id="globex-in-the-crm")).url.path == "/accounts/globex"
        for foreign in (theirs["id"], "globex-in-the-crm"):
            assert (await admin.get("/search", id=foreign)).status_code == 404
