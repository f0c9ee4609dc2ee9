"""Every route, tried by every role, and across accounts."""

import asyncio

import pytest

from tests.web.svix.kit import ask, in_seconds, listed, ok, send, subscribe
from zajil.app.svix import routes_of

ROLES = ("operator", "publisher", "owner", "admin", "viewer", "plugin")
OPERATOR, OWNER = {"operator"}, {"operator", "owner"}
ADMIN = OWNER | {"admin"}
READER = ADMIN | {"viewer"}
APP, TYPE = "/app/{app_id}", "/event-type/{event_type_name}"
ENDPOINT, MESSAGE = APP + "/endpoint/{endpoint_id}", APP + "/msg/{msg_id}"
URL, SINCE = {"url": "{url}"}, {"since": "{since}"}

# Who may do the same natively, and a body that works. What removes something comes last.
RULES = {
    "GET /app": (READER, None),
    "POST /app": (OPERATOR, {"name": "New"}),
    f"GET {APP}": (READER, None),
    f"PUT {APP}": (OWNER, {"name": "Acme", "uid": "acme-uid"}),
    f"PATCH {APP}": (OWNER, {"name": "Acme"}),
    f"GET {APP}/endpoint": (READER, None),
    f"POST {APP}/endpoint": (ADMIN, URL),
    f"GET {ENDPOINT}": (READER, None),
    f"PUT {ENDPOINT}": (ADMIN, URL | {"uid": "acme-main"}),
    f"PATCH {ENDPOINT}": (ADMIN, {"description": "Main"}),
    f"GET {ENDPOINT}/secret": (ADMIN, None),
    f"POST {ENDPOINT}/secret/rotate": (ADMIN, {"gracePeriodSeconds": 0}),
    f"GET {ENDPOINT}/headers": (READER, None),
    f"PUT {ENDPOINT}/headers": (ADMIN, {"headers": {"X-A": "1"}}),
    f"PATCH {ENDPOINT}/headers": (ADMIN, {"headers": {"X-B": "1"}}),
    f"GET {ENDPOINT}/transformation": (READER, None),
    f"PATCH {ENDPOINT}/transformation": (ADMIN, {"enabled": False}),
    f"GET {ENDPOINT}/msg": (READER, None),
    f"GET {ENDPOINT}/stats": (READER, None),
    f"POST {ENDPOINT}/recover": (ADMIN, SINCE),
    f"POST {ENDPOINT}/bulk-replay": (ADMIN, SINCE),
    f"POST {ENDPOINT}/replay-missing": (ADMIN, SINCE),
    f"POST {ENDPOINT}/send-example": (ADMIN, {"eventType": "order.paid"}),
    f"GET {APP}/attempt/endpoint/{{endpoint_id}}": (READER, None),
    f"GET {APP}/attempt/msg/{{msg_id}}": (READER, None),
    f"GET {APP}/msg": (READER, None),
    f"POST {APP}/msg": ({"operator", "publisher"}, {"eventType": "order.paid", "payload": {}}),
    f"GET {MESSAGE}": (READER, None),
    f"GET {MESSAGE}/endpoint": (READER, None),
    f"POST {MESSAGE}/endpoint/{{endpoint_id}}/resend": (ADMIN, None),
    f"GET {MESSAGE}/attempt/{{attempt_id}}": (READER, None),
    "POST /auth/app-portal-access/{app_id}": (ADMIN, {}),
    "POST /auth/app/{app_id}/expire-all": (ADMIN, {}),
    "POST /auth/logout": (set(), None),
    "GET /event-type": (set(ROLES), None),
    "POST /event-type": (OPERATOR, {"name": "new", "description": ""}),
    "POST /event-type/import/openapi": (
        OPERATOR,
        {"specRaw": "openapi: 3.1.0\nwebhooks:\n  a:\n    post:\n      summary: A"},
    ),
    f"GET {TYPE}": (set(ROLES), None),
    f"PUT {TYPE}": (OPERATOR, {"description": ""}),
    f"PATCH {TYPE}": (OPERATOR, {"description": ""}),
    f"DELETE {TYPE}": (OPERATOR, None),
    f"DELETE {MESSAGE}/attempt/{{attempt_id}}/content": (OPERATOR, None),
    f"DELETE {MESSAGE}/content": (OPERATOR, None),
    f"POST {APP}/msg/expunge-all-contents": (OPERATOR, None),
    f"DELETE {ENDPOINT}": (ADMIN, None),
    f"DELETE {APP}": (OPERATOR, None),
}


async def furnish(zajil, receiver, account):
    """Return an account's things by their ids, and by their uids."""
    await zajil.account(account, uid=f"{account}-uid")
    endpoint = await subscribe(zajil, receiver.url, account, uid=f"{account}-main")
    message = await send(zajil, f"{account}-uid", eventId=f"{account}-1")
    await zajil.settle()
    [attempt] = await listed(zajil, f"/app/{account}/attempt/msg/{message['id']}")
    await ok(zajil, "PUT /event-type/order.paid", {"description": "", "schemas": {"1": {"examples": [{"n": 1}]}}})
    ids = {"app_id": account, "endpoint_id": endpoint.rpartition("/")[2], "msg_id": message["id"]}
    uids = {"app_id": f"{account}-uid", "endpoint_id": f"{account}-main", "msg_id": f"{account}-1"}
    rest = {"attempt_id": attempt, "event_type_name": "order.paid"}
    return ids | rest, uids | rest


