"""Let every failure count towards an outage. Keep the cause of the last, and whether the worker is the slow one."""

import sqlalchemy as sa
from alembic import op


def upgrade() -> None:
    op.add_column("endpoint_health", sa.Column("own_failure_count", sa.BigInteger))
    op.add_column("endpoint_health", sa.Column("own_failing_since", sa.BigInteger))
    op.add_column("endpoint_health", sa.Column("has_dead_letter", sa.Boolean))
    op.add_column("endpoint_health", sa.Column("failure_cause", sa.Text))
    op.add_column("endpoint_health", sa.Column("failure_status_code", sa.Integer))
    op.add_column("endpoint_health", sa.Column("waits_for_worker", sa.Boolean))
    is_set = sa.text("has_dead_letter IS NOT NULL")
    op.create_index(
        "endpoint_health_with_dead_letters",
        "endpoint_health",
        ["endpoint_id"],
        sqlite_where=is_set,
        postgresql_where=is_set,
    )
