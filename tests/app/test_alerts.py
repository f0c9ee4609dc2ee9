"""The example rules and scrape job, judged by Prometheus's own tool."""

import re
import shutil
import subprocess
from pathlib import Path

from tests.app.kit import PAGE
from tests.support.programs import ROOT, require_program

RULES = ROOT / "deploy" / "alerts.yml"
CASES = Path(__file__).with_name("alert_cases.yml")


def promtool(*arguments):
    done = subprocess.run([require_program("promtool"), *arguments], capture_output=True, text=True)
    return done.returncode, done.stdout + done.stderr


def test_the_rules_and_the_pages_scrape_job_are_valid(tmp_path):
    (tmp_path / "prometheus.yml").write_text(re.search(r"^```yaml\n(.*?)^```", PAGE, re.M | re.S)[1])
    (tmp_path / "zajil.key").touch()
    shutil.copy(RULES, tmp_path)
    for checking in (("rules", RULES), ("config", tmp_path / "prometheus.yml")):
        status, printed = promtool("check", *checking)
        assert status == 0, printed


def test_each_alert_fires_for_its_own_trouble_and_for_no_other():
    status, printed = promtool("test", "rules", CASES)
    assert status == 0, printed


def test_every_alert_is_tested_and_reads_only_documented_metrics():
    alerts = set(re.findall(r"alert: (\w+)", RULES.read_text()))
    assert alerts == set(re.findall(r'alertname="(\w+)"', CASES.read_text()))
    assert set(re.findall(r"zajil_\w+", RULES.read_text())) <= set(re.findall(r"`(zajil_\w+)`", PAGE))
