"""An endpoint for all accounts: what it gets, that no customer learns of it, and that erasure reaches it."""

import asyncio
import json

import pytest
from aiohttp import web

from tests.engine.intake.sending import add_source, send
from tests.engine.intake.test_shared_sources import assign, whatsapp
from tests.engine.log.test_own_retention import days_later
from tests.manage.kit import bearer, is_signed_with, new_key, refusal, row_counts, stored_text
from tests.web.console.site import User, link_for, text_of
from tests.web.svix.kit import ask, listed
from zajil.core.profiles import BUILT_IN

on_sqlite = pytest.mark.only_on("sqlite")
SINCE = "2020-01-01T00:00:00Z"


@pytest.fixture
async def zajil(start):
    zajil = await start(operator_account="ops", retention_days=2.5)
    for account in ("ops", "acme", "north"):
        await zajil.account(account)
    return zajil


async def add_bus(zajil, receiver, id="the-bus", **fields):
    return await zajil.endpoint(f"{receiver.url}/bus", "ops", id=id, all_accounts=True, **fields)


def on_the_bus(receiver):
    return [request for request in receiver.requests if request.target == "/hook/bus"]


def heard(receiver, field="data"):
    return [(request.json["account_id"], request.json[field]) for request in on_the_bus(receiver)]


async def test_it_gets_each_accounts_matching_events_once_and_says_whose(zajil, receiver):
    await zajil.publish(data=0)
    bus = await add_bus(zajil, receiver, event_types=["order.*"])
    own = await zajil.endpoint(receiver.url)
    counts = [(await zajil.publish(data=1, account=it))["delivery_count"] for it in ("acme", "north", "ops")]
    await zajil.publish("user.created", account="north")
    await zajil.publish(data=2, endpoint_ids=[own["id"]])
    await zajil.settle()

    assert counts == [1, 0, 0]
    assert sorted(heard(receiver)) == [("acme", 1), ("north", 1), ("ops", 1)]
    assert all(is_signed_with(bus["secret"], request) for request in on_the_bus(receiver))
    for request in receiver.requests:
        assert (
            ("account_id" in request.json) == ("webhook-account-id" in request.headers) == (request.target != "/hook")
        )
    bodies = [(await zajil.get(f"/deliveries/{it['id']}"))["request_body"] for it in await zajil.deliveries("ops")]
    assert sorted(bodies) == sorted(request.body.decode() for request in on_the_bus(receiver))
    assert len(await zajil.deliveries("ops", type="order.paid")) == 3


@on_sqlite
async def test_only_the_operator_makes_one_and_only_in_the_operators_account(zajil, receiver):
    body, owner = {"url": receiver.url, "all_accounts": True}, await new_key(zajil, "owner", "ops")
    by_owner = await zajil.http.post("/accounts/ops/endpoints", json=body, headers=bearer(owner))
    assert refusal(by_owner) == (403, "forbidden", "all_accounts")
    elsewhere = await zajil.http.post("/accounts/acme/endpoints", json=body)
    assert refusal(elsewhere)[::2] == (422, "all_accounts") and "'ops'" in elsewhere.text
    plain = await zajil.endpoint(receiver.url, "ops")
    changed = await zajil.http.patch(f"/endpoints/{plain['id']}", json={"all_accounts": True})
    assert refusal(changed)[::2] == (422, "all_accounts")

    preview = {"all_accounts": True, "event_id": (await zajil.publish())["id"], "filter": {"account_id": "acme"}}
    assert (await zajil.http.post("/accounts/ops/previews", json=preview, headers=bearer(owner))).status_code == 403
    shown = await zajil.post("/accounts/ops/previews", **preview)
    assert json.loads(shown["request"]["body"])["account_id"] == "acme"


@on_sqlite
@pytest.mark.parametrize("profile", BUILT_IN)
async def test_every_profile_says_the_account_of_an_inbound_event(zajil, receiver, profile):
    await add_bus(zajil, receiver, profile=profile)
    source = await add_source(zajil)
    await send(zajil, source, b'{"n": 1}', headers={"webhook-account-id": "north"})
    await zajil.settle()

    [request] = receiver.requests
    assert request.headers.getall("webhook-account-id") == ["acme"]
    if BUILT_IN[profile].scheme.enveloped and profile != "passthrough":
        assert request.json["account_id"] == "acme"
    assert await zajil.counts("ops") == {"delivered": 1}


@on_sqlite
async def test_code_and_batches_see_each_events_account(zajil, receiver):
    code = "function handler(w) { w.payload = {tenant: w.payload.account_id}; return w }"
    await zajil.endpoint(receiver.url, "ops", all_accounts=True, transformation=code)
    await add_bus(zajil, receiver, batch={"max_events": 2})
    for account in ("acme", "north"):
        await zajil.publish(account=account)
    await zajil.settle()

    [batch] = on_the_bus(receiver)
    assert [it["account_id"] for it in batch.json] == ["acme", "north"] and "webhook-account-id" not in batch.headers
    assert {it.json["tenant"] for it in receiver.requests if it is not batch} == {"acme", "north"}


