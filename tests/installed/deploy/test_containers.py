"""The image, and the two other files that start a server: Compose's and systemd's."""

import configparser
import json
import shutil
import subprocess
from urllib.parse import urlsplit

import pytest

from tests.installed.deploy.containers import Container, Image, volume
from tests.installed.deploy.kit import TO_LOOPBACK, Customer
from tests.support.postgres import execute
from tests.support.process import SHARED_KEYS
from tests.support.programs import ROOT, require_program
from tests.support.server import OPERATOR_KEY

pytestmark = pytest.mark.timeout(1500)


async def test_the_image_delivers_is_healthy_stops_cleanly_and_keeps_its_data(image, receiver, tmp_path):
    [data] = image.config["Volumes"]
    shutil.copytree(image.root / data.lstrip("/"), tmp_path / "data")
    mounts = {data: volume(tmp_path / "data", (image.root / data.lstrip("/")).stat().st_uid)}
    container, customer = Container(image, TO_LOOPBACK, mounts), Customer(receiver)
    _, *health_check = image.config["Healthcheck"]["Test"]
    for _ in range(2):
        async with container.running(tmp_path / "log"):
            await container.check(*health_check)
            await customer.gets_an_event(container, (tmp_path / "data/operator.key").read_text().strip())
            assert "acme" in await container.check("zajil", "accounts", "list")
        assert (await container.run(*health_check))[0] == 1
    await container.check("python", "-c", "import aiokafka, aiormq, botocore, opentelemetry.sdk")


async def test_composes_server_and_worker_deliver(image, postgres, receiver, tmp_path):
    shutil.copy(ROOT / "deploy/compose.yaml", tmp_path)
    dot_env = {"POSTGRES_PASSWORD": "a-password", "ZAJIL_ROLE": "api", **SHARED_KEYS, **TO_LOOPBACK}
    (tmp_path / ".env").write_text("".join(f"{name}={value}\n" for name, value in dot_env.items()))
    resolving = [require_program("docker-compose"), "config", "--format=json"]
    services = json.loads(subprocess.check_output(resolving, cwd=tmp_path))["services"]
    # The test's PostgreSQL stands in for the image, which makes a database that is named after its user.
    execute(postgres.url(), f"CREATE DATABASE {services['postgres']['environment']['POSTGRES_USER']}")

    def container_of(name):
        variables = services[name]["environment"]
        url = variables["ZAJIL_DATABASE_URL"]
        local = url.replace(f"@{urlsplit(url).hostname}/", f"@127.0.0.1:{postgres.port}/")
        return Container(image, variables | {"ZAJIL_DATABASE_URL": local}, {"/data": volume(tmp_path / name)})

    async with (
        container_of("zajil").running(tmp_path / "server.log") as server,
        container_of("worker").running(tmp_path / "worker.log"),
    ):
        await Customer(receiver).gets_an_event(server, OPERATOR_KEY)
        assert "acme" in await server.check("zajil", "accounts", "list")


async def test_the_systemd_units_command_delivers_with_only_its_own_folders_writable(image, receiver, tmp_path):
    """The image has Zajil where the unit expects it."""
    file = ROOT / "deploy/zajil.service"
    (tmp_path / file.name).write_text(file.read_text().replace("=/opt/", f"={image.root}/opt/"))
    verified = subprocess.run([require_program("systemd-analyze"), "verify", tmp_path / file.name], capture_output=True)
    assert (verified.returncode, verified.stderr) == (0, b"")

    unit = configparser.ConfigParser(interpolation=None)
    unit.read(file)
    service, state = unit["Service"], volume(tmp_path / "state")
    container = Container(
        Image(image.root, {"Env": ["PATH=/usr/bin", service["Environment"]], "User": image.config["User"]}),
        TO_LOOPBACK,
        {f"/var/lib/{service['StateDirectory']}": state, "/tmp": volume(tmp_path / "tmp")},
        directory=service["WorkingDirectory"],
    )
    command, seconds = service["ExecStart"].split(), int(service["TimeoutStopSec"])
    async with container.running(tmp_path / "log", command=command, grace_seconds=seconds):
        await Customer(receiver).gets_an_event(container, (state / "operator.key").read_text().strip())
