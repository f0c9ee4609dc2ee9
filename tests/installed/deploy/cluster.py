"""A real Kubernetes API server on loopback. It has no nodes, so the tests run its pods themselves."""

import asyncio
import base64
import json
import secrets
import subprocess
import time
from contextlib import ExitStack, contextmanager, suppress

import httpx

from tests.installed.deploy.containers import Container, volume
from tests.support.programs import ROOT, free_port, require_program

CHART = ROOT / "deploy/helm/zajil"
_GROUPS = {
    **dict.fromkeys(("deployments", "statefulsets"), "apis/apps/v1"),
    **dict.fromkeys(("servicemonitors", "prometheusrules"), "apis/monitoring.coreos.com/v1"),
    "jobs": "apis/batch/v1",
    "ingresses": "apis/networking.k8s.io/v1",
    "poddisruptionbudgets": "apis/policy/v1",
    "horizontalpodautoscalers": "apis/autoscaling/v2",
}


@contextmanager
def api_server(folder):
    """Yield a client of it. `folder` gets its `kubeconfig`."""
    store, peers, port, token = free_port(), free_port(), free_port(), secrets.token_hex()
    (folder / "tokens.csv").write_text(f"{token},admin,admin,system:masters\n")
    subprocess.run([require_program("openssl"), "genrsa", "-out", folder / "accounts.key", "2048"], check=True)
    etcd = {
        "data-dir": "etcd",
        "unsafe-no-fsync": "true",
        **dict.fromkeys(("listen-client-urls", "advertise-client-urls"), f"http://127.0.0.1:{store}"),
        **dict.fromkeys(("listen-peer-urls", "initial-advertise-peer-urls"), f"http://127.0.0.1:{peers}"),
        "initial-cluster": f"default=http://127.0.0.1:{peers}",
    }
    kube = {
        "etcd-servers": f"http://127.0.0.1:{store}",
        **dict.fromkeys(("bind-address", "advertise-address"), "127.0.0.1"),
        "secure-port": port,
        "endpoint-reconciler-type": "none",
        "cert-dir": ".",
        "token-auth-file": "tokens.csv",
        "service-cluster-ip-range": "10.0.0.0/24",
        "service-account-issuer": "https://kubernetes.default.svc",
        **dict.fromkeys(("service-account-key-file", "service-account-signing-key-file"), "accounts.key"),
        # No controller runs to make the default service account.
        "disable-admission-plugins": "ServiceAccount",
    }
    url = f"https://127.0.0.1:{port}"
    kubeconfig = {
        "clusters": [{"name": "test", "cluster": {"server": url, "insecure-skip-tls-verify": True}}],
        "users": [{"name": "admin", "user": {"token": token}}],
        "contexts": [{"name": "test", "context": {"cluster": "test", "user": "admin"}}],
        "current-context": "test",
    }
    (folder / "kubeconfig").write_text(json.dumps({"apiVersion": "v1", "kind": "Config", **kubeconfig}))
    with ExitStack() as stack:
        log = stack.enter_context((folder / "log").open("w"))
        for program, flags in (("etcd", etcd), ("kube-apiserver", kube)):
            command = [require_program(program), *(f"--{name}={value}" for name, value in flags.items())]
            process = stack.enter_context(subprocess.Popen(command, cwd=folder, stdout=log, stderr=log))
            stack.callback(process.kill)
        headers = {"Authorization": f"Bearer {token}"}
        http = stack.enter_context(
            httpx.Client(base_url=url, headers=headers, verify=False, trust_env=False, timeout=60)
        )
        while not _is_ready(http):
            assert process.poll() is None, (folder / "log").read_text()
            time.sleep(0.2)
        for kind in ("ServiceMonitor", "PrometheusRule"):
            _define(http, kind)
        yield http


def _is_ready(http):
    with suppress(httpx.TransportError):
        return http.get("/readyz").is_success


def _define(http, kind):
    """The Prometheus Operator's kinds, without their schemas."""
    plural, schema = f"{kind.lower()}s", {"type": "object", "x-kubernetes-preserve-unknown-fields": True}
    spec = {
        "group": "monitoring.coreos.com",
        "scope": "Namespaced",
        "names": {"kind": kind, "plural": plural},
        "versions": [{"name": "v1", "served": True, "storage": True, "schema": {"openAPIV3Schema": schema}}],
    }
    definition = {"metadata": {"name": f"{plural}.monitoring.coreos.com"}, "spec": spec}
    http.post("/apis/apiextensions.k8s.io/v1/customresourcedefinitions", json=definition).raise_for_status()