@on_sqlite
async def test_a_poller_with_a_key_for_it_alone_gets_the_events(zajil):
    await zajil.post("/accounts/ops/endpoints", id="the-bus", kind="polling", all_accounts=True)
    key = await new_key(zajil, "plugin", "ops", endpoint_id="the-bus")
    await zajil.publish()
    [polled] = (await zajil.call("POST", "/endpoints/the-bus/poll", {}, key=key))["data"]
    assert json.loads(polled["body"])["account_id"] == "acme"
    [delivery] = await zajil.deliveries("ops")
    assert (await zajil.get(f"/deliveries/{delivery['id']}", key=key))["request_body"] == polled["body"]


@on_sqlite
async def test_a_filter_tests_the_account_and_any_accounts_source_may_be_named(zajil, receiver):
    source = await add_source(zajil, "meta", default=True, shared=True)
    await assign(zajil, source, "1", "north")
    await add_bus(zajil, receiver, source_ids=[source["id"]], filter={"account_id": "north"})
    await send(zajil, source, whatsapp("1", "2"))
    await zajil.publish(account="north")
    await zajil.settle()
    assert [(account, data["message_id"]) for account, data in heard(receiver)] == [("north", "to-1")]


async def test_a_batch_whose_fan_out_is_deferred_reaches_it(zajil, receiver):
    await zajil.post("/accounts/ops/endpoints", kind="polling", all_accounts=True)
    for _ in range(4):
        await zajil.post("/accounts/acme/endpoints", kind="polling")
    receipts = await zajil.publish_batch([{"type": "order.paid", "data": n} for n in range(200)])
    assert {receipt["delivery_count"] for receipt in receipts} == {4}
    assert (await zajil.counts(), await zajil.counts("ops")) == ({"pending": 800}, {"pending": 200})


@pytest.mark.only_on("postgres")
async def test_a_change_through_one_process_applies_at_once_in_another_and_to_the_outbox(zajil, start, receiver):
    other = await start()
    await other.publish(data=0)
    await add_bus(zajil, receiver)
    await other.publish(data=1)
    await zajil.patch("/endpoints/the-bus", filter={"account_id": "north"})
    await other.publish(data=2)
    await zajil.sql("INSERT INTO outbox (account_id, type, data) VALUES ('north', 'order.paid', '3')")
    await other.run_jobs()
    for process in (zajil, other):
        await process.settle()
    assert sorted(heard(receiver)) == [("acme", 1), ("north", 3)]


@pytest.mark.no_worker
@pytest.mark.parametrize("path", ["/endpoints/the-bus", "/accounts/ops"])
async def test_deleting_it_or_its_account_leaves_no_delivery(zajil, receiver, path):
    await add_bus(zajil, receiver)
    await zajil.publish()
    await zajil.call("DELETE", path)
    await zajil.publish()
    counts = await row_counts(zajil)
    assert (counts["events"], counts.get("queue")) == (2, None)


@on_sqlite
async def test_a_private_type_reaches_it_only_by_name(zajil, receiver):
    await zajil.call("PUT", "/event-types/billing.risk", {"description": "Risk.", "private": True})
    await add_bus(zajil, receiver, event_types=["billing.*"])
    await zajil.publish("billing.risk", 1)
    assert await zajil.post("/endpoints/the-bus/backfill", since=SINCE) == {"count": 0}
    await zajil.patch("/endpoints/the-bus", event_types=["billing.risk"])
    await zajil.publish("billing.risk", 2)
    await zajil.settle()
    assert heard(receiver) == [("acme", 2)]


@pytest.mark.no_worker
async def test_accounts_that_use_one_ordering_key_never_wait_for_each_other(zajil, receiver):
    receiver.answer = lambda request: 503 if request.json["data"] == "stuck" else 200
    await add_bus(zajil, receiver, ordered=True)
    await zajil.publish(data="first", account="north", ordering_key="k")
    await zajil.settle()
    first = await zajil.delivery("ops")
    for account, data in (("acme", "stuck"), ("acme", "behind"), ("north", "free")):
        await zajil.publish(data=data, account=account, ordering_key="k")
    await zajil.publish(data="later", account="north", ordering_key="k", deliver_at="2020-01-01T00:00:00Z")
    await zajil.post(f"/deliveries/{first['id']}/replay")
    await zajil.settle()
    assert [data for account, data in heard(receiver) if account == "north"] == ["first", "free", "later", "first"]
    assert [data for account, data in heard(receiver) if account == "acme"] == ["stuck"]

    [behind] = [it for it in await zajil.deliveries("ops") if it["waiting_for"] == "earlier_delivery"]
    await zajil.post(f"/deliveries/{behind['id']}/cancel")
    assert (await zajil.post(f"/deliveries/{behind['id']}/replay"))["waiting_for"] == "earlier_delivery"