async def key_for(zajil, role, url):
    if role == "operator":
        return zajil.key
    plugin = {"endpoint_id": (await zajil.endpoint(url, profile="rolchat"))["id"]} if role == "plugin" else {}
    return (await zajil.post("/keys", role=role, account_id="acme", **plugin))["key"]


async def attempt(zajil, receiver, call, names, key):
    values, body = {"{url}": receiver.url, "{since}": in_seconds(zajil, -60)}, RULES[call][1]
    body = body and {name: values.get(str(value), value) for name, value in body.items()}
    return await ask(zajil, call.format(**names), body, key=key)


async def test_every_route_has_a_rule(zajil):
    routes = routes_of(zajil.parts)
    assert RULES.keys() == {f"{route.method} {route.path}" for route in routes} | {f"POST {APP}/msg"}


@pytest.mark.parametrize("role", ROLES)
@pytest.mark.only_on("sqlite")
async def test_each_role_may_do_only_what_it_may_natively(start, receiver, role):
    zajil = await start()
    ids, _ = await furnish(zajil, receiver, "acme")
    key = await key_for(zajil, role, receiver.url)
    for call, (allowed, _) in RULES.items():
        assert (await attempt(zajil, receiver, call, ids, "wrong")).status_code == 401, call
        response = await attempt(zajil, receiver, call, ids, key)
        assert response.is_success if role in allowed else response.status_code == 403, (call, response.text)


async def test_no_route_crosses_accounts(start, receiver):
    zajil = await start()
    ours, _ = await furnish(zajil, receiver, "acme")
    theirs_by_id, theirs_by_uid = await furnish(zajil, receiver, "rival")
    keys = {role: await key_for(zajil, role, receiver.url) for role in ("owner", "publisher")}
    keys["admin"] = (await ok(zajil, "POST /auth/app-portal-access/acme", {}))["token"]
    before = await zajil.get("/accounts/rival/audit"), await zajil.deliveries("rival")

    for call, (allowed, _) in RULES.items():
        names = [name for name in ("app_id", "endpoint_id", "msg_id", "attempt_id") if f"{{{name}}}" in call]
        for theirs in (theirs_by_id, theirs_by_uid):
            # Everything is theirs. Then one thing is, inside our own application, which stops the operator too.
            tries = [(theirs, key) for role, key in keys.items() if role in allowed and names]
            tries += [(ours | {name: theirs[name]}, zajil.key) for name in names[1:] if call != f"PUT {ENDPOINT}"]
            for mixed, key in tries:
                response = await attempt(zajil, receiver, call, mixed, key)
                assert response.status_code == 404, (call, mixed, response.text)
                assert mixed["app_id"] != "rival-uid" or "'rival'" not in response.text

    upserted = await ok(zajil, f"PUT /app/acme/endpoint/{theirs_by_id['endpoint_id']}", {"url": receiver.url})
    assert upserted["id"] != theirs_by_id["endpoint_id"]
    filtered = f"GET /app/acme/attempt/msg/{ours['msg_id']}?endpoint_id={theirs_by_id['endpoint_id']}"
    assert (await ask(zajil, filtered)).status_code == 404
    assert await listed(zajil, "/app", key=keys["admin"]) == ["acme"]
    assert before == (await zajil.get("/accounts/rival/audit"), await zajil.deliveries("rival"))


async def test_a_message_follows_its_uid_to_another_application(zajil):
    await zajil.account("rival", uid="shop")
    await send(zajil, "shop")
    await ok(zajil, "PATCH /app/rival", {"uid": None})
    assert (await ask(zajil, "POST /app/shop/msg", {"eventType": "a", "payload": {}})).status_code == 404
    for holder, other in (("rival", "acme"), ("acme", "rival")):
        await ok(zajil, f"PATCH /app/{other}", {"uid": None})
        await ok(zajil, f"PATCH /app/{holder}", {"uid": "shop"})
        await send(zajil, holder)
        message = await send(zajil, "shop")
        assert (await zajil.get(f"/events/{message['id']}"))["account_id"] == holder


@pytest.mark.only_on("sqlite")
async def test_only_the_operator_names_an_application_and_never_with_anothers_id(zajil):
    await zajil.account("rival")
    owner, publisher = [await key_for(zajil, role, "") for role in ("owner", "publisher")]
    assert (await ask(zajil, "PATCH /app/acme", {"uid": "mine"}, key=owner)).status_code == 403
    assert (await ask(zajil, "PATCH /app/acme", {"uid": "rival"})).json()["code"] == "conflict"
    first = {"eventType": "a", "payload": {}, "application": {"name": "New", "uid": "new"}}
    assert (await ask(zajil, "POST /app/new/msg", first, key=publisher)).status_code == 404
    assert await listed(zajil, "/app") == ["acme", "rival"]


