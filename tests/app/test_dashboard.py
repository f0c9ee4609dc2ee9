"""Prometheus's own tool runs the dashboard's queries over the series that Zajil really serves."""

import json
import re

import pytest
from prometheus_client.parser import text_string_to_metric_families

from tests.app.kit import exposition
from tests.app.test_alerts import promtool
from tests.support.programs import ROOT

DASHBOARD = json.loads((ROOT / "deploy" / "grafana.json").read_text())
YES = 'label_replace(vector(1), "found", "yes", "", "")'


@pytest.mark.only_on("sqlite")
async def test_every_query_finds_series_with_the_labels_that_its_legend_names(zajil, tmp_path):
    await zajil.http.post("/webhooks/payments/stripe")
    # A consumer's series appear when it starts.
    metrics = zajil.parts.metrics
    for metric in (metrics.consumer_lag, metrics.consumer_rejected, metrics.consumer_oldest):
        metric.labels("orders")
    series = []
    for family in text_string_to_metric_families(await exposition(zajil)):
        for sample in family.samples:
            labels = ",".join(f'{k}="{v}"' for k, v in (sample.labels | {"job": "zajil", "instance": "one"}).items())
            series.append({"series": f"{sample.name}{{{labels}}}", "values": "1+1x5"})
    checks = []
    for target in (target for panel in DASHBOARD["panels"] for target in panel["targets"]):
        query = target["expr"].replace("$job", "zajil").replace("$__rate_interval", "4m")
        lacking = [
            f'absent(label_replace({query}, "found", "yes", "{label}", ".+") and on(found) {YES})'
            for label in re.findall(r"{{(\w+)}}", target["legendFormat"])
        ]
        checks += [{"expr": it, "eval_time": "5m", "exp_samples": []} for it in (f"absent({query})", *lacking)]
    cases = tmp_path / "cases.yml"
    cases.write_text(json.dumps({"tests": [{"interval": "1m", "input_series": series, "promql_expr_test": checks}]}))

    status, printed = promtool("test", "rules", cases)

    assert checks
    assert status == 0, printed
