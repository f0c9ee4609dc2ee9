"""Every route and page that shows staff a payload writes one audit entry. A planted text finds those that do."""

import pytest
from aiohttp import web

from tests.engine.intake import sending
from tests.manage.kit import MINUTE, audit_log, bearer, new_key
from tests.manage.routes import RULES, names_in, send
from tests.support.rejects import add_reject
from tests.web.console.site import User, fill_account, link_for
from zajil.app.svix import routes_of

PLANTED = "planted-in-a-payload"
SEEN = "SELECT count(*) FROM audit WHERE action = 'payloads.viewed'"


@pytest.mark.only_on("sqlite")
async def test_whatever_shows_staff_a_payload_is_audited_once(zajil, receiver):
    pages = await fill_account(zajil, receiver)
    receiver.answer = lambda got: web.Response(body=got.body)
    endpoint = await zajil.endpoint(receiver.url, event_types=["planted"])
    poller = await zajil.post("/accounts/acme/endpoints", kind="polling", event_types=["planted"])
    event, _ = await zajil.publish_batch([{"type": "planted", "data": {"note": PLANTED}}] * 2)
    await zajil.settle()
    delivery = await zajil.delivery(event_id=event["id"], endpoint_id=endpoint["id"])
    source = await sending.add_source(zajil)
    await sending.send(zajil, source, PLANTED.encode(), secret="a-wrong-one")
    [refused] = (await zajil.get(f"/sources/{source['id']}/refused-requests"))["data"]
    reject = await add_reject(zajil, "acme", PLANTED)
    await zajil.sql(f"UPDATE rejects SET origin = '', reason = '' WHERE id = '{reject}'")
    zajil.hold()
    shown_by = set()

    async def check(name, asking):
        zajil.clock.advance(5 * MINUTE + 1)
        [(before,)] = await zajil.sql(SEEN)
        if PLANTED in (await asking).text:
            shown_by.add(name)
            assert await zajil.sql(SEEN) == [(before + 1,)], name

    ids = {"events": event, "deliveries": delivery, "sources": source, "refused-requests": refused}
    ids |= {"rejects": {"id": reject}, "endpoints": poller, "plugins": endpoint}
    bodies = {"POST /accounts/{account}/previews": {"event_id": event["id"]}}
    for route, rule in RULES.items():
        if route.startswith("GET") or not rule.audit:
            id = ids.get(route.split("/")[1], endpoint)["id"]
            values = dict.fromkeys(names_in(route), id) | {"account": "acme"}
            await check(route, send(zajil, route, values, bodies.get(route, rule.body), zajil.key))
    await check("include", zajil.http.get("/accounts/acme/events?include=data&type=planted"))
    await check("filter", zajil.http.get("/accounts/acme/events?include=data&filter={}"))

    values = {"app_id": "acme", "msg_id": event["id"], "endpoint_id": endpoint["id"]}
    values |= {"attempt_id": delivery["attempts"][0]["id"]}
    for route in (it for it in routes_of(zajil.parts) if it.method == "GET"):
        path = route.path.format_map(dict.fromkeys(names_in(route.path), "any") | values)
        for query in ("", "?with_msg=true", "?with_msg=true&with_content=false"):
            await check(route.path, zajil.http.get(path + query))

    pages += [f"/events/{event['id']}", f"/rejects/{reject}", f"/sources/{source['id']}/refused/{refused['id']}"]
    pages += [f"/deliveries/{delivery['id']}{rest}" for rest in ("", "/body")]
    editors = [f"/endpoints/{endpoint['id']}/{it}?event_id={event['id']}" for it in ("filter", "transformation")]
    operator = User(zajil)
    async with operator.http:
        for path in pages + editors:
            if not await operator.is_signed_in():
                await operator.get(await link_for(zajil, "operator"))
            await check(path, operator.get(path))

    # The walk did reach the payloads.
    assert shown_by >= {"GET /events/{id}", "POST /endpoints/{id}/poll", *bodies, "include", "filter", *pages[-5:]}
    assert shown_by >= {"GET /rejects/{id}", "GET /refused-requests/{id}", "/app/{app_id}/attempt/msg/{msg_id}"}


async def test_a_page_is_one_entry_for_the_operator_alone_and_a_customers_own_reading_is_none(zajil):
    events = await zajil.publish_batch([{"type": "order.paid", "data": {}}] * 3)
    support, owner = await new_key(zajil, "viewer", None), await new_key(zajil, "owner")
    for key in (owner, support, support):
        await zajil.get("/accounts/acme/events", key=key, include="data")
        await zajil.get("/accounts/acme/events", key=key)
        await zajil.http.get("/accounts/acme/deliveries/export?status=dead", headers=bearer(key))

    [entry] = await audit_log(zajil, action="payloads.viewed")
    assert (entry["actor_role"], entry["details"]) == ("viewer", {"count": 3, "event_ids": [it["id"] for it in events]})
    [export] = await audit_log(zajil, action="deliveries.exported")
    assert export["details"] == {"status": "dead", "format": "csv"}
    assert entry["actor"] not in str(await zajil.get("/accounts/acme/audit", key=owner))

    await zajil.sql("ALTER TABLE audit RENAME TO broken")
    try:
        assert (await zajil.http.get(f"/events/{events[0]['id']}", headers=bearer(support))).is_server_error
    finally:
        await zajil.sql("ALTER TABLE broken RENAME TO audit")
