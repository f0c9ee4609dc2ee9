import json
from pathlib import Path

import httpx

from tests.support.programs import free_port
from zajil import __version__
from zajil.infra.settings import data_dir
from zajil.journal import system_events as own_events


def test_the_version_is_printed(run):
    assert run("--version").stdout == f"zajil {__version__}\n"


def test_the_server_is_found_by_the_data_directory_whose_key_goes_nowhere_else(run, server, account, monkeypatch):
    for variable in ("ZAJIL_URL", "ZAJIL_KEY", "ZAJIL_DATA_DIR", "ZAJIL_OPERATOR_KEY"):
        monkeypatch.delenv(variable, raising=False)
    assert "Start one with zajil serve" in run.error("accounts", "list")
    assert not Path("zajil-data").exists()

    data_dir.write_private(Path("kept", data_dir.URL_FILE), server.url)
    data_dir.write_private(Path("kept", data_dir.OPERATOR_KEY_FILE), server.key)
    Path("zajil.toml").write_text('data_dir = "kept"')
    assert run.json("accounts", "show", account)["id"] == account

    monkeypatch.setenv("ZAJIL_URL", f"http://127.0.0.1:{free_port()}")
    assert "Set ZAJIL_KEY" in run.error("accounts", "list")
    monkeypatch.delenv("ZAJIL_URL")
    monkeypatch.setenv("ZAJIL_KEY", server.client.create_key("viewer", account_id=account).key)
    assert "The viewer role may not" in run.error("accounts", "create", "other")

    Path("zajil.toml").write_text("data_dir = kept")
    assert "zajil.toml is not valid TOML" in run.error("accounts", "list")


def test_with_no_data_directory_the_servers_own_settings_lead_to_it(run, server, account, monkeypatch):
    monkeypatch.delenv("ZAJIL_URL")
    monkeypatch.delenv("ZAJIL_KEY")
    for name, value in {"HOST": "0.0.0.0", "PORT": server.url.split(":")[-1], "OPERATOR_KEY": server.key}.items():
        monkeypatch.setenv(f"ZAJIL_{name}", value)
    assert run.json("accounts", "show", account)["id"] == account


def test_a_server_that_is_down_a_bad_url_and_a_wrong_key_each_say_so(run, monkeypatch):
    monkeypatch.setenv("ZAJIL_KEY", "wrong")
    assert "ZAJIL_KEY" in run.error("keys", "list")
    monkeypatch.setenv("ZAJIL_URL", f"http://127.0.0.1:{free_port()}")
    assert "that Zajil is running" in run.error("keys", "list")
    monkeypatch.setenv("ZAJIL_URL", "localhost:8700")
    assert "Check ZAJIL_URL" in run.error("keys", "list")


def test_bad_input_gets_one_line_and_stores_nothing(run, account):
    create = ("endpoints", "create", account, "http://127.0.0.1:1/")
    for arguments, expected in {
        ("accounts", "create", "a b"): "id: Use up to 64",
        ("accounts", "create", "b", "--name", "\udcff"): "UTF-8",
        ("accounts", "show", "\udcff"): "zajil: ",
        ("endpoints", "list", "nobody"): "no account 'nobody'",
        ("endpoints", "create", account, "example"): "url: ",
        (*create, "--profile", "nope"): "rolchat",
        (*create, "--secret", "not base64!"): "secret: ",
        (*create, "--secret", ""): "secret: ",
        (*create, "--header", "X-Team"): "--header: Write",
        ("endpoints", "change", "ep", "--filter", '{"type": "\udcff"}'): "--filter: This is not UTF-8",
        (*create, "--oauth2", '{"client_id": ' + "7" * 5000 + "}"): "--oauth2: ",
        (*create, "--oauth2", '{"scope": "a", "scope": "b"}'): '"scope" appears twice',
        ("sources", "create", account, "generic", "--options", "[]"): "--options: Give a JSON object",
        (*create, "--max-requests-per-second", "nan"): "max_requests_per_second",
        ("deliveries", "list", account, "--since", "yesterday"): "since: Use an RFC 3339",
        ("deliveries", "list", account, "--type", "\udcff"): "UTF-8",
        ("deliveries", "replay", account, "--endpoint", ""): "endpoint_id: ",
        ("deliveries", "replay", "dlv_" + "0" * 26, "--dry-run"): "go with an account",
        ("sources", "create", account, "meta", "--secret", "s"): "verify_token",
        ("keys", "create", "admin"): "account_id: ",
    }.items():
        [line] = run.error(*arguments).splitlines()
        assert expected in line, arguments
    assert run.json("endpoints", "list", account) == run.json("sources", "list", account) == []


def test_a_change_touches_only_what_it_names(run, account):
    options = ("--event-type", "a.*,b", "--group", "7", "--header", "X-Team: a:b", "--ordered", "--max-concurrency", 3)
    made = run.json("endpoints", "create", account, "http://127.0.0.1:1/", *options)
    assert (made["event_types"], made["group_ids"], list(made["headers"])) == (["a.*", "b"], ["7"], ["X-Team"])
    del made["secret"]
    changed = run.json("endpoints", "change", made["id"], "--event-type", "", "--max-concurrency", 0)
    assert changed == made | {"event_types": [], "max_concurrency": None}


def test_nothing_is_deleted_in_a_script_without_yes(run, account):
    assert "Add --yes" in run.error("accounts", "delete", account)
    assert run.json("accounts", "delete", account, "--yes") == {"deleted": account}
    assert "no account" in run.error("accounts", "show", account)


