"""What holds for every screen."""

import re

import pytest

from tests.support.pages import PAGES
from tests.web.console.site import MARKUP, fill_account, text_of

pytestmark = pytest.mark.only_on("sqlite")

NOT_SCREENS = {"/", "/sign-in/{token}", "/preferences", "/session", "/search", "/deliveries/{id}/body"}
NOT_SCREENS |= {"/accounts/{account}/deliveries/export", "/accounts/{account}/usage/export", "/usage/export"}
# The public catalogue is off by default, and has its own tests.
NOT_SCREENS |= {"/catalogue/", "/catalogue/openapi.json"}
# Names that Arabic writers leave in Latin letters.
KEPT_IN_LATIN = {"API", "JSON", "POST", "Schema", "Standard", "Webhooks", "RolChat", "Telm", "WhatsApp", "nonce", "UTC"}


def latin_words_outside_isolates(page):
    page = page.partition("<body")[2].partition(">")[2]
    for element in ("pre", "code", "bdi", "textarea", "option"):
        page = re.sub(rf"<{element}\b.*?</{element}>", " ", page, flags=re.S)
    page = re.sub(r'<(span|a)\b[^>]*(dir="ltr"|lang="en").*?</\1>|\u2066.*?\u2069', " ", page, flags=re.S)
    return set(re.findall(r"[A-Za-z]{3,}", re.sub(r"<[^>]*>", " ", page))) - KEPT_IN_LATIN


async def test_every_screen_is_protected_keeps_markup_as_text_and_is_wholly_arabic(zajil, receiver, user):
    screens = await fill_account(zajil, receiver)
    unvisited = {
        route.path
        for route in PAGES
        if "GET" in route.methods and not any(route.path_regex.match(path.partition("?")[0]) for path in screens)
    }
    assert unvisited == NOT_SCREENS

    english, arabic = await user("operator"), await user("operator", language="ar")
    for path in screens:
        for reader, opening in ((english, '<html lang="en" dir="ltr"'), (arabic, '<html lang="ar" dir="rtl"')):
            page = await reader.get(path)
            assert page.status_code == 200, path
            assert opening in page.text
            assert page.headers["cache-control"] == "no-store"
            assert "default-src 'none'; script-src 'self'" in page.headers["content-security-policy"]
            assert "<script>" not in page.text and '<b id="planted">' not in page.text, path
        assert latin_words_outside_isolates(page.text) == set(), path
    delivery = next(path for path in screens if path.startswith("/deliveries/"))
    assert MARKUP in text_of(await english.get(delivery))


async def test_each_role_is_offered_only_what_it_may_open(zajil, receiver, user):
    await fill_account(zajil, receiver)
    [*_, endpoint] = (await zajil.get("/accounts/acme/endpoints"))["data"]
    plugin = await user()
    await plugin.post("/sign-in", key=(await zajil.post("/keys", role="plugin", endpoint_id=endpoint["id"]))["key"])

    for reader in (await user("owner"), await user("admin"), await user("viewer"), plugin):
        waiting, seen = ["/"], {"/"}
        while waiting:
            page = await reader.get(waiting.pop())
            assert page.status_code == 200, page.url
            for link in re.findall(r'<a [^>]*href="(/[^"?]*)"', page.text):
                # One page of each kind is enough.
                if (kind := re.sub(r"_[0-9A-Z]{26}", "", link)) not in seen:
                    seen.add(kind)
                    waiting.append(link)
        assert "/deliveries/dlv" in seen


async def test_no_screen_or_button_reaches_into_another_account(zajil, receiver, user):
    screens = await fill_account(zajil, receiver)
    await zajil.account("other")
    stranger, nobody = await user("owner", account="other"), await user()
    private = [path for path in screens if re.search(r"acme|(ep|dlv|src|evt)_", path)]
    endpoint, delivery = (next(path for path in private if path.startswith(kind)) for kind in ("/endp", "/deliv"))
    buttons = [
        f"{endpoint}/test",
        f"{endpoint}/switch",
        f"{endpoint}/preview",
        *(f"{delivery}/{verb}" for verb in ("replay", "cancel")),
    ]
    before = await zajil.get("/accounts/acme/audit")
    token = await stranger.token()

    for path in (*private, f"{delivery}/body", "/accounts/acme/deliveries/export"):
        assert (await stranger.get(path)).status_code == 404, path
        assert (await nobody.http.get(path)).headers["location"].startswith("/sign-in?next="), path
    for path in (*private, *buttons):
        assert (await stranger.http.post(path, data={"csrf_token": token})).status_code == 404, path
    assert await zajil.get("/accounts/acme/audit") == before


async def test_a_viewer_changes_nothing_and_sees_no_signature(zajil, receiver, user):
    screens = await fill_account(zajil, receiver)
    viewer = await user("viewer")
    token, before = await viewer.token(), await zajil.get("/accounts/acme/audit")
    for path in screens:
        if path != "/sign-in":
            assert (await viewer.http.post(path, data={"csrf_token": token})).status_code in (403, 404), path
    assert await zajil.get("/accounts/acme/audit") == before

    [signature] = [got.headers["webhook-signature"] for got in receiver.requests if got.target == "/hook"]
    delivery = next(path for path in screens if path.startswith("/deliveries/"))
    assert signature in text_of(await (await user("admin")).get(delivery))
    assert signature not in text_of(await viewer.get(delivery))


async def test_every_empty_screen_says_what_to_do_first(zajil, user):
    owner = await user("owner")
    advice = {
        "": "Add one, then send it a test",
        "/endpoints": "Add one, then send it a test",
        "/deliveries": "Send an endpoint a test, or publish an event",
        "/events": "Publish an event",
        "/dead-letters": "There is nothing to do",
        "/sources": "Add one to get a URL",
        "/keys": "Make one for each program",
    }
    for rest, words in advice.items():
        assert words in text_of(await owner.get(f"/accounts/acme{rest}"))
    assert "Ask the operator" in text_of(await owner.get("/catalogue"))


async def test_an_odd_address_gets_a_page_that_says_so(zajil, user):
    operator = await user("operator")
    odd = ("/nothing", "/static/../visit.py", "/endpoints/%ff", "/accounts/acme/audit?cursor=x", "/search?id=%00")
    for path in odd:
        page = await operator.get(path)
        assert (page.status_code, page.headers["content-type"]) == (404, "text/html; charset=utf-8"), path


async def test_a_huge_payload_makes_a_small_page_and_downloads_exactly(zajil, receiver, user):
    await zajil.endpoint(receiver.url, max_body_bytes=6 * 2**20)
    await zajil.publish(data=["x" * 1000] * 5000)
    await zajil.settle()
    viewer, path = await user("viewer"), f"/deliveries/{(await zajil.deliveries())[0]['id']}"

    page = await viewer.get(path)
    assert len(page.content) < 100_000 and "only its start is shown" in text_of(page)
    assert (await viewer.get(f"{path}/body")).content == receiver.requests[0].body
