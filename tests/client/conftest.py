from tests.client.kit import account, server

__all__ = ["account", "server"]
