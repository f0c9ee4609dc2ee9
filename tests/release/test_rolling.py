"""Under load and behind nginx: migrate, replace every process, and roll back. Run it with `-s` to see its counts."""

import asyncio
import re
import signal
import subprocess
from collections import Counter, defaultdict
from contextlib import AsyncExitStack, suppress
from itertools import count, groupby

import httpx
import psycopg
import pytest

from tests.release import next_release
from tests.release.next_release import INDEXES, NEXT, TODAY
from tests.support.nginx import nginx_serving
from tests.support.ports import port_kept_for
from tests.support.postgres import execute
from tests.support.process import COMMAND, ZajilProcess, environment, run_zajil
from tests.support.receiver import eventually
from tests.support.server import Api

PUBLISHERS = 8
HALVES = ("a", "b")


class Balancer:
    """nginx, told by files which processes are ready, as Kubernetes would tell it. It never tries a request twice."""

    def __init__(self, servers, directory):
        self.servers, self.directory, self.port = servers, directory, port_kept_for(self)
        self.ready = []

    def configuration(self):
        ports = [server.port for server in self.servers]
        upstreams = "".join(f"upstream p{port} {{ server 127.0.0.1:{port}; keepalive 8; }}" for port in ports)
        choices = "".join(f"if (-f {self.directory}/$half.{port}) {{ set $chosen p{port}; }}" for port in ports)
        return f"""{upstreams} split_clients $request_id $half {{ 50% a; * b; }}
            server {{ listen 127.0.0.1:{self.port}; keepalive_requests 1000000; location / {{
                set $chosen p{ports[0]}; {choices}
                proxy_pass http://$chosen; proxy_next_upstream off; add_header X-Served-By $upstream_addr always;
                proxy_http_version 1.1; proxy_set_header Connection ""; }} }}"""

    async def follow_readiness(self, http):
        async def is_ready(server):
            with suppress(httpx.TransportError):
                return server.process and (await http.get(f"{server.url}/readyz")).is_success

        while True:
            answers = await asyncio.gather(*map(is_ready, self.servers))
            ready = [server for server, answer in zip(self.servers, answers, strict=True) if answer]
            ends = (ready[0], ready[-1]) if ready else ()
            wanted = {self.directory / f"{half}.{it.port}" for half, it in zip(HALVES, ends, strict=False)}
            for file in wanted:
                file.touch()
            for file in set(self.directory.glob("[ab].*")) - wanted:
                file.unlink()
            self.ready = ready
            await asyncio.sleep(0.2)


class Load:
    """Each publisher has an ordering key, and sends its next number once the last is answered. None retries."""

    def __init__(self, api):
        self.api, self.is_over = api, False
        self.accepted, self.failed, self.served_by = defaultdict(list), [], Counter()

    async def publish(self, key):
        for number in count():
            if self.is_over:
                return
            event = {"type": "order.paid", "ordering_key": key, "data": [key, number]}
            answer = await self.api.http.post("/accounts/acme/events", json=event)
            self.served_by[int(answer.headers["x-served-by"].rpartition(":")[2])] += 1
            if answer.status_code == 202:
                self.accepted[key].append(number)
            else:
                self.failed.append((answer.status_code, answer.text))
            await asyncio.sleep(0.1)


def arrivals(receiver, target):
    found = defaultdict(list)
    for key, number in (it.json["data"] for it in receiver.requests if it.target.endswith(target)):
        found[key].append(number)
    return found


def indexes_in(url):
    listing = """SELECT bool_and(indisvalid), array_agg(relname::text) FROM pg_index
        JOIN pg_class ON oid = indexrelid WHERE relname ~ '_by_region'"""
    [(are_valid, names)] = execute(url, listing)
    return are_valid, set(names or ())


async def migrate_with_a_kill(url, tmp_path, variables):
    checked = await asyncio.to_thread(run_zajil, "migrate", "--check", cwd=tmp_path, **variables)
    assert (checked.returncode, f"migration {NEXT}" in checked.stdout) == (3, True), checked.stdout + checked.stderr
    assert "needs no pause" in checked.stdout

    # A concurrent build waits for every older snapshot, so this one holds it half done.
    with psycopg.connect(url) as report:
        report.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ; SELECT 1")
        with subprocess.Popen([*COMMAND, "migrate"], cwd=tmp_path, env=environment(**variables)) as job:
            try:
                while (await asyncio.to_thread(indexes_in, url))[0] is not False:
                    assert job.poll() is None
                    await asyncio.sleep(0.2)
            finally:
                job.kill()
    resumed = await asyncio.to_thread(run_zajil, "migrate", cwd=tmp_path, **variables)
    assert (resumed.returncode, f"index {INDEXES[0]}" in resumed.stdout) == (0, True), resumed.stdout + resumed.stderr
    are_valid, names = indexes_in(url)
    assert are_valid and names >= set(INDEXES)


