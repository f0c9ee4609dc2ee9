"""An event is published once, and each endpoint gets it in its own version."""

import json

import pytest

from tests.manage.kit import refusal
from tests.support.versions import HEADER, PATH, TYPE, add_versions, by_path, shaped
from zajil.engine.log.recent_events import SMALL_BODY
from zajil.verify.schemes import find_scheme
from zajil.verify.webhook import read_webhooks

# Each run gives other bytes, which shows how often it ran.
STAMPING = "function downgrade(data) { return {amount: data.total.amount, note: data.note, stamp: Math.random()} }"
EVENTS = "/accounts/acme/events"


async def add_endpoint(zajil, receiver, id, account="acme", **fields):
    return await zajil.endpoint(f"{receiver.url}/{id}", account, id=id, **fields)


async def test_new_endpoints_start_on_the_current_version_and_others_stay_until_they_are_moved(zajil, receiver):
    await add_endpoint(zajil, receiver, "before", event_types=["invoice.*"])
    await add_versions(zajil, 3)
    revisions = await zajil.sql("SELECT * FROM endpoint_revisions")
    await zajil.patch(PATH, current_version=2)
    assert (await add_endpoint(zajil, receiver, "during"))["event_versions"] == {TYPE: 2}
    await zajil.patch(PATH, current_version=3)
    await add_endpoint(zajil, receiver, "after", event_types=[TYPE])
    await add_endpoint(zajil, receiver, "chosen", event_versions={TYPE: 1})
    assert (await add_endpoint(zajil, receiver, "other", event_types=["order.*"]))["event_versions"] == {}
    await zajil.patch(PATH, current_version=1)
    assert set(revisions) < set(await zajil.sql("SELECT * FROM endpoint_revisions"))

    body = b'{"type": "invoice.paid", "version": 3, "data": {"totals": [{"amount": 12345678901234567890.10}]}}'
    published = (await zajil.http.post(EVENTS, content=body)).json()
    await zajil.settle()
    assert {it.target[6:]: (it.headers[HEADER], it.body.partition(b'"data":')[2]) for it in receiver.requests} == {
        "before": ("1", b'{"amount":12345678901234567890.10}}'),
        "chosen": ("1", b'{"amount":12345678901234567890.10}}'),
        "during": ("2", b'{"total":{"amount":12345678901234567890.10}}}'),
        "after": ("3", b'{"totals": [{"amount": 12345678901234567890.10}]}}'),
    }
    assert (await zajil.get(f"/events/{published['id']}"))["version"] == 3
    logged = await zajil.delivery(endpoint_id="during")
    sent = next(it.body for it in receiver.requests if it.target.endswith("during"))
    assert (logged["event_version"], logged["request_body"].encode()) == (2, sent)

    receiver.requests.clear()
    await zajil.patch("/endpoints/before", event_versions={TYPE: 3})
    assert (await zajil.patch("/endpoints/before", event_versions={}))["event_versions"] == {TYPE: 3}
    await zajil.publish(TYPE, shaped(2), version=2)
    await zajil.publish("order.paid", {}, endpoint_ids=["other"])
    await zajil.settle()
    as_it_is = [("2", shaped(2))]
    assert by_path(receiver) == {
        **dict.fromkeys(("before", "during", "after"), as_it_is),
        "chosen": [("1", shaped(1))],
        "other": [(None, {})],
    }


@pytest.mark.parametrize("note", ["short", "long" * SMALL_BODY], ids=["small", "large"])
async def test_a_downgrade_runs_once_and_retries_keep_its_bytes_until_it_is_erased(zajil, receiver, note):
    await add_versions(zajil, to_first=STAMPING)
    for id in ("one", "two"):
        await add_endpoint(zajil, receiver, id)
    receiver.answer = 500
    event = await zajil.publish(TYPE, shaped(2, note=note), version=2)
    await zajil.settle()
    await zajil.call("PUT", f"{PATH}/versions/2", {"downgrade": "function downgrade() { throw 'changed' }"})
    await zajil.patch("/endpoints/one", event_versions={TYPE: 2})
    receiver.answer = 200
    await zajil.advance(3600)
    assert len(receiver.requests) == 4 and len({(it.headers[HEADER], it.body) for it in receiver.requests}) == 1
    first = receiver.requests[0]
    assert first.json["data"].keys() == {"amount", "note", "stamp"}

    receiver.requests.clear()
    await zajil.post("/accounts/acme/deliveries/replay", status="delivered")
    await zajil.settle()
    assert by_path(receiver) == {"one": [("2", shaped(2, note=note))], "two": [("1", first.json["data"])]}
    logged = await zajil.delivery(endpoint_id="one")
    assert json.loads(logged["request_body"])["data"] == shaped(2, note=note)
    assert [it["request_body"] for it in logged["attempts"]] == [first.body[: 2**16].decode()] * 2 + [None]

    await zajil.call("DELETE", f"/events/{event['id']}")
    assert await zajil.sql("SELECT downgrades FROM payloads") == []


