from tests.web.svix.kit import ask, ok, refused_at


async def test_svixs_route_imports_a_document_whole_or_not_at_all_and_reads_no_file(zajil, tmp_path, monkeypatch):
    route = "POST /event-type/import/openapi"
    await ok(zajil, "PUT /event-type/old", {"description": ""})
    await ok(zajil, "PUT /event-type/pet.new", {"description": "", "featureFlags": ["beta"], "schemas": {"2": {}}})
    raw = """
openapi: 3.1.0
webhooks:
  pet.new:
    post:
      description: A pet came.
      x-svix-group-name: Pets
      requestBody: {content: {application/json: {schema: {$ref: "#/components/schemas/Pet"}, example: {id: 1}}}}
components: {schemas: {Pet: {required: [id]}}}
"""
    schemas = {"1": {"required": ["id"], "examples": [{"id": 1}]}}
    planned = (await ok(zajil, route, {"specRaw": raw, "dryRun": True, "replaceAll": True}))["data"]
    assert planned["modified"] == ["pet.new", "old"] and planned["to_modify"][0]["schemas"] == schemas

    monkeypatch.chdir(tmp_path)
    (tmp_path / "pet.json").write_text("{}")
    for ref in ("pet.json", str(tmp_path / "pet.json")):
        assert (
            await refused_at(zajil, route, {"specRaw": raw.replace("#/components/schemas/Pet", ref)}) == "body.specRaw"
        )
    assert [(await ask(zajil, route, body)).status_code for body in ({}, {"spec": {}, "specRaw": raw})] == [400, 400]
    assert (await ok(zajil, "GET /event-type/pet.new"))["description"] == ""

    assert await ok(zajil, route, {"specRaw": raw, "replaceAll": True}) == {"data": {"modified": ["pet.new", "old"]}}
    pet = await ok(zajil, "GET /event-type/pet.new")
    assert (pet["schemas"], pet["groupName"], pet["featureFlags"]) == (schemas | {"2": {}}, "Pets", ["beta"])
    assert (await ok(zajil, "GET /event-type/old"))["archived"]
