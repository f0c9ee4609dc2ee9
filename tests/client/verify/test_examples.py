import asyncio
import sys

import httpx
import pytest

from tests.client.verify.kit import EXAMPLE_PROFILES, OTHER_SECRET, SECRET, check, envelope, serving, signed
from tests.support.programs import ROOT, free_port

FRAMEWORKS = ROOT / "examples" / "frameworks"


@pytest.mark.parametrize("profile", EXAMPLE_PROFILES)
def test_each_example_passes_check_receiver_and_handles_each_id_once(start_example, profile):
    with start_example(profile, SECRET, OTHER_SECRET) as (url, handled):
        result = check(url, profile)
        body, headers = signed(profile, id="evt_old", secret=OTHER_SECRET, now=None)
        assert httpx.post(url, content=body, headers=headers, trust_env=False).status_code == 200
        ids = handled()
    assert (result.exit_code, "0 warned, 0 failed" in result.output) == (0, True), result.output
    assert ids[-1] == "evt_old"
    assert len(set(ids)) == len(ids) > 5


@pytest.mark.parametrize(
    "arguments",
    [
        ["-m", "uvicorn", "fastapi_app:app", "--port", "{port}"],
        ["-m", "flask", "--app", "flask_app", "run", "--port", "{port}"],
        [str(FRAMEWORKS / "django_app.py"), "runserver", "--noreload", "{port}"],
    ],
    ids=["fastapi", "flask", "django"],
)
def test_each_framework_example_passes_check_receiver(arguments, tmp_path):
    port = free_port()
    command = [sys.executable, *(argument.replace("{port}", str(port)) for argument in arguments)]
    with serving(command, port=port, cwd=tmp_path, PYTHONPATH=str(FRAMEWORKS), WEBHOOK_SECRET=SECRET) as printed:
        result = check(f"http://127.0.0.1:{port}/webhooks", "standard")
    assert (result.exit_code, "0 warned, 0 failed" in result.output) == (0, True), result.output
    assert "handled evt_" in printed()


async def test_each_example_takes_the_largest_body_and_handles_one_of_many_copies(start_example):
    largest = envelope("evt_large", data="زاجل " * 1000).ljust(8 * 1024 * 1024)
    requests = [signed(body=largest, id="evt_large", now=None), *(signed(now=None) for _ in range(20))]
    with start_example("rolchat", SECRET) as (url, handled):
        async with httpx.AsyncClient(trust_env=False, timeout=60) as client:
            replies = await asyncio.gather(*(client.post(url, content=b, headers=h) for b, h in requests))
        assert sorted(handled()) == ["evt_1", "evt_large"]
    assert {reply.status_code for reply in replies} <= {200, 503}


def test_python_and_node_take_batches_and_challenges_and_the_others_refuse_batches(start_example, request):
    def batch(*ids):
        return b"[" + b",".join(map(envelope, ids)) + b"]"

    challenge = b'{"id": "evt_9", "type": "zajil.endpoint.verification", "data": {"challenge": "9f2c"}}'
    bodies = [batch("evt_1", "evt_2"), batch("evt_2", "evt_3"), b"[]", batch("evt_4", None), challenge]
    with start_example("standard", SECRET) as (url, handled):
        requests = [signed("standard", body, id=f"bat_{n}", now=None) for n, body in enumerate(bodies)]
        *replies, echo = [httpx.post(url, content=b, headers=h, trust_env=False) for b, h in requests]
        ids = handled()
    statuses = [reply.status_code for reply in replies]
    if request.node.callspec.params["start_example"] in ("python", "node"):
        assert (statuses, ids, echo.text) == ([200, 200, 400, 400], ["evt_1", "evt_2", "evt_3"], "9f2c")
    else:
        assert (statuses, echo.text) == ([400] * 4, "handled")
