"""The portal in a frame on another site, in a browser that blocks third-party cookies."""

import json
from contextlib import asynccontextmanager
from html import escape

import pytest
from aiohttp import web
from playwright.async_api import async_playwright, expect

from tests.support.programs import free_port, require_program
from tests.web.console.browser import QUIET, serious_violations
from tests.web.console.site import link_for
from zajil.infra.i18n import translations

pytestmark = pytest.mark.only_on("sqlite")

expect.set_options(timeout=30_000)

LOGO = """<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 8 8" onload="this.id = 'ran'">
<script>document.documentElement.id = "ran"</script><circle cx="4" cy="4" r="4" fill="#5b21b6"/></svg>"""

# What the manual says that a sandbox must allow.
SANDBOX = (
    "allow-scripts allow-forms allow-same-origin allow-downloads allow-popups allow-popups-to-escape-sandbox "
    "allow-top-navigation-by-user-activation"
)


class Product:
    """A company's own site, with a page that frames whatever it is asked to. Every `.test` name leads to loopback."""

    def __init__(self):
        self.port = free_port()
        self.origin = f"http://product.test:{self.port}"

    async def framing(self, page, *urls, origin=None):
        self._urls = urls
        await page.goto(origin or self.origin)
        return [page.frame_locator(f"iframe >> nth={place}") for place in range(len(urls))]

    async def page(self, request):
        frames = (
            f'<iframe title="Webhooks" width="1100" height="640" sandbox="{SANDBOX}" src="{escape(url)}"></iframe>'
            for url in self._urls
        )
        listening = "<script>heard = []; onmessage = (message) => heard.push(message.data.type)</script>"
        return web.Response(text=listening + "".join(frames), content_type="text/html")


@pytest.fixture
async def product():
    made, app = Product(), web.Application()
    app.router.add_get("/", made.page)
    runner = web.AppRunner(app)
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", made.port).start()
    yield made
    await runner.cleanup()


@asynccontextmanager
async def strict_browser(profile, **options):
    """With "Block third-party cookies" chosen in its settings."""
    (profile / "Default").mkdir(parents=True)
    (profile / "Default/Preferences").write_text(json.dumps({"profile": {"cookie_controls_mode": 1}}))
    loopback_only = "MAP *.test 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
    arguments = [*QUIET, f"--host-resolver-rules={loopback_only}", "--no-proxy-server"]
    async with async_playwright() as playwright:
        context = await playwright.chromium.launch_persistent_context(
            profile, executable_path=require_program("chromium"), args=arguments, **options
        )
        try:
            yield context
        finally:
            await context.close()


async def embedded(start, product, tmp_path, host="127.0.0.1"):
    (logo := tmp_path / "logo.svg").write_text(LOGO)
    portal = {"name": "Acme Webhooks", "colour": "#ffe600", "logo": logo, "frame_ancestors": [product.origin]}
    port = free_port()
    zajil = await start(port=port, public_url=f"http://{host}:{port}", portal=portal)
    for account in ("acme", "globex"):
        await zajil.account(account)
    return zajil


# Over plain HTTP, a browser keeps a partitioned cookie from a loopback address, and none at all from a name.
async def test_a_frame_with_no_cookies_offers_a_tab_and_no_address_holds_a_credential(start, product, tmp_path):
    zajil, say = await embedded(start, product, tmp_path, "hooks.test"), translations("ar", "console").gettext
    link = await zajil.post("/accounts/acme/portal-links", role="admin", locale="ar", expires_in_seconds=60)
    async with strict_browser(tmp_path / "browser", color_scheme="dark") as browser:
        page, addresses = await browser.new_page(), []
        browser.on("request", lambda request: addresses.append(request.url))
        [frame] = await product.framing(page, link["url"])
        await expect(frame.locator("h1")).to_have_text(say("This page needs a tab of its own."))
        assert await serious_violations(page.frames[1]) == []
        zajil.clock.advance(600)
        async with browser.expect_page() as opened:
            await frame.get_by_role("button", name=say("Open in a new tab")).click()
        tab = await opened.value
        await tab.get_by_role("link", name=say("Endpoints"), exact=True).click()
        await tab.get_by_role("link", name=say("Add an endpoint")).click()
        await tab.locator("#url").fill("https://example.com/")
        await tab.locator("form.form button.primary").click()
        await expect(tab.locator("#secret")).to_be_visible()
        [session] = [cookie["value"] for cookie in await browser.cookies() if cookie["name"] == "zajil_portal"]
        assert any(address.endswith("/new-endpoint") for address in addresses)
        assert [address for address in addresses if session in address] == []
        assert (await tab.goto(link["url"])).status == 401
        assert await page.evaluate("heard") == []


