"""Where a request goes: TLS, names, URLs and the guard. Every name here leads to the test's own loopback server."""

import base64
import ssl
from datetime import datetime

import pytest
import trustme

from tests.destinations.kit import attempt_at, raw_receiver, replying, send_to
from tests.support.receiver import RecordingReceiver

pytestmark = pytest.mark.only_on("sqlite")


@pytest.fixture(scope="module")
def authority():
    return trustme.CA()


@pytest.fixture
async def production(start, authority, tmp_path):
    """Without --dev. Internal endpoints may use HTTP and 127.0.0.1, and the test's authority is trusted."""
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    zajil = await start(dev=False, allow_http=True, allow_networks="127.0.0.1/32", ca_file=tmp_path / "ca.pem")
    zajil.dns.names |= {"own.test": ["127.0.0.1"], "other.test": ["127.0.0.1"], "xn--mgbh0fb.test": ["127.0.0.1"]}
    await zajil.account()
    return zajil


def tls(certificate):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    certificate.configure_cert(context)
    return context


async def test_one_punycode_name_serves_dns_sni_the_certificate_and_host(production, authority):
    context, offered = tls(authority.issue_cert("xn--mgbh0fb.test")), []
    context.sni_callback = lambda _socket, name, _context: offered.append(name)
    async with RecordingReceiver(tls=context) as receiver:
        attempt = await attempt_at(production, f"https://مثال.test:{receiver.port}/", internal=True)
    assert attempt["status_code"] == 200
    assert production.dns.asked == offered == ["xn--mgbh0fb.test"]
    assert receiver.requests[0].headers["Host"] == f"xn--mgbh0fb.test:{receiver.port}"


async def test_a_certificate_that_cannot_be_trusted_is_a_tls_failure_that_says_why(production, authority):
    for certificate, reason in (
        (authority.issue_cert("other.test"), "Hostname mismatch"),
        (authority.issue_cert("own.test", not_after=datetime(2001, 1, 1)), "expired"),
        (trustme.CA().issue_cert("own.test"), "unable to get local issuer"),
    ):
        async with RecordingReceiver(tls=tls(certificate)) as receiver:
            endpoint = await production.endpoint(f"https://own.test:{receiver.port}/", internal=True)
            delivery = await send_to(production, endpoint)
        assert (delivery["status"], delivery["cause"], receiver.requests) == ("pending", "tls", [])
        assert reason in delivery["attempts"][0]["error"]


async def test_without_a_ca_file_a_private_authority_is_not_trusted(zajil, authority):
    async with RecordingReceiver(tls=tls(authority.issue_cert("127.0.0.1"))) as receiver:
        assert (await attempt_at(zajil, receiver.url))["cause"] == "tls"


async def test_a_port_that_does_not_speak_tls_fails_in_the_handshake(zajil):
    async def answer_in_plain_text(peer):
        await peer.reader.read(4096)
        await peer.send(b"HTTP/1.1 400 Bad Request\r\n\r\n")

    for behave in (answer_in_plain_text, lambda peer: peer.reader.read(4096)):
        async with raw_receiver(behave) as url:
            attempt = await attempt_at(zajil, url.replace("http:", "https:"))
        assert attempt["cause"] == "tls_handshake"
        assert "handshake" in attempt["error"]


async def test_the_path_query_and_credentials_arrive_as_they_were_saved(zajil, receiver):
    target = "/a%2Fb/../c//%7e?sig=x%2Fy%3d+z&empty=&list[]=%"
    attempt = await attempt_at(zajil, f" http://me:p%40ssword@127.0.0.1:{receiver.port}{target} ")
    [request] = receiver.requests
    assert request.target == target
    assert request.headers["Authorization"] == "Basic " + base64.b64encode(b"me:p@ssword").decode()
    assert attempt["url"] == f"http://127.0.0.1:{receiver.port}{target}"


async def test_odd_names_that_can_be_saved_can_be_looked_up(zajil):
    for name in ("xn--a.test", "under_score.test", "dotted.test."):
        attempt = await attempt_at(zajil, f"https://{name}/")
        assert attempt["cause"] == "dns"
        assert attempt["error"].endswith("could not be looked up: Domain name not found.")


async def test_a_redirect_is_not_followed_and_the_error_says_what_to_do(zajil, receiver):
    reply = f"HTTP/1.1 307 Moved\r\nLocation: {receiver.url}\r\nContent-Length: 0\r\n\r\n".encode()
    async with raw_receiver(replying(reply)) as url:
        attempt = await attempt_at(zajil, url)
    assert (receiver.requests, attempt["response_headers"]["location"]) == ([], receiver.url)
    assert "save the final URL" in attempt["error"]


