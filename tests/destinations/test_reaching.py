"""OAuth2 tokens and an endpoint's own TLS, against real servers."""

import asyncio
import base64
import json
import ssl
from datetime import UTC, datetime, timedelta
from pathlib import Path
from urllib.parse import parse_qs

import pytest
import trustme
from aiohttp import web
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat, load_pem_private_key

from tests.destinations.kit import attempt_at, http_destination, message_to, raw_receiver, send_to
from tests.support.injected import FakeClock
from tests.support.receiver import RecordingReceiver, hang
from zajil.destinations.base import OAuth2, Tls
from zajil.journal.notices import word
from zajil.manage.endpoints.certificates import CertificateWatch

sqlite_only = pytest.mark.only_on("sqlite")


@pytest.fixture
async def issuer():
    def issue(_):
        return web.json_response({"access_token": f"token-{len(server.requests)}", "expires_in": "3600"})

    async with RecordingReceiver(issue) as server:
        yield server


def grant(issuer, **fields):
    return {"token_url": issuer.url, "client_id": "my id", "client_secret": "s3cret:+word", **fields}


def with_token(receiver, issuer, *, seconds=30, **fields):
    return message_to(receiver.url, seconds=seconds, oauth2=OAuth2(key=b"one", **grant(issuer, **fields)))


def tokens_at(receiver):
    return [request.headers["Authorization"].removeprefix("Bearer ") for request in receiver.requests]


async def test_200_deliveries_share_one_token_until_shortly_before_it_expires(receiver, issuer):
    async with http_destination(clock=(clock := FakeClock())) as destination:
        await asyncio.gather(*(destination.send(with_token(receiver, issuer)) for _ in range(200)))
        for seconds in (3500, 50):
            clock.advance(seconds)
            await destination.send(with_token(receiver, issuer))

    assert tokens_at(receiver) == ["token-1"] * 201 + ["token-2"]
    assert issuer.requests[0].body == b"grant_type=client_credentials"
    assert base64.b64decode(issuer.requests[0].headers["Authorization"][6:]) == b"my+id:s3cret%3A%2Bword"


async def test_credentials_may_go_in_the_body(destination, receiver, issuer):
    await destination.send(with_token(receiver, issuer, auth="body", scope="a b", audience="x&y"))

    [request] = issuer.requests
    assert "Authorization" not in request.headers
    assert parse_qs(request.body.decode()) == {
        "grant_type": ["client_credentials"],
        "scope": ["a b"],
        "audience": ["x&y"],
        "client_id": ["my id"],
        "client_secret": ["s3cret:+word"],
    }


@sqlite_only
async def test_params_join_the_token_request_and_stay_until_they_are_replaced(zajil, receiver, issuer):
    endpoint = await zajil.endpoint(receiver.url, oauth2=grant(issuer, params={"resource": "api://a&b"}))
    for change, shown in (({"scope": "all"}, {"resource": "api://a&b"}), ({"params": None}, {})):
        assert (await zajil.patch(f"/endpoints/{endpoint['id']}", oauth2=change))["oauth2"]["params"] == shown
        await send_to(zajil, endpoint)
    refused = await zajil.http.patch(
        f"/endpoints/{endpoint['id']}", json={"oauth2": {"params": {"client_secret": "x"}}}
    )

    usual = b"grant_type=client_credentials&scope=all"
    assert [request.body for request in issuer.requests] == [usual + b"&resource=api%3A%2F%2Fa%26b", usual]
    assert (refused.status_code, refused.json()["field"]) == (422, "oauth2.params")


async def test_a_401_gets_one_fresh_token_and_one_more_request(destination, receiver, issuer):
    receiver.answer = 401
    outcomes = await asyncio.gather(*(destination.send(with_token(receiver, issuer)) for _ in range(20)))

    assert {outcome.status_code for outcome in outcomes} == {401}
    assert sorted(tokens_at(receiver)) == ["token-1"] * 20 + ["token-2"] * 20


async def test_a_receiver_that_refuses_every_token_gets_new_ones_ever_more_seldom(receiver, issuer):
    receiver.answer = 401
    async with http_destination(clock=(clock := FakeClock())) as destination:

        async def tokens_after(seconds, events=1):
            clock.advance(seconds)
            for _ in range(events):
                assert (await destination.send(with_token(receiver, issuer))).status_code == receiver.answer
            return len(issuer.requests)

        assert (await tokens_after(0, events=50), len(receiver.requests)) == (2, 51)
        assert [await tokens_after(seconds) for seconds in (59, 1, 119, 1, 239, 1)] == [2, 3, 3, 4, 4, 5]
        receiver.answer = 200
        await tokens_after(480)
        # A token that worked, and is then revoked, is replaced at once, and the waits start over.
        receiver.answer = 401
        assert [await tokens_after(seconds) for seconds in (0, 59, 1)] == [6, 6, 7]


