"""The console says that events are not arriving, gives the true cause, and leads to where that is mended."""

import re

import pytest
from aiohttp import web
from playwright.async_api import expect

from tests.destinations.kit import send_to
from tests.support.programs import free_port
from tests.web.console.browser import chromium, serious_violations
from tests.web.console.site import link_for, text_of
from zajil.infra.i18n import translations

pytestmark = pytest.mark.only_on("sqlite")

expect.set_options(timeout=30_000)

NGINX_PAGE = "<title>400 No required SSL certificate was sent</title>"


@pytest.mark.parametrize(("language", "width"), [("en", 1280), ("ar", 375)])
async def test_an_admin_follows_dead_and_held_deliveries_until_all_have_arrived(zajil, receiver, language, width):
    say, event = translations(language, "console").gettext, {"type": "order.paid", "data": {}}
    receiver.answer = 401
    await zajil.endpoint(receiver.url, id="shop", profile="rolchat")
    await zajil.publish_batch([event] * 5)
    await zajil.settle()

    async with chromium() as browser:
        page = await browser.new_page(viewport={"width": width, "height": 800}, locale=language)

        async def check_the_page():
            assert await serious_violations(page) == []
            assert await page.evaluate("document.documentElement.scrollWidth") <= width

        await page.goto(await link_for(zajil, "admin"))
        overview = page.url
        await expect(page.locator("main")).not_to_contain_text(say("Every endpoint is healthy."))
        await page.locator("a.item", has_text=say("The receiver rejected the signature or credentials")).click()
        await expect(page.locator("#health")).to_have_text(say("Failing"))

        await zajil.patch("/endpoints/shop", enabled=False)
        await zajil.publish_batch([event] * 4)
        await expect(page.locator("#switch-button")).to_have_text(say("Enable"))
        await expect(page.locator("#backlog h2")).to_have_text(re.compile("4.*5", re.DOTALL))
        await check_the_page()
        await page.get_by_role("link", name=say("Send all that it missed")).click()
        await expect(page.locator("main h2")).to_contain_text("9")
        await check_the_page()

        zajil.hold()
        receiver.answer = 200
        await page.get_by_role("button", name=say("Enable it and send them")).click()
        await expect(page.get_by_role("status").first).to_contain_text("9")
        await expect(page.locator("#last-success")).to_have_text(say("None yet"))
        await zajil.settle()
        await expect(page.locator("#state")).to_be_hidden()
        await expect(page.locator("#last-success time")).to_be_visible()

        await page.goto(overview)
        await expect(page.locator("main")).to_contain_text(say("Every endpoint is healthy."))
        await expect(page.locator("#notices summary")).to_contain_text("has recovered" if language == "en" else "تعافت")
    assert await zajil.counts() == {"delivered": 9}


async def test_enabling_alone_does_not_make_all_seem_well(zajil, receiver, user):
    await zajil.endpoint(receiver.url, id="shop")
    receiver.answer = 410
    await zajil.publish()
    await zajil.settle()
    await zajil.publish()
    admin, [held] = await user("admin"), await zajil.deliveries(status="held")
    shown = await admin.get(f"/deliveries/{held['id']}")
    assert "because its endpoint is disabled" in text_of(shown)
    assert re.search('id="held-by" href="[^"]*/endpoints/shop"', shown.text)

    receiver.answer = 200
    await admin.post("/endpoints/shop/switch", enabled="")
    await zajil.settle()
    assert "1 dead letter never arrived" in text_of(await admin.get("/endpoints/shop"))
    overview = text_of(await admin.get("/accounts/acme"))
    assert "some events never arrived" in overview and "is enabled again" in overview and "healthy" not in overview


async def test_each_failure_has_its_own_advice_and_its_own_form(zajil, receiver, user):
    replies = {"/nginx": NGINX_PAGE, "/vat": "vat_number is missing", "/old": "Message timestamp too old"}
    receiver.answer = lambda request: web.Response(status=400, text=replies[request.target.removeprefix("/hook")])
    grant = {"token_url": f"http://127.0.0.1:{free_port()}/", "client_id": "shop", "client_secret": "a-secret"}
    admin = await user("admin")
    for url, fields, said, unsaid, form in [
        (f"{receiver.url}/nginx", {}, "client certificate is missing", "firewall", "tls"),
        (receiver.url.replace("http:", "https:"), {}, "speaks TLS", "in date", "edit"),
        (f"{receiver.url}/vat", {}, "Read its reply", "clock", "edit"),
        (f"{receiver.url}/old", {}, "Check its clock", "current secret", "edit"),
        (receiver.url, {"oauth2": grant}, "token URL", "firewall", "oauth2"),
    ]:
        endpoint = await zajil.endpoint(url, **fields)
        page = await admin.get(f"/deliveries/{(await send_to(zajil, endpoint))['id']}")
        assert said in text_of(page) and unsaid not in text_of(page)
        assert re.search(f'id="edit" href="[^"]*/endpoints/{endpoint["id"]}/{form}\\?', page.text)
        assert (
            f"/endpoints/{endpoint['id']}/{form}"
            in (await admin.get(f"/endpoints/{endpoint['id']}")).text.partition('id="mend"')[2][:120]
        )

    poller = await zajil.post("/accounts/acme/endpoints", kind="polling")
    await zajil.publish(endpoint_ids=[poller["id"]])
    await zajil.post(f"/endpoints/{poller['id']}/poll", lease_seconds=10)
    await zajil.advance(11)
    expired = await zajil.delivery(endpoint_id=poller["id"])
    for path in (f"/deliveries/{expired['id']}", f"/endpoints/{poller['id']}"):
        shown = text_of(await admin.get(path))
        assert "The lease ran out" in shown and "2xx" not in shown
