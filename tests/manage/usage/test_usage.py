"""Usage counts all that happens, once, and nothing lowers it."""

import csv
import io
from datetime import UTC, datetime
from types import SimpleNamespace

import psycopg
import pytest

from tests.manage.kit import DAY, HOUR, new_key, refusal
from zajil.core.clock import SECOND, from_datetime
from zajil.db.tables.usage import COUNTS
from zajil.engine.log import usage
from zajil.engine.log.usage import roll_up
from zajil.journal.usage import Entry

EVER = {"since": "2020-01-01"}


async def totals(zajil, path="/accounts/acme/usage", key=None, **query):
    rows = (await zajil.call("GET", path, key=key, **EVER, **query))["data"]
    return tuple(sum(row[name] for row in rows) for name in COUNTS)


def move_to(zajil, *moment):
    zajil.clock.advance((from_datetime(datetime(*moment, tzinfo=UTC)) - zajil.clock.now()) / SECOND)


async def test_every_path_is_counted_once_and_nothing_lowers_the_counts(zajil, receiver):
    before = (0,) * len(COUNTS)

    async def moved():
        nonlocal before
        await zajil.settle()
        last, before = before, await totals(zajil)
        return {name: now - then for name, then, now in zip(COUNTS, last, before, strict=True) if now != then}

    def arrived(count):
        return dict.fromkeys(("deliveries", "attempts", "delivered"), count)

    plain = await zajil.endpoint(receiver.url, profile="rolchat", event_types=["plain"])
    await zajil.publish_batch([{"type": "plain", "data": 123, "idempotency_key": "once"}] * 2)
    assert await moved() == {"events": 1, "bytes": 3, **arrived(1)}

    receiver.answer = 503
    await zajil.publish("plain", 1, tags=["person"])
    assert await moved() == {"events": 1, "bytes": 1, "deliveries": 1, "attempts": 1}
    await zajil.post("/accounts/acme/deliveries/cancel")
    assert await moved() == {"dead": 1}
    receiver.answer = 400
    await zajil.post("/accounts/acme/deliveries/replay")
    assert await moved() == {"attempts": 1, "dead": 1}
    receiver.answer = 200
    await zajil.post(f"/endpoints/{plain['id']}/test", data=12)
    assert await moved() == {"events": 1, "bytes": 2, **arrived(1)}
    await zajil.run_jobs()

    late = await zajil.endpoint(receiver.url, event_types=["plain"], batch={"max_events": 2})
    await zajil.post(f"/endpoints/{late['id']}/backfill", since="2020-01-01T00:00:00Z")
    assert await moved() == arrived(2)

    poller = await zajil.post("/accounts/acme/endpoints", kind="polling", event_types=["polled"])
    await zajil.publish("polled", 1)
    [polled] = (await zajil.post(f"/endpoints/{poller['id']}/poll"))["data"]
    for _ in range(2):
        await zajil.post(f"/endpoints/{poller['id']}/ack", delivered=[polled["receipt"]])
    assert await moved() == {"events": 1, "bytes": 1, **arrived(1)}

    # So many that their fan-out is deferred.
    for _ in range(4):
        await zajil.endpoint(receiver.url, event_types=["wide"], enabled=False)
    await zajil.publish_batch([{"type": "wide", "data": 1}] * 300)
    assert await moved() == {"events": 300, "bytes": 300, "deliveries": 1200}

    await zajil.post("/accounts/acme/events/erase", tag="person")
    for endpoint in (await zajil.get("/accounts/acme/endpoints"))["data"]:
        await zajil.call("DELETE", f"/endpoints/{endpoint['id']}")
    zajil.clock.advance(400 * DAY)
    await zajil.run_jobs()
    assert await zajil.sql("SELECT count(*) FROM events") == [(0,)]
    assert await moved() == {}

    # The last counts of a deleted account are the operator's, and never those of a new account with its id.
    await zajil.publish("plain", 1)
    await moved()
    await zajil.call("DELETE", "/accounts/acme")
    await zajil.run_jobs()
    await zajil.account("acme")
    assert await totals(zajil, "/usage") == await totals(zajil, "/usage", account_id="acme") == before
    assert not any(await totals(zajil))


