"""The master key changes beside running servers, and a step that would leave one unable to read is refused."""

import asyncio

import psycopg
import pytest
from sqlalchemy import insert
from standardwebhooks import Webhook

from tests.db.tools.kit import NEW_KEY, every_row, fill_every_table, settings_of
from tests.engine.queue.kit import refusal
from tests.support.postgres import execute
from tests.support.process import run_zajil
from tests.support.receiver import eventually
from tests.support.server import MASTER_KEY
from zajil.core.errors import ConfigError
from zajil.db import installation, master_keys, processes, tables
from zajil.db.tools import resealing
from zajil.db.tools.existing import look
from zajil.db.tools.rekeying import move_to_master_key
from zajil.infra.crypto import Vault

BEFORE = {"master_key": MASTER_KEY}
ADDED = {"master_key": MASTER_KEY, "other_master_keys": [NEW_KEY]}
SWAPPED = {"master_key": NEW_KEY, "other_master_keys": [MASTER_KEY]}
AFTER = {"master_key": NEW_KEY}
OLD, NEW = Vault(MASTER_KEY), Vault(NEW_KEY)

on_postgres = pytest.mark.only_on("postgres")


async def rekey(tmp_path, url, *flags):
    keys = {"ZAJIL_MASTER_KEY": NEW_KEY, "ZAJIL_OTHER_MASTER_KEYS": MASTER_KEY, "ZAJIL_DATA_DIR": tmp_path / "data"}
    done = await asyncio.to_thread(run_zajil, "rekey", *flags, cwd=tmp_path, ZAJIL_DATABASE_URL=url, **keys)
    assert "for-tests" not in done.stdout + done.stderr
    return done.returncode, done.stdout + done.stderr


@on_postgres
async def test_the_steps_work_only_in_their_order_and_everything_survives(start, receiver, tmp_path, database_url):
    first = await start(**BEFORE)
    await first.account()
    judge = Webhook((await first.endpoint(receiver.url, headers={"X-Token": "private"}))["secret"])
    key = (await first.post("/keys", role="viewer", account_id="acme"))["key"]
    creating = {"json": {"id": "other"}, "headers": {"Idempotency-Key": "once"}}
    created = await first.http.post("/accounts", **creating)
    token = await first.db.read(lambda conn: installation.token_vault(conn, OLD).seal("handed out"))

    async def move():
        return await move_to_master_key(settings_of(tmp_path, database_url=database_url, **SWAPPED))

    assert "Running processes lack this master key" in await refusal(start(**SWAPPED))
    second = await start(**ADDED)
    await first.stop()
    with pytest.raises(ConfigError, match="write under another master key"):
        await move()
    assert list(await second.db.read(master_keys.in_use)) == [OLD.key_id]

    third = await start(**SWAPPED)
    for keys in (BEFORE, AFTER):
        assert "which this process lacks" in await refusal(start(**keys))
    await third.endpoint(receiver.url, id="new")
    assert await second.db.read(every_row, second.parts.vault)
    await third.call("DELETE", "/endpoints/new")
    status, said = await rekey(tmp_path, database_url, "--check")
    assert (status, said.count("writes under"), "can go yet" in said) == (3, 2, True), said
    await second.stop()

    status, said = await rekey(tmp_path, database_url)
    assert (status, "ZAJIL_OTHER_MASTER_KEYS can go" in said) == (0, True), said
    last = await start(**AFTER)
    assert "Running processes lack this master key" in await refusal(start(**ADDED))
    await third.stop()

    await last.publish()
    await last.settle()
    [request] = receiver.requests
    assert judge.verify(request.body, dict(request.headers)) and request.headers["X-Token"] == "private"
    await last.call("GET", "/accounts/acme", key=key)
    assert (await last.http.post("/accounts", **creating)).json() == created.json()
    assert await last.db.read(lambda conn: installation.token_vault(conn, NEW).open(token)) == "handed out"
    assert [it.holds for it in await last.db.read(processes.running)] == [[NEW.key_id]]


