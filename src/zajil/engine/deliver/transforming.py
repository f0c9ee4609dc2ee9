"""The server's one transformer. Nothing of it is imported or started until an endpoint has code."""

from typing import TYPE_CHECKING

from zajil.core.errors import Invalid
from zajil.core.renderings import TransformationFailed

if TYPE_CHECKING:
    from zajil.engine.deliver.transformer import Transformer

_TURNED_OFF = "Transformations are turned off on this server (ZAJIL_TRANSFORMATIONS)."


class LazyTransformer:
    def __init__(self, *, enabled: bool) -> None:
        self._enabled = enabled
        self._transformer: Transformer | None = None

    async def check(self, account_id: str, code: str) -> None:
        """Raise `Invalid` unless this code may be saved, or `Overloaded` or `Unavailable` for what will pass."""
        if not self._enabled:
            raise Invalid(_TURNED_OFF, field="transformation", code="transformations_off")
        await self._started().check(account_id, code)

    def require_enabled(self) -> "Transformer":
        """Return the transformer that runs saved code, or raise `TransformationFailed`."""
        if not self._enabled:
            # The code may be what keeps private data from the receiver, so the plain body is no substitute.
            raise TransformationFailed(f"{_TURNED_OFF} Replay this once they are on, or the endpoint has none.")
        return self._started()

    async def close(self) -> None:
        if self._transformer:
            await self._transformer.close()

    def _started(self) -> "Transformer":
        if self._transformer is None:
            from zajil.engine.deliver.transformer import Transformer

            self._transformer = Transformer()
        return self._transformer
