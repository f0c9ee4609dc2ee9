"""The guides, and the pages on profiles, the API and settings: their examples run, and their tables are whole."""

import asyncio
import json
import os
import re
import sys

import pytest

from scripts import reference
from tests.support.programs import ROOT, require_program
from zajil.infra.settings import load_profiles, load_settings
from zajil.infra.settings.profiles import Overrides

pytestmark = pytest.mark.only_on("sqlite")


def page(name):
    return (ROOT / "docs" / f"{name}.md").read_text()


def examples(name, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page(name), re.M | re.S)


def first_column(text):
    return {name for cell in re.findall(r"^\| (`.*?) \|", text, re.M) for name in re.findall("`(.*?)`", cell)}


async def run_examples(name, zajil, **variables):
    """Run a page's shell examples in order, and return what each `curl` was answered."""
    prelude = f'curl() {{ {require_program("curl")} --silent --fail-with-body "$@"; echo; }}\n'
    prelude += f'zajil() {{ "{sys.executable}" -m zajil "$@" >&2; }}\n'
    shell = await asyncio.create_subprocess_exec(
        *("sh", "-euc", prelude + "".join(examples(name, "sh"))),
        env={"PATH": os.environ["PATH"], "ZAJIL_URL": zajil.url, "ZAJIL_KEY": zajil.key, **variables},
        stdout=asyncio.subprocess.PIPE,
    )
    output, _ = await shell.communicate()
    assert shell.returncode == 0, output
    return [json.loads(line) for line in output.splitlines()]


async def test_the_api_examples_run_and_the_error_is_as_shown(start):
    zajil = await start()
    account, listed, summary = await run_examples("api", zajil)
    assert (listed["data"], summary["total"]) == ([account], 0)
    [shown] = map(json.loads, examples("errors", "json"))
    answer = (await zajil.http.post("/accounts", json={"id": "a", "nmae": "A"})).json()
    # Python 3.13 has a newer name for this status.
    assert answer | {"title": ""} == shown | {"title": ""}


async def test_the_generated_reference_is_up_to_date(zajil):
    document = (await zajil.http.get(f"{zajil.url}/openapi.json")).json()
    for file, text in reference.pages(document).items():
        assert file.read_text() == text, "Run `make reference`."


def test_the_settings_pages_example_loads(tmp_path):
    (file := tmp_path / "zajil.toml").write_text(*examples("settings", "toml"))
    assert (load_settings(environ={}, file=file).port, load_profiles(file)["once"].gaps) == (8080, ())


def test_the_profiles_page_lists_every_key_and_its_example_loads(tmp_path):
    listed = first_column(page("profiles").partition("## Your own profiles")[2])
    assert listed == {field.alias or name for name, field in Overrides.model_fields.items()}
    (file := tmp_path / "zajil.toml").write_text(*examples("profiles", "toml"))
    acme = load_profiles(file)["acme"]
    assert (acme.gaps, acme.failing_after_failures) == ((10_000_000, 60_000_000), 3)
    assert acme.scheme.signature_header == "X-Acme-Signature"
