"""The sender's connections: what is kept, what is timed, whom it trusts, and what libcurl is not left to decide."""

import asyncio
import os
import socket
import ssl
import subprocess
import sys
from contextlib import ExitStack
from datetime import UTC, datetime, timedelta

import psutil
import pytest
import trustme
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from tests.destinations.kit import OK, http_destination, message_to, raw_receiver, replying
from tests.support.injected import StubResolver
from tests.support.receiver import RecordingReceiver, eventually, hang
from zajil.destinations.http import pool
from zajil.destinations.http.dns import SystemResolver
from zajil.infra.settings import Settings


def sockets_to(port):
    return [each for each in psutil.Process().net_connections("tcp") if each.raddr and each.raddr.port == port]


def steps(outcome):
    return {step for step, micros in outcome.timings._asdict().items() if micros is not None and micros >= 0}


def tls_for_localhost(ca_file):
    authority, context = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.cert_pem.write_to_path(ca_file)
    authority.issue_cert("localhost").configure_cert(context)
    return context


async def test_timings_hold_the_steps_that_were_needed_and_reached(tmp_path):
    async with (
        RecordingReceiver(tls=tls_for_localhost(tmp_path / "ca.pem")) as secure,
        RecordingReceiver(lambda _: asyncio.sleep(0.05, 200)) as slow,
        http_destination(ca_file=tmp_path / "ca.pem") as destination,
    ):
        named = f"https://localhost:{secure.port}/"
        assert steps(await destination.send(message_to(named))) == {"dns", "connect", "tls", "wait"}
        assert steps(await destination.send(message_to(named))) == {"wait"}
        assert steps(await destination.send(message_to(secure.url))) == {"connect", "tls"}
        assert steps(await destination.send(message_to("https://unknown.test/"))) == {"dns"}
        waited = await destination.send(message_to(slow.url))
    assert steps(waited) == {"connect", "wait"}
    assert waited.timings.wait >= 45_000


async def test_a_new_connection_resumes_the_last_tls_session(tmp_path):
    resumed = []

    async def answer_and_close(reader, writer):
        await reader.readuntil(b"{}")
        resumed.append(writer.get_extra_info("ssl_object").session_reused)
        writer.write(b"HTTP/1.1 200 OK\r\nConnection: close\r\nContent-Length: 0\r\n\r\n")
        writer.close()

    server = await asyncio.start_server(answer_and_close, "127.0.0.1", 0, ssl=tls_for_localhost(tmp_path / "ca.pem"))
    async with server, http_destination(ca_file=tmp_path / "ca.pem") as destination:
        for _ in range(2):
            await destination.send(message_to(f"https://localhost:{server.sockets[0].getsockname()[1]}/"))
    assert resumed == [False, True]


@pytest.mark.parametrize("variable", ["SSL_CERT_FILE", "SSL_CERT_DIR"])
async def test_the_systems_authorities_are_trusted_beside_the_ca_file(tmp_path, monkeypatch, variable):
    system, own = tmp_path / "0123abcd.0", tmp_path / "own.pem"
    monkeypatch.setenv(variable, str(system if variable == "SSL_CERT_FILE" else tmp_path))
    contexts = [tls_for_localhost(system), tls_for_localhost(own), tls_for_localhost(tmp_path / "unlisted.pem")]
    causes = []
    async with http_destination(ca_file=own) as destination:
        for context in contexts:
            async with RecordingReceiver(tls=context) as receiver:
                causes.append((await destination.send(message_to(f"https://localhost:{receiver.port}/"))).cause)
    assert causes == [None, None, "tls"]


async def test_an_authority_with_no_key_usage_is_trusted_for_deliveries_and_mail(tmp_path):
    """That is what a plain `openssl req -x509` makes, and what Python refuses by default from 3.13."""
    key, name, now = ec.generate_private_key(ec.SECP256R1()), x509.Name.from_rfc4514_string("CN=Own"), datetime.now(UTC)
    certificate = (
        x509.CertificateBuilder(name, name, key.public_key(), 1, now - timedelta(1), now + timedelta(1))
        .add_extension(x509.BasicConstraints(ca=True, path_length=None), critical=True)
        .add_extension(x509.SubjectKeyIdentifier.from_public_key(key.public_key()), critical=False)
        .sign(key, hashes.SHA256())
        .public_bytes(serialization.Encoding.PEM)
    )
    key_pem = key.private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    (ca_file := tmp_path / "ca.pem").write_bytes(certificate)
    serving = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    trustme.CA.from_pem(certificate, key_pem).issue_cert("127.0.0.1").configure_cert(serving)

    async with RecordingReceiver(tls=serving) as receiver, http_destination(ca_file=ca_file) as destination:
        assert (await destination.send(message_to(receiver.url))).status_code == 200
        for_mail = Settings(ca_file=ca_file).tls_context()
        _, writer = await asyncio.open_connection("127.0.0.1", receiver.port, ssl=for_mail)
        writer.close()
        for_mail.verify_flags |= ssl.VERIFY_X509_STRICT
        with pytest.raises(ssl.SSLCertVerificationError, match="key usage"):
            await asyncio.open_connection("127.0.0.1", receiver.port, ssl=for_mail)


