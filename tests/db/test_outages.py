"""While the database is away or full, Zajil says so. When it is back, everything resumes with no restart."""

import asyncio
import os
import sqlite3
from contextlib import closing

import pytest

from tests.engine.queue.kit import (
    EVENT,
    assert_unavailable,
    readiness,
    until_delivered,
    until_ready,
    until_waiting_for_a_lock,
)
from tests.support.disk import fill, small_disk
from tests.support.postgres import PostgresServer, execute
from tests.support.receiver import eventually
from tests.support.relay import Relay
from zajil.db.engines.postgres import end_abandoned_transactions

on_postgres = pytest.mark.only_on("postgres")

QUICK = '[profiles.quick]\nextends = "standard"\ngaps_seconds = [0.1]\nattempts = 1000\ndisable_after_failures = 0'


async def subscribed(start, receiver, **settings):
    zajil = await start(live=True, toml=QUICK, **settings)
    await zajil.account()
    await zajil.endpoint(receiver.url, profile="quick")
    return zajil


@on_postgres
async def test_a_stopped_database_is_503_and_retries_resume_when_it_returns(start, receiver):
    with PostgresServer() as postgres:
        receiver.answer = 500
        zajil = await subscribed(start, receiver, database_url=postgres.url())
        key = (await zajil.post("/keys", role="publisher"))["key"]
        await zajil.publish()
        await receiver.wait_for(2)

        await asyncio.to_thread(postgres.stop)
        assert_unavailable(await zajil.http.post("/accounts/acme/events", json=EVENT))
        as_publisher = {"Authorization": f"Bearer {key}"}
        assert_unavailable(await zajil.http.post("/accounts/acme/events", json=EVENT, headers=as_publisher))
        assert_unavailable(await zajil.http.get("/accounts/acme"))
        assert_unavailable(await readiness(zajil))
        assert (await zajil.http.get(f"{zajil.url}/healthz")).is_success
        assert "zajil_ready 0" in (await zajil.http.get(f"{zajil.url}/metrics")).text

        await asyncio.to_thread(postgres.start)
        await until_ready(zajil)
        receiver.answer = 200
        await zajil.publish()
        await until_delivered(zajil, 2)
        listeners = "SELECT 1 FROM pg_stat_activity WHERE query = 'SELECT 1'"
        await eventually(lambda: asyncio.to_thread(execute, postgres.url(), listeners))
        await zajil.stop()


@on_postgres
async def test_a_database_that_falls_silent_is_503_and_is_found_again(start, postgres, database_url, receiver):
    async with Relay(postgres.port) as relay:
        url = postgres.url(database_url.rpartition("/")[2], port=relay.port)
        zajil = await subscribed(start, receiver, database_url=url)
        # Fills the pool, so that many dead connections are left in it.
        await asyncio.gather(*(zajil.sql("SELECT pg_sleep(0.1)") for _ in range(8)))

        relay.fall_silent()
        publishing = asyncio.gather(*(zajil.http.post("/accounts/acme/events", json=EVENT) for _ in range(3)))
        assert_unavailable(await readiness(zajil), "did not answer")
        for answer in await publishing:
            assert_unavailable(answer, "did not answer")

        relay.silent = False
        await zajil.publish()
        await until_delivered(zajil, 1)
        await until_ready(zajil)
        await zajil.stop()


@on_postgres
async def test_a_commit_whose_answer_is_lost_makes_one_event_when_retried(start, postgres, database_url, receiver):
    async with Relay(postgres.port) as relay:
        zajil = await start(database_url=postgres.url(database_url.rpartition("/")[2], port=relay.port))
        await zajil.account()
        await zajil.endpoint(receiver.url)

        def publish():
            return zajil.http.post("/accounts/acme/events", json=EVENT, headers={"Idempotency-Key": "once"})

        # So that the account is cached, and the only commit is the event's.
        await zajil.parts.publisher.subscriptions.fresh("acme")
        relay.on_request = lambda client, data: data.endswith(b"COMMIT\0") and client.transport.abort()
        assert_unavailable(await publish())
        relay.on_request = None

        [stored] = await eventually(zajil.deliveries)
        assert (await publish()).json()["id"] == stored["event_id"]
        assert len(await zajil.deliveries()) == 1
        await zajil.stop()


