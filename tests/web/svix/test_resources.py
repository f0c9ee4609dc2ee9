"""Applications, endpoints and event types."""

import asyncio
from datetime import UTC, datetime

import pytest
from svix.webhooks import Webhook

from tests.web.svix.kit import SECRET, ask, listed, ok, refused_at, send, subscribe

CODE = "function handler(webhook) { webhook.payload = {twice: 2 * webhook.payload.n}; return webhook }"


@pytest.mark.only_on("sqlite")
async def test_what_one_dialect_makes_the_other_sees(zajil, receiver):
    app = await ok(zajil, "POST /app", {"name": "Shop", "uid": "shop", "metadata": {"a": "b"}, "unknown": 1})
    account = await zajil.get(f"/accounts/{app['id']}")
    assert (account["name"], account["uid"], account["metadata"]) == ("Shop", "shop", {"a": "b"})
    await ok(zajil, "POST /event-type", {"name": "a.b", "description": ""})
    path = await subscribe(zajil, receiver.url, "shop", filterTypes=["a.b"], channels=["eu"], rateLimit=5, uid="main")
    native = await zajil.get(path.replace("/app/shop/endpoint", "/endpoints"))
    wanted = {"profile": "svix", "event_types": ["a.b"], "group_ids": ["eu"], "max_requests_per_second": 5}
    assert wanted.items() <= native.items()

    made = await zajil.endpoint(receiver.url, group_ids=[7], max_requests_per_second=0.5)
    shown = await ok(zajil, f"GET /app/acme/endpoint/{made['id']}")
    assert (shown["channels"], shown["throttleRate"]) == (["7"], 1)
    await ok(zajil, f"PUT /app/acme/endpoint/{made['id']}", shown)
    after = await zajil.get(f"/endpoints/{made['id']}")
    assert (after["group_ids"], after["max_requests_per_second"]) == ([7], 0.5)
    event = await zajil.publish(data=[1], group_id=7)
    message = await ok(zajil, f"GET /app/acme/msg/{event['id']}")
    assert (message["payload"], message["channels"]) == ({"data": [1]}, ["7"])


async def test_put_creates_or_replaces_and_patch_keeps_the_rest(zajil, receiver):
    for path, body in (
        ("/app/shop", {"name": "Shop", "uid": "shop"}),
        ("/app/shop/endpoint/main", {"url": receiver.url, "uid": "main"}),
        ("/event-type/a.b", {"description": "A"}),
    ):
        extra = {"deprecated": True} if "event-type" in path else {"metadata": {"a": "b"}}
        created = await ask(zajil, f"PUT {path}", body | extra)
        zajil.clock.advance(1)
        patched = await ok(zajil, f"PATCH {path}", body)
        replaced = await ask(zajil, f"PUT {path}", body)
        assert (created.status_code, replaced.status_code) == (201, 200)
        assert extra.items() <= patched.items()
        assert not replaced.json()[min(extra)]
        assert replaced.json()["updatedAt"] > patched["updatedAt"] == created.json()["createdAt"]


async def test_first_messages_that_race_make_one_application(zajil):
    application = {"name": "Shop", "uid": "shop"}
    await asyncio.gather(*(send(zajil, "shop", application=application) for _ in range(5)))
    assert await listed(zajil, "/app", "name") == ["acme", "Shop"]
    assert len(await listed(zajil, "/app/shop/msg")) == 5
    first = {"eventType": "a", "payload": {}, "application": application}
    assert await refused_at(zajil, "POST /app/other/msg", first) == "body.application.uid"


