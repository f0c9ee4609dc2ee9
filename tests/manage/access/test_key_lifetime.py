"""A key's expiry, the notice before it, its last use, and the role that only reads metrics."""

import pytest

from tests.manage.kit import DAY, MINUTE, all_rows, bearer, new_key, refusal
from zajil.core.clock import SECOND, rfc3339


def in_seconds(zajil, seconds):
    return rfc3339(zajil.clock.now() + seconds * SECOND)


async def test_a_key_stops_at_its_expiry_with_its_links_and_whoever_owns_it_hears_once_before(start):
    zajil = await start(operator_account="ops")
    await zajil.account("ops", admin_emails=["ops@example.com"])
    await zajil.account(admin_emails=["it@example.com"])
    past = await zajil.http.post("/keys", json={"role": "operator", "expires_at": in_seconds(zajil, 0)})
    assert refusal(past) == (422, "invalid", "expires_at")
    owner = await new_key(zajil, "owner", name="IT desk", expires_at=(end := in_seconds(zajil, 30 * DAY)))
    await new_key(zajil, "publisher", name="Checkout", expires_at=in_seconds(zajil, 2 * DAY))
    await zajil.call(
        "POST", "/accounts/acme/portal-links", {"role": "viewer", "expires_in_seconds": 30 * DAY}, key=owner
    )

    async def heard_after(seconds):
        zajil.clock.advance(seconds)
        await zajil.run_jobs()
        notices = (await all_rows(zajil))["notices"]
        return [(it.account_id, it.facts["key"], it.recipients) for it in notices]

    for_the_operator = (None, "Checkout", ["ops@example.com"])
    assert await heard_after(DAY - 1) == []
    assert await heard_after(15 * DAY) == [for_the_operator]
    assert await heard_after(1) == [for_the_operator, ("acme", "IT desk", ["it@example.com"])]
    assert len(await heard_after(14 * DAY - 1)) == 2

    link = await zajil.call("POST", "/accounts/acme/portal-links", {"role": "viewer"}, key=owner)
    zajil.clock.advance(1)
    refused = await zajil.http.get("/accounts/acme", headers=bearer(owner))
    assert refused.status_code == 401 and end in refused.json()["detail"]
    assert link["id"] not in str(await zajil.get("/accounts/acme/portal-links"))
    assert (await zajil.get("/keys"))["data"][1]["expires_at"] == end


async def test_a_keys_last_use_is_stored_at_most_once_a_minute(zajil):
    key, keyring = await new_key(zajil, "viewer"), zajil.parts.keyring

    async def last_use(*, after):
        zajil.clock.advance(after)
        keyring.forget()
        before = await all_rows(zajil)
        await zajil.get("/accounts/acme", key=key)
        assert await all_rows(zajil) == before
        await keyring.store_uses()
        return (await zajil.get("/keys"))["data"][0]["last_used_at"]

    assert (await zajil.get("/keys"))["data"][0]["last_used_at"] is None
    assert (first := await last_use(after=5)) == in_seconds(zajil, 0)
    assert await last_use(after=MINUTE - 1) == first
    assert await last_use(after=1) == in_seconds(zajil, 0)


@pytest.mark.only_on("sqlite")
async def test_a_metrics_key_is_the_operators_to_make_and_opens_nothing_of_svix(zajil):
    owner, metrics = bearer(await new_key(zajil, "owner")), bearer(await new_key(zajil, "metrics", None))
    assert refusal(await zajil.http.post("/keys", json={"role": "metrics"}, headers=owner))[0] == 403
    limited = await zajil.http.post("/keys", json={"role": "metrics", "account_id": "acme"})
    assert refusal(limited) == (422, "invalid", "account_id")
    for path in ("/app", "/event-type", "/app/acme/msg"):
        assert (await zajil.http.get(path, headers=metrics)).status_code == 403
