"""A private event type: where its events go, and that no route shows them to an account."""

import json

import pytest
from aiohttp import web

from tests.manage.kit import all_rows, bearer, new_key, refusal
from tests.manage.routes import RULES, send
from tests.support.pages import PAGES
from tests.support.providers import SECRET, signed_headers
from tests.web.console.site import User, link_for, text_of
from tests.web.svix import test_rights as svix
from tests.web.svix.kit import ask, listed, subscribe
from zajil.core.clock import DAY
from zajil.core.roles import Actor, Scope
from zajil.manage.usage.overview import get_overview

TYPE, PAYLOAD, NOTE = "billing.risk", "score-of-93", "about-the-type"
SINCE = "2020-01-01T00:00:00Z"


async def add_type(zajil, name=TYPE, **fields):
    entry = {"description": NOTE, "example": {"risk": PAYLOAD}, "private": True} | fields
    return await zajil.call("PUT", f"/event-types/{name}", entry)


async def recipients(zajil, event):
    return {delivery["endpoint_id"] for delivery in await zajil.deliveries(event_id=event["id"])}


async def test_it_goes_only_to_endpoints_that_the_operator_subscribed_to_it_by_name(zajil, receiver):
    admin = await new_key(zajil, "admin")
    body = {"url": receiver.url, "event_types": [TYPE]}
    squatter = (await zajil.call("POST", "/accounts/acme/endpoints", body, key=admin))["id"]
    others = [(await zajil.endpoint(receiver.url, event_types=it))["id"] for it in ([], ["*"], ["billing.*"])]
    others += [squatter, (await subscribe(zajil, receiver.url)).rpartition("/")[2]]
    assert await recipients(zajil, await zajil.publish(TYPE)) == set(others)

    await add_type(zajil)
    chosen = await zajil.endpoint(receiver.url, event_types=[TYPE])
    assert chosen["private_types"] == [TYPE]
    await zajil.patch(f"/endpoints/{squatter}", event_types=[TYPE, "order.paid"])
    event = await zajil.publish(TYPE)
    assert await recipients(zajil, event) == {chosen["id"]}
    routes = (await zajil.get(f"/events/{event['id']}/routing"))["data"]
    assert {route["endpoint_id"] for route in routes if route["missed"] == "private"} == set(others)

    for id in others:
        assert await zajil.post(f"/endpoints/{id}/backfill", since=SINCE) == {"count": 0}
        aimed = await zajil.http.post("/accounts/acme/events", json={"type": TYPE, "data": {}, "endpoint_ids": [id]})
        assert refusal(aimed) == (422, "private_type", "endpoint_ids")
    await zajil.patch(f"/endpoints/{others[0]}", event_types=[TYPE])
    assert await zajil.post(f"/endpoints/{others[0]}/backfill", since=SINCE) == {"count": 1}
    for method, path in (("POST", "/accounts/acme/endpoints"), ("PATCH", f"/endpoints/{others[1]}")):
        assert (await zajil.call(method, path, body, key=admin))["private_types"] == []
    assert await recipients(zajil, await zajil.publish(TYPE)) == {chosen["id"], others[0]}


