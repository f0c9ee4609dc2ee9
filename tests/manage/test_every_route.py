"""Every route in the OpenAPI document, with every role and with another account's ids."""

import pytest

from tests.manage.kit import READINGS, all_rows, bearer, new_key, refusal
from tests.manage.routes import KEYLESS, ROLES, RULES, Tenant, names_in, openapi_document, operations, send

TRAFFIC = {
    *("POST /accounts/{account}/events", "POST /accounts/{account}/events/batch", "POST /events/batch"),
    *("POST /endpoints/{id}/poll", "POST /endpoints/{id}/ack"),
}


@pytest.mark.only_on("sqlite")
async def test_every_route_has_a_rule(zajil):
    documented = operations(await openapi_document(zajil))
    assert documented.keys() == RULES.keys() | KEYLESS, "Give each route a rule in routes.py"
    assert {route for route, operation in documented.items() if not operation["security"]} == KEYLESS


def test_every_route_that_changes_something_is_audited_but_for_publishing():
    unaudited = {route for route, rule in RULES.items() if not route.startswith("GET") and not rule.audit}
    assert unaudited == TRAFFIC | {"POST /accounts/{account}/previews"}


async def test_each_role_can_do_all_that_it_may_and_each_change_is_audited(start, receiver):
    zajil = await start()
    tenant = await Tenant.create(zajil, "acme", receiver.url)
    key_ids = {key["role"]: key["id"] for key in (await zajil.get("/keys"))["data"]}
    changes = f"FROM audit WHERE action NOT IN {READINGS}"
    newest = f"SELECT id, action, actor, account_id, target {changes} ORDER BY id DESC LIMIT 1"

    for route, rule in RULES.items():
        request = None
        for role in sorted(rule.roles):
            if request is None or rule.audit:
                request = await tenant.request_for(route)
            [before] = await zajil.sql(newest)
            response = await send(zajil, route, *request, tenant.key_for(route, role))
            assert response.is_success, (route, role, response.text)

            [entry] = await zajil.sql(newest)
            if rule.audit is None:
                assert entry == before, route
                continue
            assert entry != before, route
            assert (entry.action, entry.actor) == (rule.audit, key_ids[role]), route
            created = response.json() if response.status_code == 201 else {}
            targets = (created.get("id"), tenant.plugin_id, entry.actor, "rejects", "parcel.sent", *request[0].values())
            assert entry.target in targets, route
            assert entry.account_id == "acme" or rule.roles <= {"operator", "catalogue"}, route


@pytest.mark.only_on("sqlite")
async def test_too_low_a_role_is_403_and_no_key_is_401_and_neither_changes_anything(start, receiver):
    zajil = await start()
    tenant = await Tenant.create(zajil, "acme", receiver.url)
    requests = {route: await tenant.request_for(route) for route in RULES}
    before = await all_rows(zajil)

    for route, request in requests.items():
        expected = {tenant.keys[role]: 403 for role in ROLES - RULES[route].roles} | {None: 401, "unknown": 401}
        for key, status in expected.items():
            assert (await send(zajil, route, *request, key)).status_code == status, (route, status)

    assert await all_rows(zajil) == before
    assert receiver.requests == []


async def test_another_accounts_id_is_answered_as_one_that_does_not_exist(start, receiver):
    zajil = await start()
    ours, theirs = [await Tenant.create(zajil, id, receiver.url) for id in ("acme", "globex")]
    routes = [route for route in RULES if {"account", "id"} & set(names_in(route))]
    requests = {route: await theirs.request_for(route) for route in routes}
    before = await all_rows(zajil)

    for route, (values, body) in requests.items():
        for role, key in ours.keys.items():
            if role == "operator":
                continue
            foreign = await send(zajil, route, values, body, key)
            assert foreign.status_code == (404 if role in RULES[route].roles else 403), (route, role)
            if foreign.status_code == 404:
                unknown = await send(zajil, route, dict.fromkeys(values, "unknown"), body, key)
                assert unknown.text in [foreign.text.replace(id, "unknown") for id in values.values()], (route, role)

    assert await all_rows(zajil) == before
    assert receiver.requests == []


