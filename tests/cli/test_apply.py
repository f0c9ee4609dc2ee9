"""`zajil apply` and `zajil export`, with files as people keep them."""

import re
from pathlib import Path

from hypothesis import example, given, settings
from hypothesis import strategies as st

from tests.support.programs import ROOT
from zajil.cli.configuration_files import as_yaml
from zajil.core.documents import Number, parse_documents, to_json

GUIDE = (ROOT / "docs/configuration-as-code.md").read_text()
SECRET = "whsec_" + "c2VjcmV0" * 4


def shown_after(command):
    return re.search(rf"\$ {command}\n(.*?)```", GUIDE, re.DOTALL)[1]


def test_the_guide_works_as_written(run, server, monkeypatch):
    written = re.search(r"```yaml\n(.*?)```", GUIDE, re.DOTALL)[1]
    Path("zajil.yaml").write_text(written)
    monkeypatch.setenv("BILLING_SECRET", SECRET)
    monkeypatch.setenv("GITHUB_SECRET", "")
    assert "line 20: The environment variable GITHUB_SECRET is not set" in run.error("apply", "zajil.yaml")
    monkeypatch.setenv("GITHUB_SECRET", "hunter2")
    assert "Would create 5" in run("apply", "--check", "zajil.yaml").stdout
    assert run("apply", "zajil.yaml").stdout == shown_after("zajil apply zajil.yaml")
    assert run("apply", "zajil.yaml").stdout == "Nothing to change.\n"

    monkeypatch.setenv("ZAJIL_KEY", server.client.create_key("catalogue").key)
    assert "accounts: The catalogue role may not" in run.error("apply", "zajil.yaml")
    types = written.partition("accounts:")[0].replace("amount: {type: integer}", "amount: {type: string}")
    Path("zajil.yaml").write_text(types.replace("data.total}", "`${data.total}`}"))
    Path("harmless.yaml").write_text(run("export").stdout.replace("was paid", "is paid"))
    assert run("apply", "harmless.yaml").stdout.startswith("~ event type invoice.paid: description\n")
    for check in (["--check"], []):
        said = run("apply", *check, "zajil.yaml", status=1).output
        assert set(shown_after("zajil apply --check zajil.yaml").splitlines()) < set(said.splitlines())
    assert server.client.get_event_type("invoice.paid").description == "An invoice is paid."
    assert run.json("apply", "--allow-breaking", "zajil.yaml")["breaking"][0]["path"] == "data.amount"


def test_an_import_is_whole_and_breaks_nothing_unless_allowed(run, server, monkeypatch):
    monkeypatch.setenv("ZAJIL_KEY", server.client.create_key("catalogue").key)
    run("event-types", "import", "-", input="- {name: lot.sold, description: '', schema: {type: object}}")
    changed = "- {name: lot.new, description: ''}\n- {name: lot.sold, description: '', schema: {type: array}}"
    assert "Breaking: lot.sold version 1, data: Its type" in run.error("event-types", "import", "-", input=changed)
    assert "lot.new" not in [type.name for type in server.client.list_event_types()]
    run("event-types", "import", "-", "--allow-breaking", input=changed)
    assert server.client.get_event_type("lot.sold").json_schema == {"type": "array"}


def test_a_folder_is_applied_as_typed_and_survives_an_export(run, server, monkeypatch):
    monkeypatch.setenv("TOKEN", "hunter2")
    Path("conf/deep").mkdir(parents=True)
    Path("conf/.draft.yaml").write_text("not: [read")
    typed = "{price: 10.50, id: 123456789012345678901234567890, country: NO, day: 2026-03-01, zip: '010'}"
    Path("conf/deep/types.YML").write_text(f"event_types:\n- {{name: n, description: on, example: {typed}}}", "utf-16")
    Path("conf/shop.yaml").write_text(
        "x-common: &common {kind: polling, description: 'costs $${5}'}\n"
        "accounts:\n"
        "  - id: shop\n"
        "    endpoints:\n"
        "      - <<: *common\n"
        "        id: till\n"
        "        filter: {data: {price: 0.1000000000000000000001}}\n"
        "        variables: {TOKEN: 'Bearer ${TOKEN}'}\n"
        "        transformation: |\n"
        "          function handler(webhook) { `${webhook}`; return webhook }\n"
    )
    run("apply", "conf")
    exact = '{"price":10.50,"id":123456789012345678901234567890,"country":"NO","day":"2026-03-01","zip":"010"}'
    assert to_json(server.client.get_event_type("n").example) == exact
    till = server.client.get_endpoint("till")
    assert (till.description, repr(till.filter["data"]["price"])) == ("costs ${5}", "0.1000000000000000000001")
    for options in ([], ["--json"], ["--account", "shop"]):
        assert "hunter2" not in (exported := run("export", *options).stdout)
        assert run("apply", "-", "--prune", input=exported).stdout == "Nothing to change.\n"

    for line, said in {
        "name: 1.10": "line 3: name: This must be text. Put it in quotes.",
        "name: 010": "line 3: This could be text or a number",
        "name: ${TOKEN:-x}": "line 3: Write a variable like",
        "endpionts: []": "line 3: endpionts: There is no such field",
        "endpoints:\n  - id: till\n    source_ids: ['${TOKEN}']": "line 5: endpoints[0].source_ids: "
        "This account has no source '${TOKEN}'",
        "name: a\n---\naccounts:\n- id: shop": "line 6: id: The account shop is declared twice",
    }.items():
        assert said in run.error("apply", "-", input=f"accounts:\n- id: shop\n  {line}")
    assert "There are no event_types and no accounts" in run.error("apply", "-", "--prune", input="event_types:\n")


texts = st.text(" \n\t#:-'\"\\|>*&{[,aAyYeé0\x85\u2028\ufeff\xa0😀.~") | st.sampled_from(["no", "null", "<<", "1.10"])
scalars = st.none() | st.booleans() | st.integers() | st.sampled_from([Number("1.10"), Number("1E3"), 1e-7]) | texts


@settings(derandomize=True, deadline=None, max_examples=200)
@given(st.recursive(scalars, lambda inner: st.lists(inner) | st.dictionaries(texts, inner), max_leaves=8))
@example({"a" * 2000: "\ud83d", "code": "a\n\n", "list": ["a, b", "a: b", "a\nb", "a?"]})
def test_what_is_exported_is_read_back_as_it_was(value):
    [document] = parse_documents(as_yaml({"value": value}).encode(), "f.yaml")
    assert to_json(document.value["value"]) == to_json(value)
