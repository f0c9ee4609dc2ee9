"""The commands and snippets of commands.md, client.md and testing.md, run as written."""

import re
import subprocess
import sys
from pathlib import Path

from typer.testing import CliRunner

from tests.support.docs import code_blocks
from tests.support.process import environment
from tests.support.programs import ROOT, free_port, require_program
from zajil.cli import app
from zajil.cli.local_receiver import LocalReceiver


def run_with_zajil_in_this_process(script):
    """Bash reads the script, but hands each `zajil` call back to this process: fifty start-ups would take too long."""
    function = r"""zajil() {
        printf '%s\0' "$@" >arguments; echo >&3; read -r status; cat printed; return "$status"
    }; exec 3>&1 >output 2>&1
    """
    command = ["bash", "-euo", "pipefail", "-c", function + script]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as shell:
        for _ in shell.stdout:
            result = CliRunner().invoke(app, Path("arguments").read_text().split("\0")[:-1], catch_exceptions=False)
            Path("printed").write_text(result.output if result.exit_code else result.stdout)
            print(result.exit_code, file=shell.stdin, flush=True)
    assert shell.returncode == 0, Path("output").read_text()
    return Path("output").read_text()


def test_the_commands_page_and_the_other_everyday_commands_succeed(zajil_sandbox, tmp_path, monkeypatch):
    require_program("jq")
    monkeypatch.chdir(tmp_path)
    every_command = (ROOT / "tests/cli/every_command.sh").read_text()
    script, arrivals = "".join([*code_blocks("docs/commands.md", "sh"), every_command]), []
    with LocalReceiver(
        "standard", secrets=[re.search(r"whsec_\w+", script)[0]], on_arrival=arrivals.append
    ) as receiver:
        printed = run_with_zajil_in_this_process(script.replace("http://127.0.0.1:9000/", receiver.url))
    assert {arrival.webhook.type for arrival in arrivals} == {"ping", "order.paid", "order.shipped"}
    assert printed.endswith("Deleted acme.\n")


def test_the_clients_snippets_run_in_order(zajil_sandbox):
    snippets = code_blocks("docs/client.md", "python")
    names = {}
    exec("\n".join(snippets), names)
    names["zajil"].close()
    assert len(list(zajil_sandbox.client.list_events("acme"))) == 4


def test_the_fixtures_example_passes_in_a_project_of_its_own(tmp_path):
    (tmp_path / "test_shop.py").write_text(code_blocks("docs/testing.md", "python")[0])
    command = [sys.executable, "-m", "pytest", "-p", "zajil", "-W", "error"]
    variables = environment(
        PYTEST_DISABLE_PLUGIN_AUTOLOAD=1, ZAJIL_URL=f"http://127.0.0.1:{free_port()}", ZAJIL_KEY="x"
    )
    result = subprocess.run(command, cwd=tmp_path, env=variables, capture_output=True, text=True)
    assert (result.returncode, "1 passed" in result.stdout) == (0, True), result.stdout + result.stderr