@pytest.mark.no_worker
async def test_no_route_of_either_dialect_or_the_console_shows_an_account_its_events(zajil, receiver):
    """The event reached one endpoint while its type was public, and is pending or dead at two of the operator's."""
    receiver.answer = lambda got: web.Response(status=404, body=got.body)
    plain = (await zajil.endpoint(receiver.url, profile="rolchat"))["id"]
    await zajil.publish(TYPE, {"risk": PAYLOAD}, tags=["t"], group_id="g")
    await add_type(zajil)
    pushed = (await zajil.endpoint(receiver.url, profile="rolchat", event_types=[TYPE]))["id"]
    polled = (await zajil.post("/accounts/acme/endpoints", kind="polling", event_types=[TYPE]))["id"]
    watcher = (await zajil.endpoint(receiver.url, event_types=["zajil.delivery.*"]))["id"]
    await ask(zajil, "POST /app/acme/msg", {"eventType": TYPE, "payload": {"risk": PAYLOAD}, "eventId": "its-uid"})
    await zajil.settle()
    await zajil.run_jobs()
    events = [event["id"] for event in (await zajil.get("/accounts/acme/events"))["data"]]
    deliveries = [delivery["id"] for delivery in await zajil.deliveries()]
    assert (len(events), len(deliveries)) == (2, 3)
    [attempt] = await listed(zajil, f"/app/acme/attempt/msg/{events[0]}")
    marks, endpoints = [PAYLOAD, NOTE, *events, *deliveries, attempt], [plain, pushed, polled, watcher]
    before, sent = await all_rows(zajil), len(receiver.requests)

    def check(response, asked):
        assert response.status_code < 500, asked
        assert not [mark for mark in marks if mark in response.text and mark not in str(asked)], asked

    keys = [await new_key(zajil, "owner")]
    keys += [await new_key(zajil, "plugin", endpoint_id=id) for id in (pushed, polled)]
    queries = ({}, {"include": "data"}, {"type": TYPE}, {"tag": "t"}, {"group_id": "g"}, {"event_id": events[1]})
    bodies = ({"event_id": events[0]}, {"type": TYPE}, {"type": TYPE, "data": {}}, {"since": SINCE}, {})
    for route, rule in RULES.items():
        if route.startswith(("DELETE", "PATCH")) or "/secret/" in route or "-secret/" in route:
            continue
        is_read = route.startswith("GET")
        for id in [*endpoints, *events, *deliveries] if "{id}" in route else [None]:
            values = {"id": id, "account": "acme", "name": TYPE, "entry_id": deliveries[0]}
            for key in keys if "plugin" in rule.roles else keys[:1]:
                for given in (queries if id is None else [{}]) if is_read else bodies:
                    # The account may send its own endpoints a ping, a challenge, or its own data under any type.
                    if "test" in route and (given == {} or ("data" in given and id in (plain, watcher))):
                        continue
                    if route.endswith("/verify") and id in (plain, watcher):
                        continue
                    options = {"params": given} if is_read else {}
                    response = await send(zajil, route, values, None if is_read else given, key, **options)
                    check(response, (route, id, given, deliveries[0] if "entry_id" in route else None))
                    if response.text.startswith(('{"count"', '{"total"')):
                        assert not response.json().get("count") and not response.json().get("total"), route

    portal = (await ask(zajil, "POST /auth/app-portal-access/acme", {})).json()["token"]
    for call in svix.RULES:
        if call.startswith("GET") or call.endswith(("resend", "recover", "replay", "replay-missing")):
            for endpoint in endpoints if "endpoint_id" in call else [None]:
                for event in [*events, "its-uid"] if "msg_id" in call else [None]:
                    names = {"app_id": "acme", "endpoint_id": endpoint, "msg_id": event, "attempt_id": attempt}
                    names["event_type_name"] = TYPE
                    response = await svix.attempt(zajil, receiver, call, names, portal)
                    check(response, call.format(**names))
                    if event or "event_type_name" in call:
                        assert response.status_code == 404, call
                    if call.endswith("stats") and endpoint in (plain, watcher):
                        assert not any(response.json().values())
    example = await ask(zajil, f"POST /app/acme/endpoint/{plain}/send-example", {"eventType": TYPE}, key=portal)
    assert example.status_code == 404

    owner = User(zajil)
    await owner.get(await link_for(zajil, "owner"))
    for page in PAGES:
        if "GET" in page.methods and set(page.param_convertors) <= {"id", "account", "name"}:
            for id in [*endpoints[:3], events[0], deliveries[0]] if "id" in page.param_convertors else [None]:
                path = page.path.format(version=1, id=id, account="acme", name=TYPE)
                check(await owner.get(path), path)
    for id in (events[0], deliveries[0]):
        assert (await owner.get("/search", id=id)).status_code == 404
    assert TYPE not in (await owner.get("/accounts/acme/new-endpoint")).text
    await owner.http.aclose()

    await zajil.settle()
    after = await all_rows(zajil)
    assert [after[table] for table in ("events", "deliveries")] == [before[table] for table in ("events", "deliveries")]
    assert len(receiver.requests) == sent
    assert PAYLOAD in json.dumps(await zajil.get(f"/deliveries/{deliveries[-1]}"))


async def test_an_accounts_overview_counts_what_its_log_lists(zajil, receiver):
    await add_type(zajil)
    await zajil.endpoint(receiver.url, event_types=[TYPE, "order.paid"])
    admin = User(zajil)
    await admin.get(await link_for(zajil, "admin"))
    before = text_of(await admin.get("/accounts/acme"))
    await zajil.publish(TYPE)
    await zajil.publish("order.paid")
    await zajil.settle()
    await zajil.publish(TYPE)
    assert text_of(await admin.get("/accounts/acme")) == before

    await zajil.endpoint(receiver.url)
    await zajil.publish("order.paid")
    await zajil.settle()
    owner = Actor("key", "owner", Scope("acme"))
    overview = await zajil.parts.transactions.caller(owner).read(
        get_overview, zajil.parts.endpoints, "acme", step=DAY, steps=2
    )
    assert [sum(counts) for counts in zip(*(span[2:] for span in overview.spans), strict=True)] == [1, 0, 0]
    await admin.http.aclose()


