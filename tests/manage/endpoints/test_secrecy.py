"""What a viewer sees of an endpoint, and what an account sees and does of the operator's own."""

import pytest
from aiohttp import web

from tests.manage.kit import all_rows, audit_log, bearer, new_key, refusal
from tests.manage.routes import RULES, send
from tests.support.pages import PAGES
from tests.web.console.site import User, link_for
from tests.web.svix import test_rights as svix
from tests.web.svix.kit import ask, listed

TYPE, SINCE = "billing.risk", "2020-01-01T00:00:00Z"
TOKEN, QUERY, IN_CODE = "T0KENinPath", "T0KENinQuery", "T0KENinCode"
CODE = f"function handler(w) {{ const key = '{IN_CODE}'; w.payload = {{to: w.url}}; return w; }}"


async def everything_read(zajil, receiver, role, endpoint_id):
    """Yield each answer that this role can get by reading, in both dialects and the console, with what was asked."""
    key = await new_key(zajil, role)
    deliveries = await zajil.deliveries(endpoint_id=endpoint_id)
    events = [delivery["event_id"] for delivery in deliveries]
    ids = [endpoint_id, *events, *(delivery["id"] for delivery in deliveries)]
    for route in RULES:
        if route.startswith("GET"):
            for id in ids if "{id}" in route else [None]:
                values = {"id": id, "account": "acme", "name": "any", "entry_id": "any"}
                yield f"{route} {id}", await send(zajil, route, values, None, key)
    for event in events:
        attempt = (await listed(zajil, f"/app/acme/attempt/msg/{event}") or ["none"])[0]
        names = {"app_id": "acme", "endpoint_id": endpoint_id, "msg_id": event, "attempt_id": attempt}
        names["event_type_name"] = "any"
        for call in svix.RULES:
            if call.startswith("GET"):
                yield call.format(**names), await svix.attempt(zajil, receiver, call, names, key)
    user = User(zajil)
    await user.get(await link_for(zajil, role))
    for page in PAGES:
        if "GET" in page.methods and set(page.param_convertors) <= {"id", "account"}:
            for id in ids if "id" in page.param_convertors else [None]:
                path = page.path.format(version=1, id=id, account="acme")
                yield path, await user.get(path)
    yield f"search {endpoint_id}", await user.get("/search", id=endpoint_id)
    await user.http.aclose()


@pytest.mark.parametrize(("role", "internal"), [("viewer", False), ("owner", True)])
async def test_those_who_only_look_see_its_origin_and_none_of_its_code(zajil, receiver, role, internal):
    origin = f"http://127.0.0.1:{receiver.port}"
    url = f"{origin}/services/{TOKEN}?key={QUERY}"
    receiver.answer = lambda got: web.Response(status=404, text=f"No {TOKEN} for {QUERY}", headers={"Location": url})
    fields = {"profile": "svix", "transformation": CODE, "internal": internal}
    id = (await zajil.endpoint(url, headers={"X-Route": "T0KENinHeader"}, **fields))["id"]
    await zajil.endpoint(url, oauth2={"token_url": url, "client_id": "a", "client_secret": "b" * 16}, internal=internal)
    await zajil.publish()
    await zajil.settle()
    await zajil.post(f"/endpoints/{id}/secret/revoke")

    async for asked, response in everything_read(zajil, receiver, role, id):
        assert response.status_code < 500, asked
        assert "T0KEN" not in response.text, asked
    key, delivery = await new_key(zajil, role), await zajil.delivery(endpoint_id=id)
    shown = await zajil.get(f"/endpoints/{id}", key=key)
    [attempt] = (await zajil.get(f"/deliveries/{delivery['id']}", key=key))["attempts"]
    assert (shown["url"], attempt["url"], attempt["status_code"]) == (origin, origin, 404)
    assert shown["transformation"], "That it has code is no secret"
    assert TOKEN in delivery["request_body"] and TOKEN in delivery["attempts"][0]["response_body"]
    if internal:
        assert "T0KEN" not in str(await zajil.call("POST", f"/endpoints/{id}/test", {}, key=key))
    else:
        whole = await zajil.get(f"/endpoints/{id}", key=await new_key(zajil, "admin"))
        assert (whole["url"], whole["transformation"]) == (url, CODE)


