import asyncio
import json
from urllib.parse import urlsplit

import pytest
from sqlalchemy import func, select

from tests.engine.intake.sending import add_source, event_types, log_of, send, without_key
from tests.manage.kit import bearer, new_key
from tests.support.providers import SECRET, as_json
from zajil.core.roles import ZAJIL
from zajil.db import tables
from zajil.engine import open_refused, refused_requests

MISTYPED = {"secret": "whsec_mistyped"}
MOYASAR = {"verify": "token", "field": "secret_token"}


async def kept(zajil, source):
    return (await zajil.get(f"/sources/{source['id']}/refused-requests", limit=250))["data"]


async def retry(zajil, source, **choice):
    return await zajil.call("POST", f"/sources/{source['id']}/requests/retry", choice or None)


async def mend(zajil, source, **fields):
    await zajil.patch(f"/sources/{source['id']}", credentials={"secret": SECRET}, overlap_seconds=0, **fields)


async def rows_kept(zajil):
    return await zajil.parts.db.read(lambda conn: conn.scalar(select(func.count(tables.refused_requests.c.id))))


async def test_what_a_mistyped_secret_refused_is_verified_again_as_of_its_arrival(zajil):
    source = await add_source(zajil, "stripe", credentials=MISTYPED)
    first, second, forged = (as_json({"id": id, "type": f"t.{id}"}) for id in "abc")
    for body, secret in ((first, SECRET), (second, SECRET), (forged, "a-guess")):
        assert (await send(zajil, source, body, secret=secret)).status_code == 401
    assert await retry(zajil, source) == {"accepted": 0, "refused": 3, "event_count": 0}

    zajil.clock.advance(6 * 24 * 3600)
    await mend(zajil, source)
    await send(zajil, source, second)
    assert await retry(zajil, source) == {"accepted": 2, "refused": 1, "event_count": 1}
    assert await event_types(zajil) == ["stripe.t.a", "stripe.t.b"]
    assert [entry["outcome"] for entry in await log_of(zajil, source)][:2] == ["repeat", "accepted"]
    [left] = await kept(zajil, source)
    assert (await zajil.get(f"/refused-requests/{left['id']}"))["body"] == forged.decode()


async def test_a_retry_forgives_neither_a_stale_time_nor_an_address_that_is_no_longer_allowed(zajil):
    source = await add_source(zajil, "stripe", credentials=None)
    await send(zajil, source, headers={"stripe-signature": "t=5,v1=00"})
    await send(zajil, source)
    await mend(zajil, source, allowed_source_ips=["203.0.113.0/24"])
    await retry(zajil, source)
    assert [each["code"] for each in await kept(zajil, source)] == ["address_not_allowed"] * 2
    await zajil.patch(f"/sources/{source['id']}", allowed_source_ips=[])
    await retry(zajil, source)
    assert [each["code"] for each in await kept(zajil, source)] == ["stale_timestamp"]


async def test_a_request_that_was_signed_for_the_right_public_url_passes_once_that_is_set(zajil, start):
    source = await add_source(zajil, "twilio")
    url = "https://hooks.example.com" + urlsplit(source["url"]).path
    assert (await send(zajil, source, b"MessageSid=1&SmsStatus=received", url=url)).status_code == 401
    await zajil.stop()
    assert (await retry(await start(public_url="https://hooks.example.com"), source))["event_count"] == 1


async def test_a_token_in_the_body_is_not_kept_and_two_retries_at_once_make_one_event(zajil):
    source = await zajil.post("/accounts/acme/sources", adapter="generic", options=MOYASAR, credentials=MISTYPED)
    await without_key(zajil, "POST", source["url"], as_json({"secret_token": SECRET, "card": "4111"}))
    [entry] = await kept(zajil, source)
    sealed = await zajil.parts.db.read(refused_requests.sealed, entry["id"])
    assert b"4111" not in sealed
    assert open_refused(zajil.parts.vault, sealed).body == b'{"card":"4111"}'
    await mend(zajil, source)
    await asyncio.gather(retry(zajil, source), retry(zajil, source))
    assert await event_types(zajil) == ["generic.event"]