@pytest.mark.only_on("postgres")
async def test_an_upgrade_and_its_rollback_fail_no_request_lose_nothing_and_keep_order(
    engine, postgres, receiver, tmp_path, record_property
):
    url = postgres.new_database()
    today = {"ZAJIL_DATABASE_URL": url, "ZAJIL_SHUTDOWN_DELAY_SECONDS": 3}
    # Nine processes start, and none should compile the source again.
    today["PYTHONDONTWRITEBYTECODE"] = ""
    later = today | {"PYTHONPATH": next_release.build(tmp_path / "next"), "ZAJIL_MIGRATE": "false"}
    old, new, back = ([ZajilProcess(tmp_path, **variables) for _ in HALVES] for variables in (today, later, today))
    balancer = Balancer([*old, *new, *back], tmp_path)
    load = Load(api := Api(f"http://127.0.0.1:{balancer.port}"))

    async def status_of(server, path):
        with suppress(httpx.TransportError):
            return (await api.http.get(server.url + path)).status_code

    async def replace(leaving, arriving):
        await eventually(lambda: set(arriving) <= set(balancer.ready), 90)
        for server in leaving:
            server.process.send_signal(signal.SIGTERM)
        assert [await asyncio.to_thread(it.process.wait, 60) for it in leaving] == [0, 0]
        await eventually(lambda: all(load.served_by[it.port] > PUBLISHERS for it in arriving))

    async with AsyncExitStack() as stack:
        for server in balancer.servers:
            stack.callback(server.kill)
        await stack.enter_async_context(nginx_serving(balancer.configuration(), tmp_path))
        stack.push_async_callback(api.http.aclose)
        stack.callback(asyncio.create_task(balancer.follow_readiness(api.http)).cancel)
        for server in (*old, *new):
            server.start()
        await eventually(lambda: balancer.ready == old, 90)
        await api.account()
        await api.endpoint(f"{receiver.url}/ordered", ordered=True)
        await api.endpoint(f"{receiver.url}/plain")
        publishing = asyncio.gather(*(load.publish(f"key-{number}") for number in range(PUBLISHERS)))
        stack.callback(publishing.cancel)

        await eventually(lambda: status_of(new[0], "/healthz"))
        assert [await status_of(new[0], path) for path in ("/healthz", "/readyz")] == [200, 503]
        await migrate_with_a_kill(url, tmp_path, later)
        await replace(old, new)
        for server in back:
            server.start()
        await replace(new, back)

        load.is_over = True
        await publishing
        published = sum(map(len, load.accepted.values()))

        def lost():
            got = [arrivals(receiver, target) for target in ("ordered", "plain")]
            return sum(len(set(numbers) - set(it[key])) for key, numbers in load.accepted.items() for it in got)

        with suppress(TimeoutError):
            async with asyncio.timeout(30):
                while lost():
                    await asyncio.sleep(0.2)

    in_order = {key: [number for number, _ in groupby(it)] for key, it in arrivals(receiver, "ordered").items()}
    counts = {
        "published": published,
        "failed requests": len(load.failed),
        "deliveries": len(receiver.requests),
        "lost": lost(),
        "repeated": len(receiver.requests) + lost() - 2 * published,
        "keys out of order": sum(numbers != sorted(numbers) for numbers in in_order.values()),
        "requests to each process": [load.served_by[it.port] for it in balancer.servers],
    }
    record_property("counts", counts)
    print("\n" + "\n".join(f"{name}: {value}" for name, value in counts.items()))
    assert (load.failed, lost(), in_order) == ([], 0, load.accepted)
    assert all(counts["requests to each process"])
    assert execute(url, "SELECT version_num, oldest_code FROM zajil.zajil_version") == [(NEXT, TODAY)]
    logged = [line for it in balancer.servers for line in it.log.read_text().splitlines()]
    assert [line for line in logged if re.search('"level": ?"error"', line)] == []