@pytest.mark.only_on("sqlite")
async def test_a_failing_downgrade_refuses_the_publish_but_only_if_a_recipient_needs_it(zajil, receiver):
    await add_versions(zajil)
    await add_endpoint(zajil, receiver, "new", event_versions={TYPE: 2})
    await add_endpoint(zajil, receiver, "old", group_ids=["old"])
    await zajil.publish(TYPE, {"total": None}, version=2)

    async def refused(data, version=2, type=TYPE):
        good = {"type": TYPE, "version": 2, "data": shaped(2), "group_id": "old"}
        events = [good, good | {"type": type, "version": version, "data": data}, good]
        response = await zajil.http.post(f"{EVENTS}/batch", json={"events": events})
        return *refusal(response), response.json()["detail"]

    *how, why = await refused({"total": None})
    assert how == [422, "downgrade_failed", "events[1].version"] and "version 2 of invoice.paid failed. Line 1" in why
    *how, why = await refused(shaped(2, amount="five"))
    assert how[1] == "downgrade_failed" and "data.amount" in why and "schema of version 1 of invoice.paid" in why
    assert (await refused(shaped(1)))[1] == (await refused(shaped(2), version=None))[1] == "schema_mismatch"
    assert (await refused({}, 3))[1] == (await refused({}, 2, "order.paid"))[1] == "unknown_event_version"
    for bad in (0, True, 1.5, "two", 10**30):
        assert (await refused({}, bad))[:3] == (422, "invalid", "events[1].version")
    await zajil.settle()
    assert by_path(receiver) == {"new": [("2", {"total": None})]}

    keyed = {"type": TYPE, "data": shaped(1) | shaped(2), "idempotency_key": "same"}
    await zajil.publish_batch([keyed])
    again = await zajil.http.post(f"{EVENTS}/batch", json={"events": [keyed | {"version": 2}]})
    assert refusal(again)[:2] == (409, "idempotency_conflict")
    receiver.requests.clear()
    cloud = {"ce-specversion": "1.0", "ce-id": "1", "ce-source": "shop", "ce-type": TYPE, "ce-eventversion": "2"}
    event = (await zajil.http.post(EVENTS, json=shaped(2), headers=cloud)).json()
    assert (await zajil.get(f"/events/{event['id']}"))["version"] == 2


async def test_filters_code_previews_tests_backfill_and_replays_see_the_endpoints_version(zajil, receiver):
    await add_versions(zajil)
    code = "function handler(it) { it.payload.data.seen = [it.eventVersion, it.payload.data.amount]; return it }"
    large = {"data": {"amount": {"$gt": 10}}}
    await add_endpoint(zajil, receiver, "new", event_versions={TYPE: 2}, filter={"data": {"total": {"$exist": True}}})
    events = [await zajil.publish(TYPE, shaped(2, amount), version=2) for amount in (5, 50)]
    assert await zajil.sql("SELECT downgrades FROM payloads") == [(None,), (None,)]
    await add_endpoint(zajil, receiver, "old", filter=large, transformation=code)
    await zajil.post("/endpoints/old/backfill", since="2000-01-01T00:00:00Z")
    await zajil.settle()
    await zajil.publish_batch([{"type": TYPE, "version": 2, "data": shaped(2, amount)} for amount in (6, 60)])
    await zajil.settle()
    await zajil.post("/endpoints/old/test", type=TYPE)
    sent = by_path(receiver)
    assert sent["old"] == [("1", shaped(1, it, seen=[1, it])) for it in (50, 60, 5)] and len(sent["new"]) == 4
    routes = (await zajil.get(f"/events/{events[0]['id']}/routing"))["data"]
    assert [it["missed"] for it in routes] == ["filter", None]

    given = {"type": TYPE, "version": 2, "data": shaped(2, 50)}
    for event in ({"event_id": events[1]["id"]}, {"event": given}):
        request = (await zajil.post("/accounts/acme/previews", filter=large, **event))["request"]
        assert (request["headers"][HEADER], json.loads(request["body"])["data"]) == ("1", shaped(1, 50))
        assert not (await zajil.post("/accounts/acme/previews", filter=large, event_versions={TYPE: 2}, **event))[
            "matches"
        ]

    await zajil.call("PUT", PATH, {"description": "It has no example of its own."})
    await zajil.post("/endpoints/old/test", type=TYPE)
    await zajil.post("/endpoints/new/test", type=TYPE)
    assert by_path(receiver) == {"old": [("1", shaped(1, seen=[1, 5]))], "new": [("2", shaped(2))]}

    broken = await zajil.publish(TYPE, {"total": None}, version=2, endpoint_ids=["new"])
    await zajil.settle()
    receiver.requests.clear()
    await zajil.patch("/endpoints/new", event_versions={TYPE: 1})
    [unsendable] = await zajil.deliveries(event_id=broken["id"])
    assert refusal(await zajil.http.post(f"/deliveries/{unsendable['id']}/replay"))[:2] == (409, "downgrade_failed")
    await zajil.post("/accounts/acme/deliveries/replay", status="delivered", endpoint_id="new")
    await zajil.settle()
    assert sorted((number, data["amount"]) for number, data in by_path(receiver)["new"]) == [
        ("1", amount) for amount in (5, 6, 50, 60)
    ]


