"""The first steps and the traced event happen as their pages show, and the glossary speaks as the console does."""

import json
import re

from babel.messages.pofile import read_po

from tests.support.docs import Terminals, code_blocks
from tests.support.programs import ROOT, require_program
from zajil.verify import verify

TRACE = "docs/life-of-an-event.md"


def steady(text):
    """Leave out what differs from one run to the next."""
    return re.sub(r"_[0-9A-Z]{26}|\d{4}-[\d-]+T[\d:.]+Z", "", text)


def cut_like(shown, real):
    if isinstance(shown, dict):
        return {name: cut_like(value, real[name]) for name, value in shown.items()}
    return list(map(cut_like, shown, real)) if isinstance(shown, list) else real


def test_the_first_steps_deliver_the_event_whose_life_is_then_traced(tmp_path):
    require_program("curl")
    require_program("jq")
    show, replay = code_blocks(TRACE, "sh")

    def once_attempted(block):
        """A reader is slower than an attempt. So is this: it repeats the last line while one is due or under way."""
        *first, last = block.splitlines()
        waiting = """'"waiting_for": *"'(slot|reply)"""
        loop = f'while reply=$({last}); [[ $reply =~ {waiting} ]]; do :; done; echo "$reply"'
        return json.loads(terminals.run("\n".join(["{", *first, "} >/dev/null", loop])))

    with Terminals(tmp_path) as terminals:
        steps = code_blocks("docs/first-steps.md", "sh")
        for block in steps:
            terminals.run(block)
        heard = terminals.printed_by("listen", until=r'(?s)"order": 17.*"order": 18')
        delivered = once_attempted(show)
        terminals.interrupt("listen")
        failed = once_attempted(show.partition("\n")[0] + "\n" + replay)

    assert heard.count("verified  order.paid") == 2
    for text, real in zip(code_blocks(TRACE, "json"), [delivered, failed], strict=True):
        assert cut_like(json.loads(text), real) == json.loads(text)

    head, body = code_blocks(TRACE, "http")[0].strip().split("\n\n")
    headers = dict(line.split(": ") for line in head.splitlines()[1:])
    assert steady(body) == steady(delivered["request_body"])
    assert headers.keys() <= delivered["attempts"][0]["request_headers"].keys()
    secret = re.search(r"whsec_\S+", "".join(steps))[0]
    verify("standard", body.encode(), headers, secrets=[secret], now=int(headers["webhook-timestamp"]))


def test_the_glossarys_arabic_terms_are_the_consoles():
    def bare(arabic):
        return re.sub(r"\bال", "", arabic)

    messages = []
    for path in (ROOT / "src/zajil/infra/i18n/ar/console").glob("*.po"):
        with path.open("rb") as file:
            messages += [(str(message.id).lower(), bare(str(message.string))) for message in read_po(file)]
    table = (ROOT / "docs/glossary.md").read_text()
    terms = re.findall(r"^\| \[?([a-z ]+)(?:\]\S+)? \|.*?\| (.*?) \|", table, re.M)
    english_in_console = {"backfill": "past events", "retry": "retried"}
    assert len(terms) == table.count("\n| ") - 1
    assert [
        term
        for term, arabic in terms
        if not any(english_in_console.get(term, term) in said and bare(arabic) in meant for said, meant in messages)
    ] == []
