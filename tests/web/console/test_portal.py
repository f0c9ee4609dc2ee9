"""A customer's portal: its sessions, its brand, and what `[portal]` leaves out."""

import base64
import re
from itertools import product
from typing import get_args

import pytest

from tests.support.mailbox import SENDER, Mailbox
from tests.support.pages import PAGES
from tests.web.console.site import MARKUP, fill_account, link_for, marked_fields, shown_once, text_of
from zajil.core import colours
from zajil.core.errors import ConfigError
from zajil.infra.settings import load_settings
from zajil.infra.settings.portal import Section
from zajil.journal.notices import WORDINGS
from zajil.web.console import sections

on_sqlite = pytest.mark.only_on("sqlite")

PORTAL = "/portal/acme"
PNG = base64.b64decode(
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="
)


def portal_with(**table):
    return pytest.mark.parametrize("portal", [table], ids=[""])


@pytest.fixture
def portal():
    return {}


@pytest.fixture
async def zajil(start, portal):
    harness = await start(portal=portal)
    await harness.account()
    return harness


def token_in(page):
    return re.search(r'name="csrf_token" value="(\w+)"', page.text)[1]


@on_sqlite
async def test_one_browser_holds_the_operators_session_and_two_customers(zajil, user):
    await zajil.account("globex")
    browser = await user("operator")
    acme, globex = [await browser.get(await link_for(zajil, "admin", account)) for account in ("acme", "globex")]
    assert (await browser.get("/accounts")).status_code == 200
    assert (await browser.get(f"{PORTAL}/accounts")).status_code == 403

    form = {"url": "https://example.com/"}
    for account, page, status in (("globex", acme, 404), ("acme", globex, 403), ("acme", acme, 200)):
        path = f"{PORTAL}/accounts/{account}/new-endpoint"
        assert (await browser.http.post(path, data=form | {"csrf_token": token_in(page)})).status_code == status
    assert (await zajil.get("/accounts/globex/endpoints"))["data"] == []

    await browser.http.post(f"{PORTAL}/sign-out", data={"csrf_token": token_in(acme)})
    assert "session has ended" in text_of(await browser.get(f"{PORTAL}/"))
    assert (await browser.get("/portal/globex/")).url == globex.url
    assert (await browser.get("/accounts")).status_code == 200


@on_sqlite
@portal_with(frame_ancestors=["https://app.acme.example"])
async def test_a_frame_with_no_cookies_hands_its_session_only_to_its_own_portal(zajil, user):
    frame, operator, link = await user(), await user("operator"), await link_for(zajil, "admin")
    tried = await frame.http.get(link)
    frame.http.cookies.clear()
    offer = await frame.http.get(tried.headers["location"])
    assert offer.headers["content-security-policy"].endswith("frame-ancestors https://app.acme.example")
    assert (await operator.get("/accounts/acme")).headers["content-security-policy"].endswith("frame-ancestors 'none'")
    session = re.search(r'name="session" value="(\S+)"', offer.text)[1]
    assert offer.text.count(session) == 1
    assert (await (await user()).get(link)).status_code == 401
    assert (await frame.get(f"{PORTAL}~{session}/")).status_code == 404

    async def opens(browser, place, token):
        page = await browser.http.post(f"{place}/own-tab", data={"session": token}, follow_redirects=True)
        return page.url.path == f"{PORTAL}/accounts/acme"

    for place, token in (("", session), ("/portal/globex", session), (PORTAL, operator.http.cookies["zajil_session"])):
        assert not await opens(frame, place, token)
    assert not {"zajil_session", "zajil_portal"} & set(frame.http.cookies)
    assert await opens(operator, PORTAL, session)
    assert (await operator.get("/accounts")).status_code == 200
    await zajil.post("/auth/app/acme/expire-all", expiry=0)
    assert not await opens(frame, PORTAL, session)


