"""What every kind of destination promises."""

import json

import pytest

from tests.destinations.kit import seconds_until_next, send_to
from tests.support.programs import free_port
from tests.support.relay import Relay
from tests.support.versions import TYPE, add_versions, shaped
from zajil.core.deliveries import MASK
from zajil.verify import VerificationError, verify_message

on_sqlite = pytest.mark.only_on("sqlite")


async def bodies(service):
    return [json.loads(message.body) for message in await service.read()]


async def refusal(zajil, method, path, **fields):
    response = await zajil.http.request(method, path, json=fields)
    assert response.is_client_error, response.text
    return response.json()["field"]


async def test_a_message_is_the_profiles_body_and_can_be_verified(zajil, service, receiver):
    endpoint = await service.endpoint(zajil, event_types=["order.*"])
    await zajil.endpoint(receiver.url, event_types=["order.*"])
    await zajil.publish("user.created")
    await zajil.http.post("/accounts/acme/events", content='{"type":"order.paid","data":{"total":1.10,"to":"زاجل\\n"}}')
    await zajil.settle()

    [message], [request] = await service.read(), receiver.requests
    assert message.body == request.body and b"1.10" in message.body
    verify_message("standard", *message, secrets=[endpoint["secret"]])
    with pytest.raises(VerificationError):
        verify_message("standard", message.body + b" ", message.attributes, secrets=[endpoint["secret"]])

    delivery = await zajil.delivery(endpoint_id=endpoint["id"])
    [attempt] = delivery["attempts"]
    assert (delivery["status"], attempt["url"], attempt["status_code"]) == ("delivered", endpoint["url"], None)
    assert attempt["request_headers"]["webhook-type"] == "order.paid" and "order.paid" in str(message.attributes)


@on_sqlite
async def test_an_endpoint_for_all_accounts_says_each_messages_account_and_version(start, service):
    zajil = await start(operator_account="ops")
    for account in ("ops", "north"):
        await zajil.account(account)
    await service.endpoint(zajil, "ops", all_accounts=True)
    await add_versions(zajil)
    await zajil.publish(TYPE, shaped(2), account="north", ordering_key="k", version=2)
    await zajil.settle()

    [message] = await service.read()
    envelope = json.loads(message.body)
    assert envelope["account_id"] == "north" and "north" in str(message.attributes)
    assert (envelope["version"], envelope["data"]) == (1, shaped(1))


@on_sqlite
async def test_filters_transformations_tests_and_other_profiles_apply(zajil, service):
    code = "function handler(w) { w.payload = {type: 'made', n: w.payload.n}; w.headers = {team: 'billing'}; return w }"
    endpoint = await service.endpoint(zajil, profile="svix", filter={"data": {"n": {"$gt": 1}}}, transformation=code)
    for n in (1, 2):
        await zajil.publish(data={"n": n})
    await zajil.settle()
    assert (await zajil.post(f"/endpoints/{endpoint['id']}/test", data={"n": 3}))["status"] == "delivered"

    assert await bodies(service) == [{"type": "made", "n": 2}, {"type": "made", "n": 3}]
    for message in await service.read():
        verify_message("svix", *message, secrets=[endpoint["secret"]])
        assert "billing" in str(message.attributes)


@on_sqlite
async def test_a_transformation_cannot_send_a_message_elsewhere(zajil, service, receiver):
    code = f"function handler(w) {{ w.url = '{receiver.url}'; return w }}"
    delivery = await send_to(zajil, await service.endpoint(zajil, transformation=code))
    assert (delivery["status"], delivery["cause"]) == ("dead", "transformation_failed")
    assert not receiver.requests and not await service.read()


@on_sqlite
async def test_wrong_credentials_are_retried_in_order_once_they_are_mended(zajil, service):
    endpoint = await service.endpoint(zajil, credentials=service.wrong_credentials, ordered=True)
    path = f"/endpoints/{endpoint['id']}"
    first, *_ = [await zajil.publish(data={"n": n}, ordering_key="سلة 7") for n in range(3)]
    await zajil.settle()
    delivery = await zajil.delivery(event_id=first["id"])
    assert (delivery["status"], delivery["cause"]) == ("pending", "wrong_credentials")
    assert (await zajil.get(path))["failure_count"] == 1 and not await service.read()

    await zajil.patch(path, credentials=service.credentials)
    await zajil.advance(seconds_until_next(zajil, delivery) + 1)
    assert [body["data"]["n"] for body in await bodies(service)] == [0, 1, 2]
    assert (await zajil.get(path))["failure_count"] == 0


