"""Health, readiness and metrics."""

from fastapi import APIRouter
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4

from zajil.core.errors import Unavailable
from zajil.manage.usage.monitoring import Monitoring
from zajil.web.api.context import RequestCaller


def router(monitoring: Monitoring) -> APIRouter:
    routes = APIRouter(tags=["monitoring"])

    @routes.get("/healthz")
    async def health() -> dict[str, str]:
        """The process is alive."""
        return {"status": "ok"}

    @routes.get("/readyz")
    async def readiness() -> dict[str, str]:
        """The database answers and every background loop is turning. Otherwise 503, saying why."""
        if problems := await monitoring.problems():
            raise Unavailable(" ".join(problems), code="not_ready")
        return {"status": "ready"}

    @routes.get("/metrics", response_class=PlainTextResponse)
    async def metrics(caller: RequestCaller) -> PlainTextResponse:
        """For Prometheus, under a key with the role `metrics`. Staff's keys work too."""
        return PlainTextResponse(await monitoring.render_metrics(caller.actor), media_type=CONTENT_TYPE_PLAIN_0_0_4)

    return routes
