"""The shell examples of the guides to delivering and to providers, run as written."""

import json

import pytest

from tests.support.docs import code_blocks
from tests.web.api.test_docs import run_examples

pytestmark = [pytest.mark.only_on("sqlite"), pytest.mark.no_worker]


@pytest.fixture
async def zajil(start):
    return await start(operator_account="ops")


@pytest.fixture
def follow(zajil, receiver, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    variables = {"API": f"{zajil.url}/api/v1", "AUTH": f"Authorization: Bearer {zajil.key}"}
    return lambda guide: run_examples(guide, zajil, RECEIVER_URL=receiver.url, **variables)


async def test_the_guides_to_delivering_do_what_they_say(zajil, receiver, follow):
    _, created, tested, _, ordered, _ = await follow("endpoints")
    assert (created["secret"][:6], tested["cause"], ordered["ordered"]) == ("whsec_", None, True)
    cancelled, dead, replayed, paced = await follow("retries")
    assert (cancelled, len(dead["data"]), replayed) == ({"count": 1}, 1, {"count": 1})
    assert (paced["max_requests_per_second"], paced["max_concurrency"]) == (5, 10)
    await zajil.call("PATCH", "/endpoints/orders", {"max_requests_per_second": None})
    await follow("specifications")
    await zajil.settle()
    assert await zajil.counts() == {"delivered": 4}
    assert [request.json for request in receiver.requests if request.target == "/hook/tickets/5"] == [{"ticket": 5}]

    await follow("all-accounts")
    await zajil.publish("order.paid", {})
    await zajil.settle()
    assert [request.json["account_id"] for request in receiver.requests if "account_id" in request.json] == ["acme"]
    *_, polled = await follow("polling")
    assert [json.loads(item["body"])["type"] for item in polled["data"]] == ["ping"]
    assert (await follow("batches"))[0]["batch"] == {"max_events": 100, "max_wait_seconds": 1}

    # These name other hosts, so nothing is sent from here on.
    assert (await follow("reaching"))[0]["oauth2"]["has_client_secret"]
    await follow("destinations")
    _, *brokers = code_blocks("docs/destinations.md", "json")
    for broker in brokers:
        await zajil.call("POST", "/accounts/acme/endpoints", json.loads(broker))
    endpoints = (await zajil.get("/accounts/acme/endpoints"))["data"]
    assert {endpoint["kind"] for endpoint in endpoints} == {"http", "polling", "sqs", "kafka", "rabbitmq"}


async def test_the_guides_to_providers_make_their_sources(zajil, follow):
    await zajil.account()
    source, retried = await follow("providers/README")
    assert source["url"].endswith("/webhooks/payments/stripe/billing")
    assert retried == {"accepted": 0, "refused": 0, "event_count": 0}
    assert (await follow("providers/passthrough"))[0]["source_ids"] == ["billing"]
    assert (await follow("providers/generic"))[0]["options"]["type_prefix"] == "billing"
    await follow("providers/shared")
    [assignment] = (await zajil.get("/sources/whatsapp/assignments"))["data"]
    assert (assignment["value"], assignment["account_id"]) == ("106540352242922", "acme")
