"""The statements that move a delivery between the queue and the log."""

from collections.abc import Mapping

from zajil.db.engines.dialect import Move

_CARRIED = {
    name: f"d.{name}"
    for name in (
        *("id", "event_id", "account_key", "endpoint_key", "type", "test", "created_at", "attempt_count"),
        *("group_json", "run_url", "run_basic_auth", "event_version"),
    )
}


def to_log(given: Mapping[str, str], values: Mapping[str, str], *, condition: str = "true") -> Move:
    """Each row of `v` is an id, an `id_second`, and then the `given` columns."""
    values = {**_CARRIED, "id_second": "v.id_second", "queued_at": "nullif(d.queued_at, d.created_at)", **values}
    return Move({"id": "bytea", "id_second": "bigint", **given}, "queue", "deliveries", values, condition)


def to_queue(given: Mapping[str, str], values: Mapping[str, str]) -> Move:
    """Each row of `v` is an id, and then the `given` columns."""
    return Move({"id": "bytea", **given}, "deliveries", "queue", {**_CARRIED, **values})
