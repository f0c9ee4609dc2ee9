"""Each figure moves as docs/monitoring.md says, on every role."""

import asyncio
import re
import subprocess

import pytest

from tests.app.kit import PAGE, exposition, figures
from tests.support.postgres import execute
from tests.support.programs import require_program
from tests.support.receiver import hang


def changes(before, after):
    """What moved, leaving out histograms' buckets and the process's own figures."""
    moved = {name: value - before.get(name, 0) for name, value in after.items() if value != before.get(name, 0)}
    return {name.removeprefix("zajil_"): by for name, by in moved.items() if not re.search("_bucket|_process_", name)}


def watching(zajil):
    """Return a function that says what has moved since it was last called."""
    last = {}

    async def moved():
        nonlocal last
        before, last = last, await figures(zajil)
        return changes(before, last)

    return moved


@pytest.mark.no_worker
async def test_the_figures_follow_deliveries_from_acceptance_to_their_end(zajil, receiver):
    endpoint = await zajil.endpoint(receiver.url, profile="rolchat")
    moved = watching(zajil)
    assert await moved() == {"ready": 1}

    await zajil.publish_batch([{"type": "a.b", "data": 1, "idempotency_key": "once"}] * 2)
    zajil.clock.advance(7)
    assert await moved() == {"events_accepted_total": 1, "backlog pending": 1, "oldest_due_age_seconds": 7}

    def slowly_unavailable(_):
        zajil.clock.advance(2)
        return 503

    receiver.answer = slowly_unavailable
    await zajil.settle()
    one_attempt = {"attempt_duration_seconds_count": 1}
    assert await moved() == one_attempt | {
        "attempts_total http_status": 1,
        "attempt_duration_seconds_sum": 2,
        "first_attempt_delay_seconds_count": 1,
        "first_attempt_delay_seconds_sum": 7,
        "oldest_due_age_seconds": -7,
    }

    receiver.answer = 200
    await zajil.advance(15)
    assert await moved() == one_attempt | {
        "attempts_total success": 1,
        "backlog pending": -1,
        "delivery_latency_seconds_count": 1,
        "delivery_latency_seconds_sum": 7 + 2 + 15,
    }

    receiver.answer = 400
    await zajil.publish()
    await zajil.settle()
    assert await moved() == one_attempt | {
        "events_accepted_total": 1,
        "attempts_total http_status": 1,
        "first_attempt_delay_seconds_count": 1,
        "deliveries_died_total": 1,
        "dead_letters": 1,
    }

    await zajil.patch(f"/endpoints/{endpoint['id']}", enabled=False)
    await zajil.post("/accounts/acme/deliveries/replay")
    zajil.clock.advance(60)
    assert await moved() == {"dead_letters": -1, "backlog held": 1}


async def test_an_overdue_retry_shows_while_nothing_is_sending(zajil, receiver):
    await zajil.endpoint(receiver.url, profile="rolchat")
    receiver.answer = 503
    await zajil.publish()
    await zajil.settle()

    zajil.clock.advance(15 + 600)

    assert (await figures(zajil))["zajil_oldest_due_age_seconds"] == 600


@pytest.mark.only_on("postgres")
async def test_a_worker_reports_its_own_work_and_the_shared_backlog(start, receiver, database_url):
    api, worker = await start(role="api"), await start(role="worker")
    await api.account()
    await api.endpoint(receiver.url)
    api_moved, worker_moved = watching(api), watching(worker)
    assert await api_moved() == await worker_moved() == {"ready": 1}

    execute(database_url, "INSERT INTO zajil.outbox (account_id, type, data) VALUES ('acme', 'a', '1'), ('', '', '')")
    await worker.run_jobs()
    receiver.answer = hang
    sending = asyncio.create_task(worker.settle())
    await receiver.wait_for(1)

    assert await api_moved() == {"backlog pending": 1}
    assert await worker_moved() == {
        "backlog pending": 1,
        "events_accepted_total": 1,
        "outbox_rejected_total": 1,
        "attempts_in_flight": 1,
    }
    sending.cancel()


@pytest.mark.only_on("postgres")
async def test_while_the_database_is_away_metrics_still_answer_and_count_refusals(zajil, postgres, database_url):
    await zajil.endpoint("https://receiver.example/")
    await zajil.publish()
    moved, name = watching(zajil), database_url.rpartition("/")[2]
    await moved()

    execute(postgres.url(), f"ALTER DATABASE {name} ALLOW_CONNECTIONS false")
    try:
        execute(
            postgres.url(), "SELECT pg_terminate_backend(pid, 9000) FROM pg_stat_activity WHERE datname = %s", [name]
        )
        refused = await zajil.http.post("/accounts/acme/events", json={"type": "a.b", "data": 1})
        assert refused.status_code == 503
        assert await moved() == {"ready": -1, "requests_refused_total database_unavailable": 1}
    finally:
        execute(postgres.url(), f"ALTER DATABASE {name} ALLOW_CONNECTIONS true")

    assert await moved() == {"ready": 1}


@pytest.mark.only_on("sqlite")
async def test_more_customers_and_strangers_make_no_more_series(zajil, receiver):
    async def series_after_serving(account):
        await zajil.account(account)
        await zajil.endpoint(f"{receiver.url}/{account}", account)
        await zajil.publish(f"{account}.paid", account=account)
        await zajil.settle()
        source = await zajil.post(f"/accounts/{account}/sources", adapter="stripe", credentials={"secret": "whsec_x"})
        for url in (source["url"], f"/webhooks/payments/stripe/src_{account}", f"/webhooks/{account}/{account}"):
            assert (await zajil.http.post(url, content="{}")).is_client_error
        return await figures(zajil)

    first, second = await series_after_serving("globex"), await series_after_serving("initech")

    assert first.keys() == second.keys()
    assert {name: value for name, value in second.items() if "inbound" in name} == {
        "zajil_inbound_refusals_total stripe 401": 2,
        "zajil_inbound_refusals_total stripe 404": 2,
    }


@pytest.mark.only_on("sqlite")
async def test_only_the_operator_reads_metrics_which_promtool_passes_and_the_page_lists(zajil):
    owner = await zajil.post("/keys", role="owner", account_id="acme")
    for authorization, status in [("", 401), (f"Bearer {owner['key']}", 403)]:
        response = await zajil.http.get(f"{zajil.url}/metrics", headers={"Authorization": authorization})
        assert response.status_code == status
    await zajil.http.post("/webhooks/payments/stripe")
    text = await exposition(zajil)

    linted = subprocess.run(
        [require_program("promtool"), "check", "metrics"], input=text, capture_output=True, text=True
    )

    assert linted.returncode == 0, linted.stderr
    served = {name for name in re.findall(r"^# TYPE (\S+)", text, re.M) if not name.startswith("zajil_process_")}
    assert served == set(re.findall(r"^\| `(zajil_\w+)`", PAGE, re.M))