async def test_a_receiver_that_wants_a_client_certificate_is_a_tls_failure(tmp_path):
    context = tls_for_localhost(tmp_path / "ca.pem")
    context.verify_mode = ssl.CERT_REQUIRED

    def refuse(listening):
        with context.wrap_socket(listening.accept()[0], server_side=True, do_handshake_on_connect=False) as peer:
            with pytest.raises(ssl.SSLError):
                peer.do_handshake()
            while os.read(peer.fileno(), 4096):
                pass

    with socket.create_server(("127.0.0.1", 0)) as listening:
        refusing = asyncio.create_task(asyncio.to_thread(refuse, listening))
        async with http_destination(ca_file=tmp_path / "ca.pem") as destination:
            outcome = await destination.send(message_to(f"https://localhost:{listening.getsockname()[1]}/"))
        await asyncio.gather(refusing, return_exceptions=True)
    assert outcome.cause == "client_certificate"
    assert "certificate required" in outcome.error


async def test_a_proxy_in_the_environment_is_not_used(destination, receiver, monkeypatch):
    async with RecordingReceiver() as proxy:
        for variable in ("http_proxy", "all_proxy", "ALL_PROXY"):
            monkeypatch.setenv(variable, f"http://127.0.0.1:{proxy.port}")
        for variable in ("no_proxy", "NO_PROXY"):
            monkeypatch.delenv(variable, raising=False)
        await destination.send(message_to(receiver.url))
    assert (len(receiver.requests), proxy.requests) == (1, [])


async def test_each_request_on_a_connection_carries_its_own_parts_and_nothing_of_libcurls(destination):
    requests = []

    async def record(peer):
        while head := await peer.reader.readuntil(b"\r\n\r\n"):
            first, _host, *headers, length, _, _ = head.decode().split("\r\n")
            requests.append((peer.number, first, headers, await peer.reader.readexactly(int(length.split()[1]))))
            await peer.send(OK)

    large = bytes(range(256)) * 2**13
    async with raw_receiver(record) as url:
        await destination.send(message_to(f"{url}/1", method="PUT", body=large, private_headers={"X-Key": "k"}))
        await destination.send(message_to(f"{url}/2?{{a}}", body=b""))
        await destination.send(message_to(f"{url}/2?{{a}}", headers={"Content-Type": "a/b"}))
    assert requests == [
        (1, "PUT /hook/1 HTTP/1.1", ["X-Key: k"], large),
        (1, "POST /hook/2?{a} HTTP/1.1", [], b""),
        (1, "POST /hook/2?{a} HTTP/1.1", ["Content-Type: a/b"], b"{}"),
    ]


async def test_a_header_cannot_begin_another(destination, receiver):
    for value in ("a\r\nX-Other: b", "a\nX-Other: b", "a\rb", "a\0"):
        assert (await destination.send(message_to(receiver.url, headers={"X-One": value}))).cause == "internal"
    assert receiver.requests == []


async def test_a_resend_looks_the_name_up_and_checks_it_again():
    resolver = StubResolver()

    async def close_when_reused(peer):
        await replying(OK)(peer)
        await peer.request()
        del resolver.names["localhost"]

    async with raw_receiver(close_when_reused) as url, http_destination(resolver=resolver) as destination:
        causes = [(await destination.send(message_to(url.replace("127.0.0.1", "localhost")))).cause for _ in range(2)]
    assert causes == [None, "dns"]


async def test_the_next_address_is_tried_when_one_refuses(receiver):
    resolver = StubResolver()
    resolver.names["two.test"] = ["127.0.0.2", "127.0.0.1"]
    with socket.socket() as not_listening:
        not_listening.bind(("127.0.0.2", receiver.port))
        async with http_destination(resolver=resolver) as destination:
            assert (await destination.send(message_to(f"http://two.test:{receiver.port}/"))).status_code == 200


