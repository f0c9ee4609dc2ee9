"""Data stored by a release opens, whole, in every later one."""

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory

from tests.release import features, saved
from tests.support.injected import FakeClock
from zajil.core.clock import SECOND
from zajil.db import partitions
from zajil.db.engines.schema import MIGRATIONS, VERSION_TABLE, revisions
from zajil.db.tables import metadata
from zajil.verify import SCHEMES, verify

# The saved endpoints name ports on which nothing of these tests listens.
pytestmark = pytest.mark.no_worker

RELEASED = sorted({file.name.partition(".")[0] for file in saved.DATABASES.iterdir()})


def known_part(answer, released):
    """Leave out of an answer the fields that were added after the release."""
    if isinstance(answer, dict) and isinstance(released, dict):
        return {name: known_part(value, released[name]) for name, value in answer.items() if name in released}
    if isinstance(answer, list) and isinstance(released, list) and len(answer) == len(released):
        return list(map(known_part, answer, released))
    return answer


@pytest.fixture
async def restored(revision, engine, start, request, tmp_path):
    """A Zajil on the saved database, at the time when it was saved, and the facts that were saved with it."""
    facts, url = saved.facts_of(revision, engine), None
    if engine == "sqlite":
        saved.restore_sqlite(revision, tmp_path / "data")
    else:
        saved.restore_postgres(revision, url := request.getfixturevalue("postgres").new_database())
    clock = FakeClock()
    clock.time = facts["now"]
    return await start(database_url=url, clock=clock, public_url="https://hooks.example.com"), facts


@pytest.mark.parametrize("revision", RELEASED)
async def test_a_released_database_reads_the_same_and_finishes_its_work(restored, receiver, revision):
    zajil, facts = restored
    clock = zajil.clock

    assert await saved.publish_under_a_key(zajil) == facts["receipt"]
    for path, released in facts["answers"].items():
        assert known_part(await zajil.get(path), released) == released, path
    await zajil.call("GET", "/accounts/acme", key=facts["viewer_key"])
    # Format 0001 remembered GitHub's requests under a name that no longer counts, as the changelog says.
    if revision != "0001":
        await saved.send_in(zajil, facts["source_id"])
    assert len((await zajil.get("/accounts/acme/events"))["data"]) == len(
        facts["answers"]["/accounts/acme/events"]["data"]
    )

    # Set in the table, since through the API a new origin would clear the credentials that are checked below.
    await zajil.sql(f"UPDATE endpoints SET url = '{receiver.url}?' || id WHERE account_id = 'acme'")
    await zajil.patch("/endpoints/rolchat", enabled=True)
    await zajil.post("/accounts/acme/deliveries/replay")
    await zajil.advance(120)

    unfinished = [each for path, each in facts["answers"].items() if each.get("status") in ("pending", "held", "dead")]
    assert {each["status"] for each in unfinished} == {"pending", "held", "dead"}
    assert sorted(each.body.decode() for each in receiver.requests) == sorted(d["request_body"] for d in unfinished)
    for each in receiver.requests:
        profile = each.target.partition("?")[2]
        verify(
            SCHEMES[profile], each.body, each.headers, secrets=[facts["secrets"][profile]], now=clock.now() // SECOND
        )
        assert (each.headers["X-Token"], each.headers["Authorization"]) == (
            "a-private-value",
            "Basic dXNlcjpwYXNzd29yZA==",
        )


@pytest.mark.parametrize("revision", RELEASED[1:])
async def test_what_was_stored_with_the_second_schemas_features_still_works(restored, receiver):
    zajil, facts = restored
    await features.check(zajil, receiver, facts["features"])


def test_the_first_release_is_saved_and_its_migration_is_kept():
    assert "0001" in RELEASED
    assert set(RELEASED) <= set(revisions())


async def test_the_migrations_build_the_schema_that_the_code_describes(zajil):
    of_partitions = {"kept", *(f"{it}_{part}" for it in partitions.TABLES for part in ("kept", "recent", "default"))}

    retired = {
        name for it in ScriptDirectory(MIGRATIONS).walk_revisions() for name in getattr(it.module, "retired", ())
    }

    def is_described(name, kind, parents):
        table = parents.get("table_name")
        return name not in of_partitions and retired.isdisjoint([name, f"{table}.{name}", f"{table}:{name}"])

    def differences(conn):
        options = {"version_table": VERSION_TABLE, "include_name": is_described}
        return compare_metadata(MigrationContext.configure(conn, opts=options), metadata)

    assert await zajil.db.read(differences) == []
