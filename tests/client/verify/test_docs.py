"""Run each snippet of docs/receiving.md."""

import re
import shlex
import subprocess
import sys

import httpx
import pytest

from tests.client.verify.kit import SECRET, serving, signed, zajil
from tests.support.programs import ROOT, free_port

PAGE = (ROOT / "docs" / "receiving.md").read_text()
# Unpacking fails when a snippet is added without a test.
FASTAPI, REDIS, CHECK, LISTEN, SIGNING, OWN_SCHEME = re.findall(r"^```\w*\n(.*?)^```", PAGE, re.M | re.S)


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("WEBHOOK_SECRET", SECRET)

    def run(snippet):
        names = {}
        exec(snippet, names)
        return names

    return run


async def test_the_fastapi_snippet_handles_a_webhook(run, capsys):
    body, headers = signed("standard", now=None)
    async with httpx.AsyncClient(transport=httpx.ASGITransport(run(FASTAPI)["app"])) as client:
        response = await client.post("http://receiver/webhooks", content=body, headers=headers)
    assert (response.status_code, capsys.readouterr().out) == (200, "handled evt_1\n")


def test_the_redis_snippet_skips_a_repeat(run, redis_port, monkeypatch):
    monkeypatch.setenv("REDIS_URL", f"redis://127.0.0.1:{redis_port}")
    receiver, request = run(REDIS)["receiver"], signed("standard", now=None)
    assert [receiver.handle(*request, id).reason for _ in range(2)] == ["handled", "already handled"]


def test_the_signing_snippet_prints_what_its_comment_says(run, capsys):
    run(SIGNING)
    assert capsys.readouterr().out.startswith(re.search(r"# (.+) \.\.\.", SIGNING)[1])


def test_the_scheme_snippet_reads_the_operators_header(run):
    body, headers = signed("standard", now=None)
    headers["X-Acme-Signature"] = headers.pop("webhook-signature")
    assert run(OWN_SCHEME)["receiver"].handle(body, headers, id).status == 200


def test_the_listen_command_passes_the_check_receiver_command(tmp_path):
    port = free_port()

    def arguments(snippet):
        return shlex.split(re.sub("8000|8701", str(port), snippet).replace("$WEBHOOK_SECRET", SECRET))[1:]

    command = [sys.executable, "-c", "from tests.client.verify.kit import app; app()", *arguments(LISTEN)]
    with serving(command, port=port, cwd=tmp_path, PYTHONPATH=str(ROOT)) as printed:
        result = zajil(*arguments(CHECK))
    assert result.exit_code == 0, result.output
    assert "verified  ping" in printed()


def test_the_benchmark_runs_both_verifiers():
    script = "from benchmarks import verify; verify.CALLS_BY_KIB.update({1: 5, 100: 1}); verify.main()"
    table = subprocess.check_output([sys.executable, "-c", script], cwd=ROOT, text=True)
    assert re.findall(r"^\| (\d+) KiB \| [\d.]+ µs \| [\d.]+ µs", table, re.M) == ["1", "100"]


def test_the_pages_links_to_files_lead_somewhere():
    targets = re.findall(r"\]\((\.\./[^)]+)\)", PAGE)
    assert targets and all((ROOT / "docs" / target).exists() for target in targets)