async def test_an_account_cannot_turn_a_subscribed_endpoint_towards_itself(zajil, receiver):
    await add_type(zajil)
    owner = bearer(await new_key(zajil, "owner"))
    id = (await zajil.endpoint(receiver.url, profile="svix", event_types=[TYPE]))["id"]
    path, in_svix, code = f"/endpoints/{id}", f"/app/acme/endpoint/{id}", "function handler(w) { return w; }"
    changes = [{"url": f"{receiver.url}/mine"}, {"transformation": code}, {"headers": {"X-Route": "mine"}}]
    changes += [{"filter": {"data": {"risk": 93}}}, {"event_types": ["order.paid"]}, {"enabled": True}]

    async def refusals():
        tries = [
            *(("PATCH", path, change) for change in changes),
            ("POST", f"{path}/secret/rotate", {}),
            ("POST", f"{path}/test", {}),
            ("POST", "/keys", {"role": "plugin", "endpoint_id": id}),
            ("GET", f"{in_svix}/secret", None),
            ("PATCH", in_svix, changes[0]),
            ("PATCH", f"{in_svix}/transformation", {"code": code}),
            ("DELETE", path, None),
        ]
        return {
            (await zajil.http.request(method, url, json=body, headers=owner)).status_code for method, url, body in tries
        }

    assert await refusals() == {404}
    await zajil.publish(TYPE)
    await zajil.patch(path, event_types=["order.paid"])
    assert await refusals() == {404}, "One is still on its way"
    await zajil.settle()
    assert (await zajil.http.patch(path, json=changes[0], headers=owner)).is_success


async def test_a_subscription_does_not_come_back_once_the_account_has_had_the_endpoint(zajil, receiver):
    await add_type(zajil)
    id = (await zajil.endpoint(receiver.url, event_types=[TYPE]))["id"]
    await zajil.patch(f"/event-types/{TYPE}", private=False)
    await zajil.call("PATCH", f"/endpoints/{id}", {"url": f"{receiver.url}/mine"}, key=await new_key(zajil, "admin"))
    await zajil.patch(f"/event-types/{TYPE}", private=True)
    assert (await zajil.publish(TYPE))["delivery_count"] == 0


