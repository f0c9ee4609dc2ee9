"""What follows an attempt: delivered, another attempt and when, or a dead letter."""

from dataclasses import dataclass
from datetime import UTC
from email.utils import parsedate_to_datetime
from random import Random
from typing import Literal

from zajil.domain.clock import SECOND, Micros, from_datetime
from zajil.domain.deliveries import Attempt
from zajil.domain.profiles import Profile

_HOPELESS = ("blocked_address", "body_too_large")
_ASKS_TO_WAIT = (429, 503)


@dataclass(frozen=True, slots=True)
class Verdict:
    status: Literal["pending", "delivered", "dead"]
    step: int
    """How many gaps of the schedule are used up."""
    due_at: Micros | None = None
    fallback_secret: int | None = None
    """The number of the earlier secret that signs the next attempt."""


def decide(profile: Profile, attempt: Attempt, *, step: int, earlier_secret: int | None, chance: Random) -> Verdict:
    """`earlier_secret` is the newest valid secret that is older than the one that signed this attempt."""
    if attempt.succeeded:
        return Verdict("delivered", step)
    if earlier_secret is not None and attempt.status_code in profile.fall_back_on:
        return Verdict("pending", step, attempt.ended_at, earlier_secret)
    if attempt.cause in _HOPELESS or attempt.status_code in profile.dead_on or step >= len(profile.gaps):
        return Verdict("dead", step)
    return Verdict("pending", step + 1, attempt.ended_at + _gap(profile, attempt, step, chance))


def _gap(profile: Profile, attempt: Attempt, step: int, chance: Random) -> Micros:
    gap = round(profile.gaps[step] * chance.uniform(1 - profile.jitter, 1 + profile.jitter))
    if profile.max_gap:
        gap = min(gap, profile.max_gap)
    if attempt.status_code in _ASKS_TO_WAIT:
        asked = _retry_after(attempt.response_headers.get("retry-after", ""), now=attempt.ended_at)
        gap = max(gap, round(min(asked, profile.max_retry_after)))
    return gap


def _retry_after(value: str, *, now: Micros) -> float:
    """Read whole seconds or an HTTP date. Anything else asks for no wait at all."""
    if value.isascii() and value.isdigit():
        # `float` takes any number of digits, where `int` raises.
        return float(value) * SECOND
    try:
        moment = parsedate_to_datetime(value)
        return from_datetime(moment if moment.tzinfo else moment.replace(tzinfo=UTC)) - now
    except (ValueError, OverflowError):
        return 0
