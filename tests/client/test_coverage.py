"""The client against the server's own OpenAPI document."""

import copy
import inspect
import re
import subprocess
import sys

import httpx
import pytest
import trustme

from scripts import generate_models
from zajil import client
from zajil.client import Zajil, accounts, deliveries, endpoints, events, models, sources
from zajil.client.calls import Listing

METHOD_OF_OPERATION = {"publish_event": "publish", "poll_endpoint": "poll", "explain_event": "list_event_routes"}
WITHOUT_A_ROUTE_OF_THEIR_OWN = {"export_usage", "export_account_usage", "close", "receive", "list_events_with_data"}


@pytest.fixture(scope="module")
def document(server):
    return httpx.get(f"{server.url}/openapi.json", verify=False, trust_env=False).json()


def test_every_route_has_a_method_that_asks_for_it(document):
    routes = {
        METHOD_OF_OPERATION.get(name := operation["operationId"], name): (verb.upper(), re.sub(r"{\w+}", "x", path))
        for path, operations in document["paths"].items()
        if not path.startswith(("/api/v1/webhooks/", "/api/v1/plugins/"))
        for verb, operation in operations.items()
    }
    asked = {}
    for name in set(dir(Zajil)) - WITHOUT_A_ROUTE_OF_THEIR_OWN:
        if not name.startswith("_"):
            describe = getattr(Zajil, name).__wrapped__
            positional = [it for it in inspect.signature(describe).parameters.values() if it.kind < it.KEYWORD_ONLY]
            call = describe(*([] if it.name == "events" else "x" for it in positional))
            asked[name] = ("GET" if isinstance(call, Listing) else call.method, call.path)
    assert asked == routes


def test_the_models_are_generated_from_todays_document(document):
    assert generate_models.TARGET.read_text() == generate_models.render(document), "Run `make models`."


def test_a_new_field_makes_the_models_stale_and_is_not_asked_of_an_earlier_server(document):
    later = copy.deepcopy(document)
    later["components"]["schemas"]["Endpoint"]["properties"]["weight"] = {"type": "integer"}
    later["components"]["schemas"]["Endpoint"]["required"].append("weight")
    added = set(generate_models.render(later).splitlines()) - set(generate_models.render(document).splitlines())
    assert added == {"    weight: int | None = None"}


def test_every_model_is_exported():
    generated = {name for name, it in vars(models).items() if getattr(it, "__module__", None) == models.__name__}
    assert "Endpoint" in generated and generated - set(client.__all__) == set()


def test_an_endpoints_credentials_are_summed_up_in_the_fields_that_the_client_knows(server, account):
    authority = trustme.CA()
    issued = authority.issue_cert("client.example")
    pems = {"ca": authority.cert_pem, "certificate": issued.cert_chain_pems[0], "key": issued.private_key_pem}
    oauth2 = {"token_url": "http://127.0.0.1:9/", "client_id": "a", "client_secret": "b"}
    tls = {name: pem.bytes().decode() for name, pem in pems.items()}
    endpoint = server.client.create_endpoint(account, "https://127.0.0.1:9/", oauth2=oauth2, tls=tls)
    for summary in (endpoint.oauth2, endpoint.tls):
        assert summary.model_fields_set == set(type(summary).model_fields)


def test_keyword_arguments_are_the_fields_that_the_server_takes(document):
    for schema, keywords in {
        "AccountChange": accounts.AccountFields,
        "EndpointChange": endpoints.EndpointChange,
        "LimitsChange": accounts.LimitsChange,
        "KeyedEvent": events.NewEvent,
        "PreviewForm": endpoints.PreviewFields,
        "OAuth2": endpoints.OAuth2Fields,
        "Tls": endpoints.TlsFields,
        "BulkForm": deliveries.Selection,
        "SourceChange": sources.SourceChange,
    }.items():
        assert set(keywords.__annotations__) == set(document["components"]["schemas"][schema]["properties"])


def loaded_by(statement):
    script = f"{statement}; import sys; print(*sys.modules)"
    return set(subprocess.check_output([sys.executable, "-c", script], text=True).split())


def test_the_client_loads_none_of_the_server():
    loaded = loaded_by("import zajil.client")
    others = {name for name in loaded if name.startswith("zajil.") and not name.startswith("zajil.client")}
    assert others == set()
    assert not loaded & {"fastapi", "sqlalchemy", "aiohttp"}


def test_the_pytest_plugin_and_the_command_load_nothing_heavy_until_they_are_used():
    loaded = loaded_by("import zajil.testing, zajil.cli")
    assert not loaded & {"httpx", "rich", "pydantic", "fastapi", "sqlalchemy", "aiohttp", "zajil.client"}