async def test_every_list_pages_both_ways(zajil, receiver):
    receiver.answer = lambda request: 500 if request.json["n"] % 2 else 200
    for number in range(5):
        await ok(zajil, "POST /app", {"name": "Shop"})
        await ok(zajil, "POST /event-type", {"name": f"-type{number}", "description": ""})
        endpoint = (await subscribe(zajil, receiver.url)).rpartition("/")[2]
    for number in range(5):
        message = await send(zajil, payload={"n": number})
        await zajil.advance(10)

    for path in (
        *(
            "/app?",
            "/app?order=descending",
            "/event-type?",
            "/app/acme/endpoint?",
            "/app/acme/endpoint?order=ascending",
        ),
        *("/app/acme/msg?", f"/app/acme/msg/{message['id']}/endpoint?", f"/app/acme/attempt/msg/{message['id']}?"),
        *(f"/app/acme/endpoint/{endpoint}/msg?", f"/app/acme/attempt/endpoint/{endpoint}?"),
    ):
        whole = (await ok(zajil, f"GET {path}"))["data"]
        assert len(whole) >= 5
        page = await ok(zajil, f"GET {path}&limit=2")
        forwards = page["data"]
        while not page["done"]:
            page = await ok(zajil, f"GET {path}&limit=2&iterator={page['iterator']}")
            forwards = forwards + page["data"]
        backwards, page = page["data"], page | {"done": False}
        while not page["done"]:
            page = await ok(zajil, f"GET {path}&limit=2&iterator={page['prevIterator']}")
            backwards = page["data"] + backwards
        assert forwards == backwards == whole, path
        assert await refused_at(zajil, f"GET {path}&iterator=x%00") == "query.iterator"
    assert await listed(zajil, "/app?exclude_apps_with_no_endpoints=true") == ["acme"]
    assert len(await listed(zajil, "/app?exclude_apps_with_disabled_endpoints=true")) == 6


@pytest.mark.only_on("sqlite")
async def test_a_repeated_post_gets_the_first_answer(zajil, receiver):
    path = await subscribe(zajil, receiver.url)
    keys = []
    for _ in range(2):
        await ok(zajil, f"POST {path}/secret/rotate", {}, once="k")
        keys.append(await ok(zajil, f"GET {path}/secret"))
    assert keys[0] == keys[1]
    made = [await ok(zajil, f"POST /app/acme/endpoint{end}", {"url": receiver.url}, once="k") for end in ("", "/")]
    assert made[0] == made[1]


@pytest.mark.only_on("sqlite")
async def test_a_rotated_secret_signs_beside_the_new_one_for_a_day(zajil, receiver):
    path = await subscribe(zajil, receiver.url, secret=SECRET.removeprefix("whsec_"))
    assert await ok(zajil, f"GET {path}/secret") == {"key": SECRET}
    await ok(zajil, f"POST {path}/secret/rotate", {})
    new = (await ok(zajil, f"GET {path}/secret"))["key"]
    for secrets in ({SECRET, new}, {new}):
        message = await send(zajil)
        await zajil.settle()
        request = receiver.requests[-1]
        moment = datetime.fromtimestamp(int(request.headers["svix-timestamp"]), UTC)
        signatures = {Webhook(secret).sign(message["id"], moment, '{"n":1}') for secret in secrets}
        assert set(request.headers["svix-signature"].split()) == signatures
        zajil.clock.advance(24 * 3600 + 1)
    assert await refused_at(zajil, f"POST {path}/secret/rotate", {"key": "whsec_short"}) == "body.key"


@pytest.mark.only_on("sqlite")
async def test_the_headers_that_svix_hides_are_hidden_and_a_short_secret_is_refused(zajil, receiver):
    hidden = ["Authorization", "WWW-Authenticate", "X-API-Key", "X-Auth-Token"]
    path = await subscribe(zajil, receiver.url, headers=dict.fromkeys([*hidden, "X-Shop"], "7"))
    assert await ok(zajil, f"GET {path}/headers") == {"headers": {"X-Shop": "7"}, "sensitive": hidden}
    assert await refused_at(zajil, f"POST {path}/secret/rotate", {"key": "whsec_AA=="}) == "body.key"
    weak = {"url": receiver.url, "secret": "whsec_AA=="}
    assert await refused_at(zajil, "POST /app/acme/endpoint", weak) == "body.secret"