@on_postgres
async def test_a_process_that_vanishes_within_a_statement_loses_its_locks(start, postgres, database_url, receiver):
    async with Relay(postgres.port) as relay:
        vanishing = await start(database_url=postgres.url(database_url.rpartition("/")[2], port=relay.port))
        survivor = await start()
        await survivor.account()

        def vanish(client, data):
            if b"INSERT INTO events" in data:
                client.peer.deaf = relay.silent = True

        relay.on_request = vanish
        publishing = asyncio.create_task(vanishing.http.post("/accounts/acme/events", json=EVENT))
        await eventually(lambda: relay.silent)
        changing = asyncio.create_task(survivor.endpoint(receiver.url))
        await until_waiting_for_a_lock(database_url)
        # It is not idle, so the server's own timeout would never end it.
        assert not execute(database_url, "SELECT 1 FROM pg_stat_activity WHERE state = 'idle in transaction'")

        await survivor.db.read(end_abandoned_transactions, after_seconds=0)
        await changing
        relay.cut()
        assert_unavailable(await publishing)


async def fill_then_free(zajil, receiver, make_room, reason):
    accepted = set()
    for _ in range(200):
        answer = await zajil.http.post("/accounts/acme/events", json=EVENT | {"data": os.urandom(50_000).hex()})
        if answer.status_code != 202:
            break
        accepted.add(answer.json()["id"])
    assert accepted
    assert_unavailable(answer, reason)
    assert_unavailable(await readiness(zajil), reason)
    assert {event["id"] for event in (await zajil.get("/accounts/acme/events", limit=250))["data"]} == accepted

    await make_room()
    await until_ready(zajil)
    accepted.add((await zajil.publish())["id"])
    await until_delivered(zajil, len(accepted))
    assert {request.json["id"] for request in receiver.requests} == accepted
    await zajil.stop()


def assert_whole(file):
    with closing(sqlite3.connect(file)) as database:
        assert database.execute("PRAGMA integrity_check").fetchall() == [("ok",)]


@pytest.mark.only_on("sqlite")
async def test_a_full_disk_under_sqlite_is_a_clear_503_until_there_is_room(start, receiver):
    with small_disk(mebibytes=80) as folder:
        ballast = fill(folder, leaving=68 * 2**20)
        zajil = await subscribed(start, receiver, data_dir=folder)
        await fill_then_free(zajil, receiver, lambda: asyncio.to_thread(ballast.unlink), "disk is full")
        assert_whole(folder / "zajil.db")


@pytest.mark.only_on("sqlite")
async def test_sqlite_at_its_page_limit_is_a_clear_503_until_there_is_room(start, receiver, tmp_path):
    """The same error as a full disk gives, for machines where nothing can be mounted."""
    zajil = await subscribed(start, receiver)
    await zajil.sql("PRAGMA max_page_count = 300")
    await fill_then_free(zajil, receiver, lambda: zajil.sql("PRAGMA max_page_count = 1000000"), "disk is full")
    assert_whole(tmp_path / "data/zajil.db")


@on_postgres
async def test_a_full_disk_under_postgres_is_a_clear_503_until_there_is_room(start, receiver):
    with PostgresServer() as postgres, small_disk(postgres.user) as folder:
        execute(postgres.url(), f"CREATE TABLESPACE small LOCATION '{folder}'")
        execute(postgres.url(), "ALTER DATABASE postgres SET default_tablespace = small")
        ballast = fill(folder, leaving=4 * 2**20)
        zajil = await subscribed(start, receiver, database_url=postgres.url())
        await fill_then_free(zajil, receiver, lambda: asyncio.to_thread(ballast.unlink), "No space left")
        checking = """CREATE EXTENSION amcheck; SELECT bt_index_check(c.oid, true) FROM pg_class c
            WHERE relnamespace = 'zajil'::regnamespace AND relkind = 'i'"""
        execute(postgres.url(), checking)
