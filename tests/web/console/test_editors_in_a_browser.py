"""What only the editors' script does: rows, starting points and the preview."""

import json

import pytest
from playwright.async_api import expect

from tests.web.console.browser import chromium, serious_violations
from tests.web.console.site import link_for
from zajil.core.filters import Filter, Subject
from zajil.infra.i18n import translations

pytestmark = pytest.mark.only_on("sqlite")

expect.set_options(timeout=30_000)

SIMPLE = [
    '{"data": {"id": 9007199254740993123}}',
    '{"data": {"total": {"$gte": 10.50}}}',
    '{"data": {"code": "100"}}',
    '{"data": {"__proto__": {"$neq": null}}}',
    '{"data": {"name": {"$startsWith": " \\"١٢"}}}',
    '{"tags": {"$in": ["a, b", "true", true, 1e400, "", "٣"]}}',
    '{"$or": [\n  {"type": {"$in": "paid"}},\n  {"data": {"note": {"$exist": false}}}\n]}',
]
TOO_RICH = [
    "{",
    "[]",
    '{"$or": []}',
    '{"$not": {"type": "a"}}',
    '{"data": {"a.b": 1}}',
    '{"data": {"items": {"sku": "a", "count": 2}}}',
    '{"$or": [{"type": "a", "group_id": "b"}, {"type": "c"}]}',
]


EVENT = {"total": 1500, "rate": 0.4, "country": "SA", "phone": "+966500000", "codes": [966], "day": "2026-03-01"}
EVENT |= {"labels": ["vip", "new"], "note": "a, b", "blank": ""}
# A row as people type it, and whether the event meets it or else the start of the reason why it is unclear.
ROWS = [
    *(("total", "gt", value, True) for value in ("1,000", "\u200f1000\u200e", "١٬٠٠٠", "۱۰۰۰", "+1,499.50", "\u22121")),
    *(("total", "gt", value, "Write a number") for value in ("100 SAR", "1,5", "true")),
    ("total", "gt", "2,000", False),
    ("rate", "lt", ".5", True),
    ("day", "gte", "2026-02-28", True),
    ("country", "gt", '"AE"', True),
    ("country", "neq", "SA, AE", False),
    ("country", "neq", "KW، AE", True),
    ("country", "is", "AE, SA", True),
    ("country\u200e", "is", "“SA”", True),
    ("country", "is", " ", "Give a value"),
    ("country", "oneOf", ",", "Give a value"),
    ("blank", "is", '""', True),
    ("", "is", "SA", "Write the whole path"),
    ("total", "is", "1,500", "Is this one number"),
    ("total", "oneOf", "1, 1500", True),
    ("note", "is", '"a, b"', True),
    ("note", "contains", "a, b", "This comparison takes one"),
    ("phone", "startsWith", "+971, +966", True),
    *((field, "contains", "966", True) for field in ("phone", "codes")),
    *((field, "lacks", value, value == "971") for field in ("phone", "codes") for value in ("966", "971")),
    ("labels", "oneOf", "old, vip", True),
    ("labels", "neq", "vip", False),
    ("labels", "noneOf", "old, gone", True),
]


async def test_a_row_means_what_was_typed_or_says_why_it_is_unclear(zajil, receiver):
    path = f"/endpoints/{(await zajil.endpoint(receiver.url))['id']}"
    await zajil.publish(data=EVENT)
    subject = Subject(type="order.paid", data=json.dumps(EVENT).encode())

    async with chromium() as browser:
        page = await browser.new_page()
        await page.goto(await link_for(zajil, "admin"))
        await page.goto(f"{zajil.url}{path}/filter")
        source, row = page.locator("#filter"), page.locator(".condition").last

        async def fill(field, test, value):
            await row.get_by_label("Field").fill(f"data.{field}")
            await row.get_by_label("Comparison").select_option(test)
            await row.get_by_label("Value").fill(value)

        for *typed, outcome in ROWS:
            await fill(*typed)
            said, written = await row.locator(".error").text_content(), await source.input_value()
            assert await page.locator("form.form").evaluate("form => form.checkValidity()") == (not said), typed
            if isinstance(outcome, str):
                assert said.startswith(outcome), typed
            else:
                assert not said and Filter(written).matches(subject) == outcome, typed
                await source.fill(written)
                assert await row.count() == 1, written

        await page.get_by_role("button", name="Add a condition").click()
        await fill("phone", "is", "966500000")
        await expect(page.locator(".verdicts li")).to_have_text(
            [
                'Met data.labels is none of old, gone The event has ["vip", "new"].',
                'Not met data.phone is 966500000 The event has "+966500000".',
            ]
        )
        await expect(page.locator("[data-preview]")).to_contain_text('"country": "SA"')


