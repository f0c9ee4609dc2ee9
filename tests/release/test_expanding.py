"""Migrations expand first and contract a release later, so the release before each can go on using the database."""

import asyncio
import re
import shutil
from contextlib import contextmanager

import pytest
from alembic import command
from alembic.config import Config
from alembic.script import ScriptDirectory
from sqlalchemy import event, inspect

from tests.engine.queue.kit import refusal
from tests.manage.kit import use_every_table
from tests.release.next_release import AFTER_NEXT, NEXT, TODAY, adding, write_migration
from tests.support.pooler import pgbouncer
from tests.support.postgres import execute
from tests.support.process import run_zajil
from zajil.core.errors import ConfigError
from zajil.db.engines import indexes, schema
from zajil.db.engines.opening import connect, open_database
from zajil.db.tables import metadata
from zajil.db.tools.existing import look, open_existing, plan_of
from zajil.db.tools.rekeying import change_master_key
from zajil.infra.settings import Settings

LAST_WITH_A_PAUSE = "0003"


@pytest.fixture
def settings(engine, request, tmp_path):
    """Those of a database whose schema a test may change."""
    url = request.getfixturevalue("postgres").new_database() if engine == "postgres" else None
    return Settings(data_dir=tmp_path / "data", database_url=url)


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(schema.MIGRATIONS, tmp_path / "migrations")


@contextmanager
def as_the_release_in(folder):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(schema, "MIGRATIONS", folder)
        patch.setattr(schema, "latest", lambda: schema.revisions()[-1])
        patch.setattr(schema, "migrations", schema.migrations.__wrapped__)
        yield


def shape_of(conn):
    """Each table, column, index and constraint by name, with whatever about it running code may rely on."""
    inspector, shape = inspect(conn), {}
    for table in inspector.get_table_names():
        shape[table] = inspector.get_pk_constraint(table)["constrained_columns"]
        for it in inspector.get_columns(table):
            shape[f"{table}.{it['name']}"] = str(it["type"]), it["nullable"], it["default"]
        for find in (inspector.get_indexes, inspector.get_check_constraints, inspector.get_foreign_keys):
            shape |= {f"{table}:{it['name']}": None for it in find(table)}
    return shape


def breaches(conn, folder):
    """Run each migration that the rule covers, and return what it does that running code would not survive."""
    config = Config(attributes={"connection": conn})
    config.set_main_option("script_location", str(folder))
    if conn.dialect.name == "postgresql":
        conn.exec_driver_sql("CREATE SCHEMA zajil")
    command.upgrade(config, LAST_WITH_A_PAUSE)
    statements, found, retired, last_oldest = [], [], {}, LAST_WITH_A_PAUSE
    event.listen(conn, "before_cursor_execute", lambda _, __, statement, *rest: statements.append(statement))
    for script in reversed(list(ScriptDirectory(folder).iterate_revisions("head", LAST_WITH_A_PAUSE))):
        before, oldest = shape_of(conn), getattr(script.module, "oldest_code", script.revision)
        statements.clear()
        command.upgrade(config, script.revision)
        written = re.findall(r"\b(?:UPDATE|DELETE FROM|INSERT INTO)\s+(\w+)", "\n".join(statements), re.I)
        after = shape_of(conn)
        if not last_oldest <= oldest < script.revision:
            found.append(f"{script.revision} must name an earlier oldest_code, and none before {last_oldest}")
        found += [f"rewrites rows of {it}" for it in written if it in before and it != schema.VERSION_TABLE]
        for name in before.keys() | after.keys():
            table = re.split("[.:]", name)[0]
            # A partition follows its table.
            if table not in before or re.search("_(kept|recent|default)$", table):
                continue
            if name not in after:
                if min(retired.get(name, "9999"), retired.get(table, "9999")) > oldest:
                    found.append(f"drops {name}, which the code of {oldest} may use")
            elif name in before:
                found += [f"changes {name}"] * (before[name] != after[name])
            elif ":" in name:
                found.append(f"locks a table to add {name}")
            elif after[name][1:] == (False, None):
                found.append(f"adds {name}, which older inserts cannot leave out")
        retired |= dict.fromkeys(getattr(script.module, "retired", ()), script.revision)
        last_oldest = oldest
    return sorted(found + [f"adds the unique index {it.name}" for it in indexes.missing(conn) if it.unique])


