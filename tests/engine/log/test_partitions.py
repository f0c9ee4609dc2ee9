"""On PostgreSQL, retention drops whole partitions, and never makes publishing wait for another transaction."""

import asyncio

import psycopg
import pytest

from tests.manage.kit import DAY, row_counts
from zajil.core.clock import HOUR, MILLISECOND
from zajil.db import partitions, tables

pytestmark = [pytest.mark.only_on("postgres"), pytest.mark.no_worker]

TABLES = ("events", "payloads", "deliveries")


async def places(zajil, table):
    rows = await zajil.sql(f"SELECT tableoid::regclass::text FROM {table}")
    return [name.removeprefix(f"{table}_") for (name,) in rows]


async def rounds(zajil):
    for _ in range(4):
        await zajil.run_jobs()


@pytest.fixture
async def filled(start, postgres, receiver):
    """Three delivered events and a dead letter, in partitions that have just expired."""
    zajil = await start(database_url=(url := postgres.new_database()), retention_days=3)
    await zajil.run_jobs()
    await zajil.account()
    receiver.answer = lambda request: 404 if request.json["data"] == 0 else 200
    await zajil.endpoint(receiver.url, profile="rolchat")
    await zajil.publish_batch([{"type": "order.paid", "data": number} for number in range(4)])
    await zajil.settle()
    zajil.clock.advance(3.1 * DAY)
    return zajil, url


async def test_expired_rows_go_with_their_partition_and_a_dead_letter_stays(filled):
    zajil, url = filled
    with psycopg.connect(url) as conn:
        conn.execute("CREATE FUNCTION refuse() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RAISE 'By row.'; END $$")
        conn.execute(
            """CREATE TRIGGER by_row BEFORE DELETE ON zajil.deliveries FOR EACH ROW WHEN (OLD.outcome <> 0)
            EXECUTE FUNCTION refuse()"""
        )
    old = [(await zajil.db.read(partitions.of, table))[0] for table in partitions.TABLES]
    for partition in old:
        assert await zajil.sql(f"SELECT count(*) FROM {partition.name}") == [(4,)]

    await rounds(zajil)

    for partition in old:
        assert partition not in await zajil.db.read(partitions.of, partition.table)
        assert await places(zajil, partition.table.name) == ["kept"]
    assert (await zajil.post("/accounts/acme/deliveries/replay"))["count"] == 1


async def test_during_a_dump_no_lock_is_waited_for_and_publishing_goes_on(filled, monkeypatch):
    zajil, url = filled
    # Were a lock waited for, this test would hang.
    monkeypatch.setattr(partitions, "_LOCK_TIMEOUT_MS", 0)
    with psycopg.connect(url) as dump:
        dump.execute(f"LOCK TABLE {', '.join(f'zajil.{name}' for name in TABLES)} IN ACCESS SHARE MODE")
        dump.execute("SELECT pg_sleep(1)")
        await rounds(zajil)
        await zajil.publish()
        assert "default" in await places(zajil, "events")
        assert (await row_counts(zajil))["events"] == 5

    zajil.clock.advance(1)
    await rounds(zajil)
    assert await places(zajil, "events") == ["kept", "kept"]
    await zajil.publish()
    assert "default" not in await places(zajil, "events")


async def test_a_young_transaction_is_given_way_to(filled):
    zajil, url = filled
    with psycopg.connect(url) as other:
        other.execute("SELECT count(*) FROM zajil.deliveries")
        await rounds(zajil)
        assert (await row_counts(zajil))["deliveries"] == 4
    await rounds(zajil)
    assert (await row_counts(zajil))["deliveries"] == 1


async def test_rows_of_a_partition_that_is_too_wide_go_one_by_one(start, postgres):
    url = postgres.new_database()
    zajil = await start(database_url=url, retention_days=3000)
    await zajil.run_jobs()
    await zajil.account()
    await zajil.publish()
    await zajil.stop()

    zajil = await start(database_url=url, retention_days=0.01, clock=zajil.clock)
    zajil.clock.advance(0.02 * DAY)
    await zajil.run_jobs()
    assert not (await row_counts(zajil)).keys() & set(TABLES)


async def test_an_event_that_waited_while_its_partition_was_added_is_stored_in_it(start, postgres):
    zajil = await start(database_url=postgres.new_database())
    await zajil.account()
    now = zajil.clock.now() // MILLISECOND * MILLISECOND
    partition = partitions.Partition(tables.events, now - HOUR, now + HOUR)
    waiters = "SELECT count(*) FROM pg_locks WHERE relation = 'events_default'::regclass AND NOT granted"
    is_added = asyncio.Event()

    def add_until_waited_for(conn):
        partitions.add(conn, partition)
        is_added.set()
        while not conn.exec_driver_sql(waiters).scalar():
            conn.exec_driver_sql("SELECT pg_sleep(0.01)")

    adding = asyncio.create_task(zajil.db.write(add_until_waited_for))
    await is_added.wait()
    await zajil.publish()
    await adding

    assert await zajil.sql(f"SELECT count(*) FROM {partition.name}") == [(1,)]


async def test_rotating_partitions_leaves_no_statement_behind_in_memory(filled):
    zajil, _ = filled

    async def cached_after_a_week():
        for _ in range(7):
            zajil.clock.advance(DAY)
            await zajil.run_jobs()
        return await zajil.db.read(lambda conn: len(conn.engine._compiled_cache))

    assert await cached_after_a_week() == await cached_after_a_week()