@pytest.mark.only_on("sqlite")
async def test_headers_are_patched_by_name_and_shown_only_to_who_may_change_them(zajil, receiver):
    path = await subscribe(zajil, receiver.url, headers={"X-A": "1", "X-B": "2", "X-C": "3", "Authorization": "s"})
    patches = [{"headers": {"x-a": "9", "X-B": None}, "deleteHeaders": ["x-c"]}, {"headers": {"X-D": "4"}}]
    await asyncio.gather(*(ok(zajil, f"PATCH {path}/headers", patch) for patch in patches))
    assert await ok(zajil, f"GET {path}/headers") == {
        "headers": {"x-a": "9", "X-D": "4"},
        "sensitive": ["Authorization"],
    }
    viewer = (await zajil.post("/keys", role="viewer", account_id="acme"))["key"]
    assert await ok(zajil, f"GET {path}/headers", key=viewer) == {
        "headers": {},
        "sensitive": ["Authorization", "X-D", "x-a"],
    }
    await send(zajil)
    await zajil.settle()
    assert receiver.requests[0].headers["Authorization"] == "s"


@pytest.mark.only_on("sqlite")
async def test_other_profiles_keep_their_secrets_and_headers(zajil, receiver):
    path = "/app/acme/endpoint/" + (await zajil.endpoint(receiver.url, headers={"X-A": "1"}))["id"]
    assert (await ask(zajil, f"GET {path}/secret")).status_code == 403
    assert (await ask(zajil, f"POST {path}/secret/rotate", {})).json()["code"] == "secret_shown_once"
    assert await ok(zajil, f"GET {path}/headers") == {"headers": {}, "sensitive": ["X-A"]}


@pytest.mark.only_on("sqlite")
async def test_a_transformation_runs_only_while_it_is_switched_on(zajil, receiver):
    path = await subscribe(zajil, receiver.url) + "/transformation"
    for patch, enabled in (({"code": CODE}, False), ({"enabled": True}, True), ({"enabled": False}, False)):
        await ok(zajil, f"PATCH {path}", patch)
        assert {"code": CODE, "enabled": enabled}.items() <= (await ok(zajil, f"GET {path}")).items()
        await send(zajil)
        await zajil.settle()
        assert receiver.requests[-1].json == ({"twice": 2} if enabled else {"n": 1})
    assert await refused_at(zajil, f"PATCH {path}", {"code": "function (", "enabled": True}) == "body.code"


async def test_variables_are_written_apart_from_the_code_and_never_read_back(zajil, receiver):
    path = await subscribe(zajil, receiver.url) + "/transformation"
    await ok(zajil, f"PATCH {path}", {"variables": {"KEY": "hidden"}})
    await ok(zajil, f"PATCH {path}", {"code": "function handler(w) { w.payload = w.env; return w }", "enabled": True})
    shown = await ok(zajil, f"GET {path}")
    assert shown["variables"] == {"KEY": "********"}
    for patch, sent in ((shown, {"KEY": "hidden"}), ({"variables": None}, {})):
        await ok(zajil, f"PATCH {path}", patch)
        await send(zajil)
        await zajil.settle()
        assert receiver.requests[-1].json == sent


async def test_a_transformations_code_and_its_switch_can_be_set_at_the_same_moment(zajil, receiver):
    path = await subscribe(zajil, receiver.url) + "/transformation"
    other_code = CODE.replace("2 *", "3 *")
    for code, enabled in ((CODE, True), (other_code, False), (CODE, True)):
        await asyncio.gather(*(ok(zajil, f"PATCH {path}", patch) for patch in ({"code": code}, {"enabled": enabled})))
        assert {"code": code, "enabled": enabled}.items() <= (await ok(zajil, f"GET {path}")).items()


