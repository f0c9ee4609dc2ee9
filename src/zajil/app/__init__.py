"""Build, start and stop everything."""

from zajil.app.gateway import Gateway, open_gateway
from zajil.app.process import run_until_signalled

__all__ = ["Gateway", "open_gateway", "run_until_signalled"]