async def test_a_link_names_its_holder_its_way_back_its_language_and_its_sessions_length(zajil, user):
    wishes = {
        "actor": MARKUP,
        "return_url": "https://app.example/a?b=c&d",
        "locale": "ar",
        "session_seconds": 30 * 86400,
    }
    link, guest = await zajil.post("/accounts/acme/portal-links", role="admin", **wishes), await user()
    await guest.get("/preferences", language="en")
    zajil.clock.advance(600)
    page, way_back = await guest.get(link["url"]), 'href="https://app.example/a?b=c&amp;d" target="_top"'
    assert '<html lang="ar"' in page.text and way_back in page.text
    [listed] = (await zajil.get("/accounts/acme/portal-links"))["data"]
    assert wishes.items() <= link.items() and (wishes | {"state": "session"}).items() <= listed.items()
    await guest.post("/accounts/acme/new-endpoint", url="https://example.com/")
    assert MARKUP in text_of(await guest.get("/accounts/acme/portal-links"))

    zajil.clock.advance(wishes["session_seconds"] - 1)
    assert await guest.is_signed_in()
    zajil.clock.advance(1)
    await zajil.run_jobs()
    del guest.http.cookies["zajil_language"]
    closed = await guest.get(f"{PORTAL}/")
    assert text_of(closed).count("انتهت جلستك") == 1 and way_back in closed.text
    audit = await (await user("operator")).get("/accounts/acme/audit")
    assert text_of(audit).count(MARKUP) == 2 and MARKUP not in audit.text


@on_sqlite
async def test_the_consoles_form_makes_such_a_link_and_a_bad_wish_is_refused(zajil, user):
    owner, path = await user("owner"), "/accounts/acme/new-portal-link"
    wishes = {"actor": "ops", "return_url": "https://app.example/", "locale": "ar", "session_seconds": 3600}
    assert shown_once(await (await owner.open(path)).send(**wishes))
    assert wishes.items() <= (await zajil.get("/accounts/acme/portal-links"))["data"][0].items()
    assert marked_fields(await (await owner.open(path)).send(return_url="app.example")) == {"return_url"}

    bad = [("return_url", url) for url in ("javascript:alert(1)//https://a", "//a.example", "https://", "http://[")]
    for field, value in (*bad, ("locale", "fr"), ("session_seconds", 0), ("actor", "a\nb"), ("actor", "")):
        answer = await zajil.http.post("/accounts/acme/portal-links", json={"role": "viewer", field: value})
        assert (answer.status_code, answer.json()["field"]) == (422, field), value


async def test_a_session_from_svixs_dialect_ends_with_its_token(zajil, user):
    for expiry in (600, 2 * 86400):
        link, guest = await zajil.post("/auth/app-portal-access/acme", expiry=expiry), await user()
        zajil.clock.advance(100)
        await guest.get(link["url"])
        zajil.clock.advance(expiry - 101)
        assert await guest.is_signed_in()
        zajil.clock.advance(1)
        assert not await guest.is_signed_in()


@on_sqlite
@portal_with(name="A&B <i>100%</i>", colour="#5b21b6")
async def test_no_page_names_zajil_to_a_customer(zajil, receiver, user):
    screens = await fill_account(zajil, receiver)
    for language in ("en", "ar"):
        owner = await user("owner", language=language)
        refused = await owner.post("/accounts/acme/new-endpoint", url="ftp://example.com/")
        for page in (refused, await (await user()).get("/"), *[await owner.get(path) for path in screens]):
            assert "A&amp;B &lt;i&gt;100%&lt;/i&gt;" in page.text and "<i>100" not in page.text
            # The User-Agent of a request is shown as it was sent.
            assert re.findall("(?i).{0,40}(?:zajil(?!/)|زاجل).{0,40}", re.sub("<[^>]*>", " ", page.text)) == [], (
                page.url
            )
            assert "/static/brand/colours.css" in page.text and "logo.svg" not in page.text
    assert "A&amp;B" not in (await (await user("operator")).get("/accounts/acme")).text


