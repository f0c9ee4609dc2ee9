"""After a rekey, however it ended, the database is under one key and the operator has that key."""

import asyncio
import signal
import stat
import subprocess
import sys

import psycopg
import pytest
from sqlalchemy import insert
from standardwebhooks import Webhook

from tests.db.tools.kit import NEW_KEY, every_row, fill_every_table, settings_of
from tests.support.process import environment, run_zajil
from tests.support.server import MASTER_KEY
from zajil.core.errors import ConfigError
from zajil.db import tables
from zajil.db.engines.opening import open_database
from zajil.db.engines.postgres import Postgres
from zajil.db.tools.rekeying import change_master_key
from zajil.db.tools.resealing import VALUES_PER_STEP
from zajil.db.tools.servers import refuse_if_serving
from zajil.infra.crypto import Vault


async def read_under(key, settings):
    db = await open_database(settings)
    try:
        return await db.read(every_row, Vault(key))
    finally:
        await db.close()


async def test_every_sealed_value_moves_to_the_new_key_or_none_does(zajil, tmp_path, database_url):
    settings, vault = settings_of(tmp_path, database_url=database_url, master_key=MASTER_KEY), zajil.parts.vault
    await zajil.db.write(fill_every_table, vault, rows=6)
    many = [{"endpoint_id": f"ep_{n // 7}", "number": n, "sealed": vault.seal(str(n))} for n in range(VALUES_PER_STEP)]
    await zajil.db.write(lambda conn: conn.execute(insert(tables.secrets), many).close())
    before = await zajil.db.read(every_row, vault)
    await zajil.db.write(lambda conn: conn.execute(insert(tables.secrets).values(("ep_z", 1, b"damaged"))).close())
    await zajil.stop()

    with pytest.raises(ConfigError, match=r"secrets.sealed is damaged in the row ep_z, 1"):
        await change_master_key(settings, NEW_KEY)
    db = await open_database(settings)
    await db.write(lambda conn: conn.exec_driver_sql("DELETE FROM secrets WHERE endpoint_id = 'ep_z'").close())
    await db.close()
    assert await read_under(MASTER_KEY, settings) == before

    assert (await change_master_key(settings, NEW_KEY)).resealed > VALUES_PER_STEP
    assert (await change_master_key(settings, NEW_KEY)).resealed is None
    assert await read_under(NEW_KEY, settings) == before
    assert not list(tmp_path.glob("data/master.key*"))


async def test_rekey_is_refused_beside_a_server_under_a_wrong_key_and_on_a_newer_schema(
    start, tmp_path, engine, request
):
    url = request.getfixturevalue("postgres").new_database() if engine == "postgres" else None

    async def is_refused(words, *, old=MASTER_KEY, new=NEW_KEY):
        with pytest.raises(ConfigError, match=words):
            await change_master_key(settings_of(tmp_path, database_url=url, master_key=old), new)

    await is_refused("no database at|No Zajil has run")
    zajil = await start(database_url=url)
    await is_refused("Another Zajil")
    await zajil.stop()
    await is_refused("set ZAJIL_NEW_MASTER_KEY", new=None)
    await is_refused("ZAJIL_MASTER_KEY must hold the key", old="w" * 32)
    await is_refused(r"master\.key must hold the key", old=None, new=None)
    assert not list(tmp_path.glob("data/master.key*"))

    zajil = await start(database_url=url)
    await zajil.sql("UPDATE zajil_version SET version_num = '9999'")
    await zajil.stop()
    await is_refused("newer Zajil")


