"""What is kept, and for how long."""

import asyncio
from random import Random

import pytest

from tests.manage.kit import DAY, HOUR, row_counts, use_every_table
from zajil.db.tables import metadata
from zajil.engine.log.expiry import Periods
from zajil.engine.log.retention import BATCH, RULES, Retention


def test_every_table_has_a_rule():
    assert {table.name for table in RULES} == metadata.tables.keys()
    # An expired key stays listed, so that its owner can see why it is refused.
    expiring = [table for table in RULES if "expires_at" in table.c and table.name != "api_keys"]
    assert expiring and all(callable(RULES[table]) for table in expiring)


async def kept_after(zajil, seconds):
    zajil.clock.advance(seconds)
    await zajil.run_jobs()
    return await row_counts(zajil)


@pytest.mark.no_worker
async def test_delivered_work_goes_at_its_setting_and_a_dead_letter_30_days_after_its_death(start, receiver):
    zajil = await start(retention_days=2)
    await zajil.account()
    receiver.answer = lambda request: 404 if request.target.endswith("dead") else 200
    await zajil.endpoint(receiver.url, event_types=["plain", "shared"])
    await zajil.endpoint(f"{receiver.url}/dead", profile="rolchat", event_types=["shared"])
    for type in ("unwanted", "plain", "shared"):
        await zajil.publish(type)
    await zajil.advance(DAY)

    for seconds, expected in [
        (DAY - 1, (3, 3, 3)),
        (DAY, (2, 3, 2)),
        (1, (1, 1, 1)),
        (28 * DAY - 1, (1, 1, 1)),
        (1, (None, None, None)),
    ]:
        kept = await kept_after(zajil, seconds)
        assert tuple(map(kept.get, ("events", "deliveries", "payloads"))) == expected


async def test_work_that_is_still_waiting_is_kept_however_old(start, receiver):
    zajil = await start(retention_days=0)
    await zajil.account()
    await zajil.endpoint(receiver.url)
    await zajil.publish(data="old")
    await kept_after(zajil, 500 * DAY)
    await zajil.settle()
    assert receiver.requests[0].json["data"] == "old"
    assert "events" not in await kept_after(zajil, 1)


async def test_in_the_end_only_what_someone_set_up_is_left(zajil, receiver):
    await use_every_table(zajil, receiver)
    assert (await kept_after(zajil, 90 * DAY - 1)).keys() >= {"audit", "notices"}
    assert "notices" not in await kept_after(zajil, 2)
    assert "audit" in await kept_after(zajil, 310 * DAY - 2)
    lasting = ("accounts", "api_keys", "assignments", "source_credentials", "endpoint_credentials")
    in_pairs = ("sources", "endpoints", "endpoint_health", "endpoint_revisions", "secrets")
    assert await kept_after(zajil, 2) == dict.fromkeys(lasting, 1) | dict.fromkeys(in_pairs, 2)


async def test_a_pass_removes_one_batch_and_publishing_goes_on_between_passes(start):
    zajil = await start(retention_days=1)
    await zajil.account()
    await zajil.publish_batch([{"type": "old", "data": {}}] * (3 * BATCH))
    zajil.clock.advance(DAY + 1)

    retention, left = Retention(zajil.db, zajil.parts.clock, Periods(zajil.parts.settings.retention, 0)), []
    while (await asyncio.gather(retention.run_pass(), zajil.publish("new")))[0]:
        [(count,)] = await zajil.sql("SELECT count(*) FROM events WHERE type = 'old'")
        left.append(count)
    # On PostgreSQL, the passes that add partitions come first.
    assert left[-3:] == [2 * BATCH, BATCH, 0] and set(left[:-3]) <= {3 * BATCH}
    assert (await row_counts(zajil))["events"] == len(left) + 1


async def test_under_steady_traffic_the_database_stops_growing(start, receiver, engine):
    zajil = await start(retention_days=2.5 / 24)
    await zajil.account()
    await zajil.endpoint(receiver.url)

    rows, pages = [], []
    for hour in range(12):
        events = [
            {"type": "order.paid", "data": Random(n).randbytes(2000).hex(), "idempotency_key": f"{hour}-{n}"}
            for n in range(40)
        ]
        await zajil.publish_batch(events)
        await zajil.settle()
        rows.append(await kept_after(zajil, HOUR))
        if engine == "sqlite":
            pages.append((await zajil.sql("PRAGMA page_count"))[0][0])

    assert len(receiver.requests) == 12 * 40
    assert rows[0]["events"] < rows[1]["events"] and all(later == rows[1] for later in rows[2:])
    # PostgreSQL reuses the space once autovacuum has run, which a test cannot wait for.
    if engine == "sqlite":
        assert pages[-1] - pages[3] < (pages[1] - pages[0]) / 4
