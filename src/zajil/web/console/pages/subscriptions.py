"""Catch a misspelt event type in an endpoint's form, which would otherwise subscribe it to nothing."""

from difflib import get_close_matches

from zajil.manage.endpoints.models import Endpoint
from zajil.manage.event_types import service as event_types
from zajil.web.console.forms import TypedForm
from zajil.web.console.mistakes import Mistake
from zajil.web.console.visit import Visit
from zajil.web.console.wording import N_

_UNKNOWN = N_("%(name)s is not in the catalogue. Check its spelling.")
_NEARLY = N_("%(name)s is not in the catalogue. Did you mean %(similar)s?")


async def require_known_or_confirmed(visit: Visit, form: TypedForm, endpoint: Endpoint | None) -> None:
    """A catalogue need not be complete, so the form then offers `unlisted_types`, to keep them all the same."""
    settled = {*form.words("unlisted_types"), *(endpoint.event_types if endpoint else ())}
    if not (added := [name for name in form.words("event_types") if name not in settled]):
        return
    unknown = await visit.caller.read(lambda tx: event_types.unlisted(tx.conn, tx.actor.scope, added))
    if unknown and (names := [entry.name for entry in await visit.read_all(event_types.list_event_types)]):
        if similar := get_close_matches(unknown[0], names, n=1, cutoff=0.75):
            raise UnlistedTypes(_NEARLY, unknown, similar=similar[0])
        raise UnlistedTypes(_UNKNOWN, unknown)


class UnlistedTypes(Mistake):
    def __init__(self, message: str, names: list[str], **values: str) -> None:
        super().__init__(message, field="event_types", name=names[0], **values)
        self.unlisted = names
