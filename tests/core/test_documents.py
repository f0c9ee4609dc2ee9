"""YAML and JSON as people type and save them."""

import pytest

from zajil.core.documents import parse_documents, to_json
from zajil.core.errors import Invalid


def read(content, file="f.yaml"):
    return [to_json(document.value) for document in parse_documents(content, file)]


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("[no, on, Off, y, NO, true, False, ~, null]", '["no","on","Off","y","NO",true,false,null,null]'),
        ("[1.10, 10.50, 1e3, .5, -5., 0, -7]", "[1.10,10.50,1e3,0.5,-5.0,0,-7]"),
        ("- 123456789012345678901234567890\n- 0.1000000000000000000001", None),
        ("- 2026-03-01\n- 12:30\n- 1_000\n- 1.2.3\n- =\n- .", '["2026-03-01","12:30","1_000","1.2.3","=","."]'),
        ("['010', \"1.10\", !!str 5]", '["010","1.10","5"]'),
        ("200: a\n010: b\non: c\nnull: d\n1.10: e", '{"200":"a","010":"b","on":"c","null":"d","1.10":"e"}'),
        ("a: &x {b: 1, c: 2}\nd: {c: 3, <<: *x}", '{"a":{"b":1,"c":2},"d":{"b":1,"c":3}}'),
        ('a: "\\ud83d\\ude00 زاجل"', '{"a":"😀 زاجل"}'),
        ('{\n\t"a": 1.10,\n\t"<<": "\\ud83d"\n}', '{"a":1.10,"<<":"\\ud83d"}'),
    ],
)
def test_a_value_is_what_was_typed(typed, meant):
    assert read(typed) == [meant or "[123456789012345678901234567890,0.1000000000000000000001]"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "utf-32"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_how_a_file_was_saved_makes_no_difference(encoding, line_end):
    for file, text in {
        "f.yaml": "---\na: |\n  é\n  b\n---\n# Nothing\n---\n- 1\n",
        "-": '{"a": "é\\nb\\n"}\n[1]\n',
    }.items():
        assert read(text.replace("\n", line_end).encode(encoding), file) == ['{"a":"é\\nb\\n"}', "[1]"]


BOMB = "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 10}]\n" for n in range(12))


@pytest.mark.parametrize(
    ("file", "content", "said"),
    [
        *(("f.yaml", f"a: 1\nb: {odd}", "line 2: This could be text") for odd in ("010", "+966500", "0x1F", ".inf")),
        ("f.json", '{"a":\nNaN}', "line 2: This could be text"),
        ("f.yaml", "a: 1\nb: 2\n'a': 3", "line 3: a is on line 1 too"),
        ("f.json", '{"a": 1,\n"a": 2}', "line 2: a is on line 1 too"),
        ("f.json", '{"a": 1,\n}', "Remove the spare comma"),
        ("f.yaml", "a:\n\tb: hunter2", "line 2: .* in place of tabs"),
        ("f.yaml", "a:\n\xa0\xa0b: 1", "line 2: This begins with a no-break space"),
        ("f.yaml", "a: hunter2: b", "line 1: This is not valid YAML"),
        ("f.yaml", "a: *hunter2", "line 1: This alias"),
        ("f.yaml", "a: &a [*a]", "line 1: This alias"),
        ("f.yaml", "a: !hunter2 b", "line 1: A tag"),
        ("f.yaml", "a: {{ b }}", "line 1: A name must be text"),
        ("f.yaml", 'a: "\\UFFFFFFFF"', "names no character"),
        ("f.yaml", "%YAML 1.1\n---\na: no", "line 1: Only YAML 1.2"),
        ("f.yaml", "a: 1\nb: \x00", "line 2: This holds a control character"),
        ("f.yaml", "a: 1\nb: é".encode("cp1252"), "line 2: This is not UTF-8"),
        pytest.param("f.yaml", BOMB, "repeat more than 5 MiB", id="aliases"),
        pytest.param("f.yaml", "- " * 5000, "nested too deeply", id="deep YAML"),
        pytest.param("f.json", "[" * 500_000, "nested too deeply", id="deep JSON"),
    ],
)
def test_what_is_unclear_is_refused_by_its_line_and_never_quoted(file, content, said):
    with pytest.raises(Invalid, match=said) as refusal:
        read(content, file)
    assert "hunter2" not in refusal.value.detail


def test_a_value_is_placed_by_the_nearest_line():
    for text in ("a:\n  - 1\n  - b: 2\n", '{"a":\n[1,\n{"b": 2}]}'):
        [document] = parse_documents(text, "f")
        assert [document.place("a", 1, "b", "c"), document.place("z")] == ["f, line 3", "f, line 1"]