async def test_an_admin_sees_a_request_without_its_credentials_unless_it_may_be_private(zajil):
    source, admin = await add_source(zajil), bearer(await new_key(zajil, "admin", "acme"))
    await without_key(zajil, "POST", f"{source['url']}?t=hush", SECRET.encode(), {"x-token": "hush", "x-a": SECRET})
    path = f"/refused-requests/{(await kept(zajil, source))[0]['id']}"
    shown = (await zajil.http.get(path, headers=admin)).json()
    assert (shown["code"], shown["headers"]["x-token"]) == ("missing_signature", "********")
    assert not any(word in json.dumps(shown) for word in ("hush", SECRET))
    await zajil.call("PUT", "/event-types/github.push", {"description": "Pushed", "private": True})
    assert (await zajil.http.get(path, headers=admin)).json()["code"] == "private_type"


async def test_a_flood_fills_only_its_own_source_pushes_nothing_out_and_then_writes_nothing(zajil, monkeypatch):
    monkeypatch.setattr(refused_requests, "MOST_PER_SOURCE", 5)
    flooded, other = [await add_source(zajil, credentials=MISTYPED) for _ in range(2)]
    await send(zajil, flooded)
    await asyncio.gather(*(without_key(zajil, "POST", flooded["url"], b"junk") for _ in range(20)))
    await send(zajil, other)
    assert [each["code"] for each in await kept(zajil, flooded)] == ["missing_signature"] * 4 + ["bad_signature"]
    assert len(await kept(zajil, other)) == 1
    with monkeypatch.context() as patch:
        patch.setattr(refused_requests, "add_what_fits", lambda *_: pytest.fail("A full source was written to"))
        assert (await send(zajil, flooded)).status_code == 401

    junk = [each["id"] for each in await kept(zajil, flooded)][:4]
    assert await zajil.post(f"/sources/{flooded['id']}/requests/discard", ids=junk) == {"count": 4}
    await send(zajil, flooded)
    assert len(await kept(zajil, flooded)) == 2


async def test_only_so_many_bytes_are_kept(zajil):
    source = await add_source(zajil)
    for size in (2**20, *[2**20 - 1000] * 17):
        await without_key(zajil, "POST", source["url"], bytes(size))
    assert [each["size"] < 2**20 for each in await kept(zajil, source)] == [True] * 16


@pytest.mark.parametrize("way", ["age", "source", "account", "contents"])
async def test_kept_requests_go_with_age_and_with_any_erasure_of_their_source_or_account(zajil, way):
    source = await add_source(zajil, credentials=MISTYPED)
    await send(zajil, source)
    assert await rows_kept(zajil) == 1
    if way == "age":
        zajil.clock.advance(7 * 24 * 3600 + 1)
    elif way == "contents":
        await zajil.parts.event_erasure.expunge_all(zajil.parts.transactions.caller(ZAJIL), "acme")
    else:
        await zajil.call("DELETE", f"/sources/{source['id']}" if way == "source" else "/accounts/acme")
    await zajil.run_jobs()
    assert await rows_kept(zajil) == 0


async def test_erasing_a_resent_event_erases_the_copy_that_was_refused_and_no_other_event(zajil):
    source = await add_source(zajil, "stripe", credentials=MISTYPED)
    for id in "ab":
        await send(zajil, source, as_json({"id": id, "type": f"t.{id}", "pending_webhooks": 2}))
    await mend(zajil, source)
    await send(zajil, source, as_json({"id": "a", "type": "t.a", "pending_webhooks": 1}))
    [event] = (await zajil.get("/accounts/acme/events"))["data"]
    zajil.clock.advance(60)
    await send(zajil, source, secret="changed-since")
    later, never_resent, _ = await kept(zajil, source)

    await zajil.call("DELETE", f"/events/{event['id']}")
    assert await kept(zajil, source) == [later, never_resent]
    await retry(zajil, source)
    assert await event_types(zajil) == ["stripe.t.b"]
