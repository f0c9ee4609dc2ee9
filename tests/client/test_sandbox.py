"""The pytest fixture that Zajil gives its users."""

import pytest

from zajil.client import AsyncZajil
from zajil.domain.profiles import BUILT_IN


async def test_each_recorder_gets_its_own_events_in_order_in_every_profile(zajil_sandbox):
    recorders = [zajil_sandbox.record("acme", profile=profile) for profile in BUILT_IN]
    filtered, other = zajil_sandbox.record("acme", event_types=["b"]), zajil_sandbox.record("other")
    async with AsyncZajil() as zajil:
        await zajil.publish_batch("acme", [{"type": "a", "data": n} for n in range(20)])
    for recorder in recorders:
        assert [webhook.data for webhook in recorder.received()] == list(range(20))
    assert filtered.received() == other.received() == []


def test_a_delivery_that_cannot_arrive_fails_the_test_with_the_reason(server, account):
    recorder = server.record(account)
    server.client.revoke_secret(recorder.endpoint.id)
    server.client.publish(account, "a", 1)
    with pytest.raises(AssertionError, match=r"has not arrived.*401"):
        recorder.received(timeout=1)


def test_the_server_logs_through_logging_and_prints_nothing(zajil_sandbox, caplog, capfd):
    caplog.set_level("DEBUG", logger="zajil.server")
    recorder = zajil_sandbox.record("acme")
    # The first delivery is logged by the time that a later one has arrived.
    for number in range(2):
        zajil_sandbox.client.publish("acme", "a", number)
        first, *_ = recorder.received()
    assert capfd.readouterr() == ("", "")
    assert first.id in caplog.text
