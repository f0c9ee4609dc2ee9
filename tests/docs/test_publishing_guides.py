"""The guides to publishing and describing events. Each starts from the account and endpoint of the first steps."""

import asyncio
import json
import os
import subprocess

import pytest

from tests.support.docs import code_blocks
from tests.support.programs import require_program

pytestmark = [pytest.mark.only_on("sqlite"), pytest.mark.no_worker]


@pytest.fixture
async def shop(zajil, receiver):
    await zajil.http.post("/accounts", json={"id": "acme"})
    await zajil.http.post("/accounts/acme/endpoints", json={"id": "orders", "url": receiver.url})
    return zajil


async def run(zajil, *command):
    variables = {"PATH": os.environ["PATH"], "ZAJIL_URL": zajil.url, "ZAJIL_KEY": zajil.key}
    return await asyncio.to_thread(subprocess.check_output, command, env=variables)


async def follow(guide, zajil):
    """Run a guide's shell examples in order, and return what each `curl` was answered."""
    curl = f'curl() {{ {require_program("curl")} --silent --fail-with-body "$@"; echo; }}'
    variables = code_blocks("docs/publishing.md", "sh")[0].partition("\n")[0]
    script = "\n".join([curl, variables, *code_blocks(f"docs/{guide}.md", "sh")])
    return [json.loads(line) for line in (await run(zajil, "sh", "-euc", script)).splitlines()]


async def publish(zajil, data, **fields):
    return (await zajil.http.post("/accounts/acme/events", json={"type": "order.paid", "data": data, **fields})).json()


async def test_each_way_of_publishing_delivers_and_a_repeat_under_a_key_adds_nothing(shop, receiver):
    for _ in range(2):
        await follow("publishing", shop)
        await run(shop, require_program("node"), "--input-type=module", "-e", *code_blocks("docs/publishing.md", "ts"))
    await shop.settle()
    paid = [request.json["data"]["order"] for request in receiver.requests if request.json["type"] == "order.paid"]
    assert sorted(paid) == [17, 18, 19, 20]


async def test_the_customer_gets_the_old_version_until_it_is_moved(shop, receiver):
    *_, left_behind, _, _ = await follow("versions", shop)
    assert "orders" in json.dumps(left_behind["data"])
    await shop.settle()
    await publish(shop, {"total": {"amount": 80}}, version=2)
    await shop.settle()
    assert [(request.headers["webhook-event-version"], request.json["data"]) for request in receiver.requests] == [
        ("1", {"amount": 75}),
        ("2", {"total": {"amount": 80}}),
    ]


async def test_the_catalogues_schema_refuses_what_does_not_fit(shop):
    await follow("catalogue", shop)
    assert (await publish(shop, {"order": "17"}))["code"] == "schema_mismatch"
    assert (await publish(shop, {"order": 17}))["delivery_count"] == 1


async def test_the_filter_takes_large_orders_and_two_regions(shop):
    await follow("filters", shop)
    for data, count in [({"total": 101}, 1), ({"customer": {"region": "sa"}}, 1), ({"total": 100}, 0)]:
        assert (await publish(shop, data))["delivery_count"] == count


async def test_the_transformations_reshape_a_preview_and_a_delivery(shop, receiver):
    [preview] = await follow("transformations", shop)
    assert (preview["matches"], json.loads(preview["request"]["body"])) == (True, {"total": 150})
    [code] = code_blocks("docs/transformations.md", "js")
    await shop.http.patch("/endpoints/orders", json={"transformation": code})
    await publish(shop, {"order": 17})
    await shop.settle()
    assert [request.json for request in receiver.requests] == [{"text": "Order 17 was paid"}]
