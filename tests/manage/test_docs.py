"""The guides to serving customers and to operating: their examples do what their pages say."""

import asyncio
import json

import pytest

from tests.support.docs import Terminals, code_blocks
from tests.support.programs import ROOT, require_program
from zajil.infra.settings import load_settings
from zajil.journal import system_events

pytestmark = [pytest.mark.only_on("sqlite"), pytest.mark.no_worker]


@pytest.fixture
def shell(zajil, receiver, tmp_path):
    """Run shell text with the variables that the guides assume, and return what it printed."""
    curl = f'curl() {{ {require_program("curl")} --silent --fail-with-body "$@"; echo; }}\n'
    for_curl = {"API": f"{zajil.url}/api/v1", "AUTH": f"Authorization: Bearer {zajil.key}"}
    with Terminals(tmp_path, ZAJIL_URL=zajil.url, ZAJIL_KEY=zajil.key, RECEIVER_URL=receiver.url, **for_curl) as it:
        yield lambda text: asyncio.to_thread(it.run, curl + text)


def commands_of(page):
    return "".join(code_blocks(f"docs/{page}.md", "sh"))


async def test_the_accounts_page_sets_limits_and_subscribes_to_a_private_type(zajil, shell):
    await shell(commands_of("accounts"))
    limits = (await zajil.get("/accounts/globex"))["limits"]
    assert limits == {"max_endpoints": 20, "max_events_per_second": 100, "retention_days": None}
    [endpoint] = (await zajil.get("/accounts/globex/endpoints"))["data"]
    assert endpoint["private_types"] == ["billing.risk"]


def test_the_accounts_page_names_each_of_zajils_own_events():
    page = (ROOT / "docs/accounts.md").read_text()
    assert [type for type in system_events.TYPES if f"`{type}`" not in page] == []


async def test_an_event_is_found_erased_and_still_counted(zajil, shell, receiver, tmp_path):
    await zajil.http.post("/accounts/acme/endpoints", json={"id": "orders", "url": receiver.url})
    answers = map(json.loads, (await shell(commands_of("history"))).splitlines())
    published, tagged, searched, type, backfilled, erased = answers
    assert [(event["id"], event["data"]) for event in tagged["data"]] == [(published["id"], {"days": 3})]
    assert [event["id"] for event in searched["data"]] == [published["id"]]
    assert (type["tags_from"], backfilled, erased) == (["data.customer.id"], {"count": 0}, {"count": 1})

    await shell(commands_of("usage"))
    [shown] = code_blocks("docs/usage.md", "csv")
    assert (tmp_path / "march.csv").read_text(encoding="utf-8-sig").splitlines()[0] == shown.splitlines()[0]
    assert [row["events"] for row in (await zajil.get("/accounts/acme/usage"))["data"]] == [1]


async def test_the_commands_for_keys_secrets_and_signing_in_work(zajil, shell, receiver):
    await zajil.http.post("/accounts/acme/endpoints", json={"id": "orders", "url": receiver.url})
    [in_a_pod] = [line for line in commands_of("kubernetes").splitlines() if "zajil keys create" in line]
    for_prometheus = in_a_pod.partition(" -- ")[2].partition(" | ")[0]
    await shell(commands_of("security") + commands_of("console") + for_prometheus)
    keys = {(key["role"], key["account_id"]) for key in (await zajil.get("/keys"))["data"]}
    assert keys == {("publisher", None), ("owner", "acme"), ("viewer", None), ("metrics", None)}
    assert {"secret.rotated", "sign_in_link.created"} <= {it["action"] for it in (await zajil.get("/audit"))["data"]}


async def test_the_commands_in_a_pod_make_the_first_endpoint_and_look_for_its_event(zajil, shell, receiver):
    in_a_pod = [line.partition(" -- ")[2] for line in commands_of("kubernetes").splitlines()]
    await shell("\n".join(line for line in in_a_pod if " acme" in line or "rejects" in line).replace("acme", "first"))
    assert [endpoint["url"] for endpoint in (await zajil.get("/accounts/first/endpoints"))["data"]] == [receiver.url]


def test_the_portals_table_loads_and_its_link_is_made(zajil_sandbox, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "logo.svg").write_text('<svg xmlns="http://www.w3.org/2000/svg"/>')
    (file := tmp_path / "zajil.toml").write_text(*code_blocks("docs/portal.md", "toml"))
    assert load_settings(environ={}, file=file).portal.name == "Acme Webhooks"
    zajil_sandbox.client.create_account("globex")
    exec(*code_blocks("docs/portal.md", "python"), names := {"zajil": zajil_sandbox.client})
    assert (names["link"].role, names["link"].actor) == ("admin", "ops@globex.example")