async def test_another_kind_of_endpoint_keeps_what_was_typed(zajil):
    async with chromium() as browser:
        page = await browser.new_page()
        await page.goto(await link_for(zajil, "admin"))
        await page.goto(f"{zajil.url}/accounts/acme/new-endpoint")
        await page.locator("#url").fill("https://example.com/hook")
        await page.get_by_role("link", name="You poll").click()
        await expect(page.locator("#url")).to_have_count(0)
        await page.locator("#description").fill("Billing")
        await page.get_by_role("link", name="Zajil sends").click()
        await expect(page.locator("#url")).to_have_value("https://example.com/hook")
        await page.get_by_role("link", name="You poll").click()
        await expect(page.locator("#url")).to_have_count(0)
        await page.get_by_role("button", name="Add the endpoint").click()
        await expect(page.locator("h1")).to_have_text("Copy the signing secret")
    [made] = (await zajil.get("/accounts/acme/endpoints"))["data"]
    assert (made["kind"], made["description"]) == ("polling", "Billing")


async def test_rows_write_an_exact_filter_and_both_editors_preview_as_you_type(zajil, receiver):
    path = f"/endpoints/{(await zajil.endpoint(receiver.url))['id']}"
    await zajil.publish(data={"id": 9007199254740993123, "note": "<!channel>"})
    await zajil.settle()

    async with chromium() as browser:
        page, faults = await browser.new_page(viewport={"width": 375, "height": 800}), []
        page.on("pageerror", faults.append)
        page.on("console", lambda message: "Content Security Policy" in message.text and faults.append(message.text))
        preview, source, rows = page.locator("[data-preview]"), page.locator("#filter"), page.locator(".condition")

        async def inspect():
            await expect(preview).to_have_attribute("aria-busy", "false")
            assert await serious_violations(page) == []
            assert await page.evaluate("document.documentElement.scrollWidth") <= 375

        await page.goto(await link_for(zajil, "admin"))
        await page.goto(f"{zajil.url}{path}/filter")
        for text in TOO_RICH:
            await source.fill(text)
            assert await rows.count() == 0, text
        for text in SIMPLE:
            await source.fill(text)
            await source.evaluate("field => field.value = ''")
            await rows.first.dispatch_event("input")
            assert await source.input_value() == text

        await source.fill("")
        await page.get_by_label("Field", exact=True).fill("data.id")
        await page.get_by_label("Value", exact=True).fill("9007199254740993124")
        await expect(preview).to_contain_text("does not match")
        await page.get_by_label("Comparison").select_option("lt")
        await expect(preview).to_contain_text("This event passes.")
        await page.locator(".preferences [lang=ar]").dispatch_event("click")
        say = translations("ar", "console").gettext
        await expect(page.get_by_label(say("Value"), exact=True)).to_have_value("9007199254740993124")
        await inspect()
        await page.get_by_role("button", name=say("Save")).click()
        await page.wait_for_url(f"**{path}")
        assert '{"data":{"id":{"$lt":9007199254740993124}}}' in (await zajil.http.get(path)).text

        await page.goto(f"{zajil.url}{path}/transformation")
        await page.get_by_role("button", name="Slack").click()
        await expect(preview).to_contain_text("&lt;!channel&gt;")
        await inspect()
        await page.get_by_role("button", name=say("Save")).click()
        await page.wait_for_url(f"**{path}")

        await page.goto(f"{zajil.url}{path}/transformation")
        await expect(preview).to_contain_text("channel")
        await zajil.sql("DELETE FROM sessions")
        await page.locator("#transformation").fill("// unsaved")
        await expect(page.locator("#session-ended")).to_be_visible()
        await expect(preview).to_be_empty()
        await expect(page.locator("#transformation")).to_have_value("// unsaved")
        assert faults == []

    await zajil.publish(data={"id": 1})
    await zajil.settle()
    assert json.loads(receiver.requests[-1].body).keys() >= {"text", "mrkdwn"}
