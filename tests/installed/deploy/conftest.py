"""The image, built from deploy/Dockerfile on a base that is made here, so that no registry is needed."""

import json
import os
import ssl
import subprocess
from pathlib import Path

import pytest

from tests.installed.deploy.cluster import Namespace, api_server
from tests.installed.deploy.containers import Image
from tests.support.programs import ROOT, require_program, require_root


def run(*command):
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout.strip()


@pytest.fixture(scope="session")
def image(tmp_path_factory):
    require_root()
    folder = tmp_path_factory.mktemp("image")
    storage = (f"--root={folder / 'storage'}", f"--runroot={folder / 'run'}", "--storage-driver=vfs")

    def buildah(*arguments):
        return run(require_program("buildah"), *storage, *map(str, arguments))

    base = buildah("from", "scratch")
    packages = "--include=python3-venv,python-is-python3,passwd,libstdc++6,ca-certificates"
    apt = [f"--aptopt={line}" for line in run("apt-config", "dump", "Acquire").splitlines() if "Check-" in line]
    run(require_program("mmdebstrap"), "--variant=essential", packages, *apt, "bookworm", buildah("mount", base))
    # Inside the build, pip must reach packages as it does outside.
    authorities = os.environ.get("PIP_CERT") or ssl.get_default_verify_paths().cafile
    buildah("copy", base, Path(authorities).resolve(), "/etc/ssl/certs/ca-certificates.crt")
    variables = {"PATH": "/usr/sbin:/usr/bin", "PIP_CERT": "/etc/ssl/certs/ca-certificates.crt"}
    variables |= {name: os.environ[name] for name in ("PIP_INDEX_URL",) if name in os.environ}
    buildah("config", *(f"--env={name}={value}" for name, value in variables.items()), base)
    buildah("commit", "--rm", base, "localhost/base")

    # Only Docker's format has a place for the health check.
    building = ("--isolation=chroot", "--format=docker", "--pull=never", "--build-arg=BASE=localhost/base")
    buildah("build", *building, f"--file={ROOT / 'deploy/Dockerfile'}", "--tag=localhost/zajil", ROOT)
    config = json.loads(buildah("inspect", "--type=image", "localhost/zajil"))["Docker"]["config"]
    yield Image(Path(buildah("mount", buildah("from", "localhost/zajil"))), config)
    buildah("rm", "--all")
    buildah("rmi", "--all")


@pytest.fixture(scope="session")
def cluster(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cluster")
    with api_server(folder) as http:
        yield http, folder / "kubeconfig"


@pytest.fixture
def namespace(cluster, image, tmp_path):
    return Namespace(*cluster, image, tmp_path)