@on_sqlite
async def test_a_missing_queue_ends_in_a_dead_letter_that_can_be_replayed(start, service):
    zajil = await start(toml='[profiles.once]\nextends = "standard"\ngaps_seconds = []')
    await zajil.account()
    endpoint = await service.endpoint(zajil, profile="once", destination=service.destination | service.missing)
    delivery = await send_to(zajil, endpoint)
    assert (delivery["status"], delivery["cause"]) == ("dead", service.missing_cause)

    await zajil.patch(f"/endpoints/{endpoint['id']}", destination=service.destination)
    await zajil.post(f"/deliveries/{delivery['id']}/replay")
    await zajil.settle()
    assert [body["id"] for body in await bodies(service)] == [delivery["event_id"]]


@on_sqlite
async def test_a_message_over_the_services_limit_is_a_dead_letter_that_names_it(zajil, service):
    endpoint = await service.endpoint(zajil, **({} if service.too_many_bytes else {"max_body_bytes": 1000}))
    delivery = await send_to(zajil, endpoint, data="x" * (service.too_many_bytes or 1000))
    assert (delivery["status"], delivery["cause"]) == ("dead", "body_too_large")
    assert any(sign.isdigit() for sign in delivery["attempts"][0]["error"])
    assert (await zajil.get(f"/endpoints/{endpoint['id']}"))["failure_cause"] == "body_too_large"
    assert (await send_to(zajil, endpoint))["status"] == "delivered"


@on_sqlite
async def test_a_server_that_is_down_or_silent_is_a_failure_to_retry(start, service):
    zajil = await start(toml='[profiles.quick]\nextends = "standard"\ndeadline_seconds = 1')
    await zajil.account()
    async with Relay(service.port) as relay:
        relay.fall_silent()
        for port, cause in ((free_port(), "connection"), (relay.port, "timeout")):
            endpoint = await service.endpoint(zajil, profile="quick", destination=service.at("127.0.0.1", port))
            delivery = await send_to(zajil, endpoint)
            assert (delivery["status"], delivery["cause"]) == ("pending", cause)


@on_sqlite
async def test_the_guard_and_the_proxy_stand_in_the_way(start, service):
    zajil = await start(proxy_url=f"http://127.0.0.1:{free_port()}")
    await zajil.account()
    endpoint = await service.endpoint(zajil, destination=service.at("localhost", service.port))
    assert (await send_to(zajil, endpoint))["cause"] == "proxy"
    await zajil.stop()

    # Without --dev, loopback and plain text are forbidden.
    zajil = await start(dev=False)
    assert (await send_to(zajil, endpoint))["cause"] == "blocked_address"
    assert (await refusal(zajil, "POST", "/accounts/acme/endpoints", **service.fields())).startswith("destination.")
    assert not await service.read()


async def test_credentials_are_sealed_never_shown_and_cleared_with_the_host(zajil, service):
    endpoint = await service.endpoint(zajil)
    path = f"/endpoints/{endpoint['id']}"
    shown = await zajil.get(path)
    assert shown["credentials"] == dict.fromkeys(service.credentials, MASK)
    assert service.destination.items() <= shown["destination"].items()
    await zajil.patch(path, **{name: shown[name] for name in ("url", "destination", "credentials")})
    delivery = await send_to(zajil, endpoint)
    assert delivery["status"] == "delivered"
    stored = [
        await zajil.sql(f"SELECT * FROM {table}")
        for table in ("endpoints", "endpoint_revisions", "endpoint_credentials")
    ]
    secret = max(service.credentials.values(), key=len)
    assert secret not in str([endpoint, delivery, stored, await zajil.get("/accounts/acme/audit")])

    moved = service.at("localhost", service.port)
    assert await refusal(zajil, "PATCH", path, destination=moved, credentials=shown["credentials"]) == "credentials"
    assert (await zajil.patch(path, destination=moved))["credentials"] is None
    assert (await send_to(zajil, endpoint))["status"] == "pending"
    assert len(await service.read()) == 1


@on_sqlite
async def test_a_viewer_sees_only_the_host(zajil, service):
    endpoint = await service.endpoint(zajil)
    viewer = await zajil.post("/keys", name="viewer", role="viewer", account_id="acme")
    shown = await zajil.get(f"/endpoints/{endpoint['id']}", key=viewer["key"])
    assert endpoint["url"].startswith(shown["url"] + "/") and set(shown["destination"].values()) == {MASK}


@on_sqlite
async def test_what_does_not_fit_the_kind_is_refused_by_name(zajil, service, receiver):
    path = "/accounts/acme/endpoints"
    for field, fields in {
        "url": {"url": receiver.url},
        "headers": {"headers": {"a": "b"}},
        "profile": {"profile": "passthrough"},
        "destination": {"destination": None},
        "destination.typo": {"destination": service.destination | {"typo": "x"}},
        "credentials.typo": {"credentials": service.credentials | {"typo": "x"}},
    }.items():
        assert await refusal(zajil, "POST", path, **service.fields(**fields)) == field
    assert await refusal(zajil, "POST", path, url=receiver.url, destination=service.destination) == "destination"
