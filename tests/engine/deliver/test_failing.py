"""An endpoint's outage: when it begins and ends, and who is told."""

import json
from importlib.resources import files

import jsonschema_rs
import pytest

from tests.manage.kit import DAY, HOUR
from tests.support.mailbox import Mailbox
from zajil.core.clock import rfc3339

on_sqlite = pytest.mark.only_on("sqlite")

SCHEMAS = {
    it["name"]: it["schema"]
    for it in json.loads((files("zajil.manage.event_types") / "catalogues/zajil.json").read_text())
}
ONCE = '[profiles.once]\nextends = "standard"\ngaps_seconds = [31_000_000]\n'


class Shop:
    """The endpoint `shop`, whose deliveries are not retried for a year, beside endpoints that always answer."""

    def __init__(self, zajil, receiver):
        self.zajil, self.receiver, self.status = zajil, receiver, 503
        receiver.answer = lambda request: self.status if request.target == "/hook" else 200

    async def answer(self, status, times=1, apart=0):
        self.status = status
        for _ in range(times):
            self.zajil.clock.advance(apart)
            await self.zajil.publish()
            await self.zajil.settle()

    async def go_down(self):
        await self.answer(503, 5, apart=75)

    async def failing_since(self):
        return (await self.zajil.get("/endpoints/shop"))["failing_since"]

    def heard(self, by="watch"):
        events = [it.json for it in self.receiver.requests if it.target == f"/hook/{by}"]
        for event in events:
            jsonschema_rs.validate(SCHEMAS[event["type"]], event["data"])
        return [(event["type"].removeprefix("zajil.endpoint."), event["data"]) for event in events]


@pytest.fixture
def shop_with(start, receiver):
    async def make(rules="", *, locale=None, event_types=(), **settings):
        zajil = await start(toml=ONCE + rules, **settings)
        await zajil.account(admin_emails=["ops@acme.example"], locale=locale)
        await zajil.endpoint(receiver.url, id="shop", profile="once", event_types=list(event_types))
        await zajil.endpoint(f"{receiver.url}/watch", event_types=["zajil.endpoint.*"])
        return Shop(zajil, receiver)

    return make


async def test_it_is_failing_after_five_failures_over_five_minutes_until_the_next_success(shop_with):
    shop = await shop_with()
    began = rfc3339(shop.zajil.clock.now())
    await shop.answer(503, 5)
    await shop.answer(503, apart=299)
    assert (await shop.failing_since(), shop.heard()) == (None, [])

    await shop.answer(503, 3, apart=1)
    about = {"account_id": "acme", "endpoint_id": "shop", "failing_since": began}
    failing = ("failing", about | {"failure_count": 7, "cause": "http_status", "status_code": 503})
    assert (await shop.failing_since(), shop.heard()) == (began, [failing])

    await shop.answer(200, 2)
    assert (await shop.failing_since(), shop.heard()) == (None, [failing, ("recovered", about)])


@on_sqlite
@pytest.mark.parametrize(
    ("rules", "failures", "apart", "is_failing"),
    [
        ("", 4, HOUR, False),
        ("", 5, 75, True),
        ("failing_after_failures = 2\nfailing_after_seconds = 0", 2, 0, True),
        ("failing_after_failures = 0", 6, HOUR, False),
    ],
)
async def test_the_profile_says_when(shop_with, rules, failures, apart, is_failing):
    shop = await shop_with(rules)
    await shop.answer(500, failures, apart)
    assert bool(await shop.failing_since()) == is_failing
    await shop.answer(200)
    assert len(shop.heard()) == 2 * is_failing


@on_sqlite
async def test_a_subscription_to_everything_gets_none_of_it(shop_with, receiver):
    shop = await shop_with()
    await shop.zajil.endpoint(f"{receiver.url}/all", event_types=["*"])
    await shop.go_down()
    await shop.answer(200)
    assert {it.json["type"] for it in receiver.requests if it.target == "/hook/all"} == {"order.paid"}


@pytest.mark.parametrize(("locale", "subject"), [("en", "is failing"), ("ar", "تعثّرت نقطة النهاية")])
async def test_one_that_flaps_is_mailed_about_once_a_day_and_a_lasting_outage_once(shop_with, locale, subject):
    async with Mailbox() as mailbox:
        shop = await shop_with(locale=locale, **mailbox.settings)

        async def mailed():
            await shop.zajil.run_jobs()
            return len(mailbox.mails)

        for _ in range(2):
            await shop.go_down()
            await shop.answer(200)
        await shop.go_down()
        await shop.answer(503, apart=23 * HOUR)
        assert (await mailed(), len(shop.heard())) == (1, 5)
        assert subject in mailbox.mails[0].message["Subject"]

        await shop.answer(503, apart=HOUR)
        assert await mailed() == 2
        await shop.answer(503, apart=2 * DAY)
        assert await mailed() == 2


async def test_the_operators_account_hears_of_every_accounts_endpoints(shop_with, receiver):
    shop = await shop_with(operator_account="ops")
    for account in ("ops", "globex"):
        await shop.zajil.account(account)
        await shop.zajil.endpoint(f"{receiver.url}/{account}", account, event_types=["zajil.*"])
    await shop.go_down()
    await shop.answer(200)
    await shop.answer(410)

    gone = {"endpoint_id": "shop", "reason": "gone"}
    *outage, disabled = shop.heard()
    assert disabled == ("disabled", gone)
    assert shop.heard("ops") == [*outage, ("disabled", {"account_id": "acme"} | gone)]
    assert (len(outage), shop.heard("globex")) == (2, [])


@on_sqlite
@pytest.mark.parametrize("operator_account", ["acme", "missing"])
async def test_an_account_hears_once_whichever_is_the_operators(shop_with, operator_account):
    shop = await shop_with(operator_account=operator_account)
    await shop.go_down()
    assert len(shop.heard()) == 1
    assert await shop.zajil.sql("SELECT count(*) FROM owed_events") == [(0,)]


@on_sqlite
async def test_failing_to_take_zajils_own_events_raises_none(shop_with):
    shop = await shop_with("failing_after_failures = 1\nfailing_after_seconds = 0", event_types=["zajil.*", "order.*"])

    async def revoke(status):
        shop.status = status
        await shop.zajil.post("/endpoints/shop/secret/revoke")
        await shop.zajil.settle()
        return bool(await shop.failing_since())

    assert [await revoke(503), await revoke(200), await revoke(503)] == [True, False, True]
    assert shop.heard() == []
    await shop.answer(503)
    assert [type for type, _ in shop.heard()] == ["failing"]


async def test_an_outage_outlasts_disabling_and_ends_with_a_success(shop_with):
    shop = await shop_with()
    await shop.answer(200)
    await shop.go_down()
    for enabled in (False, True):
        await shop.zajil.patch("/endpoints/shop", enabled=enabled)
    await shop.answer(200)
    assert [type for type, _ in shop.heard()] == ["failing", "recovered"]