def test_every_colour_gets_shades_that_can_be_read():
    def luminance(colour):
        linear = [
            ((part / 255 + 0.055) / 1.055) ** 2.4 if part > 10 else part / 3294.6 for part in bytes.fromhex(colour[1:])
        ]
        return 0.2126 * linear[0] + 0.7152 * linear[1] + 0.0722 * linear[2] + 0.05

    themes = (
        (colours.on_light, "#586573", ("#ffffff", "#f3f5f6", "#fdeced", "#eaf1fd")),
        (colours.on_dark, "#9ba8b4", ("#0b1516", "#1e252b", "#2f2512", "#132b20")),
    )
    for channels, (shade, muted, surfaces) in product(product(range(0, 256, 51), repeat=3), themes):
        accent, wash = shade("#" + bytes(channels).hex())
        for pair in ((muted, wash), *((accent, surface) for surface in (wash, *surfaces))):
            darker, lighter = sorted(map(luminance, pair))
            assert lighter / darker >= 4.5, (channels, pair)
    assert colours.on_light("#5b21b6").accent == "#5b21b6"


@on_sqlite
@pytest.mark.parametrize(("locale", "name"), [("en", 'Acme, "Hooks" <b>'), ("ar", "خطافات أكمي")])
async def test_a_customers_mail_carries_the_brand(start, tmp_path, locale, name):
    (logo := tmp_path / "logo.png").write_bytes(PNG)
    async with Mailbox() as mailbox:
        settings = mailbox.settings | {"mail_from": f"Zajil <{SENDER}>"}
        zajil = await start(portal={"name": name, "colour": "#5b21b6", "logo": logo}, **settings)
        await zajil.account(admin_emails=["ops@acme.example"], locale=locale)
        await zajil.post(f"/endpoints/{(await zajil.endpoint('https://example.com/'))['id']}/secret/revoke")
        await zajil.run_jobs()
    [message] = [mail.message for mail in mailbox.mails]
    assert [(each.display_name, each.addr_spec) for each in message["From"].addresses] == [(name, SENDER)]
    plain, html, picture = (part.get_content() for part in message.walk() if not part.is_multipart())
    assert name in plain and "color:#5b21b6" in html and f'lang="{locale}"' in html and "<b>" not in html
    assert picture == PNG
    assert not any("Zajil" in text for wording in WORDINGS.values() for text in wording)


def test_every_page_of_an_account_is_in_a_section():
    everyones = {"/", "/sign-in", "/sign-in/{token}", "/sign-out", "/session", "/preferences", "/search"}
    assert {route.path for route in PAGES if not sections.sections_of(route.path)} == {
        *everyones,
        *("/own-tab", "/accounts", "/new-account"),
        # These are for staff alone.
        *("/usage", "/usage/export", "/delays", "/deliveries"),
        *(f"/rejects{one}{verb}" for one in ("", "/{id}") for verb in ("", "/retry", "/discard")),
    }
    assert {name for route in PAGES for name in sections.sections_of(route.path)} == set(get_args(Section))


@on_sqlite
@pytest.mark.parametrize(
    ("portal", "kept"),
    [
        # A recovery replays dead letters, so it needs one of their sections too.
        ({"sections": ["endpoints"]}, "/accounts/acme/(new-)?endpoint|/endpoints/(?!.*/recover)"),
        (
            {"sections": ["overview", "dead_letters", "sources"]},
            "/accounts/acme($|/dead|/(new-)?source)|/deliveries/|/sources(?!.*/assignments)",
        ),
        ({"sections": ["events", "log"]}, "/accounts/acme/(events($|[?])|deliveries)|/events/|/deliveries/"),
    ],
)
async def test_a_section_that_is_left_out_is_refused_and_nothing_leads_there(zajil, receiver, user, kept):
    screens = [path for path in await fill_account(zajil, receiver) if path != "/sign-in"]
    owner = await user("owner")
    token, before, linked = await owner.token(), await zajil.get("/accounts/acme/audit"), set()
    for path in screens:
        page = await owner.get(PORTAL + path)
        assert page.status_code == (200 if re.match(kept, path) else 403), path
        assert sections.CLOSED not in page.text
        linked |= set(re.findall(f'href="{PORTAL}(/[^"?]*)', page.text))
        if not re.match(kept, path):
            assert (await owner.http.post(path, data={"csrf_token": token})).status_code in (403, 404), path
            assert (await owner.get(f"{path.partition('?')[0]}%0A")).status_code in (403, 404), path
    assert await zajil.get("/accounts/acme/audit") == before
    assert {path for path in linked if not re.match(kept, path)} == {"/", "/preferences"}

    for id in ("acme", *set(re.findall(r"(?:ep|dlv|evt)_\w+", " ".join(screens)))):
        found = await owner.get("/search", id=id)
        assert re.match(kept, found.url.path) or "Nothing has this id" in text_of(found)
    assert (await (await user("operator")).get("/accounts/acme/keys")).status_code == 200