async def test_a_receiver_that_refuses_every_other_request_costs_one_token_a_minute(destination, receiver, issuer):
    receiver.answer = lambda _: 401 if len(receiver.requests) % 2 else 200
    for _ in range(10):
        await destination.send(with_token(receiver, issuer))

    assert len(issuer.requests) == 2


@pytest.mark.parametrize(
    ("status", "asked", "waits"),
    [(429, "3600", [3600]), (503, "9" * 400, [86400]), (429, "soon", [60]), (400, "3600", [1, 2, 4, 8])],
)
async def test_a_token_server_that_refuses_is_left_alone_for_a_while(receiver, issuer, status, asked, waits):
    issue, issuer.answer = issuer.answer, lambda _: web.Response(status=status, headers={"retry-after": asked})
    async with http_destination(clock=(clock := FakeClock())) as destination:
        for requests, wait in enumerate(waits, start=1):
            await destination.send(with_token(receiver, issuer))
            clock.advance(wait - 0.5)
            outcome = await destination.send(with_token(receiver, issuer))
            assert (outcome.cause, len(issuer.requests)) == ("oauth2", requests)
            assert f"answered {status}. It is not asked again for 1 s." in outcome.error
            clock.advance(0.5)
        issuer.answer = issue
        assert (await destination.send(with_token(receiver, issuer))).status_code == 200


@sqlite_only
async def test_deliveries_wait_out_a_token_servers_retry_after_without_spending_attempts(zajil, receiver, issuer):
    issue, issuer.answer = issuer.answer, lambda _: web.Response(status=429, headers={"Retry-After": "3600"})
    await send_to(zajil, await zajil.endpoint(receiver.url, oauth2=grant(issuer)))
    await zajil.publish_batch([{"type": "a", "data": 1}] * 5)
    await zajil.advance(3599)
    assert (len(issuer.requests), sum(delivery["attempt_count"] for delivery in await zajil.deliveries())) == (1, 1)
    issuer.answer = issue
    await zajil.advance(2)
    assert await zajil.counts() == {"delivered": 6}


@sqlite_only
async def test_a_long_token_in_a_reply_of_64_kib_is_sent_and_its_echo_masked(zajil, issuer):
    token = "".join(map(str, range(10_000, 13_000)))
    issuer.answer = lambda _: web.Response(text=json.dumps({"access_token": token}).rjust(64 * 2**10))

    async def echo(peer):
        head = (await peer.request()).encode()
        await peer.send(b"HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n%s" % (len(head), head))

    async with raw_receiver(echo) as url:
        attempt = await attempt_at(zajil, url, oauth2=grant(issuer))

    assert attempt["status_code"] == 200
    assert "Authorization: ********" in attempt["response_body"] and token[:20] not in attempt["response_body"]


@pytest.mark.parametrize(
    ("answer", "words"),
    [
        (lambda _: web.json_response({"error": "invalid_client"}, status=401), "answered 401 (invalid_client)"),
        (lambda _: web.json_response({"access_token": "a\r\nb: c"}), "fits in a header"),
        (lambda _: web.Response(text="[" * 70_000), "over 65,536 bytes"),
        (302, "answered 302"),
        (hang, "No reply came within 2 s"),
    ],
)
async def test_a_failing_token_server_is_named_and_nothing_is_sent(destination, receiver, issuer, answer, words):
    issuer.answer = answer
    outcome = await destination.send(with_token(receiver, issuer, seconds=2))

    assert (outcome.cause, receiver.requests) == ("oauth2", [])
    assert words in outcome.error


@sqlite_only
async def test_an_edit_gets_a_new_token_and_no_credential_reaches_the_log(zajil, receiver, issuer):
    receiver.answer = lambda request: web.Response(text=request.headers["Authorization"])
    endpoint = await zajil.endpoint(receiver.url, oauth2=grant(issuer))
    delivery = await send_to(zajil, endpoint)
    for change in ({"description": "new"}, {"oauth2": {"scope": "more"}}):
        await zajil.patch(f"/endpoints/{endpoint['id']}", **change)
        await send_to(zajil, endpoint)
    issuer.answer = lambda _: web.json_response({"error": "s3cret:+word is wrong"}, status=400)
    refused = await attempt_at(zajil, receiver.url, oauth2=grant(issuer))

    assert tokens_at(receiver) == ["token-1", "token-1", "token-2"]
    assert delivery["status"] == "delivered"
    assert "token-1" not in str(delivery)
    assert refused["cause"] == "oauth2"
    assert "******** is wrong" in refused["error"]


def pem_of(ca, **options):
    leaf = ca.issue_cert("client.example", **options)
    return {"certificate": leaf.cert_chain_pems[0].bytes().decode(), "key": leaf.private_key_pem.bytes().decode()}