async def test_pollers_batches_all_accounts_and_pending_fan_out_get_their_versions(start, receiver):
    zajil = await start(operator_account="ops")
    for account in ("acme", "ops"):
        await zajil.account(account)
    await add_versions(zajil)
    await add_endpoint(zajil, receiver, "all", "ops", all_accounts=True)
    await add_endpoint(zajil, receiver, "batched", batch={"max_events": 200, "max_wait_seconds": 0})
    await zajil.post("/accounts/acme/endpoints", id="polled", kind="polling")
    await zajil.patch(PATH, current_version=2)
    for id in ("new", "newer"):
        await add_endpoint(zajil, receiver, id)
    await zajil.publish_batch([{"type": TYPE, "version": 2, "data": shaped(2, it)} for it in range(200)])
    await zajil.settle()

    batches = [it for it in receiver.requests if it.target.endswith("batched")]
    receiver.requests = [it for it in receiver.requests if it not in batches]
    assert not any(HEADER in it.headers for it in batches)
    scheme, single = find_scheme("standard"), next(it for it in receiver.requests if it.target.endswith("new"))
    for body, headers in ((single.body, single.headers), (batches[0].body.replace(b'"version":1', b'"version":2'), {})):
        assert {it.version for it in read_webhooks(scheme, body, headers)} == {2}
    old = [shaped(1, it) for it in range(200)]
    assert [(it["version"], it["data"]) for batch in batches for it in batch.json] == [(1, it) for it in old]
    sent = by_path(receiver)
    assert sorted(sent["all"], key=lambda it: it[1]["amount"]) == [("1", it) for it in old]
    assert {(number, *data) for id in ("new", "newer") for number, data in sent[id]} == {("2", "total")}
    [polled] = (await zajil.post("/endpoints/polled/poll", limit=1))["data"]
    assert (polled["headers"][HEADER], json.loads(polled["body"])["data"]) == ("1", old[0])


@pytest.mark.only_on("sqlite")
async def test_the_log_shows_each_attempt_of_a_batched_delivery_in_the_version_that_it_sent(zajil, receiver):
    await add_versions(zajil)
    await add_endpoint(zajil, receiver, "batched", batch={"max_events": 2, "max_wait_seconds": 0})
    plain = {"type": "order.paid", "data": {}}
    _, event = await zajil.publish_batch([plain, {"type": TYPE, "version": 2, "data": shaped(2)}])
    await zajil.settle()
    [delivery] = await zajil.deliveries(event_id=event["id"])
    for change in ({"event_versions": {TYPE: 2}}, {"batch": None}):
        await zajil.patch("/endpoints/batched", **change)
        await zajil.post(f"/deliveries/{delivery['id']}/replay")
        await zajil.settle()

    *batches, single = (it.json for it in receiver.requests)
    sent = [it for batch in batches for it in batch if it["type"] == TYPE]
    assert [(it["version"], it["data"]) for it in sent] == [(1, shaped(1)), (2, shaped(2))]
    logged = await zajil.get(f"/deliveries/{delivery['id']}")
    assert [json.loads(it["request_body"] or logged["request_body"]) for it in logged["attempts"]] == [*sent, single]


async def test_tags_follow_a_field_that_a_new_version_has_moved(zajil):
    await add_versions(zajil, 3)
    await zajil.patch(PATH, tags_from=["data.amount"])
    moved = await zajil.publish(TYPE, shaped(3, 17), version=3)
    broken = await zajil.publish(TYPE, {"total": None}, version=2)

    assert [it["id"] for it in (await zajil.get(EVENTS, tag="17"))["data"]] == [moved["id"]]
    assert (await zajil.get(f"/events/{broken['id']}"))["tags"] == ["zajil.tags_incomplete"]


async def test_a_test_event_is_tagged_from_its_data(zajil, receiver):
    await add_versions(zajil)
    await zajil.patch(PATH, tags_from=["data.amount"])
    await add_endpoint(zajil, receiver, "tested")
    await zajil.post("/endpoints/tested/test", type=TYPE, data=shaped(1, 17))

    assert [it["tags"] for it in (await zajil.get(EVENTS, tag="17"))["data"]] == [["17"]]


async def test_a_backfill_names_the_event_whose_downgrade_fails(zajil, receiver):
    await add_versions(zajil)
    broken = await zajil.publish(TYPE, {"total": None}, version=2)
    await add_endpoint(zajil, receiver, "late")

    response = await zajil.http.post("/endpoints/late/backfill", json={"since": "2000-01-01T00:00:00Z"})
    assert refusal(response)[1] == "downgrade_failed" and broken["id"] in response.json()["detail"]
