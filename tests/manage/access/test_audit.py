"""What an audit entry says, who is shown how much of it, where it is streamed, and what outlasts its account."""

import json

import pytest

from tests.manage.kit import audit_log, new_key, stored_text
from tests.web.console.site import User, link_for, text_of
from zajil.core.deliveries import MASK
from zajil.journal.notices import word

STREAMED = "zajil.audit.recorded"
CODE = "function handler(webhook) { return webhook; } // token-in-code"


async def newest_changes(zajil, key=None):
    return (await zajil.get("/accounts/acme/audit", key=key))["data"][0]["changes"]


def changed(old, new):
    return {"from": old, "to": new}


async def test_an_entry_says_what_changed_and_each_reader_gets_only_what_they_may_see(zajil):
    admin = await new_key(zajil, "admin")
    await zajil.patch("/accounts/acme", name="Acme", limits={"max_endpoints": 9})
    limits = changed({"max_endpoints": None}, {"max_endpoints": 9})
    assert await newest_changes(zajil, admin) == {"name": changed(None, "Acme"), "limits": limits}

    path = f"/endpoints/{(await zajil.endpoint('https://a.example/old-path', event_types=['never']))['id']}"
    fields = {"url": "https://b.example/new-path", "headers": {"X-Token": "header-value"}, "transformation": CODE}
    await zajil.patch(path, **fields, filter={"data": {"n": 9007199254740993}})
    assert await newest_changes(zajil, admin) == {
        "url": changed("https://a.example/old-path", "https://b.example/new-path"),
        "headers": changed({}, {"X-Token": MASK}),
        "transformation": changed(None, MASK),
        "filter": changed(None, '{"data":{"n":9007199254740993}}'),
    }

    await zajil.patch(path, internal=True, url="https://b.example/internal-path", transformation=None)
    assert (await newest_changes(zajil))["url"]["to"] == "https://b.example/internal-path"
    assert (await newest_changes(zajil, admin))["url"] == changed("https://b.example", "https://b.example")

    await zajil.call("PUT", "/event-types/risk.scored", {"description": "", "private": True})
    for types in (["risk.scored"], ["never"]):
        await zajil.patch(path, event_types=types)
    assert await newest_changes(zajil) == {"event_types": changed(["risk.scored"], ["never"])}
    shown = str(await zajil.get("/accounts/acme/audit", key=admin))
    assert "old-path" in shown and "risk.scored" not in shown and "internal-path" not in shown
    stored = await stored_text(zajil)
    assert "token-in-code" not in stored and "header-value" not in stored


@pytest.mark.only_on("sqlite")
async def test_the_console_and_notices_name_people_and_things(zajil):
    endpoint = await zajil.endpoint("https://a.example/old", event_types=["never"])
    path, key = f"/endpoints/{endpoint['id']}", await new_key(zajil, "admin", name="Deploys")
    kept, gone = [await zajil.post("/accounts/acme/sources", adapter="stripe", name=it) for it in ("Till", "Old till")]
    await zajil.patch(path, url="https://a.example/new", source_ids=[kept["id"]])
    await zajil.patch(f"/sources/{kept['id']}", name="Shop till")
    await zajil.call("DELETE", f"/sources/{gone['id']}")

    guest = User(zajil)
    async with guest.http:
        await guest.get((await zajil.call("POST", "/accounts/acme/portal-links", {"role": "admin"}, key=key))["url"])
        await guest.post(f"{path}/revoke")
        said = text_of(await guest.get("/accounts/acme/audit"))
    assert "from https://a.example/old to https://a.example/new" in said and "from Nothing to Shop till" in said
    assert "Name: from Till to Shop till" in said and "Deleted a source Old till" in said
    assert "Link made by: Deploys (Admin)" in said

    guest = User(zajil)
    async with guest.http:
        await guest.get(await link_for(zajil, "admin"))
        await guest.post(f"{path}/revoke")
        for revoker in (key, await new_key(zajil, "operator", None, name="Hidden")):
            await zajil.call("POST", f"{path}/secret/revoke", key=revoker)
        overview = text_of(await guest.get("/accounts/acme"))
    facts = [json.loads(it) for (it,) in await zajil.sql("SELECT facts FROM notices ORDER BY id")]
    named = [word("secret.revoked", it, "en").body.partition(" revoked")[0] for it in facts]
    in_the_portal = "Someone signed in to the portal"
    assert named == [
        f"{in_the_portal} with a link from Deploys",
        in_the_portal,
        "Whoever holds the key Deploys",
        "The operator",
    ]
    assert all(f"{each} revoked" in overview for each in named)
    assert all("link_" not in (body := word("secret.revoked", it, "ar").body) and "the" not in body for it in facts)


