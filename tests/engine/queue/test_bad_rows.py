"""A row that cannot be handled fails by itself, and holds up no other."""

from contextlib import suppress

from tests.engine.intake.sending import add_source, send


async def settle_despite_errors(zajil):
    """A turn that meets such a row still raises, so that `/readyz` shows it."""
    for _ in range(3):
        with suppress(Exception):
            await zajil.settle()


async def test_an_attempt_that_cannot_be_recorded_holds_up_no_other(zajil, receiver):
    for id in ("damaged", "sound"):
        await zajil.endpoint(receiver.url, id=id)
    await zajil.publish()
    await zajil.settle()
    await zajil.post("/accounts/acme/deliveries/replay", status="delivered")
    await zajil.sql(
        "UPDATE queue SET attempt_count = 0 WHERE endpoint_key = (SELECT key FROM endpoints WHERE id = 'damaged')"
    )
    receiver.answer = 500
    await settle_despite_errors(zajil)
    assert len((await zajil.delivery(endpoint_id="sound"))["attempts"]) == 2
    assert await zajil.sql("SELECT count(*) FROM queue WHERE crashes > 0") == [(1,)]


async def test_an_endpoint_that_cannot_be_claimed_from_holds_up_no_other(zajil, receiver):
    for id in ("damaged", "sound"):
        await zajil.endpoint(receiver.url, id=id)
    await zajil.publish()
    await zajil.sql("UPDATE endpoints SET max_requests_per_second = 1e-300 WHERE id = 'damaged'")
    await settle_despite_errors(zajil)
    await receiver.wait_for(1)


async def test_a_webhook_for_an_endpoint_whose_filter_is_damaged_is_kept_once_as_a_dead_letter(zajil, receiver):
    endpoint = await zajil.endpoint(receiver.url, filter={"type": "other"})
    source = await add_source(zajil)
    await zajil.sql("UPDATE endpoints SET filter = '[]'")
    for _ in range(2):
        assert (await send(zajil, source, id="d1")).is_success
    assert await zajil.counts(cause="filter_failed") == {"dead": 1}

    await zajil.patch(f"/endpoints/{endpoint['id']}", filter=None)
    await zajil.post("/accounts/acme/deliveries/replay", status="dead")
    assert await zajil.counts() == {"pending": 1}
