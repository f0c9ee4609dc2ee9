"""Tags that an event type or a source takes from the data, and that erasure then misses nobody."""

import json

import pytest

from tests.engine.intake import sending
from tests.engine.intake.consumers.kit import declaring
from tests.manage.kit import MINUTE, audit_log, refusal, stored_text
from tests.support.versions import PATH, TYPE, add_versions, shaped
from zajil.core.tagging import INCOMPLETE, MOST_TAGS, mentions, tags_in
from zajil.engine.intake.rejects import queries as rejects

PATHS = ["data.customer.id"]
MANY = [f"c{n}" for n in range(MOST_TAGS + 1)]


@pytest.mark.parametrize(
    ("id", "tags"),
    [
        *(('" cus_1\\n"', ["cus_1"]), ("17.0", ["17"]), ("1.50", ["1.50"]), ("9007199254740993", ["9007199254740993"])),
        *(('["a", ["b"], "a", null]', ["a", "b"]), ("null", []), ("true", []), ('""', []), ("1e999999", ["1e999999"])),
        *(
            (it, [INCOMPLETE])
            for it in ('{"a": 1}', '"a\\u0000b"', '"\\ud83d"', f'"{"x" * 256}"', "[" * 5000 + "]" * 5000)
        ),
        (json.dumps(MANY), [*MANY[:-1], INCOMPLETE]),
    ],
    ids=lambda it: str(it)[:20],
)
def test_any_value_becomes_tags_or_marks_the_event(id, tags):
    assert tags_in(b'{"customer": {"id": %b}}' % id.encode(), PATHS) == tags


def test_only_the_paths_count_unless_the_data_cannot_be_read():
    assert mentions(b'{"customer": [{"id": 3}, {"id": {"crm": 17}}]}', PATHS, "17")
    assert not mentions(b'{"customer": {"id": 170}, "quantity": 17}', PATHS, "17")
    assert mentions(b'{"customer":{"id":17}, broken', PATHS, "17")


async def test_erasing_a_tag_finds_every_event_in_which_tags_from_names_the_person(zajil, receiver):
    def about(id, **fields):
        return {"type": "order.paid", "data": {"customer": {"id": id}}, **fields}

    async def tags_of(event):
        return (await zajil.get(f"/events/{event['id']}"))["tags"]

    source = await sending.add_source(zajil)
    [earlier, neighbour] = await zajil.publish_batch([about("layla", idempotency_key="once"), about("omar")])
    await sending.send(zajil, source, b'{"n": 1, "sender": {"login": "layla"}}')
    bad = await zajil.http.put("/event-types/order.paid", json={"description": "", "tags_from": ["customer.id"]})
    assert refusal(bad) == (422, "invalid", "tags_from[0]") and "starts with data" in bad.text
    await zajil.call("PUT", "/event-types/order.paid", {"description": "", "tags_from": PATHS})
    assert (await zajil.call("PUT", "/event-types/order.paid", {"description": "Paid"}))["tags_from"] == PATHS
    await zajil.patch(f"/sources/{source['id']}", tags_from=["data.raw.sender.login"])
    assert (await audit_log(zajil))[-1]["changes"] == {"tags_from": {"from": [], "to": ["data.raw.sender.login"]}}
    assert (await zajil.get("/audit", action="event_type.saved"))["data"][0]["changes"] == {
        "description": {"from": "", "to": "Paid"}
    }
    zajil.clock.advance(5 * MINUTE)

    await zajil.endpoint(receiver.url, filter={"tags": "layla"}, event_types=["order.paid"])
    repeat, tagged, crowded, nested = await zajil.publish_batch(
        [
            about("layla", idempotency_key="once"),
            about("layla", tags=["vip"]),
            about([*MANY, "layla"]),
            about({"crm": "layla"}),
        ]
    )
    await sending.send(zajil, source, b'{"sender": {"login": "layla"}}')
    assert repeat["id"] == earlier["id"] and tagged["delivery_count"] == 1
    assert [await tags_of(it) for it in (earlier, tagged, nested)] == [[], ["vip", "layla"], [INCOMPLETE]]
    assert "layla" not in await tags_of(crowded)
    assert len((await zajil.get("/accounts/acme/events", tag="layla"))["data"]) == 2

    def reject(body):
        id, now = zajil.parts.ids.new("rej"), zajil.clock.now()
        return rejects.NewReject(id, "gone", "", "acme", None, "", now, None, "{}", json.dumps(body).encode())

    await zajil.db.write(rejects.insert, [reject(about("layla")), reject(about("omar"))])
    if zajil.db.is_shared:
        for id in ("layla", "omar"):
            data = json.dumps(about(id)["data"])
            await zajil.sql(f"INSERT INTO outbox (account_id, type, data) VALUES ('acme', 'order.paid', '{data}')")
    await zajil.settle()
    await zajil.call("DELETE", f"/endpoints/{(await zajil.get('/accounts/acme/endpoints'))['data'][0]['id']}")

    for dry_run in (True, False):
        erased = await zajil.post("/accounts/acme/events/erase", tag="layla", dry_run=dry_run)
        assert erased == {"count": 7 + zajil.db.is_shared}
    assert "layla" not in await stored_text(zajil)
    assert [it["id"] for it in (await zajil.get("/accounts/acme/events"))["data"]] == [neighbour["id"]]
    assert len((await zajil.get("/rejects"))["data"]) == 1


async def test_erasing_follows_a_moved_field_in_events_that_were_never_tagged(start):
    def about(id, **more):
        return {"type": TYPE, "version": 3, "data": shaped(3, id, **more)}

    zajil = await start(consumers=declaring())
    await zajil.account()
    await add_versions(zajil, 3)
    not_downgradable = {"type": TYPE, "version": 2, "data": {"total": None, "note": 90417}}
    _, neighbour, _ = await zajil.publish_batch([about(90417), about(5, note=90417), not_downgradable])
    await zajil.patch(PATH, tags_from=["data.amount"])
    for event in (about(90417), about(5, note=90417)):
        id, body = zajil.parts.ids.new("rej"), json.dumps({"account_id": "acme", **event}).encode()
        reject = rejects.NewReject(id, "orders", "", "acme", None, "", zajil.clock.now(), None, "{}", body)
        await zajil.db.write(rejects.insert, [reject])
    if zajil.db.is_shared:
        values = f"'acme', '{TYPE}', 3, '{json.dumps(shaped(3, 90417))}'"
        await zajil.sql(f"INSERT INTO outbox (account_id, type, version, data) VALUES ({values})")

    assert await zajil.post("/accounts/acme/events/erase", tag="90417") == {"count": 3 + zajil.db.is_shared}
    assert [it["id"] for it in (await zajil.get("/accounts/acme/events"))["data"]] == [neighbour["id"]]
    assert [it["id"] for it in (await zajil.get("/rejects"))["data"]] == [reject.id]
