"""Single sign-on, and what staff see in a real browser."""

import re
from contextlib import asynccontextmanager

import httpx
import pytest
from aiohttp import web
from playwright.async_api import expect

from tests.manage.kit import audit_log
from tests.support.docs import code_blocks
from tests.support.nginx import nginx_serving
from tests.support.ports import port_kept_for
from tests.web.console.browser import chromium, serious_violations
from tests.web.console.site import link_for, shown_once, text_of
from zajil.core.errors import ConfigError
from zajil.infra.i18n import translations
from zajil.infra.settings import load_settings

pytestmark = pytest.mark.only_on("sqlite")

SECRET = "the-secret-of-the-proxy-0123456789abcdef"
STAFF = {
    "sign_out_url": "/oauth2/sign_out",
    "header": "X-Email",
    "operators": ["Ops@Example.com", "@work.example"],
    "viewers": ["example.com", "intern@work.example"],
}
PROOF = ("X-Zajil-Proxy-Secret", SECRET)


@pytest.fixture
async def zajil(start):
    harness = await start(staff=STAFF, staff_secret=SECRET, trusted_proxies="127.0.0.1")
    await harness.account()
    return harness


def named(address):
    return [("X-Email", address.encode()), PROOF]


def visitor(url, headers=()):
    return httpx.AsyncClient(base_url=url, headers=list(headers), verify=False, trust_env=False)


def token_in(response):
    return re.search(r'name="csrf_token" value="(\w+)"', response.text)[1]


async def role_given(zajil, headers):
    async with visitor(zajil.url, headers) as http:
        return {200: "operator", 403: "viewer", 303: None}[(await http.get("/new-account")).status_code]


async def test_a_listed_address_or_domain_has_its_role_and_the_address_comes_first(zajil):
    roles = {"ops@example.com": "operator", "OPS@EXAMPLE.COM": "operator", "anyone@work.example": "operator"}
    roles |= {"help@example.com": "viewer", "intern@work.example": "viewer", "link_1@example.com": "viewer"}
    assert {address: await role_given(zajil, named(address)) for address in roles} == roles


async def test_nothing_less_than_one_listed_address_beside_the_secret_grants_anything(zajil):
    look_alikes = [
        "a@notexample.com",
        "a@example.com.evil.example",
        "a@sub.example.com",
        "a@example.co",
        "a@example.com.",
    ]
    look_alikes += [
        "a@wor\N{KELVIN SIGN}.example",
        "a@\N{CYRILLIC SMALL LETTER IE}xample.com",
        "example.com",
        "@example.com",
        "",
    ]
    look_alikes += ["a@evil.example@example.com", "a@evil.example, ops@example.com", "Ops <ops@example.com>"]
    address = ("X-Email", "ops@example.com")
    for headers in [
        *map(named, look_alikes),
        [address],
        [PROOF],
        *([address, (PROOF[0], wrong)] for wrong in ("", SECRET[:-1], SECRET.upper(), "é".encode())),
        [address, address, PROOF],
        [address, ("x-email", "help@example.com"), PROOF],
        [address, PROOF, PROOF],
        [("X_Email", "ops@example.com"), PROOF],
    ]:
        assert await role_given(zajil, headers) is None, headers


async def test_it_opens_neither_the_api_nor_a_portal_nor_a_server_without_the_table(zajil, start):
    async with visitor(zajil.url, named("ops@example.com")) as http:
        for path in ("/api/v1/accounts", "/api/v1/app", "/metrics"):
            assert (await http.get(path)).status_code == 401
        assert (await http.get("/portal/acme/accounts/acme")).headers["Location"].startswith("/portal/acme/sign-in")
    await zajil.stop()
    assert await role_given(await start(staff_secret=SECRET), named("ops@example.com")) is None


async def test_someone_who_is_not_listed_is_told_so(zajil):
    async with visitor(zajil.url, named("guest@elsewhere.example")) as http:
        page = await http.get("/", follow_redirects=True)
    assert "guest@elsewhere.example is not listed as staff." in text_of(page)
    assert '<a href="/oauth2/sign_out">Sign out</a>' in page.text


async def test_a_form_needs_the_persons_own_token_and_the_audit_log_names_them(zajil):
    path, form = "/accounts/acme/new-portal-link", {"role": "admin"}
    async with (
        visitor(zajil.url, named("ops@example.com")) as ops,
        visitor(zajil.url, named("other@work.example")) as other,
        visitor(zajil.url) as stranger,
    ):
        for token in ("", token_in(await other.get(path)), token_in(await stranger.get("/sign-in"))):
            assert (await ops.post(path, data=form | {"csrf_token": token})).status_code == 403
        link = shown_once(await ops.post(path, data=form | {"csrf_token": token_in(await ops.get(path))}))
        [entry] = await audit_log(zajil, action="portal_link.created")
        assert entry["actor"] == "ops@example.com" and entry["actor"] in text_of(await ops.get("/audit"))

        assert (await ops.get(link, follow_redirects=True)).url.path == "/portal/acme/accounts/acme"
        assert (await ops.get("/new-account")).status_code == 200


