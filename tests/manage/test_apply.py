"""Applying a configuration: whole or not at all, only what it names, and nothing the second time."""

import copy

import pytest
import trustme

from tests.manage.kit import all_rows, bearer, is_signed_with, new_key, refusal

SECRET, NEXT_SECRET = "whsec_" + "c2VjcmV0" * 4, "whsec_" + "b3RoZXIh" * 4
NOWHERE = "https://nowhere.example"


def record(name, type="integer"):
    return {"type": "object", "required": [name], "properties": {name: {"type": type}}}


PAID = {
    "name": "invoice.paid",
    "description": "Paid",
    "schema": record("amount"),
    "current_version": 2,
    "versions": {
        "1": {"sunset_date": "2099-01-01"},
        "2": {
            "schema": record("total"),
            "example": {"total": 5},
            "downgrade": "function downgrade(data) { return {amount: data.total} }",
        },
    },
}


def everything(url):
    issued = trustme.CA().issue_cert("client.example")
    tls = {"certificate": issued.cert_chain_pems[0].bytes().decode(), "key": issued.private_key_pem.bytes().decode()}
    endpoints = [
        {"id": "main", "url": url, "secret": SECRET, "headers": {"X-Token": "hunter2"}, "event_types": ["invoice.*"]},
        {
            "id": "rich",
            "url": "https://user:hunter2@Nowhere.example:443",
            "source_ids": ["hub"],
            "filter": {"data": {"total": 1.5}},
            "transformation": "function handler(webhook) { return webhook }",
            "variables": {"KEY": "hunter2"},
            "batch": {"max_events": 5},
            "allowed_source_ips": ["203.0.113.7"],
            "tls": tls,
            "enabled": False,
        },
        {
            "id": "tokens",
            "url": NOWHERE,
            "profile": "rolchat",
            "event_types": ["never"],
            "oauth2": {"token_url": NOWHERE, "client_id": "a", "client_secret": "hunter2"},
        },
        {"id": "poller", "kind": "polling", "event_types": ["never"]},
        {
            "id": "queue",
            "kind": "sqs",
            "event_types": ["never"],
            "destination": {
                "queue_url": "https://sqs.us-east-1.amazonaws.com/123456789012/orders",
                "region": "us-east-1",
            },
            "credentials": {"access_key_id": "AKIAIOSFODNN7EXAMPLE", "secret_access_key": "hunter2"},
        },
    ]
    sources = [
        {
            "id": "hub",
            "adapter": "github",
            "credentials": {"secret": "hunter2"},
            "default": True,
            "tags_from": ["data.user"],
        }
    ]
    account = {"id": "shop", "name": "Shop", "limits": {"retention_days": 1.5}}
    return {
        "event_types": [PAID, {"name": "risk.scored", "description": "", "private": True, "tags_from": ["data.user"]}],
        "accounts": [account | {"endpoints": endpoints, "sources": sources}],
    }


async def send(zajil, key=None, **body):
    return await zajil.http.patch("/configuration", json=body, headers=bearer(key or zajil.key))


async def apply(zajil, key=None, **body):
    response = await send(zajil, key, **body)
    assert response.status_code == 200, response.text
    return [" ".join([it["action"], it["kind"], it["name"], *it["fields"]]) for it in response.json()["changes"]]


async def stored(zajil):
    """Less what the server writes by itself."""
    rows = await all_rows(zajil)
    return {name: rows[name] for name in rows.keys() - {"workers", "shards", "clock", "usage_cursor", "key_uses"}}


async def test_a_configuration_is_applied_once_and_its_export_changes_nothing(start, receiver):
    zajil = await start()
    declared, empty = everything(receiver.url), await stored(zajil)
    planned = await apply(zajil, **declared, dry_run=True)
    assert await stored(zajil) == empty
    assert planned == await apply(zajil, **declared)
    assert planned[:5] == [
        *("create event_type invoice.paid", "create version 2", "create event_type risk.scored"),
        *("create account shop", "create source hub"),
    ]

    before = await stored(zajil)
    exported = await zajil.http.get("/configuration")
    assert not any(secret in exported.text for secret in ("hunter2", SECRET, "PRIVATE KEY"))
    assert exported.json()["event_types"] == declared["event_types"]
    assert exported.json()["accounts"][0]["sources"][0]["tags_from"] == ["data.user"]
    for again in (declared, exported.json()):
        assert await apply(zajil, **again, prune=True) == []
    assert await stored(zajil) == before

    main = {"id": "main", "secret": NEXT_SECRET, "description": "Books"}
    source = {"id": "hub", "adapter": "github", "credentials": {"secret": "another"}}
    assert await apply(zajil, accounts=[{"id": "shop", "endpoints": [main], "sources": [source]}]) == [
        "change source hub credentials",
        "change endpoint main description secret",
    ]
    await zajil.post("/accounts/shop/events", type="invoice.paid", data={"amount": 7})
    await zajil.settle()
    [request] = await receiver.wait_for(1)
    assert is_signed_with(NEXT_SECRET, request) and is_signed_with(SECRET, request)
    assert request.headers["x-token"] == "hunter2"

    moved = {"id": "rich", "enabled": True, "event_versions": {"invoice.paid": 1}}
    shop = {"id": "shop", "limits": {"max_endpoints": 9}, "endpoints": [moved]}
    assert await apply(zajil, accounts=[shop]) == [
        "change account shop limits",
        "change endpoint rich enabled event_versions",
    ]