async def test_every_migration_keeps_the_rule_and_one_that_does_not_is_noticed(settings, folder):
    revisions = (f"{int(TODAY) + step:04}" for step in range(1, 9))

    def then(*statements, **declared):
        write_migration(folder, revision := next(revisions), *statements, **declared)
        return revision

    # An expansion, and the contraction that follows it, are both within the rule.
    table = 'op.create_table("regions", sa.Column("id", sa.Text, nullable=False, index=True))'
    first = then(adding("events"), table, retired=("accounts.locale",), oldest_code=TODAY)
    then('op.drop_column("accounts", "locale")', oldest_code=first)
    then('op.drop_column("accounts", "name")', retired=("accounts.name",), oldest_code=first)
    then(
        'op.create_index("by_url", "endpoints", ["url"])', 'op.execute("UPDATE queue SET step = 0")', oldest_code=first
    )
    expected = [f"drops accounts.name, which the code of {first} may use", "locks a table to add endpoints:by_url"]
    expected.append("rewrites rows of queue")
    if settings.on_postgres:
        then(
            adding("sources", "nullable=False"),
            'op.alter_column("audit", "target", type_=sa.String(9))',
            oldest_code=first,
        )
        expected += ["adds sources.region, which older inserts cannot leave out", "changes audit.target"]
    expected.append(f"{then(oldest_code=None)} must name an earlier oldest_code, and none before {first}")

    db = await connect(settings)
    try:
        # Today's migrations come first, so a breach in one of them is a line too many here.
        assert await db.restructure(lambda conn: breaches(conn, folder)) == sorted(expected)
    finally:
        await db.close()


async def test_this_release_works_on_a_schema_that_has_only_grown_and_no_further(settings, folder, start, receiver):
    async def migrate():
        with as_the_release_in(folder):
            plan = await plan_of(settings)
            await (await open_database(settings)).close()
        return plan

    zajil = await start(database_url=settings.database_url)
    await zajil.account()
    await zajil.endpoint(receiver.url)
    await zajil.publish()
    await zajil.settle()
    if not settings.on_postgres:
        await zajil.stop()
    write_migration(folder, NEXT, *map(adding, metadata.tables))
    plan = await migrate()
    assert ([it.revision for it in plan.migrations], plan.needs_pause, plan.shut_out) == ([NEXT], False, [])

    if not settings.on_postgres:
        zajil = await start(migrate=False)
    await zajil.db.align(zajil.clock)
    await use_every_table(zajil, receiver)

    write_migration(folder, AFTER_NEXT, oldest_code=NEXT)
    if settings.on_postgres:
        with pytest.raises(ConfigError, match=r"could not use schema .* pid \d+ on"):
            await migrate()
    await zajil.stop()
    with pytest.raises(ConfigError, match="newer Zajil"):
        await change_master_key(settings, "k" * 32)
    await migrate()
    assert "from a newer Zajil" in await refusal(start(database_url=settings.database_url))


async def test_a_missing_index_is_pending_and_only_built_where_migrating_is_allowed(settings, start, request):
    with pytest.raises(ConfigError, match="Run zajil migrate"):
        await open_database(settings.model_copy(update={"migrate": False}))
    zajil = await start(database_url=settings.database_url)
    for name in ("accounts_deleted", "deliveries_dead"):
        await zajil.sql(f"DROP INDEX {name}")
    await zajil.stop()
    assert "Run zajil migrate" in await refusal(start(database_url=settings.database_url, migrate=False))
    assert (await plan_of(settings)).indexes == ["accounts_deleted", "deliveries_dead"]

    if settings.on_postgres:
        with pgbouncer(request.getfixturevalue("postgres"), settings.database_url) as url:
            await (await start(database_url=url)).stop()
        on_each = "SELECT count(*) FROM pg_indexes WHERE indexdef ~ 'finished_at.*outcome = 0' GROUP BY tablename"
        assert set(execute(settings.database_url, on_each)) == {(1,)}
    else:
        await (await open_existing(settings)).close()
    assert await look(settings, indexes.missing) == []


@pytest.mark.only_on("sqlite")
def test_the_check_says_that_an_earlier_releases_database_needs_a_pause(first_release, tmp_path):
    before = first_release.dump()
    checked = run_zajil("migrate", "--check", "--data-dir", "data", cwd=tmp_path)
    assert (checked.returncode, "needs a pause" in checked.stdout, first_release.dump()) == (4, True, before)

    assert run_zajil("migrate", "--data-dir", "data", cwd=tmp_path, ZAJIL_MIGRATE="false").returncode == 0
    checked = run_zajil("migrate", "--check", "--data-dir", "data", cwd=tmp_path)
    assert (checked.returncode, checked.stdout) == (0, f"Nothing is pending. The database has schema {TODAY}.\n")


@pytest.mark.only_on("postgres")
async def test_a_migration_of_two_tables_gets_past_transactions_that_take_them_the_other_way(settings, folder, start):
    db, is_over = (await start(database_url=settings.database_url)).db, False

    def take_both(conn):
        for statement in ("SELECT FROM queue", "SELECT pg_sleep(0.02)", "SELECT FROM events"):
            conn.exec_driver_sql(statement)

    async def keep_taking(transact):
        while not is_over:
            await transact(take_both)

    load = asyncio.gather(*map(keep_taking, (db.read, db.write) * 2))
    write_migration(folder, NEXT, adding("events"), adding("queue"))
    try:
        with as_the_release_in(folder):
            await (await open_database(settings)).close()
    finally:
        is_over = True
        await load
    assert await db.read(schema.current_revision) == NEXT