@pytest.mark.only_on("sqlite")
async def test_the_limits_the_guard_and_the_audit_log_are_the_native_ones(zajil, receiver):
    await zajil.patch("/accounts/acme", limits={"max_endpoints": 1, "max_events_per_second": 0.001})
    assert (await ask(zajil, "POST /app/acme/endpoint", {"url": "ftp://127.0.0.1/"})).status_code == 422
    await subscribe(zajil, receiver.url)
    assert (await ask(zajil, "POST /app/acme/endpoint", {"url": receiver.url})).json()["code"] == "too_many_endpoints"
    await send(zajil)
    limited = await ask(zajil, "POST /app/acme/msg", {"eventType": "a", "payload": {}})
    assert limited.status_code == 429
    assert int(limited.headers["retry-after"]) > 1
    assert (await zajil.get("/accounts/acme/audit"))["data"][0]["action"] == "endpoint.created"


async def test_a_portal_token_ends_with_its_link_by_logging_out_or_by_expiring(zajil):
    async def token(**fields):
        return (await ok(zajil, "POST /auth/app-portal-access/acme", fields))["token"]

    async def live(*tokens):
        return [(await ask(zajil, "GET /app/acme", key=it)).status_code == 200 for it in tokens]

    a, b, c, d = [await token(sessionId=name, expiry=3600) for name in "abcd"]
    assert (await ask(zajil, "POST /auth/app-portal-access/acme", {}, key=a)).status_code == 403
    assert (await ask(zajil, "GET /accounts/acme", key=a)).status_code == 401
    await ok(zajil, "POST /auth/logout", key=a, once="k")
    await ok(zajil, "POST /auth/app/acme/expire-all", {"sessionIds": ["b"], "expiry": 10})
    assert await live(a, b, c, d) == [False, True, True, True]
    zajil.clock.advance(11)
    newest, _ = (await zajil.get("/accounts/acme/portal-links"))["data"]
    await zajil.call("DELETE", f"/portal-links/{newest['id']}")
    assert await live(b, c, d) == [False, True, False]
    zajil.clock.advance(3600)
    last = await token()
    assert await live(c, last) == [False, True]
    await ok(zajil, "POST /auth/app/acme/expire-all", {})
    assert await live(last) == [False]
    assert await zajil.get("/accounts/acme/portal-links") == {"data": [], "next_cursor": None}


@pytest.mark.only_on("sqlite")
async def test_a_portal_link_signs_in_and_gives_no_more_than_was_asked_for(zajil, receiver):
    for fields in ({"readOnly": True}, {"capabilities": ["ViewBase"]}):
        access = await ok(zajil, "POST /auth/app-portal-access/acme", fields)
        assert (
            await ask(zajil, "POST /app/acme/endpoint", {"url": receiver.url}, key=access["token"])
        ).status_code == 403
    assert "set-cookie" in (await zajil.http.get(access["url"])).headers
    between = {"capabilities": ["ViewBase", "CreateAttempts"]}
    assert (await ask(zajil, "POST /auth/app-portal-access/acme", between)).status_code == 422


async def test_the_kept_answer_that_made_an_application_is_erased_with_it(zajil):
    person = {"name": "Layla Haddad", "metadata": {"email": "layla@example.com"}}
    first = await ok(zajil, "POST /app", person, once="k")
    assert await ok(zajil, "POST /app", {"name": "Other"}, once="k") == first
    await ok(zajil, f"DELETE /app/{first['id']}")
    assert (await ok(zajil, "POST /app", {"name": "Other"}, once="k"))["name"] == "Other"


@pytest.mark.only_on("sqlite")
async def test_a_viewer_reads_neither_signature_nor_a_headers_value(zajil, receiver):
    path = await subscribe(zajil, receiver.url, headers={"X-Token": "kept-back"})
    await send(zajil)
    await zajil.settle()
    [delivery], viewer = await zajil.deliveries(), await key_for(zajil, "viewer", "")
    log = f"GET /deliveries/{delivery['id']}"
    assert (await ask(zajil, log)).text.count('"v1,') == 2
    seen = await ask(zajil, log, key=viewer)
    assert seen.is_success and '"v1,' not in seen.text and "kept-back" not in seen.text
    assert await ok(zajil, f"GET {path}/headers", key=viewer) == {"headers": {}, "sensitive": ["X-Token"]}


@pytest.mark.parametrize(("call", "status"), [("GET /health", 200), ("GET /app", 401)])
@pytest.mark.only_on("sqlite")
async def test_strangers_have_only_a_few_reads_of_the_database_under_way(zajil, monkeypatch, call, status):
    read, under_way, most = zajil.db.read, 0, 0

    async def slow_read(*arguments, **options):
        nonlocal under_way, most
        under_way += 1
        most = max(most, under_way)
        await asyncio.sleep(0.05)
        under_way -= 1
        return await read(*arguments, **options)

    monkeypatch.setattr(zajil.db, "read", slow_read)
    responses = await asyncio.gather(*(ask(zajil, call, key=f"appsk_{guess}") for guess in range(20)))
    assert {response.status_code for response in responses} == {status}
    assert 0 < most <= 4