@pytest.mark.no_worker
async def test_a_refusal_names_its_field_and_leaves_nothing_behind(start):
    zajil = await start()
    await apply(zajil, accounts=[{"id": "old", "endpoints": [{"id": "taken", "url": NOWHERE}]}])
    before = await stored(zajil)
    good = {"event_types": [PAID], "accounts": [{"id": "new", "endpoints": [{"id": "fine", "url": NOWHERE}]}]}

    for endpoint, field in [
        ({"id": "last", "url": "ftp://nowhere.example"}, "url"),
        ({"id": "last", "url": NOWHERE, "transformation": "function ("}, "transformation"),
        ({"id": "last", "url": NOWHERE, "source_ids": ["none"]}, "source_ids"),
        ({"id": "last", "url": NOWHERE, "filter": {"typo": 1}}, "filter.typo"),
        ({"id": "taken", "url": NOWHERE}, "id"),
        ({"id": "fine", "url": NOWHERE}, "id"),
        ({"url": NOWHERE}, "id"),
    ]:
        (bad := copy.deepcopy(good))["accounts"][0]["endpoints"].append(endpoint)
        assert refusal(await send(zajil, **bad))[2] == f"accounts[0].endpoints[1].{field}"
    for change, field in [
        ({"example": {"amount": "5"}}, "example.amount"),
        ({"current_version": 3}, "current_version"),
        ({"current_version": 1}, "versions.1.sunset_date"),
        (
            {"versions": {"2": {"downgrade": "function downgrade() { return {} }", "example": 1}}},
            "versions.2.downgrade",
        ),
    ]:
        assert refusal(await send(zajil, event_types=[PAID | change]))[2] == f"event_types[0].{field}"
    moved = {"id": "old", "endpoints": [{"id": "taken", "kind": "polling"}]}
    assert refusal(await send(zajil, accounts=[moved]))[2] == "accounts[0].endpoints[0].kind"
    assert await stored(zajil) == before


@pytest.mark.no_worker
async def test_pruning_reaches_only_the_lists_that_are_given(start):
    zajil = await start()
    types = [PAID | {"current_version": 1, "versions": {"2": PAID["versions"]["2"]}}, {"name": "b", "description": ""}]
    accounts = [
        {"id": id, "endpoints": [{"id": id, "url": NOWHERE}], "sources": [{"id": id, "adapter": "github"}]}
        for id in ("one", "two")
    ]
    await apply(zajil, event_types=types, accounts=accounts)
    fewer = {"event_types": [{"name": "invoice.paid", "versions": {}}], "accounts": [{"id": "one", "endpoints": []}]}

    assert await apply(zajil, **fewer) == await apply(zajil, prune=True) == []
    assert await apply(zajil, **fewer, prune=True) == ["delete endpoint one", "delete version 2", "delete event_type b"]
    assert await apply(zajil, accounts=accounts) == ["create endpoint one"]


