"""A type's shape is changed from start to finish with commands."""

import json
from pathlib import Path

from tests.support.versions import TO_FIRST, shaped


def test_a_version_is_added_published_in_made_current_deprecated_and_deleted(run, server, account):
    name, versions = "invoice.settled", ("event-types", "versions")
    server.client.save_event_type(name, "Settled", schema={"required": ["amount"]})
    Path("downgrade.js").write_text(TO_FIRST)
    parts = "--schema", '{"required": ["total"]}', "--example", json.dumps(shaped(2))
    assert "downgrade" in run.error(*versions, "save", name, 2, *parts)
    assert run.json(*versions, "save", name, 2, *parts, "--downgrade", "downgrade.js")["downgrade"] == TO_FIRST
    id = run.json("endpoints", "create", account, "--kind", "polling")["id"]

    def line(version, shape):
        return json.dumps({"type": name, "version": version, "data": shaped(shape)}) + "\n"

    assert f"schema of version 1 of {name}" in run.error("publish", account, "-", input=line(2, 2) + line(1, 2))
    assert "no version 3" in run.error("publish", account, "-", input=line(2, 2) + line(3, 3))
    assert run.json("publish", account, "-", input=line(2, 2) + line(1, 1))["delivery_count"] == 2

    assert run.json("event-types", "change", name, "--current-version", 2)["current_version"] == 2
    assert "2040-06-30" in run(*versions, "deprecate", name, 1, "--sunset", "2040-06-30").stdout
    assert "2040-06-30" in run(*versions, "list", name).stdout
    assert id in run(*versions, "accounts", name, 1).stdout
    assert run.json("endpoints", "change", id, "--event-version", f"{name}: 2")["event_versions"][name] == 2
    assert id not in run(*versions, "accounts", name, 1).stdout

    run(*versions, "deprecate", name, 1, "--undo")
    run("event-types", "change", name, "--current-version", 1)
    assert id in run.error(*versions, "delete", name, 2, "--yes")
    run("endpoints", "delete", id, "--yes")
    run(*versions, "delete", name, 2, "--yes")
    assert "no version 2" in run.error(*versions, "show", name, 2)
    run("event-types", "delete", name, "--yes")
