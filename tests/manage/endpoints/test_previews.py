import pytest

from tests.engine.deliver.test_transformations import code
from tests.manage.kit import refusal

pytestmark = pytest.mark.only_on("sqlite")
PREVIEWS = "/accounts/acme/previews"
EVENT = {"type": "order.paid", "data": {"total": 150}, "tags": ["vip"]}


async def test_a_preview_shows_what_a_real_delivery_carries_and_stores_nothing(zajil, receiver):
    changes = code('webhook.payload.data.total *= 2; webhook.method = "PATCH"; webhook.url += "?a=b"')
    await zajil.endpoint(receiver.url, transformation=changes)
    event = await zajil.publish(**EVENT)
    await zajil.settle()
    shown = await zajil.post(PREVIEWS, event_id=event["id"], transformation=changes, filter={"tags": "vip"})
    request, [got] = shown["request"], receiver.requests
    assert (shown["matches"], shown["error"], request["body"]) == (True, None, got.body.decode())
    assert (request["method"], request["url"]) == ("PATCH", "https://example.com/webhooks?a=b")
    assert request["headers"]["webhook-signature"] != got.headers["webhook-signature"]
    assert await zajil.counts() == {"delivered": 1}


@pytest.mark.parametrize(
    ("given", "matches", "error"),
    [
        ({"filter": {"data": {"total": {"$gt": 200}}}}, False, None),
        ({"filter": {"data": {"$near": 1}}}, False, "filter.data.$near"),
        ({"transformation": code("webhook.cancel = true")}, True, None),
        ({"transformation": code("let let")}, True, "Line 2"),
        ({"transformation": code("webhook.a.b")}, True, "TypeError"),
    ],
)
async def test_a_preview_says_why_there_is_no_request(zajil, given, matches, error):
    shown = await zajil.post(PREVIEWS, event=EVENT, **given)
    assert (shown["matches"], shown["request"]) == (matches, None)
    assert error in shown["error"] if error else shown["error"] is None


async def test_a_preview_keeps_long_numbers_exact(zajil):
    asked = '{"filter": {"data": 0.10000000000000000001}, "event": {"type": "a", "data": %s}}'
    near, same = [
        (await zajil.http.post(PREVIEWS, content=asked % n)).json() for n in ("0.1", "0.10000000000000000001")
    ]
    assert (near["matches"], same["matches"]) == (False, True)
    assert same["request"]["body"].endswith('"data":0.10000000000000000001}')


async def test_a_transformation_leaves_numbers_alone_in_a_delivery_and_in_its_preview(zajil, receiver):
    data, changes = '{"id":1234567890123456789,"total":1.10}', code("console.log(webhook.payload.data.id)")
    await zajil.endpoint(receiver.url, transformation=changes)
    event = (await zajil.http.post("/accounts/acme/events", content=f'{{"type":"a","data":{data}}}')).json()
    await zajil.settle()
    shown, [got] = await zajil.post(PREVIEWS, event_id=event["id"], transformation=changes), receiver.requests
    assert got.body.decode().endswith(f'"data":{data}}}')
    assert (shown["request"]["body"], shown["logs"]) == (got.body.decode(), ["1234567890123456789"])


@pytest.mark.parametrize("ending", ["webhook.cancel = true", "null.x"])
async def test_a_preview_with_no_request_still_has_the_codes_lines(zajil, ending):
    shown = await zajil.post(PREVIEWS, event=EVENT, transformation=code(f"console.log('a\\ud83d', 1); {ending}"))
    assert (shown["request"], shown["logs"]) == (None, ["a? 1"])


async def test_every_profile_can_be_previewed_or_says_why_not(zajil):
    for name, profile in zajil.parts.profiles.items():
        shown = await zajil.post(PREVIEWS, event=EVENT, profile=name)
        assert "inbound" in shown["error"] if profile.passes_through else "150" in shown["request"]["body"]


@pytest.mark.parametrize(
    ("given", "status"),
    [
        ({}, 422),
        ({"event": EVENT, "event_id": "evt_1"}, 422),
        ({"event": {"data": 1}}, 422),
        ({"event": EVENT, "profile": "nope"}, 422),
        ({"event_id": "evt_1"}, 404),
    ],
)
async def test_a_preview_refuses_what_names_no_event(zajil, given, status):
    assert (await zajil.http.post(PREVIEWS, json=given)).status_code == status


async def test_an_event_whose_data_was_expunged_has_no_preview(zajil):
    event = await zajil.publish(**EVENT)
    await zajil.call("POST", "/app/acme/msg/expunge-all-contents", {})
    response = await zajil.http.post(PREVIEWS, json={"event_id": event["id"]})
    assert refusal(response) == (409, "payload_expired", "event_id")
