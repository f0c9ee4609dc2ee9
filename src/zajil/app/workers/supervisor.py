"""Start the workers, distribute connections to them, replace those that die, and stop them all.

It runs no event loop and no thread, so it is safe to fork at any time, and its workers share what it has imported.
"""

import gc
import math
import multiprocessing
import os
import signal
import socket
import time
from contextlib import suppress
from dataclasses import dataclass, field
from multiprocessing.connection import Connection, wait
from multiprocessing.process import BaseProcess

from zajil.app import checks, listener, open_files
from zajil.app.gateway import SharedPort
from zajil.app.workers.messages import Announce, AskForReport, AskForTotals, CannotStart, Report, Started, Totals
from zajil.app.workers.tally import Tally
from zajil.app.workers.worker import Announcer, die_with, work
from zajil.core.errors import ConfigError
from zajil.core.profiles import Profiles
from zajil.db.engines.postgres_room import CONNECTIONS_PER_PROCESS
from zajil.infra.logs import log
from zajil.infra.settings import Settings
from zajil.web.server.handoff import ConnectionDistributor

_SIGNALS = (signal.SIGTERM, signal.SIGINT)
_TICK_SECONDS = 0.1
_RETRY_DISTRIBUTING_SECONDS = 0.01
_REPORT_SECONDS = 1
_SILENT_AFTER_SECONDS = 3
_FIRST_BACKOFF, _LONGEST_BACKOFF = 0.25, 10.0
_HEALTHY_AFTER_SECONDS = 30
# This is longer than a worker's own grace periods, and shorter than the 30 s that the files in deploy/ allow.
_STOPPING_SECONDS = 25
# A worker's own shutdown delay is longer by this much, so that none is handed a connection as it stops.
_EXTRA_DELAY_SECONDS = 5


def supervise(settings: Settings, profiles: Profiles, workers: int, announce: Announcer) -> None:
    """Serve until SIGTERM or SIGINT. Raises `ConfigError` if the workers cannot all start."""
    open_files.raise_limit()
    # The collector then leaves alone, and so shared, the memory that the workers inherit.
    gc.freeze()
    gc.enable()
    with checks.alone_with_generated_keys(settings), listener.bind(settings.host, settings.port) as listening:
        _Supervisor(settings, profiles, listening, announce).run(workers)


@dataclass(eq=False)
class _Worker:
    number: int
    process: BaseProcess
    pipe: Connection
    channel: socket.socket
    backoff: float
    """How long to wait before replacing it, if it dies soon after starting."""
    born_at: float = field(default_factory=time.monotonic)
    started: Started | None = None
    failure: str | None = None
    problems: list[str] = field(default_factory=list)
    told: list[str] = field(default_factory=list)
    """What it last heard of the others' problems."""
    asked_at: float | None = None
    """When it was asked for the report that it owes."""
    reported_as_of: float = 0
    wants_totals_since: float | None = None

    def is_silent(self, now: float) -> bool:
        return self.asked_at is not None and now - self.asked_at > _SILENT_AFTER_SECONDS

    def send(self, message: object) -> None:
        # If it has died, its sentinel says so.
        with suppress(OSError):
            self.pipe.send(message)