async def test_the_allowances_apply_to_internal_endpoints_alone(production, receiver):
    async def code_for(url, **fields):
        return (await production.http.post("/accounts/acme/endpoints", json={"url": url, **fields})).json().get("code")

    assert await code_for(f"http://own.test:{receiver.port}/") == "https_required"
    assert await code_for(f"https://127.0.0.1:{receiver.port}/") == "blocked_address"
    assert await code_for(f"https://127.0.0.2:{receiver.port}/", internal=True) == "blocked_address"
    assert await code_for("https://shop:2024#Winter@own.test/in") == "invalid_url"
    endpoint = await production.endpoint(receiver.url, internal=True)
    assert (await send_to(production, endpoint))["status"] == "delivered"
    unmarking = await production.http.patch(f"/endpoints/{endpoint['id']}", json={"internal": False})
    assert (unmarking.status_code, unmarking.json()["field"]) == (422, "url")


async def test_a_name_is_checked_at_every_connection_and_refused_if_any_address_is_forbidden(production):
    reply = b"HTTP/1.1 200 OK\r\nConnection: close\r\n\r\n"
    async with raw_receiver(replying(reply)) as url:
        for profile in ("standard", "rolchat", "rolchat-automation", "telm"):
            endpoint = await production.endpoint(url.replace("127.0.0.1", "own.test"), internal=True, profile=profile)
            production.dns.names["own.test"] = ["127.0.0.1"]
            production.dns.asked.clear()
            assert (await send_to(production, endpoint))["status"] == "delivered"
            # With one look-up, the address that was checked is the only one that could have been dialled.
            assert production.dns.asked == ["own.test"]

            production.dns.names["own.test"] = ["127.0.0.1", "127.0.0.2"]
            delivery = await send_to(production, endpoint)
            assert (delivery["status"], delivery["cause"]) == ("dead", "blocked_address")
            assert "127.0.0.2" not in delivery["attempts"][0]["error"]


async def test_a_connection_opened_for_an_internal_endpoint_never_serves_an_ordinary_one(production, authority):
    async with RecordingReceiver(tls=tls(authority.issue_cert("own.test"))) as receiver:
        url = f"https://own.test:{receiver.port}/"
        for _ in range(2):
            assert (await attempt_at(production, url, internal=True))["status_code"] == 200
        assert production.dns.asked == ["own.test"], "The connection should have been pooled."
        ordinary = await production.endpoint(url)
        assert (await send_to(production, ordinary))["cause"] == "blocked_address"
        assert (await production.post(f"/endpoints/{ordinary['id']}/test"))["cause"] == "blocked_address"
    assert len(receiver.requests) == 2


async def test_an_endpoint_saved_under_dev_is_guarded_once_dev_is_off(start, zajil, receiver):
    for url in (receiver.url, receiver.url.replace("http:", "https:")):
        await zajil.endpoint(url)
    await zajil.stop()
    strict = await start(dev=False)
    await strict.publish()
    await strict.settle()
    assert [(d["status"], d["cause"]) for d in await strict.deliveries()] == [("dead", "blocked_address")] * 2
    assert receiver.requests == []


@pytest.mark.no_worker
async def test_a_runs_url_has_the_internal_mark_only_at_the_endpoints_own_origin(production, authority, receiver):
    own = f"http://own.test:{receiver.port}"
    endpoint = await production.endpoint(f"{own}/", internal=True, profile="rolchat-automation")
    assert (await send_to(production, endpoint, url=f"{own}/run/1"))["status"] == "delivered"

    async with RecordingReceiver(tls=tls(authority.issue_cert("other.test"))) as other:
        delivery = await send_to(production, endpoint, url=f"https://other.test:{other.port}/")
        assert (delivery["status"], delivery["cause"], other.requests) == ("dead", "blocked_address", [])
        for url, code in ((f"http://own.test:{other.port}/", "https_required"), (other.url, "blocked_address")):
            event = {"type": "run", "data": 1, "endpoint_ids": [endpoint["id"]], "url": url}
            assert (await production.http.post("/accounts/acme/events", json=event)).json()["code"] == code


@pytest.mark.only_on("sqlite")
async def test_a_url_of_another_kind_is_refused_by_its_scheme(zajil):
    response = await zajil.http.post("/accounts/acme/endpoints", json={"url": "sqs://q"})
    assert (response.status_code, "sqs://" in response.json()["detail"]) == (422, True)