@on_sqlite
@portal_with(sections=["endpoints"])
async def test_an_endpoints_pages_show_nothing_of_the_events_or_sources_that_are_left_out(zajil, user):
    path = f"/endpoints/{(await zajil.endpoint('https://example.com/'))['id']}"
    source = await zajil.post("/accounts/acme/sources", adapter="generic", options={"verify": "none"})
    event, admin = await zajil.publish(data={"card": "4242"}), await user("admin")
    assert event["id"] not in (await admin.get(f"{path}/filter")).text
    for reader, is_shown in ((admin, False), (await user("operator"), True)):
        assert ("card" in text_of(await reader.post(f"{path}/preview", event_id=event["id"]))) == is_shown
    assert source["id"] not in (await admin.get(f"{path}/edit")).text


@on_sqlite
@portal_with(profiles=["telm", "rolchat"])
async def test_a_customer_gets_only_the_listed_profiles_and_by_default_the_first(zajil, user):
    admin, path = await user("admin"), "/accounts/acme/new-endpoint"
    form = await admin.open(path)
    assert re.findall(r'name="profile" value="(\S+)"', form.page.text) == ["telm", "rolchat"]
    assert form.values["profile"] == ["telm"]
    assert "does not offer" in text_of(await form.send(url="https://example.com/", profile="standard"))
    await admin.post(path, url="https://example.com/")
    await (await user("operator")).post(path, url="https://example.com/", profile="svix")
    assert [made["profile"] for made in (await zajil.get("/accounts/acme/endpoints"))["data"]] == ["svix", "telm"]


async def test_the_automation_secret_shows_only_to_an_account_that_uses_it(zajil, user):
    await zajil.account("globex")
    await zajil.endpoint("https://example.com/", account="globex", profile="rolchat-automation")
    admin, path = await user("admin"), "/accounts/acme/automation"
    assert path not in (await admin.get("/")).text and (await admin.post(path)).status_code == 403
    await zajil.endpoint("https://example.com/", profile="rolchat-automation")
    assert path in (await admin.get("/")).text and shown_once(await admin.post(path))


@pytest.mark.parametrize(
    ("line", "said"),
    [
        ('colour = "red; } * {"', "portal.colour: Write it in hexadecimal"),
        ('frame_ancestors = ["https://a.example; script-src *"]', r"portal.frame_ancestors\[0\]: .* not an origin"),
        ('frame_ancestors = ["*"]', "not an origin"),
        ('frame_ancestors = ["https://a.example/app"]', "not an origin"),
        ('sections = ["logs"]', r"portal.sections\[0\]: .*'log'"),
        ("profiles = []", "portal.profiles"),
        ('logo = "none.svg"', "portal.logo: There is no file"),
        ('logo = "zajil.toml"', "portal.logo: zajil.toml is not PNG"),
        ('name = "a\\nBcc: b"', "portal.name"),
        ('color = "#fff"', "portal.color"),
    ],
)
def test_a_mistake_in_the_table_is_named(tmp_path, monkeypatch, line, said):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "zajil.toml").write_text(f"[portal]\n{line}\n")
    with pytest.raises(ConfigError, match=said):
        load_settings(environ={})


@on_sqlite
async def test_a_profile_that_does_not_exist_stops_the_start(start):
    with pytest.raises(ConfigError, match=r"portal\.profiles.*'standrad'"):
        await start(portal={"profiles": ["standrad"]})


@on_sqlite
@portal_with(sections=["log"])
async def test_a_plugin_is_offered_no_test_where_endpoints_are_left_out(zajil, user):
    await zajil.endpoint("https://example.com/", id="shop")
    key = await zajil.post("/keys", role="plugin", account_id="acme", endpoint_id="shop")
    shown = text_of(await (await user()).post("/sign-in", key=key["key"]))
    assert "Every delivery, newest first." in shown and "Send a test" not in shown
