"""Saving, deprecating and deleting versions, and Svix's numbered schemas."""

import pytest

from tests.manage.kit import new_key, refusal
from tests.support.versions import PATH, TO_FIRST, TYPE, add_versions, shaped
from zajil.manage.event_types import adoption


@pytest.mark.only_on("sqlite")
async def test_a_version_is_saved_only_if_its_example_fits_it_and_each_before_it(zajil):
    await add_versions(zajil, 3)
    saved = await zajil.get(f"{PATH}/versions")

    async def refused(number, **parts):
        whole = {"schema": {"required": ["total"]}, "example": shaped(2), "downgrade": TO_FIRST} | parts
        response = await zajil.http.put(f"{PATH}/versions/{number}", json=whole)
        return *refusal(response)[1:], response.json()["detail"]

    assert (await refused(2, example={}))[0] == "schema_mismatch"
    assert (await refused(2, schema={"type": "money"}))[0] == "invalid_schema"
    for code, why in {
        "function downgrade(data) { return data }": "schema of version 1",
        "function downgrade(data) {\n return data.no.such }": "Line 2: TypeError",
        "function downgrade(data) { }": "must return the data",
        "async function downgrade(data) { return {amount: 1} }": "not be async",
        "function downgrade(data) { for (;;); }": "100 ms",
        "function handler(data) { return data }": "Define function downgrade",
        "function downgrade(": "SyntaxError",
    }.items():
        *how, detail = await refused(2, downgrade=code)
        assert how == ["invalid_downgrade", "downgrade"] and why in detail, detail
    narrower = await refused(2, schema={"required": ["new"]}, example=shaped(2, new=1))
    assert "downgrade of version 3 fails on the example of version 3" in narrower[2]
    assert (await refused(2, downgrade=None))[1] == (await refused(1))[1] == "downgrade"
    assert {(await refused(number))[1] for number in (0, 5, 10**30)} == {"version"}
    first = await zajil.http.put(PATH, json={"description": "Paid", "schema": {"required": ["new"]}})
    assert refusal(first)[1] == "invalid_downgrade"
    assert await zajil.get(f"{PATH}/versions") == saved
    assert (await zajil.get(f"{PATH}/versions/2", key=await new_key(zajil, "admin")))["downgrade"] is None


async def test_accounts_on_a_deprecated_version_are_told_once_and_a_version_in_use_stays(zajil, monkeypatch):
    monkeypatch.setattr(adoption, "_NOTICES_AT_ONCE", 2)
    await add_versions(zajil, 3)
    await zajil.call("PUT", "/event-types/risk", {"description": "Risk", "private": True})
    await zajil.call("PUT", "/event-types/risk/versions/2", {"downgrade": TO_FIRST})
    settings = {
        "acme": {},
        "b": {"event_types": ["invoice.*"]},
        "c": {"event_types": ["order.*"]},
        "d": {"event_versions": {TYPE: 3}},
        "e": {"event_types": [TYPE, "risk"]},
        "f": {"event_types": [TYPE]},
    }
    for id, fields in settings.items():
        if id != "acme":
            await zajil.account(id, admin_emails=[f"{id}@example.com"])
        await zajil.post(f"/accounts/{id}/endpoints", id=f"of-{id}", kind="polling", **fields)
    admin = await new_key(zajil, "admin")
    assert (await zajil.get("/endpoints/of-acme", key=admin))["event_versions"] == {TYPE: 1}
    for chosen, code in (({"risk": 2}, "unknown_event_type"), ({TYPE: 4}, "unknown_event_version")):
        headers = {"Authorization": f"Bearer {admin}"}
        response = await zajil.http.patch("/endpoints/of-acme", json={"event_versions": chosen}, headers=headers)
        assert refusal(response) == (422, code, "event_versions")

    start = await zajil.get(f"{PATH}/versions/1/accounts", limit=3)
    rest = await zajil.get(f"{PATH}/versions/1/accounts", cursor=start["next_cursor"])
    assert start["data"] + rest["data"] == [{"account_id": id, "endpoint_ids": [f"of-{id}"]} for id in ("acme", *"bef")]

    deprecation = {"sunset_date": "2040-06-30"}
    assert refusal(await zajil.http.patch(f"{PATH}/versions/1", json=deprecation))[1] == "version_is_current"
    await zajil.patch(PATH, current_version=2)
    for _ in range(2):
        await zajil.patch(f"{PATH}/versions/1", **deprecation)
        await zajil.run_jobs()
    told = await zajil.sql("SELECT account_id FROM notices WHERE kind = 'version.deprecated' ORDER BY id")
    assert told == [("acme",), ("b",), ("f",)]
    assert refusal(await zajil.http.patch(PATH, json={"current_version": 1}))[1] == "version_is_deprecated"

    for path in (PATH, *(f"{PATH}/versions/{number}" for number in (1, 2, 3))):
        assert refusal(await zajil.http.delete(path))[:2] == (409, "version_in_use")
    await zajil.patch("/endpoints/of-d", event_versions={TYPE: 2})
    await zajil.call("DELETE", f"{PATH}/versions/3")
    assert (await zajil.get(PATH))["newest_version"] == 2


@pytest.mark.only_on("sqlite")
async def test_svixs_numbered_schemas_are_the_versions(zajil):
    path = f"/event-type/{TYPE}"
    schemas = {"1": {"title": "one"}, "3": {"title": "three", "examples": [3]}, "draft": {"title": "other"}}
    assert (await zajil.call("PUT", path, {"description": "Paid", "schemas": schemas}))["schemas"] == schemas
    listed = [(it["schema"], it["example"], it["enforced"]) for it in (await zajil.get(f"{PATH}/versions"))["data"]]
    assert listed == [(schemas["1"], None, False), (None, None, False), (schemas["3"], 3, False)]

    await zajil.post("/accounts/acme/endpoints", kind="polling")
    response = await zajil.http.post("/accounts/acme/events", json={"type": TYPE, "version": 3, "data": 3})
    assert refusal(response)[1] == "downgrade_failed"

    await zajil.call("PUT", f"{PATH}/versions/2", {"schema": {"title": "two"}, "downgrade": TO_FIRST})
    assert (await zajil.get(path))["schemas"]["2"] == {"title": "two"}
    assert (await zajil.call("PUT", path, {"description": "Paid"}))["schemas"] is None
    assert [it["downgrade"] for it in (await zajil.get(f"{PATH}/versions"))["data"]] == [None, TO_FIRST]