async def test_two_customers_work_in_frames_beside_the_operator(start, product, receiver, tmp_path):
    zajil = await embedded(start, product, tmp_path)
    async with strict_browser(tmp_path / "browser", timezone_id="Asia/Riyadh") as browser:
        operator, page, faults = await browser.new_page(), await browser.new_page(), []
        page.on("pageerror", faults.append)
        page.on("console", lambda message: "Content Security Policy" in message.text and faults.append(message.text))
        await operator.goto(await link_for(zajil, "operator"))
        links = {}
        for account in ("acme", "globex"):
            await zajil.endpoint(receiver.url, account=account)
            wishes = {"actor": f"ops@{account}.example", "locale": "en", "return_url": product.origin}
            links[account] = await zajil.post(f"/accounts/{account}/portal-links", role="admin", **wishes)
        acme, globex = await product.framing(page, *(link["url"] for link in links.values()))

        for portal in (acme, globex):
            await expect(portal.locator("[data-zone]")).to_have_attribute("data-zone", "Asia/Riyadh")
        frame = page.frames[1]
        assert not await frame.evaluate("(document.cookie = 'a=b; samesite=none; secure', document.cookie)")
        assert await serious_violations(frame) == []
        for portal in (acme, globex):
            await portal.get_by_role("link", name="Endpoints", exact=True).click()
            await portal.get_by_role("link", name="Add an endpoint").click()
        for account, portal in (("acme", acme), ("globex", globex)):
            await portal.locator("#url").fill(f"{receiver.url}/{account}")
            await portal.locator("form.form button.primary").click()
            await portal.get_by_role("button", name="Copy").click()
            await expect(portal.locator("main")).to_contain_text("Copied")
            [entry, *_] = (await zajil.get(f"/accounts/{account}/audit"))["data"]
            assert (entry["action"], entry["actor_label"]) == ("endpoint.created", f"ops@{account}.example")
            assert (await zajil.get(f"/endpoints/{entry['target']}"))["url"].endswith(account)

        await acme.get_by_role("link", name="Done").click()
        await acme.get_by_role("button", name="Send a test").click()
        await expect(acme.locator("#test-result")).to_contain_text("The test was delivered.")
        await acme.get_by_role("button", name="Disable", exact=True).click()
        await expect(acme.get_by_role("status").first).to_contain_text("The endpoint is disabled.")
        await acme.locator("a[lang]:not([aria-current])").click()
        await expect(acme.locator("html")).to_have_attribute("lang", "ar")
        await acme.locator("#sidebar a[href$='/deliveries']").click()
        async with page.expect_download() as download:
            await acme.locator("a[href*='format=csv']").click()
        assert "dlv_" in (await (await download.value).path()).read_text()
        await expect(acme.locator("html")).to_have_attribute("lang", "ar")
        await acme.get_by_role("link", name="ping").click()
        async with page.expect_download() as download:
            await acme.locator("a[href$='/body']").click()
        assert json.loads((await (await download.value).path()).read_text())["type"] == "ping"

        await zajil.call("DELETE", f"/portal-links/{links['acme']['id']}")
        await acme.locator(".brand").click()
        await expect(acme.locator("#portal-closed")).to_be_visible()
        await page.wait_for_function("heard.includes('portal.closed')")
        await globex.get_by_role("link", name="Done").click()
        await globex.get_by_role("link", name="Back to your account").click()
        await expect(page.frame_locator("iframe >> nth=1").locator("#portal-closed")).to_be_visible()

        await operator.reload()
        await expect(operator.locator("h1")).to_have_text("Accounts")
        await expect(operator.locator(".brand")).to_have_text("Zajil")
        assert faults == []


async def test_only_a_listed_origin_frames_only_the_portal_and_a_logo_runs_no_script(start, product, tmp_path):
    zajil = await embedded(start, product, tmp_path)
    async with strict_browser(tmp_path / "browser") as browser:
        page = await browser.new_page()
        refused = (
            (f"http://stranger.test:{product.port}", await link_for(zajil, "admin")),
            (product.origin, await link_for(zajil, "operator")),
            (product.origin, f"{zajil.url}/sign-in"),
        )
        for origin, url in refused:
            await product.framing(page, url, origin=origin)
            assert page.frames[1].url == "chrome-error://chromewebdata/", (origin, url)

        await page.goto(await link_for(zajil, "viewer"))
        await page.wait_for_function("document.querySelector('.brand img').naturalWidth > 0")
        await page.goto(zajil.url + await page.locator(".brand img").get_attribute("src"))
        assert await page.evaluate("[document.documentElement.id, origin]") == ["", "null"]
