"""The third release's schema. Its parts run in one transaction, and each sees what those before it have made."""

from importlib import import_module

from zajil.db.migrations.parts_0003.ids import pack_id_function

revision = "0003"
down_revision = "0002"

PARTS = (
    "columns",
    "clock",
    "ownership",
    "keys",
    "events",
    "deliveries",
    "batches",
    "endpoint_health",
    "endpoint_revisions",
    "verification",
    "inbound",
    "event_versions",
    "partitions",
    "usage",
    "access",
    "outages",
    "processes",
    "tags_from",
    "consumers",
)


def upgrade() -> None:
    with pack_id_function():
        for part in PARTS:
            import_module(f"zajil.db.migrations.parts_0003.{part}").upgrade()