async def test_idle_connections_stay_within_their_budget_and_expire(receiver, monkeypatch):
    resolver = StubResolver()
    resolver.names = {f"{n}.example.test": ["127.0.0.1"] for n in range(8)}
    async with http_destination(idle_sockets=3, resolver=resolver) as destination:
        for name in [*resolver.names, "7.example.test"]:
            await destination.send(message_to(f"http://{name}:{receiver.port}/"))
        assert (len(sockets_to(receiver.port)), len(resolver.asked)) == (3, 8)
        assert not any(os.get_inheritable(each.fd) for each in sockets_to(receiver.port))
    assert sockets_to(receiver.port) == []

    monkeypatch.setattr(pool, "IDLE_SECONDS", 0.05)
    async with http_destination() as destination:
        await destination.send(message_to(receiver.url))
        await eventually(lambda: not sockets_to(receiver.port))


async def test_a_cancelled_send_gives_up_its_socket(destination):
    async with RecordingReceiver(hang) as receiver:
        sending = asyncio.create_task(destination.send(message_to(receiver.url)))
        await receiver.wait_for(1)
        sending.cancel()
        await asyncio.wait([sending])
        assert sockets_to(receiver.port) == []


async def test_replies_never_cross_while_connections_come_and_go():
    async def echo_then_close(peer):
        for left in range(peer.number % 4, -1, -1):
            target = (await peer.request()).split()[1].encode()
            warning = b"Connection: close\r\n" if not left and peer.number % 3 else b""
            await peer.send(b"HTTP/1.1 200 OK\r\n%bContent-Length: %d\r\n\r\n%b" % (warning, len(target), target))

    async def send_many(sender):
        for n in range(25):
            outcome = await destination.send(message_to(f"{url}/{sender}/{n}"))
            assert (outcome.body, outcome.error) == (f"/hook/{sender}/{n}".encode(), None)

    async with raw_receiver(echo_then_close) as url, http_destination() as destination:
        await asyncio.gather(*map(send_many, range(20)))


async def test_the_systems_resolver_reads_the_hosts_file():
    resolver = SystemResolver()
    assert "127.0.0.1" in await resolver.resolve("localhost")
    await resolver.close()


def test_the_server_does_not_import_aiohttp():
    check = "import sys, zajil.app; sys.exit('aiohttp' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", check], check=False).returncode == 0


async def test_a_host_with_many_silent_addresses_takes_two_sockets_when_none_is_spare():
    resolver, port = StubResolver(), 0
    resolver.names["silent.test"] = [f"127.0.0.{n}" for n in range(1, 7)]
    with ExitStack() as stack:
        for address in resolver.names["silent.test"]:
            # Once its queue is full, a listener no longer answers.
            port = stack.enter_context(socket.create_server((address, port), backlog=0)).getsockname()[1]
            stack.enter_context(socket.create_connection((address, port)))
        async with http_destination(idle_sockets=0, resolver=resolver) as destination:
            sending = asyncio.create_task(destination.send(message_to(f"http://silent.test:{port}/", seconds=1.2)))
            most = 0
            while not (await asyncio.wait([sending], timeout=0.1))[0]:
                most = max(most, sum(each.status == psutil.CONN_SYN_SENT for each in sockets_to(port)))
    assert (sending.result().cause, steps(sending.result()), most) == ("timeout", {"dns", "connect"}, 2)


async def test_a_receiver_that_never_finishes_closing_tls_holds_few_sockets(tmp_path):
    context, peers = tls_for_localhost(tmp_path / "ca.pem"), []

    def answer_and_stay(listening):
        for _ in range(40):
            peers.append(peer := context.wrap_socket(listening.accept()[0], server_side=True))
            peer.recv(4096)
            peer.sendall(b"HTTP/1.1 200 OK\r\nConnection: close\r\nContent-Length: 0\r\n\r\n")

    with socket.create_server(("127.0.0.1", 0)) as listening:
        listening.settimeout(20)
        port = listening.getsockname()[1]
        serving = asyncio.create_task(asyncio.to_thread(answer_and_stay, listening))
        async with http_destination(ca_file=tmp_path / "ca.pem") as destination:
            for _ in range(40):
                assert (await destination.send(message_to(f"https://localhost:{port}/"))).status_code == 200
            lingering = len(sockets_to(port))
        await serving
    for peer in peers:
        peer.close()
    assert lingering <= 16


async def test_a_name_that_moves_is_followed_and_large_headers_arrive_each_time(receiver):
    resolver, large = StubResolver(), {f"X-{n}": "x" * 4000 for n in range(10)}
    message = message_to(f"http://moved.test:{receiver.port}/", private_headers=large)
    with socket.socket() as not_listening:
        not_listening.bind(("127.0.0.2", receiver.port))
        async with http_destination(resolver=resolver) as destination:
            causes = []
            for address in ("127.0.0.2", "127.0.0.1", "127.0.0.1"):
                resolver.names["moved.test"] = [address]
                causes.append((await destination.send(message)).cause)
    assert causes == ["connection", None, None]
    assert [request.headers["X-9"] for request in receiver.requests] == [large["X-9"]] * 2
