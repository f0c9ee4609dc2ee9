import asyncio
import json

import pytest
from standardwebhooks import Webhook

from tests.support.receiver import RecordingReceiver

on_sqlite = pytest.mark.only_on("sqlite")


def code(statements):
    return f"function handler(webhook) {{\n{statements};\nreturn webhook; }}"


async def test_what_the_code_returns_is_signed_sent_and_logged(zajil, receiver):
    changes = """webhook.payload = {text: `Order ${webhook.payload.data.order}`, saw: webhook.headers};
        webhook.method = "PUT"; webhook.url += "/orders?x=1";
        webhook.headers = {"X-Kind": webhook.eventType, "x-team": "code", "X-Api-Key": "written-in-code"}"""
    made = await zajil.endpoint(receiver.url, transformation=code(changes), headers={"X-Team": "stored"})
    await zajil.publish(data={"order": 17})
    await zajil.settle()

    [got] = receiver.requests
    assert Webhook(made["secret"]).verify(got.body, dict(got.headers)) == {"text": "Order 17", "saw": {}}
    assert (got.target, got.headers["X-Kind"], got.headers.getall("X-Team")) == (
        "/hook/orders?x=1",
        "order.paid",
        ["stored"],
    )
    logged = await zajil.delivery()
    [attempt] = logged["attempts"]
    assert (logged["request_body"], attempt["method"]) == (got.body.decode(), "PUT")
    assert attempt["url"] == f"{receiver.url}/orders?x=1"
    assert got.headers["X-Api-Key"] == "written-in-code" not in json.dumps(logged)


async def test_a_retry_carries_the_same_body_and_a_replay_runs_the_current_code(zajil, receiver):
    committed = []

    async def refuse(_):
        committed.extend(await zajil.sql("SELECT body FROM renderings"))
        return 500

    receiver.answer = refuse
    made = await zajil.endpoint(
        receiver.url, transformation=code('webhook.payload = Math.random(); webhook.url += "?a"')
    )
    await zajil.publish()
    await zajil.settle()
    [first] = receiver.requests
    assert committed == [(first.body,)]

    receiver.answer = 200
    await zajil.advance(10)
    second = receiver.requests[1]
    assert (second.body, second.target) == (first.body, "/hook?a")
    assert second.headers["webhook-signature"] != first.headers["webhook-signature"]
    Webhook(made["secret"]).verify(second.body, dict(second.headers))

    async with RecordingReceiver() as moved:
        await zajil.patch(f"/endpoints/{made['id']}", url=moved.url, transformation=code('webhook.payload = "a=1"'))
        id = (await zajil.delivery())["id"]
        await zajil.post(f"/deliveries/{id}/replay")
        await zajil.settle()
        assert moved.requests[0].body == b"a=1"
        await zajil.patch(f"/endpoints/{made['id']}", transformation=None)
        await zajil.post(f"/deliveries/{id}/replay")
        await zajil.settle()

    logged = await zajil.delivery()
    assert json.loads(logged["request_body"]) == moved.requests[1].json
    assert [it["request_body"] for it in logged["attempts"]] == [first.body.decode(), first.body.decode(), "a=1", None]


async def test_a_cancelled_delivery_is_skipped_and_lets_its_line_go_on(zajil, receiver):
    await zajil.endpoint(receiver.url, ordered=True, transformation=code("webhook.cancel = webhook.payload.data < 2"))
    await zajil.publish_batch([{"type": "n", "data": n} for n in range(3)])
    await zajil.settle()
    assert [got.json["data"] for got in receiver.requests] == [2]
    *_, first = await zajil.deliveries()
    skipped = await zajil.get(f"/deliveries/{first['id']}")
    assert (skipped["status"], skipped["cause"], skipped["attempt_count"], skipped["attempts"]) == (
        "skipped",
        None,
        0,
        [],
    )


@on_sqlite
@pytest.mark.parametrize(
    ("fault", "words"), [('throw new Error("no total")', "Line 2: Error: no total"), ("for (;;);", "over 100 ms")]
)
async def test_code_that_fails_makes_one_dead_letter_and_counts_as_a_failure(zajil, receiver, fault, words):
    made = await zajil.endpoint(receiver.url, transformation=code(f"if (webhook.payload.data) {{ {fault} }}"))
    await zajil.publish(data=0)
    await zajil.settle()
    await zajil.publish(data=1)
    await zajil.settle()
    dead = await zajil.delivery(status="dead")
    assert (dead["cause"], len(receiver.requests)) == ("transformation_failed", 1)
    assert words in dead["attempts"][0]["error"]
    assert (await zajil.get(f"/endpoints/{made['id']}"))["failure_count"] == 1