async def test_an_account_decides_nothing_about_what_an_internal_endpoint_gets(zajil, receiver):
    receiver.answer = lambda got: 500
    fields = {"filter": {"data": {"eu": True}}, "event_types": ["order.paid"], "headers": {"X-Key": "the-operators"}}
    id = (await zajil.endpoint(f"{receiver.url}/in", profile="svix", internal=True, **fields))["id"]
    polled = (await zajil.post("/accounts/acme/endpoints", kind="polling", internal=True))["id"]
    poller = await zajil.post("/keys", role="plugin", endpoint_id=polled)
    event = await zajil.publish(data={"eu": True})
    await zajil.settle()
    delivery, owner = await zajil.delivery(endpoint_id=id), await new_key(zajil, "owner")
    path, in_svix = f"/endpoints/{id}", f"/app/acme/endpoint/{id}"
    changes = {"filter": None, "event_types": [], "group_ids": ["g"], "headers": {}, "enabled": False, "uid": "mine"}
    changes |= {"ordered": True, "max_body_bytes": 1, "max_concurrency": 1, "max_requests_per_second": 0.001}
    changes |= {"url": f"{receiver.url}/in", "transformation": CODE, "allowed_source_ips": ["192.0.2.1"]}
    before = await all_rows(zajil)

    for name, value in changes.items():
        refused = await zajil.http.patch(path, json={name: value}, headers=bearer(owner))
        assert refusal(refused) == (403, "forbidden", name)
    for method, url, body in [
        ("DELETE", path, None),
        *(("POST", f"{path}/secret/{verb}", {}) for verb in ("rotate", "revoke")),
        ("POST", f"{path}/backfill", {"since": SINCE}),
        *(("POST", f"/deliveries/{delivery['id']}/{verb}", None) for verb in ("retry", "replay", "cancel")),
        ("POST", "/accounts/acme/deliveries/cancel", {"endpoint_id": id}),
        ("POST", f"/endpoints/{polled}/poll", {}),
        ("POST", "/keys", {"role": "plugin", "endpoint_id": polled}),
        ("DELETE", f"/keys/{poller['id']}", None),
        ("GET", f"{in_svix}/secret", None),
        ("PUT", in_svix, {"url": receiver.url}),
        ("PATCH", f"{in_svix}/headers", {"headers": {"X-Key": None}}),
        ("PATCH", f"{in_svix}/transformation", {"code": CODE}),
        ("POST", f"{in_svix}/bulk-replay", {"since": SINCE}),
        ("POST", f"/app/acme/msg/{event['id']}/endpoint/{id}/resend", None),
    ]:
        assert (await zajil.http.request(method, url, json=body, headers=bearer(owner))).status_code == 403, url
    assert await zajil.call("POST", "/accounts/acme/deliveries/cancel", {}, key=owner) == {"count": 0}
    assert await zajil.get(f"{in_svix}/headers", key=owner) == {"headers": {}, "sensitive": ["X-Key"]}
    assert await all_rows(zajil) == before

    shown = await zajil.get(path, key=owner)
    written_back = {name: shown[name] for name in changes} | {"description": "Theirs"}
    await zajil.call("PATCH", path, written_back, key=owner)
    assert (await audit_log(zajil))[-1]["details"] == {"fields": ["description"]}
    assert len((await zajil.call("POST", f"/endpoints/{polled}/poll", {}, key=poller["key"]))["data"]) == 1


async def private_endpoint(zajil, url, **fields):
    await zajil.call("PUT", f"/event-types/{TYPE}", {"description": "", "private": True})
    return (await zajil.endpoint(url, event_types=[TYPE, "order.paid"], **fields))["id"]


