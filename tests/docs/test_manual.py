"""The READMEs' commands, the proxy's configuration, and every page's links."""

import json
import re
import ssl
import subprocess
import sys

import httpx
import pytest
import trustme

from tests.support.docs import Terminals, broken_links, code_blocks
from tests.support.nginx import nginx_serving
from tests.support.process import ZajilProcess
from tests.support.programs import ROOT, free_port
from tests.support.server import OPERATOR_KEY

PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md"), *ROOT.glob("examples/*/*.md"), ROOT / "deploy/README.md"]


@pytest.mark.parametrize(("page", "data"), [("README.md", '{"order": 17}'), ("README.ar.md", '{"text": "أهلًا"}')])
def test_a_readmes_first_delivery_arrives_verified(tmp_path, page, data):
    with Terminals(tmp_path) as terminals:
        for block in code_blocks(page, "sh"):
            terminals.run(block)
        assert "verified" in terminals.printed_by("listen", until=re.escape(data))


def test_every_link_leads_somewhere_and_the_index_lists_every_page():
    assert {page.name: broken for page in PAGES if (broken := broken_links(page.relative_to(ROOT)))} == {}
    index = (ROOT / "docs/README.md").read_text()
    assert [page.name for page in ROOT.glob("docs/*.md") if f"({page.name})" not in index] == ["README.md"]


def test_the_site_builds_with_every_page_in_its_menu_and_its_search(tmp_path):
    command = [sys.executable, "-m", "mkdocs", "build", "--strict", f"--site-dir={tmp_path}"]
    built = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert built.returncode == 0, built.stderr
    searched = {entry["location"] for entry in json.loads((tmp_path / "search/search_index.json").read_text())["docs"]}
    assert {"docs/kubernetes.html", "docs/providers/generic.html"} <= searched


async def test_the_proxys_configuration_serves_tls_and_passes_on_who_is_asking(tmp_path):
    (tmp_path / "zajil.toml").write_text(code_blocks("docs/production.md", "toml")[0])
    authority, port = trustme.CA(), free_port()
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(tmp_path / "both.pem")
    trusting = ssl.create_default_context()
    authority.configure_trust(trusting)

    with ZajilProcess(tmp_path) as zajil:
        server = re.sub(r"/etc/ssl/\S+;", f"{tmp_path}/both.pem;", code_blocks("docs/production.md", "nginx")[0])
        server = server.replace("443", f"127.0.0.1:{port}").replace("http://127.0.0.1:8700", zajil.url)
        transport = httpx.HTTPTransport(verify=trusting, local_address="127.0.0.2")
        async with nginx_serving(server, tmp_path):
            with httpx.Client(base_url=f"https://127.0.0.1:{port}", transport=transport) as http:
                http.headers["Authorization"] = f"Bearer {OPERATOR_KEY}"
                http.post("/api/v1/accounts", json={"id": "acme"})
                source = {"adapter": "github", "credentials": {"secret": "s"}, "allowed_source_ips": ["127.0.0.2"]}
                url = http.post("/api/v1/accounts/acme/sources", json=source).json()["url"]
                unsigned = http.post(url.removeprefix("https://hooks.example.com"), content=b" " * 2 * 2**20)

    assert url.startswith("https://hooks.example.com/api/v1/webhooks/")
    # It passed the address check and the size check, and failed only on its signature.
    assert unsigned.status_code == 401