async def test_a_backfill_covers_every_account_within_its_own_retention(zajil, receiver):
    await zajil.patch("/accounts/north", limits={"retention_days": 1})
    for account in ("acme", "north"):
        await zajil.publish(data="old", account=account)
    zajil.clock.advance(36 * 3600)
    for account in ("acme", "north", "ops"):
        await zajil.publish(data="new", account=account)
    await add_bus(zajil, receiver, filter={"account_id": {"$neq": "ops"}})
    for dry_run, count in ((True, 3), (False, 3), (False, 0)):
        assert await zajil.post("/endpoints/the-bus/backfill", since=SINCE, dry_run=dry_run) == {"count": count}
    await zajil.settle()
    assert sorted(heard(receiver)) == [("acme", "new"), ("acme", "old"), ("north", "new")]


async def test_it_hears_each_system_event_once_and_its_failures_to_take_them_raise_none(zajil, receiver):
    receiver.answer = lambda request: 200 if request.target == "/hook/watch" else 410
    await zajil.endpoint(receiver.url)
    await zajil.endpoint(f"{receiver.url}/watch", "ops", event_types=["zajil.*"])
    await add_bus(zajil, receiver, event_types=["*", "zajil.*"], profile="rolchat")
    await zajil.publish()
    await zajil.settle()

    types = ["order.paid", "zajil.delivery.dead", "zajil.endpoint.disabled"]
    # It lost the order too, which is an outage of its own.
    assert sorted(heard(receiver, "type")) == [*(("acme", type) for type in types), ("ops", "zajil.endpoint.failing")]
    assert await zajil.post("/endpoints/the-bus/backfill", since=SINCE) == {"count": 0}
    in_ops = sorted(it["type"] for it in (await zajil.get("/accounts/ops/events"))["data"])
    assert in_ops == ["zajil.endpoint.disabled", "zajil.endpoint.failing"]

    # The account did not ask for those two, so it has no sign of them.
    seen = await zajil.get("/accounts/acme/events", key=await new_key(zajil, "owner"))
    assert [event["type"] for event in seen["data"]] == ["order.paid"]
    late = await zajil.endpoint(receiver.url, event_types=["zajil.*"])
    assert await zajil.post(f"/endpoints/{late['id']}/backfill", since=SINCE) == {"count": 0}


@pytest.mark.parametrize("account", ["acme", "ops"])
async def test_no_key_or_portal_of_an_account_finds_a_trace_of_it(zajil, receiver, account):
    receiver.answer = lambda request: 410 if request.target == "/hook/bus" else 200
    await zajil.endpoint(receiver.url, account)
    await add_bus(zajil, receiver)
    await zajil.post("/endpoints/the-bus/test")
    await new_key(zajil, "plugin", "ops", endpoint_id="the-bus")
    event = (await zajil.publish(account=account))["id"]
    await zajil.settle()
    theirs = [it["id"] for it in await zajil.deliveries("ops", endpoint_id="the-bus")]
    assert len(theirs) == 2 and await zajil.sql("SELECT id FROM notices")

    key, marks = await new_key(zajil, "owner", account), ["the-bus", "/hook/bus", *theirs]
    own = [f"/accounts/{account}/{it}" for it in ("endpoints", "events", "deliveries", "audit")]
    own += [f"/accounts/{account}/deliveries{it}" for it in ("/summary", "/export", f"?event_id={event}")]
    svix = [f"/app/{account}/{it}" for it in ("endpoint", "msg", f"msg/{event}/endpoint", f"attempt/msg/{event}")]
    for path in (*own, *svix, "/keys", f"/accounts/{account}", f"/events/{event}", f"/events/{event}/routing"):
        response = await zajil.http.get(path, headers=bearer(key))
        assert response.is_success and not [mark for mark in marks if mark in response.text], path
    for path in ("/endpoints/the-bus", *(f"/deliveries/{id}" for id in theirs)):
        assert (await zajil.http.get(path, headers=bearer(key))).status_code == 404
    [seen] = (await zajil.get(f"/accounts/{account}/events", key=key))["data"]
    assert seen["delivery_count"] == 1
    assert await zajil.call("POST", f"/accounts/{account}/deliveries/replay", {}, key=key) == {"count": 0}
    assert len(await listed(zajil, f"/app/{account}/attempt/msg/{event}", key=key)) == 1

    customer = User(zajil)
    async with customer.http:
        await customer.get(await link_for(zajil, "owner", account))
        for path in (f"/accounts/{account}", *own[:4], f"/events/{event}"):
            page = await customer.get(path)
            assert page.is_success and not [mark for mark in marks if mark in page.text], path


