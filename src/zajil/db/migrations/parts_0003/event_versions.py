"""An event type's schema and example become its first version, and Svix's numbered schemas its versions."""

import json
import re
from typing import Any

import sqlalchemy as sa
from alembic import op

_KEY = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")
_MOVED = ("schema_json", "example_json", "documents_only")


def upgrade() -> None:
    versions = op.create_table(
        "event_type_versions",
        sa.Column("name", _KEY, primary_key=True),
        sa.Column("number", sa.Integer, primary_key=True, autoincrement=False),
        sa.Column("schema_json", sa.Text),
        sa.Column("example_json", sa.Text),
        sa.Column("documents_only", sa.Boolean),
        sa.Column("downgrade", sa.Text),
        sa.Column("sunset_date", sa.Text),
        sa.Column("notified_through", sa.Text),
        sa.Column("created_at", sa.BigInteger, nullable=False),
    )
    conn = op.get_bind()
    for row in conn.execute(sa.text(f"SELECT name, created_at, svix_json, {', '.join(_MOVED)} FROM event_types")).all():
        notes = json.loads(row.svix_json or "{}")
        for number, columns in enumerate(_versions_of(row, notes), start=1):
            conn.execute(versions.insert().values(name=row.name, number=number, created_at=row.created_at, **columns))
        if row.svix_json:
            change = sa.text("UPDATE event_types SET svix_json = :notes WHERE name = :name")
            conn.execute(change, {"notes": json.dumps(notes), "name": row.name})
    for name in _MOVED:
        op.drop_column("event_types", name)
    op.add_column("event_types", sa.Column("current_versions", sa.JSON(none_as_null=True)))

    op.add_column("events", sa.Column("version", sa.SmallInteger))
    op.add_column("payloads", sa.Column("downgrades", sa.LargeBinary))
    op.add_column("queue", sa.Column("downgraded_size", sa.Integer))
    for table in ("queue", "deliveries"):
        op.add_column(table, sa.Column("event_version", sa.SmallInteger))


def _versions_of(row: Any, notes: dict[str, Any]) -> list[dict[str, Any]]:
    """Take the numbered schemas out of `notes`."""
    schemas = notes.get("schemas")
    if not (schemas and row.documents_only):
        # Any schema that it has was set through the native API, and takes the place of Svix's.
        if schemas:
            notes["schemas"] = None
        only_documents = True if row.documents_only else None
        return [{"schema_json": row.schema_json, "example_json": row.example_json, "documents_only": only_documents}]
    newest = schemas[max(schemas, key=lambda key: (len(key), key))]
    numbered = {int(key): schemas.pop(key) for key in list(schemas) if re.fullmatch(r"[1-9][0-9]?|100", key)}
    versions = []
    for number in range(1, max(numbered, default=1) + 1):
        schema = numbered.get(number)
        example = _first_example(schema)
        if number == 1 and example is None and _first_example(newest) is None:
            example = row.example_json
        schema_json = None if schema is None else json.dumps(schema)
        versions.append({"schema_json": schema_json, "example_json": example, "documents_only": True})
    return versions


def _first_example(schema: dict[str, Any] | None) -> str | None:
    examples = (schema or {}).get("examples")
    return json.dumps(examples[0]) if examples and isinstance(examples, list) else None
