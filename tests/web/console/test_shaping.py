"""Filters, transformations, previews and typed tests."""

import json
import re

import pytest

from tests.destinations.kinds.aws import KEY
from tests.manage.events.test_failed_filters import COSTLY, LONG
from tests.web.console.site import MARKUP, marked_fields, text_of

pytestmark = pytest.mark.only_on("sqlite")


def handler(statement):
    return f"function handler(webhook) {{\n  {statement};\n  return webhook;\n}}"


async def test_a_filter_keeps_its_numbers_and_a_clash_with_another_editor_is_shown(zajil, user):
    path, admin = f"/endpoints/{(await zajil.endpoint('https://example.com/'))['id']}", await user("admin")
    first, second = await admin.open(f"{path}/filter"), await admin.open(f"{path}/filter")
    await first.send(filter='{"data": {"id": 9007199254740993123, "total": 10.50}}')
    assert '{"id":9007199254740993123,"total":10.50}' in (await zajil.http.get(path)).text

    clash = await second.send(filter='{"type": "a"}')
    assert clash.status_code == 409 and '"total": 10.50' in text_of(clash)
    assert "You changed nothing" in text_of(await (await admin.open(f"{path}/filter")).send())
    await (await admin.open(f"{path}/edit")).send(description="Billing")
    assert "10.50" in (await zajil.http.get(path)).text
    await (await admin.open(f"{path}/filter")).send(filter="")
    assert (await zajil.get(path))["filter"] is None


async def test_a_delivery_whose_filter_failed_says_so_before_and_after_its_replay(zajil, receiver, user):
    id, admin = (await zajil.endpoint(receiver.url, filter=COSTLY))["id"], await user("admin")
    await zajil.publish(data=LONG)
    path = f"/deliveries/{(await zajil.delivery())['id']}"
    page = await admin.get(path)
    assert "The filter could not finish" in text_of(page) and f"/endpoints/{id}/filter" in page.text
    await zajil.patch(f"/endpoints/{id}", filter={"type": "other"})
    await zajil.post(f"{path}/replay")
    assert "On a replay it did not match" in text_of(await admin.get(path))


async def test_the_preview_tries_what_is_typed_with_what_is_stored_and_sends_nothing(zajil, receiver, user):
    endpoint = await zajil.endpoint(receiver.url, filter={"data": {"total": {"$gt": 100}}}, event_types=["other"])
    small, admin = await zajil.publish(data={"total": 5}), await user("admin")
    cases = [
        ({"transformation": handler(f"webhook.payload = '{MARKUP}'; webhook.method = 'PUT'")}, f"PUT {receiver.url}"),
        ({"transformation": handler("webhook.cancel = true")}, "would be skipped"),
        ({"transformation": handler(f"throw new Error('{MARKUP}')")}, f"Line 2: Error: {MARKUP}"),
        ({"transformation": handler(f"console.log('{MARKUP}'); null.x")}, f"What the code logged {MARKUP}"),
        ({"transformation": handler(""), "data": '{"total": 1234567890123456789.10}'}, ": 1234567890123456789.10"),
        ({"transformation": "", "event_id": small["id"]}, "does not match the filter"),
        ({"filter": "", "event_id": small["id"]}, '"total": 5'),
        ({"filter": '{"data": {"$over": 1}}'}, "no such operator"),
        ({"filter": json.dumps(COSTLY), "data": json.dumps(LONG)}, "would become a dead letter"),
        ({"filter": "{"}, "at line 1"),
        ({"data": "{"}, "This event cannot be tried"),
        ({"type": "a b"}, "This event cannot be tried"),
        ({"event_id": "evt_gone"}, "no longer stored"),
    ]
    for typed, words in cases:
        fields = {"type": "order.paid", "data": '{"total": 150}'} | typed
        answer = await admin.post(f"/endpoints/{endpoint['id']}/preview", **fields)
        assert answer.status_code == 200 and words in text_of(answer) and "<script>" not in answer.text, typed
    passing = await zajil.endpoint(receiver.url, profile="passthrough")
    answer = await admin.post(f"/endpoints/{passing['id']}/preview", filter="{}", event_id=small["id"])
    assert text_of(answer).startswith("This event matches the filter.") and receiver.requests == []


