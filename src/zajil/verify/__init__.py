"""Sign webhooks and check them, with the standard library alone."""

from zajil.verify.schemes import SCHEMES, Scheme

__all__ = ["SCHEMES", "Scheme"]
