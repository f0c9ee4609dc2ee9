"""`conversation.json` is what Svix's open server, version 1.100, answered to these requests."""

import json
import re
import subprocess
import sys
from datetime import datetime
from pathlib import Path

import jsonschema_rs
import pytest

from tests.web.svix.kit import ask, check_reply, operations, send
from zajil.app.svix import routes_of

CONVERSATION = json.loads(Path(__file__).with_name("conversation.json").read_text())


def filled(node, names):
    return json.loads(re.sub(r"\{(\w+)\}", lambda name: names[name[1]], json.dumps(node)))


def masked(got, wanted):
    """Return what was got, with each placeholder in the place of a value that it allows."""
    if wanted == "<any>" or (wanted == "<time>" and datetime.fromisoformat(got).tzinfo):
        return wanted
    if isinstance(got, dict) and isinstance(wanted, dict):
        return {name: masked(value, wanted.get(name)) for name, value in got.items()}
    if isinstance(got, list) and isinstance(wanted, list) and len(got) == len(wanted):
        return list(map(masked, got, wanted))
    return got


async def test_zajil_answers_as_a_real_svix_server_did(start, receiver, every_reply_fits_the_openapi_file):
    zajil = await start()
    receiver.answer = lambda request: 500 if request.target == "/fail" else 200
    names = {"receiver": receiver.url.removesuffix("/hook")}
    steps = [step for part in CONVERSATION.values() for step in part]
    for step in steps:
        method, path = filled(step["call"], names).split()
        body = filled(step.get("body"), names)
        response = await zajil.http.request(method, path, json=body, headers=step.get("headers"))
        got = response.json() if response.content else None
        assert response.status_code == step["status"], (step["call"], got)
        if "save" in step:
            names[step["save"]] = got["id"]
        wanted = filled(step["reply"], names)
        assert masked(got, wanted) == wanted, step["call"]
        if "pause" in step:
            await zajil.settle()
            zajil.clock.advance(step["pause"])
    assert len(every_reply_fits_the_openapi_file) == len(steps)


async def test_every_operation_in_the_openapi_file_has_a_route(zajil):
    routes = routes_of(zajil.parts)
    fast = {("POST", "/app/{app_id}/msg")} | {(it, f"/health{to}") for it in ("GET", "HEAD") for to in ("", "/ping")}
    ours = {(method, f"/api/v1{path}") for method, path in fast | {(route.method, route.path) for route in routes}}
    assert len(operations()) == 43
    assert operations().keys() <= ours


def test_the_judge_refuses_a_wrong_reply():
    with pytest.raises(jsonschema_rs.ValidationError):
        check_reply("GET", "/api/v1/app/acme/endpoint/ep/secret", 200, b'{"key": null}')
    with pytest.raises(AssertionError):
        check_reply("POST", "/api/v1/app/acme/msg", 200, b"{}")


@pytest.mark.only_on("sqlite")
async def test_paths_may_end_in_a_slash_and_probes_need_no_key(zajil):
    message = (await ask(zajil, "POST /app/acme/msg/", {"eventType": "a", "payload": {}})).json()
    assert (await ask(zajil, f"GET /app/acme/msg/{message['id']}/")).json() == message
    probes = ("GET /health/", "HEAD /health", "GET /health/ping", "HEAD /health/ping/")
    assert [(await ask(zajil, call, key="none")).status_code for call in probes] == [200, 200, 204, 204]


@pytest.mark.only_on("sqlite")
async def test_an_operation_that_zajil_lacks_is_refused_in_svixs_words(zajil):
    await send(zajil)
    for call in (
        "POST /app/acme/msg/precheck/active",
        "POST /app/acme/msg/bulk-expunge",
        "GET /background-task/qtask_1",
        "GET /operational-webhook/endpoint",
        f"GET {zajil.url}/ingest/api/v1/source",
    ):
        response = await ask(zajil, call)
        assert (response.status_code, response.json()["code"]) == (404, "not_found")
        assert "Zajil does not have" in response.json()["detail"]
    assert (await ask(zajil, "GET /event-types")).json() == {"data": [], "next_cursor": None}


def test_the_dialect_is_not_imported_at_start_up():
    code = "import sys, zajil.app.gateway, zajil.web.application; print([m for m in sys.modules if '.svix' in m])"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "[]"
