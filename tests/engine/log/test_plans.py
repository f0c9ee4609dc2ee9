"""A page of the log must cost the same however many endpoints its account has."""

import pytest
from sqlalchemy import text

from tests.support.postgres import execute
from zajil.db.paging import Window
from zajil.engine.log import deliveries
from zajil.engine.log.filters import Filter

pytestmark = pytest.mark.only_on("postgres")

ENDPOINTS = 2_000

_GROW = f"""SET search_path = zajil;
    INSERT INTO endpoints SELECT copy.* FROM endpoints one, generate_series(1, {ENDPOINTS}) n, jsonb_populate_record(
        one, jsonb_build_object('id', 'copy-' || n, 'position', 'copy-' || n, 'key', one.key + n)) copy;
    INSERT INTO deliveries SELECT copy.* FROM deliveries one, generate_series(1, {ENDPOINTS}) n, jsonb_populate_record(
        one, jsonb_build_object(
            'id', substr(one.id, 1, 5) || int8send(-n) || '\\x000000', 'id_second', one.id_second - 1 - n / 50,
            'endpoint_key', one.endpoint_key + {ENDPOINTS} + 1 - n)) copy;
    ANALYZE"""
_ENDPOINTS_READ = """SELECT sum(pg_stat_get_xact_tuples_returned(indexrelid)) FROM pg_index
    WHERE indrelid = 'zajil.endpoints'::regclass"""


async def test_a_page_of_an_earlier_time_looks_up_only_its_own_endpoints(start, postgres, receiver):
    zajil = await start(database_url=(url := postgres.new_database()))
    await zajil.account()
    await zajil.endpoint(receiver.url)
    await zajil.publish()
    await zajil.settle()
    execute(url, _GROW)

    def read_a_page(conn):
        before = conn.scalar(text(_ENDPOINTS_READ))
        filter = Filter(account_id="acme", until=zajil.clock.now() + 1, statuses=["delivered"])
        assert len(deliveries.page(conn, filter, Window(10, None))) == 10
        return conn.scalar(text(_ENDPOINTS_READ)) - before

    assert 0 < await zajil.db.read(read_a_page) < ENDPOINTS / 10