async def test_a_deleted_accounts_entries_stay_for_the_operator_with_nothing_personal(zajil):
    await zajil.patch("/accounts/acme", name="Layla Haddad", admin_emails=["layla@example.com"])
    owner = await new_key(zajil, "owner", name="Layla's laptop")
    await zajil.post("/accounts/acme/portal-links", role="admin", actor="layla@example.com")
    await zajil.call("POST", "/accounts/acme/endpoints", {"url": "https://layla.example"}, key=owner)
    before = await audit_log(zajil)

    await zajil.call("DELETE", "/accounts/acme")
    await zajil.run_jobs()
    assert "layla" not in (await stored_text(zajil)).lower()
    await zajil.account("acme")
    assert [it["action"] for it in await audit_log(zajil)] == ["account.created"]

    new, deletion, *kept = (await zajil.get("/audit", account_id="acme"))["data"]
    assert (new["account_deleted"], deletion["action"]) == (False, "account.deleted")
    assert all(it["account_deleted"] and it["account_id"] == "acme" for it in kept)
    facts = ("id", "at", "actor", "actor_role", "action", "target")
    assert [[it[name] for name in facts] for it in reversed(kept)] == [[it[name] for name in facts] for it in before]
    [edit] = (await zajil.get("/audit", account_id="acme", action="account.changed"))["data"]
    assert (edit["details"], edit["changes"]) == ({"fields": ["admin_emails", "name"]}, {})


async def test_entries_are_streamed_only_to_endpoints_that_name_the_type_and_never_loop(start, receiver):
    zajil = await start(operator_account="ops")
    for account in ("ops", "acme"):
        await zajil.account(account)
    for types, account, for_all in ((["*", "zajil.*", "zajil.audit.*"], "ops", True), ([STREAMED], "acme", False)):
        await zajil.endpoint(f"{receiver.url}/unwanted", account, event_types=types, all_accounts=for_all)
    await zajil.endpoint(f"{receiver.url}/unwanted", "ops", event_types=["zajil.*"])
    assert await zajil.sql("SELECT id FROM owed_events") == []

    before = len((await zajil.get("/audit"))["data"])
    await zajil.endpoint(f"{receiver.url}/stream", "ops", event_types=[STREAMED], all_accounts=True)
    poller = await zajil.post("/accounts/ops/endpoints", kind="polling", event_types=[STREAMED])
    endpoint = await zajil.endpoint("https://a.example/secret-path", event_types=["never"])
    await zajil.patch(f"/endpoints/{endpoint['id']}", url="https://b.example/secret-path")
    await zajil.get(f"/events/{(await zajil.publish(endpoint_ids=[endpoint['id']]))['id']}")
    for _ in range(2):
        await zajil.settle()
        await zajil.post(f"/endpoints/{poller['id']}/poll")
        await zajil.get("/accounts/ops/events", include="data")

    entries = (await zajil.get("/audit"))["data"][:-before]
    assert [it["action"] for it in entries] == ["payloads.viewed", "endpoint.changed", *["endpoint.created"] * 3]
    assert {it.target for it in receiver.requests} == {"/hook/stream"}
    streamed = sorted((json.loads(it.body)["data"] for it in receiver.requests), key=lambda it: it["id"], reverse=True)
    entries[1]["changes"]["url"] = changed("https://a.example", "https://b.example")
    assert streamed == entries
