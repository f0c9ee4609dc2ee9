"""What an endpoint's answers say about it: how many requests it can take, and whether to stop sending."""

from collections.abc import Iterable
from typing import Literal, NamedTuple, TypeAlias

from zajil.domain.clock import SECOND, Micros
from zajil.domain.deliveries import Attempt
from zajil.domain.profiles import Profile

DisabledReason: TypeAlias = Literal["manual", "gone", "failing"]

DEFAULT_CONCURRENCY = 64
FIRST_WINDOW = 2


class Health(NamedTuple):
    failure_count: int = 0
    failing_since: Micros | None = None
    last_success_at: Micros | None = None
    window_size: int = FIRST_WINDOW
    """How many requests may be in flight. It grows with each answer and halves with each timeout."""


def after(
    health: Health, attempts: Iterable[Attempt], profile: Profile, *, max_concurrency: int | None
) -> tuple[Health, tuple[DisabledReason, Attempt] | None]:
    """Return the health that these attempts leave, and the one that disables the endpoint, if any does."""
    failures, failing_since, last_success_at, window = health
    gone: tuple[DisabledReason, Attempt] | None = None
    failing: tuple[DisabledReason, Attempt] | None = None
    for attempt in attempts:
        if attempt.cause == "timeout":
            window = max(1, window // 2)
        elif attempt.status_code is not None:
            window = min(window + 1, max_concurrency or DEFAULT_CONCURRENCY)

        if attempt.succeeded:
            failures, failing_since, failing = 0, None, None
            # Kept to the second, so that a busy, healthy endpoint's row is seldom written.
            if last_success_at is None or attempt.ended_at - last_success_at >= SECOND:
                last_success_at = attempt.ended_at
            continue

        failures += 1
        failing_since = attempt.started_at if failing_since is None else failing_since
        if attempt.status_code in profile.disable_on:
            gone = gone or ("gone", attempt)
        elif (
            0 < profile.disable_after_failures <= failures and attempt.ended_at - failing_since >= profile.disable_after
        ):
            failing = failing or ("failing", attempt)
    return Health(failures, failing_since, last_success_at, window), gone or failing
