"""An outbox row may name a version, and a table from before there were any still drains."""

import psycopg
import pytest

from tests.support.postgres import execute
from tests.support.versions import TYPE, add_versions, by_path, shaped
from zajil.db.engines.remote_outbox import open_outbox
from zajil.outbox import publish_psycopg

pytestmark = pytest.mark.only_on("postgres")


async def test_a_row_whose_downgrade_fails_is_rejected_and_can_be_retried_once_that_is_mended(
    zajil, receiver, database_url
):
    await add_versions(
        zajil, to_first="function downgrade({total}) { if (total.amount > 5) throw 'a-secret'; return total }"
    )
    await zajil.endpoint(receiver.url)
    with psycopg.connect(database_url) as connection:
        publish_psycopg(connection, "acme", TYPE, shaped(1))
        for amount in (5, 6):
            publish_psycopg(connection, "acme", TYPE, shaped(2, amount), version=2)
        with pytest.raises(TypeError, match="version"):
            publish_psycopg(connection, "acme", TYPE, {}, version="2")
    await zajil.run_jobs()
    await zajil.settle()
    assert [(number, data["amount"]) for number, data in by_path(receiver)["hook"]] == [("1", 5)] * 2
    [reject] = (await zajil.get("/rejects"))["data"]
    assert "a-secret" in reject["reason"] and "a-secret" not in str(await zajil.sql("SELECT facts FROM notices"))

    await add_versions(zajil)
    assert await zajil.post("/rejects/retry") == {"count": 1, "published": 1}
    await zajil.settle()
    assert by_path(receiver) == {"hook": [("1", shaped(1, 6))]}


async def test_an_applications_older_table_drains_and_can_be_completed_meanwhile(postgres, engine):
    url = postgres.new_database()
    async with open_outbox(url) as outbox:
        await outbox.create()
        execute(url, "ALTER TABLE zajil.outbox DROP COLUMN version")
        with psycopg.connect(url) as connection:
            publish_psycopg(connection, "acme", TYPE, 1)
        assert [(row.data, row.version) for row in await outbox.oldest()] == [(b"1", None)]
        await outbox.create()
        with psycopg.connect(url) as connection:
            publish_psycopg(connection, "acme", TYPE, 2, version=2)
        assert [(row.data, row.version) for row in await outbox.oldest()] == [(b"1", None), (b"2", b"2")]
