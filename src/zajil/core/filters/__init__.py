"""An endpoint's filter: a pattern in JSON, with Hookdeck's operators, that an event matches or does not."""

from zajil.core.filters.compiling import FIELDS, MAX_DEPTH, OPERATORS, Filter
from zajil.core.filters.showing import values_at
from zajil.core.filters.subject import FEWEST_STEPS, FilterFailed, Subject

__all__ = ["FEWEST_STEPS", "FIELDS", "MAX_DEPTH", "OPERATORS", "Filter", "FilterFailed", "Subject", "values_at"]