@on_sqlite
async def test_svixs_routes_keep_its_deliveries_under_the_operators_application(zajil, receiver):
    await add_bus(zajil, receiver)
    event = (await zajil.publish(tags=["t"]))["id"]
    await zajil.settle()
    for path in (f"/app/acme/attempt/msg/{event}", f"/app/acme/msg/{event}/endpoint"):
        assert await listed(zajil, path) == []
    assert await listed(zajil, "/app/ops/attempt/endpoint/the-bus?tag=t", "msgId") == [event]
    assert (await ask(zajil, "GET /app/acme/endpoint/the-bus")).status_code == 404


@pytest.mark.parametrize("erasure", ["/events/{id}", "/accounts/acme", "/app/acme/msg/{id}/content"])
async def test_erasure_reaches_its_deliveries(zajil, receiver, erasure):
    receiver.answer = lambda request: web.Response(status=503, body=request.body)
    await add_bus(zajil, receiver, ordered=True)
    await zajil.publish(data="kept", account="north")
    event = await zajil.publish(data="to-be-erased")
    await zajil.settle()
    assert "to-be-erased" in await stored_text(zajil)

    await zajil.call("DELETE", erasure.format(id=event["id"]))
    assert "to-be-erased" not in await stored_text(zajil)
    assert await zajil.counts("ops") == {"pending": 1} | ({"dead": 1} if "content" in erasure else {})


@pytest.mark.no_worker
async def test_its_deliveries_are_kept_for_the_retention_of_their_events_account(zajil, receiver):
    await zajil.run_jobs()
    await zajil.account("long")
    for account, days in (("ops", 30), ("north", 0.5), ("long", 4.5)):
        await zajil.patch(f"/accounts/{account}", limits={"retention_days": days})
    await add_bus(zajil, receiver)
    events = {account: (await zajil.publish(account=account))["id"] for account in ("north", "acme", "long")}
    await zajil.settle()

    for days, left in ((1, ["acme", "long"]), (2, ["long"]), (2, [])):
        await days_later(zajil, days)
        assert {it["event_id"] for it in await zajil.deliveries("ops")} == {events[account] for account in left}
        assert (await row_counts(zajil)).get("payloads", 0) == len(left)


@on_sqlite
async def test_the_console_offers_it_to_the_operator_in_the_operators_account_alone(zajil, receiver):
    operator, owner = User(zajil, "ar"), User(zajil)
    async with operator.http, owner.http:
        await operator.get(await link_for(zajil, "operator", None))
        await owner.get(await link_for(zajil, "owner", "ops"))
        for user, account, is_offered in ((operator, "ops", True), (operator, "acme", False), (owner, "ops", False)):
            page = await user.get(f"/accounts/{account}/new-endpoint")
            assert page.is_success and ('name="all_accounts"' in page.text) == is_offered

        await operator.post("/accounts/ops/new-endpoint", url=receiver.url, id="the-bus", all_accounts="on")
        assert "أحداث جميع الحسابات" in text_of(await operator.get("/endpoints/the-bus"))
        event = await zajil.publish()
        await zajil.settle()
        assert event["id"] in (await operator.get(f"/deliveries/{(await zajil.delivery('ops'))['id']}")).text
        preview = await operator.post("/endpoints/the-bus/preview", event_id=event["id"])
        assert "account_id" in text_of(preview)


@pytest.mark.no_worker
async def test_nothing_of_a_deleted_account_is_sent_while_it_waits_to_be_erased(zajil, receiver, monkeypatch):
    monkeypatch.setattr("zajil.manage.accounts.erasure._PASSES_BEFORE_ANSWERING", 0)
    await add_bus(zajil, receiver)
    await zajil.endpoint(f"{receiver.url}/batches", "ops", all_accounts=True, batch={"max_wait_seconds": 0})
    await zajil.post("/accounts/ops/endpoints", id="polled", kind="polling", all_accounts=True)
    await zajil.publish(data="to-be-erased")
    await zajil.publish(data="kept", account="north")
    await zajil.call("DELETE", "/accounts/acme")

    polled = (await zajil.post("/endpoints/polled/poll"))["data"]
    await zajil.gateway.dispatcher.scan()
    await zajil.gateway.dispatcher.run_cycle()
    await asyncio.gather(*zajil.gateway.dispatcher._in_flight)
    bodies = [it["body"] for it in polled] + [request.body.decode() for request in receiver.requests]
    assert [("kept" in body, "to-be-erased" in body) for body in bodies] == [(True, False)] * 3