async def test_every_sealed_column_moves_in_steps_that_wait_for_no_lock(zajil, tmp_path, database_url, monkeypatch):
    monkeypatch.setattr(resealing, "VALUES_PER_STEP", 2)
    monkeypatch.setattr(resealing, "_ROWS_SEARCHED_PER_STEP", 2)
    settings = settings_of(tmp_path, database_url=database_url, **SWAPPED)
    await zajil.db.write(fill_every_table, OLD, rows=6)
    before = await zajil.db.read(every_row, OLD)
    await zajil.db.write(lambda conn: conn.execute(insert(tables.secrets).values(("ep_z", 1, b"damaged"))).close())
    await zajil.stop()

    if database_url:
        with psycopg.connect(database_url) as other:
            other.execute("SELECT FROM zajil.accounts WHERE id = 'acme' FOR UPDATE")
            moving = asyncio.create_task(move_to_master_key(settings))
            later = "SELECT sealed FROM zajil.source_credentials LIMIT 1"
            await eventually(lambda: NEW.key_id_of(execute(database_url, later)[0][0]))
            assert len(await look(settings, master_keys.in_use)) == 2
        done = await moving
    else:
        done = await move_to_master_key(settings)

    assert (done.retired, done.damaged) == ([OLD.key_id], ["secrets.sealed is damaged in the row ep_z, 1"])

    def opened(conn):
        return every_row(conn, _OpeningDamage(NEW_KEY))

    after = await look(settings, opened)
    after["secrets"] = [row for row in after["secrets"] if row[0] != "ep_z"]
    assert after == before


class _OpeningDamage(Vault):
    def open(self, sealed):
        return "" if sealed == b"damaged" else super().open(sealed)


@on_postgres
async def test_a_process_that_was_away_while_its_key_was_retired_writes_nothing(start, tmp_path, database_url):
    away = await start(live=True, role="api", **ADDED)
    used = await away.db.read(master_keys.in_use)

    def keys_change_meanwhile(conn):
        conn.exec_driver_sql("UPDATE processes SET seen_at = 0")
        both = Vault(NEW_KEY, [MASTER_KEY])
        master_keys.begin_writing(conn, both, is_shared=True)
        # A process that began to write under the old key during a rekey, and has gone again, keeps that key in use.
        assert not master_keys.retire_others_if_unused(conn, both, {id: version + 1 for id, version in used.items()})
        for step in resealing.steps(conn, both):
            resealing.reseal(conn, step, both)
        assert master_keys.retire_others_if_unused(conn, both, used)
        processes.add(conn, processes.Process("new", "elsewhere", 1, "all", "", "", NEW.key_id, [NEW.key_id]))

    await away.db.write(keys_change_meanwhile)
    away.db.lease.lease_ends_at = 0

    refused = await away.http.post("/accounts", json={"id": "acme"})
    assert (refused.status_code, "master keys" in refused.text, "elsewhere" in refused.text) == (503, True, False)
    assert (await away.http.get(f"{away.url}/readyz")).status_code == 503
    execute(database_url, "DELETE FROM zajil.processes")
    await away.account()
    assert len(await away.db.read(master_keys.in_use)) == 2


@pytest.mark.only_on("sqlite")
async def test_on_sqlite_the_server_moves_to_its_new_key_by_itself(zajil, start, receiver, tmp_path):
    secret = (await zajil.endpoint(receiver.url, id="crm"))["secret"]
    await zajil.stop()

    swapped = await start(live=True, **SWAPPED)
    await eventually(lambda: swapped.db.read(master_keys.is_only_under, NEW))
    status, said = await rekey(tmp_path, None)
    assert (status, "ZAJIL_OTHER_MASTER_KEYS can go" in said) == (0, True), said
    await swapped.stop()

    assert "master key" in await refusal(start(**BEFORE))
    last = await start(**AFTER)
    await last.publish()
    await last.settle()
    [request] = receiver.requests
    assert Webhook(secret).verify(request.body, dict(request.headers))
