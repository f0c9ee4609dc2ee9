"""A customer's whole errand in a real browser, in each language."""

from datetime import timedelta

import pytest
from playwright.async_api import expect
from standardwebhooks import Webhook

from tests.web.console.browser import chromium, serious_violations
from tests.web.console.site import link_for
from zajil.core.clock import to_datetime
from zajil.infra.i18n import translations

pytestmark = pytest.mark.only_on("sqlite")

expect.set_options(timeout=30_000)


@pytest.mark.parametrize(("language", "colours", "width"), [("en", "light", 1280), ("ar", "dark", 390)])
async def test_a_customer_finds_out_why_a_delivery_failed_and_fixes_it(zajil, receiver, language, colours, width):
    say = translations(language, "console").gettext
    receiver.answer = lambda got: 200 if got.target == "/hook" else 404
    await zajil.call("PUT", "/event-types/order.paid", {"description": "An order was paid."})

    async with chromium() as browser:
        page = await browser.new_page(
            locale=language,
            color_scheme=colours,
            viewport={"width": width, "height": 900},
            timezone_id="Asia/Kolkata",
            permissions=["clipboard-read", "clipboard-write"],
        )
        faults = []
        page.on("pageerror", faults.append)
        page.on("console", lambda message: "Content Security Policy" in message.text and faults.append(message.text))

        async def click(role, name):
            await page.get_by_role(role, name=say(name), exact=True).click()

        async def see(words):
            await expect(page.locator("main")).to_contain_text(say(words))

        async def inspect():
            await page.wait_for_load_state()
            assert await serious_violations(page) == []
            assert await page.evaluate("document.documentElement.scrollWidth") <= width

        async def copy_secret():
            await click("button", "Copy")
            await see("Copied")
            return await page.evaluate("navigator.clipboard.readText()")

        await page.goto(await link_for(zajil, "admin"))
        await click("link", "Add an endpoint")
        await page.get_by_label(say("URL"), exact=True).fill(f"{receiver.url}/typo")
        await page.get_by_label("order.paid").check()
        await inspect()
        await click("button", "Add the endpoint")
        secret = await copy_secret()
        await page.reload()
        await click("button", "Send a test")
        await see("See the request and the reply")
        await inspect()

        await page.locator("main").get_by_role("link", name=say("Log"), exact=True).click()
        await see("Failed test")
        await zajil.publish()
        await zajil.settle()
        await see("Pending")
        await inspect()
        await page.get_by_role("link", name="order.paid").click()
        await see("Check the path in the URL, and that it accepts POST requests.")
        in_viewers_zone = to_datetime(zajil.clock.now()) + timedelta(hours=5, minutes=30)
        await expect(page.locator("dl time")).to_contain_text(f"{in_viewers_zone:%I:%M:%S}".lstrip("0"))
        await inspect()
        await expect(page.get_by_role("link", name=say("Edit the endpoint"))).to_be_visible()
        await click("button", "Cancel the delivery")
        await see("The delivery was cancelled.")

        await page.get_by_role("link", name=f"{receiver.url}/typo").click()
        await page.locator("main .actions").get_by_role("link", name=say("Edit"), exact=True).first.click()
        await page.get_by_label(say("URL"), exact=True).fill(receiver.url)
        await click("button", "Save")
        await page.locator("main").get_by_role("link", name=say("Dead letters")).click()
        await inspect()
        await click("button", "Replay")
        await see("No dead letters")
        await zajil.settle()
        await page.locator("main").get_by_role("link", name=say("Log"), exact=True).click()
        await page.get_by_role("link", name="order.paid").click()
        await see("Delivered")
        assert Webhook(secret).verify(receiver.requests[-1].body, dict(receiver.requests[-1].headers))

        await page.get_by_role("link", name=receiver.url).click()
        await click("link", "Rotate")
        await click("button", "Rotate the secret")
        rotated = await copy_secret()
        await click("link", "Done")
        await click("button", "Send a test")
        await see("The test was delivered.")
        assert rotated != secret
        assert Webhook(rotated).verify(receiver.requests[-1].body, dict(receiver.requests[-1].headers))

        await page.goto(zajil.url)
        await inspect()
        assert faults == []
