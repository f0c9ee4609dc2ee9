"""An account with something on every screen, and a client that fills in the console's forms without a browser."""

import html
import json
import re
from html.parser import HTMLParser
from urllib.parse import quote

import httpx
import trustme
from aiohttp import web

from tests.support.rejects import add_reject
from zajil.providers import ADAPTERS
from zajil.verify import sign

MARKUP = '<script>alert(1)</script><b id="planted">'
SOURCE_SECRET = "whsec_c2VjcmV0LW9mLWEtdGVzdC1zb3VyY2U="


class User:
    def __init__(self, zajil, language="en"):
        headers = {"Accept-Language": language}
        self.http = httpx.AsyncClient(base_url=zajil.url, headers=headers, verify=False, trust_env=False, timeout=60)

    async def get(self, path, **params):
        return await self.http.get(path, params=params or None, follow_redirects=True)

    async def token(self):
        return re.search(r'name="csrf_token" value="(\w+)"', (await self.get("/sign-in")).text)[1]

    async def post(self, path, **fields):
        return await self.http.post(path, data={"csrf_token": await self.token(), **fields}, follow_redirects=True)

    async def open(self, path):
        return OpenForm(self, await self.get(path))

    async def is_signed_in(self):
        return (await self.get("/")).url.path != "/sign-in"


class OpenForm(HTMLParser):
    """The form of a page that stays open, with the values that a browser would send."""

    def __init__(self, user, page):
        super().__init__()
        self.user, self.page, self.values, self._within = user, page, {}, None
        self.feed(page.text.partition('<form method="post" class="card form"')[2].partition("</form>")[0])

    def handle_starttag(self, tag, attributes):
        given = dict(attributes)
        if tag in ("textarea", "select"):
            self._within = (tag, given.get("name"))
        elif tag == "option" and "selected" in given:
            self.values[self._within[1]] = [given["value"]]
        elif tag == "input" and "name" in given and ("checked" in given or given["type"] not in ("checkbox", "radio")):
            self.values.setdefault(given["name"], []).append(given.get("value", "on"))

    def handle_data(self, text):
        if self._within and self._within[0] == "textarea":
            self.values[self._within[1]] = [text.removeprefix("\n").replace("\n", "\r\n")]

    def handle_endtag(self, tag):
        if tag in ("textarea", "select"):
            self._within = None

    async def send(self, **typed):
        return await self.user.http.post(self.page.url, data=self.values | typed, follow_redirects=True)


async def link_for(zajil, role, account="acme"):
    if role == "operator":
        return await zajil.parts.sessions.create_operator_link()
    return (await zajil.post(f"/accounts/{account}/portal-links", role=role))["url"]


def text_of(response):
    """Return what a page says, without its tags."""
    return " ".join(html.unescape(re.sub(r"<[^>]*>", "", response.text.split("<main")[-1])).split())


def shown_once(response):
    return html.unescape(re.search(r'<code id="(?:secret|link)" dir="ltr">(.*?)</code>', response.text)[1])


def marked_fields(response):
    return set(re.findall(r'<p class="error" id="([\w.]+)-error"', response.text))


def client_certificate(name="shop.example"):
    issued = trustme.CA().issue_cert(name, common_name=name)
    return {"certificate": issued.cert_chain_pems[0].bytes().decode(), "key": issued.private_key_pem.bytes().decode()}


