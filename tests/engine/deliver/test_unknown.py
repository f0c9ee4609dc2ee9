"""What only a newer Zajil knows of an endpoint is never a reason to send wrongly, to drop, or to refuse an event."""

import json

import pytest
from sqlalchemy import update

from tests.app.kit import exposition
from tests.support.providers import SECRET, signed_headers
from zajil.db.tables import endpoint_credentials

OAUTH2 = {"token_url": "http://127.0.0.1:1/token", "client_id": "a", "client_secret": "b"}
QUEUE = {"queue_url": "http://127.0.0.1:1/1/q", "region": "eu-west-1"}


def revision(**settings):
    return f"UPDATE endpoint_revisions SET settings = '{json.dumps(settings)}' WHERE endpoint_id ="


def column(name, value):
    return f"UPDATE endpoints SET {name} = '{value}' WHERE id ="


async def statuses(zajil):
    return {it["endpoint_id"]: (it["status"], it["attempt_count"]) for it in await zajil.deliveries()}


async def test_an_endpoint_that_this_release_cannot_send_to_is_held_counted_and_left_unchanged(zajil, receiver):
    newer = {
        "setting": [revision(newer=1)],
        "credential": ["UPDATE endpoint_credentials SET name = 'newer' WHERE endpoint_id ="],
        "kind": [column("kind", "newer")],
        "profile": [column("profile", "newer")],
        "part": [revision(batch={"max_events": 1, "newer": 1})],
        "place": [column("kind", "sqs"), revision(destination=QUEUE | {"newer": 1})],
        "choice": [],
    }
    for id, statements in {**newer, "plain": []}.items():
        await zajil.endpoint(receiver.url, id=id, headers={"X-Key": "1"})
        for statement in statements:
            await zajil.sql(f"{statement} '{id}'")
    grant = zajil.parts.vault.seal(json.dumps(OAUTH2 | {"auth": "newer"}))
    its = update(endpoint_credentials).where(endpoint_credentials.c.endpoint_id == "choice")
    await zajil.db.write(lambda conn: conn.execute(its.values(name="oauth2", sealed=grant, shown=None)).close())
    await zajil.patch("/endpoints/plain", description="This makes every cache read the account again.")

    await zajil.publish()
    await zajil.settle()

    assert await statuses(zajil) == dict.fromkeys(newer, ("pending", 0)) | {"plain": ("delivered", 1)}
    assert len(receiver.requests) == 1
    assert f"zajil_endpoints_unsupported {len(newer)}.0" in await exposition(zajil)
    assert len((await zajil.get("/accounts/acme/endpoints"))["data"]) == len(newer) + 1
    for id in newer.keys() - {"profile"}:
        change = await zajil.http.patch(f"/endpoints/{id}", json={"description": "noted"})
        for refused in (change, await zajil.http.post(f"/endpoints/{id}/test", json={})):
            assert (refused.status_code, refused.json()["code"]) == (409, "unknown_setting"), id
    assert (await zajil.http.post("/endpoints/profile/test", json={})).is_client_error


async def test_an_event_that_this_release_cannot_route_is_kept_for_one_that_can(zajil, receiver):
    # Each has what a newer release would store, and what stands here for that release's understanding of it.
    newer = {
        "filter": (column("filter", '{"type": {"$newer": 1}}'), column("filter", '{"type": "order.paid"}')),
        "pattern": (column("event_types", '["*.paid"]'), column("event_types", '["order.paid"]')),
        "setting": (revision(**{"newer": 1, "$routed_by": ["newer"]}), revision(group_ids=["paying"])),
    }

    async def store(which):
        for id, statements in newer.items():
            await zajil.sql(f"{statements[which]} '{id}'")
        await zajil.patch("/endpoints/plain", description=str(which))

    for id in (*newer, "plain"):
        await zajil.endpoint(f"{receiver.url}/{id}", id=id)
    await store(0)
    await zajil.publish("order.paid", group_id="paying")
    await zajil.publish("order.lost")
    assert (await zajil.post("/accounts/acme/deliveries/replay"))["count"] == 0
    await zajil.settle()
    assert [it.target for it in receiver.requests] == ["/hook/plain"] * 2
    assert [it["cause"] for it in await zajil.deliveries(status="dead")] == ["filter_failed"] * 6

    await store(1)
    await zajil.post("/accounts/acme/deliveries/replay")
    await zajil.settle()
    sent = sorted((it.target, it.json["type"]) for it in receiver.requests[2:])
    assert sent == [(f"/hook/{id}", "order.paid") for id in sorted(newer)]


@pytest.mark.only_on("sqlite")
async def test_a_providers_request_is_kept_for_a_passthrough_profile_that_this_process_lacks(zajil, receiver):
    source = await zajil.post("/accounts/acme/sources", adapter="github", credentials={"secret": SECRET})
    await zajil.endpoint(receiver.url, id="app", profile="passthrough")
    await zajil.sql(column("profile", "newer") + "'app'")
    body = b'{"zen": "Keep it"}'
    answer = await zajil.http.post(source["url"], content=body, headers=signed_headers("github", body, seconds=0))
    assert answer.is_success, answer.text
    await zajil.publish()

    await zajil.sql(column("profile", "passthrough") + "'app'")
    await zajil.patch("/endpoints/app", description="Known again.")
    await zajil.settle()
    assert [it.body for it in receiver.requests] == [body]
    assert len(await zajil.deliveries()) == 1
