"""moto for SQS and EventBridge, and SeaweedFS for S3. moto checks no signature, so botocore does, in front of it."""

import asyncio
import json
import os
import re
import socket
import subprocess
import sys
import time
import uuid
from contextlib import contextmanager

import aiohttp
import boto3
import pytest
from aiohttp import web
from botocore.auth import S3SigV4Auth, SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.config import Config
from botocore.credentials import Credentials

from tests.destinations.kinds.kit import Arrived, Service
from tests.support.programs import free_port, require_program
from tests.support.receiver import RecordingReceiver

REGION = "eu-west-1"
KEY = {"access_key_id": "AKIACUSTOMER", "secret_access_key": "the/customers+secret"}
WRONG_KEY = KEY | {"secret_access_key": "not-the-right-secret"}
_AUTHORIZATION = re.compile(r"AWS4-HMAC-SHA256 Credential=(\w+)/\d+/([\w-]+)/(\w+)/aws4_request, SignedHeaders=(\S+), ")


def is_signed(request, secret, *, method="POST", region=REGION):
    """Whether botocore, given the same request and time, makes the same signature."""
    key_id, _, service, names = _AUTHORIZATION.match(request.headers["Authorization"]).groups()
    covered = {name: request.headers[name] for name in names.split(";")}
    assert {name.lower() for name in request.headers if name.lower().startswith("x-amz-")} <= covered.keys()
    copy = AWSRequest(method, f"http://{covered['host']}{request.target}", covered, request.body)
    copy.context["timestamp"] = covered["x-amz-date"]
    auth = (S3SigV4Auth if service == "s3" else SigV4Auth)(Credentials(key_id, secret), service, region)
    signature = auth.signature(auth.string_to_sign(copy, auth.canonical_request(copy)), copy)
    return request.headers["Authorization"].endswith(f"Signature={signature}") and (
        auth.payload(copy) == covered["x-amz-content-sha256"]
    )


def client(service, port):
    return boto3.Session(*KEY.values(), region_name=REGION).client(
        service, endpoint_url=f"http://127.0.0.1:{port}", config=Config(proxies={}, s3={"addressing_style": "path"})
    )


@contextmanager
def _serving(command, port, **options):
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, **options) as process:
        try:
            while True:
                with socket.socket() as probe:
                    if probe.connect_ex(("127.0.0.1", port)) == 0:
                        break
                assert process.poll() is None, f"{command[0]} ended"
                time.sleep(0.1)
            yield port
        finally:
            process.kill()


@pytest.fixture(scope="session")
def moto_port():
    port = free_port()
    command = [sys.executable, "-m", "moto.server", "--host", "127.0.0.1", "--port", str(port)]
    with _serving(command, port, env=os.environ | {"AWS_EC2_METADATA_DISABLED": "true"}):
        yield port


@pytest.fixture
async def moto(moto_port):
    """It knows the keys in `secrets`. While `interject` returns a reply, moto is not asked."""

    async def answer(request):
        key_id = _AUTHORIZATION.match(request.headers["Authorization"])[1]
        if not is_signed(request, front.secrets.get(key_id, "unknown")):
            return web.json_response({"__type": "InvalidSignatureException", "message": "No match."}, status=400)
        if (reply := front.interject(request)) is not None:
            return reply
        async with session.post(f"http://127.0.0.1:{moto_port}/", headers=request.headers, data=request.body) as reply:
            return web.Response(status=reply.status, body=await reply.read())

    async with aiohttp.ClientSession() as session, RecordingReceiver(answer) as front:
        front.secrets, front.interject = {KEY["access_key_id"]: KEY["secret_access_key"]}, lambda _: None
        yield front


class Queue:
    def __init__(self, sqs, suffix="", **attributes):
        self.sqs, self.name, self.messages = sqs, f"q{uuid.uuid4().hex}{suffix}", []
        self.url = sqs.create_queue(QueueName=self.name, Attributes=attributes)["QueueUrl"]

    def at(self, host, port, name=None):
        return {"queue_url": f"http://{host}:{port}/123456789012/{name or self.name}", "region": REGION}

    async def read(self):
        asked = {"MaxNumberOfMessages": 10, "MessageAttributeNames": ["All"], "MessageSystemAttributeNames": ["All"]}
        while found := (await asyncio.to_thread(self.sqs.receive_message, QueueUrl=self.url, **asked)).get("Messages"):
            self.messages += found
            for message in found:
                self.sqs.delete_message(QueueUrl=self.url, ReceiptHandle=message["ReceiptHandle"])
        return self.messages


