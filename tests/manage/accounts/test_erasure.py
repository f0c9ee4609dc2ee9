"""Erasing an event or deleting an account leaves nothing of it."""

import asyncio

import pytest
from sqlalchemy import insert, select

from tests.manage.kit import OF_THE_INSTALLATION, all_rows, refusal, row_counts, stored_text, use_every_table
from zajil.db import tables
from zajil.manage.accounts.erasure import BATCH

PERSONAL = "personal-data-to-erase"


async def test_deleting_a_large_account_leaves_nothing_of_it_and_all_of_its_neighbour(start, receiver):
    zajil = await start()
    await zajil.account("globex")
    await use_every_table(zajil, receiver, "globex")
    neighbour = await all_rows(zajil)
    await zajil.account("acme", name=PERSONAL)
    await use_every_table(zajil, receiver)
    for _ in range(12):
        await zajil.endpoint(receiver.url, event_types=["never"])
    zajil.hold()
    for _ in range(3):
        *_, event = await zajil.publish_batch([{"type": "order.paid", "data": PERSONAL}] * 4 * BATCH)
    delivery = await zajil.delivery(event_id=event["id"])

    await zajil.call("DELETE", "/accounts/acme")

    assert (await row_counts(zajil))["events"] > BATCH
    for path in ("/accounts/acme", "/accounts/acme/audit", f"/events/{event['id']}", f"/deliveries/{delivery['id']}"):
        assert refusal(await zajil.http.get(path))[0] == 404
    assert refusal(await zajil.http.post("/accounts", json={"id": "acme"})) == (409, "being_erased", "id")
    sent = len(receiver.requests)
    await zajil.settle()
    assert len(receiver.requests) == sent

    await zajil.stop()
    zajil = await start()
    await zajil.run_jobs()
    left = await all_rows(zajil)
    kept = [it for it in left["audit"] if it.deleted_account_id == "acme"]
    assert kept[-1].action == "account.deleted" and PERSONAL not in str(kept)
    left["audit"] = [it for it in left["audit"] if it not in kept]
    ignored = dict.fromkeys(OF_THE_INSTALLATION)
    assert left | ignored == neighbour | ignored
    await zajil.account("acme")


async def test_erasing_an_event_with_many_deliveries_leaves_only_its_audit_entry(zajil, receiver):
    await zajil.endpoint(receiver.url)
    kept, erased = [await zajil.publish(data=data) for data in ("kept", PERSONAL)]
    await zajil.settle()

    # As if it had gone to many endpoints, which would take seconds to create.
    def copy_its_delivery(conn):
        row = conn.execute(select(tables.deliveries).where(tables.deliveries.c.event_id == erased["id"])).one()
        copies = [row._asdict() | {"id": zajil.parts.ids.new("dlv")} for _ in range(4 * BATCH - 1)]
        conn.execute(insert(tables.deliveries), copies)

    await zajil.db.write(copy_its_delivery)

    await zajil.call("DELETE", f"/events/{erased['id']}")

    counts, stored = await row_counts(zajil), await stored_text(zajil)
    assert (counts["events"], counts["deliveries"]) == (1, 1)
    assert PERSONAL not in stored and stored.count(erased["id"]) == 1
    assert (await zajil.delivery())["event_id"] == kept["id"]


@pytest.mark.parametrize("erased", ["event", "account"])
@pytest.mark.no_worker
async def test_an_attempt_in_flight_during_an_erasure_leaves_nothing_behind(zajil, receiver, erased):
    await zajil.endpoint(receiver.url)
    event = await zajil.publish()

    async def erase_and_answer(request):
        await zajil.call("DELETE", f"/events/{event['id']}" if erased == "event" else "/accounts/acme")
        return 410

    receiver.answer = erase_and_answer
    await zajil.settle()
    assert len(receiver.requests) == 1
    assert not (await row_counts(zajil)).keys() & {"events", "deliveries", "attempts", "notices"}


async def test_work_that_races_with_an_accounts_deletion_leaves_nothing_behind(zajil):
    work = [
        ("POST", "/accounts/acme/events", {"type": "order.paid", "data": {}}),
        ("POST", "/accounts/acme/endpoints", {"url": "https://nowhere.example"}),
        ("GET", "/accounts/acme/automation/secret", None),
        ("POST", "/keys", {"role": "viewer", "account_id": "acme"}),
    ]

    async def repeat_until_gone(method, path, body):
        while (response := await zajil.http.request(method, path, json=body)).is_success:
            under_way.set()
        return response.status_code

    under_way = asyncio.Event()
    racing = asyncio.gather(*(repeat_until_gone(*request) for request in work * 2))
    await under_way.wait()
    await zajil.call("DELETE", "/accounts/acme")
    assert set(await racing) == {404}
    await zajil.run_jobs()
    assert (await row_counts(zajil)).keys() == {"audit"}


@pytest.mark.only_on("sqlite")
async def test_erased_data_is_overwritten_in_the_database_file(zajil):
    _, erased = [await zajil.publish(data=text * 2000) for text in ("data-that-is-kept", PERSONAL)]
    await zajil.call("DELETE", f"/events/{erased['id']}")
    await zajil.stop()

    on_disk = b"".join(file.read_bytes() for file in zajil.parts.settings.data_dir.glob("zajil.db*"))
    assert b"data-that-is-kept" in on_disk and PERSONAL.encode() not in on_disk