async def test_a_providers_request_that_holds_one_is_not_passed_on_with_its_other_events(zajil, receiver):
    source = await zajil.post(
        "/accounts/acme/sources", adapter="meta", credentials={"secret": SECRET, "verify_token": "v"}
    )
    passing = (await zajil.endpoint(receiver.url, profile="passthrough"))["id"]

    async def send_in(number):
        value = {
            "messages": [
                {"id": f"m{number}", "from": "1", "timestamp": "1", "type": "text", "text": {"body": PAYLOAD}}
            ],
            "statuses": [{"id": f"s{number}", "recipient_id": "1", "timestamp": "1", "status": "read"}],
        }
        entry = {"id": "1", "changes": [{"field": "messages", "value": value}]}
        body = json.dumps({"object": "whatsapp_business_account", "entry": [entry]}).encode()
        headers = signed_headers("meta", body, seconds=zajil.clock.now() // 10**6)
        assert (await zajil.http.post(source["url"], content=body, headers=headers)).is_success

    await send_in(1)
    [carrier] = await zajil.deliveries()
    [other] = {event["type"] for event in (await zajil.get("/accounts/acme/events"))["data"]} - {carrier["type"]}
    await add_type(zajil, other, example=None)
    viewer = bearer(await new_key(zajil, "viewer"))
    assert refusal(await zajil.http.get(f"/deliveries/{carrier['id']}", headers=viewer))[:2] == (403, "private_type")
    await zajil.endpoint(receiver.url, profile="passthrough", event_types=[other])
    await send_in(2)
    assert len(await zajil.deliveries(endpoint_id=passing)) == 1
    assert await zajil.post(f"/endpoints/{passing}/backfill", since=SINCE) == {"count": 0}


@pytest.mark.only_on("sqlite")
async def test_it_becomes_public_only_when_the_operator_says_just_that(zajil):
    await add_type(zajil)
    event, viewer = await zajil.publish(TYPE), await new_key(zajil, "viewer")
    await zajil.call("PUT", f"/event-types/{TYPE}", {"description": "Anew"})
    await ask(zajil, f"PUT /event-type/{TYPE}", {"description": "Through Svix's API"})
    assert refusal(await zajil.http.delete(f"/event-types/{TYPE}"))[:2] == (409, "type_is_private")
    assert (await zajil.http.delete(f"/event-type/{TYPE}?expunge=true")).status_code == 409
    assert (await zajil.get(f"/event-types/{TYPE}", key=await new_key(zajil, "publisher")))["private"]

    assert (await zajil.patch(f"/event-types/{TYPE}", private=False))["description"] == "Through Svix's API"
    assert await zajil.get(f"/events/{event['id']}", key=viewer)
    saves = [it["details"] for it in (await zajil.get("/audit"))["data"] if it["action"] == "event_type.saved"]
    assert saves == [{"private": False}, {}, {}, {"private": True}]


@pytest.mark.only_on("sqlite")
async def test_in_strict_mode_an_account_is_answered_as_if_there_were_no_such_type(start, receiver):
    zajil = await start(strict_event_types=True)
    await zajil.account()
    await add_type(zajil)
    admin = bearer(await new_key(zajil, "admin"))
    for pattern in (TYPE, "billing.*"):
        body = {"url": receiver.url, "event_types": [pattern]}
        refused = await zajil.http.post("/accounts/acme/endpoints", json=body, headers=admin)
        assert refusal(refused) == (422, "unknown_event_type", "event_types")
    await zajil.endpoint(receiver.url, event_types=[TYPE])


async def test_an_example_and_a_schema_keep_their_numbers_as_written(zajil, receiver):
    example, schema = '{"total": 10.50, "id": 12345678901234567890.0, "note": "é"}', '{"multipleOf":0.010}'
    saved = await zajil.http.put(
        "/event-types/a", content=f'{{"description":"","schema":{schema},"example":{example}}}'.encode()
    )
    changed = await zajil.http.patch("/event-types/a", json={"private": True})
    for response in (saved, changed, await zajil.http.get("/event-types/a"), await zajil.http.get("/event-types")):
        assert example in response.text and schema in response.text
    id = (await zajil.endpoint(receiver.url))["id"]
    await zajil.post(f"/endpoints/{id}/test", type="a")
    await ask(zajil, f"POST /app/acme/endpoint/{id}/send-example", {"eventType": "a"})
    assert [example.encode() in request.body for request in receiver.requests] == [True, True]


async def test_an_accounts_own_test_does_not_show_that_a_name_is_private(zajil, receiver):
    await add_type(zajil)
    owner, id = await new_key(zajil, "owner"), (await zajil.endpoint(receiver.url))["id"]
    by_the_operator = await zajil.post(f"/endpoints/{id}/test", type=TYPE)
    own = await zajil.call("POST", f"/endpoints/{id}/test", {"type": TYPE, "data": 1}, key=owner)

    [event] = (await zajil.get("/accounts/acme/events", key=owner))["data"]
    assert (await zajil.get(f"/events/{event['id']}", key=owner))["data"] == 1
    assert [it["id"] for it in (await zajil.get("/accounts/acme/deliveries", key=owner))["data"]] == [
        own["delivery_id"]
    ]
    assert (await zajil.get(f"/deliveries/{own['delivery_id']}", key=owner))["event_id"] == event["id"]
    hidden = await zajil.http.get(f"/deliveries/{by_the_operator['delivery_id']}", headers=bearer(owner))
    assert hidden.status_code == 404
    usage = (await zajil.get("/accounts/acme/usage", key=owner))["data"]
    assert [sum(it[count] for it in usage) for count in ("events", "attempts")] == [1, 1]


async def test_nor_does_its_own_test_that_is_polled_or_cancelled(zajil):
    await add_type(zajil)
    owner = await new_key(zajil, "owner")
    await zajil.post("/accounts/acme/endpoints", id="polled", kind="polling")
    await zajil.call("POST", "/endpoints/polled/test", {"type": TYPE, "data": 1}, key=owner)
    [polled] = (await zajil.post("/endpoints/polled/poll", wait_seconds=0))["data"]
    await zajil.post("/endpoints/polled/ack", delivered=[polled["receipt"]])
    waiting = await zajil.call("POST", "/endpoints/polled/test", {"type": TYPE, "data": 2}, key=owner)
    await zajil.post(f"/deliveries/{waiting['delivery_id']}/cancel")

    usage = (await zajil.get("/accounts/acme/usage", key=owner))["data"]
    assert [sum(it[count] for it in usage) for count in ("events", "attempts", "delivered", "dead")] == [2, 1, 1, 1]