async def test_another_accounts_id_does_nothing_in_a_body_a_filter_or_a_list(start):
    zajil = await start()
    ours, theirs = [await Tenant.create(zajil, id) for id in ("acme", "globex")]
    dead, event, plugin = await theirs.dead(), await theirs.event(), theirs.plugin_id
    await theirs.source()
    owner, publisher = bearer(ours.keys["owner"]), bearer(ours.keys["publisher"])
    aimed = {"type": "order.paid", "data": {}, "endpoint_ids": [plugin]}
    before = await all_rows(zajil)

    for path, body, headers in [
        ("/accounts/acme/events", aimed, publisher),
        ("/accounts/acme/events/batch", {"events": [aimed]}, publisher),
        ("/accounts/acme/previews", {"event_id": event}, owner),
        ("/keys", {"role": "viewer", "account_id": "globex"}, owner),
        ("/keys", {"role": "plugin", "endpoint_id": plugin}, owner),
        ("/keys", {"role": "plugin", "account_id": "acme", "endpoint_id": plugin}, bearer(zajil.key)),
        (f"/plugins/{ours.plugin_id}/webhook-dlq/{dead}/replay", None, owner),
        *(
            (f"/accounts/acme/deliveries/{verb}", {"endpoint_id": plugin}, owner)
            for verb in ("retry", "replay", "cancel")
        ),
    ]:
        assert (await zajil.http.post(path, json=body, headers=headers)).status_code == 404, path
    for path in ("/accounts/acme/deliveries", "/accounts/acme/deliveries/summary"):
        assert (await zajil.http.get(path, params={"endpoint_id": plugin}, headers=owner)).status_code == 404
    assert await zajil.deliveries(event_id=event, key=ours.keys["owner"]) == []
    cancelled = await zajil.call(
        "POST", "/accounts/acme/deliveries/cancel", {"event_id": event}, key=ours.keys["owner"]
    )
    assert cancelled == {"count": 0}
    assert await all_rows(zajil) == before

    for route, rule in RULES.items():
        if route.startswith("GET") and "owner" in rule.roles:
            listed = await send(zajil, route, *await ours.request_for(route), ours.keys["owner"])
            assert listed.is_success and "globex" not in listed.text and plugin not in listed.text, route


@pytest.mark.no_worker
async def test_a_plugin_key_sees_its_own_endpoint_and_no_other_in_the_account(zajil, receiver):
    own, other = [(await zajil.endpoint(receiver.url, profile="rolchat"))["id"] for _ in range(2)]
    key = await new_key(zajil, "plugin", endpoint_id=own)
    poller = (await zajil.post("/accounts/acme/endpoints", kind="polling"))["id"]
    event = await zajil.publish()
    hidden = await zajil.delivery(endpoint_id=other)

    for filters in ({}, {"event_id": event["id"]}, {"status": "pending"}):
        assert [delivery["endpoint_id"] for delivery in await zajil.deliveries(key=key, **filters)] == [own]
    assert (await zajil.get("/accounts/acme/deliveries/summary", key=key))["by_endpoint"] == {own: 1}
    for method, path in [
        ("GET", f"/deliveries/{hidden['id']}"),
        ("GET", f"/accounts/acme/deliveries?endpoint_id={other}"),
        ("GET", f"/plugins/{other}/webhook-dlq"),
        ("POST", f"/endpoints/{other}/test"),
        ("POST", f"/endpoints/{poller}/poll"),
        ("POST", f"/endpoints/{poller}/ack"),
    ]:
        assert refusal(await zajil.http.request(method, path, headers=bearer(key)))[0] == 404, path
    assert receiver.requests == []


@pytest.mark.only_on("sqlite")
async def test_no_key_stands_in_for_an_inbound_signature(zajil):
    credentials = {"secret": "for-meta", "verify_token": "for-the-handshake"}
    source = await zajil.post("/accounts/acme/sources", adapter="meta", credentials=credentials, default=True)
    plugin = await zajil.endpoint("https://nowhere.example", profile="rolchat")
    values = {"category": "whatsapp", "adapter": "meta", "source_id": source["id"], "endpoint_id": plugin["id"]}

    for route in KEYLESS:
        for key in (None, zajil.key):
            response = await send(zajil, route, values, {"id": "1", "type": "a", "data": {}}, key)
            assert response.status_code in ((400, 401, 403) if "/webhooks/" in route else (200,)), route
    assert (await zajil.get("/accounts/acme/events"))["data"] == []


@pytest.mark.only_on("sqlite")
async def test_only_the_operator_sets_an_endpoints_id_or_internal_mark_or_a_default_source(zajil):
    owner = bearer(await new_key(zajil, "owner"))
    url, github = "https://nowhere.example", {"adapter": "github", "credentials": {"secret": "for-github"}}
    ordinary, internal = [(await zajil.endpoint(url, internal=mark))["id"] for mark in (False, True)]
    source = await zajil.post("/accounts/acme/sources", **github)

    for method, path, body, field in [
        ("POST", "/accounts/acme/endpoints", {"url": url, "id": "chosen"}, "id"),
        ("POST", "/accounts/acme/endpoints", {"url": url, "internal": True}, "internal"),
        ("PATCH", f"/endpoints/{ordinary}", {"internal": True}, "internal"),
        ("PATCH", f"/endpoints/{internal}", {"url": f"{url}/other"}, "url"),
        ("POST", "/accounts/acme/sources", github | {"default": True}, "default"),
        ("PATCH", f"/sources/{source['id']}", {"default": True}, "default"),
    ]:
        assert refusal(await zajil.http.request(method, path, json=body, headers=owner)) == (403, "forbidden", field)
