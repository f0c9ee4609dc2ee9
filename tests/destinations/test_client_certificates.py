"""A missing or refused client certificate is named as the cause, however the receiver's server shows it."""

import asyncio
import ssl
import threading
from contextlib import asynccontextmanager
from functools import partial
from http.server import BaseHTTPRequestHandler, HTTPServer
from types import SimpleNamespace

import pytest
import trustme

from tests.destinations.kit import attempt_at
from tests.support.nginx import nginx_serving
from tests.support.programs import free_port, require_program
from tests.support.receiver import RecordingReceiver

pytestmark = pytest.mark.only_on("sqlite")

NODE = """
const [own, ca, maxVersion] = process.argv.slice(1), read = require("fs").readFileSync;
const options = {key: read(own), cert: read(own), ca: read(ca), requestCert: true, maxVersion};
const server = require("https").createServer(options, (asked, reply) => asked.resume().on("end", () => reply.end()));
server.listen(0, "127.0.0.1", () => console.log(server.address().port));
"""


@pytest.fixture
def pki(tmp_path):
    ca = trustme.CA()
    ca.cert_pem.write_to_path(tmp_path / "ca.pem")
    ca.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(tmp_path / "own.pem")

    def tls(issuer=None):
        settings = {"ca": ca.cert_pem.bytes().decode()}
        if issuer:
            client = issuer.issue_cert("shop.example")
            settings["certificate"] = client.cert_chain_pems[0].bytes().decode()
            settings["key"] = client.private_key_pem.bytes().decode()
        return settings

    return SimpleNamespace(ca=ca, folder=tmp_path, ca_file=tmp_path / "ca.pem", own=tmp_path / "own.pem", tls=tls)


def context_for(pki, version, clients=ssl.CERT_REQUIRED):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(pki.own)
    context.load_verify_locations(pki.ca_file)
    context.verify_mode, context.maximum_version = clients, ssl.TLSVersion[version.replace(".", "_")]
    return context


@asynccontextmanager
async def node(pki, version):
    command = require_program("node"), "-e", NODE, pki.own, pki.ca_file, version
    process = await asyncio.create_subprocess_exec(*command, stdout=asyncio.subprocess.PIPE)
    try:
        yield int(await process.stdout.readline())
    finally:
        process.terminate()
        await process.wait()


@asynccontextmanager
async def python_asyncio(pki, version):
    async with RecordingReceiver(tls=context_for(pki, version)) as receiver:
        yield receiver.port


@asynccontextmanager
async def python_blocking(pki, version, *, clients=ssl.CERT_REQUIRED, answers=True):
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            self.rfile.read(int(self.headers["Content-Length"]))
            if answers:
                self.send_response(204)
                self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.socket = context_for(pki, version, clients).wrap_socket(server.socket, server_side=True)
        threading.Thread(target=partial(server.serve_forever, 0.01)).start()
        try:
            yield server.server_port
        finally:
            await asyncio.to_thread(server.shutdown)


@asynccontextmanager
async def nginx(pki, version):
    port = free_port()
    block = f"""server {{ listen 127.0.0.1:{port} ssl; ssl_protocols {version}; ssl_verify_client on;
        ssl_certificate {pki.own}; ssl_certificate_key {pki.own}; ssl_client_certificate {pki.ca_file};
        location / {{ return 204; }} }}"""
    async with nginx_serving(block, pki.folder):
        yield port


@pytest.mark.parametrize("serve", [node, python_asyncio, python_blocking, nginx])
async def test_a_missing_certificate_is_told_from_a_refused_one(zajil, pki, serve):
    for version in ("TLSv1.2", "TLSv1.3"):
        async with serve(pki, version) as port:
            missing, refused, good = [
                await attempt_at(zajil, f"https://127.0.0.1:{port}/", tls=pki.tls(issuer))
                for issuer in (None, trustme.CA(), pki.ca)
            ]
        assert [it["cause"] for it in (missing, refused, good)] == ["client_certificate", "client_certificate", None]
        assert "asks for a client certificate, and this endpoint has none" in missing["error"]
        assert "refused the client certificate" in refused["error"]


async def test_other_failures_are_not_blamed_on_a_certificate(zajil, pki, receiver):
    for version in ("TLSv1.2", "TLSv1.3"):
        async with python_blocking(pki, version, clients=ssl.CERT_OPTIONAL, answers=False) as port:
            hung_up = await attempt_at(zajil, f"https://127.0.0.1:{port}/", tls=pki.tls())
            accepted = await attempt_at(zajil, f"https://127.0.0.1:{port}/", tls=pki.tls(pki.ca))
            distrusted = await attempt_at(zajil, f"https://127.0.0.1:{port}/")
        assert [it["cause"] for it in (hung_up, accepted, distrusted)] == ["connection", "connection", "tls"]

    plain = await attempt_at(zajil, receiver.url.replace("http:", "https:"))
    assert plain["cause"] == "tls_handshake"
    assert "does not speak TLS" in plain["error"]