class _Supervisor:
    def __init__(self, settings: Settings, profiles: Profiles, listening: socket.socket, announce: Announcer) -> None:
        self._delay = settings.shutdown_delay_seconds
        workers_delay = self._delay and self._delay + _EXTRA_DELAY_SECONDS
        self._settings = settings.model_copy(update={"shutdown_delay_seconds": workers_delay})
        self._profiles = profiles
        self._announce = announce
        self._url = listener.url_of(listening)
        self._distributor = ConnectionDistributor(listening)
        self._tally = Tally()
        self._workers: list[_Worker] = []
        self._vacancies: dict[int, tuple[float, float]] = {}
        """By a worker's number: when to replace it, and its successor's back-off."""
        self._serving = self._signalled = self._distributor_is_stuck = False

    def run(self, wanted: int) -> None:
        for number in _SIGNALS:
            signal.signal(number, self._on_signal)
        try:
            # One worker starts first, so that only it migrates, saves generated keys and reports a wrong setting.
            if not self._start_all(range(1, 2)):
                return
            first = self._workers[0]
            count = self._as_many_as_fit(wanted, first.started.connections_allowed if first.started else None)
            if not self._start_all(range(2, count + 1)):
                return
            first.send(Announce(count))
            self._serving = True
            while not self._signalled:
                self._run_cycle()
                self._fill_vacancies()
            self._drain()
        finally:
            self._stop_all()

    def _on_signal(self, number: int, _: object) -> None:
        self._signalled = True
        if number == signal.SIGINT:
            self._delay = 0

    def _drain(self) -> None:
        """Go on handing out connections for the shutdown delay, while the workers report that they are not ready."""
        began = time.monotonic()
        for worker in self._workers if self._delay else ():
            worker.process.terminate()
        while self._workers and time.monotonic() < began + self._delay:
            self._run_cycle()

    def _start_all(self, numbers: range) -> bool:
        """Return `False` if a signal came first."""
        for number in numbers:
            self._start(number, _FIRST_BACKOFF)
        while not self._signalled and not all(worker.started for worker in self._workers):
            self._run_cycle()
        return not self._signalled

    def _as_many_as_fit(self, wanted: int, allowed: int | None) -> int:
        if allowed is None or wanted * CONNECTIONS_PER_PROCESS <= allowed:
            return wanted
        fit = max(1, allowed // CONNECTIONS_PER_PROCESS)
        if self._settings.workers != "auto":
            raise ConfigError(
                f"{wanted} workers may open {wanted * CONNECTIONS_PER_PROCESS} connections, and PostgreSQL allows "
                f"{allowed}. Raise max_connections or the role's or database's limit, put PgBouncer in between, "
                f"or use --workers {fit}."
            )
        log.warning("fewer workers than cores", workers=fit, cores=wanted, database_connections_allowed=allowed)
        return fit

    def _start(self, number: int, backoff: float) -> None:
        context, parent = multiprocessing.get_context("fork"), os.getpid()
        (pipe, its_pipe), (channel, its_channel) = context.Pipe(), socket.socketpair()
        channel.setblocking(False)

        def become_worker() -> None:
            die_with(parent)
            for each in _SIGNALS:
                signal.signal(each, signal.SIG_DFL)
            signal.pthread_sigmask(signal.SIG_UNBLOCK, _SIGNALS)
            self._distributor.close()
            for end in (pipe, channel, *(end for other in self._workers for end in (other.pipe, other.channel))):
                end.close()
            work(self._settings, self._profiles, SharedPort(self._url, its_channel), its_pipe, self._announce)

        process = context.Process(target=become_worker, name=f"worker {number}")
        # Held back, or a signal that came before the worker had its own handlers would be lost in ours.
        signal.pthread_sigmask(signal.SIG_BLOCK, _SIGNALS)
        try:
            with its_pipe, its_channel:
                process.start()
        finally:
            signal.pthread_sigmask(signal.SIG_UNBLOCK, _SIGNALS)
        self._workers.append(_Worker(number, process, pipe, channel, backoff))

    def _run_cycle(self) -> None:
        watched = [end for worker in self._workers for end in (worker.pipe.fileno(), worker.process.sentinel)]
        if self._serving and not self._distributor_is_stuck:
            watched.append(self._distributor.listening.fileno())
        readable = wait(watched, _RETRY_DISTRIBUTING_SECONDS if self._distributor_is_stuck else _TICK_SECONDS)
        for worker in list(self._workers):
            if worker.process.sentinel in readable or (worker.pipe.fileno() in readable and not self._receive(worker)):
                self._reap(worker)
        now = time.monotonic()
        self._exchange_reports(now)
        if self._serving:
            able = [worker.channel for worker in self._workers if worker.started and not worker.is_silent(now)]
            self._distributor_is_stuck = not self._distributor.distribute(able)

    def _receive(self, worker: _Worker) -> bool:
        """Return `False` if the worker has closed its pipe."""
        try:
            message = worker.pipe.recv()
        except (EOFError, OSError):
            return False
        match message:
            case Started():
                worker.started = message
                if self._serving:
                    log.info("worker replaced", worker=worker.number, pid=worker.process.pid)
            case CannotStart():
                worker.failure = message.reason
            case Report():
                worker.problems = message.problems
                worker.reported_as_of, worker.asked_at = worker.asked_at or 0, None
                self._tally.note(worker, message)
            case AskForTotals():
                worker.wants_totals_since = time.monotonic()
        return True

    def _exchange_reports(self, now: float) -> None:
        started = [worker for worker in self._workers if worker.started]
        problems = self._problems(now) if self._serving else []
        needed_as_of = max([now - _REPORT_SECONDS, *(worker.wants_totals_since or 0 for worker in started)])
        all_as_of = min((worker.reported_as_of for worker in started if not worker.is_silent(now)), default=math.inf)
        for worker in started:
            elsewhere = [problem for number, problem in problems if number != worker.number]
            if worker.asked_at is None and (worker.reported_as_of < needed_as_of or elsewhere != worker.told):
                worker.asked_at, worker.told = now, elsewhere
                worker.send(AskForReport(elsewhere))
            if worker.wants_totals_since is not None and worker.wants_totals_since <= all_as_of:
                worker.wants_totals_since = None
                worker.send(Totals(self._tally.totals()))

    def _problems(self, now: float) -> list[tuple[int, str]]:
        absent = [*self._vacancies, *(worker.number for worker in self._workers if not worker.started)]
        found = [(number, f"Worker {number} has ended, and is being replaced.") for number in absent]
        for worker in self._workers:
            if worker.is_silent(now):
                found.append((worker.number, f"Worker {worker.number} does not answer."))
            elif worker.problems:
                found.append((worker.number, f"Worker {worker.number}: {' '.join(worker.problems)}"))
        return sorted(found)

    def _reap(self, worker: _Worker) -> None:
        while worker.pipe.poll() and self._receive(worker):
            pass
        worker.process.join()
        pid, status = worker.process.pid, worker.process.exitcode or 0
        for held in (worker.pipe, worker.channel, worker.process):
            held.close()
        self._workers.remove(worker)
        self._tally.retire(worker)
        if self._signalled:
            return
        reason = worker.failure or (f"It got signal {-status}." if status < 0 else f"Its exit status was {status}.")
        if not self._serving:
            raise ConfigError(worker.failure or f"Worker {worker.number} ended before all had started. {reason}")
        self._tally.lost.inc()
        was_healthy = worker.started and time.monotonic() - worker.born_at > _HEALTHY_AFTER_SECONDS
        self._leave_vacant(worker.number, _FIRST_BACKOFF if was_healthy else worker.backoff, reason, pid)

    def _leave_vacant(self, number: int, seconds: float, reason: str, pid: int | None = None) -> None:
        log.error("worker ended", worker=number, pid=pid, reason=reason, replaced_in_seconds=seconds)
        self._vacancies[number] = time.monotonic() + seconds, min(2 * seconds, _LONGEST_BACKOFF)

    def _fill_vacancies(self) -> None:
        for number, (due_at, backoff) in list(self._vacancies.items()):
            if due_at <= time.monotonic():
                del self._vacancies[number]
                try:
                    self._start(number, backoff)
                except OSError as error:
                    self._leave_vacant(number, backoff, f"No process could be made: {error.strerror}.")

    def _stop_all(self) -> None:
        self._signalled, self._serving, self._distributor_is_stuck = True, False, False
        self._distributor.close()
        for worker in self._workers:
            # This signal skips the shutdown delay. An id is not given out again before its process has been reaped.
            if worker.process.pid and worker.process.is_alive():
                os.kill(worker.process.pid, signal.SIGINT)
        deadline = time.monotonic() + _STOPPING_SECONDS
        while self._workers and time.monotonic() < deadline:
            self._run_cycle()
        for worker in self._workers:
            log.error("worker killed, since it did not stop", worker=worker.number, pid=worker.process.pid)
            worker.process.kill()
            worker.process.join()