async def test_an_endpoint_that_has_a_private_type_does_not_exist_for_the_account(zajil, receiver):
    receiver.answer = lambda got: 410
    await zajil.patch("/accounts/acme", admin_emails=["ops@acme.example"])
    watcher = (await zajil.post("/accounts/acme/endpoints", kind="polling", event_types=["zajil.*"]))["id"]
    id = await private_endpoint(zajil, f"{receiver.url}/fraud", uid="fraud-desk")
    await zajil.post("/keys", role="plugin", endpoint_id=id)
    event = await zajil.publish()
    await zajil.settle()
    test = await zajil.post(f"/endpoints/{id}/test")
    await zajil.post(f"/endpoints/{id}/secret/revoke")
    await zajil.post(f"/deliveries/{(await zajil.delivery(event_id=event['id']))['id']}/replay")
    await zajil.run_jobs()
    marks = [
        id,
        f"127.0.0.1:{receiver.port}",
        "fraud",
        TYPE,
        test["id"],
        *(it["id"] for it in await zajil.deliveries()),
    ]
    assert await zajil.deliveries(endpoint_id=watcher) == []
    assert await zajil.sql("SELECT mail_due_at FROM notices") == [(None,), (None,)]

    async for asked, response in everything_read(zajil, receiver, "owner", id):
        assert response.status_code < 500, asked
        assert not [mark for mark in marks if mark in response.text and mark not in asked], asked
        assert id not in asked or not response.is_success, asked
    owner = await new_key(zajil, "owner")
    assert (await zajil.get("/accounts/acme", key=owner))["health"]["disabled_endpoints"] == 0
    assert (await zajil.get("/accounts/acme"))["health"]["disabled_endpoints"] == 1
    assert (await zajil.get("/accounts/acme/deliveries/summary", key=owner))["total"] == 0
    [seen] = (await zajil.get("/accounts/acme/events", key=owner))["data"]
    assert (seen["delivery_count"], event["delivery_count"]) == (0, 1)

    await zajil.call("DELETE", f"/endpoints/{id}")
    assert id not in str(await zajil.get("/accounts/acme/audit", key=owner))
    assert id in str(await zajil.get("/accounts/acme/audit"))


async def test_its_past_is_hidden_too_once_the_operator_subscribes_it(zajil, receiver):
    await zajil.call("PUT", f"/event-types/{TYPE}", {"description": "", "private": True})
    id, owner = (await zajil.endpoint(receiver.url))["id"], await new_key(zajil, "owner")
    await zajil.post(f"/endpoints/{id}/secret/revoke")
    await zajil.post("/keys", role="plugin", endpoint_id=id)
    user = User(zajil)
    await user.get(await link_for(zajil, "owner"))
    for event_types, is_shown in (([], True), ([TYPE], False)):
        await zajil.patch(f"/endpoints/{id}", event_types=event_types)
        assert (id in str(await zajil.get("/accounts/acme/audit", key=owner))) == is_shown
        assert (id in (await user.get("/accounts/acme")).text) == is_shown
    await user.http.aclose()


async def test_it_takes_neither_a_place_nor_a_uid_from_the_account(zajil, receiver):
    await zajil.patch("/accounts/acme", limits={"max_endpoints": 1})
    id, admin = await private_endpoint(zajil, receiver.url, uid="main"), await new_key(zajil, "admin")
    own = await zajil.call("POST", "/accounts/acme/endpoints", {"url": receiver.url, "uid": "main"}, key=admin)
    assert (await ask(zajil, "GET /app/acme/endpoint/main", key=admin)).json()["id"] == own["id"]
    assert (await ask(zajil, "GET /app/acme/endpoint/main")).json()["id"] == id
    await private_endpoint(zajil, receiver.url)
    refused = await zajil.http.post("/accounts/acme/endpoints", json={"url": receiver.url}, headers=bearer(admin))
    assert refusal(refused)[:2] == (409, "too_many_endpoints")