async def test_periods_pages_and_csv_agree_before_and_after_rows_are_merged(zajil):
    accounts = ["acme", "b.2", "c-3"]
    for account in accounts[1:]:
        await zajil.account(account)
    for moment in ((2040, 1, 31, 22, 7), (2040, 1, 31, 22, 59), (2040, 1, 31, 23, 0), (2040, 2, 1, 0, 16)):
        await zajil.run_jobs()
        move_to(zajil, *moment)
        for account in accounts:
            await zajil.publish(data=1, account=account)
    await zajil.account("b.1")
    await zajil.publish(data=1, account="b.1")
    by_period = {
        "hour": [("2040-01-31T22", 2), ("2040-01-31T23", 1), ("2040-02-01T00", 1)],
        "day": [("2040-01-31T00", 3), ("2040-02-01T00", 1)],
        "month": [("2040-01-01T00", 3), ("2040-02-01T00", 1)],
    }
    assert len((await zajil.get("/usage"))["data"]) == 4

    for age in (0, 3 * HOUR, 33 * DAY):
        for period, counts in by_period.items():
            expected = sorted([("b.1", *counts[-1]), *((id, *count) for id in accounts for count in counts)])
            rows, cursor = [], {}
            while cursor is not None:
                page = await zajil.get("/usage", period=period, limit=2, **EVER, **cursor)
                rows, cursor = rows + page["data"], page["next_cursor"] and {"cursor": page["next_cursor"]}
            assert [(row["account_id"], row["start"][:13], row["events"]) for row in rows] == expected
            file = await zajil.http.get("/usage", params={"period": period, "format": "csv", **EVER})
            assert list(csv.DictReader(io.StringIO(file.text))) == [{k: str(v) for k, v in it.items()} for it in rows]
        one_hour = await zajil.get("/accounts/acme/usage", since="2040-02-01T02:00:00+03:00", until="2040-02-01")
        assert [row["events"] for row in one_hour["data"]] == [1]
        zajil.clock.advance(age or 1)
        await zajil.run_jobs()
    assert await zajil.sql("SELECT count(*), max(minute % 60) FROM usage") == [(10, 0)]

    for field, query in [
        ("since", {"since": "2040-01-31T22:30:00Z"}),
        ("until", {"since": "2040-02-01", "until": "2040-01-01"}),
        ("until", {"until": "2040-01-01", "format": "csv"}),
        ("cursor", {"cursor": "9" * 30 + "_acme"}),
    ]:
        assert refusal(await zajil.http.get("/usage", params=query))[::2] == (422, field)
    assert await totals(zajil, "/usage", until="9999-01-01") == (13, 0, 0, 0, 0, 13)


async def test_an_account_is_never_shown_counts_of_what_is_private(start, receiver):
    zajil = await start(operator_account="ops")
    for account in ("acme", "ops"):
        await zajil.http.post("/accounts", json={"id": account})
    await zajil.call("PUT", "/event-types/risk", {"description": "A type", "private": True})
    hidden = await zajil.endpoint(receiver.url, event_types=["risk", "paid"])
    await zajil.endpoint(receiver.url, "ops", all_accounts=True, event_types=["paid"])
    viewer, of_ops = await new_key(zajil, "viewer"), await new_key(zajil, "viewer", "ops")

    for step in ("roll up", "delete the endpoint"):
        await zajil.publish_batch([{"type": type, "data": 1} for type in ("risk", "paid")])
        await zajil.post(f"/endpoints/{hidden['id']}/test")
        await zajil.settle()
        paid = 1 if step == "roll up" else 2
        assert await totals(zajil, key=viewer) == (paid, 0, 0, 0, 0, paid)
        await (zajil.run_jobs() if step == "roll up" else zajil.call("DELETE", f"/endpoints/{hidden['id']}"))
        assert await totals(zajil, key=viewer) == (paid, 0, 0, 0, 0, paid)
    assert (await totals(zajil))[:5] == (6, 6, 6, 6, 0)
    assert await totals(zajil, "/accounts/ops/usage") == (0, 2, 2, 2, 0, 0)
    assert not any(await totals(zajil, "/accounts/ops/usage", key=of_ops))

    await zajil.call("PUT", "/event-types/paid", {"description": "A type", "private": True})
    assert (await zajil.call("GET", "/accounts/acme/usage", key=viewer))["data"] == []


