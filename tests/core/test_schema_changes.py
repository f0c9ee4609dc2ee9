"""What counts as a breaking change, and that nothing which a real validator would refuse goes unreported."""

import copy
import json
from random import Random

import pytest

from zajil.core.schema_changes import find_breaks
from zajil.infra.sandbox.json_schema.validator import BadSchema, build_validator

TEXT, WHOLE = {"type": "string"}, {"type": "integer"}


def record(required=(), **properties):
    return {"type": "object", "properties": properties, "required": list(required)}


def tagged(*variants):
    return {"oneOf": [record(["kind"], kind={"const": kind}, **fields) for kind, fields in variants]}


def tree(leaf, name="node"):
    node = {"$ref": f"#/$defs/{name}"}
    return node | {"$defs": {name: record(leaf=leaf, children={"type": "array", "items": node})}}


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        (record(a=TEXT), record(), "data.a: It is removed"),
        (record(a=TEXT), record(["a"], a=TEXT), "data.a: It is newly required"),
        (record(), record(["a"], a=TEXT), "data.a: It is newly required"),
        (record(["a"], a=TEXT), record(a=TEXT), "data.a: It is no longer required"),
        (WHOLE, {"type": "number"}, "data: Its type has changed from integer to number"),
        (TEXT, TEXT | {"nullable": True}, "data: Its type has changed from string to string or null"),
        (None, TEXT, "data: Its type has changed from any to string"),
        (TEXT, None, "data: Its type has changed from string to any"),
        (TEXT | {"maxLength": 9}, TEXT | {"maxLength": 5}, "data: The bound is narrower: maxLength 5, and it was"),
        ({"minimum": 0}, {"exclusiveMinimum": 0}, "data: The bound is narrower: exclusiveMinimum 0"),
        ({"enum": ["a", "b"]}, {"enum": ["a", "c"]}, 'data: Its enum no longer has "b"'),
        (TEXT, TEXT | {"format": "email"}, "data: It now has a format"),
        (record(), record() | {"additionalProperties": False}, "data.*: It is no longer allowed"),
        ({"items": record(a=TEXT)}, {"items": record(a=WHOLE)}, "data[].a: Its type has changed"),
        (tree(TEXT), tree(WHOLE), "data.leaf: Its type has changed"),
        (tagged(("x", {"a": TEXT}), ("y", {})), tagged(("y", {}), ("x", {})), "data.a: It is removed"),
        (tagged(("x", {}), ("y", {})), tagged(("x", {})), "data: One of its alternatives is no longer allowed"),
        (tagged(("x", {})), tagged(("x", {}), ("y", {})), "? data: It has a new alternative"),
        ({"pattern": "^a"}, {"pattern": "^[ab]"}, "? data: Its pattern has changed"),
        ({"not": TEXT}, {"not": WHOLE}, "? data: Its rules under not have changed"),
        (record(a=TEXT), record(a=TEXT | {"description": "A"}, b=WHOLE), None),
        (record() | {"additionalProperties": False}, record(a=TEXT) | {"additionalProperties": False}, None),
        ({"enum": ["a"], "maxLength": 1}, TEXT | {"enum": ["b", "a"], "maxLength": 2}, None),
        (WHOLE | {"exclusiveMinimum": 0, "multipleOf": 4}, WHOLE | {"minimum": 1, "multipleOf": 2}, None),
        ({"type": ["string", "null"]}, {"anyOf": [{"type": "null"}, TEXT]}, None),
        (record(a=TEXT, b=WHOLE), {"allOf": [record(a=TEXT), record(b=WHOLE)]}, None),
        (tree(TEXT), tree(TEXT | {"title": "Leaf"}, "renamed"), None),
        (tagged(("x", {}), ("y", {})), tagged(("y", {"a": TEXT}), ("x", {})), None),
        ({"not": TEXT}, {"not": TEXT | {"description": "Text"}}, None),
    ],
)
def test_a_break_is_named_by_its_path_and_a_harmless_change_is_not(old, new, said):
    found = [
        f"{'' if it.is_certain else '? '}{it.path}: {it.reason}"[: len(said or "")] for it in find_breaks(old, new)
    ]
    assert found == ([said] if said else [])


def test_a_schema_that_would_take_too_long_is_given_up_on():
    doubling = {"allOf": [{"anyOf": [{"minimum": n}, {"maximum": n}]} for n in range(40)]}
    for old, new in [(doubling, doubling | {"minimum": 1}), ({"$ref": "#"}, {"$ref": "#", "minimum": 1})]:
        assert [it.is_certain for it in find_breaks(old, new)] == [False]


