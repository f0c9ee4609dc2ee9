"""A SQLite install carries on in PostgreSQL, or the target is plainly unfinished."""

import asyncio
from itertools import pairwise

import pytest
from sqlalchemy import update
from standardwebhooks import Webhook

from tests.db.tools.kit import every_row, fill_every_table, settings_of
from tests.support.postgres import execute
from tests.support.process import run_zajil
from zajil.core.clock import DAY
from zajil.core.errors import ConfigError
from zajil.db import tables
from zajil.db.engines.opening import open_database
from zajil.db.tools.copying import BYTES_PER_BATCH, ROWS_PER_BATCH, copy_to_postgres

pytestmark = pytest.mark.only_on("sqlite")


@pytest.fixture
def target(postgres):
    return postgres.new_database()


@pytest.fixture
def copy(tmp_path, target):
    return lambda on_progress=lambda *_: None: copy_to_postgres(settings_of(tmp_path), target, on_progress)


async def test_pending_retries_are_finished_in_postgresql_under_the_same_secrets(
    start, receiver, tmp_path, target, documented
):
    generated_keys = {"master_key": None, "operator_key": None, "data_dir": tmp_path / "zajil-data"}
    old = await start(**generated_keys)
    await old.account()
    url = receiver.url.replace("//", "//user:password@")
    endpoint = await old.endpoint(url, headers={"X-Token": "private"}, ordered=True)
    viewer = await old.post("/keys", role="viewer", account_id="acme")
    events = [{"type": "order.paid", "data": n, "ordering_key": "line", "idempotency_key": f"k{n}"} for n in range(3)]
    receipts = await old.publish_batch(events)
    receiver.answer = 503
    await old.settle()
    [failed] = receiver.requests
    await old.stop()

    done = await asyncio.to_thread(run_zajil, *documented("copy-to")[:-1], target, cwd=tmp_path)

    assert done.returncode == 0, done.stderr
    assert "3  queue" in done.stdout and "same count" in done.stdout
    new = await start(**generated_keys, database_url=target)
    receiver.answer = 200
    await new.settle()
    assert len(receiver.requests) == 1, "the retry keeps its place in the schedule"
    await new.advance(6)
    retried = receiver.requests[1:]
    assert [Webhook(endpoint["secret"]).verify(it.body, dict(it.headers))["data"] for it in retried] == [0, 1, 2]
    assert retried[0].body == failed.body
    assert (retried[0].headers["X-Token"], retried[0].headers["Authorization"]) == (
        "private",
        failed.headers["Authorization"],
    )
    first = await new.delivery(event_id=receipts[0]["id"], key=viewer["key"])
    assert [attempt["status_code"] for attempt in first["attempts"]] == [503, 200]
    assert await new.publish_batch(events) == receipts


async def test_every_value_of_every_table_arrives_in_bounded_batches(zajil, copy, target, tmp_path):
    await zajil.db.write(fill_every_table, zajil.parts.vault, rows=5)
    large = update(tables.payloads).values(data=b"x" * (BYTES_PER_BATCH // 2))
    await zajil.db.write(lambda conn: conn.execute(large).close())
    await zajil.sql(
        f"""WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < {ROWS_PER_BATCH})
        INSERT INTO seen SELECT 'acme', i, {DAY} FROM n"""
    )
    before = await zajil.db.read(every_row)
    await zajil.stop()
    progress = [(0, None)]

    counts = await copy(lambda *told: progress.append(told))

    copied = await open_database(settings_of(tmp_path, database_url=target))
    assert await copied.read(every_row) == before
    await copied.close()
    assert counts == {table: len(rows) for table, rows in before.items()}
    assert progress[-1] == (sum(counts.values()),) * 2
    batches = [after - done for (done, _), (after, _) in pairwise(progress)]
    assert max(batches) == ROWS_PER_BATCH and (2, 2, 1) in zip(batches, batches[1:], batches[2:], strict=False)
    numbering = "INSERT INTO zajil.outbox (account_id, type, data) VALUES ('acme', 'a.b', '1') RETURNING id"
    assert execute(target, numbering) == [(6,)]


async def test_no_server_starts_on_a_copy_that_did_not_finish_and_running_it_again_mends_it(zajil, start, copy, target):
    event = await zajil.publish()
    await zajil.stop()

    def cut_the_connection(*_):
        ending = "SELECT pg_terminate_backend(pid, 10000) FROM pg_stat_activity WHERE datname = current_database()"
        execute(target, f"{ending} AND pid <> pg_backend_pid()")

    def add_a_row(*_):
        execute(target, "INSERT INTO zajil.seen VALUES ('acme', 'stray', 0) ON CONFLICT DO NOTHING")

    for mishap, words in [(cut_the_connection, "did not finish"), (add_a_row, "seen has 0 rows in SQLite, but 1")]:
        with pytest.raises(ConfigError, match=words):
            await copy(mishap)
        assert execute(target, "SELECT id FROM zajil.accounts") == []
        with pytest.raises(ConfigError, match="copy-to"):
            await start(database_url=target)

    execute(target, "DELETE FROM zajil.seen")
    await copy()
    assert (await (await start(database_url=target)).get(f"/events/{event['id']}"))["type"] == "order.paid"


async def test_a_copy_that_could_lose_or_mix_data_is_refused(zajil, start, copy, target, tmp_path):
    with pytest.raises(ConfigError, match="Another Zajil is using"):
        await copy()
    assert execute(target, "SELECT to_regnamespace('zajil')") == [(None,)]
    await zajil.stop()

    other = await start(database_url=target)
    await other.account("globex")
    await other.stop()
    with pytest.raises(ConfigError, match="already holds"):
        await copy()
    other = await start(database_url=target)
    assert [account["id"] for account in (await other.get("/accounts"))["data"]] == ["globex"]

    execute(target, "UPDATE zajil.zajil_version SET version_num = '9999'")
    with pytest.raises(ConfigError, match="newer Zajil"):
        await copy()
    assert execute(target, "SELECT version_num FROM zajil.zajil_version") == [("9999",)]

    zajil = await start()
    await zajil.sql("UPDATE zajil_version SET version_num = '9998'")
    await zajil.stop()
    for settings, url, words in [
        (settings_of(tmp_path), target, "newer Zajil .schema 9998"),
        (settings_of(tmp_path), "copy.db", "postgresql://"),
        (settings_of(tmp_path, database_url=target), target, "copies from SQLite"),
        (settings_of(tmp_path / "mistyped"), target, "no database at"),
    ]:
        with pytest.raises(ConfigError, match=words):
            await copy_to_postgres(settings, url, print)
    assert not (tmp_path / "mistyped").exists()
