"""A program written against a release keeps working."""

import json

import pytest

from tests.release.surface import SAVED_NAMES, SAVED_OPENAPI, api_names, public_names


def test_no_released_command_setting_or_python_name_is_removed():
    released = set(SAVED_NAMES.read_text().splitlines())
    assert {"command zajil serve --dev", "python zajil.verify.Receiver.handle(1: body)"} <= released
    assert sorted(released - public_names()) == []


@pytest.mark.only_on("sqlite")
async def test_no_released_route_field_or_value_is_removed_or_made_required(zajil):
    released = api_names(json.loads(SAVED_OPENAPI.read_text()))
    assert "POST /api/v1/accounts/{account}/events body.group_id is optional" in released
    assert sorted(released - api_names(await zajil.get(f"{zajil.url}/openapi.json"))) == []
