"""Rules that hold for every read and change in `manage`."""

import ast
import re

import pytest

from tests.manage.kit import all_rows
from tests.support.programs import ROOT
from zajil.core.errors import Conflict
from zajil.core.roles import ZAJIL
from zajil.manage.accounts import service as accounts
from zajil.manage.accounts.models import AccountChange
from zajil.manage.endpoints import models as endpoint_models
from zajil.manage.sources.models import SourceChange

OUTSIDE_THE_LIMITERS = {
    "access/keyring.py _read": "It finds out which account a request belongs to.",
    "access/keyring.py store_uses": "It is a background job.",
    "event_types/adoption.py notify_some": "So is this.",
    "access/sessions.py resume": "It finds out whose a session is.",
    "access/sessions.py create_operator_link": "It runs once, at start-up.",
    "endpoints/certificates.py run_pass": "It is a background job.",
    "usage/monitoring.py database_problems": "A probe must not wait behind an account's work.",
}


def test_management_reaches_the_database_only_through_the_query_limiters():
    direct, manage = set(), ROOT / "src/zajil/manage"
    for file in manage.rglob("*.py"):
        for node in ast.walk(ast.parse(file.read_text())):
            if isinstance(node, ast.AsyncFunctionDef) and re.search(r"db\.(read|write)\(", ast.unparse(node)):
                direct.add(f"{file.relative_to(manage).as_posix()} {node.name}")
    assert direct == OUTSIDE_THE_LIMITERS.keys(), "Use a Caller, so that one account cannot hold up others"


@pytest.mark.only_on("sqlite")
async def test_a_precondition_sees_what_stands_and_its_refusal_changes_nothing(zajil):
    await zajil.patch("/accounts/acme", name="Old")
    await zajil.endpoint("http://127.0.0.1:1/", id="one", description="Old")
    await zajil.post("/accounts/acme/sources", id="one", adapter="github", name="Old")

    change_as_zajil = zajil.parts.transactions.caller(ZAJIL).change
    for change, id, form, name in (
        (accounts.change_account, "acme", AccountChange, "name"),
        (zajil.parts.endpoints.change, "one", endpoint_models.EndpointChange, "description"),
        (zajil.parts.sources.change, "one", SourceChange, "name"),
    ):

        def still_old(present, name=name):
            if getattr(present, name) != "Old":
                raise Conflict("It was changed meanwhile.")

        changed = await change_as_zajil(change, id, form(**{name: "New"}), precondition=still_old)
        assert getattr(changed, name) == "New"
        before = await all_rows(zajil)
        with pytest.raises(Conflict):
            await change_as_zajil(change, id, form(**{name: "Newer"}), precondition=still_old)
        assert await all_rows(zajil) == before
