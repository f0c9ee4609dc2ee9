"""Run a command in a built image as a container runtime would: as its user, on a read-only root, with only its mounts.

Containers share this machine's network, so each is given a port of its own on loopback.
"""

import asyncio
import shlex
import signal
import subprocess
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from pathlib import Path

import httpx

from tests.support.ports import port_kept_for


@dataclass
class Image:
    root: Path
    config: dict
    """As Docker's format has it: `Env`, `User`, `Entrypoint` and so on."""


@dataclass
class Container:
    image: Image
    variables: dict = field(default_factory=dict)
    mounts: dict = field(default_factory=dict)
    """Each path in the container, with the folder that is mounted there."""
    arguments: list | None = None
    user: int | None = None
    directory: str | None = None

    def __post_init__(self):
        self.port = port_kept_for(self)
        self.url = f"http://127.0.0.1:{self.port}"
        self.user = self.user or int(self.image.config["User"])

    @property
    def main_command(self):
        return [*self.image.config["Entrypoint"], *(self.arguments or self.image.config["Cmd"])]

    async def run(self, *command):
        """Run a command to its end, as `docker exec` does. Return its exit status and its output."""
        process = await self._start(command or self.main_command, subprocess.PIPE)
        output, _ = await process.communicate()
        return process.returncode, output.decode()

    async def check(self, *command):
        status, output = await self.run(*command)
        assert status == 0, output
        return output

    @asynccontextmanager
    async def running(self, log, *, ready_at="/readyz", grace_seconds=30, command=None):
        """At the end it is sent SIGTERM, and must exit with 0 in time."""
        with log.open("a") as file:
            process = await self._start(command or self.main_command, file)
        try:
            async with asyncio.timeout(120):
                while await self.status(ready_at) != 200:
                    assert process.returncode is None, log.read_text()
                    await asyncio.sleep(0.1)
            yield self
            process.send_signal(signal.SIGTERM)
            assert await asyncio.wait_for(process.wait(), grace_seconds) == 0, log.read_text()
            assert "Traceback" not in log.read_text()
        finally:
            if process.returncode is None:
                process.kill()
                await process.wait()

    async def status(self, path):
        async with httpx.AsyncClient(verify=False, trust_env=False) as client:
            try:
                return (await client.get(self.url + path)).status_code
            except httpx.TransportError:
                return None

    async def _start(self, command, output):
        root, config = self.image.root, self.image.config
        steps = [("mount", "--bind", root, root), ("mount", "-o", "remount,bind,ro", root)]
        for inside, outside in {"/dev": "/dev", "/proc": "/proc", **self.mounts}.items():
            (point := root / inside.lstrip("/")).mkdir(parents=True, exist_ok=True)
            steps.append(("mount", "--rbind", outside, point))
        variables = dict(each.split("=", 1) for each in config["Env"]) | self.variables
        variables |= {"ZAJIL_HOST": "127.0.0.1", "ZAJIL_PORT": self.port}
        entering = ("unshare", f"--root={root}", f"--wd={self.directory or config['WorkingDir']}")
        as_its_user = (f"--setgid={self.user}", f"--setuid={self.user}")
        environment = ("env", "-i", *(f"{name}={value}" for name, value in variables.items()))
        steps.append(("exec", *entering, *as_its_user, *environment, *command))
        script = " && ".join(shlex.join(map(str, step)) for step in steps)
        return await asyncio.create_subprocess_exec(
            "unshare", "--mount", "sh", "-c", script, stdout=output, stderr=subprocess.STDOUT
        )


def volume(folder, owner=10001):
    folder.mkdir(parents=True, exist_ok=True)
    subprocess.run(["chown", f"{owner}:{owner}", folder], check=True)
    return folder