class Namespace:
    """One that enforces the `restricted` standard for pods."""

    def __init__(self, http, kubeconfig, image, folder):
        self._http, self._kubeconfig, self._image, self._folder = http, kubeconfig, image, folder
        self.name = f"test-{secrets.token_hex(4)}"
        metadata = {"name": self.name, "labels": {"pod-security.kubernetes.io/enforce": "restricted"}}
        http.post("/api/v1/namespaces", json={"metadata": metadata}).raise_for_status()

    def _path(self, kind):
        return f"/{_GROUPS.get(kind, 'api/v1')}/namespaces/{self.name}/{kind}"

    def all(self, kind):
        return {
            it["metadata"]["name"]: it for it in self._http.get(self._path(kind)).raise_for_status().json()["items"]
        }

    def create(self, kind, **fields):
        answer = self._http.post(self._path(kind), json=fields, params={"fieldValidation": "Strict"})
        assert answer.is_success, answer.text

    async def helm(self, *arguments):
        """Run any job that it waits for, and return its exit status and output."""
        command = [require_program("helm"), f"--kubeconfig={self._kubeconfig}", f"--namespace={self.name}", *arguments]
        process = await asyncio.create_subprocess_exec(*command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
        ending = asyncio.create_task(process.communicate())
        try:
            while not (await asyncio.wait([ending], timeout=0.2))[0]:
                for name, job in self.all("jobs").items():
                    if not job["status"].get("succeeded"):
                        await self.container_of(job).check()
                        self._complete(name)
        finally:
            if process.returncode is None:
                process.kill()
        return process.returncode, ending.result()[0].decode()

    async def install(self, **values):
        (file := self._folder / "values.json").write_text(json.dumps(values))
        status, output = await self.helm("upgrade", "--install", "zajil", CHART, f"--values={file}")
        assert status == 0, output
        return output

    def _complete(self, job):
        now = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())
        conditions = [{"type": type, "status": "True"} for type in ("SuccessCriteriaMet", "Complete")]
        status = {"succeeded": 1, "startTime": now, "completionTime": now, "conditions": conditions}
        headers = {"Content-Type": "application/merge-patch+json"}
        self._http.patch(
            f"{self._path('jobs')}/{job}/status", json={"status": status}, headers=headers
        ).raise_for_status()

    def container_of(self, workload):
        """Have the API server admit the workload's pod, and give it what a node would."""
        pod = workload["spec"]["template"]["spec"]
        claims = [it["metadata"]["name"] for it in workload["spec"].get("volumeClaimTemplates", ())]
        volumes = [*pod["volumes"], *({"name": it, "persistentVolumeClaim": {"claimName": it}} for it in claims)]
        self.create("pods", metadata={"name": (name := f"pod-{secrets.token_hex(4)}")}, spec=pod | {"volumes": volumes})

        [container], user = pod["containers"], pod["securityContext"]["runAsUser"]
        assert container["securityContext"]["readOnlyRootFilesystem"]
        folders = {}
        for each in volumes:
            lasts = "persistentVolumeClaim" in each
            folders[each["name"]] = folder = volume(self._folder / ("claims" if lasts else name) / each["name"], user)
            if "configMap" in each:
                for file, text in self.all("configmaps")[each["configMap"]["name"]]["data"].items():
                    (folder / file).write_text(text)
        variables = {
            variable: base64.b64decode(value).decode()
            for source in container.get("envFrom", ())
            for variable, value in self.all("secrets")[source["secretRef"]["name"]]["data"].items()
        } | {it["name"]: it["value"] for it in container["env"]}
        mounts = {it["mountPath"]: folders[it["name"]] for it in container["volumeMounts"]}
        return Container(self._image, variables, mounts, container["args"], user, container.get("workingDir"))

    def running(self, workload):
        pod = workload["spec"]["template"]["spec"]
        return self.container_of(workload).running(
            self._folder / f"{workload['metadata']['name']}.log",
            ready_at=pod["containers"][0]["readinessProbe"]["httpGet"]["path"],
            grace_seconds=pod["terminationGracePeriodSeconds"],
        )
