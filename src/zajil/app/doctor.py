"""Check an installation from outside its servers, and say what to do about each finding. It changes nothing."""

from collections.abc import Iterator
from typing import Literal, NamedTuple
from urllib.parse import urlsplit

import httpx
from rich.filesize import decimal as in_bytes
from sqlalchemy import Connection

from zajil.core.clock import SECOND, Clock, Micros
from zajil.core.errors import ConfigError
from zajil.db import installation, master_keys, processes, timekeeping
from zajil.db.engines import schema
from zajil.db.engines.postgres_room import CONNECTIONS_PER_PROCESS
from zajil.db.engines.sqlite_room import NEEDED_FOR_EVENTS
from zajil.db.tools import examining
from zajil.db.tools.existing import is_locked, look
from zajil.infra import mail
from zajil.infra.crypto import fingerprint
from zajil.infra.settings import Settings, data_dir

LONG_TRANSACTION_SECONDS = 600
_LITTLE_ROOM = 2**30
# The log is cut back to 64 MiB whenever no reader needs it.
_LONG_LOG = 512 * 2**20
_CLOCKS_AGREE_WITHIN: Micros = 30 * SECOND
_ANSWER_SECONDS = 10


class Finding(NamedTuple):
    subject: str
    level: Literal["ok", "warning", "problem"]
    fact: str
    advice: str = ""


async def examine(settings: Settings, clock: Clock) -> list[Finding]:
    try:
        findings = await look(settings, lambda conn: list(_in_the_database(conn, settings, clock)))
    except ConfigError as error:
        findings = [Finding("database", "problem", "It cannot be used.", str(error))]
    return [*findings, await _public_url(settings), await _mail(settings)]


def _in_the_database(conn: Connection, settings: Settings, clock: Clock) -> Iterator[Finding]:
    wall, server = clock.wall(), examining.server(conn) if settings.on_postgres else None
    yield from _server(server) if server else _file(examining.file(conn, settings.sqlite_path))
    plan = schema.plan(conn)
    if plan.is_pending:
        advice = "Stop every Zajil, and run zajil migrate." if plan.needs_pause else "Run zajil migrate."
        fact = f"It is {plan.current or 'absent'}, and is not up to date for this release's {schema.latest()}."
        yield Finding("schema", "problem", fact, advice)
        if plan.migrations or plan.current is None:
            return
    else:
        yield Finding("schema", "ok", f"It is {plan.current}, and nothing is pending.")
    yield _keys(conn, settings)
    yield _clock(timekeeping.last_saved(conn), wall, server)
    yield _workers(processes.running(conn)) if server else _sole_server(settings)


def _server(server: examining.Server) -> Iterator[Finding]:
    fact = f"PostgreSQL {server.version}."
    if not server.syncs:
        advice = "Turn fsync on, or a power cut can lose accepted events."
        yield Finding("database", "problem", f"{fact} fsync is off.", advice)
    elif not server.vacuums:
        yield Finding("database", "problem", f"{fact} autovacuum is off.", "Turn it on, or the queue grows for ever.")
    else:
        yield Finding("database", "ok", fact)
    fact = f"Zajil's tables take {in_bytes(server.size)}. SQL cannot see the free space on that server's disk."
    yield Finding("room", "ok", fact)

    fact = f"{server.connections_open} of {server.connections_allowed} are open."
    if server.connections_allowed - server.connections_open < CONNECTIONS_PER_PROCESS:
        advice = (
            f"A process may need {CONNECTIONS_PER_PROCESS}, and a rolling upgrade runs one more. "
            "Raise max_connections, run fewer processes, or use PgBouncer."
        )
        yield Finding("connections", "warning", fact, advice)
    else:
        yield Finding("connections", "ok", fact)

    if (oldest := server.oldest_transaction) and oldest.seconds > LONG_TRANSACTION_SECONDS:
        fact = f"Process {oldest.pid} ({oldest.application or 'unnamed'}) has had one open for {oldest.seconds:,.0f} s."
        advice = f"It keeps space from being reused. Unless it is a backup: SELECT pg_terminate_backend({oldest.pid})"
        yield Finding("transactions", "warning", fact, advice)
    else:
        yield Finding("transactions", "ok", "None that this role can see has been open for long.")


