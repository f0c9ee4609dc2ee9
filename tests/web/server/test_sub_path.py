"""Everything under the path of the public URL, behind a real nginx with the manual's configuration."""

import asyncio
import re
from urllib.parse import quote

import httpx
import pytest
from svix.api import ApplicationIn, AppPortalAccessIn, MessageIn, SvixAsync, SvixOptions

from tests.engine.intake.sending import add_source
from tests.support.docs import code_blocks
from tests.support.nginx import nginx_serving
from tests.support.ports import port_kept_for
from tests.support.process import run_zajil
from tests.support.providers import as_form, signed_headers
from tests.web.console.browser import chromium
from tests.web.console.site import fill_account, link_for
from zajil.client import AsyncZajil

pytestmark = pytest.mark.only_on("sqlite")

PASSED_ON, TAKEN_OFF = ("/tools/zajil", False), ("/tools/zajil", True)
LIKE_THE_API, LIKE_A_PAGE, ARABIC = ("/api", True), ("/accounts", True), ("/زاجل", False)


def behind(*proxies):
    return pytest.mark.parametrize("site", proxies, indirect=True, ids=lambda it: f"{it[0]}-{it[1]}")


@pytest.fixture
async def site(request, start, tmp_path):
    """A Zajil with `public`, its address at nginx, and `visitor`, a client with no key."""
    (path, takes_it_off), port = request.param, port_kept_for(request)
    zajil = await start(public_url=f"http://127.0.0.1:{port}{path}/")
    zajil.root, zajil.public = quote(path), f"http://127.0.0.1:{port}{quote(path)}"
    await zajil.account()
    [server] = code_blocks("docs/production.md", "nginx")
    directives = server.partition("location / {")[2].partition("}")[0]
    location = f"location {path}/ {{ {directives.replace('http://127.0.0.1:8700', zajil.url + '/' * takes_it_off)} }}"
    async with (
        nginx_serving(f"server {{ listen 127.0.0.1:{port}; {location} location / {{ return 418; }} }}", tmp_path),
        httpx.AsyncClient(trust_env=False, verify=False, follow_redirects=True) as zajil.visitor,
    ):
        yield zajil


@behind(PASSED_ON, TAKEN_OFF, LIKE_THE_API)
async def test_the_client_a_command_a_poller_and_svixs_package_work(site, tmp_path):
    async with AsyncZajil(site.public, site.key) as client:
        endpoint = await client.create_endpoint("acme", kind="polling")
        await client.publish("acme", "from.client", {})
    (tmp_path / "event.json").write_text('{"type": "from.command", "data": {}}')
    arguments = ("publish", "acme", "event.json")
    ran = await asyncio.to_thread(run_zajil, *arguments, cwd=tmp_path, ZAJIL_URL=site.public, ZAJIL_KEY=site.key)
    assert ran.returncode == 0, ran.stderr
    svix = SvixAsync(site.key, SvixOptions(server_url=site.public))
    await svix.message.create("acme", MessageIn(event_type="from.svix", payload={}))
    application = await svix.application.create(ApplicationIn(name="Other"))
    portal = await svix.authentication.app_portal_access(application.id, AppPortalAccessIn())

    assert str((await site.visitor.get(portal.url)).url).startswith(f"{site.public}/portal/{application.id}/")
    polled = await site.visitor.post(endpoint.url, json={}, headers={"Authorization": f"Bearer {site.key}"})
    assert re.findall(r"from\.(\w+)", polled.text) == ["client", "command", "svix"]
    assert (await site.visitor.get(f"{site.url}/readyz")).is_success


@behind(PASSED_ON, TAKEN_OFF, ARABIC)
async def test_a_signature_that_covers_the_url_holds(site):
    url = (await add_source(site, "twilio"))["url"] + "?z=a%2Fb&a=two+words"
    body = as_form({"MessageSid": "SM1", "MessageStatus": "sent"})
    statuses = []
    for signed in (url.replace(site.root, "", 1), url):
        headers = signed_headers("twilio", body, seconds=0, url=signed)
        statuses.append((await site.visitor.post(url, content=body, headers=headers)).status_code)
    assert statuses == [401, 200]


@behind(PASSED_ON, LIKE_A_PAGE)
async def test_no_screen_of_the_console_leads_out_of_the_path(site, receiver):
    screens = await fill_account(site, receiver)
    stranger = await site.visitor.get(f"{site.public}/accounts/acme")
    assert str(stranger.url) == f"{site.public}/sign-in?next=/accounts/acme"
    await site.visitor.get(await link_for(site, "operator"))

    for screen in screens:
        page = await site.visitor.get(site.public + screen)
        assert (page.status_code, "Sign out" in page.text or screen == "/sign-in") == (200, True), screen
        addresses = re.findall(r'(?:href|src|action|hx-\w+|data-[\w-]+)="(/[^"]*)"', page.text)
        assert addresses
        assert [it for it in addresses if not it.startswith(site.root + "/")] == [], screen
    assert {cookie.path for cookie in site.visitor.cookies.jar} == {site.root}


@behind(PASSED_ON, ARABIC)
async def test_in_a_browser_the_docs_the_console_and_a_portal_ask_for_nothing_outside_the_path(site, receiver):
    async with chromium() as browser:
        page, answers = await browser.new_page(), []
        page.on("response", lambda answer: answers.append((answer.url, answer.status)))

        await page.goto(f"{site.public}/docs")
        await page.locator(".opblock-summary-path", has_text="/readyz").first.click()
        await page.get_by_role("button", name="Try it out").click()
        async with page.expect_response(f"{site.public}/readyz"):
            await page.get_by_role("button", name="Execute").click()

        await page.goto(f"{site.public}/accounts/acme/settings")
        await page.locator("[name=key]").fill(site.key)
        await page.keyboard.press("Enter")
        await page.wait_for_url(f"{site.public}/accounts/acme/settings")

        await page.goto(await link_for(site, "admin"))
        await page.locator("a[href$='/new-endpoint']").first.click()
        await page.locator("[name=url]").fill(receiver.url)
        await page.keyboard.press("Enter")
        await page.locator("#secret").wait_for()
        assert page.url.startswith(f"{site.public}/portal/acme/")
        paths = {cookie["name"]: cookie["path"] for cookie in await page.context.cookies()}

    assert [(url, status) for url, status in answers if status >= 400 and url.startswith("http")] == []
    assert {"zajil_session", "zajil_portal"} <= paths.keys()
    assert [path for path in paths.values() if not path.startswith(site.root)] == []
