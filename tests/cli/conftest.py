import json

import pytest
from typer.testing import CliRunner

from tests.client.kit import account, server
from zajil.cli import app

__all__ = ["account", "server"]


class Commands:
    """Runs `zajil` in this process."""

    def __call__(self, *arguments, input=None, status=0):
        result = CliRunner().invoke(app, list(map(str, arguments)), input=input, catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result

    def json(self, *arguments, input=None):
        return json.loads(self(*arguments, "--json", input=input).stdout)

    def error(self, *arguments, input=None):
        result = self(*arguments, input=input, status=1)
        assert result.stdout == ""
        return result.stderr


@pytest.fixture
def run(server, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("ZAJIL_URL", server.url)
    monkeypatch.setenv("ZAJIL_KEY", server.key)
    return Commands()
