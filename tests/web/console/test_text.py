"""Payloads and the Arabic catalogue."""

import json
import re
from pathlib import Path
from typing import get_args

import pytest
from babel.messages.extract import extract_from_dir
from babel.messages.pofile import read_po

import zajil
from zajil.core.clock import SECOND
from zajil.core.deliveries import Cause, Status
from zajil.manage.deliveries.models import WaitingFor
from zajil.manage.events.models import Reason
from zajil.providers.guide import GUIDES, guide_to
from zajil.web.console import wording
from zajil.web.console.formatting import duration
from zajil.web.console.payloads import SHOWN_CHARACTERS, excerpt

PACKAGE = Path(zajil.__file__).parent


def test_json_is_indented_with_its_numbers_and_escapes_untouched():
    shown = excerpt(r'{"id":9007199254740993123,"n":[1.10,1e400,{}],"s":"\ud83d\",<b>"}')
    lines = re.sub("</?span[^>]*>", "", shown.html).replace("&#34;", '"').splitlines()
    assert lines == [
        *("{", '  "id": 9007199254740993123,', '  "n": [', "    1.10,", "    1e400,", "    {}", "  ],"),
        *(r'  "s": "\ud83d\",&lt;b&gt;"', "}"),
    ]
    assert excerpt("Bad gateway: {try, later}").html == "Bad gateway: {try, later}"


def test_a_huge_or_deep_body_is_cut_short():
    for body in (json.dumps([0] * 2**20), json.dumps("x" * 5 * 2**20), "[" * 200 + "0," * 5000 + "0" + "]" * 200):
        shown = excerpt(body)
        assert shown.is_cut and len(re.sub("</?span[^>]*>", "", shown.html)) < SHOWN_CHARACTERS + 1000


def test_a_long_body_that_is_not_json_keeps_its_spaces():
    shown = excerpt("Dear customer, hello. " * 5000)
    assert shown.is_cut and not shown.is_json and shown.html.startswith("Dear customer, hello. Dear")


@pytest.mark.parametrize(
    ("seconds", "shown"),
    [(0.5, "0.5 seconds"), (90, "90 seconds"), (5400, "90 minutes"), (86400, "24 hours"), (129600, "36 hours")],
)
def test_a_length_that_someone_set_is_never_rounded(seconds, shown):
    assert duration(round(seconds * SECOND), locale="en") == shown


def test_every_message_is_in_arabic_with_its_placeholders_and_six_plural_forms():
    found = extract_from_dir(PACKAGE / "web/console", [("**.py", "python"), ("**.html", "jinja2")])
    found = [
        *found,
        *extract_from_dir(PACKAGE / "destinations"),
        *extract_from_dir(PACKAGE / "infra", [("advice.py", "python")]),
    ]
    used = {message[:2] if isinstance(message, tuple) else message for _, _, message, *_ in found}
    guides = [*GUIDES.values(), *(guide_to("generic", {"verify": way}) for way in wording.VERIFICATIONS)]
    used |= {text for guide in guides for each in guide.credentials.values() for text in (each.label, each.where)}
    catalogue = {}
    for path in (PACKAGE / "infra/i18n/ar/console").glob("*.po"):
        with path.open("rb") as file:
            for entry in read_po(file):
                if entry.id and not entry.fuzzy:
                    assert catalogue.setdefault(entry.id, entry.string) == entry.string, "Two files disagree"
    assert set(catalogue) == used - {None}
    assert set(wording.CAUSES) == set(get_args(Cause))
    assert set(wording.STATUSES) == set(get_args(Status))
    assert set(wording.WAITING_FOR) == set(get_args(WaitingFor)) - {"next_attempt"}
    assert set(wording.MISSES) == set(get_args(Reason))

    for english, arabic in catalogue.items():
        if isinstance(english, tuple):
            # Arabic says none, one and two in words, without the figure.
            assert len(arabic) == 6 and all("%(count)s" in form for form in arabic[3:]), english
        else:
            assert sorted(re.findall(r"%\S{0,20}?s|%", english)) == sorted(re.findall(r"%\S{0,20}?s|%", arabic))
        assert all(re.search("[ء-ي]", form) for form in (arabic if isinstance(arabic, tuple) else [arabic])), english
