"""The catalogue for strangers, its OpenAPI document, and finding types in the console."""

import json
import re

import pytest
from jsonschema_rs import validator_for
from openapi_spec_validator import validate

from tests.web.console.browser import chromium, serious_violations
from tests.web.console.site import MARKUP, User, marked_fields, text_of
from tests.web.svix.kit import ok
from zajil.core.documents import parse_documents
from zajil.manage.event_types.specs.importing import read_spec

MONEY = {"type": "object", "properties": {"amount": {"type": "number"}, "unit": {"$ref": "#/$defs/Unit"}}}
PAID = {
    "type": "object",
    "required": ["total"],
    "properties": {
        "total": {"$ref": "#/$defs/Money", "description": f"{MARKUP} **due** [a](javascript:alert(1))"},
        "tip": {"$ref": "#/$defs/Money", "nullable": True},
        "state": {"type": "string", "enum": ["new", MARKUP], "nullable": True},
        "parts": {"type": "array", "items": {"$ref": "#"}},
        "payer": {"oneOf": [{"type": "string"}, {"type": "object", "properties": {MARKUP: {}}}]},
    },
    "$defs": {"Money": MONEY, "Unit": {"const": "SAR"}},
}
DOWNGRADE = "function downgrade(data) { return {total: {amount: data.cents / 100}} } // internal"


async def fill_catalogue(zajil):
    written = json.dumps({"description": f"فاتورة {MARKUP}", "schema": PAID, "example": {"total": {"amount": 1.5}}})
    await zajil.http.put("/event-types/invoice.paid", content=written.replace("1.5", "10.50"))
    second = {"schema": {"required": ["cents"], "properties": {"cents": {}}}, "example": {"cents": 1}}
    await zajil.call("PUT", "/event-types/invoice.paid/versions/2", second | {"downgrade": DOWNGRADE})
    await zajil.patch("/event-types/invoice.paid", current_version=2)
    await zajil.patch("/event-types/invoice.paid/versions/1", sunset_date="2099-01-31")
    for name, unit in (("invoice.sent", "SAR"), ("invoice_sent", "USD")):
        schema = {
            "properties": {"total": {"$ref": "#/$defs/Money"}},
            "$defs": {"Money": MONEY, "Unit": {"const": unit}},
        }
        await zajil.call("PUT", f"/event-types/{name}", {"description": "On its way", "schema": schema})
    await zajil.call("PUT", "/event-types/hidden.private", {"description": "", "private": True})
    await ok(zajil, "PUT /event-type/hidden.flagged", {"description": "", "featureFlags": ["beta"]})
    await ok(zajil, "PUT /event-type/hidden.archived", {"description": "", "archived": True})
    await ok(zajil, "PUT /event-type/unchecked", {"description": "", "schemas": {"1": {"$ref": "#/nowhere"}}})


def fits(document, name, body):
    schema = document["webhooks"][name]["post"]["requestBody"]["content"]["application/json"]["schema"]
    return validator_for(schema | {"components": document["components"]}).is_valid(body)


async def test_anyone_reads_the_public_types_and_what_is_delivered_fits_them(start, receiver):
    zajil = await start(public_catalogue=True, portal={"name": "Acme Pay"})
    await zajil.account()
    await zajil.endpoint(receiver.url, event_types=["invoice.*"])
    await fill_catalogue(zajil)
    stranger = User(zajil)
    async with stranger.http:
        file = await stranger.get("/catalogue/openapi.json")
        validate(document := file.json())
        names = ["invoice.paid", "invoice.paid@2", "invoice.sent", "invoice_sent", "unchecked"]
        assert list(document["webhooks"]) == names and document["webhooks"]["invoice.paid"]["post"]["deprecated"]
        assert '"amount":10.50' in file.text and not re.search("(?i)hidden|internal|zajil|nullable", file.text)
        assert {name for name in document["components"]["schemas"] if "Money" in name} == {"Money", "Money2"}
        assert (await zajil.http.get("/catalogue/openapi.json")).content == file.content

        await zajil.publish("invoice.paid", {"total": {"unit": "SAR"}, "tip": None, "state": None}, group_id=7)
        [got] = await receiver.wait_for(1)
        assert fits(document, "invoice.paid", got.json) and not fits(document, "invoice.paid@2", got.json)
        assert not fits(document, "invoice.paid", got.json | {"data": {"total": {}, "parts": [{}]}})
        dollars = {"data": {"total": {"unit": "USD"}}}
        assert [fits(document, name, got.json | dollars | {"type": name}) for name in names[2:4]] == [False, True]

        again = read_spec(parse_documents(file.content, "openapi.json")[0], unwrap=None).types
        assert [type.name for type in again] == [names[0], *names[2:]]
        assert again[0].examples == ['{"total":{"amount":10.50}}'] and '"required":["total"]' in again[0].schema

        listed = await stranger.get("/catalogue")
        assert listed.url.path == "/catalogue/" and "Acme Pay" in listed.text and "standardwebhooks" in listed.text
        assert "unchecked" in listed.text and "hidden." not in listed.text
        found = (await stranger.get("/catalogue/", search="فاتوره PAID")).text
        assert "invoice.paid" in found and "invoice.sent" not in found
        assert "cents" in (await stranger.get("/catalogue/", type="invoice.paid")).text
        first = await stranger.get("/catalogue/", type="invoice.paid", version=1)
        assert (
            all(word in first.text for word in ("2099-01-31", "10.50", "SAR", "Shape 2")) and MARKUP not in first.text
        )
        assert "<strong>due</strong>" in first.text and 'href="javascript' not in first.text

        held = {"If-None-Match": file.headers["ETag"]}
        assert (await stranger.http.get("/catalogue/openapi.json", headers=held)).status_code == 304
        await zajil.patch("/event-types/invoice.sent", private=True)
        assert (
            "invoice.sent" not in (await stranger.http.get("/catalogue/openapi.json", headers=held)).json()["webhooks"]
        )
        for name in ("invoice.sent", "hidden.private", "hidden.flagged", "absent"):
            assert (await stranger.get("/catalogue/", type=name)).status_code == 404


