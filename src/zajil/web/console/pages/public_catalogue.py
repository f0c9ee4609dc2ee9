"""The catalogue for those who are not signed in. Everyone is shown the same, whatever session they have."""

from functools import partial

from starlette.responses import Response
from starlette.routing import Route

from zajil.core.documents import to_json
from zajil.core.errors import NotFound
from zajil.manage.event_types.browsing import matching
from zajil.manage.event_types.reference import PublicCatalogue, Reference
from zajil.manage.event_types.specs.exporting import webhook_name
from zajil.verify.signatures import TOLERANCE_SECONDS
from zajil.web.console.forms import TypedForm, given
from zajil.web.console.routing import page
from zajil.web.console.schema_fields import fields_of
from zajil.web.console.snippets import snippets
from zajil.web.console.visit import Visit


async def show_reference(catalogue: PublicCatalogue, visit: Visit) -> Response:
    reference, query = await catalogue.read(), visit.request.query_params
    if "type" in query:
        return _show_type(catalogue, reference, visit)
    form = TypedForm(query)
    filters = given(search=form.text("search"))
    return visit.render(
        "reference/list.html",
        form=form,
        filters=filters,
        matches=matching(reference.summaries, filters.get("search", ""), query.get("after", "")),
        versions=reference.versions,
        scheme=catalogue.profile.scheme,
        snippets=snippets(catalogue.profile),
        tolerance_minutes=TOLERANCE_SECONDS // 60,
    )


def _show_type(catalogue: PublicCatalogue, reference: Reference, visit: Visit) -> Response:
    query = visit.request.query_params
    versions, wanted = reference.versions.get(query["type"], []), query.get("version")
    shown = next((it for it in versions if (str(it.version) == wanted if wanted else it.is_current)), None)
    if shown is None:
        return visit.render("reference/missing.html", status=NotFound.status)
    operation = reference.openapi["webhooks"][webhook_name(shown.name, shown.version)]["post"]
    body, schemas = operation["requestBody"]["content"]["application/json"], reference.openapi["components"]["schemas"]
    is_enveloped = catalogue.profile.scheme.enveloped
    schema = schemas[operation["operationId"]]["properties"]["data"] if is_enveloped else body["schema"]
    return visit.render(
        "reference/type.html",
        shown=shown,
        versions=versions,
        data=fields_of(schema, schemas),
        is_enveloped=is_enveloped,
        example=to_json(body["example"]) if "example" in body else None,
    )


async def send_openapi(catalogue: PublicCatalogue, visit: Visit) -> Response:
    reference = await catalogue.read()
    tag = f'"{reference.catalogue_version}-{reference.openapi["info"]["version"]}"'
    # Documentation sites read it from their own origin. A type that becomes private must not stay in a cache.
    headers = {"Access-Control-Allow-Origin": "*", "Cache-Control": "no-cache", "ETag": tag}
    if tag in visit.request.headers.get("if-none-match", ""):
        return Response(status_code=304, headers=headers)
    return Response(reference.openapi_json, media_type="application/json", headers=headers)


def routes(catalogue: PublicCatalogue) -> list[Route]:
    return [
        page("/catalogue/", partial(show_reference, catalogue), anonymous=True),
        page("/catalogue/openapi.json", partial(send_openapi, catalogue), anonymous=True),
    ]
