"""Staff sign in through a real oauth2-proxy and nginx, set up as the manual says."""

import socket
import subprocess
from contextlib import asynccontextmanager

import pytest
from playwright.async_api import expect

from tests.installed.console.https import https_serving
from tests.installed.console.identity_provider import identity_provider
from tests.support.docs import code_blocks
from tests.support.ports import port_kept_for
from tests.support.programs import require_program
from tests.support.receiver import eventually
from tests.web.console.test_embedding import strict_browser
from zajil.infra.settings import load_settings

pytestmark = pytest.mark.only_on("sqlite")

MANUAL = "docs/console.md"
SECRET = "the-secret-of-the-proxy-0123456789abcdef"


@asynccontextmanager
async def oauth2_proxy(port, issuer, console, directory):
    (config := directory / "oauth2-proxy.cfg").write_text(*code_blocks(MANUAL, "ini"))
    flags = [f"--http-address=127.0.0.1:{port}", f"--oidc-issuer-url={issuer}"]
    flags.append(f"--redirect-url={console}/oauth2/callback")
    proxy = subprocess.Popen([require_program("oauth2-proxy"), f"--config={config}", *flags])

    def is_listening():
        assert proxy.poll() is None, "oauth2-proxy has stopped"
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    try:
        await eventually(is_listening, 60)
        yield
    finally:
        proxy.kill()
        proxy.wait()


async def sign_in(page, address):
    await page.get_by_label("Address").fill(address)
    await page.get_by_role("button", name="Continue").click()


async def test_each_person_gets_their_own_role_until_they_sign_out(start, tmp_path, request):
    (tmp_path / "staff.toml").write_text(*code_blocks(MANUAL, "toml"))
    staff = load_settings(environ={"ZAJIL_STAFF_SECRET": SECRET}, file=tmp_path / "staff.toml").staff
    zajil = await start(staff=staff, staff_secret=SECRET, public_url="https://hooks.test")
    port, proxy_port = port_kept_for(request), port_kept_for(request)
    console = f"https://console.test:{port}"
    [locations] = code_blocks(MANUAL, "nginx")
    locations = locations.replace(":4180", f":{proxy_port}").replace("http://127.0.0.1:8700", zajil.url)
    async with (
        identity_provider() as issuer,
        oauth2_proxy(proxy_port, issuer, console, tmp_path),
        https_serving({"console.test": locations.replace("THE-STAFF-SECRET", SECRET)}, port, tmp_path),
        strict_browser(tmp_path / "browser", ignore_https_errors=True) as browser,
    ):
        page = await browser.new_page()
        # The address that the browser itself claims must count for nothing, before signing in and after.
        await page.set_extra_http_headers({"X-Email": "ops@example.com", "X-Auth-Request-Email": "ops@example.com"})
        await page.goto(f"{console}/new-event-type")
        other_tab = await browser.new_page()
        await other_tab.goto(console)
        await other_tab.close()
        await sign_in(page, "ops@example.com")
        await page.get_by_label("Name", exact=True).fill("order.paid")
        await page.get_by_role("button", name="Save", exact=True).click()
        await expect(page).to_have_url(f"{console}/catalogue/order.paid")
        assert (await zajil.get("/audit"))["data"][0]["actor"] == "ops@example.com"

        await page.get_by_role("link", name="Sign out").click()
        await sign_in(page, "help@example.com")
        await expect(page.locator("header.top")).to_contain_text("help@example.com · Viewer")
        assert (await page.goto(f"{console}/new-account")).status == 403
        assert (await page.goto(f"{console}/api/v1/accounts")).status == 401

        await page.goto(f"{console}/oauth2/sign_out")
        await page.goto(f"{console}/accounts")
        assert page.url.startswith(f"{issuer}/authorize")