@pytest.fixture(scope="session")
def sqs(moto_port):
    return client("sqs", moto_port)


@pytest.fixture
def sqs_service(moto, sqs):
    queue = Queue(sqs)

    async def read():
        return [Arrived(each["Body"].encode(), each["MessageAttributes"]) for each in await queue.read()]

    return Service(
        kind="sqs",
        port=moto.port,
        at=queue.at,
        credentials=KEY,
        wrong_credentials=WRONG_KEY,
        missing=queue.at("127.0.0.1", moto.port, "missing"),
        read=read,
        too_many_bytes=2**20 - 100,
    )


@pytest.fixture
def eventbridge_service(moto, moto_port, sqs):
    """Its rule matches on the body's own members, and sends on to a queue."""
    events, queue = client("events", moto_port), Queue(sqs)
    rule = {"EventBusName": (bus := queue.name)}
    events.create_event_bus(Name=bus)
    events.put_rule(Name="all", EventPattern='{"source": ["zajil"], "detail": {"type": [{"exists": true}]}}', **rule)
    events.put_targets(Rule="all", Targets=[{"Id": "1", "Arn": f"arn:aws:sqs:{REGION}:123456789012:{bus}"}], **rule)

    async def read():
        signed = [json.loads(each["Body"])["detail"]["_webhook"] for each in await queue.read()]
        return [Arrived(each["body"].encode(), each["attributes"]) for each in signed]

    return Service(
        kind="eventbridge",
        port=moto.port,
        at=lambda host, port: {"event_bus": bus, "region": REGION, "endpoint_url": f"http://{host}:{port}"},
        credentials=KEY,
        wrong_credentials=WRONG_KEY,
        missing={"event_bus": "missing"},
        read=read,
        too_many_bytes=500_000,
    )


@pytest.fixture(scope="session")
def seaweed_port(tmp_path_factory):
    folder = tmp_path_factory.mktemp("seaweed")
    weed = require_program("weed")
    # It makes a missing bucket for an admin, so the customer is not one.
    identities = [
        {"name": name, "credentials": [{"accessKey": id, "secretKey": KEY["secret_access_key"]}], "actions": actions}
        for name, id, actions in [
            ("tests", KEY["access_key_id"], ["Admin"]),
            ("writer", "AKIAWRITER", ["Write"]),
            ("reader", "AKIAREADER", ["Read"]),
        ]
    ]
    (folder / "s3.json").write_text(json.dumps({"identities": identities}))
    ports = {
        f"{part}.port{grpc}": free_port() for part in ("master", "volume", "filer", "s3") for grpc in ("", ".grpc")
    }
    options = ports | {
        "dir": folder,
        "ip": "127.0.0.1",
        "master.telemetry": "false",
        "master.volumeSizeLimitMB": 16,
        "volume.max": 1000,
        "s3": "true",
        "s3.config": folder / "s3.json",
        "s3.port.iceberg": 0,
    }
    command = [weed, "server", *(f"-{name}={value}" for name, value in options.items())]
    one_volume_at_a_time = os.environ | {"WEED_MASTER_VOLUME_GROWTH_COPY_1": "1"}
    with _serving(command, ports["s3.port"], cwd=folder, env=one_volume_at_a_time) as port:
        yield port


@pytest.fixture(scope="session")
def s3(seaweed_port):
    made = client("s3", seaweed_port)
    made.create_bucket(Bucket="events")
    # Its first writes wait for volumes to be made, which can take longer than a delivery's deadline.
    for number in range(3):
        made.put_object(Bucket="events", Key=f"first/{number}", Body=b"x" * 4096)
    return made


@pytest.fixture
def s3_service(s3, seaweed_port):
    prefix = f"{uuid.uuid4().hex}/طلبات a+b=c/"
    place = {"bucket": "events", "region": REGION, "prefix": prefix}

    async def read():
        listed = s3.list_objects_v2(Bucket="events", Prefix=prefix).get("Contents", [])
        objects = [s3.get_object(Bucket="events", Key=key) for key in sorted(each["Key"] for each in listed)]
        return [Arrived(each["Body"].read(), each["Metadata"]) for each in objects]

    return Service(
        kind="s3",
        port=seaweed_port,
        at=lambda host, port: place | {"endpoint_url": f"http://{host}:{port}"},
        credentials=KEY | {"access_key_id": "AKIAWRITER"},
        wrong_credentials=WRONG_KEY,
        missing={"bucket": "missing"},
        # SeaweedFS would make the bucket, and says that the customer may not.
        missing_cause="not_permitted",
        read=read,
    )