@pytest.mark.parametrize(
    ("table", "secret", "said"),
    [
        ('header = "X-Email"\nviewers = ["example.com"]', "", "needs ZAJIL_STAFF_SECRET"),
        ('header = "X-Email"\nviewers = ["example.com"]', "short", "ZAJIL_STAFF_SECRET: "),
        ('viewers = ["example.com"]', SECRET, r"staff\.header: "),
        ('header = "X-Email"', SECRET, "List someone"),
        (
            'header = "X-Email"\nviewers = ["a.example", "*.example.com"]',
            SECRET,
            r"staff\.viewers\[1\]: Write an address",
        ),
        ('header = "X-Email"\nviewers = ["a.example"]\noperators = ["@A.example"]', SECRET, "in both"),
        ('header = "X-Zajil-Proxy-Secret"\nviewers = ["a.example"]', SECRET, "must differ"),
        ('header = "X"\nviewers = ["a.example"]\nsign_out_url = "javascript:x"', SECRET, r"staff\.sign_out_url: "),
    ],
)
def test_a_wrong_table_stops_start_up(tmp_path, table, secret, said):
    (tmp_path / "zajil.toml").write_text(f"[staff]\n{table}")
    with pytest.raises(ConfigError, match=said):
        load_settings(environ={"ZAJIL_STAFF_SECRET": secret}, file=tmp_path / "zajil.toml")


@asynccontextmanager
async def page_in(language, **options):
    async with chromium() as browser:
        width = 390 if language == "ar" else 1280
        yield await browser.new_page(locale=language, viewport={"width": width, "height": 900}, **options)


async def inspect(page):
    await page.wait_for_load_state()
    assert await serious_violations(page) == []
    assert await page.evaluate("document.documentElement.scrollWidth") <= page.viewport_size["width"]


@pytest.mark.parametrize("language", ["en", "ar"])
async def test_staff_work_behind_the_manuals_nginx(start, receiver, tmp_path, request, language):
    """`receiver` answers as oauth2-proxy does, and takes a cookie's word for who is there."""
    say = translations(language, "console").gettext
    (tmp_path / "staff.toml").write_text(*code_blocks("docs/console.md", "toml"))
    staff = load_settings(environ={"ZAJIL_STAFF_SECRET": SECRET}, file=tmp_path / "staff.toml").staff
    zajil, port = await start(staff=staff, staff_secret=SECRET), port_kept_for(request)
    await zajil.account()

    def authenticate(got):
        person = re.search(r"person=(\w+)", got.headers.get("Cookie", ""))
        return web.Response(status=202, headers={"X-Auth-Request-Email": f"{person[1]}@example.com"}) if person else 401

    receiver.answer, url = authenticate, f"http://127.0.0.1:{port}"
    [locations] = code_blocks("docs/console.md", "nginx")
    locations = locations.replace("http://127.0.0.1:8700", zajil.url).replace(":4180", f":{receiver.port}")
    server = f"server {{ listen 127.0.0.1:{port}; {locations.replace('THE-STAFF-SECRET', SECRET)} }}"
    async with (
        nginx_serving(server, tmp_path),
        page_in(language, extra_http_headers={"X-Email": "ops@example.com"}) as page,
    ):
        async with visitor(url, named("ops@example.com")) as stranger:
            assert (await stranger.get("/accounts")).headers["Location"] == f"{url}/oauth2/start?rd=/accounts"

        await page.context.add_cookies([{"name": "person", "value": "ops", "url": url}])
        await page.goto(f"{url}/new-event-type")
        await page.get_by_label(say("Name"), exact=True).fill("billing.risk")
        await page.get_by_label(say("Private"), exact=True).check()
        await inspect(page)
        await page.get_by_role("button", name=say("Save"), exact=True).click()
        await expect(page.locator("h1")).to_contain_text(say("Private"))
        assert (await zajil.get("/audit"))["data"][0]["actor"] == "ops@example.com"

        await page.context.add_cookies([{"name": "person", "value": "help", "url": url}])
        await page.goto(url)
        await expect(page.locator("header.top")).to_contain_text(f"help@example.com · {say('Viewer')}")
        await expect(page.get_by_role("link", name=say("Sign out"))).to_have_attribute("href", "/oauth2/sign_out")
        await expect(page.get_by_role("link", name=say("Add an account"))).to_have_count(0)
        await inspect(page)
        for link in await page.locator("#sidebar nav a, main table a").evaluate_all("all => all.map(a => a.href)"):
            assert (await page.goto(link)).ok, link


@pytest.mark.parametrize("language", ["en", "ar"])
async def test_a_customer_is_shown_neither_the_operators_command_nor_a_way_to_change_its_endpoint(
    zajil, receiver, language
):
    say = translations(language, "console").gettext
    endpoint = await zajil.endpoint(receiver.url, internal=True)
    async with page_in(language) as page:
        await page.goto(await link_for(zajil, "owner"))
        await page.goto(f"{zajil.url}/endpoints/{endpoint['id']}")
        main = page.locator("main")
        await expect(main).to_contain_text(say("This endpoint is internal, so only the operator may change or use it."))
        await expect(main.locator("a.button, form")).to_have_count(1)
        await expect(main.locator("form[action$='/test']")).to_be_visible()
        await inspect(page)
        await page.get_by_role("button", name=say("Sign out")).click()
        await expect(page.get_by_label(say("Key"), exact=True)).to_be_visible()
        await expect(main).not_to_contain_text("zajil sign-in")

        await page.goto(await link_for(zajil, "operator"))
        await page.get_by_role("button", name=say("Sign out")).click()
        await expect(main).to_contain_text("zajil sign-in")
        await inspect(page)