NAMES = "abc"
SCALARS = [None, True, 0, 1, 2, 4, 0.5, -1, "", "a", "b", "ab", "abc"]
TYPES = ["object", "array", "string", "integer", "number", "boolean", "null"]


def keywords(chance, depth):
    def inner():
        return schema(chance, depth - 1)

    sizes = [side + size for side in ("min", "max") for size in ("Length", "Items", "Properties")]
    flat = {
        **dict.fromkeys(
            ["minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum"], lambda: chance.randrange(5) / 2
        ),
        **dict.fromkeys(sizes, lambda: chance.randrange(3)),
        **dict.fromkeys(["uniqueItems", "nullable"], lambda: chance.random() < 0.8),
        "type": lambda: chance.sample(TYPES, chance.randint(1, 4)),
        "enum": lambda: chance.sample(SCALARS, 5),
        "const": lambda: chance.choice(SCALARS),
        "multipleOf": lambda: chance.choice([0.5, 1, 2, 4]),
        "pattern": lambda: chance.choice(["^a", "b$"]),
        "required": lambda: chance.sample(NAMES, chance.randrange(3)),
        "dependentRequired": lambda: {"a": [chance.choice(NAMES)]},
    }
    nested = {
        **dict.fromkeys(["items", "additionalProperties", "not", "if", "then", "contains"], inner),
        **dict.fromkeys(["unevaluatedProperties", "unevaluatedItems"], inner),
        **dict.fromkeys(["allOf", "anyOf", "oneOf", "prefixItems"], lambda: [inner(), inner()]),
        "properties": lambda: {name: inner() for name in chance.sample(NAMES, 2)},
        "patternProperties": lambda: {"^[ad]": inner()},
        "$ref": lambda: "#/$defs/shared",
    }
    common = ["type", "required", "enum", *(["properties", "properties", "anyOf", "oneOf", "items"] if depth else [])]
    makers = flat | nested if depth else flat
    return {name: makers[name]() for name in chance.sample([*makers, *common * 2], chance.randint(1, 3))}


def schema(chance, depth):
    return chance.random() < 0.5 if chance.random() < 0.1 else keywords(chance, depth)


def data(chance, depth=2):
    kind = chance.randrange(4) if depth else 0
    if kind == 2:
        return [data(chance, depth - 1) for _ in range(chance.randrange(3))]
    if kind == 3:
        return {name: data(chance, depth - 1) for name in chance.sample("abcd", chance.randrange(4))}
    return chance.choice(SCALARS)


def parts_of(node):
    if isinstance(node, dict):
        yield node
        for name, value in node.items():
            holds_names = name in ("properties", "patternProperties", "$defs")
            for child in value.values() if holds_names else value if isinstance(value, list) else [value]:
                yield from () if name == "dependentRequired" else parts_of(child)


def edited(chance, old):
    """Change, add or remove a keyword somewhere. Return the schema, and the properties that it declares anew."""
    part = chance.choice(list(parts_of(new := copy.deepcopy(old))))
    added = {}
    if chance.random() < 0.4:
        part.pop(chance.choice(sorted(part.keys() - {"$defs"})))
    else:
        part |= (added := dict([keywords(chance, 1).popitem()]))
    return new, {name for each in parts_of(added) for name in each.get("properties", ())}


def test_data_that_fitted_still_fits_whenever_no_break_is_found():
    chance = Random(1)
    samples = [*SCALARS, *(data(chance) for _ in range(300))]
    texts = list(map(json.dumps, samples))
    passed = caught = 0
    for _ in range(1000):
        old = keywords(chance, 2) | {"$defs": {"shared": keywords(chance, 0)}}
        new, gained = edited(chance, old)
        if '"$ref"' in json.dumps(new["$defs"]):
            continue
        try:
            before, after = (build_validator(json.dumps(each)).is_valid for each in (old, new))
        except BadSchema:
            continue
        # By convention a new optional property breaks nobody, though data could have had its name already.
        fair = (it for it, text in zip(samples, texts, strict=True) if not any(f'"{n}":' in text for n in gained))
        refused = [sample for sample in fair if before(sample) and not after(sample)]
        if find_breaks(old, new):
            caught += bool(refused)
        else:
            assert not refused, (old, new)
            passed += 1
    assert min(passed, caught) > 150, "Both verdicts must be common for this to show anything"
