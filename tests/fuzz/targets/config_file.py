"""Any `zajil.toml` is read, or refused with a `ConfigError`."""

import tempfile
from contextlib import suppress
from pathlib import Path

from zajil.core.errors import ConfigError
from zajil.engine.intake.consumers.settings import read_consumers
from zajil.infra.settings import load_profiles, load_settings

WORDS = [*"[]{}=.,\"'\n", "true", "nan", "inf", "-1", "1e400", "${A}", "://", "@", "2026-01-01", r"\u0000", "[[", "“"]
_SEEDS = (
    """port = 8700
retention_days = 30
public_url = "https://hooks.example.com/zajil"
trusted_proxies = ["10.0.0.0/8"]
workers = "auto"
[portal]
name = "Acme"
""",
    """[profiles.own]
extends = "standard"
deadline_seconds = 5
gaps_seconds = [1, 2.5]
attempts = 4
disable_on = [410]
""",
    """[consumers.orders]
kind = "kafka"
brokers = ["kafka.example.com:9092"]
topic = "orders"
username = "zajil"
password = "${A}"
""",
    """[consumers.jobs]
kind = "rabbitmq"
url = "amqps://zajil:${A}@rabbit.example.com/"
queue = "events"
[consumers.shop]
kind = "postgres"
url = "postgresql://zajil@db.example.com/shop"
[consumers.cloud]
kind = "sqs"
region = "eu-west-1"
queue_url = "https://sqs.eu-west-1.amazonaws.com/123456789012/events"
""",
)


def seeds():
    return [text.encode() for text in _SEEDS]


def check(data):
    if b"_file" in data:
        # It would have some other file read.
        return
    with tempfile.NamedTemporaryFile(buffering=0) as written:
        written.write(data)
        with suppress(ConfigError):
            load_profiles(Path(written.name))
        with suppress(ConfigError):
            read_consumers(load_settings(environ={}, file=Path(written.name)).consumers, {"A": "a secret"})
