"""An upgrade counts the history that it finds, so the overview's chart does not go blank."""

import pytest

from tests.release.test_stored_data import RELEASED, restored  # noqa: F401

pytestmark = pytest.mark.no_worker

SINCE = "2020-01-01T00:00:00Z"


@pytest.mark.parametrize("revision", RELEASED)
async def test_usage_begins_with_what_the_log_holds(restored, revision):  # noqa: F811
    zajil, _ = restored
    viewer = (await zajil.post("/keys", role="viewer", account_id="acme"))["key"]
    for key in (None, viewer):
        events, deliveries, usage = [
            (await zajil.call("GET", f"/accounts/acme/{name}", key=key, limit=250, since=SINCE))["data"]
            for name in ("events", "deliveries", "usage")
        ]
        logged = {
            "events": len(events),
            "deliveries": len(deliveries),
            "attempts": sum(it["attempt_count"] for it in deliveries),
            **{status: sum(it["status"] == status for it in deliveries) for status in ("delivered", "dead")},
        }
        assert all(logged.values()) and {name: sum(row[name] for row in usage) for name in logged} == logged
