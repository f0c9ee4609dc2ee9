"""specification_rules.md names real tests. The rules that no other test holds are held here."""

import ast
import json
import re
from functools import cache
from importlib.resources import files

import pytest

from tests.manage.kit import DAY
from tests.support.programs import ROOT
from tests.web.console.site import User, link_for

TELM_TYPES = [
    "spam.detected",
    "message.suspicious",
    *(f"user.{what}" for what in ("banned", "kicked", "muted", "joined", "left")),
]


@cache
def functions_in(file):
    path = ROOT / "tests" / file
    module = ast.parse(path.read_text() if path.exists() else "")
    return {node.name for node in module.body if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef)}


def test_every_rule_names_a_test_that_exists():
    page = (ROOT / "tests/docs/specification_rules.md").read_text()
    named = re.findall(r"`([^`]+)::([^`]+)`", page)
    assert named and [f"{file}::{test}" for file, test in named if test not in functions_in(file)] == []

    rules = [line for line in page.splitlines() if line.startswith("| ") and line != "| Rule | Test |"]
    assert [rule for rule in rules if "::" not in rule and "| None: " not in rule] == []


@pytest.mark.only_on("sqlite")
async def test_telms_seven_types_come_as_a_catalogue_and_can_be_subscribed_to(start, receiver):
    zajil = await start(strict_event_types=True)
    await zajil.account()
    for entry in json.loads(files("zajil.manage.event_types").joinpath("catalogues/telm.json").read_text()):
        await zajil.call("PUT", f"/event-types/{entry.pop('name')}", entry)
    await zajil.endpoint(receiver.url, profile="telm", event_types=TELM_TYPES)

    for entry in (await zajil.get("/event-types"))["data"]:
        await zajil.publish(entry["name"], entry["example"])
    await zajil.settle()
    assert sorted(request.headers["X-Telm-Event"] for request in receiver.requests) == sorted(TELM_TYPES)


@pytest.mark.only_on("sqlite")
async def test_a_plugins_allowed_addresses_are_applied_before_any_other_check(zajil):
    await zajil.endpoint("https://nowhere.example", id="crm", profile="rolchat")
    for allowed, status in (("203.0.113.0/24", 403), ("127.0.0.1", 400)):
        await zajil.patch("/endpoints/crm", allowed_source_ips=[allowed])
        assert (await zajil.http.post("/webhooks/plugins/crm", content=b"unsigned")).status_code == status


@pytest.mark.only_on("sqlite")
async def test_a_blocked_address_is_a_dead_letter_at_once_for_automation(start, receiver):
    zajil = await start(dev=False)
    await zajil.account()
    zajil.dns.names["inside.example"] = ["127.0.0.1"]
    await zajil.endpoint(f"https://inside.example:{receiver.port}/hook", profile="rolchat-automation")
    await zajil.publish()
    await zajil.settle()

    delivery = await zajil.delivery()
    assert (delivery["status"], delivery["cause"], delivery["attempt_count"]) == ("dead", "blocked_address", 1)


@pytest.mark.only_on("sqlite")
async def test_the_console_shows_an_admin_a_plugins_dead_letters_and_the_reminder_to_rotate(zajil, receiver):
    for id in ("crm", "chat"):
        await zajil.endpoint(receiver.url, id=id, profile="rolchat")
    zajil.clock.advance(90 * DAY)
    await zajil.post("/plugins/chat/webhook-secret/rotate", overlap_seconds=0)
    receiver.answer = 404
    await zajil.publish()
    await zajil.settle()
    crm, chat = [(await zajil.delivery(endpoint_id=id))["id"] for id in ("crm", "chat")]

    admin = User(zajil)
    async with admin.http:
        await admin.get(await link_for(zajil, "admin"))
        letters = (await admin.get("/accounts/acme/dead-letters", endpoint_id="crm")).text
        assert crm in letters and chat not in letters
        reminded = ["over 90 days old" in (await admin.get(f"/endpoints/{id}")).text for id in ("crm", "chat")]
        assert reminded == [True, False]
