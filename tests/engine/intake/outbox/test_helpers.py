"""`zajil.outbox` and docs/outbox.md, used by a role that has only the rights which that page grants."""

import json
import re
import subprocess
import sys
from pathlib import Path

import psycopg
import pytest
from sqlalchemy import NullPool, create_engine
from sqlalchemy.ext.asyncio import AsyncSession, create_async_engine
from sqlalchemy.orm import Session

from tests.support.postgres import execute
from tests.support.programs import ROOT
from zajil import outbox

pytestmark = pytest.mark.only_on("postgres")

PAGE = (ROOT / "docs" / "outbox.md").read_text()
# Unpacking fails when a snippet is added without a test.
PLAIN_SQL, GRANT, PSYCOPG = re.findall(r"^```\w*\n(.*?)^```", PAGE, re.M | re.S)

AWKWARD = {"id": 1234567890123456789, "text": "'; -- %s %(data)s :type \\ \0 \ud83d زاجل"}


@pytest.fixture
def shop_url(zajil, database_url):
    execute(database_url, "CREATE ROLE shop LOGIN; CREATE TABLE public.orders (id int); GRANT ALL ON orders TO shop")
    execute(database_url, GRANT)
    yield database_url.replace("zajil@", "shop@")
    execute(database_url, "DROP TABLE orders; DROP OWNED BY shop; DROP ROLE shop")


def with_driver(url, driver):
    return url.replace("postgresql://", f"postgresql+{driver}://")


async def published(zajil, columns="data"):
    await zajil.run_jobs()
    return await zajil.sql(f"SELECT {columns} FROM events JOIN payloads ON event_id = id ORDER BY id")


async def test_each_helper_publishes_on_a_commit_and_nothing_on_a_rollback(zajil, shop_url):
    engine = create_engine(with_driver(shop_url, "psycopg"), poolclass=NullPool)
    for publish, opening in [
        (outbox.publish_sqlalchemy, Session(engine)),
        (outbox.publish_sqlalchemy, engine.connect()),
        (outbox.publish_psycopg, psycopg.connect(shop_url)),
    ]:
        with opening as transaction:
            publish(transaction, "acme", "rolled.back", None)
            transaction.rollback()
            publish(transaction, "acme", "committed", AWKWARD)
            transaction.commit()
    async_engine = create_async_engine(with_driver(shop_url, "asyncpg"), poolclass=NullPool)
    for publish, opening in [
        (outbox.apublish_sqlalchemy, AsyncSession(async_engine)),
        (outbox.apublish_sqlalchemy, async_engine.connect()),
        (outbox.apublish_psycopg, await psycopg.AsyncConnection.connect(shop_url)),
    ]:
        async with opening as transaction:
            await publish(transaction, "acme", "rolled.back", None)
            await transaction.rollback()
            await publish(transaction, "acme", "committed", AWKWARD)
            await transaction.commit()

    events = await published(zajil, "type, data")
    assert [(type, json.loads(data)) for type, data in events] == [("committed", AWKWARD)] * 6


async def test_bytes_arrive_unchanged_and_each_option_reaches_its_column(zajil, shop_url):
    data = '{"price": 1.10, "name": "قلم"}'.encode()
    with psycopg.connect(shop_url) as connection, connection.cursor() as cursor:
        outbox.publish_psycopg(cursor, "acme", "a.b", data, group_id="7", ordering_key="line", idempotency_key="once")

    assert await published(zajil, "data, group_json, ordering_key, idempotency_key") == [(data, '"7"', "line", "once")]


async def test_a_mistake_is_raised_before_it_can_spoil_the_transaction(zajil, shop_url):
    with psycopg.connect(shop_url) as connection:
        for mistake, words in [
            ({"endpoint_ids": ["ep_1"]}, "no endpoint_ids"),
            ({"group_id": 7}, "group_id is text"),
            ({"account": None}, "account_id is text"),
            ({"data": float("nan")}, "JSON"),
            ({"data": {1, 2}}, "JSON"),
            ({"data": b'"caf\xe9"'}, "utf-8"),
        ]:
            with pytest.raises((TypeError, ValueError), match=words):
                outbox.publish_psycopg(connection, **{"account": "acme", "type": "a.b", "data": 1} | mistake)
        outbox.publish_psycopg(connection, "acme", "a.b", "fine")

    assert await published(zajil) == [(b'"fine"',)]


DJANGO = """
from django.db import transaction
from zajil.outbox import publish_django

with transaction.atomic():
    publish_django("acme", "order.paid", {"order": Order.objects.create(id=19).id})
for alias in ("default", "other"):
    with transaction.atomic(alias):
        publish_django("acme", "order.paid", "rolled back, 100%s", using=alias)
        transaction.set_rollback(True, alias)
"""


async def test_the_pages_snippets_and_django_each_commit_an_order_with_its_event(zajil, shop_url):
    execute(shop_url, PLAIN_SQL)
    with psycopg.connect(shop_url) as connection:
        exec(PSYCOPG, {"connection": connection})
    project = [sys.executable, Path(__file__).with_name("django_app.py"), shop_url]
    subprocess.run(project, input=DJANGO, text=True, check=True)

    assert [json.loads(data) for (data,) in await published(zajil)] == [{"order": id} for id in (17, 18, 19)]
    assert execute(shop_url, "SELECT id FROM orders ORDER BY id") == [(17,), (18,), (19,)]


REASONS = "SELECT id, to_timestamp(rejected_at / 1e6) AS at, account_id, type, reason FROM zajil.outbox_rejected"
RESEND = """
WITH fixed AS (DELETE FROM zajil.outbox_rejected WHERE account_id = 'globex' RETURNING *)
INSERT INTO zajil.outbox (account_id, type, data) SELECT account_id, type, data FROM fixed ORDER BY id
"""


async def test_plain_sql_explains_a_rejected_row_and_sends_it_again(zajil, database_url):
    with psycopg.connect(database_url) as connection:
        outbox.publish_psycopg(connection, "globex", "order.paid", 21)
    assert await published(zajil) == []
    [(_, at, *_, reason)] = execute(database_url, REASONS)
    assert at.timestamp() == pytest.approx(zajil.clock.now() / 1e6, abs=0.001)
    assert "no account 'globex'" in reason

    await zajil.account("globex")
    execute(database_url, RESEND)

    assert await published(zajil, "account_id, data") == [("globex", b"21")]
    assert execute(database_url, REASONS) == []


def test_importing_the_helpers_loads_no_library_and_nothing_of_the_server():
    script = "import sys; before = set(sys.modules); import zajil.outbox; print(*set(sys.modules) - before)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert {name for name in loaded if name.partition(".")[0] not in sys.stdlib_module_names} == {
        "zajil",
        "zajil.outbox",
    }