@pytest.mark.only_on("sqlite")
async def test_a_catalogue_key_changes_types_alone_and_breaks_one_only_when_told_to(start):
    zajil = await start()
    await zajil.account("acme")
    key = await new_key(zajil, "catalogue", None)
    await apply(zajil, key, event_types=[PAID])
    assert (await zajil.http.get("/configuration", headers=bearer(key))).json() == {"event_types": [PAID]}
    assert refusal(await send(zajil, key, accounts=[{"id": "acme"}])) == (403, "forbidden", "accounts")
    assert (await zajil.http.get("/configuration?account=acme", headers=bearer(key))).status_code == 403
    owner = bearer(await new_key(zajil, "owner"))
    assert (await zajil.http.post("/keys", json={"role": "catalogue"}, headers=owner)).status_code == 403
    assert refusal(await zajil.http.post("/keys", json={"role": "catalogue", "account_id": "acme"}))[2] == "account_id"

    wider = record("amount") | {"properties": {"amount": {"type": "integer"}, "note": {"type": "string"}}}
    assert await apply(zajil, key, event_types=[PAID | {"schema": wider}]) == ["change version 1 schema"]
    assert refusal(await send(zajil, key, event_types=[PAID]))[:2] == (409, "breaking_change")
    [found] = (await send(zajil, key, event_types=[PAID], dry_run=True)).json()["breaking"]
    assert (found["version"], found["path"], found["certain"]) == (1, "data.note", True)
    assert await apply(zajil, key, event_types=[PAID], allow_breaking=True) == ["change version 1 schema"]

    await zajil.post("/event-type", name="told", description="", schemas={"1": record("a"), "2": record("b")})
    exported = (await zajil.get("/configuration", only="event_types"))["event_types"]
    assert await apply(zajil, key, event_types=exported) == []
    assert await apply(zajil, key, event_types=[{"name": "told", "example": {"a": 1}}]) == ["change version 1 example"]
    await zajil.publish("told", data={"fits": False})
    enforcing = await send(zajil, key, event_types=[{"name": "told", "enforced": True}])
    assert "only documented" in enforcing.json()["detail"]


@pytest.mark.no_worker
async def test_a_secret_that_was_revoked_or_replaced_is_not_brought_back(start):
    zajil = await start()

    def shop(secret=SECRET, token="hunter2"):
        source = {"id": "hub", "adapter": "github", "credentials": {"secret": token}}
        return [{"id": "shop", "endpoints": [{"id": "main", "url": NOWHERE, "secret": secret}], "sources": [source]}]

    await apply(zajil, accounts=shop())
    for token in ("second", "third"):
        current = (await zajil.post("/endpoints/main/secret/revoke"))["secret"]
        await zajil.patch("/sources/hub", credentials={"secret": token}, overlap_seconds=0)
    before = await stored(zajil)
    for accounts, field in [
        (shop(token="third"), "endpoints[0].secret"),
        (shop(SECRET.removeprefix("whsec_"), "third"), "endpoints[0].secret"),
        (shop(current), "sources[0].credentials"),
    ]:
        for dry_run in (True, False):
            response = await send(zajil, accounts=accounts, dry_run=dry_run)
            assert refusal(response) == (409, "replaced_secret", f"accounts[0].{field}")
    assert await apply(zajil, accounts=shop(current, "third")) == []
    assert await stored(zajil) == before
    assert len(await apply(zajil, accounts=shop(NEXT_SECRET, "fourth"))) == 2

    await zajil.post("/endpoints/main/secret/rotate", secret=SECRET)
    assert await apply(zajil, accounts=shop(token="fourth")) == []


@pytest.mark.no_worker
@pytest.mark.only_on("sqlite")
async def test_an_export_masks_urls_and_code_and_a_mask_only_keeps_what_is_stored(start):
    zajil = await start()
    oauth2 = {"token_url": f"{NOWHERE}/t?key=hunter2", "client_id": "a", "client_secret": "b"}
    chat = {
        "id": "chat",
        "url": f"{NOWHERE}/services/hunter2?code=hunter2",
        "transformation": "function handler(it) { it.headers.key = 'hunter2'; return it }",
        "oauth2": oauth2 | {"params": {"password": "hunter2"}},
    }
    await apply(zajil, accounts=[{"id": "shop", "endpoints": [chat]}])
    exported, whole = await zajil.get("/configuration"), await zajil.get("/configuration", reveal="true")
    assert (str(exported).count("hunter2"), str(whole).count("hunter2")) == (0, 5)
    assert await apply(zajil, **exported) == await apply(zajil, **whole) == []

    [masked] = exported["accounts"][0]["endpoints"]
    for endpoint, field in [
        (masked | {"id": "copy"}, "url"),
        (masked | {"id": "copy", "url": NOWHERE}, "transformation"),
        (masked | {"url": "https://elsewhere.example/********"}, "url"),
        (masked | {"oauth2": masked["oauth2"] | {"token_url": "https://elsewhere.example"}}, "oauth2.params"),
    ]:
        response = await send(zajil, accounts=[{"id": "shop", "endpoints": [endpoint]}])
        assert refusal(response) == (422, "invalid", f"accounts[0].endpoints[0].{field}")
    described = [{"id": "shop", "endpoints": [masked | {"description": "Chat"}]}]
    assert await apply(zajil, accounts=described) == ["change endpoint chat description"]
    whole["accounts"][0]["endpoints"][0]["description"] = "Chat"
    assert await zajil.get("/configuration", reveal="true") == whole