@pytest.mark.only_on("sqlite")
async def test_the_public_pages_fit_a_phone_in_both_languages(start):
    zajil = await start(public_catalogue=True)
    await fill_catalogue(zajil)
    async with chromium() as browser:
        page = await browser.new_page(viewport={"width": 375, "height": 700})
        await page.goto(f"{zajil.url}/catalogue/")
        assert await serious_violations(page) == []
        await page.click(".preferences [lang=ar]")
        await page.wait_for_selector("html[dir=rtl]")
        await page.click("tbody a")
        await page.click(".tabs a:last-child")
        await page.wait_for_selector(".callout")
        assert await serious_violations(page) == [] and await page.query_selector("#planted") is None
        assert await page.evaluate("[document.dir, document.documentElement.scrollWidth]") == ["rtl", 375]


@pytest.mark.only_on("sqlite")
async def test_the_consoles_catalogue_is_closed_to_strangers_searched_and_in_one_order(zajil, user):
    stranger = await user()
    assert (await stranger.get("/catalogue/openapi.json")).url.path == "/sign-in"
    assert (await stranger.get("/catalogue/")).status_code == 404

    operator, names = await user("operator", language="ar"), [f"type.{number:03}" for number in range(260)]
    spec = {"openapi": "3.1.0", "webhooks": {name: {"post": {"summary": name[::-1]}} for name in names}}
    await ok(zajil, "POST /event-type/import/openapi", {"spec": spec})
    first = await operator.get("/catalogue")
    second = await operator.get(re.search(r'rel="next" href="(.*?)"', first.text)[1])
    assert re.findall(r'href="/catalogue/(type\.\d+)"', first.text + second.text) == names
    assert (
        re.findall(r"/catalogue/(type\.\d+)", (await operator.get("/catalogue", search="952.EPYT")).text) == names[-1:]
    )

    made = await operator.post("/new-event-type", name="..", description="Two dots", private="on")
    assert "Two dots" in made.text
    deleting = re.search(r'href="(/catalogue/[^"]+/delete)"', made.text)[1]
    for page in (await operator.get(deleting), await operator.post(deleting)):
        assert "فاجعله عامًّا أولًا" in text_of(page) and 'class="button danger"' not in page.text
        assert deleting.replace("/delete", "/edit") in page.text

    for ref in ("#/$defs/Absent", "https://example.com/a.json", "other.json#/A"):
        refused = await operator.post("/new-event-type", name="a", schema=json.dumps({"items": {"$ref": ref}}))
        [error] = re.findall(r'(?s)<p class="error".*?</p>', refused.text)
        assert marked_fields(refused) == {"schema"} and ref in error and 'lang="en"' not in error


async def test_the_operator_is_shown_the_published_types_that_the_catalogue_lacks(zajil, user, receiver):
    await zajil.call("PUT", "/event-types/invoice.paid", {"description": ""})
    for number in range(26):
        await zajil.account(f"shop{number:02}")
    await zajil.post(f"/endpoints/{(await zajil.endpoint(receiver.url))['id']}/test")
    published = [("acme", "invoice.paid"), ("acme", "a"), ("acme", "invoice.piad"), ("acme", "invoice.piad")]
    for account, type in [*published, ("shop25", "invoice.piad")]:
        zajil.clock.advance(1)
        await zajil.publish(type, account=account)
    unknown = (await zajil.get("/unknown-event-types"))["data"]
    shown = [(it["name"], it["similar_to"], it["accounts"], it["last_account_id"]) for it in unknown]
    assert shown == [("invoice.piad", "invoice.paid", 2, "shop25"), ("a", None, 1, "acme")]

    operator = await user("operator")
    assert "/new-event-type?name=invoice.piad" in (await operator.get("/unknown-event-types")).text
    await (await operator.open("/new-event-type?name=a")).send()
    assert [it["name"] for it in (await zajil.get("/unknown-event-types"))["data"]] == ["invoice.piad"]
    assert (await (await user("owner")).get("/unknown-event-types")).status_code == 403
