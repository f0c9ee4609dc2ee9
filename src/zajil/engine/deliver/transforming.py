"""The server's one transformer. Nothing of it is imported or started until an endpoint has code."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

from zajil.core.addresses import Reach
from zajil.core.errors import Invalid
from zajil.core.profiles import Profile
from zajil.core.renderings import Rendering, TransformationFailed
from zajil.core.versions import FIRST_VERSION

if TYPE_CHECKING:
    from zajil.engine.deliver.transformer import Transformer

_TURNED_OFF = "Transformations are turned off on this server (ZAJIL_TRANSFORMATIONS)."


class LazyTransformer:
    """Its methods raise `Overloaded` or `Unavailable` for a condition that will pass."""

    def __init__(self, *, enabled: bool) -> None:
        self._enabled = enabled
        self._transformer: Transformer | None = None

    async def check(self, account_id: str, code: str) -> None:
        """Raise `Invalid` unless this code may be saved."""
        if not self._enabled:
            raise Invalid(_TURNED_OFF, field="transformation", code="transformations_off")
        await self._started().check(account_id, code)

    async def run(
        self,
        account_id: str,
        code: str,
        *,
        url: str,
        event_type: str,
        body: bytes,
        profile: Profile,
        variables: Mapping[str, str],
        reach: Reach,
        event_version: int = FIRST_VERSION,
        logs: list[str] | None = None,
    ) -> Rendering | None:
        """Return `None` if the code cancels the delivery. Raises `TransformationFailed`."""
        if not self._enabled:
            # The code may be what keeps private data from the receiver, so the plain body is no substitute.
            raise TransformationFailed(f"{_TURNED_OFF} Replay this once they are on, or the endpoint has none.")
        return await self._started().run(
            account_id,
            code,
            url=url,
            event_type=event_type,
            event_version=event_version,
            body=body,
            profile=profile,
            variables=variables,
            reach=reach,
            logs=logs,
        )

    async def close(self) -> None:
        if self._transformer:
            await self._transformer.close()

    def _started(self) -> "Transformer":
        if self._transformer is None:
            from zajil.engine.deliver.transformer import Transformer

            self._transformer = Transformer()
        return self._transformer
