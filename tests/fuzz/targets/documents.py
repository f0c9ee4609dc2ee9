"""A YAML or JSON file is refused with its name, or reads the same once written out. JSON agrees with `json`."""

import json
from contextlib import suppress

from tests.fuzz.exact_json import parse
from zajil.core.documents import parse_documents, to_json
from zajil.core.errors import Invalid

WORDS = [
    *"{}[],:\"'\\#|>?\t\r\n\ufeff\x85\xa0\u2028",
    *("- ", ": ", "&a ", "*a", "<<: ", "!!str ", "!<", "%YAML 1.2\n", "%TAG ! a\n", "---\n", "...\n", "|+2", "~"),
    *("NaN", ".inf", "1e400", "-0", "0x1F", "007", ".5", r"\ud83d", r"\U00110000", r"\x00"),
]


def seeds():
    return [
        b'{"a": [1, 10.50, -2e3, "\\u00e9\\ud83d\\ude00", null],\r\n "b": {"": true}}',
        b'{"a": 1}\n[2]\n',
        b"a: &a {b: 1., c: [x, 'y']}\nd:\n  <<: *a\n  200: no\n",
        b'%YAML 1.2\n---\n- |\n  text\n- >-\n  more\n---\n? "k\\t"\n: !!str 1 # note\n',
        "a: é\n".encode("utf-16"),
    ]


def check(data):
    for file in ("a.json", "a.yaml"):
        try:
            documents = parse_documents(data, file)
        except Invalid as refusal:
            assert refusal.detail.startswith(file)
            continue
        # A value that could be text or a number is refused only when it is written.
        with suppress(Invalid):
            written = [to_json(document.value) for document in documents]
            assert [to_json(each.value) for each in parse_documents("\n".join(written), "b.json")] == written
            assert list(map(json.loads, written)) == [document.value for document in documents]
            with suppress(ValueError):
                parse(data)
                value = json.loads(data)
                assert list(map(json.loads, written)) == ([] if value is None else [value])
