"""The second release kept Svix's numbered schemas apart. They become versions."""

import json
import sqlite3
from contextlib import closing

import pytest

from tests.release import saved


@pytest.mark.only_on("sqlite")
async def test_svixs_schemas_become_versions_unless_a_native_one_had_replaced_them(start, tmp_path):
    schemas = {"1": {"title": "one"}, "2": {"title": "two", "examples": [2]}}
    notes = json.dumps({"schemas": schemas, "group_name": "Billing"})
    rows = [("numbered", json.dumps(schemas["2"]), "2", True), ("replaced", '{"type": "string"}', '"a"', None)]
    saved.restore_sqlite("0002", tmp_path / "data")
    with closing(sqlite3.connect(tmp_path / "data/zajil.db")) as database, database:
        database.executemany(
            """INSERT INTO event_types (name, schema_json, example_json, documents_only, svix_json, position,
            description, created_at) VALUES (?, ?, ?, ?, ?, 'pos_1', '', 0)""",
            [(*row, notes) for row in rows],
        )
    zajil = await start()

    async def versions_of(name):
        listed = (await zajil.get(f"/event-types/{name}/versions"))["data"]
        return [(it["schema"], it["example"], it["enforced"]) for it in listed]

    assert await versions_of("numbered") == [(schemas["1"], None, False), (schemas["2"], 2, False)]
    assert await versions_of("replaced") == [({"type": "string"}, "a", True)]
    shown = await zajil.get("/event-type/numbered")
    assert (shown["schemas"], shown["groupName"]) == (schemas, "Billing")
    assert (await zajil.get("/event-type/replaced"))["schemas"] == {"1": {"type": "string"}}
