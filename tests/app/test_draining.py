"""A load balancer is never surprised: not by a process that stops, nor by a connection that is closed."""

import asyncio
import signal

import httpx
import pytest

from tests.support.process import ZajilProcess
from tests.support.receiver import eventually
from tests.support.server import Api


async def test_after_sigterm_it_is_not_ready_and_serves_until_the_delay_ends(tmp_path, database_url):
    # A supervisor is ended by the delay itself, and a lone process by SIGINT, which cuts the delay short.
    workers, delay = (2, 5) if database_url else (1, 3600)
    settings = {"ZAJIL_WORKERS": workers, "ZAJIL_SHUTDOWN_DELAY_SECONDS": delay, "ZAJIL_DATABASE_URL": database_url}
    with ZajilProcess(tmp_path, **settings) as server:
        api = Api(server.url)
        await api.account()
        server.process.send_signal(signal.SIGTERM)

        async def says_it_will_stop():
            answer = await api.http.get(f"{server.url}/readyz")
            return answer.status_code == 503 and "about to stop" in answer.text

        await eventually(says_it_will_stop)
        server.process.send_signal(signal.SIGTERM)
        for _ in range(4):
            published = await api.http.post("/accounts/acme/events", json={"type": "a.b", "data": 1})
            assert (published.status_code, published.headers["connection"]) == (202, "close")
        assert (await api.http.get(f"{server.url}/healthz")).status_code == 200

        if workers == 1:
            server.process.send_signal(signal.SIGINT)
        assert await asyncio.to_thread(server.process.wait, 60) == 0
        with pytest.raises(httpx.ConnectError):
            await api.http.get("/accounts")
        await api.http.aclose()


@pytest.mark.only_on("sqlite")
async def test_the_idle_timeout_is_a_setting(start):
    url = httpx.URL((await start(idle_timeout_seconds=1)).url)
    reader, writer = await asyncio.open_connection(url.host, url.port)
    writer.write(b"GET /healthz HTTP/1.1\r\nHost: zajil\r\n\r\n")
    answer = await asyncio.wait_for(reader.read(), 60)
    assert answer.startswith(b"HTTP/1.1 200") and b"connection: close" not in answer.lower()
    writer.close()