def serving(ca, *, clients=None):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    ca.issue_cert("127.0.0.1").configure_cert(context)
    if clients:
        clients.configure_trust(context)
        context.verify_mode = ssl.CERT_REQUIRED
    return RecordingReceiver(tls=context)


async def test_one_endpoints_authority_serves_no_other_and_adds_to_the_usual_ones(tmp_path):
    own, usual = trustme.CA(), trustme.CA()
    usual.cert_pem.write_to_path(tmp_path / "ca.pem")
    mine = Tls(endpoint_id="ep_1", ca=own.cert_pem.bytes().decode())
    theirs = Tls(endpoint_id="ep_2", ca=trustme.CA().cert_pem.bytes().decode())
    async with serving(own) as private, serving(usual) as public, http_destination(ca_file=tmp_path / "ca.pem") as to:
        sends = [(private, mine), (private, None), (private, theirs), (public, mine), (private, None), (private, mine)]
        causes = [(await to.send(message_to(server.url, tls=tls))).cause for server, tls in sends]

    assert causes == [None, "tls", "tls", None, "tls", None]


@sqlite_only
async def test_an_endpoints_key_is_in_no_file_or_log_and_its_authority_serves_it_alone(
    start, tmp_path, monkeypatch, caplog
):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    caplog.set_level("INFO")
    ca = trustme.CA()
    tls = pem_of(ca) | {"ca": ca.cert_pem.bytes().decode()}
    zajil = await start()
    await zajil.account()
    async with serving(ca, clients=ca) as server:
        delivery = await send_to(zajil, await zajil.endpoint(server.url, tls=tls))
        # Open files include those that have no name.
        files = [*tmp_path.rglob("*"), *Path("/proc/self/fd").glob("*")]
        written = b"".join(file.read_bytes() for file in files if file.is_file()) + caplog.text.encode()
        other = await attempt_at(zajil, server.url, tls=pem_of(ca))

    assert (delivery["status"], other["cause"]) == ("delivered", "tls")
    assert delivery["id"].encode() in written
    key = load_pem_private_key(tls["key"].encode(), None)
    for form in (PrivateFormat.PKCS8, PrivateFormat.TraditionalOpenSSL):
        assert key.private_bytes(Encoding.PEM, form, NoEncryption()).splitlines()[1] not in written


async def test_one_endpoints_certificate_serves_no_other(tmp_path):
    ca = trustme.CA()
    ca.cert_pem.write_to_path(tmp_path / "ca.pem")
    mine = Tls(endpoint_id="ep_1", **pem_of(ca))
    async with serving(ca, clients=ca) as server, http_destination(ca_file=tmp_path / "ca.pem") as destination:
        order = (mine, None, Tls(endpoint_id="ep_2", **pem_of(trustme.CA())), mine)
        statuses = [(await destination.send(message_to(server.url, tls=tls))).status_code for tls in order]

    assert statuses == [200, None, None, 200]


@sqlite_only
async def test_a_runs_url_on_another_origin_gets_no_token_or_certificate(start, tmp_path, receiver, issuer):
    ca = trustme.CA()
    ca.cert_pem.write_to_path(tmp_path / "ca.pem")
    zajil = await start(ca_file=tmp_path / "ca.pem")
    await zajil.account()
    async with serving(ca, clients=ca) as own, serving(ca, clients=ca) as other:
        endpoint = await zajil.endpoint(own.url, profile="rolchat-automation", oauth2=grant(issuer), tls=pem_of(ca))
        for url in (own.url + "/run", other.url, receiver.url):
            await send_to(zajil, endpoint, url=url)

    assert (tokens_at(own), other.requests) == (["token-1"], [])
    assert "Authorization" not in receiver.requests[0].headers


async def test_a_notice_comes_14_days_before_a_certificate_expires_once_for_each(zajil, receiver):
    def expiring_in(days):
        return pem_of(trustme.CA(), not_after=datetime.now(UTC) + timedelta(days=days))

    async def notices_after(days):
        zajil.clock.advance(days * 86400)
        await asyncio.gather(*(CertificateWatch(zajil.db, zajil.parts.journal).run_pass() for _ in range(2)))
        return await zajil.sql("SELECT kind, CAST(facts AS TEXT) FROM notices ORDER BY id")

    endpoint = await zajil.endpoint(receiver.url, tls=expiring_in(20))
    assert [len(await notices_after(days)) for days in (5, 2, 1)] == [0, 1, 1]
    await zajil.patch(f"/endpoints/{endpoint['id']}", tls=expiring_in(15))
    _, (kind, facts) = await notices_after(0)

    assert "تنتهي صلاحية الشهادة" in word(kind, json.loads(facts), "ar").body
