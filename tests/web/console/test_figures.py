"""The overview's figures and search, on both databases."""

import html
import re
from datetime import datetime, timedelta
from itertools import pairwise
from zoneinfo import ZoneInfo

import pytest

from tests.web.console.site import text_of
from zajil.core.clock import DAY, HOUR, SECOND, from_datetime, to_datetime
from zajil.core.periods import edges
from zajil.core.roles import Scope
from zajil.db.paging import Window
from zajil.engine.log import deliveries, overview
from zajil.engine.log.filters import Filter
from zajil.manage.usage.overview import Span, get_overview
from zajil.web.console.chart import labelled

A_MOMENT = timedelta(seconds=1)


@pytest.mark.no_worker
async def test_the_overview_counts_this_accounts_deliveries_by_hour_and_ranks_its_trouble(zajil, receiver, user):
    receiver.answer = lambda got: int(got.target.rpartition("/")[2])
    await zajil.account("other")
    await zajil.endpoint(f"{receiver.url}/200", account="other")
    old = await zajil.endpoint(f"{receiver.url}/200")
    zajil.clock.advance(90 * 86400)
    failing = await zajil.endpoint(f"{receiver.url}/404", profile="rolchat")
    paused = await zajil.endpoint(f"{receiver.url}/200", enabled=False)
    for _ in range(2):
        await zajil.publish()
    await zajil.advance(3600)
    await zajil.publish()
    await zajil.publish(account="other")
    await zajil.post(f"/endpoints/{failing['id']}/test")
    await zajil.settle()

    figures = await zajil.parts.transactions.caller(zajil.parts.keyring.operator).read(
        get_overview, zajil.parts.endpoints, "acme", step=HOUR, steps=3
    )

    assert [span[2:] for span in figures.spans] == [(0, 0, 0), (0, 2, 0), (3, 1, 4)]
    assert (figures.backlog, figures.held, figures.dead_letters) == (3, 3, 3)
    assert figures.median_latency == 3600 * SECOND
    assert [endpoint.id for endpoint in figures.troubled] == [failing["id"], paused["id"], old["id"]]
    viewer = await user("viewer")
    for period in ("1h", "30d"):
        assert "Its secret is over 90 days old" in text_of(await viewer.get("/accounts/acme", period=period))


async def test_search_finds_the_callers_own_ids_and_no_others(zajil, user):
    await zajil.account("other")
    endpoint, event = await zajil.endpoint("https://example.com/"), await zajil.publish()
    delivery, own, other = await zajil.delivery(), await user("viewer"), await user("viewer", account="other")
    pages = {
        endpoint["id"]: f"/endpoints/{endpoint['id']}",
        delivery["id"]: f"/deliveries/{delivery['id']}",
        event["id"]: f"/events/{event['id']}",
        "acme": "/accounts/acme",
    }
    for id, path in pages.items():
        assert (await own.get("/search", id=f' "{id}" ')).url.path == path
        assert (await other.http.get("/search", params={"id": id})).status_code == 404


@pytest.mark.only_on("sqlite")
async def test_the_overview_and_the_log_reach_deliveries_only_through_the_lists_indexes(zajil):
    def plans(conn):
        driver, statements = conn.connection.driver_connection, []
        driver.set_trace_callback(statements.append)
        overview.dead_letters_since(conn, Scope("acme"), HOUR)
        deliveries.count_up_to(conn, Filter(account_id="acme", since=HOUR), 10)
        overview.outstanding(conn, Scope("acme"))
        overview.newest_latencies(conn, Scope("acme"), since=0, limit=10)
        deliveries.page(conn, Filter(account_id="acme"), Window(50))
        driver.set_trace_callback(None)
        return [step[3] for statement in statements for step in driver.execute(f"EXPLAIN QUERY PLAN {statement}")]

    steps = [step for step in await zajil.db.read(plans) if step.split()[1] in ("d", "deliveries")]
    assert steps and [step for step in steps if not re.search("INDEX deliveries_(by_|tests)", step)] == []


@pytest.mark.parametrize("zone", ["America/Los_Angeles", "Asia/Kolkata", "America/Havana"])
@pytest.mark.parametrize("today", ["2026-03-10T03:00", "2026-11-03T23:59", "2026-12-22T08:00"])
def test_days_begin_at_the_viewers_midnight_and_the_axis_skips_none(zone, today):
    zone, now = ZoneInfo(zone), from_datetime(datetime.fromisoformat(f"{today}Z"))
    for step, steps, days in ((DAY, 30, None), (4 * HOUR, 42, 7), (HOUR, 24, None)):
        cuts = edges(now, step=step, steps=steps, zone=zone)
        assert len(cuts) == steps + 1 and cuts == sorted(set(cuts)) and cuts[-2] <= now < cuts[-1]
        starts = [to_datetime(cut) for cut in cuts]
        if step == DAY:
            assert all(start.astimezone(zone).day != (start - A_MOMENT).astimezone(zone).day for start in starts)
        if days:
            named = labelled([Span(start, end, 0, 0, 0) for start, end in pairwise(starts)], zone)
            dates = [span.start.astimezone(zone).date() for span in named]
            assert dates == [dates[0] + timedelta(days=later) for later in range(days)]


async def test_each_tile_says_how_many_its_list_has(zajil, receiver, user):
    receiver.answer = lambda got: 200 if got.json["type"] == "ping" else 503
    endpoint = await zajil.endpoint(receiver.url)
    await zajil.endpoint(receiver.url, enabled=False)
    await zajil.post(f"/endpoints/{endpoint['id']}/test")
    await zajil.publish_batch([{"type": "a", "data": {}}] * 30)
    viewer = await user("viewer")

    async def tile_and_list(name):
        page = await viewer.get("/accounts/acme")
        link, listed = re.search(rf'href="([^"]*)">\s*<span>{name}</span>(.*?)</a>', page.text, re.S), set()
        said = " ".join(re.sub("<[^>]*>", " ", link[2]).split())
        while link:
            page = await viewer.get(html.unescape(link[1]))
            listed.update(re.findall(r'<a id="(dlv_\w+)"', page.text))
            link = re.search(r'rel="next" href="([^"]*)"', page.text)
        return said, len(listed)

    said, listed = await tile_and_list("Backlog")
    assert (said.split()[0], listed) == ("60", 60)
    assert await tile_and_list("Delivered") == ("1 100% of those that have ended", 1)
    assert "Median latency –" in text_of(await viewer.get("/accounts/acme"))
    await zajil.call("DELETE", f"/endpoints/{endpoint['id']}")
    assert await tile_and_list("Delivered") == ("1 100% of those that have ended In the log now: 0", 0)


async def test_the_audit_log_names_things_even_once_they_are_gone_but_no_other_accounts(zajil, user):
    endpoint = await zajil.endpoint("https://example.com/billing")
    for fields in ({"role": "admin", "account_id": "acme", "name": "Deploys"}, {"role": "operator", "name": "Hidden"}):
        key = await zajil.post("/keys", **fields)
        await zajil.call("PATCH", f"/endpoints/{endpoint['id']}", {"max_concurrency": len(fields)}, key=key["key"])
        await zajil.call("DELETE", f"/keys/{key['id']}")

    said = text_of(await (await user("admin")).get("/accounts/acme/audit"))
    assert (
        f"Changed an endpoint Requests at once: from Nothing to 3 example.com/billing {endpoint['id']} Deploys (Admin)"
        in said
    )
    assert "Portal link (Admin)" in said and "Hidden" not in said
    assert "Hidden (Operator)" in text_of(await (await user("operator")).get("/accounts/acme/audit"))
