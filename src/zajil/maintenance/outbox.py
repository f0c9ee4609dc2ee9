"""The outbox."""

from zajil.actions.services import Services


async def publish_outbox(services: Services) -> bool:
    return False
