"""Fixtures for real parts. A test that takes `zajil`, `start` or `database_url` runs on both databases."""

import asyncio
import gc
import shutil
import signal
from concurrent.futures import ThreadPoolExecutor
from contextlib import AsyncExitStack
from random import Random

import pytest
import uvloop
from hypothesis import HealthCheck
from hypothesis import settings as hypothesis_settings

from tests.support.brokers import one_for_the_run
from tests.support.injected import FakeClock, StubResolver
from tests.support.postgres import PostgresServer, execute
from tests.support.receiver import RecordingReceiver
from tests.support.server import MASTER_KEY, OPERATOR_KEY, Harness
from zajil.app import open_gateway
from zajil.db.engines.opening import open_database
from zajil.db.tables import metadata
from zajil.infra.settings import Settings, load_profiles

hypothesis_settings.register_profile(
    "zajil", derandomize=True, database=None, deadline=None, suppress_health_check=[HealthCheck.too_slow]
)
hypothesis_settings.load_profile("zajil")

# A shell that starts the tests in the background has them ignore Ctrl-C, and their commands would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)


def pytest_asyncio_loop_factories(config, item):
    return {"uvloop": uvloop.new_event_loop}


def pytest_configure(config):
    config.addinivalue_line("markers", "no_worker: new deliveries stay in the queue until the test calls `settle`")


def pytest_collection_finish(session):
    # Each full collection would otherwise walk every module and collected test, which takes longer than most tests.
    gc.freeze()
    gc.set_threshold(20_000)


def pytest_generate_tests(metafunc):
    if "engine" in metafunc.fixturenames:
        only = metafunc.definition.get_closest_marker("only_on")
        metafunc.parametrize("engine", only.args if only else ("sqlite", "postgres"))


@pytest.fixture(scope="session")
def postgres():
    with PostgresServer() as server:
        yield server


@pytest.fixture(scope="session")
def kafka(tmp_path_factory):
    """Every test shares it, so one that kills a broker starts a `KafkaServer` of its own. So too for RabbitMQ."""
    from tests.support.kafka import KafkaServer

    with one_for_the_run(KafkaServer, tmp_path_factory) as server:
        yield server


@pytest.fixture(scope="session")
def rabbitmq(tmp_path_factory):
    from tests.support.rabbitmq import RabbitServer

    with one_for_the_run(RabbitServer, tmp_path_factory) as server:
        yield server


@pytest.fixture(scope="session")
def reused_postgres_url(postgres):
    return postgres.new_database()


@pytest.fixture(scope="session")
def migrated_sqlite_file(tmp_path_factory):
    """Copying it takes a fraction of the time that migrating a new file does."""
    settings = Settings(data_dir=tmp_path_factory.mktemp("migrated"), database_url=None)

    async def migrate():
        await (await open_database(settings)).close()

    with ThreadPoolExecutor(1) as thread:
        thread.submit(asyncio.run, migrate()).result()
    return settings.sqlite_path


@pytest.fixture
def database_url(engine, request):
    """A database with nothing in it. It is `None` for SQLite, which lives in the test's own data directory."""
    if engine == "sqlite":
        return None
    # Emptied rather than made anew, which would take longer than most tests. To change a schema, make your own.
    url = request.getfixturevalue("reused_postgres_url")
    if execute(url, "SELECT to_regnamespace('zajil')") != [(None,)]:
        ranges = "SELECT tablename FROM pg_tables WHERE schemaname = 'zajil' AND tablename ~ '_[0-9]+$'"
        dropping = [f"DROP TABLE zajil.{name}" for (name,) in execute(url, ranges)]
        execute(url, ";".join([*dropping, *(f"DELETE FROM zajil.{name}" for name in metadata.tables)]))
    return url


@pytest.fixture
async def start(database_url, tmp_path, request):
    """Start a Zajil in `--dev` mode. Call it again for a restart or, on PostgreSQL, a second process.

    New deliveries go at once by direct dispatch, as in production, unless the test is marked `no_worker`. The clock
    stands still, and claims, recording and jobs wait for `settle`. With `live`, those run by themselves too.
    `toml` is the text of a `zajil.toml` with profiles, and other keywords are settings.
    """
    async with AsyncExitStack() as everything:
        shared_clock, driven_by_hand = FakeClock(), []

        async def start(*, live=False, traced=False, toml="", clock=None, chance=None, **settings):
            (tmp_path / "zajil.toml").write_text(toml)
            defaults = {"port": 0, "dev": True, "data_dir": tmp_path / "data", "database_url": database_url}
            keys = {"master_key": MASTER_KEY, "operator_key": OPERATOR_KEY}
            settings, resolver = Settings(**(defaults | keys | settings)), StubResolver()
            if not (settings.database_url or settings.data_dir.exists()):
                settings.data_dir.mkdir(mode=0o700, parents=True)
                shutil.copy(request.getfixturevalue("migrated_sqlite_file"), settings.sqlite_path)
            running = await everything.enter_async_context(AsyncExitStack())
            gateway = await running.enter_async_context(
                open_gateway(
                    settings,
                    load_profiles(tmp_path / "zajil.toml"),
                    clock=clock or (None if live else shared_clock),
                    chance=chance or Random(1),
                    resolver=resolver,
                    background=live,
                    traced=traced,
                )
            )
            harness = Harness(gateway, resolver, stop=running.aclose)
            if not live:
                driven_by_hand.append(harness)
                harness.peers = driven_by_hand
            if request.node.get_closest_marker("no_worker"):
                harness.hold()
            elif settings.role != "api":
                harness.resume()
            # So that a receiver that hangs does not hold up the end of the test.
            running.push_async_callback(gateway.dispatcher.stop, grace_seconds=0)
            running.push_async_callback(harness.http.aclose)
            return harness

        yield start


@pytest.fixture
async def zajil(start):
    """A Zajil whose clock stands still, with the account `acme`."""
    harness = await start()
    await harness.account()
    return harness


@pytest.fixture
async def receiver():
    async with RecordingReceiver() as recording:
        yield recording