async def test_a_schema_documents_here_and_refuses_only_if_it_was_set_natively(zajil):
    schemas = {"9": {"required": ["old"]}, "10": {"required": ["total"]}}
    await ok(zajil, "POST /event-type", {"name": "order.paid", "description": "", "schemas": schemas})
    await send(zajil)
    await zajil.publish()
    assert (await zajil.get("/event-types/order.paid/versions/10"))["schema"] == schemas["10"]
    assert await listed(zajil, "/event-type?with_content=true", "schemas") == [schemas]

    await zajil.call("PUT", "/event-types/order.paid", {"description": "", "schema": {"required": ["sum"]}})
    patched = await ok(zajil, "PATCH /event-type/order.paid", {"description": "Paid"})
    assert patched["schemas"] == {"1": {"required": ["sum"]}, **schemas}
    assert (await ask(zajil, "POST /app/acme/msg", {"eventType": "order.paid", "payload": {}})).status_code == 422


@pytest.mark.only_on("sqlite")
async def test_an_archived_type_takes_no_new_subscribers_until_it_is_made_again(zajil, receiver):
    form = {"name": "a.b", "description": ""}
    await ok(zajil, "POST /event-type", form)
    path = await subscribe(zajil, receiver.url, eventTypes=["a.b"])
    await ok(zajil, "DELETE /event-type/a.b")
    subscriber = {"url": receiver.url, "eventTypes": ["a.b"]}
    await ok(zajil, f"PUT {path}", subscriber)
    assert await refused_at(zajil, "POST /app/acme/endpoint", subscriber) == "body.eventTypes"
    assert await listed(zajil, "/event-type", "name") == []
    assert await listed(zajil, "/event-type?include_archived=true", "name") == ["a.b"]
    assert not (await ok(zajil, "POST /event-type", form))["archived"]
    await ok(zajil, "DELETE /event-type/a.b?expunge=true")
    assert (await ask(zajil, "GET /event-type/a.b")).status_code == 404


async def test_bad_input_and_what_cannot_be_honoured_are_refused_by_name(zajil, receiver):
    path = await subscribe(zajil, receiver.url)
    post, message = "POST /app/acme/msg", {"eventType": "a", "payload": {}}
    for call, body, place in (
        ("POST /app", {"name": "A", "throttleRate": 5}, "body.throttleRate"),
        ("PATCH /app/acme", {"rateLimit": 5}, "body.rateLimit"),
        ("POST /app", {"name": "A\0"}, "body.name"),
        ("POST /app", b'{"name": "\\ud83d"}', "body"),
        ("POST /app", b"[" * 100_000, "body"),
        ("GET /app?limit=251", None, "query.limit"),
        ("GET /app/acme/msg?channel=%00", None, "query.channel"),
        ("GET /app/acme/msg?before=soon", None, "query.before"),
        ("PUT /event-type/a b", {"description": ""}, "path.event_type_name"),
        ("POST /event-type", b'{"name": "a", "description": "", "schemas": {"1": {"a": 1e400}}}', "body.schemas"),
        (f"PATCH {path}", {"secret": SECRET}, "body.secret"),
        (f"PATCH {path}", {"channels": []}, "body.channels"),
        (f"PUT {path}/headers", {"headers": {"svix-id": "1"}}, "body.headers"),
        (f"PATCH {path}/transformation", {"variables": {"a": "*" * 8}}, "body.variables"),
        (post, message | {"payloadRetentionPeriod": 5}, "body.payloadRetentionPeriod"),
        (post, message | {"payloadRetentionHours": 1}, "body.payloadRetentionHours"),
        (post, message | {"transformationsParams": {"a": 1}}, "body.transformationsParams"),
        (post, message | {"transformationsParams": {"rawPayload": "<a/>"}}, "body.transformationsParams"),
        (post, message | {"deliverAt": "2999-01-01T00:00:00Z"}, "body.deliverAt"),
        (post, message | {"payload": []}, "body.payload"),
        (post, message | {"eventType": "zajil.a"}, "body.eventType"),
        (post, message | {"tags": ["\0"]}, "body.tags.0"),
        (post, b"\xff", "body"),
        ("POST /app/new/msg", message | {"application": {"name": "a\nb", "uid": "new"}}, "body.application.name"),
    ):
        assert await refused_at(zajil, call, body) == place, call
    assert await listed(zajil, "/app/acme/msg") == []
