"""A key may expire and records its use. An audit entry holds what changed, and outlasts its account.

A secret remembers those that it replaced.
"""

import sqlalchemy as sa
from alembic import op


def upgrade() -> None:
    for name in ("expires_at", "warn_at", "last_used_at"):
        op.add_column("api_keys", sa.Column(name, sa.BigInteger))
    _index_where_set("api_keys_to_warn_of", "api_keys", "warn_at")

    for name in ("actor_role", "target_name"):
        op.add_column("audit", sa.Column(name, sa.Text))
    op.add_column("audit", sa.Column("changes", sa.JSON))
    key = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")
    op.add_column("audit", sa.Column("deleted_account_id", key))
    _index_where_set("audit_by_deleted_account", "audit", "deleted_account_id", "id")

    for table in ("secrets", "source_credentials"):
        op.add_column(table, sa.Column("replaced", sa.LargeBinary))


def _index_where_set(name: str, table: str, *columns: str) -> None:
    where = sa.text(f"{columns[0]} IS NOT NULL")
    op.create_index(name, table, list(columns), sqlite_where=where, postgresql_where=where)