def test_a_users_text_cannot_act_on_the_terminal(run, account):
    text = "\x1b[2J[bold]\nid  forged \u202e مرحبا"
    id = run.json("endpoints", "create", account, "http://127.0.0.1:1/", "--description", text)["id"]
    assert r"\x1b[2J[bold]\nid  forged \u202e مرحبا" in run("endpoints", "show", id).stdout
    assert run.json("endpoints", "show", id)["description"] == text


def test_a_failed_test_exits_with_its_cause(run, account):
    id = run.json("endpoints", "create", account, f"http://127.0.0.1:{free_port()}/")["id"]
    assert "The test failed (connection)" in run("endpoints", "test", id, status=1).stderr


def test_cancelled_deliveries_are_dead_letters_that_replay_one_by_one_or_all(run, server, account):
    customer = server.record(account, enabled=False)
    server.client.publish_batch(account, [{"type": "a", "data": n} for n in range(3)])
    assert "Add --yes" in run.error("deliveries", "cancel", account)
    assert run("deliveries", "cancel", account, "--dry-run").stdout == "Would cancel 3 deliveries.\n"
    assert run.json("deliveries", "cancel", account, "--yes") == {"count": 3}
    listed = run("dead-letters", "list", account, "--limit", 2)
    assert listed.stdout.count("cancelled") == 2 and "--limit 0" in listed.stderr

    run("endpoints", "enable", customer.endpoint.id)
    newest = run.json("dead-letters", "list", account)[0]["id"]
    assert run("dead-letters", "replay", newest).stdout == "Replayed 1 delivery.\n"
    assert [webhook.data for webhook in customer.received()] == [2]
    assert "not a dead letter" in run.error("dead-letters", "replay", newest)
    assert run.json("dead-letters", "replay", account) == {"count": 2}
    assert len(customer.received()) == 3
    assert run.json("deliveries", "summary", account)["by_status"] == {"delivered": 3}


def test_the_shipped_catalogues_import_and_what_is_listed_imports_again(run):
    imported = {name: run.json("event-types", "import", name)["imported"] for name in ("telm", "rolchat", "zajil")}
    assert len(imported["telm"]) == 7 and imported["rolchat"] == ["conversation.created"]
    assert set(imported["zajil"]) == set(own_events.TYPES)
    run("event-types", "import", "inbound")
    listed = run.json("event-types", "list")
    run("event-types", "import", "-", input=json.dumps(listed))
    assert run.json("event-types", "list") == listed

    by_name = {type["name"]: type for type in listed}
    assert all("illustration" in by_name[name]["description"] for name in imported["telm"] + imported["rolchat"])
    assert by_name[own_events.DELIVERY_DEAD]["schema"]["required"] == list(own_events.DeadLetter._fields)
    assert "already in the catalogue" in run.error("event-types", "create", "user.left")


def test_an_import_keeps_an_examples_numbers_and_a_types_privacy(run, server):
    assert run.json("event-types", "create", "kept.apart", "--private")["private"]
    run("event-types", "import", "-", input='{"name": "kept.apart", "description": "", "example": {"total": 10.50}}')
    stored = httpx.get(
        f"{server.url}/api/v1/event-types/kept.apart",
        headers={"Authorization": f"Bearer {server.key}"},
        trust_env=False,
    )
    assert '"total":10.50' in stored.text and stored.json()["private"]
    assert "--yes" in run.error("event-types", "change", "kept.apart", "--public")
    assert not run.json("event-types", "change", "kept.apart", "--public", "--yes")["private"]


def test_a_faulty_catalogue_names_its_line_and_saves_nothing(run):
    good = '{"name": "unsaved", "description": ""}\n'
    for fault, expected in {
        '{"name": "b", "description": "", "schema": {"type": "nope"}}': "line 2: schema",
        '{"name": "b c", "description": ""}': "line 2: name: ",
        '{"name": "b"}': "line 2: description: This is required",
        '"b"': "line 2: An event type is an object",
        good: "line 2: name: Line 1 has unsaved too",
    }.items():
        assert expected in run.error("event-types", "import", "-", input=good + fault)
    assert "one of: inbound, rolchat, telm, zajil" in run.error("event-types", "import", "telmm")
    assert "no event type" in run.error("event-types", "show", "unsaved")


def test_keywords_take_any_case_and_a_bare_date_is_that_day_in_utc(run, server, account):
    server.record(account, enabled=False)
    day = server.client.get_event(server.client.publish(account, "a", 1).id).created_at.date()
    assert len(run.json("deliveries", "list", account, "--status", "HELD", "--since", day)) == 1
    assert run.json("deliveries", "list", account, "--until", day) == []
    assert run.json("keys", "create", "Viewer", "--account", account)["role"] == "viewer"
    assert run.json("accounts", "change", account, "--locale", "AR")["locale"] == "ar"


def test_an_accounts_limits_are_set_and_removed_one_by_one(run, account):
    run("accounts", "change", account, "--max-endpoints", 0, "--max-events-per-second", 2.5)
    assert "limit on endpoints" in run.error("endpoints", "create", account, "http://127.0.0.1:1/")
    assert "limits.max_endpoints: " in run.error("accounts", "change", account, "--max-endpoints", "many")
    changed = run.json("accounts", "change", account, "--max-endpoints", "None")
    assert changed["limits"] == {"max_endpoints": None, "max_events_per_second": 2.5, "retention_days": None}


def test_a_rotation_says_when_an_older_secret_still_signs(run, account):
    id = run.json("endpoints", "create", account, "http://127.0.0.1:1/")["id"]
    assert "still signs" not in run("endpoints", "rotate-secret", id).stderr
    assert "still signs" in run("endpoints", "rotate-secret", id, "--overlap-seconds", 0).stderr
    run("endpoints", "end-previous-secrets", id, "--yes")
    assert run.json("endpoints", "show", id)["previous_secrets_expire_at"] is None
