"""The keys with which a program polls one endpoint."""

from dataclasses import dataclass

from starlette.responses import Response
from starlette.routing import Route

from zajil.manage.access import polling_keys
from zajil.manage.access.keyring import Keyring
from zajil.manage.endpoints.service import Endpoints
from zajil.web.console.pages.endpoints import endpoint_to_change
from zajil.web.console.routing import form_page
from zajil.web.console.snippets import polling_commands
from zajil.web.console.visit import Visit


@dataclass(frozen=True)
class PollingKeyPages:
    endpoints: Endpoints
    keyring: Keyring

    def routes(self) -> list[Route]:
        return [
            form_page("/endpoints/{id}/keys", self.list_or_make),
            form_page("/endpoints/{id}/keys/{key}/delete", self.delete_key),
        ]

    async def list_or_make(self, visit: Visit) -> Response:
        endpoint = await endpoint_to_change(visit, self.endpoints)
        if not visit.is_post:
            listed = await visit.caller.read(polling_keys.list_keys, endpoint.id, visit.paging())
            return visit.render("keys/of_endpoint.html", endpoint=endpoint, keys=listed)
        key = await visit.caller.change(polling_keys.create_key, endpoint.id)
        visit.here = f"/endpoints/{endpoint.id}"
        commands = polling_commands(endpoint, visit.site.public_url, is_branded=bool(visit.brand.name), key=key.key)
        return visit.render("keys/made.html", key=key, commands=commands)

    async def delete_key(self, visit: Visit) -> Response:
        endpoint = await endpoint_to_change(visit, self.endpoints)
        within = f"/endpoints/{endpoint.id}"
        if visit.is_post:
            await visit.caller.change(polling_keys.delete_key, self.keyring, endpoint.id, visit.path("key"))
            return visit.redirect(f"{within}/keys", done="deleted")
        key = await visit.caller.read(polling_keys.get_key, endpoint.id, visit.path("key"))
        return visit.render("keys/delete.html", key=key, form=visit.form(), within=within)
