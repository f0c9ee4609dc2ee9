"""The portal in a frame on another site, with both sites on HTTPS, in Chromium and in Firefox."""

import asyncio
from html import escape

import pytest
from playwright.async_api import expect
from selenium.common.exceptions import WebDriverException
from selenium.webdriver.common.by import By
from selenium.webdriver.support.wait import WebDriverWait

from tests.installed.console.firefox import firefox
from tests.installed.console.https import https_serving
from tests.support.ports import port_kept_for
from tests.web.console.site import link_for
from tests.web.console.test_embedding import SANDBOX, strict_browser

pytestmark = pytest.mark.only_on("sqlite")

# Values of Firefox's `network.cookie.cookieBehavior`. It comes with the first.
PARTITION_THIRD_PARTIES, REFUSE_THIRD_PARTIES = 5, 1


@pytest.fixture
def port(request):
    return port_kept_for(request)


@pytest.fixture
async def zajil(start, port, tmp_path):
    """It is at hooks.test. Both product.test, which may frame it, and stranger.test frame one admin's link."""
    portal = {"frame_ancestors": [f"https://product.test:{port}"]}
    harness = await start(public_url=f"https://hooks.test:{port}", trusted_proxies="127.0.0.1", portal=portal)
    await harness.account()
    for name in ("product", "stranger"):
        link = escape(await link_for(harness, "admin"))
        frame = f'<iframe title="Webhooks" width="1100" height="700" sandbox="{SANDBOX}" src="{link}"></iframe>'
        (tmp_path / f"{name}.html").write_text(f"<!doctype html>{frame}")
    sites = {f"{name}.test": f"root {tmp_path}; index {name}.html;" for name in ("product", "stranger")}
    sites["hooks.test"] = f"location / {{ proxy_pass {harness.url}; proxy_set_header Host $http_host; }}"
    async with https_serving(sites, port, tmp_path):
        yield harness


async def endpoint_urls(zajil):
    return [endpoint["url"] for endpoint in (await zajil.get("/accounts/acme/endpoints"))["data"]]


async def test_a_customer_works_in_the_frame_in_chromium(zajil, port, receiver, tmp_path):
    async with strict_browser(tmp_path / "browser", ignore_https_errors=True) as browser:
        page = await browser.new_page()
        await page.goto(f"https://stranger.test:{port}")
        assert page.frames[1].url == "chrome-error://chromewebdata/"

        await page.goto(f"https://product.test:{port}")
        portal = page.frame_locator("iframe")
        await portal.get_by_role("link", name="Endpoints", exact=True).click()
        await portal.get_by_role("link", name="Add an endpoint").click()
        await portal.locator("#url").fill(receiver.url)
        await portal.locator("form.form button.primary").click()
        await portal.get_by_role("link", name="Done").click()
        await portal.get_by_role("button", name="Send a test").click()
        await expect(portal.locator("#test-result")).to_contain_text("The test was delivered.")

        cookies = {(cookie["name"], cookie.get("partitionKey")): cookie for cookie in await browser.cookies()}
        session = cookies["zajil_framed", "https://product.test"]
        assert session["secure"] and session["httpOnly"]
    assert await endpoint_urls(zajil) == [receiver.url]


def control(driver, text):
    return driver.find_element(By.XPATH, f"(//a | //button)[normalize-space() = '{text}']")


def wait_for(driver, script):
    # A script that runs just as its page is replaced fails, and is run again.
    WebDriverWait(driver, 60, 0.1, [WebDriverException]).until(lambda _: driver.execute_script(f"return {script}"))


def follow(driver, element):
    """Selenium does not always wait for the page that a click leads to."""
    driver.execute_script("document.documentElement.dataset.left = 'yes'")
    element.click()
    wait_for(driver, "!document.documentElement.dataset.left && document.readyState == 'complete'")


def add_and_test_an_endpoint(driver, url):
    wait_for(driver, "!!document.querySelector('#sidebar') && document.readyState == 'complete'")
    follow(driver, control(driver, "Endpoints"))
    follow(driver, control(driver, "Add an endpoint"))
    driver.find_element(By.ID, "url").send_keys(url)
    follow(driver, driver.find_element(By.CSS_SELECTOR, "form.form button.primary"))
    follow(driver, control(driver, "Done"))
    control(driver, "Send a test").click()
    wait_for(driver, "document.querySelector('#test-result').textContent.includes('The test was delivered.')")


async def test_a_customer_works_in_the_frame_in_firefox(zajil, port, receiver):
    def browse():
        with firefox({"network.cookie.cookieBehavior": PARTITION_THIRD_PARTIES}) as driver:
            driver.get(f"https://stranger.test:{port}")
            driver.switch_to.frame(0)
            wait_for(driver, "document.documentURI.includes('cspBlocked')")

            driver.get(f"https://product.test:{port}")
            driver.switch_to.frame(0)
            add_and_test_an_endpoint(driver, receiver.url)

    await asyncio.to_thread(browse)
    assert await endpoint_urls(zajil) == [receiver.url]


async def test_a_firefox_that_refuses_the_frames_cookies_gets_a_tab(zajil, port, receiver):
    def browse():
        with firefox({"network.cookie.cookieBehavior": REFUSE_THIRD_PARTIES}) as driver:
            driver.get(f"https://product.test:{port}")
            product = driver.current_window_handle
            driver.switch_to.frame(0)
            control(driver, "Open in a new tab").click()
            [tab] = WebDriverWait(driver, 60).until(lambda _: set(driver.window_handles) - {product})
            driver.switch_to.window(tab)
            add_and_test_an_endpoint(driver, receiver.url)

    await asyncio.to_thread(browse)
    assert await endpoint_urls(zajil) == [receiver.url]
