"""The console's main jobs in a browser, on PostgreSQL. The everyday suite runs these same tests on SQLite."""

import pytest

from tests.web.console import test_advice as advice
from tests.web.console import test_browser as customer
from tests.web.console import test_editors_in_a_browser as editors
from tests.web.console import test_keeping_work as keeping_work
from tests.web.console import test_outages_in_a_browser as outages

pytestmark = pytest.mark.only_on("postgres")


async def test_a_customer_mends_a_failed_delivery(zajil, receiver):
    await customer.test_a_customer_finds_out_why_a_delivery_failed_and_fixes_it(zajil, receiver, "en", "light", 1280)


async def test_an_admin_recovers_dead_and_held_deliveries(zajil, receiver):
    await advice.test_an_admin_follows_dead_and_held_deliveries_until_all_have_arrived(zajil, receiver, "ar", 375)


async def test_the_operator_sees_an_outage_through(zajil, receiver):
    await outages.test_the_operator_finds_an_outage_retries_its_backlog_and_sees_it_end(zajil, receiver, "en", 1280)


async def test_the_editors_preview_stored_events(zajil, receiver):
    await editors.test_rows_write_an_exact_filter_and_both_editors_preview_as_you_type(zajil, receiver)


async def test_a_form_outlasts_its_session(zajil, receiver):
    await keeping_work.test_a_form_and_a_secret_outlast_a_change_of_language_or_theme_and_an_ended_session(
        zajil, receiver
    )
