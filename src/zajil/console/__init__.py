"""The console."""

from starlette.types import ASGIApp

from zajil.actions.services import Services


def create_console(services: Services) -> ASGIApp | None:
    return None
