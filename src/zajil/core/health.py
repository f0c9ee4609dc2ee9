"""What an endpoint's answers say about it: how many requests it can take, and whether to stop sending."""

from collections.abc import Iterable
from typing import Literal, NamedTuple, TypeAlias

from zajil.core.clock import SECOND, Micros
from zajil.core.deliveries import OWN_REFUSALS, Attempt
from zajil.core.profiles import Profile
from zajil.core.retry import wait_asked

DisabledReason: TypeAlias = Literal["manual", "gone", "failing"]

DEFAULT_CONCURRENCY = 64
FIRST_WINDOW = 2
SUCCESS_NOTED_EVERY: Micros = SECOND
"""The time of the last success is updated only this often, so that a healthy endpoint's row is seldom written."""


class Health(NamedTuple):
    failure_count: int = 0
    failing_since: Micros | None = None
    last_success_at: Micros | None = None
    window_size: int = FIRST_WINDOW
    """How many requests may be in flight. An answer adds one; a timeout, or an answer of overload, halves it."""
    timeout_count: int | None = None
    """Timeouts in a row."""
    paused_until: Micros | None = None
    waits_for_worker: bool | None = None
    """Whether its requests spend longer waiting for the worker than for the receiver."""


def after(
    health: Health, attempts: Iterable[Attempt], profile: Profile, *, max_concurrency: int | None
) -> tuple[Health, tuple[DisabledReason, Attempt] | None]:
    """Return the health that these attempts leave, and the one that disables the endpoint, if any does."""
    failures, failing_since, last_success_at, window, timeouts, paused_until, waits_for_worker = health
    widest = max_concurrency or DEFAULT_CONCURRENCY
    gone: tuple[DisabledReason, Attempt] | None = None
    failing: tuple[DisabledReason, Attempt] | None = None
    for attempt in attempts:
        if attempt.cause in OWN_REFUSALS:
            continue
        timeouts = (timeouts or 0) + 1 if attempt.cause == "timeout" else None
        answer = attempt.answer
        if answer.overwhelmed:
            window = max(1, min(window, widest) // 2)
        elif answer.replied:
            window = min(window + 1, widest)
        if paused_until is not None and attempt.started_at >= paused_until:
            paused_until = None
        if answer.gone:
            gone = gone or ("gone", attempt)

        if attempt.succeeded:
            failures, failing_since, failing = 0, None, None
            if last_success_at is None or abs(attempt.ended_at - last_success_at) >= SUCCESS_NOTED_EVERY:
                last_success_at = attempt.ended_at
            continue

        if wait := wait_asked(profile, attempt):
            paused_until = max(paused_until or 0, attempt.ended_at + wait)
        failures += 1
        failing_since = attempt.started_at if failing_since is None else failing_since
        if 0 < profile.disable_after_failures <= failures and attempt.ended_at - failing_since >= profile.disable_after:
            failing = failing or ("failing", attempt)
    state = Health(failures, failing_since, last_success_at, window, timeouts, paused_until, waits_for_worker)
    return state, gone or failing