@on_sqlite
@pytest.mark.no_worker
async def test_with_transformations_off_nothing_is_sent_untransformed_and_a_replay_recovers(start, receiver):
    before = await start()
    await before.account()
    await before.endpoint(receiver.url, transformation=code("webhook.payload = 1"))
    await before.publish()
    await before.stop()

    off = await start(transformations=False)
    await off.settle()
    dead = await off.delivery()
    assert (dead["cause"], receiver.requests) == ("transformation_failed", [])
    assert "ZAJIL_TRANSFORMATIONS" in dead["attempts"][0]["error"]
    refused = await off.http.post("/accounts/acme/endpoints", json={"url": receiver.url, "transformation": code("")})
    assert (refused.status_code, refused.json()["code"]) == (422, "transformations_off")
    await off.stop()

    on = await start()
    await on.post(f"/deliveries/{dead['id']}/replay")
    await on.settle()
    assert [got.body for got in receiver.requests] == [b"1"]


@on_sqlite
async def test_code_that_outlasts_its_lease_uses_no_attempt_and_is_not_run_again(zajil, receiver):
    await zajil.endpoint(receiver.url, transformation=code("webhook.payload = Math.random()"))
    await zajil.publish()
    await zajil.gateway.dispatcher.scan()
    await zajil.gateway.dispatcher.run_cycle()
    await asyncio.sleep(0)
    zajil.clock.advance(10)
    await zajil.settle()
    [got] = receiver.requests
    assert (await zajil.delivery())["attempt_count"] == 1
    assert await zajil.sql("SELECT body FROM renderings") == [(got.body,)]


async def test_the_size_limit_is_for_what_the_code_returns(zajil, receiver):
    await zajil.endpoint(
        receiver.url, max_body_bytes=50_000, transformation=code('webhook.payload = "x".repeat(webhook.payload.data.n)')
    )
    for n, padding in ((1, 60_000), (50_000, 0), (50_001, 0)):
        await zajil.publish(data={"n": n, "padding": "p" * padding})
    await zajil.settle()
    assert sorted(len(got.body) for got in receiver.requests) == [1, 50_000]
    assert (await zajil.delivery(status="dead"))["cause"] == "body_too_large"


async def test_renderings_go_with_their_deliveries(zajil, receiver):
    await zajil.endpoint(receiver.url, transformation=code(""))
    erased, _ = await zajil.publish(), await zajil.publish()
    await zajil.settle()
    await zajil.call("DELETE", f"/events/{erased['id']}")
    assert await zajil.sql("SELECT count(*) FROM renderings") == [(1,)]
    zajil.clock.advance(400 * 86_400)
    await zajil.run_jobs()
    assert await zajil.sql("SELECT count(*) FROM renderings") == [(0,)]


async def test_a_test_sends_a_types_example_or_given_data_through_the_code(zajil, receiver):
    made = await zajil.endpoint(
        receiver.url, transformation=code("webhook.cancel = !(webhook.payload = webhook.payload.data.n)")
    )
    await zajil.call("PUT", "/event-types/order.paid", {"description": "Paid", "example": {"n": 1}})
    test = f"/endpoints/{made['id']}/test"
    results = [await zajil.post(test, type="order.paid"), await zajil.post(test, data={"n": 2}), await zajil.post(test)]
    assert [result["status"] for result in results] == ["delivered", "delivered", "skipped"]
    assert [got.body for got in receiver.requests] == [b"1", b"2"]
    assert (await zajil.get(f"/deliveries/{results[0]['delivery_id']}"))["request_body"] == "1"
    assert (await zajil.http.post(test, json={"type": "no.example"})).json()["code"] == "no_example"


@on_sqlite
async def test_a_tests_data_arrives_byte_for_byte(zajil, receiver):
    made = await zajil.endpoint(receiver.url)
    await zajil.http.post(f"/endpoints/{made['id']}/test", content=b'{"type": "a.b", "data": {"n": 1.10,"m":1e400}}')
    assert receiver.requests[0].body.endswith(b'"data":{"n": 1.10,"m":1e400}}')


@pytest.mark.only_on("sqlite")
async def test_code_has_the_time_and_memory_for_the_largest_event(zajil, receiver):
    await zajil.endpoint(receiver.url, transformation=code("webhook.payload.data.items.forEach(it => it.seen = 1)"))
    items = [{"sku": f"sku-{n}", "note": "x" * 20} for n in range(90_000)]
    await zajil.publish(data={"items": items})
    await zajil.settle()
    assert receiver.requests[0].json["data"]["items"] == [item | {"seen": 1} for item in items]
