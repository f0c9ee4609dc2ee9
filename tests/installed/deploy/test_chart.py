"""The Helm chart, installed on a real API server. Its pods are then run from the built image."""

import json
import subprocess

import httpx
import pytest
import yaml

from tests.installed.deploy.cluster import CHART
from tests.installed.deploy.kit import TO_LOOPBACK, Customer
from tests.support.process import SHARED_KEYS
from tests.support.programs import ROOT, require_program
from tests.support.server import OPERATOR_KEY, Api
from zajil import __version__

pytestmark = pytest.mark.timeout(1500)

# Without these two settings nothing would be sent to the receiver, so a delivery shows that the file was read.
CONFIG = 'allow_http = true\nallow_networks = ["127.0.0.1/32"]\n\n[portal]\nname = "متجر {{ .Values }}"\n'


def helm(*arguments):
    return subprocess.run([require_program("helm"), *arguments], capture_output=True, text=True)


def selected_by(selector, workloads):
    labels = {name: it["spec"]["template"]["metadata"]["labels"] for name, it in workloads.items()}
    return sorted(name for name in workloads if selector.items() <= labels[name].items())


def test_the_chart_passes_lint_and_has_the_packages_version():
    for values in ("database=sqlite", "database=postgres,existingSecret=zajil"):
        linted = helm("lint", "--strict", CHART, f"--set={values}")
        assert linted.returncode == 0, linted.stdout
    chart = yaml.safe_load((CHART / "Chart.yaml").read_text())
    assert chart["version"] == chart["appVersion"] == __version__


@pytest.mark.parametrize(
    ("values", "named"),
    [
        ("database=postgresql", "database"),
        ("replicas=2", "replicas"),
        ("sqlite.replicas=2", "replicas"),
        ("database=postgres", "existingSecret"),
        ("ingress.enabled=true", "ingress.host"),
        ("monitoring.enabled=true", "monitoring.keySecret"),
        ("env.ZAJIL_PORT=9000", "ZAJIL_PORT"),
    ],
)
def test_values_that_cannot_work_are_refused_by_name(values, named):
    refused = helm("template", CHART, f"--set={values}")
    assert refused.returncode == 1 and named in refused.stderr


async def test_on_sqlite_one_pod_keeps_its_keys_and_data_through_an_upgrade(namespace, receiver):
    customer, key, templates = Customer(receiver), None, []
    for values in ({"env": TO_LOOPBACK}, {"config": CONFIG}, {"config": CONFIG + "\n"}):
        assert "statefulset/zajil -- cat /data/master.key" in await namespace.install(**values)
        [workload] = namespace.all("statefulsets").values()
        assert workload["spec"]["replicas"] == 1 and not namespace.all("deployments")
        assert selected_by(namespace.all("services")["zajil"]["spec"]["selector"], {"zajil": workload}) == ["zajil"]
        templates.append(json.dumps(workload["spec"]["template"]))
        async with namespace.running(workload) as pod:
            key = key or (await pod.check("cat", "/data/operator.key")).strip()
            await customer.gets_an_event(pod, key)
            assert "The server is running" in await pod.check("zajil", "doctor")
    assert len(set(templates)) == 3, "A change of zajil.toml alone must replace the pod."


async def test_on_postgres_the_job_migrates_and_the_api_and_a_worker_deliver(namespace, postgres, receiver):
    secret = {"ZAJIL_DATABASE_URL": postgres.new_database(), **SHARED_KEYS}
    namespace.create("secrets", metadata={"name": "keys"}, stringData=secret)
    values = {
        "database": "postgres",
        "existingSecret": "keys",
        "config": CONFIG,
        "env": {"ZAJIL_DEFAULT_MAX_ENDPOINTS": 1_000_000},
        "api": {"shutdownDelaySeconds": 1},
        "worker": {"autoscaling": {"enabled": True}},
        "ingress": {"enabled": True, "host": "hooks.example.com", "tlsSecret": "tls", "className": "nginx"},
        "monitoring": {"enabled": True, "keySecret": "metrics", "labels": {"release": "prometheus"}},
    }
    await namespace.install(**values)
    await namespace.install(**values, podAnnotations={"upgraded": "yes"})
    assert (await namespace.helm("rollback", "zajil"))[0] == 0

    workloads, services = namespace.all("deployments"), namespace.all("services")
    async with namespace.running(workloads["zajil-api"]) as api, namespace.running(workloads["zajil-worker"]) as worker:
        await Customer(receiver).gets_an_event(api, OPERATOR_KEY)
        assert "https://hooks.example.com/" in await api.check("zajil", "sign-in")
        operator = Api(api.url)
        async with operator.http:
            key = (await operator.post("/keys", role="metrics"))["key"]
        for name, pod in (("zajil-api", api), ("zajil-worker", worker)):
            [container] = workloads[name]["spec"]["template"]["spec"]["containers"]
            for probe in ("startupProbe", "livenessProbe"):
                assert await pod.status(container[probe]["httpGet"]["path"]) == 200
            scraped = httpx.get(f"{pod.url}/metrics", headers={"Authorization": f"Bearer {key}"}, trust_env=False)
            assert "zajil_ready 1.0" in scraped.text

    assert selected_by(services["zajil"]["spec"]["selector"], workloads) == ["zajil-api"]
    for name, budget in namespace.all("poddisruptionbudgets").items():
        assert selected_by(budget["spec"]["selector"]["matchLabels"], workloads) == [name]
    [scaler] = namespace.all("horizontalpodautoscalers").values()
    assert scaler["spec"]["scaleTargetRef"]["name"] == "zajil-worker"
    [rule] = namespace.all("ingresses")["zajil"]["spec"]["rules"]
    assert (rule["host"], rule["http"]["paths"][0]["backend"]["service"]["name"]) == ("hooks.example.com", "zajil")

    monitor = namespace.all("servicemonitors")["zajil"]["spec"]
    [scraped] = (
        it for it in services.values() if monitor["selector"]["matchLabels"].items() <= it["metadata"]["labels"].items()
    )
    assert scraped["metadata"]["labels"][monitor["jobLabel"]] == "zajil"
    assert selected_by(scraped["spec"]["selector"], workloads) == ["zajil-api", "zajil-worker"]
    assert namespace.all("prometheusrules")["zajil"]["spec"] == yaml.safe_load((ROOT / "deploy/alerts.yml").read_text())