def _file(file: examining.File) -> Iterator[Finding]:
    yield Finding("database", "ok", f"SQLite {file.version}.")
    fact = f"The file takes {in_bytes(file.size)}, and its disk has {in_bytes(max(0, file.free))} free."
    advice = "Give it a larger disk, or lower ZAJIL_RETENTION_DAYS. A full disk refuses events."
    if file.free < NEEDED_FOR_EVENTS:
        yield Finding("room", "problem", fact, advice)
    elif file.free < max(_LITTLE_ROOM, file.size // 10):
        yield Finding("room", "warning", fact, advice)
    else:
        yield Finding("room", "ok", fact)
    if file.log_size > _LONG_LOG:
        advice = "Some program keeps a transaction open on the file. Close it."
        yield Finding("transactions", "warning", f"The write-ahead log has grown to {in_bytes(file.log_size)}.", advice)
    else:
        yield Finding("transactions", "ok", "The write-ahead log is short, so none has been open for long.")


def _keys(conn: Connection, settings: Settings) -> Finding:
    if (known := installation.get(conn)) is None:
        return Finding("keys", "warning", "No server has started on this database, so it has none.", "Start one.")
    try:
        vault, operator = data_dir.vault(settings), data_dir.operator_key(settings)
        in_use = master_keys.require_held(conn, vault)
    except ConfigError as error:
        return Finding("keys", "problem", str(error), "Give this command the same ZAJIL_MASTER_KEY as the servers.")
    if fingerprint(operator.text) != known.operator_key_hash:
        fact = "The operator key is not the one that the last server to start had."
        return Finding("keys", "warning", fact, "Give every process the same ZAJIL_OPERATOR_KEY, and restart them.")
    if in_use.keys() != {vault.key_id}:
        return Finding("keys", "warning", "A change of master key is unfinished.", "Run zajil rekey --check.")
    if settings.other_master_keys:
        advice = "Unless a change of key is about to begin, remove it."
        return Finding("keys", "warning", "Nothing is stored under ZAJIL_OTHER_MASTER_KEYS.", advice)
    return Finding("keys", "ok", "The master key opens the database, and the operator key is the servers' own.")


def _clock(saved: timekeeping.Saved | None, wall: Micros, server: examining.Server | None) -> Finding:
    followed = server.time if server else wall
    if saved and (lead := saved.time_at(followed) - followed) > timekeeping.LEAD_WORTH_A_WARNING:
        fact = f"Zajil's time is {lead // SECOND:,} s ahead of the clock, which has stepped back."
        advice = "Set the clock right. If it is right now, stop Zajil and run zajil reset-clock."
        return Finding("clock", "problem", fact, advice)
    if (gap := abs(followed - wall)) > _CLOCKS_AGREE_WITHIN:
        advice = "Run NTP on both. Signatures carry the database's time, and receivers refuse one that is minutes off."
        return Finding("clock", "warning", f"This machine and the database are {gap // SECOND:,} s apart.", advice)
    return Finding("clock", "ok", "It has not stepped back" + (", and agrees with the database's." if server else "."))


def _workers(running: list[processes.Process]) -> Finding:
    if not (workers := [it for it in running if it.role in ("all", "worker")]):
        advice = "Start zajil serve with the role worker or all."
        return Finding("workers", "problem", "None is running, so nothing is sent.", advice)
    if len(versions := sorted({it.version for it in running})) > 1:
        fact = f"Processes of the releases {' and '.join(versions)} are running."
        return Finding("workers", "warning", fact, "Finish the upgrade, or go back.")
    return Finding("workers", "ok", f"Running: {len(workers)}.")


def _sole_server(settings: Settings) -> Finding:
    if is_locked(settings):
        return Finding("workers", "ok", "The server is running.")
    return Finding("workers", "problem", "No server is running, so nothing is sent.", "Start zajil serve.")


async def _public_url(settings: Settings) -> Finding:
    if not (url := settings.public_url):
        advice = "Set ZAJIL_PUBLIC_URL to the address of your TLS proxy."
        return Finding("public URL", "warning", "It is not set, so links lead to this machine alone.", advice)
    try:
        async with httpx.AsyncClient(verify=settings.tls_context(), timeout=_ANSWER_SECONDS, trust_env=False) as http:
            answer = await http.get(f"{url}/healthz")
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        fact = f"{url} cannot be reached from here: {str(error) or type(error).__name__}"
        return Finding("public URL", "warning", fact, "Check its DNS record, its certificate and the proxy.")
    if answer.content != b'{"status":"ok"}':
        fact = f"{url}/healthz answers {answer.status_code}, and not as Zajil does."
        return Finding("public URL", "problem", fact, "Correct ZAJIL_PUBLIC_URL, or the proxy's route.")
    if urlsplit(url).scheme == "http":
        return Finding("public URL", "warning", f"{url} has no TLS, so keys travel in the clear.", "Serve it by HTTPS.")
    return Finding("public URL", "ok", f"{url} answers.")


async def _mail(settings: Settings) -> Finding:
    if not settings.smtp_url:
        fact = "It is not set up, so nobody is told when an endpoint fails."
        return Finding("mail", "warning", fact, "Set ZAJIL_SMTP_URL and ZAJIL_MAIL_FROM.")
    try:
        await mail.check_server(settings)
    except mail.MailError as error:
        return Finding("mail", "problem", str(error), "Check ZAJIL_SMTP_URL's host, scheme and login.")
    return Finding("mail", "ok", "The server took Zajil's connection, and any login. Nothing was sent.")
