"""examples/typed, built by the commands of its README against a real catalogue."""

import os
import re
import shutil
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import httpx
import pytest

from tests.client.kit import proxy
from tests.support.docs import code_blocks
from tests.support.programs import ROOT, free_port, require_program

RUN = {
    "typescript": (["node", "dist/receive.js"], ["node", "dist/publish.js"]),
    "python": ([sys.executable, "-m", "flask", "--app", "receive", "run"], [sys.executable, "publish.py"]),
}
CHECK = {"typescript": "npx tsc --noEmit", "python": "mypy --strict ."}
# The file, what it has, and a slip that must not compile.
SLIPS = [("publish", "invoice_id", "invoice_ld"), ("publish", '"SAR"', '"XYZ"'), ("receive", "amount", "amuont")]


@contextmanager
def running(command, **options):
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, **options) as process:
        try:
            yield process
        finally:
            process.terminate()


@pytest.mark.parametrize("language", RUN)
def test_generated_types_carry_an_event_once_and_refuse_a_wrong_field(language, zajil_sandbox, tmp_path):
    if language == "typescript":
        require_program("npm")
    examples = shutil.copytree(
        ROOT / "examples/typed", tmp_path / "typed", ignore=shutil.ignore_patterns("node_modules")
    )
    folder, client, port = examples / language, zajil_sandbox.client, free_port()
    variables = os.environ | {"ZAJIL_URL": zajil_sandbox.url, "ZAJIL_KEY": zajil_sandbox.key}
    variables |= {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}", "npm_config_audit": "false"}
    variables |= {"MYPYPATH": str(ROOT / "packages/zajil-client/src"), "PORT": str(port), "FLASK_RUN_PORT": str(port)}

    def shell(script, where):
        return subprocess.run(["bash", "-ec", script], cwd=where, env=variables, capture_output=True, text=True)

    export, typescript, python = code_blocks("examples/typed/README.md", "sh")
    export = export.replace(":8000/", f":{port}/")
    built = shell(export + (typescript if language == "typescript" else python), examples)
    assert built.returncode == 0, built.stdout + built.stderr

    variables["WEBHOOK_SECRET"] = re.search(r"whsec_\S+", export)[0]
    answers = []

    def lose_the_first_answer(_, forward):
        answers.append(forward())
        return answers[-1] if len(answers) > 1 else None

    receive, publish = RUN[language]
    with (
        running(receive, cwd=folder, env=variables) as receiver,
        proxy(zajil_sandbox.url, lose_the_first_answer) as url,
    ):
        with httpx.Client(transport=httpx.HTTPTransport(retries=8), trust_env=False) as http:
            assert http.post(f"http://127.0.0.1:{port}/", content=b"{}").status_code in (400, 401)
        printed = subprocess.check_output(publish, cwd=folder, env=variables | {"ZAJIL_URL": url}, text=True)
        assert "in_17 paid 4200 SAR\n" in iter(receiver.stdout.readline, "")
    assert len(answers) == 2 and [event.id for event in client.list_events("acme")] == [printed.strip()]

    for number, (name, right, wrong) in enumerate(SLIPS):
        [file] = folder.glob(f"{name}.*")
        file.with_stem(f"slip{number}").write_text(file.read_text().replace(right, wrong))
    refused = shell(CHECK[language], folder)
    at_fault = {line.partition(".")[0] for line in refused.stdout.splitlines() if ": error" in line}
    assert refused.returncode != 0 and at_fault == {"slip0", "slip1", "slip2"}, refused.stdout
