"""An `Idempotency-Key` is stored in the transaction of the change that it names, in both dialects."""

import asyncio
from functools import partial
from itertools import count

import pytest

from tests.manage.kit import MINUTE, refusal, row_counts
from tests.manage.routes import RULES, Tenant, send
from tests.web.svix import test_rights as svix
from tests.web.svix.kit import ask, in_seconds, ok
from zajil.core.errors import Unavailable

# Publishing stores its key with the event. The other three never store a reply.
NOT_KEPT = {
    "POST /events/batch",
    *("POST /accounts/{account}/events", "POST /accounts/{account}/events/batch", f"POST {svix.APP}/msg"),
    *("POST /endpoints/{id}/poll", "POST /endpoints/{id}/ack", "POST /accounts/{account}/previews"),
}
MANY_TRANSACTIONS = {
    *("POST /endpoints/{id}/verify", "POST /endpoints/{id}/recover"),
    *("POST /endpoints/{id}/test", "POST /webhooks/test-signature", "POST /endpoints/{id}/backfill"),
    *("POST /sources/{id}/requests/retry", "POST /rejects/{id}/retry", "POST /rejects/retry", "POST /rejects/discard"),
    *(f"POST /accounts/{{account}}/deliveries/{verb}" for verb in ("retry", "replay", "cancel")),
    *("POST /accounts/{account}/events/erase", f"POST {svix.APP}/msg/expunge-all-contents"),
    *(f"POST {svix.ENDPOINT}/{verb}" for verb in ("recover", "bulk-replay", "replay-missing", "send-example")),
}


def keyed_posts(rules):
    return [route for route in rules if route.startswith("POST ") and route not in NOT_KEPT]


@pytest.fixture
def writes(monkeypatch):
    """Return a function that starts listing a server's management writes."""

    def watch(zajil):
        seen, write = [], zajil.db.admin_write

        def listed(account_id, *args, **kwargs):
            seen.append(account_id)
            return write(account_id, *args, **kwargs)

        monkeypatch.setattr(zajil.db, "admin_write", listed)
        return seen

    return watch


async def faults_of(route, seen, request):
    seen.clear()
    first = await request()
    assert first.is_success, (route, first.text)
    transactions = len(seen)
    again = await request()
    assert (again.status_code, again.text, len(seen)) == (first.status_code, first.text, transactions), route
    return [] if transactions == 1 or route in MANY_TRANSACTIONS else [route]


async def test_every_native_post_that_makes_one_change_stores_its_reply_with_it(start, receiver, writes):
    zajil = await start()
    tenant = await Tenant.create(zajil, "acme", receiver.url)
    seen, faulty = writes(zajil), []
    for route in keyed_posts(RULES):
        request = await tenant.request_for(route)
        key = tenant.keys["operator" if "operator" in RULES[route].roles else "plugin"]
        options = {"headers": {"Idempotency-Key": route}}
        faulty += await faults_of(route, seen, partial(send, zajil, route, *request, key, **options))
    assert faulty == [], "Make the change with Caller.change, and return its result"
    # A sign-in link and the three counts of rejects are about no account. Any other reply is erased with its own.
    assert await zajil.sql("SELECT count(*) FROM kept_replies WHERE account_id IS NULL") == [(4,)]


async def test_every_svix_post_that_makes_one_change_stores_its_reply_with_it(start, receiver, writes):
    zajil = await start()
    names, _ = await svix.furnish(zajil, receiver, "acme")
    names |= {"url": receiver.url, "since": in_seconds(zajil, -60)}
    seen, faulty = writes(zajil), []
    for route in keyed_posts(svix.RULES):
        roles, body = svix.RULES[route]
        body = body and {name: it.format_map(names) if isinstance(it, str) else it for name, it in body.items()}
        if roles:
            faulty += await faults_of(route, seen, partial(ask, zajil, route.format_map(names), body, once=route))
    assert faulty == [], "Make the change with Caller.change, and return its result"


@pytest.mark.parametrize("path", ["/accounts/acme/endpoints", "/app/acme/endpoint"])
@pytest.mark.parametrize("is_committed", [False, True])
async def test_whichever_commit_is_the_last_a_repeat_makes_no_second_endpoint(zajil, monkeypatch, path, is_committed):
    write = zajil.db.write
    for last in count(1):
        commits = 0

        async def dying(*args, last=last, **kwargs):
            """As in a crash, the caller never hears of the last commit, and none comes after it."""
            nonlocal commits
            commits += 1
            if commits < last or (commits == last and is_committed):
                result = await write(*args, **kwargs)
            if commits >= last:
                raise Unavailable("The process has died.")
            return result

        request = partial(ask, zajil, f"POST {path}", {"url": "http://127.0.0.1:1/"}, once=f"dies-at-{last}")
        with monkeypatch.context() as patch:
            patch.setattr(zajil.db, "write", dying)
            await request()
        at_once = await request()
        zajil.clock.advance(10 * MINUTE)
        assert (at_once.status_code, at_once.text) == (201, (await request()).text)
        assert (await row_counts(zajil))["endpoints"] == last
        if commits < last:
            break


async def test_a_repeat_that_races_the_first_request_gets_its_reply_and_not_a_conflict(start):
    zajil = await start()
    for path, body in (("/accounts", {"id": "acme"}), ("/app", {"name": "Globex", "uid": "globex"})):
        answers = await asyncio.gather(*(ask(zajil, f"POST {path}", body, once="once") for _ in range(6)))
        assert {(answer.status_code, answer.text) for answer in answers} == {(201, answers[0].text)}


async def test_concurrent_repeats_of_a_test_request_send_one_event(zajil, receiver):
    path = f"/endpoints/{(await zajil.endpoint(receiver.url))['id']}/test"
    answers = await asyncio.gather(*(ask(zajil, f"POST {path}", {}, once="once") for _ in range(6)))
    assert {(answer.status_code, answer.text) for answer in answers} == {(200, answers[0].text)}
    assert len(receiver.requests) == 1


@pytest.mark.parametrize("erasure", ["DELETE /events/{}", "DELETE /app/acme/msg/{}/content"])
async def test_erasing_a_test_event_erases_its_kept_reply_and_a_repeat_sends_nothing(zajil, receiver, erasure):
    call = f"POST /endpoints/{(await zajil.endpoint(receiver.url))['id']}/test"
    first = await ok(zajil, call, {}, once="once")
    await ok(zajil, erasure.format((await zajil.get(f"/deliveries/{first['delivery_id']}"))["event_id"]))
    assert await zajil.sql("SELECT sealed FROM kept_replies") == [(None,)]
    assert refusal(await ask(zajil, call, {}, once="once")) == (409, "reply_erased", "Idempotency-Key")
    assert len(receiver.requests) == 1
