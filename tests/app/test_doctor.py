"""`zajil doctor`."""

import json

import psycopg
import pytest

from tests.support.injected import FakeClock
from tests.support.mailbox import Mailbox
from tests.support.postgres import PostgresServer
from tests.support.process import SHARED_KEYS, run_zajil
from tests.support.programs import free_port
from zajil.app import doctor
from zajil.core.clock import Clock


async def findings(settings, clock=None, **changes):
    found = await doctor.examine(settings.model_copy(update=changes), clock or Clock())
    assert all(it.advice for it in found if it.level != "ok")
    return {it.subject: it for it in found}


async def levels(settings, *subjects, **changes):
    found = await findings(settings, **changes)
    return [found[subject].level for subject in subjects]


async def test_it_tells_a_sound_installation_from_each_fault_in_its_settings(start, receiver):
    zajil = await start(live=True)
    async with Mailbox(login=("zajil", "right")) as mailbox:
        smtp = f"smtp://zajil:%s@127.0.0.1:{mailbox.port}"
        settings = zajil.parts.settings.model_copy(update={"public_url": zajil.url, "smtp_url": smtp % "right"})
        assert await levels(settings, "schema", "keys", "clock", "workers", "transactions", "mail") == ["ok"] * 6
        assert "no TLS" in (await findings(settings))["public URL"].fact
        wrong = {"smtp_url": smtp % "wrong", "public_url": receiver.url, "master_key": "x" * 32}
        assert await levels(settings, "mail", "public URL", "keys", **wrong) == ["problem"] * 3
        assert not mailbox.offered
    unset = {"smtp_url": None, "public_url": f"http://127.0.0.1:{free_port()}", "operator_key": "x" * 32}
    assert await levels(settings, "mail", "public URL", "keys", **unset) == ["warning"] * 3
    await zajil.stop()
    assert await levels(settings, "workers", smtp_url=None) == ["problem"]


async def test_it_finds_that_the_clock_has_stepped_back(zajil):
    tomorrow = zajil.clock.now() + 86_400 * 10**6
    await zajil.sql("DELETE FROM clock")
    await zajil.sql(f"INSERT INTO clock (id, reached, wall) VALUES (1, {tomorrow}, {tomorrow})")
    assert "reset-clock" in (await findings(zajil.parts.settings))["clock"].advice


@pytest.mark.only_on("sqlite")
async def test_it_finds_what_is_amiss_on_a_postgres_server(start, monkeypatch):
    monkeypatch.setattr(doctor, "LONG_TRANSACTION_SECONDS", 0)
    with PostgresServer(settings={"max_connections": 17}) as server:
        url, elsewhen = server.new_database(), FakeClock()
        zajil = await start(database_url=url, role="api")
        elsewhen.advance(3600)
        with psycopg.connect(url, application_name="report") as other:
            other.execute("SELECT 1")
            found = await findings(zajil.parts.settings, elsewhen)
        assert "fsync is off" in found["database"].fact and "(report)" in found["transactions"].fact
        assert [found[it].level for it in ("connections", "clock", "workers")] == ["warning", "warning", "problem"]
        empty = await findings(zajil.parts.settings, database_url=server.new_database())
        assert empty["schema"].advice == "Run zajil migrate."
        await zajil.stop()
    assert await levels(zajil.parts.settings, "database") == ["problem"]


def test_the_command_creates_nothing_and_exits_with_1_on_a_problem(tmp_path):
    done = run_zajil("doctor", "--json", cwd=tmp_path, **SHARED_KEYS)
    assert done.returncode == 1 and "There is no database" in json.loads(done.stdout)[0]["advice"]
    assert not list(tmp_path.iterdir())