@pytest.mark.only_on("postgres")
@pytest.mark.no_worker
async def test_an_entry_that_commits_after_later_ones_is_counted_even_if_a_pass_is_held_up(
    zajil, database_url, monkeypatch
):
    now = 0
    monkeypatch.setattr(usage, "time", SimpleNamespace(monotonic=lambda: now))
    entry, jobs = Entry(), usage.UsageJobs(zajil.db, zajil.clock)
    entry.add_events([("acme", "order.paid", 1, 0)], at=zajil.clock.now())
    await zajil.publish(data=1)

    def held_up(conn, **options):
        nonlocal now
        ids = roll_up(conn, **options)
        slow.commit()
        now += 10 * 60
        return ids

    with psycopg.connect(database_url) as slow:
        slow.execute("INSERT INTO zajil.usage_entries (counts) VALUES (%s)", entry.as_insert()[1][0])
        await zajil.publish(data=1)
        await jobs.roll_up()
        assert (await totals(zajil))[0] == 2
        with monkeypatch.context() as patch:
            patch.setattr(usage, "roll_up", held_up)
            await jobs.roll_up()
    for _ in range(2):
        assert (await totals(zajil))[0] == 3
        await jobs.roll_up()
    assert await zajil.sql("SELECT count(*) FROM usage_entries") == [(0,)]
    assert await zajil.sql("SELECT count(*) FROM usage_cursor") == [(1,)]


@pytest.mark.only_on("postgres")
async def test_reads_start_after_the_cursor_and_an_entry_that_commits_behind_it_is_still_found(zajil, monkeypatch):
    monkeypatch.setattr(usage, "_SETTLED_AFTER_SECONDS", 0)
    jobs = usage.UsageJobs(zajil.db, zajil.clock)
    for _ in range(2):
        await zajil.publish(data=1)
        await jobs.roll_up()
    await zajil.publish(data=1)
    [(cursor,)] = await zajil.sql("SELECT entry_id FROM usage_cursor")
    assert cursor and (await totals(zajil))[0] == 3

    await zajil.sql(f"UPDATE usage_entries SET id = {cursor}")
    assert (await totals(zajil))[0] == 2
    await usage.UsageJobs(zajil.db, zajil.clock).roll_up()
    assert (await totals(zajil))[0] == 3


@pytest.mark.only_on("postgres")
async def test_a_rate_holds_for_the_installation_however_the_traffic_is_spread(start):
    first = await start()
    second = await start(clock=first.clock)
    await first.account(limits={"max_events_per_second": 20})

    async def publish(zajil, count=1, type="a"):
        body = {"events": [{"type": type, "data": 1}] * count}
        return (await zajil.http.post("/accounts/acme/events/batch", json=body)).status_code

    async def accepted_in_two_seconds(*processes):
        count = 0
        for _ in range(8):
            first.clock.advance(0.25)
            count += [await publish(zajil) for zajil in processes * (8 // len(processes))].count(202)
        return count

    assert 18 <= [await publish(zajil) for zajil in (first, second) * 15].count(202) <= 20
    assert 38 <= await accepted_in_two_seconds(first, second) <= 42
    assert 38 <= await accepted_in_two_seconds(second) <= 42

    # A large batch that is refused uses up nothing, in any process.
    first.clock.advance(5)
    await first.call("PUT", "/event-types/strict", {"description": "A type", "schema": {"type": "object"}})
    assert (await publish(first, 500, "strict"), await publish(second, 100)) == (422, 202)
    assert await publish(first, 5) == 429
    first.clock.advance(60)
    await first.run_jobs()
    assert await first.sql("SELECT count(*) FROM rate_allowances") == [(0,)]
