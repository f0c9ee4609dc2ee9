from standardwebhooks import Webhook

from tests.support.server import Api

TO_LOOPBACK = {"ZAJIL_ALLOW_HTTP": "true", "ZAJIL_ALLOW_NETWORKS": "127.0.0.1/32"}


class Customer:
    """An account with one endpoint, which outlives the containers that it was made through."""

    def __init__(self, receiver):
        self._receiver, self._secret = receiver, None

    async def gets_an_event(self, container, key):
        api, count = Api(container.url, key), len(self._receiver.requests) + 1
        async with api.http:
            if self._secret is None:
                await api.account()
                self._secret = (await api.endpoint(self._receiver.url, internal=True))["secret"]
            await api.publish(data={"count": count})
            request = (await self._receiver.wait_for(count))[-1]
            assert Webhook(self._secret).verify(request.body, dict(request.headers))["data"] == {"count": count}
            assert len((await api.get("/accounts/acme/events"))["data"]) == count
