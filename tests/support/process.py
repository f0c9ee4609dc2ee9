"""`zajil` as a process of its own."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import httpx

from tests.support.ports import port_kept_for
from tests.support.server import MASTER_KEY, OPERATOR_KEY

SHARED_KEYS = {"ZAJIL_MASTER_KEY": MASTER_KEY, "ZAJIL_OPERATOR_KEY": OPERATOR_KEY}
COMMAND = (sys.executable, "-m", "zajil")


def environment(**variables):
    """This process's environment, without any Zajil settings of the developer's own."""
    # An installed Zajil has its bytecode. Compiling at every start would add to its time and its memory.
    left_out = ("ZAJIL_", "OTEL_", "PYTHONDONTWRITEBYTECODE")
    inherited = {name: value for name, value in os.environ.items() if not name.startswith(left_out)}
    return inherited | {name: str(value) for name, value in variables.items() if value is not None}


def run_zajil(*arguments, cwd, input=None, **variables):
    command = [*COMMAND, *map(str, arguments)]
    return subprocess.run(
        command, cwd=cwd, env=environment(**variables), input=input, capture_output=True, text=True, timeout=120
    )


class ZajilProcess:
    """`zajil serve --dev` in `directory`. As a context manager, it starts, waits until ready, and is killed."""

    def __init__(self, directory, *, command=COMMAND, **variables):
        self.directory = Path(directory)
        self.port = port_kept_for(self)
        self.url = f"http://127.0.0.1:{self.port}"
        self.log = self.directory / f"zajil-{self.port}.log"
        self.command = [*command, "serve", "--dev", "--port", str(self.port)]
        self.variables = SHARED_KEYS | variables
        self.process = None

    def __enter__(self):
        self.start()
        try:
            self.wait_until_ready()
        except BaseException:
            self.kill()
            raise
        return self

    def __exit__(self, *_):
        self.kill()

    def start(self):
        with self.log.open("a") as log:
            self.process = subprocess.Popen(
                self.command, cwd=self.directory, env=environment(**self.variables), stdout=log, stderr=log
            )

    def wait_until_ready(self, seconds=60):
        deadline = time.monotonic() + seconds
        with httpx.Client(verify=False, trust_env=False) as client:
            while self.process.poll() is None and time.monotonic() < deadline:
                try:
                    if client.get(f"{self.url}/readyz").is_success:
                        return
                except httpx.TransportError:
                    pass
                time.sleep(0.02)
        raise AssertionError(f"Zajil did not become ready:\n{self.log.read_text()}")

    def kill(self):
        if self.process:
            self.process.kill()
            self.process.wait()

    def terminate(self):
        """Send SIGTERM, and return the exit status."""
        self.process.send_signal(signal.SIGTERM)
        return self.process.wait(60)