async def test_the_preview_offers_subscribed_events_and_has_the_shape_of_its_endpoint(zajil, user):
    await zajil.call("PUT", "/event-types/order.paid", {"description": "", "example": {"total": 7}})
    place = {"bucket": "events", "region": "eu-west-1", "endpoint_url": "http://127.0.0.1:1"}
    wanted = await zajil.publish("order.paid")
    await zajil.post("/accounts/acme/events/batch", events=[{"type": "user.made", "data": {}}] * 300)
    bucket = await zajil.post(
        "/accounts/acme/endpoints", kind="s3", destination=place, credentials=KEY, event_types=["order.paid"]
    )
    batched, admin = await zajil.endpoint("https://example.com/", batch={"max_events": 5}), await user("admin")

    editor = await admin.get(f"/endpoints/{bucket['id']}/filter")
    assert re.findall(r'<option value="(evt_\w+)"', editor.text) == [wanted["id"]] and '"total": 7' in text_of(editor)
    said = text_of(await admin.post(f"/endpoints/{bucket['id']}/preview", event_id=wanted["id"]))
    assert f"To {bucket['url']}" in said and "webhook-type: order.paid" in said
    assert "POST" not in said and "User-Agent" not in said
    said = text_of(await admin.post(f"/endpoints/{batched['id']}/preview", type="a"))
    assert "webhook-id: bat_" in said and "[ {" in said


async def test_variables_are_typed_beside_the_code_and_never_shown_again(zajil, receiver, user):
    path, admin = f"/endpoints/{(await zajil.endpoint(receiver.url))['id']}", await user("admin")
    code = handler("webhook.payload = webhook.env")
    await (await admin.open(f"{path}/transformation")).send(transformation=code, variables="KEY: hunter2")
    await (await admin.open(f"{path}/transformation")).send(variables="KEY: ********\nMORE: 2")
    await zajil.post(f"{path}/test")
    assert receiver.requests[0].json == {"KEY": "hunter2", "MORE": "2"}

    tried = text_of(await admin.post(f"{path}/preview", type="a", variables="KEY: ********\nMORE: typed"))
    assert "typed" in tried and "hunter2" not in tried
    moving = await (await admin.open(f"{path}/edit")).send(url="https://example.com/")
    assert marked_fields(moving) == {"variables"} and "KEY: ********" in moving.text


async def test_bad_code_is_refused_with_its_line(zajil, user):
    path = f"/endpoints/{(await zajil.endpoint('https://example.com/'))['id']}/transformation"
    refused = await (await (await user("admin")).open(path)).send(transformation="\n\n" + handler("webhook = = 1"))
    assert marked_fields(refused) == {"transformation"} and "Line 4" in text_of(refused)


async def test_the_log_shows_what_was_sent_what_was_skipped_and_what_the_code_threw(zajil, receiver, user):
    code = """
        if (webhook.eventType == "skip") webhook.cancel = true;
        if (webhook.eventType == "fail") throw new Error("no such order");
        Object.assign(webhook, {method: "PATCH", payload: {text: "reshaped"}})"""
    await zajil.endpoint(receiver.url, transformation=handler(code))
    said = {"send": (f"PATCH {receiver.url}", "reshaped"), "skip": ("Skipped",), "fail": ("no such order", "Fix its")}
    admin = await user("admin")
    for type, phrases in said.items():
        await zajil.publish(type)
        await zajil.settle()
        page = text_of(await admin.get(f"/deliveries/{(await zajil.delivery(type=type))['id']}"))
        assert all(words in page for words in phrases), page


async def test_a_test_sends_the_example_or_the_data_given_and_never_claims_what_was_not_sent(zajil, receiver, user):
    await zajil.call("PUT", "/event-types/order.paid", {"description": "", "example": {"total": 7}})
    path, admin = f"/endpoints/{(await zajil.endpoint(receiver.url))['id']}", await user("admin")
    assert "The test was delivered." in text_of(await admin.post(f"{path}/test-event", type="order.paid"))
    await admin.post(f"{path}/test-event", type="order.paid", data='{"total": 10.50}')
    assert json.loads(receiver.requests[0].body)["data"] == {"total": 7} and b"10.50" in receiver.requests[1].body

    await zajil.patch(path, transformation=handler("webhook.cancel = true"))
    polled = await zajil.post("/accounts/acme/endpoints", kind="polling")
    for tested, words in ((path, "nothing was sent"), (f"/endpoints/{polled['id']}", "waits for the next poll")):
        said = text_of(await admin.post(f"{tested}/test-event", type="order.paid"))
        assert words in said and "was delivered" not in said