@pytest.mark.only_on("postgres")
@pytest.mark.no_worker
async def test_the_command_takes_both_keys_from_the_environment_and_prints_neither(
    zajil, start, receiver, tmp_path, database_url, documented
):
    endpoint = await zajil.endpoint(receiver.url, headers={"X-Token": "private"})
    await zajil.publish()
    await zajil.stop()
    variables = {"ZAJIL_DATABASE_URL": database_url, "ZAJIL_MASTER_KEY": MASTER_KEY}

    short = run_zajil("rekey", cwd=tmp_path, ZAJIL_NEW_MASTER_KEY="short", **variables)
    done = run_zajil(*documented("rekey"), cwd=tmp_path, ZAJIL_NEW_MASTER_KEY=f" {NEW_KEY}\n", **variables)

    assert (short.returncode, short.stderr) == (1, "zajil: ZAJIL_NEW_MASTER_KEY must have 32 characters or more.\n")
    assert done.returncode == 0 and "Set ZAJIL_MASTER_KEY" in done.stdout, done.stderr
    assert "for-tests" not in done.stdout + done.stderr
    with pytest.raises(ConfigError, match="master key"):
        await start()
    await (await start(master_key=NEW_KEY)).settle()
    [request] = receiver.requests
    assert Webhook(endpoint["secret"]).verify(request.body, dict(request.headers))
    assert request.headers["X-Token"] == "private"


@pytest.mark.only_on("postgres")
async def test_behind_a_pooler_a_live_server_is_told_from_an_idle_connection(start, postgres, database_url):
    async def look(url):
        db = await Postgres.open(url)
        try:
            await db.write(refuse_if_serving, pooled=True)
        except ConfigError:
            return "serving"
        finally:
            await db.close()
        return "stopped"

    # The quietest kind of server, and the kind of connection that a pooler keeps after one has stopped.
    await start(live=True, role="api")
    with psycopg.connect(postgres.url(), application_name="zajil"):
        assert await asyncio.gather(look(database_url), look(postgres.url())) == ["serving", "stopped"]


# A key's file is renamed into place, then its folder is opened to be synced: a moment on each side of the change.
KILLED_AT_A_MOMENT = """
import os, signal, sys
import typer
from zajil.cli.data_care import rekey

moments = iter(range(int(sys.argv.pop()), 0, -1))

def watch(event, arguments):
    if (event == "os.rename" or (event == "open" and str(arguments[0]) == "data")) and next(moments) == 1:
        os.kill(os.getpid(), signal.SIGKILL)

sys.addaudithook(watch)
typer.run(rekey)
"""
BEFORE_THE_COMMIT, AFTER_THE_COMMIT, BEFORE_THE_SWAP = 2, 3, 5


@pytest.mark.only_on("sqlite")
async def test_a_killed_rekey_is_survived_by_the_next_start_and_finished_by_the_next_run(start, receiver, tmp_path):
    zajil = await start(master_key=None)
    await zajil.account()
    judge = Webhook((await zajil.endpoint(receiver.url))["secret"])
    await zajil.stop()
    data, keys = tmp_path / "data", []

    for moment, run_again, key_changes in [
        (BEFORE_THE_COMMIT, False, False),
        (BEFORE_THE_COMMIT, True, True),
        (AFTER_THE_COMMIT, False, True),
        (BEFORE_THE_SWAP, True, True),
    ]:
        keys.append((data / "master.key").read_text())
        command = [sys.executable, "-c", KILLED_AT_A_MOMENT, "--data-dir", "data", str(moment)]
        killed = await asyncio.to_thread(subprocess.run, command, cwd=tmp_path, env=environment())
        assert killed.returncode == -signal.SIGKILL
        if run_again:
            await change_master_key(settings_of(tmp_path), None)

        zajil = await start(master_key=None)
        await zajil.publish(data=moment)
        await zajil.settle()
        await zajil.stop()
        request = receiver.requests.pop()
        assert judge.verify(request.body, dict(request.headers))["data"] == moment
        assert ((data / "master.key").read_text() != keys[-1]) == key_changes

    assert not (data / "master.key.next").exists()
    assert {file.read_text() for file in data.glob("master.key.retired-*")} == set(keys)
    assert {stat.S_IMODE(file.stat().st_mode) for file in data.glob("master.key*")} == {0o600}


@pytest.mark.only_on("sqlite")
async def test_a_chosen_key_replaces_a_generated_one_in_its_file(start, tmp_path):
    await (await start(master_key=None)).stop()
    old_key = (tmp_path / "data" / "master.key").read_text()

    rekeyed = await change_master_key(settings_of(tmp_path), NEW_KEY)

    assert ((tmp_path / "data" / "master.key").read_text(), rekeyed.retired.read_text()) == (f"{NEW_KEY}\n", old_key)
    assert (await (await start(master_key=NEW_KEY)).account())["id"] == "acme"
