"""A viewer key with no account, on every route of both dialects and of the console."""

import json
from collections import defaultdict

import pytest
from aiohttp import web

from tests.manage.kit import READINGS, all_rows, bearer, new_key
from tests.manage.routes import RULES, Tenant, send
from tests.support.pages import PAGES
from tests.web.console.site import SOURCE_SECRET, User, fill_account
from tests.web.svix import test_rights as svix
from tests.web.svix.kit import listed

pytestmark = pytest.mark.only_on("sqlite")
ACROSS_ACCOUNTS = {"GET /metrics", "GET /usage", "GET /delays", "GET /deliveries", "GET /unknown-event-types"}


async def all_but_readings(zajil):
    rows = await all_rows(zajil)
    return rows | {"audit": [entry for entry in rows["audit"] if entry.action not in READINGS]}


async def test_only_the_operator_makes_one(zajil):
    made = await zajil.post("/keys", role="viewer")
    owner = await new_key(zajil, "owner")
    assert made["account_id"] is None
    assert (await zajil.call("POST", "/keys", {"role": "viewer"}, key=owner))["account_id"] == "acme"
    assert (await zajil.http.delete(f"/keys/{made['id']}", headers=bearer(owner))).status_code == 404


async def test_it_reads_what_a_viewer_does_in_any_account_with_the_metrics_and_changes_nothing(start, receiver):
    zajil = await start()
    ids, _ = await svix.furnish(zajil, receiver, "globex")
    tenant, key = await Tenant.create(zajil, "acme", receiver.url), await new_key(zajil, "viewer", None)
    requests = {route: await tenant.request_for(route) for route in RULES}
    before = await all_but_readings(zajil)

    for route, request in requests.items():
        is_for_it = route in ACROSS_ACCOUNTS or (route.startswith("GET") and "viewer" in RULES[route].roles)
        assert (await send(zajil, route, *request, key)).status_code == (200 if is_for_it else 403), route
    for call, (roles, _) in svix.RULES.items():
        response = await svix.attempt(zajil, receiver, call, ids, key)
        assert response.status_code == (200 if "viewer" in roles else 403), call

    assert {account["id"] for account in (await zajil.get("/accounts", key=key))["data"]} >= {"acme", "globex"}
    assert await all_but_readings(zajil) == before


async def test_nothing_that_it_reads_holds_a_secret_even_where_the_receiver_echoes_it(zajil, receiver):
    screens = await fill_account(zajil, receiver)
    receiver.answer = lambda got: web.Response(status=500, text=json.dumps(dict(got.headers)))
    url = receiver.url.replace("//", "//user:a-password@")
    endpoint = await zajil.endpoint(url, profile="svix", headers={"X-Token": "a-header-value"}, event_types=["echo"])
    event = await zajil.publish("echo", endpoint_ids=[endpoint["id"]])
    await zajil.settle()
    sent, delivery = receiver.requests[-1].headers, await zajil.delivery(endpoint_id=endpoint["id"])
    [attempt] = await listed(zajil, f"/app/acme/attempt/msg/{event['id']}")
    key = await new_key(zajil, "viewer", None)
    secrets = [
        endpoint["secret"],
        "a-password",
        "a-header-value",
        sent["Authorization"][6:],
        sent["svix-signature"][3:],
    ]
    secrets += [(await zajil.get("/accounts/acme/automation/secret"))["secret"], SOURCE_SECRET, key, zajil.key]
    ids, responses = [endpoint["id"], event["id"], delivery["id"]], []

    for route in filter(lambda route: route.startswith("GET"), RULES):
        for id in ids if "{id}" in route else [None]:
            responses.append(await send(zajil, route, {"id": id, "account": "acme", "name": "order.paid"}, None, key))
    names = {"app_id": "acme", "endpoint_id": ids[0], "msg_id": ids[1], "attempt_id": attempt, "event_type_name": "a"}
    for call in filter(lambda call: call.startswith("GET"), svix.RULES):
        responses.append(await svix.attempt(zajil, receiver, call, names, key))

    viewer = User(zajil)
    await viewer.post("/sign-in", key=key)
    before, token = await all_but_readings(zajil), await viewer.token()
    for page in PAGES:
        if "token" in page.param_convertors or page.path in ("/sign-in", "/sign-out"):
            continue
        for id in ids if "id" in page.param_convertors else [None]:
            path = page.path.format_map(defaultdict(lambda: "other", id=id, account="acme", name="order.paid"))
            if "GET" in page.methods:
                responses.append(await viewer.get(path))
            if "POST" in page.methods:
                responses.append(posted := await viewer.http.post(path, data={"csrf_token": token, "role": "viewer"}))
                assert posted.status_code in (403, 404), path
    responses += [await viewer.get(path) for path in screens]
    await viewer.http.aclose()

    for response in responses:
        assert response.status_code < 500, response.url
        assert not [secret for secret in secrets if secret in response.text], response.url
    shown = {response.url.path for response in responses if response.is_success}
    assert shown >= {"/accounts", f"/deliveries/{ids[2]}", f"/api/v1/app/acme/msg/{ids[1]}/attempt/{attempt}"}
    assert await all_but_readings(zajil) == before