async def fill_account(zajil, receiver):
    """Return the path of every screen. Wherever a user's text goes, there is `MARKUP`."""
    statuses = {"/hook": 200, "/hook/missing": 404, "/hook/down": 503, "/hook/gone": 410}
    receiver.answer = lambda got: web.Response(status=statuses[got.target], text=MARKUP, headers={"X-Said": MARKUP})
    await zajil.patch("/accounts/acme", name=MARKUP, admin_emails=["ops@example.com"])
    entry = {"description": MARKUP, "schema": {"type": "object"}, "example": {"note": MARKUP}}
    await zajil.call("PUT", "/event-types/order.paid", entry)
    later = {"example": {MARKUP: 1}, "downgrade": f"function downgrade(data) {{ return data; }} // {MARKUP}"}
    await zajil.call("PUT", "/event-types/order.paid/versions/2", later)
    settings = {"description": MARKUP, "group_ids": [MARKUP], "headers": {"X-Team": "a"}, "event_types": ["order.paid"]}
    settings |= {"uid": "mine", "metadata": {MARKUP: MARKUP}, "filter": {"data": {"note": MARKUP}}}
    settings["transformation"] = f"function handler(webhook) {{ return webhook; }} // {MARKUP}"
    good = (await zajil.endpoint(receiver.url, **settings))["id"]
    missing = (await zajil.endpoint(f"{receiver.url}/missing", profile="rolchat"))["id"]
    down = (await zajil.endpoint(f"{receiver.url}/down", profile="rolchat-automation"))["id"]
    gone = (await zajil.endpoint(f"{receiver.url}/gone"))["id"]
    event = await zajil.publish(data={"note": MARKUP}, group_id=MARKUP, tags=[MARKUP])
    await zajil.settle()
    unused = {"event_types": ["stripe.*", "order.paid"]}
    polled = (await zajil.post("/accounts/acme/endpoints", kind="polling", profile="standard-ed25519", **unused))["id"]
    poller = await zajil.post("/keys", role="plugin", endpoint_id=polled, name=MARKUP)
    oauth2 = {"token_url": "https://example.com/token", "client_id": "shop", "client_secret": "hidden"}
    proving = {"oauth2": oauth2, "tls": client_certificate(), "profile": "svix", "event_types": ["unused"]}
    proven = (await zajil.endpoint("https://example.com/", **proving))["id"]
    generic = await zajil.post("/accounts/acme/sources", adapter="generic", name=MARKUP, options={"verify": "none"})
    await link_for(zajil, "viewer")
    key = await zajil.post("/keys", role="viewer", account_id="acme", name=MARKUP)
    source = await zajil.post("/accounts/acme/sources", adapter="standard", credentials={"secret": SOURCE_SECRET})
    body = b'{"type": "invoice.paid", "data": {}}'
    for headers in (sign("standard", body, secret=SOURCE_SECRET, now=zajil.clock.now() / 1e6), {}):
        await zajil.http.post(source["url"], content=body, headers=headers)
    await zajil.http.post(source["url"], content=MARKUP, headers={"X-Said": MARKUP})
    refused = (await zajil.get(f"/sources/{source['id']}/refused-requests"))["data"][0]
    shared = await zajil.post("/accounts/acme/sources", adapter="stripe", shared=True)
    await zajil.post(f"/sources/{shared['id']}/assignments", value=MARKUP, account_id="acme")
    reject = await add_reject(zajil, "acme", MARKUP)

    by_endpoint = {row["endpoint_id"]: row["id"] for row in await zajil.deliveries(type="order.paid")}
    within = ("", "/endpoints", "/new-endpoint", "/deliveries", "/dead-letters", "/dead-letters/replay", "/sources")
    within += ("/new-source", "/automation", "/automation/rotate", "/keys", "/new-key")
    within += (f"/keys/{key['id']}/delete", "/audit", "/settings", "/portal-links", "/new-portal-link", "/delete")
    within += ("/events", "/events/erase", f"/events/erase?tag={quote(MARKUP)}", "/new-endpoint?kind=polling")
    within += tuple(f"/new-source?adapter={name}" for name in ADAPTERS)
    own_pages = ("/filter", "/transformation", "/test-event", "/backfill", "/recover", "/oauth2", "/tls")
    return [
        *("/deliveries", f"/accounts/acme/events?filter={quote(json.dumps({'data': {'note': MARKUP}}))}"),
        *("/sign-in", "/accounts", "/new-account", "/keys", "/new-key", f"/keys/{key['id']}/delete", "/audit"),
        *("/catalogue", "/new-event-type", *(f"/catalogue/order.paid{rest}" for rest in ("", "/edit", "/delete"))),
        "/unknown-event-types",
        *(
            f"/catalogue/order.paid{rest}"
            for rest in ("?version=2", "/new-version", "/enforce", "/versions/1/accounts")
        ),
        *(f"/catalogue/order.paid/versions/2/{rest}" for rest in ("edit", "current", "deprecate", "delete")),
        f"/endpoints/{good}/version?type=order.paid&to=2",
        *(f"/rejects{rest}" for rest in ("", "/retry", "/discard", f"/{reject}", f"/{reject}/discard")),
        *("/usage", "/delays", "/accounts/acme/usage"),
        *(f"/accounts/acme{rest}" for rest in within),
        *(f"/endpoints/{good}{rest}" for rest in ("", "/edit", "/rotate", "/revoke", "/end-previous", "/delete")),
        *(f"/endpoints/{good}{rest}" for rest in own_pages),
        *(f"/endpoints/{proven}{rest}" for rest in ("", "/oauth2", "/tls", "/secret")),
        *(f"/endpoints/{id}" for id in (down, gone, polled)),
        *(f"/endpoints/{polled}/keys{rest}" for rest in ("", f"/{poller['id']}/delete")),
        f"/endpoints/{polled}/backfill?since=2000-01-01T00:00",
        f"/events/{event['id']}",
        *(f"/sources/{generic['id']}{rest}" for rest in ("", "/edit")),
        *(f"/deliveries/{by_endpoint[id]}" for id in (good, missing, down)),
        *(f"/sources/{source['id']}{rest}" for rest in ("", "/edit", "/end-previous", "/delete")),
        *(f"/sources/{source['id']}{rest}" for rest in ("/refused", f"/refused/{refused['id']}", "/discard")),
        f"/sources/{shared['id']}/assignments",
    ]
