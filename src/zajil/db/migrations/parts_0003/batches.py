"""The batch that a delivery is in, or was last sent in, and the one that each earlier attempt sent."""

import sqlalchemy as sa
from alembic import op


def upgrade() -> None:
    where = sa.text("batch_id IS NOT NULL")
    for table in ("queue", "deliveries", "attempts"):
        op.add_column(table, sa.Column("batch_id", sa.LargeBinary))
        op.create_index(f"{table}_in_batch", table, ["batch_id"], sqlite_where=where, postgresql_where=where)
